"""The solver against CVXPY and closed forms. Every fit must also prove its own gap."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from steadfit import RobustRegressor, _progress
from steadfit._solvers import routes
from steadfit.exceptions import InputError
from tests.robust.oracle import Problem
from tests.tasks import ROBUST, timing_problem, word_counts

from .problems import (
    MAIN_ORDERS,
    ORDERS,
    assert_gap_is_true,
    at_share,
    awkward_problems,
    solve,
    table,
)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", [(400, 6), (25, 140)], ids=["tall", "wide"])
@pytest.mark.parametrize("share", [1e-4, 0.3])
def test_every_norm_with_a_radius_per_column(order, shape, share):
    radius = np.random.default_rng(1).lognormal(size=shape[1]) * (np.arange(shape[1]) != 1)
    problem = at_share(share, *table(*shape), order, radius)
    assert_gap_is_true(problem, solve(problem, rows_per_block=90))


@pytest.mark.parametrize("shape", [(400, 6), (15, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("alpha", [0.0, 0.3])
def test_mahalanobis_with_a_constant_and_an_exact_column(shape, alpha):
    X, y = table(*shape)
    X[:, 4] = 7.0
    root = np.random.default_rng(1).normal(size=(shape[1], shape[1] + 3))
    problem = at_share(0.2, X, y, 2.0, np.arange(shape[1]), matrix=root @ root.T, alpha=alpha)
    assert_gap_is_true(problem, solve(problem))


@pytest.mark.parametrize("name", ["concrete", "hitters", "college"])
@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_real_tables_in_raw_units(name, order):
    task = ROBUST[name]()
    for share in (1e-6, 0.1):
        problem = at_share(share, task.X, task.y, order)
        assert_gap_is_true(problem, solve(problem))


@settings(max_examples=80)
@given(awkward_problems(), st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]))
def test_awkward_problems(problem, form):
    assert_gap_is_true(problem, solve(problem, form, rows_per_block=37))


@pytest.mark.parametrize("order", [*MAIN_ORDERS, 1.5])
@pytest.mark.parametrize("tol", [0.3, 1e-2])
def test_a_loose_gap_is_true_as_well(order, tol):
    problem = at_share(0.3, *table(30, 100), order)
    assert_gap_is_true(problem, solve(problem, tol=tol))


@pytest.mark.parametrize("order", ORDERS)
def test_weights_vanish_exactly_at_the_zero_radius(order):
    X, y = table(200, 5)
    constant = solve(at_share(1.0, X, y, order))
    assert not constant.coef.any()
    assert constant.intercept == pytest.approx(y.mean())
    assert solve(at_share(0.99, X, y, order)).coef.any()


@pytest.mark.parametrize("shape", [(3000, 30), (60, 400)], ids=["tall", "wide"])
def test_useless_columns_get_exactly_zero_under_linf(shape):
    X, y = table(*shape)
    problem = at_share(0.3, X, y, math.inf)
    coef = solve(problem).coef
    assert 0 < np.count_nonzero(coef) < shape[1] / 4
    assert np.array_equal(coef != 0, np.abs(solve(problem, tol=1e-11).coef) > 1e-7)


def test_exact_data_at_radius_zero():
    X = np.random.default_rng(0).normal(size=(500, 2)) + 2000
    solution = solve(Problem(X, 7 + X @ [2.0, -3.0], np.zeros(2), math.inf))
    assert [solution.intercept, *solution.coef] == pytest.approx([7, 2, -3])


def test_radius_zero_is_ridge_regression_on_standardised_columns():
    X, y = table(20, 50)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.solve(Z.T @ Z / 20 + 0.1 * np.eye(50), Z.T @ y / 20) / X.std(axis=0)
    np.testing.assert_allclose(solve(Problem(X, y, np.zeros(50), 2.0, alpha=0.2)).coef, expected)


def test_exact_columns_that_differ_by_less_than_a_gram_matrix_resolves():
    rng = np.random.default_rng(0)
    common, signal, noise = rng.normal(size=(3, 200))
    X = np.column_stack([common, common + 1e-8 * signal])
    solution = solve(Problem(X, signal + noise, np.zeros(2), 2.0), tol=1e-5)
    assert solution.coef[1] == pytest.approx(1e8, rel=0.3)


@pytest.mark.parametrize("order", MAIN_ORDERS)
@pytest.mark.parametrize(("n_rows", "n_levels"), [(500, 6), (40, 30)])
def test_one_hot_columns_collinear_with_the_intercept(order, n_rows, n_levels):
    X, y = table(n_rows, 4)
    level = np.random.default_rng(1).integers(n_levels, size=n_rows)
    codes = np.eye(n_levels)[level]
    radius = np.repeat([0.1, 0.0], [4, 2 * n_levels])
    problem = Problem(np.hstack([X, codes, codes]), y + level % 3, radius, order)
    solution = solve(problem)
    assert_gap_is_true(problem, solution)
    assert np.abs(solution.coef).max() < 10


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_units_and_offsets_change_nothing_else(order):
    X, y = table(2000, 4)
    units = np.array([1e-30, 1.0, 1e9, 1e30])
    plain = solve(Problem(X, y, np.full(4, 0.1), order))
    moved = solve(Problem((X + np.array([0, 1e8, -1e5, 3])) * units, y + 1e7, 0.1 * units, order))
    np.testing.assert_allclose(moved.coef * units, plain.coef, atol=1e-4)


@pytest.mark.parametrize("unit", [1e140, 1e-140])
@pytest.mark.parametrize("radius", [0.1, "auto"])
def test_a_target_in_extreme_units(unit, radius):
    X, y = table(300, 4)
    plain, scaled = (RobustRegressor(radius=radius).fit(X, y * size) for size in (1, unit))
    np.testing.assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=1e-3)
    assert scaled.duality_gap_ <= 1e-6


@pytest.mark.parametrize("order", ORDERS)
def test_whole_weights_equal_repeated_rows(order):
    X, y = table(15, 30)
    weight = np.random.default_rng(1).integers(0, 4, 15)
    repeated = at_share(0.4, X.repeat(weight, axis=0), y.repeat(weight), order)
    weighted = replace(repeated, X=X, y=np.where(weight, y, 1e300), weight=weight.astype(float))
    np.testing.assert_allclose(solve(weighted).coef, solve(repeated).coef, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("order", MAIN_ORDERS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_tall_table_is_never_copied(order, dtype, tmp_path):
    X, y = timing_problem(40_000, 50)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    problem, mapped = at_share(0.25, X, y, order), np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    solve(problem, lambda _: mapped, rows_per_block=2000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_many_rows_at_their_kink_stay_folded(order):
    X, y = table(20_000, 8, noise=0.0)
    solution = solve(at_share(0.01, X, y, order))
    np.testing.assert_allclose(solution.coef, [2, -1, 0.5, 0, 0, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize("order", MAIN_ORDERS)
@pytest.mark.parametrize("alpha", [0.0, 0.1])
def test_the_matrix_free_solver(order, alpha, monkeypatch):
    monkeypatch.setattr(routes, "DENSE_CELLS", 0)
    X, y = word_counts(150, 2000, per_row=8)
    radius = np.arange(300) % 100
    problem = at_share(0.1, X[:, :300].toarray(), y, order, radius**0.2, alpha=alpha)
    solution = solve(problem, sparse.csr_array)
    assert_gap_is_true(problem, solution)


@pytest.mark.parametrize("of_levels", [0.0, 1e-3])
@pytest.mark.parametrize(
    ("order", "options"),
    [(math.inf, {}), (2.0, {"alpha": 0.1}), (math.inf, {"alpha": 0.1, "fit_intercept": False})],
)
def test_a_sparse_table_with_many_rows_of_each_level(of_levels, order, options, monkeypatch):
    monkeypatch.setattr(routes, "DENSE_CELLS", 0)
    X, y = table(600, 3)
    level = np.random.default_rng(1).integers(60, size=600)
    radius = np.repeat([0.1, of_levels], [3, 60])
    problem = Problem(np.hstack([X, np.eye(60)[level]]), y + level % 5, radius, order, **options)
    solution = solve(problem, sparse.csr_array)
    assert_gap_is_true(problem, solution)
    monkeypatch.undo()
    np.testing.assert_allclose(solution.coef, solve(problem).coef, atol=1e-2)


@pytest.mark.parametrize("order", MAIN_ORDERS)
def test_a_large_sparse_table_is_never_made_dense(order):
    X, y = word_counts(3000, 20_000, per_row=10)
    problem = Problem(X, y, np.full(20_000, {2.0: 0.05, math.inf: 0.002}[order]), order)
    tracemalloc.start()
    solution = solve(problem)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * math.prod(X.shape) / 10
    assert solution.coef.any()
    assert not solution.coef[X.sum(axis=0) == 0].any()


def test_progress_is_reported_to_the_end():
    reports = []
    with _progress.listening(lambda _, fraction: reports.append(fraction)):
        solve(at_share(0.2, *table(2000, 5), math.inf))
    assert (reports[0], reports[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("radius", "order", "remedy"), [(0.0, 2.0, "above 0"), (1e-3, 1.0, "linf")]
)
def test_a_fit_that_would_make_a_huge_table_dense_is_refused(radius, order, remedy):
    X = sparse.eye_array(20_000, format="csr")
    with pytest.raises(InputError, match=remedy):
        solve(Problem(X, np.arange(20_000.0), np.full(20_000, radius), order))


@pytest.mark.parametrize("order", [*MAIN_ORDERS, 1.0])
@pytest.mark.parametrize("radius", [0.1, 1e-2, 1e-4, 1e-7, 1e-11])
def test_one_radius_for_columns_of_any_size_is_proved(order, radius):
    X, y = table(600, 5)
    problem = Problem(X * [1, 1e2, 1e4, 1e6, 1e8], y, np.full(5, radius), order)
    assert_gap_is_true(problem, solve(problem))
