"""A basis in which the columns are about uncorrelated, from one noisy Gram matrix."""

from dataclasses import dataclass

import numpy as np

from steadfit._solvers.private.precision import (
    MOST_SLACK,
    SIZE_CAP,
    plausible_size,
    precision,
    size_share,
    slack,
)
from steadfit._types import Floats, Mask
from steadfit.privacy.curator import Curator
from steadfit.privacy.design import DesignMatrix
from steadfit.privacy.domain import Scaling
from steadfit.privacy.gradients import Gradients

GRAM_SHARE = 0.04
RADIUS = 0.7  # at which the Gram matrix's rows are shortened, in typical rows
# Rows longer than this, in radii, weigh less in gradients, or their unseen curvature could diverge.
# While clips are tight they damp such rows too, so up to this many typical rows are always allowed.
LEVERAGE, ORDINARY = 2.5, 1.5
# From this slack on they do not, so the radius grows toward those rows, by at most this factor.
# A classifier's clips widen more slowly.
LOOSE, LOOSE_FOR_LABELS, MOST_STRETCH = 2.0, 2.5, 1.85
# In units of the largest eigenvalue of the noise: the least eigenvalue, and what is added to all.
FLOOR, DAMPING = 0.5, 0.22
# Added to the variance of each ramp, which leaves more of a clipped gradient to the lines.
RAMP_DAMPING = 0.6


@dataclass(frozen=True)
class Whitening:
    basis: Floats  # B, with Bᵀ·Gram·B at most about the identity
    gradients: Gradients
    gauge: float  # the extra entry by which a robust fit measures the size of residuals
    length: float  # of a typical row, in the basis
    stiffness: float  # a typical eigenvalue of the damped Gram matrix


def whiten(
    curator: Curator,
    design: DesignMatrix,
    scaling: Scaling,
    share: float,
    robust: bool,
    is_ramp: Mask,
) -> Whitening:
    """Spend a small part of `share`. Eigenvalues that the noise hides are damped, not trusted."""
    width, for_size = len(scaling) + 1, size_share(curator, share)
    guess = np.sqrt(width)
    typical = plausible_size(
        design.gradients().mean_length(SIZE_CAP * guess, share=for_size), guess
    )
    # Among many columns the intercept would drown, so it is given a larger entry.
    lift = np.r_[max(1.0, 0.15 * guess), np.ones(width - 1)]
    typical = np.sqrt(max(1.0, typical) ** 2 + lift[0] ** 2 - 1)
    # An unlimited budget leaves even the longest row its whole weight.
    loose = slack(precision(curator, share) / width, max(MOST_SLACK, 2 * scaling.reach / typical))
    radius, extreme = RADIUS * typical * loose, np.hypot(typical, 1.5 * scaling.reach)
    start = LOOSE_FOR_LABELS if curator.domain.loss.n_classes else LOOSE
    stretch = np.clip(min(loose / start, extreme / radius), 1, MOST_STRETCH)

    part = GRAM_SHARE * stretch**3 * share
    gram, sd = curator.gram(scaling, radius * stretch, lift[0], share=part)
    values, vectors = np.linalg.eigh(
        (gram + gram.T) / 2 + np.diag(np.r_[0, RAMP_DAMPING * is_ramp])
    )
    noise = max(sd * np.sqrt(2 * width + 8), 3e-5)
    damped = np.maximum(values, FLOOR * noise) + DAMPING * noise
    basis = lift[:, None] * (vectors / np.sqrt(damped)) @ vectors.T

    guess = np.sqrt(np.sum(np.maximum(values, DAMPING * noise / 2) / damped))
    gauge = 0.3 * guess if robust else 0.0
    longest = max(LEVERAGE * radius, ORDINARY * typical)
    gradients = design.gradients(basis, radius=longest, gauge=gauge)
    length = plausible_size(gradients.mean_length(SIZE_CAP * guess, share=for_size), guess)
    return Whitening(basis, gradients, gauge, length, float(np.median(damped)))
