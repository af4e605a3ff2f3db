"""A block of rows as small integers, dense or sparse, with exact linear algebra.

The two forms give the same numbers. Where BLAS is used, every term and partial sum is a whole
number below 2⁵³, so that the order of its operations cannot matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from steadfit._kernels import integer_loops, row_loops
from steadfit._kernels.integer_loops import LARGEST_CELL, Int16s, Multipliers
from steadfit._types import Floats, Integers, Matrix

# Floating-point copies are made a few rows at a time.
CELLS_PER_SLICE = 2**17
MOST_ROWS_PER_SLICE = 2**13


@dataclass(frozen=True)
class DenseTable:
    columns: Int16s
    largest: int  # no cell is larger in size

    def take(self, columns: Integers) -> "DenseTable":
        return DenseTable(self.columns[columns], self.largest)

    def column(self, index: int) -> Int16s:
        return self.columns[index]

    def histograms(self, bins: Integers, weights: Integers) -> Integers:
        """Per column, the rows' weights by bin. `bins` rises with the size of a cell."""
        totals = np.zeros((len(self.columns), bins[-1] + 1), np.int64)
        for of_column, cells in zip(totals, self.columns, strict=True):
            np.add.at(of_column, bins[np.abs(cells)], weights)
        return totals

    def absolute(self) -> "DenseTable":
        return DenseTable(np.abs(self.columns), self.largest)

    def row_products(self, weights: Multipliers) -> Integers:
        """weights @ table.T"""
        products = np.zeros((len(weights), self.columns.shape[1]), np.int64)
        for of_output, totals in zip(weights, products, strict=True):
            integer_loops.add_products(self.columns, of_output, totals)
        return products

    def weighted_sums(self, multipliers: Multipliers) -> Integers:
        """multipliers.T @ table"""
        most = int(np.abs(multipliers).max(initial=0))
        short = self.largest < 2**12 and most < 2**11
        sums = np.empty((multipliers.shape[1], len(self.columns)), np.int64)
        for of_output, totals in zip(multipliers.T, sums, strict=True):
            if short:
                integer_loops.short_weighted_sums(self.columns, of_output.astype(np.int16), totals)
            else:
                integer_loops.weighted_sums(self.columns, of_output.astype(np.int32), totals)
        return sums

    def squared_lengths(self) -> Integers:
        squares = np.zeros(self.columns.shape[1], np.int64)
        integer_loops.add_squares(self.columns, squares)
        return squares

    def lengths_in(self, basis: Floats) -> Floats:
        """‖row @ basis‖, for a basis of whole numbers whose columns add up to at most 2³⁶."""
        pieces = (self.columns[:, rows].astype(np.float64) for rows in self._row_slices())
        return np.concatenate([row_loops.lengths(piece.T @ basis) for piece in pieces])

    def gram(self, multipliers: Integers) -> Integers:
        """Σ multiplier·row·rowᵀ, where no multiplier·‖row‖² is over 2⁴⁰."""
        total = np.zeros((len(self.columns),) * 2, np.int64)
        for rows in self._row_slices():
            piece = self.columns[:, rows].astype(np.float64)
            weights, most = multipliers[rows], multipliers[rows].max(initial=0)
            # Most rows share the largest multiplier, and their symmetric product costs half.
            shortened = np.flatnonzero(weights != most)
            others, piece[:, shortened] = piece[:, shortened], 0
            total += (piece @ piece.T).astype(np.int64) * most
            total += ((others * weights[shortened]) @ others.T).astype(np.int64)
        return total

    def recoded(self, codes: Int16s) -> "DenseTable":
        """Use up this table to make one with codes[cell + LARGEST_CELL] for each cell."""
        integer_loops.recode(self.columns.reshape(-1), codes)
        return DenseTable(self.columns, int(codes.max()))

    def sums_by_code(self, multipliers: Multipliers, n_codes: int) -> Integers:
        """For each column and code, the total of the multipliers of the rows that hold it."""
        sums = np.zeros((len(self.columns), n_codes), np.int64)
        integer_loops.sums_by_code(self.columns, np.ascontiguousarray(multipliers), sums)
        return sums

    def _row_slices(self) -> Iterator[slice]:
        return _slices(*self.columns.T.shape, fewest=1024)


@dataclass(frozen=True)
class SparseTable:
    """Each row is `base`, which is what a row of zeros becomes, plus its row of `changes`."""

    base: Integers
    changes: Matrix

    def take(self, columns: Integers) -> "SparseTable":
        return SparseTable(self.base[columns], self.changes[:, columns])

    def column(self, index: int) -> Integers:
        return self.changes[:, [index]].toarray()[:, 0] + self.base[index]

    def histograms(self, bins: Integers, weights: Integers) -> Integers:
        totals, at = np.zeros((len(self.base), bins[-1] + 1), np.int64), self.changes.indices
        of_changes = np.repeat(weights, np.diff(self.changes.indptr))
        np.add.at(totals, (at, bins[np.abs(self.base[at] + self.changes.data)]), of_changes)
        totals[np.arange(len(totals)), bins[np.abs(self.base)]] += weights.sum() - totals.sum(
            axis=1
        )
        return totals

    def absolute(self) -> "SparseTable":
        base = self.base[self.changes.indices]
        changes = np.abs(base + self.changes.data) - np.abs(base)
        return SparseTable(np.abs(self.base), _with_data(self.changes, changes))

    def row_products(self, weights: Multipliers) -> Integers:
        return np.ascontiguousarray((self.changes @ weights.T + weights @ self.base).T)

    def weighted_sums(self, multipliers: Multipliers) -> Integers:
        totals = multipliers.sum(axis=0, dtype=np.int64)
        return multipliers.T @ self.changes + np.outer(totals, self.base)

    def squared_lengths(self) -> Integers:
        data, base = self.changes.data, self.base[self.changes.indices]
        growth = _with_data(self.changes, data * (data + 2 * base))
        return growth.sum(axis=1) + self.base @ self.base

    def lengths_in(self, basis: Floats) -> Floats:
        base, slices = self.base @ basis, _slices(*self.changes.shape, fewest=256)
        return np.concatenate([row_loops.lengths(self.changes[at] @ basis + base) for at in slices])

    def gram(self, multipliers: Integers) -> Integers:
        weighted = self.changes.multiply(multipliers[:, None])
        cross = np.outer(multipliers @ self.changes, self.base)
        constant = multipliers.sum() * np.outer(self.base, self.base)
        return (weighted.T @ self.changes).toarray() + cross + cross.T + constant

    def recoded(self, codes: Int16s) -> "SparseTable":
        columns, base = self.changes.indices, codes[self.base + LARGEST_CELL].astype(np.int64)
        changes = codes[self.base[columns] + self.changes.data + LARGEST_CELL] - base[columns]
        return SparseTable(base, _with_data(self.changes, changes))

    def sums_by_code(self, multipliers: Multipliers, n_codes: int) -> Integers:
        sums = np.zeros((len(self.base), n_codes), np.int64)
        columns, starts = self.changes.indices, np.arange(0, sums.size, n_codes) + self.base
        stored = multipliers.astype(np.int64).repeat(np.diff(self.changes.indptr))
        np.add.at(sums.reshape(-1), starts[columns] + self.changes.data, stored)
        sums.reshape(-1)[starts] += multipliers.sum(dtype=np.int64) - sums.sum(axis=1)
        return sums


IntegerTable: TypeAlias = DenseTable | SparseTable


def round_table(X: Matrix, columns: Integers, grid: Floats, constant: int) -> IntegerTable:
    """A column of `constant`, then X's `columns` as cells: see `integer_loops.round_cells`."""
    whole = len(columns) == X.shape[1] and (columns == np.arange(len(columns))).all()
    if sparse.issparse(X):
        X, whole = X if whole else X[:, columns], True
        if 4 * X.nnz < X.shape[0] * X.shape[1]:
            return _round_sparse(X, grid, constant)
        X = X.toarray()
    cells = np.empty((len(columns) + 1, len(X)), np.int16)
    cells[0], strip = constant, np.empty((integer_loops.STRIP, len(columns)), np.int16)
    for rows in _slices(*cells.T.shape, fewest=integer_loops.STRIP):
        values = np.ascontiguousarray(X[rows] if whole else X[rows][:, columns])
        integer_loops.round_cells(values, grid, cells[1:], rows.start, strip)
    return DenseTable(cells, int(np.abs(grid[[0, 3, 4]]).max(initial=max(constant, 1))))


def _round_sparse(X: Matrix, grid: Floats, constant: int) -> SparseTable:
    def round_row(values: Floats, grid: Floats) -> Int16s:
        cells = np.empty((len(values), 1), np.int16)
        integer_loops.round_cells(np.array([values], np.float64), grid, cells, 0, cells.T.copy())
        return cells[:, 0]

    base = np.append(constant, round_row(np.zeros(X.shape[1]), grid)).astype(np.int64)
    columns = X.indices + 1
    changes = round_row(X.data, grid.take(X.indices, axis=1)) - base[columns]
    shape = X.shape[0], len(base)
    return SparseTable(base, sparse.csr_array((changes, columns, X.indptr), shape))


def _with_data(matrix: Matrix, data: Integers) -> Matrix:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _slices(n_rows: int, width: int, *, fewest: int) -> Iterator[slice]:
    size = min(max(CELLS_PER_SLICE // width, fewest), MOST_ROWS_PER_SLICE)
    return (slice(start, start + size) for start in range(0, max(n_rows, 1), size))
