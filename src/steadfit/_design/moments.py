"""Weighted means and standard deviations, in one pass."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from steadfit._design.linalg import weighted_sum
from steadfit._design.rounding import SINGLE_ROUNDING, rounded_constants
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers, Matrix

# Below this share of the mean square, a variance has lost too many digits to cancellation.
TRUSTED_VARIANCE = 1e-3
# A column whose standard deviation is below this share of its mean varies by rounding alone.
ROUNDING = 1e-14


@dataclass(frozen=True)
class Moments:
    """A constant column has a scale of exactly 0. A NaN or an infinity makes its mean NaN."""

    total_weight: float
    mean: Floats
    scale: Floats
    y_mean: float
    y_scale: float
    n_stored: int | None  # the entries of a sparse table; None for a dense one
    # The columns and the matrix that `Gram` has computed so far, with and without an intercept.
    grams: dict[bool, tuple[Integers, Floats]] = field(default_factory=dict, init=False, repr=False)


class _Partial(NamedTuple):
    """The moments of some rows, with the target as a last column."""

    weight: float
    mean: Floats
    variance: Floats
    n_stored: int | None


def column_moments(rows: Dataset[Batch], read: Callable[[Batch], Batch] = lambda b: b) -> Moments:
    weight, mean, variance, n_stored = rows.reduce(lambda batch: _measure(read(batch)), _merge)
    scale = np.sqrt(variance)
    scale[:-1][scale[:-1] <= ROUNDING * np.abs(mean[:-1])] = 0.0
    narrow = (scale > 0) & (scale <= SINGLE_ROUNDING * np.abs(mean))
    scale[rounded_constants(rows, np.flatnonzero(narrow[:-1]), read)] = 0.0
    return Moments(weight, mean[:-1], scale[:-1], float(mean[-1]), float(scale[-1]), n_stored)


def class_totals(rows: Dataset[Batch], n_classes: int) -> Floats:
    """One pass: the weight of each class."""
    return rows.sum(
        lambda block: np.bincount(block.y.astype(int), block.weight, n_classes).astype(float)
    )


@np.errstate(all="ignore")
def _measure(block: Batch) -> _Partial:
    n_stored = block.X.nnz if sparse.issparse(block.X) else None
    # Rows of weight 0 add nothing, however large they are, but they too must be finite.
    poison = np.zeros(block.X.shape[1] + 1)
    if not block.weight.all():
        poison[:-1] = np.zeros(len(block)) @ block.X
        block = block.take(block.weight > 0)
    if not len(block):
        return _Partial(0.0, poison, np.zeros_like(poison), n_stored)
    weight = float(block.weight.sum())
    share = block.weight / weight
    of_inputs = _mean_and_variance(block.X.astype(np.float64, copy=False), share)
    of_target = _about_first_row(block.y[:, None], share)
    mean, variance = np.hstack([of_inputs, of_target])
    return _Partial(weight, mean + poison, variance, n_stored)


def _mean_and_variance(X: Matrix, share: Floats) -> Floats:
    mean = weighted_sum(X, share)
    if sparse.issparse(X):
        square = share @ X.multiply(X)
    elif share.min() == share.max():
        square = np.einsum("ij,ij->j", X, X) * share[0]
    else:
        square = np.einsum("i,ij,ij->j", share, X, X)
    moments = np.array([mean, square - mean**2])
    doubtful = np.flatnonzero(~(moments[1] >= TRUSTED_VARIANCE * square))
    if len(doubtful):  # such columns have next to no zeros, so a sparse table does not grow
        part = X[:, doubtful]
        moments[:, doubtful] = _about_first_row(
            part.toarray() if sparse.issparse(X) else part, share
        )
    return moments


def _about_first_row(X: Floats, share: Floats) -> Floats:
    """Slower, but accurate at any offset and exact for a constant column."""
    deviation = np.subtract(X, X[0], dtype=np.float64)
    offset = share @ deviation
    deviation -= offset
    return np.array([X[0] + offset, share @ np.square(deviation, out=deviation)])


@np.errstate(all="ignore")
def _merge(left: _Partial, right: _Partial) -> _Partial:
    if left.weight < right.weight:
        left, right = right, left
    weight = left.weight + right.weight
    share = right.weight / (weight or 1.0)
    step = right.mean - left.mean
    between = (share * step) * ((1 - share) * step)
    variance = (1 - share) * left.variance + share * right.variance + between
    n_stored = None if left.n_stored is None else left.n_stored + (right.n_stored or 0)
    return _Partial(weight, left.mean + share * step, variance, n_stored)
