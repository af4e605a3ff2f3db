"""A column of numbers: where it lies, and then its quartiles, mean and deviation by group."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from steadfit._solvers.private.cohort.counts import Counts
from steadfit._types import Floats
from steadfit.privacy.cohort import CohortCurator, Placer
from steadfit.privacy.mechanisms import Noisy

# A median gets the share at which the units are this many of its noise scales, within these
# parts of the column's share. Below `FEWEST` scales, the bounds are the better guide.
SHARPNESS, FEWEST, MEDIAN_PARTS = 32, 10, ((0.01, 0.15), (0.02, 0.15))
# In a column that is mostly 0, only the other cells show the scale, and their tail is often long.
MOSTLY_ZERO_PART, MOSTLY_ZERO_PRICE = 0.2, 1.6
CAP_PART, CHECK_PART, QUARTILE_PART = 0.15, 0.08, 0.14
# So many noise scales of units may be left outside the window, to narrow it by a factor e; and so
# many far outside it, before a second choice takes them in.
CAP_PRICE, CHECK_PRICE = 2.75, 3.0
WORTH_CAPPING = 1.3  # the bounds must be this much wider than the window
PER_DOUBLING = 8  # of the distances on offer
QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


class Location(NamedTuple):
    centre: float
    scale: float  # the median distance from the centre, of the cells that are not at it
    window: Placer  # for the moments
    n_outside: float = 0.0  # how many units may lie beyond it


@dataclass(frozen=True)
class Numbers:
    """What was released of one column."""

    bounds: Placer
    location: Location
    edges: Floats
    histogram: Noisy
    moments: Noisy

    def statistics(self, histogram: Counts, moments: Counts) -> dict[str, Floats]:
        """Each as an estimate and the ends of its interval."""
        mean, sd = self._moments(moments)
        found = {"missing": moments.missing(), "mean": mean, "sd": sd}
        points = np.r_[self.bounds.low, self.edges, self.bounds.high]
        tied = np.flatnonzero(np.nextafter(points[:-1], np.inf) == points[1:])
        points[tied] = points[tied + 1]  # such a bin holds one value
        up_to = np.tri(len(self.edges), len(self.edges) + 2)
        shares, least, most = histogram.ratio(up_to, histogram.known)
        shares = np.r_[0, isotonic_regression(shares).x, 1]
        for name, level in QUARTILES.items():
            # Within a bin nothing is known of the cells, so the interval ends at edges.
            low = points[np.cumprod(most < level).sum()]
            high = points[-1 - np.cumprod(least[::-1] >= level).sum()]
            found[name] = np.array([np.interp(level, shares, points), low, high])
        # A quarter of the units lies beyond each quartile, which the noise cannot undo.
        ranges = found["q3"][:2] - found["q1"][[0, 2]]
        sd[:2] = np.clip(ranges / 8**0.5, sd[:2], sd[2])
        return found

    def _moments(self, counts: Counts) -> tuple[Floats, Floats]:
        (centre, scale, window, n_outside), bounds = self.location, self.bounds
        width, known, linear = window.high - window.low, counts.known, np.array([0, 0.5, 1, 0])
        m = counts.ratio(linear, known)[0]
        squares = np.array([m**2, m**2 - m, (1 - m) ** 2, 0])
        variance = counts.ratio(squares, known, top=max(m, 1 - m) ** 2)
        # Taken a little high: by one noise scale, and by a unit at the window's far end.
        n_units = max(float(counts.values @ known), n_outside, 1)
        more = (counts.noise(squares, squares) ** 0.5 + squares.max()) / n_units
        mean = counts.ratio(linear, known, spread=min(variance[0] + more, 0.25))
        variance[1] -= (np.ptp(mean) / 2) ** 2
        mean, variance = window.low + (width or 1) * mean, width**2 * variance.clip(0, 1e100)

        # The units outside the window may lie further out, and the more so in a long tail.
        ends = np.array([window.low, window.high])
        stretch = np.clip(np.abs(ends - centre) / scale / 2.5, 1.5, 4)
        far, farther = (centre + np.outer([1, 1.5], stretch * (ends - centre))).clip(
            bounds.low, bounds.high
        )
        outside = n_outside / n_units
        mean[1:] += outside * (far - ends) / 6
        variance[2] += (
            outside / 2 * ((farther - mean[0]) ** 2 - (ends - mean[0]) ** 2).max(initial=0)
        )
        sd = np.sqrt(variance).clip(0, (bounds.high - bounds.low) / 2)
        return mean.clip(bounds.low, bounds.high), sd


def release_numbers(
    curator: CohortCurator, bounds: Placer, n_groups: int, n_units: float, share: float
) -> Numbers:
    """`n_units` is an estimate, which only guides the spending."""
    before = curator.budget.left
    location = _locate(curator, bounds, n_units, share)
    for_quartiles = QUARTILE_PART * share
    precision = n_units / n_groups * np.sqrt(curator.budget.rho * for_quartiles)
    edges = _edges(bounds, location, 2 * int(np.clip(precision ** (2 / 3) * 0.8, 2, 200)))
    place, shape = partial(bounds.by_edges, edges), (n_groups, len(edges) + 2)
    histogram = curator.counts(place, shape, share=for_quartiles, name="the quartiles")
    rest, name = share - (before - curator.budget.left), "the means and deviations"
    moments = curator.counts(location.window.by_moments, (n_groups, 4), share=rest, name=name)
    return Numbers(bounds, location, edges, histogram, moments)


def _locate(curator: CohortCurator, bounds: Placer, n_units: float, share: float) -> Location:
    low, high = bounds.low, bounds.high
    needed = (SHARPNESS * curator.noise_of_choice(1, median=True) / n_units) ** 2
    shares = [float(np.clip(needed / share, *parts)) * share for parts in MEDIAN_PARTS]
    if high - low < 1e-200 or n_units < FEWEST * curator.noise_of_choice(shares[1], median=True):
        return Location((low + high) / 2, max((high - low) / 4, 1e-200), bounds)

    points = _round_numbers(low, high)
    choose = partial(curator.choose, name="where each column lies", median=True)
    place = partial(bounds.by_edges, (points[1:] + points[:-1]) / 2)
    at = choose(place, np.zeros(len(points)), share=shares[0])
    centre, step = points[at], np.diff(points[max(at - 1, 0) : at + 2]).max()

    # If too few cells leave the centre to show their scale, the prices lead to the bounds.
    reach = max(high - centre, centre - low)
    distances = reach * 2 ** -np.arange(0, np.log2(reach / step) + 1, 1 / PER_DOUBLING)[::-1]
    place = partial(bounds.by_distance, centre, step / 2, distances[:-1])
    for_scale = MOSTLY_ZERO_PART * share if centre in (0, low, high) else shares[1]
    scale = distances[choose(place, -np.log(distances), share=for_scale)]
    caps = distances[distances >= min(2 * scale, reach)]
    return _capped(curator, Location(centre, scale, bounds), caps, share)


def _capped(curator: CohortCurator, whole: Location, caps: Floats, share: float) -> Location:
    """With a window that reaches one of the `caps` from the centre. The last is the bounds."""
    centre, scale, bounds, _ = whole
    windows = (centre + np.outer(caps, [-1, 1])).clip(bounds.low, bounds.high)
    logs = np.log(np.ptp(windows, axis=1))
    worthwhile = logs < logs[-1] - np.log(WORTH_CAPPING)

    def choose(offered: Floats, prices: Floats, part: float) -> int:
        place, name = (
            partial(bounds.by_distance, centre, -1, offered[:-1]),
            "how far each column is capped",
        )
        return curator.choose(place, prices, median=False, share=part * share, name=name)

    price = MOSTLY_ZERO_PRICE if centre in (0, bounds.low, bounds.high) else CAP_PRICE
    at = choose(caps, price * logs, CAP_PART) if worthwhile[0] else -1
    # The steep price stops short of a group that lies far from the rest. The first of these caps
    # stands for no change.
    further = np.arange(len(caps))[at + 2 * PER_DOUBLING :: PER_DOUBLING]
    if worthwhile[at] and len(further):
        further = np.append(further, len(caps) - 1)
        prices = np.append(0, CHECK_PRICE + logs[further[1:]] - logs[further[0]])
        if second := choose(caps[further], prices, CHECK_PART):
            at = further[second]
    if not worthwhile[at]:
        return whole
    n_outside = 1 + CAP_PRICE * curator.noise_of_choice(CAP_PART * share, median=False)
    return Location(
        centre, scale, replace(bounds, low=windows[at, 0], high=windows[at, 1]), n_outside
    )


def _round_numbers(low: float, high: float) -> Floats:
    """Evenly spaced ones, and those of three digits, so that loose bounds lose no resolution."""
    top = int(np.log10(max(abs(low), abs(high))) // 1)
    digits = np.concatenate([_times(np.arange(100.0, 1000), top - n) for n in range(2, 11)])
    power = int(np.log10((high - low) / 3) // 1) - 3
    even = _times(np.floor(_times(low, -power)) + np.arange(30_001), power)
    return np.unique(np.r_[low, 0, high, digits, -digits, even].clip(low, high))


def _times(whole: Floats | float, power: int) -> Floats:
    """whole·10^power, as the float that one gets by typing it."""
    return np.multiply(whole, 10.0**power) if power >= 0 else np.divide(whole, 10.0**-power)


def _edges(bounds: Placer, location: Location, n_bins: int) -> Floats:
    """Close together near the centre. Cells that are just at it, or at a near bound, get a bin."""
    centre, scale, window, _ = location
    spaced = centre + scale * np.tan(np.pi * (np.arange(1, n_bins) / n_bins - 0.5))
    power = int(np.log10(np.pi * scale / n_bins) // 1)
    spaced = np.delete(_times(np.rint(_times(spaced, -power)), power), n_bins // 2 - 1)
    ties = np.array(
        [at for at in (bounds.low, centre, bounds.high) if abs(at - centre) < 3 * scale]
    )
    edges = np.r_[spaced, ties, np.nextafter(ties, -np.inf)]
    ends = [end for end in (window.low, window.high) if bounds.low < end < bounds.high]
    return np.unique(np.r_[edges[(window.low <= edges) & (edges < window.high)], ends, centre])
