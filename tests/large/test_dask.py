"""Two worker processes on loopback must give what one process gives."""

import json
import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from steadfit import (
    EarlyStoppedRegressor,
    InputError,
    Ledger,
    PrivateClassifier,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    SteadfitWarning,
    TwoStageRegressor,
    _progress,
    attack,
    certify,
    report,
)
from steadfit._rows.cluster import _Shared

INPUTS = ["age", "dose", "region"]


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_worker_passes_on_a_function_as_it_came_whatever_its_tasks_cache():
    cache = {}
    sent = pickle.dumps(_Shared(lambda key: cache.setdefault(key, len(cache))))
    on_a_worker = pickle.loads(sent)
    assert [on_a_worker.function(key) for key in "ab"] == [0, 1]
    assert pickle.loads(pickle.dumps(on_a_worker)).function("b") == 0


def test_exact_data_gives_its_coefficients(client):
    a, b = np.random.default_rng(0).normal(size=(2, 90))
    table = dd.from_pandas(pd.DataFrame({"b": b, "a": a, "y": 7 + 2 * a - 3 * b}), npartitions=20)
    model = RobustRegressor(radius=0).fit(table[["b", "a"]], table["y"])
    assert dict(zip(model.coef_names_, model.coef_, strict=True)) == pytest.approx(
        {"a": 2, "b": -3}
    )
    assert model.intercept_ == pytest.approx(7)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (RobustRegressor(tol=1e-10), "cost"),
        (RobustClassifier(radius=0.5, norm="l2", tol=1e-10), "ill"),
        (TwoStageRegressor(radius=0.5), "cost"),
        (EarlyStoppedRegressor(radius=0.5), "cost"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_frame_gives_the_model_that_memory_gives(client, patients, model, target):
    # Sorted, so that no partition sees every category; and one partition is left empty.
    table = patients.sort_values("region", ignore_index=True)
    table.loc[::50, "age"] = np.nan
    lazy = dd.from_pandas(table, npartitions=4).map_partitions(lambda p: p[(p.index // 500) != 1])
    table = table[(table.index // 500) != 1]
    with pytest.warns(SteadfitWarning, match="'age': 30 empty"):
        ours = clone(model).fit(lazy[INPUTS], lazy[target])
    with pytest.warns(SteadfitWarning, match="'age': 30 empty"):
        expected = clone(model).fit(table[INPUTS], table[target])
    assert_array_equal(ours.coef_names_, expected.coef_names_)
    assert_allclose(ours.coef_, expected.coef_, rtol=1e-4, atol=1e-6)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (RobustRegressor(family="gamma", curves=["age"]), "cost"),
        (RobustClassifier(), "ill"),
        (RobustClassifier(pairs=[("age", "dose")]), "ill"),
    ],
)
def test_words_curves_and_families_give_what_memory_gives(client, patients, model, target):
    table = patients[:300].assign(cost=lambda t: t["cost"].abs() + 1, years=lambda t: t["age"] / 9)
    model.set_params(radius={"age": "up 5%", "region": "any"}, bounds={"age": (0, 80)}, tol=1e-3)
    losses = []
    for rows in table, dd.from_pandas(table, npartitions=2):
        more = {"exposure": rows["years"]} if target == "cost" else {}
        found = certify(model.fit(rows[INPUTS], rows[target], **more), rows, rows[target], **more)
        losses.append(found.worst_case_deviance if more else found.worst_case_log_loss)
    assert losses[1] == pytest.approx(losses[0], rel=2e-3)


@pytest.mark.parametrize("classify", [False, True])
def test_arrays_are_fitted_certified_and_attacked(client, classify):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(3000, 5)), rng.integers(0, 3, 3000)
    y = X[:, 0] + rng.normal(size=3000)
    y, kind = (y > 0, RobustClassifier) if classify else (y, RobustRegressor)
    lazy, lazy_y = da.from_array(X, chunks=(1100, 2)), da.from_array(y, chunks=700)
    model = kind(radius=0.1, tol=1e-10).fit(lazy, lazy_y, sample_weight=weight)
    assert_allclose(model.coef_, clone(model).fit(X, y, weight).coef_, atol=1e-5)
    assert_allclose(model.predict_bounds(lazy), model.predict_bounds(X))
    assert_allclose(attack(model, lazy, y), attack(model, X, y))
    ours, expected = certify(model, lazy, lazy_y).to_dict(), certify(model, X, y).to_dict()
    for name, value in expected.items():
        assert ours[name] == pytest.approx(value)


def test_an_error_on_a_worker_keeps_its_message(client):
    X = np.ones((40, 2))
    X[33, 1] = np.nan
    with pytest.raises(InputError, match="Column 1 of X contains NaN"):
        RobustRegressor().fit(da.from_array(X, chunks=10), np.arange(40))


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_one_seed_gives_one_private_model_with_persons_across_partitions(
    client, patients, schema_file
):
    table = patients.assign(person=np.arange(2000) % 700)
    lazy = dd.from_pandas(table, npartitions=3)
    model = PrivateClassifier(schema=schema_file, random_state=1)
    ours = clone(model).fit(lazy, lazy["ill"], groups=lazy["person"])
    expected = model.fit(table, table["ill"], groups=table["person"])
    assert_allclose(ours.coef_, expected.coef_, rtol=1e-12)
    assert ours.privacy_statement() == expected.privacy_statement()


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_killing_a_worker_changes_neither_the_result_nor_the_ledger(
    client, patients, schema_file, tmp_path
):
    ledger = Ledger.create(tmp_path / "ledger.db", epsilon=9, delta=1e-6)
    model = PrivateRegressor(schema=schema_file, random_state=1)
    expected = clone(model).fit(patients, patients["cost"])
    lazy, victims = dd.from_pandas(patients, npartitions=4), []

    def kill_once(stage, fraction):
        if not victims and 0.3 < fraction < 1:
            holders = client.has_what()
            victims.append(client.run(os.getpid)[max(holders, key=lambda w: len(holders[w]))])
            os.kill(victims[0], signal.SIGKILL)

    with _progress.listening(kill_once):
        model.set_params(ledger=ledger).fit(lazy, lazy["cost"])
    assert victims
    assert_allclose(model.coef_, expected.coef_, rtol=1e-12)
    assert model.privacy_ == expected.privacy_
    assert len(ledger.entries) == 1


def test_the_command_fits_on_a_scheduler(client, steadfit, patients):
    dd.from_pandas(patients, npartitions=3).to_parquet("folder")
    line = "--target cost --drop ill --radius 0.5 --json"
    ours = steadfit(f"fit folder {line} --scheduler {client.scheduler.address}")
    expected = steadfit(f"fit patients.csv {line}")
    ours, expected = (json.loads(result.stdout)["coefficients"] for result in (ours, expected))
    assert ours == pytest.approx(expected, rel=1e-4)


def test_a_log_is_backtested_on_a_scheduler(client, steadfit, patients, tmp_path):
    table = patients[["age", "cost"]].assign(day=np.arange(len(patients)))
    frame = dd.from_pandas(table, npartitions=3)
    frame.to_parquet("folder", write_index=False)
    line = "fit folder --target cost --radius 0 --time day --report r.html"
    steadfit(f"{line} --scheduler {client.scheduler.address}")
    model = RobustRegressor(radius=0).fit(table[["age"]], table.cost)
    pages = [report(model, X[["age", "day"]], X.cost, time="day") for X in (table, frame)]
    pages.append((tmp_path / "r.html").read_text())
    (backtest,) = {page.partition("on each stretch")[2].partition("</table>")[0] for page in pages}
    assert "1600 to 1999" in backtest.replace('</span> <span class="word">', " ")


def test_the_private_command_checks_the_table_on_a_scheduler(client, steadfit, patients):
    table = patients.assign(patient_id=np.arange(len(patients)) % 1000)
    dd.from_pandas(table, npartitions=2).to_parquet("folder")
    line = "fit folder --target cost --schema schema.toml --epsilon 1 --seed 0"
    there = f"--scheduler {client.scheduler.address}"
    assert "--unit" in steadfit(f"{line} {there}", status=2).stderr
    line += " --unit patient_id"
    assert steadfit(f"{line} {there}").output == steadfit(line).output


@pytest.mark.parametrize("merge", [False, True])
def test_the_workers_own_shuffle_runs_once_or_is_refused(client, merge):
    x = np.arange(400.0)
    frame = dd.from_pandas(pd.DataFrame({"x": x, "y": 2 * x}), npartitions=4)
    mixed = frame.merge(frame[["x"]], broadcast=False) if merge else frame.shuffle("x")
    model = RobustRegressor(radius=0)
    assert model.fit(mixed[["x"]], mixed["y"]).coef_ == pytest.approx(2)
    with pytest.raises(InputError, match="persist"):
        model.fit(mixed[["x"]].to_dask_array(), mixed["y"].to_dask_array())
    kept = mixed.persist()
    assert model.fit(kept[["x"]].to_dask_array(), kept["y"]).coef_ == pytest.approx(2)
