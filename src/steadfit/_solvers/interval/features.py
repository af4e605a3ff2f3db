"""The solver's unknowns: one weight per feature, for each free score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._design.centred import check_dense_size
from steadfit._design.contrasts import Contrasts
from steadfit._solvers.interval.encoded import Encoded
from steadfit._solvers.interval.knots import Bend
from steadfit._solvers.rare_values import LONE_RIDGE
from steadfit._solvers.solution import Problem
from steadfit._terms import Curve
from steadfit._types import Floats, Integers
from steadfit.exceptions import InputError

# The Hessian is a dense matrix of this many rows at most.
MOST_UNKNOWNS = 6000
# The ridge on a curve's standardised ramps weighs as much as this many rows,
BEND_ROWS = 50.0
# but for this share of the curve's straight line.
FREE_LINE = 0.98


class Span(NamedTuple):
    """Encoded columns, and the place of their features."""

    columns: Integers
    features: slice


@dataclass(frozen=True, eq=False)
class Scales:
    """What the best constant model says of the size of things."""

    constant: Floats
    loss: float
    curvature: float  # the loss's mean second derivative
    n_rows: float  # how many observations
    total_weight: float


class Features:
    """In order: a 1; `still` and `moving`; the ramps; the empty cells; `factors` and `sparse`.

    Still and sparse columns are exact, or have a fixed radius. Moving ones have an interval that
    depends on the cell, or that competes under `at_most`. A constant column has no feature.
    """

    def __init__(
        self, problem: Problem, threat: Encoded, bends: list[Bend], scales: Scales
    ) -> None:
        self.threat, self.bends, self.fit_intercept = threat, bends, problem.fit_intercept
        self.loss, self.scales = problem.loss, scales
        self.contrasts = Contrasts(problem.loss.n_classes or 2)
        width, moments = len(threat.radius), problem.moments
        limits = threat.sets.limits
        mean = np.clip(moments.mean, *limits)
        scale = np.minimum(moments.scale, np.ptp(limits, axis=0))
        size = scale if self.fit_intercept else np.hypot(scale, mean)
        line = (size > 0) | (not self.fit_intercept) | (threat.norm.order < np.inf)
        line[list(problem.curved)] = False
        for start, stop in threat.factors:
            line[start:stop] = False
        moving = line & (threat.has_interval if threat.budget else ~threat.is_fixed)
        moving &= threat.norm.order == np.inf  # other balls are not cut by limits
        # Only a column that is mostly filled can be far from 0, and so needs centring.
        thin = line & ~moving & (np.abs(mean) < scale) & (moments.n_stored is not None)
        thin &= np.isinf(limits).all(axis=0)
        # A factor that may always take any level can do no more than an intercept.
        factors = threat.factors if threat.budget or not self.fit_intercept else ()

        self.width = 1
        self.still = self._span(np.flatnonzero(line & ~moving & ~thin))
        self.moving = self._span(np.flatnonzero(moving))
        self.pieces = [self._take(len(bend.mean)) for bend in bends]
        self.empty = self._span(np.array([bend.column for bend in bends if bend.empty], np.int64))
        first_level = self.width
        self.factors = [self._span(np.arange(*each)) for each in factors]
        self.n_dense = self.width if moments.n_stored is None else first_level
        self.n_plain = self.n_dense - self.ramps.stop + self.ramps.start + len(bends)
        self.sparse = self._span(np.flatnonzero(thin))
        self._check_size(problem)

        self.centre, self.size = np.zeros(self.width), np.ones(self.width)
        self.ridge = np.zeros((self.width, self.width))
        for span in self.lines:
            at = np.arange(self.width)[span.features]
            self.ridge[at, at] = problem.ridge[span.columns]
        for span in (self.still, self.moving, self.sparse):
            self.size[span.features] = np.where(size > 0, size, 1.0)[span.columns]
        for span in (self.still, self.moving):
            self.centre[span.features] = mean[span.columns] * self.fit_intercept
        self._add_curves(problem, scales)
        self.n_columns = width

    @property
    def lines(self) -> list[Span]:
        return [self.still, self.moving, *self.factors, self.sparse]

    @property
    def ramps(self) -> slice:
        return slice(self.pieces[0].start, self.pieces[-1].stop) if self.pieces else slice(0, 0)

    def model(self, weights: Floats) -> tuple[Floats, Floats, tuple[Curve, ...]]:
        """The coefficients, the intercepts and the curves, in the columns' own units."""
        weights = self.contrasts.per_class(weights)
        coef, missing = np.zeros((2, len(weights), self.n_columns))
        for span in self.lines:
            coef[:, span.columns] = weights[:, span.features] + 0.0  # no negative zeros
        missing[:, self.empty.columns] = weights[:, self.empty.features]
        curves = []
        for bend, at in zip(self.bends, self.pieces, strict=True):
            climbed = np.pad(weights[:, at].cumsum(axis=1), ((0, 0), (1, 0)))
            values = climbed - (weights[:, at] @ self.centre[at])[:, None]
            curves.append(Curve.through(bend.column, bend.knots, values, missing[:, bend.column]))
        centred = slice(1, self.moving.features.stop)
        shift = weights[:, centred].astype(np.longdouble) @ self.centre[centred]
        return coef, (weights[:, 0] - shift).astype(np.float64), tuple(curves)

    def weights(self, coef: Floats, intercept: Floats, curves: tuple[Curve, ...]) -> Floats:
        """The inverse of `model`, for curves with the same knots."""
        weights = np.zeros((len(coef), self.width))
        splines = {int(curve.inputs[0]): curve for curve in curves}
        for span in self.lines:
            weights[:, span.features] = coef[:, span.columns]
        weights[:, 0] = intercept + weights @ self.centre
        for bend, at in zip(self.bends, self.pieces, strict=True):
            weights[:, at] = np.diff(splines[bend.column].values)
        for feature, column in enumerate(self.empty.columns, self.empty.features.start):
            weights[:, feature] = splines[column].missing
        return self.contrasts.from_classes(weights)

    def _add_curves(self, problem: Problem, scales: Scales) -> None:
        # A numeric target's loss has units, which its curvature carries over to the ridge.
        per_row = (1.0 if problem.loss.n_classes else scales.curvature) / scales.n_rows
        stiffness, empty = BEND_ROWS * per_row, self.empty.features.start
        rare = np.broadcast_to(problem.rare_ridge, len(problem.ridge))
        for bend, at in zip(self.bends, self.pieces, strict=True):
            self.centre[at] = bend.mean if self.fit_intercept else bend.ramps(np.zeros(1))[0]
            self.size[at] = np.where(bend.scale > 1e-7, bend.scale, 1.0)
            line = bend.scale * np.diff(bend.knots) / np.ptp(bend.knots)
            line /= np.linalg.norm(line) or 1.0
            ridge = (stiffness + problem.alpha) * np.eye(len(line))
            ridge -= stiffness * FREE_LINE * np.outer(line, line)
            self.ridge[at, at] = ridge * np.outer(bend.scale, bend.scale)
            # Standardising spares a curve that only a few rows climb, so it gets their ridge.
            lone = LONE_RIDGE * min(problem.loss.n_scores, 2) * per_row * bend.is_thin
            self.ridge[at, at] += (
                lone * (np.ptp(bend.knots) / np.diff(bend.knots)) * np.eye(len(line))
            )
            if bend.empty:
                variance = bend.empty * (1 - bend.empty)
                # At least one row's worth more, so that a lone empty cell is not fitted exactly.
                lone = max(per_row, rare[bend.column])
                self.ridge[empty, empty] = (stiffness + problem.alpha) * variance + lone
                self.size[empty] = np.sqrt(bend.empty)
                empty += 1

    def _take(self, count: int) -> slice:
        self.width += count
        return slice(self.width - count, self.width)

    def _span(self, columns: Integers) -> Span:
        return Span(columns, self._take(len(columns)))

    def _check_size(self, problem: Problem) -> None:
        if (n_unknowns := self.width * self.contrasts.n_free) > MOST_UNKNOWNS:
            raise InputError(
                f"This fit has {n_unknowns:,} weights, and with curves, a family, limits or a "
                f"threat in words at most {MOST_UNKNOWNS:,} can be fitted. Use fewer columns or "
                "levels, name only the columns that need a curve, or give plain numbers as radii."
            )
        remedy = "Give words, limits and at_most for fewer columns, or pass a dense array."
        check_dense_size(problem.moments, problem.rows.n_rows * self.n_plain, remedy)
