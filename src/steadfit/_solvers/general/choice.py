"""Which of a row's paid cells an attack picks. Arrays are cells × rows."""

from typing import Protocol

import numpy as np

from steadfit._design.linalg import reciprocal
from steadfit._solvers.general.worst_loss import nearness
from steadfit._types import Floats, Integers


class Choice(Protocol):
    """The best choice of cells in each row, smoothed over a band of near ties."""

    exact: Floats  # the greatest sum of the rises
    smoothed: Floats  # a little above it, and convex
    marginals: Floats  # the gradient of `smoothed` in the rises: a mixture of choices
    attained: Floats  # by that mixture
    n_tied: Floats  # how many marginals can change

    def response(self, change: Floats, ties: Floats) -> Floats:
        """The derivative of the marginals, along a change of the rises."""

    def ties(self, rises: Floats | None, barrier: float, rows: Integers) -> Floats:
        """What `response` needs to know of some rows. Only a barrier needs the rises."""


class NoCells:
    """In a direction that the attacker does not want."""

    def __init__(self, n_cells: int, n_rows: int) -> None:
        self.exact, self.smoothed, self.attained, self.n_tied = np.zeros((4, n_rows))
        self.marginals = np.zeros((n_cells, n_rows))

    def response(self, change: Floats, ties: Floats) -> Floats:
        return self.marginals

    def ties(self, rises: Floats | None, barrier: float, rows: Integers) -> Floats:
        return self.marginals[:, rows]


class TopK:
    """Any k cells. The marginals π maximise Σ π·rise + width/2·Σ π·(1 − π)."""

    def __init__(self, rises: Floats, k: int, width: float) -> None:
        from steadfit._kernels.top_k import smooth_top_k  # only `at_most` waits for numba

        sums = np.empty((5, rises.shape[1]))
        smooth_top_k(rises, k, width, sums)
        self.marginals, self.width = rises, width
        self.exact, self.attained, self.smoothed, self._threshold, self.n_tied = sums

    def response(self, change: Floats, ties: Floats) -> Floats:
        mean = (ties * change).sum(axis=0) * reciprocal(ties.sum(axis=0))
        return ties * (change - mean) / self.width

    def ties(self, rises: Floats | None, barrier: float, rows: Integers) -> Floats:
        if rises is None:
            marginals = self.marginals.take(rows, axis=1)
            return ((marginals > 0) & (marginals < 1)).astype(np.float64)
        return nearness(2 * (rises[:, rows] - self._threshold[rows]) / self.width, barrier)
