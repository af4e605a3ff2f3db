"""Columns that have one value in nearly all rows, as levels and flags do.

The few other rows alone decide such a column's weight. So it gets a ridge that fades as they grow
in number.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit._design.linalg import dense_columns, reciprocal, uniform_hash
from steadfit._rows import Batch
from steadfit._rows.threads import serial_blas
from steadfit._solvers.solution import Problem
from steadfit._solvers.tuned_ridge import tuned_ridge
from steadfit._types import Floats, Integers, Mask

# Ridges, in rows. No row's slope is above 1, so one row moves the log-odds by under 1 / 2 + 1 / 4.
LONE_RIDGE, ANCHOR_RIDGE = 2.0, 4.0
# A value whose rows lack an outcome keeps this share of that, however many they are.
LEAST_FADE = 0.125
# With this many rows, a value needs no ridge.
ENOUGH_ROWS = 30
# The share of the rows that is rare for a level, and for all the other values of a number.
RARE_LEVEL, RARE_NUMBER = 0.05, 0.01
SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Split:
    """Some columns' rows on two sides: at the usual value, and at others.

    Of a curve's column, the others are the empty cells.
    """

    columns: Integers
    weight: Floats  # sides × columns
    copies: Floats  # sides × outcomes × columns
    bulk: Floats  # sides × columns: Σ weight × the weight of one observation
    step: Floats  # the mean of cell − usual over the rows at other values
    square: Floats  # the same of its square

    @property
    def is_flag(self) -> Mask:
        """Whether the other values are all much the same."""
        return (self.square > 0) & (self.step**2 >= 0.9 * self.square)


def rare_ridge(problem: Problem) -> Floats:
    """By column, in rows. See `per_row`."""
    found, total = _split(problem), problem.moments.total_weight
    ridge = np.zeros(problem.encoding.width)
    weight, copies, bulk = found.weight, found.copies, found.bulk
    counts = copies.sum(axis=1)
    fewer = counts.argmin(axis=0), np.arange(len(found.columns))
    count, one = counts[fewer], (bulk * reciprocal(weight))[fewer]
    share = count / counts.sum(axis=0)
    taken = (count > 0) & (found.is_flag | (counts[1] <= RARE_NUMBER * counts.sum(axis=0)))
    least = LEAST_FADE * _lacks(problem, copies).any(axis=0)
    if problem.loss.n_classes:  # a flag may well settle the class, and alpha holds it too
        least *= (share <= RARE_LEVEL) / 5
    rare = np.maximum(_fade(count) * (share <= RARE_LEVEL), least) * taken
    # A class says less than a number, so it is shrunk in a small table too.
    rows = LONE_RIDGE * one * np.maximum(_fade(count) if problem.loss.n_classes else rare, least)
    is_level = found.is_flag & ~np.isin(found.columns, _curved(problem))
    if problem.fit_intercept and is_level.sum() > 1:
        higher = (np.where(found.step > 0, weight[1], weight[0]) / total)[is_level]
        breaks = _overlap(problem, found.columns[is_level], higher, np.abs(found.step[is_level]))
        rows[is_level] += _anchors(higher, (rare * one)[is_level], breaks, total)
    ridge[found.columns] = rows * taken * found.square
    return ridge


def _curved(problem: Problem) -> Integers:
    return problem.encoding.starts[list(problem.curved)]


def _fade(count: Floats) -> Floats:
    return np.clip((ENOUGH_ROWS - count) / (ENOUGH_ROWS - 1), 0, 1) ** 2


def _lacks(problem: Problem, copies: Floats) -> Mask:
    """For each side, whether it lacks a class or, under a log link, a target above 0."""
    if problem.loss.n_classes:
        return np.asarray(~copies.all(axis=1))
    return (copies[:, 1] == 0) & problem.loss.link.multiplies


def _overlap(problem: Problem, flags: Integers, share: Floats, step: Floats) -> Mask:
    """Whether some row has each flag and the next at their higher values, as no two levels are."""
    moments = problem.moments
    mean = moments.mean[flags]

    def measure(batch: Batch) -> Floats:
        X = batch.X[:, flags].astype(np.float64)
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        return batch.weight @ (X[:, :-1] * X[:, 1:])

    covariance = problem.indicators.sum(measure) / moments.total_weight - mean[:-1] * mean[1:]
    both = covariance / (step[:-1] * step[1:]) + share[:-1] * share[1:]
    return both * moments.total_weight > 0.5


def _anchors(share: Floats, rare: Floats, breaks: Mask, size: float) -> Floats:
    """A ridge for the levels of a factor that has rare ones, in proportion to their shares.

    The intercept can offset what all levels have in common, so 0 means nothing by itself. This
    makes it the average row. A factor is a run of flags without `breaks` whose shares add up to 1,
    or nearly so if a rare level was dropped.
    """
    shares, rares = (np.append(0, each.cumsum()) for each in (share, rare))
    start = np.arange(len(share))
    stop = shares.searchsorted(shares[:-1] + 1 + 0.1 / size, "right") - 1
    run = np.append(0, breaks.cumsum())
    stop = np.minimum(stop, run.searchsorted(run, "right"))
    rest = np.maximum(1 - (shares[stop] - shares[start]), 0)
    dropped = _fade(rest * size) * (rest * size > 0.1)
    is_factor = (stop > start + 1) & (rest <= min(RARE_LEVEL, ENOUGH_ROWS / size))
    pull = ANCHOR_RIDGE * (rares[stop] - rares[start] + dropped) * is_factor
    pull = (np.append(pull, 0) - np.bincount(stop, pull, len(shares))).cumsum()[:-1]
    most = ANCHOR_RIDGE * np.maximum(rare.max(initial=0), 1)
    return np.where(pull > 1e-9, np.minimum(pull, most), 0) * share


def per_row(problem: Problem) -> float:
    """The ridge on the mean loss that weighs as much as one row. The rows must hold no NaN.

    A numeric target says more, the better the columns explain it.
    """
    loss, total = problem.loss, problem.moments.total_weight
    if loss.n_classes:  # of several scores, a row raises one and lowers another
        return min(loss.n_scores, 2) / total
    with serial_blas():
        unexplained = tuned_ridge(problem).unexplained
    if not loss.link.multiplies:
        return 2 * unexplained / total
    constant = loss.best_constant(problem.rows)

    def measure(batch: Batch) -> Floats:
        scores = constant + (0.0 if batch.offset is None else batch.offset)
        slopes, bends = loss.gradient(batch.y, scores), loss.hessian(batch.y, scores)
        return np.array([slopes**2 * problem.evidence.factor(batch), bends]) @ batch.weight

    squares, curvature = problem.rows.sum(measure)
    return float(squares / curvature * max(unexplained, 0.01) / total)  # by Pearson's dispersion


def _usual_values(problem: Problem) -> tuple[Integers, Floats]:
    """The columns in which one value may fill half of the rows or more, and those values."""
    moments, rate = problem.moments, SAMPLE_ROWS / problem.rows.n_rows
    live = (moments.scale > 0) & ~np.isin(np.arange(len(moments.scale)), _curved(problem))
    thin = (np.abs(moments.mean) < moments.scale) & (moments.n_stored is not None)
    usual, filled = np.zeros(len(live)), np.flatnonzero(live & ~thin)

    def sample(batch: Batch) -> list[Floats]:
        return [dense_columns(batch.X[uniform_hash(batch.index) < rate], filled)]

    if len(filled):
        cells = np.concatenate(problem.indicators.sum(sample))
        # A value in over a third of the rows recurs within two, which spares most medians.
        live[filled] = np.any([(cells == np.roll(cells, by, 0)).any(0) for by in (1, 2)], axis=0)
        cells, filled = cells[:, live[filled]], filled[live[filled]]
        usual[filled] = np.quantile(cells, 0.5, axis=0, method="lower")
        live[filled] = (cells == usual[filled]).mean(axis=0) >= 0.4
    live[_curved(problem)] = True
    return np.flatnonzero(live), usual[live]


def _split(problem: Problem) -> Split:
    columns, usual = _usual_values(problem)
    loss, curved = problem.loss, np.isin(columns, _curved(problem))

    def measure(batch: Batch) -> tuple[Floats, Floats]:
        copies = problem.evidence.copies(batch)
        outcome = batch.y if loss.n_classes else batch.y > 0
        by_outcome = (outcome == np.arange(loss.n_classes or 2)[:, None]) * copies
        by_row = np.vstack([batch.weight, batch.weight**2 * reciprocal(copies), by_outcome])
        sides, sums = np.zeros((2, len(by_row), len(columns))), np.zeros((2, len(columns)))
        stored = (usual == 0) & ~curved & sparse.issparse(batch.X)
        for some in (stored, ~stored):
            if not some.any():
                continue
            if some is stored:
                steps = sparse.csr_array(batch.X[:, columns[some]], dtype=np.float64)
            else:
                steps = dense_columns(batch.X, columns[some]) - usual[some]
                steps[:, curved[some]] = np.isnan(steps[:, curved[some]])
            sides[1][:, some] = by_row @ (steps != 0)
            sums[:, some] = batch.weight @ steps, batch.weight @ (steps * steps)
        sides[0] = by_row.sum(axis=1)[:, None] - sides[1]
        return sides, sums

    sides, sums = problem.indicators.sum(measure)
    sides[:, 2:] = sides[:, 2:].round()  # they are whole, so that none is exactly 0
    step, square = sums * reciprocal(sides[1, 0])
    return Split(columns, sides[:, 0], sides[:, 2:], sides[:, 1], step, square)
