"""Quicker ways to a classifier on lines, under a ball, with a ridge. They prove nothing.

Each hands a point to the engine, which proves it, or else goes on from there.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit._design.linalg import reciprocal
from steadfit._losses import Logistic, Multinomial
from steadfit._solvers.general.starters import dual_newton, proximal_gradient, quasi_newton
from steadfit._solvers.general.starters.objective import Evaluation, LogisticObjective
from steadfit._solvers.solution import Problem, Solution
from steadfit._threat import Ball, Threat
from steadfit._types import Floats

# Under l2, L-BFGS pays beyond this many unknowns: on a wide table, and on others.
FEW_UNKNOWNS, MOST_UNKNOWNS = 300, 600
# Under linf, with more kinks than this, Newton steps are slow to find which are in force.
MANY_KINKS = 500
# A step of the dual costs its unknowns² for each column in use, and holds the table in memory.
FEW_DUALS, MOST_CELLS = 1000, 2 * 10**7


class Approach(NamedTuple):
    coef: Floats
    intercept: Floats
    attack: Floats  # under linf, as pairs of classes × encoded columns


Method = Callable[[LogisticObjective, Floats, float], tuple[Evaluation, Floats]]
Starter = Callable[[Solution | None], Approach]


def starter_for(problem: Problem, threat: Threat) -> Starter | None:
    moments, ball = problem.moments, threat.ball(problem.encoding.places)
    # Without an intercept, a constant column has a weight but no ridge.
    stands_in = not problem.fit_intercept and np.any(moments.mean[moments.scale == 0])
    is_log_loss = type(problem.loss) in (Logistic, Multinomial)
    if not (is_log_loss and problem.is_linear and threat.is_ball and problem.alpha) or stands_in:
        return None
    method = _method(problem.rows.n_rows, problem.encoding.width, problem.loss.n_classes, ball)
    return method and partial(_approach, method, problem, ball)


def _method(n_rows: int, n_columns: int, n_classes: int, ball: Ball) -> Method | None:
    n_pairs = math.comb(n_classes, 2)
    most = FEW_UNKNOWNS if n_rows < n_columns else MOST_UNKNOWNS
    if ball.norm.order == 2 and ball.matrix is None and (n_classes - 1) * n_columns > most:
        return quasi_newton.approach
    if ball.norm.order < math.inf or not len(ball.perturbed):
        return None
    if n_rows <= n_columns and n_rows * (n_classes - 1) <= min(FEW_DUALS, MOST_CELLS / n_columns):
        return dual_newton.approach
    return proximal_gradient.approach if n_pairs * len(ball.perturbed) > MANY_KINKS else None


def _approach(method: Method, problem: Problem, ball: Ball, last: Solution | None) -> Approach:
    objective = LogisticObjective(problem, ball)
    point, multipliers = method(objective, objective.start(last), problem.tol)
    space, attack = objective.space, np.zeros((len(multipliers), len(ball.radius)))
    attack[:, space.perturbed] = multipliers[:, :-1] * reciprocal(-multipliers[:, -1:] * space.cost)
    return Approach(*objective.model(point.x), attack)
