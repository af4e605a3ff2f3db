"""Rows in time: what tells it, and which rows lie before a stretch of it and within it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from steadfit._data.columns import Date
from steadfit._data.encoding import Encoding
from steadfit._data.pieces import Piece
from steadfit._data.times import read_times
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers, Mask

# A log may step back, as when summer time ends or the next station begins.
MOST_STEPS_BACK = 0.02
FEWEST_STEPS = 4
MOST_TIMES_SORTED = 1_000_000


@dataclass(frozen=True)
class Clock:
    """Tells each row's time: as it was given, by a date among its cells, or by its position."""

    name: str = ""  # empty if only the order of the rows is known
    dated: bool = False
    place: int | None = None
    fill: float = np.nan  # what the cell at `place` holds where it was empty

    @classmethod
    def given(cls, piece: Piece, name: str | None) -> Self | None:
        if piece.time is None:
            return None
        return cls(str(name or "time"), read_times(piece.time, piece.X.shape[0]).are_dates)

    @classmethod
    def found(
        cls, rows: Dataset[Batch], encoding: Encoding, fill: Floats | None = None
    ) -> Self | None:
        """The first column of dates by which the rows are sorted."""
        for place, column in enumerate(encoding.inputs):
            if isinstance(column, Date):
                clock = cls(column.name, True, place).allowing_for(encoding, fill)
                back, forth = np.sort(rows.sum(clock._steps))
                if forth >= FEWEST_STEPS and back <= MOST_STEPS_BACK * forth:
                    return clock
        return None

    def allowing_for(self, encoding: Encoding, fill: Floats | None) -> Self:
        """For rows whose empty cells were filled in, with `fill` by encoded column."""
        if self.place is None or fill is None or encoding.is_complete[self.place]:
            return self
        return replace(self, fill=fill[encoding.starts[self.place]])

    def __call__(self, batch: Batch) -> Floats:
        if self.place is not None:
            cells = batch.X[:, self.place]
            return np.where(cells == self.fill, np.nan, cells)
        return np.asarray(batch.index + 1, np.float64) if batch.time is None else batch.time

    def _steps(self, batch: Batch) -> Integers:
        times = self(batch)
        steps = np.diff(times[~np.isnan(times)])
        return np.array([np.sum(steps < 0), np.sum(steps > 0)])

    def starts(self, rows: Dataset[Batch], shares: Floats) -> Floats:
        """The times that have about these shares of the rows before them, and at least one."""
        step = -(-rows.n_rows // MOST_TIMES_SORTED)
        times = np.concatenate(rows.sum(lambda batch: [self(batch)[::step].copy()]))
        moments, counts = np.unique(times[~np.isnan(times)], return_counts=True)
        if len(moments) < 2:
            return np.empty(0)
        before = counts.cumsum()[:-1] / counts.sum()
        return np.unique([moments[1 + np.abs(before - share).argmin()] for share in shares])

    def period(self, rows: Dataset[Batch]) -> "Period":
        def of(batch: Batch) -> Period:
            times = self(batch)
            first, last = (f.reduce(times, initial=np.nan) for f in (np.fmin, np.fmax))
            return Period(first, last, int(np.count_nonzero(~np.isnan(times))))

        return rows.reduce(of, Period.merged)


class Period(NamedTuple):
    first: float
    last: float
    n_rows: int  # that have a time

    def merged(self, other: "Period") -> "Period":
        first, last = np.fmin(self.first, other.first), np.fmax(self.last, other.last)
        return Period(first, last, self.n_rows + other.n_rows)


@dataclass(frozen=True, eq=False)
class Stretch:
    """A fold whose outside is its past. A row without a time is on neither side."""

    clock: Clock
    start: float
    end: float = np.inf
    # The groups that began earlier, if all the rows of those are to stay outside.
    earlier: Integers | None = None

    def of_new_groups(self, rows: Dataset[Batch]) -> Self:
        def began(batch: Batch) -> Integers:
            assert batch.group is not None
            return np.unique(batch.group[~(self.clock(batch) >= self.start)])

        return replace(self, earlier=rows.reduce(began, np.union1d))

    def rows_of(self, batch: Batch) -> Batch:
        return batch.take(self._holds(batch))

    def size(self, rows: Dataset[Batch]) -> int:
        return rows.sum(lambda batch: int(self._holds(batch).sum()))

    def outside(self, rows: Dataset[Batch]) -> Dataset[Batch]:
        return rows.where(self._is_past)

    def _is_past(self, batch: Batch) -> Mask:
        if self.earlier is None:
            return self.clock(batch) < self.start
        return np.isin(np.asarray(batch.group), self.earlier)

    def _holds(self, batch: Batch) -> Mask:
        return ~self._is_past(batch) & (self.clock(batch) < self.end)
