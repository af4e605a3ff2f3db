"""The L1 penalty, the attack and the directions: of the weights alone, so free of privacy cost."""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.cone import Cone
from steadfit._threat import LinfNorm, Norm
from steadfit._types import Floats
from steadfit.privacy.domain import Scaling
from steadfit.privacy.response import Response

ADMM_STEPS = 15


def l1_penalties(l1: float, scaling: Scaling, response: Response) -> Floats:
    """The penalty on each working weight that amounts to l1·‖coef‖₁ in raw units."""
    return np.r_[0.0, l1 / (response.scale * scaling.scale)]


def soft_threshold(values: Floats, amounts: Floats | float) -> Floats:
    return values - np.clip(values, -amounts, amounts)


class WorkingPenalty(NamedTuple):
    """Σ lasso·|w| + pressure·‖A w‖*, for each output's working weights w.

    ‖A w‖* is the most that the attack can move that output's score. The worst-case loss
    rises with it at the rate `pressure`, which is the mean size of the residual.
    """

    lasso: Floats
    norm: Norm
    to_unit: Floats  # A
    drift: Floats  # drift·w is how far a one-sided attack moves the middle of the score's range
    cone: Cone  # outside which the penalty is infinite

    @property
    def attacked(self) -> bool:
        return len(self.to_unit) > 0

    @property
    def active(self) -> bool:
        return self.attacked or bool(self.lasso.any())

    def shifts(self, weights: Floats) -> Floats | None:
        if not self.attacked:
            return None
        return np.array([self.norm.dual(unit) for unit in weights @ self.to_unit.T])


class ProximalMap:
    """v ↦ the w that minimises ½(w − v)ᵀ·metric·(w − v) + penalty(w), by warm-started ADMM.

    One copy of w carries the terms that are sums of sizes and the signs, and has exact zeros.
    Another, in the threat's unit coordinates, carries any other norm. A third holds the slopes
    of the curves that have a direction.
    """

    def __init__(self, penalty: WorkingPenalty, inverse_metric: Floats, n_scores: int) -> None:
        self._penalty, cone = penalty, penalty.cone
        self._idle = not (penalty.active or cone.signs.any() or len(cone.rises))
        if self._idle:
            return
        self._metric = metric = np.linalg.inv(inverse_metric)
        separable = (
            isinstance(penalty.norm, LinfNorm)
            and penalty.to_unit.astype(bool).sum(1).max(initial=0) < 2
        )
        self._box = np.abs(penalty.to_unit).sum(axis=0) * separable
        self._coupling = penalty.to_unit[: 0 if separable else None]
        tied = (self._box > 0) | (penalty.lasso > 0) | (cone.signs != 0)
        self._tie = np.diag(metric) * tied / 2
        reach = np.einsum("ij,ij->i", self._coupling @ inverse_metric, self._coupling)
        self._unit_tie = float(np.exp(-np.log(reach).mean())) if len(reach) else 0.0
        ties = np.diag(self._tie) + self._unit_tie * self._coupling.T @ self._coupling
        reaches = np.einsum("ij,ij->i", cone.rises @ inverse_metric, cone.rises)
        self._rises = cone.rises / np.sqrt(reaches)[:, None]
        self._inverse = np.linalg.inv(metric + ties + self._rises.T @ self._rises)
        self._rise, self._rise_debt = np.zeros((2, n_scores, len(reaches)))
        self._sparse, self._sparse_debt = np.zeros((2, n_scores, len(metric)))
        self._unit, self._unit_debt = np.zeros((2, n_scores, len(reach)))

    def __call__(self, point: Floats, pressure: Floats, steps: int = ADMM_STEPS) -> Floats:
        if self._idle:
            return point
        pressure = np.maximum(pressure, 0)
        penalty, tied, anchor = self._penalty, self._tie > 0, point @ self._metric
        amounts = (penalty.lasso + pressure[:, None] * self._box) / np.where(tied, self._tie, 1)
        for _ in range(steps):
            drawn = self._tie * (self._sparse - self._sparse_debt)
            drawn += self._unit_tie * (self._unit - self._unit_debt) @ self._coupling
            drawn += (self._rise - self._rise_debt) @ self._rises
            weights = (anchor + drawn) @ self._inverse
            self._sparse = penalty.cone.signed(soft_threshold(weights + self._sparse_debt, amounts))
            self._sparse_debt += weights - self._sparse
            rises = weights @ self._rises.T + self._rise_debt
            self._rise, self._rise_debt = np.maximum(rises, 0), np.minimum(rises, 0)
            if self._unit_tie:
                units = weights @ self._coupling.T + self._unit_debt
                for output, amount in enumerate(pressure / self._unit_tie):
                    self._unit[output] = penalty.norm.prox(units[output], amount)
                self._unit_debt = units - self._unit
        return self._sparse
