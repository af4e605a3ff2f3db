"""The working weights under which each column keeps to its direction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.ramps import Ramps
from steadfit._types import Floats, Integers
from steadfit.privacy.domain import Domain, Scaling


class Cone(NamedTuple):
    """The w, intercept first, with signs·w ≥ 0 entry by entry, and rises @ w ≥ 0."""

    signs: Integers  # of the lines
    rises: Floats  # a row for each piece of a curve

    def signed(self, weights: Floats) -> Floats:
        return np.where(self.signs * weights < 0, 0.0, weights)


def cone(
    directions: Integers | int, domain: Domain, scaling: Scaling, curves: Sequence[Ramps] = ()
) -> Cone:
    """`directions` goes by column. The weight of an empty cell is free."""
    own = np.broadcast_to(directions, domain.n_columns)[scaling.columns]
    signs, rises = own * np.isnan(scaling.fill), []
    for line, pieces, _ in (curve for curve in curves if own[curve.line]):
        signs[line] = signs[pieces] = 0
        for piece in pieces:  # its slope is its ramp's plus the line's
            rises.append(np.zeros(len(scaling) + 1))
            rises[-1][[1 + line, 1 + piece]] = own[line] / scaling.scale[[line, piece]]
    return Cone(np.r_[0, signs], np.reshape(rises, (-1, len(scaling) + 1)))
