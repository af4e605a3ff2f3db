"""Problems for the solver's tests, and the ways to solve and judge them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from steadfit._data.encoding import Encoding
from steadfit._design.moments import column_moments
from steadfit._losses import Squared
from steadfit._rows import rows_in_memory
from steadfit._solvers import routes, solution
from tests.internals import fixed
from tests.robust.oracle import Problem

TOL = 1e-6
MAIN_ORDERS = [math.inf, 2.0]
ORDERS = [*MAIN_ORDERS, 1.0, 1.01, 1.5, 100.0]


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    gap: float


def at_share(share, X, y, order, radius=1.0, **options):
    """The problem at that share of the radius which makes the model constant."""
    problem = Problem(X, y, radius * np.ones(X.shape[1]), order, **options)
    return replace(problem, radius=problem.radius * share * (problem.zero_radius() or 1.0))


def threat_of(problem):
    return fixed(problem.radius, problem.order, problem.matrix)


def solve_along(problems, form=lambda X: X, tol=TOL, rows_per_block=None):
    """The problems may differ in their threats alone."""
    first = problems[0]
    rows = rows_in_memory(form(first.X), first.y, first.weight, rows_per_block=rows_per_block)
    options = Squared(), Encoding(rows.n_columns), first.alpha, first.fit_intercept, tol
    posed = solution.Problem(rows, column_moments(rows), *options)
    fits = routes.solve(posed, [threat_of(problem) for problem in problems])
    assert all(fit.gap <= tol for fit in fits)
    return [Fit(fit.coef[0], fit.intercept[0], fit.gap) for fit in fits]


def solve(problem, *arguments, **options):
    return solve_along([problem], *arguments, **options)[0]


def assert_gap_is_true(problem, fit):
    reached = problem.objective(fit.coef, fit.intercept)
    assert reached - problem.optimum() <= fit.gap * reached + 1e-20 * np.mean(problem.y**2)


def table(n_rows, n_columns, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return X, X[:, :3] @ [2.0, -1.0, 0.5] + 4 + noise * rng.standard_t(4, n_rows)


@st.composite
def awkward_problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))

    def one_of(*options):
        return options[rng.integers(len(options))]

    n_rows, n_columns = one_of(2, 12, 40, 300), one_of(1, 4, 20)
    X = one_of(np.asarray, np.round, np.exp)(rng.normal(size=(n_rows, n_columns)))
    X[:, -1] = one_of(X[:, -1], X[:, 0], 0.0, 3.3)
    y = one_of(np.asarray, np.round)(X[:, 0] + one_of(0.0, 0.3, 1.0) * rng.normal(size=n_rows))
    units = one_of(1.0, 10 ** rng.uniform(-4, 4, n_columns))
    intercept = one_of(True, True, False)
    return at_share(
        one_of(0.0, 1e-3, 0.1, 0.5, 0.99, 2.0),
        (X + intercept * one_of(0.0, 1e3)) * units,
        y * one_of(1.0, 1e-6, 1e6),
        one_of(*ORDERS, *MAIN_ORDERS),
        units * one_of(1.0, rng.integers(0, 3, n_columns)),
        weight=one_of(None, np.append(1.0, rng.integers(0, 4, n_rows - 1))),
        alpha=one_of(0.0, 0.0, 0.1),
        fit_intercept=intercept,
    )
