"""Cells that a user declares to mean "no value", such as -200. No cell depends on another."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar import dates
from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.spelling import PADDING, as_mask, blanked
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

Codes: TypeAlias = tuple[str, ...]
# By a column's name. No codes at all say that the column's odd number is real.
CodesByColumn: TypeAlias = Mapping[str, Codes]

# A whole number's decimals. Three zeros could be thousands, unless the number has more digits.
_NO_FRACTION = ["", *(mark + "0" * n for mark in ".," for n in range(1, 9))]


def as_codes(given: Any, title: str) -> Codes:
    """One value or several, as text."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    values = list(given) if several else [] if given is None else [given]
    if not all(isinstance(value, str | Real | date) for value in values):
        raise InputError(f'{title} takes numbers, dates or text, as in [-200, "Unreliable"].')
    return tuple(dict.fromkeys(str(value).strip(PADDING) for value in values))


def combined(everywhere: Codes, own: Codes | None) -> Codes:
    """The codes of a column, from those of the whole table and its own."""
    if own == ():
        return tuple(code for code in everywhere if not code_values([code]))
    return tuple(dict.fromkeys((*(own or ()), *everywhere)))


def code_values(codes: Iterable[str], of_dates: bool = False) -> list[float]:
    """The codes that are numbers or, as days since 1970, those that are dates."""
    if of_dates:
        moments = (dates.parse(code, None) for code in codes if not code_values([code]))
        return [dates.days_since_epoch(moment) for moment in moments if moment]
    values = []
    for code in codes:
        with suppress(ValueError):
            values.append(float(code))
    return [value for value in values if not math.isnan(value)]


def with_narrow_forms(values: list[float]) -> list[float]:
    """A column that was ever float32 holds -999.9 as -999.900024."""
    with np.errstate(over="ignore"):
        return sorted({*values, *np.array(values, np.float32).tolist()})


def are_codes(numbers: Floats, codes: Codes, of_dates: bool = False) -> Mask:
    return np.isin(numbers, with_narrow_forms(code_values(codes, of_dates)))


def without_codes(cells: Cells, codes: Codes) -> Cells:
    """The column, with each of these codes as an empty cell."""
    if not codes or pa.types.is_nested(cells.values.type):
        return cells
    if cells.kind in ("number", "date"):
        coded = are_codes(cells.floats(), codes, cells.kind == "date")
    else:
        texts = [text.encode(errors="replace") for text in code_spellings(codes)]
        known = pc.utf8_lower(pa.array(texts, pa.string()))
        coded = as_mask(pc.is_in(pc.utf8_lower(cells.as_text.trimmed), known))
    stored = None if cells.stored is None else blanked(cells.stored, coded)
    emptied = Cells(blanked(cells.values, coded), stored, cells.kind)
    emptied.reading = cells.reading
    return emptied


def code_spellings(codes: Codes) -> list[str]:
    texts = list(codes)
    for value in code_values(codes):
        if value.is_integer():
            endings = (end for end in _NO_FRACTION if len(end) != 4 or abs(value) >= 1000)
            texts += [f"{value:.0f}{end}" for end in endings]
        else:
            texts += [repr(value), repr(value).replace(".", ",")]
    return texts
