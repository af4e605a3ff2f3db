"""Fits along a series of threats: each keeps a true gap, and together they share their work."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tests.robust.oracle import Problem
from tests.tasks import timing_problem

from .problems import (
    MAIN_ORDERS,
    TOL,
    assert_gap_is_true,
    at_share,
    awkward_problems,
    solve,
    solve_along,
    table,
)


def assert_equal_single_fits(problems, path, tol=TOL / 100):
    for problem, solution in zip(problems, path, strict=True):
        fits = solve(problem, tol=tol), solution
        single, reached = (problem.objective(fit.coef, fit.intercept) for fit in fits)
        assert reached - single <= solution.gap * reached + 1e-20 * np.mean(problem.y**2)


@pytest.mark.parametrize("order", [*MAIN_ORDERS, 1.5])
@pytest.mark.parametrize("shape", [(4000, 20), (40, 300)], ids=["tall", "wide"])
def test_a_path_equals_single_fits(order, shape):
    X, y = timing_problem(*shape)
    problems = [at_share(share, X, y, order) for share in [*np.geomspace(1.2, 0.02, 8), 0.0, 0.5]]
    assert_equal_single_fits(problems, solve_along(problems))


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_a_tall_path_in_blocks_equals_single_fits(order):
    X, y = timing_problem(4000, 20)
    problems = [at_share(share, X, y, order) for share in np.geomspace(1, 0.01, 30)]
    path = solve_along(problems, rows_per_block=1500)
    assert_equal_single_fits(problems, path)


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_a_model_that_interpolates_has_a_true_gap_along_a_path(order):
    X, y = timing_problem(20, 200)
    problems = [at_share(share, X, y, order) for share in np.geomspace(0.02, 0.005, 6)]
    path = solve_along([*problems, rising := at_share(0.8, X, y, order)])
    assert_gap_is_true(problems[-1], path[-2])
    assert_gap_is_true(rising, path[-1])


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_a_fit_with_a_wrong_sign_far_out_is_repaired(order):
    X, y = table(3000, 6)
    X[:, 5] = np.arange(3000) < 8  # its weight moves a few rows a long way
    y += 5 * X[:, 5]
    problems = [at_share(share, X, y, order, X.std(axis=0)) for share in np.geomspace(1, 0.01, 20)]
    assert_equal_single_fits(problems, solve_along(problems))


@settings(max_examples=25)
@given(awkward_problems(), st.sampled_from([np.asarray, sparse.csr_array]))
def test_awkward_paths(problem, form):
    problems = [replace(problem, radius=problem.radius * 0.8**power) for power in range(5)]
    assert_equal_single_fits(problems, solve_along(problems, form, rows_per_block=37), tol=TOL)


@pytest.mark.parametrize("order", MAIN_ORDERS)
@pytest.mark.parametrize("shape", [(500, 5), (20, 120)], ids=["tall", "wide"])
def test_unrelated_threats_do_each_other_no_harm(order, shape):
    radii = np.random.default_rng(1).lognormal(sigma=2, size=(5, shape[1]))
    problems = [at_share(0.2, *table(*shape), order, radius) for radius in radii]
    assert_equal_single_fits(problems, solve_along(problems))


def test_no_penalised_weight_lingers_on_columns_that_become_exact():
    last = Problem(*table(10, 40), np.repeat([0.01, 0.0], [3, 37]), math.inf, alpha=1.0)
    first = replace(last, radius=np.full(40, 0.01))
    assert_gap_is_true(last, solve_along([first, last])[1])
