"""What a caller says about a file."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from steadfit._data.grammar.centuries import Years
from steadfit._data.grammar.codes import Codes, CodesByColumn, as_codes, combined
from steadfit._data.grammar.origin import as_flag, as_keyword
from steadfit._data.grammar.read import Hint
from steadfit._data.policy import ORDINARY, Policy
from steadfit._names import by_name
from steadfit.exceptions import InputError

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field settles one ambiguity, and is the command-line flag of the same name."""

    separator: str | None = None  # one character, or "tab" or "space"
    decimal: str | None = None  # "." or ","
    encoding: str | None = None  # any name that Python knows
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    sheet: str | None = None  # a worksheet's name
    header_row: int | None = None  # the line that holds the column names, from 1
    row_names: bool | None = None  # whether a row's one cell too many is its first, as in R
    missing: Codes = ()  # cells that mean "no value", in any column

    spelt = staticmethod(as_flag)  # an option and its value, for a message

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", as_codes(self.missing, self.spelt("missing")))
        for name, (takes, is_valid) in _TAKES.items():
            if (value := getattr(self, name)) is not None and not is_valid(value):
                raise InputError(f"{self.spelt(name)} takes {takes}, not {value!r}.")

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` stands for."""
        return self.separator and SEPARATOR_NAMES.get(self.separator, self.separator)


class Keywords(ReadOptions):
    """The same options, given in Python."""

    spelt = staticmethod(as_keyword)


def _is_separator(name: Any) -> bool:
    mark = SEPARATOR_NAMES.get(name, name) if isinstance(name, str) else ""
    return len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'


def _is_encoding(name: Any) -> bool:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


_TAKES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "separator": ("one ASCII character or 'tab'", _is_separator),
    "decimal": ("'.' or ','", lambda mark: mark in (".", ",")),
    "encoding": ("a name such as utf-8 or cp1252", _is_encoding),
    "date_order": ("dmy, mdy or ymd", lambda order: order in ("dmy", "mdy", "ymd")),
    "sheet": ("text", lambda name: isinstance(name, str)),
    "header_row": ("a whole number from 1", lambda row: isinstance(row, Integral) and int(row) > 0),
    "row_names": ("True or False", lambda answer: isinstance(answer, bool)),
}


@dataclass(frozen=True)
class Request:
    """What to read from a file, and how."""

    options: ReadOptions
    # The columns to read, under these names; None for all. One without a kind gets it from its
    # cells, and an absent one is left out.
    wanted: Mapping[str, Hint | None] | None = None
    drop: Collection[str] | None = None  # never looked at; None if the command has no --drop
    # For private fits: a bad cell becomes null, and no row changes how another is read.
    policy: Policy = ORDINARY
    hints: Mapping[str, Hint] = field(default_factory=dict)  # kinds for columns that may be there
    also: Callable[[str], bool] | None = None  # picks by name some more columns, to come as text
    keep_rest: bool = False  # whether the columns not asked for come too, as text
    keep_padding: bool = False  # of text, so that a fit can record how its labels were written
    # The labels that a model or a schema knows in each column. A row with one is no total.
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)
    row_for_row: bool = False  # whether the output is to be laid beside the file's rows
    by_position: bool = False  # whether names go unchecked, so that a missing header would too

    # What a model or a schema says of some columns: their codes for a gap, and their years.
    codes: CodesByColumn = field(default_factory=dict)
    years: Mapping[str, Years] = field(default_factory=dict)

    def codes_of(self, names: Sequence[str]) -> dict[str, Codes]:
        """Their own codes and the option's. Columns that are only passed along have none."""
        own, everywhere = by_name(self.codes, names), self.options.missing
        read = names if self.wanted is None else by_name(self.wanted, names)
        return {
            name: combined(everywhere, own.get(name)) for name in read if everywhere or name in own
        }

    @property
    def header_decides(self) -> bool:
        """Whether the layout must follow from the header alone, as in a private fit."""
        return self.policy.private and self.wanted is not None
