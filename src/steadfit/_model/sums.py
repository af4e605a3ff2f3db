"""Sums over a table, by which a model knows its training rows again. A private one has none.

They ignore the rows' order and weights, add up over pieces, and hold nothing of any one row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from steadfit._types import Floats, Integers

MOST_COLUMNS = 8
MOST_COUNTERS = 512
ROWS_PER_COUNTER = 4
# In standard errors: how far saving the cells with fewer digits may move a moment.
ROUNDING = 2e-3
CHANCE = 1e-6  # of taking a fresh table for one that overlaps
LEAST_OVERLAP = 0.1
# With more copies of a row than this, a few fresh rows may well all be common training rows.
MOST_REPEATS = 1.5
LARGEST = 1e140
ROWS_IN_CACHE = 4096


@dataclass(frozen=True, eq=False)
class Sums:
    places: Integers  # a few of the inputs
    products: Floats  # the Gram matrix of 1, the target and those
    # A count sketch (Charikar, Chen and Farach-Colton, 2002): each row adds ±1 to one counter.
    counters: Floats

    @classmethod
    def of(
        cls, places: Integers, cells: Floats, y: Floats, n_counters: int, *, distinct: bool = False
    ) -> Self:
        """With `distinct`, the counters take a repeated row once."""
        products, keys = np.zeros((len(places) + 2,) * 2), np.empty(len(y), np.uint32)
        for start in range(0, len(y), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            table = np.empty((len(products), len(keys[rows])))
            table[0], table[1], table[2:] = 1, y[rows], cells[rows].T
            if not -LARGEST < table.min() <= table.max() < LARGEST:
                table[~(np.abs(table) < LARGEST)] = 0  # empty, or too large to square
            products += table @ table.T
            keys[rows] = _keys(table[1:])
        if distinct:
            keys.sort()
            keys = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])
        signs, counter = 1.0 - 2 * (keys >> 31), (keys & 0xFFFFFF) % n_counters
        return cls(places, products, np.bincount(counter, signs, n_counters).astype(np.float64))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.places, self.products + other.products, self.counters + other.counters)

    @property
    def n_rows(self) -> float:
        return float(self.products[0, 0])

    def shares_rows(self, other: "Sums") -> bool:
        """Whether `other`, with distinct counters, is this table or clearly has rows of it."""
        return self._is(other) or self._overlaps(other)

    def _is(self, other: "Sums") -> bool:
        """A fresh table of the same size has means and covariances a standard error away."""
        if (n := self.n_rows) != other.n_rows:
            return False
        (means, spreads), (other_means, other_spreads) = self._moments(), other._moments()
        noise = 1e-12 * np.sqrt(self.products.diagonal() / n)
        scale = np.sqrt(np.abs(spreads.diagonal()))
        slack = ROUNDING * scale / np.sqrt(n) + noise
        wider = 2 * np.outer(slack, scale) + 1e12 * np.outer(noise, noise)
        return bool(
            (np.abs(means - other_means) <= slack).all()
            and (np.abs(spreads - other_spreads) <= wider + wider.T).all()
        )

    def _moments(self) -> tuple[Floats, Floats]:
        means = self.products[0] / self.n_rows
        return means, self.products / self.n_rows - np.outer(means, means)

    def _overlaps(self, other: "Sums") -> bool:
        """The product of two sketches estimates the number of pairs of equal rows.

        Where the training rows repeat each other, fresh rows repeat them as often. The error is
        that of a t-test on the counters' correlation, so shared rows do not count as noise.
        """
        ours, theirs = self.counters, other.counters
        repeats = max(float(ours @ ours) / self.n_rows - 1, 0)
        if repeats > MOST_REPEATS:
            return False
        pairs, freedom = float(ours @ theirs), max(len(ours) - 1, 1)
        # A few small whole numbers may be in exact proportion by chance.
        unexplained = max(float((ours @ ours) * (theirs @ theirs)) - pairs**2, self.n_rows)
        margin = stdtrit(freedom, 1 - CHANCE) * np.sqrt(unexplained / freedom)
        return bool(pairs > (LEAST_OVERLAP + repeats) * other.n_rows + margin)


def counters_for(n_rows: int) -> int:
    return min(MOST_COUNTERS, n_rows // ROWS_PER_COUNTER + 1)


def _keys(table: Floats) -> Integers:
    """32 well-mixed bits for each row of a transposed table, from 12 bits of each mantissa."""
    keys = np.zeros(table.shape[1], np.uint64)
    for cells in ((table + 0.0).view(np.uint64) + np.uint64(1 << 39)) >> np.uint64(40):
        keys *= np.uint64(0x9E3779B97F4A7C15)  # a polynomial hash, by Horner's rule
        keys += cells
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # as in SplitMix64
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(odd)
    return (keys >> np.uint64(32)).astype(np.int64)
