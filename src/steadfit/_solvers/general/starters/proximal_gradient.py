"""Many kinks under linf: proximal gradient steps, with Anderson's acceleration."""

import numpy as np

from steadfit._design.linalg import Cholesky
from steadfit._solvers.general.starters.fused_lasso import FusedLasso
from steadfit._solvers.general.starters.objective import (
    Evaluation,
    LogisticObjective,
    ScoredBlock,
    likely_gap,
)
from steadfit._types import Floats

MAX_STEPS = 400
MEMORY = 10
SWEEPS, MOST_SWEEPS = 2, 8
RENEWALS = 0, 8, 32, 128  # of the step sizes


def approach(objective: LogisticObjective, x: Floats, tol: float) -> tuple[Evaluation, Floats]:
    """A point and its multipliers, which meet `tol` unless the problem is ill-conditioned."""
    space, point, goal = objective.space, objective.at(x), tol / 4
    basis, prox, length = space.contrasts.basis, FusedLasso(space, SWEEPS), 1.0
    for count in range(MAX_STEPS):
        if count in RENEWALS:
            steps, history = _steps(objective, point.x), Anderson(space.n_weights)
        (weights, shifts), masses = space.split(point.x), space.split(point.gradient)[1]
        target, residual, net = prox.step(weights, point.gradient, length * steps)
        slack = masses @ shifts - np.vdot(net, weights)
        if np.sum(residual[:, :-1] ** 2 / space.ridge[:-1]) / 2 + slack <= goal * point.value:
            found, goal = prox.snapped(objective, target), goal / 4
            if likely_gap(space, *found) <= tol / 2:
                return found
        change = np.sqrt(steps) * residual
        trial = objective.at(space.with_shifts(history.extrapolate(target, basis.T @ change)))
        if trial.value > point.value * (1 + 1e-7):
            trial = objective.at(space.with_shifts(target))
        if trial.value <= point.value * (1 + 1e-5):
            point = trial
        elif (
            masses @ space.split(trial.x)[1] - np.vdot(net, target) > length * np.sum(change**2) / 2
        ):
            prox.sweeps = min(prox.sweeps + 1, MOST_SWEEPS)  # the proximal map was too rough
        else:
            length, history = length / 2, Anderson(space.n_weights)
    return prox.snapped(objective, space.split(point.x)[0])


def _steps(objective: LogisticObjective, x: Floats) -> Floats:
    """A step size for each class and column. Of two classes, the first stays at 0."""
    space = objective.space
    diagonal = objective.rows.sum(lambda block: ScoredBlock(block, space, x).hessian_diagonal())
    return space.contrasts.basis.any(axis=1, keepdims=True) / (diagonal + space.ridge + 1e-8)


class Anderson:
    """The mixture of the last few points whose residuals cancel best."""

    def __init__(self, size: int) -> None:
        self._points, self._residuals = np.empty((2, MEMORY, size))
        self._products, self._count = np.empty((MEMORY, MEMORY)), 0

    def extrapolate(self, point: Floats, residual: Floats) -> Floats:
        at, kept = self._count % MEMORY, min(self._count + 1, MEMORY)
        self._points[at], self._residuals[at] = point.ravel(), residual.ravel()
        products, self._count = self._products[:kept, :kept], self._count + 1
        products[at] = products[:, at] = self._residuals[:kept] @ self._residuals[at]
        shares = Cholesky(products, 1e-8).solve(np.ones(kept))
        return (shares / shares.sum() @ self._points[:kept]).reshape(point.shape)
