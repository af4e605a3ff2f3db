"""Separators, encodings, headers and the rows around a table."""

import gzip
import io
import sys
from datetime import datetime

import pytest

from steadfit import read_table
from steadfit._data.policy import PRIVATE
from steadfit._io import ReadOptions
from steadfit.exceptions import InputError

HEADER = "age,income,city,joined,member\n"
BODY = (
    "31,1200.5,Zürich,2024-01-31,yes\n45,980.25,São Paulo,2023-12-01,no\n"
    "28,15000,Oslo,2022-06-15,yes\n"
)
CLEAN = HEADER + BODY
EXPECTED = {
    "age": [31, 45, 28],
    "income": [1200.5, 980.25, 15000],
    "city": ["Zürich", "São Paulo", "Oslo"],
    "joined": [datetime(2024, 1, 31), datetime(2023, 12, 1), datetime(2022, 6, 15)],
    "member": [True, False, True],
}
KINDS = {"age": "number", "income": "number", "city": "text", "joined": "date", "member": "boolean"}
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())

UNREMARKABLE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": HEADER + "   \n" + BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , "),
    "no-break padding": CLEAN.replace(",", "\u00a0,"),
    "quotes": QUOTED,
    "padded quotes": QUOTED.replace(",", ", "),
    "separator line": "sep=:\n" + CLEAN.replace(",", ":"),
    "separator after each line": CLEAN.replace("\n", ",\n"),
    "separator after the header": HEADER.replace("\n", ",\n") + BODY,
    "separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32 unmarked": CLEAN.encode("utf-32-le"),
    "gzip": gzip.compress(CLEAN.encode()),
}
FRAMED = {
    "title": "Members\n\n" + CLEAN,
    "title with a comma": "Members, 2024\n" + CLEAN.replace(",", ";"),
    "padded title": "Members,,,,\n,,,,\n" + CLEAN,
    "comments": "# Exported: 2024-03-25\n# Source: the register\n" + CLEAN,
    "group names": "Person,,Place,Membership,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
}
REMARKABLE = FRAMED | {
    "cp1252": CLEAN.encode("cp1252"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "units": HEADER + "years,$,,,-\n" + BODY,
    "dashes for units": HEADER + "-,-,,,\n" + BODY,
    "underlined header": HEADER + "---,------,----,------,------\n" + BODY,
    "totals": CLEAN + ",,,,\nTotal,17180.75,,,\n",
    "bare separators": CLEAN + ",,,,\n,,,,\nSource: the register\n,,,,\n",
    "source": CLEAN + "\nSource: the register\n",
    "two files joined": CLEAN.replace("28,", HEADER + "28,"),
}


@pytest.mark.parametrize("kinds", [None, KINDS], ids=["inferred", "known"])
@pytest.mark.parametrize("name", UNREMARKABLE | REMARKABLE)
def test_each_form_gives_the_clean_table(read, name, kinds):
    table = read((UNREMARKABLE | REMARKABLE)[name], kinds=kinds)
    assert table.data.to_pydict() == EXPECTED
    assert table.names == list(EXPECTED)
    assert bool(table.notes) == (name in REMARKABLE)


@pytest.mark.parametrize("name", UNREMARKABLE | FRAMED)
def test_a_private_fit_reads_the_forms_that_the_header_settles(values, name):
    assert values((UNREMARKABLE | FRAMED)[name], kinds=KINDS, policy=PRIVATE) == EXPECTED


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(UNREMARKABLE["gzip"])))
    assert read_table("-").to_pydict() == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1252", ["Besançon", "Malmö", "Köln €"]),
        ("cp1252", ["naïve", "expert"]),
        ("cp1252", ["Città", "Forlì"]),
        ("cp1252", ["Ålesund", "Tromsø"]),
        ("cp1250", ["Łódź", "Białystok", "Wrocław", "Częstochowa", "Gdańsk"]),
        ("cp1252", ["£5 fare", "18–24", "don’t know", "µg/m³"]),
        ("cp1254", ["İstanbul", "Ankara", "İzmir", "Muğla"]),
        ("cp1257", ["Rīga", "Liepāja", "Jēkabpils", "Cēsis"]),
        ("mac-roman", ["München", "Düsseldorf", "Gießen"]),
        ("koi8-r", ["Москва", "Новосибирск", "Екатеринбург", "Казань"]),
        ("euc-jp", ["東京都", "さいたま市", "大阪府", "つくば市", "北海道"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург", "Казань"]),
        ("cp932", ["東京都", "さいたま市", "大阪府", "つくば市", "北海道"]),
        ("gb18030", ["北京市", "上海市", "广州市", "深圳市", "中国香港"]),
        ("cp949", ["서울특별시", "부산광역시", "대구광역시", "인천광역시"]),
    ],
)
def test_code_pages_are_recognised_and_named(read, encoding, cities):
    text = "n,city\n" + "".join(f"{n},{city}\n" for n, city in enumerate(cities))
    table = read(text.encode(encoding))
    assert table.data["city"].to_pylist() == cities
    assert "--encoding" in table.notes[0]


def test_options_overrule_what_would_be_guessed(values):
    assert values("a:b\nč:1\n".encode("cp1250"), separator=":", encoding="cp1250")["a"] == ["č"]
    assert values("a b\n1   2\n", separator="space") == {"a": [1], "b": [2]}
    assert values("a,b\nc,d\n1,2\n", header_row=2) == {"c": [1], "d": [2]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,tags\n1,a|b\n2,c|d\n", {"id": [1, 2], "tags": ["a|b", "c|d"]}),
        ("name;n\nLee, Al;1\nWu, Bo;2\n", {"name": ["Lee, Al", "Wu, Bo"], "n": [1, 2]}),
        ("a;b\n1,5;2,5\n", {"a": [1.5], "b": [2.5]}),
        ("y\n2,5\n3,5\n4\n", {"y": [2.5, 3.5, 4]}),
        ("2023,2024\n1,2\n", {"2023": [1], "2024": [2]}),
        ("a,b\nx,y\n,z\n", {"a": ["x", None], "b": ["y", "z"]}),
        ('"a\nb",c\n"x\ny",5" z\n', {"a\nb": ["x\ny"], "c": ['5" z']}),
        ("a,b\n", {"a": [], "b": []}),
        (
            "kind,n\nTotal,1\nPart,2\nTotal,3\n",
            {"kind": ["Total", "Part", "Total"], "n": [1, 2, 3]},
        ),
        ("drink,n\nTea,1\nTotal,x\n", {"drink": ["Tea", "Total"], "n": ["1", "x"]}),
    ],
)
def test_files_that_resemble_other_forms(values, text, expected):
    assert values(text) == expected


def test_empty_cells_keep_their_rows(read, values):
    assert values("x\n\n1\n\n2\n")["x"] == [None, 1, None, 2]
    assert values('x\n1\n""\n')["x"] == [1, None]
    assert values('x\n "1"\n\n2\n')["x"] == [1, None, 2]
    assert values("x,y\n1,2\n,\n3,4\n")["x"] == [1, None, 3]
    assert values("x,y\n-,-\n3,4\n")["x"] == [None, 3]
    assert values("x,y\n(1),(2)\n3,4\n")["x"] == [-1, 3]
    assert "empty lines at the end" in read("x\n1\n\n").notes[0]


def test_empty_and_repeated_names(read):
    table = read(",x,x,x_2,,\n0,1,2,3,4,\n")
    assert table.data.to_pylist() == [{"x": 1, "x_3": 2, "x_2": 3, "column_5": 4}]
    assert len(table.notes) == 3


def test_known_columns_are_matched_by_name(read):
    table = read("extra, CITY ,Age\n12..5,01,3\n", kinds={"age": None, "city": "text", "z": None})
    assert table.data.to_pydict() == {"age": [3], "city": ["01"]}
    assert table.names == ["extra", "CITY", "Age"]
    assert read("a,b\n1,2\n", kinds={"z": None}).data.num_rows == 1


def test_a_dropped_column_cannot_cause_an_error(values):
    assert values("a,b\n1,1\n2,2\n3,12..5\n", drop=["B"]) == {"a": [1, 2, 3]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n1,2\n\n3,4,5\n", "Line 4 has 3 cells, but the header has 2"),
        ("a,b,c\n1,2,3\n4,5", "Line 3 has 2 cells"),
        ("a,b\n1,2\n3,4,5,6,7\n", "Line 3 has 5 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "Line 2 opens a quote"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "Line 2 opens a quote"),
        ('a,"b\n1,2\n', "Line 1 opens a quote"),
        ('Title\n\na,b\n1,"x\ny"\n\n2,z\n3,z\n4x,z\n', "Line 9, column 'a': '4x' is not a number"),
        ("a,b\né,1\nü,2\n".encode() + b"\xff,3\n", "Line 4 is not valid utf-8"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"%PDF-1.7", "PDF"),
        ('[{"a": 1}]', "JSON"),
        (b"\x7fELF\x02\x01\x01", "not text"),
    ],
)
def test_a_refusal_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("separator", "ab"),
        ("separator", ""),
        ("decimal", ";"),
        ("encoding", "hex"),
        ("date_order", "day"),
        ("header_row", 0),
    ],
)
def test_a_bad_option_is_refused_by_its_flag(option, value):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        ReadOptions(**{option: value})
