"""A model's coefficients as tables for people: the weightiest first, in the columns' own units."""

from typing import NamedTuple

import numpy as np

from steadfit._data.columns import Boolean, Column, Date, Text
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report.shapes import spelt
from steadfit._report.wording import amount, class_names, label_of, units_of
from steadfit._threat import Threat
from steadfit._types import Integers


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


def weightiest(model: Model, most: int) -> Integers:
    """The `most` encoded columns that sway the scores most. Zeros are kept only if all fit.

    A factor's levels stay together, in their own order.
    """
    influence, largest = model.influence, np.abs(model.coef).max(axis=0)
    ranked = np.lexsort((-largest, -influence))
    if len(ranked) > most:
        ranked = ranked[(largest + influence)[ranked] > 0][:most]
    places = model.starts.searchsorted(ranked, "right")
    _, first, group = np.unique(places, return_index=True, return_inverse=True)
    return ranked[np.lexsort((ranked, first[group]))]


def coefficient_table(model: Model, threat: Threat, columns: Integers, scores: slice) -> Table:
    """The coefficients of `columns` for some of the scores, and then the intercept."""
    names, influence, rows, last = model.encoding.features, model.influence, [], -1
    weights = influence / (influence.max() or 1.0)
    for at, place in zip(columns, model.starts.searchsorted(columns, "right") - 1, strict=True):
        column, values = model.inputs[place], _values(model, at, scores)
        name, remark = label_of(model, column.name), _remark(model, threat, column, at)
        if isinstance(column, Text):
            if place != last:
                rows.append(Row(name, [], _coding(model, threat, column, place, scores)))
            name, last = names[at].removeprefix(f"{column.name}="), place
            if not model.coef[:, model.starts[place] :][:, : len(column.categories)].any():
                continue
        rows.append(Row(name, values, remark, float(weights[at]), isinstance(column, Text)))
    rows.append(Row("(intercept)", list(map(rounded, model.intercept[scores]))))
    titles = class_names(model)[scores] if len(model.coef) > 1 else ["coefficient"]
    return Table(titles + ["multiplies by"] * (model.loss.link_name == "log"), rows)


def meaning(model: Model) -> str:
    """What the coefficients add to."""
    classes = class_names(model)
    if len(classes) > 2:
        return "each class's score"
    if model.loss.link_name == "log":
        per = f" per unit of {model.exposure!r}" if model.exposure else ""
        return f"the logarithm of the mean{per}"
    return f"the {model.score_name} of {classes[1]!r}" if classes else "the prediction"


def decision(model: Model) -> str:
    """The rule by which a model of two classes decides."""
    positive, chance = class_names(model)[model.positive], rounded(model.threshold)
    if model.score_cutoff is not None:
        return f"It predicts {positive!r} if its score is above {rounded(model.positive_cutoff)}."
    return f"It predicts {positive!r} if its probability is above {chance}."


def left_out(model: Model, shown: Integers) -> str:
    """A sentence on the columns that a table of `shown` lacks; empty if there are none."""
    hidden = np.delete(model.coef.any(axis=0) | (model.influence > 0), shown)
    if not hidden.any():
        return f"Not shown: {len(hidden):,} more, all exactly 0." if len(hidden) else ""
    zeros = "" if hidden.all() else f", {np.count_nonzero(~hidden):,} of them exactly 0"
    return f"Not shown: {len(hidden):,} more of less weight{zeros}."


def _values(model: Model, at: int, scores: slice) -> list[str]:
    values = model.coef[scores, at]
    if at in model.bends:
        return ["curve" if np.ptp(row) else "0" for row in model.bends[at].values[scores]]
    if model.loss.link_name != "log":
        return list(map(rounded, values))
    # A small effect must not be rounded to a factor of 1.
    digits = int(np.clip(3 - np.log10(abs(values[0]) or 1), 4, 12))
    return [rounded(values[0]), rounded(np.exp(min(values[0], 700)), digits=digits)]


def _coding(model: Model, threat: Threat, column: Text, place: int, scores: slice) -> str:
    """What a factor's weights are measured from, and whether it is threatened."""
    (term,) = (term for term in model.terms[1:] if term.places[0] == place)
    levels, unknown = term.weights[:, :-1], term.weights[:, -1]
    zeros, tiny = np.flatnonzero(~levels.any(axis=0)), 1e-6 * np.abs(levels).max()
    if not levels.any():
        coding = "not used: every level has 0"
    elif model.scale is None and model.privacy is None and len(zeros) == 1:  # another library's
        coding = f"reference: {column.categories[zeros[0]]}"
    elif model.scale is None and model.privacy is None:
        coding = "no reference level: only the differences matter"
    elif np.abs(unknown).max() <= tiny:
        coding = "centred: an average row, or an unknown level, has 0"
    else:
        average = ", ".join(map(rounded, unknown[scores]))
        coding = f"no reference level: an average row, or an unknown level, has {average}"
    return f"{coding}; it may be any level" if threat.sets.moves[term.columns].any() else coding


def _remark(model: Model, threat: Threat, column: Column, at: int) -> str:
    """The unit, radius and clipping of the encoded column `at`."""
    units = "day" if isinstance(column, Date) else units_of(model, column.name)
    parts = ["if yes"] if isinstance(column, Boolean) else []
    if units and column.continuous:
        parts.append(units if at in model.bends else f"per {units}")
    if threat.sets.moves[at] and not isinstance(column, Text):
        parts.append(f"radius {amount(threat.tolerance(at))}")
    if model.input_range is not None:
        low, high = ends = model.input_range[:, at]
        # An indicator's range is worth a word only if it changes a 0 or a 1.
        if (column.continuous and np.isfinite(ends).any()) or low > 0 or high < 1:
            parts.append(f"clipped to [{spelt(column, low)}, {spelt(column, high)}]")
    if at in model.bends and len(model.coef) == 1 and model.bends[at].missing[0]:
        parts.append(f"an empty cell adds {rounded(model.bends[at].missing[0])}")
    return ", ".join(parts)
