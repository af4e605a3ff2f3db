"""The proof that a regression model is nearly optimal.

For any numbers |uᵢ| ≤ vᵢ, a row's loss (|rᵢ| + s)² is at least 2(uᵢrᵢ + vᵢs) − vᵢ². Sum over the
rows with their weights. If the correlation Σ uᵢzᵢ is zero on the exact columns, and in the threat's
norm at most Σ vᵢ on the others, the model drops out, and the best multiple of (u, v) shows

    optimum ≥ (Σ uᵢyᵢ)² / Σ vᵢ².

The penalty counts as further rows, with target 0, that no attack moves.
"""

import numpy as np

from steadfit._design.centred import CentredBlock
from steadfit._design.linalg import EPSILON
from steadfit._solvers.squared.folding import Folded, Point, Scanned, worst_case_loss
from steadfit._solvers.squared.objective import Objective
from steadfit._solvers.squared.subproblem import raised
from steadfit._types import Floats

# A gap is relative to the objective, or to this share of the constant model's if that is more.
NEGLIGIBLE_LOSS = 1e-14


class Proof:
    """The best weights seen so far, and the best lower bound on the optimum."""

    def __init__(self, objective: Objective, weights: Floats) -> None:
        self.objective, self.weights = objective, weights
        self._upper, self._lower = np.inf, 0.0

    @property
    def gap(self) -> float:
        if self._upper == np.inf:
            return 1.0
        floor = NEGLIGIBLE_LOSS * self.objective.rows.y_spread**2
        return float(max(self._upper - self._lower, 0.0) / (max(self._upper, floor) or 1.0))

    def consider(self, point: Point, folded: Folded, block: CentredBlock, u: Floats) -> Floats:
        """Take in the folded rows, and u for the others (`block`). Return the correlation."""
        upper, lower, correlation = _bounds(self.objective, point, folded, block, u)
        self._lower = max(self._lower, lower)
        if upper < self._upper:
            self.weights, self._upper = point.weights, upper
        return correlation

    def take_in(self, other: "Proof") -> None:
        """Keep the better bounds of two proofs for the same `full_threat`."""
        self._lower = max(self._lower, other._lower)
        if other._upper < self._upper:
            self.weights, self._upper = other.weights, other._upper

    def consider_base(self, base: Scanned) -> None:
        """Take in the fit of the exact columns, which has no shift but for negligible radii."""
        shift = self.objective.full_threat.max_shift(base.point.weights[:-1])
        folded = base.folded._replace(loss=(np.sqrt(base.folded.loss) + shift) ** 2)
        self.consider(base.point, folded, base.doubtful.block, np.zeros(0))


def _bounds(
    objective: Objective, point: Point, folded: Folded, block: CentredBlock, u: Floats
) -> tuple[float, float, Floats]:
    """At least the objective at the point, at most the optimum, and the correlation of u."""
    rows, threat, weights = objective.rows, objective.threat, point.weights
    residual, penalty = block.residual(weights), objective.penalty(weights)
    sum_error = _rounding(rows.n_rows)
    residual_error = _residual_error(objective, weights)
    loss = folded.loss + worst_case_loss(block, residual, point) + penalty
    upper = (np.sqrt(loss) + residual_error) ** 2 * (1 + sum_error) if loss else residual_error**2

    correlation = folded.correlation + block.correlation(u) - objective.ridge * weights
    u_size = np.sqrt(folded.square + block.weight @ u**2 + penalty)
    error = sum_error * u_size * (rows.magnitude + np.sqrt(objective.ridge))
    # Projecting u off the exact columns moves it this far, which bounds its correlation's change.
    moved = objective.exact.distance(correlation, error)
    error += moved * np.sqrt(rows.spread**2 + objective.ridge)

    # Σ uy = Σ ur + correlationᵀw, which does not cancel when the fit is good.
    perturbed = threat.perturbed
    alignment = folded.value - point.shift * folded.mass + block.weight @ (u * residual) + penalty
    alignment += correlation[perturbed] @ weights[perturbed]
    alignment -= error[perturbed] @ np.abs(weights[perturbed])
    from_residual = np.sqrt(
        abs(folded.weight) * point.shift**2 + block.weight @ (u - residual) ** 2
    )
    alignment -= moved * (moved + from_residual + residual_error)
    alignment -= u_size * residual_error + sum_error * upper

    needed = threat.gradient_norm(correlation[:-1], error[:-1]) * (1 + sum_error)
    needed += moved if needed else 0.0
    square = _least_square(folded, block.weight, np.abs(u), needed) + penalty
    lower = alignment**2 / (square * (1 + sum_error)) if alignment > 0 else 0.0
    return float(upper), float(lower), correlation


def _rounding(n_terms: int) -> float:
    """The error allowed for a sum of products, relative to the sum of their sizes."""
    return (np.sqrt(n_terms) + 4) * EPSILON


def _residual_error(objective: Objective, weights: Floats) -> float:
    """A bound on the root mean square of the rounding in residuals and shift."""
    rows = objective.rows
    terms = rows.magnitude @ np.abs(weights)
    in_intercept = float(np.finfo(np.longdouble).eps) * (np.abs(rows.centre) @ np.abs(weights[:-1]))
    in_products = _rounding(int(np.count_nonzero(weights))) * (terms + in_intercept / EPSILON)
    return float(in_products + 2 * EPSILON * rows.y_spread)


def _least_square(folded: Folded, weight: Floats, size: Floats, needed: float) -> float:
    """A small Σ v² with v ≥ |u| and Σ v ≥ needed. `size` is |u| on the open rows."""
    mass, square = folded.mass + float(weight @ size), folded.square + float(weight @ size**2)
    missing = needed - mass
    if missing <= 0:
        return square
    all_raised = (np.sqrt(square) + missing) ** 2
    if not len(size):
        return all_raised
    return min(all_raised, folded.square + float(weight @ raised(size, weight, missing) ** 2))
