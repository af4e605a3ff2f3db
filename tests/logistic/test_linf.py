"""The starters under linf. Newton steps would make up for a broken one, so some tests take none."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from steadfit._rows import Batch
from steadfit._rows.disk import rows_on_disk
from steadfit._solvers.general import newton, starters
from steadfit._solvers.general.starters import proximal_gradient

from .oracle import Problem, assert_optimal, awkward, labelled


def variants(n_rows, n_columns):
    rng = np.random.default_rng(0)
    return {
        "plain": {},
        "exact columns": {"radius": 0.2 * (np.arange(n_columns) % 9 > 0)},
        "uneven radii": {"radius": rng.uniform(0.1, 0.5, n_columns)},
        "weights": {"weight": rng.lognormal(size=n_rows) * (np.arange(n_rows) % 10 < 9)},
        "no intercept": {"fit_intercept": False},
    }


VARIANTS = list(variants(1, 1))


def varied(variant, n_rows, n_columns, n_classes, radius=0.2):
    options = {"radius": radius} | variants(n_rows, n_columns)[variant]
    return Problem(*labelled(n_rows, n_columns, n_classes), **options)


@pytest.fixture
def many_kinks(monkeypatch):
    """Even a small table gets proximal gradient steps."""
    monkeypatch.setattr(starters, "MANY_KINKS", 0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_dual_alone_solves_a_table_of_few_rows(variant, n_classes, monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 0)
    problem = varied(variant, 30, 60, n_classes)
    solution, reference = problem.fit(), problem.reference()
    assert problem.value(solution.coef, solution.intercept) == pytest.approx(reference, rel=1e-6)
    assert 0 < np.count_nonzero(solution.coef.any(axis=0)) < 60


@pytest.mark.parametrize(("n_columns", "n_classes"), [(36, 2), (12, 3), (5, 6)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_proximal_gradient_steps_alone_reach_the_optimum(
    variant, n_columns, n_classes, many_kinks, monkeypatch
):
    monkeypatch.setattr(newton, "MOST_STEPS", 0)
    problem = varied(variant, 3600 // n_columns, n_columns, n_classes, radius=0.15)
    solution = problem.fit()
    assert_optimal(problem, solution, problem.reference())


def test_newton_steps_finish_what_proximal_gradient_steps_leave(many_kinks, monkeypatch):
    monkeypatch.setattr(proximal_gradient, "MAX_STEPS", 3)
    problem = Problem(*labelled(100, 12, 3), 0.1)
    solution = problem.fit()
    assert_optimal(problem, solution, problem.reference())


def test_a_table_on_disk_or_sparse_gives_the_same_model(many_kinks):
    X, y = labelled(300, 30, 3)
    problem = Problem(X, y, 0.2)
    expected = problem.fit(tol=1e-9).coef
    whole = Batch(X, y.astype(float), np.ones(300), np.arange(300))
    on_disk = rows_on_disk([whole.take(slice(130)), whole.take(slice(130, None))], 30)
    for solution in (
        problem.fit(tol=1e-9, rows=on_disk),
        replace(problem, stored_as=sparse.csr_array).fit(tol=1e-9),
    ):
        np.testing.assert_allclose(solution.coef, expected, atol=1e-6)
        np.testing.assert_array_equal(solution.coef == 0, expected == 0)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_path_down_and_up_again_ends_each_fit_at_its_optimum(n_classes, many_kinks):
    X, y = labelled(30, 30, n_classes)
    problems = [Problem(X, y, radius) for radius in (5, 0.3, 0.01, 0.4)]
    for problem, solution in zip(problems, problems[0].along(problems), strict=True):
        assert_optimal(problem, solution, problem.reference())


@pytest.mark.parametrize("seed", range(20, 40))
def test_awkward_problems_get_a_true_gap_and_no_specks(seed, many_kinks):
    problem = awkward(seed)
    problem = replace(problem, order=np.inf, matrix=None, alpha=problem.alpha or 1e-4)
    solution = problem.fit()
    assert_optimal(problem, solution, problem.reference())
    sizes = np.abs(solution.coef * problem.scale).max(axis=0)[problem.radius > 0]
    assert not ((sizes > 0) & (sizes < 1e-12)).any()
