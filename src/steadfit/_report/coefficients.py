"""A model's coefficients as tables for people: the weightiest first, in the columns' own units."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from steadfit._data.columns import Boolean, Date, Text
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report.shapes import spelt
from steadfit._report.wording import amount, label_of, pair_label, units_of, words_for
from steadfit._terms import Curve, Effect, Levels, Pair, Term
from steadfit._threat import Threat


class Row(NamedTuple):
    """A factor's row has no values, and its levels follow it."""

    name: str
    values: list[str]
    remark: str = ""
    weight: float | None = None  # its influence, as a share of the largest
    is_level: bool = False


class Table(NamedTuple):
    titles: list[str]
    rows: list[Row]


def weightiest(model: Model, most: int, drawn: Container[int] = ()) -> list[Effect]:
    """The `most` effects that sway the scores most. Zeros are kept only if all fit.

    A factor's levels stay together, in their own order. The inputs that are `drawn` are left out.
    """
    others = (each for each in model.effects if each.place not in drawn)
    ranked = sorted(others, key=lambda each: (-each.influence, -_size(each)))
    if len(ranked) > most:
        ranked = [each for each in ranked[:most] if each.influence or _size(each)]
    first: dict[tuple[Term, int], int] = {}
    for each in ranked:
        first.setdefault((each.term, each.place), len(first))
    return sorted(ranked, key=lambda each: (first[each.term, each.place], each.at))


def _size(effect: Effect) -> float:
    return 0.0 if effect.coefficient is None else max(map(abs, effect.coefficient.tolist()))


def coefficient_table(model: Model, threat: Threat, effects: list[Effect], scores: slice) -> Table:
    """These effects on some of the scores, and then the intercept."""
    largest, rows, last = max(each.influence for each in model.effects) or 1.0, [], None
    is_tolerance = words_for(model, threat).is_tolerance
    for effect in effects:
        term, column = effect.term, model.inputs[effect.place]
        name, remark = label_of(model, column.name), _remark(model, threat, effect, is_tolerance)
        if isinstance(term, Pair):
            name, remark = pair_label(model, term), ""
        elif isinstance(term, Levels):
            if term is not last:
                rows.append(Row(name, [], _coding(model, threat, term, scores)))
            name, last = effect.name.removeprefix(f"{column.name}="), term
            if not term.weights.any():
                continue
            if model.sums and model.knows_its_rows and not model.privacy:
                count = round(term.fill[effect.at] * model.sums.n_rows)
                remark = "1 row" if count == 1 else f"{count:,} rows"
        values = _values(model, effect, scores)
        rows.append(Row(name, values, remark, effect.influence / largest, term is last))
    rows.append(Row("(intercept)", list(map(rounded, model.intercept[scores]))))
    titles = model.task.score_names[scores] or ["coefficient"]
    return Table([*titles, "multiplies by"] if model.loss.link.multiplies else titles, rows)


def meaning(model: Model) -> str:
    """What the coefficients add to; empty if it is the prediction."""
    if model.loss.quantile:
        return f"the {model.loss.constant_name} of the target"
    per = f" per unit of {model.exposure!r}" if model.exposure else ""
    return model.task.meaning(model.loss.link) + per


def left_out(model: Model, shown: list[Effect], drawn: Container[int] = ()) -> str:
    """A sentence on the columns that a table of `shown` lacks; empty if there are none."""
    seen = {(each.term, each.at) for each in shown}
    others = (
        each
        for each in model.effects
        if (each.term, each.at) not in seen and each.place not in drawn
    )
    hidden = np.array([bool(each.influence or _size(each)) for each in others], bool)
    if not hidden.any():
        return f"Not shown: {len(hidden):,} more, all exactly 0." if len(hidden) else ""
    zeros = "" if hidden.all() else f", {np.count_nonzero(~hidden):,} of them exactly 0"
    return f"Not shown: {len(hidden):,} more of less weight{zeros}."


def _values(model: Model, effect: Effect, scores: slice) -> list[str]:
    if effect.coefficient is None:
        return [effect.term.kind if row.any() else "0" for row in effect.term.coefficients[scores]]
    values = effect.coefficient[scores]
    if not model.loss.link.multiplies:
        return list(map(rounded, values))
    # A small effect must not be rounded to a factor of 1.
    digits = int(np.clip(3 - np.log10(abs(values[0]) or 1), 4, 12))
    return [rounded(values[0]), rounded(np.exp(min(values[0], 700)), digits=digits)]


def _coding(model: Model, threat: Threat, term: Levels, scores: slice) -> str:
    """What a factor's weights are measured from, and whether it is threatened."""
    column, levels, unknown = model.inputs[term.inputs[0]], term.table[:, :-1], term.table[:, -1]
    assert isinstance(column, Text)
    foreign = not model.knows_its_rows and model.privacy is None
    zeros, tiny = np.flatnonzero(~levels.any(axis=0)), 1e-6 * np.abs(levels).max()
    if not levels.any():
        coding = "not used: every level has 0"
    elif foreign and len(zeros) == 1:
        coding = f"reference: {column.categories[zeros[0]]}"
    elif foreign:
        coding = "no reference level: only the differences matter"
    elif np.abs(unknown).max() <= tiny:
        coding = "centred: an average row, or an unknown level, has 0"
    else:
        average = ", ".join(map(rounded, unknown[scores]))
        coding = f"no reference level: an average row, or an unknown level, has {average}"
    failure = "any level" if threat.is_any[term.inputs].any() else "left empty"
    return f"{coding}; it may be {failure}" if threat.moves[term.inputs].any() else coding


def _remark(model: Model, threat: Threat, effect: Effect, is_tolerance: bool) -> str:
    """Its unit, radius and clipping."""
    term, column, (low, high) = effect.term, model.inputs[effect.place], effect.clip
    units = "day" if isinstance(column, Date) else units_of(model, column.name)
    parts = ["if yes"] if isinstance(column, Boolean) else []
    if units and column.continuous:
        parts.append(units if effect.coefficient is None else f"per {units}")
    if threat.moves[effect.place] and not isinstance(column, Text):
        size = "tolerance" if is_tolerance else "radius"
        parts.append(f"{size} {amount(threat.tolerance(effect.place))}")
    # An indicator's range is worth a word only if it changes a 0 or a 1.
    if (column.continuous and np.isfinite(effect.clip).any()) or low > 0 or high < 1:
        parts.append(f"clipped to [{spelt(column, low)}, {spelt(column, high)}]")
    if isinstance(term, Curve) and len(term.missing) == 1 and term.missing[0]:
        parts.append(f"an empty cell adds {rounded(term.missing[0])}")
    return ", ".join(parts)
