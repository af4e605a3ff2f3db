"""The loss whose best prediction is a quantile of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._losses.base import Loss
from steadfit._types import Floats, Mask


@dataclass(frozen=True)
class Pinball(Loss):
    """quantile·(y − score) for a score below y, and (1 − quantile)·(score − y) for one above."""

    quantile: float

    name = "quantile"
    targets = "finite numbers"

    @property
    def parameters(self) -> dict[str, float]:
        return {"quantile": self.quantile}

    def value(self, y: Floats, score: Floats) -> Floats:
        return np.maximum(self.quantile * (y - score), (1 - self.quantile) * (score - y))

    def gradient(self, y: Floats, score: Floats) -> Floats:
        """0 at the kink."""
        return (1 - self.quantile) * (score > y) - self.quantile * (score < y)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        return np.zeros(np.broadcast(y, score).shape)

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return np.where((-self.quantile <= slope) & (slope <= 1 - self.quantile), slope * y, np.inf)

    def is_valid(self, y: Floats) -> Mask:
        return np.isfinite(y)

    def constant_sums(self, y: Floats, weight: Floats, offset: Floats | None = None) -> Any:
        """No few sums tell a quantile, so this is a list, which adds up by growing."""
        return [np.array([y, weight])]

    def best_constant(self, sums: Any) -> Floats:
        y, weight = np.hstack(sums)
        return np.quantile(y, [self.quantile], weights=weight, method="inverted_cdf")
