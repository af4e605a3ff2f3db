"""The one way to a robust fit, and the one place that chooses its algorithm."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from steadfit._design.centred import check_dense_size
from steadfit._losses import Squared
from steadfit._rows.threads import serial_blas
from steadfit._solvers.general import fit as general
from steadfit._solvers.solution import Problem, Route, Solution
from steadfit._solvers.squared.regression import fit_path
from steadfit._threat import Ball, Threat

# A sparse table goes matrix-free if a dense subproblem would outgrow both it and this many cells.
DENSE_CELLS = 2**20
# With this many rows for each column, few rows end at their kink.
TALL = 4
# On a tall table with so many levels, the general engine is quicker, since they stay codes.
MANY_LEVELS = 500


class Engine(NamedTuple):
    solves: Callable[[Problem, Sequence[Threat]], bool]
    fit: Callable[[Problem, Sequence[Threat]], list[Solution]]


class _Declined(Exception):
    """An engine finds, early in a fit, that the next one will be quicker."""


def solve(problem: Problem, threats: Sequence[Threat]) -> list[Solution]:
    """One fit per threat, each from the last. Falling multiples of one threat are fastest."""
    for engine in (FAST_PATH, GENERAL):
        if engine.solves(problem, threats):
            with serial_blas(), suppress(_Declined):
                return engine.fit(problem, threats)
    raise NotImplementedError(f"No solver takes the loss {type(problem.loss).__name__}.")


def _is_least_squares(problem: Problem, threats: Sequence[Threat]) -> bool:
    """The squared error itself, on lines, under a ball. A subclass may be any loss."""
    n_rows, width = problem.rows.n_rows, problem.encoding.width
    has_many_levels = width - problem.rows.n_columns >= MANY_LEVELS and n_rows >= 2 * width
    is_ball = all(threat.is_ball for threat in threats)
    return type(problem.loss) is Squared and problem.is_linear and is_ball and not has_many_levels


def _fit_least_squares(problem: Problem, threats: Sequence[Threat]) -> list[Solution]:
    balls = [threat.ball(problem.encoding.places) for threat in threats]
    encoded = replace(problem, rows=problem.indicators)
    fits = fit_path(encoded, balls, partial(_squared_route, encoded))
    return [Solution(problem.terms(fit.coef), fit.intercept, fit.gap) for fit in fits]


FAST_PATH = Engine(_is_least_squares, _fit_least_squares)
GENERAL = Engine(general.solves, general.fit_path)


def _squared_route(
    problem: Problem, threat: Ball, n_variables: int, n_open: int, is_round: bool
) -> Route:
    """The route for a subproblem. It is asked again as that gains columns or open rows."""
    n_rows, n_stored = problem.rows.n_rows, problem.moments.n_stored
    most_cells = math.inf if n_stored is None else max(DENSE_CELLS, n_stored)
    if threat.norm.order not in (2, math.inf) or threat.matrix is not None:
        remedy = 'Use norm="linf" or "l2", which keep it sparse, or pass a dense array.'
        check_dense_size(problem.moments, min(n_rows, n_open) * n_variables, remedy)
        most_cells = math.inf
    if 2 * n_open < n_rows and n_open * n_variables <= most_cells:
        return Route.FOLDED
    if is_round and n_variables > n_rows and n_rows**2 <= most_cells:
        return Route.ROW_SPACE
    if n_rows * n_variables <= most_cells:
        return Route.DENSE
    if threat.norm.order == math.inf and n_rows > TALL * problem.rows.n_columns:
        raise _Declined  # many columns matter, as with a sparse one-hot code
    return Route.MATRIX_FREE
