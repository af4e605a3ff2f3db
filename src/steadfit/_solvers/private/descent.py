"""Averaged noisy descent with momentum, in a whitened basis."""

from dataclasses import replace

import numpy as np

from steadfit import _progress
from steadfit._solvers.private.penalty import ProximalMap
from steadfit._solvers.private.precision import SIZE_CAP, plausible_size, size_share
from steadfit._solvers.private.problem import Iterate, PrivateProblem
from steadfit._solvers.private.schedule import Schedule, plan
from steadfit._solvers.private.whitening import whiten
from steadfit._types import Floats
from steadfit.privacy.domain import Predictor

# The first steps are left out of the average, so they are paid less than the others.
WARM_UP, LEAST_WARM_UP = 0.2, 8
WARM_UP_PAY = 0.14  # of them all together, next to as many of the others as there are steps
# So are the last ones, whose noise has little time to act: pay is this power of the steps to go.
WANING = 0.4
# So many times, the size expected of each weight is revised. Its square becomes a blend of the
# prior's, of the mean over all weights, and of its own.
REVISIONS = 4
OF_PRIOR, OF_ALL, OF_OWN = 0.23, 0.2, 0.45
FINAL_ADMM_STEPS = 300


class NoisyDescent:
    """Spends `share` on improving a model. `signal` scales the size expected of its weights."""

    def __init__(
        self, problem: PrivateProblem, start: Iterate, share: float, signal: float = 1.0
    ) -> None:
        curator = problem.curator
        self._problem, self._start, self._spread = problem, start, start.spread
        self._keep = max(0.0, curator.budget.left - share)
        self._size_share = size_share(curator, share)
        self._penalty = problem.penalty(start)
        self.design = curator.design(start.scaling, problem.null.response)
        self._white = whiten(
            curator,
            self.design,
            start.scaling,
            share,
            self._penalty.attacked,
            start.is_ramp,
        )
        self._whole, self._signal = self._left(), signal
        self._plan = self._planned()
        self._set_ridge(np.full(len(start.scaling), self._plan.ridge))

    @property
    def basis(self) -> Floats:
        """B, where B·Bᵀ is about the inverse of the Gram matrix."""
        return self._white.basis

    def run(self) -> Iterate:
        n_steps, weights, last = self._plan.n_steps, self._start.weights, self._start.weights
        warm_up, steps = max(int(WARM_UP * n_steps), LEAST_WARM_UP), np.arange(n_steps)
        revisions = np.linspace(warm_up, n_steps, REVISIONS, endpoint=False, dtype=int)
        pay = (n_steps - steps - 0.5) ** WANING
        pay[:warm_up] *= WARM_UP_PAY * n_steps / warm_up
        mean_point, mean_pressure = weights, np.zeros(len(weights))
        for done in range(n_steps):
            if done == warm_up:
                self._measure_spread(weights)
                # A tighter clip could not brake the speed that a wider one built up.
                last = weights + (last - weights) * min(1, self._spread / self._start.spread)
            if done in revisions:
                self._revise_ridge(mean_point)
            ahead = weights + self._plan.momentum * (weights - last)
            direction, pressure = self._direction(
                ahead, self._left() * (pay[done] / pay[done:].sum())
            )
            point = ahead + (direction - (self._ridge * ahead) @ self._white.basis) @ self._move
            last, weights = weights, self._prox(point, pressure)
            averaged = max(1, done + 1 - warm_up)
            mean_point = mean_point + (point - mean_point) / averaged
            mean_pressure += (pressure - mean_pressure) / averaged
        # Averaging before the proximal map, not after it, keeps its zeros exact.
        weights = self._prox(mean_point, mean_pressure, FINAL_ADMM_STEPS)
        return replace(self._start, weights=weights, spread=self._spread)

    def _planned(self) -> Schedule:
        """For the residuals' present size."""
        model = replace(self._start, spread=self._spread)
        return plan(self._problem, model, self._white, self._whole, self._signal)

    def _set_ridge(self, of_slopes: Floats) -> None:
        """The ridge is taken implicitly, so that it cannot make a step unstable."""
        basis, step = self._white.basis, self._plan.step
        self._ridge = np.r_[0, of_slopes]
        damped = np.eye(len(basis)) + step * (basis.T * self._ridge) @ basis
        self._move = step * np.linalg.solve(damped, basis.T)
        self._prox = ProximalMap(self._penalty, basis @ self._move, len(self._start.weights))

    def _revise_ridge(self, weights: Floats) -> None:
        """Weights that have stayed small are held harder, and those that have grown are let go."""
        squares = np.mean((weights[:, 1:] / self._plan.prior) ** 2, axis=0)
        self._set_ridge(self._plan.ridge / (OF_PRIOR + OF_ALL * squares.mean() + OF_OWN * squares))

    def _left(self) -> float:
        return self._problem.curator.budget.left - self._keep

    def _predictor(self, weights: Floats) -> Predictor:
        return Predictor(weights, self._penalty.shifts(weights))

    def _direction(self, weights: Floats, share: float) -> tuple[Floats, Floats]:
        """Minus the whitened gradient, and the penalty's pressure."""
        _progress.report("Fitting", 1 - self._problem.curator.budget.left)
        clip, predictor = self._plan.clip * self._spread, self._predictor(weights)
        name = "the gradient at each step"
        direction = self._white.gradients.negative_mean(
            predictor, clip, share=share, name=name
        ).values
        if self._penalty.attacked:
            return direction[:, :-1], direction[:, -1] / self._white.gauge
        return direction, np.zeros(len(direction))

    def _measure_spread(self, weights: Floats) -> None:
        null = self._problem.null
        if not null.n_classes:
            clip, predictor = self._plan.clip / self._white.length, self._predictor(weights)
            cap = max(SIZE_CAP, clip / 2) * self._spread
            estimate = self.design.mean_error(predictor, cap, share=self._size_share)
            self._spread = max(plausible_size(estimate, self._spread), null.least_spread)
            self._plan = self._planned()
