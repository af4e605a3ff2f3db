"""The C export, compiled and called; and the table of terms, evaluated by its description."""

import ctypes
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

from steadfit import (
    PrivateClassifier,
    PrivateGLM,
    RobustClassifier,
    RobustRegressor,
    Schema,
    explain,
    export,
    row_status,
)

FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
STATUSES = ["ok", "empty", "far outside its range", "unknown level", "broken relation"]
INPUTS = ["age", "dose", "region"]


@pytest.fixture
def check_c(exports):
    """Compiles an estimator's C, compares it with the library on X, and gives the statuses."""
    if not shutil.which("cc"):
        pytest.skip("The C export is not tested, for want of a C compiler (cc).")

    def check(estimator, X, **exposure):
        assert exports.write(estimator, "c").isascii()
        built = exports.folder / f"{len(list(exports.folder.iterdir()))}.so"
        subprocess.run(["cc", *FLAGS, exports.folder / "model.c", "-o", built, "-lm"], check=True)
        c = ctypes.CDLL(built)
        c.steadfit_predict.restype = c.steadfit_level.restype = ctypes.c_double
        c.steadfit_input_name.restype = ctypes.c_char_p
        names = [c.steadfit_input_name(at).decode() for at in range(X.shape[1])]
        assert names == list(X)
        extra, place = [*map(ctypes.c_double, exposure.values())], ctypes.c_int()
        rows = [
            (ctypes.c_double * len(row))(
                *(
                    c.steadfit_level(*_label(at, x)) if isinstance(x, str) else x
                    for at, x in enumerate(row)
                )
            )
            for row in X.to_numpy(object)
        ]
        found, expected = (
            [c.steadfit_predict(row, *extra) for row in rows],
            estimator.predict(X, **exposure),
        )
        if hasattr(estimator, "predict_proba"):
            c.steadfit_class_name.restype = ctypes.c_char_p
            assert [c.steadfit_class_name(int(at)).decode() for at in found] == expected.tolist()
            chances = (ctypes.c_double * len(estimator.classes_))()
            for row, own in zip(rows, estimator.predict_proba(X), strict=True):
                c.steadfit_probabilities(row, chances)
                assert_allclose(chances, own, rtol=0, atol=1e-9)
        else:
            assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
        statuses = row_status(estimator, X)
        for row, status in zip(rows, statuses, strict=True):
            kind, _, columns = status.partition(": ")
            assert STATUSES[c.steadfit_status(row, ctypes.byref(place))] == kind
            assert place.value == -1 if kind == "ok" else names[place.value] in columns
        return {status.partition(": ")[0] for status in statuses}

    return check


def _label(at, text):
    return at, text.encode()


@pytest.fixture
def rough(patients):
    """New rows, with each fault of a cell in each column and in two at once."""
    X = patients[INPUTS][:60].copy()
    X.loc[[0, 5], "age"], X.loc[[1, 5], "dose"] = np.nan, np.nan
    X.loc[[2, 7], "age"], X.loc[3, "dose"] = 1e4, -512.3
    X.loc[[4, 7], "region"], X.loc[6, "region"], X.loc[8, "region"] = "moon", "", "NORTH"
    return X


def paired(patients):
    y = patients["cost"] + patients["age"] * (patients["dose"] + (patients["region"] == "west"))
    pairs = [("age", "dose"), ("region", "age")]
    return RobustRegressor(radius=0, curves=True, pairs=pairs).fit(patients[INPUTS][:400], y[:400])


def test_c_of_curves_and_pairs(check_c, patients, rough):
    assert check_c(paired(patients), rough) == set(STATUSES[:4])


@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_c_decides_at_the_threshold(check_c, patients, rough, pos_label):
    model = RobustClassifier(radius=0, threshold=0.2, pos_label=pos_label, bounds={"age": (30, 70)})
    check_c(model.fit(patients[INPUTS], patients["ill"]), rough)


def test_c_of_several_classes(check_c, patients, rough):
    y = pd.qcut(patients["cost"], 3, ["low", "middle", "high"]).astype(str)
    check_c(RobustClassifier(radius=0).fit(patients[INPUTS], y), rough)


def test_c_takes_an_exposure(check_c, patients, rough):
    model = RobustRegressor(radius=0, family="poisson")
    check_c(model.fit(patients[INPUTS], patients["cost"].abs(), exposure=2), rough, exposure=0.5)


def test_c_of_private_models(check_c, patients, rough, schema_file):
    rough.loc[9, "dose"], settings = np.inf, {"schema": Schema.read(schema_file), "random_state": 0}
    check_c(PrivateGLM(**settings).fit(patients[INPUTS], patients["cost"]), rough)
    check_c(PrivateGLM("binomial", **settings).fit(patients[INPUTS], patients["ill"]), rough)
    check_c(PrivateClassifier(**settings).fit(patients[INPUTS], patients["ill"]), rough)


def test_a_hazard_model_gives_its_ratio_in_c_and_its_baseline_in_explain(check_c):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(3000), "b": rng.random(3000)})
    time = 3 * rng.weibull(2, 3000) * np.exp(-X["a"])
    model = PrivateGLM("hazard", epsilon=10, bounds=(0, 1), exposure_bounds=(0, 4), random_state=0)
    model.fit(X, (time < 4).astype(int), exposure=time.clip(upper=4))
    check_c(model, X[:5])
    parts = explain(model, X[:5], exposure=2).to_pandas()
    assert_allclose(np.exp(parts.sum(axis=1)), model.predict(X[:5], exposure=2))


def test_c_knows_relations_and_codes(check_c, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)) @ rng.normal(size=(2, 12))).add_prefix("x")
    X.loc[::30, "x1"] = -200
    (tmp_path / "schema.toml").write_text("[columns.x1]\nmissing_codes = [-200]")
    model = RobustRegressor(radius=0.1, schema=tmp_path / "schema.toml").fit(X, X["x0"] ** 2)
    new = X[:40] + np.eye(40, 12, -5) * 0.1
    assert check_c(model, new) == {"ok", "broken relation"}


TEXTS = ["*/ int x; /*", 'a"b\\', "??/", "$lines %s", "two\nlines", "été 7", "=1+1", "é" * 2100]


def hostile():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 8)), columns=TEXTS)
    X["@kind??)"] = TEXTS * 10
    return X, RobustClassifier(radius=0, alpha=1).fit(X, ["??=", "-x*/"] * 40)


def test_text_stays_text_in_c(check_c):
    X, model = hostile()
    assert check_c(model, X) == {"ok"}


def test_text_stays_text_in_the_csv(tmp_path):
    export(hostile()[1], tmp_path / "terms.csv", "csv")
    terms = pd.read_csv(tmp_path / "terms.csv")
    assert set(terms["term"]) == {"intercept", "'@kind??)", "'=1+1", *TEXTS} - {"=1+1"}
    assert "'=1+1" in set(terms["level"])


def test_the_table_of_terms_gives_the_predictions(tmp_path, patients):
    model, X = paired(patients), patients[INPUTS][:50]
    export(model, tmp_path / "terms.csv", "csv")
    terms = dict(list(pd.read_csv(tmp_path / "terms.csv").groupby("term")))
    total = terms["intercept"]["value"].item()
    total += X["region"].map(terms["region"].set_index("level")["value"])
    for name in "age", "dose":
        total += np.interp(X[name], *terms[name].dropna(subset="knot")[["knot", "value"]].T.values)
    grid = terms["age × dose"].dropna(subset=["knot", "knot_2"])
    grid = grid.pivot(index="knot", columns="knot_2", values="value")
    knots = grid.index.to_numpy(), grid.columns.to_numpy()
    inside = [X[name].clip(own[0], own[-1]) for name, own in zip(INPUTS, knots, strict=False)]
    total += RegularGridInterpolator(knots, grid.to_numpy())(np.transpose(inside))
    for level, own in terms["region × age"].dropna(subset="knot_2").groupby("level"):
        total += (X["region"] == level) * np.interp(X["age"], own["knot_2"], own["value"])
    assert_allclose(total, model.predict(X), rtol=1e-9)


def test_the_table_of_terms_speaks_for_the_positive_class(tmp_path, patients):
    X = patients[["age", "dose"]]
    model = RobustClassifier(radius=0, pos_label="no", bounds={"age": (30, 70)})
    export(model.fit(X, patients["ill"]), tmp_path / "terms.csv", "csv")
    terms = pd.read_csv(tmp_path / "terms.csv", index_col="term")
    slopes = terms[terms["kind"] == "slope"]
    scores = X.clip(slopes["low"], slopes["high"], axis=1) @ slopes["value"]
    assert set(terms["class"]) == {"no"}
    assert_allclose(scores + terms["value"]["intercept"], -model.decision_function(X))
