"""The proved gap: a lower bound on the optimum, from a feasible point of the dual.

Fix a mixture of attacks on each row, and replace each loss by a line below it. What is left is a
plane plus the ridge, which is below the objective everywhere. A Newton step in the lines' slopes,
and the attack that goes with its multipliers, make that nearly level. Of the slope r that remains,
weights with a ridge R are charged r·R⁻¹·r/2. For the others it must be within the bound on its own
rounding, and is charged at their size.
"""

import math

import numpy as np

from steadfit._design.linalg import EPSILON, Cholesky
from steadfit._solvers.general.block import Block, Corner
from steadfit._solvers.general.hessian import Hessian, Matrix
from steadfit._solvers.general.objective import Objective, Point
from steadfit._solvers.general.subproblem import LocalModel, Minimum, minimise
from steadfit._types import Floats

# An optimum of 0 has no relative gap, so it counts as this share of the constant model's errors.
LEAST_ERROR = 1e-6
MOST_REFINEMENTS = 4
# What conjugate gradients may leave of a step's decrease, with a ridge on all weights and without.
RIDGED_RESIDUAL, RESIDUAL = 1e-2, 1e-22


class Proof:
    def __init__(self, objective: Objective, tol: float) -> None:
        self.objective, self.design, self.tol = objective, objective.design, tol
        self.care = 1.0  # it rises when a proof fails
        self.lower = self._slope = 0.0  # the root mean square of the rows' slopes
        # The longest chain of additions behind a sum, times the rounding of each.
        longest, n_blocks = objective.blocks.reduce(_lengths, _merge_lengths)
        self.precision = EPSILON * (longest + n_blocks + 256)

    def size(self, at: Point) -> float:
        scales = self.design.scales
        return max(at.exact, LEAST_ERROR ** (1 if scales.is_kinked else 2) * scales.loss)

    def gap(self, at: Point) -> float:
        """Of the model in the columns' own units, whose scores and intercept are rounded."""
        design, sizes = self.design, np.abs(at.weights).sum(axis=0)
        terms = (np.count_nonzero(sizes) + 8) * (sizes @ design.magnitude + abs(at.reach))
        terms += 2 * (sizes @ np.abs(design.at_zero) + np.abs(design.scales.constant).max())
        upper = at.exact * (1 + self.precision) + EPSILON * terms * self._slope
        gap = (upper - self.lower) / self.size(at)
        return float(np.clip(gap, EPSILON, 1)) if math.isfinite(gap) else 1.0

    def minimise(
        self, model: LocalModel, u: Floats, at: Point, step: Floats | None = None, care: float = 1.0
    ) -> Minimum:
        """As exactly as a proof needs it, and `care` times more so."""
        care *= self.care
        design, negligible = self.design, 0.1 * self.tol * self.size(at) / care
        residual = (
            RIDGED_RESIDUAL if design.all_ridged and not model.hessian.is_stored else RESIDUAL
        )
        return minimise(
            model,
            design.penalty,
            design.metric,
            u,
            negligible,
            max(residual / care, RESIDUAL),
            step,
        )

    def from_point(self, at: Point) -> None:
        """Where all weights have a ridge, only the intercepts need a step."""
        self._bound(
            at, self._balance(at, at.gradient), at.mixture * at.costs, at.costs, remix=False
        )

    def from_step(self, at: Point, hessian: Hessian, least: Minimum, *, remix: bool) -> None:
        """`least` minimises the model at `at`, whose Hessian has the bands only if `remix`.

        While the plane's slope is what stands in the way, and falls, the step is refined.
        """
        step, u, costs, last = least.step, least.multipliers, at.costs, math.inf
        balances = self.design.all_ridged and not hessian.is_stored
        for count in range(MOST_REFINEMENTS):
            gradient, costs, u, level = self._bound(at, step, u, costs, remix=remix)
            if balances and self.gap(at) > self.tol:
                step = step + self._balance(at, gradient)
                gradient, costs, u, level = self._bound(at, step, u, costs, remix=remix)
            allowed = self.tol * self.size(at)
            misfit = np.square(gradient + self.design.penalty.backward(u)) @ (
                1 / self.design.metric
            )
            if (
                self.gap(at) <= self.tol
                or not at.exact - level < allowed
                or misfit.sum() > last / 10
            ):
                return
            # A little of each cost is held back, so that the multipliers fit with room to spare.
            held = allowed / (self.design.penalty.value(at.weights, costs) + self.size(at))
            model = LocalModel(at.weights + step, gradient, hessian, costs * (1 - held / 50))
            least, last = self.minimise(model, u, at, care=30.0 ** (count + 1)), misfit.sum()
            step, u = step + least.step, least.multipliers

    def _balance(self, at: Point, gradient: Floats) -> Floats:
        """The Newton step of the intercepts alone."""
        step, design = np.zeros_like(gradient), self.design
        if design.fit_intercept:
            corner = Corner.of(np.zeros(1, np.int64), design.width)
            hessian = self.objective.matrix(at.query, corner)(design.scales.is_kinked, 0.0)
            assert isinstance(hessian, Matrix)
            step[:, 0] = -Cholesky(hessian.matrix).solve(gradient[:, 0])
        return step

    def _bound(
        self, at: Point, step: Floats, u: Floats, old_costs: Floats, *, remix: bool
    ) -> tuple[Floats, Floats, Floats, float]:
        """One pass, which may raise the bound.

        Returns the gradient, costs and multipliers of the plane, and its height at the step.
        """
        design, penalty, weights = self.design, self.design.penalty, at.weights + step
        sums, plane = self.objective.dual(at.query, step, remix=remix)
        height, size, terms, square = sums.tolist()
        ridged, signed = design.ridged(weights), penalty.costs(plane.of_t)
        gradient, costs = plane.of_weights + ridged, np.maximum(signed, 0)
        u = penalty.project(u + (costs - old_costs) * at.mixture, costs)
        height -= self.precision * size + 16 * EPSILON * terms
        self._slope, level = max(self._slope, math.sqrt(square)), -math.inf
        for multipliers in u, penalty.cancelling(u, gradient, costs):
            residual = gradient + penalty.backward(multipliers)
            # By Cauchy and Schwarz. A negative cost has no multipliers, and counts as an error.
            error = math.sqrt(2 * square) * design.magnitude + penalty.magnitude(multipliers)
            error = self.precision * (error + np.abs(ridged))
            misfit = np.abs(residual) + penalty.magnitude(costs - signed)
            own = height + float(np.vdot(residual - ridged / 2, weights))
            level = max(level, own)
            if (misfit <= error)[:, ~design.is_ridged].all():
                doubt = error + misfit - np.abs(residual)
                lower = own - self._charge(residual, doubt, weights)
                self.lower = max(self.lower, lower) if math.isfinite(lower) else self.lower
        return gradient, costs, u, level

    def _charge(self, residual: Floats, error: Floats, weights: Floats) -> float:
        inverse, free = self.design.inverse_ridge, ~self.design.is_ridged
        known = np.vdot(residual.T, inverse @ residual.T)
        doubtful = np.vdot(error.T, abs(inverse) @ error.T)
        charge = (math.sqrt(max(known, 0)) + math.sqrt(doubtful)) ** 2 / 2
        return charge + float(np.vdot(error + np.abs(residual) * free, np.abs(weights)))


def _lengths(blocks: list[Block]) -> tuple[int, int]:
    return max(map(len, blocks), default=0), len(blocks)


def _merge_lengths(left: tuple[int, int], right: tuple[int, int]) -> tuple[int, int]:
    return max(left[0], right[0]), left[1] + right[1]
