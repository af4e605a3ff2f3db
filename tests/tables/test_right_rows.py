"""Files whose rows, names or cells are easily misread: each is read right, or refused."""

import json
import subprocess
import sys
import tomllib
import zipfile
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from steadfit import InputError, RobustRegressor, read_table

PRIVATE = "--target y --schema public.toml --epsilon 1 --json"


@pytest.fixture(autouse=True)
def folder(steadfit):
    Path("public.toml").write_text(
        "columns.a = {min = 0, max = 9}\ncolumns.y = {min = -9, max = 18}"
    )


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 9, (2, 30)).round(2)
    return pd.DataFrame(
        {"area": np.repeat([*"NSW"], 10), "a": a, "b": b, "y": (2 * a - b).round(2)}
    )


def with_totals(frame, label=None, at=None):
    at = len(frame) if at is None else at
    totals = pd.DataFrame([{"area": label, **frame[["a", "b", "y"]].sum().round(2)}])
    return pd.concat([frame[:at], totals, frame[at:]], ignore_index=True)


def read(text, **options):
    Path("t.csv").write_text(text)
    return read_table("t.csv", **options).to_pydict()


def saved(frame, form):
    if form == "folder":
        Path("t").mkdir()
        for start in range(0, len(frame), 10):
            frame[start : start + 10].to_parquet(f"t/part-{start}.parquet", index=False)
        return "t"
    name = {"xlsx": "t.xlsx", "parquet": "t.parquet"}.get(form, "t.csv")
    getattr(frame, f"to_{name[2:].replace('xlsx', 'excel')}")(name, index=False)
    return name


@pytest.mark.parametrize(("label", "at"), [(None, None), ("All shops", None), ("Country", 0)])
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "folder", "large"])
def test_a_row_of_totals_is_left_out(steadfit, shops, in_batches, form, label, at):
    name = saved(with_totals(shops, label, at), form)
    with in_batches(200) if form == "large" else nullcontext():
        assert read_table(name).to_pydict() == shops.to_dict("list")
        assert "row of totals" in steadfit(f"fit {name} {PRIVATE}", 2).stderr


def test_a_fit_and_its_predictions_beside_totals(steadfit, shops):
    with_totals(shops.assign(y=shops.y + 5)).to_csv("t.csv")
    fit = json.loads(steadfit("fit t.csv --target y --radius 0 --json -o m.json").stdout)
    assert [fit["coefficients"][name] for name in "ab"] == pytest.approx([2, -1], abs=0.01)
    with_totals(shops, "Country", 0).to_csv("t.csv", index=False)
    assert len(steadfit("predict m.json t.csv").stdout.splitlines()) == 1 + 31


def test_a_data_frames_totals_are_left_out(shops):
    table = with_totals(shops.assign(y=shops.y + 5))
    model = RobustRegressor(radius=0).fit(table[["a", "b"]], table.y)
    assert model.intercept_ == pytest.approx(5)
    assert model.coef_ == pytest.approx([2, -1], abs=1e-6)
    assert len(model.predict(table[["a", "b"]])) == 31


def test_subtotals_are_left_out(shops):
    groups = [with_totals(group, f"{area} Total") for area, group in shops.groupby("area")]
    grand = with_totals(shops, "Everything")[-1:]
    assert read(pd.concat([*groups, grand]).to_csv(index=False)) == shops.to_dict("list")


def test_no_row_of_an_ordinary_table_is_taken_for_totals():
    rng = np.random.default_rng(0)
    draws = [
        lambda size: rng.poisson(0.3, size),
        lambda size: rng.integers(-2, 3, size),
        lambda size: rng.pareto(1, size).round(1),
        lambda size: rng.normal(size=size).round(2).repeat(2, axis=0),
    ]
    for draw in draws * 25:
        cells = draw((rng.integers(3, 40), rng.integers(2, 6))).astype(float)
        pd.DataFrame(cells).add_prefix("x").to_parquet("t.parquet")
        assert read_table("t.parquet").num_rows == len(cells)


@pytest.mark.parametrize("first", [str, lambda n: f"car {chr(97 + n)}", lambda n: n * 7 % 13 + 1])
def test_row_names_beside_an_empty_column_are_in_doubt(steadfit, first):
    text = "a,y,b,comment\n" + "".join(f"{first(n)},3.5,{n},1.2,\n" for n in range(1, 13))
    with pytest.raises(InputError, match=r"row_names=True.*row_names=False"):
        read(text)
    assert read(text, row_names=True)["y"] == list(range(1, 13))
    assert read(text, row_names=False)["y"] == [3.5] * 12
    assert "--row-names yes" in steadfit(f"fit t.csv {PRIVATE}", 2).stderr
    steadfit(f"fit t.csv {PRIVATE} --row-names yes")


def test_a_separator_in_a_cell_does_not_push_an_empty_cell_out():
    with pytest.raises(InputError, match="Line 3 has 4 cells"):
        read("a,b,c\n1,2,3\n1,234,5,\n")
    assert read("a,b\n" + "1,2\n" * 20 + "3,4,\n")["b"] == [2] * 20 + [4]


FOOTERS = [
    ['"---"', *(f'"Query line {n}: all, by year"' for n in range(30))],
    ["National Center for Health Statistics"],
    ["", "Provisional", "Read on March 3, 2024", "2024"],
]


@pytest.mark.parametrize("footer", FOOTERS)
@pytest.mark.parametrize("totals", [[], ["Total,3,,"]])
def test_lines_below_the_table_are_a_footer(shops, footer, totals):
    text = shops.to_csv(index=False) + "\n".join([*totals, *footer])
    assert read(text) == shops.to_dict("list")


@pytest.mark.parametrize("columns", [["area", "a", "y"], ["a", "y"]])
def test_a_footer_that_a_spreadsheet_has_padded(shops, columns):
    notes = pd.DataFrame({columns[0]: ["Office for National Statistics", "p", "2024"]})
    for form in ("csv", "xlsx"):
        name = saved(pd.concat([shops[columns], notes]), form)
        assert read_table(name).to_pydict() == shops[columns].to_dict("list")


def test_what_may_be_a_row_is_no_footer():
    assert read("g,x\nnorth,1\nsouth,\n") == {"g": ["north", "south"], "x": [1, None]}
    for text in ("a,b\n1,2\n3", "a,b\n1,2\nnote\n3,4\n", "a,b\n1,2\nMore\n3,4,5\n"):
        with pytest.raises(InputError, match="Line 3 has 1 cell"):
            read(text)


def sheet_of(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_merged_cell_holds_for_its_range():
    rows = [
        ["Sales"],
        ["area", "quarter"],
        [None, "a", "y"],
        ["N", 1, 2],
        [None, 3, None],
        ["S", 5, 6],
        [None],
        ["Ask Kim about these figures"],
    ]
    merged = "A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A6:A7", "B6:B7", "C6:C7", "A8:C8"
    table = read_table(sheet_of(rows, *merged))
    assert table.to_pydict() == {"area": ["N", "N", "S"], "a": [1, 3, 5], "y": [2, 3, 6]}


def test_a_merged_cell_of_open_document():
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = row(cell("x"), cell("g")) + row(cell(1), cell("N", 'table:number-rows-spanned="2"'))
    rows += row(cell(2), "<table:covered-table-cell/>") + row(cell(3), cell("S"))
    sample = zipfile.ZipFile(Path(__file__).parent / "samples/members.ods")
    with zipfile.ZipFile("t.ods", "w") as copy:
        for name in sample.namelist():
            text = sample.read(name).decode()
            if name == "content.xml":
                start, end = text.index("<table:table-row"), text.index("</table:table>")
                text = text[:start] + rows + text[end:]
            copy.writestr(name, text)
    assert read_table("t.ods").to_pydict() == {"x": [1, 2, 3], "g": ["N", "N", "S"]}


def test_sparks_last_date():
    days = [datetime(9999, 12, 31), datetime(1, 1, 2), datetime(2024, 1, 31)]
    pq.write_table(
        pa.table({"day": days}), "t.pq", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table("t.pq")["day"].to_pylist() == days


def test_periods_are_not_read_as_ordinals():
    pd.DataFrame({"q": pd.period_range("2024Q1", periods=4, freq="Q")}).to_parquet("t.parquet")
    code = "import steadfit; print(steadfit.read_table('t.parquet'))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "'q' holds pandas periods" in run.stderr
    assert read_table("t.parquet")["q"][0].as_py() == "2024Q1"


@pytest.mark.parametrize(
    ("keys", "expected"), [(["1", "2", "3+"], None), (["n", "w", "y"], None), (["1", "2"], [1, 2])]
)
def test_partitions_are_typed_as_one_column(keys, expected):
    pq.write_to_dataset(pa.table({"rooms": keys * 2, "y": [1.5] * 2 * len(keys)}), "t", ["rooms"])
    assert read_table("t")["rooms"].unique().to_pylist() == (expected or keys)


def test_a_part_in_another_format_is_not_passed_over(shops):
    saved(shops, "folder")
    Path("t/codebook.csv").write_text("a,b")
    assert read_table("t").num_rows == 30
    shops.to_csv("t/part-30.csv")
    with pytest.raises(InputError, match=r"part-30\.csv.*not Parquet"):
        read_table("t")


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee,HIV,51\nBo Wu,flu,33\nCy Ng,flu,40\n",
        "Ann Lee,flu\nBo Wu,flu\nCy Ng,HIV\n",
        "Ann Lee,70 kg\nBo Wu,82 kg\n",
        "Ann Lee,ann@example.org\nBo Wu,bo@example.org\n",
        "Ann Lee,1973,NA\nBo Wu,1980,2\n",
        "Patients,,\nAnn Lee,0,1\nBo Wu,1,1\n",
    ],
)
@pytest.mark.parametrize("form", ["t.csv", "t.xlsx"])
def test_a_person_does_not_become_the_header(steadfit, text, form):
    Path("t.csv").write_text(text)
    sheet_of(line.split(",") for line in text.splitlines())
    result = steadfit(f"schema {form}", 2)
    assert "looks like a row" in result.stderr
    assert "Ann" not in result.output
    with pytest.raises(InputError, match="header_row="):
        read_table(form)


@pytest.mark.parametrize(
    ("header", "option"),
    [
        ("land,2019,2020,2022", ""),
        ("0,1,2,3", ""),
        ("land,x,y,50", ""),
        ("a,7,3,4", "--header-row 1"),
    ],
)
def test_names_may_be_figures(steadfit, header, option):
    Path("t.csv").write_text(f"{header}\nb,1,2,5\nc,3,4,6\n")
    assert list(
        tomllib.loads(steadfit(f"schema t.csv {option}").stdout)["columns"]
    ) == header.split(",")


def test_a_second_column_of_the_targets_name_is_not_fitted(steadfit, shops):
    shops[["a", "y", "y"]].to_csv("t.csv", index=False)
    assert "--drop y_2" in steadfit("fit t.csv --target y", 2).stderr
    steadfit("fit t.csv --target y --drop y_2 --radius 0")


def test_a_declared_word_in_the_first_row_is_no_unit():
    assert read("x,y\nLow,Low\n1,2\n3,4\n", missing=["Low"])["x"] == [None, 1, 3]


def test_notes_in_python_name_keywords(recwarn):
    read("Title\n--sheet,y\n1,2\n")
    assert str(recwarn[0].message).endswith("header_row names another line.")
    with pytest.raises(InputError, match="'a --sheet b'"):
        read("x,y\n1,2\n3,4\n5,6\n7,a --sheet b\n")
