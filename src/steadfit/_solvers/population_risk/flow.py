"""Gradient descent on the clean risk in closed form (equations 10, 11 and 15)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._solvers.population_risk.covariance import Covariance, square_matrix
from steadfit._types import Floats
from steadfit.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Flow:
    """Weights that start at 0 and gain each of the `modes` at its own rate.

    With a `step`, time counts the iterations of gradient descent. Without, it is continuous.
    """

    modes: Floats  # one row each
    rates: Floats
    step: float | None = None

    @classmethod
    def of(cls, w0: Floats, covariance: Covariance, preconditioner: Floats) -> "Flow":
        """Descent on the inputs Mx, in the original coordinates. A vector M is a diagonal."""
        root, diagonal = covariance.root(), preconditioner.ndim == 1
        inputs = root * preconditioner if diagonal else root @ preconditioner.T
        # The singular values keep twice as many digits of the small rates as eigenvalues would.
        right, values, left = np.linalg.svd(inputs.T, full_matrices=False)
        kept = values > 1e-14 * values.max(initial=0.0)
        modes = (right[:, kept] * (left[kept] @ (root @ w0) / values[kept])).T
        modes = modes * preconditioner if diagonal else modes @ preconditioner
        return cls(modes, values[kept] ** 2)

    @classmethod
    def whitened(cls, w0: Floats) -> "Flow":
        """With M = Σ^(−½), all weights grow in proportion."""
        return cls(w0[None], np.ones(1))

    def at(self, time: float) -> Floats:
        if self.step is None or time == math.inf:
            return -np.expm1(-time * self.rates) @ self.modes
        gains = self.step * self.rates
        slow = -np.expm1(time * np.log1p(-np.minimum(gains, 0.5)))  # 1 − gain would be rounded
        return np.where(gains < 0.5, slow, 1 - (1 - gains) ** time) @ self.modes


def invertible_matrix(given: Any, width: int, title: str) -> Floats:
    matrix = square_matrix(given, width, title)
    balanced = matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300)
    balanced /= np.maximum(np.abs(balanced).max(axis=1, keepdims=True), 1e-300)
    if np.linalg.matrix_rank(balanced) < width:
        raise InputError(f"{title} is singular. Give an invertible matrix, such as the identity.")
    return matrix
