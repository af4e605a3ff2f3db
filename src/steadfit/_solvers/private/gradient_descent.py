"""DP-GD: gradient descent with clipped rows and Gaussian noise."""

from collections.abc import Sequence

import numpy as np

from steadfit import _progress
from steadfit._solvers.private.base import PrivateFit, require_positive_delta
from steadfit._solvers.private.cone import cone
from steadfit._solvers.private.penalty import l1_penalties, soft_threshold
from steadfit._solvers.private.textbook import TextbookSolver, units_from_bounds
from steadfit._threat import Threat
from steadfit._types import Integers
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Predictor

LENGTH_SHARE = 0.02


class GradientDescent(TextbookSolver):
    """Private gradient descent, whose error grows with √p.

    Each step clips every row's gradient in ℓ2, releases their mean with Gaussian noise, and
    moves by step·gradient/L, where L bounds the curvature and is paid for once. Columns and
    target are scaled into [−1, 1] by their bounds, so the bounds should be tight.

    Parameters
    ----------
    n_iter : int, optional
        Steps, which share the budget equally. By default 300.
    clip : float, optional
        The longest gradient of a row that counts in full, by default 1. The noise is
        proportional to it.
    step : float, default=1.0
        A multiple of the step 1/L.
    """

    def __init__(
        self, *, n_iter: int | None = None, clip: float | None = None, step: float = 1.0
    ) -> None:
        self.n_iter = n_iter
        self.clip = clip
        self.step = step

    def check(
        self,
        delta: float,
        *,
        threat: Threat | None = None,
        n_columns: int = 0,
        curved: Sequence[int] = (),
    ) -> None:
        super().check(delta, threat=threat, curved=curved)
        require_positive_delta(delta, "GradientDescent")

    def solve(
        self,
        curator: Curator,
        *,
        threat: Threat | None = None,
        l1: float = 0.0,
        curved: Sequence[int] = (),
        directions: Integers | int = 0,
    ) -> PrivateFit:
        budget, n_iter, clip = curator.budget, self.n_iter or 300, float(self.clip or 1.0)
        self.check(budget.delta, threat=threat, curved=curved)
        scaling, response = units_from_bounds(curator.domain)
        gradients, penalties = (
            curator.design(scaling, response).gradients(),
            l1_penalties(l1, scaling, response),
        )
        weights = np.zeros((curator.domain.loss.n_scores, len(scaling) + 1))
        allowed = cone(directions, curator.domain, scaling)

        # A row's curvature is ‖z‖² times the loss's, and clipping flattens the long rows.
        longest = np.sqrt(len(scaling) + 1)
        typical, sd = gradients.mean_length(longest, share=LENGTH_SHARE * budget.left)
        curvature = np.clip(typical + 2 * sd, 1, longest) ** 2 * response.largest_curvature
        length = self.step / curvature

        for done in range(n_iter):
            _progress.report("Fitting", done / n_iter)
            share, name = budget.left / (n_iter - done), "the gradient at each step"
            direction = gradients.negative_mean(
                Predictor(weights), clip, share=share, name=name
            ).values
            weights = allowed.signed(
                soft_threshold(weights + length * direction, length * penalties)
            )
        _progress.report("Fitting", 1.0)
        return PrivateFit.from_weights(weights, scaling, response, curator.domain)
