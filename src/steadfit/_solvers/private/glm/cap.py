"""The cap on a unit's score. Units above it bias the estimate, and a wider one brings noise."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from steadfit._solvers.private.glm.pilot import Pilot
from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.precision import precision
from steadfit._types import Floats
from steadfit.privacy.unit_sums import CAPS

CHECK_SHARE = 0.03
# So many units, over √(2ρ), may be left above the cap to narrow it by a factor e. Their pull is
# spread over the coefficients, so the price grows with the root of their number, within limits.
PRICE, LEAST_SPREAD, MOST_SPREAD = 2.0, 2, 16
LEAST_TILT = 0.1  # in units, so that a vast budget picks the least cap that spares them all
# Below this spread fewer units should be left than the choice can see, so its cap is widened.
ROOM_BELOW = 4
# Above this precision the intervals can spare some width, and less of that growth is taken.
AMPLE = 1100.0
# The choice gets the share at which the price is this many of its noise scales, within limits.
SHARPNESS, LEAST_SHARE, MOST_SHARE = 2.8, 0.08, 0.22
# Where most targets are one value, the caps reach the ceiling, or this many of the target's ranges.
MOST_RANGES = 32.0
# Clearly too many units are above the cap if they exceed the aim by this many noise scales.
CLEARLY = 2.75


class Cap(NamedTuple):
    length: float
    sampling_part: float  # of the variance under it


def choose_cap(setup: Setup, pilot: Pilot, basis: Floats, spare: float) -> Cap:
    """The choice and the score have the share `spare` between them."""
    curator, price = setup.curator, _price(setup)
    share = np.clip((SHARPNESS / price) ** 2 / (8 * curator.budget.rho), LEAST_SHARE, MOST_SHARE)
    sampling = pilot.length / np.sqrt(setup.size * curator.n_labelled)
    noise_per_cap = 2 / precision(curator, spare - share)

    def cost(caps: Floats) -> Floats:
        """Half is for the intervals' width, and half so that no cap is wider for nothing."""
        width = np.hypot(sampling, noise_per_cap * caps)
        return price / 2 * np.log(width) + max(price / 2, LEAST_TILT) * np.log(caps)

    # Where most targets are one value, the typical score says nothing of those that matter. The
    # way up to the target's range must then cost far fewer units than there are of those.
    far, worth = setup.target_range * np.sqrt(setup.size / pilot.curvature), setup.n_unusual / 3
    least = max(pilot.length, pilot.event)
    ceiling = _longest_score(setup, pilot.weights, basis)
    if setup.mostly_usual and not pilot.event:
        least = max(least, min(ceiling, MOST_RANGES * far) / CAPS[-1])
    way = np.ptp(cost(np.array([least, max(least, far)])))
    discount = 1 - worth / way if worth < way else 0
    length = setup.rows.choose_cap(
        setup.at(pilot.weights, basis).scores,
        least,
        lambda caps: cost(caps) - discount * cost(caps.clip(max=max(least, far))),
        share=share,
        name="how far each sum is capped",
    )
    length = min(length * max(1, ROOM_BELOW / _spread(setup)) ** 0.3, ceiling)
    return Cap(length, 1 / (1 + (noise_per_cap * length / sampling) ** 2))


def cuts_off_too_much(setup: Setup, weights: Floats, basis: Floats, cap: float) -> bool:
    """By a count of the units above the cap, in which those below twice the cap count in part."""
    scores, name = setup.at(weights, basis).scores, "how many sums exceed the cap"
    excess = setup.rows.mean_length(scores, 2 * cap, above=cap, share=CHECK_SHARE, name=name)
    aim = max(_price(setup) / 2, 0.25)  # the longest score may have grown a little since the choice
    return bool((excess.value - CLEARLY * excess.sd) / cap * setup.curator.n_labelled > aim)


def _price(setup: Setup) -> float:
    return float(PRICE * np.sqrt(_spread(setup) / (2 * setup.curator.budget.rho)))


def _spread(setup: Setup) -> float:
    strain = np.clip((AMPLE / precision(setup.curator)) ** 0.6, 0.45, 1)
    return float(np.clip(setup.size * strain, LEAST_SPREAD, MOST_SPREAD))


def _longest_score(setup: Setup, weights: Floats, basis: Floats) -> float:
    """A bound on the score of a row within the bounds. A person may have any number of rows."""
    if setup.persons:
        return np.inf
    low, high = setup.bounds
    middle, half = np.append(1, (low + high)[:-2] / 2), np.append(0, (high - low)[:-2] / 2)
    # Any row is the middle plus or minus parts of these, so no cross product adds more than this.
    parts = np.vstack([middle @ basis, half[:, None] * basis])
    longest_row = np.sqrt(np.abs(parts @ parts.T).sum())
    scores = middle @ weights + np.array([1, -1]) * (half @ np.abs(weights))
    targets = setup.bounds[:, -2]
    with np.errstate(all="ignore"):
        means = {"gaussian": scores, "binomial": expit(scores)}.get(
            setup.family, np.exp(scores) * setup.bounds[::-1, -1]
        )
        residuals = targets / means - 1 if setup.family == "gamma" else targets - means
        # The weights will still move, which may take a residual to the target's whole range.
        bound = longest_row * np.maximum(np.abs(residuals).max(), setup.target_range)
    return float(bound) if bound > 0 else np.inf
