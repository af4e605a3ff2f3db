"""Where the training rows lie along each curve and pair. A private model keeps none of this."""

from dataclasses import replace

import numpy as np

from steadfit._model.model import Model
from steadfit._rows import Batch, Dataset
from steadfit._terms import Curve, Pair
from steadfit._terms.base import columns_of
from steadfit._types import Floats

BINS = 48


def with_histograms(model: Model, rows: Dataset[Batch]) -> Model:
    """One pass over the rows."""
    if not (model.curves or model.pairs):
        return model
    columns, pairs = np.array(list(model.curves), np.int64), model.pairs
    ranges = [tuple(curve.knots[[0, -1]]) for curve in model.curves.values()]

    def count(batch: Batch) -> tuple[Floats, ...]:
        cells = zip(columns_of(batch.X, columns).T, ranges, strict=True)
        along = (np.histogram(some, BINS, ends)[0] * 1.0 for some, ends in cells)
        return *along, *(pair.shares(pair.own(batch.X)).sum(axis=0) for pair in pairs)

    terms: list[Curve | Pair] = [*model.curves.values(), *pairs]
    counted = {
        term: replace(term, counts=counts)
        for term, counts in zip(terms, rows.sum(count), strict=True)
        if counts.any()
    }
    return replace(model, terms=tuple(counted.get(term, term) for term in model.terms))  # type: ignore[call-overload]
