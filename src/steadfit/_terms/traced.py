"""The term of a column that another library's model bins, bends or maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import numpy as np
from numpy.polynomial import chebyshev

from steadfit._data.columns import Column
from steadfit._terms.base import Effect, Term
from steadfit._types import Floats, Integers, Matrix
from steadfit.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Traced(Term):
    """A Chebyshev series on each piece, and flat after it until the next.

    Each piece's weights are its coefficients and then a bound on its error. The last weight is an
    empty cell's, or NaN if that is refused.
    """

    kind = "curve"

    low: Floats  # each piece's first cell
    high: Floats  # and its last
    grain: float  # the relative rounding of the model that was traced

    @property
    def pieces(self) -> Floats:
        """scores × weights × pieces"""
        return self.weights[:, :-1].reshape(len(self.weights), -1, len(self.low))

    def value(self, own: Floats) -> Floats:
        at = self._piece_of(own[:, 0])
        low, high = self.low[at], self.high[at]
        along = (own[:, 0].clip(low, high) - low) / np.where(high > low, high - low, 1)
        sums = [chebyshev.chebval(2 * along - 1, s[:-1, at], tensor=False) for s in self.pieces]
        return np.where(np.isnan(own), self.weights[:, -1], np.transpose(sums))

    def magnitude(self, cells: Matrix) -> Floats:
        """Rounding is reckoned as at least 16 grains of this, which covers the error twice."""
        own = self.own(cells)
        errors = np.abs(self.pieces[:, -1, self._piece_of(own[:, 0])]).T * ~np.isnan(own)
        return np.abs(self.value(own)) + errors / (8 * self.grain)

    def along(self, direction: Floats) -> Self:
        """Raised by its error, so that it bounds the model wherever an attack may go."""
        pieces = np.tensordot(direction, self.pieces, 1)
        pieces[-1] = np.abs(direction) @ np.abs(self.pieces[:, -1])
        pieces[0] += pieces[-1]
        return replace(self, weights=np.append(pieces, direction @ self.weights[:, -1])[None])

    def turns(self, place: int) -> Floats:
        """Where a piece starts, where it ends in a step, and where its slope is 0."""
        (pieces,) = self.pieces
        first, last = (self.value(ends[:, None])[:, 0] for ends in (self.low, self.high))
        errors, slopes = np.abs(pieces[-1]), chebyshev.chebder(pieces[:-1])
        steps = np.abs(first[1:] - last[:-1]) > 2 * (errors[1:] + errors[:-1])
        found = [self.low, self.high[np.append(steps, True)]]
        may_turn = np.abs(slopes[0]) <= np.abs(slopes[1:]).sum(axis=0)
        for at in np.flatnonzero(may_turn & (np.abs(pieces[1:-1]).sum(axis=0) > errors)):
            roots = chebyshev.chebroots(chebyshev.chebtrim(slopes[:, at], errors[at] / 64))
            roots = roots.real[(np.abs(roots.imag) < 0.01) & (np.abs(roots.real) < 1)]
            found.append(self.low[at] + (roots + 1) / 2 * (self.high[at] - self.low[at]))
        turns = np.unique(np.concatenate(found))
        changes = np.diff(self.value(turns[:, None])[:, 0]) != 0
        return turns[np.append(changes, True) | np.append(True, changes)]

    def counts_as(self, place: int) -> Floats | None:
        return self.weights[:1, -1] if np.isnan(self.weights[0, -1]) else None

    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        place, whole = int(self.inputs[0]), np.array([-np.inf, np.inf])
        used = float(np.nan_to_num(self.weights).any())
        return [Effect(self, 0, place, columns[place].name, used, None, whole)]

    def expression(self) -> NoReturn:
        raise InputError("Another library's model cannot be exported. Use that library.")

    def check(self, columns: Sequence[Column]) -> NoReturn:
        raise ValueError("no model file holds another library's curve")

    def _piece_of(self, cells: Floats) -> Integers:
        return np.maximum(self.low.searchsorted(cells, "right") - 1, 0)


def any_traced(terms: Sequence[object]) -> bool:
    return any(isinstance(term, Traced) for term in terms)
