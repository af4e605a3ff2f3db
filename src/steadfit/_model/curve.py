"""The term of a column that bends."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from steadfit._data.columns import Column, Date
from steadfit._design.spline import Spline
from steadfit._model.histograms import Histogram
from steadfit._model.terms import EPS, Term, inward
from steadfit._threat import CellSets, Threat
from steadfit._types import Floats, Matrix


@dataclass(frozen=True, eq=False)
class Curve(Term):
    """Straight between its knots and flat beyond them. The last weight is an empty cell's."""

    knots: Floats

    @classmethod
    def of(cls, place: int, column: int, spline: Spline, limits: Floats, extent: Floats) -> Self:
        """Clipping the column to [low, high] is the same as ending the curve there."""
        knots = np.unique(np.clip(spline.knots, *limits[:, column]))
        values = [np.interp(knots, spline.knots, row) for row in spline.values]
        weights = np.column_stack([values, spline.missing])
        return cls(np.array([place]), np.array([column]), weights, extent[:, [column]], knots)

    @property
    def values(self) -> Floats:
        return self.weights[:, :-1]

    @property
    def missing(self) -> Floats:
        return self.weights[:, -1]

    @property
    def slopes(self) -> Floats:
        return np.diff(self.values) / np.diff(self.knots)

    def with_slopes(self, slopes: Floats) -> Spline:
        """The curve that starts where this one does."""
        climbs = np.column_stack([self.values[:, 0], slopes * np.diff(self.knots)])
        return Spline(self.knots, climbs.cumsum(axis=1), self.missing)

    def piece_names(self, column: Column) -> list[str]:
        """Such as "age[30, 41.5]", with as many digits as tell the knots apart."""
        days = (
            (self.knots * 86_400).round().astype("datetime64[s]")
            if isinstance(column, Date)
            else None
        )
        tries = (
            (np.datetime_as_string(days, unit).tolist() for unit in ("D", "s"))
            if days is not None
            else ([f"{knot:.{digits}g}" for knot in self.knots] for digits in (6, 10, 17))
        )
        ends = max(tries, key=lambda texts: len(set(texts)))
        return [f"{column.name}[{low}, {high}]" for low, high in pairwise(ends)]

    def sway(self, histogram: Histogram | None) -> float:
        """Its standard deviation over the training rows or, if they are not known, its range."""
        if histogram is None or not histogram.counts.any():
            return float(np.ptp(self.values, axis=1).max())
        middles = (histogram.edges[1:] + histogram.edges[:-1])[:, None] / 2
        values = np.hstack([self._at(middles, score) for score in range(len(self.weights))])
        centred = values - np.average(values, axis=0, weights=histogram.counts)
        return float(np.sqrt(np.average(centred**2, axis=0, weights=histogram.counts).max()))

    def score(self, cells: Matrix) -> Floats:
        own = self.own(cells)
        return np.hstack([self._at(own, score) for score in range(len(self.weights))])

    def parts(self, own: Floats) -> Floats:
        return self._at(own)

    def stand_ins(self, sets: CellSets) -> Floats:
        low, high = np.clip(self.extent, *sets.limits)[:, 0]
        inner = np.clip(self.knots, low, high)
        return np.c_[[np.nan, low, high, inner[self._at(inner).argmax()]]]

    def magnitude(self, cells: Matrix) -> Floats:
        # Rounding a cell moves the score by the slope times the cell.
        sizes = np.maximum(np.abs(self.knots[:-1]), np.abs(self.knots[1:]))
        return super().magnitude(cells) + (np.abs(self.slopes) * sizes).max(axis=1, initial=0)

    def rises(self, own: Floats, sets: CellSets, multiple: Floats | float = 1.0) -> Floats:
        low, high = sets.ends(own, multiple * (1 + 4 * EPS))
        here = self._at(own)
        best = np.maximum(here, np.maximum(self._at(low), self._at(high)))
        for knot, value in zip(*self._peaks(), strict=True):
            np.maximum(best, value, out=best, where=(low < knot) & (knot < high))
        return (np.maximum(best, self.missing[0]) if sets.unlimited[0] else best) - here

    def worst_cells(self, own: Floats, sets: CellSets) -> Floats:
        (low, high), (down, up) = sets.ends(own), sets.steps(own)
        low, high = inward(own, low, down), inward(own, high, up)
        tried = np.hstack([own, low, high, np.clip(self._peaks()[0], low, high)])
        if sets.unlimited[0]:
            tried = np.hstack([tried, np.full_like(own, np.nan)])
        return np.take_along_axis(tried, self._at(tried).argmax(axis=1, keepdims=True), axis=1)

    def largest_rises(self, sets: CellSets) -> Floats:
        """The rise is convex between the cells at which the cell or an end of its set is a kink."""
        kinks = np.concatenate([self.knots, sets.limits[:, 0], [0.0]])
        (share_down, share_up), (down, up) = sets.share[:, 0], sets.floor[:, 0]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            starts = [(kinks + down) / (1 + sign * share_down) for sign in (-1, 1)]
            starts += [(kinks - up) / (1 + sign * share_up) for sign in (-1, 1)]
            tried = np.concatenate([kinks, *starts])
            tried = np.append(tried[np.isfinite(tried)], np.nan)[:, None]
            return self.rises(tried, sets).max(axis=0) + 8 * EPS * self.magnitude(tried)

    def band(self, x: Floats, threat: Threat) -> tuple[Floats, Floats]:
        """The least and greatest value over the set of each x, one column per score."""
        own, sets, axes = x[:, None], threat.sets.take(self.columns), np.eye(len(self.weights))
        fall, rise = (
            np.hstack([self.along(sign * axis).rises(own, sets) for axis in axes])
            for sign in (-1, 1)
        )
        values = np.hstack([self._at(own, score) for score in range(len(axes))])
        return values - fall, values + rise

    def _at(self, own: Floats, score: int = 0) -> Floats:
        return np.where(
            np.isnan(own), self.missing[score], np.interp(own, self.knots, self.values[score])
        )

    def _peaks(self) -> tuple[Floats, Floats]:
        """The knots that no neighbour tops, and their values."""
        values = self.values[0]
        padded = np.pad(values, 1, mode="edge")
        peaks = (values >= padded[:-2]) & (values >= padded[2:])
        return self.knots[peaks], values[peaks]
