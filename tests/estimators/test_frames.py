import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from steadfit import InputError, RobustClassifier, RobustRegressor, SteadfitWarning

INPUTS = ["age", "dose", "region"]


def named(model):
    return dict(zip(model.coef_names_, model.coef_, strict=True))


@pytest.fixture
def model(patients):
    return RobustRegressor(radius={"age": 1, "dose": 0.5}).fit(patients[INPUTS], patients["cost"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_exact_data_gives_its_coefficients_under_the_right_names(convert):
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    model = RobustRegressor(radius=0).fit(convert({"b": b, "a": a}), 7 + 2 * a - 3 * b)
    assert named(model) == pytest.approx({"a": 2, "b": -3})
    assert model.intercept_ == pytest.approx(7)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_is_encoded_as_dummies_would_be(patients, convert, dtype):
    X = patients[INPUTS].astype({"region": dtype})
    model = RobustRegressor(radius=0).fit(convert(X), patients["cost"])
    dummies = pd.get_dummies(X)
    expected = LinearRegression().fit(dummies, patients["cost"]).predict(dummies)
    assert_allclose(model.predict(convert(X)), expected)


def test_one_radius_leaves_categories_and_flags_exact(patients):
    X = patients[INPUTS].assign(flag=patients["age"] > 50)
    model = RobustRegressor(radius=0.5).fit(X, patients["cost"])
    assert_array_equal(model.radius_, [0.5, 0.5, 0, 0, 0, 0])


def test_auto_regularises_categories_but_certifies_numbers_only(patients):
    model = RobustRegressor().fit(patients[INPUTS], patients["cost"])
    spread = pd.get_dummies(patients[INPUTS]).std(ddof=0).to_numpy(float)
    assert_allclose(model.radius_ / spread, model.radius_[0] / spread[0])
    lower, upper = model.predict_bounds(patients)
    assert_allclose(upper - lower, 2 * np.abs(model.coef_ * model.radius_)[:2].sum())


@pytest.mark.parametrize(
    "radius", [[1, 0.5, 0], np.array([1, 0.5, 0, 0, 0]), pd.Series({"dose": 0.5, "AGE": 1})]
)
def test_every_way_to_state_a_radius_agrees(patients, model, radius):
    other = RobustRegressor(radius=radius).fit(patients[INPUTS], patients["cost"])
    assert_array_equal(other.coef_, model.coef_)


def test_columns_are_matched_by_name(patients, model):
    shuffled = patients[["ill", "region", "dose", "age"]].rename(columns={"age": " AGE"})
    shuffled["region"] = shuffled["region"].str.upper() + " "
    assert_array_equal(model.predict(shuffled), model.predict(patients[INPUTS]))
    with pytest.raises(InputError, match=r"lacks .*'dose'.* 'doze'"):
        model.predict(patients.rename(columns={"dose": "doze"}))
    with pytest.raises(InputError, match=r"lacks .*'dose'.* 'age', 'region', 'ill'"):
        model.predict(patients[["age", "region", "ill"]])


def test_gaps_at_prediction_follow_the_stated_rule(patients, model):
    rows = pd.DataFrame({"age": [np.nan, 50], "dose": [0, 0], "region": ["north", "moon"]})
    with pytest.warns(SteadfitWarning, match=r"'age': 1 empty|'region': 1 unknown") as notes:
        filled, unknown = model.predict(rows)
    assert [note.filename for note in notes] == [__file__] * 2
    assert filled == pytest.approx(model.predict(rows[:1].assign(age=patients["age"].median()))[0])
    assert unknown == pytest.approx(model.predict(patients.assign(age=50, dose=0)).mean())


def test_gaps_in_training_are_filled_and_counted(patients):
    holed = patients.copy()
    holed.loc[:4, "age"], holed.loc[5:7, "region"], holed.loc[8:9, "cost"] = np.nan, None, np.nan
    with pytest.warns(SteadfitWarning) as notes:
        model = RobustRegressor(radius=0.5).fit(holed[INPUTS], holed["cost"])
    said = " ".join(str(note.message) for note in notes)
    assert all(part in said for part in ["'age': 5 empty", "'region': 3 empty", "2 row(s)"])
    kept = holed.dropna(subset="cost")
    by_hand = kept[INPUTS].fillna({"age": kept["age"].median(), "region": "(none)"})
    expected = RobustRegressor(radius=0.5).fit(by_hand, kept["cost"])
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6)


def test_ids_and_free_text_are_left_out_and_dates_become_days(patients):
    n = len(patients)
    X = pd.DataFrame(
        {
            "patient_id": np.arange(n),
            "remark": [f"seen on visit {i}" for i in range(n)],
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n) % 90, "D"),
        }
    )
    with pytest.warns(SteadfitWarning, match="Left out '(patient_id|remark)'") as notes:
        model = RobustRegressor(radius=0).fit(X, 3.0 * (np.arange(n) % 90))
    assert len(notes) == 2
    assert named(model) == pytest.approx({"seen": 3})
    assert model.predict(pl.DataFrame({"seen": ["2020-01-11"]})) == pytest.approx(30)


def test_text_that_comes_in_pairs_is_an_id_or_is_pointed_out():
    x, pairs = np.arange(60.0), [f"N{row // 2}" for row in range(60)]
    with pytest.warns(SteadfitWarning, match="Left out 'Bird ID'"):
        assert len(RobustRegressor().fit(pd.DataFrame({"x": x, "Bird ID": pairs}), x).coef_) == 1
    with pytest.warns(SteadfitWarning, match="30 categories in 60 rows"):
        assert len(RobustRegressor().fit(pd.DataFrame({"x": x, "nest": pairs}), x).coef_) == 31


def test_the_radius_of_a_date_is_said_to_be_in_days():
    X = pd.DataFrame({"seen": pd.date_range("2020-01-01", periods=9), "x": np.arange(9.0) % 4})
    model = RobustRegressor(radius={"seen": 2, "x": 0.5}).fit(X, np.arange(9))
    assert "seen may be off by 2 days, x by 0.5," in str(model)


def test_rows_of_weight_zero_leave_no_trace(patients, model):
    junk = pd.DataFrame({"age": [1e9], "dose": [np.nan], "region": ["moon"], "cost": [1e308]})
    table = pd.concat([patients, junk])
    weighted = RobustRegressor(radius=model.radius).fit(
        table[INPUTS], table["cost"], sample_weight=np.r_[np.ones(len(patients)), 0]
    )
    assert named(weighted) == named(model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": -1}, "not negative"),
        ({"radius": np.nan}, "finite"),
        ({"radius": "big"}, "The forms are"),
        ({"radius": [1, 2]}, "3 columns"),
        ({"radius": {"agee": 1}}, "Did you mean 'age'"),
        ({"radius": {"region": 1}}, "categorical"),
        ({"norm": 0.5}, '"linf", "l2"'),
        ({"norm": "euclid"}, '"linf", "l2"'),
        ({"norm": [[1, 2], [2, 1]]}, 'not symmetric and positive definite.*"l2"'),
        ({"norm": np.eye(7)}, "2 numeric columns"),
        ({"alpha": -1}, "alpha must"),
        ({"tol": 0}, "tol must"),
        ({"fit_intercept": "no"}, "True or False"),
    ],
)
def test_bad_settings_are_named(patients, settings, message):
    with pytest.raises(InputError, match=message):
        RobustRegressor(**settings).fit(patients[INPUTS], patients["cost"])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3, np.nan]], [1, 2], "Column 1 of X contains NaN"),
        ([[np.inf, 2], [3, 4]], [1, 2], "Column 0 of X contains infinity"),
        (pd.DataFrame({"a": [1, np.inf, 2]}), [1, 2, 3], "'a' contains infinity"),
        ([[1e308], [-1e308]], [1, 2], "too large"),
        ([[1], [2]], [1, np.nan], "contains NaN"),
        ([[1], [2]], ["a", "b"], "Use a classifier"),
        ([[1], [2]], [1, 2, 3], "each row of X"),
        ([1, 2], [1, 2], "Reshape"),
        ([["a"], ["b"]], [1, 2], "data frame"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], "several columns named 'a'"),
        (pd.DataFrame({"a": []}), [], "empty"),
    ],
)
def test_bad_data_is_named(X, y, message):
    with pytest.raises(InputError, match=message):
        RobustRegressor().fit(X, y)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_list_of_radii_is_never_misaligned(patients):
    """With an ID left out and two categories, inputs and coefficients are equally many."""
    X = pd.DataFrame({"id": patients.index, "age": patients["age"], "ill": patients["ill"]})
    model = RobustRegressor(radius={"age": 2}).fit(X, patients["cost"])
    listed = RobustRegressor(radius=[0, 2, 0]).fit(X, patients["cost"])
    assert_array_equal(listed.radius_, model.radius_)
    for radius in [1, 2, 3], model.radius_:
        with pytest.raises(InputError, match="dict by column name"):
            RobustRegressor(radius=radius).fit(X, patients["cost"])


def test_labels_on_a_radius_or_a_norm_are_honoured(patients):
    X, y = patients[["age", "dose"]].set_axis([1, 0], axis=1), patients["cost"]
    assert_array_equal(
        RobustRegressor(radius=pd.Series({0: 5, 1: 0.1})).fit(X, y).radius_, [0.1, 5]
    )
    matrix = pd.DataFrame([[100, 1], [1, 0.5]])
    labelled, plain = (
        RobustRegressor(radius=1, norm=m).fit(X, y) for m in (matrix, [[0.5, 1], [1, 100]])
    )
    assert_array_equal(labelled.coef_, plain.coef_)


def test_numbers_with_a_mistyped_cell_do_not_become_categories(patients):
    X = patients[["age"]].round().astype(str)
    X.loc[3, "age"] = "12..5"
    with pytest.raises(InputError, match=r"Row 4, column 'age': '12\.\.5' is not a number"):
        RobustRegressor().fit(X, patients["cost"])
    assert len(RobustRegressor().fit(X.astype("category"), patients["cost"]).coef_) == 62


def test_classes_keep_their_spelling(patients):
    X, y = patients[["cost"]], " " + patients["ill"]
    assert RobustClassifier().fit(X, y).score(X, y) > 0.8
    with pytest.warns(SteadfitWarning, match="ignored letter case.*'YES'"):
        model = RobustClassifier().fit(X, y.mask(y.index == 0, "YES"))
    assert list(model.classes_) == [" no", " yes"]


def test_a_stray_full_stop_in_a_category_is_pointed_out(patients):
    patients.loc[0, "region"] = "north."
    with pytest.warns(SteadfitWarning, match=r"'region': kept 'north\.' apart"):
        RobustRegressor().fit(patients[INPUTS], patients["cost"])


def test_intervals_and_periods_are_categories():
    ages = pd.cut(np.tile([10, 40], 20), [0, 30, 60])
    quarters = pd.PeriodIndex(np.repeat(["2024Q1", "2024Q2"], 20), freq="Q")
    y = 3.0 * (ages.codes == 1) + 5.0 * (quarters.quarter == 2)
    X = pd.DataFrame({"age": ages, "when": quarters})
    model = RobustRegressor(radius=0).fit(X, y)
    assert {"age=(30, 60]", "when=2024Q2"} <= set(model.coef_names_)
    assert_allclose(model.predict(X), y, atol=1e-8)
