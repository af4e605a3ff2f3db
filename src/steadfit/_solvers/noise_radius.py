"""The radius at which noise gets no weight, after Ribeiro et al. (2025)."""

import numpy as np

from steadfit._design.centred import CentredBlock, CentredRows
from steadfit._design.gram import Gram
from steadfit._design.moments import class_totals
from steadfit._rows.threads import serial_blas
from steadfit._solvers.solution import Problem
from steadfit._threat import Ball
from steadfit._types import Floats, Integers

N_DRAWS = 100
# Up to this many columns, the noise is drawn from their correlation matrix.
FEW_COLUMNS = 500


def noise_threat(problem: Problem, threat: Ball) -> Ball:
    """The threat under which a target of pure noise would just get the constant model.

    On standardised columns Z, that is the mean of ‖Zᵀe‖ / ‖e‖₁ over Gaussian vectors e. A row
    of weight 2 counts as two rows. Columns of radius 0 in `threat` stay exact.
    """
    centred = CentredRows(problem.indicators, problem.moments, fit_intercept=problem.fit_intercept)
    spread = np.where(threat.radius > 0, centred.spread[:-1], 0.0)
    standard = threat.with_radius(spread)
    if not len(standard.perturbed):
        return standard
    draw = _from_correlations if len(standard.perturbed) <= FEW_COLUMNS else _from_rows
    with serial_blas():
        correlations = draw(centred, standard.perturbed)
    if standard.factor is not None:
        correlations = correlations @ standard.factor
    size = np.mean([threat.norm.value(correlation) for correlation in correlations])
    # Zᵀe is √n times such a correlation, and ‖e‖₁ is close to n·√(2/π).
    size *= np.sqrt(np.pi / 2 / problem.moments.total_weight)
    if problem.loss.n_classes:
        size *= _class_factor(class_totals(problem.rows, problem.loss.n_classes))
    return standard.with_radius(spread * size)


def _class_factor(totals: Floats) -> float:
    """The radius is in proportion to ‖e‖₂ / ‖e‖₁, for the constant model's residuals e.

    Gaussian noise has √(π/2n). A class of share p against the others has 1/√(4n·p·(1 − p)).
    p·(1 − p) is averaged over the rows, so that one rare class does not silence the rest.
    """
    shares = totals / totals.sum()
    return float(1 / np.sqrt(2 * np.pi * (shares**2 @ np.maximum(1 - shares, shares.min()))))


def _from_correlations(rows: CentredRows, columns: Integers) -> Floats:
    """Draws from N(0, correlations), which the order of the rows does not change."""
    spread = rows.spread[columns]
    gram = Gram(rows).on(np.append(columns, rows.n_columns))[:-1, :-1]
    squares, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
    # The symmetric root is unique, but it would magnify the rounding in a null direction.
    root = (vectors * np.sqrt(np.where(squares > 1e-10 * squares[-1], squares, 0.0))) @ vectors.T
    return np.random.default_rng(0).standard_normal((N_DRAWS, len(columns))) @ root


def _from_rows(rows: CentredRows, columns: Integers) -> Floats:
    """The same distribution without the matrix, from noise that each row has for itself."""

    def measure(block: CentredBlock) -> Floats:
        generator = np.random.default_rng(block.index[:1])
        noise = generator.standard_normal((N_DRAWS, len(block))) * np.sqrt(block.weight)
        return (noise @ block.X)[:, columns] - np.outer(noise.sum(axis=1), block.centre[columns])

    return rows.sum(measure) / rows.spread[columns]
