"""A threat covers all that a model accepts in a cell, and a bound all that a cell may stand for."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import steadfit
from steadfit import PrivateRegressor, RobustClassifier, RobustRegressor, attack, certify
from tests.certificates.brute_force import (
    JOBS,
    every_attack,
    extremes,
    random_model,
    random_threat,
    table,
)


@pytest.mark.parametrize("curves", [False, True])
def test_any_number_may_be_left_blank(curves):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    y = np.where(np.arange(2000) % 5, x, 30) + rng.normal(size=2000)
    X = pd.DataFrame({"x": np.where(np.arange(2000) % 5, x, np.nan)})
    model = RobustRegressor(radius=0, curves=curves).fit(X, y)
    rows, threat = pd.DataFrame({"x": [0.5, 1.0]}), {"radius": "any", "bounds": (0, 2)}
    blank = model.predict(pd.DataFrame({"x": [np.nan]}))[0]

    assert_allclose(certify(model, rows, [0, 0], **threat).worst_case_mae, blank)
    assert attack(model, rows, [0, 0], **threat)["x"].isna().all()


@pytest.mark.parametrize("levels", [["a", "b", "unseen"], [1, 2, 3]])
def test_any_category_may_be_an_unseen_one(levels):
    X = pd.DataFrame({"job": levels * 10})
    pipeline = make_pipeline(
        OneHotEncoder(handle_unknown="ignore"), LinearRegression(fit_intercept=False)
    ).fit(X, y := np.tile([5.0, 6.0, 7.0], 10))

    assert_allclose(certify(pipeline, X, y, "any").worst_case_mae, 6)
    assert_allclose(pipeline.predict(attack(pipeline, X, y, "any")), 0, atol=1e-9)


def test_an_imputed_value_beyond_the_limits_is_within_any():
    X = pd.DataFrame({"x": np.arange(10.0)})
    imputer = SimpleImputer(strategy="constant", fill_value=-50)
    pipeline = make_pipeline(imputer, LinearRegression()).fit(X, X["x"])
    threat = {"radius": "any", "bounds": (0, 9)}

    assert_allclose(certify(pipeline, X, X["x"], **threat).worst_case_mae, 54.5)
    assert_allclose(pipeline.predict(attack(pipeline, X, X["x"], **threat)), -50)


def test_a_bound_for_any_row_holds_beyond_the_attackers_limits(tmp_path):
    X = pd.DataFrame({"a": np.linspace(0, 100, 200)})
    model = RobustRegressor(radius=0).fit(X[::2], X["a"][::2])
    rows, threat = (X[1::2], X["a"][1::2]), {"radius": {"a": "any"}, "bounds": {"a": (0, 10)}}
    moved = np.abs(model.predict(attack(model, *rows, **threat)) - model.predict(rows[0])).max()
    steadfit.report(model, *rows, tmp_path / "report.html", **threat)
    claims = re.findall(r"by more than (\d+(?:\.\d+)?)", (tmp_path / "report.html").read_text())

    assert 99 < moved <= certify(model, *rows, **threat).max_shift
    assert all(float(claim) >= moved for claim in claims)


def stand_ins(model, X, blank=()):
    """Each row, with each value that matters in the training range in its gaps."""
    seen = table(np.random.default_rng(0), 150)
    values = {"job": JOBS, "owner": [False, True]}
    for name in "income", "debt", "age":
        knots = model.curves_.get(name, [[0]])[0]
        values[name] = np.unique(np.clip([-99, 99, *knots], seen[name].min(), seen[name].max()))
    for name in blank:
        values[name] = [*values[name], np.nan]
    options = [
        (at, row)
        for at, cells in enumerate(X.to_dict("records"))
        for row in itertools.product(*(values[n] if pd.isna(x) else [x] for n, x in cells.items()))
    ]
    return pd.DataFrame([row for _, row in options], [at for at, _ in options], X.columns)


def with_gaps(rng, n):
    X = table(rng, n).astype({"owner": "boolean"})
    return X.mask(np.arange(n)[:, None] % 6 == np.arange(5)).mask(rng.random((n, 5)) < 0.1)


@pytest.mark.parametrize("seed", range(12))
def test_a_gap_that_training_lacked_is_bounded_as_all_that_it_may_stand_for(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, curves=["income", "debt"] if seed % 2 else False)
    X, threat = with_gaps(rng, 8), random_threat(rng)
    filled = stand_ins(model, X, blank=model.curves_)
    attacks = every_attack(filled, threat, {name: k for name, (k, _) in model.curves_.items()})
    attacks.index = filled.index[attacks.index]
    low, high = extremes(model.predict(attacks), attacks)
    y = model.predict(X) + rng.normal(size=len(X))
    found = certify(model, X, y, **threat)
    errors = np.abs(y - model.predict(attack(model, X, y, **threat)))

    assert_allclose(errors, np.maximum(y - low, high - y))
    assert_allclose(found.worst_case_mae, errors.mean())
    assert found.max_shift >= np.abs([low, high] - model.predict(X)).max() - 1e-9


@pytest.mark.parametrize("norm", ["l1", "l2", np.eye(3) + 0.3])
def test_a_ball_applies_on_top_of_what_a_gap_may_stand_for(norm):
    rng = np.random.default_rng(1)
    seen = table(np.random.default_rng(0), 150)
    y = seen["income"] - seen["debt"] + (seen["job"] == "nurse") + rng.normal(size=150)
    model = RobustRegressor(radius=0.2, norm=norm).fit(seen, y)
    X = with_gaps(rng, 12)
    filled = stand_ins(model, X)
    lower, upper = model.predict_bounds(filled)
    bounds = extremes(lower, filled)[0], extremes(upper, filled)[1]

    assert_allclose(model.predict_bounds(X), bounds, atol=1e-9)
    assert_allclose(model.predict(attack(model, X, np.full(12, -99.0))), bounds[1], atol=1e-9)


@pytest.mark.parametrize("curves", [False, True])
def test_intervals_cover_when_a_sensor_dies(curves, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (3000, 2)), columns=["a", "b"])
    y = (X["a"] + X["b"] + rng.normal(0, 0.3, 3000)).to_numpy()
    model = RobustRegressor(radius=0.1, curves=curves).fit(X[:1000], y[:1000])
    steadfit.save(model.calibrate(X[1000:2000], y[1000:2000]), tmp_path / "model.json")
    lower, upper = steadfit.load(tmp_path / "model.json").predict_interval(X[2000:].assign(a=None))

    assert np.mean((lower <= y[2000:]) & (y[2000:] <= upper)) > 0.9


def test_an_array_with_curves_bounds_its_gaps_too():
    X = np.random.default_rng(0).uniform(0, 10, (500, 2))
    model = RobustClassifier(radius=0.1, curves=True).fit(X, X[:, 0] > 5)
    lower, upper = model.predict_bounds(np.array([[np.nan, 5.0]]))
    scores = model.decision_function(np.c_[X[:, 0], np.full(500, 5.0)])

    assert lower[0] <= scores.min() < scores.max() <= upper[0]
    assert_array_equal(certify(model, np.array([[np.nan, 5.0]]), [True]).row_radius, [0])


def test_a_gap_that_was_seen_or_declared_stands_for_its_fill(tmp_path):
    X, y = pd.DataFrame({"a": np.arange(2000.0)}), np.arange(2000.0)
    (tmp_path / "schema.toml").write_text("[columns.a]\nmissing = 7")
    models = [
        RobustRegressor(radius=0).fit(X.mask(X % 10 == 0), y),
        RobustRegressor(radius=0, schema=steadfit.Schema.read(tmp_path / "schema.toml")).fit(X, y),
        PrivateRegressor(bounds=(0, 2000), target_bounds=(0, 2000), random_state=0).fit(X, y),
    ]
    for model in models:
        assert_allclose(*model.predict_bounds(pd.DataFrame({"a": [np.nan]})))
