"""The regression objective on one table."""

from collections.abc import Callable
from dataclasses import dataclass

from steadfit._design.centred import CentredRows
from steadfit._design.gram import Gram
from steadfit._solvers.solution import Route
from steadfit._solvers.squared.exact_columns import ExactColumns
from steadfit._solvers.squared.folding import Point
from steadfit._threat import Ball
from steadfit._types import Floats

# The route for a threat, so many variables and open rows, and whether the problem is round.
Router = Callable[[Ball, int, int, bool], Route]


@dataclass(frozen=True)
class Objective:
    """Σ weightᵢ·(|rᵢ| + shift)² + Σ ridgeⱼ·wⱼ², over the centred columns.

    The solver works with `threat`, which lacks the radii of `full_threat` that are too small
    to tell from rounding. That only lowers the objective, so its lower bounds stay valid.
    """

    rows: CentredRows
    gram: Gram
    ridge: Floats
    exact: ExactColumns
    router: Router
    threat: Ball
    full_threat: Ball

    def point(self, weights: Floats) -> Point:
        shift = self.full_threat.max_shift(weights[:-1])
        return Point(weights, shift, self.rows.raw_intercept(weights)[1])

    def penalty(self, weights: Floats) -> float:
        return float((self.ridge * weights) @ weights)

    def unit_correlation(self, correlation: Floats) -> Floats:
        return self.threat.unit_inputs(correlation[:-1])
