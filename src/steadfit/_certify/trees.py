"""The adversary of a sum of trees. It searches each row's sets, within a budget of work."""

from collections import ChainMap
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from steadfit import _progress
from steadfit._certify.adversary import Adversary
from steadfit._certify.groups import inward
from steadfit._data.columns import Text
from steadfit._data.inputs import CELLS_AT_ONCE, chunks
from steadfit._kernels.tree_search import highest
from steadfit._rows.threads import map_in_threads
from steadfit._terms.base import columns_of
from steadfit._terms.trees import Trees
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Integers, Matrix

BUDGET = 20_000_000  # steps for one row and direction: some hundredths of a second
ROWS_AT_ONCE = 32  # for one thread
MOST_REMEMBERED = 2**23  # cells
Ends = tuple[Floats, Floats]


class Found(NamedTuple):
    states: Integers  # the best that the search met
    gain: Floats  # theirs
    bound: Floats  # on the gain of any others


class TreeAdversary(Adversary):
    @property
    def trees(self) -> Trees:
        return cast(Trees, self.model.terms[-1])

    @cached_property
    def places(self) -> Integers:
        return np.flatnonzero(self.threat.moves)

    @property
    def max_shift(self) -> float:
        """Only a search on each row says anything of use."""
        return np.inf if np.isin(self.trees.nodes.place, self.places).any() else 0.0

    @property
    def parts(self) -> Floats:
        return np.zeros(len(self.places))

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def is_straight(self) -> bool:
        return False

    def parts_of(self, cells: Matrix) -> Floats:
        """The rise, shared out by what the attack would lose without each change."""
        own, attacked = self.trees.own(cells), self._attacked(cells)
        losses, worst = np.zeros((len(own), len(self.places))), self._score(attacked)
        for at, place in enumerate(self.places):
            spared = np.where(self.trees.inputs == place, own, attacked)
            losses[:, at] = np.maximum(worst - self._score(spared), 0)
        totals = losses.sum(axis=1, keepdims=True)
        return self.rise(cells)[:, None] * losses / np.where(totals, totals, 1)

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        new = [self._attacked(cells[rows])[:, self.places] for rows in chunks(*cells.shape)]
        return columns_of(cells, self.places), np.concatenate(new)

    def withstood(self, cells: Matrix, rows: Integers, margin: Floats, rise: Floats) -> Floats:
        """Only whether a row withstands the threat itself: each other multiple needs a search."""
        return np.where(rise < margin, 1 + EPS, 0.0)

    def furthest(self, cells: Matrix, floor: float) -> tuple[float, float, int]:
        """A bound on every row's rise; and the highest rise found above `floor`, with its row.

        A row needs no close bound once another is known to rise further.
        """
        bound, best, start = 0.0, 0, 0
        while start < cells.shape[0]:
            stop = start + min(4 * start + 4, CELLS_AT_ONCE // cells.shape[1] + 1)
            found = self._search(self._widest(cells[start:stop], 1.0), floor)
            if found.gain.max() > floor:
                floor, best = float(found.gain.max()), start + int(found.gain.argmax())
            bound, start = max(bound, found.bound.max()), stop
        return bound, floor, best

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        sets = (self._widest(cells[rows], multiple) for rows in chunks(*cells.shape))
        return np.concatenate([self._search(each).bound for each in sets])

    def _widest(self, cells: Matrix, multiple: Floats | float) -> Any:
        own = self.trees.own(cells)

        def ends(threat: Threat) -> Ends:
            low, high = threat.outer_ends(own, multiple)
            # Whoever sends float32 may round an end outward.
            return np.minimum(low, self._as_stored(low)), np.maximum(high, self._as_stored(high))

        return self._sets(own, ends)

    def _attacked(self, cells: Matrix) -> Floats:
        """A changed cell lies in the middle of its bin's part of the set, safe from rounding."""
        own, trees = self.trees.own(cells), self.trees

        def ends(threat: Threat) -> Ends:
            both = zip(threat.ends(own), threat.steps(own), strict=True)
            low, high = (self._held(own, inward(own, end, step)) for end, step in both)
            return low, high

        states, new = self._search(self._sets(own, ends)).states, own.copy()
        low, high = ends(self.threat)
        if self.threat.free:  # a cell that need not fail keeps within its tolerance
            least, most = ends(self.threat.free)
            is_free = (trees.states(least) <= states) & (states <= trees.states(most))
            low, high = np.where(is_free, least, low), np.where(is_free, most, high)
        changed = states != trees.states(own)
        for place in self.places:
            rows, cuts = changed[:, place], trees.bins[place].cuts
            state = states[rows, place] - trees.starts[place]
            if isinstance(column := self.model.inputs[place], Text):
                new[rows, place] = np.where(state > len(cuts), column.empty, state)
                continue
            least = np.r_[-np.inf, np.nextafter(cuts, np.inf), np.nan][state]
            least = np.maximum(least, low[rows, place])
            most = np.minimum(np.r_[cuts, np.inf, np.nan][state], high[rows, place])
            new[rows, place] = np.clip(least / 2 + most / 2, least, most)
        return np.where(changed, self._as_stored(new), own)

    def _as_stored(self, cells: Floats) -> Floats:
        narrow = [each.narrow for each in self.trees.bins]
        return np.where(narrow, cells.astype(np.float32), cells) if any(narrow) else cells

    def _held(self, own: Floats, end: Floats) -> Floats:
        """The last value on the way to `end` that its column can hold."""
        stored, rising = self._as_stored(end), np.nan_to_num(end - own, nan=0.0) > 0
        beyond = np.where(rising, stored > end, stored < end) & ~np.isnan(own)
        return np.where(beyond, np.nextafter(stored.astype("f4"), own.astype("f4")), stored)

    def _sets(self, own: Floats, ends: Callable[[Threat], Ends]) -> Any:
        """Each cell's state, its states in reach, and those that `at_most` does not count."""
        trees, threat = self.trees, self.threat
        blank, states = trees.starts[1:] - 1, trees.states(own)
        is_blank, takes_blank = states == blank, [each.takes_blank for each in trees.bins]

        def sets(threat: Threat) -> list[Any]:
            low, high = map(trees.states, ends(threat))
            # From the blank state to the one before it is an empty span.
            emptied = is_blank | threat.blank | (threat.is_any & takes_blank)
            return [low, np.minimum(high, blank - 1), emptied]

        reach = sets(threat)
        free = sets(threat.free or threat.still()) if threat.budget else reach
        return np.stack([states, *reach, *free], axis=-1).astype(np.int32)

    def _search(self, sets: Any, floor: float = 0.0) -> Found:
        """Rows with the same sets are searched once, whoever asks; unless there is a `floor`."""
        trees, at_most = self.trees, self.threat.budget or sets.shape[1]
        if sum(map(len, list(trees.solved.values()))) * sets.shape[1] > MOST_REMEMBERED:
            trees.solved.clear()
        remembered = trees.solved.setdefault((*self.direction, at_most), {})
        known = ChainMap({}, remembered) if floor else remembered
        keys = [row.tobytes() for row in sets]
        rows = list({key: row for row, key in enumerate(keys) if key not in known}.values())
        blocks = [rows[at : at + ROWS_AT_ONCE] for at in range(0, len(rows), ROWS_AT_ONCE)]

        def search(block: list[int]) -> Floats:
            return np.hstack(highest(*self._problem, sets[block], at_most, BUDGET, floor))

        for done, results in enumerate(map_in_threads(search, blocks) if blocks else ()):
            known.update(zip([keys[row] for row in blocks[done]], results, strict=True))
            _progress.report("searching the trees", (done + 1) / len(blocks))
        found = np.array([known[key] for key in keys]).reshape(len(keys), sets.shape[1] + 2)
        return Found(found[:, :-2].astype(np.int64), found[:, -2], found[:, -1])

    @cached_property
    def _problem(self) -> tuple[Any, Floats, Integers, Integers, Any, Any]:
        trees, nodes = self.trees, self.trees.nodes
        values = self.direction @ trees.weights / trees.divisor
        roots = trees.roots[np.abs(self.direction) @ trees.sizes > 0]
        tabled = np.isin(trees.inputs, nodes.place[nodes.table >= 0])
        return trees.packed, values, roots, trees.starts, trees.tables, tabled

    def _score(self, own: Floats) -> Floats:
        return self.trees.value(own) @ self.direction
