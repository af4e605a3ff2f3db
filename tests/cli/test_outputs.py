"""No command writes over what it reads or what was paid for, or lets a label steer a terminal."""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

from steadfit import Ledger, SteadfitWarning, load, save
from steadfit._rows import threads

FIT = "fit patients.csv --target cost"
PRIVATE = f"{FIT} --schema schema.toml --epsilon 1"
STEADFIT = [sys.executable, "-m", "steadfit"]


@pytest.mark.parametrize("line", ["fit - --target cost", "predict model.json -"])
def test_the_file_behind_standard_input_is_not_overwritten(steadfit, line):
    steadfit(f"{FIT} -o model.json")
    before = Path("patients.csv").rename("rows").read_bytes()
    with Path("rows").open("rb") as rows:
        done = subprocess.run(
            [*STEADFIT, *line.split(), "-o", "rows"], stdin=rows, capture_output=True, check=False
        )
    assert (done.returncode, Path("rows").read_bytes()) == (2, before)
    assert b"overwrite" in done.stderr


def test_an_input_is_known_under_any_name(steadfit):
    os.link("patients.csv", "same")
    assert "overwrite" in steadfit(f"{FIT} -o same", status=2).stderr
    piped = Path("patients.csv").read_bytes()
    assert "overwrite" in steadfit("fit - --target cost -o patients.csv", 2, input=piped).stderr


@pytest.mark.parametrize("paid", ["", "--seed 0 --ledger b.db"])
def test_a_model_that_was_paid_for_is_not_overwritten(steadfit, paid):
    ledger = Ledger.create("b.db", epsilon=5, delta=1e-6)
    steadfit(f"{PRIVATE} {paid} -o paid.json")
    steadfit(f"{FIT} -o plain.json")
    before, debits = Path("paid.json").read_bytes(), ledger.entries
    for line in [
        f"{PRIVATE} --ledger b.db -o",
        f"{FIT} -o",
        f"{FIT} --report",
        "predict plain.json patients.csv -o",
        "export plain.json --format sql -o",
        "calibrate plain.json patients.csv -o",
    ]:
        assert "paid for" in steadfit(f"{line} paid.json", status=2).stderr
    assert (Path("paid.json").read_bytes(), ledger.entries) == (before, debits)
    steadfit("calibrate paid.json patients.csv --public")
    assert load("paid.json").privacy_.epsilon == 1


def test_save_keeps_the_paid_model_that_it_replaces(steadfit):
    for name in "paid.json", "next.json":
        steadfit(f"{PRIVATE} -o {name}")
    before = Path("paid.json").read_bytes()
    save(load("next.json"), "next.json")
    assert not list(Path().glob("next-*"))
    with pytest.warns(SteadfitWarning, match="paid for"):
        save(load("next.json"), "paid.json")
    assert [path.read_bytes() for path in Path().glob("paid-*.json")] == [before]
    assert load("paid.json").intercept_ == load("next.json").intercept_


def test_a_model_that_cost_nothing_is_replaced(steadfit):
    for line in (FIT, f"{PRIVATE} --seed 0", FIT):
        steadfit(f"{line} -o model.json")
    assert not hasattr(load("model.json"), "privacy_")


@pytest.mark.parametrize(
    "options",
    [
        "-o absent/m.json",
        "-o patients.csv/m.json",
        f"-o {'m' * 300}",
        "--report absent/r.html",
        "-o same --report same",
        "--threshold 0.3",
        "--radius absent=1",
        "--radius 1e300",
        "--curve region",
        "--norm 0.5 --radius 1",
        "--delta 0 --holdout 0.2",
    ],
    ids=lambda options: options[:24],
)
def test_a_bad_option_costs_nothing(steadfit, options):
    ledger = Ledger.create("b.db", epsilon=5, delta=1e-6)
    steadfit(f"{PRIVATE} --ledger b.db {options}", status=2)
    assert not ledger.entries


def test_an_epsilon_that_a_glm_cannot_share_out_costs_nothing(steadfit):
    ledger = Ledger.create("b.db", epsilon=1e100, delta=1e-6)
    line = "glm patients.csv --target cost --schema schema.toml --ledger b.db --epsilon"
    steadfit(f"{line} 1e50", status=2)
    assert not ledger.entries
    steadfit(f"{line} 1e20")


def test_a_private_model_is_kept_though_no_file_was_named(steadfit, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    errors = steadfit(PRIVATE).stderr
    (kept,) = tmp_path.glob("*.json")
    assert str(kept) in errors
    assert load(kept).privacy_.for_release


def test_labels_are_spelt_out_on_a_terminal(steadfit, patients, monkeypatch):
    labels = np.array(["a\x1b]0;title\x07", "b\nc", "d"])
    patients.assign(ill=labels[(patients["age"] // 30).astype(int)]).to_csv("odd.csv", index=False)
    summary = steadfit("fit odd.csv --target ill -o model.json").stdout
    assert "b\\nc" in summary
    assert "\x07" in steadfit("predict model.json odd.csv").stdout  # a pipe gets the label itself
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    for text in summary, steadfit("predict model.json odd.csv").stdout:
        assert "a\\x1b]0;title\\x07" in text
        assert "\x07" not in text


def test_a_folder_that_denies_writing_is_refused_without_asking_tempfile(steadfit, monkeypatch):
    def deny(*_, **__):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "touch", deny)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("Windows would hang"))
    assert "Access is denied" in steadfit(f"{FIT} -o model.json", status=2).stderr


@pytest.mark.parametrize(("stated", "expected"), [("3", 3), ("5,2", 5), ("", 64), ("0", 64)])
def test_threads_are_limited_where_no_blas_can_be_seen(monkeypatch, stated, expected):
    blind = threadpoolctl.ThreadpoolController().select(user_api=[])
    monkeypatch.setattr(threads, "ThreadpoolController", lambda: blind)
    monkeypatch.setattr(threads, "_blas", threads._Blas)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", stated)
    with threads.serial_blas() as allowed:
        assert allowed == expected
