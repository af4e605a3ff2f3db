"""Ctrl-C, a full disk, a closed pipe and a lost cluster: each ends in one true message."""

import errno
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path

import pytest

from steadfit import Ledger, RobustRegressor, load
from steadfit._solvers.private.adaptive import Adaptive

FIT = "fit patients.csv --target cost"
PRIVATE = f"{FIT} --schema schema.toml --epsilon 1 --ledger b.db"
FULL = OSError(errno.ENOSPC, "No space left on device")

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")


def start(line, **streams):
    def heed_ctrl_c():  # a test run in the background ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-m", "steadfit", *line.split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c, **streams)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def fill_the_disk_once(monkeypatch, after=0):
    real, calls = os.fsync, iter(range(100))
    monkeypatch.setattr(
        os, "fsync", lambda *given: raising(FULL)() if next(calls) == after else real(*given)
    )


@pytest.fixture
def ledger(steadfit, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return Ledger.create("b.db", epsilon=5, delta=1e-6)


@on_linux
def test_ctrl_c_while_reading(steadfit):
    Path("model.json").write_text("earlier")
    with start("fit - --target y -o model.json", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 300_000)  # returns once most has been read
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1].decode()
    assert (process.returncode, errors) == (
        130,
        "Error: Interrupted. No file was left half written.\n",
    )
    assert Path("model.json").read_text() == "earlier"


@on_linux
@pytest.mark.parametrize("line", ["--help", "schema patients.csv"])
def test_standard_output_on_a_full_disk(steadfit, line):
    with Path("/dev/full").open("wb") as full, start(line, stdout=full) as process:
        (message,) = process.communicate()[1].decode().splitlines()
    assert process.returncode == 2
    assert "No space left" in message


@on_linux
@pytest.mark.parametrize("line", ["schema patients.csv", "ledger show b.db"])
def test_a_closed_pipe_is_quiet_and_no_missed_certificate(ledger, line):
    reader, writer = os.pipe()
    os.close(reader)
    with start(line, stdout=writer) as process:
        os.close(writer)
        assert process.communicate()[1] == b""
    assert process.returncode == 141


@on_linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_command_that_is_ended_leaves_no_draft(steadfit, monkeypatch, name):
    def end(_):
        assert signal.getsignal(number) != signal.SIG_DFL, "it would end the tests"
        assert set(Path().iterdir()) > before
        signal.raise_signal(number)

    number = signal.Signals[name]
    steadfit(f"{FIT} --radius 1 -o model.json")
    before, earlier = set(Path().iterdir()), signal.signal(number, signal.SIG_DFL)
    monkeypatch.setattr(os, "fsync", end)
    steadfit("attack model.json patients.csv -o attacked.csv", status=128 + number)
    assert signal.signal(number, earlier) == signal.SIG_DFL
    assert set(Path().iterdir()) == before


def test_a_model_that_was_saved_before_the_failure_is_announced(steadfit, monkeypatch):
    fill_the_disk_once(monkeypatch, after=1)
    errors = steadfit(f"{FIT} -o model.json --report report.html", status=2).stderr
    assert errors.index("Saved to model.json") < errors.index("Cannot use 'report.html'")
    assert isinstance(load("model.json"), RobustRegressor)


def test_a_disk_that_is_full_already_costs_no_privacy(steadfit, ledger, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", raising(FULL))
    assert "No space left" in steadfit(f"{PRIVATE} -o model.json", status=2).stderr
    assert not ledger.entries


@pytest.mark.parametrize(("output", "status"), [("", 0), ("-o model.json", 2)])
def test_a_model_that_was_paid_for_is_never_lost(steadfit, ledger, monkeypatch, output, status):
    if output:
        fill_the_disk_once(monkeypatch)
    errors = steadfit(f"{PRIVATE} {output}", status).stderr
    (path,) = re.findall(r"saved to (\S+)\. Move", errors)
    assert load(path).privacy_.rho == ledger.entries[0].rho


def test_an_interrupted_private_fit_says_that_it_was_paid_for(steadfit, ledger, monkeypatch):
    monkeypatch.setattr(Adaptive, "solve", raising(KeyboardInterrupt()))
    assert "ledger had already paid" in steadfit(PRIVATE, status=130).stderr
    assert len(ledger.entries) == 1


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("error", [KeyboardInterrupt(), sqlite3.OperationalError("disk I/O error")])
def test_a_commit_that_is_cut_short_says_whether_it_paid(
    steadfit, ledger, monkeypatch, committed, error
):
    class Cut(sqlite3.Connection):
        def execute(self, sql, *values):
            if sql != "COMMIT" or not self.total_changes:
                return super().execute(sql, *values)
            super().execute(sql if committed else "ROLLBACK")
            raise type(error)(*error.args)  # anew, since it gains a note

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Cut))
    errors = steadfit(PRIVATE, status=[2, 130]).stderr
    assert len(ledger.entries) == committed
    assert ("already paid" in errors, "Nothing was spent" in errors) == (committed, not committed)


def test_a_failure_after_the_fit_says_that_it_was_paid_for(steadfit, ledger, monkeypatch):
    fill_the_disk_once(monkeypatch, after=1)
    assert "already paid" in steadfit(f"{PRIVATE} -o m.json --report r.html", status=2).stderr


def test_errors_that_ctrl_c_or_a_lost_scheduler_cause_are_worded(steadfit, monkeypatch):
    disguised = ImportError("initialization failed")
    disguised.__context__ = KeyboardInterrupt()
    monkeypatch.setattr(RobustRegressor, "_fit", raising(disguised))
    assert "Interrupted" in steadfit(FIT, status=130).stderr
    monkeypatch.setattr(RobustRegressor, "_fit", raising(CancelledError()))
    assert "scheduler went away" in steadfit(FIT, status=2).stderr
