"""The loss whose best prediction is a quantile of the target."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._losses.base import Loss
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError


@dataclass(frozen=True)
class Pinball(Loss):
    """quantile·(y − score) for a score below y, and (1 − quantile)·(score − y) for one above."""

    quantile: float = 0.5

    name, title, plain_name = "quantile", "quantile regression", "plain quantile"
    deviance_name, targets = "pinball loss", "finite numbers"

    def __post_init__(self) -> None:
        if not (isinstance(self.quantile, numbers.Real) and 0 < self.quantile < 1):
            raise InputError(
                f"quantile must lie strictly between 0 and 1, such as 0.9, not {self.quantile!r}."
            )
        object.__setattr__(self, "quantile", float(self.quantile))

    @property
    def constant_name(self) -> str:  # type: ignore[override]
        return f"{self.quantile:.12g} quantile"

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

    def baseline_part(self, y: Floats, weight: Floats, exposure: Floats) -> Floats:
        return np.array([y, weight])

    def baseline(self, parts: Sequence[Floats]) -> float:
        y, weight = np.hstack(parts)
        return float(weight @ self.value(y, self.best_constant(parts)))
