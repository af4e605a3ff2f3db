"""Stage 1 of Algorithm 1: estimates of the true weights and of the label noise."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from steadfit._solvers.population_risk.path import follow_path
from steadfit._solvers.population_risk.reduction import minimise
from steadfit._solvers.population_risk.risk import COUPLINGS, Risk
from steadfit._solvers.population_risk.sample import PERFECT_FIT, Sample
from steadfit._threat import Ball, LinfNorm
from steadfit._types import Floats
from steadfit.exceptions import InputError

# With fewer degrees of freedom, a residual is too often small by chance.
ENOUGH_SPARE_ROWS = 30


class Estimate(NamedTuple):
    weights: Floats
    n_parameters: float  # the degrees of freedom spent on them


def least_squares(sample: Sample) -> Estimate:
    return Estimate(sample.least_squares, sample.rank)


def ridge(sample: Sample) -> Estimate:
    """Ridge on standardised columns, its penalty chosen by generalised cross-validation."""
    if not sample.rank:
        return least_squares(sample)
    left, values, right = np.linalg.svd(sample.standard_factor(), full_matrices=False)
    squares, target = values**2, sample.covariance.factor @ sample.least_squares @ left
    kept = squares / (squares + np.geomspace(1e-10, 1e3, 131)[:, None] * squares.mean())
    residuals = np.square((1 - kept) * target).sum(axis=1) + sample.residual
    # Counting each parameter 1.4 times keeps the choice away from interpolation.
    spare = np.array([sample.spare_rows(1.4 * count) for count in kept.sum(axis=1)])
    scores = np.where(spare > 0, residuals / np.maximum(spare, 1e-9) ** 2, np.inf)
    best = kept[scores.argmin() if spare[-1] > 0 else -1]
    weights = (best * target / values) @ right / np.where(sample.spread > 0, sample.spread, 1.0)
    return Estimate(weights, best.sum())


def sqrt_lasso(sample: Sample) -> Estimate:
    """Minimise rms(residual) + λ‖std·w‖₁, at λ = √(2 log(2p) / n) (Proposition 6.1).

    That is the root of the proxy under an linf attack, so the second stage's solver finds it.
    """
    n_varying = max(int(np.count_nonzero(sample.spread)), 1)
    level = math.sqrt(2 * math.log(2 * n_varying) / max(sample.size, 1))
    threat = Ball(level * sample.spread, LinfNorm())
    risk = Risk(
        sample.least_squares, sample.covariance, threat, sample.residual, COUPLINGS["proxy"]
    )
    weights = minimise(risk, follow_path)
    return Estimate(weights, _rank_of_support(sample, weights))


def refitted_sqrt_lasso(sample: Sample) -> Estimate:
    """Least squares on the columns that the square-root lasso keeps: stage 2 shrinks anyway."""
    weights, n_parameters = sqrt_lasso(sample)
    support, factor = np.flatnonzero(weights), sample.covariance.factor
    inputs, spread = factor[:, support], sample.spread[support]
    refitted = np.zeros_like(weights)
    refitted[support] = np.linalg.lstsq(inputs / spread, factor @ sample.least_squares)[0] / spread
    return Estimate(refitted, n_parameters)


def automatic(sample: Sample) -> Estimate:
    return least_squares(sample) if is_tall(sample) else refitted_sqrt_lasso(sample)


FIRST_STAGES = {"auto": automatic, "ols": least_squares, "ridge": ridge, "sqrt_lasso": sqrt_lasso}


def is_tall(sample: Sample) -> bool:
    """Whether the rows suffice for least squares and the empirical covariance."""
    spare, variance = sample.spare_rows(sample.rank), sample.centred.y_spread**2
    if spare <= 0:
        return False
    if spare >= sample.rank or sample.residual <= PERFECT_FIT * variance:
        return True
    # Fewer rows will do if the noise is low: least squares errs by noise·rank / spare.
    noise = sample.residual * sample.size / spare
    return spare >= ENOUGH_SPARE_ROWS and noise * sample.rank / spare <= 0.05 * variance


def first_stage(sample: Sample, choice: Any) -> Estimate:
    """`choice` is a key of `FIRST_STAGES` or a linear estimator, which gets all the rows."""
    if isinstance(choice, str):
        return FIRST_STAGES[choice](sample)
    block = sample.rows.collect(lambda block: block.take(block.weight > 0))
    name, weighted = type(choice).__name__, (block.weight != 1).any()
    if weighted and not has_fit_parameter(choice, "sample_weight"):
        raise InputError(f'{name} takes no sample_weight. Use first_stage="auto", or no weights.')
    fitted = clone(choice, safe=False)
    fitted.fit(block.X.copy(), block.y, **({"sample_weight": block.weight} if weighted else {}))
    weights = np.ravel(getattr(fitted, "coef_", [])).astype(np.float64)
    if weights.shape != sample.spread.shape or not np.isfinite(weights).all():
        raise InputError(
            f"The first stage {name} has no coef_ with one finite number per column. "
            'Use a linear estimator such as LassoCV(), or first_stage="auto".'
        )
    return Estimate(weights, _rank_of_support(sample, weights))


def noise_variance(sample: Sample, estimate: Estimate) -> float:
    """The residual per degree of freedom.

    The residual of a fit that (nearly) interpolates says nothing. A sparse fit then stands in.
    """
    if not _leaves_residual(sample, estimate):
        estimate = refitted_sqrt_lasso(sample)
    if not _leaves_residual(sample, estimate):
        return sample.centred.y_spread**2
    spare = sample.spare_rows(estimate.n_parameters)
    return float(sample.mean_square(estimate.weights) * sample.size / spare)


def _leaves_residual(sample: Sample, estimate: Estimate) -> bool:
    enough = np.clip(sample.size / 4, 1, ENOUGH_SPARE_ROWS)
    return bool(sample.spare_rows(estimate.n_parameters) >= enough)


def _rank_of_support(sample: Sample, weights: Floats) -> int:
    return min(int(np.count_nonzero(weights)), sample.rank)
