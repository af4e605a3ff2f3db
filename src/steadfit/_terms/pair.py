"""The term of two columns that interact."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steadfit._arrays import LARGEST, are_sizes, require
from steadfit._data.columns import Column, Text
from steadfit._terms.base import Effect, Term
from steadfit._terms.expr import Lookup, Piecewise, Table
from steadfit._types import Floats, Integers, Matrix


@dataclass(frozen=True, eq=False)
class Pair(Term):
    """A table over two grids: bilinear between a number's knots, and flat beyond them.

    A category's grid is its codes. Each axis has one more entry, for an empty or unknown cell.
    """

    kind = "pair"

    first: Floats
    second: Floats
    coded: Floats  # for each input, 1 if it holds categories
    counts: Floats | None = None  # the training rows at each entry, shared out as the weights are
    sway: Floats | None = None  # the largest standard deviation of a score over those rows

    @property
    def grids(self) -> tuple[Floats, Floats]:
        return self.first, self.second

    @property
    def table(self) -> Floats:
        """scores × first axis × second axis"""
        return self.weights.reshape(-1, len(self.first) + 1, len(self.second) + 1)

    def corners(self, axis: int, cells: Floats) -> tuple[Integers, Integers, Floats]:
        """The entries below and above each cell, and how far it is on its way between them."""
        grid = self.grids[axis]
        empty = ~(cells >= 0) if self.coded[axis] else np.isnan(cells)
        cells = np.where(empty, grid[0], cells).clip(grid[0], grid[-1])
        below = grid.searchsorted(cells, "right") - 1
        above = np.minimum(below + 1, len(grid) - 1)
        fraction = (cells - grid[below]) / np.append(np.diff(grid), 1)[below]
        return np.where(empty, len(grid), below), above, fraction

    def shares(self, own: Floats) -> Matrix:
        """How much of each weight each row takes."""
        (top, bottom, down), (left, right, along) = (self.corners(at, own[:, at]) for at in (0, 1))
        rows = np.c_[top, bottom] * (len(self.second) + 1)
        entries = (rows[..., None] + np.c_[left, right][:, None]).ravel().astype(np.int32)
        shares = (np.c_[1 - down, down][..., None] * np.c_[1 - along, along][:, None]).ravel()
        stored = shares, entries, np.arange(0, len(shares) + 1, 4, dtype=np.int32)
        return sparse.csr_array(stored, shape=(len(own), self.weights.shape[1]))

    def filled_with(self, cells: Floats) -> Self:
        """The pair in which each input's empty cell adds what this one does, unless it is NaN."""
        first, second = map(np.append, self.grids, cells)
        weights = self.across(first[:, None], second[None])
        return replace(self, weights=weights.reshape(self.weights.shape))

    def value(self, own: Floats) -> Floats:
        return self.across(own[:, 0], own[:, 1]).T

    def across(self, first: Floats, second: Floats) -> Floats:
        """Its value where these cells broadcast, after an axis of scores."""
        (top, bottom, down), (left, right, along) = self.corners(0, first), self.corners(1, second)
        width = len(self.second) + 1

        def on_row(row: Integers) -> Floats:
            start, end = (self.weights.take(row * width + at, axis=1) for at in (left, right))
            return start + along * (end - start)

        upper = on_row(top)
        return upper + down * (on_row(bottom) - upper)

    def expression(self) -> Table:
        axes = zip(self.inputs.tolist(), self.grids, self.coded, strict=True)
        return Table(
            tuple(
                Lookup(place) if coded else Piecewise(place, grid) for place, grid, coded in axes
            ),
            np.moveaxis(self.table, 0, -1),
        )

    def magnitude(self, cells: Matrix) -> Floats:
        sizes = 8 * super().magnitude(cells)
        for axis, grid in enumerate(self.grids):  # rounding a cell moves it by the slope times that
            steps = np.abs(np.diff(np.moveaxis(self.table, axis + 1, -1)[..., :-1]))
            reach = np.maximum(np.abs(grid[1:]), np.abs(grid[:-1])) / np.diff(grid)
            sizes = sizes + (steps * reach).max(axis=(1, 2), initial=0) * (1 - self.coded[axis])
        return sizes

    def turns(self, place: int) -> Floats:
        axis = self.inputs.tolist().index(place)
        return np.append(self.grids[axis], [-1] if self.coded[axis] else [])

    def counts_as(self, place: int) -> None:
        return None

    def with_coefficients(self, coefficients: Floats) -> Self:
        return replace(self, weights=coefficients, sway=None)

    @property
    def coefficient_places(self) -> Integers:
        """After those of all the columns."""
        return np.full(self.weights.shape[1], np.iinfo(np.int64).max)

    def shown_grids(self, columns: Sequence[Column]) -> list[NDArray[Any]]:
        """A number's knots, and a category's levels."""
        return [
            np.array(own.categories, object) if isinstance(own := columns[at], Text) else +grid
            for at, grid in zip(self.inputs, self.grids, strict=True)
        ]

    def labels(self, columns: Sequence[Column]) -> list[list[str]]:
        """The name of each entry along each axis."""
        return [
            [*column.features, f"{column.name}=(unknown)"]
            if isinstance(column := columns[place], Text)
            else [*(f"{column.name}[{knot:.10g}]" for knot in grid), f"{column.name}[empty]"]
            for place, grid in zip(self.inputs, self.grids, strict=True)
        ]

    def coefficient_names(self, columns: Sequence[Column]) -> list[str]:
        return [" × ".join(names) for names in product(*self.labels(columns))]

    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        name = " × ".join(columns[place].name for place in self.inputs)
        unclipped = np.array([-np.inf, np.inf])
        return [Effect(self, 0, int(self.inputs[0]), name, self._sway(), None, unclipped)]

    def importances(self, columns: Sequence[Column]) -> Floats:
        return np.full(2, self._sway() / 2)

    def check(self, columns: Sequence[Column]) -> None:
        require(len(self.inputs) == 2 and self.coded.shape == (2,), "inputs")
        for place, grid, coded in zip(self.inputs, self.grids, self.coded, strict=True):
            column = columns[place]
            require(coded == isinstance(column, Text), "coded")
            require(grid.ndim == 1 and len(grid) > 0 and (np.diff(grid) > 0).all(), "grid")
            require(np.abs(grid).max() < column.largest, "grid")
            require(not coded or np.array_equal(grid, range(len(column.features))), "grid")
        size = (len(self.first) + 1) * (len(self.second) + 1)
        require(self.weights.shape[1] == size, "weights")
        require(self.magnitude(None).max() < np.sqrt(LARGEST), "weights")
        if (counts := self.counts) is not None:
            require(counts.shape == (size,) and (counts >= 0).all(), "counts")
            require(0 < counts.sum() < 2**63, "counts")
        require(self.sway is None or (self.sway.shape == (1,) and are_sizes(self.sway)), "sway")

    def _sway(self) -> float:
        """Its standard deviation over the training rows or, if they are not known, its range."""
        return float(np.max(np.ptp(self.weights, axis=1) if self.sway is None else self.sway))


def closes_a_cycle(pairs: Iterable[Sequence[int]]) -> int | None:
    """The position of the first pair whose inputs the earlier ones already join."""
    trees: dict[int, set[int]] = {}
    for position, (first, second) in enumerate(pairs):
        if second in (tree := trees.setdefault(first, {first})):
            return position
        tree |= trees.get(second, {second})
        trees.update(dict.fromkeys(tree, tree))
    return None
