"""Pictures as data. The page draws them in SVG, and `plot` with matplotlib."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from steadfit._numbers import rounded
from steadfit._types import Floats

MOST_STEPS = 5
# An axis spans at least this share of its top, so that a trifling difference looks trifling.
LEAST_SPAN = 0.2


class Series(NamedTuple):
    """A "band" is the outline of an area. So is "rows", whose y is a share of the frame."""

    style: Literal["ours", "other", "guide", "mark", "dots", "band", "rows"]
    x: Floats
    y: Floats
    name: str = ""
    tone: int = 0  # tells the groups of one chart apart, by colour and by dashes


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: dict[float, str]

    def place(self, values: Floats | float) -> Floats:
        """In percent of its length."""
        return np.round(100 * np.clip((values - self.low) / (self.high - self.low), 0, 1), 2)


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    series: list[Series]

    @property
    def is_drawable(self) -> bool:
        return bool(self.x.ticks and self.y.ticks)


class Bars(NamedTuple):
    """One named figure in each row: a bar or, if it has an interval, a dot on a line."""

    title: str
    x: Axis
    names: list[str]
    values: Floats
    intervals: Floats | None = None


def axis(
    label: str,
    *values: Floats | float,
    tight: bool = False,
    spell: Callable[[float], str] = rounded,
) -> Axis:
    """With round ticks. A `tight` one ends at the values. It has no ticks if they overflow."""
    found = np.hstack(values)
    found = found[~np.isnan(found)]
    if not (len(found) and np.abs(found).max() < 1e300):
        return Axis(label, 0.0, 1.0, {})
    low, high = float(found.min()), float(found.max())
    if not high - low > 1e-9 * abs(high) + 1e-290:
        low, high, tight = low, low + (abs(high) if abs(high) > 1e-280 else 1.0), False
    least_step = (high - low) / MOST_STEPS
    steps = np.array([1, 2, 2.5, 5, 10, 20]) * 10.0 ** math.floor(math.log10(least_step))
    step = steps[steps >= least_step][0]
    marks = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    if tight:
        marks = marks[(low <= marks) & (marks <= high)]
    else:
        low, high = marks[[0, -1]]
    if spell is rounded:  # with as many digits as tell the ticks apart
        digits = max(4, 3 + math.ceil(math.log10(max(abs(low), abs(high)) / step)))
        return Axis(label, low, high, {mark: rounded(mark, digits=digits) for mark in marks})
    return Axis(label, low, high, {mark: spell(mark) for mark in marks})


def score_axis(label: str, *values: Floats, spell: Callable[[float], str] = rounded) -> Axis:
    return axis(label, *values, (1 - LEAST_SPAN) * np.max(values), spell=spell)


def percent(share: float) -> str:
    return f"{rounded(100 * share)}%"


def outline(x: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    return np.append(x, x[::-1]), np.append(low, high[::-1])
