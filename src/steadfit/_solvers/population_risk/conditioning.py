"""The condition number of a matrix with respect to a threat (section 5.1)."""

import math

import numpy as np
from scipy import linalg

from steadfit._threat import Ball, lp_norm
from steadfit._types import Floats
from steadfit.exceptions import InputError

# The corners of a cube are tried one by one, which no method avoids in general.
MOST_COLUMNS = 20


def distortion(matrix: Floats, threat: Ball) -> float:
    """The largest value of ‖matrix·w‖₂ / ‖w‖* over its smallest, for a threat of radius 1."""
    unit, norm = threat.unit_inputs(matrix), threat.norm
    return _stretch(unit, norm.dual_order) * _stretch(linalg.inv(unit).T, norm.order)


def _stretch(matrix: Floats, order: float) -> float:
    """The largest ‖matrix·v‖₂ over ‖v‖_order ≤ 1."""
    width, lengths = len(matrix), np.linalg.norm(matrix, axis=0)
    if order == 2:
        return float(np.linalg.norm(matrix, 2))
    if order == 1 or np.count_nonzero(matrix) == width:  # Hölder's inequality is tight
        return lp_norm(1 / (0.5 - 1 / order) if order > 2 else math.inf).value(lengths)
    if order == math.inf and width <= MOST_COLUMNS:
        left, right = (_corner_images(half) for half in np.array_split(matrix.T, 2))
        squares = np.add.outer(np.square(left).sum(axis=1), np.square(right).sum(axis=1))
        return math.sqrt((squares + 2 * left @ right.T).max())
    raise InputError(
        "This condition number is too hard to compute. Use a diagonal matrix, "
        f'"l2" or a matrix as the norm, or "linf" or "l1" on at most {MOST_COLUMNS} columns.'
    )


def _corner_images(vectors: Floats) -> Floats:
    """Every sum of the vectors with signs ±1."""
    bits = np.arange(2 ** len(vectors))[:, None] >> np.arange(len(vectors)) & 1
    return (2.0 * bits - 1) @ vectors
