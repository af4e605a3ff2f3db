"""PrivateGLM as a statistician uses it."""

import json
import pickle
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from steadfit import InputError, Ledger, PrivateGLM, Schema, SteadfitWarning, export, load, save
from steadfit._io import limits

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}
TRUTH = np.array([0.2, 0.5, -0.3])
SCHEMA = """
[columns]
age = {min = 0, max = 110}
region = {categories = ["north", "south", "<b>west"], reference = "south"}
years = {min = 0, max = 5}
visits = {min = 0, max = 200}
"""


def draw(family, n=1500, seed=0, rows_each=1):
    """Persons share a hidden effect, which leaves the slopes as they are but for binomial."""
    rng = np.random.default_rng(seed)
    person = rng.permutation(np.arange(n) // rows_each)
    X = np.c_[rng.normal(size=n)[person], rng.random(n) < 0.4]
    exposure = rng.uniform(0.5, 2, n) if family in ("poisson", "gamma") else None
    score = TRUTH[0] + X @ TRUTH[1:] + (rows_each > 1) * rng.normal(0, 0.5, n)[person]
    y = {
        "gaussian": lambda: score + rng.normal(size=n) * (1 + X[:, 1]),
        "binomial": lambda: (rng.random(n) < expit(score)) * 1.0,
        "poisson": lambda: rng.poisson(exposure * np.exp(score)) * 1.0,
        "gamma": lambda: rng.gamma(2, exposure * np.exp(score) / 2),
    }[family]()
    return {"X": X, "y": y, "exposure": exposure, "groups": person if rows_each > 1 else None}


def glm(family, **settings):
    bounds = {"bounds": (-30, 30), "target_bounds": (-300 * (family == "gaussian"), 300)}
    if family in ("poisson", "gamma"):
        bounds["exposure_bounds"] = 0, 10
    return PrivateGLM(family, **{**bounds, "random_state": 0, **settings})


@pytest.mark.parametrize("rows_each", [1, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_large_epsilon_gives_statsmodels_with_robust_errors(family, rows_each):
    table = draw(family, rows_each=rows_each)
    table["X"][:, 0] = np.sign(table["X"][:, 0]) * table["X"][:, 0] ** 2  # the model is wrong
    errors = {"cov_type": "HC0"}
    if rows_each > 1:
        clusters = {"groups": table["groups"], "use_correction": False}
        errors = {"cov_type": "cluster", "cov_kwds": clusters}
    plain = sm.GLM(
        table["y"], sm.add_constant(table["X"]), FAMILIES[family], exposure=table["exposure"]
    ).fit(**errors)
    model = glm(family, epsilon=1e7).fit(**table)
    assert_allclose((np.r_[model.intercept_, model.coef_] - plain.params) / plain.bse, 0, atol=0.02)
    assert_allclose(model.std_errors_, plain.bse, rtol=0.01)
    assert_allclose(model.conf_int(0.9), plain.conf_int(0.1), atol=0.04 * plain.bse.max())
    means = model.predict(table["X"], exposure=table["exposure"])
    assert_allclose(means, plain.fittedvalues, rtol=0.01, atol=0.003)


@pytest.mark.parametrize("family", FAMILIES)
def test_intervals_cover_where_noise_dominates(family):
    fits = [glm(family, random_state=seed).fit(**draw(family, 2500, seed)) for seed in range(20)]
    low, high = np.array([fit.conf_int() for fit in fits]).transpose(2, 0, 1)
    assert np.mean((low <= TRUTH) & (high >= TRUTH)) > 0.85
    assert np.nanmedian(high - low) < 1


def test_what_cannot_be_estimated_is_flagged():
    table = draw("gaussian", 4000)
    X = np.c_[table["X"], np.arange(4000) < 3, np.zeros(4000)]
    with pytest.warns(SteadfitWarning, match="Not estimable.*'x2'.*'x3'"):
        model = glm("gaussian", epsilon=2).fit(X, table["y"])
    assert np.isnan(model.std_errors_).tolist() == [False] * 3 + [True] * 2
    assert np.isnan(model.conf_int()[3:]).all()
    assert sum(line.endswith("not estimable") for line in str(model).splitlines()) == 2
    separated = glm("binomial", epsilon=4).fit(table["X"], table["X"][:, 0] > 0)
    assert np.isnan(separated.std_errors_[1])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "epsilon"), [(1, 1), (12, 1e-4), (60, 1e9)])
def test_a_hopeless_table_still_gives_a_model(family, n, epsilon, tmp_path):
    table = draw(family, n)
    for y in table["y"], np.zeros(n), np.full(n, np.nan):
        model = glm(family, epsilon=epsilon).fit(**{**table, "y": y})
        save(model, tmp_path / "model.json")
        assert n > 12 or "No coefficient is estimable" in str(model.summary())


@pytest.mark.parametrize(
    ("family", "part", "cell"),
    [
        ("poisson", "y", -1),
        ("gamma", "y", 0),
        ("binomial", "y", 0.5),
        ("poisson", "exposure", 0),
        ("gamma", "exposure", -2),
        ("poisson", "exposure", np.nan),
        ("gaussian", "X", np.nan),
        ("gaussian", "X", np.inf),
    ],
)
def test_an_invalid_row_counts_as_one_without_a_target(family, part, cell):
    odd, blank = draw(family, 600), draw(family, 600)
    odd[part][:50], blank["y"][:50] = cell, np.nan
    with warnings.catch_warnings(action="error"):
        one, other = (glm(family, epsilon=50).fit(**table) for table in (odd, blank))
    assert_array_equal(one.conf_int(), other.conf_int())
    assert np.isfinite(one.conf_int()).all()


@pytest.fixture
def clinic(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"person": rng.integers(1500, size=3000), "age": rng.integers(18, 90, 3000)}
    )
    table["region"] = rng.choice(["north", "south", "<b>west"], 3000)
    table["years"] = rng.uniform(0.5, 2, 3000).round(2)
    rate = np.exp(0.01 * table["age"] + 0.5 * (table["region"] == "north"))
    table["visits"] = rng.poisson(table["years"] * rate)
    (tmp_path / "clinic.toml").write_text(SCHEMA)
    return table


@pytest.fixture
def fit(tmp_path, clinic):
    def fitted(table=clinic, **more):
        schema = Schema.read(tmp_path / "clinic.toml")
        model = PrivateGLM("poisson", epsilon=8, schema=schema, random_state=0)
        return model.fit(table, table["visits"], exposure=table["years"], **more)

    return fitted


def test_levels_are_compared_with_their_reference(fit, clinic):
    model = fit()
    assert list(model.coef_names_) == ["age", "region=north", "region=<b>west"]
    assert (np.abs(model.coef_ - [0.01, 0.5, 0]) < 3 * model.std_errors_[1:]).all()
    rows = clinic[:4].assign(age=50, region=["south", "north", "mars", None])
    south, north, *others = model.predict(rows, exposure=np.full(4, 2.0))
    assert south == pytest.approx(2 * np.exp(model.intercept_ + 50 * model.coef_[0]))
    assert north / south == pytest.approx(np.exp(model.coef_[1]))
    assert south < others[0] == others[1] < north
    strays = clinic.assign(region=clinic["region"].mask(clinic.index < 99, "mars"))
    blank = clinic.assign(visits=clinic["visits"].mask(clinic.index < 99))
    assert_array_equal(fit(strays).coef_, fit(blank).coef_)


def test_the_summary_reads_as_a_table(fit):
    model = fit()
    lines = {line.split()[0]: line.split() for line in str(model.summary()).splitlines() if line}
    assert lines["region=south"][1:] == ["reference"]
    coef, error, _, low, high, ratio, least, _, most, privacy = lines["region=north"][1:]
    assert_allclose([float(coef), float(error)], [model.coef_[1], model.std_errors_[2]], atol=1e-3)
    assert_allclose([float(low), float(high)], model.conf_int()[2], atol=1e-3)
    assert_allclose(
        np.log(np.float64([ratio, least, most])), np.float64([coef, low, high]), atol=0.01
    )
    assert 0 < int(privacy.removesuffix("%")) < 60
    html = model.summary()._repr_html_()
    assert "rate ratio" in html
    assert "&lt;b&gt;west" in html
    assert "<b>west" not in html
    assert "shrunk" not in model.privacy_statement()


def test_it_is_saved_pickled_and_exported_like_any_other(fit, clinic, tmp_path):
    model = fit(groups=clinic["person"])
    save(model, tmp_path / "glm.json")
    for again in load(tmp_path / "glm.json"), pickle.loads(pickle.dumps(model)):
        assert str(again.summary()) == str(model.summary())
        assert_array_equal(again.conf_int(), model.conf_int())
    export(model, tmp_path / "glm.sql", format="sql")
    with closing(sqlite3.connect(":memory:")) as database:
        clinic.to_sql("data", database)
        rows = database.execute(f"SELECT {(tmp_path / 'glm.sql').read_text()} FROM data").fetchall()
    assert_allclose([row[-1] for row in rows], model.predict(clinic, exposure=clinic["years"]))
    export(model, tmp_path / "glm.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "glm.onnx")
    types = {"age": np.float64, "years": np.float64, "region": object}
    cells = {name: clinic[[name]].to_numpy(kind) for name, kind in types.items()}
    assert_allclose(session.run(None, cells)[0].ravel(), [row[-1] for row in rows])


@pytest.mark.parametrize("persons", [False, True])
def test_dask_gives_the_same_model_bit_for_bit(fit, clinic, persons):
    lazy = dd.from_pandas(clinic, npartitions=4)
    here, there = (fit(t, groups=t["person"] if persons else None) for t in (clinic, lazy))
    assert_array_equal(here.conf_int(), there.conf_int())


def test_a_sparse_table_gives_the_same_model():
    table = draw("poisson")
    dense = glm("poisson", epsilon=9).fit(**table)
    table["X"] = sparse.csr_array(table["X"])
    assert_array_equal(glm("poisson", epsilon=9).fit(**table).conf_int(), dense.conf_int())


def test_the_command_streamed_or_not(steadfit, fit, clinic, monkeypatch):
    clinic.to_csv("clinic.csv", index=False)
    steadfit("ledger create budget.db --epsilon 20 --delta 1e-6")
    line = (
        "glm clinic.csv --target visits --family poisson --exposure years --unit person "
        "--schema clinic.toml --epsilon 8 --seed 0 --ledger budget.db -o glm.json"
    )
    shown = steadfit(f"{line} --report glm.html")
    assert "clustered by person" in shown.stdout
    assert "The exposure: from 0 to 5." in shown.stdout
    assert "NOT FOR RELEASE" in shown.stderr
    assert "&lt;b&gt;west" in Path("glm.html").read_text()
    expected = fit(groups=clinic["person"])
    assert_array_equal(load("glm.json").conf_int(), expected.conf_int())
    predicted = steadfit("predict glm.json clinic.csv").stdout.splitlines()[1].split(",")[0]
    assert float(predicted) == pytest.approx(expected.predict(clinic, clinic["years"])[0])

    Path("glm.json").unlink()
    monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 0)
    monkeypatch.setattr(limits, "TEXT_BYTES_AT_ONCE", 20_000)
    monkeypatch.setattr(limits, "MAX_CELL_BYTES", 100)
    table = json.loads(steadfit(f"{line} --json").stdout)["table"]
    assert [
        [e["low"], e["high"]] for e in table if not e["reference"]
    ] == expected.conf_int().tolist()
    assert [entry.what for entry in Ledger("budget.db").entries] == ["PrivateGLM of visits"] * 2


def test_two_categories_give_the_odds_of_the_second(steadfit, schema_file, patients):
    line = "glm patients.csv --target ill --family binomial --drop cost --schema schema.toml"
    line += " --epsilon 1000 --seed 0 -o glm.json"
    assert "'yes' against 'no'" in steadfit(line).stdout
    chances = load("glm.json").predict(patients)
    assert chances.mean() == pytest.approx((patients["ill"] == "yes").mean(), abs=0.01)
    schema_file.write_text(schema_file.read_text() + 'reference = "yes"')
    assert "'no' against 'yes'" in steadfit(line).stdout
    assert_allclose(load("glm.json").predict(patients), 1 - chances, atol=0.03)


def test_a_count_is_refused_as_a_binomial_target(steadfit, clinic):
    clinic.to_csv("clinic.csv", index=False)
    line = "glm clinic.csv --target visits --family binomial --schema clinic.toml --epsilon 1"
    assert '"poisson"' in steadfit(line, status=2).stderr


@pytest.mark.parametrize(
    ("settings", "parts", "message"),
    [
        ({"family": "tweedie"}, {}, "family must be one of"),
        ({"family": "gaussian"}, {}, "poisson, gamma or hazard family"),
        ({"target_bounds": (-1, 9)}, {}, "log link"),
        ({"exposure_bounds": None}, {}, "bounds on its exposure"),
        ({"delta": 0}, {}, "delta above 0"),
        ({}, {"exposure": None}, "no exposure"),
        ({}, {"exposure": [1.0, 2.0]}, "one number for each row"),
        ({}, {"sample_weight": 1}, "takes no sample_weight"),
        ({}, {"X": np.zeros((30, 500))}, "up to 500 coefficients"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(settings, parts, message, tmp_path):
    ledger = Ledger.create(tmp_path / "budget.db", epsilon=9, delta=1e-6)
    model = glm("poisson", ledger=ledger).set_params(**settings)
    with pytest.raises(InputError, match=message):
        model.fit(**{**draw("poisson", 30), **parts})
    assert ledger.entries == ()
