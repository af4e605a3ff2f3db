"""The kinds of input column, and the numbers that each one turns into."""

from typing import ClassVar

import msgspec
import numpy as np

from steadfit._arrays import LARGEST
from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.storage import Kind
from steadfit._data.labels import labels, match_labels
from steadfit._types import Floats


class _Named(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    name: str

    holds: ClassVar[Kind] = "text"
    # Whether a radius can move it.
    continuous: ClassVar[bool] = False
    largest: ClassVar[float] = LARGEST  # in size, of the values that can be shown

    @property
    def features(self) -> list[str]:
        """The names of the encoded columns."""
        return [self.name]

    @property
    def convention(self) -> str | None:
        """The decimal mark or the order of dates that settles a data frame's cells in doubt."""
        return None

    def takes_as_stored(self, cells: Cells) -> bool:
        """Whether `values` can do without the grammar."""
        return cells.kind == self.holds or (cells.kind, self.holds) == ("boolean", "number")

    def values(self, cells: Cells) -> Floats:
        """One number for each cell, and NaN where it has no value."""
        return cells.floats()


class _Quantity(_Named, frozen=True, omit_defaults=True):
    # The least and greatest training value or, in a private model, the public bounds.
    extent: tuple[float, float] | None = None

    continuous: ClassVar[bool] = True


class Number(_Quantity, frozen=True):
    # How the training cells were written, if they were text.
    unit: str | None = None
    decimal: str | None = None

    holds: ClassVar[Kind] = "number"

    @property
    def convention(self) -> str | None:
        return self.decimal


class Boolean(_Named, frozen=True):
    """Yes is 1 and no is 0."""

    holds: ClassVar[Kind] = "boolean"


class Date(_Quantity, frozen=True):
    """Days since the start of 1970."""

    order: str | None = None

    holds: ClassVar[Kind] = "date"
    largest: ClassVar[float] = 1e8  # in the year 275,000: timestamps in microseconds end soon after

    @property
    def convention(self) -> str | None:
        return self.order


class Text(_Named, frozen=True):
    """One indicator per category. The category None stands for an empty cell."""

    categories: tuple[str | None, ...]
    missing: str | None = None  # the category that an empty cell stands for
    # Other ways in which training rows wrote a category, for exports. A private fit has none.
    spellings: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET

    @property
    def features(self) -> list[str]:
        empty = "" if "(empty)" in self.categories else "(empty)"
        return [f"{self.name}={category or empty}" for category in self.categories]

    @property
    def empty(self) -> float:
        """What `values` makes of an empty cell."""
        (position,) = match_labels([self.missing], self.categories)
        return np.nan if position < 0 else float(position)

    def takes_as_stored(self, cells: Cells) -> bool:
        return True

    def values(self, cells: Cells) -> Floats:
        """Each cell's position among the categories; else -1, or NaN if it is empty."""
        distinct, codes = labels(cells)
        positions = match_labels([label or self.missing for label in distinct], self.categories)
        empty = np.array([label is None for label in distinct], bool)
        return np.where((positions < 0) & empty, np.nan, positions)[codes]


class Unused(_Named, frozen=True):
    """A column that the fit saw and left out. It need not be there at prediction."""

    @property
    def features(self) -> list[str]:
        return []


Column = Number | Boolean | Date | Text | Unused
