"""A pass over a block whose pairs are attacked. At a fixed mixture, that attack is linear."""

from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from steadfit._solvers.general.block import Block, Corner
from steadfit._solvers.general.forest import Forest
from steadfit._solvers.general.pairs import Tabled
from steadfit._solvers.general.passes import Gradient, Gram, Query, Scored
from steadfit._types import Floats, Integers


def score(block: Block, query: Query) -> Scored:
    return ForestScored(block, query) if block.ends is not None else Scored(block, query)


class Trade(NamedTuple):
    """How the mixtures follow a step: see `max_sum.traded`. Each direction has a row."""

    gains: Floats
    steps: Floats
    stays_valid: bool


class Mixed(Block):
    """A block under the query's mixture of attacks on the forest, which takes over the pairs."""

    trade: Trade | None = None

    def __init__(self, block: Block, forest: Forest, query: Query) -> None:
        from steadfit._kernels import max_sum  # only pairs under attack wait for numba

        vars(self).update(vars(block))
        free = (s._replace(when=False) if isinstance(s.operator, Tabled) else s for s in block.free)
        self.free = [each for each in free if self._gate(each).any()]
        self.forest, self.query = forest, query
        self._v = query.design.penalty.directions[block.directions] @ query.weights
        self._tables = self.on_tables(self._v)
        n_directions, n_entries = self._tables.shape
        assert block.ends is not None
        self._row = forest.layout, max_sum.Circuit.of(forest.layout, n_entries), block.ends
        sums = np.empty((4, n_directions, len(block)))
        self._mixtures = max_sum.mixtures(*self._row, self._tables, query.smoothing.rises, sums)
        if not block.wanted.all():
            shares, _, ends = self._mixtures
            shares *= np.resize(block.wanted, len(ends) - 1).repeat(np.diff(ends))
        self.exact, self.smoothed, self.attained, self.n_ties = sums * block.wanted[:, None]
        self._matrix = sparse.csr_array(self._mixtures, shape=(sums[0].size, n_entries))

    def on_tables(self, v: Floats) -> Floats:
        return np.array([self.forest.tables @ each for each in v])

    def tops(self, v: Floats, t: Floats) -> Floats:
        if np.array_equal(v, self._v):
            return super().tops(v, t) + self.attained
        own = [(self._matrix @ each)[e :: len(v)] for e, each in enumerate(self.on_tables(v))]
        return super().tops(v, t) + own

    def reach(self) -> Floats:
        """How far the attack moves each row's score."""
        pairs = (main for main in self.mains if isinstance(main.operator, Tabled))
        clean = sum(p.operator.total(self._v[:, p.features]) for p in pairs)
        return (self.exact - clean)[self.wanted].mean(axis=0)

    def adjoint(self, slopes: Floats, paid: list[tuple[Floats, Floats]]) -> Floats:
        from steadfit._kernels.max_sum import traded

        gradients, trade = super().adjoint(slopes, paid), self.trade
        for e, own in enumerate(slopes):
            by_row = np.zeros((len(self), len(slopes)))
            by_row[:, e] = own * (trade.gains[e] == 0) if trade else own
            sums = by_row.ravel() @ self._matrix
            if trade:
                about = trade.gains[e], np.array(own), trade.steps[e], trade.stays_valid
                sums += traded(*self.direction(e), *about)
            gradients[0, e] += sums @ self.forest.tables
        return gradients

    def attacked(
        self, rows: Integers, e: int, attack: Floats, marginals: Any, corner: Corner, **only: bool
    ) -> Floats:
        from steadfit._kernels.max_sum import add_features

        # A diagonal category is no node, and all other features come before it.
        width = corner.size if corner.diagonal else self.width
        dense, tables = np.zeros((len(rows), width)), self.forest.tables
        stored = tables.data, tables.indices, tables.indptr
        add_features(self._mixtures, rows * len(self._v) + e, stored, dense)
        dense = dense if corner.size == width else dense[:, corner.kept]
        dense += super().attacked(rows, e, attack, marginals, corner, **only)
        return dense

    def direction(self, e: int) -> tuple[Any, Any, Floats, Floats, float, float]:
        """The first arguments of the kernels that differentiate its mixtures."""
        return *self._row, self._tables[e], self.query.smoothing.rises, float(self.query.barrier)


class ForestScored(Scored):
    block: Mixed

    def __init__(self, block: Block, query: Query) -> None:
        assert query.design.forest
        super().__init__(Mixed(block, query.design.forest, query), query)
        self.worst = self._worst(list(self.block.smoothed - self.block.attained))

    def sums(self) -> Floats:
        block, sums = self.block, super().sums()
        excess = self.worst.slopes * (block.smoothed - block.attained)
        sums[1] = block.weight @ self._worst(list(block.exact - block.attained)).exact
        sums[2] -= block.weight @ excess.sum(axis=0)
        sums[3] = block.weight @ block.reach() / len(block.forest.layout.parents)
        return sums

    def add_dual(self, gradient: Gradient, step: Floats, *, remix: bool) -> Floats:
        own = self._trading(step, stays_valid=True) if remix else self
        return Scored.add_dual(own, gradient, step, remix=remix)

    def product(self, step: Floats, *, bands: bool) -> Floats:
        own = self._trading(step, stays_valid=False) if bands else self
        return Scored.product(own, step, bands=bands)

    def add_bands(self, gram: Gram, corner: Corner) -> None:
        from steadfit._kernels.max_sum import add_ties

        super().add_bands(gram, corner)
        tables = self.block.forest.tables[:, corner.kept]
        pairs = self.block.directions % len(gram.by_pair)
        for pair in np.unique(pairs):
            half = np.zeros((tables.shape[0],) * 2)
            for e in np.flatnonzero(pairs == pair).tolist():
                add_ties(*self.block.direction(e), self._gains[e], half)
            half = tables.T @ (tables.T @ half).T
            gram.by_pair[pair, : len(half), : len(half)] += half + half.T

    def _trading(self, step: Floats, *, stays_valid: bool) -> Scored:
        own, steps = copy(self), self.block.on_tables(self.directions @ step)
        own.block = copy(self.block)
        own.block.trade = Trade(self._gains, steps, stays_valid)
        return own

    @cached_property
    def _gains(self) -> Floats:
        """The weighted slopes of the rows whose mixtures can change, among those that are drawn."""
        n_ties = self.block.n_ties
        slopes = self.worst.slopes * (bool(self.query.barrier) | (n_ties > 0))
        slopes = slopes * self.block.wanted[:, None]
        drawn = self._sample((slopes * np.maximum(n_ties, 1)).sum(axis=0))
        return np.ascontiguousarray(slopes * drawn * self.block.weight)
