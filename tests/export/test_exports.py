import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steadfit import PrivateClassifier, PrivateRegressor, RobustClassifier, RobustRegressor
from steadfit.exceptions import InputError
from tests.internals import with_arrays

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.exceptions.SteadfitWarning")

HOSTILE = ["<script>", "=1+1", "[red]", 'a"; --', "it's */ --", "two\nlines", "größe", "?1"]
TARGETS = {
    "number": lambda table: table["cost"],
    "text": lambda table: table["ill"],
    "truth": lambda table: table["ill"] == "yes",
    "three": lambda table: (table["cost"] // 40).clip(1, 3).astype(int),
}


def robust(target):
    return RobustRegressor(radius=0.1) if target == "number" else RobustClassifier(radius=0.1)


@pytest.fixture
def visits(patients):
    """Every kind of column, and one that the fit leaves out."""
    table = patients[:200].copy()
    table["smoker"] = table["cost"] % 2 + (table["cost"] > 110) > 1.5
    hours = (table["cost"] * 97 % 500 + table["cost"]).round()
    table["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    table["ward"] = np.where(table["cost"] % 7 < 1, None, np.where(table["age"] > 50, "1", "2"))
    table["id"] = range(200)
    return table


def spoilt(table):
    """Some rows with empty, unknown, respelt and far-out cells."""
    table = table[:30].astype({"smoker": "boolean"})
    for row, name in enumerate(["age", "dose", "region", "smoker", "seen", "ward"]):
        table.loc[row, name] = None
    table.loc[10:13, "region"] = ["east", "NORTH", "South", ""]
    table.loc[14:15, "ward"] = ["1.0", "3"]
    table.loc[16:17, "age"] = [-1e4, 1e12]
    table.loc[18:19, "seen"] = pd.to_datetime(["1950-01-01", "2100-01-01"])
    return table


@pytest.mark.parametrize("target", TARGETS)
def test_a_table_with_every_kind_of_column(exports, visits, target):
    X = visits.drop(columns=["cost", "ill"])
    exports.check(robust(target).fit(X, TARGETS[target](visits)), spoilt(X).drop(columns="id"))


@pytest.mark.parametrize("target", TARGETS)
def test_an_array(exports, visits, target):
    X = visits[["age", "dose"]].to_numpy()
    exports.check(robust(target).fit(X, TARGETS[target](visits)), X)


@pytest.mark.parametrize(
    ("kind", "target"),
    [(PrivateRegressor, "cost"), (PrivateClassifier, "ill"), (PrivateClassifier, "region")],
)
def test_a_private_table_is_filled_and_clipped(
    exports, patients, visits, schema_file, kind, target
):
    model = kind(epsilon=50, schema=schema_file, random_state=0)
    model.fit(patients.drop(columns=target), patients[target])
    X = spoilt(visits)
    X.loc[20:23, "dose"] = [np.inf, -np.inf, 1e308, -1e308]
    assert model.coef_[..., :2].all()
    exports.check(model, X)


def test_a_private_array_and_the_mark_of_its_seed(exports, patients):
    X = patients[["age", "dose"]].to_numpy()
    model = PrivateRegressor(bounds=(-50, 110), target_bounds=(-100, 400), random_state=0)
    exports.check(model.fit(X, patients["cost"]), np.array([[np.nan, 1], [1e9, -np.inf], [30, 2]]))
    with pytest.warns(UserWarning, match="NOT FOR RELEASE"):
        assert all(b"not for release" in exports.write(model, kind) for kind in ("sql", "onnx"))


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 999), missing=st.sampled_from([None, "west"]))
def test_any_coefficients_fills_and_ranges(exports, visits, seed, missing):
    """Also ranges that cut into indicators, yes or no, dates and the fills themselves."""
    X = visits.drop(columns=["cost", "ill", "id"])
    fitted = RobustRegressor(radius=0).fit(X, visits["cost"])
    model, rng = fitted._as_model(), np.random.default_rng(seed)
    encoding, shape = model.encoding, (2, model.encoding.width)
    steps = np.sort(rng.normal(0, 1.5, shape), axis=0)
    region = encoding.columns[2]
    columns = list(encoding.columns)
    columns[2] = type(region)(region.name, region.categories, missing)
    encoding = replace(encoding, columns=tuple(columns))
    coef = rng.normal(size=shape[1]) * rng.integers(0, 3, shape[1])
    with_arrays(fitted, coef, lambda fill, spread: fill + spread * steps, encoding=encoding)
    found = exports.onnx(fitted, spoilt(X))[0], exports.sql(fitted, spoilt(X))
    np.testing.assert_allclose(found, [fitted.predict(spoilt(X))] * 2, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("classify", [False, True])
def test_hostile_names_categories_and_classes(exports, classify):
    rng = np.random.default_rng(0)
    names = [*HOSTILE, "prediction", "probabilities", "score_0", "scores", "constant_0", "Add_5"]
    X = pd.DataFrame(rng.normal(size=(120, len(names))), columns=names)
    X['"); DROP TABLE t0; --'] = rng.choice(HOSTILE, 120)
    if classify:
        model = RobustClassifier(radius=0.01).fit(X, rng.choice(HOSTILE[3:6], 120))
    else:
        model = RobustRegressor(radius=0).fit(X, rng.normal(size=120))
    exports.check(model, X)


def test_five_thousand_columns(exports):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6, 5000))).add_prefix("gene ")
    model = RobustRegressor(radius=0.1, norm="l2").fit(X, rng.normal(size=6))
    assert model.coef_.all()
    exports.check(model, X)


def test_a_tie_goes_to_the_first_class(exports):
    X = np.arange(6.0)[:, None]
    for classes in "ab", "abc":
        model = RobustClassifier().fit(X, np.resize(list(classes), 6))
        model.coef_, model.intercept_ = 0 * model.coef_, 0 * model.intercept_
        assert set(model.predict(X)) == {"a"}
        exports.check(model, X)


def test_sql_reads_a_table_imported_as_text(exports, visits):
    X = visits.drop(columns=["cost", "ill", "id"])
    fitted = RobustRegressor(radius=0).fit(X, visits["cost"])
    with_arrays(fitted, clip=lambda fill, spread: fill + np.outer([-1, 1], spread))
    texts = spoilt(X).astype(object).map(lambda cell: "" if pd.isna(cell) else f" {cell} ")
    found = exports.sql(fitted, texts, declared="TEXT")
    np.testing.assert_allclose(found, fitted.predict(spoilt(X)), rtol=1e-9)


def test_sql_is_null_for_a_cell_or_column_that_it_cannot_read(exports, visits):
    X = visits[["age", "seen", "smoker", "region"]]
    model = RobustClassifier(radius=0).fit(X, visits["ill"])
    bad = X[:7].astype(object)
    cells = [("age", "12..5"), ("age", np.inf), ("seen", 19000), ("seen", "2024-13-01")]
    for row, (name, cell) in enumerate([*cells, ("seen", "now"), ("smoker", "maybe")]):
        bad.loc[row, name] = cell
    assert exports.sql(model, bad) == [None] * 6 + model.predict(X[6:7]).tolist()
    for name in X:
        assert exports.sql(model, X[:2].drop(columns=name)) == [None, None]


def test_a_cell_that_the_library_refuses_gives_no_number(exports, patients):
    X, bad = patients[["age", "dose"]].to_numpy(), np.array([[np.nan, 1], [1, -np.inf]])
    regressor = RobustRegressor(radius=0).fit(X, patients["cost"])
    classifier = RobustClassifier(radius=0).fit(X, patients["ill"])
    assert np.isnan(exports.onnx(regressor, bad)[0]).all()
    assert np.isnan(exports.onnx(classifier, bad)[1]).all()
    assert exports.sql(regressor, bad) == exports.sql(classifier, bad) == [None, None]


@pytest.mark.parametrize(
    ("cell", "in_sql", "in_onnx"),
    [
        ("NEW YORK", True, True),
        ("nEw yOrK", True, False),
        (" New York ", True, False),
        ("\tNew York", False, False),
        ("New  York", False, False),
        ("ÄRMEL", True, True),
        ("äRMEL", True, False),
        ("étÉ", False, False),
        ("ｎew york", False, False),
        ("1.0", True, True),
        ("true", True, True),
        ("01", False, False),
    ],
)
def test_where_labels_match_more_narrowly_than_in_the_library(exports, cell, in_sql, in_onnx):
    X = pd.DataFrame({"place": ["New York", "Ärmel", "été", "1"] * 3})
    model = RobustRegressor(radius=0).fit(X, [1, 2, 4, 8] * 3)
    row = pd.DataFrame({"place": [cell]})
    known, unknown = model.predict(pd.DataFrame({"place": [cell, "nowhere"]}))
    assert known != pytest.approx(unknown)
    assert exports.sql(model, row)[0] == pytest.approx(known if in_sql else unknown)
    assert exports.onnx(model, row)[0][0] == pytest.approx(known if in_onnx else unknown)


@pytest.mark.parametrize(
    ("names", "kind", "message"),
    [
        (["Age", "age"], "sql", "cannot tell the columns 'Age', 'age' apart"),
        (["a\0b", "c"], "sql", "NUL"),
        (["a\0b", "c"], "onnx", "NUL"),
        (["", "c"], "onnx", "a name for every column"),
    ],
)
def test_names_that_a_format_cannot_hold_are_refused(exports, patients, names, kind, message):
    model = RobustRegressor(radius=0).fit(
        patients[["age", "dose"]].set_axis(names, axis=1), patients["cost"]
    )
    with pytest.raises(InputError, match=message):
        exports.write(model, kind)
    assert not (exports.folder / f"model.{kind}").exists()


def test_mistakes_name_their_remedy(exports, patients, steadfit, monkeypatch):
    X = patients[["age"]]
    classifier = RobustClassifier().fit(X, patients["ill"])
    with pytest.raises(InputError, match="Choose from 'no', 'yes'"):
        exports.write(classifier, "sql", probability="maybe")
    with pytest.raises(InputError, match="is for SQL"):
        exports.write(classifier, "onnx", probability="yes")
    with pytest.raises(InputError, match="is for a classifier"):
        exports.write(RobustRegressor().fit(X, patients["cost"]), "sql", probability="yes")
    path = exports.folder / "model.json"
    assert "overwrite" in steadfit(f"export {path} --format sql -o {path}", status=2).stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r'pip install "\.\[onnx\]"'):
        exports.write(classifier, "onnx")


def test_sql_is_null_for_a_day_that_the_calendar_lacks(exports):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=3)})
    model = RobustRegressor(radius=0).fit(days, [1, 2, 3])
    unreal = ["2024-02-30", "2023-02-29", "2024-04-31 10:00:00", "2024-01-01 24:30", "0000-01-01"]
    assert exports.sql(model, pd.DataFrame({"day": unreal})) == [None] * 5
    real = [
        "2024-02-29",
        "2024-01-02T12:00:00",
        "2024-03-01 00:00:00+06:00",
        "2024-01-31 18:00-12:00",
    ]
    assert exports.sql(model, pd.DataFrame({"day": real})) == pytest.approx([60, 2.5, 60.75, 32.25])
