"""The one kind of model that every solver's result becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from steadfit._data import gaps, remarks
from steadfit._data.columns import Column, Text
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame
from steadfit._data.limits import note_beyond
from steadfit._data.suspects import refuse_new_codes
from steadfit._losses import Loss
from steadfit._model.captions import Caption
from steadfit._model.inference import Holdout, Inference
from steadfit._model.privacy import Disclosure
from steadfit._model.sums import Sums
from steadfit._model.task import Task
from steadfit._model.usual import Usual
from steadfit._terms import Curve, Effect, Lines, Pair, Term
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import PrivacyRecord


def per_class(values: Floats, axis: int = 0) -> Floats:
    """From one entry per score to one per class. Of two classes, the first one's score is zero."""
    if values.shape[axis] > 1:
        return values
    return np.concatenate([np.zeros_like(values), values], axis)


@dataclass(frozen=True, eq=False)
class Model:
    """A row's scores are the intercept plus the `terms`, and the loss says what they mean."""

    loss: Loss
    encoding: Encoding
    terms: tuple[Term, ...]  # the first is `Lines`, even if no column is straight
    intercept: Floats
    threat: Threat  # what the fit guarded against
    task: Task
    target: str | None = None
    privacy: PrivacyRecord | None = None
    disclosure: Disclosure | None = None
    # The sorted worst-case errors on calibration rows, for conformal intervals.
    calibration: Floats | None = None
    # Another library's model may round more coarsely, and on terms that cancel in `intercept`.
    precision: float = EPS
    cancelled: float = 0.0
    exposure: str | None = None  # the name of its column
    has_exposure: bool = False  # whether the fit had one, named or not
    sums: Sums | None = None  # over the training rows
    notes: tuple[str, ...] = field(default=(), kw_only=True)  # of a fit that is not private
    inference: Inference | None = None
    holdout: Holdout | None = None
    captions: Mapping[str, Caption] = field(default_factory=dict)  # by the name of a column
    # By place: 1 if the fit let the one score only rise with that input, and -1 if only fall.
    directions: Mapping[int, int] = field(default_factory=dict)
    usual: Usual | None = None  # an older file has none

    @property
    def score_limits(self) -> tuple[float, float]:
        """What a score is clipped to, before the exposure: a private GLM's mean stays possible."""
        if not (self.inference and self.disclosure and self.disclosure.target_bounds):
            return -np.inf, np.inf
        return self.loss.link.score_limits(self.disclosure.target_bounds, self.inference.exposures)

    @property
    def needs_exposure(self) -> bool:
        """Whether it predicts rates, which only an exposure makes comparable with targets."""
        stated = self.inference and self.inference.exposure_bounds
        return bool(self.has_exposure or self.exposure or stated)

    @property
    def inputs(self) -> list[Column]:
        return self.encoding.inputs

    @property
    def lines(self) -> Lines:
        return cast(Lines, self.terms[0])

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """By place."""
        return {int(term.inputs[0]): term for term in self.terms if isinstance(term, Curve)}

    @cached_property
    def pairs(self) -> list[Pair]:
        return [term for term in self.terms if isinstance(term, Pair)]

    @property
    def knows_its_rows(self) -> bool:
        """Whether it keeps statistics of the training rows, as no private or foreign model does."""
        return self.lines.spread is not None

    def read(self, inputs: Frame | Matrix, *, flagged: bool = False) -> Matrix:
        """The cells of a table, with notes on whatever looks amiss.

        If each row is `flagged` with its status, a code for "no value" does not stop the others.
        """
        cells = gaps.checked(self.encoding, self.encoding.cells(inputs), self.counts_as, inputs)
        if self.encoding.columns and isinstance(cells, np.ndarray):
            lowest = np.fmin.reduce(cells, initial=np.nan)
            if self.knows_its_rows and not flagged:
                refuse_new_codes(self.encoding, cells, lowest, self.threat.limits)
            remarks.note_far_values(self.inputs, cells, lowest)
        if self.knows_its_rows and self.threat.has_limits.any():
            note_beyond(cells, self.threat.limits, [column.name for column in self.inputs])
        return cells

    def counts_as(self, place: int) -> Floats | None:
        """What an empty cell is taken for, NaN if it is refused, or None if it has a weight."""
        return next(term for term in self.terms if place in term.inputs).counts_as(place)

    def takes_blank(self, place: int) -> bool:
        column, fill = self.inputs[place], self.counts_as(place)
        if isinstance(column, Text) and not (self.knows_its_rows or self.privacy):
            return not np.isnan(column.empty)  # another library's levels are all that it accepts
        return fill is None or not np.isnan(fill).any()

    def scores(self, cells: Matrix) -> Floats:
        return sum((term.score(cells) for term in self.terms), self.intercept)

    @cached_property
    def effects(self) -> list[Effect]:
        """In the order of the inputs."""
        effects = (effect for term in self.terms for effect in term.effects(self.inputs))
        return sorted(effects, key=lambda effect: effect.place)

    @property
    def importances(self) -> Floats:
        """How much each input sways the scores."""
        sways = np.zeros(len(self.inputs))
        for term in self.terms:
            sways[term.inputs] += term.importances(self.inputs)
        return sways

    @property
    def input_range(self) -> Floats | None:
        """What each encoded column is clipped to, if any is."""
        places, ends = map(np.hstack, zip(*(t.clips_by_place() for t in self.terms), strict=True))
        return ends[:, places.argsort(kind="stable")] if np.isfinite(ends).any() else None

    @cached_property
    def coefficients(self) -> Floats:
        """The weights as users read and edit them, in the order of the inputs: `coef_`."""
        return np.hstack([term.coefficients for term in self.terms])[:, self._order]

    @property
    def coefficient_names(self) -> list[str]:
        names = [name for term in self.terms for name in term.coefficient_names(self.inputs)]
        return [names[at] for at in self._order.tolist()]

    def with_coefficients(self, shown: Floats, intercept: Floats) -> Self:
        """The model after an edit, which voids what was measured on it."""
        if np.array_equal(shown, self.coefficients) and np.array_equal(intercept, self.intercept):
            return self
        if (shown.shape, intercept.shape) != (self.coefficients.shape, self.intercept.shape):
            raise InputError(
                f"coef_ must keep its {self.coefficients.size:,} entries and intercept_ its "
                f"{len(self.intercept)}, in the same shape. To drop a column, set its entry to 0."
            )
        ends = np.cumsum([term.coefficients.shape[1] for term in self.terms])
        parts = np.split(shown[:, self._order.argsort()], ends[:-1], axis=1)
        terms = tuple(
            term if np.array_equal(part, term.coefficients) else term.with_coefficients(part)
            for term, part in zip(self.terms, parts, strict=True)
        )
        edited = replace(self, terms=terms, intercept=intercept.copy())
        return replace(edited, calibration=None, holdout=None, directions=edited.kept_directions())

    def held_to(self, directions: Integers | int) -> Self:
        """With a direction or 0 for each input. A solver's slope may miss it by a hair."""
        if not np.any(directions):
            return self
        held = replace(
            self, directions={at: int(d) for at, d in enumerate(np.ravel(directions)) if d}
        )
        terms = tuple(
            term.with_coefficients(np.where(wrong, 0.0, term.coefficients)) if wrong.any() else term
            for term, wrong in zip(self.terms, map(held._against, self.terms), strict=True)
        )
        return replace(held, terms=terms)

    def kept_directions(self) -> dict[int, int]:
        """Those of `directions` that the weights bear out."""
        broken = np.concatenate([t.coefficient_places[self._against(t)] for t in self.terms])
        return {at: direction for at, direction in self.directions.items() if at not in broken}

    def _against(self, term: Term) -> Mask:
        """Which of its slopes run against their input's direction."""
        signs = [self.directions.get(at, 0) for at in term.coefficient_places.tolist()]
        return signs * term.coefficients[0] < 0

    @cached_property
    def _order(self) -> Integers:
        return np.concatenate([t.coefficient_places for t in self.terms]).argsort(kind="stable")
