"""Queries about each unit's sum over its rows, which is bounded as a whole and not row by row.

A row's term becomes whole numbers before it is added to its unit's, so a unit's sum is the same
in whichever blocks and order its rows lie. Persons who straddle blocks are added up in the
main process, and all others where their rows are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from steadfit._kernels import row_loops
from steadfit._rows import Batch, Dataset
from steadfit._rows.base import add
from steadfit._types import Floats, Integers
from steadfit.privacy.mechanisms import Noisy
from steadfit.privacy.tally import NoisyMean, Tally
from steadfit.privacy.units import quietly

Part = TypeVar("Part")
Vectors: TypeAlias = Callable[[Part], Floats]  # one row of numbers for each row of the table
_Partial: TypeAlias = tuple[Integers, Integers]  # some straddlers' numbers, and sums of theirs

# In integers, a cap has this length. A single row may be longer, until its unit is capped.
LENGTH, LONGEST_ROW = 2**20, 2**30
# Sums of this many products of two such integers are exact in floats.
EXACT_ROWS = 2**53 // LENGTH**2
# The caps on offer, as multiples of the least, which has a length of LEAST in integers.
CAPS, LEAST = 2 ** (np.arange(96) / 8), 2**16
# A choice of cap counts in this many parts of a unit.
PARTS = 2**16


@dataclass(frozen=True)
class _Sorted(Generic[Part]):
    """A block whose rows are in the order of their persons, if they have any."""

    part: Part
    straddler: Integers  # each unit's number among those that lie in several blocks, or −1
    starts: Integers | None = None  # each person's first row

    def sums(self, terms: Integers) -> Integers:
        return terms if self.starts is None else np.add.reduceat(terms, self.starts)

    def by_row(self, terms: Integers, straddling: Integers) -> Integers:
        """For each row, the sum of its unit's terms, in this block and in all others."""
        if self.starts is None:
            return terms
        sums, away = self.sums(terms), self.straddler >= 0
        sums[away] = straddling[self.straddler[away]]
        return np.repeat(sums, np.diff(self.starts, append=len(terms)), axis=0)


class UnitSums(Generic[Part]):
    """The rows that have a target, each block in the form that `prepare` gives it."""

    def __init__(
        self, rows: Dataset[Batch], prepare: Callable[[Batch], Part], tally: Tally
    ) -> None:
        def persons(batch: Batch) -> list[Integers]:
            return [np.arange(0) if batch.group is None else np.unique(batch.group)]

        keys, blocks = np.unique(np.concatenate(rows.sum(persons)), return_counts=True)
        straddlers = keys[blocks > 1]

        def arrange(batch: Batch) -> _Sorted[Part]:
            kept = np.flatnonzero(np.isfinite(batch.y))
            if batch.group is None:
                return _Sorted(prepare(batch.take(kept)), np.full(len(kept), -1))
            kept = kept[np.argsort(batch.group[kept], kind="stable")]
            here, starts = np.unique(batch.group[kept], return_index=True)
            numbers = np.where(np.isin(here, straddlers), np.searchsorted(straddlers, here), -1)
            return _Sorted(prepare(batch.take(kept)), numbers, starts)

        self._blocks, self._tally = rows.derive(quietly(arrange)), tally
        self._n_straddlers = len(straddlers)

    def mean(self, vectors: Vectors[Part], cap: float, *, share: float, name: str) -> Noisy:
        """The mean of the units' sums, each shortened to `cap`: sensitivity 2·cap."""
        gain = LENGTH / cap
        exact = self._total(_whole(vectors, gain), lambda sums: _within(sums).sum(axis=0))
        return self._tally.means(exact, 2 * LENGTH, gain, share, name)

    def histogram(self, vectors: Vectors[Part], *, share: float, name: str) -> Noisy:
        """The same with a cap of 1, and no entry of a sum below 0: sensitivity √2."""
        exact = self._total(_whole(vectors, LENGTH), lambda sums: _within(sums.clip(0)).sum(axis=0))
        return self._tally.means(exact, 2**0.5 * LENGTH, LENGTH, share, name)

    def mean_length(
        self, vectors: Vectors[Part], cap: float, *, share: float, name: str, above: float = 0.0
    ) -> NoisyMean:
        """The mean of the part of ‖sum‖ from `above` to `cap`: sensitivity cap − above."""
        gain = LENGTH / (cap - above)

        def total(sums: Integers) -> Integers:
            excess, ones = _lengths(sums) - above * gain, np.ones(len(sums), np.int64)
            return np.array([row_loops.clipped_total(excess, 0, LENGTH, ones)])

        noisy = self._tally.means(
            self._total(_whole(vectors, gain), total), LENGTH, gain, share, name
        )
        return NoisyMean(float(noisy.values[0]), noisy.sd)

    def gram(self, vectors: Vectors[Part], cap: float, *, share: float, name: str) -> Noisy:
        """The mean of s·sᵀ over the units' sums s, shortened to `cap`: sensitivity √2·cap²."""
        exact = self._total(_whole(vectors, LENGTH / cap), lambda sums: _exact_gram(_within(sums)))
        return self._tally.means(exact, 2**0.5 * LENGTH**2, (LENGTH / cap) ** 2, share, name)

    def row_gram(self, vectors: Vectors[Part], cap: float, *, share: float, name: str) -> Noisy:
        """The mean of Σ v·vᵀ over a unit's rows, scaled to a trace of at most cap².

        Its rows share that trace by their squared lengths. A row may have a stack of vectors,
        whose length is theirs end to end. The sensitivity is √2·cap².
        """
        gain = LENGTH / cap

        def claims(rows: Floats) -> Integers:
            return _squares(rows, LENGTH / cap**2, 64 * LENGTH)

        straddling = np.zeros((0, 1), np.int64)
        if self._n_straddlers:
            _, straddling = self._pass(lambda part: claims(vectors(part)), len)

        def total(block: _Sorted[Part]) -> NDArray[np.object_]:
            rows = vectors(block.part)
            own = claims(rows)
            of_unit = np.maximum(block.by_row(own, straddling), LENGTH)
            limits = LENGTH * np.sqrt(own / of_unit)[:, 0] * (1 - 2.0**-30)
            whole = _rounded(_end_to_end(rows), gain, limits.astype(np.int64))
            return _exact_gram(whole.reshape(-1, rows.shape[-1]))

        exact = self._blocks.sum(quietly(total))
        return self._tally.means(exact, 2**0.5 * LENGTH**2, gain**2, share, name)

    def choose_cap(
        self,
        vectors: Vectors[Part],
        least: float,
        price: Callable[[Floats], Floats],
        *,
        share: float,
        name: str,
        by_rows: bool = False,
    ) -> float:
        """A cap from `least` up, for which its price plus the number of longer units is low.

        A unit's length is that of its sum or, `by_rows`, of all its rows end to end. Replacing
        a unit moves every count the same way, by 0 or 1: by ½ at most, but for a common shift.
        """

        def squares(part: Part) -> Integers:
            return _squares(vectors(part), LEAST / least**2, 2**42)

        def histogram(sums: Integers) -> Integers:
            lengths = np.sqrt(sums[:, 0] / LEAST) if by_rows else _lengths(sums) / LEAST
            return np.bincount(np.searchsorted(CAPS, lengths), minlength=len(CAPS) + 1)

        counts = self._total(squares if by_rows else _whole(vectors, LEAST / least), histogram)
        longer = counts.sum() - counts.cumsum()[:-1]
        prices = np.nan_to_num(price(least * CAPS)).clip(-(2**40), 2**40)
        # The last term keeps a rising price from being rounded to a flat one.
        scores = -PARTS * longer - (PARTS * prices).astype(np.int64) - np.arange(len(CAPS))
        return least * float(CAPS[self._tally.best(scores, PARTS / 2, 1, share, name)[0]])

    def _total(self, terms: Callable[[Part], Integers], measure: Callable[[Integers], Any]) -> Any:
        """The total of `measure`, which must add up over units, on each unit's sum of `terms`."""
        total, straddling = self._pass(terms, measure)
        return total + quietly(measure)(straddling)

    def _pass(
        self, terms: Callable[[Part], Integers], measure: Callable[[Integers], Any]
    ) -> tuple[Any, Integers]:
        """That total over the units that lie in one block, and the sums of the others."""
        count = self._n_straddlers

        def of_block(block: _Sorted[Part]) -> tuple[Any, list[_Partial]]:
            sums, away = block.sums(terms(block.part)), block.straddler >= 0
            if not away.any():
                return measure(sums), [(block.straddler[:0], sums[:0].copy())]
            return measure(sums[~away]), [(block.straddler[away], sums[away])]

        def merge(left: Any, right: Any) -> tuple[Any, list[_Partial]]:
            total, partials = add(left, right)
            if sum(len(numbers) for numbers, _ in partials) > 2 * count:
                partials = [(np.arange(count), _added(partials, count))]
            return total, partials

        total, partials = self._blocks.reduce(quietly(of_block), merge)
        return total, _added(partials, count)


def _added(partials: list[_Partial], count: int) -> Integers:
    total = np.zeros((count, partials[0][1].shape[1]), np.int64)
    for numbers, sums in partials:
        total[numbers] += sums
    return total


def _whole(vectors: Vectors[Part], gain: float) -> Callable[[Part], Integers]:
    return lambda part: _rounded(vectors(part), gain, LONGEST_ROW)


def _squares(rows: Floats, gain: float, most: int) -> Integers:
    """One column: gain·‖row‖², rounded up, and from 0 to `most` whatever the row holds."""
    squares = np.fmin(np.ceil(row_loops.lengths(_end_to_end(rows)) ** 2 * gain), most)
    return squares.astype(np.int64)[:, None]


def _end_to_end(rows: Floats) -> Floats:
    return rows.reshape(len(rows), np.prod(rows.shape[1:]))


def _rounded(rows: Floats, gain: float, limits: int | Integers) -> Integers:
    gains, limits = np.full(len(rows), gain), np.zeros(len(rows), np.int64) + limits
    return row_loops.round_within(rows, gains, limits).astype(np.int64)


def _within(sums: Integers) -> Integers:
    return _rounded(sums.astype(np.float64), 1.0, LENGTH)


def _lengths(sums: Integers) -> Floats:
    return row_loops.lengths(sums.astype(np.float64))


def _exact_gram(vectors: Integers) -> NDArray[np.object_]:
    """Σ v·vᵀ in Python's integers, for whole vectors no longer than LENGTH."""
    total = np.zeros((vectors.shape[1],) * 2, object)
    for start in range(0, len(vectors), EXACT_ROWS):
        piece = vectors[start : start + EXACT_ROWS].astype(np.float64)
        total += (piece.T @ piece).astype(np.int64).astype(object)
    return total
