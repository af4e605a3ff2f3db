"""quantile, through public names."""

import itertools
import pickle
import sqlite3

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score, mean_pinball_loss
from sklearn.utils.estimator_checks import check_estimator

from steadfit import (
    InputError,
    RobustRegressor,
    attack,
    certify,
    export,
    load,
    radius_path,
    report,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def costs(n_rows, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 5, (n_rows, 3))
    return X, X @ [2.0, -1.0, 0.5] + noise * X[:, 0] * rng.exponential(size=n_rows)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_without_a_threat_it_matches_scikit_learn(quantile):
    X, y = costs(300)
    weight = np.random.default_rng(1).uniform(0.2, 3, len(y))
    models = (
        RobustRegressor(radius=0, quantile=quantile),
        QuantileRegressor(quantile=quantile, alpha=0),
    )
    ours, theirs = (
        mean_pinball_loss(
            y, model.fit(X, y, weight).predict(X), sample_weight=weight, alpha=quantile
        )
        for model in models
    )
    assert ours == pytest.approx(theirs, rel=1e-6)
    assert models[0].score(X, y, weight) == pytest.approx(
        d2_pinball_score(y, models[0].predict(X), sample_weight=weight, alpha=quantile), abs=1e-4
    )


THREATS = {
    "linf": ({"radius": 0.1}, lambda X, w: 0.1 * cp.norm1(w)),
    "l2": ({"radius": 0.1, "norm": "l2"}, lambda X, w: 0.1 * cp.norm2(w)),
    "l1": ({"radius": 0.1, "norm": "l1"}, lambda X, w: 0.1 * cp.norm_inf(w)),
    "l3": ({"radius": 0.1, "norm": 3}, lambda X, w: 0.1 * cp.pnorm(w, 1.5)),
    "matrix": (
        {"radius": 0.1, "norm": np.diag([1.0, 4, 16])},
        lambda X, w: 0.1 * cp.norm2(cp.multiply([1, 0.5, 0.25], w)),
    ),
    "share": ({"radius": "4%"}, lambda X, w: 0.04 * X @ cp.abs(w)),
    "at_most": ({"radius": 0.2, "at_most": 2}, lambda X, w: 0.2 * cp.sum_largest(cp.abs(w), 2)),
}


@pytest.mark.parametrize("directions", [[0, 0, 0], [1, 1, 0]], ids=["free", "monotone"])
@pytest.mark.parametrize("name", THREATS)
def test_it_reaches_the_optimum_of_cvxpy(name, directions):
    (X, y), (threat, shift_of) = costs(120), THREATS[name]
    w, b = cp.Variable(3), cp.Variable()
    error, shift = y - X @ w - b, shift_of(X, w)
    objective = cp.sum(cp.maximum(0.8 * (shift + error), 0.2 * (shift - error))) / len(y)
    best = cp.Problem(cp.Minimize(objective), [cp.multiply(directions, w) >= 0]).solve("CLARABEL")
    model = RobustRegressor(quantile=0.8, monotonic_cst=directions, **threat).fit(X, y)
    assert certify(model, X, y).worst_case_deviance == pytest.approx(best, rel=1e-6)
    assert model.duality_gap_ <= 1e-6


@pytest.mark.parametrize("curves", [False, True])
def test_the_certificate_is_attained_and_no_grid_beats_it(curves):
    X, y = costs(400)
    model = RobustRegressor(radius="10%", quantile=0.9, curves=curves).fit(X, y)
    X, y = costs(100, seed=1)
    weight = np.random.default_rng(2).uniform(0, 2, len(y))
    found = certify(model, X, y, sample_weight=weight)

    def losses(said):
        return np.maximum(0.9 * (y - said), 0.1 * (said - y))

    def mean(values):
        return np.average(values, weights=weight)

    grid = itertools.product(np.linspace(0.9, 1.1, 5), repeat=3)
    searched = mean(np.max([losses(model.predict(X * factors)) for factors in grid], axis=0))
    assert 0.99 * found.worst_case_deviance < searched <= found.worst_case_deviance
    attacked = mean(losses(model.predict(attack(model, X, y))))
    assert found.worst_case_deviance == pytest.approx(attacked)
    assert found.clean_deviance == pytest.approx(mean(losses(model.predict(X))))
    assert found.constant_deviance == pytest.approx(min(mean(losses(each)) for each in y))


@pytest.mark.parametrize("radius", ["auto", "cv"])
@pytest.mark.parametrize("noise", [0.01, 1])
def test_a_chosen_radius_keeps_the_share_below_the_prediction(radius, noise):
    model = RobustRegressor(radius=radius, quantile=0.9).fit(*costs(1000, noise=noise))
    X, y = costs(20_000, seed=1, noise=noise)
    assert np.mean(y <= model.predict(X)) == pytest.approx(0.9, abs=0.03)


def test_the_median_resists_gross_errors_in_the_target():
    X, y = costs(500, noise=0.05)
    y[::25] = 1e6
    assert RobustRegressor(quantile=0.5).fit(X, y).coef_ == pytest.approx([2.03, -1, 0.5], abs=0.05)


def test_a_path_measures_the_pinball_loss():
    X, y = costs(200)
    X += 2000  # as years are
    path = radius_path(RobustRegressor(quantile=0.9), X, y)
    said = X @ path.coefs.T + path.intercepts
    assert path.clean_loss == pytest.approx([mean_pinball_loss(y, s, alpha=0.9) for s in said.T])
    sizes = np.abs(path.coefs).sum(axis=1)
    assert sizes[-1] < 0.05 * sizes[0] < sizes[-4]


def test_intervals_cover_under_attack():
    model = RobustRegressor(radius="3%", quantile=0.9).fit(*costs(300)).calibrate(*costs(2000, 1))
    X, y = costs(4000, 2)
    lower, upper = model.predict_interval(attack(model, X, y), 0.8)
    assert 0.77 < np.mean((lower <= y) & (y <= upper)) < 0.9


def test_it_is_stored_shown_and_exported(tmp_path):
    X, y = costs(300)
    X = pd.DataFrame(X, columns=list("abc"))
    model = RobustRegressor(radius="2%", quantile=0.9, curves=True).fit(X, y)
    save(model, tmp_path / "model.json")
    for each in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert certify(each, X, y).to_dict() == certify(model, X, y).to_dict()
        assert "0.9 quantile" in str(each)
    assert "Pinball loss" in repr(certify(model, X, y))
    assert "pinball loss" in report(model, X, y)
    export(model, tmp_path / "model.sql", format="sql")
    database = sqlite3.connect(":memory:")
    X.to_sql("rows", database)
    said = database.execute(f"SELECT {(tmp_path / 'model.sql').read_text()} FROM rows").fetchall()
    database.close()
    assert np.ravel(said) == pytest.approx(model.predict(X))


@pytest.mark.parametrize("quantile", [0, 1, 90, -0.1, np.nan, "0.5", True, [0.1, 0.9]])
def test_a_quantile_outside_the_unit_interval_is_refused(quantile):
    with pytest.raises(InputError, match="between 0 and 1"):
        RobustRegressor(quantile=quantile).fit(*costs(50))


def test_a_quantile_takes_no_other_family_and_no_exposure():
    X, y = costs(50)
    with pytest.raises(InputError, match=r"quantile.*family"):
        RobustRegressor(quantile=0.5, family="gamma").fit(X, y + 10)
    with pytest.raises(InputError, match="exposure"):
        RobustRegressor(quantile=0.5).fit(X, y, exposure=np.ones(50))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_keeps_the_contract_of_scikit_learn():
    check_estimator(RobustRegressor(quantile=0.5), on_skip=None)


def test_the_command_fits_what_python_fits(steadfit, patients):
    line = "fit patients.csv --target cost --drop ill --quantile"
    shown = " ".join(steadfit(f"{line} 0.9 --radius 1% -o m.json --report r.html").stdout.split())
    assert all(part in shown for part in ["0.9 quantile", "worst-case pinball loss", "at or below"])
    X, y = patients[["age", "dose", "region"]], patients["cost"]
    expected = certify(RobustRegressor(radius="1%", quantile=0.9).fit(X, y), X, y)
    assert certify(load("m.json"), X, y).worst_case_loss == pytest.approx(expected.worst_case_loss)
    assert "between 0 and 1" in steadfit(f"{line} 90", 2).stderr


@pytest.mark.filterwarnings("ignore:The proved gap")  # a loss of rounding errors has no close proof
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_fit_that_is_perfect_but_for_rounding_is_found(kind):
    X, y = costs(3000, noise=0)
    model = RobustRegressor(radius=0, quantile=0.9).fit(X, y.astype(kind))
    np.testing.assert_allclose(model.coef_, [2, -1, 0.5], atol=1e-6)
