"""Curves, thresholds and log links give in SQL and in ONNX what they give here."""

import numpy as np
import pandas as pd
import pytest

from steadfit import RobustClassifier, RobustRegressor

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.exceptions.SteadfitWarning")

QUICK = {"radius": 0, "alpha": 1e-3, "tol": 1e-2}


@pytest.fixture
def gappy(patients):
    table = patients[:300].assign(seen=pd.date_range("2024-01-01", periods=300, freq="13h"))
    table.loc[::9, "age"] = table.loc[::11, "seen"] = None
    return table


def stretched(X):
    """Rows at the knots' ends and far beyond them."""
    return pd.concat([X[:40], X[:6].assign(age=[-1e9, -5, 19, 81, 200, 1e9], dose=np.nan)])


@pytest.mark.parametrize("target", ["cost", "ill", "region"])
@pytest.mark.parametrize("bounds", [None, {"age": (30, 70), "dose": (0, None)}])
def test_curves(exports, gappy, target, bounds):
    X = gappy[["age", "dose", "seen"] + ["region"] * (target != "region")]
    kind = RobustRegressor if target == "cost" else RobustClassifier
    model = kind(**QUICK, curves=["age", "seen"], bounds=bounds).fit(X, gappy[target])
    model.coef_ += np.random.default_rng(0).normal(0, 0.05, model.coef_.shape)
    exports.check(model, stretched(X))


def test_fitted_pairs(exports, gappy):
    X, pairs = gappy[["age", "dose", "seen", "region"]], [("age", "seen"), ("region", "dose")]
    model = RobustRegressor(**QUICK, curves=["age", "seen"], pairs=pairs)
    exports.check(model.fit(X, X["dose"] * (X["region"] == "west") + gappy["cost"]), stretched(X))


def test_curves_on_an_array(exports, gappy):
    X = gappy[["dose", "age"]].to_numpy()
    model = RobustRegressor(**QUICK, curves=[1]).fit(X, gappy["cost"])
    exports.check(model, X[:30])
    assert np.isnan(exports.onnx(model, np.array([[0, np.inf]]))[0])
    assert exports.sql(model, np.array([[0, np.inf]])) == [None]


@pytest.mark.parametrize("pos_label", ["no", "yes"])
@pytest.mark.parametrize("threshold", [0.1, 0.5])
def test_a_threshold_and_its_tie(exports, patients, pos_label, threshold):
    X = patients[["age", "dose"]][:200]
    model = RobustClassifier(radius=0, threshold=threshold, pos_label=pos_label)
    exports.check(model.fit(X, patients["ill"][:200]), X)
    model.coef_, model.intercept_ = 0 * model.coef_, 0 * model.intercept_
    assert (model.predict(X[:1])[0] == pos_label) == (threshold < 0.5)
    exports.check(model, X[:1])


@pytest.mark.parametrize("family", ["poisson", "gamma", 1.5])
def test_a_log_link_with_and_without_exposure(exports, patients, family):
    table = patients[:200].assign(years=np.linspace(0.5, 3, 200))
    X, model = table[["age", "region"]], RobustRegressor(**QUICK, family=family)
    exports.check(model.fit(X, table["cost"].abs()), table)
    model.fit(X, table["cost"].abs(), exposure=table["years"])
    exports.check(model, table, exposure=table["years"])
    bad = table[:3].assign(years=[0, -1, np.nan])
    assert exports.sql(model, bad) == [None] * 3
    assert np.isnan(exports.onnx(model, bad)[0]).all()
