"""`where`: the rows that a private release is about. Each row is judged by its own cells."""

import datetime
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from scipy import sparse

from steadfit._data.columns import Column, Date, Number, Text
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.codes import Codes
from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.labels import match_labels, parse_number
from steadfit._data.pieces import Piece
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts
from steadfit._data.target import Target
from steadfit._fitting.limits import parse_ends
from steadfit._names import listed
from steadfit._rows import Batch
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

FORMS = (
    'Give a value, a list of values or (low, high), as in where={"sex": "F", "age": (65, None)} '
    "(--where sex=F --where age=65:)."
)


@dataclass(frozen=True)
class Condition:
    """A cell meets it if its value, which for text is its category's position, is in a range."""

    column: Column
    ranges: tuple[tuple[float, float], ...]
    codes: Codes = ()
    whole_days: bool = False  # whether a cell's time of day is ignored

    @classmethod
    def of(cls, name: str, wanted: Any, entry: ColumnFacts | None) -> "Condition":
        entry, title = entry or ColumnFacts(), f"In where, {name!r}"
        wanted = wanted if entry.categories else _as_ends(wanted)
        values = list(wanted) if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
        is_range = isinstance(wanted, tuple) and not all(isinstance(end, str) for end in wanted)
        if not is_range and (not values or any(each is None or each != each for each in values)):
            raise InputError(f"{title} has no value. {FORMS}")
        codes, texts = entry.missing_codes or (), list(map(str, values))
        are_days = all(isinstance(each, datetime.date | np.datetime64) for each in values)
        if entry.categories or not (is_range or are_days or entry.has_kind):
            known = tuple(map(str, entry.categories or dict.fromkeys(texts)))
            if is_range:
                low, high = parse_ends(title, wanted, [name], FORMS)[:, 0]
                found = [at for at, text in enumerate(known) if low <= parse_number(text) <= high]
            else:
                found = sorted(set(match_labels(texts, known).tolist()))
            if not found or found[0] < 0:
                raise InputError(
                    f"{title} cannot be {wanted!r}: the schema lists {listed(known)}. {FORMS}"
                )
            return cls(Text(name, known), tuple((at, at) for at in found), codes)
        pairs = [wanted] if is_range else [(stated_value(text),) * 2 for text in texts]
        ranges = [parse_ends(title, pair, [name], FORMS)[:, 0].tolist() for pair in pairs]
        ends = [end for pair in pairs for end in pair if end is not None]
        dated = {isinstance(end, datetime.date) for end in ends}
        column = entry.column(name) if entry.has_kind else (Date if True in dated else Number)(name)
        if dated - {isinstance(column, Date)}:
            raise InputError(f"{title} needs {column.holds}s, not {wanted!r}. {FORMS}")
        if any(high < entry.limits[0] or low > entry.limits[1] for low, high in ranges):
            raise InputError(f"{title} lies beyond the schema's min and max. Check its unit.")
        whole_days = all(type(end) is datetime.date for end in ends)
        return cls(column, tuple((low, high) for low, high in ranges), codes, whole_days)

    def narrowed(self, entry: ColumnFacts) -> ColumnFacts | None:
        """The column's entry within the subgroup. None if it has one value there."""
        if len(self.ranges) == 1 and self.ranges[0][0] == self.ranges[0][1]:
            return None
        if not entry.categories:
            return entry
        kept = tuple(entry.categories[int(at)] for at, _ in self.ranges)
        reference = entry.reference if entry.reference in kept else None
        return structs.replace(entry, categories=kept, reference=reference, missing=None)

    def holds(self, piece: Piece) -> Mask:
        values = np.floor(self._values(piece)) if self.whole_days else self._values(piece)
        for end in np.ravel(self.ranges):  # a float32 cell of 0.1 is a little more than 0.1
            if float(str(narrow := np.float32(end))) == end:
                values = np.where(values == np.float64(narrow), end, values)
        return np.isfinite(values) & np.any(
            [(low <= values) & (values <= high) for low, high in self.ranges], axis=0
        )

    def _values(self, piece: Piece) -> Floats:
        inputs, column = as_inputs(piece.X, PRIVATE), self.column
        names = names_of(piece)
        if (at := names.index(column.name)) >= inputs.shape[1]:
            cells = _named_parts(piece)[at - inputs.shape[1]]
        elif isinstance(inputs, Frame):
            encoding = Encoding.of([column], PRIVATE)
            encoding = replace(encoding, missing_codes={column.name: self.codes})
            return np.asarray(encoding.cells(inputs, PRIVATE), np.float64)[:, 0]
        else:
            cells = (inputs[:, [at]].toarray() if sparse.issparse(inputs) else inputs[:, [at]])[
                :, 0
            ]
        part = Target.of(cells, inputs.shape[0], policy=PRIVATE).without(self.codes)
        is_text = isinstance(column, Text)
        return column.values(part.cells) if is_text else part.numbers(policy=PRIVATE)

    def __str__(self) -> str:
        return f"{self.column.name!r} is {' or '.join(self._words(*ends) for ends in self.ranges)}"

    def _words(self, low: float, high: float) -> str:
        if isinstance(self.column, Text):
            return repr(self.column.categories[int(low)])
        dated = isinstance(self.column, Date)
        ends = [
            f"{word} {_moment(end) if dated else format(end, '.12g')}"
            for word, end in (("at least", low), ("at most", high))
            if math.isfinite(end)
        ]
        return ends[0].removeprefix("at least ") if low == high else " and ".join(ends) or "stated"


def _moment(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def _as_ends(wanted: Any) -> Any:
    """A pair is a range also if its numbers or dates are spelt as text, or are NumPy's."""
    if not (isinstance(wanted, tuple) and len(wanted) == 2):
        return wanted
    ends = tuple(
        stated_value(str(end)) if isinstance(end, str | np.datetime64) else end for end in wanted
    )
    return wanted if any(isinstance(end, str) for end in ends) else ends


def stated_value(text: str) -> float | datetime.date | str:
    """The number or the date that a user typed, or else the text."""
    if not math.isnan(number := parse_number(text)):
        return number
    for kind in datetime.date, datetime.datetime:
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return text


def names_of(piece: Piece) -> list[str]:
    """Of the columns of X, and then of y and the exposure, if they have names."""
    inputs = as_inputs(piece.X, PRIVATE)
    names = inputs.names if isinstance(inputs, Frame) else [f"x{n}" for n in range(inputs.shape[1])]
    return [*names, *(part.name for part in _named_parts(piece))]


def _named_parts(piece: Piece) -> list[Any]:
    parts = piece.y, piece.exposure
    return [part for part in parts if isinstance(getattr(part, "name", None), str) and part.name]


def check_where(where: Any) -> Mapping[Any, Any]:
    if not isinstance(where, Mapping | None):
        raise InputError(f"where must be a dict by column name. {FORMS}")
    return where or {}


def within(subgroup: tuple[Condition, ...], piece: Piece) -> Mask | np.bool_:
    return np.all([condition.holds(piece) for condition in subgroup], axis=0)


def encode_within(
    subgroup: tuple[Condition, ...], encode: Callable[[Piece], Batch], piece: Piece
) -> Batch:
    """The other rows stay in the table, but without a target, so no count tells of them."""
    batch = encode(piece)
    return replace(batch, y=np.where(within(subgroup, piece), batch.y, np.nan))
