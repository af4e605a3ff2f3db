"""TwoStageRegressor and EarlyStoppedRegressor as a user meets them."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.covariance import ledoit_wolf
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from steadfit import (
    EarlyStoppedRegressor,
    InputError,
    SteadfitWarning,
    TwoStageRegressor,
    certify,
    load,
    save,
    theory,
)
from steadfit._solvers.population_risk import primal_dual

from .problems import NORMS, Problem, cvxpy_weights, draw_rows, norm_argument, positive_definite

both = pytest.mark.parametrize("kind", [TwoStageRegressor, EarlyStoppedRegressor])


def table(n_rows=120, width=6, seed=0):
    """Correlated columns in uneven units, off centre. Four matter; the noise variance is 0.25."""
    rng = np.random.default_rng(seed)
    w0 = np.append([2.0, -2.0, 1.5, 1.0], np.zeros(width - 4))
    X, y = draw_rows(rng, n_rows, w0, positive_definite(rng, width, decades=1), 0.25)
    return X * rng.uniform(0.5, 3, width) + 5, y + 3


def plug_in(X, y, radius, norm, noise_var, cov=None):
    cov = np.cov(X, rowvar=False, bias=True) if cov is None else cov
    return Problem(LinearRegression().fit(X, y).coef_, cov, radius, norm, noise_var)


def assert_optimal(model, problem):
    least = theory.adversarial_risk(cvxpy_weights(problem), *problem)
    assert theory.adversarial_risk(model.coef_, *problem) == pytest.approx(least, 1e-5)
    assert model.risk_ == pytest.approx(least, 1e-5)


@both
def test_scikit_learn_checks(kind):
    check_estimator(kind(radius=0.05), on_skip=None)


@pytest.mark.parametrize("norm", NORMS)
def test_two_stage_minimises_the_estimated_risk(norm):
    X, y = table()
    radius, norm = (
        np.array([0, 1, 2, 1, 0, 3]) / 10,
        norm_argument(np.random.default_rng(0), norm, 6),
    )
    model = TwoStageRegressor(radius=radius, norm=norm).fit(X, y)
    residual = y - LinearRegression().fit(X, y).predict(X)
    assert model.noise_var_ == pytest.approx(residual @ residual / (120 - 7))
    assert_optimal(model, plug_in(X, y, radius, norm, model.noise_var_))
    assert model.predict(X).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("norm", ["linf", "l2", "l1", 3.0, "matrix"])
@pytest.mark.parametrize("covariance", ["empirical", "diagonal", "ledoit_wolf", "known"])
@pytest.mark.filterwarnings("ignore:Under attack")  # the known covariance is not that of the rows
def test_each_covariance_on_a_wide_table(covariance, norm):
    X, y = table(12, 30)
    X = scale(X + 2 * X[:, :1])
    rng, radius = np.random.default_rng(0), np.append([0, 0], np.full(28, 0.05))
    norm, known = norm_argument(rng, norm, 30), positive_definite(rng, 30)
    matrices = {"diagonal": np.eye(30), "ledoit_wolf": ledoit_wolf(X)[0], "known": known}
    choice = known if covariance == "known" else covariance
    model = TwoStageRegressor(radius=radius, norm=norm, first_stage="ols", covariance=choice)
    model.fit(X, y)
    assert_optimal(model, plug_in(X, y, radius, norm, model.noise_var_, matrices.get(covariance)))


@pytest.mark.parametrize("covariance", ["empirical", "ledoit_wolf"])
def test_primal_dual_agrees_with_the_path(covariance):
    X, y = table()
    path, iterated = (
        TwoStageRegressor(radius=0.2, covariance=covariance, solver=solver).fit(X, y)
        for solver in ("path", "primal_dual")
    )
    assert iterated.risk_ == pytest.approx(path.risk_, 2e-6)


def test_primal_dual_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(primal_dual, "MAX_ITERATIONS", 10)
    with pytest.warns(ConvergenceWarning, match='solver="path"'):
        TwoStageRegressor(radius=0.2, solver="primal_dual").fit(*table())


@pytest.mark.parametrize("options", [{}, {"objective": "proxy", "label_noise": False}])
@pytest.mark.parametrize("radius", [0.05, 0.4, 5.0])
def test_held_out_thresholding_nears_the_optimum(radius, options):
    rng = np.random.default_rng(0)
    w0, cov = rng.normal(size=10), np.diag(rng.exponential(size=10))
    X, y = draw_rows(rng, 20_000, w0, cov, 1.0)
    model = TwoStageRegressor(radius=radius, solver="threshold", **options).fit(X + 2, y)
    problem = Problem(w0, cov, radius, "linf", float(model.label_noise), model.objective)
    least = theory.adversarial_risk(cvxpy_weights(problem), *problem)
    # Without noise to hide it, the error of stage 1 shows in full.
    slack = 0.005 if model.label_noise else 2 * np.sqrt(10 / 20_000)
    assert np.sqrt(theory.adversarial_risk(model.coef_, *problem)) < np.sqrt(least) + slack


@pytest.mark.parametrize("shape", [(120, 6), (40, 60)])
def test_the_square_root_lasso_matches_cvxpy(shape):
    X, y = table(*shape)
    w, b = cp.Variable(shape[1]), cp.Variable()
    level = np.sqrt(2 * np.log(2 * shape[1]) / len(y))
    loss = cp.norm(y - X @ w - b) / np.sqrt(len(y)) + level * X.std(axis=0) @ cp.abs(w)
    cp.Problem(cp.Minimize(loss)).solve(cp.CLARABEL)
    model = TwoStageRegressor(radius=0, first_stage="sqrt_lasso").fit(X, y)
    assert model.coef_.any()
    assert model.coef_ == pytest.approx(w.value, abs=1e-3)


def test_the_ridge_stage_is_a_ridge_fit():
    X, y = table(30, 12)
    w = TwoStageRegressor(radius=0, first_stage="ridge").fit(X, y).coef_ * X.std(axis=0)
    penalties = (y - y.mean() - scale(X) @ w) @ scale(X) / w
    assert penalties == pytest.approx(penalties[0])
    assert 0.01 < penalties[0] < 30


def test_any_linear_estimator_as_the_first_stage():
    (X, y), stage, weight = table(), Lasso(alpha=0.1), np.arange(120) % 3
    model = TwoStageRegressor(radius=0, first_stage=stage).fit(X, y, weight)
    assert not hasattr(stage, "coef_")
    assert model.coef_ == pytest.approx(stage.fit(X, y, weight).coef_)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    "model",
    [
        *(
            TwoStageRegressor(radius=0.05, first_stage=stage)
            for stage in ["auto", "ols", "ridge", LinearRegression(), Ridge(1e-6)]
        ),
        EarlyStoppedRegressor(radius=0.05),
    ],
)
def test_interpolation_is_not_taken_for_the_absence_of_noise(model, copies):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 100))
    y = X[:, :3] @ [2, -2, 2] + rng.normal(size=60)
    assert 0.5 < model.fit(np.tile(X, (copies, 1)), np.tile(y, copies)).noise_var_ < y.var()


@both
def test_a_wide_table_needs_no_square_matrix(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3000)) + rng.normal(size=(20, 1))
    tracemalloc.start()
    model = kind(radius=0.05, norm="linf").fit(X, 3 * X[:, 0] + rng.normal(size=20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.coef_.any()
    assert peak < 30 * X.nbytes  # the matrix would take 150 times


def test_a_huge_sparse_table_is_sent_to_the_solver_that_suits_it():
    with pytest.raises(InputError, match="RobustRegressor"):
        TwoStageRegressor(radius=0.1).fit(sparse.eye_array(20_000).tocsr(), np.arange(20_000.0))


@both
@pytest.mark.parametrize("n_rows", [4, 50])
def test_exact_data_gives_its_law(kind, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    model = kind(radius=0).fit(X, 7 + X @ [2, -3])
    assert [model.intercept_, *model.coef_] == pytest.approx([7, 2, -3])


@both
@pytest.mark.parametrize("norm", ["linf", "l2", "l1"])
def test_constant_and_copied_columns(kind, norm):
    X, y = table()
    padded = kind(radius=0.1, norm=norm).fit(np.column_stack([X, np.full(120, 3.0), X[:, 0]]), y)
    assert padded.coef_[6] == 0
    assert padded.risk_ <= 1.05 * kind(radius=0.1, norm=norm).fit(X, y).risk_
    assert not kind(radius=0.1, norm=norm).fit(X, np.ones(120)).coef_.any()
    assert kind(radius=0.1, norm=norm).fit(np.ones((120, 2)), y).intercept_ == pytest.approx(
        y.mean()
    )


@both
def test_sparse_weighted_and_uncentred_tables(kind):
    (X, y), weight = table(), np.arange(120) % 3
    model = kind(radius=0.1, fit_intercept=False)
    repeated = model.fit(X.repeat(weight, axis=0), y.repeat(weight)).coef_
    assert model.fit(sparse.csr_array(X), y, weight).coef_ == pytest.approx(repeated, abs=1e-6)
    assert model.intercept_ == 0


@pytest.mark.parametrize(
    "model",
    [
        TwoStageRegressor(radius={"a": 0.2}, first_stage=Ridge(0.5)),
        TwoStageRegressor(radius="auto", norm=3),
        EarlyStoppedRegressor(radius={"a": 0.2, "b": 0.1}, norm=np.eye(6) + 0.5, step=1),
        EarlyStoppedRegressor(radius=0),
    ],
)
def test_frames_certificates_and_files(model, tmp_path):
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(site=["north", "south"] * 60)
    model.fit(frame, y + 2 * (frame["site"] == "south").to_numpy())
    save(model, tmp_path / "model.json")
    restored = load(tmp_path / "model.json")
    assert type(restored) is type(model)
    assert (restored.risk_, restored.noise_var_) == (model.risk_, model.noise_var_)
    assert certify(restored, frame, y).worst_case_mse == certify(model, frame, y).worst_case_mse
    assert restored.fit(frame, y).coef_ == pytest.approx(model.fit(frame, y).coef_)


@pytest.mark.parametrize("norm", NORMS)
def test_early_stopping_is_near_the_optimum_for_every_threat(norm):
    X, y = table()
    radius, norm = (
        np.array([0, 1, 2, 1, 0, 3]) / 5,
        norm_argument(np.random.default_rng(0), norm, 6),
    )
    model = EarlyStoppedRegressor(radius=radius, norm=norm).fit(X, y)
    problem = plug_in(X, y, radius, norm, model.noise_var_)
    least = theory.adversarial_risk(cvxpy_weights(problem), *problem)
    assert model.risk_ == pytest.approx(theory.adversarial_risk(model.coef_, *problem))
    assert 1 - 1e-6 < model.risk_ / least < 1.1


def test_the_stop_is_the_best_point_of_the_flow():
    (X, y), M = table(), np.random.default_rng(0).normal(size=(6, 6))
    model = EarlyStoppedRegressor(radius=0.3, preconditioner=M).fit(X, y)
    problem = plug_in(X, y, 0.3, "l2", model.noise_var_)
    assert model.coef_ == pytest.approx(theory.gradient_flow(*problem[:2], model.stopping_time_, M))
    path = theory.gradient_flow(*problem[:2], np.geomspace(1e-3, 1e4, 200), M)
    assert model.risk_ <= min(theory.adversarial_risk(w, *problem) for w in path)


@pytest.mark.parametrize("step", [0.3, 1.0, 1.9])
def test_discrete_steps_match_a_real_descent(step):
    X, y = table()
    model = EarlyStoppedRegressor(radius=0.3, preconditioner="identity", step=step).fit(X, y)
    w0, cov, *_ = problem = plug_in(X, y, 0.3, "l2", model.noise_var_)
    path = [np.zeros(6)]
    for _ in range(200):
        path.append(path[-1] - step / np.linalg.norm(cov, 2) * cov @ (path[-1] - w0))
    best = np.argmin([theory.adversarial_risk(w, *problem) for w in path])
    assert model.stopping_time_ == best
    assert model.coef_ == pytest.approx(path[best])


@pytest.mark.parametrize(
    ("kind", "options", "remedy"),
    [
        (TwoStageRegressor, {"norm": 0.5}, '"linf", "l2"'),
        (TwoStageRegressor, {"norm": np.ones((6, 6))}, "positive-definite matrix"),
        (TwoStageRegressor, {"solver": "threshold", "norm": "l2"}, 'solver="path"'),
        (TwoStageRegressor, {"solver": "threshold", "covariance": "empirical"}, '"diagonal"'),
        (TwoStageRegressor, {"solver": "threshold", "covariance": np.eye(6) + 1}, '"diagonal"'),
        (TwoStageRegressor, {"solver": "newton"}, "'primal_dual'"),
        (TwoStageRegressor, {"objective": "best"}, "'proxy'"),
        (TwoStageRegressor, {"covariance": 1 - np.eye(6)}, "np.cov"),
        (TwoStageRegressor, {"covariance": "shrunk"}, "'ledoit_wolf'"),
        (TwoStageRegressor, {"first_stage": "lasso"}, "'sqrt_lasso'"),
        (TwoStageRegressor, {"first_stage": KNeighborsRegressor()}, "LassoCV"),
        (EarlyStoppedRegressor, {"norm": "l0"}, '"linf", "l2"'),
        (EarlyStoppedRegressor, {"norm": -np.eye(6)}, "positive-definite matrix"),
        (EarlyStoppedRegressor, {"preconditioner": np.ones((6, 6))}, "invertible"),
        (EarlyStoppedRegressor, {"preconditioner": "adam"}, "'whiten'"),
        (EarlyStoppedRegressor, {"step": 2}, "less than 2"),
    ],
)
def test_bad_parameters_get_a_remedy(kind, options, remedy):
    with pytest.raises(InputError, match=remedy):
        kind(radius=0.1, **options).fit(*table())


def test_a_covariance_that_hides_collinear_columns_is_pointed_out():
    common, small = np.random.default_rng(0).normal(size=(2, 200))
    X = np.column_stack([common, common + 1e-3 * small])
    with pytest.warns(SteadfitWarning, match="worse on its own rows than a constant"):
        TwoStageRegressor(radius=0.05, covariance="diagonal").fit(X, small)
    model = TwoStageRegressor(radius=0.05, covariance="empirical").fit(X, small)
    assert certify(model, X, small).worst_case_mse <= 1.001 * small.var()
