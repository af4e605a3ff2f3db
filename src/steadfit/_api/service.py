"""A model in service: why it says what it does, and whether to believe it."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import as_inputs
from steadfit._data.pieces import Piece, as_pieces
from steadfit._estimators.internal import is_ours, model_of
from steadfit._model.model import Model
from steadfit._model.reasons import facing, free_name, taken_apart
from steadfit._model.status import statuses
from steadfit.exceptions import InputError

# A solver may leave this share of a row's terms in a column that the model ignores.
TRACE = 1e-4


def explain(model: Any, X: Any, *, pos_label: Any = None, exposure: Any = None) -> pa.Table:
    """The column "intercept", and one for each term. A row adds up to its score.

    That is the prediction, its logarithm under a log link, or the log-odds of `pos_label`. Of
    several classes it is the score of `pos_label`, by default of the row's predicted class.
    Each term is measured from its mean over the training rows or, in a private model, from
    released values. What an `exposure` adds is a column too, and a `PrivateGLM` has a
    column "limits" for what keeps its prediction within the target's bounds.
    """
    fitted = _model_of(model, "explain")
    direction = facing(fitted, pos_label)

    def measure(piece: Piece) -> pa.Table:
        case = WorstCase.of(fitted, piece.X, None, piece.exposure)
        terms, parts = taken_apart(fitted, case.cells, direction)
        cells, size = pa.array(parts.ravel()), parts.shape[1]
        columns = [cells.slice(at * size, size) for at in range(len(parts))]
        more = {}
        if np.isfinite(fitted.score_limits).any():
            total = parts.sum(axis=0)
            more["limits"] = total.clip(*fitted.score_limits) - total
        if case.added is not None:
            more["exposure"] = case.added
        schema = _schema((free_name("intercept", terms), *terms, *more))
        return pa.Table.from_arrays([*columns, *more.values()], schema=schema)

    pieces = as_pieces(X, exposure=exposure, policy=fitted.encoding.policy)
    return pa.concat_tables(pieces.map(measure))


def row_status(model: Any, X: Any) -> NDArray[Any]:
    """For each row "ok", or its first fault and the column, such as "unknown level: region".

    A cell may be empty where training had no gap, far outside its range, or an unknown level.
    Or the row may break a relation between columns that all training rows keep.
    """
    fitted = _model_of(model, "row_status")
    encoding = fitted.encoding

    def measure(piece: Piece) -> NDArray[Any]:
        return statuses(fitted, encoding.cells(as_inputs(piece.X, policy=encoding.policy)))

    return np.concatenate(as_pieces(X, policy=encoding.policy).map(measure))


def leading_terms(case: WorstCase, count: int) -> list[pa.Array]:
    """The terms that raise each row's score most. Past those that raise it, nulls."""
    names, parts = taken_apart(case.model, case.cells, facing(case.model))
    order = np.argsort(-parts[1:], axis=0, kind="stable")[:count]
    raises = np.take_along_axis(parts[1:], order, axis=0) > TRACE * np.abs(parts[1:]).sum(axis=0)
    found = [
        pa.array(names).take(pa.array(at, mask=~up)) for at, up in zip(order, raises, strict=True)
    ]
    return found + [pa.nulls(parts.shape[1], pa.string())] * (count - len(found))


@lru_cache(maxsize=4)  # of a wide table, it takes longer to make than the numbers do
def _schema(names: tuple[str, ...]) -> pa.Schema:
    fields: dict[str, pa.DataType] = {}
    for name in names:
        fields[free_name(name, fields)] = pa.float64()
    return pa.schema(fields)


def _model_of(estimator: Any, function: str) -> Model:
    if not is_ours(estimator):
        kind = type(estimator).__name__
        raise InputError(f"{function} takes a fitted steadfit estimator, not a {kind}.")
    return model_of(estimator)
