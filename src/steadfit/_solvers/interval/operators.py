"""Matrices of rows × features, each stored in the way that its products are cheapest.

`total` multiplies by a vector, and `cells` does so without adding up over the input columns.
`adjoint` and `adjoint_cells` are their transposes.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from steadfit._design.linalg import weighted_sum
from steadfit._types import Floats, Integers, Matrix


def locate(cells: Floats, knots: Floats) -> tuple[Integers, Floats]:
    """Each cell's piece, and the fraction of that piece below it. An empty cell gets 0 and 0."""
    cells = np.fmin(np.fmax(cells, knots[0]), knots[-1])
    piece = (cells >= knots[1:-1, None]).sum(axis=0, dtype=np.int8).astype(np.int64)
    return piece, (cells - knots[piece]) / np.diff(knots)[piece]


class Operator(Protocol):
    def total(self, v: Floats) -> Floats: ...

    def cells(self, v: Floats) -> Floats: ...

    def adjoint(self, by_row: Floats) -> Floats: ...

    def adjoint_cells(self, by_row: Floats, shares: Floats) -> Floats: ...

    def rows(self, rows: Integers) -> Matrix:
        """A new matrix, which may have one row for all."""


class Stored:
    """An array, dense or CSR. If `pooled`, all its features come from one input column."""

    def __init__(self, matrix: Matrix, *, pooled: bool = False) -> None:
        self.matrix, self.pooled = matrix, pooled

    def total(self, v: Floats) -> Floats:
        return self.matrix @ v if v.any() else np.zeros(self.matrix.shape[0])

    def cells(self, v: Floats) -> Floats:
        return self.total(v)[:, None] if self.pooled else self.matrix * v

    def adjoint(self, by_row: Floats) -> Floats:
        return weighted_sum(self.matrix, by_row)

    def adjoint_cells(self, by_row: Floats, shares: Floats) -> Floats:
        if self.pooled:
            return self.adjoint(by_row * shares[:, 0])
        return weighted_sum(shares * self.matrix, by_row)

    def rows(self, rows: Integers) -> Matrix:
        return self.matrix[rows]


class Repeated:
    """The same row throughout."""

    def __init__(self, row: Floats, *, pooled: bool = False) -> None:
        self.row, self.pooled = row, pooled

    def total(self, v: Floats) -> Floats:
        return self.row @ v

    def cells(self, v: Floats) -> Floats:
        return self.total(v) if self.pooled else self.row * v

    def adjoint(self, by_row: Floats) -> Floats:
        return self.row * by_row.sum()

    def adjoint_cells(self, by_row: Floats, shares: Floats) -> Floats:
        return self.row * weighted_sum(shares, by_row)

    def rows(self, rows: Integers) -> Matrix:
        return self.row[None].copy()


class Ramped:
    """The centred ramps of some columns, which are 0 where a cell is empty.

    A cell lies between two knots, so it is stored as two weights on the curve's values there.
    """

    def __init__(self, cells: Floats, knots: Sequence[Floats], centre: Floats) -> None:
        self.shape, self.centre = cells.shape, centre
        counts = np.array([len(each) - 1 for each in knots])
        self.owner = np.repeat(np.arange(len(knots)), counts)
        self.first = np.cumsum(counts) - counts
        places, shares = np.empty((*cells.shape, 2), np.int32), np.empty((*cells.shape, 2))
        for at, each in enumerate(knots):
            piece, shares[:, at, 1] = locate(cells[:, at], each)
            places[:, at, 0] = piece + (self.first[at] + at)
        places[..., 1] = places[..., 0] + 1
        shares[..., 0] = ~np.isnan(cells) - shares[..., 1]
        self.places, self.shares = places, shares
        # Row k of `table` holds the ramps at knot k.
        tables = [
            np.tri(n + 1, n, -1) - centre[at : at + n]
            for at, n in zip(self.first, counts, strict=True)
        ]
        self.table = sparse.block_diag([sparse.coo_array(each) for each in tables], format="csr")
        self.by_row = self._hats(len(cells))

    def total(self, v: Floats) -> Floats:
        return self.by_row @ (self.table @ v)

    def cells(self, v: Floats) -> Floats:
        return (self._hats(self.shares.size // 2) @ (self.table @ v)).reshape(self.shape)

    def adjoint(self, by_row: Floats) -> Floats:
        return self.table.T @ (self.by_row.T @ by_row)

    def adjoint_cells(self, by_row: Floats, shares: Floats) -> Floats:
        return self.table.T @ (self._hats(shares.size).T @ (shares * by_row[:, None]).ravel())

    def rows(self, rows: Integers) -> Matrix:
        shares = self.shares[rows]
        reached = self.places[rows, :, 0] - np.arange(self.shape[1]) + shares[..., 1]
        ramps = reached.take(self.owner, axis=1)
        ramps -= np.arange(len(self.owner))
        np.clip(ramps, 0, 1, out=ramps)
        ramps -= self.centre
        known = (shares[..., 0] + shares[..., 1]) > 0
        return ramps if known.all() else ramps * known[:, self.owner]

    def _hats(self, n_rows: int) -> Matrix:
        starts = np.arange(n_rows + 1, dtype=np.int32) * np.int32(self.shares.size // n_rows)
        stored = self.shares.ravel(), self.places.ravel(), starts
        return sparse.csr_array(stored, shape=(n_rows, self.table.shape[0]))
