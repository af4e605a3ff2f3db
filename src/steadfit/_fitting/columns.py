"""The input columns that an argument names, and the encoded columns that they become."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from steadfit._data.columns import Unused
from steadfit._data.encoding import Encoding
from steadfit._names import locate, suggestion
from steadfit.exceptions import InputError


def positions(argument: str, keys: Iterable[Any], encoding: Encoding) -> list[int]:
    """A data frame's columns go by name, and an array's by position."""
    keys, names = list(keys), [column.name for column in encoding.columns]
    if not names:
        for key in keys:
            if not (isinstance(key, numbers.Integral) and 0 <= int(key) < encoding.width):
                raise InputError(
                    f"{argument} names {key!r}, but a column's name needs a data frame. "
                    f"An array's columns go by position, from 0 to {encoding.width - 1}."
                )
        return list(map(int, keys))
    found = []
    for key, position in zip(keys, locate(map(str, keys), names), strict=True):
        if position is None:
            hint = suggestion(str(key), names)
            raise InputError(f"{argument} names {key!r}, which is not an input column. {hint}")
        found.append(position)
    if len(set(found)) < len(found):
        raise InputError(f"{argument} names a column twice, maybe in two spellings. Remove one.")
    return found


def by_column(
    argument: str, given: Mapping[Any, Any], encoding: Encoding
) -> Iterable[tuple[Any, int, Any]]:
    """Each key, with its column's position and its value."""
    return zip(given, positions(argument, given, encoding), given.values(), strict=True)


def check_numeric(
    key: Any, position: int, encoding: Encoding, so: str, remedy: str = "Leave it unnamed."
) -> None:
    if encoding.columns and not (column := encoding.columns[position]).continuous:
        reason = "was left out" if isinstance(column, Unused) else "is categorical"
        raise InputError(f"{key!r} {reason}, so {so}. {remedy}")


def curved_columns(curves: Any, encoding: Encoding) -> tuple[int, ...]:
    """The encoded columns that the argument `curves` lets bend."""
    if isinstance(curves, bool | np.bool_):
        return tuple(encoding.starts[encoding.continuous & curves].tolist())
    if isinstance(curves, str | Mapping) or not isinstance(curves, Iterable):
        raise InputError(f"curves must be True, False or a list of columns, not {curves!r}.")
    for key, position, _ in (named := list(by_column("curves", dict.fromkeys(curves), encoding))):
        check_numeric(key, position, encoding, "it cannot have a curve")
    return tuple(encoding.starts[np.isin(encoding.used, [at for _, at, _ in named])].tolist())
