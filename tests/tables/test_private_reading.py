"""In a private fit, no row changes how another is read."""

from datetime import datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from steadfit._data.policy import PRIVATE
from steadfit.exceptions import InputError

KINDS = {"x": "number", "day": "date", "flag": "boolean", "city": "text"}
CELLS = [
    *("", " ", "NA", "1", "1.5", "1,5", "1.234", "1,234", "1,234.5", "$3", "4%", "1e999", "5."),
    *("2024-01-02", "2024-01-02T03", "2024-01-02 03:04Z", "0000-01-01", "01/02/2024", "13/02/2024"),
    *("45322", "yes", "x", "city", "Total", "# note", "kg", '"a;b"', '"a\nb"', ' "a"', "a;b"),
]
ROW = st.lists(st.sampled_from(CELLS), min_size=4, max_size=4).map(";".join)


@given(
    rows=st.lists(ROW, min_size=1, max_size=4),
    options=st.sampled_from([{}, {"decimal": ",", "date_order": "dmy"}, {"decimal": "."}]),
)
def test_each_row_reads_as_it_would_alone(read, rows, options):
    def rows_of(lines):
        text = "\n".join([";".join(KINDS), *lines])
        try:
            return read(text, kinds=KINDS, policy=PRIVATE, **options).data.to_pylist()
        except InputError:
            return None

    if (together := rows_of(rows)) is not None:
        assert len(together) == len(rows)
        for line, row in zip(rows, together, strict=True):
            assert rows_of([line]) in (None, [row])


def test_bad_cells_and_rows_become_null_and_are_counted(read):
    text = "x,day\n1,2024-01-02\n12..5,soon\ninf,\n1,2,3\n,\n"
    table = read(text, kinds={"x": "number", "day": "date"}, policy=PRIVATE)
    assert table.data.to_pydict() == {
        "x": [1, None, None, None, None],
        "day": [datetime(2024, 1, 2), None, None, None, None],
    }
    assert table.notes == [
        "Read 1 row(s) with too few or too many cells as empty.",
        "Column 'x': read 2 bad cell(s) as missing.",
        "Column 'day': read 1 bad cell(s) as missing.",
    ]


@pytest.mark.parametrize(
    ("content", "kind", "option", "expected"),
    [
        ("n;x\n1;2,5\n", "number", {"decimal": ","}, 2.5),
        ("n;x\n1;31/01/2024\n", "date", {"date_order": "dmy"}, datetime(2024, 1, 31)),
        ("n;x\n1;Köln\n".encode("cp1252"), "text", {"encoding": "cp1252"}, "Köln"),
    ],
)
def test_a_convention_is_never_taken_from_the_cells(values, content, kind, option, expected):
    [name] = option
    with pytest.raises(InputError, match="--" + name.replace("_", "-")):
        values(content, kinds={"x": kind}, policy=PRIVATE)
    assert values(content, kinds={"x": kind}, policy=PRIVATE, **option) == {"x": [expected]}


def test_a_row_of_totals_is_refused(read):
    with pytest.raises(InputError, match="Line 4 is a row of totals"):
        read("who,x\na,1\nb,2\nTotal,3\n", kinds={"x": "number"}, policy=PRIVATE)


PADS = st.text(" \t\v\f\x1c\x85\u00a0", max_size=1)
FIGURES = st.lists(st.sampled_from([*"0159.,-+eE", "234", "nan", "inf"]), min_size=1, max_size=4)
MOMENTS = st.tuples(
    st.sampled_from(["2024-02-29", "0000-12-31", "0001-01-01", "9999-12-31", "2023-02-29"]),
    st.sampled_from(
        ["", "T23", " 23:30", "T24:00", " 23:59:60", "T01:02:03.5", " 01:02:03.1234567"]
    ),
    st.sampled_from(["", "Z", "-01:00", "+0130", "+01", "+24:00"]),
)


@settings(max_examples=300)
@given(PADS, FIGURES | MOMENTS, PADS, st.sampled_from(".,"))
@example("\v", ["5"], "", ".")
@example("", ("0000-12-31", " 23:30", "-01:00"), "", ".")
def test_a_bad_cell_does_not_change_how_another_is_read(column, before, parts, after, decimal):
    """A column of clean cells takes a faster path than one with a bad cell."""
    cell, kind = before + "".join(parts) + after, "date" if isinstance(parts, tuple) else "number"
    alone, beside = (
        column([cell, other], kind, policy=PRIVATE, decimal=decimal)[0] for other in ("", "oops")
    )
    assert alone == beside


@pytest.mark.parametrize("at", [0, 2, 4])
@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", " ", ""])
def test_the_number_of_rows_does_not_depend_on_the_cells(values, workbook, at, cell):
    cells = [cell if row == at else "1" for row in range(5)]
    files = [
        "y\n" + "".join(f"{c}\n" for c in cells),
        "x,y\n" + "".join(f"{c},{c}\n" for c in cells),
    ]
    if cell:
        files.append(workbook(data=[["x", "y"], *([c, c] for c in cells)]))
    for content in files:
        found = values(content, kinds={"y": "number"}, policy=PRIVATE)
        assert found == {"y": [None if row == at else 1 for row in range(5)]}
