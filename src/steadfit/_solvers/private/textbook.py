"""What DP-GD and DP-GCD share: their settings, and working units taken from the bounds alone."""

import numbers
from collections.abc import Sequence

import numpy as np

from steadfit._solvers.private.base import PrivateSolver
from steadfit._threat import Threat
from steadfit.exceptions import InputError
from steadfit.privacy.domain import Domain, Scaling
from steadfit.privacy.response import Response


class TextbookSolver(PrivateSolver):
    n_iter: int | None
    clip: float | None
    step: float

    def check(
        self,
        delta: float,
        *,
        threat: Threat | None = None,
        n_columns: int = 0,
        curved: Sequence[int] = (),
    ) -> None:
        name = type(self).__name__
        if self.n_iter is not None and not _is_within(self.n_iter, numbers.Integral, 1, 10**9):
            raise InputError(f"{name}: n_iter must be a whole number from 1, not {self.n_iter!r}.")
        for setting, value in (
            ("clip", 1 if self.clip is None else self.clip),
            ("step", self.step),
        ):
            if not _is_within(value, numbers.Real, 1e-9, 1e9):
                raise InputError(
                    f"{name}: {setting} must be a number above 0 (1e-9 to 1e9), not {value!r}."
                )
        if len(curved):
            raise InputError(f'{name} cannot fit curves. Use solver="auto", or curves=False.')
        if threat is not None and threat.moves.any():
            raise InputError(f'{name} cannot fit under a threat. Use solver="auto", or radius=0.')


def units_from_bounds(domain: Domain) -> tuple[Scaling, Response]:
    """Columns and target scaled into [−1, 1]. Zero stays zero in a column that may hold it."""
    holds_zero = (domain.low <= 0) & (domain.high >= 0)
    scaling = domain.scaling_around(np.where(holds_zero, 0.0, (domain.low + domain.high) / 2))
    low, high = domain.target_bounds or (-1.0, 1.0)
    return scaling, Response(domain.loss, (low + high) / 2, (high - low) / 2 or 1.0)


def _is_within(value: float, kind: type, low: float, high: float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high
