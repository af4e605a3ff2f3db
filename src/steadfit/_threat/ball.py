"""A threat of fixed radii on the columns of a matrix: all that the solvers on indicators know."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # loads its parts on first use

from steadfit._threat.norms import Norm
from steadfit._types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Ball:
    """An input x may arrive as x + d, where e = d / radius has ‖e‖ ≤ 1.

    A column of radius 0 is exact. With a `matrix` B (one row per column, and an l2 `norm`),
    ‖e‖ = √(eᵀBe). In *unit coordinates*, which cover the perturbed columns only, it is the unit
    ball of `norm`.
    """

    radius: Floats
    norm: Norm
    matrix: Floats | None = None

    @cached_property
    def perturbed(self) -> Integers:
        return np.flatnonzero(self.radius)

    @cached_property
    def factor(self) -> Floats | None:
        """The lower triangle L with LLᵀ = B on the perturbed columns."""
        if self.matrix is None or not len(self.perturbed):
            return None
        return scipy.linalg.cholesky(
            self.matrix[np.ix_(self.perturbed, self.perturbed)], lower=True
        )

    @cached_property
    def inverse(self) -> Floats:
        """Of B on the perturbed columns."""
        assert self.factor is not None
        root = np.linalg.inv(self.factor)
        return root.T @ root

    @cached_property
    def half_widths(self) -> Floats:
        """The furthest that each column can move."""
        widths = self.radius.copy()
        if self.factor is not None:
            widths[self.perturbed] *= np.sqrt(self.inverse.diagonal())
        return widths

    def with_radius(self, radius: Floats) -> "Ball":
        return replace(self, radius=radius)

    def unit_weights(self, coef: Floats) -> Floats:
        """The weights of the perturbed columns in unit coordinates."""
        scaled = (self.radius * coef)[self.perturbed]
        if self.factor is None:
            return scaled
        return scipy.linalg.solve_triangular(self.factor, scaled, lower=True)

    def raw_weights(self, unit: Floats) -> Floats:
        """The inverse of `unit_weights`: the coefficients of the perturbed columns."""
        scaled = unit if self.factor is None else self.factor @ unit
        return scaled / self.radius[self.perturbed]

    def unit_inputs(self, X: Floats) -> Floats:
        """The perturbed columns of X (its last axis) in unit coordinates."""
        if len(self.perturbed) == X.shape[-1]:
            scaled = X / self.radius
        else:
            scaled = X.take(self.perturbed, axis=-1) / self.radius[self.perturbed]
        return scaled if self.factor is None else scaled @ self.factor

    def max_shift(self, coef: Floats) -> float:
        """The most that an attack can move the score xᵀcoef, in any row."""
        return self.norm.dual(self.unit_weights(coef))

    def gradient_norm(self, gradient: Floats, error: Floats) -> float:
        """The most that gradientᵀcoef can be per unit of `max_shift`, for a gradient ± error.

        Exact columns are left out.
        """
        slack = error[self.perturbed] / self.radius[self.perturbed]
        if self.factor is not None:
            slack = slack @ np.abs(self.factor)
        return self.norm.value(np.abs(self.unit_inputs(gradient)) + slack)

    def worst_perturbation(self, coef: Floats) -> Floats:
        """The d that raises the score by `max_shift`."""
        direction = self.norm.worst_direction(self.unit_weights(coef))
        if self.factor is not None:
            direction = scipy.linalg.solve_triangular(self.factor, direction, lower=True, trans="T")
        perturbation = np.zeros(len(self.radius))
        perturbation[self.perturbed] = direction * self.radius[self.perturbed]
        return perturbation
