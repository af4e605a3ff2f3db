"""Losses for a numeric target. Each is its family's deviance."""

from dataclasses import dataclass

import numpy as np

from steadfit._losses.base import Loss
from steadfit._losses.links import LOG, Link
from steadfit._types import Floats, Mask


@dataclass(frozen=True)
class Squared(Loss):
    """(y − score)²"""

    name, title, plain_name, deviance_name = "gaussian", "regression", "least squares", ""
    targets = "finite numbers"

    def value(self, y: Floats, score: Floats) -> Floats:
        return (score - y) ** 2

    def gradient(self, y: Floats, score: Floats) -> Floats:
        return 2 * (score - y)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        return np.full(np.broadcast(y, score).shape, 2.0)

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return slope * (y + slope / 4)

    def is_valid(self, y: Floats) -> Mask:
        return np.isfinite(y)


@dataclass(frozen=True)
class SquaredAfterLog(Squared):
    """The squared error of exp(score), or of expm1(score). It is only measured, never minimised."""

    link: Link = LOG
    name = "log-gaussian"

    def value(self, y: Floats, score: Floats) -> Floats:
        return (self.link.mean(score) - y) ** 2
