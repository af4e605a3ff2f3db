"""The `Model` that is the same function of the same inputs as a scikit-learn pipeline."""

from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from steadfit._api.foreign.factors import Factor, read_factor, with_columns
from steadfit._api.foreign.original import Original
from steadfit._api.foreign.preprocessing import CODED, Labels, Transformed
from steadfit._api.foreign.steps import refusal
from steadfit._api.foreign.tracing import traced
from steadfit._data.columns import Boolean, Column, Number, Unused
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame, is_narrow
from steadfit._model.model import Model
from steadfit._names import locate
from steadfit._terms import Curve, Term, terms_of
from steadfit._terms.traced import Traced
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError


def additive(original: Original, row: Frame | Matrix) -> tuple[Model, list[Factor]]:
    """Refuses a model that is not a sum of one part for each column."""
    labels, (coef, intercept) = Labels(breaks={}), original.weights()
    made, breaks = _features(original, labels), labels.breaks or {}
    numbers, uses = np.unique(made.source[made.source != CODED], return_counts=True)
    if any(source in numbers or breaks.get(source) for source in labels.known):
        raise refusal(original.model, "it uses an input column twice, as a number and a category")
    bent = sorted({*breaks, *numbers[uses > 1].tolist()} - {*labels.known})
    coded = np.isin(made.source, [CODED, *bent])
    lines, slopes, codes = made.take(~coded), coef[:, ~coded], coef[:, coded]
    bulk = np.abs(slopes) @ lines.bulk + np.abs(intercept)
    intercept = intercept + slopes @ lines.offset
    columns, factors = _columns(original, row, np.r_[lines.source, bent], labels), []
    base = original.features(row)[0, coded]
    if not np.isfinite(base).all():
        raise ValueError("a step gives NaN for a cell of the first row.")
    intercept, bulk = intercept + codes @ base, bulk + np.abs(codes) @ np.abs(base)
    # Per encoded column: its input, its weights, and then its low, high and fill.
    sources, weights = [lines.source], [slopes * lines.slope]
    blank = _takes_blanks(original, row, lines.source, ~np.isnan(lines.fill))
    ranges = [np.array([lines.low, lines.high, np.where(blank, lines.fill, np.nan)])]
    curves = [traced(original, row, at, breaks.get(at, []), coded, codes) for at in bent]
    sources.append(np.array(bent, np.int64))  # lines that hold the curves' places
    weights.append(np.zeros((len(coef), len(bent))))
    ranges.append(np.outer([-np.inf, np.inf, 0], np.ones(len(bent))))
    for source, known in labels.known.items():
        assert isinstance(row, Frame)
        name, marks = original.names[source], labels.marks.get(source, [])
        factor, levels = read_factor(original, row, name, known, marks)
        columns[source], levels = factor.column, levels[:, coded]
        factors.append(factor)
        # What is no level is refused. It gets the first one's score, and so adds nothing to "any".
        intercept += codes @ (levels[0] - base)
        bulk += 2 * (np.abs(codes) @ np.abs(levels).T).max(axis=1)
        sources.append(np.full(len(levels), source))
        weights.append(codes @ (levels - levels[0]).T)
        ranges.append(np.outer([-np.inf, np.inf, 0], np.ones(len(levels))))
    order = np.argsort(np.hstack(sources), kind="stable")
    low, high, fill = np.hstack(ranges)[:, order]
    narrow = coef.dtype == np.float32 or is_narrow(row)
    encoding = Encoding(len(order), tuple(columns))
    loss, task = original.meaning(coef)
    model = Model(
        loss,
        encoding,
        _terms(encoding, np.hstack(weights)[:, order], np.array([low, high]), fill),
        intercept,
        Threat.none(len(encoding.starts)),
        task,
        precision=(2 + len(original.transformers)) * float(np.finfo("f4" if narrow else "f8").eps),
        cancelled=float(bulk.max()),
        has_exposure=original.has_exposure,
    )
    return _with_curves(model, curves), factors


def _with_curves(model: Model, curves: list[Traced]) -> Model:
    """A column's limits are where the model stops taking it, as a logarithm does at 0."""
    curves = [replace(c, inputs=model.encoding.used.searchsorted(c.inputs)) for c in curves]
    limits = model.threat.limits.copy()
    for curve in curves:
        ends = np.array([curve.low[0], curve.high[-1]])
        limits[:, curve.inputs[0]] = np.where(np.abs(ends) < 1e15, ends, [-np.inf, np.inf])
    lines = model.lines.only(~np.isin(model.lines.inputs, [c.inputs for c in curves]))
    threat = replace(model.threat, limits=limits)
    return replace(model, terms=(lines, *model.terms[1:], *curves), threat=threat)


def _features(original: Original, labels: Labels) -> Transformed:
    made = original.made(labels)
    if not (own := original.own):
        return made
    numbers = all(isinstance(column, Number) for column in own.encoding.columns)
    coded = any(own.encoding.missing_codes.values())
    if own.input_range is not None or own.curves or own.pairs or coded or not numbers:
        raise InputError(
            "After a transformer, a steadfit model cannot be certified if it clips, bends, encodes "
            "or leaves out columns. Fit it on the raw columns: it needs no preprocessing."
        )
    return made if np.isnan(own.lines.fill).all() else made.filled(own.lines.fill)


def _columns(
    original: Original, row: Frame | Matrix, used: Integers, labels: Labels
) -> list[Column]:
    """The input columns. Those that an encoder reads are yet to be filled in."""
    width, names, read = original.width, original.names, set(used.tolist())
    if not isinstance(row, Frame) or len(names) != width:
        if labels.known:
            raise InputError("The pipeline codes categories, so X must be a data frame with them.")
        plain: list[Column] = [(Number if at in read else Unused)(f"x{at}") for at in range(width)]
        return [] if len(read) == width else plain
    flags = [at is not None and row.dtypes[at].is_boolean() for at in locate(names, row.names)]
    kinds = [Boolean if flag else Number for flag in flags]
    return [(kinds[at] if at in read else Unused)(name) for at, name in enumerate(names)]


def _takes_blanks(original: Original, row: Frame | Matrix, sources: Integers, filled: Mask) -> Mask:
    """Which of the columns that are `filled` may be empty: a step before the imputer may refuse."""

    def accepts(blank: Integers) -> bool:
        if isinstance(row, Frame):
            table = Frame(nw.from_native(original.table(row)))
            cells = [nw.lit(np.nan).alias(original.names[at]) for at in blank.tolist()]
            return original.accepted(with_columns(table, cells)) is not None
        dense = row.toarray() if sparse.issparse(row) else row.copy()
        dense[:, blank] = np.nan
        return original.accepted(dense) is not None

    if not filled.any() or accepts(sources[filled]):
        return filled
    return np.array([each and accepts(sources[[at]]) for at, each in enumerate(filled)])


def _terms(encoding: Encoding, coef: Floats, clip: Floats, fill: Floats) -> tuple[Term, ...]:
    """A fill that comes after a clip may lie beyond it. Only a curve has a weight for that."""
    curves = [
        Curve.through(at, clip[:, at], np.outer(coef[:, at], clip[:, at]), coef[:, at] * fill[at])
        for at in np.flatnonzero((fill < clip[0]) | (fill > clip[1])).tolist()
    ]
    return terms_of(encoding, coef, curves, fill=fill, clip=clip)
