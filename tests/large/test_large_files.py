"""Files that are read in batches must give what the same files give when read at once."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steadfit import InputError, SteadfitWarning
from steadfit._io import ReadOptions, Request, limits, open_table

FIT = "--target cost --drop ill --radius 0.5 --json"


@pytest.fixture
def small_limits(monkeypatch):
    def shrink(text_bytes=12_000):
        monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 0)
        monkeypatch.setattr(limits, "WHOLE_PARQUET_CELLS", 0)
        monkeypatch.setattr(limits, "TEXT_BYTES_AT_ONCE", text_bytes)
        monkeypatch.setattr(limits, "CELLS_AT_ONCE", 1500)
        monkeypatch.setattr(limits, "MAX_CELL_BYTES", 100)

    return shrink


def in_batches(path, **options):
    batches = open_table(str(path), Request(ReadOptions(**options)))
    assert len(batches.parts) > 1
    return pa.concat_tables(batches)


def at_once(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "WHOLE_TEXT_BYTES", 10**9)
        return open_table(str(path), Request(ReadOptions())).first


def write_folder(table, name):
    Path(name).mkdir()
    for number, start in enumerate(range(0, len(table), 170)):
        table[start : start + 170].to_parquet(f"{name}/part.{number}.parquet")
    Path(name, "_SUCCESS").touch()


@pytest.mark.parametrize("pair", ["", "--pair age region --holdout 0"])
def test_words_curves_and_a_family_give_the_same_fit(steadfit, small_limits, pair):
    threat = "--radius age=10% --radius dose=1 --radius region=any --at-most 1"
    fit = f"fit patients.csv --target cost --drop ill {threat} --curve age --family gamma {pair}"

    def worst_deviance():
        steadfit(f"{fit} -o model.json")
        certificate = steadfit("certify model.json patients.csv --json")
        return json.loads(certificate.stdout)["worst_case_deviance"]

    expected = worst_deviance()
    small_limits()
    assert worst_deviance() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("data", ["patients.csv", "patients.parquet", "folder"])
def test_the_commands_give_the_same_results(steadfit, patients, small_limits, data):
    patients = patients.sort_values("region").assign(age=patients["age"].mask(patients["dose"] > 9))
    patients.to_csv("patients.csv", index=False)
    patients.to_parquet("patients.parquet", row_group_size=700)
    write_folder(patients, "folder")
    private = "--target ill --schema schema.toml --epsilon 1 --seed 1 --json"

    def results(data):
        robust = steadfit(f"fit {data} {FIT} -o model.json")
        assert f"'age': {patients['age'].isna().sum()} empty" in robust.stderr
        fits = [robust, steadfit(f"fit {data} {private}")]
        certificate = json.loads(steadfit(f"certify model.json {data} --json").stdout)
        steadfit(f"predict model.json {data} -o out.csv")
        coefficients = [list(json.loads(fit.stdout)["coefficients"].values()) for fit in fits]
        return *coefficients, certificate["worst_case_mse"], pd.read_csv("out.csv").to_numpy()

    expected = results("patients.csv")
    small_limits()
    for ours, theirs in zip(results(data), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@settings(suppress_health_check=list(HealthCheck))
@given(st.integers(0, 2**32), st.integers(300, 900), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_cut_never_changes_a_cell(tmp_path, small_limits, seed, size, line_end):
    rng = np.random.default_rng(seed)
    texts = ["plain", 'a "b"', "two\nlines", "x;y", "", "größe"]
    table = pd.DataFrame({"n": rng.normal(size=150).round(2), "t": rng.choice(texts, 150)})
    body = table.to_csv(sep=";", decimal=",", index=False, lineterminator=line_end, quoting=2)
    path = tmp_path / "table.csv"
    path.write_bytes(f"A title{line_end}{body}Source: me;{line_end}".encode("utf-8-sig"))
    small_limits(size)
    assert in_batches(path).equals(at_once(path))


@pytest.mark.parametrize(
    ("cell", "message"),
    [("12..5", r"Line 2502, column 'a': '12\.\.5'"), ("2,5", "--decimal"), ("1,234", "--decimal")],
)
def test_a_late_surprise_is_an_error_and_no_misread(tmp_path, small_limits, cell, message):
    path = tmp_path / "table.csv"
    path.write_text("a;b\n" + "10;20\n" * 2500 + f"{cell};3\n" + "10;20\n" * 9)
    small_limits(2000)
    with pytest.raises(InputError, match=message):
        in_batches(path)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_column_that_starts_empty_gets_its_kind_from_later_rows(tmp_path, small_limits):
    path = tmp_path / "table.csv"
    path.write_text("a;b;c\n" + "1;;\n" * 1500 + "2;north;2,5\n" * 9)
    small_limits(2000)
    assert in_batches(path).equals(at_once(path))


def test_a_folder_loses_nothing_silently(tmp_path, patients):
    write_folder(patients.drop(columns="ill"), tmp_path / "folder")
    patients.to_parquet(tmp_path / "folder/z_000001_0")
    (tmp_path / "folder/notes.txt").touch()
    with pytest.warns(SteadfitWarning, match="'notes.txt'|'ill'") as notes:
        assert in_batches(tmp_path / "folder").num_rows == 2 * len(patients)
    assert len(notes) == 2


def test_folders_named_for_a_value_give_a_column(tmp_path, patients):
    patients.to_parquet(tmp_path / "folder", partition_cols=["region"])
    read = in_batches(tmp_path / "folder").to_pandas()
    assert read.groupby("region")["cost"].sum().equals(patients.groupby("region")["cost"].sum())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path, _: path.write_bytes(path.read_bytes()[:-20]), "damaged"),
        (
            lambda path, _: path.write_bytes(b"PAR1" + bytes(900) + path.read_bytes()[904:]),
            "damaged",
        ),
        (lambda path, table: table.drop(columns="dose").to_parquet(path), "lacks 'dose'"),
    ],
)
def test_a_bad_partition_is_named_and_the_earlier_model_stays(steadfit, patients, damage, message):
    write_folder(patients, "folder")
    damage(Path("folder/part.7.parquet"), patients)
    Path("model.json").write_text("earlier")
    error = steadfit(f"fit folder {FIT} -o model.json", status=2).stderr
    assert "part.7.parquet" in error
    assert message in error
    assert Path("model.json").read_text() == "earlier"
