"""Where some cells come from, and what the user has said of how they are written."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.centuries import Years
from steadfit._data.grammar.codes import CodesByColumn
from steadfit._data.grammar.spelling import shown
from steadfit._data.policy import Policy


def as_flag(name: str, value: object = None) -> str:
    """An option as the command takes it: --date-order dmy."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return flag
    if isinstance(value, bool):
        return f"{flag} {'yes' if value else 'no'}"
    if isinstance(value, list):
        return " ".join(as_flag(name, each) for each in value)
    text = str(value)
    is_word = text.isprintable() and re.search(r"\w", text)
    return f"{flag} {shlex.quote(text) if is_word else repr(text)}"


def as_keyword(name: str, value: object = None) -> str:
    """An option as Python takes it: date_order='dmy'."""
    return name if value is None else f"{name}={value!r}"


@dataclass(frozen=True)
class Origin:
    """By default a data frame, for which there are no options to point to."""

    policy: Policy
    is_file: bool = False
    place: Callable[[int], str] = lambda row: f"Row {row + 1:,}"
    could_be_header: Callable[[int], bool] = lambda row: False
    can_drop: bool = False  # whether the command has --drop
    option: Callable[..., str] = as_keyword  # how messages spell an option
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    # By column, the mark or order of its earlier cells, for when these leave it in doubt.
    usual: Mapping[str, str | None] = field(default_factory=dict)
    codes: CodesByColumn = field(default_factory=dict)
    years: Mapping[str, Years] = field(default_factory=dict)

    def cite(self, name: str, cells: Cells, row: int) -> str:
        return f"{self.place(row)}, column {name!r}: {shown(cells.text_at(row))}"
