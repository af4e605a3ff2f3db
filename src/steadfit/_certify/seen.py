"""Whether a model's fit saw some rows."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from steadfit._data.gaps import filled_in
from steadfit._model.model import Model
from steadfit._model.sums import MOST_COLUMNS, Sums, counters_for
from steadfit._rows import Batch, Dataset
from steadfit._terms.base import columns_of
from steadfit._types import Floats, Integers, Matrix


def with_sums(model: Model, rows: Dataset[Batch], spread: Floats) -> Model:
    """The model, able to know these training rows again by their widest columns."""
    encoding, n_counters = model.encoding, counters_for(rows.n_rows)
    places = np.argsort(-spread[encoding.starts], kind="stable")[:MOST_COLUMNS]

    def measure(batch: Batch) -> Sums:
        cells = _as_fitted(model, batch.X, places)
        return Sums.of(places, cells, batch.y, n_counters)

    return replace(model, sums=rows.sum(measure))


def sums_of(model: Model, cells: Matrix, y: Floats, weight: Floats) -> Sums | None:
    """Of one piece of a table that the model faces. A row without weight is no evidence."""
    if model.sums is None:
        return None
    places, counted, n_counters = model.sums.places, weight > 0, len(model.sums.counters)
    cells = _as_fitted(model, cells, places)
    if not counted.all():
        cells, y = cells[counted], y[counted]
    return Sums.of(places, cells, y, n_counters, distinct=True)


def were_seen(model: Model, pieces: Iterable[Sums | None]) -> bool | None:
    """None if the model cannot tell."""
    if model.sums is None:
        return None
    return model.sums.shares_rows(reduce(operator.add, filter(None, pieces)))


def _as_fitted(model: Model, cells: Matrix, places: Integers) -> Floats:
    """Some columns, filled and clipped as in the fit."""
    fill = np.where(model.encoding.is_text, -1, np.nan)
    fill[model.lines.inputs] = model.lines.fill
    own, limits = filled_in(columns_of(cells, places), fill[places]), model.threat.limits[:, places]
    return own.clip(*limits) if np.isfinite(limits).any() else own
