import json
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from steadfit import (
    GreedyCoordinateDescent,
    InputError,
    PrivateClassifier,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    Schema,
    load,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def state(model):
    learned = {name: value for name, value in vars(model).items() if name.endswith("_")}
    return type(model), learned, repr(model)


@pytest.mark.parametrize(
    ("make", "columns", "target"),
    [
        (lambda _: RobustRegressor(), ["age", "dose", "region"], "cost"),
        (lambda _: RobustRegressor(radius={"age": 1.5}, norm=np.inf), ["age", "region"], "cost"),
        (
            lambda _: RobustRegressor(radius=1, norm=np.array([[2, 1], [1, 2]])),
            ["age", "dose"],
            "cost",
        ),
        (
            lambda s: PrivateClassifier(schema=s, radius=0.5),
            ["age", "dose", "region", "cost"],
            "ill",
        ),
        (
            lambda _: PrivateRegressor(
                delta=0,
                bounds=([0, -50], np.array([110, 50])),
                target_bounds=(0, 400),
                solver=GreedyCoordinateDescent(noise="laplace"),
            ),
            ["age", "dose"],
            "cost",
        ),
    ],
)
def test_a_model_comes_back_whole(tmp_path, patients, schema_file, make, columns, target):
    model = make(Schema.read(schema_file)).fit(patients[columns], patients[target])
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_equal(state(loaded), state(model))
    rows = patients.assign(age=patients["age"].where(patients["age"] > 30))
    assert_equal(loaded.predict(rows), model.predict(rows))
    assert_equal(loaded.predict_bounds(rows), model.predict_bounds(rows))


def test_a_loaded_model_can_be_fitted_again(tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 2))
    dated = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40)})
    for model, rows in (
        (RobustClassifier(radius={0: "5%"}, bounds={1: (-1, None)}, class_weight={0: 2, 1: 1}), X),
        (RobustClassifier(radius=1, bounds=(date(2024, 1, 5), pd.Timestamp("2024-02-01"))), dated),
    ):
        save(model.fit(rows, np.arange(40) % 2), tmp_path / "model.json")
        again = clone(load(tmp_path / "model.json")).fit(rows, np.arange(40) % 2)
        assert again.get_params() == model.get_params()
        assert_equal(again.coef_, model.coef_)


def test_only_a_fitted_model_of_ours_is_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(RobustRegressor(), tmp_path / "model.json")
    with pytest.raises(InputError, match="fitted steadfit estimator"):
        save({}, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def saved(tmp_path):
    X = pd.DataFrame({"a": [1.0, 2, 3, 5], "b": ["x", "y", "x", "y"]})
    save(RobustRegressor(radius=0.1).fit(X, [1, 2, 3, 4]), tmp_path / "model.json")
    return tmp_path / "model.json", (tmp_path / "model.json").read_text(), X


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "a,b\n1,2\n", "not a steadfit model"),
        (lambda text: '{"weights": [1]}', "not a steadfit model"),
        (lambda text: text.replace('"version": 3', '"version": 99'), "newer"),
        (lambda text: text.replace("RobustRegressor", "save"), "damaged"),
        (lambda text: text.replace('"intercept": [', '"intercept": [1,'), "damaged"),
    ],
)
def test_one_line_says_what_is_wrong_with_a_file(saved, change, message):
    path, text, _ = saved
    path.write_text(change(text))
    with pytest.raises(InputError, match=message) as error:
        load(path)
    assert "\n" not in str(error.value)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 3)
    | st.floats(-9, 9)
    | st.sampled_from(["", "text"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["float", "dict", "array", "schema", "estimator", "kind"]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=5,
)


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_edit_gives_a_model_or_a_clear_error(saved, data):
    path, text, X = saved
    node = document = json.loads(text)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], dict | list) or not node[key] or data.draw(st.booleans()):
            break
        node = node[key]
    node[key] = data.draw(JSON)
    path.write_text(json.dumps(document))
    try:
        lower, upper = load(path).predict_bounds(X)
    except InputError:
        return
    assert np.all(lower <= upper)


@pytest.mark.parametrize("private", [False, True])
def test_a_schemas_labels_and_units_stay_with_the_model(patients, tmp_path, private):
    schema = tmp_path / "captions.toml"
    schema.write_text(
        "[columns]\n"
        'age = {min = 0, max = 110, label = "Age at admission", units = "years"}\n'
        "dose = {min = -50, max = 50}\n"
        'cost = {min = -100, max = 400, units = "€"}\n',
        encoding="utf-8",
    )
    model = (PrivateRegressor if private else RobustRegressor)(schema=schema, radius=0)
    model.fit(patients[["age", "dose"]], patients["cost"])
    save(pickle.loads(pickle.dumps(model)), tmp_path / "model.json")
    save(load(tmp_path / "model.json"), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes())["captions"] == {
        "age": {"label": "Age at admission", "units": "years"},
        "cost": {"units": "€"},
    }
