"""Find the cells that a located window misses.

Zooming in follows the bulk of a column. Where most cells are 0 the spread shrinks toward nothing,
and a long tail lies beyond any fixed number of spreads. So this looks inward from the bounds.
"""

from dataclasses import replace

import numpy as np

from steadfit._solvers.private.precision import precision
from steadfit._types import Floats
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Scaling

CHOICE_PART = 0.45  # of the share; the rest checks what was chosen
# In noise scales of the choice: how many units it leaves beyond, and the worth of a factor e.
DEPTH, TILT = 11.0, 1.8
# Under very wide bounds that may land beyond all cells, so it may leave this share of the units.
MOST_DEPTH, FEW = 25.0, 0.002
# The tail is seen if it is so many errors above 0, and then a window reaches this far beyond it.
SEEN, HEADROOM = 3.2, 4.0
FOOT = 0.35  # the part of the chosen distance from which it is looked for
# A tail whose own root mean square is above so many spreads widens them, this much faster.
ORDINARY, GROWTH = 2.5, 2.0


def with_far_cells(
    curator: Curator, located: Scaling, share: float, name: str
) -> tuple[Scaling, Floats]:
    """The same columns, with spreads and windows that allow for all but a few units; and the root
    mean square of each one's tail.
    """
    columns, centre = located.columns, located.centre
    low, high = curator.domain.low[columns], curator.domain.high[columns]
    whole = Scaling.of(columns, centre, np.maximum(high - centre, centre - low), low, high)
    few = 2 * FEW * precision(curator, CHOICE_PART * share / len(columns))
    far = curator.far_cells(
        whole, float(np.clip(few, DEPTH, MOST_DEPTH)), TILT, share=CHOICE_PART * share, name=name
    )

    # On each side, a ramp that climbs up to that distance.
    ends = np.clip(centre + far * np.array([[FOOT], [1], [-1], [-FOOT]]), low, high)
    above = Scaling.of(columns, ends[0], (1 - FOOT) * far, ends[0], ends[1])
    below = Scaling.of(columns, ends[3], (1 - FOOT) * far, ends[2], ends[3])
    rest = (1 - CHOICE_PART) * share
    radius = np.sqrt(np.clip(precision(curator, rest) / 1000, 1, max(1, len(columns) / 3)))
    deviations, sd = curator.deviations(above.join(below), radius, share=rest, name=name)
    beyond = np.array([deviations[0, : len(columns)], deviations[1, len(columns) :]])
    beyond *= (beyond > (SEEN + np.log10(len(columns)) / 2) * sd) & (ends[[1, 3]] > ends[[0, 2]])

    up, down = HEADROOM * far * (beyond > 0)
    tail = far * np.sqrt(beyond.sum(axis=0))
    wide = replace(
        located,
        scale=located.scale + GROWTH * np.maximum(tail - ORDINARY * located.scale, 0),
        low=np.clip(centre - down, low, located.low),
        high=np.clip(centre + up, located.high, high),
    )
    return wide, tail
