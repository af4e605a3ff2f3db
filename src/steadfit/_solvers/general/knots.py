"""Where each curve bends, and how its ramps are spread over the rows."""

from dataclasses import dataclass

import numpy as np

from steadfit._design.linalg import dense_columns, uniform_hash
from steadfit._design.moments import ROUNDING
from steadfit._design.rounding import SINGLE_ROUNDING, rounded_constants
from steadfit._rows import Batch, Dataset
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
class Knots:
    """One column's curve. Its features are a ramp from 0 to 1 across each piece."""

    place: int
    knots: Floats
    mean: Floats  # of each ramp, over the cells that are not empty
    scale: Floats
    empty: float  # the share of the weight whose cell is empty
    is_thin: bool  # whether all but a handful of its cells are alike


def find_pieces(cells: Floats, knots: Floats) -> tuple[Integers, Floats]:
    """Each cell's piece, and the fraction of that piece below it. An empty cell gets 0 and 0.

    `knots` has a row for each column of cells.
    """
    cells = np.fmin(np.fmax(cells, knots[:, 0]), knots[:, -1])
    pieces = np.zeros_like(cells, np.int8)
    for inner in knots.T[1:-1]:
        pieces += cells >= inner
    at = pieces + (knots.shape[1] - 1) * np.arange(len(knots))
    cells -= knots[:, :-1].take(at)
    cells /= np.diff(knots).take(at)
    return pieces.astype(np.int64), cells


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


def place_knots(problem: Problem, limits: Floats, size: float) -> list[Knots]:
    """Two passes. The table counts as `size` rows."""
    if not len(columns := np.array(sorted(problem.curved), np.int64)):
        return []
    rows, rate, evidence = problem.rows, QUANTILE_ROWS / problem.rows.n_rows, problem.evidence

    def sample(batch: Batch) -> tuple[list[Floats], list[Floats], list[Floats]]:
        batch = batch if batch.weight.all() else batch.take(batch.weight > 0)
        cells, drawn = dense_columns(batch.X, columns), uniform_hash(batch.index) < rate
        return [cells[drawn]], [evidence.copies(batch)[drawn]], [_extremes(cells)]

    cells, copies, extremes = map(np.concatenate, rows.sum(sample))
    n_pieces = int(np.clip(np.cbrt(size) / 1.5, FEWEST_PIECES, MOST_PIECES))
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

    return list(map(_measured, columns.tolist(), knots, rows.sum(measure), thin))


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
    piece, fraction = (each[:, 0] for each in find_pieces(cells[:, None], knots[None]))
    piece[np.isnan(cells)] = len(knots) - 1
    return np.array([np.bincount(piece, weight * fraction**k, len(knots)) for k in range(3)])


def _measured(place: int, knots: Floats, sums: Floats, is_thin: bool) -> Knots:
    within, firsts, squares = sums[:, :-1] / (sums[0, :-1].sum() or 1.0)
    above = np.cumsum(within[::-1])[::-1] - within
    mean, empty = above + firsts, float(sums[0, -1] / sums[0].sum())
    variance = np.maximum(above + squares - mean**2, 0) * (1 - empty)
    return Knots(place, knots, mean, np.sqrt(variance), empty, bool(is_thin))
