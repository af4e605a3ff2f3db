"""A term as data, which an export prints without knowing what kind of term it was.

The last dimension of `weights` and of `entries` is the model's scores.
"""

from typing import NamedTuple, TypeAlias

from steadfit._types import Floats, Integers


class Dot(NamedTuple):
    """Numbers, filled if they are empty and then clipped, times their weights."""

    places: Integers
    fill: Floats  # NaN if an empty cell is refused
    clip: Floats  # a low and a high end, which may be infinite
    weights: Floats


class Piecewise(NamedTuple):
    """An entry for each knot of a number, and a last one for an empty cell.

    It is straight between the knots and flat beyond them.
    """

    place: int
    knots: Floats


class Lookup(NamedTuple):
    """An entry for each category, and a last one for any other cell."""

    place: int


Axis: TypeAlias = Piecewise | Lookup


class Table(NamedTuple):
    """`entries` has a dimension for each axis. Two `Piecewise` axes make it bilinear."""

    axes: tuple[Axis, ...]
    entries: Floats


Expr: TypeAlias = Dot | Table
