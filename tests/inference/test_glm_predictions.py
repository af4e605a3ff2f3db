"""What a PrivateGLM predicts: the same means by every route, within the target's bounds."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from steadfit import PrivateGLM, Schema, certify, export, save

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def by_every_route(model, rows, folder):
    export(model, folder / "glm.sql", format="sql")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database)
        found = database.execute(f"SELECT {(folder / 'glm.sql').read_text()} FROM data").fetchall()
    export(model, folder / "glm.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(folder / "glm.onnx")
    from_onnx = session.run(None, {name: rows[[name]].to_numpy() for name in rows})[0]
    exposure = rows.get("years")
    bounds = model.predict_bounds(rows, exposure)
    return [model.predict(rows, exposure), *bounds, np.ravel(found), from_onnx]


def test_a_binomial_model_gives_the_probability(tmp_path, steadfit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 2000)})
    y = rng.random(2000) < expit(X["x"])
    model = PrivateGLM("binomial", epsilon=9, bounds=(-2, 2), random_state=0).fit(X, y)
    chances = expit(model.intercept_ + model.coef_[0] * X["x"][:20])
    for found in by_every_route(model, X[:20], tmp_path):
        assert_allclose(found, chances)
    save(model, "glm.json")
    X[:20].to_csv("rows.csv", index=False)
    printed = pd.read_csv(io.StringIO(steadfit("predict glm.json rows.csv").stdout))
    for name in "prediction", "lower", "upper":
        assert_allclose(printed[name], chances)


@pytest.mark.parametrize(
    ("family", "years", "limits"),
    [
        ("gaussian", None, (0.5, 9)),
        ("poisson", None, (0.5, 9)),
        ("gamma", None, (0.5, 9)),
        ("poisson", (0.5, 2), (0.25, 18)),
    ],
)
def test_no_prediction_leaves_the_bounds(family, years, limits, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-1, 1, 2000)})
    y = rng.gamma(20, np.exp(1 + X["x"] / 2) / 20)
    bounds = {"bounds": (-50, 50), "target_bounds": (0.5, 9), "exposure_bounds": years}
    model = PrivateGLM(family, epsilon=9, random_state=0, **bounds)
    model.fit(X, y, exposure=years and pd.Series(np.ones(2000), name="years"))
    rows = pd.DataFrame({"x": [-40.0, 40.0]} | ({"years": 1000.0} if years else {}))
    for found in by_every_route(model, rows, tmp_path):
        assert_allclose(found, np.multiply(limits, 1000 if years else 1))
    if not years:
        low, high = model.predict(rows)
        assert 0.5 <= low < high <= 9
        found = certify(model, X, np.full(2000, 2.0), radius=100)
        assert found.worst_case_mae == pytest.approx(7)


@pytest.mark.parametrize("years", [(0, 3), (1e-12, 3), (0, 1e5)])
def test_an_exposure_that_may_be_nil_still_limits_the_rate(years, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-1, 1, 4000)})
    time = pd.Series(rng.uniform(0, 2, 4000), name="years")
    bounds = {"bounds": (-500, 500), "target_bounds": (0, 30), "exposure_bounds": years}
    model = PrivateGLM("poisson", epsilon=9, random_state=0, **bounds)
    model.fit(X, rng.poisson(time * np.exp(X["x"])), exposure=time)
    rows = pd.DataFrame({"x": [1.0, 400.0], "years": 1.0})
    for found in by_every_route(model, rows, tmp_path):
        assert_allclose(found, [np.e, 30 * 100], rtol=0.2)


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
@pytest.mark.parametrize("size", [0, 3, 25])
@pytest.mark.parametrize("place", [0, 2])
def test_a_rare_level_predicts_like_the_average_row(family, size, place, tmp_path):
    """The first place is the reference's. The other levels keep their own means."""
    levels = ["low", "high"]
    levels.insert(place, "rare")
    (tmp_path / "schema.toml").write_text(f"[columns]\ng = {{categories = {levels}}}")
    settings = {"schema": Schema.read(tmp_path / "schema.toml"), "target_bounds": (0, 30)}
    g = np.repeat(["rare", "low", "high"], [size, 2500 - size, 2500])
    for seed in range(4):
        y = np.random.default_rng(seed).poisson(np.select([g == "low", g == "high"], [0.6, 1.4], 1))
        model = PrivateGLM(family, random_state=seed, **settings).fit(pd.DataFrame({"g": g}), y)
        assert np.isnan(model.std_errors_[2])
        found = model.predict(pd.DataFrame({"g": ["low", "high", "rare"]}))
        assert_allclose(found, [0.6, 1.4, 1], atol=0.25)


@pytest.mark.parametrize("usual", [0, 5])
@pytest.mark.parametrize("size", [0, 3, 25])
def test_a_nearly_constant_column_moves_no_prediction(usual, size):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.normal(size=5000), np.where(np.arange(5000) < size, 9, usual)]
        model = PrivateGLM("poisson", bounds=(-9, 9), target_bounds=(0, 30), random_state=seed)
        model.fit(X, rng.poisson(1, 5000))
        assert np.isnan(model.std_errors_[2])
        assert_allclose(model.predict([[0, usual], [0, 9], [0, -9]]), 1, atol=0.3)


def test_twin_columns_keep_their_joint_effect():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 5000)
    model = PrivateGLM(epsilon=2, bounds=(-9, 9), target_bounds=(-9, 9), random_state=0)
    model.fit(np.c_[x, x], 2 * x + rng.normal(size=5000))
    assert np.isnan(model.std_errors_[1:]).all()
    assert_allclose(model.coef_, 1, atol=0.2)
