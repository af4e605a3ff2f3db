"""Penalties that act on each weight alone, yet trace the same path as the dual norm.

With q the dual order, the penalty has the derivative slope·sign(w)·|w / size|^(q−1). That is
the lasso at q = 1, ridge at q = 2, and the box |w| ≤ size at q = ∞.
"""

import math
from dataclasses import dataclass

import numpy as np

from steadfit._types import Floats

MAX_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Penalty:
    order: float
    slope: float
    size: float

    def relaxed(self, amount: float) -> "Penalty":
        """A weaker penalty, `amount` further along the path on a log scale."""
        return Penalty(self.order, self.slope / math.exp(amount), self.size * math.exp(amount))

    def prox(self, centre: Floats, stiffness: Floats) -> tuple[Floats, Floats]:
        """The w that minimises ½·stiffness·(w − centre)² + penalty, and ∂w/∂centre."""
        if self.order == 1:
            level = self.slope / stiffness
            w = centre - np.clip(centre, -level, level)
            return w, (w != 0).astype(float)
        if self.order == math.inf:
            w = np.clip(centre, -self.size, self.size)
            return w, (w == centre).astype(float)
        return self._smooth_prox(centre, stiffness)

    def _smooth_prox(self, centre: Floats, stiffness: Floats) -> tuple[Floats, Floats]:
        """w = share·centre, where share + ratio·share^power = 1.

        The log of the left side is convex in log(share), so Newton's method falls to the root.
        """
        power, log_centre = self.order - 1, np.log(np.maximum(np.abs(centre), 1e-300))
        log_ratio = np.log(self.slope / stiffness) - log_centre
        log_ratio += power * (log_centre - math.log(self.size))
        log_share = np.minimum(0.0, -log_ratio / power)
        for _ in range(MAX_NEWTON_STEPS):
            share, rest = np.exp(log_share), np.exp(log_ratio + power * log_share)
            excess = np.log(share + rest)
            log_share -= excess * (share + rest) / (share + power * rest)
            if excess.max() < 1e-9:
                break
        return np.exp(log_share) * centre, share / (share + power * rest)
