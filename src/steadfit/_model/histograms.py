"""Where the training rows lie along each curve. A private model keeps none of this."""

from dataclasses import replace

import numpy as np

from steadfit._model.model import Model
from steadfit._rows import Batch, Dataset
from steadfit._terms.base import columns_of
from steadfit._types import Floats

BINS = 48


def with_histograms(model: Model, rows: Dataset[Batch]) -> Model:
    """One pass over the rows."""
    if not model.curves:
        return model
    columns = np.array(list(model.curves))
    ranges = [tuple(curve.knots[[0, -1]]) for curve in model.curves.values()]

    def count(batch: Batch) -> Floats:
        cells = zip(columns_of(batch.X, columns).T, ranges, strict=True)
        return np.array([np.histogram(some, BINS, ends)[0] for some, ends in cells], np.float64)

    counted = {
        curve: replace(curve, counts=counts)
        for curve, counts in zip(model.curves.values(), rows.sum(count), strict=True)
        if counts.any()
    }
    return replace(model, terms=tuple(counted.get(term, term) for term in model.terms))  # type: ignore[call-overload]
