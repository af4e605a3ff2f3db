"""The four doors through which anything computed from private data may leave.

Each takes exact integers, charges the budget, and only then draws. Its guarantee assumes
that the stated sensitivity holds between any two neighbouring tables, and that the shape,
sensitivity, share and name depend on public or released values alone.
"""

import copy
import math
import operator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadfit._types import Floats, Integers, Mask
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import Budget, PrivacyRecord
from steadfit.privacy.samplers import SAFE_ADDEND, Sampler

# Scales are rounded up, by less than one part in 2^13, to fractions with short terms.
SCALE_BITS = 13


class Noisy(NamedTuple):
    """Released values. `sd` is the noise's standard deviation; well below 1, an upper bound."""

    values: Floats
    sd: float


class Mechanisms:
    """Private releases, paid from one budget. A seed is for tests, and voids the guarantee."""

    def __init__(self, budget: Budget, seed: int | None = None) -> None:
        self.budget = budget
        self._sampler = Sampler(seed)
        # The most precise answer so far on how many units have a target, and its noise.
        self.n_used: tuple[float, float] | None = None

    def record(self) -> PrivacyRecord:
        """The promise and the releases so far. It holds no seed."""
        budget = self.budget
        return PrivacyRecord(
            budget.epsilon, budget.delta, budget.rho, budget.releases, self._sampler.seeded
        )

    def for_other_units(self) -> "Mechanisms":
        """An equal budget, which must be spent only on units that this one never touches."""
        other = copy.copy(self)
        other.budget = Budget(self.budget.epsilon, self.budget.delta)
        return other

    def subset(self, size: int, count: int) -> Mask:
        """A fair choice of `count` places among `size`. It reads no data, and costs nothing."""
        return self._sampler.subset(size, count)

    def gaussian(
        self, totals: Integers, squared_sensitivity: int, *, share: float, name: str
    ) -> Noisy:
        """ρ-zCDP, if the totals move by at most Δ in ℓ2: discrete Gaussian noise, σ² = Δ²/2ρ.

        A shift by an integer vector v has Rényi divergence at most α‖v‖²/2σ² (Canonne,
        Kamath and Steinke 2020).
        """
        totals, squared_sensitivity = _exact(totals), _bound(squared_sensitivity)
        scale = _scale(squared_sensitivity, self.budget.charge("gaussian", share, name))
        sums = _add(totals, self._sampler.gaussian(scale, totals.size))
        return Noisy(sums.astype(np.float64), float(scale))

    def laplace(self, totals: Integers, sensitivity: int, *, share: float, name: str) -> Noisy:
        """ε-DP, if the totals move by at most Δ in ℓ1: discrete Laplace noise of scale Δ/ε.

        A shift by v changes each probability by a factor of at most exp(‖v‖₁/scale).
        """
        totals, sensitivity = _exact(totals), _bound(sensitivity)
        scale = _scale(sensitivity**2, self.budget.charge("laplace", share, name))
        sums = _add(totals, self._sampler.laplace(scale, totals.size))
        return Noisy(sums.astype(np.float64), math.sqrt(2) * float(scale))

    def select(
        self, scores: Integers, sensitivity: int, count: int = 1, *, share: float, name: str
    ) -> Integers:
        """`count` distinct indices, best first. Each pick is ε-DP and ε²/8-zCDP, if every
        score moves by at most Δ, up or down: P(i) ∝ exp(ε·scores[i]/2Δ) among those left.

        The privacy loss of each outcome is within ε/2 of a term that they all share. A shift
        that is common to all the scores changes nothing, and does not count toward Δ.
        """
        count = operator.index(count)
        scores, sensitivity = _candidates(scores, count), _bound(sensitivity)
        scale = _scale(4 * sensitivity**2, self.budget.charge("exponential", share, name, count))
        return self._sampler.choose(scores, scale, count)

    def noisy_max(self, scores: Integers, sensitivity: int, *, share: float, name: str) -> int:
        """ε-DP, if every score moves by at most Δ, up or down: the index of the largest
        score after discrete Laplace noise of scale 2Δ/ε. The first index wins a tie.

        Given the others' noise, i wins when its own reaches a whole threshold, ties
        included. That threshold moves by at most 2Δ.
        """
        scores, sensitivity = _candidates(scores, 1), _bound(sensitivity)
        scale = _scale(4 * sensitivity**2, self.budget.charge("noisy-max", share, name))
        return int(_add(scores, self._sampler.laplace(scale, scores.size)).argmax())


@lru_cache(maxsize=16)  # a descent asks for the same scale at every step
def _scale(squared_shift: int, squared_epsilon: tuple[int, int]) -> Fraction:
    """shift/ε, rounded up to a multiple of a power of two."""
    top, bottom = squared_shift * squared_epsilon[1], squared_epsilon[0]
    places = max(0, SCALE_BITS + 1 - (top.bit_length() - bottom.bit_length()) // 2)
    return Fraction(math.isqrt(((top << 2 * places) - 1) // bottom) + 1, 1 << places)


def _add(totals: Integers, noise: NDArray[Any]) -> NDArray[Any]:
    """The exact sum, in Python's integers if int64 might overflow."""
    flat: NDArray[Any] = totals.ravel()
    # Negative if a total is below −2^62 or, by wrapping around, from 2^62 up.
    if np.count_nonzero(flat + SAFE_ADDEND < 0):
        flat = flat.astype(object)
    return (flat + noise).reshape(totals.shape)


def _exact(values: Integers) -> Integers:
    array = np.asarray(values)
    if array.dtype.kind != "i":
        raise InputError(f"A mechanism takes signed integers, not {array.dtype}: round first.")
    return array.astype(np.int64, copy=False)


def _candidates(scores: Integers, count: int) -> Integers:
    scores = _exact(scores)
    if scores.ndim != 1 or not 1 <= count <= scores.size:
        raise InputError(f"Cannot pick {count} from scores of shape {scores.shape}.")
    return scores


def _bound(sensitivity: int) -> int:
    """A Python integer, which cannot overflow. Zero counts as 1, so that a scale is positive."""
    if not isinstance(sensitivity, int | np.integer) or sensitivity < 0:
        raise InputError(f"A sensitivity must be a whole number from 0 up, not {sensitivity!r}.")
    return max(1, int(sensitivity))
