"""Subgroups, labels, one statement and one schema for several releases."""

import datetime
import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from steadfit import (
    InputError,
    Ledger,
    PrivateClassifier,
    PrivateGLM,
    PrivateRegressor,
    RobustRegressor,
    describe,
    load,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


@pytest.mark.parametrize(
    ("kind", "target"),
    [(PrivateGLM, "cost"), (PrivateRegressor, "cost"), (PrivateClassifier, "ill")],
)
def test_rows_outside_count_as_unlabelled(kind, target, patients, schema_file, tmp_path):
    X, y = patients[["age", "dose", "region"]], patients[target]
    model = kind(epsilon=20, schema=schema_file, random_state=0)
    inside = (X["region"] == "south") & (X["age"] >= 40)
    expected = model.fit(X[["age", "dose"]], y.where(inside)).coef_
    model.set_params(where={"Region": "SOUTH", "age": (40, None)}, label="The south").fit(X, y)
    assert_array_equal(model.coef_, expected)
    save(model, tmp_path / "model.json")
    said = " ".join(load(tmp_path / "model.json").privacy_statement().split())
    assert said.startswith("Privacy statement: The south")
    assert "'region' is 'south' and 'age' is at least 40" in said
    assert "ONLY" not in said


def test_every_form_of_where_picks_the_rows_that_pandas_does(patients, schema_file):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(2000), "D")
    table = patients.assign(day=days, flag=np.arange(2000) % 2 == 0, code=np.arange(2000) % 3)
    table["site"] = pd.Series([1, "1", None, {}, "b"] * 400, dtype=object)
    model = PrivateGLM(epsilon=50, schema=schema_file, random_state=0)
    for where, inside in [
        ({"day": (None, datetime.date(2023, 1, 1))}, days <= "2023-01-01"),
        ({"flag": True, "code": [0, 2.0]}, table["flag"] & (table["code"] != 1)),
        ({"site": 1}, np.arange(2000) % 5 < 2),
        ({"cost": (100, None)}, table["cost"] >= 100),
    ]:
        expected = model.set_params(where=None).fit(table[["age"]], table["cost"].where(inside))
        expected, X = expected.coef_, table[["age", *set(where) - {"cost"}]]
        assert_array_equal(model.set_params(where=where).fit(X, table["cost"]).coef_, expected)
    parts = dd.from_pandas(patients, npartitions=3)
    assert_array_equal(model.fit(parts[["age"]], parts["cost"]).coef_, expected)
    model.set_params(where={"region": ["west", "south"]}).fit(patients, patients["cost"])
    assert [name for name in model.coef_names_ if "region" in name] == ["region=west"]

    X, y = patients[["age", "dose"]].to_numpy(), patients["cost"].to_numpy()
    model = PrivateGLM(bounds=(-99, 99), target_bounds=(0, 400), random_state=0)
    expected = model.fit(X, np.where(X[:, 1] <= 0, y, np.nan)).coef_
    model.set_params(where={1: (None, 0)})
    assert_array_equal(model.fit(sparse.csr_array(X), y).coef_, expected)


def test_a_range_is_read_as_it_was_meant(tmp_path):
    (tmp_path / "age.toml").write_text("[columns]\nage = {min = 0, max = 100}")
    each, day = np.arange(400), datetime.date(2020, 1, 3)
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(6 * each, "h")
    table = pd.DataFrame({"age": each % 100, "seen": seen, "dose": np.float32(each % 10 / 10)})
    table["site"] = np.array(list("abcd"))[each % 4]
    for where, count, words in [
        ({"age": ("65", "80")}, 64, "at least 65 and at most 80"),
        ({"seen": ("2020-01-03", "2020-01-12")}, 40, "at most 2020-01-12."),
        ({"seen": (None, np.datetime64("2020-01-03"))}, 12, "is at most 2020-01-03."),
        ({"seen": (day, day)}, 4, "is 2020-01-03."),
        ({"seen": day}, 4, "is 2020-01-03."),
        ({"seen": (None, pd.Timestamp("2020-01-03 13:00"))}, 11, "2020-01-03T13:00:00"),
        ({"dose": (0.1, 0.3)}, 120, "at most 0.3"),
        ({"dose": (0.7, None)}, 120, "at least 0.7"),
        ({"site": ("a", "c")}, 200, "'a' or 'c'"),
    ]:
        found = describe(table, schema=tmp_path / "age.toml", epsilon=1e6, where=where)
        assert round(found.table["estimate"][0].as_py()) == count
        assert words in " ".join(repr(found).split())


def test_a_duration_under_bounds_in_days_is_refused_before_the_debit(tmp_path):
    path, ledger = tmp_path / "s.toml", Ledger.create(tmp_path / "s.db", epsilon=5, delta=1e-6)
    columns = "[columns]\nx = {min = 0, max = 1}\ndied = {min = 0, max = 1}\nstay = {min = 0, max ="
    table = pd.DataFrame({"x": 0.5, "died": 1, "stay": pd.to_timedelta(np.arange(50), "D")})
    settings = {"schema": path, "ledger": ledger}
    releases = [
        lambda: describe(table, time="stay", event="died", **settings),
        lambda: PrivateGLM("hazard", **settings).fit(table, table["died"], exposure=table["stay"]),
    ]
    for paid, release in enumerate(releases):
        path.write_text(columns + "50}")
        with pytest.raises(InputError, match="counts in seconds"):
            release()
        path.write_text(columns + "5e6}")
        release()
        assert len(ledger.entries) == paid + 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": {"regoin": "south"}}, "Did you mean 'region'"),
        ({"where": {"region": "suoth"}}, "the schema lists 'north'"),
        ({"where": {"region": (1, 2)}}, "the schema lists 'north'"),
        ({"where": {"region": []}}, "no value"),
        ({"where": {"age": "old"}}, "cannot be"),
        ({"where": {"age": (70, 60)}}, "reversed"),
        ({"where": {"age": (200, None)}}, "beyond the schema"),
        ({"where": {"age": datetime.date(2020, 1, 1)}}, "needs numbers"),
        ({"where": "age > 65"}, "must be a dict"),
        ({"label": 1}, "one line of text"),
    ],
)
def test_mistakes_cost_nothing(settings, message, patients, schema_file, tmp_path):
    ledger = Ledger.create(tmp_path / "study.db", epsilon=5, delta=1e-6)
    with pytest.raises(InputError, match=message):
        PrivateGLM(schema=schema_file, ledger=ledger, **settings).fit(patients, patients["cost"])
    assert ledger.entries == ()
    assert "Nothing has been released" in ledger.statement()


def test_a_study_by_command_has_one_statement(steadfit, patients, schema_file):
    steadfit("ledger create study.db --epsilon 30 --delta 1e-6")
    common = "patients.csv --schema schema.toml --ledger study.db --target cost --drop ill"
    where = "--where region=south --where region=west --where dose=-3: --drop dose"
    steadfit(f"glm {common} {where} --epsilon 9 --seed 0 --label 'Main effect' -o main.json")
    steadfit(f"fit {common} --where ill=yes --epsilon 1 -o ill.json")
    assert "suoth" in steadfit(f"glm {common} --where region=suoth --epsilon 1", 2).stderr
    assert "'sex'" in steadfit(f"glm {common} --where sex=F --epsilon 1", 2).stderr
    assert "--epsilon" in steadfit("fit patients.csv --target cost --where ill=yes", 2).stderr

    model = PrivateGLM(epsilon=9, schema=schema_file, where={"region": ["south", "west"]})
    y = patients["cost"].where(patients["dose"] >= -3)
    model.set_params(random_state=0).fit(patients[["age", "region"]], y)
    assert_array_equal(load("main.json").coef_, model.coef_)

    ledger = Ledger("study.db")
    assert [entry.label for entry in ledger.entries] == ["Main effect", None]
    assert steadfit("ledger show study.db --statement").stdout.strip() == ledger.statement()
    said = " ".join(ledger.statement().split())
    assert "1. Main effect (PrivateGLM of cost where 'region' is 'south' or 'west' and" in said
    assert "2. PrivateRegressor of cost where 'ill' is 'yes'" in said
    assert "The number of rows: 2,000." in said
    assert said.count("SEEDED") == 1
    total = float(said.partition("any one row, with epsilon ")[2].split()[0])
    assert 9 < ledger.spent_epsilon <= total < ledger.spent_epsilon + 0.01
    assert said.index("Signature") < said.index("Appendix") < said.index("Rho")


def test_a_misspelt_name_is_not_taken_for_a_subset(patients, schema_file):
    model = PrivateGLM(schema=schema_file)
    with pytest.raises(InputError, match="does not list its 'agee'"):
        model.fit(patients[["age", "dose"]].rename(columns={"age": "agee"}), patients["cost"])
    for y in (patients["cost"].to_numpy(), patients["cost"].rename("costs")):
        with pytest.raises(InputError, match="Give y the name of its entry"):
            model.fit(patients[["age"]], y)


def test_a_pattern_covers_many_columns(steadfit, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 3, (900, 4)), columns=[f"snp_{n}" for n in range(4)])
    table["y"] = table["snp_1"] + rng.normal(size=900).round(2)
    table.replace({"snp_0": {2: -9}}).to_csv("genes.csv", index=False)
    entry, own = "{min = 0, max = 2, missing_codes = [-9]}", "snp_3 = {categories = [0, 1, 2]}"
    start = "[columns]\ny = {min = -9, max = 9}\n"
    (tmp_path / "short.toml").write_text(f'{start}"SNP_*" = {entry}\n{own}')
    (tmp_path / "long.toml").write_text(
        start + "".join(f"snp_{n} = {entry}\n" for n in "012") + own
    )
    table = pd.read_csv("genes.csv")
    X, y = table.drop(columns=["y", "snp_2"]), table["y"]
    for kind, command, settings in [
        (PrivateGLM, "glm --epsilon 9 --seed 0", {"epsilon": 9, "random_state": 0}),
        (RobustRegressor, "fit", {}),
    ]:
        expected = kind(schema="long.toml", **settings).fit(X, y).coef_
        assert_array_equal(kind(schema="short.toml", **settings).fit(X, y).coef_, expected)
        rest = "genes.csv --target y --schema short.toml --drop snp_2 --json"
        assert json.loads(steadfit(f"{command} {rest} -o {kind.__name__}.json").stdout)
        assert_allclose(load(f"{kind.__name__}.json").coef_, expected)
    line = "glm patients.csv --target cost --schema schema.toml --epsilon 1"
    with (tmp_path / "schema.toml").open("a") as schema:
        schema.write('[columns."snp_*"]\nmin = 0\nmax = 2\n')
    assert "lacks the column 'snp_*'" in steadfit(line, 2).stderr
    steadfit(f"{line} --drop 'snp_*' -o without.json")
