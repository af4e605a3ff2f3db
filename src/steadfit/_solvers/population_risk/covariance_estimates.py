"""Stage 1 of Algorithm 1: estimates of the inputs' covariance."""

import math

import numpy as np
from scipy import sparse

from steadfit._design.centred import CentredBlock
from steadfit._solvers.population_risk.covariance import Covariance
from steadfit._solvers.population_risk.first_stage import is_tall
from steadfit._solvers.population_risk.sample import Sample


def empirical(sample: Sample) -> Covariance:
    return sample.covariance


def diagonal(sample: Sample) -> Covariance:
    return Covariance.of_variances(sample.spread**2)


def ledoit_wolf(sample: Sample) -> Covariance:
    """Shrink the correlations towards 0 by the rule of Ledoit and Wolf (2004)."""
    variances, factor = sample.spread**2, sample.standard_factor()
    inverse = np.divide(1.0, variances, out=np.zeros_like(variances), where=variances > 0)

    def fourth_moment(block: CentredBlock) -> float:
        """The mean of ‖z‖⁴ over the standardised rows z."""
        X, offset = block.X, block.centre
        squares = X.multiply(X) if sparse.issparse(X) else np.square(X)
        lengths = squares @ inverse - 2 * (X @ (offset * inverse)) + offset**2 @ inverse
        return float(block.weight @ lengths**2)

    total = float(np.square(factor @ factor.T).sum())
    off_diagonal = total - np.count_nonzero(variances)
    sampling_error = (sample.centred.sum(fourth_moment) - total) / max(sample.size, 1)
    if sampling_error >= off_diagonal:
        return diagonal(sample)
    if sampling_error <= 1e-12 * off_diagonal:
        return empirical(sample)
    share = sampling_error / off_diagonal
    return Covariance(math.sqrt(1 - share) * sample.covariance.factor, share * variances)


def automatic(sample: Sample) -> Covariance:
    return empirical(sample) if is_tall(sample) else ledoit_wolf(sample)


COVARIANCES = {
    "auto": automatic,
    "empirical": empirical,
    "diagonal": diagonal,
    "ledoit_wolf": ledoit_wolf,
}
