"""Linf and few rows: Newton's method on the dual, which has one unknown per row and rival.

With π the rows' probabilities and ω their weights, the dual is

    Σ ω·entropy(π) − Σ ridge·w² / 2,

where w minimises Σ ω·π·lead + the ridge, which is a `FusedLasso`. Each class must gain as much
probability as it loses; the multipliers of that are the intercepts. The result proves nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from steadfit._design.linalg import Cholesky, reciprocal
from steadfit._solvers.general.starters.fused_lasso import FusedLasso
from steadfit._solvers.general.starters.objective import Evaluation, LogisticObjective, ScoredBlock
from steadfit._types import Floats, Mask

MAX_STEPS = 100
MAX_HALVINGS = 30
LEAST_PROBABILITY = 1e-14
SWEEPS = 6


def approach(objective: LogisticObjective, x: Floats, tol: float) -> tuple[Evaluation, Floats]:
    """A point and its multipliers, as a rule well within `tol` of the optimum."""
    dual = _Dual(objective, x)
    state = dual.at(dual.scored.probabilities)
    # At a small radius the rivals end up with little, and Newton steps would get there slowly.
    while (smaller := dual.at(state.probabilities / (1 + 3 * dual.is_rival))).value > state.value:
        state = smaller
    for _ in range(MAX_STEPS):
        step, slope, weights = dual.newton_step(state)
        if slope <= 1e-6 * tol * state.value or not (moved := dual.search(state, step, slope)):
            break
        state = moved
    dual.at(state.probabilities)  # the multipliers are those of the last call
    return dual.prox.snapped(objective, weights)


class _DualPoint(NamedTuple):
    probabilities: Floats  # classes × rows
    weights: Floats
    ties: Mask
    value: float


class _Dual:
    def __init__(self, objective: LogisticObjective, x: Floats) -> None:
        self._space, self._block = space, block = objective.space, objective.rows.collect()
        self.scored, self.prox = ScoredBlock(block, space, x), FusedLasso(space, SWEEPS)
        contrasts, labels = space.contrasts, self.scored.labels
        self.is_rival = np.arange(contrasts.n_classes)[:, None] != labels
        # For each unknown: its row, its pair of classes, and +1 if the rival is the second.
        rivals, self._rows = np.nonzero(self.is_rival)
        self._pairs = contrasts.places[rivals, labels[self._rows]]
        self._signs = np.sign(rivals - labels[self._rows])[:, None]
        self._steps = contrasts.basis.any(axis=1, keepdims=True) * reciprocal(space.ridge)
        self._steps[:, -1] = 0.0
        self._cost = np.zeros(space.shape[1])
        self._cost[space.perturbed] = space.cost

    def at(self, odds: Floats) -> _DualPoint:
        space, weight, own = self._space, self._block.weight, self.scored.own
        shares = np.maximum(odds / odds.sum(axis=0), LEAST_PROBABILITY) * self.is_rival
        if self._block.one:  # scale each class's rows by the stationary distribution of the flows
            flows = (shares * weight) @ ~self.is_rival.T
            balance = np.abs(np.linalg.svd(flows / flows.sum(axis=0) - np.eye(len(flows))).Vh[-1])
            balance /= flows.sum(axis=0)
            shares *= (balance / balance.max())[self.scored.labels]
        shares[own] = np.maximum(1 - shares.sum(axis=0), LEAST_PROBABILITY)
        weights = self.prox.step(np.zeros(space.shape), self.scored.gradient(shares), self._steps)[
            0
        ]
        weights = space.contrasts.tied(weights, ties := self.prox.ties())
        value = weight @ entr(shares).sum(axis=0) - np.sum(weights**2 @ space.ridge) / 2
        return _DualPoint(shares, weights, ties, float(value))

    def newton_step(self, state: _DualPoint) -> tuple[Floats, float, Floats]:
        """The change of the probabilities, the dual's slope along it, and the primal weights."""
        space, rows, weight = self._space, self._rows, self._block.weight[self._rows]
        rival, own = state.probabilities[self.is_rival], state.probabilities[self.scored.own][rows]
        used = np.flatnonzero(state.weights.any(axis=0))
        differences = space.contrasts.differences @ state.weights[:, used]
        inputs = (self._block.dense(used) * space.to_raw[used])[rows] * self._signs
        inputs += (self._cost[used] * np.sign(differences))[self._pairs]
        gradient = np.vecdot(inputs, differences[self._pairs]) - np.log(rival / own)
        hessian = np.diag(1 / (weight * rival)) + (rows == rows[:, None]) / (weight * own)
        for columns, directions in space.contrasts.untied(state.ties[:, used]):
            moves = space.contrasts.differences @ directions / np.sqrt(space.ridge[used[columns]])
            factor = inputs.take(columns, axis=1) * moves[self._pairs]
            hessian += factor @ factor.T
        balance = self._block.one * self._signs * space.contrasts.differences[self._pairs]
        solved = Cholesky(hessian).solve(np.c_[balance, gradient])
        weights, step = state.weights.copy(), np.zeros_like(state.probabilities)
        weights[:, -1] = -np.linalg.lstsq(balance.T @ solved[:, :-1], solved[:, -1] @ balance)[0]
        change = solved @ np.append(weights[:, -1], 1.0)
        step[self.is_rival] = change / weight
        step[self.scored.own] = -step.sum(axis=0)
        return step, float(change @ (gradient + balance @ weights[:, -1])), weights

    def search(self, start: _DualPoint, step: Floats, slope: float) -> _DualPoint | None:
        """The path bends, so that no probability reaches 0."""
        for length in 0.5 ** np.arange(MAX_HALVINGS):
            share = length * step / start.probabilities
            growth = np.exp(np.clip(share, -5, 0)) + np.maximum(share, 0)
            trial = self.at(start.probabilities * growth)
            if trial.value > start.value + 0.1 * length * slope:
                return trial
        return None
