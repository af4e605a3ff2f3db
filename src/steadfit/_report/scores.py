"""A certificate's figures as people read them, with their sampling errors."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from steadfit._certify.worst_case import WorstCase
from steadfit._numbers import rounded
from steadfit._types import Floats

Z = 1.959964  # a 95% interval reaches this many standard errors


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


def share_interval(share: float, size: float) -> Floats:
    """Wilson's interval."""
    reach = Z * np.sqrt(share * (1 - share) * size + Z**2 / 4)
    return np.clip((share * size + Z**2 / 2 + np.array([-reach, reach])) / (size + Z**2), 0, 1)


def size_of_auc(y: Floats, weight: Floats, score: Floats) -> float:
    """The number of rows on which a plain share would vary as this AUC does (DeLong)."""
    variance, sizes = 0.0, []
    for own in (0, 1):
        rivals = np.flatnonzero(y == 1 - own)
        rivals, share = rivals[score[rivals].argsort()], weight[y == own] / weight[y == own].sum()
        below = np.append(0, weight[rivals].cumsum()) / weight[rivals].sum()
        ends = (score[rivals].searchsorted(score[y == own], side) for side in ("left", "right"))
        placements = sum(below[end] for end in ends) / 2
        auc = share @ placements
        variance += np.sum((share * (placements - auc)) ** 2)
        sizes.append(effective_size(share) if len(share) else math.nan)
    return float(auc * (1 - auc) / variance) if variance > 1e-20 else min(sizes)


def spelt(ends: Floats, unit: str = "") -> str:
    if not np.isfinite(ends).all():
        return ""
    digits = 3 if ends[1] - ends[0] > 0.02 * ends[1] else 4
    low, high = (rounded(ends[up], up=bool(up), digits=digits) for up in (0, 1))
    return f"{low}{unit} to {high}{unit}"
