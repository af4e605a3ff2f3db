"""One SQL expression gives what `predict` gives, in SQLite, DuckDB and PostgreSQL."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadfit import InputError, PrivateRegressor, RobustClassifier, RobustRegressor
from tests.export.databases import ENGINES, evaluate

QUICK = {"radius": 0, "alpha": 1e-3, "tol": 1e-2}


@pytest.fixture(scope="module", params=ENGINES)
def connection(request):
    with ENGINES[request.param]() as opened:
        yield opened


@pytest.fixture
def check(connection, exports):
    """The SQL on the cells as `stored` is the model on X."""

    def check(model, X, stored=None, exposure=None, **declared):
        def run(**options):
            expression = exports.write(model, "sql", **options).decode()
            return evaluate(connection, expression, X if stored is None else stored, **declared)

        if not hasattr(model, "classes_"):
            found = run()
            assert {type(value) for value in found} <= {float, int}
            options = {} if exposure is None else {"exposure": X[exposure]}
            assert_allclose(found, model.predict(X, **options), rtol=1e-9, atol=1e-9)
            return
        assert run() == model.predict(X).tolist()
        last = run(probability=model.classes_[-1])
        assert_allclose(last, model.predict_proba(X)[:, -1], rtol=0, atol=1e-9)

    return check


@pytest.fixture
def visits(patients):
    table = patients[:150].assign(smoker=lambda t: t.cost % 2 + (t.cost > 110) > 1.5)
    table["seen"] = pd.Timestamp("2023-11-01") + pd.to_timedelta(table.cost * 7, "D").dt.round("us")
    table.loc[::9, "age"] = table.loc[::11, "seen"] = table.loc[::13, "region"] = None
    return table


@pytest.mark.parametrize("curves", [False, ["age", "seen"]])
@pytest.mark.parametrize("target", ["cost", "ill", "band"])
def test_every_kind_of_column(check, visits, target, curves):
    X, y = visits.drop(columns=["cost", "ill"]), visits.assign(band=(visits.cost // 40).clip(1, 3))
    kind = RobustRegressor if target == "cost" else RobustClassifier
    check(kind(**QUICK, curves=curves).fit(X, y[target]), X)


def test_declared_codes_are_empty_cells(check, visits, exports, tmp_path):
    X = visits[["age", "seen", "region", "smoker"]].astype({"smoker": object})
    X.loc[::5, "smoker"] = None
    codes = {"age": -999.9, "seen": "1900-01-01", "region": "Refused", "smoker": -9}
    path = tmp_path / "schema.toml"
    path.write_text("".join(f"columns.{n}.missing_codes = [{c!r}]\n" for n, c in codes.items()))
    coded = X.fillna(codes | {"seen": pd.Timestamp(codes["seen"])})
    model = RobustRegressor(**QUICK, schema=path).fit(X, visits.cost)
    coded["smoker"] = coded.smoker.astype(int)
    assert_allclose(model.predict(coded), model.predict(X))
    assert_allclose(exports.onnx(model, coded)[0], model.predict(X))
    check(model, X, coded, age="DECIMAL(18, 10)")


def test_labels_as_people_write_them(check):
    labels = ["İzmir", "Izmir", "ΟΔΟΣ", "Straße", "north", "north ", "\tnorth", "NoRTH", "it's"]
    labels += ["New York", "New  York", "New\u00a0York\u00a0", "a\\b", "%", " ", None]
    X = pd.DataFrame({"town": labels * 4})
    check(RobustRegressor(**QUICK).fit(X, np.arange(64) % 16), X)


@pytest.mark.parametrize("declared", ["NUMERIC(5,2)", "DOUBLE PRECISION", "TEXT"])
def test_codes_and_flags_stored_as_numbers(check, declared):
    X = pd.DataFrame({"code": ["1", "10", "100", "2.5", "0", "-3"] * 4, "flag": [1, 0, 0] * 8})
    typed = X.astype({"code": "category", "flag": bool})
    model = RobustRegressor(**QUICK).fit(typed, np.arange(24) % 6 + 3 * X.flag)
    assert len(model.coef_) == 7
    check(model, typed, X, code=declared, flag=declared)


def test_extreme_rows_abort_nothing(check, patients):
    table = patients[:150].assign(years=np.linspace(0.5, 3, 150))
    X, far = table[["age", "dose"]], table[:6].assign(age=[1e6, -1e6, 1e300, -1e300, 5e-324, 0])
    check(RobustClassifier(**QUICK).fit(X, table.ill), far)
    check(RobustClassifier(**QUICK).fit(X, table.region), far)
    counts = RobustRegressor(**QUICK, family="poisson")
    check(counts.fit(X, table.cost.abs()), far)
    check(counts.fit(X, table.cost.abs(), exposure=table.years), far, exposure="years")


def test_a_cell_that_would_overflow_gives_null(connection, exports, patients):
    model = RobustRegressor(**QUICK).fit(patients[["dose"]], patients.cost)
    expression = exports.write(model, "sql").decode()
    assert evaluate(connection, expression, pd.DataFrame({"dose": [1.7e308, np.inf]})) == [None] * 2


def test_nan_is_an_empty_cell(check, visits, patients, schema_file):
    X = visits[["age", "dose"]]
    stored = X.astype(object).fillna("NaN")
    doubles = dict.fromkeys(X, "DOUBLE PRECISION")
    for curves in False, ["age"]:
        check(RobustRegressor(**QUICK, curves=curves).fit(X, visits.cost), X, stored, **doubles)
    private = PrivateRegressor(epsilon=50, schema=schema_file, random_state=0)
    private.fit(patients.drop(columns="cost"), patients.cost)
    stored = visits.assign(age=stored.age, dose="-Infinity")
    check(private, visits.assign(dose=-np.inf), stored, **doubles)


@pytest.mark.parametrize("declared", ["DATE", "TIMESTAMP", "TIMESTAMPTZ", "TEXT"])
def test_dates_across_the_calendar(check, declared):
    micros = np.random.default_rng(0).integers(-(10**16), 10**16, 200)
    days = ["1900-02-28", "1900-03-01", "2000-02-29", "2024-02-29", "2024-12-31", "1970-01-01"]
    moments = pd.Series(np.r_[micros.astype("M8[us]"), np.array(days, "M8[us]")])
    X = pd.DataFrame({"day": moments.dt.floor("D") if declared == "DATE" else moments})
    model = RobustRegressor(radius=0).fit(X, (X.day - X.day[0]) / pd.Timedelta(days=1))
    zoned = X.assign(day=X.day.dt.tz_localize("UTC").dt.tz_convert("-03:30"))
    check(model, X, zoned if declared in ("TIMESTAMPTZ", "TEXT") else X, day=declared)


def test_text_that_is_no_date_gives_null(connection, exports, visits):
    model = RobustClassifier(**QUICK).fit(visits[["seen"]], visits.ill)
    cells = ["now", "19000", "2023-02-29", "2024-13-01", "20x4-01-01", "2024-01-01 10:00:00.1.2"]
    expression = exports.write(model, "sql").decode()
    assert evaluate(connection, expression, pd.DataFrame({"seen": cells})) == [None] * 6


def test_names_that_the_expression_uses_itself(check):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 4)), columns=["score", "score_0", "score_1", 'a"; --'])
    for name in "days", "fraction", "mm", "stamp":
        X[name] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 60), "D")
    check(RobustClassifier(**QUICK).fit(X, rng.integers(0, 3, 60)), X)
    check(RobustRegressor(**QUICK, family="poisson").fit(X, rng.integers(0, 3, 60)), X)


@pytest.mark.parametrize("name", ["oid", "RowID", "_rowid_"])
def test_a_name_that_stands_for_the_row_number_is_refused(exports, patients, name):
    model = RobustRegressor(**QUICK).fit(pd.DataFrame({name: patients.age}), patients.cost)
    with pytest.raises(InputError, match="row's number"):
        exports.write(model, "sql")
