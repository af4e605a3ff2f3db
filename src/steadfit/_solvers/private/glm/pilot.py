"""A rough fit under tight caps, which finds a starting point and a basis for the final round."""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.glm.newton import Spectrum, cautious_step, release_hessian
from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.glm.shape import for_levels
from steadfit._solvers.private.precision import SIZE_CAP, plausible_size, precision
from steadfit._types import Floats

HESSIAN_SHARE, SCORE_SHARE = 0.12, 0.08
FEWEST_ROUNDS, MOST_ROUNDS = 3, 8
# Added to a Hessian's eigenvalues, in √d noise scales.
DAMPING = 0.6
# One step leaves at least this share of the curvature in any direction.
KEPT = 0.7


class Pilot(NamedTuple):
    weights: Floats
    basis: Floats
    hessian: Floats  # in that basis: about the identity, but less along rare levels
    curvature: float  # the mean of a unit's h
    length: float  # the mean length of a unit's score in that basis
    event: float  # the length of one event's score, if the target counts events


def fit_pilot(setup: Setup) -> Pilot:
    """Fisher scoring. Each round whitens the basis anew, which lets the next have less noise."""
    d, rows = setup.size, setup.rows
    rounds = int(
        np.clip(round(2.1 * setup.slack) + (setup.family != "gaussian"), FEWEST_ROUNDS, MOST_ROUNDS)
    )
    each = setup.thrift / rounds
    size_share = min(900 / precision(setup.curator) ** 2, 0.002)
    weights, length = setup.start, setup.spread * np.sqrt(d)
    basis = np.diag([1] + [0.8] * (d - 1)) / np.sqrt(setup.curvature)
    basis, known = basis @ for_levels(setup, basis, setup.curvature), np.zeros((d, d))
    for _ in range(rounds):
        spectrum = release_hessian(setup, weights, basis, HESSIAN_SHARE * each, harmless=0.25)
        whiten, known = _whitened(spectrum, known)
        basis = basis @ whiten
        curvature = float(np.sum(np.linalg.inv(basis)[:, 0] ** 2))
        shorten = for_levels(setup, basis, curvature)
        basis, hessian, known = basis @ shorten, shorten.T @ shorten, shorten.T @ known @ shorten
        event = np.sqrt(d / curvature) if setup.family in ("binomial", "poisson") else 0.0
        scores, name = setup.at(weights, basis).scores, "the typical size of a score"
        size = rows.mean_length(scores, SIZE_CAP * length, share=size_share, name=name)
        length = plausible_size(size, length)
        cap = max((2.5 + setup.slack**3 / 7) * length, 0.75 * event)
        share, name = SCORE_SHARE * each - size_share, "the score, in a rough fit"
        score = rows.mean(scores, cap, share=share, name=name)
        weights = weights + cautious_step(setup, score, basis, hessian, curvature)
    return Pilot(weights, basis, hessian, curvature, length, event)


def _whitened(hessian: Spectrum, known: Floats) -> tuple[Floats, Floats]:
    """A map that whitens the Hessian, and the curvature that is then `known` to be there.

    The cap hides some of the curvature of a few long rows. Stretching that direction makes them
    longer, so they are capped again, and so on without end. What is known serves as a floor.
    """
    noise, matrix = hessian.sd * np.sqrt(len(known)), hessian.matrix()
    hidden, along = np.linalg.eigh(KEPT * known - matrix)
    values, vectors = np.linalg.eigh(matrix + (along * hidden.clip(0)) @ along.T)
    damped = values.clip(0) + DAMPING * noise
    return vectors / np.sqrt(damped), np.diag((values - noise).clip(0) / damped)
