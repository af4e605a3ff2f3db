"""Where each curve bends, and how its ramps are spread over the rows."""

from dataclasses import dataclass

import numpy as np

from steadfit._design.linalg import dense_columns, lottery
from steadfit._design.moments import ROUNDING
from steadfit._design.rounding import SINGLE_ROUNDING, rounded_constants
from steadfit._rows import Batch, Dataset
from steadfit._solvers.interval.operators import locate
from steadfit._solvers.solution import Problem
from steadfit._types import Floats, Integers

FEWEST_PIECES, MOST_PIECES = 3, 12
# A larger table has its quantiles taken from about this many rows.
QUANTILE_ROWS = 20_000
# No piece rests on fewer rows than this, or than a tenth of a small table.
HANDFUL = 10
# If a cell lies this many spans beyond all but a handful, the curve ends before that handful.
FAR = 3


@dataclass(frozen=True, eq=False)
class Bend:
    """One column's curve. Its features are a ramp from 0 to 1 across each piece."""

    column: int
    knots: Floats
    mean: Floats  # of each ramp, over the cells that are not empty
    scale: Floats
    empty: float  # the share of the weight whose cell is empty
    is_thin: bool  # whether all but a handful of its cells are alike

    def ramps(self, cells: Floats) -> Floats:
        return np.clip((cells[:, None] - self.knots[:-1]) / np.diff(self.knots), 0, 1)


def bendable(rows: Dataset[Batch], columns: Integers) -> tuple[int, ...]:
    """Those of `columns` that take three values or more, which differ by more than rounding."""

    def some_values(batch: Batch) -> list[Floats]:
        cells = dense_columns(batch.X, columns)[batch.weight > 0]
        low, high = _extremes(cells)
        between = _extremes(np.where((cells > low) & (cells < high), cells, np.nan))[0]
        return [low, between, high]

    cells = np.array(rows.sum(some_values))
    low, high = _extremes(cells)
    varies = high - low > 4 * ROUNDING * np.abs(high)
    narrow = columns[high - low <= SINGLE_ROUNDING * np.abs(high)]
    varies &= ~np.isin(columns, rounded_constants(rows, narrow))
    return tuple(columns[varies & ((cells > low) & (cells < high)).any(axis=0)].tolist())


def place_knots(
    problem: Problem, columns: Integers, limits: Floats, size: float, room: int
) -> list[Bend]:
    """Two passes. The table counts as `size` rows, and all the curves have `room` for weights."""
    if not len(columns):
        return []
    rows, rate = problem.rows, QUANTILE_ROWS / problem.rows.n_rows

    def sample(batch: Batch) -> tuple[list[Floats], list[Floats], list[Floats]]:
        batch = batch if batch.weight.all() else batch.take(batch.weight > 0)
        cells, drawn = dense_columns(batch.X, columns), lottery(batch.index) < rate
        return [cells[drawn]], [problem.evidence.copies(batch)[drawn]], [_extremes(cells)]

    cells, copies, extremes = map(np.concatenate, rows.sum(sample))
    affordable = room // len(columns) - 1  # an empty cell may need a weight
    n_pieces = int(np.clip(min(np.cbrt(size) / 1.5, affordable), FEWEST_PIECES, MOST_PIECES))
    handful, knots, thin = min(HANDFUL, size / 10), [], []
    for some, ends, limit in zip(cells.T, _extremes(extremes).T, limits.T[columns], strict=True):
        known = ~np.isnan(some)
        values, place = np.unique(some[known], return_inverse=True)
        counts = np.bincount(place, copies[known]).astype(np.float64).round()
        knots.append(_knots(values, counts, n_pieces, handful, ends, limit))
        thin.append(counts.sum() - counts.max(initial=0) < handful)

    def measure(batch: Batch) -> tuple[Floats, ...]:
        cells = dense_columns(batch.X, columns).T
        return tuple(_piece_sums(x, batch.weight, at) for x, at in zip(cells, knots, strict=True))

    return list(map(_bend, columns.tolist(), knots, rows.sum(measure), thin))


def _extremes(cells: Floats) -> Floats:
    """Each column's least and greatest number; NaN if it has none."""
    return np.array([pick.reduce(cells, axis=0, initial=np.nan) for pick in (np.fmin, np.fmax)])


def _knots(
    values: Floats, counts: Floats, n_pieces: int, handful: float, extremes: Floats, limit: Floats
) -> Floats:
    """From the distinct cells of a sample, in rising order, and how often each occurs."""
    low, high = least, most = np.nan_to_num(extremes)
    if low == high:
        return np.array([low, low + max(1.0, abs(low))])
    below, above = counts.cumsum() - counts, counts.sum() - counts.cumsum()
    bulk = values[(below + counts >= handful) & (above + counts >= handful)]
    is_far = np.zeros(2, bool)
    if len(bulk) > 1:
        is_far = np.abs(extremes - bulk[[0, -1]]) > FAR * np.ptp(bulk)
        low, high = np.where(is_far, bulk[[0, -1]], extremes)
    at = _inner_knots(counts, n_pieces, handful) if len(values) else np.zeros(0, np.int64)
    inner = values[at[np.minimum(below, above)[at] >= handful]]
    # Values that differ by rounding alone would make a piece that is a step.
    hair = 1e-9 * max(abs(low), abs(high))
    inner = inner[(np.diff(inner, prepend=low) > hair) & (inner < high - hair)]
    # Beyond the data a curve goes on for half their span: neither flat at once, nor for ever.
    ends = np.clip([low, high] + np.array([-0.5, 0.5]) * (high - low) * ~is_far, *limit)
    first, last = np.clip(ends, -np.inf if least < 0 else 0, np.inf if most > 0 else 0)
    return np.concatenate([[first], inner, [last]])


def _inner_knots(counts: Floats, n_pieces: int, handful: float) -> Integers:
    """The places of the point masses, which would fill a piece, and of the others' quantiles."""
    is_mass = counts >= max(counts.sum() / n_pieces, handful)
    masses, rest = np.flatnonzero(is_mass), np.where(is_mass, 0, counts).cumsum()
    n_left = n_pieces - int(is_mass[1:-1].sum())
    # The score may jump at a value that most rows have, such as "none". Short pieces allow it.
    beside = rest[2 * counts > counts.sum(), None] + [-handful, handful]
    beside = rest.searchsorted(beside[(beside >= handful) & (beside < rest[-1] - handful)])
    if n_left - len(beside) >= FEWEST_PIECES and rest[-1] >= 2 * FEWEST_PIECES * handful:
        masses, n_left = np.append(masses, beside), n_left - len(beside)
    if len(masses):
        n_left = max(int(min(n_left, np.cbrt(rest[-1]), rest[-1] / handful)), 1)
    return np.union1d(masses, rest.searchsorted(rest[-1] * np.arange(1, n_left) / n_left))


def _piece_sums(cells: Floats, weight: Floats, knots: Floats) -> Floats:
    """Σ weight·fraction^k in each piece, for k = 0, 1, 2. A last column has the empty cells."""
    piece, fraction = locate(cells, knots)
    piece[np.isnan(cells)] = len(knots) - 1
    return np.array([np.bincount(piece, weight * fraction**k, len(knots)) for k in range(3)])


def _bend(column: int, knots: Floats, sums: Floats, is_thin: bool) -> Bend:
    within, firsts, squares = sums[:, :-1] / (sums[0, :-1].sum() or 1.0)
    above = np.cumsum(within[::-1])[::-1] - within
    mean, empty = above + firsts, float(sums[0, -1] / sums[0].sum())
    variance = np.maximum(above + squares - mean**2, 0) * (1 - empty)
    return Bend(column, knots, mean, np.sqrt(variance), empty, bool(is_thin))
