"""The adversaries of rows with an empty cell in a column that had none in training.

The fit learnt nothing of such a cell, so it may stand for any value in the training range. Choosing
that value is no change to the row: it costs none of the threat, which then applies on top.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from steadfit._certify.ball import BallAdversary
from steadfit._certify.box import BoxAdversary
from steadfit._threat import LinfNorm, Threat
from steadfit._types import Floats, Integers, Mask, Matrix


class BoxWithGaps(BoxAdversary):
    is_linear = is_uniform = False

    @cached_property
    def _open(self) -> Mask:
        return self.threat.sets.moves | self.model.encoding.is_complete

    def parts_of(self, cells: Matrix, multiple: Floats | float = 1.0) -> Floats:
        free, paid = self._gains(cells, multiple).max(axis=1)
        return np.where(self._chosen(paid - free), paid, free)

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        free, paid = self._gains(cells, 1.0)
        chosen = self._chosen(paid.max(axis=0) - free.max(axis=0)) & (paid > free).any(axis=0)
        starts = self._starts(cells)
        moved = [
            [term.worst_cells(start, sets) for start in each]
            for (term, sets), each in zip(self._terms, starts, strict=True)
        ]
        tried = np.where(chosen, np.concatenate(moved, axis=-1), np.concatenate(starts, axis=-1))
        gains = np.where(chosen, paid, free)
        new = np.take_along_axis(tried, gains.argmax(axis=0)[None], axis=0)[0]
        old = np.hstack([term.own(cells) for term, _ in self._terms])
        return old, np.where(gains.max(axis=0) > 0, new, old)

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        return self._safety * self.parts_of(cells, multiple).sum(axis=1)

    def _starts(self, cells: Matrix) -> list[Floats]:
        """For each term, its cells with each of the stand-ins in their gaps."""
        owns = [(term.own(cells), term.stand_ins(sets)) for term, sets in self._terms]
        return [np.where(np.isnan(own), stand_ins[:, None], own) for own, stand_ins in owns]

    def _gains(self, cells: Matrix, multiple: Floats | float) -> Floats:
        """What each stand-in adds to the score: as it is, and under attack."""
        gains = []
        for (term, sets), starts in zip(self._terms, self._starts(cells), strict=True):
            free = np.array([term.parts(start) for start in starts])
            free -= free[0]
            gains.append([free, free + [term.rises(start, sets, multiple) for start in starts]])
        return np.concatenate(gains, axis=-1)


class BallWithGaps(BallAdversary):
    """A line is monotone, so its best stand-in is the same whatever follows."""

    is_linear = False

    @cached_property
    def places(self) -> Integers:
        return np.union1d(self.lines.places, self._filler.places)

    def parts_of(self, cells: Matrix) -> Floats:
        parts = np.zeros((cells.shape[0], len(self.places)))
        parts[:, self.places.searchsorted(self.lines.places)] = self.parts
        parts[:, self.places.searchsorted(self._filler.places)] += self._filler.parts_of(cells)
        return parts

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        old, new = _dense(cells), self._filled(cells)
        new[:, self.lines.places] = super().worst_cells(new)[1]
        return old[:, self.places], new[:, self.places]

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        rise = self._filler.rise(cells)
        multiples = np.broadcast_to(np.ravel(multiple), len(rise))
        return rise + self._ball.rise(self._filled(cells), None, multiples)

    def _filled(self, cells: Matrix) -> Floats:
        filled, lines = _dense(cells), self.lines
        filled[:, self._filler.places] = self._filler.worst_cells(cells)[1]
        filled[:, lines.places] = lines.filled(lines.own(filled))
        return filled

    @cached_property
    def _ball(self) -> BallAdversary:
        return BallAdversary(self.model, self.threat, self.direction)

    @cached_property
    def _filler(self) -> BoxWithGaps:
        exact = Threat(0 * self.threat.radius, LinfNorm(), limits=self.threat.limits)
        return BoxWithGaps(self.model, exact, self.direction)


def _dense(cells: Matrix) -> Floats:
    return np.array(cells.toarray() if sparse.issparse(cells) else cells, np.float64)
