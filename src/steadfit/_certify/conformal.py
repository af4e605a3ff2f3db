"""Split-conformal intervals that hold under attack.

A calibration row's score is its worst error over the threat. A new row that is exchangeable with
n of them has a score no larger than their ⌈(n + 1)·coverage⌉-th smallest with probability at least
`coverage`, and its error under any attack is at most its score. An error is a Pearson residual,
|y − mean| / mean^(power/2), so that under a log link a larger mean gets a wider interval.
With an exposure, it is that of the rate, weighted as in the fit.
"""

import math
import numbers
from fractions import Fraction

import numpy as np

from steadfit._certify.worst_case import WorstCase
from steadfit._types import EPS, Floats
from steadfit.exceptions import InputError

LARGEST = 1e299  # stands for an error that overflows, since a model file holds no infinity


def worst_errors(case: WorstCase, y: Floats) -> Floats:
    """The signed residual falls as the mean rises, so the largest is at one of the two bounds."""
    means = np.hstack(case.bounds()).clip(-LARGEST, LARGEST)
    with np.errstate(over="ignore"):
        errors = np.abs(y[:, None] - means) / _spread(case, means.T).T
    return np.minimum(errors.max(axis=1) * (1 + 8 * EPS), LARGEST)


def interval(case: WorstCase, coverage: float) -> tuple[Floats, Floats]:
    model = case.model
    if not (isinstance(coverage, numbers.Real) and 0 < coverage < 1):
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
    if model.calibration is None:
        raise InputError(
            "The model is not calibrated. Call calibrate(X, y), or run `steadfit calibrate`, "
            "on rows that it was not fitted on."
        )
    share, n_rows = Fraction(str(coverage)), len(model.calibration)
    rank = math.ceil((n_rows + 1) * share)
    if rank > n_rows:
        raise InputError(
            f"A coverage of {coverage} needs at least {math.ceil(share / (1 - share)):,} "
            f"calibration rows, and the model has {n_rows:,}. Calibrate on more."
        )
    error = model.calibration[rank - 1]
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.array(case.unattacked_bounds())
        width = (error if error < LARGEST else np.inf) * _spread(case, means)
        lower = np.nextafter((means - width).min(axis=0), -np.inf)
        upper = np.nextafter((means + width).max(axis=0), np.inf)
    return np.fmax(lower, 0) if model.loss.power else lower, upper


def _spread(case: WorstCase, means: Floats) -> Floats:
    """The rows lie along the last axis."""
    loss = case.model.loss
    # A model of an earlier release was calibrated without this weight, and lacks `has_exposure`.
    weight = case.exposure_weight
    return np.maximum(means, np.finfo(float).tiny) ** (loss.power / 2) / np.sqrt(weight)
