"""Columns in which most rows share one value, such as 0 for "none"."""

import numpy as np

from steadfit._design.linalg import dense_columns, uniform_hash
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats

SAMPLE_ROWS = 20_000


def radius_factors(rows: Dataset[Batch], curved: tuple[int, ...]) -> Floats:
    """By input, the share of a regulariser to keep: less where a point mass outweighs the rest.

    Every row of the mass pays for the slope beside it, and so would flatten the others' curve.
    """
    columns, rate = np.array(curved, np.int64), SAMPLE_ROWS / rows.n_rows

    def sample(batch: Batch) -> tuple[list[Floats], list[Floats]]:
        drawn = uniform_hash(batch.index) < rate
        return [dense_columns(batch.X, columns)[drawn]], [batch.weight[drawn]]

    cells, weight = map(np.concatenate, rows.sum(sample))
    factors = np.ones(rows.n_columns)
    for column, some in zip(columns, cells.T, strict=True):
        known = ~np.isnan(some)
        totals = np.bincount(np.unique(some[known], return_inverse=True)[1], weight[known])
        mass = totals.max(initial=0)
        if 0 < (rest := totals.sum() - mass) < mass:
            factors[column] = np.sqrt(rest / mass)
    return factors
