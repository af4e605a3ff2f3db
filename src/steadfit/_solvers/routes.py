"""The one way to a robust fit, and the one place that chooses its algorithm."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from steadfit._design.centred import check_dense_size
from steadfit._losses import Logistic, Multinomial, Squared
from steadfit._rows import Dataset
from steadfit._rows.base import Derived, Part, Result
from steadfit._rows.threads import serial_blas
from steadfit._solvers.interval.encoded import Encoded
from steadfit._solvers.interval.fit import fit_intervals
from steadfit._solvers.smooth.newton import fit_logistic
from steadfit._solvers.solution import Problem, Route, Solution
from steadfit._solvers.squared.regression import fit_path
from steadfit._threat import Ball, Threat

# A sparse table goes matrix-free if a dense subproblem would outgrow both it and this many cells.
DENSE_CELLS = 2**20
# With this many rows for each column, few rows end at their kink.
TALL = 4
# Up to this many unknowns, a classifier's Hessian is a matrix: on a wide table, and on others.
FEW_UNKNOWNS, MOST_UNKNOWNS = 600, 1500
# Under linf, with more kinks than this, Newton steps are slow to find which are in force.
MANY_KINKS = 500
# A step of the dual costs its unknowns² for each column in use, and holds the table in memory.
FEW_DUALS, MOST_CELLS = 1000, 2 * 10**7


def solve(problem: Problem, threats: Sequence[Threat]) -> list[Solution]:
    """One fit per threat, each from the last. Falling multiples of one threat are fastest."""
    passes: list[None] = []
    problem = replace(problem, rows=_Counted(problem.rows, passes))
    solutions: list[Solution] = []
    with serial_blas():
        if _needs_intervals(problem, threats):
            solutions = fit_intervals(problem, [Encoded(t, problem.places) for t in threats])
        elif problem.loss.n_classes:
            for threat in (each.ball(problem.places) for each in threats):
                start = solutions[-1] if solutions else None
                routes = _logistic_routes(problem, threat)
                solutions.append(fit_logistic(problem, threat, routes, start))
        else:
            balls = [threat.ball(problem.places) for threat in threats]
            solutions = fit_path(problem, balls, partial(_squared_route, problem))
    return [replace(solution, passes=len(passes)) for solution in solutions]


def _needs_intervals(problem: Problem, threats: Sequence[Threat]) -> bool:
    """The other engines each solve some losses, on lines, under a ball."""
    theirs = type(problem.loss) in (Squared, Logistic, Multinomial)
    return bool(problem.curved) or not theirs or not all(threat.is_ball for threat in threats)


def _squared_route(
    problem: Problem, threat: Ball, n_variables: int, n_open: int, is_round: bool
) -> Route:
    """The route for a subproblem. It is asked again as that gains columns or open rows."""
    n_rows, n_stored = problem.rows.n_rows, problem.moments.n_stored
    most_cells = math.inf if n_stored is None else max(DENSE_CELLS, n_stored)
    if threat.norm.order not in (2, math.inf) or threat.matrix is not None:
        remedy = 'Use norm="linf" or "l2", which keep it sparse, or pass a dense array.'
        check_dense_size(problem.moments, min(n_rows, n_open) * n_variables, remedy)
        most_cells = math.inf
    if 2 * n_open < n_rows and n_open * n_variables <= most_cells:
        return Route.FOLDED
    if is_round and n_variables > n_rows and n_rows**2 <= most_cells:
        return Route.ROW_SPACE
    if n_rows * n_variables <= most_cells:
        return Route.DENSE
    n_columns = problem.rows.n_columns
    small_gram = min(n_columns**2, (n_stored or 0) ** 2 / n_rows) <= MOST_CELLS
    return Route.SPARSE_NEWTON if small_gram and n_rows > TALL * n_columns else Route.MATRIX_FREE


def _logistic_routes(problem: Problem, threat: Ball) -> list[Route]:
    """Newton steps finish every fit, unless a cheaper route before them leaves nothing to do."""
    moments, n_classes = problem.moments, problem.loss.n_classes
    n_rows, n_columns = problem.rows.n_rows, problem.rows.n_columns
    n_pairs = math.comb(n_classes, 2)
    # Without an intercept, a constant column has a weight but no ridge.
    stands_in = not problem.fit_intercept and np.any(moments.mean[moments.scale == 0])
    ridged = problem.alpha > 0 and not stands_in
    # Conjugate gradients do well on a wide table, but only with a ridge.
    most = FEW_UNKNOWNS if ridged and n_rows < n_columns else MOST_UNKNOWNS
    n_unknowns = (n_classes - 1) * (n_columns + 1) + n_pairs
    newton = Route.NEWTON if n_unknowns <= most else Route.NEWTON_CG
    if ridged and threat.norm.order == 2 and newton == Route.NEWTON_CG:
        return [Route.QUASI_NEWTON, newton]
    if not (ridged and threat.norm.order == math.inf and len(threat.perturbed)):
        return [newton]
    if n_rows <= n_columns and n_rows * (n_classes - 1) <= min(FEW_DUALS, MOST_CELLS / n_columns):
        return [Route.DUAL_NEWTON, newton]
    n_kinks = n_pairs * len(threat.perturbed)
    return [Route.PROXIMAL_GRADIENT, newton] if n_kinks > MANY_KINKS else [newton]


class _Counted(Dataset[Part]):
    """Adds an entry to `passes` for each pass over the rows, in any of their forms."""

    def __init__(self, rows: Dataset[Part], passes: list[None]) -> None:
        self._rows, self._passes = rows, passes
        self.n_rows, self.n_columns = rows.n_rows, rows.n_columns

    def reduce(
        self, measure: Callable[[Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        self._passes.append(None)
        return self._rows.reduce(measure, merge)

    def derive(self, convert: Callable[[Part], Derived]) -> Dataset[Derived]:
        self._passes.append(None)
        return _Counted(self._rows.derive(convert), self._passes)
