"""How many observations a weighted row stands for. The scale of the weights says nothing of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from steadfit._design.linalg import dense_columns
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats

# Whole multiples of one unit are repeated rows if they average at most this many.
FEW_COPIES = 10
# What a table of counts may have: cells, distinct counts, and copies of its lightest row.
MOST_CELLS, MOST_COUNTS, LARGEST_LEAST = 2 * 10**6, 2000, 10**5

Factor = Callable[[Batch], Floats]


@dataclass(frozen=True)
class Evidence:
    """The weights add up to the number of observations."""

    counted: bool = True  # whether a weight counts copies of its row; else each row is one
    factors: tuple[Factor, ...] = ()  # on the weights, such as a class's; they add no evidence

    def copies(self, batch: Batch) -> Floats:
        return batch.weight / self.factor(batch) if self.counted else np.sign(batch.weight)

    def factor(self, batch: Batch) -> Floats:
        return math.prod((each(batch) for each in self.factors), start=np.ones(len(batch)))


def as_observations(rows: Dataset[Batch]) -> tuple[Dataset[Batch], Evidence]:
    """The rows, whose weights must be positive, with those in units of one observation."""

    def merge(left: tuple[float, Floats], right: tuple[float, Floats]) -> tuple[float, Floats]:
        return left[0] + right[0], np.union1d(left[1], right[1])[: MOST_COUNTS + 1]

    total, values = rows.reduce(lambda b: (b.weight.sum(), np.unique(b.weight)), merge)
    mean, unit = total / rows.n_rows, _common_unit(values)
    if unit and (mean <= FEW_COPIES * unit * (1 + 1e-9) or _is_table_of_counts(rows)):
        return rows.derive(lambda b: replace(b, weight=np.rint(b.weight / unit))), Evidence()
    return rows.derive(lambda b: replace(b, weight=b.weight / mean)), Evidence(counted=False)


def reweighted(
    rows: Dataset[Batch], evidence: Evidence, factor: Factor
) -> tuple[Dataset[Batch], Evidence]:
    """With each weight in proportion to its `factor` too, and the same total."""
    before, after = rows.sum(lambda batch: (batch.weight.sum(), batch.weight @ factor(batch)))

    def scaled(batch: Batch) -> Floats:
        return factor(batch) * (before / after)

    rows = rows.derive(lambda batch: replace(batch, weight=batch.weight * scaled(batch)))
    return rows, replace(evidence, factors=(*evidence.factors, scaled))


def _common_unit(values: Floats) -> float | None:
    """The largest number of which these rising ones are whole multiples, but for rounding."""
    if len(values) > MOST_COUNTS or values[-1] / 1e9 > values[0]:
        return None
    least = 1
    for ratio in values / values[0]:
        nearest = Fraction(ratio).limit_denominator(LARGEST_LEAST)
        least = math.lcm(least, nearest.denominator)
        if least > LARGEST_LEAST or not math.isclose(nearest, ratio, rel_tol=1e-14):
            return None
    return float(values[0] / least)


def _is_table_of_counts(rows: Dataset[Batch]) -> bool:
    """Such a table lists no row twice, and most of its inputs with several targets."""
    if rows.n_rows * rows.n_columns > MOST_CELLS:
        return False
    table = rows.collect(lambda batch: batch)
    cells = np.nan_to_num(dense_columns(table.X, np.arange(rows.n_columns)), nan=np.inf)
    _, kind, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    distinct = len(np.unique(np.column_stack([kind, table.y]), axis=0))
    return distinct == len(table) and bool(np.mean(counts[kind] > 1) >= 0.5)
