"""The objective on the whole table: each evaluation is one pass."""

from typing import NamedTuple

import numpy as np

from steadfit._design.centred import CentredBlock, CentredRows
from steadfit._solvers.smooth.coordinates import Coordinates
from steadfit._solvers.smooth.curvature import Curvature, MatrixCurvature, ProductCurvature
from steadfit._solvers.smooth.loss import LossSums, ScoredBlock
from steadfit._solvers.solution import Problem, Solution
from steadfit._threat import Ball
from steadfit._types import Floats


class Evaluation(NamedTuple):
    x: Floats
    value: float
    gradient: Floats
    sums: LossSums
    curvature: Curvature | None


class LogisticObjective:
    """Its Hessian is kept `as_matrix`, or else known by its products."""

    def __init__(self, problem: Problem, threat: Ball, *, as_matrix: bool) -> None:
        self.rows = CentredRows(
            problem.rows, problem.moments, fit_intercept=problem.fit_intercept, centre_y=False
        )
        self.space = Coordinates(self.rows, threat, problem.loss.n_classes, problem.ridge)
        self._loss, self.as_matrix = problem.loss, as_matrix

    def start(self, solution: Solution | None) -> Floats:
        """The point of an earlier fit or, in one pass, of the best constant model."""
        space, loss = self.space, self._loss
        raw = np.zeros((loss.n_scores, space.shape[1]))
        if solution:
            raw[:, :-1] = solution.coef
            raw[:, -1] = solution.intercept + solution.coef @ self.rows.centre
        else:
            raw[:, -1] = loss.best_constant(
                self.rows.sum(lambda b: loss.constant_sums(b.y, b.weight))
            )
        return space.with_shifts(space.contrasts.from_classes(raw) * space.from_raw)

    def model(self, x: Floats) -> tuple[Floats, Floats]:
        """The coefficients and intercepts in raw units."""
        raw = self.space.contrasts.per_class(self.space.split(x)[0] * self.space.to_raw)
        coef = raw[:, :-1] + 0.0  # no negative zeros
        return coef, (raw[:, -1] - coef.astype(np.longdouble) @ self.rows.centre).astype(np.float64)

    def at(self, x: Floats, *, curved: bool = False) -> Evaluation:
        space, ridge = self.space, self.space.ridge_diagonal

        def with_hessian(block: CentredBlock) -> tuple[LossSums, Floats]:
            scored = ScoredBlock(block, space, x)
            return scored.sums(), scored.hessian()

        curvature: Curvature | None = None
        if not curved:
            sums = self.rows.sum(lambda block: ScoredBlock(block, space, x).sums())
        elif self.as_matrix:
            sums, hessian = self.rows.sum(with_hessian)
            curvature = MatrixCurvature(hessian + np.diag(ridge))
        else:
            scored = self.rows.derive(lambda block: ScoredBlock(block, space, x))
            sums, curvature = scored.sum(ScoredBlock.sums), ProductCurvature(scored, space)
        value = sums.loss + float(ridge @ x**2) / 2
        return Evaluation(x, value, sums.gradient + ridge * x, sums, curvature)
