"""The group of the lines whose inputs no other term reads, in closed form and all at once."""

from dataclasses import replace

import numpy as np

from steadfit._certify.groups import Choice, Group, inward
from steadfit._terms import Lines
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Mask


def within_limits(lines: Lines, threat: Threat) -> Lines:
    """Lines of one score that rise as these do if no cell may be moved past its limits."""
    upward, blank = lines.weights[0] > 0, np.where(threat.is_any, lines.fill, np.nan)
    limits = np.fmin(threat.limits[0], blank), np.fmax(threat.limits[1], blank)
    return replace(
        lines, clip=np.where([~upward, upward], np.clip(limits, *lines.clip), lines.clip)
    )


class Straight(Group):
    def __init__(self, lines: Lines, threat: Threat, flags: Mask, *, has_gaps: bool) -> None:
        """`flags` marks the inputs that hold yes or no."""
        self.places, self.threat, self.flags = lines.inputs, threat.take(lines.inputs), flags
        self.lines, self.has_gaps = within_limits(lines, self.threat), has_gaps
        self.weights = lines.weights[0]

    def gains(self, own: Floats, multiple: Floats | float) -> Choice:
        own = self._filled(own)
        if self.lines.clips:
            moves = self._moves(own, multiple)
            return Choice(None, np.multiply(moves, self.weights, out=moves))
        return Choice(None, self._steps(own, np.abs(self.weights), multiple))

    def total_gain(self, own: Floats, multiple: Floats | float) -> Floats:
        own, sizes = self._filled(own), np.abs(self.weights)
        if self.lines.clips:
            return self._moves(own, multiple) @ self.weights
        shares, floors = self._toward(self.threat.share), self._toward(self.threat.floor)
        return np.ravel(multiple) * (np.abs(own) @ (shares * sizes) + floors @ sizes)

    def worst_cells(self, own: Floats) -> Choice:
        start = self._filled(own)
        steps = self._steps(start, np.sign(self.weights), 1.0)
        moved = inward(start, self.threat.kept_within(start, start + steps), steps)
        emptied = self.threat.is_any & ((self.lines.fill - moved) * self.weights > 0)
        return Choice(own, np.where(emptied, np.nan, np.where(moved == start, own, moved)))

    def largest_gains(self) -> Floats:
        share, floor = self._toward(self.threat.share), self._toward(self.threat.floor)
        # Unlike a number, a yes or no cannot arrive beyond its limits.
        widest = np.minimum(np.ptp(self.lines.clip, axis=0), np.where(self.flags, 1, np.inf))
        return np.abs(self.weights) * np.where((share > 0) | np.isinf(floor), widest, floor)

    def _filled(self, own: Floats) -> Floats:
        return self.lines.filled(own) if self.has_gaps else own

    def _toward(self, down_and_up: Floats) -> Floats:
        return np.where(self.weights > 0, down_and_up[1], down_and_up[0])

    def _steps(self, own: Floats, unit: Floats, multiple: Floats | float) -> Floats:
        """How far each cell may go the way that raises the score, times its column's `unit`."""
        share, floor = (
            self._toward(each) * unit for each in (self.threat.share, self.threat.floor)
        )
        if not share.any():
            return np.multiply(floor, multiple, out=np.empty_like(own))
        steps = np.abs(own)  # all in place, since a certificate spends its time here
        steps *= share
        if floor.any():
            steps += floor
        return np.multiply(steps, multiple, out=steps) if np.ndim(multiple) else steps

    def _moves(self, own: Floats, multiple: Floats | float) -> Floats:
        """The part of each step that clipping leaves."""
        moves = self._steps(own, np.sign(self.weights) * (1 + 4 * EPS), multiple)
        moves += own
        return np.subtract(self.lines.clipped(moves, moves), self.lines.clipped(own), out=moves)
