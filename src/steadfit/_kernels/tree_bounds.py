"""A bound on a sum of trees, from the dual of the linear relaxation (Mišić, 2020).

Each split has a *toll*. The leaves on one of its sides pay it, and the states that lead to that
side receive it: the left if it is positive. No point loses by that, so whatever the tolls, the
best leaf of each tree and the best state of each input add up to a bound.
"""

from typing import Any

import numpy as np

from steadfit._kernels.compiler import kernel
from steadfit._kernels.tree_walks import (
    ADDITIVE,
    BLANK,
    CUT,
    FREE,
    LEFT,
    ORIGIN,
    OUT,
    PAID,
    PARENT,
    PLACE,
    RIGHT,
    TABLE,
    side_of,
)

SHARE = 0.9  # any toll between what suits the tree and what suits the input is optimal


@kernel(forceinline=True)
def _bins(live: Any, node: int, spans: Any) -> tuple[Any, Any, Any]:
    """Where the bins on the left start, then those on the right, and where they end.

    An unsigned index is not checked for a wrap-around.
    """
    low, end = spans[live[node, PLACE], OUT, 0], spans[live[node, PLACE], OUT, 1] + 1
    return np.uint64(low), np.uint64(min(max(live[node, CUT] + 1, low), end)), np.uint64(end)


@kernel()
def _pay(
    live: Any, node: int, left: float, right: float, starts: Any, tables: Any, worth: Any
) -> None:
    """Add to the states on each side of any split."""
    for state in range(starts[live[node, PLACE]], starts[live[node, PLACE] + 1]):
        worth[state] += right if side_of(live, node, state, starts, tables) else left


@kernel()
def best_states(live: Any, node: int, starts: Any, tables: Any, worth: Any) -> tuple[float, float]:
    """The most that a state on each side of any split is worth."""
    left = right = -np.inf
    for state in range(starts[live[node, PLACE]], starts[live[node, PLACE] + 1]):
        if side_of(live, node, state, starts, tables):
            right = max(right, worth[state])
        else:
            left = max(left, worth[state])
    return left, right


@kernel(forceinline=True)
def _best_leaf(live: Any, node: int, tolls: Any, best: Any) -> float:
    toll = tolls[live[node, ORIGIN]]
    return max(best[live[node, LEFT]] - max(toll, 0.0), best[live[node, RIGHT]] + min(toll, 0.0))


@kernel()
def load(  # noqa: C901
    live: Any,
    firsts: Any,
    values: Any,
    tolls: Any,
    starts: Any,
    tables: Any,
    costs: Any,
    spans: Any,
    point: Any,
    best: Any,
    worth: Any,
) -> None:
    """Fill in the `best` leaf under each node, and the `worth` of each state.

    An additive tree goes into the states whole, measured from the free `point`.
    """
    for state in range(len(worth)):
        worth[state] = 0.0 if costs[state] else -np.inf
    listed = np.full(len(point), -1)

    def walk(root: int, moved: int) -> tuple[float, int]:
        """The leaf at `point`, and the last bin of one input that is known to lead there too."""
        at, last = np.int64(root), starts[moved + 1] - 1
        while live[at, PLACE] >= 0:
            side = side_of(live, at, point[live[at, PLACE]], starts, tables)
            if live[at, PLACE] == moved and (live[at, TABLE] >= 0 or not side):
                last = min(last, live[at, CUT])
            at = np.int64(live[at, LEFT + side])
        return values[live[at, ORIGIN]], last

    for tree in range(len(firsts) - 1):
        root = firsts[tree]
        if live[root, ADDITIVE]:
            best[root] = walk(root, 0)[0]
        for node in range(firsts[tree + 1] - 1, root - 1, -1):
            place, toll = live[node, PLACE], tolls[live[node, ORIGIN]]
            if place < 0:
                best[node] = values[live[node, ORIGIN]]
            elif not live[root, ADDITIVE]:
                best[node] = _best_leaf(live, node, tolls, best)
                if live[node, TABLE] >= 0:
                    _pay(live, node, max(toll, 0.0), max(-toll, 0.0), starts, tables, worth)
                    continue
                low, middle, end = _bins(live, node, spans)
                for each in range(low if toll > 0 else middle, middle if toll >= 0 else end):
                    worth[each] += abs(toll)
                worth[starts[place + 1] - 1] += max(-toll if live[node, BLANK] else toll, 0.0)
            elif listed[place] != tree:
                listed[place], kept, value = tree, point[place], best[root]
                blank, until = starts[place + 1] - 1, -1
                for state in range(spans[place, OUT, 0], blank + 1):
                    if costs[state] and (state > until or state == blank):
                        point[place] = state
                        value, until = walk(root, place)
                    worth[state] += value - best[root]
                point[place] = kept


@kernel(fastmath={"nnan", "nsz"})
def balance(  # noqa: C901
    live: Any,
    firsts: Any,
    tolls: Any,
    starts: Any,
    tables: Any,
    spans: Any,
    best: Any,
    rivals: Any,
    worth: Any,
) -> tuple[float, int]:
    """Set each toll in turn to its best. Returns the trees' part of the bound, and the work."""
    total, work = 0.0, 0
    for tree in range(len(firsts) - 1):
        root = firsts[tree]
        for node in range(root, root if live[root, ADDITIVE] else firsts[tree + 1]):
            place = live[node, PLACE]
            if place < 0:
                continue
            # The best leaf that is not under this node, on the scale of those that are.
            rival, parent = -np.inf, live[node, PARENT]
            if parent >= 0:
                on_left, toll = live[parent, LEFT] == node, tolls[live[parent, ORIGIN]]
                toll, sibling = (toll, RIGHT) if on_left else (-toll, LEFT)
                rival = max(rivals[parent], best[live[parent, sibling]] + min(toll, 0.0))
                rival += max(toll, 0.0)
            rivals[node], old = rival, tolls[live[node, ORIGIN]]
            (low, middle, end), blank = _bins(live, node, spans), starts[place + 1] - 1
            if live[node, TABLE] >= 0:
                left, right = best_states(live, node, starts, tables, worth)
            else:
                left = -np.inf if live[node, BLANK] else worth[blank]
                right = worth[blank] if live[node, BLANK] else -np.inf
                for at in range(low, middle):
                    left = max(left, worth[at])
                for at in range(middle, end):
                    right = max(right, worth[at])
            lead = max(rival, best[live[node, LEFT]]) - max(rival, best[live[node, RIGHT]])
            new = SHARE * lead - (1 - SHARE) * (left - right - old)
            tolls[live[node, ORIGIN]] = new
            to_left, to_right = max(new, 0.0) - max(old, 0.0), min(old, 0.0) - min(new, 0.0)
            if live[node, TABLE] >= 0:
                _pay(live, node, to_left, to_right, starts, tables, worth)
            else:
                worth[blank] += to_right if live[node, BLANK] else to_left
                for at in range(low, middle):
                    worth[at] += to_left
                for at in range(middle, end):
                    worth[at] += to_right
            work += 16 + spans[place, OUT, 1] - spans[place, OUT, 0]
            above = node
            while above >= 0:
                best[above] = _best_leaf(live, above, tolls, best)
                above = live[above, PARENT]
        total += best[root]
    return total, work


@kernel()
def choose(
    starts: Any, costs: Any, spare: int, price: float, worth: Any, point: Any, gains: Any
) -> tuple[float, float]:
    """Put the best states in `point`, with at most `spare` paid ones.

    That limit enters `worth` as a price on each paid state. Returns the inputs' part of the
    bound, and the new price.
    """
    total, dearest = 0.0, np.empty_like(point)
    for place in range(len(point)):
        free = paid = -np.inf
        for state in range(starts[place], starts[place + 1]):
            if costs[state] == FREE and worth[state] > free:
                free, point[place] = worth[state], state
            elif costs[state] == PAID and worth[state] + price > paid:
                paid, dearest[place] = worth[state] + price, state
        total, gains[place] = total + free, max(paid - free, 0.0)
    if spare >= len(point):
        spare = len(point)
    last = 0.0
    for _ in range(spare):
        place = gains.argmax()
        last = gains[place]
        if not last:
            break
        total, point[place], gains[place] = total + last, dearest[place], 0.0
    new = (last + gains.max()) / 2 if spare < len(point) else 0.0
    for state in range(len(worth) if new != price else 0):
        worth[state] += price - new if costs[state] == PAID else 0.0
    return total, new
