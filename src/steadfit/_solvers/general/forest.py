"""The exact attack on the columns that pairs join or that may fail. Their bases hold them still.

Each node has a table of its own terms at its turns, and each edge has its pair's table. Under
`at_most`, every threatened column is a node, since they all share the budget.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from steadfit._data.columns import Text
from steadfit._design.linalg import dense_columns
from steadfit._solvers.general.bases import Basis
from steadfit._solvers.general.knots import Knots
from steadfit._solvers.general.pairs import PairBasis
from steadfit._solvers.solution import Problem
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix


def split_threat(problem: Problem, threat: Threat) -> tuple[Mask, Threat]:
    """The inputs that the forest moves, and what is left of the threat for the bases."""
    is_joined, is_text = np.zeros(len(threat.moves), bool), problem.encoding.is_text
    is_joined[[axis.place for joint in problem.pairs for axis in joint.axes]] = True
    # A line is worst at an end of all that its cell may become, and needs no forest.
    is_curved = np.isin(np.arange(len(is_joined)), problem.curved)
    fails = (is_curved & (threat.free is not None)) | (threat.blank & (is_curved | is_text))
    moved = threat.moves & (is_joined | fails)
    if not moved.any():
        return moved, threat
    moved = threat.moves if threat.budget else moved
    share, floor = (np.where(moved, 0.0, each) for each in (threat.share, threat.floor))
    left = replace(threat, share=share, floor=floor, blank=threat.blank & ~moved, at_most=None)
    return moved, left


class Forest:
    """`tables` has the features at each entry of all tables."""

    def __init__(
        self,
        problem: Problem,
        threat: Threat,
        moved: Mask,
        curves: Sequence[Knots],
        bases: Sequence[Basis],
    ) -> None:
        from steadfit._kernels.max_sum import Layout  # only pairs under attack wait for numba

        self.pairs = [basis for basis in bases if isinstance(basis, PairBasis)]
        nodes = _children_first(np.flatnonzero(moved).tolist(), self.pairs)
        self._places = np.array(list(nodes))
        self._sets = threat.take(self._places)
        free = (threat.free or threat.still()) if threat.budget else threat
        self._free = free.take(self._places)
        self._is_coded = problem.encoding.is_text[self._places]
        by_place, n_nodes = {curve.place: curve for curve in curves}, len(nodes)
        grids = [[_turns(problem, at, by_place.get(at)), np.zeros(1), np.zeros(1)] for at in nodes]
        is_flat = self._is_coded | np.isin(self._places, problem.curved)
        self._clips = np.where(
            is_flat[:, None], [own[[0, -1]] for own, *_ in grids], [-np.inf, np.inf]
        )
        others = [basis for basis in bases if not isinstance(basis, PairBasis)]
        blocks = [
            _own_table(problem, others, at, own, by_place.get(at))
            for at, (own, *_) in zip(nodes, grids, strict=True)
        ]
        firsts, strides = np.full((n_nodes, 2), -1), np.zeros((n_nodes, 2), np.int64)
        firsts[:, 0] = np.cumsum([0, *(len(block) for _, block in blocks[:-1])])
        parents = np.full(n_nodes, n_nodes)
        for j, (place, pair) in enumerate(nodes.items()):
            if pair:
                turn = 1 if pair.joint.first.place == place else -1
                own, above = pair.joint.axes[::turn]
                grids[j][1:], parents[j] = (own.grid, above.grid), list(nodes).index(above.place)
                strides[j] = (len(pair.joint.second.features), 1)[::turn]
                firsts[j, 1] = sum(len(block) for _, block in blocks)
                blocks.append((pair.first, pair.table))
        self.tables = _stacked([*blocks, (0, np.zeros((1, 0)))], sum(b.size for b in bases))
        sizes = np.array([list(map(len, each)) for each in grids])
        padded = np.zeros((*sizes.shape, sizes.max() + 1))
        padded[np.arange(padded.shape[2]) < sizes[..., None]] = np.concatenate([*chain(*grids)])
        has_gaps = np.isin(self._places, [curve.place for curve in curves if curve.empty])
        firsts %= self.tables.shape[0]
        columns = (problem.encoding.inputs[at] for at in nodes)
        empties = [column.empty if isinstance(column, Text) else np.nan for column in columns]
        blanks = np.where(self._sets.blank | (has_gaps & self._sets.is_any), empties, np.inf)
        n_counts = (threat.budget or 0) + 1
        self.layout = Layout(padded, sizes, parents, firsts, strides, blanks, n_counts)

    def ends(self, cells: Matrix) -> Floats:
        """Rows × nodes × (the cell, and its least and greatest: after a change, and without)."""
        cells = dense_columns(cells, self._places)
        ends = [cells := np.where(self._is_coded & (cells < 0), np.nan, cells)]
        for sets in self._sets, self._free:
            is_any, (low, high) = self._is_coded & sets.is_any, sets.ends(cells)
            ends += [np.where(is_any, -np.inf, low), np.where(is_any, np.inf, high)]
        return np.stack(ends, 2).clip(self._clips[:, :1], self._clips[:, 1:], order="C")


def _children_first(places: list[int], pairs: list[PairBasis]) -> dict[int, PairBasis | None]:
    """These inputs and those of the pairs, each with the pair that leads to its parent."""
    ends = {pair: {axis.place for axis in pair.joint.axes} for pair in pairs}
    nodes: dict[int, PairBasis | None] = {}
    while ends:
        degrees = np.bincount([place for both in ends.values() for place in both])
        leaf = int(np.argmax(degrees == 1))
        nodes[leaf] = pair = next(pair for pair, both in ends.items() if leaf in both)
        places = [*places, *ends.pop(pair)]
    return nodes | {place: None for place in places if place not in nodes}


def _turns(problem: Problem, place: int, curve: Knots | None) -> Floats:
    """At least two cells, between which all of an input's terms are straight."""
    axes = [axis.grid for joint in problem.pairs for axis in joint.axes if axis.place == place]
    if curve or axes:
        return np.unique(np.concatenate([curve.knots, *axes] if curve else axes))
    columns = np.flatnonzero(problem.encoding.places == place)
    if problem.encoding.is_text[place]:
        return np.arange(len(columns), dtype=np.float64)
    mean, scale = problem.moments.mean[columns[0]], problem.moments.scale[columns[0]]
    return np.array([mean, mean + (scale or max(abs(mean), 1))])


def _own_table(
    problem: Problem, bases: Sequence[Basis], place: int, turns: Floats, curve: Knots | None
) -> tuple[int, Floats]:
    """How the features change from the first turn to each, and to an empty cell: one run."""
    cells, rows = np.zeros((len(turns) + 1, problem.rows.n_columns)), np.arange(len(turns) + 1)
    is_read_empty = (curve and curve.empty) or problem.encoding.is_text[place]
    fill = np.nan_to_num(problem.fill[problem.encoding.starts[place]])
    cells[:, place] = np.append(turns, np.nan if is_read_empty else fill)
    table = np.zeros((len(cells), max(basis.features.stop for basis in bases)))
    for basis in bases:
        for operator, at, of_v, *_ in basis.summands(cells):
            factor = np.full(table[0, at].shape, float(of_v))
            table[:, at] += operator.rows(rows, np.ones(len(factor), bool), factor)
    if curve and not curve.empty:  # a gap that training lacked adds nothing
        table[-1, (table != table[0]).any(axis=0)] = 0
    table -= table[0]
    run = np.flatnonzero(table.any(axis=0))
    return (int(run[0]), table[:, run[0] : run[-1] + 1].copy()) if len(run) else (0, table[:, :0])


def _stacked(blocks: list[tuple[int, Floats]], width: int) -> Matrix:
    """One below the other, each from its first column on. Zeros are stored too."""
    columns: list[Integers] = [np.tile(at + np.arange(b.shape[1]), len(b)) for at, b in blocks]
    ends = np.cumsum([0, *(len(row) for _, block in blocks for row in block)])
    stored = np.concatenate([block.ravel() for _, block in blocks]), np.concatenate(columns), ends
    return sparse.csr_array(stored, shape=(len(ends) - 1, width))
