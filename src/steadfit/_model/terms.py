"""What the input columns add to a model's scores, and how far a threat can raise that.

A term reads `cells`: a matrix with one column per input, in which a category is its position, an
unknown one is -1, and NaN is an empty cell that has not been filled.
The methods that take `sets` are for a term with one score, and take its `own` columns alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from steadfit._data.inputs import chunks
from steadfit._threat import CellSets
from steadfit._types import Floats, Integers, Matrix

EPS = float(np.finfo(float).eps)
CACHED = 16  # so many times fewer rows than may be copied at once fit in the processor's cache


def inward(old: Floats, new: Any, step: Floats) -> Any:
    """`new`, or its neighbour toward `old` where rounding has taken it more than `step` away."""
    return np.where(np.abs(new - old) > np.abs(step), np.nextafter(new, old.astype(new.dtype)), new)


@dataclass(frozen=True, eq=False)
class Term(ABC):
    places: Integers  # its columns among the cells
    columns: Integers  # the first encoded column of each
    weights: Floats  # one row per score
    extent: Floats  # the least and greatest training cell of each column; NaN if it had a gap

    @abstractmethod
    def score(self, cells: Matrix) -> Floats:
        """Its part of each row's scores."""

    @abstractmethod
    def parts(self, own: Floats) -> Floats:
        """What each cell adds to the score."""

    @abstractmethod
    def stand_ins(self, sets: CellSets) -> Floats:
        """Four rows: an empty cell as it is scored, and the worst values that it may stand for."""

    @abstractmethod
    def rises(self, own: Floats, sets: CellSets, multiple: Floats | float = 1.0) -> Floats:
        """The most that each cell can raise the score, within `multiple` times its set."""

    @abstractmethod
    def worst_cells(self, own: Floats, sets: CellSets) -> Floats:
        """The cells that attain those rises."""

    @abstractmethod
    def largest_rises(self, sets: CellSets) -> Floats:
        """For each of its columns, a bound on the rise of any cell."""

    def total_rise(self, own: Floats, sets: CellSets, multiple: Floats | float) -> Floats:
        """The sum of each row's `rises`."""
        return self.rises(own, sets, multiple).sum(axis=1)

    def magnitude(self, cells: Matrix) -> Floats:
        """A bound on the sum of the sizes of what `score` adds up."""
        return np.abs(self.weights).max(axis=1)

    def along(self, direction: Floats) -> Self:
        """Its part of the one score direction · scores."""
        return replace(self, weights=(direction @ self.weights)[None])

    def own(self, cells: Matrix) -> Floats:
        """Its own columns, dense."""
        part = cells if len(self.places) == cells.shape[1] else cells[:, self.places]
        return np.asarray(part.toarray() if sparse.issparse(part) else part, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Lines(Term):
    """weights · clip(cells, low, high), for all straight columns at once."""

    fill: Floats  # what an empty cell stands for; NaN if it is refused
    low: Floats
    high: Floats

    @cached_property
    def clips(self) -> bool:
        return bool(np.isfinite(self.low).any() or np.isfinite(self.high).any())

    def only(self, kept: Integers) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[..., kept] for f in fields(self)})

    def within(self, sets: CellSets) -> Self:
        """Lines that rise as these do if no cell may be moved past its limits."""
        upward, blank = self.weights[0] > 0, np.where(sets.unlimited, self.fill, np.nan)
        limits = np.fmin(sets.limits[0], blank), np.fmax(sets.limits[1], blank)
        low = np.where(upward, self.low, np.clip(limits[0], self.low, self.high))
        return replace(
            self, low=low, high=np.where(upward, np.clip(limits[1], self.low, self.high), self.high)
        )

    def score(self, cells: Matrix) -> Floats:
        return self._sum(cells, self.weights, np.asarray, self.fill)

    def filled(self, own: Floats) -> Floats:
        return np.where(np.isnan(own), self.fill, own)

    def parts(self, own: Floats) -> Floats:
        return self._clip(own) * self.weights[0]

    def stand_ins(self, sets: CellSets) -> Floats:
        ends = sets.kept_within(self.fill, self.extent)
        return self.filled(np.vstack([self.fill, self.fill, ends]))

    def magnitude(self, cells: Matrix) -> Floats:
        furthest = np.fmax.reduce(np.abs([self.fill, *self.extent]))
        return self._sum(cells, np.abs(self.weights), np.abs, furthest)

    def rises(self, own: Floats, sets: CellSets, multiple: Floats | float = 1.0) -> Floats:
        if self.clips:
            moves = self._moves(own, sets, multiple)
            return np.multiply(moves, self.weights[0], out=moves)
        return self._steps(own, sets, np.abs(self.weights[0]), multiple)

    def total_rise(self, own: Floats, sets: CellSets, multiple: Floats | float) -> Floats:
        if self.clips:
            return self._moves(own, sets, multiple) @ self.weights[0]
        gains = np.abs(self.weights[0])
        shares, floors = self._toward(sets.share) * gains, self._toward(sets.floor) @ gains
        return np.ravel(multiple) * (np.abs(own) @ shares + floors)

    def worst_cells(self, own: Floats, sets: CellSets) -> Floats:
        steps = self._steps(own, sets, np.sign(self.weights[0]), 1.0)
        moved = inward(own, sets.kept_within(own, own + steps), steps)
        emptied = sets.unlimited & ((self.fill - moved) * self.weights[0] > 0)
        return np.where(emptied, np.nan, moved)

    def largest_rises(self, sets: CellSets) -> Floats:
        share, floor = self._toward(sets.share), self._toward(sets.floor)
        steps = np.where(share > 0, np.inf, floor)
        return np.abs(self.weights[0]) * np.where(np.isinf(steps), self.high - self.low, steps)

    def _toward(self, down_and_up: Floats) -> Floats:
        return np.where(self.weights[0] > 0, down_and_up[1], down_and_up[0])

    def _steps(self, own: Floats, sets: CellSets, unit: Floats, multiple: Floats | float) -> Floats:
        """How far each cell may go the way that raises the score, times its column's `unit`."""
        share, floor = self._toward(sets.share) * unit, self._toward(sets.floor) * unit
        if not share.any():
            return np.multiply(floor, multiple, out=np.empty_like(own))
        steps = np.abs(own)  # all in place, since a certificate spends its time here
        steps *= share
        if floor.any():
            steps += floor
        return np.multiply(steps, multiple, out=steps) if np.ndim(multiple) else steps

    def _moves(self, own: Floats, sets: CellSets, multiple: Floats | float) -> Floats:
        """The part of each step that clipping leaves."""
        moves = self._steps(own, sets, np.sign(self.weights[0]) * (1 + 4 * EPS), multiple)
        moves += own
        return np.subtract(self._clip(moves, moves), self._clip(own), out=moves)

    def _clip(self, own: Floats, out: Floats | None = None) -> Floats:
        raised = np.maximum(own, self.low, out=out)
        return np.minimum(raised, self.high, out=raised)

    def _sum(
        self, cells: Matrix, weights: Floats, measure: Callable[[Floats], Floats], fill: Floats
    ) -> Floats:
        if sparse.issparse(cells):
            cells = cells if len(self.places) == cells.shape[1] else cells[:, self.places]
            # Measured from where a zero is clipped to, the cells that are not stored stay zero.
            origin, at = measure(np.clip(0.0, self.low, self.high)), cells.indices
            moved = measure(np.clip(cells.data, self.low[at], self.high[at])) - origin[at]
            offsets = sparse.csr_array((moved, at, cells.indptr), shape=cells.shape)
            return offsets @ weights.T + weights @ origin

        def total(own: Floats) -> Floats:
            return measure(self._clip(own) if self.clips else own) @ weights.T

        # A few rows at a time, since clipping them or widening float32 makes a copy.
        parts = (self.own(cells[rows]) for rows in chunks(len(cells), CACHED * cells.shape[1]))
        sums = np.concatenate([total(part) for part in parts])
        if len(rows := np.flatnonzero(np.isnan(sums[:, 0]))):
            own = self.own(cells[rows])
            sums[rows] = total(np.where(np.isnan(own), fill, own))
        return sums


@dataclass(frozen=True, eq=False)
class Levels(Term):
    """A weight for each category of one column, and a last one for an unknown or empty cell.

    The only threat to a category is that it may become any other, or an unknown one.
    """

    @classmethod
    def of(
        cls, place: int, span: slice, coef: Floats, fill: Floats, limits: Floats, extent: Floats
    ) -> Self:
        """From the indicators' coefficients. Those that are off may be clipped to something."""
        values = 0, 1, np.nan_to_num(fill[span])
        off, on, unknown = (np.clip(value, *limits[:, span]) for value in values)
        known = (coef[:, span] @ off)[:, None] + coef[:, span] * (on - off)
        weights = np.column_stack([known, coef[:, span] @ unknown])
        return cls(np.array([place]), np.array([span.start]), weights, extent[:, [span.start]])

    def score(self, cells: Matrix) -> Floats:
        return self.weights.T[_codes(self.own(cells)[:, 0])]

    def parts(self, own: Floats) -> Floats:
        return self.weights[0, _codes(own)]

    def stand_ins(self, sets: CellSets) -> Floats:
        known = np.isfinite(self.extent).all()
        return np.c_[[-1.0, -1.0, -1.0, self.weights[0, :-1].argmax() if known else -1.0]]

    def rises(self, own: Floats, sets: CellSets, multiple: Floats | float = 1.0) -> Floats:
        return (self.weights[0].max() - self.parts(own)) * sets.moves

    def worst_cells(self, own: Floats, sets: CellSets) -> Floats:
        known, unknown = self.weights[0, :-1], self.weights[0, -1]
        # A mixture of the levels can top them all by rounding.
        best = -1 if unknown > known.max() + 4 * EPS * np.abs(known).sum() else known.argmax()
        return np.where(self.parts(own) < self.weights[0, best], best, own)

    def largest_rises(self, sets: CellSets) -> Floats:
        return np.ptp(self.weights, axis=1) * sets.moves


def _codes(own: Floats) -> Integers:
    return np.fmax(own, -1).astype(np.int64)
