"""What the paper's estimators need of a table: its second moments and its least-squares fit."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from steadfit._design.centred import CentredBlock, CentredRows, check_dense_size
from steadfit._design.linalg import pivoted_root, reciprocal
from steadfit._design.moments import Moments
from steadfit._rows import Batch, Dataset
from steadfit._solvers.population_risk.covariance import NULL_VARIANCE, Covariance
from steadfit._types import Floats

# A residual below this share of the target's variance is rounding.
PERFECT_FIT = 1e-9


@dataclass(frozen=True, eq=False)
class Sample:
    """The mean squared residual of any weights w is ‖w − least_squares‖²_Σ + residual."""

    rows: Dataset[Batch]
    centred: CentredRows
    covariance: Covariance  # the empirical one; its factor has as many rows as its rank
    least_squares: Floats  # of all the best fits, the shortest on standardised columns
    residual: float
    size: float  # how many observations; a row of weight 2 counts as two

    @classmethod
    def of(cls, rows: Dataset[Batch], moments: Moments, *, fit_intercept: bool) -> "Sample":
        n_cells = min(rows.n_rows, rows.n_columns) * rows.n_columns
        remedy = "Use RobustRegressor, which keeps the table sparse."
        check_dense_size(moments, n_cells, remedy)
        centred = CentredRows(rows, moments, fit_intercept=fit_intercept)
        spread = centred.spread[:-1]
        inverse = reciprocal(spread)
        decompose = _by_rows if rows.n_columns > rows.n_rows else _by_columns
        factor, weights = decompose(centred, inverse)
        residual = max(centred.y_spread**2 - float(np.square(factor @ weights).sum()), 0.0)
        size = max(moments.total_weight, centred.sum(len))
        n_parameters = len(factor) + fit_intercept
        if residual <= PERFECT_FIT * centred.y_spread**2 and _has_few_rows(centred, n_parameters):
            size = n_parameters  # copies of a row would pass interpolation off as a true law
        factor *= spread
        return cls(rows, centred, Covariance.of_factor(factor), weights * inverse, residual, size)

    @property
    def spread(self) -> Floats:
        return self.centred.spread[:-1]

    @property
    def rank(self) -> int:
        return len(self.covariance.factor)

    def spare_rows(self, n_parameters: float) -> float:
        """The degrees of freedom that a fit leaves to its residual."""
        return self.size - n_parameters - self.centred.spread[-1]

    def mean_square(self, w: Floats) -> float:
        return self.covariance.square(w - self.least_squares) + self.residual

    def standard_factor(self) -> Floats:
        """A factor of the correlation matrix."""
        return self.covariance.factor / np.where(self.spread > 0, self.spread, 1.0)

    def intercept(self, w: Floats) -> float:
        return self.centred.raw_intercept(np.append(w, 0.0))[0]


def _by_columns(rows: CentredRows, inverse: Floats) -> tuple[Floats, Floats]:
    """A factor of the correlations and the standardised fit, from one pass over a tall table."""
    everything = np.arange(rows.n_columns + 1)
    gram, correlation = rows.sum(lambda block: (block.gram(everything), block.correlation(block.y)))
    triangle, order = pivoted_root(
        gram[:-1, :-1] * np.outer(inverse, inverse), NULL_VARIANCE * len(inverse)
    )
    rank, back = len(triangle), np.argsort(order)
    if not rank:
        return triangle, np.zeros_like(inverse)
    leading, correlation = triangle[:, :rank], (correlation[:-1] * inverse)[order[:rank]]
    target = linalg.solve_triangular(leading, correlation, trans="T", check_finite=False)
    if rank == len(order):
        weights = linalg.solve_triangular(leading, target, check_finite=False)
    else:
        weights = linalg.lstsq(triangle, target, lapack_driver="gelsy")[0]
    return triangle[:, back], weights[back]


def _by_rows(rows: CentredRows, inverse: Floats) -> tuple[Floats, Floats]:
    """The same for a wide table, from the products of its rows."""
    block = rows.collect()
    roots = np.sqrt(block.weight)
    inputs = block.dense(np.arange(rows.n_columns))
    inputs *= inverse
    inputs *= roots[:, None]
    squares, vectors = np.linalg.eigh(inputs @ inputs.T)
    kept = squares > NULL_VARIANCE * rows.n_columns
    factor = vectors[:, kept].T @ inputs
    return factor, ((roots * block.y) @ vectors[:, kept] / squares[kept]) @ factor


def _has_few_rows(rows: CentredRows, most: int) -> bool:
    """Whether at most `most` rows differ. A random score tells them apart."""
    probe = np.random.default_rng(0).standard_normal(rows.n_columns + 1)
    probe *= reciprocal(rows.spread)

    def distinct(scores: Floats) -> Floats:
        ordered = np.sort(scores)
        return ordered[np.diff(ordered, prepend=-np.inf) > 1e-10][: most + 1]

    def measure(block: CentredBlock) -> Floats:
        return distinct(block.predict(probe))

    return len(rows.reduce(measure, lambda left, right: distinct(np.append(left, right)))) <= most
