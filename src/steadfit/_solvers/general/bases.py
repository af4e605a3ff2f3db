"""Terms before they have weights: what the solver trains."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from steadfit._design.centred import FAR_OFFSET
from steadfit._design.linalg import dense_columns
from steadfit._solvers.general.kinks import Interval, Kink, NormBall, Simplex
from steadfit._solvers.general.operators import Operator, Repeated, Stored
from steadfit._solvers.solution import Problem
from steadfit._terms import Levels, Lines, Term
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix

# In a ball, a radius of so many deviations leaves its column a weight that is lost in rounding.
# So is the shift by a radius that is as many times smaller than a deviation.
LARGEST_RADIUS = 1e30

Order = Literal["F", "K"]
Part = tuple[Matrix, Floats | float, Floats | float]  # matrix·factor + row


class Summand(NamedTuple):
    """operator·(of_v·v + of_t·t), on some features."""

    operator: Operator
    features: slice | Integers
    of_v: float = 1.0
    of_t: float = 0.0
    cells: slice | None = None  # those that it is paid by; None if it is free
    when: bool | None = None  # True: only where the attacker wants the direction. False: elsewhere


class Basis(ABC):
    """Its features start at `first`, and its paid cells at `first_cell`. `Design` sets both."""

    first = first_cell = n_cells = 0
    size: int
    ridge: Floats  # diagonal blocks, as blocks × size × size
    spread: Floats  # each feature's root mean square
    magnitude: Floats  # the same of the numbers that a product with it adds up
    owner: Integers  # each feature's paid cell, counted from `first_cell`
    n_stored: float  # about how many numbers a product reads in one row

    @property
    def features(self) -> slice:
        return slice(self.first, self.first + self.size)

    def paid(self, start: int, count: int) -> slice:
        return slice(self.first_cell + start, self.first_cell + start + count)

    @abstractmethod
    def kinks(self) -> list[Kink]: ...

    @abstractmethod
    def summands(self, cells: Matrix) -> list[Summand]:
        """Of some rows. The first has all features, and is near the rows as they are."""

    @abstractmethod
    def terms(self, weights: Floats) -> list[Term]:
        """`weights` is scores × features."""

    def at_zero(self) -> Floats:
        """Its features in a row to which its terms add nothing."""
        return np.zeros(self.size)

    def varying(self) -> Floats:
        """The share of each feature's mean square that is variance, but never 0."""
        return np.ones(self.size)


class Intercept(Basis):
    def __init__(self, one: float = 1.0) -> None:
        self._row = np.array([one])
        self.size, self.n_stored, self.ridge = 1, 0, np.zeros((1, 1, 1))
        self.spread, self.magnitude, self.owner = np.ones(1), np.ones(1), np.zeros(1, np.int64)

    def kinks(self) -> list[Kink]:
        return []

    def summands(self, cells: Matrix) -> list[Summand]:
        return [Summand(Repeated(self._row), self.features)]

    def terms(self, weights: Floats) -> list[Term]:
        return []

    def at_zero(self) -> Floats:
        return self._row


class LinearBasis(Basis):
    """The features (x − centre)·unit of some encoded columns. A constant one has none."""

    def __init__(self, problem: Problem, threat: Threat, inputs: Integers, kept: Mask) -> None:
        """`kept` marks the inputs whose constant columns have features all the same."""
        places, moments, self.norm = problem.encoding.places, problem.moments, threat.norm
        own = np.flatnonzero(np.isin(places, inputs))
        limits = threat.limits[:, places[own]]
        mean = np.clip(moments.mean[own], *limits)
        spread = np.minimum(moments.scale[own], np.ptp(limits, axis=0))
        scale, spread = spread, spread if problem.fit_intercept else np.hypot(spread, mean)
        radius = threat.ball(places).radius[own]
        # Under a Mahalanobis norm, a weight on a constant column can offset the others' risk.
        self.live = (spread > 0) | kept[places[own]] | ((radius > 0) & (threat.matrix is not None))
        if threat.norm.order < math.inf and threat.matrix is None:
            self.live &= radius / LARGEST_RADIUS <= spread
            radius = np.where(radius < spread / LARGEST_RADIUS, 0.0, radius)
        self.columns, self.radius = own[self.live], radius[self.live]
        self.inputs, self.size = places[self.columns], len(self.columns)
        self.spread = np.where(spread > 0, spread, np.where(radius > 0, radius, 1.0))[self.live]
        self.centre, self.unit = mean[self.live] * problem.fit_intercept, np.ones(self.size)
        self._varying = (scale[self.live] / self.spread) ** 2
        self.ridge = problem.ridge[self.columns, None, None]
        self.owner, self.sign = np.zeros((2, self.size), np.int64)

    def at_zero(self) -> Floats:
        return -self.centre * self.unit

    def varying(self) -> Floats:
        return np.maximum(self._varying, self._varying[self._varying > 0].min(initial=1.0))

    def _fixed_kinks(self, attacked: Mask) -> list[Kink]:
        """Those of the signs, of the fixed radii, and of the `attacked` features' intervals."""
        if self.norm.order == math.inf:
            return [Interval.of(self.first, attacked | (self.radius > 0), self.sign)]
        some = np.flatnonzero(self.radius)
        radius = (self.radius * self.unit)[some]
        ball = NormBall(self.first + some, radius, self.columns[some], self.norm)
        return [Interval.of(self.first, attacked, self.sign), ball]

    @property
    def _shift(self) -> Floats:
        """The attack on a ball has its radii within it."""
        return self.radius * self.unit if self.norm.order == math.inf else np.sign(self.radius)

    def _fixed_summands(self) -> list[Summand]:
        shift = Summand(Repeated(self._shift), self.features, 0, 1, when=True)
        return [shift] if self.radius.any() else []

    def _coefficients(self, weights: Floats) -> Floats:
        coef = np.zeros((len(weights), len(self.live)))
        coef[:, self.live] = weights * self.unit + 0.0  # no negative zeros
        return coef


class LinesBasis(LinearBasis):
    """A *moving* column has an interval that depends on its cell, or is paid under `at_most`."""

    def __init__(self, problem: Problem, threat: Threat, inputs: Integers) -> None:
        super().__init__(problem, threat, inputs, np.zeros(len(threat.moves), bool))
        self._blank = problem.blank(Lines, inputs)
        self.unit, self.spread = 1 / self.spread, np.ones(self.size)
        self.ridge = np.square(np.sqrt(self.ridge) * self.unit[:, None, None])
        self.sign = problem.signs[self.inputs]
        self._early = np.where(np.abs(self.at_zero()) > FAR_OFFSET, self.centre, 0.0)
        self.magnitude = 1 + 2 * np.abs(self.centre - self._early) * self.unit
        moving = threat.moves & (threat.in_words | threat.has_limits | bool(threat.budget))
        # Other balls are not cut by limits.
        self._moving = moving[self.inputs] & (threat.norm.order == math.inf)
        self._sets, self.radius = (
            threat.take(self.inputs[self._moving]),
            self.radius * ~self._moving,
        )
        self._free = threat.free and threat.free.take(self.inputs[self._moving])
        self._empty = np.where(self._sets.blank, problem.fill[self.columns[self._moving]], np.nan)
        if threat.budget:
            self.n_cells = int(self._moving.sum())
            self.owner[self._moving] = np.arange(self.n_cells)
        self.n_stored = self.size * problem.density * (1 + self._moving.any()) / 4

    def kinks(self) -> list[Kink]:
        return self._fixed_kinks(self._moving)

    def summands(self, cells: Matrix) -> list[Summand]:
        X = _columns(cells, self.inputs)
        clean = X
        if self._early.any() and sparse.issparse(X):  # such columns have next to no zeros
            clean = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array([self._early])
        elif self._early.any():
            clean = X - self._early
        own = Summand(Stored(clean, self.unit, self.centre - self._early), self.features)
        return [own, *self._fixed_summands(), *self._moves(X)]

    def terms(self, weights: Floats) -> list[Term]:
        return [replace(self._blank, weights=self._coefficients(weights))]

    def _moves(self, X: Matrix) -> list[Summand]:
        """How far each interval's middle is above its cell, and its half-width."""
        if not len(some := np.flatnonzero(self._moving)):
            return []
        unit, X = self.unit[some], _columns(X, some)
        features = self.features if len(some) == self.size else self.first + some
        paid = self.paid(0, self.n_cells) if self.n_cells else None
        if paid and sparse.issparse(X):
            X = X.toarray()
        order: Order = "F" if paid else "K"  # paid cells are read column by column
        moves: list[tuple[list[Part], slice | None]]
        if self._free or self._sets.blank.any():
            low, high = self._sets.ends(X := np.asarray(X, order=order))
            least, most = self._free.ends(X) if self._free else (X, X)
            down, up = least - np.fmin(low, self._empty), np.fmax(high, self._empty) - most
            moves = [([((up - down) / 2, 1.0, 0.0), ((up + down) / 2, 1.0, 0.0)], paid)]
            moves += [(_intervals(X, self._free, order), None)] if self._free else []
        else:
            moves = [(_intervals(X, self._sets, order), paid)]
        summands = []
        for parts, cells in moves:
            for (matrix, factor, row), of in zip(parts, [(1, 0), (0, 1)], strict=True):
                operators: list[Operator] = (
                    [Stored(matrix, factor * unit)] if np.any(factor) else []
                )
                operators += [Repeated(row * unit)] if np.any(row) else []
                summands += [Summand(each, features, *of, cells, True) for each in operators]
        return summands


class LevelsBasis(LinearBasis):
    """Some categories, whose cells stay codes. An unknown one is a mixture of the levels."""

    def __init__(
        self, problem: Problem, threat: Threat, inputs: Integers, *, centred: bool = True
    ) -> None:
        is_any = threat.is_any & problem.encoding.is_text
        # A category that may always take any level can do no more than an intercept.
        idle = is_any & (problem.fit_intercept and not threat.budget and threat.toward is None)
        super().__init__(problem, threat, inputs[~idle[inputs]], is_any)
        self._blanks = [problem.blank(Levels, inputs[[at]]) for at in range(len(inputs))]
        self._used = inputs[~idle[inputs]]
        self._is_any, self._is_paid = is_any[self._used], bool(threat.budget)
        self._fill = np.nan_to_num(problem.fill[self.columns])
        self.centre = self.centre * centred * ~is_any[self.inputs]
        self.magnitude = self.spread + 2 * np.abs(problem.moments.mean[self.columns])
        counts = np.bincount(problem.encoding.places)[self._used]
        self._starts = counts.cumsum() - counts
        self._feature = np.minimum(self.live.cumsum() - self.live, self.size - 1).astype(np.int32)
        self._spans = [slice(*self.inputs.searchsorted([at, at + 1])) for at in self._used]
        self.n_stored = len(self._used)
        if self._is_paid:
            self.n_cells = int(self._is_any.sum())
            self.owner = np.maximum(self._is_any.cumsum() - 1, 0)[
                self._used.searchsorted(self.inputs)
            ]

    def kinks(self) -> list[Kink]:
        features = np.arange(self.first, self.first + self.size)
        spans = (self._spans[at] for at in np.flatnonzero(self._is_any))
        return [*self._fixed_kinks(features < 0), *(Simplex(features[span]) for span in spans)]

    def summands(self, cells: Matrix) -> list[Summand]:
        codes = dense_columns(cells, self._used)
        known = codes >= 0
        levels = np.where(known, codes, 0).astype(np.int64) + self._starts
        counted = self._is_paid | ~self._is_any
        places, entries = self._feature[levels], known * self.live[levels] * 1.0
        own = Stored(_one_hot(places, entries * counted, self.size), centre=self.centre)
        summands = [Summand(own, self.features), *self._fixed_summands()]
        for at, span in enumerate(self._spans):
            features = slice(self.first + span.start, self.first + span.stop)
            size, parts = span.stop - span.start, list[Operator]()
            if size and not known[:, at].all():
                unknown = np.where(known[:, at], 0.0, 1.0)
                parts.append(Repeated(self._fill[span], unknown, pooled=True))
                summands += [Summand(parts[0], features)] if counted[at] else []
            if self._is_any[at]:
                paid = self.paid(int(self.owner[span.start]), 1) if self._is_paid else None
                every = Repeated(np.ones(size), pooled=True)
                summands.append(Summand(every, features, 0, 1, paid, when=True))
                column = _one_hot(places[:, [at]] - span.start, entries[:, [at]], size)
                parts.append(Stored(column, pooled=True))
                # The row's own level is given up for the worst, or else it stays.
                summands += [
                    Summand(part, features, -1 if paid else 1, 0, paid, when=bool(paid))
                    for part in parts
                ]
        return summands

    def patterns(self, attack: Floats) -> Floats:
        """What an unknown level is, and what the attack adds to every row."""
        return np.array([self._fill, self._shift * attack])

    def terms(self, weights: Floats) -> list[Term]:
        parts = np.split(self._coefficients(weights), self._starts[1:], axis=1)
        found = dict(zip(self._used.tolist(), parts, strict=False))
        return [replace(b, weights=found.get(int(b.inputs[0]), b.weights)) for b in self._blanks]


_MIDDLE_AND_HALF = np.array([[-0.5, 0.5], [0.5, 0.5]])  # from the steps down and up


def _intervals(X: Matrix, sets: Threat, order: Order) -> list[Part]:
    """Their middles, less the cells, and their half-widths."""
    if not sets.has_limits.any():
        sizes = None
        if sets.share.any():
            sizes = abs(X) if sparse.issparse(X) else np.abs(X, order=order)
        return [(sizes, mix @ sets.share, mix @ sets.floor) for mix in _MIDDLE_AND_HALF]
    if not sparse.issparse(X):
        return [(each, 1.0, 0.0) for each in _middle_and_half(np.asarray(X, order=order), sets)]
    zero = _middle_and_half(np.zeros(X.shape[1]), sets)  # measured from it, zeros stay zeros
    ends = zip(_middle_and_half(X.data, sets.take(X.indices)), zero, strict=True)
    return [(_like(X, own - row[X.indices]), 1.0, row) for own, row in ends]


def _middle_and_half(cells: Floats, sets: Threat) -> tuple[Floats, Floats]:
    """Of cells that lie within their limits."""
    down, up = cells - sets.limits[0], sets.limits[1] - cells
    for room, step in zip((down, up), sets.steps(cells), strict=True):
        np.minimum(room, step, out=room)
    up -= down
    up /= 2
    return up, np.add(up, down, out=down)


def _columns(cells: Matrix, inputs: Integers) -> Matrix:
    if not sparse.issparse(cells):
        return dense_columns(cells, inputs)
    return (cells if len(inputs) == cells.shape[1] else cells[:, inputs]).astype(float, copy=False)


def _like(X: Matrix, entries: Floats) -> Matrix:
    return sparse.csr_array((entries, X.indices, X.indptr), shape=X.shape)


def _one_hot(places: Integers, entries: Floats, size: int) -> Matrix:
    ends = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
    stored = entries.ravel(), places.ravel().astype(np.int32, copy=False), ends
    return sparse.csr_array(stored, shape=(len(places), size))
