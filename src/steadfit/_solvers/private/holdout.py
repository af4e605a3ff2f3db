"""Mean losses on units that a fit never saw, with 95% intervals for those on new units.

A row's columns are a 1; a loss that may have a long tail; and a lesser loss, which is a mistake
(0 or 1) or else the root of the first. A root is followed by the target's room to its nearer bound.
The last two are the target and the score.

Losses are capped. Only if their tail is seen to be thin is the rest extrapolated. Otherwise it is
measured up to the largest loss that the bounds allow, however wide that makes the interval.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steadfit._types import Floats
from steadfit.privacy.accounting import Budget
from steadfit.privacy.mechanisms import Noisy
from steadfit.privacy.tally import NoisyMean
from steadfit.privacy.unit_sums import UnitSums

Z = 1.959964
TARGET, SCORE = -2, -1
COUNT_SHARE = 0.03
# Of what is left for the losses. The lesser one gets what these leave. The last is paid for each
# loss, unless the tail is thin.
CAP_SHARE, LONG_SHARE, ROOM_SHARE, REST_SHARE = 0.21, 0.53, 0.01, 0.07
# What a factor e in the cap on a root loss is worth, in the noise scales of that choice.
CAP_PRICE = 8.0
# The cap on a loss is this many times the one chosen, which some units still exceed.
HEADROOM = 2.0
# A mean is taken in three bands, each this many times as high as the last, for these shares.
BAND, BAND_SHARES = 4.0, np.array([0.07, 0.19, 0.74])
# A tail is thin if the top band adds at most this part of the one below. Under a high cap both
# are mostly noise, so that one counts as at least this part of the first.
THIN, OF_FIRST = 0.75, 0.6
# Targets that lie this near a bound on average, in chosen roots, are like costs and counts.
LEAST_ROOM = 0.5

Interval = tuple[float, float, float]  # an estimate, and its low and high end


class _Bands(NamedTuple):
    """What each stretch of a loss, up to its top, adds to the mean over the units."""

    tops: Floats
    parts: Floats
    sds: Floats
    n_units: float

    @property
    def ample(self) -> Floats:
        """The parts, rather too large: by a noise scale, and one unit."""
        return self.parts + self.sds + self.tops / self.n_units

    @property
    def thin_out(self) -> bool:
        return bool(self.ample[-1] < THIN * max(self.parts[-2], OF_FIRST * self.parts[0]))

    def interval(self) -> Interval:
        bottoms, means = np.append(0, self.tops[:-1]), self.parts.cumsum()
        variances = (np.cumsum(self.ample * (bottoms + self.tops)) - means**2).clip(0)
        reach = Z * np.sqrt(variances / self.n_units + np.cumsum(self.sds**2))
        # The lower bands alone have less noise, and may give the better floor.
        return means[-1], max(*(means - reach), 0), means[-1] + reach[-1]


class Scorer(NamedTuple):
    losses: UnitSums[Floats]
    budget: Budget
    n_units: int
    labelled: NoisyMean  # the share of them that have a target
    part: float = 1.0  # of the budget, which the shares for a loss are shares of

    @classmethod
    def of(cls, losses: UnitSums[Floats], budget: Budget, n_units: int) -> "Scorer":
        name = "how many held-out units have a target"
        share, sd = losses.mean_length(lambda rows: rows[:, [0]], 1.0, share=COUNT_SHARE, name=name)
        share = float(np.clip(share, min(1, max(3 * sd, 1 / n_units)), 1))
        return cls(losses, budget, n_units, NoisyMean(share, sd))

    @property
    def n_labelled(self) -> float:
        return self.n_units * self.labelled.value

    @property
    def precision(self) -> float:
        return float(self.n_labelled * np.sqrt(2 * self.budget.rho))

    def histogram(self, places: Callable[[Floats], Floats], share: float, name: str) -> Noisy:
        """Counts of units. `places` sees each row as if it were a whole unit."""
        values, sd = self.losses.histogram(
            lambda rows: places(rows / rows[:, :1]) * rows[:, :1], share=share, name=name
        )
        return Noisy(values * self.n_units, sd * self.n_units)

    def root_cap(self, loss: Callable[[Floats], Floats], least: float, share: float) -> float:
        price = CAP_PRICE / np.sqrt(8 * share * self.part * self.budget.rho)
        return self.losses.choose_cap(
            lambda rows: np.sqrt(np.abs(loss(rows))),
            least,
            lambda caps: price * np.log(caps),
            share=share * self.part,
            name="how far each held-out loss is capped",
            by_rows=True,
        )

    def release(self, column: int, low: float, high: float, share: float) -> NoisyMean:
        """The mean of that part of each loss which lies between `low` and `high`."""
        share, name = share * self.part, "the held-out loss"
        mean, sd = self.losses.mean_length(
            lambda rows: rows[:, [column]], high, above=low, share=share, name=name
        )
        mean = float(np.clip(mean / self.labelled.value, 0, high - low))
        return NoisyMean(mean, np.hypot(sd, mean * self.labelled.sd) / self.labelled.value)

    def bands(self, column: int, cap: float, share: float) -> _Bands:
        tops = cap / BAND ** np.array([2, 1, 0])
        bands = zip(np.append(0, tops[:-1]), tops, share * BAND_SHARES, strict=True)
        parts, sds = np.array([self.release(column, *band) for band in bands]).T
        return _Bands(tops, parts, sds, self.n_labelled)

    def uncapped(self, column: int, bands: _Bands, largest: float, *, thin: bool) -> Interval:
        """The mean loss, with what lies between the top of its bands and the `largest` one."""
        (estimate, low, high), cap = bands.interval(), bands.tops[-1]
        if cap >= largest:
            return estimate, low, high
        if thin:  # as under a power law
            growth = min(bands.ample[-1] / bands.ample[-2], THIN)
            higher = np.arange(1, 1 + np.log(largest / cap) / np.log(BAND))
            most = high + bands.ample[-1] * np.sum(growth**higher)
        else:
            rest, sd = self.release(column, cap, largest, REST_SHARE)
            tops, parts, sds = map(np.append, bands[:3], (largest, rest, sd))
            _, low, most = _Bands(tops, parts, sds, bands.n_units).interval()
            estimate = max(low, estimate + rest * (rest > 3 * sd))
        return estimate, low, max(min(most, largest), high, estimate)


def wilson(rate: float, sd: float, n: float) -> Interval:
    """Wilson's interval, with the noise: all p with (p − rate)² ≤ Z²·(p(1 − p)/n + sd²)."""
    k = Z**2 / n
    reach = np.sqrt(k * rate * (1 - rate) + k**2 / 4 + (1 + k) * (Z * sd) ** 2)
    low, high = np.clip((rate + k / 2 + np.array([-reach, reach])) / (1 + k), 0, 1)
    return rate, low, high


def score_losses(
    scorer: Scorer, roots: tuple[float, float], *, mistakes: bool
) -> tuple[Interval, Interval]:
    """Spends the rest. `roots` are the least and the largest root of a loss to allow for."""
    (least, largest), scorer = roots, scorer._replace(part=scorer.budget.left)
    root = scorer.root_cap(lambda rows: rows[:, [1]], least, CAP_SHARE)
    cap = HEADROOM * root**2
    bands = scorer.bands(1, cap, LONG_SHARE)
    thin = bands.thin_out
    if not mistakes:
        # A few costs or counts can hold most of the loss, and leave no trace below the cap.
        thin &= scorer.release(3, 0.0, root, ROOM_SHARE).value > LEAST_ROOM * root
    first = scorer.uncapped(1, bands, largest**2, thin=thin)
    left = 1 - 1e-9 - CAP_SHARE - LONG_SHARE - REST_SHARE * (not thin)
    if mistakes:
        return first, wilson(*scorer.release(2, 0.0, 1.0, left), scorer.n_labelled)
    bands = scorer.bands(2, cap**0.5, left - ROOM_SHARE - REST_SHARE * (not thin))
    return _consistent(first, scorer.uncapped(2, bands, largest, thin=thin))


def _consistent(square: Interval, size: Interval) -> tuple[Interval, Interval]:
    """A mean square is at least the square of the mean size."""
    estimate, low, high = np.maximum(square, np.square([size[0], size[1], size[0]]))
    return (estimate, low, high), (size[0], size[1], min(size[2], high**0.5))
