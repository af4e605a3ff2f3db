"""The schema: what is public about a table, stated in TOML."""

import datetime
import math
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from steadfit._data.columns import Column, Date, Number, Text
from steadfit._data.grammar.centuries import Years, years_of
from steadfit._data.grammar.codes import Codes, as_codes
from steadfit._data.grammar.dates import days_since_epoch
from steadfit._data.grammar.numbers import UNIT
from steadfit._data.grammar.spelling import shown
from steadfit._files import read_text
from steadfit._names import listed, locate, nearest
from steadfit._notes import collecting
from steadfit._pickles import plain
from steadfit._threat.tolerance import parse_tolerance
from steadfit.exceptions import InputError

VERSION = 3
KEYS = [
    "min",
    "max",
    "categories",
    "radius",
    "monotonic",
    "missing",
    "missing_codes",
    "reference",
    "label",
    "units",
]
BLANK = "?"
DIRECTIONS = {"increasing": 1, "decreasing": -1}
# Sums of squares of numbers up to this size are still finite.
LARGEST_BOUND = 1e100

Label = str | int | float | bool


class ColumnFacts(msgspec.Struct, frozen=True, omit_defaults=True):
    """One column's entry: limits (in days, if `date`) or categories, and what else is known."""

    min: float | None = None
    max: float | None = None
    radius: float | str | None = None  # a number, or a threat in words
    missing: Label | None = None
    categories: tuple[Label, ...] | None = None
    date: bool = False
    reference: Label | None = None  # the category that the others are compared with
    label: str | None = None
    units: str | None = None
    missing_codes: Codes | None = None
    monotonic: str | None = None  # one of DIRECTIONS

    @property
    def has_kind(self) -> bool:
        """Whether it says that the column holds categories, numbers or dates."""
        return bool(self.categories) or (self.min, self.max) != (None, None)

    @property
    def is_bounded(self) -> bool:
        return bool(self.categories) or None not in (self.min, self.max)

    @property
    def limits(self) -> tuple[float, float]:
        """Low and high, which are infinite where none is stated."""
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    def column(self, name: str) -> Column:
        if self.categories:
            missing = None if self.missing is None else str(self.missing)
            return Text(name, tuple(map(str, self.categories)), missing)
        extent = None if self.min is None or self.max is None else (self.min, self.max)
        unit = self.units if re.fullmatch(UNIT, self.units or "") else None
        return Date(name, extent) if self.date else Number(name, extent, unit)


@dataclass(frozen=True)
class Schema:
    """Public knowledge about a table: each column's range or categories, and the unit of privacy.

    Nothing in it may have been read off the private rows.
    """

    columns: Mapping[str, ColumnFacts]
    unit: str | None = None

    def __getstate__(self) -> Any:
        return msgspec.to_builtins(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(vars(msgspec.convert(plain(state), Schema)))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Schema":
        """Read a TOML file. One error lists every column that needs mending."""
        title = f"The schema {os.fspath(path)!r}"
        try:
            document = tomllib.loads(text := read_text(path))
            repr(document)  # fails on a number that is too long to print, in any base
        except OSError as error:
            raise InputError(f"{title} cannot be read: {error.strerror}.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            at = re.search(r"at line (\d+)", str(error))
            line = ": " + shown(text.split("\n")[int(at[1]) - 1]) if at else ""
            raise InputError(
                f"{title} is not valid TOML: {error}{line}. Text needs straight quotes, numbers a "
                "decimal point, and spaces must be plain."
            ) from None
        except ValueError:
            raise InputError(f"{title} holds a number with thousands of digits. Mend it.") from None
        problems = _check_outline(document)
        columns = {}
        for name, entry in {} if problems else document["columns"].items():
            try:
                columns[name] = _parse_column(entry)
            except InputError as error:
                problems.append(f"column {name!r}: {error}")
        if problems:
            raise InputError("\n  ".join([f"{title} needs mending:", *problems]))
        return cls(columns, document.get("unit"))


def stated_radii(schema: Schema, target: str | None) -> dict[str, float | str]:
    """The radius of each input column that has one. Zeros alone state no threat."""
    radii = {
        name: facts.radius
        for name, facts in schema.columns.items()
        if facts.radius is not None and name not in (target, schema.unit)
    }
    return radii if any(radii.values()) else {}


def stated_codes(schema: Schema | None, names: Sequence[str], target: str = "") -> dict[str, Codes]:
    """The `missing_codes` of these columns. A target with no name is the entry that they lack."""
    entries = schema.columns if schema else {}
    found = locate(entries, names := [*names, target])
    if not target and found.count(None) == 1:
        found[found.index(None)] = len(names) - 1
    return {
        names[at]: facts.missing_codes
        for at, facts in zip(found, entries.values(), strict=True)
        if at is not None and facts.missing_codes is not None
    }


def stated_years(schema: Schema) -> dict[str, Years]:
    return {name: years_of(*facts.limits) for name, facts in schema.columns.items() if facts.date}


def _unknown_keys(entry: Mapping[str, Any], known: list[str]) -> list[str]:
    return [
        f"{key!r} is not a key; use {listed(nearest(key, known) or known)}"
        for key in entry
        if key not in known
    ]


def _check_outline(document: dict[str, Any]) -> list[str]:
    if (version := document.get("version", VERSION)) not in range(1, VERSION + 1):  # each adds keys
        remedy = "upgrade steadfit" if isinstance(version, int) else "write a number, unquoted"
        return [f"its version is {version!r}, not 1 to {VERSION}; {remedy}"]
    problems = _unknown_keys(document, ["version", "unit", "columns"])
    columns, unit = document.get("columns"), document.get("unit")
    if not isinstance(columns, dict) or not columns:
        problems.append("it lists no column; give each a [columns.NAME] table")
    if unit is not None and (not isinstance(unit, str) or unit in ("", BLANK)):
        problems.append("'unit' must be the name of the column that names a person, or be removed")
    return problems


def _parse_column(entry: Any) -> ColumnFacts:
    if not isinstance(entry, dict) or not entry:
        raise InputError("give it min and max, or categories, or remove it")
    if unknown := _unknown_keys(entry, KEYS):
        raise InputError("; ".join(unknown))
    codes = (
        as_codes(entry.pop("missing_codes"), "missing_codes") if "missing_codes" in entry else None
    )
    if blanks := [key for key, value in entry.items() if value in (BLANK, "", [BLANK], [])]:
        raise InputError(f"fill in {' and '.join(blanks)}, or remove the column")
    words = {key: entry.pop(key) for key in ("label", "units") if key in entry}
    if not all(isinstance(text, str) for text in words.values()):
        raise InputError("label and units must be text, in quotes")
    if "monotonic" in entry:
        words["monotonic"] = _parse_direction(entry.pop("monotonic"), "categories" in entry)
    if isinstance(entry.get("radius"), str):
        words["radius"] = _parse_words(entry.pop("radius"), "categories" in entry)
    parse = _parse_categories if "categories" in entry else _parse_range
    facts = ColumnFacts(**parse(entry), **words, missing_codes=codes)
    if both := [code for code in codes or () if code in map(str, facts.categories or ())]:
        raise InputError(f"{listed(both)} is among both categories and missing_codes; remove one")
    return facts


def _parse_words(radius: str, of_categories: bool) -> str:
    with collecting():  # the fit that uses it makes the notes
        tolerance = parse_tolerance(radius, "radius")
    if of_categories and not (tolerance.amount.is_exact and not tolerance.is_exact):
        raise InputError('the radius of a column with categories can only be "any" or "blank"')
    return radius


def _parse_direction(direction: Any, of_categories: bool) -> str:
    if of_categories:
        raise InputError(
            "categories have no order, so they cannot be monotonic; remove that, or give a flag "
            "or a grade min and max instead"
        )
    if not isinstance(direction, str) or direction not in DIRECTIONS:
        raise InputError(f'monotonic is {direction!r}; write "increasing" or "decreasing"')
    return direction


def _parse_categories(entry: dict[str, Any]) -> dict[str, Any]:
    categories = entry.pop("categories")
    if "radius" in entry:
        raise InputError('a column with categories takes no radius but "any"')
    if others := [key for key in ("min", "max") if key in entry]:
        raise InputError(f"a column with categories takes no {' or '.join(others)}")
    if not isinstance(categories, list) or not all(isinstance(c, Label) for c in categories):
        raise InputError('categories must be a list, such as ["north", "south"]')
    if any(isinstance(c, float) and not math.isfinite(c) for c in categories):
        raise InputError("a category that is a number must be finite; put it in quotes")
    if len({str(category).strip() for category in categories}) < len(categories):
        raise InputError("a category is listed twice; remove one")
    if strays := [key for key, value in entry.items() if value not in categories]:
        raise InputError(f"{' and '.join(strays)} must be one of the categories")
    # As the list spells them, since 1, 1.0 and true are equal.
    chosen = {key: categories[categories.index(value)] for key, value in entry.items()}
    return {**chosen, "categories": tuple(categories)}


def _parse_range(entry: dict[str, Any]) -> dict[str, Any]:
    if "reference" in entry:
        raise InputError("only a column with categories has a reference")
    numbers = {key: _parse_number(key, value) for key, value in entry.items()}
    dates = {isinstance(value, datetime.date) for key, value in entry.items() if key != "radius"}
    if len(dates) > 1:
        raise InputError("min, max and missing must be all dates or all numbers")
    low, high = numbers.get("min", -math.inf), numbers.get("max", math.inf)
    if low > high:
        raise InputError("min is above max; swap them")
    if not low <= numbers.get("missing", low) <= high:
        raise InputError("missing must lie between min and max")
    if numbers.get("radius", 0) < 0:
        raise InputError("radius must be 0 or more")
    return {**numbers, "date": True in dates}


def _parse_number(key: str, value: Any) -> float:
    if isinstance(value, datetime.date) and key != "radius":
        return days_since_epoch(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{key} is {value!r}; write a number or a date, without quotes")
    if not abs(value) <= LARGEST_BOUND:
        raise InputError(f"{key} must be finite and at most {LARGEST_BOUND:g} in size")
    return float(value)
