"""A threat on the encoded columns."""

from functools import cached_property

import numpy as np

from steadfit._threat import Threat
from steadfit._types import Integers, Mask


class Encoded:
    def __init__(self, threat: Threat, places: Integers) -> None:
        self.sets, self.ball, self.budget = threat.take(places), threat.ball(places), threat.budget
        self.radius, self.norm, self.perturbed = self.ball.radius, threat.norm, self.ball.perturbed
        self.unit_weights = self.ball.unit_weights
        categories = np.flatnonzero(threat.is_any & ~threat.has_limits)
        self.factors = tuple(tuple(places.searchsorted([at, at + 1])) for at in categories)

    @cached_property
    def has_interval(self) -> Mask:
        return (self.sets.moves & (self.sets.has_limits | ~self.sets.is_any)) | (self.radius > 0)

    @cached_property
    def is_fixed(self) -> Mask:
        return ~self.has_interval | ((self.radius > 0) & ~self.sets.has_limits)
