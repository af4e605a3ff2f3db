"""What an attack can gain on some inputs. All the terms that read an input are in its group."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from steadfit._terms.traced import any_traced
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Integers, Mask

FAR = 1e150  # a cell that stands for an endless one


def inward(old: Floats, new: Any, step: Floats) -> Any:
    """`new`, or its neighbour toward `old` where rounding has taken it more than `step` away."""
    return np.where(np.abs(new - old) > np.abs(step), np.nextafter(new, old.astype(new.dtype)), new)


class Choice(NamedTuple):
    """For each cell, the best without a change and the best with one.

    To choose what an unforeseen gap stands for is no change, nor is a move that comes before "or".
    Without those, `free` is None.
    """

    free: Floats | None
    paid: Floats


class Candidates(NamedTuple):
    """The values worth a try for each cell. The first is the cell itself."""

    cells: Floats  # rows × candidates
    changes: Mask  # which candidates count toward `at_most`

    @classmethod
    def of(cls, free: Floats, paid: Floats) -> "Candidates":
        return cls(
            np.hstack([free, paid]), np.arange(free.shape[1] + paid.shape[1]) >= free.shape[1]
        )


class Summand(Protocol):
    """What an attack on one input needs of a term."""

    def value(self, own: Floats) -> Floats: ...

    def turns(self, place: int) -> Floats: ...

    def counts_as(self, place: int) -> Floats | None: ...


class Group(ABC):
    """Its terms have one score. Arrays are rows × its `places`."""

    places: Integers

    @abstractmethod
    def gains(self, own: Floats, multiple: Floats | float) -> Choice:
        """The most that each cell can raise the score, under `multiple` times the threat."""

    @abstractmethod
    def worst_cells(self, own: Floats) -> Choice:
        """The cells that attain those gains."""

    @abstractmethod
    def largest_gains(self) -> Floats:
        """For each place, a bound on the gain of any cell but an unforeseen gap."""

    def total_gain(self, own: Floats, multiple: Floats | float) -> Floats:
        """If every cell may change."""
        return self.gains(own, multiple).paid.sum(axis=1)


@dataclass(frozen=True, eq=False)
class OneInput(Group):
    places: Integers
    terms: Sequence[Summand]
    threat: Threat  # of this input alone
    extent: Floats | None  # the training range, if a cell is empty here and none was then
    free: Threat | None = None  # what is no change
    empty: float = np.nan  # the cell that an empty one is read as

    def value(self, cells: Floats) -> Floats:
        """Of each cell of a matrix."""
        first, *others = (term.value(cells.reshape(-1, 1)) for term in self.terms)
        return sum(others, first).reshape(cells.shape)

    @cached_property
    def turns(self) -> Floats:
        return np.concatenate([term.turns(self.places[0]) for term in self.terms])

    @abstractmethod
    def candidates(self, own: Floats, turns: Floats, multiple: Floats | float | None) -> Candidates:
        """For a bound under `multiple` times the threat or, with None, for an attack."""

    def _best_of(self, tried: Floats) -> Floats:
        """The first cell of each row that has the row's highest value."""
        best = np.nan_to_num(self.value(tried), nan=-np.inf).argmax(axis=1, keepdims=True)
        return np.take_along_axis(tried, best, axis=1)


class Category(OneInput):
    """The only threat to a category is that it may become any other, or an unknown one."""

    def gains(self, own: Floats, multiple: Floats | float) -> Choice:
        here, values = self.value(own), self.value(self.turns)
        free = None
        if self.extent is not None:
            free = np.maximum(values[self.turns >= 0].max() - here, 0) * np.isnan(own)
        paid = np.maximum(self.value(self._reached).max(initial=-np.inf) - here, 0)
        return Choice(free, paid if free is None else np.maximum(paid, free))

    def worst_cells(self, own: Floats) -> Choice:
        def best(cells: Floats, levels: Floats) -> Floats:
            if not len(levels):
                return cells
            values = self.value(levels)  # a mixture of the levels can top them all by rounding
            values = values - 4 * EPS * np.abs(values).sum() * (levels < 0)
            return np.where(self.value(cells) < values.max(), levels[values.argmax()], cells)

        free = own
        if self.extent is not None:
            free = np.where(np.isnan(own), best(own, self.turns[self.turns >= 0]), own)
        return Choice(free, best(free, self._reached))

    def candidates(self, own: Floats, turns: Floats, multiple: Floats | float | None) -> Candidates:
        levels = np.unique(turns)[::-1]  # so that an unknown one loses a tie
        every, free = np.tile(levels, (len(own), 1)), own
        if self.extent is not None:
            free = np.hstack([own, np.where(np.isnan(own), every[:, levels >= 0], own)])
        return Candidates.of(free, np.tile(np.sort(self._reached)[::-1], (len(own), 1)))

    def largest_gains(self) -> Floats:
        return np.ptp(self.value(self.turns)) * self.threat.moves

    @property
    def _reached(self) -> Floats:
        """The cells that a change can make."""
        return self.turns if self.threat.is_any[0] else np.full(1, self.empty)[self.threat.blank]


class Quantity(OneInput):
    """The terms are monotone between their turns, so the best cell is one of those, or an end."""

    def gains(self, own: Floats, multiple: Floats | float) -> Choice:
        here, starts = self.value(own), self._starts(own)
        paid = self._highest(here, *self._reach(self.threat, starts, multiple))
        if self.threat.may_fail[0]:
            paid = np.fmax(paid, self.value(np.full(1, np.nan)))
        ends = self._free_reach(starts, multiple)
        free = None if ends is None else self._highest(here, *ends) - here
        return Choice(free, paid - here)

    def worst_cells(self, own: Floats) -> Choice:
        cells, changes = self.candidates(own, self._peaks[0], None)
        return Choice(self._best_of(cells[:, ~changes]), self._best_of(cells))

    def candidates(self, own: Floats, turns: Floats, multiple: Floats | float | None) -> Candidates:
        starts, turns = self._starts(own), np.unique(turns)
        ends = self._free_reach(starts, multiple)
        free = own if ends is None else np.hstack([own, _between(turns, *ends)])
        paid = (
            _between(turns, *self._reach(self.threat, starts, multiple))
            if self.threat.moves[0]
            else own[:, :0]
        )
        if self.threat.may_fail[0]:
            paid = np.hstack([paid, np.full_like(own, np.nan)])
        return Candidates.of(free, paid)

    def largest_gains(self) -> Floats:
        """The gain is convex between the cells at which the cell or an end of its set is a kink."""
        if any_traced(self.terms):  # whose pieces are not straight
            return np.full(1, np.inf)
        kinks = np.concatenate([self.turns, self.threat.limits[:, 0], [0.0, -FAR, FAR]])
        (share_down, share_up), (down, up) = self.threat.share[:, 0], self.threat.floor[:, 0]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            starts = [(kinks + down) / (1 + sign * share_down) for sign in (-1, 1)]
            starts += [(kinks - up) / (1 + sign * share_up) for sign in (-1, 1)]
            tried = np.concatenate([kinks, *starts])
            tried = np.append(tried[np.isfinite(tried)], np.nan)[:, None]
            gains = Quantity(self.places, self.terms, self.threat, None).gains(tried, 1.0).paid
        if (largest := np.fmax.reduce(gains)) > np.sqrt(FAR):
            return np.full(1, np.inf)
        near = tried[np.abs(tried) < np.sqrt(FAR)]
        values = self.value(near)  # they are rounded, and so are the cells
        errors = 8 * EPS * np.abs(values) + np.abs(
            self.value(np.outer([1 - 8 * EPS, 1 + 8 * EPS], near)) - values
        )
        return largest + errors.max()

    def _starts(self, own: Floats) -> list[Floats]:
        """The least and the greatest value that each cell may stand for, if they can differ."""
        if self.extent is not None:
            ends = np.clip(self.extent, *self.threat.limits[:, 0])
            return [np.where(np.isnan(own), end, own) for end in ends]
        fill = self.terms[0].counts_as(self.places[0]) if len(self.terms) == 1 else None
        return [own if fill is None else np.where(np.isnan(own), fill, own)]

    def _highest(self, here: Floats, low: Floats, high: Floats) -> Floats:
        best = np.maximum(here, np.maximum(self.value(low), self.value(high)))
        for cell, value in zip(*self._peaks, strict=True):
            np.maximum(best, value, out=best, where=(low < cell) & (cell < high))
        return best

    def _free_reach(
        self, starts: list[Floats], multiple: Floats | float | None
    ) -> Sequence[Floats] | None:
        if self.free is not None:
            return self._reach(self.free, starts, multiple)
        return None if self.extent is None else starts

    def _reach(
        self, threat: Threat, starts: list[Floats], multiple: Floats | float | None
    ) -> tuple[Floats, Floats]:
        """The ends of each cell's set: rounded outward for a bound, and inward for an attack."""
        lows, highs = [], []
        for start in starts:
            if multiple is None:
                ends = zip(threat.ends(start), threat.steps(start), strict=True)
                low, high = (inward(start, end, step) for end, step in ends)
            elif any_traced(self.terms):
                low, high = threat.outer_ends(start, multiple)
            else:
                low, high = threat.ends(start, multiple * (1 + 4 * EPS))
            lows.append(low)
            highs.append(high)
        return np.minimum.reduce(lows), np.maximum.reduce(highs)

    @cached_property
    def _peaks(self) -> tuple[Floats, Floats]:
        """The turns that no neighbour tops, and their values."""
        turns = np.unique(self.turns)
        values = self.value(turns)
        padded = np.concatenate([values[:1], values, values[-1:]])
        peaks = (values >= padded[:-2]) & (values >= padded[2:])
        return turns[peaks], values[peaks]


def _between(turns: Floats, low: Floats, high: Floats) -> Floats:
    """Each row's ends, and the turns between them. Rows with fewer repeat their high end."""
    first = turns.searchsorted(low, "right")
    most = (turns.searchsorted(high) - first).max(initial=0)
    inner = np.append(turns, np.inf)[np.minimum(first + np.arange(most), len(turns))]
    return np.hstack([low, high, np.minimum(inner, high)])
