"""Leaving out the rows of a typed table that add up others."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from steadfit._data.totals import MOST_COLUMNS, row_of_totals, total_rows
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

    if whole:
        at = row_of_totals(numbers(batch), lambda: map(numbers, whole()), ends_table=last)
        sums = np.arange(batch.num_rows) == at
    else:
        sums = total_rows(numbers(batch))
    if request.row_for_row:  # only at the end does no other row move
        sums[: -1 if last else None] = False
    if not sums.any():
        return batch
    place = grid.place(int(sums.argmax()))
    if request.policy.private:
        raise counted_twice(place)
    note("Left out ", sums.sum(), f" row(s) of totals, from {place.lower()} on.")
    return batch.filter(~sums)
