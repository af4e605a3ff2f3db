"""The objective under one threat: its value and derivatives, as sums over all rows."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._rows import Batch, Dataset
from steadfit._rows.base import add
from steadfit._solvers.general.block import Block, Corner, split
from steadfit._solvers.general.design import Design
from steadfit._solvers.general.forest_passes import score
from steadfit._solvers.general.hessian import Hessian, Matrix, Products
from steadfit._solvers.general.kinks import Interval
from steadfit._solvers.general.passes import Gradient, Gram, Query, Scored, Smoothing
from steadfit._solvers.general.worst_loss import OneScore
from steadfit._types import Floats, Mask

# A Hessian is always a matrix up to the first number of weights, and never beyond the second.
FEW_WEIGHTS, MOST_WEIGHTS = 300, 6000
# A sampled Hessian has about this many rows for each feature.
ROWS_PER_FEATURE = 80
# The products that a Newton step is expected to need, until one has needed more.
FEWEST_PRODUCTS = 30
# Dense columns share a block of the preconditioner, if it has at most this many weights.
LARGEST_BLOCK = 600

# From whether the bands count, and the damping.
Curvature = Callable[[bool, float], Hessian]


@dataclass(frozen=True, eq=False)
class Point:
    """The objective at some weights. `gradient` leaves out the kinks, which have `costs`."""

    query: Query
    value: float  # smoothed
    exact: float
    slack: float  # the part of the duality gap that is due to smoothing
    reach: float  # how far attacks move a score
    is_contested: bool  # whether a rival can win or tie any row
    attack: Floats  # this and the next are flat, as multipliers are
    mixture: Floats
    gradient: Floats
    costs: Floats
    curvature: Curvature | None

    @property
    def weights(self) -> Floats:
        return self.query.weights


class Objective:
    def __init__(self, rows: Dataset[Batch], design: Design) -> None:
        self.design, self.penalty, self.n_rows = design, design.penalty, rows.n_rows
        self.blocks = rows.derive(functools.partial(split, design=design))
        self.n_products = 0
        # A loss without curvature leaves a Hessian that conjugate gradients are slow to solve.
        self._products_per_step = FEWEST_PRODUCTS * (20 if design.scales.is_kinked else 1)
        self._kept: tuple[Corner, Gram] | None = None  # the last matrix without its bands
        self._sharpness = 1e5 * np.sqrt(self.penalty.stiffness(design.metric) / design.scales.loss)
        at = design.diagonal.features if design.diagonal else None
        self._whole = Corner.of(np.arange(at.start if at else design.width), design.width, at)
        self._is_small = bool(at) or design.shape[0] * design.width <= FEW_WEIGHTS

    def at(
        self,
        weights: Floats,
        tied: Floats,
        smoothing: Smoothing,
        rate: float,
        barrier: float,
        order: int,
    ) -> Point:
        """One pass, with derivatives up to `order`. `tied` is the attack on weights of 0."""
        design, penalty, v = self.design, self.penalty, self.penalty.forward(weights)
        mixture = penalty.map("mixture", tied + self._sharpness * v)
        attack = penalty.map("worst", v, mixture)
        attacks = map(penalty.by_direction, (attack, mixture))
        query = Query(design, weights, next(attacks), next(attacks), smoothing, rate, barrier)
        corner = self._whole if order == 2 and self._is_small else None
        sums, gradient, *grams = self._sum(functools.partial(_measure, query, order, corner))
        (value, exact, attained, reach, contested), ridged = sums.tolist(), design.ridged(weights)
        ridge = float(np.vdot(ridged, weights)) / 2
        return Point(
            query,
            value + ridge,
            exact + ridge,
            exact - attained,
            reach,
            contested > 0,
            attack,
            mixture,
            gradient.of_weights + ridged,
            np.maximum(penalty.costs(gradient.of_t), 0),
            self._matrix(query, corner, *grams) if corner else None,
        )

    def matrix(self, query: Query, corner: Corner) -> Curvature:
        """One pass."""
        return self._matrix(
            query, corner, *self._sum(functools.partial(_grams, query, corner, True))
        )

    def renewed(self, point: Point) -> Curvature | None:
        """The last large matrix with new bands, if it has the features that are needed."""
        if not self._kept or (self._kept[0].places[self._needed(point, 0.98)] < 0).any():
            return None
        (corner, smooth), query = self._kept, point.query
        if self.design.is_smoothed:
            band = self._sum(functools.partial(_grams, query, corner, False))[1]
        else:
            band = Gram.zero(self.design, corner, bands=True)
        return self._matrix(query, corner, smooth, band)

    def curvature(self, point: Point) -> Curvature:
        """One pass, for the form that should be quicker."""
        query, self._kept = point.query, None
        if corner := self._corner(point):
            smooth, band = self._sum(functools.partial(_grams, query, corner, True))
            self._kept = None if self._is_small else (corner, smooth)
            return self._matrix(query, corner, smooth, band)
        scored = self.blocks.derive(functools.partial(_scored, query))
        largest = LARGEST_BLOCK // self.design.shape[0]

        def products(bands: bool, damping: float) -> Hessian:
            def product(step: Floats) -> Floats:
                self.n_products += 1
                return _total(scored, functools.partial(Scored.product, step=step, bands=bands))

            blocks = functools.partial(Scored.diagonal_blocks, largest=largest, bands=bands)
            return Products(self.design, product, _total(scored, blocks), damping)

        return functools.cache(products)

    def dual(self, query: Query, step: Floats, *, remix: bool) -> tuple[Floats, Gradient]:
        """One pass: see `Scored.add_dual`."""
        return self._sum(functools.partial(_dual, query, step, remix))

    def recentre(self, point: Point) -> None:
        """One pass, which moves each row's band to the mixture that it has at this point."""
        self.blocks = self.blocks.derive(functools.partial(_recentred, point.query))

    def slope(self, at: Point, step: Floats) -> float:
        kinked = (at.costs * at.attack) @ self.penalty.forward(step)
        return float(np.vdot(at.gradient, step) + kinked)

    def _corner(self, point: Point) -> Corner | None:
        """The features that a matrix would need, or None if products should take less time."""
        if self._is_small:
            return self._whole
        design, (n_free, width) = self.design, self.design.shape
        needed = self._needed(point, 0.8)
        self._products_per_step = max(self._products_per_step, self.n_products)
        self.n_products, size = 0, n_free * int(needed.sum())
        # In nanoseconds, roughly.
        of_matrix = size**2 * (self.n_rows * min(point.query.rate, 1) / 50 + size / 25 + 40)
        per_row = 2.5 * sum(basis.n_stored for basis in design.bases) + 10
        overhead = 1e5 * len(design.bases) * (design.loss.n_classes or 1)
        of_product = self.n_rows * per_row * max(n_free / 2, 1 + design.two_sided) + overhead
        if size <= FEW_WEIGHTS or (
            size <= MOST_WEIGHTS and of_matrix <= self._products_per_step * of_product
        ):
            return Corner.of(np.flatnonzero(needed), width)
        return None

    def _needed(self, point: Point, room: float) -> Mask:
        """All features but those that are 0, and that this share of their cost would hold there."""
        needed = np.ones(self.design.width, bool)
        for kink, costs in self.penalty.each(point.costs) if len(point.weights) == 1 else ():
            if isinstance(kink, Interval):
                pull, weights = -point.gradient[:, kink.features], point.weights[:, kink.features]
                needed[kink.features] = ~(kink.zeros(pull, pull, room * costs) & (weights == 0))[0]
        for kink, *_ in self.penalty.parts:
            needed[kink.features] |= not isinstance(kink, Interval)
        return needed

    def _matrix(self, query: Query, corner: Corner, smooth: Gram, band: Gram) -> Curvature:
        def matrix(bands: bool, damping: float) -> Hessian:
            gram = smooth
            if bands and band.by_pair.size:
                gram = Gram(smooth.by_pair + band.by_pair, smooth.means, smooth.cross + band.cross)
            return Matrix(self.design, corner, gram, query.mixture, damping)

        return functools.cache(matrix)

    def _sum(self, measure: Callable[[list[Block]], Any]) -> Any:
        with np.errstate(all="ignore"):
            return self.blocks.sum(measure)


@np.errstate(all="ignore")  # a trial step may overflow
def _measure(query: Query, order: int, corner: Corner | None, blocks: list[Block]) -> Any:
    sums, gradient = np.zeros(5), Gradient.zero(query.design)
    grams = _zero_grams(query.design, corner) if corner else ()
    for block in blocks:
        scored = score(block, query)
        sums += scored.sums()
        if order:
            scored.add_gradient(gradient)
        if corner:
            _add_grams(scored, corner, *grams)
    return sums, gradient, *grams


@np.errstate(all="ignore")
def _grams(query: Query, corner: Corner, whole: bool, blocks: list[Block]) -> tuple[Gram, Gram]:
    grams = _zero_grams(query.design, corner)
    for block in blocks:
        _add_grams(score(block, query), corner, grams[0] if whole else None, grams[1])
    return grams


def _zero_grams(design: Design, corner: Corner) -> tuple[Gram, Gram]:
    return Gram.zero(design, corner), Gram.zero(design, corner, bands=True)


def _add_grams(scored: Scored, corner: Corner, smooth: Gram | None, band: Gram) -> None:
    if corner.size and smooth:
        scored.add_smooth(smooth, corner)
    if corner.size:
        scored.add_bands(band, corner)


@np.errstate(all="ignore")
def _dual(query: Query, step: Floats, remix: bool, blocks: list[Block]) -> tuple[Floats, Gradient]:
    gradient = Gradient.zero(query.design)
    sums = (score(block, query).add_dual(gradient, step, remix=remix) for block in blocks)
    return sum(sums, np.zeros(4)), gradient


@np.errstate(all="ignore")
def _scored(query: Query, blocks: list[Block]) -> list[Scored]:
    return [score(block, query) for block in blocks]


def _recentred(query: Query, blocks: list[Block]) -> list[Block]:
    blocks = [copy.copy(block) for block in blocks]
    for block in blocks:
        worst = Scored(block, query).worst
        assert isinstance(worst, OneScore)
        block.prior = np.clip(worst.lead, -1, 1)
    return blocks


def _total(scored: Dataset[list[Scored]], measure: Callable[[Scored], Any]) -> Any:
    def merge(left: Any, right: Any) -> Any:
        return right if left is None else left if right is None else add(left, right)

    return scored.reduce(lambda part: functools.reduce(merge, map(measure, part), None), merge)
