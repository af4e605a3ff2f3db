"""One point of the path, for any norm and any covariance.

A proximal term ½·ε·variance·(w − anchor)² makes ½‖w − w0‖²_Σ + penalty strictly convex. Its dual
has one variable for each row of the covariance's factor and is solved by Newton's method. The
anchor then moves to the solution and ε falls, until the term no longer acts.
"""

import numpy as np
from scipy.optimize import brentq

from steadfit._solvers.population_risk.covariance import solve_beside_identity
from steadfit._solvers.population_risk.penalties import Penalty
from steadfit._solvers.population_risk.risk import Risk
from steadfit._types import Floats

TOLERANCE = 1e-7
MAX_ANCHORS = 25
MAX_NEWTON_STEPS = 40
LEAST_EPSILON = 1e-13
# How much ε falls from one anchor to the next.
DECAY = 10.0


class ProximalPoint:
    """Call it with one penalty after another: each solve starts from the last."""

    def __init__(self, risk: Risk) -> None:
        self._risk, self._factor = risk, risk.covariance.factor
        self._w = np.zeros_like(risk.w0)
        self._target = self._factor @ risk.w0
        self._dual = self._target  # factor·(w0 − w), at a solution
        self._epsilon = 1.0

    def __call__(self, penalty: Penalty) -> Floats:
        covariance, norm = self._risk.covariance, self._risk.threat.norm
        if covariance.is_diagonal:
            return penalty.prox(self._risk.w0, covariance.diagonal)[0]
        self._epsilon = min(self._epsilon * DECAY**3, 1.0)
        for _ in range(MAX_ANCHORS):
            anchor, tether = self._w, self._epsilon * covariance.variances
            self._solve(penalty, tether)
            correlation = covariance.times(self._risk.w0 - self._w)
            if norm.value(tether * (self._w - anchor)) <= TOLERANCE * norm.value(correlation):
                break
            self._epsilon = max(self._epsilon / DECAY, LEAST_EPSILON)
        return self._w

    def _solve(self, penalty: Penalty, tether: Floats) -> None:
        factor, w0, diagonal = self._factor, self._risk.w0, self._risk.covariance.diagonal
        stiffness = diagonal + tether
        centre = (diagonal * w0 + tether * self._w + self._dual @ factor) / stiffness
        anchor, rounding = self._w, 1e-15 * np.linalg.norm(self._target)
        for step in range(MAX_NEWTON_STEPS):
            self._w, response = penalty.prox(centre, stiffness)
            misfit = self._target - factor @ self._w - self._dual
            # While the anchor is still far, a rough solve will do.
            progress = np.sqrt(tether @ np.square(self._w - anchor))
            enough = 0.1 * progress + 0.1 * TOLERANCE * np.linalg.norm(self._dual) + rounding
            if step and np.linalg.norm(misfit) <= enough:
                return
            free = np.flatnonzero(response > 1e-16 * self._epsilon)
            scaled = factor[:, free] * np.sqrt(response[free] / stiffness[free])
            direction = solve_beside_identity(scaled, misfit)
            move = direction @ factor / stiffness
            length = self._step_length(penalty, stiffness, centre, move, direction, misfit)
            if not length:
                return
            self._dual, centre = self._dual + length * direction, centre + length * move

    def _step_length(
        self,
        penalty: Penalty,
        stiffness: Floats,
        centre: Floats,
        move: Floats,
        direction: Floats,
        misfit: Floats,
    ) -> float:
        """Where the dual stops rising, found from its slope, which suffers less from rounding."""
        start, curvature = float(direction @ misfit), float(direction @ direction)
        force = move * stiffness

        def slope(length: float) -> float:
            if not length:
                return start
            w = penalty.prox(centre + length * move, stiffness)[0]
            value = start - length * curvature - float(force @ (w - self._w))
            return 0.0 if abs(value) < 0.1 * start else value

        if not start > 0:
            return 0.0
        return 1.0 if slope(1.0) >= 0 else brentq(slope, 0.0, 1.0, xtol=1e-15, disp=False)
