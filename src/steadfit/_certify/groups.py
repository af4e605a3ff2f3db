"""What an attack can gain on some inputs. All the terms that read an input are in its group."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from steadfit._terms import Term
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Integers

FAR = 1e150  # a cell that stands for an endless one


def inward(old: Floats, new: Any, step: Floats) -> Any:
    """`new`, or its neighbour toward `old` where rounding has taken it more than `step` away."""
    return np.where(np.abs(new - old) > np.abs(step), np.nextafter(new, old.astype(new.dtype)), new)


class Choice(NamedTuple):
    """For each cell, the best without a change and the best with one.

    To choose what an unforeseen gap stands for is no change. Without such gaps, `free` is None.
    """

    free: Floats | None
    paid: Floats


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
    terms: Sequence[Term]
    threat: Threat  # of this input alone
    extent: Floats | None  # the training range, if a cell is empty here and none was then

    def value(self, cells: Floats) -> Floats:
        """Of each cell of a matrix."""
        first, *others = (term.value(cells.reshape(-1, 1)) for term in self.terms)
        return sum(others, first).reshape(cells.shape)

    @cached_property
    def turns(self) -> Floats:
        return np.concatenate([term.turns(self.places[0]) for term in self.terms])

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
        if self.threat.moves[0]:
            return Choice(free, np.maximum(values.max() - here, 0))
        return Choice(free, 0 * here if free is None else free)

    def worst_cells(self, own: Floats) -> Choice:
        here, values, known = self.value(own), self.value(self.turns), self.turns >= 0
        # A mixture of the levels can top them all by rounding.
        values = values - 4 * EPS * np.abs(values).sum() * ~known

        def best(levels: Floats, values: Floats) -> Floats:
            return np.where(here < values.max(), levels[values.argmax()], own)

        free = own
        if self.extent is not None:
            free = np.where(np.isnan(own), best(self.turns[known], values[known]), own)
        return Choice(free, best(self.turns, values) if self.threat.moves[0] else free)

    def largest_gains(self) -> Floats:
        return np.ptp(self.value(self.turns)) * self.threat.moves


class Quantity(OneInput):
    """The terms are monotone between their turns, so the best cell is one of those, or an end."""

    def gains(self, own: Floats, multiple: Floats | float) -> Choice:
        here, starts = self.value(own), self._starts(own)
        lows, highs = zip(
            *(self.threat.ends(x, multiple * (1 + 4 * EPS)) for x in starts), strict=True
        )
        paid = self._highest(here, np.minimum.reduce(lows), np.maximum.reduce(highs))
        if self.threat.is_any[0]:
            paid = np.fmax(paid, self.value(np.full(1, np.nan)))
        free = None if self.extent is None else self._highest(here, *starts) - here
        return Choice(free, paid - here)

    def worst_cells(self, own: Floats) -> Choice:
        starts, lows, highs = self._starts(own), [], []
        for start in starts:
            (low, high), (down, up) = self.threat.ends(start), self.threat.steps(start)
            lows.append(inward(start, low, down))
            highs.append(inward(start, high, up))
        tried = self._tried(own, np.minimum.reduce(lows), np.maximum.reduce(highs))
        if self.threat.is_any[0]:
            tried = np.hstack([tried, np.full_like(own, np.nan)])
        free = own if self.extent is None else self._best_of(self._tried(own, *starts))
        return Choice(free, self._best_of(tried))

    def largest_gains(self) -> Floats:
        """The gain is convex between the cells at which the cell or an end of its set is a kink."""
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

    def _tried(self, own: Floats, low: Floats, high: Floats) -> Floats:
        return np.hstack([own, low, high, np.clip(self._peaks[0], low, high)])

    @cached_property
    def _peaks(self) -> tuple[Floats, Floats]:
        """The turns that no neighbour tops, and their values."""
        turns = np.unique(self.turns)
        values = self.value(turns)
        padded = np.concatenate([values[:1], values, values[-1:]])
        peaks = (values >= padded[:-2]) & (values >= padded[2:])
        return turns[peaks], values[peaks]
