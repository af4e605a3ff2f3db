from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import sparse

from steadfit import InputError, _progress
from steadfit._solvers.general import newton, objective, starters

from .oracle import Problem, assert_optimal, awkward, labelled, positive_definite

THREATS = {
    "linf": {"radius": 0.1},
    "l2": {"radius": 0.3, "order": 2},
    "l1": {"radius": 0.5, "order": 1},
    "l3": {"radius": 0.2, "order": 3},
    "mahalanobis": {"radius": 0.2, "order": 2, "matrix": positive_definite(6)},
    "exact columns": {"radius": np.array([0, 0.3, 0.01, 0, 2, 0.1])},
    "no threat": {"radius": 0},
    "no ridge": {"radius": np.array([0, 0.1, 0.1, 0.1, 0.2, 0.1]), "alpha": 0},
    "no intercept": {"radius": 0.1, "fit_intercept": False},
}


@pytest.fixture
def matrix_free(monkeypatch):
    """Call it to solve as if the table were too wide for a Hessian."""

    def switch():
        monkeypatch.setattr(objective, "FEW_WEIGHTS", 0)
        monkeypatch.setattr(objective, "MOST_WEIGHTS", 0)

    return switch


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("threat", THREATS)
def test_both_linear_solvers_reach_cvxpys_objective(threat, n_classes, matrix_free):
    problem = Problem(*labelled(60, 6, n_classes), **THREATS[threat])
    reference, solution = problem.reference(), problem.fit()
    assert_optimal(problem, solution, reference)
    assert problem.value(solution.coef, solution.intercept) == pytest.approx(reference, rel=1e-6)
    matrix_free()
    assert_optimal(problem, problem.fit(), reference)


@pytest.mark.parametrize("seed", range(20))
def test_awkward_problems_get_a_true_gap(seed):
    problem = awkward(seed)
    try:
        solution = problem.fit()
    except InputError:
        assert problem.alpha == 0
    else:
        assert_optimal(problem, solution, problem.reference())


@pytest.mark.parametrize("threat", ["linf", "l2", "no ridge"])
def test_the_gap_of_an_unfinished_fit_covers_its_error(threat, monkeypatch):
    problem = Problem(*labelled(80, 6, 3), **{"alpha": 0.01} | THREATS[threat])
    reference, informative = problem.reference(), 0
    for n_steps in range(1, 6):
        monkeypatch.setattr(newton, "MOST_STEPS", n_steps)
        solution = problem.fit(tol=1e-12)
        error = 1 - reference / problem.value(solution.coef, solution.intercept)
        assert error <= solution.gap
        informative += error > 1e-9 and solution.gap < 0.5
    assert informative


@pytest.mark.parametrize("order", [np.inf, 2])
def test_a_wide_table_with_duplicated_and_empty_columns(order, matrix_free):
    matrix_free()
    X, y = labelled(15, 50)
    problem = Problem(np.hstack([X, X, np.zeros((15, 2))]), y, 0.2, order)
    solution = problem.fit()
    assert_optimal(problem, solution, problem.reference())
    assert not solution.coef[:, -2:].any()


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_linf_gives_useless_columns_exactly_zero(n_classes):
    X, y = labelled(2000, 20, n_classes)
    X[:, 5:] = np.random.default_rng(1).normal(size=(2000, 15))
    coef = Problem(X, y, 0.15).fit().coef
    assert coef[:, :5].any()
    assert not coef[:, 5:].any()


def test_many_classes_in_blocks_that_lack_some():
    X, y = labelled(90, 2, 7)
    problem = Problem(X[np.argsort(y)], np.sort(y), 0.05)
    assert_optimal(problem, problem.fit(rows_per_block=45), problem.reference())


def test_past_half_the_distance_between_the_class_means_the_model_is_constant():
    X, y = labelled(300, 5)
    limit = np.abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)).max() / 2
    constant = Problem(X, y, 1.001 * limit).fit()
    assert not constant.coef.any()
    assert constant.intercept == pytest.approx(np.log(y.mean() / (1 - y.mean())))
    assert np.count_nonzero(Problem(X, y, 0.99 * limit).fit().coef) == 1


@pytest.mark.parametrize(
    "stored_as", [np.asfortranarray, partial(np.asarray, dtype=np.float32), sparse.csr_array]
)
def test_storage_and_blocks_do_not_change_the_model(stored_as):
    X, y = labelled(400, 6, 3)
    problem = Problem(np.round(4 * X) + np.array([0, 0, 0, 0, 5, 1e5]), np.sort(y), 0.05)
    expected = problem.fit(tol=1e-9)
    solution = replace(problem, stored_as=stored_as).fit(tol=1e-9, rows_per_block=64)
    np.testing.assert_allclose(solution.coef, expected.coef, atol=1e-6)


def test_a_tall_path_ends_where_a_single_fit_does():
    X, y = labelled(5000, 20)
    problems = [Problem(X, y, radius) for radius in np.geomspace(0.1, 0.02, 9)]
    direct = problems[-1].fit()
    last = problems[0].along(problems)[-1]
    assert_optimal(problems[-1], last, problems[-1].value(direct.coef, direct.intercept))


def test_a_start_from_another_threat_does_no_harm():
    problems = [Problem(*labelled(60, 6), **THREATS[name]) for name in list(THREATS)[:7]]
    for problem, solution in zip(problems, problems[0].along(problems), strict=True):
        assert_optimal(problem, solution, problem.reference())


def test_progress_is_reported_to_the_end():
    shares = []
    with _progress.listening(lambda _, share: shares.append(share)):
        Problem(*labelled(300, 5), 0.1).fit()
    assert 0 <= shares[0] < shares[-1] == 1


@pytest.mark.parametrize("radius", [0.05, 1.0])
def test_newton_steps_finish_where_classes_merge_under_l2(radius, matrix_free, monkeypatch):
    monkeypatch.setattr(newton, "TINY_TABLE", 0)
    monkeypatch.setattr(starters, "MOST_UNKNOWNS", 0)
    matrix_free()
    X, y = labelled(120, 6, 3)
    y = np.where((y == 2) & (np.arange(120) % 2 == 0), 3, y)  # two classes that are alike
    problem = Problem(X, y, radius, 2)
    solution = problem.fit()
    assert_optimal(problem, solution, problem.reference())
