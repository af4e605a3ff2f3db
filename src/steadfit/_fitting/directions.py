"""From `monotonic_cst` and a schema to the direction in which each input may move the score."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from steadfit._data.columns import Text
from steadfit._data.encoding import Encoding
from steadfit._data.schema import DIRECTIONS, Schema
from steadfit._fitting.columns import by_column
from steadfit._model.task import Task
from steadfit._names import locate
from steadfit._types import Integers
from steadfit.exceptions import InputError

ARGUMENT = "monotonic_cst (--increasing, --decreasing)"


def resolve_directions(
    given: Any,
    schema: Schema | None,
    encoding: Encoding,
    task: Task,
    pos_label: Any,
    names: Sequence[str] = (),
) -> Integers:
    """By place: 1, -1 or 0. For a column that both name, the argument overrules the schema.

    A list follows the columns of X. `names` are those, if they may differ from the encoding's.
    """
    directions = np.zeros(encoding.n_inputs, np.int64)
    for position, direction in (_stated(schema, encoding) | _given(given, encoding, names)).items():
        if (
            direction
            and encoding.columns
            and isinstance(column := encoding.columns[position], Text)
        ):
            raise InputError(
                f"{column.name!r} is categorical, and categories have no order, so it cannot have "
                f"a direction. Leave it out of {ARGUMENT}, or give its levels as numbers."
            )
        directions[position] = direction
    if task.names and directions.any():
        if len(task.names) > 2:
            raise InputError(
                f"A direction needs at most two classes, but the target has {len(task.names)}. "
                "Only binary classification is supported. "  # the words that scikit-learn expects
                f"Leave out {ARGUMENT}, and any monotonic in the schema."
            )
        if pos_label is not None and not task.position("pos_label", pos_label):
            directions = -directions  # the score speaks for the second class
    return directions[encoding.used]


def _stated(schema: Schema | None, encoding: Encoding) -> dict[int, int]:
    entries = schema.columns if schema else {}
    found = locate(entries, [column.name for column in encoding.columns])
    return {
        position: DIRECTIONS[facts.monotonic]
        for position, facts in zip(found, entries.values(), strict=True)
        if position is not None and facts.monotonic
    }


def _given(given: Any, encoding: Encoding, names: Sequence[str]) -> dict[int, int]:
    if given is None:
        return {}
    size, named = len(names) or encoding.n_inputs, hasattr(given, "keys")
    if not (named or np.asarray(given, object).shape == (size,)):
        raise InputError(
            'monotonic_cst must be a dict such as {"debt": 1, "income": -1}, or have one entry '
            f"for each of the {size:,} columns."
        )
    entries: dict[Any, Any] = (
        dict(given) if named else dict(zip(names or range(size), given, strict=True))
    )
    for value in entries.values():
        if (
            not isinstance(value, numbers.Real)
            or isinstance(value, bool)
            or value not in (-1, 0, 1)
        ):
            raise InputError(
                f"monotonic_cst holds {value!r}. Use 1 (increasing), -1 (decreasing) or 0 (free)."
            )
    if not named:  # a free column of X need not be an input
        entries = {key: value for key, value in entries.items() if value}
    if named or names:
        return {at: int(value) for _, at, value in by_column(ARGUMENT, entries, encoding)}
    return {at: int(value) for at, value in entries.items()}
