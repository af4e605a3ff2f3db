"""What a private fit releases about its own accuracy."""

from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import ndtri

from steadfit._types import Floats
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import Release


class Baseline(msgspec.Struct, frozen=True):
    """The cumulative hazard of a row whose score is 0. It is straight between the times."""

    event: str  # the target's value that marks one
    times: tuple[float, ...]
    cumulative: tuple[float, ...]

    @property
    def is_valid(self) -> bool:
        pair = np.array(self.times), np.array(self.cumulative)
        rising = all(np.diff(each, prepend=0).min(initial=0) >= 0 for each in pair)
        return rising and len(self.times) == len(self.cumulative) > 1


class Inference(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Entries are for the intercept and then each coefficient. None is "not estimable"."""

    errors: tuple[float | None, ...]
    sampling_errors: tuple[float | None, ...]  # about what they would be without privacy
    exposure_bounds: tuple[float, float] | None = None
    # Stands in for a lower bound near 0, which would put no limit on the rate.
    least_exposure: float = 0.0
    correlations: tuple[float, ...] | None = None  # below the diagonal, row by row
    baseline: Baseline | None = None  # of a hazard model

    def check(self, n_coefficients: int) -> None:
        """Raises ValueError unless it suits a model with so many coefficients."""
        size = 1 + n_coefficients
        errors = [each for each in self.errors + self.sampling_errors if each is not None]
        if not (
            len(self.errors) == len(self.sampling_errors) == size
            and min(errors, default=0) >= 0
            and 0 <= self.least_exposure <= self.exposures[1]
            and (self.correlations is None or len(self.correlations) == size * (size - 1) // 2)
            and np.abs(self.correlations or 0).max() <= 1
            and (self.baseline is None or self.baseline.is_valid)
        ):
            raise ValueError("its field 'inference' is not valid")

    @property
    def exposures(self) -> tuple[float, float]:
        """With the target's bounds, these limit the predicted rate."""
        if self.baseline:  # nothing limits a hazard ratio
            return 0, np.inf
        low, high = self.exposure_bounds or (1, 1)
        return max(low, self.least_exposure), high

    @property
    def correlation_matrix(self) -> Floats:
        if self.correlations is None:
            raise InputError(
                "This model was saved by a release that kept its standard errors, but not their "
                "covariances. Those need a new fit."
            )
        matrix = np.eye(len(self.errors)) / 2
        matrix[np.tril_indices_from(matrix, -1)] = self.correlations
        return matrix + matrix.T

    def intervals(self, estimates: Floats, level: float) -> Floats:
        reach = ndtri((1 + level) / 2) * np.array(self.errors, np.float64)
        return np.column_stack([estimates - reach, estimates + reach])


class HoldoutScore(NamedTuple):
    """A score on units that the fit never saw, and a 95% interval for it on new units."""

    estimate: float
    low: float
    high: float


class Holdout(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    n_units: int  # how many were set aside
    scores: dict[str, HoldoutScore]
    # For groups of units: the second class's mean probability, and its share with an interval.
    calibration: tuple[tuple[float, float, float, float], ...] = ()
    releases: tuple[Release, ...]  # paid for by those units alone
