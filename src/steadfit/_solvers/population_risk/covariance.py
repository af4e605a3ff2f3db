"""Covariances in one form, which needs no p × p matrix when they come from few rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steadfit._design.linalg import Cholesky, diagonal_of, pivoted_root
from steadfit._types import Floats
from steadfit.exceptions import InputError

# A direction that has less than this share of a column's variance is rounding.
NULL_VARIANCE = 1e-14


@dataclass(frozen=True, eq=False)
class Covariance:
    """Σ = factorᵀ·factor + diag(diagonal). The factor may have any number of rows.

    The diagonal is either all 0, or positive on every column that varies.
    """

    factor: Floats
    diagonal: Floats

    @classmethod
    def of_factor(cls, factor: Floats) -> "Covariance":
        return cls(factor, np.zeros(factor.shape[1]))

    @classmethod
    def of_variances(cls, variances: Floats) -> "Covariance":
        return cls(np.zeros((0, len(variances))), variances)

    @classmethod
    def known(cls, given: Any, width: int, title: str) -> "Covariance":
        """A user's matrix, checked. It may be singular."""
        matrix = square_matrix(given, width, title)
        variances = matrix.diagonal().copy()
        scale = np.sqrt(np.where(variances > 0, variances, 1.0))
        if np.count_nonzero(matrix) == np.count_nonzero(variances > 0):
            return cls.of_variances(variances)
        correlation = matrix / np.outer(scale, scale)
        root, order = pivoted_root(correlation, NULL_VARIANCE * width)
        root = root[:, np.argsort(order)]
        if not np.allclose(root.T @ root, correlation, rtol=0, atol=1e-6):
            raise InputError(
                f"{title} is not symmetric and positive semi-definite. "
                "Give a covariance matrix, such as np.cov(X, rowvar=False)."
            )
        return cls.of_factor(root * scale)

    @property
    def is_diagonal(self) -> bool:
        return not len(self.factor)

    @property
    def is_wide(self) -> bool:
        """Whether Σ itself would be much larger than its factor."""
        return 2 * len(self.factor) < len(self.diagonal)

    @cached_property
    def variances(self) -> Floats:
        return np.einsum("ij,ij->j", self.factor, self.factor) + self.diagonal

    @cached_property
    def matrix(self) -> Floats:
        return self.factor.T @ self.factor + np.diag(self.diagonal)

    def root(self) -> Floats:
        """A matrix K with KᵀK = Σ. It is large unless the diagonal is 0."""
        if not self.diagonal.any():
            return self.factor
        return np.vstack([self.factor, np.diag(np.sqrt(self.diagonal))])

    def times(self, vector: Floats) -> Floats:
        return (self.factor @ vector) @ self.factor + self.diagonal * vector

    def square(self, vector: Floats) -> float:
        """‖vector‖²_Σ."""
        image = self.factor @ vector
        return float(image @ image + (self.diagonal * vector) @ vector)


def solve_beside_identity(factor: Floats, vector: Floats) -> Floats:
    """(I + factor·factorᵀ)⁻¹·vector, through the smaller of the factor's two sides."""
    if not factor.size:
        return vector
    if factor.shape[1] < len(factor):
        return vector - factor @ _solve_shifted(factor.T @ factor, vector @ factor)
    return _solve_shifted(factor @ factor.T, vector)


def _solve_shifted(gram: Floats, vector: Floats) -> Floats:
    diagonal_of(gram)[:] += 1
    return Cholesky(gram, 4e-16 * len(gram)).solve(vector)


def finite_array(given: Any, title: str) -> Floats:
    try:
        array = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{title} does not hold numbers. Give an array of them.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{title} contains NaN or infinity. Give finite numbers.")
    return array


def square_matrix(given: Any, width: int, title: str) -> Floats:
    matrix = finite_array(given, title)
    if matrix.shape != (width, width):
        raise InputError(
            f"{title} has shape {matrix.shape}. Give one row and one column for each of the "
            f"{width} coefficients."
        )
    return matrix
