"""What a PrivateGLM predicts: the same means by every route, within the target's bounds."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from steadfit import PrivateGLM, certify, export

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


def test_a_binomial_model_gives_the_probability(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 2000)})
    y = rng.random(2000) < expit(X["x"])
    model = PrivateGLM("binomial", epsilon=9, bounds=(-2, 2), random_state=0).fit(X, y)
    chances = expit(model.intercept_ + model.coef_[0] * X["x"][:20])
    for found in by_every_route(model, X[:20], tmp_path):
        assert_allclose(found, chances)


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
