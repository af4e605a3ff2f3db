"""The term of a column of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from steadfit._arrays import require
from steadfit._data.columns import Column, Text
from steadfit._terms.expr import Lookup, Table
from steadfit._terms.linear import Linear
from steadfit._types import Floats, Integers, Mask, Matrix


@dataclass(frozen=True, eq=False)
class Levels(Linear):
    """A weight for each category's indicator. An unknown or empty cell is the mixture `fill`."""

    kind = "levels"

    reference: Floats | None = None  # the position of a level that is held at 0

    @cached_property
    def table(self) -> Floats:
        """What each level adds, and then an unknown one. A clip may lift an indicator's 0."""
        off, on, unknown = (np.clip(each, *self.clip) for each in (0, 1, np.nan_to_num(self.fill)))
        known = (self.weights @ off)[:, None] + self.weights * (on - off)
        return np.column_stack([known, self.weights @ unknown])

    def value(self, own: Floats) -> Floats:
        return self.table.T[np.fmax(own[:, 0], -1).astype(np.int64)]

    def expression(self) -> Table:
        return Table((Lookup(int(self.inputs[0])),), self.table.T)

    def magnitude(self, cells: Matrix) -> Floats:
        return np.abs(self.table).max(axis=1)

    def turns(self, place: int) -> Floats:
        known = np.arange(len(self.fill), dtype=np.float64)
        return known if np.isnan(self.fill).any() else np.append(known, -1)

    def counts_as(self, place: int) -> Floats:
        return self.fill

    @property
    def coefficients(self) -> Floats:
        return self.weights[:, self._is_free]

    def with_coefficients(self, coefficients: Floats) -> Self:
        weights = self.weights.copy()
        weights[:, self._is_free] = coefficients
        return replace(self, weights=weights)

    def coefficient_names(self, columns: Sequence[Column]) -> list[str]:
        return np.array(columns[self.inputs[0]].features, object)[self._is_free].tolist()

    def importances(self, columns: Sequence[Column]) -> Floats:
        """Only the differences between categories count, not what they have in common."""
        if self.spread is None:
            return np.ptp(self.weights, axis=1).max(keepdims=True)
        centred = self.weights - (self.weights @ self.fill)[:, None]
        return np.sqrt(centred**2 @ self.fill).max(keepdims=True)

    def check(self, columns: Sequence[Column]) -> None:
        require(len(self.inputs) == 1 and isinstance(columns[self.inputs[0]], Text), "inputs")
        super().check(columns)
        require(np.count_nonzero(~self._is_free) == (self.reference is not None), "reference")

    @cached_property
    def _is_free(self) -> Mask:
        levels: Integers = np.arange(len(self.fill))
        return ~np.isin(levels, [] if self.reference is None else self.reference)
