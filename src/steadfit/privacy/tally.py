"""From exact totals over units to released means and choices."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from steadfit._kernels import row_loops
from steadfit._rows import Dataset
from steadfit._types import Floats, Integers
from steadfit.privacy.mechanisms import Mechanisms, Noisy
from steadfit.privacy.units import Records, Rounded, quietly

Noise: TypeAlias = Literal["gaussian", "laplace"]
Part = TypeVar("Part", bound=Records | Rounded)

# Totals are rounded down to about this many steps per sensitivity, where sampling is fast.
RESOLUTION = 2**26


class NoisyMean(NamedTuple):
    """One released number, and its noise's standard deviation."""

    value: float
    sd: float


class Tally:
    """The only caller of the mechanisms. `divisor`, which turns totals into means, is public."""

    def __init__(self, mechanisms: Mechanisms, n_units: int, *, persons: bool) -> None:
        self.mechanisms, self.n_units, self.divisor = mechanisms, n_units, float(n_units)
        self.persons = persons
        # Short multipliers are faster, but would leave a person's many rows with too little.
        self.allowance = self.allowance_for(2**15, most=2**24 if persons else 2**21 - 1)
        self.short_allowance = self.allowance if persons else min(self.allowance, 2**11 - 1)

    def allowance_for(self, largest_term: int, *, most: int) -> int:
        """An allowance at which totals of multiplier·term over all units stay below 2⁶¹."""
        return min(most, 2**61 // (largest_term * self.n_units))

    def means(
        self,
        totals: Any,
        sensitivity: float,
        gain: float,
        share: float,
        name: str,
        noise: Noise = "gaussian",
    ) -> Noisy:
        """totals/(gain·divisor), for whole numbers that one unit moves by `sensitivity` in ℓ2.

        Laplace noise needs the ℓ1 sensitivity, which is at most √size times that.
        """
        coarse, bound, step = _coarsened(totals, sensitivity, totals.size)
        if noise == "laplace":
            bound *= _root_above(totals.size)
            noisy = self.mechanisms.laplace(coarse, bound, share=share, name=name)
        else:
            noisy = self.mechanisms.gaussian(coarse, bound**2, share=share, name=name)
        factor = step / (gain * self.divisor)
        return Noisy(noisy.values * factor, noisy.sd * factor)

    def best(
        self, scores: Integers, sensitivity: float, count: int, share: float, name: str
    ) -> Integers:
        """The exponential mechanism, for scores that one unit moves by `sensitivity` each."""
        coarse, bound, _ = _coarsened(scores, sensitivity, 1)
        return self.mechanisms.select(coarse, bound, count, share=share, name=name)

    def farthest(
        self, beyond: Integers, rewards: Floats, depth: float, share: float, name: str
    ) -> int:
        """A threshold that `depth` units exceed, and that has a high reward. Both are measured in
        the noise scales of this choice. `beyond` adds up the allowances above each threshold.

        Replacing a row moves all the totals one way, by half its allowance but for a common shift.
        A person's rows may move them both ways, by the whole allowance.
        """
        sensitivity = self.allowance / (1 if self.persons else 2)
        noise = sensitivity / math.sqrt(2 * self.mechanisms.budget.rho * share)
        # With hardly any noise, one unit is enough, and the rewards must survive their rounding.
        noise = min(max(noise, self.allowance / 2**10), 2.0**50)
        enough, *bonus = np.nan_to_num(noise * np.r_[depth, rewards]).clip(0, 2**60)
        scores = np.minimum(beyond, max(int(enough), self.allowance)) + np.array(bonus, np.int64)
        return int(self.best(scores, sensitivity, 1, share, name)[0])

    def noisy_max(self, scores: Integers, sensitivity: float, share: float, name: str) -> int:
        coarse, bound, _ = _coarsened(scores, sensitivity, 1)
        return self.mechanisms.noisy_max(coarse, bound, share=share, name=name)

    def clipped_mean(
        self,
        rows: Dataset[Part],
        measure: Callable[[Part], Floats],
        low: float,
        high: float,
        share: float,
        name: str,
        noise: Noise = "gaussian",
    ) -> NoisyMean:
        """The mean of one value per row, clipped to an interval that is widened to hold 0.

        A unit adds a number in that interval, so the sensitivity is the interval's length.
        """
        low, high = min(low, 0.0), max(high, 0.0)
        gain = self.allowance / (high - low)
        lowest = max(round(low * gain), -self.allowance)
        highest = lowest + self.allowance

        def total(part: Part) -> int:
            return row_loops.clipped_total(measure(part) * gain, lowest, highest, part.unit_size)

        exact = np.array([rows.sum(quietly(total))])
        noisy = self.means(exact, self.allowance, gain, share, name, noise)
        return NoisyMean(float(noisy.values[0]), noisy.sd)

    def histogram(
        self,
        rows: Dataset[Part],
        measure: Callable[[Part], Integers],
        n_bins: int,
        share: float,
        name: str,
        noise: Noise = "gaussian",
    ) -> Noisy:
        """The share of units in each bin. `measure` gives each row's bin.

        A unit adds a non-negative vector of length at most 1, and two such vectors are at
        most √2 apart.
        """
        allowance = self.allowance

        def counts(part: Part) -> Integers:
            totals = np.zeros(n_bins, np.int64)
            np.add.at(totals, measure(part), allowance // part.unit_size)
            return totals

        exact = rows.sum(quietly(counts))
        return self.means(exact, 2**0.5 * allowance, allowance, share, name, noise)


def _coarsened(totals: Any, sensitivity: float, size: int) -> tuple[Integers, int, int]:
    """⌊totals/step⌋, its sensitivity, and the step. Rounding moves each entry by less than 1."""
    step = max(1, int(sensitivity) // RESOLUTION)
    bound = math.ceil(sensitivity / step) + 1 + _root_above(size)  # 1 covers the float's error
    return (totals // step).astype(np.int64), bound, step


def _root_above(number: int) -> int:
    return math.isqrt(number - 1) + 1
