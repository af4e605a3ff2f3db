"""What a model, an adversary, a report, an export and a file may ask of a term.

A term reads *cells*: a matrix with one column for each input. NaN is an empty cell. A category is
its position among the column's categories, or -1 if it is none of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from steadfit._arrays import LARGEST, from_lists, require, to_lists
from steadfit._data.columns import Column
from steadfit._terms.expr import Expr
from steadfit._types import Floats, Integers, Matrix


class Effect(NamedTuple):
    """One row of a model's table: a line, a level or a curve."""

    term: "Term"
    at: int  # its position within the term
    place: int  # of its input among the cells
    name: str
    influence: float  # how much it sways the scores, in a unit that all effects share
    coefficient: Floats | None  # one for each score; None if no number says it
    clip: Floats  # the least and the greatest value that it reads


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """Every field is an array or None, and is stored under its name."""

    kind: ClassVar[str]

    inputs: Integers  # its places among the cells
    weights: Floats  # one row for each score, which is linear in them

    @abstractmethod
    def value(self, own: Floats) -> Floats:
        """What its own cells add to each score, as rows × scores."""

    @abstractmethod
    def expression(self) -> Expr:
        """The same, for the exports to print."""

    @abstractmethod
    def turns(self, place: int) -> Floats:
        """The cells of one input between which it is straight; of a category, all of them."""

    @abstractmethod
    def counts_as(self, place: int) -> Floats | None:
        """What an empty cell is taken for, NaN if it is refused, or None if it has a weight."""

    @abstractmethod
    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        """`columns` has the column at each place."""

    @abstractmethod
    def check(self, columns: Sequence[Column]) -> None:
        """Raises ValueError unless its fields fit each other, and those columns."""

    def score(self, cells: Matrix) -> Floats:
        return self.value(self.own(cells))

    def own(self, cells: Matrix) -> Floats:
        """Its own columns, dense. Read only: it may be a view."""
        return columns_of(cells, self.inputs)

    def magnitude(self, cells: Matrix) -> Floats:
        """A bound on the sum of the sizes of what `score` adds up."""
        return np.abs(self.weights).max(axis=1)

    @property
    def n_summands(self) -> Integers | int:
        """How many roundings its sum takes, for each score. Those of lines are counted apart."""
        return 1

    def along(self, direction: Floats) -> Self:
        """Its part of the one score direction · scores."""
        return replace(self, weights=(direction @ self.weights)[None])

    @property
    def coefficients(self) -> Floats:
        """Its part of `coef_`, one row for each score."""
        return self.weights

    def with_coefficients(self, coefficients: Floats) -> Self:
        return replace(self, weights=coefficients)

    @property
    def coefficient_places(self) -> Integers:
        """The input beside which each coefficient stands in `coef_`."""
        return np.full(self.coefficients.shape[1], self.inputs[0])

    def coefficient_names(self, columns: Sequence[Column]) -> list[str]:
        return [effect.name for effect in self.effects(columns)]

    def clips_by_place(self) -> tuple[Integers, Floats]:
        """Its part of `input_range_`: the input of each encoded column, and its two ends."""
        return self.inputs[:0], np.zeros((2, 0))

    def importances(self, columns: Sequence[Column]) -> Floats:
        """How much each of its inputs sways the scores through it."""
        return np.array([effect.influence for effect in self.effects(columns)])

    def stored(self) -> dict[str, Any]:
        arrays = {field.name: to_lists(getattr(self, field.name)) for field in fields(self)}
        return {"kind": self.kind, **{name: a for name, a in arrays.items() if a is not None}}

    @classmethod
    def from_stored(cls, stored: dict[str, Any], columns: Sequence[Column], n_scores: int) -> Self:
        """Raises ValueError if it is damaged."""
        arrays: dict[str, Any] = {k: from_lists(v) for k, v in stored.items() if k != "kind"}
        inputs = arrays.pop("inputs", np.zeros(()))
        require(inputs.ndim == 1 and np.isin(inputs, range(len(columns))).all(), "inputs")
        require(len(np.unique(inputs)) == len(inputs), "inputs")
        needed = {field.name for field in fields(cls) if field.default is not None} - {"inputs"}
        require(needed <= arrays.keys() <= {field.name for field in fields(cls)}, "terms")
        term = cls(inputs.astype(np.int64), **arrays)
        require(term.weights.ndim == 2 and len(term.weights) == n_scores, "weights")
        with np.errstate(over="ignore", invalid="ignore"):
            require(np.abs(term.weights).sum() < LARGEST, "weights")
            term.check(columns)
        return term


def columns_of(cells: Matrix, places: Integers) -> Floats:
    """Dense, and read only: it may be a view."""
    whole = len(places) == cells.shape[1] and (places[1:] > places[:-1]).all()
    part = cells if whole else cells[:, places]
    return np.asarray(part.toarray() if sparse.issparse(part) else part, dtype=np.float64)
