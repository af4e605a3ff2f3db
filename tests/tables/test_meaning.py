"""What a fit makes of a column, and what it says when new rows do not look like the old."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression

from steadfit import (
    InputError,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    SteadfitWarning,
    load,
)

REGIONS = "g,x,y\nnorth,1,1\nnorth,2,2\nnorth,3,3\nsouth,1,11\nsouth,2,12\nsouth,3,13\n"
LONG = [1234567890123456789, 1234567890123456790, 1234567890123456791]


@pytest.fixture
def fit(steadfit):
    def fit(text, options=""):
        Path("t.csv").write_text(text, encoding="utf-8")
        options += "" if "--radius" in options else " --radius 0"
        notes = steadfit(f"fit t.csv --target y --holdout 0 -o m.json {options}").stderr
        return load("m.json"), " ".join(notes.split())

    return fit


@pytest.fixture
def predict(steadfit):
    def predict(text):
        result = steadfit("predict m.json -", input=text)
        written = pd.read_csv(io.StringIO(result.stdout))["prediction"]
        return written.tolist(), " ".join(result.stderr.split())

    return predict


def said(action, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = action(*arguments, **options)
    return result, " ".join(str(warning.message) for warning in caught)


def test_an_unknown_category_is_quoted(fit, predict):
    model, _ = fit(REGIONS)
    assert "'nrth' meant to be 'north'" in predict("g,x\nnrth,1\n")[1]
    assert "'nrth'" in said(model.predict, pd.DataFrame({"g": ["nrth"], "x": [1]}))[1]


def test_a_schema_governs_a_robust_fit(fit, predict):
    Path("s.toml").write_text(
        '[columns]\ng = {categories = ["south", "north", "east"], missing = "south"}\nx.missing = 9'
    )
    fit(REGIONS, "--schema s.toml")
    assert predict("g,x\n,1\nnorth,\neast,1\n")[0] == pytest.approx([11, 9, 6])
    model, notes = fit(REGIONS + "west,1,5\nwest,2,6\n", "--schema s.toml")
    assert list(model.coef_names_) == ["g=north", "g=south", "x"]
    assert "'west'" in notes


def test_score_leaves_out_the_rows_that_fit_does():
    X, y = pd.DataFrame({"x": [1, 2, 3, 4, 5]}), pd.Series([2, 4, 7, 8, None])
    expected = LinearRegression().fit(X[:4], y[:4]).score(X[:4], y[:4], [1, 2, 3, 4])
    for target in (y, y.astype("Int64"), ["2", "4", "7", "8", "NA"]):
        model, _ = said(RobustRegressor(radius=0).fit, X, target)
        assert said(model.score, X, target, [1, 2, 3, 4, 5])[0] == pytest.approx(expected)
    model, _ = said(RobustClassifier(radius=0.1).fit, X, ["a", "a", "b", "b", None])
    assert said(model.score, X, ["a", "b", "b", "b", None])[0] == 0.75


@pytest.mark.parametrize("shift", [0, 10**25])
def test_long_ids_are_left_out_and_come_back_whole(fit, steadfit, shift):
    ids = [str(number + shift) for number in LONG]
    model, _ = fit(f"id,x,y\n{ids[0]},3,6\n{ids[1]},1,2\n{ids[2]},4,8\n")
    assert list(model.coef_names_) == ["x"]
    attacked = steadfit("attack m.json t.csv --radius x=1").stdout
    assert [line.split(",")[0] for line in attacked.split()[1:]] == ids


def test_long_numbers_stay_apart_as_classes_and_categories(fit, predict, steadfit):
    first, second, third = LONG
    fit(
        f"x,y\n1,{first}\n2,{first}\n3,{second}\n4,{second}\n5,\n",
        "--task classification --radius 0.1",
    )
    assert predict("x\n1\n4\n")[0] == [first, second]
    assert json.loads(steadfit("certify m.json t.csv --json").stdout)["clean_accuracy"] == 1
    model = RobustRegressor(radius=0).fit(
        pd.DataFrame({"g": pd.Categorical(LONG[:2] * 2)}), [0, 2] * 2
    )
    values, notes = said(model.predict, pd.DataFrame({"g": LONG}))
    assert_allclose(values, [0, 2, 1], atol=1e-9)
    assert str(third) in notes


MARKS = [".a", ".Z", "***", "########", "...", ":", "#WERT!", "#¡DIV/0!", "Err:502", "<null>"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("times", [1, 2])
def test_a_mark_among_numbers_is_a_gap(fit, mark, times):
    text = "x,y\n" + "1,2\n2,4\n3,6\n" * 2 + f"{mark},4\n" * times
    table = pd.read_csv(io.StringIO(text))
    for model, notes in (fit(text), said(RobustRegressor(radius=0).fit, table[["x"]], table.y)):
        assert model.coef_ == pytest.approx([2])
        assert repr(mark) in notes


def test_numbers_below_a_surveys_extra_headers_are_numbers():
    table = pd.read_csv(io.StringIO("x,y\nYour age?,Your score\nQID1,QID2\n3,6\n1,2\n4,8"))
    y = pd.to_numeric(table.y, errors="coerce")
    assert said(RobustRegressor(radius=0).fit, table[["x"]], y)[0].coef_ == pytest.approx([2])


def test_a_short_whole_number_shows_that_commas_mark_thousands(fit, steadfit):
    assert fit('x,y\n"6,718",6718\n950,950\n"2,500",2500')[0].coef_ == pytest.approx([1])
    Path("t.csv").write_text('x,y\n"6,718",1\n950,2\n2500,3')
    assert "--decimal" in steadfit("fit t.csv --target y", status=2).stderr


def test_a_frame_of_text_is_read_as_the_command_reads_it(fit, predict):
    model, _ = fit("x,day,y\n1,13/01/2024,1\n900,20/01/2024,5\n30,02/03/2024,4\n4,01/02/2024,9\n")
    text = 'x,day\n?,31 Jan 2024\n"1,234.5",2024-02-01\n$3,n/a\n'
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert_allclose(said(model.predict, frame)[0], predict(text)[0])
    in_doubt, plain = (
        pd.DataFrame({"x": [1], "day": [day]}) for day in ("01/02/2024", "2024-02-01")
    )
    assert said(model.predict, in_doubt)[0] == model.predict(plain)
    with pytest.raises(InputError, match="'yes' is not a number"):
        model.predict(plain.assign(x="yes"))


def test_a_selector_can_go_by_each_input_columns_importance():
    X = pd.DataFrame({"g": list("abcabc"), "x": [1.0, 2, 3, 4, 5, 7]})
    selector = SelectFromModel(RobustRegressor(radius=0), importance_getter="feature_importances_")
    assert selector.fit(X, 2 * X.x.to_numpy()).transform(X).ravel().tolist() == X.x.tolist()
    assert list(selector.fit(X, 9.0 * (X.g == "a") + X.x / 9).get_feature_names_out()) == ["g"]


def test_a_model_remembers_that_a_column_holds_percentages(fit, predict):
    model, _ = fit("rate,y\n5%,1\n12%,2\n20%,4\n")
    assert predict("rate\n12\n")[0] == predict("rate\n12%\n")[0]
    with pytest.raises(InputError, match="seems to hold shares"):
        model.predict(pd.DataFrame({"rate": [0.12]}))


@pytest.mark.parametrize(("value", "is_far"), [(170, 0), (240, 0), (1700, 1), (1.7, 1), (-987, 1)])
def test_a_value_far_from_the_training_rows_is_pointed_out(value, is_far):
    X = pd.DataFrame({"height": [150.0, 160, 190]})
    notes = said(RobustRegressor(radius=0).fit(X, [1, 2, 3]).predict, X.assign(height=value))[1]
    assert ("'height': 3 cell(s) lie far outside" in notes) == is_far


def test_a_private_model_knows_only_its_public_bounds():
    X = pd.DataFrame({"x": np.linspace(4.25, 4.75, 50)})
    model, _ = said(PrivateRegressor(bounds=(0, 10), target_bounds=(0, 10)).fit, X, X.x)
    assert "far outside" not in said(model.predict, X * 2)[1]
    assert "knows, 0 to 10." in said(model.predict, X * 100)[1]


NAMELESS = ["", "Unnamed: 0", "Unnamed: 0.1", "X", "...1", "V1", "_N_", "_n", "uid"]


@pytest.mark.parametrize("name", [*NAMELESS, "S.No", "#", "row_number", "PatientID", "SEQN", "obs"])
def test_a_column_that_numbers_the_rows_is_left_out(name):
    X = pd.DataFrame({name: np.arange(1, 25), "x": np.arange(24.0)})
    model, notes = said(RobustRegressor(radius=0).fit, X, X.x)
    assert list(model.coef_names_) == ["x"]
    assert f"Left out {name!r}" in notes


def test_nameless_row_numbers_are_left_out_wherever_they_stand(read):
    table = read("x,y,\n3,10,1\n1,20,2\n4,30,3\n1,40,4\n").data
    model, notes = said(RobustRegressor(radius=0).fit, table.drop_columns("y"), table["y"])
    assert list(model.coef_names_) == ["x"]
    assert "Left out 'column_3'" in notes


@pytest.mark.parametrize(("name", "cells"), [("no", [3, 80, 41, 17]), ("paid", [1, 2, 3, 4])])
def test_a_measurement_with_such_a_name_stays(name, cells):
    assert said(RobustRegressor(radius=0).fit, pd.DataFrame({name: cells}), cells)[1] == ""


@pytest.mark.parametrize("names", [["day", "x"], ["X", "Z"], ["V1", "V2"]])
def test_a_count_under_another_name_stays_with_a_note(names):
    X = pd.DataFrame(np.c_[1:31, np.arange(30) % 7], columns=names)
    model, notes = said(RobustRegressor(radius=0).fit, X, X.to_numpy() @ [2, 3])
    assert model.coef_ == pytest.approx([2, 3])
    assert f"{names[0]!r} counts the rows" in notes


def test_peoples_names_that_repeat_are_pointed_out():
    X = pd.DataFrame({"Name": [f"Kim {n // 4}" for n in range(100)]})
    assert "looks like an ID" in said(RobustRegressor(radius=0).fit, X, np.arange(100))[1]


def test_a_row_of_totals_may_have_gaps(fit):
    model, notes = fit("g,x,y\na,1,2\na,2,4\nb,3,6\nb,5,10\nTotal,NA,22\n")
    assert model.coef_ == pytest.approx([0, 0, 2], abs=1e-9)
    assert "'Total'" in notes


@pytest.mark.parametrize(
    ("line", "message"), [("version\xa0= 1", r"'version\xa0= 1'"), ('version = "1"', "unquoted")]
)
def test_a_pasted_schema_is_told_its_fault(steadfit, line, message):
    Path("s.toml").write_text(f"{line}\ncolumns.age.min = 0", encoding="utf-8")
    assert message in steadfit("fit patients.csv --target cost --schema s.toml", status=2).stderr


@pytest.mark.parametrize("owners", [[101, 102, 103], ["P1", "P2", "P3"]])
def test_an_id_that_repeats_is_pointed_out(owners):
    with pytest.warns(SteadfitWarning, match="'patient_id' looks like an ID whose values repeat"):
        RobustRegressor(radius=0).fit(pd.DataFrame({"patient_id": owners * 4}), np.arange(12))


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_many_categories_give_what_dummies_would(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1500), "g": rng.integers(150, size=1500)})
    y = 2 * X.x + X.g % 7 + rng.normal(size=1500)
    X = X.assign(g="g" + X.g.astype(str), h=rng.choice(["a", "b"], 1500))
    model = RobustRegressor(radius=0).fit(X, y)
    dummies = pd.get_dummies(X)
    assert_allclose(
        model.predict(X), LinearRegression().fit(dummies, y).predict(dummies), atol=1e-4
    )
    assert model.predict(X[:1].assign(g="new")) == pytest.approx(
        model.predict(X.assign(x=X.x[0], h=X.h[0])).mean()
    )


def test_a_cell_beyond_the_schemas_limit_is_predicted_at_the_limit(fit, predict):
    Path("s.toml").write_text("columns.dose = {min = 100, max = 250}")
    fit("dose,y\n100,20\n150,15\n200,10\n250,5\n", "--schema s.toml --radius 1")
    (beyond, at_limit), notes = predict("dose\n9999\n250\n")
    assert beyond == at_limit == pytest.approx(5, abs=0.1)
    assert "'dose': 1 cell(s) beyond its limits" in notes
