import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from steadfit import Schema, load

FIT = "fit patients.csv --target cost --schema schema.toml"


def words(text):
    return " ".join(text.split())


def test_the_template_copies_names_and_no_cell(steadfit, patients):
    names = {"age": 'a"; --\\', "dose": "größe\t(m)"}
    patients.assign(age=patients["age"] + 7000).rename(columns=names).to_csv("odd.csv", index=False)
    text = steadfit("schema odd.csv").stdout
    columns = tomllib.loads(text)["columns"]
    assert len(columns) == 5
    assert columns['a"; --\\'] == {"min": "?", "max": "?"}
    assert columns["region"] == columns["ill"] == {"categories": ["?"]}
    assert not any(cell in text for cell in ("70", "north", "yes"))


def test_a_template_must_be_filled_in_and_is_not_overwritten(steadfit):
    steadfit("schema patients.csv -o new.toml")
    errors = steadfit("fit patients.csv --target cost --schema new.toml --epsilon 1", 2).stderr
    assert "column 'age': fill in min and max" in errors
    assert "column 'region': fill in categories" in errors
    filled = Path("new.toml").read_text().replace('min = "?"', "min = -99")
    filled = filled.replace('max = "?"', "max = 400").replace('["?"]', '["north", "yes"]')
    Path("new.toml").write_text(filled)
    steadfit("schema patients.csv -o new.toml", status=2)
    assert Schema.read("new.toml").columns["dose"].max == 400


def test_the_ledger_commands(steadfit):
    assert "missing" in steadfit(f"{FIT} --epsilon 1 --ledger b.db", status=2).stderr
    steadfit("ledger create b.db --epsilon 1 --delta 1e-6")
    steadfit("ledger create b.db --epsilon 5 --delta 1e-6", status=2)
    steadfit(f"{FIT} --epsilon 0.8 --ledger b.db")
    steadfit(f"{FIT} --epsilon 0.8 --ledger b.db -o refused.json", status=3)
    assert not Path("refused.json").exists()
    assert "overwrite" in steadfit(f"{FIT} --epsilon 0.1 --ledger b.db -o b.db", status=2).stderr
    assert "is a ledger" in steadfit(f"{FIT} --epsilon 0.1 -o b.db", status=2).stderr
    fields = json.loads(steadfit("ledger show b.db --json").stdout)
    assert fields["spent_epsilon"] == pytest.approx(0.8)
    assert [(e["what"], e["epsilon"]) for e in fields["entries"]] == [
        ("PrivateRegressor of cost", 0.8)
    ]
    assert "PrivateRegressor of cost" in steadfit("ledger show b.db").stdout


def test_the_statement_is_printed_and_kept(steadfit):
    result = steadfit(f"{FIT} --epsilon 1 -o model.json")
    kept = words(" ".join(json.loads(Path("model.json").read_text())["statement"]))
    assert kept in words(result.stdout)
    assert kept == words(load("model.json").privacy_statement())
    promise = ["Yes, provided", "any one row", "epsilon 1 and delta 1e-6", "2.72 times"]
    for part in [
        *promise,
        "rows: 2,000",
        "'age': from 0 to 110",
        "'north', 'south'",
        "Not covered",
    ]:
        assert part in kept
    for release in load("model.json").privacy_.releases:
        assert release.name.lower() in kept.lower()


@pytest.mark.parametrize("by_option", [True, False])
def test_with_persons_the_number_of_rows_is_not_released(steadfit, patients, by_option):
    table = patients[:1987].assign(person=[f"P{i}" for i in np.arange(1987) // 3])
    table.to_csv("patients.csv", index=False)
    if not by_option:
        Path("schema.toml").write_text('unit = "person"\n' + Path("schema.toml").read_text())
    result = steadfit(f"{FIT} --epsilon 1 --json -o model.json" + " --unit person" * by_option)
    fields = json.loads(result.stdout)
    assert (fields["rows"], fields["privacy"]["units"]) == (None, 663)
    statement = words(load("model.json").privacy_statement())
    assert "all the rows of any one 'person'" in statement
    assert "1,987" not in statement


def test_the_target_cannot_be_dropped(steadfit):
    assert "cannot be dropped" in steadfit(f"{FIT} --epsilon 1 --drop cost", status=2).stderr
