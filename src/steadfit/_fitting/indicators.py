"""Rows of cells as encoded columns, in which a category has an indicator for each level."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from steadfit._data.encoding import Encoding
from steadfit._data.indicators import are_many
from steadfit._design.moments import Moments, column_moments
from steadfit._rows import Batch, Dataset
from steadfit._rows.base import Derived, Result
from steadfit._types import Floats


class Indicators(Dataset[Batch]):
    """They are made when a solver first asks for them."""

    def __init__(self, cells: Dataset[Batch], encoding: Encoding, fill: Floats) -> None:
        self._cells, self._encode = cells, partial(_encoded, encoding, fill)
        self.n_rows, self.n_columns = cells.n_rows, encoding.width

    def reduce(
        self, measure: Callable[[Batch], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self._rows.reduce(measure, merge)

    def derive(self, convert: Callable[[Batch], Derived]) -> Dataset[Derived]:
        derived = self._rows.derive(convert)
        derived.n_columns = self.n_columns
        return derived

    @cached_property
    def _rows(self) -> Dataset[Batch]:
        return self._cells.derive(self._encode)


def _encoded(encoding: Encoding, fill: Floats, batch: Batch) -> Batch:
    return replace(batch, X=encoding.with_indicators(batch.X, fill))


def encoded_moments(cells: Dataset[Batch], encoding: Encoding, fill: Floats) -> Moments:
    """Those of the indicators follow from the weight of each level."""
    places, text = encoding.places, np.flatnonzero(encoding.is_text).tolist()
    if not text:
        return column_moments(cells)
    sizes = np.bincount(places)

    def as_numbers(batch: Batch) -> Batch:
        return replace(batch, X=np.where(encoding.is_text, 0.0, batch.X))

    def count(batch: Batch) -> tuple[Any, ...]:
        codes = (np.fmax(batch.X[:, at], -1).astype(np.int64) + 1 for at in text)
        pairs = zip(codes, text, strict=True)
        return tuple(np.bincount(own, batch.weight, sizes[at] + 1) for own, at in pairs)

    numbers = column_moments(cells, as_numbers)
    mean, scale = numbers.mean[places], numbers.scale[places]
    for at, totals in zip(text, cells.sum(count), strict=True):
        own = places == at
        unknown, known = totals[0] / totals.sum(), totals[1:] / totals.sum()
        mixture = fill[own] if unknown else 0.0
        mean[own] = centre = known + unknown * mixture
        others = np.maximum(known.sum() - known, 0)
        squares = known * (1 - centre) ** 2 + others * centre**2 + unknown * (mixture - centre) ** 2
        scale[own] = np.sqrt(squares) * (squares > 1e-28)
    n_stored = cells.n_rows * len(sizes) if are_many(len(sizes), encoding.width) else None
    return replace(numbers, mean=mean, scale=scale, n_stored=n_stored)
