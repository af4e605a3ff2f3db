"""Pairs before they have weights."""

from typing import NamedTuple

import numpy as np

from steadfit._terms import Pair
from steadfit._types import Floats


class Axis(NamedTuple):
    """One column, as its pairs see it."""

    place: int
    grid: Floats
    is_coded: bool
    features: Floats  # at each entry of the grid, and then at an empty cell


class Joint(NamedTuple):
    """Its features are the products of its axes' features."""

    first: Axis
    second: Axis
    ridge: float  # on each weight

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.first, self.second

    @property
    def features(self) -> Floats:
        """At each entry of its table."""
        return np.asarray(np.kron(self.first.features, self.second.features), np.float64)

    def term(self, weights: Floats) -> Pair:
        """`weights` is scores × features."""
        a, b = self.axes
        places, coded = np.array([a.place, b.place]), np.array([a.is_coded, b.is_coded], float)
        return Pair(places, weights @ self.features.T, a.grid, b.grid, coded)
