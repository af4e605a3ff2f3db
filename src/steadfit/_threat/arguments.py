"""Checks of the arguments `radius`, `norm` and `at_most` that need no knowledge of a table."""

import math
import numbers
from typing import Any

import numpy as np

from steadfit._threat.ball import Ball
from steadfit._threat.norms import L2Norm, lp_norm
from steadfit._types import Floats
from steadfit.exceptions import InputError

NORM_CHOICES = 'Use "linf", "l2", "l1", a number of at least 1, or a positive-definite matrix.'
RADIUS_CHOICES = "Give a number of 0 or more, one per column, or a dict by column name."


def plain_ball(radius: Any, norm: Any, width: int) -> Ball:
    """On `width` numeric columns that have no names."""
    sizes = parse_sizes(radius, "radius")
    if sizes.shape not in ((), (width,)):
        raise InputError(f"radius has shape {sizes.shape}. Give one number, or {width} of them.")
    radii = sizes * np.ones(width)
    if isinstance(norm, str) or np.ndim(norm) == 0:
        return Ball(radii, lp_norm(parse_order(norm)))
    matrix = parse_matrix(norm)
    if len(matrix) != width:
        raise InputError(
            f"The norm matrix has shape {matrix.shape}, not {(width, width)}. {NORM_CHOICES}"
        )
    return Ball(radii, L2Norm(), matrix)


def parse_at_most(at_most: Any) -> int | None:
    if at_most is None:
        return None
    is_number = isinstance(at_most, numbers.Real) and not isinstance(at_most, bool)
    if not (is_number and 1 <= at_most < math.inf and at_most == int(at_most)):
        raise InputError(
            f"at_most cannot be {at_most!r}. Give a whole number of at least 1, which is how "
            "many columns may change in one row, or None to let all of them change."
        )
    return int(at_most)


def parse_order(norm: Any) -> float:
    """The p of "linf", "l2", "l1.5" or 1.5."""
    try:
        order = float(norm.lower().removeprefix("l") if isinstance(norm, str) else norm)
    except (TypeError, ValueError):
        order = math.nan
    if isinstance(norm, bool) or not order >= 1:
        raise InputError(f"norm={norm!r} is not a norm. {NORM_CHOICES}")
    return order


def parse_sizes(radius: Any, title: str) -> Floats:
    sizes = np.asarray(radius, dtype=object)
    if not all(isinstance(size, numbers.Real) for size in sizes.flat):
        raise InputError(f"{title} cannot be {radius!r} here. {RADIUS_CHOICES}")
    sizes = sizes.astype(np.float64)
    if not (valid := np.isfinite(sizes) & (sizes >= 0)).all():
        raise InputError(
            f"{title} must be finite and not negative, but it is {sizes[~valid][0]:g}. "
            "Give how far a value may be off; 0 means exact."
        )
    return sizes


def parse_matrix(norm: Any) -> Floats:
    """The matrix of a Mahalanobis norm, made exactly symmetric."""
    try:
        given = np.array(norm, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"norm is not a matrix of numbers. {NORM_CHOICES}") from None
    if given.ndim != 2 or not 0 < len(given) == given.shape[1]:
        raise InputError(
            f"The norm matrix has shape {given.shape}; it needs one row and one column for each "
            f"numeric column. {NORM_CHOICES}"
        )
    if not _is_positive_definite(given):
        raise InputError(f"The norm matrix is not symmetric and positive definite. {NORM_CHOICES}")
    return (given + given.T) / 2


def _is_positive_definite(matrix: Floats) -> bool:
    if not np.isfinite(matrix).all() or (matrix.diagonal() <= 0).any():
        return False
    scales = np.sqrt(matrix.diagonal())
    correlation = matrix / np.outer(scales, scales)
    symmetric = np.allclose(correlation, correlation.T, rtol=0, atol=1e-8)
    return symmetric and np.linalg.eigvalsh(correlation)[0] > 1e-14 * len(matrix)
