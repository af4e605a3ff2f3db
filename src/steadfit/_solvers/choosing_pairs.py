"""Which pairs to fit, and with what ridges: by their evidence on the clean rows.

A pair is scored by its log Bayes factor on the residuals of the model so far, beyond the two
columns' own terms, in the Gaussian approximation to the loss and at the best ridge of a grid.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from steadfit import _progress
from steadfit._design.linalg import dense_columns, reciprocal, uniform_hash, weighted_gram
from steadfit._notes import note
from steadfit._rows import Batch
from steadfit._rows.memory import MemoryDataset, split
from steadfit._rows.threads import serial_blas
from steadfit._solvers.general.fit import fit_path
from steadfit._solvers.general.knots import QUANTILE_ROWS, Knots, place_knots
from steadfit._solvers.joints import Axis, Joint
from steadfit._solvers.scales import Scales
from steadfit._solvers.solution import Problem
from steadfit._terms.pair import closes_a_cycle
from steadfit._threat import Threat
from steadfit._types import Floats

MOST_PAIRS, MOST_COLUMNS, MOST_LEVELS, MOST_PIECES = 12, 16, 15, 6
# The model is fitted again after so many pairs. In between, only the residuals follow.
PAIRS_AT_ONCE = 4
# A pair's log Bayes factor must exceed the logarithm of the number of candidates by this much.
MARGIN = 2.0
RIDGE_ROWS = np.logspace(0.5, 5, 10)
# No ramp is magnified beyond this, so that a few far rows cannot carry a pair.
LEAST_SPREAD = 0.15
ROUGH_TOL, MOST_CELLS = 1e-3, 2 * 10**7

Places = tuple[int, int]


class Evidence(NamedTuple):
    log_factor: float
    joint: Joint
    weights: Floats  # of the features in `Pilot._features`, for each score


@serial_blas()
def choose_pairs(problem: Problem, stated: Sequence[Places] | None) -> tuple[Joint, ...]:
    """Stated pairs only get their ridges."""
    pilot, chosen = Pilot(problem), list[Joint]()
    sways = pilot.fit(chosen)
    if stated is not None:
        pilot.add_axes(sorted({place for pair in stated for place in pair}))
        for place in {place for pair in stated for place in pair} - pilot.axes.keys():
            note(f"{problem.encoding.key(place)!r} hardly varies, so its pairs are left out.")
        return tuple(pilot.weigh(p).joint for p in stated if pilot.axes.keys() >= set(p))
    allowed = (np.bincount(problem.encoding.places) <= MOST_LEVELS) & (problem.signs == 0)
    order = np.argsort(-sways, kind="stable")
    pilot.add_axes(np.sort(order[allowed[order]][:MOST_COLUMNS]).tolist())
    worth = {pair: pilot.weigh(pair) for pair in combinations(sorted(pilot.axes), 2)}
    least, taken, n_fitted = math.log(max(len(worth), 1)) + MARGIN, list[Places](), 0
    fresh = set(worth)
    while len(chosen) < MOST_PAIRS:
        _progress.report("Choosing pairs", len(chosen) / MOST_PAIRS)
        worth = {p: each for p, each in worth.items() if closes_a_cycle([*taken, p]) is None}
        if not worth:
            break
        best = max(worth, key=lambda pair: worth[pair].log_factor)
        if best not in fresh:  # evidence mostly falls as pairs come in, so the others can wait
            worth[best] = pilot.weigh(best)
            fresh.add(best)
        elif worth[best].log_factor > least and len(chosen) < n_fitted + PAIRS_AT_ONCE:
            pilot.absorb(best, worth[best].weights)
            taken, chosen, fresh = [*taken, best], [*chosen, worth[best].joint], set()
        elif len(chosen) > n_fitted:
            pilot.fit(chosen)
            worth = {pair: pilot.weigh(pair) for pair in worth}
            n_fitted, fresh = len(chosen), set(worth)
        else:
            break
    return tuple(chosen)


class Pilot:
    """Rough fits without a threat, on a sample if the table is large."""

    def __init__(self, problem: Problem) -> None:
        rows, self.scales = problem.rows, Scales.of(problem)
        n_stored = rows.n_columns * problem.density or 1
        rate = min(QUANTILE_ROWS, max(MOST_CELLS / n_stored, 1000)) / rows.n_rows
        n_classes = problem.loss.n_classes

        def drawn(batch: Batch) -> Batch:
            batch = batch.take(batch.weight > 0)
            is_drawn = uniform_hash(batch.index) < rate
            # No class may be missing from the sample, and no count may be 0 throughout.
            is_drawn[np.unique(batch.y if n_classes else batch.y > 0, return_index=True)[1]] = True
            return batch.take(is_drawn)

        # Numbered afresh, since the solver draws from it by the same hash.
        self.whole, self.sample = problem, rows.collect(drawn).packed(0)
        self.weight = self.sample.weight * self.scales.n_rows / self.scales.total_weight
        moments = replace(problem.moments, total_weight=float(self.sample.weight.sum()))
        alpha = max(problem.alpha, self.scales.curvature / self.scales.n_rows)
        rows = MemoryDataset(split(self.sample), len(self.sample), rows.n_columns)
        self.problem = replace(
            problem, rows=rows, moments=moments, encoded=None, alpha=alpha, tol=ROUGH_TOL
        )
        self.axes: dict[int, Axis] = {}
        self._on_rows: dict[int, Floats] = {}

    def fit(self, pairs: Sequence[Joint]) -> Floats:
        """Returns how much each input sways the scores through its own term."""
        sample, loss, sways = self.sample, self.problem.loss, np.zeros(self.whole.rows.n_columns)
        still = replace(Threat.none(len(sways)), limits=self.whole.clips)
        (solution,) = fit_path(replace(self.problem, pairs=tuple(pairs)), [still])
        scores = solution.intercept + (0.0 if sample.offset is None else sample.offset[:, None])
        for term in solution.terms:
            scores = scores + (own := term.score(sample.X))
            if len(term.inputs) == 1:
                sways[term.inputs] = np.sqrt(np.cov(own.T, aweights=self.weight, ddof=0).max())
        lines, starts = solution.terms[0], self.whole.encoding.starts
        spread = self.whole.moments.scale[starts[lines.inputs]]
        sways[lines.inputs] = np.abs(lines.weights).max(axis=0) * spread
        shape, scores = scores.shape, loss.squeeze(scores)
        self.residual = -loss.gradient(sample.y, scores).reshape(shape).T
        second = loss.hessian(sample.y, scores).reshape(*shape, shape[1])
        self.curvature = np.einsum("iaa->ai", second)
        if self.scales.is_kinked:  # as in `Scales`
            mean = 2 * self.weight @ loss.value(sample.y, scores)
            self.curvature = self.curvature + self.residual**2 @ self.weight * reciprocal(mean)
        return sways

    def add_axes(self, places: list[int]) -> None:
        problem, numbers = self.whole, [p for p in places if not self.whole.encoding.is_text[p]]
        bent = place_knots(
            replace(problem, curved=tuple(numbers)), problem.clips, self.scales.n_rows
        )
        knots = {curve.place: curve for curve in bent}
        for place in places:
            cells = dense_columns(self.sample.X, np.array([place]))[:, 0]
            if axis := _axis(problem, place, cells, self.weight, knots.get(place)):
                self.axes[place], self._on_rows[place] = axis, _at(axis, cells)

    def weigh(self, pair: Places) -> Evidence:
        features, loss = self._features(pair), self.problem.loss
        n_own = 1 + sum(self._on_rows[place].shape[1] for place in pair)
        # A weight that is no count adds no evidence.
        squares = self.weight**2 / self.whole.evidence.copies(self.sample)
        unit = 1.0 if loss.n_classes else np.average(self.curvature[0], weights=self.weight) or 1.0
        ridges, factors, weights = unit * RIDGE_ROWS[:, None], np.zeros(len(RIDGE_ROWS)), []
        for residual, curvature in zip(self.residual, self.curvature, strict=True):
            gram = weighted_gram(features, self.weight * curvature)
            pull = (self.weight * residual) @ features
            own = np.linalg.inv(gram[:n_own, :n_own] + 1e-3 * unit * np.eye(n_own))
            beyond = np.vstack([-own @ gram[:n_own, n_own:], np.eye(len(gram) - n_own)])
            sizes, vectors = np.linalg.eigh(beyond.T @ gram @ beyond)
            sizes, beyond = np.maximum(sizes, 0), beyond @ vectors
            # Where the pair's features are large, the noise may be too.
            leverage = np.square(features @ beyond).sum(axis=1)
            local = squares @ (leverage * residual**2) * reciprocal(sizes.sum())
            overall = squares @ residual**2 / (unit * self.weight.sum())
            noise = max(local, 1.0 if loss.n_classes else overall)
            along = pull @ beyond
            gains = along**2 / (sizes + ridges) / (noise or np.inf) - np.log1p(sizes / ridges)
            factors += gains.sum(axis=1) / 2
            weights.append(along / (sizes + ridges) @ beyond.T)
        best = int(factors.argmax())
        joint = Joint(
            self.axes[pair[0]], self.axes[pair[1]], float(ridges[best, 0]) / self.scales.n_rows
        )
        free = 1 - (loss.n_scores > 1) / loss.n_scores  # the classes' residuals add up to 0
        return Evidence(free * factors[best], joint, np.array(weights)[:, best])

    def absorb(self, pair: Places, weights: Floats) -> None:
        self.residual = self.residual - self.curvature * (weights @ self._features(pair).T)

    def _features(self, pair: Places) -> Floats:
        """A constant and the columns' own features, and then the pair's."""
        first, second = (self._on_rows[place].T for place in pair)
        products = (first[:, None] * second).reshape(-1, first.shape[1])
        return np.vstack([np.ones(first.shape[1]), first, second, products]).T


def _axis(
    problem: Problem, place: int, cells: Floats, weight: Floats, curve: Knots | None
) -> Axis | None:
    """A category's centred indicators, or a number's standardised ramps on every other knot."""
    fill = problem.fill[problem.encoding.places == place]
    values = np.unique(cells[cells >= (0 if curve is None else -np.inf)])
    if len(values) < 2:
        return None
    if curve is None:
        levels = np.eye(len(fill))[:, int(len(fill) == 2) :]
        table = np.vstack([levels, np.nan_to_num(fill) @ levels])
        axis = Axis(place, np.arange(len(fill), dtype=np.float64), True, table)
        mean = weight @ _at(axis, cells) / weight.sum()
        return axis._replace(features=2 * (table - mean))
    n_pieces = int(np.clip((len(curve.knots) + 1) // 2, 3, MOST_PIECES))
    grid = curve.knots[
        np.unique(np.linspace(0, len(curve.knots) - 1, n_pieces + 1).round()).astype(int)
    ]
    grid = values if len(values) == 2 else grid
    axis = Axis(place, grid, False, np.tri(len(grid) + 1, len(grid) - 1, -1))
    known = ~np.isnan(cells)
    ramps = _at(axis, cells[known])
    mean = np.average(ramps, axis=0, weights=weight[known])
    spread = np.sqrt(np.average((ramps - mean) ** 2, axis=0, weights=weight[known]))
    spread = np.maximum(spread, LEAST_SPREAD * np.ptp(ramps, axis=0))
    centre = mean if problem.fit_intercept else _at(axis, np.zeros(1))[0]
    table = (axis.features - centre) * reciprocal(spread)
    table[-1] = (mean - centre) * reciprocal(spread)
    if curve.empty:
        is_empty = np.arange(len(table)) == len(grid)
        table = np.column_stack([table, 2 * (is_empty - curve.empty * problem.fit_intercept)])
    return axis._replace(features=table)


def _at(axis: Axis, cells: Floats) -> Floats:
    """Its features in these cells."""
    empty = ~(cells >= 0) if axis.is_coded else np.isnan(cells)
    known = [np.interp(cells, axis.grid, each[:-1]) for each in axis.features.T]
    return np.where(empty, axis.features[-1, :, None], known).T
