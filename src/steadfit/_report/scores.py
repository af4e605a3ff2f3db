"""A certificate's figures as people read them, with their sampling errors."""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import stdtrit

from steadfit._certify.worst_case import WorstCase
from steadfit._numbers import rounded
from steadfit._types import Floats

Z = 1.959964  # a 95% interval reaches this many standard errors
N_COSINES = 8
FEWEST_EFFECTIVE = 3  # rows, which any log is taken to be worth


class Figure(NamedTuple):
    """A measure: its value on clean rows, and its bound under attack."""

    name: str
    clean: str
    worst: str
    is_loss: bool

    @property
    def bound(self) -> str:
        return "at most" if self.is_loss else "at least"


def numbers(name: str, clean: float, worst: float, up: bool = True) -> Figure:
    """The bound is rounded against the model."""
    plain = rounded(clean, up=up if clean == worst else None)
    return Figure(name, plain, rounded(worst, up=up), up)


def attacked(case: WorstCase, y: Floats) -> Floats:
    """Each row's score when it is moved toward the other of two classes."""
    return case.scores[:, 0] + np.where(y == 1, -case.rise(-np.ones(1)), case.rise(np.ones(1)))


def effective_size(weight: Floats) -> float:
    """The number of equally weighted rows that would tell as much (Kish)."""
    return float(np.sum(weight / weight.max()) ** 2 / np.sum((weight / weight.max()) ** 2))


def mean_interval(mean: float, values: Floats, weight: Floats, thinning: float) -> Floats:
    """Symmetric in the logarithm, since losses have a long right tail."""
    share, size = weight / weight.sum(), effective_size(weight)
    error = np.linalg.norm(share * (values / (share @ values) - 1)) * np.sqrt(size / (size - 1))
    reach = stdtrit(size * thinning - 1, 0.975) * error / math.sqrt(thinning)
    return mean * np.exp([-reach, reach])


def dependence(values: Floats, weight: Floats, thinning: float = 1.0) -> float:
    """How many rows of a log tell as much of a mean as one independent row does; at least 1.

    The mean varies as the slowest cosines in the series do, whose squares are so averaged that
    Student's t applies (the equal-weighted cosine estimator). A short log's slowest cosines are
    not slow enough, so each is scaled up by what an AR(1) series loses at its frequency.
    """
    parts, n_rows = weight * (values - weight @ values / weight.sum()), len(values)
    parts = parts / (np.abs(parts).max() or np.nan)
    if n_rows <= 2 * N_COSINES or not np.isfinite(total := parts @ parts):
        return 1.0
    lagged = parts[1:] @ parts[:-1] / total
    lagged = np.clip(lagged + (1 + 3 * lagged) / n_rows, 0, 1 - 2 / n_rows)  # less its bias
    angles = np.pi * np.arange(1, N_COSINES + 1) / n_rows
    lost = (1 + lagged**2 - 2 * lagged * np.cos(angles)) / (1 - lagged) ** 2
    slow = np.mean(lost * dct(parts, norm="ortho")[1 : N_COSINES + 1] ** 2) * n_rows / total
    ratio = np.clip(slow * (stdtrit(N_COSINES, 0.975) / Z) ** 2, 1, n_rows / FEWEST_EFFECTIVE)
    return float(1 + (ratio - 1) * thinning)  # the rows between those of a sample add little


def share_interval(share: float, size: float) -> Floats:
    """Wilson's interval."""
    reach = Z * np.sqrt(share * (1 - share) * size + Z**2 / 4)
    return np.clip((share * size + Z**2 / 2 + np.array([-reach, reach])) / (size + Z**2), 0, 1)


def size_of_auc(y: Floats, weight: Floats, score: Floats) -> tuple[float, Floats]:
    """The number of rows on which a plain share would vary as this AUC does (DeLong).

    Then each row's part in that variation.
    """
    parts, sizes = np.zeros(len(y)), []
    for own in (0, 1):
        rivals = np.flatnonzero(y == 1 - own)
        rivals, share = rivals[score[rivals].argsort()], weight[y == own] / weight[y == own].sum()
        below = np.append(0, weight[rivals].cumsum()) / weight[rivals].sum()
        ends = (score[rivals].searchsorted(score[y == own], side) for side in ("left", "right"))
        placements = sum(below[end] for end in ends) / 2
        auc = share @ placements
        parts[y == own] = share * (placements - auc) * (1 if own else -1)
        sizes.append(effective_size(share) if len(share) else math.nan)
    variance = parts @ parts
    return float(auc * (1 - auc) / variance) if variance > 1e-20 else min(sizes), parts


def spelt(ends: Floats, unit: str = "") -> str:
    if not np.isfinite(ends).all():
        return ""
    digits = 3 if ends[1] - ends[0] > 0.02 * ends[1] else 4
    low, high = (rounded(ends[up], up=bool(up), digits=digits) for up in (0, 1))
    return f"{low}{unit} to {high}{unit}"
