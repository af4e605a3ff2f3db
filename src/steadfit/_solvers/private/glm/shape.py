"""Maps that shorten the directions in which a few rows are long.

Under one round cap such rows would be cut off, all on one side, or would widen the cap for all.
In a shortened basis they fit, and only their own coefficient pays for it.
"""

import numpy as np

from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.precision import precision
from steadfit._types import Floats

# The squared length that an indicator may add to a row, over the precision.
LEVEL_LENGTH = 0.015
# Each such share of cells far out adds 1 to the factor by which an input is shortened. The factor
# stops at a limit, or where the input's bounds come within so many scales.
PER_FACTOR, MOST_FACTOR, NEAR = 0.01, 3.0, 10.0


def for_levels(setup: Setup, basis: Floats, curvature: float) -> Floats:
    """After this map no level, however rare, makes a row much longer. Nor does a sparse input."""
    longest = np.sqrt(max(setup.size, LEVEL_LENGTH * precision(setup.curator)) / curvature)
    return _shortening(basis[1:] * setup.inputs.jump[:, None] / longest)


def for_tails(setup: Setup, basis: Floats) -> Floats:
    """Shortens the direction in which each long-tailed input grows, in a whitened basis."""
    inputs = setup.inputs
    factors = np.minimum(1 + inputs.far_out / PER_FACTOR, inputs.farthest / NEAR)
    directions = np.linalg.inv(basis).T[1:]
    gains = factors.clip(max=MOST_FACTOR) / np.linalg.norm(directions, axis=1)
    return _shortening((directions * gains[:, None])[factors > 1])


def _shortening(rows: Floats) -> Floats:
    """A map after which none of these rows is longer than 1."""
    shorten = np.eye(rows.shape[1])
    for row in rows:
        if (length := np.linalg.norm(mapped := row @ shorten)) > 1:
            shorten -= (1 - 1 / length) * np.outer(shorten @ mapped, mapped) / length**2
    return shorten
