"""Evidence is never the training table, and a gate needs a threat that somebody stated."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import steadfit
from steadfit import InputError, RobustClassifier, RobustRegressor, certify, report
from steadfit._cli import main
from tests.storage import recording

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, line.split())


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    X["site"] = rng.choice(["north", "south", "west"], n)
    y = (2 * X.a - X.b + rng.normal(size=n)).rename("y")
    X.loc[rng.random(n) < 0.1, "c"] = np.nan
    return X, y


@pytest.mark.parametrize("more", [{}, {"curves": True}, {"bounds": {"a": (-1, 1)}}])
@pytest.mark.parametrize("n", [30, 1000])
def test_the_training_table_is_known_however_it_comes_back(n, more):
    X, y = table(n, 0)
    weight = np.random.default_rng(1).uniform(1, 5, n)
    steadfit.save(RobustRegressor(radius=0.1, **more).fit(X, y, weight), "m.json")
    model = pickle.loads(pickle.dumps(steadfit.load("m.json")))
    order = np.random.default_rng(2).permutation(n)
    for rows in (X, y), (X.iloc[order, ::-1], y.iloc[order]), (X.round(3), y.round(3)):
        assert repr(certify(model, *rows)).startswith("The fit saw these rows")
        with pytest.raises(InputError, match="The fit saw these rows"):
            model.calibrate(*rows)
        with pytest.raises(InputError, match="The fit saw these rows"):
            report(model, *rows, max_loss=100)
    fresh = table(n, 3)
    assert repr(certify(model.calibrate(*fresh), *fresh)).startswith("Certificate on")


def test_a_table_with_many_training_rows_is_known_too():
    X, y = table(2000, 0)
    model = RobustRegressor(radius=0.1).fit(X[:1400], y[:1400])
    for rows, seen in [(np.s_[:], True), (np.s_[:500], True), (np.s_[1400:], False)]:
        assert certify(model, X[rows], y[rows]).seen_by_fit is seen
    assert not certify(model, X, y, sample_weight=np.arange(2000) >= 1400).seen_by_fit


@pytest.mark.parametrize("seed", range(12))
def test_fresh_rows_that_repeat_training_rows_are_fresh(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2 + seed % 4, (800, 2 + seed // 2)).astype(float)
    y = X.sum(axis=1) + rng.normal(size=800) > X.sum(axis=1).mean()
    X = sparse.csr_array(X) if seed % 2 else X
    model = RobustClassifier(radius=0.1).fit(X[:400], y[:400])
    assert certify(model, X[:400], y[:400]).seen_by_fit
    assert not certify(model, X[400:], y[400:]).seen_by_fit


@pytest.mark.parametrize("seed", range(5))
def test_a_small_table_is_known_from_before_its_split(seed):
    X, y = table(200, seed)
    model = RobustRegressor(radius=0.1).fit(X[:160], y[:160])
    assert certify(model, X, y).seen_by_fit
    assert not certify(model, X[160:], y[160:]).seen_by_fit


def test_a_fresh_row_may_be_the_commonest_training_row():
    cells = np.random.default_rng(0).geometric(0.5, (800, 3)).astype(float)
    model = RobustRegressor(radius=0.1).fit(cells[:, :2], cells[:, 2])
    assert not certify(model, [[1.0, 1.0]], [1.0]).seen_by_fit


def test_a_repeated_experiment_is_fresh():
    X, noise = np.linspace(0, 1, 200)[:, None], np.random.default_rng(0).normal(0, 0.01, (2, 200))
    first, second = X[:, 0] + noise
    assert not certify(RobustRegressor(radius=0.01).fit(X, first), X, second).seen_by_fit


def test_the_sums_do_not_grow_with_the_rows_and_a_private_model_has_none():
    steadfit.save(RobustRegressor(radius=0.1).fit(*table(20_000, 0)), "m.json")
    assert Path("m.json").stat().st_size < 12_000
    X, y = table(500, 0)
    private = steadfit.PrivateRegressor(bounds=(-4, 4), target_bounds=(-9, 9)).fit(X[["a"]], y)
    assert certify(private, X[["a"]], y, 0.1).seen_by_fit is None
    steadfit.save(private, "p.json")
    X.assign(y=y).to_csv("t.csv", index=False)
    assert "needs a stated threat" in run("certify p.json t.csv --max-loss 100").stderr


def test_the_commands_stop_on_the_training_file():
    X, y = table(300, 0)
    X.assign(y=y).to_csv("t.csv", index=False)
    assert run("fit t.csv --target y --radius 0.1 -o m.json").exit_code == 0
    for line in "calibrate m.json t.csv", "certify m.json t.csv --max-loss 100":
        result = run(line)
        assert (result.exit_code, "The fit saw these rows" in result.stderr) == (2, True)
    assert run("certify m.json t.csv").stdout.startswith("The fit saw these rows")
    assert json.loads(run("certify m.json t.csv --json").stdout)["seen_by_fit"]


@pytest.mark.parametrize("radius", ["auto", "cv"])
def test_a_gate_needs_a_stated_threat(radius):
    model, (X, y) = RobustRegressor(radius=radius).fit(*table(200, 0)), table(100, 1)
    steadfit.save(model, "m.json")
    X.assign(y=y).to_csv("t.csv", index=False)
    for gate in "--max-loss 100", "--require worst_case_mse<100", "--norm l2 --max-loss 100":
        result = run(f"certify m.json t.csv {gate}")
        assert (result.exit_code, "needs a stated threat" in result.stderr) == (2, True)
        assert run(f"certify m.json t.csv --radius 0.1 {gate}").exit_code == 0
    assert run("certify m.json t.csv --require clean_mse<100").exit_code == 0
    with pytest.raises(InputError, match="needs a stated threat"):
        report(pickle.loads(pickle.dumps(model)), X, y, max_loss=100)
    assert "Nobody stated this" in repr(certify(model, X, y))
    stated = certify(model, X, y, {"a": "5%"})
    assert "Threat: a may be off by 5%.\n" in repr(stated) + "\n"
    assert "a may be off by 5%." in stated._repr_html_()


def test_a_threat_names_the_dates_and_codes_that_it_passes_over():
    X, y = table(100, 0)
    X["day"] = pd.date_range("2020-01-01", periods=100)
    X["gears"] = pd.Categorical(["3", "4", "5", "4"] * 25)
    found = certify(RobustRegressor(radius="2%").fit(X, y), X, y)
    assert found.threat.endswith("Taken as exact: 'day', 'gears'.")


def test_a_model_of_rates_is_not_scored_without_an_exposure():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(400, 2)), rng.uniform(1, 50, 400)
    y = rng.poisson(years * np.exp(0.3 * X[:, 0]))
    model = RobustRegressor(radius=0.01, family="poisson")
    steadfit.save(model.fit(X[:200], y[:200], exposure=years[:200]), "m.json")
    model, rows = steadfit.load("m.json"), (X[200:], y[200:])
    for use in certify, steadfit.attack, report, RobustRegressor.score, RobustRegressor.calibrate:
        with pytest.raises(InputError, match="fitted with an exposure"):
            use(model, *rows)
    assert certify(model, *rows, exposure=years[200:]).clean_deviance < 1.3
    assert np.allclose(model.predict(X) * years, model.predict(X, exposure=years))


def test_a_table_in_pieces_is_known_too():
    dd = pytest.importorskip("dask.dataframe")
    X, y = table(600, 0)
    rows = dd.from_pandas(X.assign(y=y), npartitions=5)
    pieces = rows[list(X)], rows["y"]
    assert certify(RobustRegressor(radius=0.1).fit(X, y), *pieces).seen_by_fit
    assert certify(RobustRegressor(radius=0.1).fit(*pieces), X, y).seen_by_fit


@pytest.mark.parametrize(("schema", "status"), [(None, 2), ("min = -9", 2), ("radius = 0.1", 0)])
def test_an_older_file_shows_whether_its_threat_was_stated(schema, status):
    fields = json.loads(
        (Path(__file__).parents[1] / "storage/releases/a25bc5c/auto.json").read_text()
    )
    if schema:  # its radii stand in for "auto", if it has any
        fields["parameters"]["schema"] = {"schema": {"columns": {"age": {}}}}
        fields["radius"][0] *= 1 + ("radius" in schema)
    Path("m.json").write_text(json.dumps(fields))
    X, y = recording.table(100, 9)
    X.assign(y=y).to_csv("t.csv", index=False)
    assert run("certify m.json t.csv --target y --max-loss 100").exit_code == status
