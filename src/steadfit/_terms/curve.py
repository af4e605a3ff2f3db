"""The term of a column that bends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from steadfit._arrays import LARGEST, are_ranges, require
from steadfit._data.columns import Column, Date
from steadfit._terms.base import Effect, Term
from steadfit._terms.expr import Piecewise, Table
from steadfit._types import Floats, Integers, Matrix


@dataclass(frozen=True, eq=False)
class Curve(Term):
    """Straight between its knots and flat beyond them. The last weight is an empty cell's."""

    kind = "curve"

    knots: Floats
    clip: Floats  # the column's limits, within which the knots lie
    # The training rows in equal bins from the first knot to the last. A private model has none.
    counts: Floats | None = None

    @classmethod
    def through(cls, place: int, knots: Floats, values: Floats, missing: Floats) -> Self:
        """`values` is scores × knots."""
        weights = np.column_stack([values, missing])
        return cls(np.array([place]), weights, knots, np.array([-np.inf, np.inf]))

    def within(self, clip: Floats) -> Self:
        """To clip the column is to end the curve there."""
        knots = np.unique(np.clip(self.knots, *clip))
        weights = self.value(np.append(knots, np.nan)[:, None]).T
        return replace(self, weights=weights, knots=knots, clip=clip)

    def filled_with(self, cell: float) -> Self:
        """The curve on which an empty cell adds what this one does."""
        return replace(
            self, weights=np.column_stack([self.values, self.value(np.array([[cell]])).T])
        )

    @property
    def values(self) -> Floats:
        return self.weights[:, :-1]

    @property
    def missing(self) -> Floats:
        return self.weights[:, -1]

    @property
    def edges(self) -> Floats:
        """Of the bins of `counts`."""
        assert self.counts is not None
        return np.linspace(self.knots[0], self.knots[-1], len(self.counts) + 1)

    def value(self, own: Floats) -> Floats:
        cells = own[:, 0]
        parts = np.array([np.interp(cells, self.knots, each) for each in self.values]).T
        return np.where(np.isnan(own), self.missing, parts)

    def expression(self) -> Table:
        return Table((Piecewise(int(self.inputs[0]), self.knots),), self.weights.T)

    def magnitude(self, cells: Matrix) -> Floats:
        # Rounding a cell moves the score by the slope times the cell.
        sizes = np.maximum(np.abs(self.knots[:-1]), np.abs(self.knots[1:]))
        return super().magnitude(cells) + (np.abs(self.coefficients) * sizes).max(axis=1, initial=0)

    def turns(self, place: int) -> Floats:
        return self.knots

    def counts_as(self, place: int) -> None:
        return None

    @property
    def coefficients(self) -> Floats:
        """The slope of each piece."""
        return np.diff(self.values) / np.diff(self.knots)

    def with_coefficients(self, coefficients: Floats) -> Self:
        """The curve that starts where this one does."""
        climbs = np.column_stack([self.values[:, 0], coefficients * np.diff(self.knots)])
        return replace(self, weights=np.column_stack([climbs.cumsum(axis=1), self.missing]))

    def coefficient_names(self, columns: Sequence[Column]) -> list[str]:
        """Such as "age[30, 41.5]", with as many digits as tell the knots apart."""
        column = columns[self.inputs[0]]
        if isinstance(column, Date):
            moments = (self.knots * 86_400).round().astype("datetime64[s]")
            tries = [np.datetime_as_string(moments, unit).tolist() for unit in ("D", "s")]
        else:
            tries = [[f"{knot:.{digits}g}" for knot in self.knots] for digits in (6, 10, 17)]
        ends = max(tries, key=lambda texts: len(set(texts)))
        return [f"{column.name}[{low}, {high}]" for low, high in pairwise(ends)]

    def clips_by_place(self) -> tuple[Integers, Floats]:
        return self.inputs, self.clip[:, None]

    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        place = int(self.inputs[0])
        return [Effect(self, 0, place, columns[place].name, self._sway(), None, self.clip)]

    def check(self, columns: Sequence[Column]) -> None:
        require(len(self.inputs) == 1 and columns[self.inputs[0]].continuous, "inputs")
        require(self.knots.shape == (self.weights.shape[1] - 1,) != (0,), "knots")
        size = np.abs(self.knots).max()
        require((np.diff(self.knots) > 0).all() and size < columns[self.inputs[0]].largest, "knots")
        parts = np.c_[self.weights, self.coefficients * max(size, 1)]
        require(np.abs(parts).max() < np.sqrt(LARGEST), "weights")
        require(self.clip.shape == (2,) and are_ranges(self.clip), "clip")
        if (counts := self.counts) is not None:
            require(counts.ndim == 1 and (counts >= 0).all() and 0 < counts.sum() < 2**63, "counts")

    def _sway(self) -> float:
        """Its standard deviation over the training rows or, if they are not known, its range."""
        if self.counts is None:
            return float(np.ptp(self.values, axis=1).max())
        values = self.value((self.edges[1:] + self.edges[:-1])[:, None] / 2)
        centred = values - np.average(values, axis=0, weights=self.counts)
        return float(np.sqrt(np.average(centred**2, axis=0, weights=self.counts).max()))
