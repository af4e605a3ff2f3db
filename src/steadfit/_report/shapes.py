"""The pictures of a model itself: its curves, and the sizes of its other effects."""

from itertools import islice, product

import numpy as np

from steadfit._certify.groups import Quantity
from steadfit._data.columns import Column, Date
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report.chart import Axis, Bars, Chart, Series, axis, outline
from steadfit._report.inference import RATIOS, effects, family_of
from steadfit._report.wording import effect_label, label_of, units_of, with_units
from steadfit._terms import Curve, Effect
from steadfit._threat import Threat
from steadfit._types import Floats

MOST_CURVES = 12
N_POINTS = 120
HEIGHT_OF_ROWS = 0.2
BARS, N_BARS = "▁▂▃▄▅▆▇█", 16


def spelt(column: Column, value: float) -> str:
    dated = isinstance(column, Date) and abs(value) < 1e9
    return str(np.datetime64(round(value), "D")) if dated else rounded(value)


def extent(model: Model, curve: Curve) -> Floats:
    """Where the rows lie along a curve or, in a private model, where they may."""
    ends = curve.knots[[0, -1]]
    if curve.counts is not None:
        filled = np.flatnonzero(curve.counts)
        ends = curve.edges[[filled[0], filled[-1] + 1]]
    ends = getattr(model.inputs[curve.inputs[0]], "extent", None) or ends
    return np.clip(ends, *curve.knots[[0, -1]])


def in_brief(model: Model, effect: Effect, score: int) -> str:
    """Its coefficient, or its shape."""
    if isinstance(effect.term, Curve):
        return sketch(model, effect.term, score)[0]
    return effect.term.kind if effect.coefficient is None else rounded(effect.coefficient[score])


def sketch(model: Model, curve: Curve, score: int) -> tuple[str, float, float]:
    """A curve's shape in bars, and the least and the most that it adds."""
    ends = extent(model, curve)
    reached = np.interp(curve.knots.clip(*ends), curve.knots, curve.values[score])
    heights = np.interp(np.linspace(ends[0], ends[1], N_BARS), curve.knots, curve.values[score])
    heights = (heights - reached.min()) / (np.ptp(reached) or 1)
    bars = "".join(BARS[round(height * (len(BARS) - 1))] for height in heights)
    return bars if np.ptp(reached) else "flat", reached.min(), reached.max()


def curve_charts(model: Model, threat: Threat) -> list[Chart]:
    """The weightiest curves, one chart for each score, all on one vertical scale."""
    ranked = sorted(model.effects, key=lambda effect: -effect.influence)
    curves = [each.term for each in ranked if each.influence and isinstance(each.term, Curve)]
    classes, charts = model.task.score_names, []
    for curve, score in islice(product(curves, range(model.loss.n_scores)), MOST_CURVES):
        ends, column = extent(model, curve), model.inputs[curve.inputs[0]]
        x = np.union1d(np.linspace(ends[0], ends[1], N_POINTS), curve.knots.clip(*ends))
        series = []
        if curve.counts is not None:
            heights = HEIGHT_OF_ROWS * np.repeat(curve.counts, 2) / curve.counts.max()
            series.append(Series("rows", np.repeat(curve.edges.clip(*ends), 2), np.pad(heights, 1)))
        if threat.moves[curve.inputs[0]]:
            low, high = _band(curve, score, x, threat)
            series.append(Series("band", *outline(x, low, high)))
        series.append(Series("ours", x, np.interp(x, curve.knots, curve.values[score])))
        title = label_of(model, column.name)
        if classes:
            title += f", for class {classes[score]}"
        across = axis(units_of(model, column.name), ends, tight=True)
        if isinstance(column, Date):
            across = across._replace(ticks={end: spelt(column, end) for end in ends})
        charts.append(Chart(title, across, across, series))
    heights = [each.y for chart in charts for each in chart.series if each.style != "rows"]
    return [chart._replace(y=axis(_scale(model), 0, *heights, tight=True)) for chart in charts]


def knots(model: Model) -> list[tuple[str, list[list[str]]]]:
    """For each curve that is not flat, the weightiest first: its knots, and what each adds."""
    ranked = sorted(model.effects, key=lambda effect: -effect.influence)
    return [
        (
            with_units(effect_label(model, each), units_of(model, each.name)),
            [
                [spelt(model.inputs[each.place], knot), *map(rounded, values)]
                for knot, values in zip(each.term.knots, each.term.values.T, strict=True)
            ],
        )
        for each in ranked
        if each.influence and isinstance(each.term, Curve)
    ]


def _band(curve: Curve, score: int, x: Floats, threat: Threat) -> tuple[Floats, Floats]:
    """The least and greatest value over the set of each x."""
    toward, sets = np.eye(len(curve.weights))[score], threat.take(curve.inputs)
    fall, rise = (
        Quantity(curve.inputs, [curve.along(sign * toward)], sets, None).total_gain(x[:, None], 1.0)
        for sign in (-1, 1)
    )
    values = curve.value(x[:, None])[:, score]
    return values - fall, values + rise


def _scale(model: Model) -> str:
    """What the model's one score is, unless it is the prediction."""
    meaning = model.task.meaning(model.loss.link)
    return "" if model.task.score_names else meaning.removeprefix("the ")


def effect_bars(model: Model, most: int) -> list[Bars]:
    """For each score, what the weightiest columns without a curve add to it."""
    if model.inference:
        return [forest(model)]
    straight = [each for each in model.effects if each.coefficient is not None]
    matters = any(each.influence for each in model.effects)
    used = [each for each in straight if each.influence or not matters]
    ranked = np.argsort([-each.influence for each in used], kind="stable")
    shown = [used[at] for at in np.sort(ranked[:most])]
    values = np.reshape([each.coefficient for each in shown], (-1, model.loss.n_scores)).T
    sizes = np.abs(values).max(axis=0)
    values = values * [each.influence for each in shown] / np.where(sizes > 0, sizes, 1)
    unit = "one standard deviation" if model.knows_its_rows else "its range"
    across = axis(f"effect of {unit}", 0, values.ravel())
    labels = [effect_label(model, each) for each in shown]
    alone = f"Effects on the {_scale(model)}" if _scale(model) else "Effects"
    titles = [f"Class {name}" for name in model.task.score_names] or [alone]
    panels = [Bars(title, across, labels, row) for title, row in zip(titles, values, strict=True)]
    return panels[:MOST_CURVES] if shown or not matters else []


def forest(model: Model) -> Bars:
    """A private GLM's effects, without the intercept. Ratios lie on a logarithmic axis."""
    rows, ratio = effects(model)[1:], RATIOS.get(family_of(model))
    values = np.array([0 if row.reference else row.estimate for row in rows])
    ends = np.array([(row.low, row.high) for row in rows])
    reach = 2 * np.abs(np.nan_to_num(values)).max() or np.inf  # one vague effect sets no scale
    across = axis(ratio or "coefficient", 0, ends.ravel().clip(-reach, reach), tight=True)
    labels = [effect_label(model, each) for each in model.effects]
    title = f"{across.label.capitalize()}s, with 95% intervals"
    return Bars(title, _in_ratios(across) if ratio else across, labels, values, ends)


def _in_ratios(logs: Axis) -> Axis:
    ticks, room = {0.0: "1"}, (logs.high - logs.low) / 3
    for ratio in (100, 10, 2, 5, 1.5, 3, 1.25, 1.1, 1.05, 1.02, 1.01):
        for each in (ratio, float(rounded(1 / ratio, digits=2 if ratio > 1.05 else 3))):
            place = float(np.log(each))
            if logs.low <= place <= logs.high and min(abs(place - tick) for tick in ticks) > room:
                ticks[place] = rounded(each)
    return logs._replace(ticks=dict(sorted(ticks.items())))
