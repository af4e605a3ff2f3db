"""Files that a release wrote open, whole, in every later one. Never rewrite a sample: add one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadfit import BudgetExceededError, Ledger, PrivateRegressor, Schema, load, save
from steadfit._data import schema
from steadfit._model import file
from steadfit.privacy import ledger as _ledger

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
MOVED = "disclosure", "inference"


@pytest.mark.parametrize(
    ("kind", "module"), [("model", file), ("schema", schema), ("ledger", _ledger)]
)
def test_every_version_has_a_sample(kind, module):
    for version in range(1, module.VERSION + 1):
        assert list(SAMPLES.glob(f"{kind}-{version}[-.]*"))


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("model-*")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did_and_loses_nothing(path, tmp_path):
    model = load(path)
    X = pd.DataFrame(EXPECTED["rows"]) if hasattr(model, "coef_names_") else EXPECTED["array"]
    assert_allclose(model.predict_bounds(X), EXPECTED["bounds"][path.name], atol=1e-8)
    save(model, tmp_path / "again.json")
    old, new = (json.loads(each.read_text()) for each in (path, tmp_path / "again.json"))
    assert_allclose(load(tmp_path / "again.json").predict_bounds(X), model.predict_bounds(X), 0)
    # The wording may improve, a class may gain parameters, and some facts moved into the terms.
    for name in old.keys() & new.keys() - {"version", "statement", "parameters"}:
        moved = {"low", "high", "references"}
        kept = (
            {k: v for k, v in old[name].items() if k not in moved} if name in MOVED else old[name]
        )
        assert new[name] == kept
    plain = {name: value for name, value in old["parameters"].items() if name != "first_stage"}
    assert plain.items() <= new["parameters"].items()


def test_the_stored_errors_and_scores_open():
    glm = load(SAMPLES / "model-2-private-glm.json")
    assert_allclose(glm.conf_int(), np.float64(EXPECTED["intervals"]), atol=1e-8)
    assert "region=south reference" in " ".join(str(glm.summary()).split())
    scores = load(SAMPLES / "model-2-private-holdout.json").holdout_scores_
    assert {name: list(score) for name, score in scores.items()} == EXPECTED["held out"]


def test_the_stored_schema_opens():
    stored = Schema.read(SAMPLES / "schema-1.toml")
    age, seen, region, _ = stored.columns.values()
    assert (stored.unit, age.min, age.max, age.radius, age.missing) == ("person", 0, 110, 1, 45)
    assert (seen.min, region.categories, region.missing) == (18262, ("north", "south"), "north")


def test_the_stored_schema_with_words_opens():
    income, job = Schema.read(SAMPLES / "schema-2.toml").columns.values()
    assert (income.min, income.max, income.radius) == (0, None, "up 20%")
    assert (income.label, income.units, job.radius, job.reference) == (
        "Yearly income",
        "€",
        "any",
        "fixed",
    )


def test_the_stored_schema_with_codes_opens():
    temperature, balance = Schema.read(SAMPLES / "schema-3.toml").columns.values()
    assert (temperature.missing_codes, balance.missing_codes) == (("-200", "Unreliable"), ())


def test_the_stored_ledger_opens_and_goes_on_counting(tmp_path):
    ledger = Ledger(shutil.copy(SAMPLES / "ledger-1.db", tmp_path))
    assert [(entry.unit, entry.epsilon) for entry in ledger.entries] == [("person", 1), (None, 0.5)]
    model = PrivateRegressor(bounds=(0, 1), target_bounds=(0, 1), ledger=ledger)
    model.fit(np.eye(9), np.ones(9))
    with pytest.raises(BudgetExceededError):
        model.set_params(epsilon=3).fit(np.eye(9), np.ones(9))
    assert len(ledger.entries) == 3


def test_a_ledger_without_marks_is_upgraded_by_a_debit_alone(tmp_path):
    ledger = Ledger(shutil.copy(SAMPLES / "ledger-1.db", tmp_path))
    earlier = ledger.entries
    model = PrivateRegressor(bounds=(0, 1), target_bounds=(0, 1), ledger=ledger, random_state=0)
    with pytest.raises(BudgetExceededError):
        model.set_params(epsilon=9).fit(np.eye(9), np.ones(9))
    assert ledger.path.read_bytes() == (SAMPLES / "ledger-1.db").read_bytes()
    for _ in range(2):
        model.set_params(epsilon=0.1).fit(np.eye(9), np.ones(9))
    assert ledger.entries[:2] == earlier
    assert [entry.seeded for entry in ledger.entries] == [None, None, True, True]


@pytest.mark.parametrize("name", ["ledger-1.db", "ledger-2.db"])
def test_an_older_ledger_is_bound_by_its_next_debit(name, tmp_path):
    ledger = Ledger(shutil.copy(SAMPLES / name, tmp_path))
    earlier = ledger.entries
    model = PrivateRegressor(epsilon=0.1, bounds=(0, 1), target_bounds=(0, 1), ledger=ledger)
    model.fit(np.eye(9), np.ones(9))
    with pytest.raises(ValueError, match="data set of 9 rows"):
        model.fit(np.eye(8), np.ones(8))
    assert ledger.entries[:-1] == earlier


def test_the_stored_ledger_of_one_data_set_keeps_to_it(tmp_path):
    ledger = Ledger(shutil.copy(SAMPLES / "ledger-3.db", tmp_path))
    assert [(entry.unit, entry.epsilon) for entry in ledger.entries] == [("person", 1)]
    model = PrivateRegressor(epsilon=0.1, bounds=(0, 1), target_bounds=(0, 1), ledger=ledger)
    with pytest.raises(ValueError, match="data set of 6 persons"):
        model.fit(np.eye(6), np.ones(6), np.arange(6) // 2)
    model.fit(np.eye(6), np.ones(6), pd.Series(range(6), name="person"))


def test_the_stored_ledger_with_marks_opens():
    entries = Ledger(SAMPLES / "ledger-2.db").entries
    assert [entry.seeded for entry in entries] == [None, None, False, True]
    assert [entry.epsilon for entry in entries] == [1, 0.5, 0.25, 0.125]
