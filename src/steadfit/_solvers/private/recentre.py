"""Clipped gradients aim between the median and the mean. Move a regression back to the mean."""

from dataclasses import replace

import numpy as np

from steadfit._solvers.private.null_model import NullModel
from steadfit._solvers.private.precision import precision
from steadfit._solvers.private.problem import Iterate, PrivateProblem
from steadfit.privacy.design import DesignMatrix
from steadfit.privacy.domain import Predictor
from steadfit.privacy.tally import NoisyMean

SHARE, LOPSIDED_SHARE = 0.05, 0.2
# With less precision per weight, the slopes' noise outweighs any but a lopsided target's bias.
LEAST_PER_WEIGHT = 12.0
# The slopes follow this part of the relative change in the mean, since their noise grows too.
STRETCH = 0.7
# A lopsided target is measured twice. The first look has this part of the share, and this noise in
# spreads. The second has noise of this part of what the first found.
FIRST_LOOK, FIRST_NOISE, NOISE = 0.2, 0.15, 0.25


def recentring_share(problem: PrivateProblem, model: Iterate) -> float:
    """A fit under attack does not aim at the mean, and is left alone."""
    if problem.null.n_classes or problem.penalty(model).attacked:
        return 0.0
    if problem.null.lopsided:
        return LOPSIDED_SHARE * problem.curator.budget.left
    return (
        SHARE
        * problem.curator.budget.left
        * (problem.precision_per(model.weights.size) > LEAST_PER_WEIGHT)
    )


def recentre(
    problem: PrivateProblem, model: Iterate, design: DesignMatrix, share: float
) -> Iterate:
    """Spend `share` on the mean residual, clipped far out, and remove it."""
    null, curator, predictor = problem.null, problem.curator, Predictor(model.weights)
    keep = max(0.0, curator.budget.left - share)

    def measure(part: float, noise: float) -> NoisyMean:
        low, high = _interval(null, model.spread, precision(curator, part), noise)
        return design.mean_residual(predictor, low, high, share=part, name="the mean error")

    # The more a first look finds, the heavier the tail, and the more noise it is worth.
    noise = 0.0
    if null.lopsided:
        noise = NOISE * np.hypot(*measure(FIRST_LOOK * share, FIRST_NOISE * model.spread))
    gap, sd = measure(curator.budget.left - keep, noise)
    gap *= 1 - (sd / max(abs(gap), sd)) ** 2

    # A tail that lifts the mean of a cost or a count by some factor lifts its slopes too.
    weights = model.weights.copy()
    anchor = null.bounds[0 if gap > 0 else 1]
    # The mean of a piled target may lie far nearer to its bound than a spread.
    least = min(model.spread / 2, abs(gap) or np.inf) if null.least_spread else model.spread / 2
    distance = max(abs(weights[0, 0] - anchor), least)
    if not problem.l1:
        weights[:, 1:] *= 1 + STRETCH * abs(gap) / distance
    weights[0, 0] += gap
    return replace(model, weights=weights)


def _interval(
    null: NullModel, spread: float, sharpness: float, noise: float
) -> tuple[float, float]:
    """Where residuals are clipped. The noise is its length over `sharpness`, and should vanish
    as the length grows. A tail is taken to be on the side of the farther bound, and is followed
    as far as `noise` allows.
    """
    near, far = sorted(np.abs(null.bounds))
    tail = 0.45 * np.sqrt(sharpness) * spread
    short = tail * max(0.5, near / max(far, 1e-9))
    tail = max(tail, min(near + far, noise * min(sharpness, 20 * np.sqrt(sharpness))))
    return (-short, tail) if sum(null.bounds) > 0 else (-tail, short)
