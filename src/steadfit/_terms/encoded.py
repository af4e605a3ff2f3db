"""Terms from arrays with an entry for each encoded column, as solvers on indicators give them."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from steadfit._data.encoding import Encoding
from steadfit._terms.base import Term
from steadfit._terms.curve import Curve
from steadfit._terms.levels import Levels
from steadfit._terms.lines import Lines
from steadfit._threat import no_limits
from steadfit._types import Floats


def terms_of(
    encoding: Encoding,
    coef: Floats,
    curves: Iterable[Curve] = (),
    *,
    fill: Floats | None = None,
    clip: Floats | None = None,
    spread: Floats | None = None,
    references: Collection[int] = (),
) -> tuple[Term, ...]:
    """The lines, and then a term for each other input. A curve names its encoded column."""
    places, starts = encoding.places, encoding.starts
    fill = np.full(encoding.width, np.nan) if fill is None else fill
    clip = no_limits(encoding.width) if clip is None else clip

    def arrays(columns: np.ndarray) -> tuple[Floats, Floats, Floats, Floats | None]:
        sizes = None if spread is None else spread[columns]
        return coef[:, columns], fill[columns], clip[:, columns], sizes

    others: dict[int, Term] = {}
    for place in np.flatnonzero(encoding.is_text).tolist():
        columns = np.arange(*places.searchsorted([place, place + 1]))
        held = np.flatnonzero(np.isin(columns, list(references))).astype(np.float64)
        others[place] = Levels(np.array([place]), *arrays(columns), held if len(held) else None)
    for curve in curves:
        (column,) = curve.inputs
        others[places[column]] = replace(curve.within(clip[:, column]), inputs=places[[column]])
    straight = np.delete(np.arange(len(starts)), list(others))
    return Lines(straight, *arrays(starts[straight])), *(others[at] for at in sorted(others))
