"""What a solver may ask of a table, wherever that table is kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import sparse

from steadfit._types import Floats, Integers, Mask, Matrix

Part = TypeVar("Part")
Derived = TypeVar("Derived")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Batch:
    """Some rows of a table. The arrays may be views of the user's own: never write to them.

    Every field has one entry per row, or is None, so a row's parts cannot come apart.
    """

    X: Matrix
    y: Floats
    weight: Floats
    index: Integers  # each row's position in the whole table
    group: Integers | None = None  # a key for whose row it is
    offset: Floats | None = None  # added to the score, as the log of an exposure is
    time: Floats | None = None  # when it was taken

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: slice | Mask | Integers) -> "Batch":
        parts = (getattr(self, field.name) for field in fields(Batch))
        taken: list[Any] = [part if part is None else part[rows] for part in parts]
        return Batch(*taken)

    def packed(self, first: int) -> "Batch":
        """In one stretch of memory, to be kept, with the rows numbered from `first`."""
        X = self.X if sparse.issparse(self.X) or self.X.flags.forc else np.array(self.X, order="K")
        return replace(self, X=X, index=np.arange(first, first + len(self)))

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        parts = ([getattr(batch, field.name) for batch in batches] for field in fields(Batch))
        return Batch(*map(_stacked, parts))


def _stacked(parts: list[Any]) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    return (
        sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    )


def add(left: Any, right: Any) -> Any:
    """Add numbers or arrays, join lists, and do so field by field in (named) tuples."""
    if not isinstance(left, tuple):
        return left + right
    sums = [add(a, b) for a, b in zip(left, right, strict=True)]
    return type(left)(*sums) if hasattr(left, "_fields") else tuple(sums)


class Dataset(ABC, Generic[Part]):
    """A table in parts. The functions handed to it must be pure: they may run anywhere, twice."""

    n_rows: int
    n_columns: int
    _parts: Sequence[Any]

    @abstractmethod
    def reduce(
        self, measure: Callable[[Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """One pass: measure every part, and merge the results in the order of the rows."""

    @abstractmethod
    def derive(self, convert: Callable[[Part], Derived]) -> "Dataset[Derived]":
        """The same rows in another form, kept where there is room and else made anew each pass."""

    def sum(self, measure: Callable[[Part], Result]) -> Result:
        """One pass: the total of `measure` over the parts, by the rules of `add`."""
        return self.reduce(measure, add)

    def where(self: "Dataset[Batch]", holds: Callable[[Batch], Mask]) -> "Dataset[Batch]":
        """Some of the rows, without the parts that have none of them."""
        kept = self.derive(lambda batch: batch.take(holds(batch)))
        lengths = kept.sum(lambda batch: [len(batch)])
        kept._parts, kept.n_rows = list(compress(kept._parts, lengths)), sum(lengths)
        return kept

    def collect(self, pick: Callable[[Part], Batch]) -> Batch:
        """One pass: the few rows that `pick` takes from each part, as one block."""
        return Batch.join(self.sum(lambda part: [pick(part)]))
