"""From the argument `pairs` to the inputs that it joins."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from steadfit._data.encoding import Encoding
from steadfit._fitting.columns import positions
from steadfit._solvers.choosing_pairs import MOST_LEVELS, Places
from steadfit._terms.pair import closes_a_cycle
from steadfit._types import Integers
from steadfit.exceptions import InputError

ARGUMENT = "pairs (--pair)"


def stated_pairs(pairs: Any, encoding: Encoding, directions: Integers | int) -> list[Places] | None:
    """By place. None if the fit is to choose them."""
    if isinstance(pairs, bool | np.bool_):
        return None if pairs else []
    if not (_is_list(pairs) and all(_is_list(pair) and len(pair) == 2 for pair in pairs)):
        raise InputError(
            f'pairs must be True, False or a list such as [("age", "cement")], not {pairs!r}.'
        )
    found, names = list[Places](), []
    for pair in pairs:
        places = [_place(key, encoding, directions) for key in pair]
        names.append(" × ".join(map(repr, pair)))
        if places[0] == places[1]:
            raise InputError(f"The pair {names[-1]} has one column twice. Name two columns.")
        if {*places} in map(set, found):
            raise InputError(f"{ARGUMENT} has {names[-1]} twice. Remove one.")
        found.append((places[0], places[1]))
    if (at := closes_a_cycle(found)) is not None:
        raise InputError(
            f"The pair {names[at]} closes a cycle: earlier pairs already join these columns. The "
            "worst case is exact only without cycles, so remove one pair of that cycle."
        )
    return found


def _place(key: Any, encoding: Encoding, directions: Integers | int) -> int:
    (position,) = positions(ARGUMENT, [key], encoding)
    if position not in encoding.used:
        raise InputError(f"{key!r} was left out, so it cannot be in a pair. Remove that pair.")
    place = list(encoding.used).index(position)
    if (n_levels := np.count_nonzero(encoding.places == place)) > MOST_LEVELS:
        raise InputError(
            f"{key!r} has {n_levels:,} levels, and a column in a pair may have {MOST_LEVELS}. "
            f"Merge some levels, or leave it out of {ARGUMENT}."
        )
    if np.broadcast_to(directions, len(encoding.used))[place]:
        raise InputError(
            f"{key!r} is monotone, which a pair would undo. Drop its direction, or leave it out "
            f"of {ARGUMENT}."
        )
    return place


def _is_list(value: Any) -> bool:
    is_sized = isinstance(value, Iterable) and hasattr(value, "__len__")
    return is_sized and not isinstance(value, str | bytes | Mapping)
