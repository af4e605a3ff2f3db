"""Columns that are constant but for the rounding of single precision."""

from collections.abc import Callable

import numpy as np

from steadfit._design.linalg import dense_columns
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers

# Four steps of a float32, as a share of its value.
SINGLE_ROUNDING = 2.0**-21
# Rounding leaves few values. A fine reading on a large offset has more, or steps of a day.
MOST_VALUES, LEAST_STEP = 5, 1e-2


def rounded_constants(
    rows: Dataset[Batch], columns: Integers, read: Callable[[Batch], Batch] = lambda b: b
) -> Integers:
    """Those of `columns` that hold only 0.3 and 0.30000001, say, in whatever type they came."""
    if not len(columns):
        return columns

    def measure(batch: Batch) -> list[Floats]:
        batch = read(batch)
        cells = dense_columns(batch.X, columns)[batch.weight > 0].astype(np.float64)
        return [np.unique(each[~np.isnan(each)])[: MOST_VALUES + 1] for each in cells.T]

    def merge(left: list[Floats], right: list[Floats]) -> list[Floats]:
        return [np.union1d(*pair)[: MOST_VALUES + 1] for pair in zip(left, right, strict=True)]

    return columns[list(map(_are_alike, rows.reduce(measure, merge)))]


def _are_alike(values: Floats) -> bool:
    return 0 < len(values) <= MOST_VALUES and bool(
        np.ptp(values) < min(SINGLE_ROUNDING * abs(values[0]), LEAST_STEP)
    )
