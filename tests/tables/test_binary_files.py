"""Workbooks and Parquet."""

import io
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from steadfit.exceptions import InputError

ROWS = [
    ["x", "city", "joined", "member"],
    [1.234, "Oslo", date(2024, 1, 2), True],
    [7, "NA", datetime(2024, 3, 4, 5, 6), False],
]
EXPECTED = {
    "x": [1.234, 7],
    "city": ["Oslo", "NA"],
    "joined": [datetime(2024, 1, 2), datetime(2024, 3, 4, 5, 6)],
    "member": [True, False],
}


def test_a_clean_workbook(read, workbook):
    table = read(workbook(data=ROWS))
    assert (table.data.to_pydict(), table.notes) == (EXPECTED, [])


def test_a_sheet_with_a_title_gaps_and_totals(values, workbook):
    rows = [["Report"], [], *ROWS[:2], [], ROWS[2], ["Total"]]
    assert values(workbook(data=[[None, *row] for row in rows])) == EXPECTED


def test_a_decimal_mark_does_not_touch_stored_numbers(values, workbook):
    assert values(workbook(data=[["x"], [1.234], ["2,5"], ["1.000"]]))["x"] == [1.234, 2.5, 1000]
    assert values(workbook(data=ROWS), decimal=",") == EXPECTED
    assert values(workbook(data=ROWS), kinds={"x": "text"}) == {"x": ["1.234", "7"]}
    with pytest.raises(InputError, match="--decimal"):
        values(workbook(data=[["x", "y"], ["1,234", 0.5]]))


def test_a_bad_cell_is_named_by_its_row_in_the_sheet(read, workbook):
    with pytest.raises(InputError, match=r"Row 6, column 'x': '12\.\.5'"):
        read(workbook(data=[[], ["x", "y"], [1, 1], [], [2, 2], ["12..5", 3]]))


def test_the_sheet_with_the_table_is_found(read, values, workbook):
    table = read(workbook(notes=[["Made in March"], ["Ask Kim"]], data=ROWS))
    assert table.data.to_pydict() == EXPECTED
    assert "'data'" in table.notes[0]
    two = workbook(old=[["a", "b"], [1, 2]], new=ROWS)
    with pytest.raises(InputError, match=r"'old', 'new'.*--sheet"):
        read(two)
    assert values(two, sheet="NEW") == EXPECTED
    assert values(two, kinds={"b": "number"}) == {"b": [2]}
    with pytest.raises(InputError, match="no sheet 'z'"):
        read(two, sheet="z")


def test_parquet_types(values, parquet):
    table = pa.table(
        {
            "count": pa.array([2**60 + 1, None]),
            "real": pa.array([0.5, float("nan")], pa.float32()),
            "money": [Decimal("0.30"), None],
            "wait": [timedelta(minutes=1), None],
            "day": [date(2024, 1, 2), None],
            "moment": pa.array([datetime(2024, 1, 2, tzinfo=UTC), None], pa.timestamp("ns", "CET")),
            "code": pa.array(["01", None]).dictionary_encode(),
            "written": pa.array(["2,5", "NA"], pa.large_string()),
            "member": [True, None],
            "__index_level_0__": [7, 9],
        }
    )
    first = [2**60 + 1, 0.5, 0.3, 60, datetime(2024, 1, 2), datetime(2024, 1, 2), "01", 2.5, True]
    assert list(values(parquet(table)).values()) == [[value, None] for value in first]
    assert values(parquet(table), kinds={"Count": "text"}) == {"Count": [str(2**60 + 1), None]}


def test_parquet_columns_that_cannot_be_used(read, values, parquet):
    content = parquet(pa.table({"x": [1.0, float("inf")], "tags": [[1], [2]], "y": [1, 2]}))
    with pytest.raises(InputError, match=r"'tags' holds list.*--drop"):
        read(content)
    with pytest.raises(InputError, match="Row 2, column 'x': 'inf' is not a finite number"):
        read(content, drop=["tags"])
    assert values(content, drop=["tags", "x"]) == {"y": [1, 2]}


def test_a_file_cut_short(read, parquet, workbook):
    for content in (parquet(pa.table(EXPECTED)), workbook(data=ROWS)):
        with pytest.raises(InputError, match="damaged"):
            read(content[:-40])


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_the_other_workbook_formats(read, suffix):
    """Written by xlwt, pyxlsbwriter and odfpy: a title, a gap, ROWS, and a row with empty cells."""
    content = (Path(__file__).parent / "samples" / f"members.{suffix}").read_bytes()
    last = {"x": None, "city": "Zürich", "joined": None, "member": True}
    assert read(content).data.to_pydict() == {name: [*EXPECTED[name], last[name]] for name in last}
    with pytest.raises(InputError, match="damaged"):
        read(content[: len(content) // 2])


def test_a_page_that_fails_its_checksum(read):
    stream = io.BytesIO()
    table = pa.table({"x": np.arange(1.0, 9), "y": np.arange(2.0, 18, 2)})
    pq.write_table(
        table, stream, write_page_checksum=True, compression="none", use_dictionary=False
    )
    assert read(stream.getvalue()).data.equals(table)
    damaged = stream.getvalue().replace(np.array([1.0, 2]).tobytes(), np.array([1.5, 2]).tobytes())
    with pytest.raises(InputError, match="damaged"):
        read(damaged)


@pytest.mark.parametrize("days", [1e18, -1e18])
def test_a_duration_that_no_calendar_holds(read, days):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"] = "wait", days
    book.active["A2"].number_format = "[h]:mm"
    book.save(stream)
    with pytest.raises(InputError, match="far out of range"):
        read(stream.getvalue())


def test_a_sheet_has_durations_in_seconds(values, workbook):
    rows = [["wait"], [timedelta(minutes=90)], [timedelta(days=2)]]
    assert values(workbook(data=rows)) == {"wait": [5400, 172_800]}


def test_a_librarys_warning_is_not_given_as_our_note(steadfit, patients, monkeypatch):
    read_csv = pa.csv.read_csv

    def warning_reader(*arguments):
        warnings.warn("This call will change.", FutureWarning, stacklevel=1)
        return read_csv(*arguments)

    monkeypatch.setattr(pa.csv, "read_csv", warning_reader)
    with pytest.warns(FutureWarning, match="will change"):
        result = steadfit("fit patients.csv --target cost --radius 0.5 -o model.json")
    assert "will change" not in result.output
