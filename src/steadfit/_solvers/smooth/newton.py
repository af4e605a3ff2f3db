"""Adversarial logistic regression by proximal Newton steps, solved to a proved gap.

1. One pass gives the loss, its gradient and, unless the last one still serves, its Hessian.
2. That quadratic model is minimised under the threat, and the step is shortened until it pays.
3. Once little seems left to gain, one more pass proves it.

Under linf, `dual_newton` and `proximal_gradient` are shortcuts to the same proof, and under l2
`quasi_newton` is one.
"""

import math

from steadfit import _progress
from steadfit._design.linalg import EPSILON
from steadfit._solvers.smooth import dual_newton, proximal_gradient, quasi_newton
from steadfit._solvers.smooth.descent import ProximalNewton
from steadfit._solvers.smooth.dual_point import likely_gap, prove
from steadfit._solvers.smooth.objective import LogisticObjective
from steadfit._solvers.smooth.separation import refuse_separable
from steadfit._solvers.solution import Problem, Route, Solution
from steadfit._threat import Ball

MAX_STEPS = 200
MAX_STALLS = 4
# Up to this many cells, the fit goes on past `tol` for as long as its steps converge quickly.
TINY_TABLE = 3000
SHORTCUTS = {
    Route.PROXIMAL_GRADIENT: proximal_gradient.approach,
    Route.DUAL_NEWTON: dual_newton.approach,
    Route.QUASI_NEWTON: quasi_newton.approach,
}


def fit_logistic(
    problem: Problem, threat: Ball, routes: list[Route], start: Solution | None
) -> Solution:
    """Minimise mean log Σ_k exp(score_k − score_y + max_shift(coef_k − coef_y)) + the ridge."""
    objective = LogisticObjective(problem, threat, as_matrix=routes[-1] == Route.NEWTON)
    if shortcut := SHORTCUTS.get(routes[0]):
        found = shortcut(objective, objective.start(start), problem.tol)
        descent = ProximalNewton(objective, *found)
    elif start and (resumed := ProximalNewton.resumed(objective, start.warm_start)):
        descent = resumed
    else:
        descent = ProximalNewton.begun(objective, objective.at(objective.start(start), curved=True))
    return _finish(descent, problem.tol, routes)


def _finish(descent: ProximalNewton, tol: float, routes: list[Route]) -> Solution:
    objective, space = descent.objective, descent.space
    tiny = objective.rows.n_rows * objective.rows.n_columns <= TINY_TABLE
    best, route, stalls = Solution(*objective.model(descent.point.x), 1.0, routes[0]), routes[0], 0
    last_value = last_gain = math.inf
    for remaining in reversed(range(MAX_STEPS + 1)):
        point, gain, multipliers = descent.point, descent.gain, descent.multipliers
        refuse_separable(objective, point)
        stalls += point.value >= last_value * (1 - 16 * EPSILON) and gain >= last_gain / 2
        estimate = likely_gap(space, point, multipliers) if space.all_penalised else gain
        _progress.report("Fitting", _share_done(estimate, tol))
        polishing = tiny and 1e-17 < gain <= last_gain / 4
        if (estimate <= tol / 2 and not polishing) or stalls or not remaining:
            refuse_separable(objective, point, thorough=True)
            gap = prove(objective, point, multipliers, tol)
            if gap <= best.gap:
                best = Solution(*objective.model(point.x), gap, route, 0, descent.warm_start())
            if gap <= tol or stalls >= MAX_STALLS or not remaining:
                break
        last_value, last_gain, route = point.value, gain, routes[-1]
        descent.step()
    _progress.report("Fitting", 1.0)
    return best


def _share_done(gap: float, tol: float) -> float:
    """The share of the wanted digits that are right."""
    return math.log(min(max(gap, tol), 1)) / math.log(min(tol, 0.5)) + 0.0
