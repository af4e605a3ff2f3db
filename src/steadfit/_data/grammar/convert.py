"""Cells to typed values, by a reading already decided. No cell depends on another."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar import dates
from steadfit._data.grammar.booleans import TRUTH
from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.numbers import WHOLE, as_float64
from steadfit._data.grammar.spelling import PLAINLY_MISSING, as_mask, blanked, matches, try_cast
from steadfit._names import listed
from steadfit._types import Mask

MAX_CELL_BYTES = 1_000_000
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Converted(NamedTuple):
    values: pa.ChunkedArray  # null where a cell is missing or bad
    bad: Mask | None = None  # the cells that could not be read
    remarks: tuple[str, ...] = ()
    oddly_missing: Mapping[str, int] = {}  # how often each unusual word for "missing" stands there


def convert(cells: Cells, reading: Reading) -> Converted:
    """The cells are text, or are stored as the reading's kind."""
    match reading.kind:
        case "number":
            return (reading.long and _whole(cells)) or _finite(_numbers(cells, reading))
        case "date":
            return _dates(cells, reading)
        case "boolean":
            return _booleans(cells)
        case "text":
            return _texts(cells)


def _whole(cells: Cells) -> Converted | None:
    """Every digit, if each cell is a whole number or a gap."""
    distinct = cells.distinct
    if not (matches(distinct.texts, WHOLE) | distinct.missing).all():
        return None
    texts = blanked(distinct.texts, distinct.missing)
    exact = try_cast(texts, pa.int64()) or texts.cast(pa.decimal128(38))
    return _spread(exact, cells, [])


def _numbers(cells: Cells, reading: Reading) -> Converted:
    values, stored = cells.values, cells.stored
    if cells.kind == "number":
        return Converted(as_float64(values))
    if stored is not None:
        written = _numbers(cells.written, reading)
        return written._replace(values=pc.coalesce(stored, written.values))
    decimal = reading.decimal or "."
    uses_comma = decimal == "," and _holds(values, ",")
    remarks = ["read with a decimal comma"] if uses_comma else []
    plain = cells.plain
    if plain and (plain.decimal == decimal or not _holds(values, plain.decimal)):
        return Converted(plain.numbers, remarks=tuple(remarks))
    numbers = cells.parts.numbers(decimal)
    if reading.unit is not None:
        numbers[~cells.parts.has_unit(reading.unit)] = np.nan
    read = ~np.isnan(numbers)
    digits = cells.parts.digits.filter(read)
    if matches(digits, ".*[,' ].*" if decimal == "." else ".*[.' ].*").any():
        remarks.append("read with thousands marks")
    if units := [unit for unit in cells.parts.units.filter(read).unique().to_pylist() if unit]:
        remarks.append(f"read the number beside {listed(units)} as it stands")
    return _spread(pa.array(numbers, mask=~read), cells, remarks)


def _holds(texts: pa.ChunkedArray, mark: str) -> bool:
    parts = (texts.slice(0, 100), texts)
    return any(pc.any(pc.match_substring(part, mark)).as_py() for part in parts)


def _finite(numbers: Converted) -> Converted:
    """NaN is a missing value, and an infinity is a bad cell."""
    if math.isfinite(pc.sum(numbers.values, min_count=0).as_py()):
        return numbers
    infinite = as_mask(pc.is_inf(numbers.values))
    return numbers._replace(
        values=blanked(numbers.values, pc.invert(pc.is_finite(numbers.values))),
        bad=infinite if numbers.bad is None else infinite | numbers.bad,
    )


def _dates(cells: Cells, reading: Reading) -> Converted:
    if cells.kind == "date":
        return Converted(cells.values.cast(dates.TIMESTAMP, safe=False))
    if cells.iso_dates is not None:
        return Converted(cells.iso_dates)
    texts = cells.distinct.texts
    moments = [dates.parse(text, reading.date_order, reading.years) for text in texts.to_pylist()]
    remarks = []
    if reading.date_order:
        remarks.append(f"read dates {_ORDER_NAMES[reading.date_order]}")
    if years := reading.short_years:
        remarks.append(f"read two-digit years as {min(years)} to {max(years)}")
    if matches(texts, dates.DAY_COUNT).any():
        remarks.append("read five-digit numbers as a spreadsheet's dates, in which 45292 is 2024")
    return _spread(pa.array(moments, dates.TIMESTAMP), cells, remarks)


def _booleans(cells: Cells) -> Converted:
    if cells.kind == "boolean":
        return Converted(cells.values)
    words = pc.utf8_lower(cells.distinct.texts).to_pylist()
    return _spread(pa.array(map(TRUTH.get, words), pa.bool_()), cells, [])


def _texts(cells: Cells) -> Converted:
    texts = cells.trimmed
    lengths = pc.binary_length(texts)
    shortest, longest = (length.as_py() for length in pc.min_max(lengths).values())
    if shortest is None or (shortest > 0 and longest <= MAX_CELL_BYTES):
        return Converted(texts)
    too_long = pc.greater(lengths, MAX_CELL_BYTES)
    return Converted(blanked(texts, pc.or_(pc.equal(lengths, 0), too_long)), as_mask(too_long))


def _spread(values: pa.Array, cells: Cells, remarks: list[str]) -> Converted:
    """From one value for each distinct cell to one for each row."""
    distinct = cells.distinct
    bad = as_mask(values.is_null()) & ~distinct.missing
    unusual = distinct.missing & ~as_mask(pc.is_in(distinct.texts, pa.array(PLAINLY_MISSING)))
    words: Counter[str] = Counter()
    for at in np.flatnonzero(unusual):
        words[distinct.texts[at].as_py()] += int(distinct.counts[at])
    by_row = pa.chunked_array([values.take(distinct.codes)])
    return Converted(by_row, bad[distinct.codes], tuple(remarks), words)
