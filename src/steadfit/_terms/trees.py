"""The term of a sum of decision trees, which may read any of the inputs together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from steadfit._data.columns import Column
from steadfit._data.inputs import chunks
from steadfit._terms.base import Effect, Term
from steadfit._types import Floats, Integers, Matrix
from steadfit.exceptions import InputError


class Bins(NamedTuple):
    """The *states* of one input: a bin up to each cut, one beyond them, and last the empty cell."""

    cuts: Floats  # ascending; a cell that equals one lies below it
    takes_blank: bool = True
    narrow: bool = False  # whether the table holds it as float32

    @classmethod
    def of_levels(cls, count: int) -> Self:
        return cls(np.arange(0.5, count - 1, dtype=np.float64), takes_blank=False)

    def states(self, cells: Floats) -> Integers:
        return self.cuts.searchsorted(cells) + np.isnan(cells)


class Nodes(NamedTuple):
    """Arrays with an entry for each node of all the trees."""

    place: Integers  # of the input that it splits, or -1 for a leaf
    cut: Integers  # the last bin that goes left
    table: Integers  # or, unless it is -1, where in `tables` each state's side is listed
    blank: Integers  # the side of an empty cell: 0 is left, and 1 right
    left: Integers
    right: Integers


@dataclass(frozen=True, eq=False)
class Trees(Term):
    """It reads every input, and is its model's only term. `weights` has a column for each node."""

    kind = "trees"

    bins: Sequence[Bins]
    nodes: Nodes
    roots: Integers  # each tree's first node, which its others follow
    tables: Any
    divisor: float = 1.0  # of a forest's sum; dividing last keeps a tied vote tied

    @cached_property
    def starts(self) -> Integers:
        """The kernels number the states through all inputs. This has each one's first."""
        return np.cumsum([0, *(len(each.cuts) + 2 for each in self.bins)])

    @cached_property
    def packed(self) -> Any:
        """The nodes as the kernels read them."""
        nodes = self.nodes._replace(cut=self.nodes.cut + self.starts[self.nodes.place])
        return np.ascontiguousarray(np.transpose(nodes), np.int32)

    @cached_property
    def sizes(self) -> Floats:
        """The largest leaf of each tree, for each score."""
        return np.maximum.reduceat(np.abs(self.weights), self.roots, axis=1) / self.divisor

    @cached_property
    def solved(self) -> dict[Any, Any]:
        """Where its adversaries keep what they have found, since a search is dear."""
        return {}

    def states(self, own: Floats) -> Integers:
        found = [each.states(cells) for each, cells in zip(self.bins, own.T, strict=True)]
        return np.column_stack(found) + self.starts[:-1]

    def value(self, own: Floats) -> Floats:
        from steadfit._kernels.tree_walks import totals  # other terms predict without numba

        points = np.ascontiguousarray(self.states(own))
        sums = [
            totals(self.packed, values, self.roots[sizes > 0], self.starts, self.tables, points)
            for values, sizes in zip(np.ascontiguousarray(self.weights), self.sizes, strict=True)
        ]
        return np.column_stack(sums) / self.divisor

    def score(self, cells: Matrix) -> Floats:
        parts = chunks(*cells.shape)  # a sparse table is made dense
        return np.concatenate([self.value(self.own(cells[rows])) for rows in parts])

    def magnitude(self, cells: Matrix) -> Floats:
        return self.sizes.sum(axis=1)

    @property
    def n_summands(self) -> Integers:
        return np.count_nonzero(self.sizes, axis=1)

    def turns(self, place: int) -> Floats:
        return self.bins[place].cuts

    def counts_as(self, place: int) -> Floats | None:
        return None if self.bins[place].takes_blank else np.full(1, np.nan)

    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        """An input's influence is its number of splits."""
        counts = np.bincount(self.nodes.place + 1, minlength=len(self.inputs) + 1)[1:].tolist()
        whole = np.array([-np.inf, np.inf])
        return [
            Effect(self, at, at, columns[at].name, n, None, whole) for at, n in enumerate(counts)
        ]

    def expression(self) -> NoReturn:
        raise InputError("Trees cannot be exported. Use the library that fitted them.")

    def check(self, columns: Sequence[Column]) -> NoReturn:
        raise ValueError("no model file holds trees")


def trees_among(terms: Sequence[Term]) -> Trees | None:
    return terms[-1] if isinstance(terms[-1], Trees) else None
