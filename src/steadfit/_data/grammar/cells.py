"""A column before it is read, with the costly views of it that deciding and converting share."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar import dates, numbers
from steadfit._data.grammar.centuries import ANY_YEAR, Years
from steadfit._data.grammar.spelling import MISSING, PADDING, as_mask, blanked
from steadfit._data.grammar.storage import TICKS_PER_SECOND, Kind, spelt, unpacked
from steadfit._types import Floats, Integers, Mask

_MISSING = pa.array(sorted(MISSING))


@dataclass(frozen=True)
class Distinct:
    """Each different text of a column once, so that slow rules run on few values."""

    texts: pa.Array  # without padding; "" for an empty cell
    codes: Integers  # row i holds texts[codes[i]]

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def missing(self) -> Mask:
        return as_mask(pc.is_in(pc.utf8_lower(self.texts), _MISSING))


class Reading(msgspec.Struct, frozen=True):
    """All that was decided about one column. With it, each cell is read on its own."""

    kind: Kind
    decimal: str | None = None  # None if no cell has shown one, and then the point is taken
    unit: str | None = None  # the one currency or unit allowed; None allows any
    date_order: str | None = None
    long: bool = False  # whole numbers, with more digits than a float holds
    years: Years = ANY_YEAR
    short_years: frozenset[int] = frozenset()  # those that were written with two digits


class Cells:
    """One column of a file or a data frame.

    `kind` is what its type or its reader states; None for text, which may spell anything.
    `stored` has the cells that a workbook or Python holds as numbers, to which no mark applies.
    """

    reading: Reading | None = None  # how it was read, if it has been

    def __init__(
        self,
        values: pa.Array | pa.ChunkedArray,
        stored: pa.ChunkedArray | None = None,
        kind: Kind | None = None,
    ) -> None:
        chunked = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
        self.values, declared = unpacked(chunked)
        self.stored, self.kind = stored, kind or declared

    def filter(self, keep: pa.Array) -> "Cells":
        stored = None if self.stored is None else self.stored.filter(keep)
        return Cells(self.values.filter(keep), stored, self.kind)

    def text_at(self, row: int) -> str:
        value = self.values[row].as_py()
        return "" if value is None else str(value).strip(PADDING)

    def floats(self) -> Floats:
        """Numbers, yes as 1, or dates as days since the start of 1970 in UTC. NaN is a gap."""
        values, ticks_per_day = self.values, None
        if self.kind == "date":
            unit = values.type.unit if pa.types.is_timestamp(values.type) else "s"
            ticks_per_day = 86_400 * TICKS_PER_SECOND[unit]
            values = values.cast(pa.timestamp(unit), safe=False).cast(pa.int64())
        floats = np.asarray(numbers.as_float64(values).fill_null(np.nan))
        return floats / ticks_per_day if ticks_per_day else floats

    @property
    def as_text(self) -> "Cells":
        """The same column as a CSV file would hold it."""
        return self if self.values.type == pa.string() else self._spelt

    @cached_property
    def _spelt(self) -> "Cells":
        return Cells(spelt(self.values))

    @property
    def written(self) -> "Cells":
        """Without the cells that are stored as numbers."""
        return self if self.stored is None else self._without_stored

    @cached_property
    def _without_stored(self) -> "Cells":
        return Cells(blanked(self.values, pc.is_valid(self.stored)))

    @cached_property
    def trimmed(self) -> pa.ChunkedArray:
        return pc.utf8_trim(self.values, PADDING)

    @cached_property
    def distinct(self) -> Distinct:
        encoded = self.as_text.values.dictionary_encode(null_encoding="encode").combine_chunks()
        texts = pc.utf8_trim(encoded.dictionary.fill_null(""), PADDING)
        return Distinct(texts, encoded.indices.to_numpy())

    @cached_property
    def plain(self) -> numbers.Plain | None:
        return None if self._starts_with_a_word else numbers.read_plain(self.values)

    @cached_property
    def parts(self) -> numbers.Parts:
        return numbers.take_apart(self.distinct.texts)

    @cached_property
    def iso_dates(self) -> pa.ChunkedArray | None:
        return None if self._starts_with_a_word else dates.read_iso(self.values)

    @cached_property
    def first(self) -> str:
        return self.text_at(0) if len(self.values) else ""

    @property
    def _starts_with_a_word(self) -> bool:
        """A quick way to spare a wide table of text five failed casts in each column."""
        return self.first[:1].isalpha() and self.first.lower() not in MISSING
