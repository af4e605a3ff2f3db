"""What one fit of a series hands on to the next."""

from typing import NamedTuple

import numpy as np

from steadfit._design.centred import CentredBlock
from steadfit._solvers.squared.certificate import Proof
from steadfit._solvers.squared.folding import Folded, Point, Scanned
from steadfit._solvers.squared.objective import Objective
from steadfit._solvers.squared.start import Start
from steadfit._types import Floats

# A start is extrapolated by at most this many times the last step.
FARTHEST = 2


class PathFit(NamedTuple):
    """The answer to a subproblem. Unless `checked`, its proof has yet to see it."""

    proof: Proof
    point: Point
    open: CentredBlock
    multiplier: Floats  # of the open rows
    correlation: Floats  # on all columns, from somewhere near
    start_error: float = np.inf  # how far the predictions moved from those of the start
    checked: bool = True

    @classmethod
    def of(cls, proof: Proof, base: Scanned) -> "PathFit":
        return cls(proof, base.point, base.doubtful.block, np.zeros(0), base.folded.correlation)

    def still_holds(self, proof: Proof, tol: float) -> bool:
        """Try it on another objective: what interpolates stays optimal as the radius falls."""
        objective, weights = proof.objective, self.point.weights
        if len(self.open) < objective.rows.n_rows:
            return False
        if not self.open.weight @ np.abs(self.open.residual(weights)) < tol * self.point.shift:
            return False
        point = objective.point(weights)
        multiplier = self.multiplier * (point.shift / self.point.shift) ** 2
        proof.consider(point, Folded.nothing(objective.rows.n_columns), self.open, multiplier)
        return proof.gap <= tol


def next_start(previous: list[PathFit], objective: Objective) -> Start | None:
    """On the line through the last two fits, if the radii follow that line; else at the last."""
    if not previous:
        return None
    threat, older, last = objective.threat, previous[0], previous[-1]
    before, now = (fit.proof.objective.threat.radius.sum() for fit in (older, last))
    ahead = (threat.radius.sum() - now) / (now - before or np.inf)
    weights, error = last.point.weights, np.inf
    if 0 < abs(ahead) <= FARTHEST:
        weights, error = weights + ahead * (weights - older.point.weights), last.start_error
        if threat.norm.order == np.inf:  # a weight that reaches 0 stays there
            weights[:-1][((weights * last.point.weights)[:-1] <= 0) & (threat.radius > 0)] = 0.0
    return Start(weights, last.correlation, error) if threat.max_shift(weights[:-1]) > 0 else None
