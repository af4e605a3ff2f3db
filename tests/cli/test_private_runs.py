"""A private command either refuses before it spends, or writes released values and no others."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steadfit import Ledger, PrivateClassifier, PrivateGLM, PrivateRegressor, load
from steadfit._io import limits

OPTIONS = "patients.csv --schema schema.toml --epsilon 1"
FIT, GLM = (f"{command} {OPTIONS} --target cost" for command in ("fit", "glm"))
ROWS = np.arange(2000)


@pytest.fixture
def refusal(steadfit):
    """Why a command refuses a table, having spent nothing."""

    def run(table, line=FIT):
        Path("b.db").unlink(missing_ok=True)
        ledger = Ledger.create("b.db", epsilon=5, delta=1e-6)
        table.to_csv("patients.csv", index=False)
        result = steadfit(f"{line} --ledger b.db", status=2)
        assert (ledger.entries, result.stdout) == ((), "")
        return result.stderr

    return run


def with_cells(table, rows, **cells):
    return table.assign(**{k: table[k].astype(object).mask(rows, v) for k, v in cells.items()})


@pytest.fixture
def written(steadfit):
    """All that a seeded command writes, on both streams and to files."""

    def run(table, line):
        table.to_csv("patients.csv", index=False)
        before = set(Path().iterdir())
        Ledger.create("b.db", epsilon=5, delta=1e-6)
        with warnings.catch_warnings(record=True) as caught:
            result = steadfit(f"{line} --seed 3 --ledger b.db --report report.html")
        files = {path: path.read_bytes() for path in set(Path().iterdir()) - before}
        files[Path("b.db")] = re.sub(rb"\d{4}-\d\d-\d\dT[\d:]{8}", b"", files[Path("b.db")])
        for path in files:
            path.unlink()
        return result.stdout, result.stderr, files, [str(each.message) for each in caught]

    return run


@pytest.mark.parametrize(
    "line", [FIT, f"{FIT} --json -o m.json --holdout 0.2 --radius 1", f"{GLM} -o m.json"]
)
def test_nothing_written_depends_on_the_size_of_a_cell_out_of_bounds(written, patients, line):
    first, *others = (
        written(with_cells(patients, ROWS == 7, cost=size, age=size, dose=-size), line)
        for size in (401, 1_234_567, 1e300)
    )
    assert len(first[2]) == 3
    assert others == [first, first]


@pytest.mark.parametrize("streamed", [False, True])
def test_nothing_written_tells_a_bad_cell_from_an_empty_one(
    written, patients, monkeypatch, streamed
):
    if streamed:
        monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 1000)
    first, *others = (
        written(with_cells(patients, ROWS < 3, cost=cell, age=cell, region=cell), FIT)
        for cell in ("", "oops", "n/a", "inf")
    )
    assert others == [first] * 3


@pytest.mark.parametrize("line", [FIT, GLM])
@pytest.mark.parametrize(
    ("share", "cells", "cause"),
    [
        (1, {"region": "Northern"}, "'Northern'"),
        (0.5, {"ill": "Y"}, "1,000 of 2,000 cells hold labels such as 'Y'"),
        (0.3, {"dose": "<5"}, "600 bad cell"),
        (0.8, {"age": 14_000}, "beyond the schema's min and max"),
        (1, {"cost": ""}, "no cell holds a value"),
    ],
)
def test_a_table_that_the_schema_does_not_describe_is_refused(
    refusal, patients, line, share, cells, cause
):
    assert cause in refusal(with_cells(patients, 2000 * share > ROWS, **cells), line)


def test_the_remedy_that_a_refusal_names_works(steadfit, refusal, patients):
    table = with_cells(patients, ROWS % 4 == 0, region="withheld", dose="<5")
    assert "--missing" in refusal(table, GLM)
    assert "ONLY about" in steadfit(f"{GLM} --missing withheld --missing '<5' --seed 0").stdout


def test_a_rare_level_that_is_spelt_otherwise_is_refused(refusal, patients):
    table = patients.assign(region=np.where(ROWS % 25, "north", "W."))
    assert "'W.'" in refusal(table, GLM)


def test_targets_that_the_fit_cannot_take_are_refused(refusal, patients):
    assert "'Y'" in refusal(patients.replace("yes", "Y"), f"fit {OPTIONS} --target ill")
    Path("schema.toml").write_text(Path("schema.toml").read_text().replace("-100", "0"))
    free = with_cells(patients, ROWS % 3 == 0, cost=0)
    assert "gamma family takes only" in refusal(free, f"{GLM} --family gamma")
    short = with_cells(patients, ROWS % 3 == 0, age=0)
    assert "positive exposures" in refusal(short, f"{GLM} --family poisson --exposure age")


@pytest.mark.parametrize("line", [FIT, GLM])
def test_an_ordinary_table_is_fitted(steadfit, patients, line):
    table = with_cells(patients, ROWS % 30 == 0, region="elsewhere", dose="?!", age=200)
    table = with_cells(table, ROWS % 5 == 1, ill="NA", dose="")
    others = {
        "patient_id": np.where(ROWS % 9, ROWS.astype(str), "NA"),
        "site_id": ROWS % 40,
        "household": ROWS % 9,
        "student": ROWS % 2,
        "index": ROWS % 1000,
        "zip": ROWS % 700,
        "child_num": ROWS % 12,
    }
    table.assign(**others).to_csv("patients.csv", index=False)
    assert steadfit(f"{line} -o model.json").stderr.endswith("Saved to model.json\n")


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "id", "Subject", "loan_id", "MRN"])
def test_persons_with_several_rows_need_a_unit(steadfit, refusal, patients, name):
    table = patients.assign(**{name: ROWS // 4})
    for line in FIT, GLM:
        assert f"--unit {name!r}" in refusal(table, line)
    assert "500" in steadfit(f"{FIT} --unit {name}").stdout
    steadfit(f"{FIT} --drop {name}")


def test_persons_are_found_across_the_files_of_a_folder(steadfit, patients):
    Path("parts").mkdir()
    for year in (1, 2):
        patients.assign(patient_id=ROWS).to_parquet(f"parts/{year}.parquet")
    assert "--unit" in steadfit(FIT.replace("patients.csv", "parts"), status=2).stderr


@pytest.mark.parametrize("kind", [PrivateRegressor, PrivateClassifier, PrivateGLM])
@pytest.mark.parametrize("share", [1, 0.5])
def test_every_summary_gives_the_rows_used_and_stresses_few(patients, schema_file, kind, share):
    y = patients["ill" if kind is PrivateClassifier else "cost"].where(2000 * share > ROWS)
    model = kind(epsilon=2, schema=schema_file, random_state=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(patients, y)
    assert any("ONLY" in str(each.message) for each in caught) == (share < 1)
    for text in str(model), model.privacy_statement():
        text = " ".join(text.split()).replace(",", "")
        used, margin = map(int, re.search(r"About (\d+) of 2000 .*? take (\d+)", text).groups())
        assert abs(used - 2000 * share) <= 2 * margin < 200
        assert ("ONLY" in text) == (share < 1)


def test_the_count_is_noisy_and_kept_and_leaves_out_the_holdout(steadfit, patients):
    with_cells(patients, ROWS % 2 == 0, cost="").to_csv("patients.csv", index=False)
    runs = (steadfit(f"{FIT} --holdout 0.2 --json --seed {seed} -o m.json") for seed in range(4))
    used = pd.DataFrame(json.loads(run.stdout)["privacy"]["units_used"] for run in runs)
    assert used["estimate"].nunique() == 4
    assert (abs(used["estimate"] - 800) < 4 * used["sd"]).all()
    assert f"about {used['estimate'][3]:,.0f} of 1,600" in load("m.json").privacy_statement()
