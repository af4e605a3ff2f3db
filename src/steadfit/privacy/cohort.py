"""Queries that describe a cohort: counts of units by group and bin, and choices by rank."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from steadfit._types import Floats, Integers
from steadfit.privacy.curator import Curator
from steadfit.privacy.mechanisms import Noisy
from steadfit.privacy.units import Records, quietly


class Places(NamedTuple):
    """Where each row counts: in a bin or, cut at these shares of itself, in it and the next."""

    bins: Integers
    cuts: Floats | None = None


Placing: TypeAlias = Callable[[Floats], Places]  # of each row, by its own cells


class CohortCurator(Curator):
    """Its table is dense, with NaN for no value. A row's target is the number of its group."""

    def counts(self, place: Placing, shape: tuple[int, int], *, share: float, name: str) -> Noisy:
        """The units in each group and bin. A unit's parts add up to at most 1: sensitivity √2."""
        allowance = self._tally.allowance_for(1, most=2**40)
        exact, gain = self._totals(place, shape, allowance), allowance / self._tally.divisor
        return self._tally.means(exact, 2**0.5 * allowance, gain, share, name)

    def choose(
        self, place: Placing, prices: Floats, *, median: bool, share: float, name: str
    ) -> int:
        """A cheap bin near the `median`, or else with few units above it. Groups are ignored.

        There is a price for each bin, in noise scales. Rows in the bin after those are left out.
        """
        allowance = self._tally.allowance
        counts = self._totals(place, (1, len(prices) + 1), allowance)[0, :-1]
        below, above = counts.cumsum() - counts, counts.sum() - counts.cumsum()
        misses = np.maximum(np.abs(below - above) - counts, 0) if median else above
        # With hardly any noise, the prices must still survive their rounding.
        noise = min(max(self.noise_of_choice(share, median=median), 2**-10) * allowance, 2.0**50)
        scores = -misses - np.nan_to_num(noise * prices).clip(-(2**60), 2**60).astype(np.int64)
        return int(self._tally.best(scores, self._reach(median) * allowance, 1, share, name)[0])

    def noise_of_choice(self, share: float, *, median: bool) -> float:
        """So many more units on the wrong side make a bin e times less likely to be chosen."""
        return self._reach(median) / math.sqrt(2 * self.budget.rho * share)

    def _reach(self, median: bool) -> float:
        """How far one unit can move a choice's scores, but for a common shift."""
        return 2 if median else 1 if self._tally.persons else 0.5

    def _totals(self, place: Placing, shape: tuple[int, int], allowance: int) -> Integers:
        def totals(records: Records) -> Integers:
            bins, cuts = place(np.asarray(records.X))
            parts = _parts(allowance // records.unit_size, cuts)
            bins = (bins[:, None] + np.arange(parts.shape[1])).clip(0, shape[1] - 1)
            groups = records.y.astype(np.int64).clip(0, shape[0] - 1)[:, None]
            table = np.zeros(shape, np.int64)
            np.add.at(table.ravel(), (groups * shape[1] + bins).ravel(), parts.ravel())
            return table

        return self._records.sum(quietly(totals))


def _parts(allowances: Integers, cuts: Floats | None) -> Integers:
    """Whole numbers from 0 up that add up to each row's allowance, whatever the cuts are."""
    whole = allowances[:, None]
    if cuts is None:
        return whole
    ends = (np.sort(np.nan_to_num(cuts).clip(0, 1)) * whole).astype(np.int64)
    return np.diff(ends, prepend=0, append=whole)


def in_one_bin(X: Floats) -> Places:
    return Places(np.zeros(len(X), np.int64))


@dataclass(frozen=True)
class Placer:
    """The ways to place a row by one column, which is clipped to `low` and `high`.

    In each of them, the last bin is for the rows that have no value.
    """

    column: int
    low: float
    high: float

    def by_edges(self, edges: Floats, X: Floats) -> Places:
        """Each bin takes in its upper edge."""
        cells = self._cells(X)
        return Places(np.where(np.isnan(cells), len(edges) + 1, np.searchsorted(edges, cells)))

    def by_distance(self, centre: float, least: float, edges: Floats, X: Floats) -> Places:
        """A cell within `least` of the centre counts as having no value."""
        distances = np.abs(self._cells(X) - centre)
        return Places(
            np.where(distances > least, np.searchsorted(edges, distances), len(edges) + 1)
        )

    def by_moments(self, X: Floats) -> Places:
        """Three bins get (1 − t)², 2t(1 − t) and t², where t runs from 0 to 1 over the range."""
        t = (self._cells(X) - self.low) / (self.high - self.low or 1)
        cuts = np.c_[(1 - t) ** 2, 1 - t**2, np.isfinite(t)]
        return Places(np.zeros(len(X), np.int64), np.nan_to_num(cuts))

    def by_follow_up(self, event: int, failure: int, n_steps: int, X: Floats) -> Places:
        """An event counts in its step. Then come the ends of the steps, from time 0, between two
        of which a censored row is cut. A row that outlasts them all is censored at the last.
        """
        times, status = (X[:, self.column] / self.high * n_steps).round(9), X[:, event]
        known = (times >= 0) & ((status == 0) | (status == 1))
        fails = (status == failure) & (times <= n_steps)
        times = np.where(known, times, 0).clip(0, n_steps)
        bins = np.where(fails, np.ceil(times).clip(1) - 1, n_steps + np.floor(times))
        cuts = np.where(fails, 1, 1 - times % 1)[:, None]
        return Places(np.where(known, bins, 2 * n_steps + 1).astype(np.int64), cuts)

    def _cells(self, X: Floats) -> Floats:
        return X[:, self.column].clip(self.low, self.high)
