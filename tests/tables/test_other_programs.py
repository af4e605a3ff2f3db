"""Files as R, pandas, survey tools, data loggers and statistical packages write them."""

import gzip
import io
import json
import struct
import tomllib
import warnings
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from scipy.io import savemat

from steadfit import InputError, SteadfitWarning, read_table
from steadfit._data.policy import PRIVATE

XY = {"x": [3, 1, 4], "y": [6, 2, 8]}
KINDS = {"x": "number", "y": "number"}
BODY = "3,6\n1,2\n4,8\n"
SPACED = "  3   6\n  1   2 \n  4   8\n"
R = '"x" "y"\n"1" 3 6\n"2" 1 2\n"3" 4 8\n'
IMPORT_IDS = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'

ROW_NAMES = {
    "write.table": R,
    "write.table with tabs": R.replace(" ", "\t"),
    "write.table with commas": R.replace(" ", ","),
    "write.table without quotes": R.replace('"', ""),
    "write.table with names": '"x" "y"\n"Mazda RX4" 3 6\n"Fiat 128" 1 2\n"Valiant" 4 8\n',
    "write.csv": '"","x","y"\n"1",3,6\n"2",1,2\n"3",4,8\n',
    "write.csv2": '"";"x";"y"\n"1";3,0;6\n"2";1;2\n"3";4;8\n',
    "pandas": ",x,y\n0,3,6\n1,1,2\n2,4,8\n",
    "pandas, shuffled": ",x,y\n17,3,6\n2,1,2\n9,4,8\n",
    "pandas, two levels": ",,x,y\na,0,3,6\nb,1,1,2\nc,2,4,8\n",
    "a printed frame": "   x  y\n0  3  6\n1  1  2\n2  4  8\n",
}
SUBHEADERS = {
    "laboratory": "x,y\nmg/dL,mmHg\n" + BODY,
    "powers": "x,y\n10^9/L,1/s\n" + BODY,
    "words": "x,y\nfurlongs,stone\n" + BODY,
    "one unit": "x,y\n,µg/m³\n" + BODY,
    "scales": "x,y\n[0-10],(1-5)\n" + BODY,
    "labels and units": "x,y\nAge at entry,Final score\nyears,points\n" + BODY,
    "Qualtrics": "x,y\nYour age?,Your score\n" + IMPORT_IDS + BODY,
    "Qualtrics, numbered": "x,y\n1. Age,2. Score\n" + IMPORT_IDS + BODY,
    "Campbell": '"TOA5","Mast","CR1000","1234"\n"x","y"\n"Deg C","mV"\n"Avg","Smp"\n' + BODY,
    "USGS": "# Gauge 7, daily\n#\nx\ty\n14n\t10n\n" + BODY.replace(",", "\t"),
    "NDBC": "#x  y\n#m/s degT\n" + SPACED,
    "psql": " x | y \n---+---\n" + BODY.replace(",", " | ") + "(3 rows)\n",
    "sqlite": "x   y\n--- ---\n" + SPACED,
}
COMMENTED = {
    "aligned": "# Station 4\n# Monthly means, in mm\n  x   y\n" + SPACED,
    "that name the columns": "# y against x\n  x   y\n" + SPACED,
    "as wide as the table": "# Station 4, north\n# Means, in mm\nx,y\n" + BODY,
    "many": "# Terms of use, and more\n" * 150 + "x,y\n" + BODY,
    "between rows": "# Log\nx,y\n3,6\n# reset, by hand\n1,2\n#\n4,8\n# end\n",
    "header last": "# Source: the station\n# x,y\n#\n" + BODY,
    "numpy.savetxt": "# x y\n3.0e+00 6.0e+00\n1.0e+00 2.0e+00\n4.0e+00 8.0e+00\n",
    "title and source": "Rain at the north mast\nx y\n" + SPACED + "Source: our own gauge\n",
}
FORMS = ROW_NAMES | SUBHEADERS | COMMENTED


@pytest.mark.parametrize("kinds", [None, KINDS], ids=["inferred", "known"])
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_table(read, name, kinds):
    table = read(FORMS[name], kinds=kinds)
    assert table.data.to_pydict() == XY
    assert table.notes or name == "numpy.savetxt"


@pytest.mark.parametrize(
    "text",
    [
        R,
        ",x,y\n0,3,6\n1,1,2\n2,4,8\n",
        "Latitude,52.1\nHeight,12\n\nx,y\n" + BODY,
        "g y x\na 6 3\nb 2 1\na 8 4\n",
        "x,y\n,furlongs\n" + BODY,
    ],
)
def test_the_command_finds_the_slope(steadfit, text):
    Path("t.txt").write_text(text)
    fit = json.loads(steadfit("fit t.txt --target y --radius 0 --json").stdout)
    slopes = {name: slope for name, slope in fit["coefficients"].items() if abs(slope) > 1e-6}
    assert (fit["rows"], slopes) == (3, {"x": pytest.approx(2)})


def test_row_names_beside_an_empty_last_column(read, values):
    text = '"x"\t"y"\t"remark"\n"1"\t3\t6\t\n"2"\t1\t2\t\n"3"\t4\t8\t\n'
    assert values(text, drop=["remark"]) == XY
    assert values(text.replace('"', ""), drop=["remark"], row_names=True) == XY
    with pytest.raises(InputError, match="row names"):
        read(text.replace('"1"', '"one"'))


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("x,y\n1,2,5\n2,3,5\n", {}, "Line 2 has 3 cells.*row names"),
        (R.replace(" ", "\t"), {"policy": PRIVATE}, "row names"),
        (COMMENTED["aligned"], {"policy": PRIVATE}, "--separator space"),
        ("# x y\n1 2\nx y\n", {"policy": PRIVATE, "separator": "space"}, "--header-row"),
        ("g,x,y\na,oops,2\nb,1,2\n", {}, "'oops' is not a number"),
        ("x,y\noops,\n1,2\n", {}, "'oops' is not a number"),
        ("g,x,y\na,low,low\na,1,2\n", {}, "'low' is not a number"),
    ],
)
def test_what_is_in_doubt_is_refused(read, text, arguments, message):
    with pytest.raises(InputError, match=message):
        read(text, kinds=KINDS, **arguments)


def test_a_private_fit_reads_spaces_when_told(values):
    assert values(COMMENTED["aligned"], kinds=KINDS, policy=PRIVATE, separator="space") == XY


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Body weight\n70 kg\n80 kg\n", {"Body weight": [70, 80]}),
        ("income\n1 234\n2 345\n", {"income": [1234, 2345]}),
        ("#,name\n1,a\n2,b\n", {"#": [1, 2], "name": ["a", "b"]}),
        ("# of pets,y\n1,2\n", {"# of pets": [1], "y": [2]}),
        ("#tag,name\na,b\n", {"#tag": ["a"], "name": ["b"]}),
        ("order,y\n# 1,2\n# 2,4\n", {"order": ["# 1", "# 2"], "y": [2, 4]}),
        (",y\na,1\na,2\n", {"column_1": ["a", "a"], "y": [1, 2]}),
        (",y\n0.5,1\n1.5,2\n", {"column_1": [0.5, 1.5], "y": [1, 2]}),
        ("column_1,y\n0,1\n1,2\n", {"column_1": [0, 1], "y": [1, 2]}),
        ("x,y\n12 kg,$3\n13 kg,$4\n", {"x": [12, 13], "y": [3, 4]}),
        ('"g" "h"\n"1" "a" "1,0 to 2"\n"2" "b" "c"\n', {"g": ["a", "b"], "h": ["1,0 to 2", "c"]}),
        ("x,y\n1,1\n2,3\n", {"x": [1, 2], "y": [1, 3]}),
        ("x y z\n   mm\n1 2 3\n", {"x": [1], "y": [2], "z": [3]}),
    ],
)
def test_files_that_resemble_those_forms(values, text, expected):
    assert values(text) == expected


def test_an_index_is_read_when_asked_for(values, workbook):
    assert values(ROW_NAMES["pandas"], kinds={"column_1": "number"}) == {"column_1": [0, 1, 2]}
    rows = [[None, "x", "y"], [None, "mg/dL", "mmHg"], [0, 3, 6], [1, 1, 2], [2, 4, 8]]
    assert values(workbook(data=rows)) == XY


def written_by(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        *(
            (written_by(lambda to, v=version: pd.DataFrame(XY).to_stata(to, version=v)), "Stata")
            for version in (114, 117, 118)
        ),
        (written_by(lambda to: savemat(to, XY)), "MATLAB"),
        (b"$FL2@(#) IBM SPSS STATISTICS", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01", mtime=0), "R data"),
        (gzip.compress(b"RDX3\nX\n", mtime=0), "R data"),
        (b"% Iris\n\n@RELATION iris\n", "ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_statistical_package_is_named(read, content, name):
    with pytest.raises(InputError, match=name):
        read(content)


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused(tmp_path, log, name):
    part = tmp_path / "table/year=2024"
    part.mkdir(parents=True)
    pd.DataFrame(XY).to_parquet(part / "part-0.parquet")
    assert read_table(part.parent)["year"].to_pylist() == [2024] * 3
    (part.parent / log).parent.mkdir()
    (part.parent / log).touch()
    for folder in (part, part.parent, tmp_path):
        with pytest.raises(InputError, match=name):
            read_table(folder)


def test_a_stray_cell_far_out_in_a_binary_sheet(read):
    sample = zipfile.ZipFile(Path(__file__).parent / "samples/members.xlsb")
    row = b"\x00\x19" + struct.pack("<I", 1_000_000) + bytes(21)
    cell = b"\x05\x10" + struct.pack("<IId", 16_383, 0, 1.0)
    stream, end_of_rows = io.BytesIO(), b"\x92\x01\x00"
    with zipfile.ZipFile(stream, "w") as copy:
        for name in sample.namelist():
            content = sample.read(name)
            if name.endswith("sheet1.bin"):
                content = content.replace(end_of_rows, row + cell + end_of_rows)
            copy.writestr(name, content)
    with pytest.raises(InputError, match="column XFD and row 1,000,001"):
        read(stream.getvalue())


def test_read_table_joins_the_batches_and_says_each_note_once(tmp_path, in_batches):
    path = tmp_path / "table.csv"
    path.write_text(";x;late\n" + "".join(f"{n};{n},5;?\n" for n in range(50)) + "50;0;1\n")
    with warnings.catch_warnings(record=True) as whole_notes:
        warnings.simplefilter("always")
        whole = read_table(path)
    with in_batches(), pytest.warns(SteadfitWarning) as notes:
        assert read_table(path).equals(whole)
    assert whole.schema == pa.schema({"x": pa.float64(), "late": pa.float64()})
    assert {str(note.message) for note in notes} == {str(note.message) for note in whole_notes}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "date_order='dmy' or date_order='mdy'"),
        ({"sep": ";"}, "no option 'sep'. It takes 'separator'"),
        ({"sheet": 0}, "^sheet takes text"),
    ],
)
def test_read_table_speaks_of_its_own_options(tmp_path, options, message):
    (tmp_path / "t.csv").write_text("day,y\n01/02/2024,1\n")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv", **options)


def test_a_schema_is_begun_from_the_table_below_a_title(steadfit, workbook):
    rows = [["Report"], ["x", "y"], [3, 6], [1, 2]]
    Path("t.xlsx").write_bytes(workbook(notes=[["Made in March"], ["Ask Kim"]], data=rows))
    assert list(tomllib.loads(steadfit("schema t.xlsx").stdout)["columns"]) == ["x", "y"]
