"""Cells that mean "no value": declared, remembered, exported, or caught when undeclared."""

import pickle
import re
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import sparse

import steadfit
from steadfit import (
    InputError,
    PrivateGLM,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    read_table,
)
from steadfit._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

RANDOM = np.random.default_rng(0)
CLEAN = pd.DataFrame({"a": RANDOM.normal(20, 5, 300), "b": RANDOM.gamma(1, 250, 300)}).round(2)
CLEAN["site"] = RANDOM.choice(["north", "south"], 300)
CLEAN["y"] = (CLEAN.a + CLEAN.b / 100 + RANDOM.normal(0, 0.5, 300)).round(2)
GAPPY = CLEAN.mask(RANDOM.random(CLEAN.shape) < 0.3)
GAPPY.loc[0, "a"] = np.nan


def coded(code):
    return GAPPY.astype(object).fillna(code).infer_objects()


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result


def figures(*arguments):
    return list(map(float, re.findall(r"[\d.]*\d(?:e-\d+)?", run(*arguments).stdout)))


def fitted(table, kind=RobustRegressor, **parameters):
    return kind(**parameters).fit(table.drop(columns="y"), table["y"])


@pytest.fixture
def schema(tmp_path):
    def schema(codes, private=False, names=("a", "b", "site", "y")):
        facts = dict.fromkeys(names, "min = 0\nmax = 2000") | {
            "site": 'categories = ["north", "south"]'
        }
        entries = (
            f"[columns.{name}]\n{facts[name] if private else ''}\n"
            + (f"missing_codes = {codes}\n" if codes else "")
            for name in names
        )
        (tmp_path / "schema.toml").write_text("".join(entries))
        return steadfit.Schema.read(tmp_path / "schema.toml")

    return schema


def test_a_code_is_a_gap_however_it_is_written_or_stored(tmp_path):
    path = tmp_path / "table"
    path.write_text(
        "t;rate;day;ok;site\n-200,0;unreliable;9999-12-31;-200;-200\n1,5 °C;2;2024-01-31;yes;x\n"
        "-200 °C; Unreliable ;31 Dec 9999;no;y\n"
    )
    table = read_table(path, missing=[-200, "Unreliable", "9999-12-31"])
    assert [column.null_count for column in table.columns] == [2, 2, 2, 1, 1]
    assert table.schema.types[1:4] == [pa.float64(), pa.timestamp("us"), pa.bool_()]
    pd.DataFrame({"x": np.float32([-999.9, 1]), "n": [-9, 2]}).to_parquet(path)
    assert read_table(path, missing=[-999.9, -9]).to_pydict() == {"x": [None, 1], "n": [None, 2]}
    assert read_table(path, missing=-9)["n"].null_count == 1
    with pytest.raises(InputError, match="takes numbers, dates or text"):
        read_table(path, missing=[[1]])


@pytest.mark.parametrize("code", [-200, "Unreliable"])
@pytest.mark.parametrize("large", [False, True])
def test_the_command_names_the_remedy_and_its_model_remembers(code, large, tmp_path, in_batches):
    data, gappy, model, reference = (tmp_path / name for name in ("c.csv", "g.csv", "m", "r"))
    coded(code).to_csv(data, index=False)
    GAPPY.to_csv(gappy, index=False)
    with in_batches(3000 if large else 10**6):
        refusal = run("fit", data, "--target", "y", "-o", model, status=2).output
        assert f"--missing {code}" in refusal
        run("fit", data, "--target", "y", "-o", model, "--missing", code)
        run("fit", gappy, "--target", "y", "-o", reference)
        for command in (["predict"], ["certify", "--json", "--radius", "0.1"]):
            assert figures(*command, model, data) == pytest.approx(
                figures(*command, reference, gappy)
            )
        expected = figures("predict", reference, gappy)
        assert figures("predict", reference, data, "--missing", code) == pytest.approx(expected)
    table, model = coded(code), steadfit.load(model)
    assert model.score(table, table.y) == pytest.approx(model.score(GAPPY, GAPPY.y))


@pytest.mark.parametrize("code", [-200, "Unreliable"])
@pytest.mark.parametrize("curves", [False, True])
def test_a_schemas_codes_hold_for_frames_pickles_and_exports(code, curves, schema, tmp_path):
    table = coded(code)
    with pytest.raises(
        InputError, match=re.escape(f"missing_codes = [{code!r}]".replace("'", '"'))
    ):
        fitted(table, curves=curves)
    model = fitted(table, schema=schema([code]), curves=curves)
    expected = fitted(GAPPY, curves=curves).predict(GAPPY)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(table), expected)
    assert_allclose(model.predict(pl.from_pandas(table.astype(str))), expected)
    steadfit.export(model, tmp_path / "model.sql", "sql")
    with sqlite3.connect(":memory:") as database:
        table.astype(object).to_sql("t", database, dtype=dict.fromkeys("ab", "REAL"))
        query = f"SELECT {(tmp_path / 'model.sql').read_text()} FROM t"
        assert_allclose(np.ravel(database.execute(query).fetchall()), expected)
    if code == -200:
        onnxruntime = pytest.importorskip("onnxruntime")
        steadfit.export(model, tmp_path / "model.onnx")
        cells = {name: table[[name]].to_numpy() for name in "ab"}
        cells["site"] = table[["site"]].astype(str).to_numpy(object)
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        assert_allclose(session.run(None, cells)[0], expected)


def test_a_code_is_no_class_even_of_a_target_without_a_name(schema):
    y = np.where(GAPPY.y.isna(), -9, CLEAN.y > 22)
    with pytest.raises(InputError, match="class -9, far below"):
        RobustClassifier().fit(CLEAN[["a", "b"]], y)
    model = RobustClassifier(schema=schema([-9], names=["y"])).fit(CLEAN[["a", "b"]], y)
    assert model.classes_.tolist() == [0, 1]
    assert model.score(CLEAN[["a", "b"]], y) > 0.9


@pytest.mark.parametrize("kind", [PrivateRegressor, PrivateGLM])
def test_a_private_fit_reads_a_code_as_an_empty_cell(kind, schema, tmp_path):
    model = fitted(coded(-200), kind, schema=schema([-200], True), random_state=0, epsilon=50)
    reference = fitted(GAPPY, kind, schema=schema(None, True), random_state=0, epsilon=50)
    assert_allclose(model.predict(coded(-200)), reference.predict(GAPPY))
    coded(-200).to_csv(tmp_path / "c.csv", index=False)
    options = [
        "--schema",
        tmp_path / "schema.toml",
        "--epsilon",
        50,
        "--seed",
        0,
        "--missing",
        -200,
    ]
    command = "glm" if kind is PrivateGLM else "fit"
    run(command, tmp_path / "c.csv", "--target", "y", "-o", tmp_path / "m", *options)
    assert_allclose(steadfit.load(tmp_path / "m").predict(coded(-200)), reference.predict(GAPPY))


def test_a_private_glm_leaves_out_a_row_whose_exposure_is_a_code(schema):
    stated = schema([999], True, names=["a", "b", "y"])
    model = PrivateGLM("poisson", schema=stated, random_state=0, epsilon=50)
    expected = model.fit(CLEAN[["a"]], CLEAN.y, exposure=GAPPY.b).intercept_
    assert model.fit(CLEAN[["a"]], CLEAN.y, exposure=coded(999).b).intercept_ == expected


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (CLEAN.b, [-200]),  # near, for so long a tail
        (CLEAN.a - 20, [-999.9]),
        (CLEAN.b * 100, [-99]),
        (np.arange(300) % 5 + 1, [-9, -8]),
        (np.arange(300) % 2, [-9999, -99]),
        (CLEAN.a + 1980, [-1]),
    ],
)
def test_an_undeclared_code_stops_the_fit_in_an_input_or_the_target(rest, codes):
    column = np.r_[np.resize(codes, 4), np.asarray(rest)[4:]].astype(np.float32)
    X = np.c_[CLEAN.a, column]
    for inputs, y in (X, CLEAN.y), (sparse.csr_array(X), CLEAN.y), (CLEAN[["a"]], column):
        if codes != [-1] or not sparse.issparse(inputs):
            with pytest.raises(InputError, match=f"holds {codes[0]}.*far below"):
                RobustRegressor().fit(inputs, y)
    with pytest.raises(InputError, match="far below"):  # else it would count as the limit
        RobustRegressor(bounds={1: (0, None)}).fit(X, CLEAN.y)


@pytest.mark.parametrize(
    "column",
    [
        [-1, 1],
        [-1, 0, 0, 0, 1],
        [-100, 0, 100],
        [-30, -8, 8],
        [0, 0, 0, *range(500, 520)],
        [*range(20), 999, 999],
        [-100, -100, *range(-60, 300, 7)],
        [-1, -1, *range(1, 800, 3)],
    ],
)
def test_scales_zeros_top_codes_and_floors_are_readings(column):
    x = np.resize(column, 300)
    assert RobustRegressor(radius=0).fit(x[:, None], 2 * x).coef_ == pytest.approx(2, rel=0.01)


def test_each_remedy_for_an_odd_value_that_is_real_works(schema):
    table = CLEAN[["a"]].mask(GAPPY[["a"]].isna(), -200).assign(y=lambda t: 2 * t.a + 600)
    assert fitted(table, schema=schema("[]", names=["a"])).coef_ == pytest.approx(2, rel=0.01)
    X = table[["a"]].to_numpy()
    with pytest.raises(InputError, match=re.escape("bounds={0: (-200, None)}")):
        RobustRegressor().fit(X, table.y)
    model = RobustRegressor(bounds={0: (-200, None)}).fit(X, table.y)
    assert model.coef_ == pytest.approx(2, rel=0.01)
    with pytest.raises(InputError, match="add 200 to"):
        steadfit.TwoStageRegressor(radius=0.01).fit(X, X[:, 0])
    model = steadfit.TwoStageRegressor(radius=0.01).fit(X + 200, X[:, 0] + 200)
    assert model.coef_ == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("name", "code"), [("a", -200), ("b", -999.9), ("a", -9)])
def test_a_code_that_the_fit_never_saw_stops_a_prediction(name, code, schema, tmp_path):
    model, rows = fitted(CLEAN), CLEAN[:3].copy()
    rows.loc[1, name] = code
    with pytest.raises(InputError, match=f"'{name}' holds {code}.*--missing {code}"):
        model.predict(rows)
    assert np.isfinite(fitted(CLEAN, schema=schema("[]", names=[name])).predict(rows)).all()
    steadfit.save(model, tmp_path / "m.json")
    rows.to_csv(tmp_path / "coded.csv", index=False)
    rows.replace(code, np.nan).to_csv(tmp_path / "empty.csv", index=False)
    declared = run("predict", tmp_path / "m.json", tmp_path / "coded.csv", "--missing", code)
    assert declared.stdout == run("predict", tmp_path / "m.json", tmp_path / "empty.csv").stdout


@pytest.mark.parametrize("values", [range(-200, 200, 10), [-1000], [-20], [-213.7]])
def test_a_model_may_be_tried_far_below_its_rows(values):
    model = RobustRegressor(radius=0).fit(CLEAN[["a"]], 2 * CLEAN.a)
    assert_allclose(model.predict(pd.DataFrame({"a": values})), 2 * np.array(values), atol=1e-6)
