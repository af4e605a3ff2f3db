"""Noisy Hessians, and the steps that can be taken with them."""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.precision import precision
from steadfit._types import Floats
from steadfit.privacy.mechanisms import Noisy

# How many units may be shortened to spare a factor e in a radius, in √d noise scales.
RADIUS_PRICE = 16.0
# A whitened Hessian is no better for having less noise than this.
FINE = 0.08
RADIUS_SHARE = 0.06
ROOMY = 40.0  # a squared radius that holds any group of a few percent of the rows
# A factor e in the radius costs at least this many noise scales, so that none is wider for nothing.
TILT = 3.0
# The longest step, as a root mean square change in the linear predictor.
TRUST = 0.7
# It changes that of one level by at most this, and likewise that of a count so many scales out
# on an input with at least such a share of cells far out.
LEVEL_TRUST, TAIL, LONG_TAILED = 1.2, 6.0, 0.01


class Spectrum(NamedTuple):
    """A released symmetric matrix, and the noise on each entry off its diagonal."""

    values: Floats
    vectors: Floats
    sd: float

    @classmethod
    def of(cls, noisy: Noisy) -> "Spectrum":
        """Noise pushes eigenvalues apart, like charges. This takes the push away again."""
        values, vectors = np.linalg.eigh((noisy.values + noisy.values.T) / 2)
        sd = noisy.sd / np.sqrt(2)
        apart = np.subtract.outer(values, values) / sd
        push = 1.5 * sd * np.sum(apart / (1 + apart**2), axis=1)
        return cls((values - push).clip(0), vectors, sd)

    def matrix(self, floor: float = 0.0) -> Floats:
        return (self.vectors * self.values.clip(floor)) @ self.vectors.T


def release_hessian(
    setup: Setup, weights: Floats, basis: Floats, share: float, harmless: float
) -> Spectrum:
    """The basis should nearly whiten it, and so much noise in its eigenvalues is `harmless`."""
    roots, n, cost = setup.at(weights, basis).roots, setup.curator.n_labelled, RADIUS_SHARE * share
    sharpness, scale = precision(setup.curator, share), n / (2 * precision(setup.curator, cost))
    price = min(RADIUS_PRICE * np.sqrt(setup.size) * n / sharpness, n / 5)

    def prices(radii: Floats) -> Floats:
        return price / 2 * np.log(np.hypot(radii**2 / sharpness, FINE)) + TILT * scale * np.log(
            radii
        )

    # A cheap choice overlooks hundreds of long rows, so it starts where the noise begins to matter.
    least = np.sqrt(max(setup.size, min(harmless * sharpness / np.sqrt(setup.size), ROOMY)))
    name = "how far each sum is capped"
    radius = setup.rows.choose_cap(roots, least, prices, share=cost, name=name, by_rows=True)
    name = "the curvature of the likelihood"
    return Spectrum.of(setup.rows.row_gram(roots, radius, share=share - cost, name=name))


def reach(setup: Setup, step: Floats, hessian: Floats, curvature: float) -> float:
    """The root mean square change of the linear predictor. A linear model has no limit on it."""
    return 0.0 if setup.family == "gaussian" else float(np.sqrt(step @ hessian @ step / curvature))


def cautious_step(
    setup: Setup, score: Noisy, basis: Floats, hessian: Floats, curvature: float
) -> Floats:
    """Newton's step in the weights, damped as far as the score may be noise, and kept short."""
    noise = setup.size * score.sd**2
    signal = max(score.values @ score.values - noise, 0.3 * noise)
    damping = score.sd**2 * np.trace(hessian) / signal
    inverse = np.linalg.inv(hessian + damping * np.eye(setup.size))
    step = inverse @ score.values
    # A small group counts for little in TRUST. If it overshoots, the caps hide how far.
    for row in _outlying_rows(setup) @ basis:
        if abs(change := row @ step) > LEVEL_TRUST:
            step -= inverse @ row * (change - np.sign(change) * LEVEL_TRUST) / (row @ inverse @ row)
    return basis @ step / max(1, reach(setup, step, hessian, curvature) / TRUST)


def _outlying_rows(setup: Setup) -> Floats:
    """How the rows of each small group differ from the others."""
    inputs = setup.inputs
    tailed = (inputs.far_out > LONG_TAILED) & (setup.family == "poisson")
    distances = np.where(inputs.jump > 0, inputs.jump, tailed * inputs.farthest.clip(max=TAIL))
    return np.diag(np.append(0, distances))[1:][(distances > 0) & (setup.family != "gaussian")]
