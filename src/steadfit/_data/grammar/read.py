"""From columns of cells to typed values: what each column is, how it is written, what it holds."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeAlias, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.codes import Codes, without_codes
from steadfit._data.grammar.convert import MAX_CELL_BYTES, Converted, convert
from steadfit._data.grammar.dates import DAY_COUNT
from steadfit._data.grammar.decide import Columns, Readings, decide, decide_again
from steadfit._data.grammar.infer import infer_kind
from steadfit._data.grammar.origin import Origin, as_keyword
from steadfit._data.grammar.spelling import blanked, counted, shown
from steadfit._data.grammar.storage import Kind
from steadfit._names import listed
from steadfit._notes import note
from steadfit._types import Mask
from steadfit.exceptions import InputError

# A class is text in which, beside yes and no, NA is missing. A label is that, or else a number.
Hint: TypeAlias = Kind | Literal["class", "label"]
Result = TypeVar("Result")

# On a field of a table that was read, so that a data frame made of it is not decided anew.
_READING = b"steadfit.reading"
_ROWS_WORTH_THREADS = 5000


def read_columns(
    found: Columns,
    asked: Mapping[str, Hint | None],
    origin: Origin,
    earlier: Readings | None = None,
) -> tuple[pa.Table, Readings]:
    """The typed columns, and how they were read. A later batch follows the `earlier` one."""
    hints = dict(asked)
    for name, was in (earlier or {}).items():
        is_class = hints[name] in ("class", "label") and was.kind == "text"
        hints[name] = "class" if is_class else was.kind
    for name, cells in found.items():
        check_type(name, cells, origin.can_drop)
    codes = {name: origin.codes.get(name, ()) for name in found}
    known = _each(
        lambda name: _with_kind(without_codes(found[name], codes[name]), hints[name]), found
    )
    columns = {name: cells for name, (cells, _, _) in known.items()}
    if earlier:
        readings = decide_again(columns, earlier, origin)
    else:
        readings = decide(columns, {name: kind for name, (_, kind, _) in known.items()}, origin)
    converted = _each(lambda name: _convert(columns[name], readings[name], codes[name]), columns)
    for name, result in converted.items():
        if origin.policy.strict and result.bad is not None and result.bad.any():
            raise InputError(_complaint(name, columns[name], readings[name], result.bad, origin))
    if origin.is_file or not origin.policy.private:
        _take_notes({name: doubt for name, (_, _, doubt) in known.items()}, converted)
    marks = {each: {_READING: msgspec.json.encode(each)} for each in set(readings.values())}
    fields = (
        pa.field(name, result.values.type, metadata=marks[readings[name]])
        for name, result in converted.items()
    )
    values = [result.values for result in converted.values()]
    return pa.Table.from_arrays(values, schema=pa.schema(fields)), readings


def cells_of(table: pa.Table, position: int) -> Cells:
    """A column of a table, with its reading if `read_columns` made it."""
    cells = Cells(table.column(position))
    if stored := (table.field(position).metadata or {}).get(_READING):
        cells.reading = msgspec.json.decode(stored, type=Reading)
        cells.kind = cells.kind or ("text" if cells.reading.kind == "text" else None)
    return cells


def check_type(name: str, cells: Cells, can_drop: bool = False) -> None:
    if pa.types.is_nested(cells.values.type) or pa.types.is_interval(cells.values.type):
        remedy = "Leave it out with --drop" if can_drop else "Convert or remove it"
        raise InputError(
            f"Column {name!r} holds {cells.values.type} values, which are not numbers, text, "
            f"dates or yes/no. {remedy}."
        )


def _each(function: Callable[[str], Result], columns: Columns) -> dict[str, Result]:
    """On Arrow's number of threads, if the columns are long."""
    if all(len(cells.values) < _ROWS_WORTH_THREADS for cells in columns.values()):
        return {name: function(name) for name in columns}
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return dict(zip(columns, threads.map(function, columns), strict=True))


def _with_kind(cells: Cells, asked: Hint | None) -> tuple[Cells, Kind, str | None]:
    """The cells as text or else of their kind; that kind; and a remark on a close call."""
    kind: Kind
    doubt = None
    if asked is None or asked == "label" or asked == "class":
        kind, doubt = infer_kind(cells)
        if asked and kind == "boolean" and not cells.kind:
            cells = Cells(blanked(cells.values, cells.distinct.missing[cells.distinct.codes]))
        if asked == "class" or (asked and kind == "boolean"):
            kind, doubt = "text", None
    else:
        kind = asked
    if kind == "text" or kind != cells.kind:
        cells = cells.as_text
    if kind == "number" and cells.kind != "number":
        _ = cells.written.plain  # the slow step, done here because this runs in threads
    return cells, kind, doubt


def _convert(cells: Cells, reading: Reading, codes: Codes) -> Converted:
    """A code may be written as any number or date is, such as -200.000 or -200 °C."""
    result = convert(cells, reading)
    if not codes or reading.kind == "text":
        return result
    return result._replace(values=without_codes(Cells(result.values), codes).values)


def missing_remedy(cell: str, is_file: bool, option: Callable[..., str] = as_keyword) -> str:
    """How to declare that a cell means "no value"."""
    if is_file:
        return f"pass {option('missing', [cell])}"
    return f"give the column missing_codes = [{msgspec.json.encode(cell).decode()}] in a schema"


def _take_notes(doubts: Mapping[str, str | None], converted: Mapping[str, Converted]) -> None:
    sharing: dict[str, list[str]] = {}
    for name, result in converted.items():
        for remark in filter(None, [doubts[name], *result.remarks]):
            sharing.setdefault(remark, []).append(name)
    for remark, shared in sharing.items():
        note(f"Column{'s' if len(shared) > 1 else ''} {listed(shared)}: {remark}.")
    for name, result in converted.items():
        for word, count in result.oddly_missing.items():
            note(f"Column {name!r}: read {shown(word)} as missing in ", count, " cell(s).")
        if result.bad is not None and result.bad.any():
            note(
                f"Column {name!r}: read ", result.bad.sum(), " bad cell(s) as missing.", unread=True
            )


def _complaint(name: str, cells: Cells, reading: Reading, bad: Mask, origin: Origin) -> str:
    row = int(np.argmax(bad))
    others = f" ({counted(int(bad.sum()), 'cell')} in this column)" if bad.sum() > 1 else ""
    cell = cells.text_at(row)
    fault = _fault(cell, reading, origin)
    remedy = "Correct or empty the cell"
    if len(cell) <= 60:
        declare = missing_remedy(cell, origin.is_file, origin.option)
        remedy = f'If it means "no value", {declare}. Else {remedy.lower()}'
    if origin.can_drop:
        remedy += ", list the column's categories in a --schema, or leave it out with --drop"
    elif not origin.is_file:
        remedy += " or, if the column holds labels, fit on it with a categorical type"
    if origin.could_be_header(row):
        remedy += f". If this row holds the column names, pass {origin.option('header_row')}"
    return f"{origin.cite(name, cells, row)} {fault}{others}. {remedy}."


def _fault(cell: str, reading: Reading, origin: Origin) -> str:
    match reading.kind:
        case "number":
            if "inf" in cell.lower():
                return "is not a finite number"
            unit = f" in {reading.unit}" if reading.unit else ""
            decimal = reading.decimal or "."
            has_other = ("," if decimal == "." else ".") in cell
            mark = f" with {origin.option('decimal', decimal)}" if has_other else ""
            return f"is not a number{unit}{mark}"
        case "date":
            if re.fullmatch(DAY_COUNT, cell):
                return "is not a date, nor a spreadsheet's day count near the expected dates"
            order = f" with {origin.option('date_order', reading.date_order)}"
            return f"is not a date{order if reading.date_order else ''}"
        case "boolean":
            return "is neither yes nor no"
        case "text":
            return f"is longer than the limit of {MAX_CELL_BYTES:,} bytes"
