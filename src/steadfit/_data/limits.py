"""Cells beyond the physical limits of their column. Infinity is left to be refused."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from steadfit._notes import note
from steadfit._types import Floats, Mask, Matrix
from steadfit.exceptions import InputError


def note_beyond(X: Matrix, limits: Floats, names: Sequence[str]) -> Mask:
    """Which stored cells lie beyond their limits, with a note on each column that has some."""
    stored = sparse.issparse(X)
    cells, (low, high) = (X.data, limits[:, X.indices]) if stored else (X, limits)
    beyond = (cells < low) | (cells > high)
    if beyond.any():
        beyond &= np.isfinite(cells)
        counts = np.bincount(X.indices[beyond]) if stored else beyond.sum(axis=0)
        for at in np.flatnonzero(counts).tolist():
            note(f"{names[at]!r}: ", counts[at], " cell(s) beyond its limits were clipped to them.")
    return beyond


def clipped(X: Matrix, limits: Floats, names: Sequence[str]) -> Matrix:
    beyond = note_beyond(X, limits, names)
    if not sparse.issparse(X):
        return np.where(beyond, X.clip(*limits), X) if beyond.any() else X
    has_zeros = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    if (has_zeros & ((limits[0] > 0) | (limits[1] < 0))).any():
        raise InputError("A sparse X holds zeros, so its bounds must include 0. Widen them.")
    X = X.astype(np.float64)
    X.data[beyond] = X.data[beyond].clip(*limits[:, X.indices[beyond]])
    return X
