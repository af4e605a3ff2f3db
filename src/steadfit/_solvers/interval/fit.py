"""From a problem and its threats to solutions."""

from collections.abc import Sequence

import numpy as np

from steadfit._rows import Batch
from steadfit._solvers.interval.encoded import Encoded
from steadfit._solvers.interval.features import MOST_UNKNOWNS, Features, Scales
from steadfit._solvers.interval.knots import place_knots
from steadfit._solvers.interval.newton import Continuation, Proved
from steadfit._solvers.interval.objective import IntervalObjective
from steadfit._solvers.solution import Problem, Route, Solution
from steadfit._types import Floats
from steadfit.exceptions import InputError


def fit_intervals(problem: Problem, threats: Sequence[Encoded]) -> list[Solution]:
    """Each fit starts from the last. The threats have the same limits, which hold the rows."""
    scales, curved = _scales(problem), np.array(sorted(problem.curved), np.int64)
    n_lines = 1 + problem.rows.n_columns - len(curved)
    room = MOST_UNKNOWNS // max(problem.loss.n_classes - 1, 1) - n_lines
    bends = place_knots(problem, curved, threats[0].sets.limits, scales.n_rows, room)
    solutions: list[Solution] = []
    proved: Proved | None = None
    for threat in threats:
        features = Features(problem, threat, bends, scales)
        if proved:
            last = solutions[-1]
            proved = proved._replace(
                weights=features.weights(last.coef, last.intercept, last.curves)
            )
        proved = Continuation(IntervalObjective(problem.rows, features), problem.tol, proved).run()
        coef, intercept, curves = features.model(proved.weights)
        solutions.append(Solution(coef, intercept, proved.gap, Route.INTERVAL, curves=curves))
    return solutions


def _scales(problem: Problem) -> Scales:
    loss, total = problem.loss, problem.moments.total_weight

    def constant_sums(batch: Batch) -> Floats:
        loss.check_targets(batch.y, batch.index)
        return loss.constant_sums(batch.y, batch.weight, batch.offset)

    with np.errstate(divide="ignore"):
        constant = loss.best_constant(problem.rows.sum(constant_sums))
    if not np.isfinite(constant).all():
        raise InputError("Every target is 0, which no mean of the form exp(score) can fit.")
    constant = constant * problem.fit_intercept

    def measure(batch: Batch) -> Floats:
        offset = np.zeros(len(batch)) if batch.offset is None else batch.offset
        scores = loss.squeeze(offset[:, None] + constant)
        bends = loss.hessian(batch.y, scores).reshape(len(batch), -1)[:, :: loss.n_scores + 1]
        sums = batch.weight @ loss.value(batch.y, scores), batch.weight @ bends.mean(axis=1)
        return np.array([*sums, np.count_nonzero(batch.weight)])

    value, curvature, count = problem.rows.sum(measure)
    return Scales(constant, value / total or 1.0, curvature / total, max(total, count), total)
