"""The adversary under linf: each cell ranges over its own set, so the groups' gains add up."""

from collections import defaultdict
from functools import cached_property
from typing import cast

import numpy as np

from steadfit._certify.adversary import Adversary
from steadfit._certify.groups import Category, Choice, Group, OneInput, Quantity
from steadfit._certify.straight import Straight
from steadfit._data.inputs import CACHED
from steadfit._terms import Term
from steadfit._terms.base import columns_of
from steadfit._types import EPS, Floats, Integers, Mask, Matrix


class BoxAdversary(Adversary):
    """`at_most` counts inputs, however many terms read them."""

    @cached_property
    def groups(self) -> list[Group]:
        """Of the inputs whose cells it may choose. The first is that of the straight ones."""
        model, threat, unforeseen = self.model, self.threat, self.unforeseen
        lines, terms = model.lines.along(self.direction), defaultdict(list)
        for term in model.terms[1:]:
            (place,) = term.inputs.tolist()
            if threat.moves[place] or unforeseen[place]:
                terms[place].append(term.along(self.direction))
        apart = unforeseen[lines.inputs] | np.isin(lines.inputs, list(terms))
        for at in np.flatnonzero(apart):
            terms[int(lines.inputs[at])].append(lines.only(np.array([at])))
        lines = lines.only(~apart & threat.moves[lines.inputs] & (lines.weights[0] != 0))
        flags, has_gaps = ~model.encoding.continuous[lines.inputs], self.gaps[lines.inputs].any()
        straight = Straight(lines, threat, flags, has_gaps=bool(has_gaps))
        return [straight, *(self._group(*each) for each in terms.items())]

    def _group(self, place: int, terms: list[Term]) -> OneInput:
        encoding, places = self.model.encoding, np.array([place])
        extent = encoding.extents[:, place] if self.unforeseen[place] else None
        kind = Category if encoding.is_text[place] else Quantity
        return kind(places, terms, self.threat.take(places), extent)

    @cached_property
    def places(self) -> Integers:
        return np.concatenate([group.places for group in self.groups])

    @cached_property
    def parts(self) -> Floats:
        gains = np.concatenate([group.largest_gains() for group in self.groups])
        return np.where(self._chosen(gains), gains, 0)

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
    def is_straight(self) -> bool:
        return len(self.groups) == 1

    def parts_of(self, cells: Matrix) -> Floats:
        free, paid = self._gains(cells, 1.0)
        free = 0 * paid if free is None else free
        return np.where(self._chosen(paid - free), paid, free)

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        owns = [columns_of(cells, group.places) for group in self.groups]
        choices = [group.worst_cells(own) for group, own in zip(self.groups, owns, strict=True)]
        old, (kept, changed) = np.hstack(owns), map(np.hstack, zip(*choices, strict=True))
        if not self._spared:
            return old, changed
        free, paid = self._gains(cells, 1.0)
        extra = paid if free is None else paid - free
        return old, np.where(self._chosen(extra) & (extra > 0), changed, kept)

    @property
    def _straight(self) -> Straight:
        return cast(Straight, self.groups[0])

    def _gains(self, cells: Matrix, multiple: Floats | float) -> Choice:
        each = [group.gains(columns_of(cells, group.places), multiple) for group in self.groups]
        if len(each) == 1:
            return each[0]
        paid = np.hstack([choice.paid for choice in each])
        if not self.unforeseen.any():
            return Choice(None, paid)
        return Choice(np.hstack([0 * c.paid if c.free is None else c.free for c in each]), paid)

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        if len(self.groups) > CACHED and isinstance(cells, np.ndarray):
            cells = np.asfortranarray(cells)  # they take their columns one by one
        if not self._spared:
            totals = (g.total_gain(columns_of(cells, g.places), multiple) for g in self.groups)
            return self._safety * np.add.reduce(list(totals))
        free, extra = self._gains(cells, multiple)
        total: Floats | float = 0.0
        if free is not None:
            total, extra = free.sum(axis=1), extra - free
        if self.threat.at_most == 1:
            return self._safety * (total + extra.max(axis=1))
        extra.partition(self._spared, axis=1)
        largest = extra[:, self._spared :]
        return self._safety * (total + largest @ np.ones(largest.shape[1]))

    def _chosen(self, gains: Floats) -> Mask:
        """The largest along the last axis, as many as may change."""
        chosen = np.ones(gains.shape, bool)
        np.put_along_axis(chosen, gains.argsort(kind="stable")[..., : self._spared], False, axis=-1)
        return chosen

    @cached_property
    def _spared(self) -> int:
        """How many of its inputs must stay as they are, in any one row."""
        return max(len(self.places) - (self.threat.at_most or len(self.places)), 0)

    @property
    def _safety(self) -> float:
        return 1 + 4 * (len(self.places) + 4) * EPS
