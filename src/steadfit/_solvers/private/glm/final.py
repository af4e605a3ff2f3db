"""The releases that the estimates and their errors are made from, under one wide cap."""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.glm.cap import (
    CHECK_SHARE,
    choose_cap,
    cuts_off_too_much,
)
from steadfit._solvers.private.glm.newton import (
    cautious_step,
    release_hessian,
)
from steadfit._solvers.private.glm.pilot import Pilot
from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.glm.shape import for_tails
from steadfit._types import Floats
from steadfit.privacy.mechanisms import Noisy

# The score takes what these leave, about half.
HESSIAN_SHARE, MEAT_SHARE = 0.16, 0.03
# The score is released in parts, some before the Hessian and some after.
PARTS, PARTS_BEFORE = 6, 3
# The least eigenvalue of the Hessian, in noise scales.
FLOOR = 1.5


class Final(NamedTuple):
    """Vectors and matrices are in the basis `pilot.basis @ shape`."""

    weights: Floats  # the mean of the points at which the score was taken
    shape: Floats
    score: Noisy
    overrun: bool  # whether the cap cut off far more than it was meant to
    hessian: Floats
    hessian_sd: float  # in the pilot's basis
    meat: Noisy  # the mean of score·scoreᵀ


def final_round(setup: Setup, pilot: Pilot) -> Final:
    """The parts of the score have together the noise of one release, but walk toward its root."""
    rows, budget = setup.rows, setup.curator.budget
    shape = for_tails(setup, pilot.basis)
    basis, hessian_share = pilot.basis @ shape, HESSIAN_SHARE * np.sqrt(setup.thrift)
    reserved = CHECK_SHARE + hessian_share + MEAT_SHARE
    cap = choose_cap(setup, pilot, basis, budget.left - reserved)
    # Where noise hardly matters, the meat needs more.
    score_share = (budget.left - reserved) * (1 - cap.sampling_part**4 / 2)

    weights, hessian, points, parts = pilot.weights, shape.T @ pilot.hessian @ shape, [], []
    for done in range(PARTS):
        if done == PARTS_BEFORE:
            spectrum = release_hessian(setup, weights, pilot.basis, hessian_share, harmless=0.05)
            hessian = shape.T @ spectrum.matrix(FLOOR * spectrum.sd) @ shape
        scores = setup.at(weights, basis).scores
        part = rows.mean(scores, cap.length, share=score_share / PARTS, name="the score")
        points.append(weights)
        parts.append(part.values)
        centre = np.mean(points, axis=0)
        score = Noisy(np.mean(parts, axis=0), part.sd / np.sqrt(len(parts)))
        weights = centre + cautious_step(setup, score, basis, hessian, pilot.curvature)

    overrun = cuts_off_too_much(setup, weights, basis, cap.length)
    name = "how the score varies between units"
    meat = rows.gram(setup.at(weights, basis).scores, cap.length, share=budget.left, name=name)
    return Final(centre, shape, score, overrun, hessian, spectrum.sd, meat)
