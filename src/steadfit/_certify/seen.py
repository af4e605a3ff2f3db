"""Whether a model's fit saw some rows."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import sparse

from steadfit._model.model import Model
from steadfit._model.sums import MOST_COLUMNS, Sums, counters_for
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Matrix


def with_sums(model: Model, rows: Dataset[Batch]) -> Model:
    """The model, able to know these encoded training rows again."""
    n_counters = counters_for(rows.n_rows)
    sums = rows.sum(lambda b: Sums.of(_telling(model, model.cells_of(b.X)), b.y, n_counters))
    return replace(model, sums=sums)


def sums_of(model: Model, cells: Matrix, y: Floats, weight: Floats) -> Sums | None:
    """Of one piece of a table that the model faces. A row without weight is no evidence."""
    if model.sums is None:
        return None
    counted, n_counters = weight > 0, len(model.sums.counters)
    return Sums.of(_telling(model, cells)[counted], y[counted], n_counters, distinct=True)


def were_seen(model: Model, pieces: Iterable[Sums | None]) -> bool | None:
    """None if the model cannot tell."""
    if model.sums is None:
        return None
    return model.sums.shares_rows(reduce(operator.add, filter(None, pieces)))


def _telling(model: Model, cells: Matrix) -> Floats:
    """The columns of widest spread, clipped as in the fit. Stored sums depend on this choice."""
    assert model.scale is not None
    places = np.argsort(-model.scale[model.starts], kind="stable")[:MOST_COLUMNS]
    cells, columns = cells[:, places], model.starts[places]
    cells = cells.toarray() if sparse.issparse(cells) else cells
    if model.input_range is None:
        return cells
    clipped = cells.clip(*model.input_range[:, columns])
    return np.where(model.encoding.continuous[columns], clipped, cells)
