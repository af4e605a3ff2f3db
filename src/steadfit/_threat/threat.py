"""What an attacker may do to a row: a ball of fixed radii, and a set for each cell."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # loads its parts on first use

from steadfit._threat.norms import Norm
from steadfit._threat.sets import CellSets
from steadfit._threat.tolerance import Tolerance
from steadfit._types import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Threat:
    """An input x may arrive as x + d, where e = d / radius has ‖e‖ ≤ 1.

    A column of radius 0 is exact. With a `matrix` B (one row per column, and an l2 `norm`),
    ‖e‖ = √(eᵀBe). In *unit coordinates*, which cover the perturbed columns only, the threat
    is the unit ball of `norm`.

    Under linf each cell has a set of its own, and the other fields may shape it. Their arrays
    have a row for down and a row for up: a cell moves by up to radius + share·|x| + floor, and
    no further out than its `limits`. A column has a radius, or a share and a floor, but not both.
    """

    radius: Floats
    norm: Norm
    matrix: Floats | None = None
    share: Floats | None = None
    floor: Floats | None = None  # infinite for any number within the limits
    limits: Floats | None = None
    # The start and stop of the indicators of each factor that may take any level.
    factors: tuple[tuple[int, int], ...] = ()
    at_most: int | None = None  # how many columns change in one row; a factor counts as one
    exact: tuple[int, ...] = ()  # the columns that were given 0 outright, not just left unnamed
    chosen: bool = False  # by a fit, as a regulariser, so that nobody stated it

    @cached_property
    def has_interval(self) -> Mask:
        """The columns whose cells may move by some amount. `factors` are not among them."""
        sizes = [each for each in (self.share, self.floor) if each is not None]
        return np.vstack([self.radius, *sizes]).max(axis=0) > 0

    @cached_property
    def is_fixed(self) -> Mask:
        """The columns whose cells all move by the same amount, up as far as down."""
        bounded = False if self.limits is None else np.isfinite(self.limits).any(axis=0)
        return ~self.has_interval | ((self.radius > 0) & ~np.asarray(bounded))

    @property
    def budget(self) -> int | None:
        """`at_most`, unless there are no more threatened columns than that."""
        if self.at_most is None or self.at_most >= self.has_interval.sum() + len(self.factors):
            return None
        return self.at_most

    @property
    def is_ball(self) -> bool:
        """Whether `radius`, `norm` and `matrix` say it all, so that `max_shift` is exact."""
        return bool(self.is_fixed.all()) and not self.factors and self.budget is None

    @cached_property
    def sets(self) -> CellSets:
        """The cells' sets in one form, whether they were stated in numbers or in words."""
        zeros = np.zeros((2, len(self.radius)))
        floor = self.radius + (zeros if self.floor is None else self.floor)
        for start, stop in self.factors:
            floor[:, start:stop] = np.inf
        limits = zeros + np.c_[[-np.inf, np.inf]] if self.limits is None else self.limits
        return CellSets(zeros if self.share is None else self.share, floor, limits)

    def tolerance(self, column: int) -> Tolerance:
        """What was stated for a column, which prints as its words."""
        if any(start <= column < stop for start, stop in self.factors):
            return Tolerance(floor=math.inf)
        share, floor = (
            np.zeros(2) if each is None else each[:, column] for each in (self.share, self.floor)
        )
        down, up = share + floor > 0
        size = self.radius[column] + floor.max()
        return Tolerance(float(share.max()), float(size), int(up) - int(down))

    def scaled(self, multiple: float) -> "Threat":
        """Every amount times `multiple`. "any" has no amount, and stays."""
        share, floor = self.share, self.floor
        if floor is not None:
            floor = floor * np.where(np.isinf(floor), 1.0, multiple)
        share = None if share is None else share * multiple
        return replace(self, radius=self.radius * multiple, share=share, floor=floor)

    @cached_property
    def perturbed(self) -> Integers:
        """The columns with a fixed radius."""
        return np.flatnonzero(self.radius)

    @cached_property
    def factor(self) -> Floats | None:
        """The lower triangle L with LLᵀ = B on the perturbed columns."""
        if self.matrix is None or not len(self.perturbed):
            return None
        return scipy.linalg.cholesky(
            self.matrix[np.ix_(self.perturbed, self.perturbed)], lower=True
        )

    def with_radius(self, radius: Floats) -> "Threat":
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
        if self.factors or self.has_interval.sum() > len(self.perturbed):
            raise ValueError("Under a threat in words, each row has a shift of its own.")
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
