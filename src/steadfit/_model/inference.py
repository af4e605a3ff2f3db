"""What a private fit releases about its own accuracy."""

from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import ndtri

from steadfit._types import Floats
from steadfit.privacy.accounting import Release


class Inference(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Entries are for the intercept and then each coefficient. None is "not estimable"."""

    errors: tuple[float | None, ...]
    sampling_errors: tuple[float | None, ...]  # about what they would be without privacy
    exposure_bounds: tuple[float, float] | None = None
    # Stands in for a lower bound near 0, which would put no limit on the rate.
    least_exposure: float = 0.0

    def check(self, n_coefficients: int) -> None:
        """Raises ValueError unless it suits a model with so many coefficients."""
        size = 1 + n_coefficients
        errors = [each for each in self.errors + self.sampling_errors if each is not None]
        if not (
            len(self.errors) == len(self.sampling_errors) == size
            and min(errors, default=0) >= 0
            and 0 <= self.least_exposure <= self.exposures[1]
        ):
            raise ValueError("its field 'inference' is not valid")

    @property
    def exposures(self) -> tuple[float, float]:
        """With the target's bounds, these limit the predicted rate."""
        low, high = self.exposure_bounds or (1, 1)
        return max(low, self.least_exposure), high

    def intervals(self, estimates: Floats, level: float) -> Floats:
        reach = ndtri((1 + level) / 2) * np.array(self.errors, np.float64)
        return np.column_stack([estimates - reach, estimates + reach])


class HoldoutScore(NamedTuple):
    """A score on units that the fit never saw, and a 95% interval for it on new units."""

    estimate: float
    low: float
    high: float


class Holdout(msgspec.Struct, frozen=True, kw_only=True):
    n_units: int  # how many were set aside
    scores: dict[str, HoldoutScore]
    releases: tuple[Release, ...]  # paid for by those units alone
