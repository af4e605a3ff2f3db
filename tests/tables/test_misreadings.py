"""Rows and cells that would be read otherwise than they were meant."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import steadfit
from steadfit import InputError, PrivateGLM, PrivateRegressor, RobustRegressor, read_table
from steadfit._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

SIZES = np.linspace(50, 90, 60).round(1)
BIRTHS = pd.Series(pd.date_range("1931-03-16", "1992-01-01", periods=200).normalize())
AGES = (pd.Timestamp("2020-01-01") - BIRTHS).dt.days / 365


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def file(tmp_path):
    def file(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(60),
        pd.Index([f"p{n // 2}" for n in range(60)]),
        pd.date_range("2024-01-01", periods=60, tz="UTC"),
        pd.MultiIndex.from_product([range(30), ["a", "b"]]),
    ],
)
def test_the_same_labels_in_another_order_are_refused_wherever_rows_are_paired(index, tmp_path):
    X = pd.DataFrame({"x": SIZES}, index)
    y, private = X.x.rename("y"), {"bounds": (0, 99), "target_bounds": (0, 99)}
    model, other = RobustRegressor(radius=0.01, family="poisson").fit(X, y), y[::-1]
    for action in (
        lambda: RobustRegressor().fit(X, other),
        lambda: RobustRegressor().fit(X.to_numpy(), y, sample_weight=other),
        lambda: steadfit.RobustClassifier().fit(X, other > 70),
        lambda: model.predict(X, exposure=other),
        lambda: model.score(X, other),
        lambda: model.calibrate(X, other),
        lambda: steadfit.certify(model, X, other),
        lambda: steadfit.attack(model, X, other),
        lambda: steadfit.report(model, X, other),
        lambda: steadfit.radius_path(RobustRegressor(), X, other),
        lambda: PrivateRegressor(**private).fit(X, y, groups=other),
        lambda: PrivateGLM("poisson", exposure_bounds=(1, 99), **private).fit(X, y, exposure=other),
    ):
        with pytest.raises(InputError, match="same index labels in another order"):
            action()


@pytest.mark.filterwarnings("error")
def test_an_index_that_is_merely_different_leaves_rows_paired_by_position():
    X = pd.DataFrame({"x": SIZES}, np.random.default_rng(0).permutation(90)[:60])
    for y in X.x.reset_index(drop=True), X.x.set_axis(X.index.astype(float)):
        assert RobustRegressor(radius=0).fit(X, y.rename("y")).coef_ == pytest.approx(1, rel=0.01)


def dressed(form, values=SIZES):
    return pd.DataFrame({"x": [form.format(value) for value in values]})


@pytest.mark.parametrize(
    ("fitted", "same", "other"),
    [("{} kg", "{}kg", "{} lb"), ("${}", "USD {}", "{} €"), ("{} hours", "{} h", "{} min")],
)
def test_another_unit_is_refused_and_another_spelling_is_not(fitted, same, other):
    model = RobustRegressor().fit(dressed(fitted), SIZES)
    for form in same, "{}":
        assert_allclose(model.predict(dressed(form)), model.predict(dressed(fitted)))
    with pytest.raises(InputError, match=r"'x' comes in .* but the model takes it in"):
        model.predict(dressed(other))
    model.fit(dressed("{}"), dressed(fitted).x.rename("y"))
    assert model.score(dressed("{}"), dressed(same).x) > 0.99
    with pytest.raises(InputError, match=r"target .* comes in"):
        model.score(dressed("{}"), dressed(other).x)


def test_the_command_refuses_another_unit_than_the_models_or_the_schemas(file, tmp_path):
    def table(x, y):
        return file("x,y\n" + "".join(f"{size} {x},{size} {y}\n" for size in SIZES))

    assert not command("fit", table("kg", "m"), "--target", "y", "-o", tmp_path / "m").exit_code
    assert "comes in 'lb'" in command("predict", tmp_path / "m", table("lb", "m")).output
    assert "comes in 'ft'" in command("certify", tmp_path / "m", table("kg", "ft")).output
    options = "--target", "y", "--schema", file('[columns.x]\nunits = "kg"', "schema.toml")
    assert (
        "comes in 'lb'" in command("fit", table("lb", "m"), *options, "-o", tmp_path / "n").output
    )


def test_shares_and_percentages_are_not_taken_for_each_other():
    with pytest.raises(InputError, match="seems to hold shares"):
        RobustRegressor().fit(dressed("{}%"), SIZES).predict(pd.DataFrame({"x": [0.7]}))
    model = RobustRegressor().fit(pd.DataFrame({"x": SIZES / 100}), SIZES)
    with pytest.raises(InputError, match="seems to hold percentages"):
        model.predict(dressed("{}%"))
    model.fit(dressed("{}%", SIZES - 50), SIZES)
    assert model.predict(pd.DataFrame({"x": [0.5]})) == pytest.approx(50.5, abs=0.2)


@pytest.mark.parametrize("form", ["%d-%b-%y", "%m/%d/%y", "%d.%m.%y 08:30"])
def test_a_century_in_doubt_stops_unless_limits_settle_it(form, file, in_batches):
    X = pd.DataFrame({"born": BIRTHS.dt.strftime(form)})
    path = file(X.assign(age=AGES).to_csv(index=False))
    with pytest.raises(InputError, match="century is in doubt"):
        RobustRegressor().fit(X, AGES)
    with pytest.raises(InputError, match="century is in doubt"), in_batches(900):
        read_table(path)
    reference = RobustRegressor().fit(pd.DataFrame({"born": BIRTHS}), AGES)
    assert_allclose(reference.predict(X), AGES, atol=0.1)
    for limits in "min = 1920-01-01\nmax = 2010-01-01", "max = 2020-01-01":
        schema = file(f"[columns.born]\n{limits}", "schema.toml")
        assert_allclose(RobustRegressor(schema=schema).fit(X, AGES).predict(X), AGES, atol=0.1)
    model = path.with_name("model.json")
    assert not command("fit", path, "--target", "age", "--schema", schema, "-o", model).exit_code
    rows = command("predict", model, path).stdout.split()[1:]
    assert_allclose([float(row.split(",")[0]) for row in rows], AGES, atol=0.1)
    assert not command("schema", path, "--date-order", "dmy" if "." in form else "mdy").exit_code


def test_a_private_fit_takes_the_century_from_its_limits_alone(file):
    text = "[columns.born]\nmin = 1920-01-01\nmax = 2010-01-01\n[columns.age]\nmin = 0\nmax = 99"
    model = PrivateRegressor(schema=file(text), random_state=0, epsilon=20)
    expected = model.fit(pd.DataFrame({"born": BIRTHS}), AGES.to_numpy()).coef_
    X = pd.DataFrame({"born": BIRTHS.dt.strftime("%d-%b-%y")})
    assert_allclose(model.fit(X, AGES.to_numpy()).coef_, expected)


@pytest.mark.parametrize("years", [range(1970, 2030), range(2020, 2056), [1970, 2023, 2024]])
def test_a_run_of_years_that_is_not_cut_is_read(years, file):
    path = file("day\n" + "".join(f"16-Mar-{year % 100:02}\n" for year in years))
    assert [day.year for day in read_table(path)["day"].to_pylist()] == list(years)


def test_times_with_dots_are_times_of_day(file):
    hours = [f"{hour % 24:02}.00.00" for hour in range(18, 90)]
    rows = (f"{13 + n // 24}/03/2004;{hour};13/03/2004 {hour}\n" for n, hour in enumerate(hours))
    table = read_table(file("day;time;both\n" + "".join(rows)))
    assert table["time"].to_pylist() == hours
    assert table["both"][0].as_py() == datetime(2004, 3, 13, 18)
    model = RobustRegressor().fit(table.select(["time"]), np.arange(72) % 24)
    dotted, usual = model.predict(pd.DataFrame({"time": ["19.00.00", "19:00:00"]}))
    assert dotted == usual < 5
    assert read_table(file("day\n13.01.20\n14.01.20"))["day"][0].as_py() == datetime(2020, 1, 13)


def test_a_day_count_from_another_epoch_is_no_date():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    model = RobustRegressor().fit(days, SIZES)
    assert model.predict(pd.DataFrame({"day": [45292]})) == model.predict(days[:1])
    with pytest.raises(InputError, match="nor a spreadsheet's day count"):
        model.predict(pd.DataFrame({"day": [19723]}))  # since 1970


def test_a_yes_or_no_is_never_two():
    X = pd.DataFrame({"smokes": SIZES > 70})
    model = RobustRegressor().fit(X, SIZES)
    assert_allclose(model.predict(X.astype(float)), model.predict(X))
    for rows in pd.DataFrame({"smokes": [1, 2]}), np.array([[1], [2]]):
        with pytest.raises(InputError, match="neither yes nor no"):
            model.predict(rows)


def test_the_targets_own_column_is_no_input_but_its_past_is():
    table = pd.DataFrame({"x": SIZES, "price": np.random.default_rng(0).gamma(9, size=60)})
    for y in table.price, np.log(table.price):
        with pytest.raises(InputError, match="still holds the target, 'price'"):
            RobustRegressor().fit(table, y)
    table["kind"] = np.resize(["a", "b", "c"], 60)
    table["sold"] = table.price > 9
    for y in table.sold, table.kind:
        with pytest.raises(InputError, match="still holds the target"):
            steadfit.RobustClassifier().fit(table, y)
    assert "price" in RobustRegressor().fit(table, table.price.shift(-1)).coef_names_


def test_a_class_that_the_schema_lacks_stops_the_fit(file):
    model = steadfit.RobustClassifier(schema=file('[columns.y]\ncategories = ["no", "yes"]'))
    with pytest.raises(InputError, match="'yse', which the schema does not list"):
        model.fit(dressed("{}"), pd.Series(["no", "yes"] * 29 + ["yse", "no"], name="y"))


def test_no_line_is_fitted_through_the_ids_of_persons():
    X = pd.DataFrame({"patient_id": np.arange(60) // 2, "arm_id": np.arange(60) % 3, "x": SIZES})
    assert RobustRegressor().fit(X, SIZES).coef_names_.tolist() == ["arm_id", "x"]
