"""Leaving out the rows of a typed table that add up others."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from steadfit._data.totals import MOST_COLUMNS, row_of_totals, subtotals
from steadfit._io.grid import Grid
from steadfit._io.margins import counted_twice
from steadfit._io.options import Request
from steadfit._notes import note
from steadfit._types import Floats

Batches = Callable[[], Iterable[pa.Table]]


def without_totals(
    batch: pa.Table, grid: Grid, request: Request, whole: Batches | None = None, last: bool = True
) -> pa.Table:
    """`batch` was typed from `grid`. It is the table, or else one of its batches in `whole`."""
    names = [field.name for field in batch.schema if field.type == pa.float64()][:MOST_COLUMNS]
    if not names:
        return batch

    def numbers(table: pa.Table) -> Floats:
        return np.array([table[name].fill_null(0) for name in names]).T

    own = numbers(batch)
    sums = np.zeros(len(own), bool) if whole or request.row_for_row else subtotals(own)
    rows = np.flatnonzero(~sums)
    own = own[rows] if sums.any() else own
    at = row_of_totals(own, lambda: map(numbers, whole()) if whole else [own], ends_table=last)
    if at is not None and (not request.row_for_row or (last and at == len(own) - 1)):
        sums[rows[at]] = True
    if not sums.any():
        return batch
    place = grid.place(int(sums.argmax()))
    if request.policy.private:
        raise counted_twice(place)
    note("Left out ", sums.sum(), f" row(s) of totals, from {place.lower()} on.")
    return batch.filter(~sums)
