"""Some rows, as the linear map from weights to the highest scores that an attack can reach."""

from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from steadfit._design.linalg import uniform_hash
from steadfit._rows import Batch
from steadfit._solvers.general.bases import Summand
from steadfit._solvers.general.design import Design
from steadfit._solvers.general.operators import Ramps, Repeated, Stored
from steadfit._types import Floats, Integers, Mask

# A pass makes arrays of paid cells × rows, which should stay in the cache.
CELLS_AT_ONCE = 2**19
# After the corner's features: how much a row has of the diagonal category's mixture for an unknown
# level, of the attack on all its levels, and of its own level.
N_EXTRA = 3


class Corner(NamedTuple):
    """The features among which a Hessian is a dense matrix."""

    kept: Integers
    places: Integers  # of each feature among those, or -1
    diagonal: slice | None  # the features of a category that is joined to them

    @classmethod
    def of(cls, kept: Integers, width: int, diagonal: slice | None = None) -> "Corner":
        places = np.full(width, -1)
        places[kept] = np.arange(len(kept))
        return cls(kept, places, diagonal)

    @property
    def size(self) -> int:
        return len(self.kept) + N_EXTRA * bool(self.diagonal)


class Block:
    """Rows that are all attacked in the same directions."""

    def __init__(self, batch: Batch, design: Design, directions: Integers) -> None:
        self.y, self.directions, self.two_sided = (
            batch.y,
            directions,
            design.shape[0] == 1 and len(directions) == 2,
        )
        self.weight = batch.weight / design.scales.total_weight
        constant = design.contrasts.from_classes(design.scales.constant)
        self.offset = (design.penalty.directions[directions] @ constant)[:, None]
        if batch.offset is not None:
            self.offset = self.offset + np.outer(1 - 2 * directions, batch.offset)
        self.prior: Floats | float = 0.0  # see `OneScore`
        self.index, self.spread = batch.index, design.spread
        self.width, self.n_cells, self.owner = design.width, design.n_cells, design.owner
        self.wanted = design.wanted(directions, batch.y)
        self.ends = design.forest.ends(batch.X) if design.forest and self.wanted.any() else None
        by_basis = [basis.summands(batch.X) for basis in design.bases]
        self.mains = [summands[0] for summands in by_basis]
        used = [each for summands in by_basis for each in summands if self._gate(each).any()]
        self.free = [each for each in used if each.cells is None]
        self.paid = [each for each in used if each.cells is not None and self.wanted.any()]
        by_column = self.paid or any(isinstance(main.operator, Ramps) for main in self.mains)
        self.order: Literal["C", "F"] = "F" if by_column else "C"
        # Whether each cell can raise the score just as far as it can lower it.
        self.is_symmetric = (
            self.two_sided and self.wanted.all() and not any(each.of_v for each in self.paid)
        )

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def lots(self) -> Floats:
        return uniform_hash(self.index)

    @cached_property
    def leverage(self) -> Floats:
        """A rough one: the standardised row's squared length."""
        parts = (main.operator.leverage(self.spread[main.features] ** -2) for main in self.mains)
        return reduce(np.add, parts, np.zeros(len(self)))

    def tops(self, v: Floats, t: Floats) -> Floats:
        """The free summands, as directions × rows."""
        tops, constant = np.zeros((len(v), len(self))), np.zeros((len(v), 1))
        for summand in self.free:
            inputs, sign = _inputs(summand, v, t) * self._gate(summand), self._mirror(summand)
            total = summand.operator.total(inputs[:1] if sign else inputs)
            target = constant if total.shape[1] == 1 else tops
            if sign < 0:
                target[0] += total[0]
                target[1] -= total[0]
            else:
                target += total
        tops += constant
        return tops

    def rises(self, v: Floats, t: Floats) -> Floats:
        """How far each paid cell can raise one direction's score, as cells × rows."""
        rises = None
        for summand in self.paid:
            part = summand.operator.cells(_inputs(summand, v, t))
            if rises is None and part.shape == (self.n_cells, len(self)):
                rises = np.ascontiguousarray(part)
            else:
                rises = np.zeros((self.n_cells, len(self))) if rises is None else rises
                rises[summand.cells] += part
        assert rises is not None
        return rises

    def adjoint(self, slopes: Floats, paid: list[tuple[Floats, Floats]]) -> Floats:
        """The gradient of Σ slopes·scores in v and in t, as 2 × directions × features.

        `paid` has, for the first directions, a factor for each row and one for each of its cells.
        """
        gradients = np.zeros((2, len(slopes), self.width))

        def add(summand: Summand, directions: slice, sums: Floats) -> None:
            for gradient, factor in zip(gradients, (summand.of_v, summand.of_t), strict=True):
                if factor:
                    gradient[directions, summand.features] += factor * sums

        mirrored = {}
        if self.two_sided:
            mirrored = {1: slopes[:1] + slopes[1], -1: slopes[:1] - slopes[1]}
        for summand in self.free:
            by_row = mirrored.get(self._mirror(summand), slopes)
            by_row = by_row if (gate := self._gate(summand)).all() else by_row * gate
            add(summand, slice(len(by_row)), summand.operator.adjoint(by_row))
        for e, (by_row, marginals) in enumerate(paid):
            for summand in self.paid:
                sums = summand.operator.adjoint_cells(by_row, marginals[summand.cells])
                add(summand, slice(e, e + 1), sums)
        return gradients

    def attacked(
        self,
        rows: Integers,
        e: int,
        attack: Floats,
        marginals: Floats | None,
        corner: Corner,
        *,
        paid_only: bool = False,
    ) -> Floats:
        """The corner's features of these rows after direction e's attack. Marginals are theirs."""
        dense = np.zeros((len(rows), corner.size), order=self.order)
        for operator, at, of_v, of_t, cells, when in (
            self.paid if paid_only else self.free + self.paid
        ):
            if when is not None and when != self.wanted[e]:
                continue
            places, factor = corner.places[at], of_v + of_t * attack[at]
            if isinstance(at, slice) and at == corner.diagonal:
                if isinstance(operator, Stored):
                    dense[:, -1] = operator.matrix.data[rows]
                elif isinstance(operator, Repeated) and operator.present is not None:
                    dense[:, -3] = operator.present[rows]
                else:
                    dense[:, -2] = 1 - 2 * self.directions[e]
            elif (kept := (places >= 0) & ((factor != 0) | isinstance(operator, Stored))).any():
                if not factor.any():
                    continue
                part = operator.rows(rows, kept, factor)
                if cells is not None and marginals is not None:
                    part = part * marginals.take(self.owner[at][kept], axis=0).T
                places = places[kept]
                is_run = places[-1] - places[0] == len(places) - 1
                dense[:, slice(places[0], places[-1] + 1) if is_run else places] += part
        return dense

    def codes(self, rows: Integers) -> Integers:
        """Of the diagonal category."""
        operator = self.mains[-1].operator
        assert isinstance(operator, Stored)
        return operator.matrix.indices[rows]

    def _gate(self, summand: Summand) -> Mask:
        """The directions in which it counts, as a column."""
        return ((summand.when is None) | (self.wanted == summand.when))[:, None]

    def _mirror(self, summand: Summand) -> int:
        """If one product serves two opposite directions, its sign in the second; else 0."""
        is_shared = self.two_sided and self._gate(summand).all()
        if not (is_shared and isinstance(summand.operator, Stored | Ramps)):
            return 0
        return 0 if summand.of_v and summand.of_t else -1 if summand.of_v else 1


def _inputs(summand: Summand, v: Floats, t: Floats) -> Floats:
    _, at, of_v, of_t, *_ = summand
    if not of_t:
        return of_v * v[..., at]
    return of_v * v[..., at] + of_t * t[..., at] if of_v else of_t * t[..., at]


def split(batch: Batch, design: Design) -> list[Block]:
    """A class's rows are attacked towards each rival, and a number's up and down."""
    if not batch.weight.all():
        batch = batch.take(batch.weight > 0)
    kinds = [(batch, np.arange(1 + design.two_sided))]
    if design.loss.n_classes == 2 and design.is_mirrored:  # which spares a copy of the rows
        kinds = [(batch, np.arange(2))]
    elif design.loss.n_classes:
        owners = np.concatenate([design.contrasts.first, design.contrasts.second])
        kinds = [
            (batch.take(batch.y == y), np.flatnonzero(owners == y)) for y in np.unique(batch.y)
        ]
    size = max(CELLS_AT_ONCE // design.n_cells if design.n_cells else len(batch), 1)
    return [
        Block(rows.take(slice(start, start + size)) if len(rows) > size else rows, design, toward)
        for rows, toward in kinds
        for start in range(0, len(rows), size)
    ]
