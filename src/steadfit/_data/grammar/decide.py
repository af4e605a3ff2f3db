"""How each column is written: by option, by the column, by its table, or else in doubt."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from steadfit._data.grammar import dates, numbers
from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.centuries import ANY_YEAR, in_doubt
from steadfit._data.grammar.evidence import Clues
from steadfit._data.grammar.origin import Origin
from steadfit._data.grammar.spelling import matches
from steadfit._data.grammar.storage import Kind
from steadfit.exceptions import InputError

Columns = Mapping[str, Cells]

_FIRST = 1000
_PRIVATE = "follows a convention that a private fit must not take from the data"
_NO_OPTION = "Convert the column first, as with pandas.to_numeric or pandas.to_datetime."


Readings = Mapping[str, Reading]


def decide(columns: Columns, kinds: Mapping[str, Kind], origin: Origin) -> Readings:
    """A reading for each column in `kinds`. Columns in doubt follow the others of their table."""
    # A private fit may refuse a file for its cells, but never a data frame.
    texts = [name for name in kinds if pa.types.is_string(columns[name].values.type)]
    texts = [] if origin.policy.private and not origin.is_file else texts
    figures = {name: columns[name].written for name in texts if kinds[name] == "number"}
    marks = dict(_decimal_marks(figures, origin))
    orders = dict(_date_orders({n: columns[n] for n in texts if kinds[n] == "date"}, origin))
    units = {
        name: cells.parts.commonest_unit()
        for name, cells in figures.items()
        if cells.plain is None and not origin.policy.private
    }
    if origin.policy.private:
        for name, cells in figures.items():
            _refuse_mixed_units(name, cells, origin)
    readings = {
        name: Reading(
            kind,
            marks.get(name),
            units.get(name),
            orders.get(name),
            long=kind == "number" and not origin.policy.private and _is_long(columns[name]),
            years=origin.years.get(name, ANY_YEAR),
        )
        for name, kind in kinds.items()
    }
    return readings | {
        name: _with_short_years(name, columns[name], readings[name], origin)
        for name in texts
        if kinds[name] == "date"
    }


def _with_short_years(name: str, cells: Cells, reading: Reading, origin: Origin) -> Reading:
    # `steadfit schema` reads privately and knows no limits yet. It needs only the kind.
    if cells.iso_dates is not None or (origin.policy.private and name not in origin.years):
        return reading
    found = dates.short_years(cells.distinct.texts, reading.date_order, reading.years)
    years = reading.short_years | found
    if in_doubt(years, reading.years):
        raise InputError(
            f"Column {name!r} has two-digit years whose century is in doubt: they would be read "
            f"as {min(years)} to {max(years)}. Write the years in full, or give the column a min "
            "and a max less than 100 years apart in a schema."
        )
    return structs.replace(reading, short_years=years)


def _refuse_mixed_units(name: str, cells: Cells, origin: Origin) -> None:
    """A private fit reads each number on its own, and so would take 154 lb for 154 kg."""
    if cells.plain is None:
        units, usual = cells.parts.units.to_pylist(), cells.parts.commonest_unit()
        odd = [bool(unit) and not numbers.same_unit(unit, usual) for unit in units]
        if any(odd):
            cell = origin.cite(name, cells, int(np.take(odd, cells.distinct.codes).argmax()))
            raise InputError(f"{cell} is not a number in {usual}. Give the column one unit.")


def _is_long(cells: Cells) -> bool:
    """Whether the first cells are whole numbers, some beyond 2**53, as IDs can be."""
    if pa.types.is_floating(cells.values.type) or "." in cells.first[1:]:
        return False
    plain = None if cells.kind == "number" else cells.plain
    if plain and not (abs(plain.numbers.slice(0, _FIRST).to_numpy()) >= 2**53).any():
        return False
    head = Cells(cells.values.slice(0, _FIRST))
    texts = head.distinct.texts.filter(~head.distinct.missing)
    whole = matches(texts, numbers.WHOLE).all()
    return bool(whole and any(abs(int(text)) > 2**53 for text in texts.to_pylist()))


def decide_again(columns: Columns, earlier: Readings, origin: Origin) -> Readings:
    """The earlier readings for a later batch, unless it shows what the first batch did not."""
    plain = {n: was.kind for n, was in earlier.items() if not (was.decimal or was.date_order)}
    for name, reading in decide(columns, plain, origin).items():
        if reading.decimal == "," or reading.date_order:
            order = reading.date_order
            option = origin.option("date_order", order) if order else origin.option("decimal", ",")
            raise InputError(
                f"From {origin.place(0).lower()} on, column {name!r} is written in a way "
                f"that the first rows did not show. If all of it is, pass {option}."
            )
    for name, was in earlier.items():
        if was.kind == "date" and columns[name].kind != "date":
            _with_short_years(name, columns[name], was, origin)
    if origin.policy.private:
        return earlier
    return {name: structs.replace(was, unit=was.unit or "") for name, was in earlier.items()}


def _decimal_marks(columns: Columns, origin: Origin) -> Iterator[tuple[str, str]]:
    if origin.decimal:
        yield from ((name, origin.decimal) for name in columns)
        return
    all_points = all(cells.plain and cells.plain.decimal == "." for cells in columns.values())
    if all_points and (origin.separator == "," or any(map(_starts_with_a_point, columns.values()))):
        return
    evidence = {name: _decimal_evidence(cells) for name, cells in columns.items()}
    for name, found, in_table in _with_the_others(evidence):
        usual = origin.usual.get(name) or _usual_decimal(columns[name], found, origin.separator)
        mark = found.settle(in_table, usual)
        if mark is None or (origin.policy.private and mark != "."):
            doubt = "has a decimal mark that is in doubt" if mark is None else _PRIVATE
            comma, point = (origin.option("decimal", each) for each in ",.")
            remedy = f"Pass {comma} if one and a half is 1,5, or {point} if it is 1.5."
            raise _refusal(name, columns[name], found, origin, doubt, remedy)
        yield name, mark


def _usual_decimal(cells: Cells, found: Clues, separator: str | None) -> str | None:
    """The point, for a column like 1.234 or 1,234 in a table that shows no mark, if it is safe."""
    if "," in found.example:
        # 950 beside "6,718" shows thousands, where commas part the cells. 6718 would not.
        short, long = (matches(cells.parts.digits, form) for form in (r"\d{1,3}", r"\d{4,}"))
        return "." if separator in (",", None) and short.any() and not long.any() else None
    # Semicolons are what spreadsheets write where the comma is the decimal mark, and 987 beside
    # 1.234 looks like whole numbers with a thousands mark.
    warns = separator == ";" or (separator == "\t" and matches(cells.values, r"-?\d{3}").any())
    return None if warns else "."


def _starts_with_a_point(cells: Cells) -> bool:
    return numbers.decimal_evidence(cells.values.slice(0, 100)).fitting == {"."}


def _decimal_evidence(cells: Cells) -> Clues:
    if cells.plain is None:
        return numbers.decimal_evidence(cells.parts.digits)
    # Plain cells cannot disagree, so the first that shows a mark speaks for all.
    first = numbers.decimal_evidence(cells.values.slice(0, 100))
    return first if len(first.fitting) == 1 else numbers.decimal_evidence(cells.values)


def _date_orders(columns: Columns, origin: Origin) -> Iterator[tuple[str, str]]:
    if origin.date_order:
        yield from ((name, origin.date_order) for name in columns)
        return
    evidence = {
        name: dates.order_evidence(cells.distinct.texts.to_pylist())
        for name, cells in columns.items()
        if cells.iso_dates is None
    }
    for name, found, in_table in _with_the_others(evidence):
        usual = origin.usual.get(name) or ("dmy" if "." in found.example else None)
        order = found.settle(in_table, usual)
        if order is None or origin.policy.private:
            doubt = "can be read as more than one date" if order is None else _PRIVATE
            choices = " or ".join(
                origin.option("date_order", each) for each in sorted(found.fitting)
            )
            raise _refusal(name, columns[name], found, origin, doubt, f"Pass {choices}.")
        yield name, order


def _with_the_others(evidence: Mapping[str, Clues]) -> Iterator[tuple[str, Clues, set[str]]]:
    """Each column to which the convention matters, and those that some column is sure of."""
    sure = {min(found.fitting) for found in evidence.values() if len(found.fitting) == 1}
    return ((name, found, sure) for name, found in evidence.items() if found.fitting)


def _refusal(
    name: str, cells: Cells, found: Clues, origin: Origin, doubt: str, remedy: str
) -> InputError:
    """About the first cell that holds the example."""
    holds = pc.match_substring(pc.utf8_normalize(cells.values, "NFKC"), found.example)
    cell = origin.cite(name, cells, max(pc.index(holds, True).as_py(), 0))
    return InputError(f"{cell} {doubt}. {remedy if origin.is_file else _NO_OPTION}")
