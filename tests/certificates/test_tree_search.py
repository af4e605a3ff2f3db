"""The search of a sum of trees, against every point of small random problems."""

import itertools

import numpy as np
import pytest

from steadfit._kernels.tree_search import highest
from steadfit._terms.trees import Bins, Nodes, Trees

N_BINS, N_INPUTS = 4, 5


def as_trees(grids):
    """A tree for each grid of values on some inputs, by halving its longest side."""
    nodes, values = [], []

    def grow(places, part, first):
        node, axis = len(nodes), np.argmax(part.shape)
        nodes.append([-1] * 6)
        values.append(part.sum() if part.size == 1 else 0.0)
        if part.size > 1:
            low, high = np.split(part, [part.shape[axis] // 2], axis)
            later = first + low.shape[axis] * (np.arange(len(first)) == axis)
            children = grow(places, low, first), grow(places, high, later)
            nodes[node] = [places[axis], later[axis] - 1, -1, 1, *children]
        return node

    roots = np.array([grow(places, grid, 0 * places) for places, grid in grids])
    bins, tables = [Bins(np.arange(N_BINS - 1.0))] * N_INPUTS, np.zeros(0, np.int8)
    weights = np.array([values])
    return Trees(np.arange(N_INPUTS), weights, bins, Nodes(*np.transpose(nodes)), roots, tables)


def random_sets(rng):
    """A cell's own state, its states in reach, and the free ones among them. The last is blank."""
    low, least, own, most, high = np.sort(rng.integers(N_BINS, size=5))
    emptied, free_to_empty = np.sort(rng.integers(2, size=2))[::-1]
    if rng.random() < 0.2:
        return [N_BINS, low, high, 1, N_BINS, N_BINS - 1, 1]
    return [own, low, high, emptied, least, most, free_to_empty]


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_point_of_free_and_paid_sets(seed):
    rng = np.random.default_rng(seed)
    scopes = [rng.choice(N_INPUTS, size, replace=False) for size in rng.integers(1, 4, 12)]
    grids = [(at, rng.normal(size=[N_BINS + 1] * len(at)).round(seed % 3)) for at in scopes]
    trees = as_trees(grids)
    points = np.array(list(itertools.product(range(N_BINS + 1), repeat=N_INPUTS)))
    scores = sum(grid[tuple(points[:, at].T)] for at, grid in grids)
    assert trees.value(np.where(points == N_BINS, np.nan, points))[:, 0] == pytest.approx(scores)
    sets = np.array([[random_sets(rng) for _ in range(N_INPUTS)] for _ in range(30)])

    def within(low, high, blank):
        return np.where(
            points == N_BINS, blank[:, None], (low[:, None] <= points) & (points <= high[:, None])
        )

    def score(states):
        return scores[np.ravel_multi_index(states.T, [N_BINS + 1] * N_INPUTS)]

    own, *ends = sets.transpose(2, 0, 1)
    numbered = (sets + np.outer(trees.starts[:-1], [1, 1, 1, 0, 1, 1, 0])).astype(np.int32)
    problem = trees.packed, trees.weights[0].copy(), trees.roots, trees.starts, trees.tables
    for at_most, budget in itertools.product([1, 2, 3, N_INPUTS], [1, 3000, 10**9]):
        allowed = within(*ends[:3]).all(axis=2) & ((within(*ends[3:]) == 0).sum(axis=2) <= at_most)
        best = np.where(allowed, scores, -np.inf).max(axis=1) - score(own)
        tabled = np.zeros(N_INPUTS, bool)
        states, found = highest(*problem, tabled, numbered, at_most, budget, 0.0)
        states = states - trees.starts[:-1]
        assert allowed[range(30), np.ravel_multi_index(states.T, [N_BINS + 1] * N_INPUTS)].all()
        assert found[:, 0] == pytest.approx(score(states) - score(own), abs=1e-12)
        assert (found[:, 1] >= best - 1e-14).all()
        if budget == 10**9:
            assert pytest.approx(np.array([best, best]), abs=1e-8) == found.T
