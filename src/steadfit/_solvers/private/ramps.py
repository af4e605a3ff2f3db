"""A curve in working units: its column's line, plus a ramp for each piece."""

from typing import NamedTuple

import numpy as np

from steadfit._terms import Curve
from steadfit._types import Floats, Integers
from steadfit.privacy.domain import Domain, Scaling


class Ramps(NamedTuple):
    """Where one curve's entries stand in a scaling."""

    line: int
    pieces: Integers
    shares: Floats  # of the rows, in each piece

    def curve(self, scaling: Scaling, slopes: Floats, domain: Domain) -> Curve:
        """The part of the scores that is this column's, given each entry's slopes in raw units."""
        own = scaling.columns == scaling.columns[self.line]
        entries, slopes = scaling.take(own), slopes[:, own]
        knots = np.append(scaling.low[self.pieces], scaling.high[self.line])
        cells = np.vstack(
            [knots[:, None].clip(entries.low, entries.high), entries.empty_cells(domain)]
        )
        values = slopes @ (cells - entries.centre).T
        return Curve.through(int(scaling.columns[self.line]), knots, values[:, :-1], values[:, -1])
