"""The dense linear algebra that solvers share."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from steadfit._types import Floats, Integers, Matrix

EPSILON = float(np.finfo(np.float64).eps)


def diagonal_of(matrix: Floats) -> Floats:
    """A view of the diagonal that can be written to."""
    return np.einsum("ii->i", matrix)


def weighted_sum(X: Matrix, weight: Floats) -> Floats:
    """weight @ X. For a short result, `@` would hold the GIL and keep other blocks waiting."""
    return np.dot(weight, X) if isinstance(X, np.ndarray) and X.flags.forc else weight @ X


def weighted_gram(X: Matrix, weight: Floats) -> Floats:
    """Xᵀ·diag(weight)·X, for weights that are not negative."""
    if sparse.issparse(X):
        return (X.T @ (sparse.diags_array(weight) @ X)).T.toarray()
    if len(weight) and weight.min() == weight.max():
        gram = X.T @ X
        gram *= weight[0]
        return gram
    scaled = X * np.sqrt(weight)[:, None]
    return scaled.T @ scaled


class Cholesky:
    """LLᵀ for a matrix that is semidefinite up to rounding, with the least damping that it needs.

    Damping is relative to the diagonal, or to `scale` where that is more.
    """

    def __init__(self, matrix: Floats, damping: float = 1e-15, scale: float = 0.0) -> None:
        sizes = np.maximum(np.abs(matrix.diagonal()), scale)
        sizes[sizes == 0] = 1.0
        while damping < 10:
            damped = matrix.copy()
            diagonal_of(damped)[:] += damping * sizes
            self.lower, failed = lapack.dpotrf(damped.T, lower=True, overwrite_a=True)
            if not failed:
                return
            damping *= 1000
        self.lower = np.diag(np.sqrt(sizes))

    def solve(self, right: Floats) -> Floats:
        return lapack.dpotrs(self.lower, right, lower=True)[0]

    def forward(self, right: Floats) -> Floats:
        """L⁻¹·right."""
        return lapack.dtrtrs(self.lower, right, lower=True)[0]

    def backward(self, right: Floats) -> Floats:
        """L⁻ᵀ·right."""
        return lapack.dtrtrs(self.lower, right, lower=True, trans=1)[0]


def pivoted_root(matrix: Floats, tolerance: float = -1.0) -> tuple[Floats, Integers]:
    """An upper triangle R, with as many rows as the rank, and the order that makes RᵀR match.

    Pivots below `tolerance`, by default those that are rounding, count as 0.
    """
    triangle, pivots, rank, _ = lapack.dpstrf(matrix, tol=tolerance)
    return np.tril(triangle[:rank].T).T, pivots - 1


def smallest(values: Floats, count: int) -> Integers:
    """The places of the `count` smallest values, in rising order of place."""
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, count)[:count])


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 where they are 0."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values != 0)


def dense_columns(X: Matrix, columns: Integers) -> Floats:
    """Read only: it may be a view."""
    if len(columns) and (np.diff(columns) == 1).all():
        part = X[:, columns[0] : columns[-1] + 1]
    else:
        part = X[:, columns]
    return np.asarray(part.toarray() if sparse.issparse(part) else part, np.float64)


def uniform_hash(index: Integers) -> Floats:
    """A number in [0, 1) for each row, evenly spread, and the same wherever the row is kept."""
    mixed = (index.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(11)) / 2.0**53
