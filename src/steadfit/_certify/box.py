"""The adversary under linf: each cell ranges over its own set, so the terms' rises add up."""

from functools import cached_property

import numpy as np

from steadfit._certify.adversary import Adversary
from steadfit._model.terms import CACHED, EPS, Term
from steadfit._threat import CellSets
from steadfit._types import Floats, Integers, Mask, Matrix


class BoxAdversary(Adversary):
    @cached_property
    def _terms(self) -> list[tuple[Term, CellSets]]:
        """Those that it can move, each with its cells' sets."""
        sets = self.threat.sets
        others = [term for term in self.model.terms[1:] if self._open[term.columns].any()]
        terms = [self.lines, *(term.along(self.direction) for term in others)]
        return [(term, sets.take(term.columns)) for term in terms]

    @cached_property
    def places(self) -> Integers:
        return np.concatenate([term.places for term, _ in self._terms])

    @cached_property
    def parts(self) -> Floats:
        rises = np.concatenate([term.largest_rises(sets) for term, sets in self._terms])
        # Unlike a number, a yes or no cannot arrive beyond its limits.
        flags = np.flatnonzero(~self.model.encoding.continuous[self.lines.columns])
        rises[flags] = np.minimum(rises[flags], np.abs(self.lines.weights[0, flags]))
        return np.where(self._chosen(rises), rises, 0)

    @cached_property
    def max_shift(self) -> float:
        return self._safety * float(self.parts.sum())

    @property
    def half_widths(self) -> Floats:
        sets = self._terms[0][1]
        furthest = np.fmax(np.abs(sets.limits), np.abs(self.lines.fill))
        return np.where(np.isinf(sets.floor), furthest, sets.floor).max(axis=0)

    @cached_property
    def is_linear(self) -> bool:
        return len(self._terms) == 1 and not self.lines.clips

    @cached_property
    def is_uniform(self) -> bool:
        return self.is_linear and not self._terms[0][1].share.any()

    def parts_of(self, cells: Matrix) -> Floats:
        rises = self._rises(cells, 1.0)
        return np.where(self._chosen(rises), rises, 0)

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        owns = [(term, term.own(cells), sets) for term, sets in self._terms]
        old = np.hstack([own for _, own, _ in owns])
        new = np.hstack([term.worst_cells(own, sets) for term, own, sets in owns])
        return old, np.where(self.parts_of(cells) > 0, new, old) if self._spared else new

    def _rises(self, cells: Matrix, multiple: Floats | float) -> Floats:
        rises = [term.rises(term.own(cells), sets, multiple) for term, sets in self._terms]
        return np.hstack(rises) if len(rises) > 1 else rises[0]

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        if len(self._terms) > CACHED and isinstance(cells, np.ndarray):
            cells = np.asfortranarray(cells)  # they take their columns one by one
        if not self._spared:
            totals = (
                term.total_rise(term.own(cells), sets, multiple) for term, sets in self._terms
            )
            return self._safety * np.add.reduce(list(totals))
        rises = self._rises(cells, multiple)
        if self.threat.at_most == 1:
            return self._safety * rises.max(axis=1)
        rises.partition(self._spared, axis=1)
        return rises[:, self._spared :] @ np.full(rises.shape[1] - self._spared, self._safety)

    def _chosen(self, rises: Floats) -> Mask:
        """The largest along the last axis, as many as may change."""
        chosen = np.ones(rises.shape, bool)
        np.put_along_axis(chosen, rises.argsort(kind="stable")[..., : self._spared], False, axis=-1)
        return chosen

    @cached_property
    def _spared(self) -> int:
        """How many of its columns must stay as they are, in any one row."""
        return max(len(self.places) - (self.threat.at_most or len(self.places)), 0)

    @property
    def _safety(self) -> float:
        return 1 + 4 * (len(self.places) + 4) * EPS
