"""DP-GCD: Mangold, Bellet, Salmon and Tommasi, arXiv 2207.01560."""

from collections.abc import Sequence

import numpy as np

from steadfit import _progress
from steadfit._solvers.private.base import PrivateFit, require_positive_delta
from steadfit._solvers.private.cone import cone
from steadfit._solvers.private.penalty import l1_penalties, soft_threshold
from steadfit._solvers.private.precision import precision
from steadfit._solvers.private.textbook import TextbookSolver, units_from_bounds
from steadfit._threat import Threat
from steadfit._types import Integers
from steadfit.exceptions import InputError
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Predictor
from steadfit.privacy.tally import Noise

# Of each step's budget. The derivative gets the rest.
SELECTION_SHARE = 0.5
CURVATURE_SHARE = 0.1
# At this precision a step sweeps the table once; at 15 bits it would take two sweeps.
CELL_BITS = 12


class GreedyCoordinateDescent(TextbookSolver):
    """Private greedy coordinate descent, whose error grows with log p rather than √p.

    Each step privately picks the steepest coordinate, releases its derivative and, the first
    time, its curvature L, and moves it by step·derivative/L. Columns and target are scaled
    into [−1, 1] by their bounds, so the bounds should be tight.

    Parameters
    ----------
    n_iter : int, optional
        Steps, which share the budget equally. At most this many coefficients are not zero.
        By default as many, from 3 to 300, as leave the selection more signal than noise.
    clip : float, optional
        The largest residual that counts in full; the noise is proportional to it. By default
        0.3 of half the target's range, or in classification 1, which hardly clips.
    step : float, default=1.0
        A multiple of the step 1/L.
    noise : {"gaussian", "laplace"}, default="gaussian"
        The exponential mechanism with Gaussian updates, or report-noisy-max with Laplace
        updates. Only "laplace" allows delta=0.
    """

    def __init__(
        self,
        *,
        n_iter: int | None = None,
        clip: float | None = None,
        step: float = 1.0,
        noise: Noise = "gaussian",
    ) -> None:
        self.n_iter = n_iter
        self.clip = clip
        self.step = step
        self.noise = noise

    def check(
        self,
        delta: float,
        *,
        threat: Threat | None = None,
        n_columns: int = 0,
        curved: Sequence[int] = (),
    ) -> None:
        super().check(delta, threat=threat, curved=curved)
        if not isinstance(self.noise, str) or self.noise not in ("gaussian", "laplace"):
            raise InputError(
                f'GreedyCoordinateDescent: noise must be "gaussian" or "laplace", '
                f"not {self.noise!r}."
            )
        if self.noise == "gaussian":
            require_positive_delta(delta, 'GreedyCoordinateDescent(noise="gaussian")')

    def solve(
        self,
        curator: Curator,
        *,
        threat: Threat | None = None,
        l1: float = 0.0,
        curved: Sequence[int] = (),
        directions: Integers | int = 0,
    ) -> PrivateFit:
        budget, noise = curator.budget, self.noise
        self.check(budget.delta, threat=threat, curved=curved)
        scaling, response = units_from_bounds(curator.domain)
        design = curator.design(scaling, response, bits=CELL_BITS)
        penalties = l1_penalties(l1, scaling, response)
        weights = np.zeros((curator.domain.loss.n_scores, len(scaling) + 1))
        n_iter = self.n_iter or self._affordable_steps(curator)
        clip = float(self.clip or (1.0 if response.loss.n_classes else 0.3))
        mean_squares, allowed = {0: 1.0}, cone(directions, curator.domain, scaling)
        # A column that is steep the forbidden way would be picked at every step, but for a toll.
        tolls = penalties.copy()
        for done in range(n_iter):
            _progress.report("Fitting", done / n_iter)
            model, steps_left = Predictor(weights.copy()), n_iter - done
            share = budget.left / steps_left
            at = design.steepest(model, clip, tolls, share=SELECTION_SHARE * share, noise=noise)
            column = at[1]
            if column not in mean_squares:
                square, sd = design.mean_square(column, share=CURVATURE_SHARE * share, noise=noise)
                # Erring upwards shortens the step; erring downwards could make it diverge.
                mean_squares[column] = min(1.0, max(square, 0.0) + 2 * sd)
            rest = budget.left - share * (steps_left - 1)
            direction = design.derivative(model, at, clip, share=rest, noise=noise).value
            length = self.step / (mean_squares[column] * response.largest_curvature)
            weights[at] = soft_threshold(
                weights[at] + length * direction, length * penalties[column]
            )
            blocked = allowed.signs[column] * weights[at] < 0
            tolls[column] = tolls[column] + abs(direction) if blocked else penalties[column]
            weights = allowed.signed(weights)
        _progress.report("Fitting", 1.0)
        return PrivateFit.from_weights(weights, scaling, response, curator.domain)

    def _affordable_steps(self, curator: Curator) -> int:
        """Noisy-max costs four times as much ρ as the exponential mechanism, and ε adds up."""
        rate = 0.1 if self.noise == "gaussian" else 0.035 if curator.budget.delta else 0.009
        return int(
            np.clip(rate * precision(curator) / np.log(curator.domain.n_columns + 2), 3, 300)
        )
