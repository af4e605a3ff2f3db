import random

import pytest

from steadfit import InputError, PrivateRegressor, Schema, load, save


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "schema.toml"
    path.write_bytes(text.encode(encoding))
    return Schema.read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_editors_file_is_read(tmp_path, encoding):
    schema = read(tmp_path, 'unit = "é"\r\n[columns."größe"]\r\nmin = 0\r\nmax = 2.5\r\n', encoding)
    assert (schema.unit, schema.columns["größe"].max) == ("é", 2.5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('min = "?", max = "?"', "fill in min and max"),
        ("categories = []", "fill in categories"),
        ("min = 0, maxx = 1", "'maxx' is not a key; use 'max'"),
        ("min = 0, missing = -1", "between"),
        ('min = 0, reference = "a"', "only a column with categories"),
        ('categories = ["a"], reference = "b"', "reference must be one of"),
        ('categories = ["a"], radius = "2%"', 'only be "any"'),
        ('radius = "upward 5"', "cannot be 'upward 5'"),
        ("min = 0, units = 5", "must be text"),
        ('min = "0", max = 1', "without quotes"),
        ("min = 2, max = 1", "swap"),
        ("min = 0, max = inf", "finite"),
        ("min = 0, max = 1, missing = 2", "between"),
        ("min = 0, max = 1, radius = -1", "0 or more"),
        ("min = 2020-01-01, max = 5", "all dates"),
        ('categories = ["a", "a"]', "twice"),
        ("categories = [1, nan]", "finite"),
        ('categories = "a"', "must be a list"),
        ('categories = ["a"], radius = 1', "takes no radius"),
        ('categories = ["a"], missing = "b"', "one of the categories"),
    ],
)
def test_mistakes_are_reported_by_column(tmp_path, entry, message):
    text = f"[columns]\nfine = {{min = 0, max = 1}}\nfirst = {{{entry}}}\nsecond = {{{entry}}}"
    with pytest.raises(
        InputError, match=f"(?s)'first': .*{message}.*'second': .*{message}"
    ) as error:
        read(tmp_path, text)
    assert "'fine'" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no column"),
        ("[column.age]\nmin = 0", "use 'columns'"),
        ("[columns.age]\nmin = 0,5", "not valid TOML.*line 2"),
        ("version = 4", "upgrade"),
    ],
)
def test_a_wrong_outline_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_missing_radius_and_dates_take_effect(tmp_path, patients):
    schema = read(
        tmp_path,
        """[columns]
        age = {min = 0, max = 110, missing = 45, radius = 2}
        region = {categories = ["north", "south", "west"], missing = "south"}
        seen = {min = 2020-01-01, max = 2021-01-01}
        cost = {min = 0, max = 400}""",
    )
    table = patients.assign(seen="2020-06-01")
    model = PrivateRegressor(schema=schema, random_state=0).fit(table, table["cost"])
    assert list(model.radius_) == [2, 0, 0, 0, 0]
    assert 18262 <= model.input_range_[0, -1] <= model.input_range_[1, -1] <= 18628
    empty = model.predict(table[:1].assign(age=None, region=None))
    assert empty == model.predict(table[:1].assign(age=45, region="south"))


@pytest.mark.parametrize("number", ["9" * 5000, "0x" + "f" * 5000], ids=["decimal", "hex"])
@pytest.mark.parametrize("line", ["max = {}", "categories = [{}]", "max = [{}]"])
def test_an_endless_number_is_refused_by_the_command(steadfit, schema_file, line, number):
    schema_file.write_text(f"[columns.age]\n{line.format(number)}")
    result = steadfit("fit patients.csv --target cost --schema schema.toml --epsilon 1", status=2)
    assert "'schema.toml'" in result.stderr


SOUND = """version = 1
unit = "id"
[columns.age]
min = 0
max = 110
missing = 45
radius = 1
[columns.region]
categories = ["north", "south", 1]
missing = "north"
reference = "south"
label = "Region"
[columns.cost]
min = 0
max = 400
"""
ODD_VALUES = [
    *(
        "nan",
        "-inf",
        "true",
        "1.0",
        "-0.0",
        "5e-324",
        "1e100",
        "1e999",
        "9" * 400,
        "0o" + "7" * 6000,
    ),
    *('""', '" "', '"?"', '"NA"', '"\\u0000"', '"age"', "12:00:00", "0001-01-01T00:00:00+23:59"),
    *("[]", "[[]]", "{}", "{a = 1}", "[nan]", '[""]', "[1, 1.0]", "[true, 1]", "[2020-01-01]"),
    *(f'["north", {2**64}]', '["north", "NA", "null"]', '["north", "North"]', "[" * 2000),
]


def damaged_schemas():
    lines, rng = SOUND.splitlines(), random.Random(0)
    for position, line in enumerate(lines):
        key = line.split(" = ")[0].replace("[", "").replace("]", "")
        for value in ODD_VALUES:
            yield "\n".join(
                [*lines[:position], f"{key} = {value}", *lines[position + 1 :]]
            ).encode()
    for _ in range(300):
        raw, start = SOUND.encode(), rng.randrange(len(SOUND))
        yield raw[:start] + rng.randbytes(rng.randrange(3)) + raw[start + rng.randrange(9) :]


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_damaged_schema_is_refused_or_else_works(tmp_path, patients):
    table, path, opened = patients[:40].assign(id=range(40)), tmp_path / "schema.toml", {}
    for raw in damaged_schemas():
        path.write_bytes(raw)
        try:
            schema = Schema.read(path)
            opened[repr(schema)] = schema
        except InputError as error:
            assert "schema.toml" in str(error)  # noqa: PT017
    fitted = 0
    for schema in opened.values():
        try:
            model = PrivateRegressor(schema=schema, random_state=0).fit(table, table["cost"])
        except InputError:
            continue
        save(model, tmp_path / "model.json")
        assert load(tmp_path / "model.json").predict(table) == pytest.approx(model.predict(table))
        fitted += 1
    assert fitted > 20


@pytest.mark.parametrize("half", ["age", "cost"])
def test_a_private_fit_needs_both_limits(tmp_path, patients, half):
    limits = {"age": "min = 0, max = 110", "cost": "min = 0, max = 400", half: "min = 0"}
    schema = read(
        tmp_path, "\n".join(f"columns.{name} = {{{each}}}" for name, each in limits.items())
    )
    with pytest.raises(InputError, match="min and"):
        PrivateRegressor(schema=schema).fit(patients, patients["cost"])


def test_one_limit_is_enough_for_another_fit(steadfit, schema_file, patients):
    schema_file.write_text("[columns]\nage = {max = 60}\ndose = {label = 'Dose', units = 'mg'}")
    steadfit("fit patients.csv --target cost --drop ill --schema schema.toml --radius 0 -o m.json")
    model, row = load("m.json"), patients[:1]
    young, middle, old, older = (model.predict(row.assign(age=age)) for age in (5, 15, 60, 900))
    assert young < middle < old == older
