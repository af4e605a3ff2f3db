"""What an attack can gain on the inputs that pairs join, by max-sum (Pearl, 1988).

The terms are linear in each cell between their turns, so some best attack has every cell at one of
its few candidates. The pairs close no cycle, so messages from the leaves find the best of those.
Under `at_most` a message has an entry for each number of changes that it may make.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steadfit._certify.groups import Candidates, OneInput
from steadfit._terms import Pair
from steadfit._terms.pair import closes_a_cycle
from steadfit._types import Floats, Integers, Mask
from steadfit.exceptions import InputError


class Branch(NamedTuple):
    """A subtree, as its parent took it in."""

    before: Floats  # the parent's belief without it
    message: Floats  # rows × the parent's candidates × changes
    edge: Floats  # rows × the parent's candidates × its root's candidates
    root: "Node"


class Node(NamedTuple):
    place: int | None  # None joins the trees, and has one candidate
    belief: Floats  # rows × candidates × changes: the most that its subtree adds
    branches: list[Branch]


@dataclass(frozen=True, eq=False)
class Forest:
    """Its terms have one score. Cells are rows × its `places`."""

    inputs: Mapping[int, OneInput]  # by place, with the terms that read that input alone
    pairs: Sequence[Pair]
    budget: int | None

    def __post_init__(self) -> None:
        if closes_a_cycle(pair.inputs.tolist() for pair in self.pairs) is not None:
            raise InputError("The model's pairs close a cycle, so it has no exact worst case.")

    @cached_property
    def places(self) -> Integers:
        return np.array(list(self.inputs))

    def gains(self, own: Floats, multiple: Floats | float) -> Floats:
        """With at most 0, 1, 2... changes. Without a budget, one column, for any number."""
        best = self._root(self._candidates(own, multiple)).belief[:, 0]
        return np.maximum(best - self._shares(own).sum(axis=1, keepdims=True), 0)

    def worst_cells(self, own: Floats, changes: Integers) -> Floats:
        """The cells that attain one column of `gains` on each row."""
        candidates, rows, worst = self._candidates(own, None), np.arange(len(own)), np.array(own)
        pending = [(self._root(candidates), np.zeros(len(own), np.int64), changes)]
        while pending:
            node, chosen, left = pending.pop()
            if node.place is not None:
                worst[:, self._at[node.place]] = candidates[node.place].cells[rows, chosen]
            for before, message, edge, root in reversed(node.branches):
                spent = best_split(message[rows, chosen], before[rows, chosen], left)
                below = edge[rows, chosen] + root.belief[rows, :, spent]
                pending.append((root, below.argmax(axis=1), spent))
                left = left - spent
        return worst

    def parts(self, own: Floats, worst: Floats) -> Floats:
        """What each input adds to the gain. Two that both change share their pair's part."""
        changed = (own != worst) & ~(np.isnan(own) & np.isnan(worst))
        return self._shares(worst, changed) - self._shares(own, changed)

    def largest_gains(self) -> Floats:
        """For each input, a bound on what its change adds, wherever the other cells are."""
        nodes = self.inputs.values()
        gains = np.array(
            [each.largest_gains()[0] if each.threat.moves[0] else 0.0 for each in nodes]
        )
        for pair in self.pairs:
            for place, other in pair.inputs.tolist(), pair.inputs[::-1].tolist():
                if self.inputs[place].threat.moves[0]:
                    cuts = (Cut(pair, other, cell) for cell in [*pair.turns(other), np.nan])
                    alone = (replace(self.inputs[place], terms=[cut]) for cut in cuts)
                    gains[self._at[place]] += max(each.largest_gains()[0] for each in alone)
        return gains

    @cached_property
    def _at(self) -> dict[int, int]:
        return {place: at for at, place in enumerate(self.inputs)}

    def _shares(self, cells: Floats, changed: Mask | None = None) -> Floats:
        """The score, split among the inputs."""
        inputs = enumerate(self.inputs.values())
        shares = np.column_stack([each.value(cells[:, at]) for at, each in inputs])
        for pair in self.pairs:
            both = [self._at[place] for place in pair.inputs]
            split = 0.5 if changed is None else changed[:, both] / 2 + ~changed[:, both[::-1]] / 2
            shares[:, both] += pair.value(cells[:, both]) * split
        return shares

    def _candidates(self, own: Floats, multiple: Floats | float | None) -> dict[int, Candidates]:
        found = {}
        for place, each in self.inputs.items():
            turns = [pair.turns(place) for pair in self.pairs if place in pair.inputs]
            cells = own[:, [self._at[place]]]
            found[place] = each.candidates(cells, np.concatenate([each.turns, *turns]), multiple)
        return found

    def _root(self, candidates: dict[int, Candidates]) -> Node:
        n_rows = len(candidates[self.places[0]].cells)
        counts = np.arange(1 if self.budget is None else min(self.budget, len(self.inputs)) + 1)
        unseen = set(self.inputs)

        def grown(place: int) -> Node:
            unseen.remove(place)
            cells, changes = candidates[place]
            affordable = (self.budget is None) | (changes[:, None] <= counts)
            values = np.nan_to_num(self.inputs[place].value(cells), nan=-np.inf, neginf=-np.inf)
            node = Node(place, np.where(affordable, values[:, :, None], -np.inf), [])
            for pair in (pair for pair in self.pairs if place in pair.inputs):
                if (other := int(pair.inputs.sum()) - place) in unseen:
                    sides = {place: cells[:, :, None], other: candidates[other].cells[:, None]}
                    edge = pair.across(*(sides[each] for each in pair.inputs))[0]
                    node = _joined(node, edge, grown(other))
            return node

        top = Node(None, np.zeros((n_rows, 1, len(counts))), [])
        while unseen:
            tree = grown(min(unseen))
            top = _joined(top, np.zeros((n_rows, 1, tree.belief.shape[1])), tree)
        return top


@dataclass(frozen=True, eq=False)
class Cut:
    """A pair as a function of one input, with the other held at a cell."""

    pair: Pair
    held: int
    cell: float

    def value(self, own: Floats) -> Floats:
        return self.pair.value(np.where(self.pair.inputs == self.held, self.cell, own))

    def turns(self, place: int) -> Floats:
        return self.pair.turns(place)

    def counts_as(self, place: int) -> None:
        return None


def _joined(parent: Node, edge: Floats, child: Node) -> Node:
    by_count = np.moveaxis(child.belief, -1, 0)
    message = np.stack([(edge + each[:, None]).max(axis=2) for each in by_count], axis=-1)
    belief = parent.belief + message[..., :1]
    for spent in range(1, message.shape[-1]):
        more = parent.belief[..., :-spent] + message[..., spent, None]
        np.maximum(belief[..., spent:], more, out=belief[..., spent:])
    return Node(
        parent.place, belief, [*parent.branches, Branch(parent.belief, message, edge, child)]
    )


def best_split(first: Floats, second: Floats, total: Integers) -> Integers:
    """How many of each row's `total` changes the first should make. Columns count changes."""
    rest = total[:, None] - np.arange(first.shape[1])
    others = np.take_along_axis(second, rest.clip(0, second.shape[1] - 1), axis=1)
    return np.where(rest >= 0, first + others, -np.inf).argmax(axis=1)
