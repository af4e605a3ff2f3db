"""The adversary under any other norm: the straight columns share one allowance."""

from functools import cached_property

import numpy as np

from steadfit._certify.adversary import Adversary
from steadfit._certify.box import BoxAdversary
from steadfit._certify.clipping import best_clipped_moves
from steadfit._certify.groups import inward
from steadfit._certify.straight import within_limits
from steadfit._terms import Lines
from steadfit._terms.base import columns_of
from steadfit._threat import Ball
from steadfit._types import EPS, Floats, Integers, Matrix


class BallAdversary(Adversary):
    """Unforeseen gaps are filled first. A line is monotone, so that loses nothing."""

    @cached_property
    def ball(self) -> Ball:
        return self.threat.ball()

    @cached_property
    def lines(self) -> Lines:
        """Those that are worth moving."""
        lines = self.model.lines.along(self.direction)
        # Under a matrix, moving one column can let another go further.
        useful = (lines.weights[0] != 0) | (self.ball.matrix is not None)
        lines = lines.only(useful & self.threat.moves[lines.inputs])
        return within_limits(lines, self.threat.take(lines.inputs))

    @cached_property
    def places(self) -> Integers:
        filled = np.flatnonzero(self.unforeseen)
        return np.append(self.lines.inputs, np.setdiff1d(filled, self.lines.inputs))

    @cached_property
    def max_shift(self) -> float:
        if not self.lines.clips or self.ball.factor is None:
            return self._unclipped_shift
        # Clipping may undo any part of one column's move, and so break a cancellation.
        square = self._gains @ np.abs(self.ball.inverse) @ self._gains
        return self._safety * float(np.sqrt(square))

    @property
    def parts(self) -> Floats:
        moved = self.lines.weights[0] * self._free_move
        return np.pad(moved, (0, len(self.places) - len(moved)))

    @property
    def is_linear(self) -> bool:
        return not (self.lines.clips or self._filler)

    @property
    def is_exact(self) -> bool:
        return not self.lines.clips

    def parts_of(self, cells: Matrix) -> Floats:
        parts = np.tile(self.parts, (cells.shape[0], 1))
        if self._filler:
            parts[:, self._filled_at] += self._filler.parts_of(cells)
        return parts

    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        new, start = self._starts(cells)
        moves, sets = self._free_move, self.threat.take(self.lines.inputs)
        if self.lines.clips and self.ball.matrix is None:
            moves = self._best_moves(start, 1.0)[1]
        elif sets.has_limits.any():  # to cut one move short could leave the ellipsoid
            free, cut = start + moves, sets.kept_within(start, start + moves)
            shares = np.divide(cut - start, moves, out=np.ones_like(start), where=cut != free)
            moves = moves * shares.min(axis=1, keepdims=True)
        moved = inward(start, sets.kept_within(start, start + moves), moves)
        np.copyto(new[:, : start.shape[1]], moved, where=moved != start)
        return columns_of(cells, self.places), new

    def _starts(self, cells: Matrix) -> tuple[Floats, Floats]:
        """Its cells with the worst in each unforeseen gap; and as the lines read them."""
        own = np.array(columns_of(cells, self.places))
        if self._filler:
            own[:, self._filled_at] = self._filler.worst_cells(cells)[1]
        straight = own[:, : len(self.lines.inputs)]
        return own, self.lines.filled(straight) if self.gaps.any() else straight.copy()

    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats:
        rise = self._ball_rise(self._starts(cells)[1], multiple)
        return rise + self._filler.rise(cells) if self._filler else rise

    def _ball_rise(self, own: Floats, multiple: Floats | float) -> Floats:
        if not self.lines.clips:
            return np.ravel(multiple) * np.full(len(own), self.max_shift)
        if self.ball.matrix is None:
            return self._safety * np.ravel(multiple) * self._best_moves(own, multiple)[0]
        # Under a matrix: no more than at the worst corner of the box around the threat.
        (gap, slack), widths = self._distances(own), multiple * self._half_widths
        rise = self._safety * np.clip(widths - gap, 0, slack) @ np.abs(self.lines.weights[0])
        low, high = self.lines.clip
        unclipped = (np.minimum(own - low, high - own) >= widths).all(axis=1)
        shift = np.where(unclipped, self._unclipped_shift, self.max_shift)
        return np.minimum(rise, np.ravel(multiple) * shift)

    def _best_moves(self, own: Floats, multiple: Floats | float) -> tuple[Floats, Floats]:
        (gap, slack), widths = self._distances(own), multiple * self._half_widths
        rise, steps = best_clipped_moves(self._gains, gap / widths, slack / widths, self.ball.norm)
        return rise, np.sign(self.lines.weights[0]) * steps * widths

    def _distances(self, own: Floats) -> tuple[Floats, Floats]:
        """Going the way that raises the score: how far each cell is from the range that it is
        clipped to, and how far it can then go within it."""
        (low, high), upward = self.lines.clip, self.lines.weights[0] > 0
        inside = np.clip(own, low, high)
        gap = np.maximum(np.where(upward, low - own, own - high), 0)
        return gap, np.where(upward, high - inside, inside - low)

    @cached_property
    def _filler(self) -> BoxAdversary | None:
        if not self.unforeseen.any():
            return None
        return BoxAdversary(self.model, self.threat.still(), self.direction, self.gaps)

    @cached_property
    def _filled_at(self) -> Integers:
        """Where the filler's places are among its own."""
        assert self._filler
        order = self.places.argsort()
        return order[self.places.searchsorted(self._filler.places, sorter=order)]

    @property
    def _half_widths(self) -> Floats:
        return self.ball.half_widths[self.lines.inputs]

    @cached_property
    def _gains(self) -> Floats:
        return np.abs(self.lines.weights[0]) * self.ball.radius[self.lines.inputs]

    @cached_property
    def _slopes(self) -> Floats:
        """By input."""
        slopes = np.zeros(len(self.ball.radius))
        slopes[self.lines.inputs] = self.lines.weights[0]
        return slopes

    @cached_property
    def _free_move(self) -> Floats:
        return self.ball.worst_perturbation(self._slopes)[self.lines.inputs]

    @cached_property
    def _unclipped_shift(self) -> float:
        return self._safety * self.ball.max_shift(self._slopes)

    @cached_property
    def _safety(self) -> float:
        """1 plus a bound on the relative error of a dual norm, as computed."""
        factor, condition = self.ball.factor, 1.0
        if factor is not None:
            scales = np.linalg.norm(factor, axis=1)
            condition = np.linalg.norm(self.ball.inverse * np.outer(scales, scales), 1) * len(
                factor
            )
        return 1 + 4 * (len(self.lines.inputs) + 4) * EPS * float(condition)
