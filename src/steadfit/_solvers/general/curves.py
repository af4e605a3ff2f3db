"""The basis of curves: a ramp from 0 to 1 across each piece, and a weight for an empty cell."""

from collections.abc import Sequence

import numpy as np

from steadfit._design.linalg import dense_columns
from steadfit._solvers.general.bases import Basis, Summand
from steadfit._solvers.general.kinks import Interval, Kink
from steadfit._solvers.general.knots import Knots, find_pieces
from steadfit._solvers.general.operators import Ramps, Repeated
from steadfit._solvers.rare_values import LONE_RIDGE
from steadfit._solvers.scales import Scales
from steadfit._solvers.solution import Problem
from steadfit._terms import Curve, Term
from steadfit._threat import Threat
from steadfit._types import Floats, Mask, Matrix

# The ridge on a curve's standardised ramps weighs as much as this many rows,
RIDGE_ROWS = 50.0
# but for this share of the curve's straight line.
FREE_LINE = 0.98


class CurvesBasis(Basis):
    """Curves with as many pieces each, of which all or none have empty cells.

    An attack moves each ramp by itself, which is exact where a curve is monotone.
    """

    def __init__(
        self, problem: Problem, threat: Threat, curves: Sequence[Knots], scales: Scales
    ) -> None:
        self.inputs = np.array([curve.place for curve in curves])
        self._knots = np.array([curve.knots for curve in curves])
        self._is_aimed = threat.toward is not None
        self._sets, self._clips = threat.take(self.inputs), problem.clips[:, self.inputs].T
        n_curves, n_pieces = len(curves), self._knots.shape[1] - 1
        self._is_ramp = np.arange(n_pieces + bool(curves[0].empty)) < n_pieces
        each = len(self._is_ramp)
        self.size, self.n_stored = (
            n_curves * each,
            2 * n_curves * (1 + bool(self._sets.moves.any())),
        )

        centre = np.array([curve.mean for curve in curves])
        if not problem.fit_intercept:
            centre = np.clip(-self._knots[:, :-1] / np.diff(self._knots), 0, 1)
        self._starts = np.zeros((n_curves, each, each))
        self._starts[:, :n_pieces, :n_pieces] = np.tri(n_pieces, k=-1) - centre[:, None]
        spread = np.array([np.append(curve.scale, curve.empty**0.5)[:each] for curve in curves])
        self.spread = np.where(spread > 1e-7, spread, 1.0).ravel()
        self.magnitude = np.full(self.size, 2.0)
        self.ridge = np.array([_ridge(problem, curve, scales)[:each, :each] for curve in curves])
        self._sign = np.outer(problem.signs[self.inputs], self._is_ramp).ravel()
        self.n_cells = n_curves * bool(threat.budget and self._sets.moves.any())
        self.owner = np.repeat(np.arange(n_curves), each) * bool(self.n_cells)

    def kinks(self) -> list[Kink]:
        attacked = np.where(self._is_ramp, self._sets.moves[:, None], self._sets.is_any[:, None])
        return [Interval.of(self.first, attacked.ravel(), self._sign)]

    def summands(self, cells: Matrix) -> list[Summand]:
        cells, sets, at = dense_columns(cells, self.inputs), self._sets, self.features
        if not sets.moves.any():
            return [Summand(self._ramps(cells), at)]
        summands, paid = [], self.paid(0, self.n_cells) if self.n_cells else None
        if paid:
            own = self._ramps(cells)
            summands += [Summand(own, at), Summand(own, at, -1, 0, paid)]
        elif self._is_aimed:
            summands.append(Summand(self._ramps(cells), at, when=False))
        # A ramp that climbs is worst at the cell's high end, and one that falls at its low end.
        low, high = map(self._ramps, sets.ends(cells))
        summands += [
            Summand(high, at, 0.5, 0.5, paid, True),
            Summand(low, at, 0.5, -0.5, paid, True),
        ]
        # Under "any", a gap may be filled and any cell may be emptied. Both are charged.
        if (emptied := np.outer(sets.is_any, ~self._is_ramp).ravel()).any():
            if paid:
                gaps = self._ramps(np.full(cells.shape, np.nan), sets.is_any)
                summands.append(Summand(gaps, at, 0.5, 0.5, paid))
            else:
                summands.append(Summand(Repeated(emptied * 1.0), at, 0.5, 0.5, when=True))
        return summands

    def terms(self, weights: Floats) -> list[Term]:
        weights = weights.reshape(len(weights), len(self.inputs), -1).swapaxes(0, 1)
        terms: list[Term] = []
        for at, own in enumerate(weights):
            climbed = np.pad(own[:, self._is_ramp].cumsum(axis=1), ((0, 0), (1, 0)))
            values = climbed + (own @ self._starts[at, 0])[:, None]
            missing = own[:, ~self._is_ramp].sum(axis=1)
            curve = Curve.through(self.inputs[at], self._knots[at], values, missing)
            terms.append(curve.within(self._clips[at]))
        return terms

    def _ramps(self, cells: Floats, gap: Mask | float = 1.0) -> Ramps:
        pieces, fractions = find_pieces(cells, self._knots)
        if has_gaps := not self._is_ramp.all():
            empty = np.isnan(cells)
            pieces[empty], fractions = len(self._is_ramp) - 1, np.where(empty, gap, fractions)
        return Ramps(pieces, fractions, self._starts, has_gaps)


def _ridge(problem: Problem, curve: Knots, scales: Scales) -> Floats:
    """On its ramps and, last, on the weight of an empty cell."""
    # A numeric target's loss has units, which its curvature carries over to the ridge.
    per_row = (1.0 if problem.loss.n_classes else scales.curvature) / scales.n_rows
    stiffness, widths = RIDGE_ROWS * per_row, np.diff(curve.knots) / np.ptp(curve.knots)
    line = curve.scale * widths
    line /= np.linalg.norm(line) or 1.0
    ramps = (stiffness + problem.alpha) * np.eye(len(line))
    ramps -= stiffness * FREE_LINE * np.outer(line, line)
    ramps *= np.outer(curve.scale, curve.scale)
    # Standardising spares a curve that only a few rows climb, so it gets their ridge.
    ramps += np.diag(LONE_RIDGE * min(problem.loss.n_scores, 2) * per_row * curve.is_thin / widths)
    # At least one row's worth more, so that a lone empty cell is not fitted exactly.
    rare = np.broadcast_to(problem.rare_ridge, problem.encoding.width)
    lone = max(per_row, rare[problem.encoding.starts[curve.place]])
    ridge = np.pad(ramps, (0, 1))
    ridge[-1, -1] = (stiffness + problem.alpha) * curve.empty * (1 - curve.empty) + lone
    return ridge
