"""Some rows, as the linear map from weights to the highest score that an attack can reach.

For a direction with weights v under the attack s, let t = s·v, entry by entry. That score is a sum
of `Summand`s, each linear in v and t. Under `at_most`, those that move a cell count by that
cell's *share*, which is 1 for the cells that the attack picks and 0 for the others.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from steadfit._design.linalg import dense_columns, lottery
from steadfit._rows import Batch
from steadfit._solvers.interval.attacked import Attacked
from steadfit._solvers.interval.features import Features
from steadfit._solvers.interval.operators import Operator, Ramped, Repeated, Stored
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Matrix

CELLS_AT_ONCE = 2**18


class Summand(NamedTuple):
    """operator·(of_v·v + of_t·t), on some features."""

    operator: Operator
    features: slice
    of_v: float = 1.0
    of_t: float = 0.0
    cells: slice | Integers | None = None  # the place of its shares; None if it always counts


class Block:
    """Rows that are all attacked in the same directions: of one class, or with numeric targets."""

    def __init__(self, batch: Batch, features: Features, directions: Integers) -> None:
        self.y, self.directions = batch.y, directions
        self.two_sided = len(directions) == 2 and not features.loss.n_classes
        self.weight = batch.weight / features.scales.total_weight
        self.offset = np.zeros(len(batch)) if batch.offset is None else batch.offset
        self.lot = lottery(batch.index)
        self.width, self.n_dense = features.width, features.n_dense
        self.budget, self.n_cells = features.threat.budget, 0
        self.owner = np.zeros(self.width, np.int64)  # the place of each feature's share
        self.summands = [Summand(Repeated(np.ones(1)), slice(0, 1))]
        self.leverage = np.ones(len(batch))  # a rough one: the standardised row's squared length
        self._add_still(batch.X, features)
        self._add_moving(batch.X, features)
        self._add_factors(batch.X, features)
        self._add_curves(batch.X, features)
        # Whether each cell can raise the score just as far as it can lower it.
        shared = [each for each in self.summands if each.cells is not None]
        self.is_symmetric = self.two_sided and not any(each.of_v for each in shared)

    def __len__(self) -> int:
        return len(self.y)

    def tops(self, v: Floats, t: Floats) -> Floats:
        """The summands that always count, as directions × rows."""
        tops = np.zeros((len(v), len(self)))
        for summand in self.summands:
            if summand.cells is None:
                inputs = (
                    summand.of_v * v[:, summand.features] + summand.of_t * t[:, summand.features]
                )
                if sign := self._mirror(summand):
                    total = summand.operator.total(inputs[0])
                    tops[0] += total
                    tops[1] += sign * total
                else:
                    for top, each in zip(tops, inputs, strict=True):
                        top += summand.operator.total(each)
        return tops

    def rises(self, v: Floats, t: Floats) -> Floats:
        """How far each cell can raise one direction's score, as rows × cells."""
        rises = None
        for operator, at, of_v, of_t, cells in self.summands:
            if cells is not None:
                part = operator.cells(of_v * v[at] + of_t * t[at])
                if rises is None and np.shape(part) == (len(self), self.n_cells):
                    rises = np.ascontiguousarray(part)
                else:
                    rises = np.zeros((len(self), self.n_cells)) if rises is None else rises
                    rises[:, cells] += part
        return np.zeros((len(self), 0)) if rises is None else rises

    def adjoint(self, slopes: Floats, shares: list[Floats]) -> Floats:
        """The gradient of Σ slopes·scores in v and in t, as 2 × directions × features."""
        gradients = np.zeros((2, len(slopes), self.width))
        for summand in self.summands:
            operator, at, of_v, of_t, cells = summand
            if cells is not None:
                by_row = [slopes.sum(axis=0)] if self.is_symmetric else slopes
                sums = [
                    operator.adjoint_cells(each, shares[e][:, cells])
                    for e, each in enumerate(by_row)
                ]
            elif sign := self._mirror(summand):
                sums = [operator.adjoint(slopes[0] + sign * slopes[1])]
            else:
                sums = [operator.adjoint(each) for each in slopes]
            gradients[:, : len(sums), at] += np.multiply.outer([of_v, of_t], sums)
        return gradients

    def attacked(
        self, rows: Integers, attack: Floats, shares: Floats | None, *, moves_only: bool = False
    ) -> Attacked:
        """The features of these rows after one direction's attack, or what it adds to them."""
        n_thin = self.width - self.n_dense
        dense = np.zeros((len(rows), self.n_dense))
        thin = sparse.csr_array((len(rows), n_thin)) if n_thin else None
        amounts, patterns = [np.zeros((len(rows), 0))], [np.zeros((0, n_thin))]
        for operator, at, of_v, of_t, cells in self.summands:
            factor = of_v + of_t * attack[at]
            if (moves_only and cells is None) or not factor.any():
                continue
            counted = None if cells is None or shares is None else shares[:, cells]
            if at.start < self.n_dense:
                part = operator.rows(rows)
                part = part.toarray() if sparse.issparse(part) else part
                if of_t or of_v != 1:
                    part *= factor
                if counted is not None and shares is not None:
                    alike = counted.shape[1] in (1, part.shape[1])
                    part = part * (counted if alike else shares.take(self.owner[at], axis=1))
                dense[:, at] += part
                continue
            amount = np.ones((len(rows), 1)) if counted is None else counted
            place = sparse.eye_array(at.stop - at.start, n_thin, k=at.start - self.n_dense)
            if isinstance(operator, Repeated):
                amounts.append(amount)
                patterns.append(operator.row * factor @ place)
            else:
                thin += sparse.diags_array(of_v * amount[:, 0]) @ operator.rows(rows) @ place
        return Attacked(dense, thin, np.hstack(amounts), np.vstack(patterns))

    def _mirror(self, summand: Summand) -> int:
        """If one product serves two opposite directions, its sign in the second; else 0."""
        if not (self.two_sided and isinstance(summand.operator, Stored)):
            return 0
        return 0 if summand.of_v and summand.of_t else -1 if summand.of_v else 1

    def _add(self, matrix: Matrix, at: slice, features: Features, *, pooled: bool = False) -> None:
        self.summands.append(Summand(Stored(matrix, pooled=pooled), at))
        inverse = features.size[at] ** -2
        if sparse.issparse(matrix):
            self.leverage += matrix.power(2) @ inverse
        else:
            self.leverage += np.einsum("ij,ij,j->i", matrix, matrix, inverse)

    def _shares(self, at: slice, owner: Integers) -> slice | None:
        """Make room for the shares of the input columns that own these features."""
        if not self.budget:
            return None
        self.owner[at] = self.n_cells + owner
        start, self.n_cells = self.n_cells, self.n_cells + int(owner[-1]) + 1
        return slice(start, self.n_cells)

    def _add_still(self, X: Matrix, features: Features) -> None:
        threat = features.threat
        for span in (features.still, features.sparse):
            columns, at = span
            if not len(columns):
                continue
            if span is features.sparse:
                self._add(sparse.csr_array(X[:, columns], dtype=np.float64), at, features)
            else:
                self._add(dense_columns(X, columns) - features.centre[at], at, features)
            radius = threat.radius[columns]
            if radius.any():
                # The attack on a ball has its radii within it.
                sizes = radius if threat.norm.order == np.inf else np.ones(len(columns))
                self.summands.append(Summand(Repeated(sizes), at, 0, 1))

    def _add_moving(self, X: Matrix, features: Features) -> None:
        columns, at = features.moving
        if not len(columns):
            return
        cells = self._shares(at, np.arange(len(columns)))
        clean = dense_columns(X, columns)
        skew, half = _intervals(clean, features.threat.sets.take(columns))
        centred = clean - features.centre[at]
        if skew is not None and cells is None:
            centred += skew
        elif skew is not None:
            self.summands.append(Summand(_stored(skew), at, 1, 0, cells))
        self._add(centred, at, features)
        self.summands.append(Summand(_stored(half), at, 0, 1, cells))

    def _add_factors(self, X: Matrix, features: Features) -> None:
        for columns, at in features.factors:
            cells = self._shares(at, 0 * columns)
            if cells is not None:
                own = X[:, columns].astype(np.float64)
                self._add(own, at, features)
                self.summands.append(Summand(Stored(own, pooled=True), at, -1, 0, cells))
            ones = Repeated(np.ones(len(columns)), pooled=True)
            self.summands.append(Summand(ones, at, 0, 1, cells))

    def _add_curves(self, X: Matrix, features: Features) -> None:
        if not features.bends:
            return
        columns, at = np.array([bend.column for bend in features.bends]), features.ramps
        raw, sets = dense_columns(X, columns), features.threat.sets.take(columns)

        def ramps(cells: Floats) -> Ramped:
            knots = [bend.knots for bend in features.bends]
            return Ramped(cells, knots, features.centre[at])

        cells = None
        if self.budget or not sets.moves.any():
            own = ramps(raw)
            self.summands.append(Summand(own, at))
            if sets.moves.any():
                cells = self._shares(at, own.owner)
                self.summands.append(Summand(own, at, -1, 0, cells))
        if sets.moves.any():
            # A ramp that climbs is worst at the cell's high end, and one that falls at its low end.
            low, high = map(ramps, sets.ends(raw))
            self.summands += [
                Summand(high, at, 0.5, 0.5, cells),
                Summand(low, at, 0.5, -0.5, cells),
            ]
        self.leverage += at.stop - at.start

        places, at = (
            np.flatnonzero([bend.empty for bend in features.bends]),
            features.empty.features,
        )
        if len(places):
            empty = np.isnan(raw[:, places]).astype(np.float64)
            self._add(empty, at, features)
            if (fillable := sets.is_any[places].astype(np.float64)).any():
                # Under "any", a gap may be filled and any cell may be emptied.
                self.owner[at] = filled = places + (cells.start if cells else 0)
                shares = filled if cells else None
                self.summands += [
                    Summand(Stored(empty * fillable), at, -1, 0, shares),
                    Summand(Repeated(fillable), at, 0.5, 0.5, shares),
                ]


def split(batch: Batch, features: Features, *, threatened: bool) -> list[Block]:
    """A class's rows are attacked towards each rival, and a number's up and down."""
    if not batch.weight.all():
        batch = batch.take(batch.weight > 0)
    contrasts, n_classes = features.contrasts, features.loss.n_classes
    pairs = np.concatenate([contrasts.first, contrasts.second])
    kinds = [(batch, np.arange(1 + threatened))]
    if n_classes:
        kinds = [(batch.take(batch.y == y), np.flatnonzero(pairs == y)) for y in np.unique(batch.y)]
    size = max(len(batch), 1)
    if features.threat.budget:  # each pass makes arrays of rows × cells, which should stay in cache
        size = max(CELLS_AT_ONCE, 4 * features.width**2) // features.n_plain
    return [
        Block(rows.take(slice(start, start + size)), features, directions)
        for rows, directions in kinds
        for start in range(0, len(rows), size)
    ]


def _stored(matrix: Floats) -> Operator:
    return Repeated(matrix) if matrix.ndim == 1 else Stored(matrix)


def _intervals(cells: Floats, sets: Threat) -> tuple[Floats | None, Floats]:
    """How far each interval's middle is above its cell, and its half-width.

    The cells lie within their limits. Either result may be one row that serves all.
    """

    def steps(proportions: list[float]) -> Floats:
        share, floor = (np.array(proportions) @ each for each in (sets.share, floors))
        if not share.any():
            return floor
        sizes = np.abs(cells)
        sizes *= share
        return np.add(sizes, floor, out=sizes) if floor.any() else sizes

    floors = np.minimum(sets.floor, np.ptp(sets.limits, axis=0))
    if not np.isfinite(sets.limits).any():
        return None if sets.is_symmetric else steps([-0.5, 0.5]), steps([0.5, 0.5])
    down, up = cells - sets.limits[0], sets.limits[1] - cells
    np.minimum(down, steps([1, 0]), out=down)
    np.minimum(up, steps([0, 1]), out=up)
    up -= down
    up /= 2
    return up, np.add(up, down, out=down)
