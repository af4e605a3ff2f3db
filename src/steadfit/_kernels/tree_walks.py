"""Walking trees whose inputs each have a few *states*: bins or levels, and last the empty cell.

States are numbered through all inputs, and `starts` has each input's first. A split sends right
the states above its CUT or, if it has a TABLE, those marked 1 in `tables` from there on.

A call to a function with a loop counts references to its arrays, which takes longer than a node
does. So the loops that run for each node are written out, or are inner functions.
"""

from typing import Any

import numpy as np

from steadfit._kernels.compiler import kernel

# The columns of a matrix of nodes. A leaf's PLACE is -1. The last four are set by `prune`.
PLACE, CUT, TABLE, BLANK, LEFT, RIGHT, ORIGIN, PARENT, PAYS, ADDITIVE = range(10)
# A state is out of reach, or counts toward `at_most`, or does not.
OUT, PAID, FREE = range(3)


@kernel(forceinline=True)
def side_of(nodes: Any, node: Any, state: int, starts: Any, tables: Any) -> int:
    place = nodes[node, PLACE]
    if state == starts[place + 1] - 1:
        return int(nodes[node, BLANK])
    if nodes[node, TABLE] < 0:
        return 1 if state > nodes[node, CUT] else 0
    return int(tables[nodes[node, TABLE] + state - starts[place]])


@kernel()
def total(nodes: Any, values: Any, roots: Any, starts: Any, tables: Any, point: Any) -> float:
    """The sum of the trees at a point, which has a state for each input."""
    found = 0.0
    for root in roots:
        node = np.int64(root)
        while nodes[node, PLACE] >= 0:
            side = side_of(nodes, node, point[nodes[node, PLACE]], starts, tables)
            node = np.int64(nodes[node, LEFT + side])
        found += values[node]
    return found


@kernel()
def totals(nodes: Any, values: Any, roots: Any, starts: Any, tables: Any, points: Any) -> Any:
    sums = np.empty(len(points))
    for row in range(len(points)):
        sums[row] = total(nodes, values, roots, starts, tables, points[row])
    return sums


@kernel()
def prune(  # noqa: C901
    nodes: Any,
    roots: Any,
    starts: Any,
    tables: Any,
    costs: Any,
    spans: Any,
    spare: int,
    kept: Any,
    firsts: Any,
    waiting: Any,
) -> int:
    """Copy to `kept` the splits that a point with `spare` paid states can take either way.

    `spans` has each input's least and greatest state in reach, and then those that are free.
    A tree's nodes follow its root, from `firsts[tree]` on. The root is ADDITIVE if the tree is a
    sum of one part for each input. Returns the number of nodes.
    """

    def reached(node: Any, above: int) -> int:
        """The sides that the states of a cost `above` this take: 1 is left, 2 right, and 3 both."""
        at, cut = nodes[node, PLACE], nodes[node, CUT]
        low, high = spans[at, above, 0], spans[at, above, 1]
        found = 1 << nodes[node, BLANK] if costs[starts[at + 1] - 1] > above else 0
        if nodes[node, TABLE] >= 0:
            for state in range(low, high + 1):
                if costs[state] > above:
                    found |= 1 << tables[nodes[node, TABLE] + state - starts[at]]
        elif low <= high:
            found |= (1 if low <= cut else 0) | (2 if high > cut else 0)
        return found

    size, limited = 0, spare < len(starts) - 1
    for tree in range(len(roots)):
        firsts[tree], top, alone, anchored = size, 0, True, spare == 1 and limited
        node, parent, side, pays, spent = np.int64(roots[tree]), -1, 0, -1, 0
        while True:
            place, free = nodes[node, PLACE], 3
            if place >= 0:
                sides = reached(node, OUT)
                if sides == 3 and limited:
                    paid, above = pays == place, parent
                    while above >= 0 and not paid:
                        paid, above = kept[above, PAYS] == place, int(kept[above, PARENT])
                    if not paid:
                        free = reached(node, PAID)
                        sides = free if spent == spare else sides
                        anchored &= free != 3
                if sides != 3:
                    node = np.int64(nodes[node, LEFT + sides - 1])
                    continue
            for field in range(LEFT):
                kept[size, field] = nodes[node, field]
            kept[size, ORIGIN], kept[size, PARENT], kept[size, PAYS] = node, parent, pays
            if parent >= 0:
                kept[parent, LEFT + side] = size
            size += 1
            if place >= 0:
                alone &= place == kept[firsts[tree], PLACE]
                for each in range(2):
                    dear = not free & (1 << each)
                    waiting[top, 0], waiting[top, 1] = nodes[node, LEFT + each], size - 1
                    waiting[top, 2], waiting[top, 3] = each, place if dear else -1
                    waiting[top, 4] = spent + dear
                    top += 1
            if not top:
                break
            top -= 1
            node, parent, side = waiting[top, 0], waiting[top, 1], waiting[top, 2]
            pays, spent = waiting[top, 3], waiting[top, 4]
        kept[firsts[tree], ADDITIVE] = alone or anchored
    firsts[len(roots)] = size
    return size
