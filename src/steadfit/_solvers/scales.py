"""What the best constant model says of the size of things."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit._rows import Batch
from steadfit._solvers.solution import Problem
from steadfit._types import Floats
from steadfit.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Scales:
    constant: Floats  # one for each score; 0 without an intercept
    loss: float
    curvature: float  # the loss's mean second derivative
    # Whether it has none, being two lines that meet at the target. The curvature is then that of
    # a squared error with the same mean and the same mean square of its slopes.
    is_kinked: bool
    n_rows: float  # how many observations
    total_weight: float

    @classmethod
    def of(cls, problem: Problem) -> Self:
        loss, total = problem.loss, problem.moments.total_weight
        with np.errstate(divide="ignore"):
            constant = loss.best_constant(problem.rows)
        if not np.isfinite(constant).all():
            raise InputError("Every target is 0, which no mean of the form exp(score) can fit.")
        constant = constant * problem.fit_intercept

        def measure(batch: Batch) -> Floats:
            y, weight, count = batch.y, batch.weight, np.count_nonzero(batch.weight)
            if loss.n_classes:  # a class's rows are all alike
                weight = np.bincount(y.astype(np.int64), weight, loss.n_classes).astype(np.float64)
                y = np.arange(loss.n_classes, dtype=np.float64)
            offset = np.zeros(len(y)) if batch.offset is None else batch.offset
            scores, shape = loss.squeeze(offset[:, None] + constant), (len(y), loss.n_scores)
            second = loss.hessian(y, scores).reshape(*shape, loss.n_scores)
            squares = np.square(loss.gradient(y, scores)).reshape(shape).mean(axis=1)
            parts = loss.value(y, scores), np.einsum("iaa->i", second) / loss.n_scores, squares
            return np.array([*(weight @ part for part in parts), count])

        value, curvature, square, count = problem.rows.sum(measure).tolist()
        mean = value / total or 1.0
        scale = curvature / total or square / total / (2 * mean) or 1.0
        return cls(constant, mean, scale, not curvature, max(total, count), total)
