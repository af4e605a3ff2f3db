"""The most that a sum of trees can gain on each row, by branch and bound."""

from typing import Any

import numpy as np

from steadfit._kernels.compiler import kernel
from steadfit._kernels.tree_bounds import balance, best_states, choose, load
from steadfit._kernels.tree_walks import (
    ADDITIVE,
    CUT,
    FREE,
    LEFT,
    ORIGIN,
    OUT,
    PAID,
    PLACE,
    RIGHT,
    TABLE,
    prune,
    side_of,
    total,
)
from steadfit._types import EPS

# A cell's sets: its own state; the least and greatest in reach, and whether it may be empty; and
# the same three for the part of those that is free.
OWN, REACH, GRATIS, N_SETS = 0, 1, 4, 7
STALLED = 1.0  # we branch once a round of tolls gains less than this times the gap that is left
SEARCHED = 0.7  # the share of the budget after which we branch no more
TINY = 1e-300  # a stake that every split has
RELOAD = 8  # rounds, after which their rounding errors are dropped


@kernel()
def highest(  # noqa: C901
    nodes: Any,
    values: Any,
    roots: Any,
    starts: Any,
    tables: Any,
    tabled: Any,
    sets: Any,
    at_most: int,
    budget: int,
    floor: float,
) -> tuple[Any, Any]:
    """For each row, the best states found; and their gain, with a bound on that of any others.

    Each row gets a small problem of its own: the splits that it can take either way, on the
    states that those tell apart. `tabled` marks the inputs that have a split with a table.
    No bound is brought below `floor`.
    """
    n_rows, n_places = sets.shape[:2]
    points, found = sets[:, :, OWN].copy(), np.zeros((n_rows, 2))
    kept, firsts = (
        np.empty((len(nodes), ADDITIVE + 1), np.int32),
        np.empty(len(roots) + 1, np.int64),
    )
    waiting = np.empty((len(nodes) + 2, 5), np.int64)
    size = starts[-1]
    costs, spans = np.zeros(size, np.int8), np.empty((n_places, 2, 2), np.int64)
    is_cut, merged = np.zeros(size, np.bool_), np.empty(size, np.int64)
    runs, run_costs = np.empty((size, 2), np.int64), np.empty(size, np.int8)
    places, slots = np.empty(n_places, np.int64), np.empty(n_places, np.int64)
    own, run_starts = np.empty(n_places, np.int64), np.empty(n_places + 1, np.int64)
    for row in range(n_rows):
        _spread(sets[row], starts, tabled, costs, spans)
        used = prune(nodes, roots, starts, tables, costs, spans, at_most, kept, firsts, waiting)
        slots[:], n_slots, n_runs = -1, 0, 0
        for node in range(used):
            place = kept[node, PLACE]
            if place >= 0:
                if slots[place] < 0:
                    slots[place], places[n_slots], n_slots = n_slots, place, n_slots + 1
                if kept[node, TABLE] < 0 and kept[node, CUT] >= starts[place]:
                    is_cut[kept[node, CUT]] = True
        for slot in range(n_slots):
            place, run_starts[slot] = places[slot], n_runs
            blank, low, high = starts[place + 1] - 1, spans[place, OUT, 0], spans[place, OUT, 1]
            low, high = (starts[place], blank - 1) if tabled[place] else (low, high)
            for at in range(low, max(high + 2, low + 1)):
                state = at if at <= high else blank
                apart = at == low or at > high or tabled[place]
                if apart or is_cut[at - 1] or costs[at] != costs[at - 1]:
                    runs[n_runs, 0], run_costs[n_runs], n_runs = state, costs[state], n_runs + 1
                runs[n_runs - 1, 1], merged[state] = state, n_runs - 1
            own[slot] = merged[points[row, place]]
        run_starts[n_slots] = n_runs
        leaves = np.empty(used)
        for node in range(used):
            leaves[node], place, cut = (
                values[kept[node, ORIGIN]],
                kept[node, PLACE],
                kept[node, CUT],
            )
            if place >= 0:
                kept[node, PLACE] = slots[place]
                if kept[node, TABLE] < 0:
                    low, high = spans[place, OUT, 0], spans[place, OUT, 1]
                    is_cut[max(cut, 0)] = False
                    kept[node, CUT] = merged[min(cut, high)] if low <= min(cut, high) else -1
                else:
                    kept[node, CUT] = -1
        split = np.array([first for first in firsts[:-1] if kept[first, PLACE] >= 0])
        if not len(split):
            continue
        point = own[:n_slots].copy()
        found[row, 0], found[row, 1] = _search(
            kept[:used],
            leaves,
            split,
            run_starts[: n_slots + 1],
            tables,
            run_costs[:n_runs],
            point,
            at_most,
            budget,
            floor,
            waiting,
        )
        for slot in range(n_slots):
            state = points[row, places[slot]]
            points[row, places[slot]] = min(max(state, runs[point[slot], 0]), runs[point[slot], 1])
    return points, found


@kernel()
def _spread(sets: Any, starts: Any, tabled: Any, costs: Any, spans: Any) -> None:
    """From one row's sets to the cost of each state."""
    for place in range(len(sets)):
        blank = starts[place + 1] - 1
        costs[starts[place] if tabled[place] else blank : blank + 1] = OUT
        for above, at in enumerate((REACH, GRATIS)):
            spans[place, above, 0], spans[place, above, 1] = sets[place, at], sets[place, at + 1]
            costs[sets[place, at] : sets[place, at + 1] + 1] = above + 1
            if sets[place, at + 2]:
                costs[blank] = above + 1


@kernel()
def _search(  # noqa: C901
    nodes: Any,
    values: Any,
    roots: Any,
    starts: Any,
    tables: Any,
    given: Any,
    winner: Any,
    at_most: int,
    budget: int,
    floor: float,
    waiting: Any,
) -> tuple[float, float]:
    """Move `winner` to the best point found. Returns its gain, and a bound on any point's."""
    own, point, n_states = winner.copy(), winner.copy(), len(given)
    clean = attained = total(nodes, values, roots, starts, tables, own)
    best, sizes, scale, ceiling = values.copy(), np.abs(values), 0.0, 0.0
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, PLACE] >= 0:
            best[node] = max(best[nodes[node, LEFT]], best[nodes[node, RIGHT]])
            sizes[node] = max(sizes[nodes[node, LEFT]], sizes[nodes[node, RIGHT]])
    for root in roots:
        ceiling, scale = ceiling + best[root], scale + sizes[root]
    if ceiling == clean:
        return 0.0, 0.0
    slack = 2 * RELOAD * EPS * (len(nodes) + n_states) * scale
    tolls, rivals, gains = np.zeros(len(nodes)), np.empty(len(nodes)), np.empty(len(own))
    costs, worth, stakes = given.copy(), np.empty(n_states), np.empty(n_states)
    firsts, spans = np.empty(len(roots) + 1, np.int64), np.empty((len(own), 2, 2), np.int64)
    # The depth at which a state was ruled out; and by depth, the half that is still to be searched.
    dropped, halves = np.zeros(n_states, np.int64), np.empty((n_states + 2, 3), np.int64)
    bounds = np.full(n_states + 2, -np.inf)
    depth, bound, work, rounds, spare, price, last = 1, ceiling, 0, 0, 0, 0.0, np.inf
    enough, by_cut, searching = clean + floor + slack, np.empty(n_states, np.int64), True
    live, before, revived = np.empty_like(nodes), np.empty_like(nodes), True
    while work < budget:
        if searching and work > SEARCHED * budget:  # what is left goes into one bound for all
            searching, revived, rounds, last = False, True, 0, np.inf
            bound, depth = max(bound, _highest(bounds, depth)), 1
            _revive(dropped, 2)
        if not rounds:
            spare = _narrow(given, dropped, starts, at_most, costs, spans, point)
            if spare < 0:
                bound = -np.inf
            else:
                # Until a state comes back, what was pruned last time stays so.
                live, before = before, live
                source, tops = (nodes, roots) if revived else (before, firsts[:-1].copy())
                used = prune(
                    source, tops, starts, tables, costs, spans, spare, live, firsts, waiting
                )
                for node in range(0 if revived else used):
                    live[node, ORIGIN] = before[live[node, ORIGIN], ORIGIN]
                revived = False
                load(live, firsts, values, tolls, starts, tables, costs, spans, point, best, worth)
                for state in range(n_states):
                    worth[state] -= price if costs[state] == PAID else 0.0
                work += 16 * used
        if bound > enough:
            trees, done = balance(live, firsts, tolls, starts, tables, spans, best, rivals, worth)
            inputs, price = choose(starts, costs, spare, price, worth, point, gains)
            dual, rounds, work = trees + inputs, (rounds + 1) % RELOAD, work + done + n_states
            value = total(live, best, firsts[:-1], starts, tables, point)
            if value > attained:
                attained, enough = value, max(enough, value + slack)
                for place in range(len(own)):
                    winner[place] = point[place]
            bound, gap, progress, last = min(bound, dual), dual - enough, last - dual, dual
        if bound > enough:
            if _drop_hopeless(starts, worth, gap, depth, dropped):
                rounds = 0
            if not searching or progress > STALLED * gap / (3 if depth == 1 else 1):
                continue
            node = _weightiest(live, firsts, starts, tolls, best, stakes, by_cut)
            if node < 0:
                break
            left, right = best_states(live, node, starts, tables, worth)
            place, by_cost = live[node, PLACE], False
            for state in range(starts[place], starts[place + 1]):
                by_cost |= costs[state] == PAID
            side = int(costs[point[place]] == PAID) if by_cost else int(right > left)
            depth, node = depth + 1, live[node, ORIGIN]
            halves[depth, 0], halves[depth, 1], halves[depth, 2] = node, by_cost, 1 - side
            bounds[depth] = bound
        else:
            while depth > 1 and bounds[depth] <= enough:
                depth -= 1
            if depth == 1:
                break
            _revive(dropped, depth)
            node, by_cost, side = halves[depth, 0], halves[depth, 1] > 0, halves[depth, 2]
            bound, bounds[depth], revived = bounds[depth], -np.inf, True
        _keep(nodes, node, by_cost, side, starts, tables, given, depth, dropped)
        rounds, last = 0, bound
    bound = max(bound, enough, _highest(bounds, depth))
    for place in range(len(own)):  # change no cell for nothing
        state = winner[place]
        if state != own[place]:
            winner[place] = own[place]
            value = total(nodes, values, roots, starts, tables, winner)
            if value < attained:
                winner[place] = state
            attained = max(attained, value)
    return attained - clean, bound + slack - clean


@kernel()
def _highest(bounds: Any, depth: int) -> float:
    found = -np.inf
    for level in range(2, depth + 1):
        found = max(found, bounds[level])
    return found


@kernel()
def _revive(dropped: Any, depth: int) -> None:
    for state in range(len(dropped)):
        dropped[state] *= dropped[state] < depth


@kernel()
def _narrow(  # noqa: C901
    given: Any, dropped: Any, starts: Any, at_most: int, costs: Any, spans: Any, point: Any
) -> int:
    """The costs and spans of the states that are left, and a free `point` among them.

    An input without a free state is paid for at once. Returns how many more may be paid for,
    which is negative if no point is left.
    """
    spare = at_most
    for place in range(len(point)):
        top = OUT
        for state in range(starts[place], starts[place + 1]):
            costs[state] = OUT if dropped[state] else given[state]
            top = max(top, costs[state])
        if top == OUT:
            return -1
        if top == PAID:
            spare -= 1
            for state in range(starts[place], starts[place + 1]):
                costs[state] *= FREE
    for place in range(len(point)):
        blank = starts[place + 1] - 1
        spans[place, :, 0], spans[place, :, 1] = blank, blank - 1
        for state in range(blank, starts[place] - 1, -1):
            if costs[state] == PAID and not spare:
                costs[state] = OUT
            if costs[state] == FREE:
                point[place] = state
            for above in range(costs[state] if state < blank else 0):
                if spans[place, above, 0] == blank:
                    spans[place, above, 1] = state
                spans[place, above, 0] = state
    return spare


@kernel()
def _drop_hopeless(starts: Any, worth: Any, gap: float, depth: int, dropped: Any) -> bool:
    """Rule out the states that are worth `gap` less than their input's best."""
    found = False
    for place in range(len(starts) - 1):
        top = -np.inf
        for state in range(starts[place], starts[place + 1]):
            top = max(top, worth[state])
        for state in range(starts[place], starts[place + 1]):
            if -np.inf < worth[state] <= top - gap:
                dropped[state], found = depth, True
    return found


@kernel()
def _weightiest(
    live: Any, firsts: Any, starts: Any, tolls: Any, best: Any, stakes: Any, by_cut: Any
) -> int:
    """Of the input on which the trees depend most, the split that halves what is at stake."""
    stakes[:], by_cut[:] = 0.0, -1
    for tree in range(len(firsts) - 1):
        for node in range(firsts[tree], 0 if live[firsts[tree], ADDITIVE] else firsts[tree + 1]):
            if live[node, PLACE] >= 0:
                at = max(live[node, CUT], starts[live[node, PLACE]])
                stakes[at] += abs(best[live[node, LEFT]] - best[live[node, RIGHT]])
                stakes[at] += abs(tolls[live[node, ORIGIN]]) + TINY
                by_cut[at] = node if by_cut[at] < 0 else by_cut[at]
    most, state = 0.0, 0
    for place in range(len(starts) - 1):
        total = 0.0
        for at in range(starts[place], starts[place + 1]):
            total += stakes[at]
        if total > most:
            most, state = total, starts[place]
    half = most / 2
    while stakes[state] < half:
        half, state = half - stakes[state], state + 1
    return int(by_cut[state])


@kernel()
def _keep(
    nodes: Any,
    node: int,
    by_cost: bool,
    side: int,
    starts: Any,
    tables: Any,
    given: Any,
    depth: int,
    dropped: Any,
) -> None:
    """Keep one side of a split or, `by_cost`, its input's free states (0) or paid ones (1)."""
    place = nodes[node, PLACE]
    for state in range(starts[place], starts[place + 1]):
        half = int(given[state] == PAID) if by_cost else side_of(nodes, node, state, starts, tables)
        if half != side and not dropped[state]:
            dropped[state] = depth
