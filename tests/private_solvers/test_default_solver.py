"""The default solver, on tables whose right answer is known."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression

from steadfit._solvers.private import resolve_solver
from steadfit.exceptions import InputError
from tests.internals import fixed
from tests.privacy.curators import curator_of, domain_of, relative_loss, scores
from tests.tasks import Task, gaussian_regression, real_table

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(1500, 4)) + RNG.normal(size=(1500, 1))) * [1, 20, 0.5, 1] + [0, 300, 0, 4]
BOUNDS = [-9, 0, -9, -50], [9, 2000, 9, 50]
Y = 5 + X @ [1.0, -0.05, 0.8, 0.02] + RNG.normal(size=1500)
DOMAIN = domain_of(4, BOUNDS, (-100, 100))


def fit(X=X, y=Y, domain=DOMAIN, epsilon=1e7, solver="auto", threat=None, l1=0.0, **options):
    curator = curator_of(X, y, domain, epsilon, **options)
    return resolve_solver(solver).solve(curator, threat=threat, l1=l1)


def labels(n_classes):
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    noise = np.random.default_rng(1).gumbel(size=(len(X), n_classes))
    return (standard[:, :n_classes] + noise).argmax(axis=1).astype(float)


@pytest.mark.parametrize("solver", ["auto", "greedy"])
@pytest.mark.parametrize(("l1", "peer"), [(0.0, LinearRegression()), (0.2, Lasso(0.2, tol=1e-9))])
def test_a_huge_budget_gives_the_non_private_regression(solver, l1, peer):
    model, peer = fit(solver=solver, l1=l1), peer.fit(X, Y)
    np.testing.assert_allclose(scores(model, X)[:, 0], peer.predict(X), atol=0.01)
    np.testing.assert_array_equal(model.coef[0] == 0, peer.coef_ == 0)
    assert not model.notes


@pytest.mark.parametrize(("n_classes", "solver"), [(2, "auto"), (3, "greedy")])
def test_a_huge_budget_gives_the_non_private_classifier(n_classes, solver):
    y = labels(n_classes)
    ours = scores(fit(X, y, domain_of(4, BOUNDS, n_classes=n_classes), solver=solver), X)
    ours = softmax(ours if n_classes > 2 else np.c_[np.zeros(len(X)), ours], axis=1)
    peer = LogisticRegression(C=np.inf, solver="newton-cg").fit(X, y)
    np.testing.assert_allclose(ours, peer.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(("order", "matrix"), [(np.inf, None), (1, None), (2, np.eye(4) + 0.5)])
def test_a_huge_budget_gives_the_least_worst_case_loss(classify, order, matrix):
    threat = fixed(np.array([0.2, 3.0, 0.0, 0.6]), order, matrix)
    y, domain = (labels(2), domain_of(4, BOUNDS, n_classes=2)) if classify else (Y, DOMAIN)
    coef, intercept = cp.Variable(4), cp.Variable()
    to_unit = np.column_stack([threat.ball().unit_weights(column) for column in np.eye(4)])
    score, shift = X @ coef + intercept, cp.norm(to_unit @ coef, threat.norm.dual_order)
    if classify:
        loss = cp.mean(cp.logistic(shift - cp.multiply(2 * y - 1, score)))
    else:
        loss = cp.mean(cp.square(cp.abs(y - score) + shift))
    least, sparse_coef = cp.Problem(cp.Minimize(loss)).solve(), np.abs(coef.value) < 1e-6

    model = fit(X, y, domain, epsilon=1e4, threat=threat)
    coef.value, intercept.value = model.coef[0], model.intercept[0]
    assert loss.value == pytest.approx(least, rel=1e-3)
    assert order != np.inf or (model.coef[0][sparse_coef] == 0).all()


@pytest.mark.parametrize("solver", ["greedy", "dense"])
def test_storage_and_blocks_do_not_change_a_seeded_model(solver):
    cells = (X * (np.random.default_rng(2).random(X.shape) < 0.3)).astype(np.float32)
    first = fit(cells.astype(float), epsilon=2, solver=solver)
    for form, size in ((sparse.csr_array, 700), (np.asfortranarray, 333)):
        other = fit(form(cells), epsilon=2, solver=solver, rows_per_block=size)
        np.testing.assert_equal(vars(other), vars(first))


def test_a_person_counts_once_however_many_rows_they_have():
    X_all, y_all = np.r_[X, np.tile(X[0], (5000, 1))], np.r_[Y, np.full(5000, Y[0] + 3)]
    model = fit(X_all, y_all, epsilon=30, units=np.r_[np.arange(1500), np.full(5000, -1)])
    assert np.std(scores(model, X)[:, 0] - LinearRegression().fit(X, Y).predict(X)) < 0.05


def test_missing_targets_do_not_bias_the_fit():
    y = np.where(np.arange(1500) % 2, np.nan, Y + 60)
    errors = scores(fit(y=y, epsilon=8), X)[:, 0] - (Y + 60)
    assert np.mean(errors**2) < 1.1


def test_columns_of_mostly_zeros_do_not_make_a_huge_budget_diverge():
    task = real_table("wooldridge", "crime1", "narr86", drop=["nfarr86", "nparr86"])
    assert relative_loss(task, epsilon=1e5, seeds=[0]) < task.non_private_loss() + 0.01


def test_a_weak_signal_is_not_overfitted_when_the_noise_is_small():
    rng = np.random.default_rng(5)
    cells = rng.normal(size=(12_000, 80)).clip(-4, 4)
    y = (0.7 * cells[:, 0] - 2.5 + rng.logistic(size=len(cells)) > 0).astype(float)
    task = Task.of(cells, y, binary=True, n_train=3000)
    assert relative_loss(task, epsilon=1000, seeds=[0]) < task.non_private_loss()


def test_a_rare_class_affords_fewer_columns_than_its_rows_suggest():
    rng = np.random.default_rng(7)
    cells = rng.normal(size=(16_000, 40)).clip(-4, 4)
    y = (cells[:, 0] + 0.7 * cells[:, 1] - 3.6 + rng.logistic(size=len(cells)) > 0).astype(float)
    task = Task.of(cells, y, binary=True, n_train=4000)
    assert 1 - relative_loss(task, seeds=range(9)) > 0.4 * (1 - task.non_private_loss())


@pytest.mark.parametrize("n_columns", [100, 2000])
def test_useless_columns_are_cheap(n_columns):
    assert relative_loss(gaussian_regression(n_columns, 10), seeds=[0]) < 0.24


def test_bounds_a_thousand_times_too_wide_are_cheap():
    domain = domain_of(4, np.multiply(BOUNDS, 1000), (-1e4, 1e4))
    assert np.mean((scores(fit(domain=domain, epsilon=2), X)[:, 0] - Y) ** 2) < 1.15


@pytest.mark.parametrize("n_rows", [200, 400])
def test_a_tiny_table_with_cautious_bounds_gets_no_wild_model(n_rows):
    rng = np.random.default_rng(6)
    cells, y = rng.uniform(-1, 1, (n_rows, 10)), rng.normal(0, 0.5, n_rows)
    domain = domain_of(10, (-1, 19), (-2, 38))
    models = (fit(cells, y, domain, epsilon=1, seed=seed) for seed in range(50))
    losses = [np.mean((scores(model, cells)[:, 0] - y) ** 2) / y.var() for model in models]
    assert max(losses) < (2.5 if n_rows == 200 else 1.5)


def test_a_skewed_target_keeps_its_mean():
    rng = np.random.default_rng(3)
    cells = rng.normal(size=(8000, 4))
    cost = np.exp(0.4 * cells[:, 0] + 1.5 * rng.normal(size=8000))
    model = fit(cells, cost, domain_of(4, (-5, 5), (0, 5000)), epsilon=1)
    assert scores(model, cells).mean() == pytest.approx(cost.mean(), rel=0.15)


@pytest.mark.parametrize("n_rows", [1, 20, 400])
def test_too_little_data_gives_about_a_constant_and_says_so(n_rows):
    rng = np.random.default_rng(4)
    cells, y = rng.uniform(-1, 1, (n_rows, 10)), rng.uniform(-1, 1, n_rows)
    domain = domain_of(10, (-1, 1), (-1, 1))
    models = [fit(cells, y, domain, epsilon=1, seed=seed) for seed in range(10)]
    spreads = [scores(model, cells).std() for model in models]
    # The target's own spread is 0.58.
    assert max(spreads) < 0.35
    assert np.median(spreads) < 0.2
    assert sum(bool(model.notes) for model in models) >= 7


@pytest.mark.parametrize("epsilon", [1e-100, 1.0, 1e100])
@pytest.mark.parametrize("n_classes", [0, 4])
def test_flat_bounds_and_absent_classes_give_a_finite_model(epsilon, n_classes):
    domain = domain_of(
        4, ([0, 7, 0, 0], [0, 7, 1, 1e-12]), None if n_classes else (2, 2), n_classes
    )
    model = fit(X[:200], np.ones(200), domain, epsilon)
    assert np.isfinite(scores(model, X)).all()
    assert n_classes or (scores(model, X) == 2).all()


def test_the_dense_branch_refuses_too_many_columns():
    with pytest.raises(InputError, match='solver="auto"'):
        resolve_solver("dense").check(1e-6, n_columns=5000)
