"""The columns that need care: indicators, long tails, and those that are mostly one value."""

from typing import NamedTuple

import numpy as np

from steadfit._types import Floats, Mask
from steadfit.privacy.glm import GlmCurator, GlmRows
from steadfit.privacy.unit_sums import UnitSums

VALUES_SHARE, TAILS_SHARE, UNUSUAL_SHARE = 0.005, 0.04, 0.01
# A cell is far out beyond so many scales. Bounds within the second number leave no room for a tail.
FAR_OUT, FITTING = 4.0, 5.0
# With bounds so many scales away an input may be mostly one value. Its scale then says nothing, and
# the other cells are taken to lie this share of its range away.
COLLAPSED, SPARSE_JUMP = 100.0, 0.125


class Inputs(NamedTuple):
    """One entry for each input, in working units."""

    indicator: Mask
    jump: Floats  # from one value to the other or, if it is mostly one, to a guess at the rest
    farthest: Floats  # of its bounds, from its centre
    far_out: Floats  # a low estimate of the share of units whose cell is


def survey_inputs(
    curator: GlmCurator, rows: UnitSums[GlmRows], bounds: Floats, usual: Floats, thrift: float
) -> Inputs:
    """A number whose bounds are 1 apart is an indicator, unless its cells are seen between them."""
    domain, (low, high) = curator.domain, bounds[:, :-2]
    indicator, farthest = domain.indicator[:-2].copy(), np.maximum(-low, high)
    paired, sparse = (domain.high - domain.low == 1)[:-2], farthest > COLLAPSED
    if len(unsure := np.flatnonzero((paired | sparse) & ~indicator)):
        one, other = np.where(paired, [low, high], usual)[:, unsure]
        others = rows.mean(
            lambda part: part.are_neither(unsure + 1, one, other),
            np.sqrt(len(unsure)),
            share=VALUES_SHARE,
            name="which columns have few values",
        )
        indicator[unsure] = paired[unsure] & (others.values < min(2.5 * others.sd, 0.5))
        sparse[unsure] &= others.values < 0.3
    jump = (high - low) * np.select([indicator, sparse], [1, SPARSE_JUMP])
    far_out = np.zeros(len(low))
    if len(roomy := np.flatnonzero((farthest > FITTING) & ~indicator)):
        far = rows.gram(
            lambda part: part.lie_beyond(roomy + 1, FAR_OUT),
            1.0,
            share=TAILS_SHARE * thrift,
            name="how many cells lie far out",
        )
        far_out[roomy] = (np.diag(far.values) - far.sd / 2).clip(0)
    return Inputs(indicator, jump, farthest, far_out)


def usual_value(centre: float, scale: float, low: float, high: float) -> float:
    """If most cells are one value, the located scale shrinks around it. It is the roundest near."""
    digits = -int(np.log10(high - low + scale))
    rounded = (round(float(centre), digits + more) for more in range(17))
    guesses = [np.clip(0, low, high), low, high, *rounded, centre]
    return float(next(guess for guess in guesses if abs(guess - centre) <= 3 * scale))


def count_unusual(curator: GlmCurator, rows: UnitSums[GlmRows], usual: float) -> float:
    """A low estimate of the units with another target."""
    name = "how many targets are not the usual one"
    others = rows.mean_length(
        lambda part: part.differs_from(usual), 1.0, share=UNUSUAL_SHARE, name=name
    )
    return max(others.value - others.sd, 0) * curator.n_labelled
