"""What an estimator may ask of a table that it cannot hold at once."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from steadfit._notes import Notes
from steadfit._rows import Batch, Dataset

Result = TypeVar("Result")


@dataclass(frozen=True)
class Piece:
    """Some rows as the user gave them, at least one. A part may be None, or one for all rows."""

    number: int
    X: Any
    y: Any = None
    weight: Any = None
    group: Any = None
    exposure: Any = None
    time: Any = None
    notes: Notes = field(default_factory=Counter)  # made where it was loaded, and not yet said

    @property
    def parts(self) -> dict[str, Any]:
        """By name, all that has an entry for each row."""
        return {key: part for key, part in vars(self).items() if key not in ("number", "notes")}


class Pieces(ABC):
    """Each method is one pass. Notes made during it are said once, with their counts added up."""

    # How many cells a sample of the rows may have.
    sample_cells = 2_000_000

    @abstractmethod
    def first(self) -> Piece:
        """The first rows, which show the columns' names and types."""

    @abstractmethod
    def reduce(
        self, measure: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Measure every piece, and merge the results in order."""

    @abstractmethod
    def rows(self, encode: Callable[[Piece], Batch], n_columns: int) -> Dataset[Batch]:
        """Encode every piece once, and keep the blocks for many passes."""

    def map(self, measure: Callable[[Piece], Result]) -> list[Result]:
        return self.reduce(lambda piece: [measure(piece)], list.__add__)
