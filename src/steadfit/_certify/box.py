"""The adversary under linf: each cell ranges over its own set, so separate inputs' gains add up."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from steadfit._certify.adversary import Adversary
from steadfit._certify.forest import Forest, best_split
from steadfit._certify.groups import Category, Choice, Group, OneInput, Quantity
from steadfit._certify.straight import Straight
from steadfit._data.columns import Text
from steadfit._data.inputs import CACHED
from steadfit._terms import Pair, Term
from steadfit._terms.base import columns_of
from steadfit._terms.traced import any_traced
from steadfit._types import EPS, Floats, Integers, Mask, Matrix


class BoxAdversary(Adversary):
    """`at_most` counts inputs, however many terms read them."""

    @cached_property
    def _parts(self) -> tuple[list[Group], Forest | None]:
        model, threat, is_open = self.model, self.threat, self.threat.moves | self.unforeseen
        pairs = [term for term in model.terms if isinstance(term, Pair)]
        pairs = [pair.along(self.direction) for pair in pairs if is_open[pair.inputs].any()]
        joined = sorted({place for pair in pairs for place in pair.inputs.tolist()})
        is_open[joined] = True
        lines, terms = model.lines.along(self.direction), defaultdict(list)
        for term in model.terms[1:]:
            if len(term.inputs) == 1 and is_open[term.inputs[0]]:
                terms[int(term.inputs[0])].append(term.along(self.direction))
        # The closed form knows only intervals, all of which count as changes.
        plain = ~(self.unforeseen | threat.blank | (threat.moves & (threat.free is not None)))
        apart = ~plain[lines.inputs] | np.isin(lines.inputs, [*terms, *joined])
        for at in np.flatnonzero(apart):
            terms[int(lines.inputs[at])].append(lines.only(np.array([at])))
        lines = lines.only(~apart & threat.moves[lines.inputs] & (lines.weights[0] != 0))
        flags, has_gaps = ~model.encoding.continuous[lines.inputs], self.gaps[lines.inputs].any()
        straight = Straight(lines, threat, flags, has_gaps=bool(has_gaps))
        nodes = {place: self._group(place, terms.pop(place)) for place in joined}
        forest = Forest(nodes, pairs, threat.budget) if pairs else None
        return [straight, *(self._group(*each) for each in terms.items())], forest

    @property
    def groups(self) -> list[Group]:
        """Of the inputs that it may change and that no pair reads. The straight ones come first."""
        return self._parts[0]

    @property
    def forest(self) -> Forest | None:
        """Of the others."""
        return self._parts[1]

    def _group(self, place: int, terms: list[Term]) -> OneInput:
        encoding, places = self.model.encoding, np.array([place])
        extent = encoding.extents[:, place] if self.unforeseen[place] else None
        column, sets, free = encoding.inputs[place], self.threat.take(places), self.threat.free
        if isinstance(column, Text):
            return Category(places, terms, sets, extent, empty=column.empty)
        return Quantity(places, terms, sets, extent, free and free.take(places))

    @property
    def _all(self) -> list[Group | Forest]:
        return [*self.groups, self.forest] if self.forest else [*self.groups]

    @cached_property
    def places(self) -> Integers:
        return np.concatenate([each.places for each in self._all])

    @cached_property
    def parts(self) -> Floats:
        gains = np.concatenate([each.largest_gains() for each in self._all])
        free = np.zeros(len(self.threat.moves))
        if (tolerated := self.threat.free) is not None:
            within = replace(self, threat=tolerated)
            free[within.places] = within.parts
        with np.errstate(invalid="ignore"):
            extra = np.nan_to_num(gains - free[self.places], nan=0.0)
        return np.where(_largest(extra, self.threat.budget or len(gains)), gains, free[self.places])

    @cached_property
    def max_shift(self) -> float:
        return self._safety * float(self.parts.sum())

    @cached_property
    def is_linear(self) -> bool:
        return self.is_straight and not self._straight.lines.clips

    @cached_property
    def is_uniform(self) -> bool:
        return self.is_linear and not self._straight.threat.share.any()

    @property
    def is_exact(self) -> bool:
        """A step may lie within the rounding of a set's end."""
        return not any_traced(self.model.terms)

    @property
    def is_straight(self) -> bool:
        return len(self._all) == 1

    def parts_of(self, cells: Matrix) -> Floats:
        free, paid = gains = self._gains(cells, 1.0)
        chosen, changes = self._shared_out(cells, gains)
        parts = np.where(chosen, paid, 0 if free is None else free)
        if not self.forest:
            return parts
        own = columns_of(cells, self.forest.places)
        return np.hstack([parts, self.forest.parts(own, self.forest.worst_cells(own, changes))])

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        choices = [group.worst_cells(columns_of(cells, group.places)) for group in self.groups]
        kept, worst = map(np.hstack, zip(*choices, strict=True))
        changes = np.zeros(len(worst), np.int64)
        if self.threat.budget:
            chosen, changes = self._shared_out(cells, self._gains(cells, 1.0))
            worst = np.where(chosen, worst, kept)
        if self.forest:
            joined = self.forest.worst_cells(columns_of(cells, self.forest.places), changes)
            worst = np.hstack([worst, joined])
        return columns_of(cells, self.places), worst

    @property
    def _straight(self) -> Straight:
        return cast(Straight, self.groups[0])

    def _gains(self, cells: Matrix, multiple: Floats | float) -> Choice:
        each = [group.gains(columns_of(cells, group.places), multiple) for group in self.groups]
        if len(each) == 1:
            return each[0]
        paid = np.hstack([choice.paid for choice in each])
        if all(choice.free is None for choice in each):
            return Choice(None, paid)
        return Choice(np.hstack([0 * c.paid if c.free is None else c.free for c in each]), paid)

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        if len(self.groups) > CACHED and isinstance(cells, np.ndarray):
            cells = np.asfortranarray(cells)  # they take their columns one by one
        budget, joined = self.threat.budget, self._forest_gains(cells, multiple)
        if budget is None:
            totals = (g.total_gain(columns_of(cells, g.places), multiple) for g in self.groups)
            return self._safety * sum(totals, joined[:, 0])
        free, extra = self._gains(cells, multiple)
        total: Floats | float = 0.0
        if free is not None:
            total, extra = free.sum(axis=1), extra - free
        if self.forest:
            alone = _running_totals(extra, budget)
            return self._safety * (
                total + (joined + alone[:, ::-1][:, : joined.shape[1]]).max(axis=1)
            )
        if budget == 1:
            return self._safety * (total + extra.max(axis=1, initial=0))
        if (spared := extra.shape[1] - budget) > 0:
            extra.partition(spared, axis=1)
            extra = extra[:, spared:]
        return self._safety * (total + extra @ np.ones(extra.shape[1]))

    def _forest_gains(self, cells: Matrix, multiple: Floats | float) -> Floats:
        if not self.forest:
            return np.zeros((cells.shape[0], 1))
        return self.forest.gains(columns_of(cells, self.forest.places), multiple)

    def _shared_out(self, cells: Matrix, gains: Choice) -> tuple[Mask, Integers]:
        """Which of the groups' cells change, and how many changes are left to the forest."""
        extra = gains.paid if gains.free is None else gains.paid - gains.free
        changes = np.zeros(len(extra), np.int64)
        if (budget := self.threat.budget) is None:
            return extra > 0, changes
        if self.forest:
            alone = _running_totals(extra, budget)
            changes = best_split(self._forest_gains(cells, 1.0), alone, changes + budget)
        return _largest(extra, budget - changes[:, None]) & (extra > 0), changes

    @property
    def _safety(self) -> float:
        return 1 + 4 * (len(self.places) + 4) * EPS


def _largest(gains: Floats, count: Integers | int) -> Mask:
    """That many of the largest along the last axis."""
    ranks = gains.argsort(kind="stable").argsort()
    return ranks >= gains.shape[-1] - count


def _running_totals(gains: Floats, most: int) -> Floats:
    """For each row, the sum of its 0, 1... `most` largest."""
    falling = np.sort(gains, axis=1)[:, ::-1][:, :most]
    return np.pad(falling, ((0, 0), (1, most - falling.shape[1]))).cumsum(axis=1)
