"""From a table's pieces to a private generalised linear model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from steadfit._data.columns import Text
from steadfit._data.pieces import Piece
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts
from steadfit._data.target import Target
from steadfit._fitting.public_facts import PublicFacts
from steadfit._model.inference import Baseline, Inference
from steadfit._model.model import Model
from steadfit._model.task import Amounts
from steadfit._names import listed
from steadfit._rows import Batch, Dataset
from steadfit._solvers.private.glm import GlmFit, solve_glm
from steadfit._threat import Threat
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError
from steadfit.privacy.domain import Domain
from steadfit.privacy.glm import GlmCurator
from steadfit.privacy.mechanisms import Mechanisms

# A reference level is rare below this share of the commonest level's.
RARE = 0.1
# No predicted rate reaches the target's upper bound in less than this part of a typical exposure.
LEAST_EXPOSURE = 0.01
OVERRUN = (
    "No coefficient is estimable: some units lie so far from the others that the fit could not "
    "take them in. Correct gross errors, state tighter bounds, or take the log of a skewed column."
)


@dataclass(frozen=True, eq=False)
class GlmFacts(PublicFacts):
    exposure: str | None = None  # its name, if it has one
    exposure_bounds: tuple[float, float] | None = None
    hazard: bool = False  # whether the exposure is a time, which ends in an event or is censored

    @cached_property
    def entries(self) -> list[tuple[ColumnFacts, slice]]:
        """What the schema says of each input, and where that is encoded."""
        schema = self.schema
        return [(schema.columns[c.name], at) for c, at in self.encoding.spans()] if schema else []

    @cached_property
    def fitted(self) -> Mask:
        """The encoded columns that get a coefficient: all but the reference levels."""
        fitted = np.ones(self.encoding.width, bool)
        for entry, span in self.entries:
            if entry.categories:
                fitted[span.start + _reference_of(entry)] = False
        return fitted

    @cached_property
    def stated_fill(self) -> Floats:
        """What the schema says that a gap in a number stands for, and else NaN."""
        fill = np.full(self.encoding.width, np.nan)
        for entry, span in self.entries:
            if entry.missing is not None and not entry.categories:
                fill[span] = entry.missing
        return fill

    def encode(self, piece: Piece) -> Batch:
        """The table of a `GlmCurator`. A row that is incomplete or invalid loses its target."""
        batch = super().encode(piece)
        X = batch.X.toarray() if sparse.issparse(batch.X) else batch.X
        X = np.where(np.isfinite(X), X, self.stated_fill)
        codes = self.encoding.missing_codes.get(self.exposure, ()) if self.exposure else ()
        exposure = _exposures(1.0 if piece.exposure is None else piece.exposure, len(X), codes)
        table = np.column_stack([X[:, self.fitted], batch.y, exposure])
        usable = np.isfinite(X).all(axis=1) & np.isfinite(table[:, -2:]).all(axis=1)
        usable &= self.outcomes.loss.is_valid(batch.y) & (
            exposure >= 0 if self.hazard else exposure > 0
        )
        if self.hazard and self.exposure_bounds:  # follow-up ends at the bound
            table[exposure > self.exposure_bounds[1], -2] = 0
        for entry, span in self.entries:
            if entry.categories:
                usable &= X[:, span].any(axis=1)
        return replace(batch, X=table, y=np.where(usable, batch.y, np.nan))

    @property
    def table_domain(self) -> Domain:
        domain, more = self.domain, [self.outcomes.bounds or (0, 1), self.exposure_bounds or (1, 1)]
        low, high = np.hstack(
            [np.array([domain.low, domain.high])[:, self.fitted], np.array(more).T]
        )
        low[-1] *= not self.hazard
        indicator = np.append(domain.indicator[self.fitted], [False, False])
        return replace(domain, low=low, high=high, fill=low, indicator=indicator)


def _exposures(given: Any, n_rows: int, codes: tuple[str, ...]) -> Floats:
    try:
        column = np.full(n_rows, given) if np.isscalar(given) else given
        return Target.of(column, n_rows, policy=PRIVATE).without(codes).numbers(policy=PRIVATE)
    except InputError:
        raise InputError("exposure must hold one number for each row of X.") from None


def _reference_of(entry: ColumnFacts) -> int:
    """The position of the category that the others are compared with."""
    return 0 if entry.reference is None else (entry.categories or ()).index(entry.reference)


def fit_glm(
    facts: GlmFacts, rows: Dataset[Batch], mechanisms: Mechanisms
) -> tuple[Model, dict[str, Any]]:
    curator = GlmCurator(rows, facts.table_domain, mechanisms)
    fit = solve_glm(curator, persons=facts.unit is not None, hazard=facts.hazard)
    encoding, domain = facts.encoding, facts.domain
    coef, typical = np.zeros((2, encoding.width))
    typical[facts.fitted] = fit.centre
    typical = typical.clip(domain.low, domain.high)
    for column, span in encoding.spans():
        if isinstance(column, Text):
            shares = np.where(facts.fitted[span], typical[span], max(0, 1 - typical[span].sum()))
            typical[span] = shares / shares.sum()
    estimates = _settled(facts, fit, typical)
    coef[facts.fitted] = estimates[1:]
    fill = np.where(np.isnan(facts.stated_fill), typical, facts.stated_fill)
    baseline, (later, earlier) = None, np.tril_indices(len(estimates), -1)
    if fit.baseline is not None:  # it is the average row's, whose score thus becomes 0
        average = typical @ coef
        cumulative = fit.baseline[1] * np.exp(np.clip(estimates[0] + average, -50, 50))
        event = facts.outcomes.task.names[1]
        baseline = Baseline(event, tuple(fit.baseline[0].tolist()), tuple(cumulative.tolist()))
        estimates[0] = -average
    inference = Inference(
        correlations=tuple(np.nan_to_num(fit.correlations[later, earlier]).clip(-1, 1).tolist()),
        baseline=baseline,
        errors=_optional(fit.errors),
        sampling_errors=_optional(fit.sampling_errors),
        exposure_bounds=facts.exposure_bounds,
        least_exposure=LEAST_EXPOSURE * fit.exposure if facts.exposure_bounds else 0.0,
    )
    model = facts.model(
        coef[None],
        estimates[:1],
        replace(Threat.none(len(encoding.starts)), limits=facts.limits),
        fill=fill if encoding.columns else domain.fill,
        clip=np.array([domain.low, domain.high]),
        references=np.flatnonzero(~facts.fitted).tolist(),
    )
    model = replace(model, exposure=facts.exposure, inference=inference)
    if baseline:  # its exports give hazard ratios, and do not multiply them by a time
        model = replace(model, exposure=None, task=Amounts())
    return model, {"notes": _remarks(facts, fit, model, typical)}


def _settled(facts: GlmFacts, fit: GlmFit, typical: Floats) -> Floats:
    """The estimates, moved within what is unknown until rows predict most like the typical one."""
    low, high = facts.domain.low, facts.domain.high
    # Each of these is how far a row can differ from the typical one, in one column.
    differences = np.diag(np.where(high > low, high - low, 1.0))
    for column, span in facts.encoding.spans():
        if isinstance(column, Text):
            differences[span, span] = np.eye(len(column.categories)) - typical[span]
    differences = np.c_[np.zeros(len(low)), differences[:, facts.fitted]]
    # And the typical row should predict as the constant model does.
    rows = np.vstack([differences, np.append(1, typical[facts.fitted])])
    wanted = np.append(np.zeros(len(low)), fit.constant)
    moves = np.linalg.lstsq(rows @ fit.unknown, wanted - rows @ fit.coef, rcond=0)[0]
    return fit.coef + fit.unknown @ moves


def _optional(values: Floats) -> tuple[float | None, ...]:
    return tuple(value if np.isfinite(value) else None for value in values.tolist())


def _remarks(facts: GlmFacts, fit: GlmFit, model: Model, typical: Floats) -> tuple[str, ...]:
    lost = ~np.isfinite(fit.errors)
    if fit.overrun:
        return (OVERRUN,)
    if lost.all():
        remedy = " Fit fewer columns." if len(lost) > 2 else ""
        return (
            "No coefficient is estimable: there are too few units or events at this epsilon, "
            f"or the inputs predict the target perfectly.{remedy}",
        )
    remarks, lost[0] = [], lost[0] and not facts.hazard
    if lost.any():
        names = listed(np.array(["(intercept)", *model.coefficient_names])[lost].tolist())
        remarks.append(
            f"Not estimable at this epsilon: {names}. Merge levels with few rows or events, or "
            "drop columns that nearly repeat others."
        )
    for column, span in facts.encoding.spans():
        shares = typical[span]
        if isinstance(column, Text) and shares[~facts.fitted[span]][0] < RARE * shares.max():
            remarks.append(
                f"The reference level of {column.name!r} is rare, so comparisons with it are less "
                f"reliable. Make {column.categories[shares.argmax()]!r} the schema's reference."
            )
    return tuple(remarks)
