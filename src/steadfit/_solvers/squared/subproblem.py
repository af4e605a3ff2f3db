"""The small problem that is left once most rows are folded and most columns set aside.

Its variables are x = (w, free, t): the perturbed weights w in unit coordinates, the
coordinates of the exact columns, and a bound t ≥ ‖w‖* on the shift.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steadfit._design.linalg import diagonal_of
from steadfit._threat import Norm
from steadfit._types import Floats, Matrix


@dataclass(frozen=True)
class Quadratic:
    """value + 2·gradientᵀd + dᵀHd for a step d. H is `diagonal` followed by the block `dense`."""

    value: float
    gradient: Floats
    diagonal: Floats
    dense: Floats

    def times(self, step: Floats) -> Floats:
        split = len(self.diagonal)
        return np.concatenate([self.diagonal * step[:split], self.dense @ step[split:]])

    def at(self, step: Floats) -> tuple[float, Floats]:
        """The value after a step, and half the gradient there."""
        gradient = self.gradient + self.times(step)
        return float(self.value + step @ (self.gradient + gradient)), gradient

    def add_to(self, matrix: Floats) -> None:
        """Add H to the leading block of a matrix."""
        split, size = len(self.diagonal), len(self.gradient)
        matrix[split:size, split:size] += self.dense
        diagonal_of(matrix)[:split] += self.diagonal


def raised(v: Floats, weight: Floats, missing: float) -> Floats:
    """v with its smallest entries at the common level that adds `missing` to its weighted sum."""
    if not (missing > 0 and len(v)):
        return v
    order = np.argsort(v)
    return np.maximum(v, ((missing + (weight * v)[order].cumsum()) / weight[order].cumsum()).min())


@dataclass(frozen=True)
class ImplicitInputs:
    """The matrix [perturbed·diag(scale), exact·directions] − offset, which is never formed."""

    perturbed: Matrix
    scale: Floats
    spread: Floats  # the root mean square of each column of `perturbed`, once centred
    exact: Matrix
    directions: Floats
    offset: Floats

    __array_ufunc__ = None  # so that NumPy leaves `vector @ inputs` to this class

    def __matmul__(self, x: Floats) -> Floats:
        w, free = x[: len(self.scale)], x[len(self.scale) :]
        product = self.exact @ (self.directions @ free) - self.offset @ x
        if w.any():
            product += self.perturbed @ (self.scale * w)
        return product

    def __rmatmul__(self, u: Floats) -> Floats:
        perturbed, exact = (matrix @ u for matrix in self._transposed)
        return np.append(self.scale * perturbed, exact @ self.directions) - u.sum() * self.offset

    @cached_property
    def _transposed(self) -> tuple[Matrix, Matrix]:
        return self.perturbed.T, self.exact.T  # SciPy checks all indices each time


class Candidate(NamedTuple):
    """A solver's answer to a subproblem."""

    x: Floats
    multiplier: Floats  # the dual variable u of each open row


@dataclass(frozen=True)
class Subproblem:
    """Minimise Σ weightᵢ·(|rᵢ| + t)² + quadratic(x − origin) subject to ‖w‖* ≤ t.

    The open rows have the residuals r = residual − inputs·(x − origin), in which t has no part.
    """

    norm: Norm
    n_perturbed: int
    origin: Floats
    quadratic: Quadratic
    inputs: Matrix
    residual: Floats
    weight: Floats
    known_gram: Floats | None = None  # of the open rows

    @cached_property
    def open_weight(self) -> float:
        return float(self.weight.sum())

    def residual_at(self, x: Floats) -> Floats:
        return self.residual - self.inputs @ (x - self.origin)[:-1]

    def tight(self, x: Floats) -> Floats:
        """x with t = ‖w‖*."""
        return np.append(x[:-1], self.norm.dual(x[: self.n_perturbed]))

    def assess(self, candidate: Candidate) -> tuple[Candidate, float]:
        """The candidate, orthogonal to the exact columns, and the relative gap to expect of it.

        That estimate proves nothing, but it costs no pass.
        """
        x, u, split = self.tight(candidate.x), candidate.multiplier, self.n_perturbed
        step = np.append(self._correlation(x, u)[0], 0.0)
        step[:split] = 0.0  # the rest is a Newton step, as the free coordinates are orthonormal
        x, u = x + step, u - self.inputs @ step[:-1]
        correlation, value, mass = self._correlation(x, u)
        residual, t = self.residual_at(x), x[-1]
        worst, v = np.abs(residual) + t, np.maximum(np.abs(u), t)
        mass += self.weight @ v
        missing = max(self.norm.value(correlation[:split]) - mass, 0.0)
        v = raised(v, self.weight, missing)
        of_rows = (worst - v) ** 2 + 2 * (v * np.abs(residual) - u * residual)
        of_norm = 2 * ((mass + missing) * t - correlation[:split] @ x[:split])
        gap = self.weight @ of_rows + of_norm + (0.0 if len(v) else missing**2)
        return Candidate(x, u), float(gap) / (abs(value + self.weight @ worst**2) or 1.0)

    def _correlation(self, x: Floats, u: Floats) -> tuple[Floats, float, float]:
        """The correlation on (w, free), then the quadratic's value and half its slope in t."""
        value, gradient = self.quadratic.at(x - self.origin)
        return (self.weight * u) @ self.inputs - gradient[:-1], value, gradient[-1]
