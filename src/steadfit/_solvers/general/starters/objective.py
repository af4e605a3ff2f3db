"""The log loss under a ball, on standardised indicators. Each evaluation is one pass.

Each pair of classes has a shift t, the most that an attack can add to one's lead over the other. A
row of class y loses log Σ_k exp(score_k − score_y + t_ky). Arrays have the classes first.
"""

from typing import NamedTuple

import numpy as np

from steadfit._design.centred import CentredBlock, CentredRows
from steadfit._design.contrasts import Contrasts
from steadfit._design.linalg import weighted_gram
from steadfit._solvers.solution import Problem, Solution
from steadfit._threat import Ball
from steadfit._types import Floats

# Radii in standard deviations.
LEAST_COST, LARGEST_COST = 1e-30, 1e30


class Coordinates:
    """A point x is the rows of weights, each ending with its intercept, and then the shifts."""

    def __init__(self, rows: CentredRows, ball: Ball, n_classes: int, ridge: Floats) -> None:
        self.contrasts, self._order = Contrasts(n_classes), ball.norm.dual_order
        spread, radius = rows.spread, np.append(ball.radius, 0.0)
        live = spread > radius / LARGEST_COST  # a column whose radius dwarfs it gets no weight
        self.from_raw, self.to_raw = spread, live / np.where(live, spread, 1.0)
        # Nothing else acts on a column that is not live, so any ridge holds its weights at 0.
        self.ridge = np.where(live, (np.sqrt(np.append(ridge, 0.0)) * self.to_raw) ** 2, 1e-8)
        self.shape = (self.contrasts.n_free, len(spread))
        self.n_weights = self.shape[0] * self.shape[1]
        self.perturbed = np.flatnonzero(radius * self.to_raw > LEAST_COST)
        self.cost = (radius * self.to_raw)[self.perturbed]

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        return x[: self.n_weights].reshape(self.shape), x[self.n_weights :]

    def of_pairs(self, weights: Floats) -> Floats:
        return np.dot(self.contrasts.differences, weights.take(self.perturbed, axis=1))

    def from_pairs(self, v: Floats) -> Floats:
        weights = np.zeros(self.shape)
        weights[:, self.perturbed] = np.dot(self.contrasts.differences.T, v)
        return weights

    def with_shifts(self, weights: Floats) -> Floats:
        """The point of these weights. Under linf, most columns are often 0."""
        used = np.flatnonzero(np.any(weights, axis=0)[self.perturbed])
        v = np.dot(self.contrasts.differences, weights[:, self.perturbed[used]]) * self.cost[used]
        return np.append(weights, np.linalg.norm(v, self._order, axis=1))


class ScoredBlock:
    """A block at a point x, with the probabilities that the attacked model gives its rows."""

    def __init__(self, block: CentredBlock, space: Coordinates, x: Floats) -> None:
        self.block, self.space, self.labels = block, space, block.y.astype(np.int64)
        self.own = self.labels, np.arange(len(block))  # where each row's own class stands
        contrasts, (weights, shifts) = space.contrasts, space.split(x)
        odds = contrasts.table(shifts).take(self.labels, axis=1)
        rows = contrasts.per_class(weights * space.to_raw)
        odds[-len(rows) :] += block.scores(rows)
        odds -= odds.max(axis=0)
        deficit, odds[self.own] = odds[self.own], -np.inf
        np.exp(odds, out=odds)
        of_rivals, own_odds = odds.sum(axis=0), np.exp(deficit)
        # log1p keeps the digits of a loss that is close to 0.
        self.loss = float(block.weight @ (np.log1p(of_rivals + np.expm1(deficit)) - deficit))
        odds[self.own] = own_odds
        odds *= 1 / (of_rivals + own_odds)
        self.probabilities = odds

    def gradient(self, values: Floats) -> Floats:
        """The gradient of the weighted sum of values·(each rival's lead over the row's class)."""
        contrasts, weighted = self.space.contrasts, values * self.block.weight
        weighted[self.own] = 0.0
        by_class = [np.bincount(self.labels, row, len(weighted)) for row in weighted]
        weighted[self.own] = -weighted.sum(axis=0)
        shown = weighted[1:] if contrasts.n_classes == 2 else weighted
        sums = contrasts.from_classes(self.block.sums(shown))
        return np.append(sums * self.space.to_raw, contrasts.by_pair(np.array(by_class)))

    def sums(self) -> tuple[float, Floats, Floats]:
        products = weighted_gram(self.probabilities.T, self.block.weight)
        confusion = self.space.contrasts.by_pair(products) / 2
        return self.loss, self.gradient(self.probabilities), confusion

    def hessian_diagonal(self) -> Floats:
        """In the weights of each class."""
        variances = self.probabilities * (1 - self.probabilities) * self.block.weight
        return self.block.squares(variances) * self.space.to_raw**2


class Evaluation(NamedTuple):
    x: Floats
    value: float
    gradient: Floats
    confusion: Floats  # Σ p_k·p_l for each pair of classes: the intercepts' curvature


class LogisticObjective:
    def __init__(self, problem: Problem, ball: Ball) -> None:
        self.rows = CentredRows(
            problem.indicators, problem.moments, fit_intercept=problem.fit_intercept, centre_y=False
        )
        self.space = Coordinates(self.rows, ball, problem.loss.n_classes, problem.ridge)
        self._problem = problem

    def start(self, solution: Solution | None) -> Floats:
        """The point of an earlier fit or, in one pass, of the best constant model."""
        space, loss = self.space, self._problem.loss
        raw = np.zeros((loss.n_scores, space.shape[1]))
        if solution:
            raw[:, :-1] = solution.coef
            raw[:, -1] = solution.intercept + solution.coef @ self.rows.centre
        else:
            raw[:, -1] = loss.best_constant(self._problem.rows)
        return space.with_shifts(space.contrasts.from_classes(raw) * space.from_raw)

    def model(self, x: Floats) -> tuple[Floats, Floats]:
        """The coefficients and intercepts in raw units."""
        raw = self.space.contrasts.per_class(self.space.split(x)[0] * self.space.to_raw)
        shift = raw[:, :-1].astype(np.longdouble) @ self.rows.centre
        return raw[:, :-1], (raw[:, -1] - shift).astype(np.float64)

    def at(self, x: Floats) -> Evaluation:
        space, weights = self.space, self.space.split(x)[0]
        loss, gradient, confusion = self.rows.sum(lambda b: ScoredBlock(b, space, x).sums())
        space.split(gradient)[0][:] += space.ridge * weights
        return Evaluation(
            x, loss + float(np.sum(weights**2 @ space.ridge)) / 2, gradient, confusion
        )


def likely_gap(space: Coordinates, point: Evaluation, multipliers: Floats) -> float:
    """About what the proof would show. Each pair's multipliers end with minus their size."""
    (weights, shifts), (gradient, masses) = space.split(point.x), space.split(point.gradient)
    duals = multipliers[:, :-1] / np.maximum(-multipliers[:, -1:], 1e-300) * masses[:, None]
    residual = (gradient + space.from_pairs(duals))[:, :-1]
    slack = masses @ shifts - np.vdot(duals, space.of_pairs(weights))
    curvature = space.contrasts.outer_sum(point.confusion)
    balance = gradient[:, -1] @ np.linalg.lstsq(curvature, gradient[:, -1])[0]
    return float(np.sum(residual**2 / space.ridge[:-1]) / 2 + slack + balance) / point.value
