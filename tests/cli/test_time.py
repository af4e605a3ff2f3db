"""A log is scored on its latest rows."""

import json

import numpy as np
import pandas as pd
import pytest

from steadfit._io import limits

FIT = "--target y --radius 0 --alpha 0"


@pytest.fixture
def log(steadfit):
    """A sensor whose zero drifts, faster and faster."""
    rng, n = np.random.default_rng(0), 600
    x = rng.normal(size=n)
    y = 2 * x + 3 * np.linspace(0, 1, n) ** 3 + 0.2 * rng.normal(size=n)
    return pd.DataFrame({"when": pd.date_range("2024-01-01", periods=n), "x": x, "y": y})


def forward_mse(log, columns=("x",)):
    X = np.c_[np.ones(len(log)), log.assign(when=np.arange(len(log)))[list(columns)]]
    weights = np.linalg.lstsq(X[:480], log.y[:480])[0]
    return np.mean((log.y[480:] - X[480:] @ weights) ** 2)


def fitted(steadfit, table, options=""):
    table.to_csv("log.csv", index=False)
    return json.loads(steadfit(f"fit log.csv {FIT} --json {options}").stdout)


@pytest.mark.parametrize("in_batches", [False, True])
@pytest.mark.parametrize("form", ["dates", "shuffled", "numbers", "day first"])
def test_the_latest_rows_are_held_out(steadfit, log, monkeypatch, in_batches, form):
    if in_batches:
        monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 0)
        monkeypatch.setattr(limits, "TEXT_BYTES_AT_ONCE", 3000)
    table = {
        "dates": log,
        "shuffled": log.sample(frac=1, random_state=0),
        "numbers": log.assign(when=np.arange(600) / 4),
        "day first": log.assign(when=log.when.dt.strftime("%d/%m/%Y")),
    }[form]
    found = fitted(steadfit, table, "--time when")
    assert list(found["coefficients"]) == ["x"]
    assert found["scores"]["rows"] == 120
    assert found["scores"]["clean_mse"] == pytest.approx(forward_mse(log), rel=1e-4)


@pytest.mark.parametrize("step", [1, -1])
def test_sorted_dates_are_the_time_and_stay_an_input(steadfit, log, step):
    found = fitted(steadfit, log[::step])
    assert list(found["coefficients"]) == ["when", "x"]
    assert found["scores"]["clean_mse"] == pytest.approx(forward_mse(log, ["when", "x"]), rel=1e-4)
    said = " ".join(steadfit(f"fit log.csv {FIT}").stdout.split())
    assert "the latest by 'when': 2025-04-25 to 2025-08-22" in said


def test_one_moment_stays_on_one_side_and_a_row_without_one_on_neither(steadfit, log):
    table = log.assign(when=np.arange(600.0) // 70)
    table.loc[590:, "when"] = np.nan
    assert fitted(steadfit, table, "--time when")["scores"]["rows"] == 100
    assert "10 row(s) that have no time" in steadfit(f"fit log.csv {FIT} --time when").stderr


def test_groups_stay_whole(steadfit, log):
    batches = fitted(steadfit, log.assign(g=np.arange(600) // 50), "--time when --group g")
    assert batches["scores"]["rows"] == 100
    assert batches["scores"]["clean_mse"] > 3
    panel = fitted(steadfit, log.assign(g=np.arange(600) % 10), "--time when --group g")
    assert panel["scores"]["clean_mse"] < 1
    said = " ".join(steadfit(f"fit log.csv {FIT} --time when --group g").stdout.split())
    assert f"the RMSE is {forward_mse(log) ** 0.5:.4g}" in said


def test_residuals_in_order_bring_the_forward_figure(steadfit, log):
    def said(table):
        table.drop(columns="when").to_csv("log.csv", index=False)
        return " ".join(steadfit(f"fit log.csv {FIT}").stdout.split())

    assert f"on the last 120, the RMSE is {forward_mse(log) ** 0.5:.4g}" in said(log)
    forward = fitted(steadfit, log.drop(columns="when"))["forward_scores"]
    assert forward["clean_mse"] == pytest.approx(forward_mse(log), rel=1e-4)
    by_halves = log.assign(half=log.index % 2).sort_values(["half", "y"]).drop(columns="half")
    for table in log.sample(frac=1, random_state=0), log.sort_values("y"), by_halves:
        assert "the last" not in said(table)


def test_a_time_that_cannot_be_used_is_refused(steadfit):
    assert "neither dates nor" in steadfit("fit patients.csv --target cost --time region", 2).stderr
    assert "is the target" in steadfit("fit patients.csv --target cost --time cost", 2).stderr
    private = "fit patients.csv --target cost --schema schema.toml --epsilon 1 --time age"
    assert "latest is private" in " ".join(steadfit(private, 2).stderr.split())
