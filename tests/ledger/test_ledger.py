import errno
import json
import multiprocessing
import os
import re
import signal
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath

import dp_accounting
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from steadfit import BudgetExceededError, InputError, Ledger, PrivateRegressor, load, save
from steadfit._cli import main
from steadfit.privacy.mechanisms import Mechanisms

pytestmark = [
    pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
y = X.sum(axis=1)
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "a budget?#.db", epsilon=1, delta=1e-6)


def private(ledger, epsilon=0.5, **settings):
    return PrivateRegressor(
        epsilon=epsilon, bounds=(-1, 1), target_bounds=(-2, 2), ledger=ledger, **settings
    )


def test_clones_share_one_budget_and_a_refusal_changes_nothing(ledger):
    model = private(ledger)
    for _ in range(3):
        clone(model).fit(X, y)
    before = ledger.path.read_bytes()
    with pytest.raises(BudgetExceededError, match=r"epsilon 0\.4\d+ still fits") as refusal:
        model.fit(X, y)
    assert ledger.path.read_bytes() == before
    assert not hasattr(model, "coef_")
    private(ledger, float(str(refusal.value).split()[-3])).fit(X, y)
    assert 0.999 < ledger.spent_epsilon <= 1


def test_the_total_agrees_with_another_accountant(ledger):
    assert ledger.spent_epsilon == 0
    accountant = dp_accounting.rdp.RdpAccountant(np.linspace(20, 60, 40_001))
    for epsilon in (0.2, 0.3, 0.5):
        rho = private(str(ledger.path), epsilon).fit(X, y).privacy_.rho
        accountant.compose(dp_accounting.dp_event.ZCDpEvent(rho))
    assert ledger.spent_epsilon == pytest.approx(accountant.get_epsilon(1e-6), rel=1e-6)
    assert [(e.what, e.epsilon) for e in ledger.entries] == [
        ("PrivateRegressor of y", epsilon) for epsilon in (0.2, 0.3, 0.5)
    ]


def test_one_fit_may_take_the_whole_budget(ledger):
    private(ledger, 1).fit(X, y)
    assert ledger.spent_epsilon == pytest.approx(1)
    with pytest.raises(BudgetExceededError, match="Nothing is left"):
        private(ledger, 1e-3).fit(X, y)


def test_a_search_pays_for_its_folds_and_cannot_then_fit_the_whole_table(ledger):
    with pytest.raises(InputError, match="another number"):
        GridSearchCV(private(ledger), {"epsilon": [0.1, 0.2]}, cv=2).fit(X, y)
    assert len(ledger.entries) == 2 * 2


PERSONS = pd.Series(np.arange(500) // 2, name="person")


@pytest.mark.parametrize(
    ("first", "rows", "groups"),
    [
        (None, 499, None),
        (None, 500, np.arange(500)),
        (PERSONS, 250, None),
        (PERSONS, 498, PERSONS[:498]),
        (PERSONS, 500, PERSONS.rename("ward")),
    ],
)
def test_a_ledger_refuses_another_unit_or_number_of_units(ledger, first, rows, groups):
    private(ledger).fit(X, y, first)
    before = ledger.path.read_bytes()
    with pytest.raises(InputError, match="belongs to a data set of") as refusal:
        private(ledger).fit(X[:rows], y[:rows], groups)
    assert not re.search("499|249", str(refusal.value).replace(str(ledger.path), ""))
    assert ledger.path.read_bytes() == before


def test_the_same_persons_may_have_other_rows_and_the_ledger_holds_no_count_of_those(
    ledger, steadfit
):
    private(ledger, 0.2).fit(X, y, PERSONS)
    private(ledger, 0.2).fit(X[:499], y[:499], PERSONS[:499].rename("Person"))
    private(ledger, 0.2).fit(X, np.where(y > 0, y, np.nan), PERSONS.to_numpy())
    assert "250 persons (values of 'person')" in str(ledger)
    shown = steadfit(f"ledger show '{ledger.path}' --json")
    assert (json.loads(shown.stdout)["units"], shown.stderr) == (250, "")
    with closing(sqlite3.connect(ledger.path)) as database:
        rows = [
            *database.execute("SELECT * FROM budget"),
            *database.execute("SELECT * FROM entries"),
        ]
    assert not {499, 500} & {cell for row in rows for cell in row}


def test_a_ledger_needs_no_serialize(tmp_path, monkeypatch):
    class Lacking(sqlite3.Connection):
        serialize = None

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Lacking))
    assert Ledger.create(tmp_path / "b.db", epsilon=2, delta=1e-6).epsilon == 2
    assert list(tmp_path.iterdir()) == [tmp_path / "b.db"]


def test_the_debit_comes_before_any_noise_and_is_not_refunded(ledger, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError(f"{len(ledger.entries)} debit so far")

    for door in ("gaussian", "laplace", "select", "noisy_max"):
        monkeypatch.setattr(Mechanisms, door, fail)
    with pytest.raises(RuntimeError, match="1 debit"):
        private(ledger).fit(X, y)
    assert len(ledger.entries) == 1


def test_a_mistake_costs_nothing(ledger):
    for settings in ({"radius": -1}, {"random_state": True}, {"delta": 0}):
        with pytest.raises(InputError):
            private(ledger, **settings).fit(X, y)
    with pytest.raises(InputError):
        private(ledger).fit(X, y[1:])
    assert ledger.entries == ()


def test_a_ledger_is_never_made_afresh(ledger):
    model = private(ledger).fit(X, y)
    with pytest.raises(InputError, match="already exists"):
        Ledger.create(ledger.path, epsilon=9, delta=1e-6)
    assert (ledger.epsilon, len(ledger.entries)) == (1, 1)
    ledger.path.unlink()
    with pytest.raises(InputError, match="missing"):
        model.fit(X, y)
    assert not list(ledger.path.parent.iterdir())


def test_a_seeded_fit_is_marked(ledger, steadfit):
    private(ledger, 0.3).fit(np.tile(X, (4, 1)), np.tile(y, 4))
    assert "seeded" not in steadfit(f"ledger show '{ledger.path}'").stderr
    steadfit(
        "fit patients.csv --target cost --schema schema.toml --epsilon 0.3 --seed 0 "
        f"--ledger '{ledger.path}' -o model.json"
    )
    shown = steadfit(f"ledger show '{ledger.path}' --json")
    assert [entry["seeded"] for entry in json.loads(shown.stdout)["entries"]] == [False, True]
    shown = steadfit(f"ledger show '{ledger.path}'")
    assert "Some fits were seeded" in shown.stderr
    assert [" yes " in line for line in shown.stdout.splitlines() if "Private" in line] == [0, 1]


def test_it_shows_what_is_left_what_each_fit_cost_and_why_they_do_not_add(ledger, steadfit):
    assert "100% of the budget. One more fit can have epsilon 1." in str(ledger)
    assert "<table" not in ledger._repr_html_()
    for _ in range(3):
        private(ledger).fit(X, pd.Series(y, name="<b>visits\x1b"))
    command = steadfit(f"ledger show '{ledger.path}'").stdout
    for shown in command, str(ledger):
        lines = [line.split() for line in shown.splitlines() if "visits" in line]
        totals, share = [float(line[-1]) for line in lines], float(lines[0][-2].rstrip("%"))
        assert totals[0] == pytest.approx(0.5, abs=1e-3)
        assert 0 <= totals[2] - ledger.spent_epsilon < 1e-3
        left, most = map(float, re.search(r"([\d.]+)% of.*epsilon (0.\d+)", shown).groups())
        assert left + 3 * share == pytest.approx(100, abs=0.25)
        assert 0 <= ledger.next_epsilon - most < 1e-3
        assert "epsilons do not" in shown
        assert "\x1b" not in shown
    assert "&lt;b&gt;visits" in ledger._repr_html_()
    with pytest.raises(BudgetExceededError):
        private(ledger, most + 0.002).fit(X, y)
    private(ledger, ledger.next_epsilon).fit(X, y)
    assert "No further fit" in str(ledger)


def test_a_ledger_needs_no_hard_links(tmp_path, monkeypatch):
    def unsupported(*args, **kwargs):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", unsupported)
    assert Ledger.create(tmp_path / "on FAT.db", epsilon=2, delta=1e-6).epsilon == 2


def test_sqlite_gets_its_options_by_keyword_and_syncs_fully(ledger, monkeypatch):
    connect, at_commit = sqlite3.connect, []

    class Watched(sqlite3.Connection):
        def execute(self, sql, *values):
            if sql == "COMMIT":
                at_commit.append(super().execute("PRAGMA fullfsync").fetchone())
            return super().execute(sql, *values)

    def as_in_python_3_15(database, **options):
        return connect(database, factory=Watched, **options)

    monkeypatch.setattr(sqlite3, "connect", as_in_python_3_15)
    private(ledger).fit(X, y)
    assert set(at_commit) == {(1,)}


@pytest.mark.skipif(os.name == "nt", reason="it would be a real share")
def test_sqlite_is_given_a_unc_path_whole(ledger, monkeypatch):
    class Shared(PureWindowsPath):
        def is_file(self):
            return True

    # Here the backslashes are plain characters, so the path names a file in this folder.
    path = Shared(r"\\server\share\50% of été.db")
    monkeypatch.chdir(ledger.path.parent)
    ledger.path.rename(str(path))
    ledger.path = path
    assert ledger.epsilon == 1


def run_sql(statement):
    def edit(path):
        with sqlite3.connect(path) as database:
            database.execute(statement)
        database.close()

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"a,b\n1,2\n" * 200), "cannot be used"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "cannot be used"),
        (run_sql("DELETE FROM entries"), "damaged"),
        (run_sql("UPDATE entries SET rho = rho / 2"), "damaged"),
        (run_sql("UPDATE entries SET rho = NULL"), "damaged"),
        (run_sql("UPDATE budget SET rho = 1"), "damaged"),
        (run_sql("PRAGMA user_version = 4"), "newer"),
        (run_sql("UPDATE budget SET n_units = NULL"), "damaged"),
        (run_sql("UPDATE entries SET seeded = 7"), "damaged"),
    ],
)
def test_a_damaged_ledger_stops_the_fit(ledger, damage, message):
    model = private(ledger).fit(X, y)
    damage(ledger.path)
    before = ledger.path.read_bytes()
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    assert ledger.path.read_bytes() == before


def test_a_loaded_model_still_pays(ledger, tmp_path):
    save(private(ledger).fit(X, y), tmp_path / "model.json")
    load(tmp_path / "model.json").fit(X, y)
    assert len(ledger.entries) == 2


@pytest.fixture
def fit_in_a_process(ledger, patients, schema_file, tmp_path):
    patients.to_csv(tmp_path / "patients.csv", index=False)
    private(None).fit(X, y)  # compile once, before the forks

    def start(number, epsilon, gate=None):
        def run():
            if gate:
                gate.wait(60)
            files = {
                "--schema": schema_file,
                "--ledger": ledger.path,
                "-o": tmp_path / f"{number}.json",
            }
            options = [str(word) for pair in files.items() for word in pair]
            main(
                [
                    "fit",
                    str(tmp_path / "patients.csv"),
                    "--target=cost",
                    f"--epsilon={epsilon}",
                    *options,
                ]
            )

        process = FORK.Process(target=run)
        process.start()
        return process

    return start


def test_of_eight_racing_processes_exactly_three_succeed(ledger, fit_in_a_process, tmp_path):
    gate = FORK.Barrier(8)
    processes = [fit_in_a_process(number, 0.5, gate) for number in range(8)]
    for process in processes:
        process.join(300)
    assert sorted(process.exitcode for process in processes) == [0] * 3 + [3] * 5
    winners = {f"{n}.json" for n, process in enumerate(processes) if process.exitcode == 0}
    assert {path.name for path in tmp_path.glob("*.json")} == winners
    assert len(ledger.entries) == 3


def test_a_killed_fit_leaves_no_model_without_its_debit(ledger, fit_in_a_process, tmp_path):
    started = time.perf_counter()
    fit_in_a_process("whole", 0.05).join(300)
    duration = time.perf_counter() - started
    for number, moment in enumerate(np.linspace(0, min(duration, 1), 8)):
        debits = len(ledger.entries)
        process = fit_in_a_process(number, 0.05)
        time.sleep(moment)
        process.kill()
        process.join()
        if Path(tmp_path / f"{number}.json").exists():
            assert load(tmp_path / f"{number}.json").privacy_.epsilon == 0.05
            assert len(ledger.entries) == debits + 1
        assert len(ledger.entries) in (debits, debits + 1)


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "INSERT", "UPDATE", "COMMIT"])
def test_a_kill_inside_the_debit_leaves_the_ledger_as_it_was(ledger, statement, monkeypatch):
    connect = sqlite3.connect

    def doomed(*args, **kwargs):
        database = connect(*args, **kwargs)
        database.set_trace_callback(
            lambda sql: sql.startswith(statement) and os.kill(os.getpid(), signal.SIGKILL)
        )
        return database

    def run():
        monkeypatch.setattr(sqlite3, "connect", doomed)
        private(ledger).fit(X, y)

    process = FORK.Process(target=run)
    process.start()
    process.join(60)
    assert process.exitcode == -signal.SIGKILL
    assert ledger.entries == ()
    private(ledger).fit(X, y)
    assert len(ledger.entries) == 1
