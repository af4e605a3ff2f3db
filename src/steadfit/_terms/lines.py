"""The one term of all the columns that are straight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from steadfit._arrays import require
from steadfit._data.columns import Column, Text
from steadfit._data.inputs import CACHED, chunks
from steadfit._terms.expr import Dot
from steadfit._terms.linear import Linear
from steadfit._types import Floats, Integers, Mask, Matrix


@dataclass(frozen=True, eq=False)
class Lines(Linear):
    kind = "lines"

    @cached_property
    def clips(self) -> bool:
        return bool(np.isfinite(self.clip).any())

    def only(self, kept: Integers | Mask) -> Self:
        spread = None if self.spread is None else self.spread[kept]
        arrays = self.weights[:, kept], self.fill[kept], self.clip[:, kept], spread
        return type(self)(self.inputs[kept], *arrays)

    def filled(self, own: Floats) -> Floats:
        return np.where(np.isnan(own), self.fill, own)

    def clipped(self, own: Floats, out: Floats | None = None) -> Floats:
        raised = np.maximum(own, self.clip[0], out=out)
        return np.minimum(raised, self.clip[1], out=raised)

    def value(self, own: Floats) -> Floats:
        return self.clipped(self.filled(own)) @ self.weights.T

    def expression(self) -> Dot:
        return Dot(self.inputs, self.fill, self.clip, self.weights.T)

    def score(self, cells: Matrix) -> Floats:
        return self._sum(cells, self.weights, np.asarray)

    def magnitude(self, cells: Matrix) -> Floats:
        return self._sum(cells, np.abs(self.weights), np.abs)

    def turns(self, place: int) -> Floats:
        ends = self.clip[:, self.inputs == place]
        return ends[np.isfinite(ends)]

    def counts_as(self, place: int) -> Floats:
        return self.fill[self.inputs == place]

    @property
    def coefficient_places(self) -> Integers:
        return self.inputs

    def check(self, columns: Sequence[Column]) -> None:
        require(not any(isinstance(columns[place], Text) for place in self.inputs), "inputs")
        super().check(columns)

    def _sum(self, cells: Matrix, weights: Floats, measure: Callable[[Floats], Floats]) -> Floats:
        if sparse.issparse(cells):
            cells = cells if len(self.inputs) == cells.shape[1] else cells[:, self.inputs]
            # Measured from where a zero is clipped to, the cells that are not stored stay zero.
            origin, at = measure(np.clip(0.0, *self.clip)), cells.indices
            data = np.where(np.isnan(cells.data), self.fill[at], cells.data)
            moved = measure(np.clip(data, *self.clip[:, at])) - origin[at]
            offsets = sparse.csr_array((moved, at, cells.indptr), shape=cells.shape)
            return offsets @ weights.T + weights @ origin

        def total(own: Floats) -> Floats:
            return measure(self.clipped(own) if self.clips else own) @ weights.T

        # A few rows at a time, since clipping them or widening float32 makes a copy.
        width = CACHED * cells.shape[1]
        sums = np.concatenate([total(self.own(cells[rows])) for rows in chunks(len(cells), width)])
        if len(gaps := np.isnan(sums[:, 0]).nonzero()[0]):
            for part in chunks(len(gaps), width):
                sums[gaps[part]] = total(self.filled(self.own(cells[gaps[part]])))
        return sums
