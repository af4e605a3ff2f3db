"""A slow command says how far it is on a pipe, and a private one tells nothing of its rows."""

import json
import re

from steadfit._cli import progress

ROBUST = "fit patients.csv --target cost --radius 5% --json"
PRIVATE = "fit patients.csv --target cost --epsilon 1 --schema schema.toml --json"


def lines_of_progress(result):
    return [line for line in result.stderr.splitlines() if line.startswith("Fitting")]


def test_a_quick_fit_says_nothing(steadfit):
    assert not lines_of_progress(steadfit(ROBUST))


def test_a_slow_fit_writes_plain_lines_to_standard_error_alone(steadfit, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 1e-3)
    result = steadfit(ROBUST)
    lines = lines_of_progress(result)
    assert lines
    assert all(re.fullmatch(r"Fitting(: [a-z ]+)?(, \d+%)? \(\d+ s\)", line) for line in lines)
    assert json.loads(result.stdout)


def test_a_private_log_depends_neither_on_the_rows_nor_on_when_it_began(
    steadfit, patients, monkeypatch
):
    logs = []
    for n_rows, seconds in (2000, 0), (1500, 1e-3):
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", seconds)
        patients[:n_rows].to_csv("patients.csv", index=False)
        logs.append(lines_of_progress(steadfit(f"{PRIVATE} --seed 0")))
    assert logs[0] == logs[1]
    assert {"Fitting, 50%", "Fitting, 100%"} <= set(logs[0])
