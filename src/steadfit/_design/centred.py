"""A table as the solvers see it: centred, with weights that sum to 1 and a column of ones.

Vectors over the columns have one more entry than the table has columns. The last belongs to
the column of ones, which is all zero in a model without an intercept. Centring is mostly a
correction of rank one, so a block is neither copied nor made dense.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import sparse

from steadfit._design.linalg import weighted_gram, weighted_sum
from steadfit._design.moments import Moments
from steadfit._rows import Batch, Dataset
from steadfit._rows.base import add
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError

Result = TypeVar("Result")

# A column whose mean is more standard deviations from 0 is centred before any product.
FAR_OFFSET = 32
# Reading single columns is quicker than whole rows if only one in so many has a weight.
FEW_WEIGHTS = 24
MOST_DENSE_CELLS = 2**27


def check_dense_size(moments: Moments, n_cells: int, remedy: str) -> None:
    """Refuse to make a huge dense matrix of a sparse table."""
    if moments.n_stored is not None and n_cells > max(MOST_DENSE_CELLS, 4 * moments.n_stored):
        raise InputError(
            f"This fit would turn the sparse table into {n_cells:,} dense cells. {remedy}"
        )


@dataclass(frozen=True, kw_only=True)
class CentredBlock(Batch):
    """Rows of the matrix Z = [X − centre, one]."""

    centre: Floats
    one: float

    def take(self, rows: slice | Mask | Integers) -> "CentredBlock":
        return CentredBlock(**vars(super().take(rows)), centre=self.centre, one=self.one)

    @staticmethod
    def stack(blocks: Sequence["CentredBlock"]) -> "CentredBlock":
        whole = Batch.join([block for block in blocks if len(block)] or blocks[:1])
        return replace(blocks[0], **vars(whole))

    def muted(self, index: Integers) -> "CentredBlock":
        """The same block, with weight 0 on the rows whose position is in the sorted `index`."""
        if not len(self):
            return self
        first, last = np.searchsorted(index, [self.index[0], self.index[-1] + 1])
        weight = self.weight.copy()
        weight[np.searchsorted(self.index, index[first:last])] = 0.0
        return replace(self, weight=weight)

    def predict(self, weights: Floats) -> Floats:
        """Z·weights, for a vector or a matrix of weights."""
        coef = weights[:-1]
        constant = self.one * weights[-1] - self.centre @ coef
        if not coef.any():
            return np.zeros((len(self), *weights.shape[1:])) + constant
        if isinstance(self.X, np.ndarray) and coef.ndim == 1:
            used = np.flatnonzero(coef)
            if FEW_WEIGHTS * len(used) < len(coef):
                return self.X[:, used] @ coef[used] + constant
        return self.X @ coef + constant

    def scores(self, rows: Floats) -> Floats:
        """rows·Zᵀ, for one row of weights to each score."""
        scores = rows[:, :-1] @ self.X.T
        scores += (self.one * rows[:, -1] - rows[:, :-1] @ self.centre)[:, None]
        return scores

    def residual(self, weights: Floats) -> Floats:
        return self.y - self.predict(weights)

    def correlation(self, values: Floats) -> Floats:
        """Σ weightᵢ·valuesᵢ·zᵢ, the weighted product with Zᵀ."""
        return self.sums(self.weight * values)

    def sums(self, values: Floats) -> Floats:
        """values·Z, for a vector or a matrix of values."""
        totals = values.sum(axis=-1, keepdims=True)
        return np.hstack([weighted_sum(self.X, values) - totals * self.centre, totals * self.one])

    def squares(self, values: Floats) -> Floats:
        """values·Z², with Z squared entry by entry, for values that are not negative."""
        X, totals = self.X, values.sum(axis=-1, keepdims=True)
        raw = weighted_sum(X.power(2) if sparse.issparse(X) else np.square(X), values)
        raw += self.centre * (totals * self.centre - 2 * weighted_sum(X, values))
        return np.hstack([np.maximum(raw, 0), totals * self.one])

    def inputs(self, columns: Integers) -> Matrix:
        """Some columns of X, in rising order, not centred."""
        if len(columns) == self.X.shape[1]:
            return self.X
        if len(columns) and columns[-1] - columns[0] == len(columns) - 1:
            return self.X[:, columns[0] : columns[-1] + 1]
        if sparse.issparse(self.X) or not self.X.flags.c_contiguous:
            return self.X[:, columns]
        return self.X.take(columns, axis=1)

    def dense(self, columns: Integers, out: Floats | None = None) -> Floats:
        """Some columns of X, in rising order, centred."""
        inputs = self.inputs(columns)
        inputs = inputs.toarray() if sparse.issparse(inputs) else inputs
        return np.subtract(inputs, self.centre[columns], out=out)

    def gram(self, columns: Integers) -> Floats:
        """Σ weightᵢ·zᵢzᵢᵀ on some columns, in rising order and ending with the ones."""
        inputs, centre = self.inputs(columns[:-1]), self.centre[columns[:-1]]
        total, sums = self.weight.sum(), weighted_sum(inputs, self.weight)
        halves = np.zeros((2, len(columns)))
        halves[:, :-1] = centre, sums - total / 2 * centre
        gram = halves.T @ -halves[::-1]
        gram[:-1, :-1] += weighted_gram(inputs, self.weight)
        gram[-1] = gram[:, -1] = self.one * np.append(sums - total * centre, total)
        return gram


@dataclass(frozen=True)
class _Centring:
    """What a worker needs to centre a block. A column's centre is `early + late`."""

    early: Floats
    late: Floats
    y_centre: float
    total_weight: float
    one: float

    def __call__(self, block: Batch) -> CentredBlock:
        if not block.weight.all():
            block = block.take(block.weight > 0)
        X = block.X
        if sparse.issparse(X):
            X = X.astype(np.float64, copy=False)
            if self.early.any():  # such columns have next to no zeros
                X = X - sparse.csr_array(np.ones((len(block), 1))) @ sparse.csr_array([self.early])
        elif self.early.any():
            X = X - self.early
        else:
            X = np.asarray(X, np.float64, order="K" if X.flags.forc else "C")
        y = np.subtract(block.y, self.y_centre, dtype=np.float64)
        block = replace(block, X=X, y=y, weight=block.weight / self.total_weight)
        return CentredBlock(**vars(block), centre=self.late, one=self.one)


class CentredRows:
    """Passes over the centred blocks of a table. Rows of weight 0 are left out."""

    def __init__(
        self, rows: Dataset[Batch], moments: Moments, *, fit_intercept: bool, centre_y: bool = True
    ) -> None:
        self._rows, self.moments = rows, moments
        self.n_rows, self.n_columns = rows.n_rows, rows.n_columns
        one = float(fit_intercept)
        self.centre, self.y_centre = one * moments.mean, one * centre_y * moments.y_mean
        early = np.where(np.abs(self.centre) > FAR_OFFSET * moments.scale, self.centre, 0.0)
        late = self.centre - early
        self._centring = _Centring(early, late, self.y_centre, moments.total_weight, one)
        # Root mean squares: of the columns of Z, and of the numbers that products with Z add up.
        self.spread = np.append(np.hypot(moments.scale, moments.mean - self.centre), one)
        self.magnitude = self.spread + 2 * np.abs(np.append(late, 0.0))
        self.y_spread = float(np.hypot(moments.y_scale, moments.y_mean - self.y_centre))

    def reduce(
        self, measure: Callable[[CentredBlock], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        centring = self._centring
        return self._rows.reduce(lambda block: measure(centring(block)), merge)

    def sum(self, measure: Callable[[CentredBlock], Result]) -> Result:
        return self.reduce(measure, add)

    def derive(self, convert: Callable[[CentredBlock], Result]) -> Dataset[Result]:
        """The centred rows, kept in another form."""
        centring = self._centring
        return self._rows.derive(lambda block: convert(centring(block)))

    def collect(self) -> CentredBlock:
        """All rows as one block, for tables that have few."""
        return CentredBlock.stack(self.sum(lambda block: [block]))

    def raw_intercept(self, weights: Floats) -> tuple[float, float]:
        """The intercept in raw units, and how much rounding it has raised every prediction."""
        exact = np.longdouble(self.y_centre) + weights[-1] * self.spread[-1]
        exact -= (self.centre.astype(np.longdouble) * weights[:-1]).sum()
        return float(exact), float(np.float64(exact) - exact)
