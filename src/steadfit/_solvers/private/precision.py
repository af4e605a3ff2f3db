"""How much a share of the budget can reveal. The default solver's settings all follow from this."""

import math

import numpy as np

from steadfit.privacy.curator import Curator
from steadfit.privacy.tally import NoisyMean

# A size is measured on values cut off at this multiple of its guess.
SIZE_CAP = 3.0
# Slack begins at this precision per weight, and ends at this size.
AMPLE_PER_WEIGHT, MOST_SLACK = 12.0, 12.0


def precision(curator: Curator, share: float = 1.0) -> float:
    """n·√(2ρ): one over the noise on a mean of sensitivity 1/n that is paid `share`."""
    return curator.n_labelled * math.sqrt(2 * curator.budget.rho * share)


def slack(per_weight: float, most: float = MOST_SLACK) -> float:
    """1 while noise dominates, then slowly growing. It widens every clip, so that bias vanishes."""
    return float(np.clip((per_weight / AMPLE_PER_WEIGHT) ** 0.25, 1, most))


def size_share(curator: Curator, share: float) -> float:
    """The part of `share` that measures one size to about a tenth."""
    return float(np.clip(1000 / precision(curator) ** 2, 0.001 * share, 0.04 * share))


def plausible_size(estimate: NoisyMean, guess: float) -> float:
    """A noisy mean of values from 0 to SIZE_CAP·guess, kept where it can be."""
    return float(np.clip(estimate.value, min(estimate.sd, guess), SIZE_CAP * guess))
