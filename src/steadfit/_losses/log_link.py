"""Deviances for counts and costs, whose mean is exp(score)."""

import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import kl_div, xlogy

from steadfit._losses.base import Loss
from steadfit._losses.links import Log
from steadfit._losses.regression import Squared
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

NEWTON_STEPS = 50


@dataclass(frozen=True)
class Tweedie(Loss):
    """2·∫ (m − y) / m^power dm from y to the mean: amounts that may be 0, for 1 < power < 2."""

    name, title, plain_name = "tweedie", "Tweedie regression", "plain Tweedie"
    targets = "numbers of 0 or more"
    link = Log()
    power: float = field()

    @property
    def family(self) -> str | float:
        return self.power if 1 < self.power < 2 else self.name

    def value(self, y: Floats, score: Floats) -> Floats:
        a, b = 2 - self.power, 1 - self.power
        log_ratio = score - np.log(np.where(y > 0, y, 1.0))
        positive = y**a * (np.expm1(a * log_ratio) / a - np.expm1(b * log_ratio * (y > 0)) / b)
        return 2 * np.where(y > 0, positive, np.exp(a * score) / a)

    def gradient(self, y: Floats, score: Floats) -> Floats:
        rising, falling = self._parts(y, score)
        return 2 * (rising - falling)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        rising, falling = self._parts(y, score)
        return 2 * ((2 - self.power) * rising + (self.power - 1) * falling)

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        a, b = 2 - self.power, self.power - 1
        half, some = slope / 2, np.where(y > 0, y, 1.0)
        # Find u = |score − log y|, where exp(c·u) − exp((c − 1)·u) = size. In the form
        # c·u = log(size + exp((c − 1)·u)) that is concave, so Newton's method rises to it.
        size, c = np.abs(half) / some**a, np.where(half > 0, a, b)
        u = np.zeros_like(size)
        for _ in range(NEWTON_STEPS):
            rest = np.exp((c - 1) * u)
            step = (np.log(size + rest) - c * u) / (c + (1 - c) * rest / (size + rest))
            u = u + step
            if not (step > 1e-10 * (1 + u)).any():
                break
        score = np.log(some) + np.sign(half) * u
        at_zero = np.where(half < 0, np.inf, 2 * (xlogy(half, np.abs(half)) - half) / a)
        return np.where(y > 0, slope * score - self.value(some, score), at_zero)

    def is_valid(self, y: Floats) -> Mask:
        return (y >= 0) & (y < np.inf)

    def remedy_for(self, target: float) -> str:
        if target == 0:
            return "For amounts that may be 0, use a Tweedie power, such as family=1.5."
        return 'Correct the cell, or use family="gaussian", which takes negative numbers.'

    def constant_sums(self, y: Floats, weight: Floats, offset: Floats | None = None) -> Floats:
        rising, falling = self._parts(y, np.zeros(len(y)) if offset is None else offset)
        return np.array([weight @ falling, weight @ rising])

    def _parts(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        return np.exp((2 - self.power) * score), y * np.exp((1 - self.power) * score)


@dataclass(frozen=True)
class Poisson(Tweedie):
    """2·(y·log(y / mean) − y + mean)"""

    name, title, plain_name = "poisson", "Poisson regression", "plain Poisson"
    power: float = field(default=1.0, init=False)

    def value(self, y: Floats, score: Floats) -> Floats:
        log_ratio = score - np.log(np.where(y > 0, y, 1.0))
        return 2 * np.where(y > 0, y * (np.expm1(log_ratio) - log_ratio * (y > 0)), np.exp(score))

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return 2 * (kl_div(y + slope / 2, 1.0) - kl_div(y, 1.0))


@dataclass(frozen=True)
class Gamma(Tweedie):
    """2·(log(mean / y) + y / mean − 1)"""

    name, title, plain_name = "gamma", "Gamma regression", "plain Gamma"
    targets = "numbers above 0"
    power: float = field(default=2.0, init=False)

    def value(self, y: Floats, score: Floats) -> Floats:
        log_ratio = score - np.log(y)
        return 2 * (np.expm1(-log_ratio) + log_ratio)

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return slope * np.log(y) + 2 * kl_div(1 - slope / 2, 1.0)

    def is_valid(self, y: Floats) -> Mask:
        return (y > 0) & (y < np.inf)


def family_loss(family: Any) -> Loss:
    """The loss for a family's name, or for its Tweedie power."""
    for loss in (Squared(), Poisson(), Gamma()):
        if isinstance(family, str) and family.strip().lower() == loss.name:
            return loss
    try:
        is_number = isinstance(family, str | numbers.Real) and not isinstance(family, bool)
        power = float(family) if is_number else np.nan
    except ValueError:
        power = np.nan
    if not 1 <= power <= 2:
        raise InputError(
            f'family cannot be {family!r}. Use "gaussian", "poisson", "gamma", '
            "or a Tweedie power between 1 and 2, such as 1.5."
        )
    return {1.0: Poisson(), 2.0: Gamma()}.get(power) or Tweedie(power)
