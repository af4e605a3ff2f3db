"""What every private solver takes and returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from steadfit._solvers.private.ramps import Ramps
from steadfit._terms import Curve
from steadfit._threat import Threat
from steadfit._types import Floats, Integers
from steadfit.exceptions import InputError
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Domain, Scaling
from steadfit.privacy.response import Response


@dataclass(frozen=True, eq=False)
class PrivateFit:
    """The scores clip(x, low, high) @ coef.T + intercept, in raw units, and remarks on them."""

    coef: Floats  # one row per output
    intercept: Floats
    low: Floats
    high: Floats
    means: Floats  # of the columns, as released; NaN where there is none
    notes: tuple[str, ...] = ()
    curves: tuple[Curve, ...] = ()  # each on an encoded column, where coef has 0

    @classmethod
    def from_weights(
        cls,
        weights: Floats,
        scaling: Scaling,
        response: Response,
        domain: Domain,
        notes: tuple[str, ...] = (),
        curves: Sequence[Ramps] = (),
    ) -> "PrivateFit":
        """The model whose weights are given in the working units of a scaling and a response."""
        slopes = response.scale * weights[:, 1:] / scaling.scale
        bent = [int(scaling.columns[curve.line]) for curve in curves]
        terms = tuple(ramps.curve(scaling, slopes, domain) for ramps in curves)
        straight = ~np.isin(scaling.columns, bent)
        scaling, slopes = scaling.take(straight), slopes[:, straight]
        intercept = response.centre + response.scale * weights[:, 0] - slopes @ scaling.centre
        coef = np.zeros((len(weights), domain.n_columns))
        low, high = domain.low.astype(np.float64), domain.high.astype(np.float64)
        coef[:, scaling.columns] = slopes
        low[scaling.columns], high[scaling.columns] = scaling.low, scaling.high
        means = np.full(domain.n_columns, np.nan)
        means[scaling.columns] = scaling.centre
        return cls(coef, intercept, low, high, means, notes, terms)

    def centre_factor(self, levels: slice) -> Floats:
        """Restate a factor in place, keeping each level's score. Returns the levels' shares.

        Noise gives its weights a common offset, which cancels against the intercept in any row
        that has a level. A row without one must therefore count as a mix of them.
        """
        weights, shares = self.coef[:, levels], self.means[levels].copy()
        self.intercept[:] += weights @ self.low[levels]
        weights *= self.high[levels] - self.low[levels]
        self.low[levels], self.high[levels] = 0, 1
        unknown = np.isnan(shares)
        shares[unknown] = max(0, 1 - np.nansum(shares)) / max(1, unknown.sum())
        shares = shares / shares.sum() if shares.any() else shares + 1 / len(shares)
        mean = weights @ shares * weights.all(axis=1)  # exact zeros are worth keeping
        weights -= mean[:, None]
        self.intercept[:] += mean
        return shares


class PrivateSolver(BaseEstimator, ABC):
    @abstractmethod
    def check(
        self,
        delta: float,
        *,
        threat: Threat | None = None,
        n_columns: int = 0,
        curved: Sequence[int] = (),
    ) -> None:
        """Refuse bad settings. Call it before anything is spent."""

    @abstractmethod
    def solve(
        self,
        curator: Curator,
        *,
        threat: Threat | None = None,
        l1: float = 0.0,
        curved: Sequence[int] = (),
        directions: Integers | int = 0,
    ) -> PrivateFit:
        """Spend the curator's budget on mean loss + l1·‖coef‖₁, under attack by `threat`.

        The loss is half the squared error, or the log loss. The `curved` columns may bend.
        By column, `directions` is 1 where the one score may only rise, and -1 where only fall.
        """


def require_positive_delta(delta: float, solver: str) -> None:
    if not delta:
        raise InputError(
            f"{solver} adds Gaussian noise, which needs delta > 0. Set delta (such as 1e-6), or "
            'keep delta=0 with solver=GreedyCoordinateDescent(noise="laplace").'
        )
