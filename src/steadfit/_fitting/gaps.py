"""Empty cells in the columns that bend, for what can only take numbers."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from steadfit._data.gaps import filled_in
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats


def count_known(rows: Dataset[Batch], columns: list[int]) -> tuple[Floats, Floats]:
    """The sum and the number of the cells of each of these columns that are not empty."""

    def measure(batch: Batch) -> tuple[Floats, Floats]:
        cells = batch.X[:, columns]
        cells = cells.toarray() if sparse.issparse(cells) else cells
        return np.nansum(cells, axis=0, dtype=np.float64), (~np.isnan(cells)).sum(axis=0)

    return rows.sum(measure)


def complete_extents(rows: Dataset[Batch], columns: list[int]) -> Floats:
    """The least and greatest cell of those of these columns that have no gap; elsewhere NaN."""

    def measure(batch: Batch) -> Floats:
        cells = batch.X[:, columns]
        cells = cells.toarray() if sparse.issparse(cells) else cells
        return np.array([(-cells).max(axis=0, initial=-np.inf), cells.max(axis=0, initial=-np.inf)])

    extents = np.full((2, rows.n_columns), np.nan)
    extents[:, columns] = rows.reduce(measure, lambda a, b: np.maximum(a, b)) * np.c_[[-1, 1]]
    return extents


def without_gaps(rows: Dataset[Batch], columns: list[int]) -> Dataset[Batch]:
    """The rows, with each empty cell of these columns at the mean of the others."""
    if not columns:
        return rows
    sums, counts = count_known(rows, columns)
    if (counts == rows.n_rows).all():
        return rows
    means = np.full(rows.n_columns, np.nan)
    means[columns] = sums / np.maximum(counts, 1)

    return rows.derive(lambda batch: replace(batch, X=filled_in(batch.X, means)))
