"""A table whose pieces are Dask's partitions."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np
from dask.array import Array

from steadfit._data.inputs import EMPTY_TABLE
from steadfit._data.pieces.alignment import MISALIGNED, in_one_order, is_shuffled, partitions
from steadfit._data.pieces.base import Piece, Pieces, Result
from steadfit._data.pieces.order import compare_indexes, refuse_other_order
from steadfit._data.target import Target
from steadfit._notes import Notes, RowError, collecting, tell
from steadfit._rows import Batch, Dataset
from steadfit._rows.cluster import each, merged, rows_on_cluster
from steadfit.exceptions import InputError

# What a worker made of a piece, in a list that is empty if the piece was; and its notes.
Outcome = tuple[list[Any], Notes]


class ClusterPieces(Pieces):
    def __init__(self, pieces: Sequence[Any]) -> None:
        """Each piece is a Dask `Delayed` of a `Piece`, which here may have no rows."""
        self._pieces = pieces

    @classmethod
    def of(cls, X: Any, **others: Any) -> "ClusterPieces":
        """X is a Dask array or data frame. The others may be Dask's, or in memory, or None."""
        X, *rest = in_one_order([X, *others.values()])
        if isinstance(X, Array):
            X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        if all(part is None for part in rest):
            parts = partitions(X, optimise=True)
            return cls(each(Piece, range(len(parts)), parts))
        parts, names = partitions(X), list(others)

        def piece(number: int, X: Any, *values: Any) -> Piece:
            return Piece(number, X, **dict(zip(names, values, strict=True)))

        pieces = each(piece, range(len(parts)), parts, *(_alongside(c, X, parts) for c in rest))
        # Kept whole, so that a worker that is lost takes all the parts of its rows with it.
        kept = dask.persist(*pieces, optimize_graph=False)
        compared = each(lambda piece: [compare_indexes(piece.parts)], kept)
        refuse_other_order(merged(compared, operator.add))
        return cls(kept)

    @classmethod
    def loaded_by(cls, loaders: Sequence[Callable[[], Piece]]) -> "ClusterPieces":
        return cls(each(_load, [dask.delayed(load, traverse=False) for load in loaders]))

    def first(self) -> Piece:
        for lazy in each(_head, self._pieces):
            if len((piece := lazy.compute()).X):
                return piece
        raise InputError(EMPTY_TABLE)

    def reduce(
        self, measure: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        def merge_outcomes(left: Outcome, right: Outcome) -> Outcome:
            results = left[0] + right[0]
            return [merge(*results)] if len(results) == 2 else results, left[1] + right[1]

        results, notes = merged(each(_noting(measure), self._pieces), merge_outcomes)
        if not results:
            raise InputError(EMPTY_TABLE)
        tell(notes)
        return results[0]

    def rows(self, encode: Callable[[Piece], Batch], n_columns: int) -> Dataset[Batch]:
        outcomes = dask.persist(*each(_noting(encode), self._pieces))
        lengths, notes = merged(
            each(lambda outcome: ([sum(map(len, outcome[0]))], outcome[1]), outcomes),
            lambda left, right: (left[0] + right[0], left[1] + right[1]),
        )
        tell(notes)
        return rows_on_cluster(each(lambda outcome: outcome[0][0], outcomes), lengths, n_columns)


def _load(loader: Callable[[], Piece]) -> Piece:
    with collecting() as notes:
        return replace(loader(), notes=notes)


def _noting(function: Callable[[Piece], Any]) -> Callable[[Piece], Outcome]:
    def on_a_worker(piece: Piece) -> Outcome:
        with collecting() as notes:
            tell(piece.notes)
            try:
                return [function(piece)] if piece.X.shape[0] else [], notes
            except RowError as error:
                before, position, after = error.args
                raise RowError(before, position, f" of part {piece.number + 1:,}{after}") from None

    return on_a_worker


def _head(piece: Piece) -> Piece:
    def first_row(values: Any) -> Any:
        if isinstance(values, Target):
            return Target(values.values[:1], values.name)
        return (
            values if values is None or np.isscalar(values) else getattr(values, "iloc", values)[:1]
        )

    return Piece(piece.number, *map(first_row, piece.parts.values()))


def _alongside(column: Any, X: Any, parts: list[Any]) -> list[Any]:
    """One value per row, cut where X is cut."""
    if column is None or np.isscalar(column):
        return [column] * len(parts)
    if dask.is_dask_collection(column):
        if isinstance(X, Array) and isinstance(column, Array) and column.shape[0] == X.shape[0]:
            column = column.rechunk({0: X.chunks[0]})
        if column.npartitions == len(parts):
            return partitions(column)
        if is_shuffled(column):
            raise InputError(MISALIGNED)
        column = column.compute()
    lengths = merged(each(lambda part: [part.shape[0]], parts), operator.add)
    if len(column) != sum(lengths):
        raise InputError("y, weights and groups must each have one value for each row of X.")
    cuts = pairwise(accumulate(lengths, initial=0))
    slices = (getattr(column, "iloc", column)[start:end] for start, end in cuts)
    return [dask.delayed(values, traverse=False) for values in slices]
