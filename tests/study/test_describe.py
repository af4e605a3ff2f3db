"""The cohort table and its survival curves, against pandas and Kaplan-Meier."""

import json
import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadfit import InputError, Ledger, describe, plot, report
from steadfit._io import limits
from tests.study.plain import exact, kaplan_meier, schema_of, toml_of

PUBLIC = {
    "arm": ["a", "<b>"],
    "age": (-1000, 9000),
    "cost": (0, 1e7),
    "claims": (-1e6, 1e6),
    "site": ["x", "y", "z"],
    "days": (0, 2000),
    "died": [0, 1],
}
SCHEMA = schema_of(PUBLIC)
ROLES = {"by": "arm", "time": "days", "event": "died"}


def cohort(n, seed=0):
    rng = np.random.default_rng(seed)
    arm = rng.random(n) < 0.4
    life, end = rng.weibull(1.3, n) * np.where(arm, 1500, 2500), rng.uniform(500, 2000, n)
    columns = {
        "arm": np.where(arm, "<b>", "a"),
        "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(60 + 5 * arm, 10).round()),
        "cost": rng.lognormal(7, 1.2, n).round(2),
        "claims": (rng.lognormal(5, 1, n) * (rng.random(n) < 0.1)).round(2),
        "site": rng.choice(["x", "y", "z", None], n, p=[0.6, 0.3, 0.02, 0.08]),
        "days": np.minimum(life, end).round(),
        "died": (life < end) * 1,
    }
    return pd.DataFrame(columns)


def judged(found, table, by="arm"):
    truth, widths = np.array(list(exact(table, by, found.table.to_pylist()))).T
    return found.table.to_pandas().assign(truth=truth, width=widths)


def test_a_vast_budget_gives_the_plain_table_and_kaplan_meier():
    table = cohort(4000)
    table.loc[:99, "arm"] = None
    found = describe(table, schema=SCHEMA, epsilon=1e8, **ROLES, random_state=0)
    lines = judged(found, table)
    quartiles, means = lines["statistic"].isin(["q1", "median", "q3"]), lines["width"].notna()
    assert_allclose(lines["estimate"][~quartiles], lines["truth"][~quartiles], rtol=2e-3, atol=1e-4)
    assert_allclose(lines["estimate"][quartiles], lines["truth"][quartiles], rtol=0.02)
    assert ((lines["high"] - lines["low"]) / lines["width"])[means].between(0.99, 1.6).all()
    curve = list(kaplan_meier(table, *ROLES.values(), found.survival))
    early = found.survival["time"].to_numpy() < 1900
    assert_allclose(found.survival["estimate"].to_numpy()[early], np.array(curve)[early], atol=2e-3)


def test_intervals_cover_on_skewed_and_mostly_zero_columns_under_loose_bounds():
    population, lines, bands = cohort(200_000), [], []
    for seed in range(20):
        found = describe(cohort(8000, seed + 1), schema=SCHEMA, **ROLES, random_state=seed)
        truth = lines[0]["truth"] if lines else judged(found, population)["truth"]
        lines.append(found.table.to_pandas().assign(truth=truth))
        curves = found.survival.to_pandas().query("time > 0")
        scale = np.where(curves["group"] == "a", 2500, 1500)
        bands += (
            np.exp(-((curves["time"] / scale) ** 1.3)).between(curves.low, curves.high).tolist()
        )
    lines = pd.concat(lines)
    lines.loc[lines["statistic"] == "count", "truth"] *= 8000 / 200_000
    lines["covers"] = lines["truth"].between(lines["low"], lines["high"])
    assert lines.groupby("statistic")["covers"].mean().min() >= 0.9
    assert lines.groupby(["column", "statistic"])["covers"].mean().min() >= 0.8
    assert np.mean(bands) >= 0.9
    assert len(bands) > 20 * 2 * 7
    ages = lines.query("column == 'age' and statistic == 'mean'")
    assert (ages["high"] - ages["low"]).median() < 3


def test_survival_is_printed_at_round_times():
    table = pd.DataFrame({"years": np.linspace(0, 13.9, 5000), "died": 1})
    schema = schema_of({"years": (0, 15), "died": (0, 1)})
    found = describe(table, schema=schema, epsilon=1e4, time="years", event="died")
    lines = repr(found).partition("Survival at years\n")[2].partition("\n\n")[0].splitlines()
    assert [line.split()[0] for line in lines] == ["3", "6", "9", "12"]


def test_three_groups_are_printed_side_by_side():
    table = pd.DataFrame({"arm": list("abc") * 100})
    found = describe(table, schema=schema_of({"arm": list("abc")}), by="arm")
    lines = [line.split() for line in repr(found).splitlines()]
    assert lines.index(["All"]) < lines.index(["a", "b", "c"])


def test_a_person_counts_once_and_a_subgroup_is_counted_with_noise():
    table = cohort(600)[["arm", "age"]].assign(id=np.arange(600))
    repeated = pd.concat([table, *[table.query("age > 70")] * 9])
    settings = {"schema": SCHEMA, "groups": repeated["id"], "random_state": 0}
    found = describe(repeated, epsilon=1e8, where={"arm": "a"}, **settings)
    lines = judged(found, table.query("arm == 'a'"), None).query("statistic in ('count', 'mean')")
    assert_allclose(lines["estimate"], lines["truth"], rtol=1e-4)
    noisy = describe(repeated[["arm"]], where={"arm": "a"}, **settings).table["estimate"][0]
    assert 0 < abs(noisy.as_py() - lines["truth"][0]) < 100


@pytest.mark.parametrize("epsilon", [1e-9, 1, 1e30])
def test_no_cell_and_no_empty_subgroup_causes_an_error(epsilon):
    junk = pd.Series([None, "?", np.inf, -1e308, [], True, 3, "a"], dtype=object)
    schema = schema_of({**PUBLIC, "flat": (2, 2), "vast": (-1e100, 1e100), "tiny": (0, 1e-250)})
    table = pd.DataFrame(dict.fromkeys(schema.columns, junk))
    for where in (None, {"site": "z"}):
        found = describe(table, schema=schema, epsilon=epsilon, where=where, **ROLES)
        for part in (found.table.to_pandas(), found.survival.to_pandas()):
            assert part["estimate"].between(part["low"], part["high"]).all()
            assert np.isfinite(part[["low", "high"]]).all(axis=None)
        assert "Privacy statement" in report(found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "arms"}, "Did you mean 'arm'"),
        ({"by": "age"}, "needs categories"),
        ({"where": {"sex": "F"}}, "not a column"),
        ({"time": "days"}, "both time and event"),
        ({"time": "site", "event": "died"}, "length of follow-up"),
        ({"time": "days", "event": "site"}, "two categories"),
        ({"delta": 0}, "above 0"),
        ({"schema": None}, "needs a schema"),
    ],
)
def test_mistakes_cost_nothing(settings, message, tmp_path):
    ledger = Ledger.create(tmp_path / "study.db", epsilon=5, delta=1e-6)
    with pytest.raises(InputError, match=message):
        describe(cohort(50), **{"schema": SCHEMA, "ledger": ledger, **settings})
    assert ledger.entries == ()


def test_the_command_disk_and_dask_agree_with_memory(steadfit, monkeypatch):
    table = cohort(3000).assign(person=np.arange(3000) % 2500)
    table.to_csv("cohort.csv", index=False)
    Path("cohort.toml").write_text(f'unit = "person"\n{toml_of(PUBLIC)}')
    settings = {"schema": "cohort.toml", "epsilon": 4, "where": {"age": (50, None)}, **ROLES}
    found = describe(table, **settings, label="Table 1", random_state=0)
    assert describe(dd.from_pandas(table, 3), **settings, random_state=0).table == found.table
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)

    steadfit("ledger create study.db --epsilon 9 --delta 1e-6")
    line = "describe cohort.csv --schema cohort.toml --epsilon 4 --where age=50: --seed 0 --by arm"
    line += " --time days --event died --label 'Table 1' --ledger study.db"
    assert steadfit(f"{line} -o out.csv --report page.html").stdout.startswith(repr(found))
    assert len(pd.read_csv("out.csv")) == len(found.table) + len(found.survival)
    for page in (Path("page.html").read_text(), found._repr_html_()):
        assert "&lt;b&gt;" in page
    monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 1000)
    fields = json.loads(steadfit(f"{line} --json").stdout)
    assert fields["table"] == found.table.to_pylist()
    assert fields["survival"] == found.survival.to_pylist()
    assert "2. Table 1 (Cohort table and survival curves by arm" in Ledger("study.db").statement()

    (axes,) = plot(found).axes
    drawn = {curve.get_label(): curve.get_ydata().tolist() for curve in axes.lines}
    assert drawn == found.survival.to_pandas().groupby("group")["estimate"].agg(list).to_dict()
