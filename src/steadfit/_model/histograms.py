"""Where the training rows lie along each curve and pair. A private model keeps none of this."""

from dataclasses import replace
from functools import partial

import numpy as np

from steadfit._model.model import Model
from steadfit._rows import Batch, Dataset
from steadfit._terms import Pair, Term
from steadfit._terms.base import columns_of
from steadfit._types import Floats

BINS = 48


def with_histograms(model: Model, rows: Dataset[Batch]) -> Model:
    """One pass over the rows for the curves, and one for each pair."""
    counted: dict[Term, Term] = {}
    columns = np.array(list(model.curves))
    ranges = [tuple(curve.knots[[0, -1]]) for curve in model.curves.values()]

    def count(batch: Batch) -> Floats:
        cells = zip(columns_of(batch.X, columns).T, ranges, strict=True)
        return np.array([np.histogram(some, BINS, ends)[0] for some, ends in cells], np.float64)

    for curve, counts in zip(model.curves.values(), rows.sum(count) if ranges else [], strict=True):
        counted[curve] = replace(curve, counts=counts) if counts.any() else curve
    for pair in model.pairs:
        counts, sums = rows.sum(partial(_measure, pair))
        mean, square = sums[1:] / sums[0]
        sway = np.sqrt(np.maximum(square - mean**2, 0)).max(keepdims=True)
        counted[pair] = replace(pair, counts=counts, sway=sway)
    return replace(model, terms=tuple(counted.get(term, term) for term in model.terms))


def _measure(pair: Pair, batch: Batch) -> tuple[Floats, Floats]:
    shares = pair.shares(pair.own(batch.X))
    values = shares @ pair.weights.T
    return shares.sum(axis=0), np.array([batch.weight @ values**power for power in range(3)])
