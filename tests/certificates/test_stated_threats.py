"""Certificates and attacks under threats in words, against every corner and level."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from steadfit import InputError, RobustClassifier, RobustRegressor, attack, certify
from tests.certificates.brute_force import (
    assert_allowed,
    every_attack,
    extremes,
    random_model,
    random_threat,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

N = 14
POWERS = {"gaussian": 0, "poisson": 1, 1.5: 1.5, "gamma": 2}


def setting(seed, n_classes=0, **options):
    """Every third model has curves, and then the attacks try each knot too."""
    rng = np.random.default_rng([seed, n_classes])
    model = random_model(
        rng, n_classes, curves=["income", "debt"] if seed % 3 == 2 else False, **options
    )
    X, threat = table(rng, N), random_threat(rng)
    knots = {name: knots for name, (knots, _) in getattr(model, "curves_", {}).items()}
    return rng, model, X, threat, knots


def assert_tight_above(bound, worst):
    assert worst * (1 - 1e-15) <= bound <= worst * (1 + 1e-9) + 1e-11


@pytest.mark.parametrize("seed", range(24))
def test_regression_equals_brute_force(seed):
    family = list(POWERS)[seed % 4]
    rng, model, X, threat, knots = setting(seed, family=family)
    exposure = None if family == "gaussian" else rng.uniform(0.5, 2, N)
    y, weight = model.predict(X, exposure) * rng.uniform(0.3, 2, N), rng.random(N)
    attacks = every_attack(X, threat, knots)
    means = model.predict(attacks, None if exposure is None else exposure[attacks.index])
    low, high = extremes(means, attacks)

    def deviance(mean):
        rows = zip(y[:, None], mean[:, None], strict=True)
        return np.array([metrics.mean_tweedie_deviance(*row, power=POWERS[family]) for row in rows])

    found = certify(model, X, y, **threat, exposure=exposure, sample_weight=weight)
    errors, deviances = np.maximum(y - low, high - y), np.maximum(deviance(low), deviance(high))
    assert_tight_above(found.worst_case_mse, np.average(errors**2, weights=weight))
    assert_tight_above(found.worst_case_mae, np.average(errors, weights=weight))
    assert_tight_above(found.worst_case_deviance, np.average(deviances, weights=weight))
    clean = model.predict(X, exposure)
    assert_allclose(found.clean_mae, metrics.mean_absolute_error(y, clean, sample_weight=weight))
    assert_allclose(found.clean_deviance, np.average(deviance(clean), weights=weight))
    link = np.asarray if family == "gaussian" else np.log
    assert found.max_shift >= np.abs(link([low, high]) - link(clean)).max() - 1e-12
    assert_allclose(sum(found.shift_by_column.values()), found.max_shift)
    attacked = attack(model, X, y, **threat, exposure=exposure)
    assert_allowed(attacked, X, threat)
    assert_allclose(deviance(model.predict(attacked, exposure)), deviances, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(15))
def test_classification_equals_brute_force(seed, n_classes):
    decision = (
        {"threshold": [0.5, 0.2, 0.7][seed // 5], "pos_label": seed % 2} if n_classes == 2 else {}
    )
    rng, model, X, threat, knots = setting(seed, n_classes, **decision)
    model.intercept_ -= np.median(model.decision_function(X), axis=0)
    y, weight = np.where(rng.random(N) < 0.8, model.predict(X), np.arange(N) % 2), rng.random(N)
    y[:2] = 0, 1

    def survive(multiples=None):
        attacks = every_attack(X, threat, knots, multiples)
        return extremes(model.predict(attacks) == y[attacks.index], attacks)[0]

    found, safe = certify(model, X, y, **threat, sample_weight=weight), survive()
    assert_allclose(found.clean_accuracy, model.score(X, y, weight))
    assert_allclose(found.certified_accuracy, np.average(safe, weights=weight))
    assert_allclose(found.constant_accuracy, np.bincount(y, weight).max() / weight.sum())
    attacked = attack(model, X, y, **threat)
    assert_allowed(attacked, X, threat)
    assert_array_equal(model.predict(attacked) == y, safe)
    finite = np.clip(found.row_radius, 1e-9, 1e6)
    assert_array_equal(survive(finite * (1 - 1e-6)), found.row_radius > 0)
    assert_array_equal(survive(finite * (1 + 1e-6)), np.isinf(found.row_radius))
    if n_classes > 2:
        assert "clean_auc" not in found.to_dict()
        return
    attacks = every_attack(X, threat, knots)
    low, high = extremes(model.decision_function(attacks), attacks)
    worst, positive = np.where(y == 1, low, high), y == decision["pos_label"]
    for kind, scores in ("clean", model.decision_function(X)), ("worst_case", worst):
        losses = np.logaddexp(0, np.where(y == 1, -scores, scores))
        assert_allclose(getattr(found, f"{kind}_log_loss"), np.average(losses, weights=weight))
        auc = metrics.roc_auc_score(y, scores, sample_weight=weight)
        assert_allclose(getattr(found, f"{kind}_auc"), auc, atol=1e-12)
    for kind, right in ("clean", model.predict(X) == y), ("certified", safe):
        for name, rows in ("recall", positive), ("specificity", ~positive):
            assert_allclose(
                getattr(found, f"{kind}_{name}"), np.average(right, weights=weight * rows)
            )


@pytest.mark.parametrize("seed", range(6))
def test_bounds_and_intervals_hold_under_the_threat_of_the_fit(seed):
    rng = np.random.default_rng(seed)
    X, threat, family = table(rng, 200), random_threat(rng), ["gaussian", "poisson"][seed % 2]
    y = rng.poisson(np.exp(1 + np.sin(X["income"]) / 2 + X["debt"] / 3 + (X["job"] == "pilot")))
    model = RobustRegressor(**threat, family=family, curves=seed > 3, tol=1e-2).fit(X, y)
    model.coef_ += rng.normal(0, 0.1, model.coef_.shape)
    knots = {name: knots for name, (knots, _) in getattr(model, "curves_", {}).items()}
    attacks = every_attack(X[:19], threat, knots)
    low, high = extremes(model.predict(attacks), attacks)
    lower, upper = model.predict_bounds(X[:19])
    assert ((lower <= low) & (high <= upper)).all()
    assert_allclose([lower, upper], [low, high], rtol=1e-9, atol=1e-9)
    # At the 18th of 19 scores, all the calibration rows but one are covered under every attack.
    lower, upper = model.calibrate(X[:19], y[:19]).predict_interval(attacks, coverage=0.9)
    covered = extremes((lower <= y[attacks.index]) & (y[attacks.index] <= upper), attacks)[0]
    assert covered.sum() == 18


def test_rows_that_no_attack_moves_keep_their_ties():
    X = pd.DataFrame({"g": list("aabbbccc"), "x": np.arange(8.0)})
    y = [0, 1, 0, 1, 1, 0, 0, 1]
    model = RobustClassifier(radius=0).fit(X, y)
    model.coef_ = np.array([[0.0, 1, -1, 0]])
    found = certify(model, X, y, {"x": "50%"})
    assert (
        found.worst_case_auc
        == found.clean_auc
        == metrics.roc_auc_score(y, model.decision_function(X))
    )


def test_rows_of_one_class_have_no_auc_and_a_weight_of_0_drops_a_row():
    model = RobustClassifier(radius=0.1).fit([[0], [1]], [0, 1])
    found = certify(model, [[0], [1], [1]], [1, 1, 0], sample_weight=[1, 3, 0])
    assert (found.clean_accuracy, found.certified_recall, found.constant_accuracy) == (
        0.75,
        0.75,
        1,
    )
    assert np.isnan([found.worst_case_auc, found.certified_specificity]).all()
    assert "AUC" not in repr(found)
    with pytest.raises(InputError, match="zero in every row"):
        certify(model, [[0], [1]], [0, 1], sample_weight=[0, 0])


@pytest.mark.parametrize("norm", ["linf", "l2", [[2, 1], [1, 2]]], ids=str)
@pytest.mark.parametrize("container", [np.array, np.float32, sparse.csr_array])
def test_no_attack_leaves_the_limits_under_any_norm(norm, container):
    X = np.random.default_rng(0).uniform(0, 1, (50, 2))
    model, y = RobustRegressor(radius=0).fit(X, X @ [1, -2]), X[:, 0]
    threat = {"radius": 0.7, "norm": norm, "bounds": (0, 1)}
    attacked = sparse.csr_array(attack(model, container(X), y, **threat)).toarray()
    assert 0 <= attacked.min() <= attacked.max() <= 1
    loss = np.mean((model.predict(attacked) - y) ** 2)
    bound = certify(model, container(X), y, **threat).worst_case_mse
    assert loss <= bound
    if isinstance(norm, str):
        assert loss == pytest.approx(bound, rel=1e-5)
    else:
        assert np.einsum("ij,jk,ik->i", attacked - X, norm, attacked - X).max() <= 0.49 + 1e-6


def test_a_cell_recorded_beyond_its_limit_goes_no_further():
    model = RobustRegressor(radius=0).fit([[0.0], [1]], [0, 1])
    attacked = attack(model, np.array([[5.0], [5.0]]), [0, 9], "20%", bounds=(0, 1))
    assert attacked.ravel().tolist() == [5, 4]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"job": "category", "owner": "boolean"}),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(owner=frame["owner"].astype(int)),
        lambda frame: frame.assign(owner=np.where(frame["owner"], "yes", "no")),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"job": pl.Categorical, "grade": pl.Int8}),
        lambda frame: pl.from_pandas(frame).cast({"job": pl.Enum(["clerk", "nurse", "pilot"])}),
        pa.table,
        lambda frame: pa.table(frame.astype({"job": "category"})),
    ],
)
def test_a_false_category_is_written_in_the_type_of_its_column(convert):
    """Even if no row of the table has that category."""
    X = pd.DataFrame({"job": ["clerk", "nurse", "pilot"] * 4, "owner": [False, True] * 6})
    X["grade"] = pd.Categorical(np.repeat([1, 2, 3], 4))
    y = (X["job"] == "pilot") + 2 * X["owner"] + X["grade"].astype(int)
    model = RobustRegressor(radius=0).fit(X, y)
    given = convert(X.iloc[[0, 0]].astype({"grade": int}))
    attacked = attack(model, given, [0, 0], dict.fromkeys(X, "any"))
    assert_allclose(model.predict(attacked), 6)
    assert type(attacked) is type(given)
    types = [
        list(map(str, t.schema.types if isinstance(t, pa.Table) else t.dtypes))
        for t in (given, attacked)
    ]
    assert types[0] == types[1]


def test_many_levels_are_never_spread_into_columns():
    names = np.char.add("shop ", np.arange(1000).astype(str))
    X = pd.DataFrame({"shop": np.tile(names, 30), "x": np.arange(30_000.0) % 7})
    model = RobustRegressor(radius=0, alpha=1e-3).fit(X[:3000], X["x"][:3000].rename("y"))
    tracemalloc.start()
    found = certify(model, X, X["x"], {"shop": "any", "x": "1%"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.rows == len(X)
    assert peak < len(X) * 1000


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, np.asarray])
def test_an_attack_fills_no_empty_cell_beyond_at_most(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = X.sum(axis=1) + rng.normal(size=60)
    X[::3, 0] = np.nan
    model = make_pipeline(SimpleImputer(), LinearRegression()).fit(kind(X), y)
    moved = attack(model, kind(X), y, "50%", at_most=1)
    changed = ~np.isclose(np.asarray(moved), X, rtol=0, atol=0, equal_nan=True)
    assert_array_equal(changed.sum(axis=1), 1)
    assert np.isnan(np.asarray(moved)).any()
    worst = certify(model, kind(X), y, "50%", at_most=1).worst_case_mse
    assert_allclose(metrics.mean_squared_error(y, model.predict(moved)), worst)
