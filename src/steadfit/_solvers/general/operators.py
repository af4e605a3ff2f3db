"""Matrices of rows × features, each stored in the way that its products are cheapest.

Weights come as directions × features, and scores as directions × rows. `cells` multiplies by one
direction's weights without adding up over the input columns, which gives cells × rows.
"""

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from steadfit._design.linalg import weighted_gram, weighted_sum
from steadfit._types import Floats, Integers, Mask, Matrix


class Operator(Protocol):
    def total(self, v: Floats) -> Floats: ...

    def adjoint(self, by_row: Floats) -> Floats: ...

    def cells(self, v: Floats) -> Floats: ...

    def adjoint_cells(self, by_row: Floats, marginals: Floats) -> Floats: ...

    def rows(self, rows: Integers, kept: Mask, factor: Floats) -> Floats:
        """Some rows of the kept features, each times its factor. One row may serve for all."""

    def grams(self, weights: Floats, largest: int) -> Floats:
        """Diagonal blocks of the Gram matrix, as weightings × blocks × size × size."""

    def leverage(self, inverse: Floats) -> Floats | float:
        """Roughly each row's squared length, where each feature's square has this weight."""


def _times(matrix: Matrix, v: Floats) -> Floats:
    """v·matrixᵀ. Two products with a vector are quicker than one with both."""
    return np.array([matrix @ each for each in v]) if len(v) <= 2 else (matrix @ v.T).T


class Stored:
    """(matrix − centre)·unit, dense or CSR. If `pooled`, it all comes from one input column.

    A paid one has no centre.
    """

    def __init__(
        self,
        matrix: Matrix,
        unit: Floats | None = None,
        centre: Floats | None = None,
        *,
        pooled: bool = False,
    ) -> None:
        self.matrix, self.pooled = matrix, pooled
        self.unit = np.ones(matrix.shape[1]) if unit is None else unit
        self.centre = np.zeros(matrix.shape[1]) if centre is None else centre

    def total(self, v: Floats) -> Floats:
        v = v * self.unit
        if not v.any():
            return np.zeros((len(v), 1))
        total = _times(self.matrix, v)
        total -= (v @ self.centre)[:, None]
        return total

    def adjoint(self, by_row: Floats) -> Floats:
        if sparse.issparse(self.matrix):
            sums = _times(self._transposed, by_row)
        elif len(by_row) <= 2:
            sums = np.array([weighted_sum(self.matrix, each) for each in by_row])
        else:
            sums = by_row @ self.matrix
        return (sums - by_row.sum(axis=1, keepdims=True) * self.centre) * self.unit

    def cells(self, v: Floats) -> Floats:
        return self.total(v[None]) if self.pooled else self.matrix.T * (v * self.unit)[:, None]

    def adjoint_cells(self, by_row: Floats, marginals: Floats) -> Floats:
        if self.pooled:
            return self.adjoint(marginals * by_row)[0]
        return np.dot(marginals * self.matrix.T, by_row) * self.unit

    def rows(self, rows: Integers, kept: Mask, factor: Floats) -> Floats:
        X = self.matrix
        part = X.T.take(rows, axis=1).T if not sparse.issparse(X) and np.isfortran(X) else X[rows]
        part = part if kept.all() else part[:, kept]
        part = part.toarray() if sparse.issparse(part) else part
        if self.centre.any():
            part -= self.centre[kept]
        part *= (factor * self.unit)[kept]
        return part

    def grams(self, weights: Floats, largest: int) -> Floats:
        X, centre = self.matrix, self.centre
        if not sparse.issparse(X) and X.shape[1] <= largest:
            standard = (X - centre) * self.unit
            return np.array([weighted_gram(standard, each) for each in weights])[:, None]
        squares = weights @ (X.power(2) if sparse.issparse(X) else np.square(X))
        squares += centre * (weights.sum(axis=1, keepdims=True) * centre - 2 * weights @ X)
        return (np.maximum(squares, 0) * self.unit * self.unit)[..., None, None]

    def leverage(self, inverse: Floats) -> Floats:
        X, weight = self.matrix, inverse * self.unit * self.unit
        if sparse.issparse(X):
            squares = X.power(2) @ weight
        else:
            squares = np.einsum("ij,ij,j->i", X, X, weight)
        if (self.centre**2 @ weight) > 0.1 * len(weight):
            squares += self.centre**2 @ weight - 2 * (X @ (self.centre * weight))
        return np.maximum(squares, 0)

    @cached_property
    def _transposed(self) -> Matrix:
        return self.matrix.T


class Repeated:
    """The same row throughout, or in the rows where `present` is 1."""

    def __init__(self, row: Floats, present: Floats | None = None, *, pooled: bool = False) -> None:
        self.row, self.present, self.pooled = row, present, pooled

    def total(self, v: Floats) -> Floats:
        return self._where_present((v @ self.row)[:, None])

    def adjoint(self, by_row: Floats) -> Floats:
        return self._where_present(by_row).sum(axis=1, keepdims=True) * self.row

    def cells(self, v: Floats) -> Floats:
        return self.total(v[None]) if self.pooled else self._where_present((self.row * v)[:, None])

    def adjoint_cells(self, by_row: Floats, marginals: Floats) -> Floats:
        return self.row * np.dot(marginals, self._where_present(by_row))

    def rows(self, rows: Integers, kept: Mask, factor: Floats) -> Floats:
        row = (self.row * factor)[None, kept]
        return row if self.present is None else self.present[rows, None] * row

    def grams(self, weights: Floats, largest: int) -> Floats:
        return (self.adjoint(weights) * self.row)[..., None, None]

    def leverage(self, inverse: Floats) -> float:
        return float(self.row**2 @ inverse)

    def _where_present(self, values: Floats) -> Floats:
        return values if self.present is None else values * self.present


class Ramps:
    """Some curves with as many weights each. A cell takes the same room whatever that number.

    A cell in piece p has the features `starts[curve, p]`, plus its fraction on feature p. If it
    `has_gaps`, the last piece holds the empty cells.
    """

    def __init__(self, pieces: Integers, fractions: Floats, starts: Floats, has_gaps: bool) -> None:
        self.starts, self.has_gaps, (self.n_rows, self.n_curves) = starts, has_gaps, pieces.shape
        self.places = np.empty((*pieces.shape, 2), np.int32)
        self.places[..., 0] = 2 * (pieces + starts.shape[1] * np.arange(self.n_curves))
        self.places[..., 1] = self.places[..., 0] + 1
        self.entries = np.ones((*pieces.shape, 2))
        self.entries[..., 1] = fractions

    def total(self, v: Floats) -> Floats:
        return _times(self._by_row, self._table(v))

    def adjoint(self, by_row: Floats) -> Floats:
        return self._from_table(_times(self._transposed, by_row))

    def cells(self, v: Floats) -> Floats:
        return (self._by_cell @ self._table(v[None])[0]).reshape(self.n_rows, -1).T

    def adjoint_cells(self, by_row: Floats, marginals: Floats) -> Floats:
        return self._from_table(self._by_cell.T @ (marginals * by_row).T.ravel())[0]

    def rows(self, rows: Integers, kept: Mask, factor: Floats) -> Floats:
        size = self.starts.shape[1]
        pieces = (self.places[rows, :, 0] >> 1) - size * np.arange(self.n_curves)
        curve, own = np.divmod(np.flatnonzero(kept), size)
        part = np.ascontiguousarray((pieces + self.entries[rows, :, 1]).T).take(curve, axis=0)
        part -= own[:, None]
        np.clip(part, 0, 1, out=part)
        part += self.starts[curve, 0, own, None]
        if self.has_gaps:
            part *= (size - 1 > pieces.T).take(curve, axis=0) | (own == size - 1)[:, None]
        part *= factor[kept, None]
        return part.T

    def grams(self, weights: Floats, largest: int) -> Floats:
        shape = len(weights), self.n_curves, -1, 2
        sums = _times(self._transposed, weights).reshape(shape)
        squares = _times(self._transposed.power(2), weights).reshape(shape)[..., 1]
        crossed = self.starts * sums[..., 1:]
        grams = self.starts.mT @ (self.starts * sums[..., :1]) + crossed + crossed.mT
        return grams + squares[..., None] * np.eye(self.starts.shape[1])

    def leverage(self, inverse: Floats) -> float:
        return len(inverse)

    def _table(self, v: Floats) -> Floats:
        """For each piece, the curve's value where it starts, and its climb."""
        climbs = v.T.reshape(self.n_curves, -1, len(v))
        return np.stack([self.starts @ climbs, climbs], axis=2).reshape(-1, len(v)).T

    def _from_table(self, sums: Floats) -> Floats:
        sums = sums.T.reshape(*self.starts.shape[:2], 2, -1)
        return (self.starts.mT @ sums[:, :, 0] + sums[:, :, 1]).reshape(-1, sums.shape[-1]).T

    @cached_property
    def _by_row(self) -> Matrix:
        return self._sparse(self.n_rows)

    @cached_property
    def _by_cell(self) -> Matrix:
        return self._sparse(self.n_rows * self.n_curves)

    @cached_property
    def _transposed(self) -> Matrix:
        return self._by_row.T

    def _sparse(self, n_rows: int) -> Matrix:
        ends = np.arange(n_rows + 1, dtype=np.int32) * np.int32(self.entries.size // n_rows)
        stored = self.entries.ravel(), self.places.ravel(), ends
        return sparse.csr_array(stored, shape=(n_rows, 2 * self.n_curves * self.starts.shape[1]))
