"""Algorithm 2: the method of Chambolle and Pock on ‖K(w − w0)‖₂ + ‖w‖*, with KᵀK = Σ.

Label noise is one more entry of the vector whose length is the error. The exact risk has the
minimiser of the proxy at a radius scaled by the exchange rate, which the iteration tracks.
"""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from steadfit._solvers.population_risk.risk import Risk
from steadfit._types import Floats

TOLERANCE = 1e-6
MAX_ITERATIONS = 20_000
CHECK_EVERY = 10
RATE_DAMPING = 0.1


def primal_dual(risk: Risk) -> Floats:
    """The minimiser of a unit risk. It stops when a dual bound proves the risk to `TOLERANCE`."""
    root, norm = _Root(risk), risk.threat.norm
    w = ahead = last_w = np.zeros_like(risk.w0)
    z = last_z = np.zeros_like(root.residual(w))
    balance, rate, rebalance_at = float(np.linalg.norm(risk.w0)), 1.0, 2 * CHECK_EVERY
    for iteration in range(1, MAX_ITERATIONS + 1):
        # The product of the two steps stays below 1 / ‖Σ‖.
        primal_step, dual_step = 0.99 * balance / root.length, 1 / (balance * root.length)
        z = z + dual_step * root.residual(ahead)
        z /= max(float(np.linalg.norm(z)), 1.0)
        correlation = root.transposed(z)
        moved = norm.prox(w - primal_step * correlation, primal_step * rate)
        w, ahead = moved, 2 * moved - w
        if risk.coupling < 1:
            rate += RATE_DAMPING * (risk.exchange_rate(risk.error(w), norm.dual(w)) - rate)
        if iteration % CHECK_EVERY == 0:
            gap = 1 - _lower_bound(risk, z, correlation) / risk(w)
            if gap <= TOLERANCE:
                return w
        if iteration == rebalance_at:  # give the longer step to the side that has moved further
            travels = np.linalg.norm(w - last_w), np.linalg.norm(z - last_z)
            if min(travels) > 0:
                balance = math.sqrt(balance * travels[0] / travels[1])
            last_w, last_z, rebalance_at = w, z, math.ceil(1.5 * iteration)
    warnings.warn(
        f"After {MAX_ITERATIONS:,} iterations the risk is proved only to within {gap:.1e} of its "
        'minimum. solver="path" does not slow down on correlated or unevenly scaled columns.',
        ConvergenceWarning,
        stacklevel=2,
    )
    return w


class _Root:
    """K: the covariance's factor, above the root of its diagonal."""

    def __init__(self, risk: Risk) -> None:
        self._risk, self._factor = risk, risk.covariance.factor
        self._diagonal = np.sqrt(risk.covariance.diagonal)
        largest = np.linalg.eigvalsh(self._factor @ self._factor.T).max(initial=0.0)
        self.length = math.sqrt(largest + risk.covariance.diagonal.max())  # at least ‖K‖

    def residual(self, w: Floats) -> Floats:
        offset, noise = w - self._risk.w0, math.sqrt(self._risk.noise_var)
        return np.concatenate([self._factor @ offset, self._diagonal * offset, [noise]])

    def transposed(self, z: Floats) -> Floats:
        split = len(self._factor)
        return z[:split] @ self._factor + self._diagonal * z[split:-1]


def _lower_bound(risk: Risk, z: Floats, correlation: Floats) -> float:
    """For every w, ‖z‖₂·error + ‖Kᵀz‖·shift ≥ zᵀresidual(0). The least risk that allows it."""
    needed = max(z[-1] * math.sqrt(risk.noise_var) - correlation @ risk.w0, 0.0)
    low, high = sorted([float(np.linalg.norm(z)), risk.threat.norm.value(correlation)])
    if low <= risk.coupling * high:
        return (needed / high) ** 2 if high else 0.0
    spread = low**2 + high**2 - 2 * risk.coupling * low * high
    return needed**2 * (1 - risk.coupling**2) / spread
