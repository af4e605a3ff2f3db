"""The argument `norm`, for a table's inputs."""

from dataclasses import replace
from typing import Any

import numpy as np

from steadfit._data.encoding import Encoding
from steadfit._names import locate
from steadfit._threat import L2Norm, Threat, lp_norm
from steadfit._threat.arguments import NORM_CHOICES, parse_matrix, parse_order
from steadfit._types import Floats
from steadfit.exceptions import InputError


def with_norm(threat: Threat, norm: Any, encoding: Encoding) -> Threat:
    if isinstance(norm, str) or np.ndim(norm) == 0:
        return replace(threat, norm=lp_norm(parse_order(norm)), matrix=None)
    return replace(threat, norm=L2Norm(), matrix=_resolve_matrix(norm, encoding))


def _resolve_matrix(norm: Any, encoding: Encoding) -> Floats:
    """The Mahalanobis matrix on the inputs; categories get the identity."""
    given = parse_matrix(norm)
    movable = np.flatnonzero(encoding.continuous)
    picks = {len(movable): np.arange(len(movable)), encoding.n_inputs: encoding.used[movable]}
    if (order := _order_by_label(norm, encoding)) is not None:
        picks = {len(given): order}
    if given.shape not in [(size, size) for size in picks]:
        raise InputError(
            f"The norm matrix has shape {given.shape}; it needs one row and one column for each "
            f"of the {len(movable)} numeric columns. {NORM_CHOICES}"
        )
    matrix, pick = np.eye(len(encoding.used)), picks[len(given)]
    matrix[np.ix_(movable, movable)] = given[np.ix_(pick, pick)]
    return matrix


def _order_by_label(norm: Any, encoding: Encoding) -> Any:
    """Where a data frame of a matrix has each numeric column; None if it does not name them."""
    labels = [str(label) for label in getattr(norm, "columns", ())]
    names = [column.name for column in encoding.columns if column.continuous]
    found = locate(names, labels)
    if all(position is None for position in found):
        return None
    if None in found:
        raise InputError(f"The norm matrix lacks the column {names[found.index(None)]!r}. Add it.")
    return np.array(found)
