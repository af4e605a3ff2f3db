"""From `bounds` and a schema to the physical limits of the inputs."""

import datetime
import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steadfit._data.columns import Boolean
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.dates import days_since_epoch
from steadfit._data.schema import Schema
from steadfit._fitting.columns import by_column, check_numeric
from steadfit._names import locate
from steadfit._threat import no_limits
from steadfit._types import Floats
from steadfit.exceptions import InputError

FORMS = (
    "Give a pair (low, high), each a number or one per column, or a dict such as "
    '{"assets": (0, None)}, where None is no limit.'
)


def schema_limits(schema: Schema | None, encoding: Encoding) -> Floats:
    """The low and the high limit of each input."""
    entries = schema.columns if schema else {}
    names = [column.name for column, _ in encoding.spans() if column.continuous]
    found = zip(locate(entries, names), entries.values(), strict=True)
    bounds = {names[at]: facts.limits for at, facts in found if at is not None}
    return resolve_limits(bounds or None, encoding, no_limits(len(encoding.used)))


def resolve_limits(bounds: Any, encoding: Encoding, known: Floats) -> Floats:
    """The `known` limits of each input, but for those that `bounds` speaks of."""
    if bounds is None:
        return known
    given = np.full((2, encoding.n_inputs), np.nan)
    if isinstance(bounds, Mapping):
        for key, position, pair in by_column("bounds", bounds, encoding):
            low, high = given[:, position] = parse_ends(f"The bounds of {key!r}", pair, [key])[:, 0]
            is_flag = bool(encoding.columns) and isinstance(encoding.columns[position], Boolean)
            if not (is_flag and low <= 0 and high >= 1):
                check_numeric(key, position, encoding, "it has no bounds")
    elif isinstance(bounds, list) and all(_is_pair(item) for item in bounds):
        # With two columns, nothing else would tell a list of pairs from (low, high).
        raise InputError(f"bounds must be a tuple or a dict, not a list of pairs. {FORMS}")
    else:
        names = [column.name for column in encoding.columns]
        given = parse_ends("bounds", bounds, names or range(encoding.n_inputs))
    given = given[:, encoding.used]
    return np.where(encoding.continuous & ~np.isnan(given), given, known)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2


def parse_ends(title: str, pair: Any, names: Sequence[Any] = (), forms: str = FORMS) -> Floats:
    """Two rows, with an entry for each name or, without names, as many as are given."""
    try:
        sides = zip(pair, (-np.inf, np.inf), strict=True)
        given = [_numbers(_labelled(end, names), absent) for end, absent in sides]
        shape = (len(names),) if names else np.broadcast_shapes(*map(np.shape, given))
        low, high = ends = np.array([np.broadcast_to(end, shape) for end in given])
    except (TypeError, ValueError):
        raise InputError(f"{title} cannot be {reprlib.repr(pair)}. {forms}") from None
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise InputError(f"{title} are reversed or NaN: low must not be above high. {forms}")
    return ends


def _labelled(end: Any, names: Sequence[Any]) -> Any:
    """One end in the order of the names, if it is labelled with them as `X.min()` is."""
    labelled = {str(key): value for key, value in end.items()} if hasattr(end, "items") else {}
    keys = list(map(str, names or labelled)) if labelled else []
    if labelled and (labelled.keys() <= set(keys) or labelled.keys() >= set(keys)):
        return [labelled.get(key) for key in keys]
    return end


def _numbers(end: Any, absent: float) -> Floats:
    values = np.asarray(end, dtype=object)
    return np.reshape([_end(value, absent) for value in values.flat], values.shape)


def _end(value: Any, absent: float) -> float:
    if isinstance(value, datetime.date):
        return days_since_epoch(value)
    if not isinstance(value, numbers.Real | None):
        raise TypeError
    return absent if value is None else float(value)
