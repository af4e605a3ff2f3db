"""Smoothed max-sum on a forest, and its derivatives (Mensch and Blondel, 2018).

Each row becomes a circuit. A *gate* is the best of its *ways*, and a way adds up two earlier gates
and a bilinear reading of the tables. A gate is smoothed as `top_k` smooths the largest rise. Gate 0
is worth nothing; its ways read the row's own cells, from which the rises are measured.
"""

from typing import Any, NamedTuple

import numpy as np

from steadfit._kernels.compiler import kernel
from steadfit._types import Floats, Integers, Mask

LEAST_TIE = 1e-6
# Where nothing is called or can raise, numba need not count the references to a circuit's arrays.
inlined = kernel(error_model="numpy", forceinline=True)


class Layout(NamedTuple):
    """Children come before their parents, and one root after all nodes. The tables end in a 0."""

    grids: Floats  # each node's own, then its own in its pair, then its parent's; padded
    sizes: Integers  # nodes × 3, as the grids are
    parents: Integers
    firsts: Integers  # nodes × 2: where its own table starts, and its pair's
    strides: Integers  # nodes × 2: in its pair's table, along its own grid and its parent's
    blanks: Floats  # the cell that an emptied one is read as; infinite if it cannot be emptied
    n_counts: int  # 1 without `at_most`, and else the numbers of changes from 0 up


class Circuit(NamedTuple):
    """Room for one row."""

    starts: Integers  # by gate, as the next three
    value: Floats
    exact: Floats
    reach: Floats  # the share of the mixture that passes it
    wires: Integers  # by way, as the next five: two gates, an entry and two strides
    fractions: Floats
    read: Floats
    share: Floats  # within its gate; below 0, how far it is from having one
    tie: Floats
    push: Floats
    flow: Floats  # by gate
    vector: Floats  # by entry of the tables, as the next two
    touched: Integers
    is_touched: Mask
    cells: Floats  # nodes × candidates
    counts: Integers
    beliefs: Integers  # nodes × candidates × changes: a gate, or -1

    @classmethod
    def of(cls, layout: Layout, n_entries: int) -> "Circuit":
        most, depth = np.append(layout.sizes[:, 0] + 6, 1), layout.n_counts
        size = int(most[:-1] @ (2 + most[layout.parents] * depth**2)) + depth + 2
        arrays: list[Any] = [
            np.zeros(size, np.int64),
            *np.zeros((3, size)),
            np.zeros((size, 5), np.int64),
            np.zeros((size, 2)),
            *np.zeros((5, size)),
            np.zeros(n_entries),
            np.zeros(n_entries, np.int64),
            np.zeros(n_entries, bool),
            np.zeros((len(most), most.max())),
            np.ones(len(most), np.int64),
            np.zeros((len(most), most.max(), depth), np.int64),
        ]
        return cls(*arrays)


@kernel(error_model="numpy")
def mixtures(
    layout: Layout, circuit: Circuit, ends: Floats, tables: Floats, width: float, sums: Floats
) -> tuple[Floats, Any, Any]:
    """What the smoothed attack reads, as a CSR matrix with a row for each row and direction.

    `ends` comes from `Forest.ends`. `sums` gets the exact, the smoothed and the
    attained gain, and the number of near ties, each as directions × rows.
    """
    n_nodes, n_entries, size = len(layout.parents), tables.shape[1], 0
    room = 4 * n_nodes * len(ends) * len(tables) + n_entries
    data, indices = np.empty(room), np.empty(room, np.int32)
    indptr = np.zeros(len(ends) * len(tables) + 1, np.int32)
    for i in range(len(ends)):
        top = _build(layout, circuit, ends[i], n_entries - 1)
        for e in range(len(tables)):
            sums[3, e, i] = _evaluate(circuit, top, tables[e], width, 0.0)
            if size + n_entries > len(data):
                data, indices = np.concatenate((data, data)), np.concatenate((indices, indices))
            own, attained, circuit.flow[top] = 0.0, 0.0, 1.0
            for way in range(n_nodes):
                own, circuit.push[way] = own + circuit.read[way], -1.0
            for entry in circuit.touched[: _descend(circuit, top, False)]:
                data[size], indices[size], circuit.vector[entry] = circuit.vector[entry], entry, 0
                attained += data[size] * tables[e, entry]
                size += 1
            sums[0, e, i], sums[1, e, i] = circuit.exact[top] - own, circuit.value[top] - own
            sums[2, e, i], indptr[i * len(tables) + e + 1] = attained, size
    return data[:size], indices[:size], indptr


@kernel(error_model="numpy")
def traded(
    layout: Layout,
    circuit: Circuit,
    ends: Floats,
    table: Floats,
    width: float,
    barrier: float,
    gains: Floats,
    slopes: Floats,
    step: Floats,
    stays_valid: bool,
) -> Floats:
    """Σ slope·mixture + gain·(its derivative along the step), over the rows that have a gain.

    If it `stays_valid`, no share falls below 0, so each row has its slope times a true mixture.
    """
    total, change = np.zeros(len(table)), circuit.exact
    for i in np.flatnonzero(gains):
        top = _build(layout, circuit, ends[i], len(table) - 1)
        _evaluate(circuit, top, table, width, barrier)
        _read(circuit, top, step)
        for gate in range(1, top + 1):
            first, last = circuit.starts[gate], circuit.starts[gate + 1]
            mixed = mean = ties = 0.0
            for way in range(first, last):
                circuit.read[way] += change[circuit.wires[way, 0]] + change[circuit.wires[way, 1]]
                mixed += max(circuit.share[way], 0.0) * circuit.read[way]
                mean, ties = mean + circuit.tie[way] * circuit.read[way], ties + circuit.tie[way]
            change[gate], rate = mixed, gains[i] * circuit.reach[gate] / width
            for way in range(first, last):
                circuit.push[way] = rate * circuit.tie[way] * (circuit.read[way] - mean / ties)
        circuit.flow[top], circuit.push[: len(layout.parents)] = slopes[i], -slopes[i]
        for entry in circuit.touched[: _descend(circuit, top, stays_valid)]:
            total[entry], circuit.vector[entry] = total[entry] + circuit.vector[entry], 0
    return total


@kernel(error_model="numpy")
def add_ties(
    layout: Layout,
    circuit: Circuit,
    ends: Floats,
    table: Floats,
    width: float,
    barrier: float,
    gains: Floats,
    half: Floats,
) -> None:
    """Add to `half` what, with its transpose, is the matrix of the derivative in `traded`.

    A gate's part is the covariance of its tied ways, taken one way at a time as by Welford.
    """
    for i in np.flatnonzero(gains):
        top = _build(layout, circuit, ends[i], len(table) - 1)
        _evaluate(circuit, top, table, width, barrier)
        for gate in range(1, top + 1):
            first, before = circuit.starts[gate], 0.0
            for way in range(first, circuit.starts[gate + 1] if circuit.reach[gate] else first):
                tie = circuit.tie[way]
                if tie and before:
                    for earlier in range(first, way):
                        circuit.push[earlier] = -circuit.tie[earlier] / before
                    circuit.push[way] = 1.0
                    rate = gains[i] * circuit.reach[gate] * tie * before / (tie + before) / width
                    entries = circuit.touched[: _descend(circuit, gate, False)]
                    for at, entry in enumerate(entries):
                        part = rate * circuit.vector[entry]
                        half[entry, entry] += part * circuit.vector[entry] / 2
                        for later in range(at + 1, len(entries) if part else 0):
                            half[entry, entries[later]] += part * circuit.vector[entries[later]]
                        circuit.vector[entry] = 0
                before += tie


@kernel(error_model="numpy")
def add_features(
    mixture: tuple[Floats, Integers, Integers],
    rows: Integers,
    features: tuple[Floats, Integers, Integers],
    dense: Floats,
) -> None:
    """Add some rows of the product of two CSR matrices. Each row of the second is one run."""
    (shares, entries, ends), (values, columns, starts) = mixture, features
    for i, row in enumerate(rows):
        for at in range(ends[row], ends[row + 1]):
            run = values[starts[entries[at]] : starts[entries[at] + 1]]
            if len(run):
                target, share = dense[i, columns[starts[entries[at]]] :], shares[at]
                for j in range(len(run)):
                    target[j] += share * run[j]


@inlined
def _add_nodes(layout: Layout, circuit: Circuit, ends: Floats) -> tuple[int, int]:
    """A gate for each candidate of each cell. Returns the numbers of gates and of ways."""
    grids, sizes, parents, firsts, _, blanks, depth = layout
    starts, wires, fractions = circuit.starts, circuit.wires, circuit.fractions
    cells, counts, beliefs = circuit.cells, circuit.counts, circuit.beliefs
    gate, way = 0, len(parents)
    for j in range(len(parents)):
        own, low, high, least, most = ends[j, 0], ends[j, 1], ends[j, 2], ends[j, 3], ends[j, 4]
        cells[j, 0], n_free = own, 1
        if least < most:
            n_free = _add_span(cells, grids, j, sizes[j, 0], 0, least, most, np.nan, np.nan)
        count = n_free
        if low < high:
            count = _add_span(cells, grids, j, sizes[j, 0], count, low, high, least, most)
        blank, first = blanks[j], cells[j, 0]
        if blank != np.inf and first != blank and not (np.isnan(first) and np.isnan(blank)):
            cells[j, count], count = blank, count + 1
        counts[j] = count
        for c in range(-1, count):
            at, fraction = _locate(grids, j, 0, sizes[j, 0], own if c < 0 else cells[j, c])
            if c >= 0:
                gate += 1
                for k in range(depth):
                    beliefs[j, c, k] = gate if k == int(c >= n_free and depth > 1) else -1
                starts[gate], way = way, way + 1
            to = j if c < 0 else way - 1
            _wire(wires, fractions, to, (0, 0, firsts[j, 0] + at, 1, 0), fraction, 0.0)
    return gate, way


@inlined
def _build(layout: Layout, circuit: Circuit, ends: Floats, zero: int) -> int:
    """Returns the last gate. A belief is the best of a subtree with exactly so many changes."""
    grids, sizes, parents, firsts, strides, _, depth = layout
    starts, wires, fractions = circuit.starts, circuit.wires, circuit.fractions
    cells, counts, beliefs = circuit.cells, circuit.counts, circuit.beliefs
    n_nodes, (gate, way) = len(parents), _add_nodes(layout, circuit, ends)
    for k in range(depth):
        beliefs[n_nodes, 0, k] = -min(k, 1)
    for j in range(n_nodes):
        parent, down, along = parents[j], strides[j, 0], strides[j, 1]
        for p in range(counts[parent]):
            column, across = _locate(grids, j, 2, sizes[j, 2], cells[parent, p])
            for k in range(depth - 1, -1, -1):  # downward, since beliefs change in place
                starts[gate + 1] = way
                for c in range(counts[j]):
                    row, fraction = _locate(grids, j, 1, sizes[j, 1], cells[j, c])
                    at = firsts[j, 1] + row * down + column * along
                    for spent in range(k + 1):
                        left, right = beliefs[parent, p, k - spent], beliefs[j, c, spent]
                        if left >= 0 and right >= 0:
                            wiring = left, right, at, down, along
                            _wire(wires, fractions, way, wiring, fraction, across)
                            way += 1
                is_possible = way > starts[gate + 1]
                gate += is_possible
                beliefs[parent, p, k] = gate if is_possible else -1
    starts[gate + 1] = way
    for k in range(depth):
        if beliefs[n_nodes, 0, k] >= 0:
            _wire(wires, fractions, way, (beliefs[n_nodes, 0, k], 0, zero, 0, 0), 0.0, 0.0)
            way += 1
    starts[gate + 2] = way
    return gate + 1


@inlined
def _add_span(
    cells: Floats,
    grids: Floats,
    j: int,
    size: int,
    count: int,
    low: float,
    high: float,
    least: float,
    most: float,
) -> int:
    """Add `low`, `high` and the knots between, but none from `least` to `most`."""
    for at in range(-1, size + 1):
        cell = low if at < 0 else high if at == size else grids[j, 0, at]
        if (at < 0 or at == size or low < cell < high) and not least <= cell <= most:
            cells[j, count], count = cell, count + 1
    return count


@inlined
def _wire(
    wires: Integers, fractions: Floats, way: int, wiring: tuple[int, ...], down: float, along: float
) -> None:
    wires[way, 0], wires[way, 1], wires[way, 2], wires[way, 3], wires[way, 4] = wiring
    fractions[way, 0], fractions[way, 1] = down, along


@inlined
def _locate(grids: Floats, node: int, axis: int, size: int, cell: float) -> tuple[int, float]:
    """An entry, and how far the cell is toward the next. Only a node's own table goes on beyond
    its grid, as a line does. An empty cell has the entry after the grid."""
    at = 0
    for knot in range(1, size - 1):
        at += cell >= grids[node, axis, knot]
    low = grids[node, axis, at]
    fraction = (cell - low) / (grids[node, axis, at + 1] - low) if size > 1 else 0.0
    if cell != cell:
        at, fraction = size - 1, 1.0
    return at, min(max(fraction, 0.0), 1.0) if axis else fraction


@inlined
def _read(circuit: Circuit, top: int, table: Floats) -> None:
    wires, fractions, read = circuit.wires, circuit.fractions, circuit.read
    for way in range(circuit.starts[top + 1]):
        at, down, along = wires[way, 2], wires[way, 3], wires[way, 4]
        u, v = fractions[way, 0], fractions[way, 1]
        upper = (1 - v) * table[at] + v * table[at + along]
        read[way] = (1 - u) * upper + u * (
            (1 - v) * table[at + down] + v * table[at + down + along]
        )


@inlined
def _evaluate(circuit: Circuit, top: int, table: Floats, width: float, barrier: float) -> int:
    """Returns the number of near ties that the mixture passes. For `barrier`, see `nearness`."""
    _read(circuit, top, table)
    starts, value, exact, reach, wires, _, read, share, tie = circuit[:9]
    for gate in range(1, top + 1):
        first, last = starts[gate], starts[gate + 1]
        best = most = -np.inf
        for way in range(first, last):
            share[way] = read[way] + value[wires[way, 0]] + value[wires[way, 1]]
            best = max(best, share[way])
            most = max(most, read[way] + exact[wires[way, 0]] + exact[wires[way, 1]])
        value[gate], exact[gate], reach[gate] = best, most, gate == top
        if last == first + 1:
            share[first] = tie[first] = 1.0
            continue
        level, bonus = _level(share, first, last, best, width), 0.0
        for way in range(first, last):
            lag = share[way] - best
            share[way] = part = (lag - level) / width
            if part > 0:
                bonus, tie[way] = bonus + part * (lag + width / 2 * (1 - part)), 1.0
            else:
                near = min(barrier / (1 - 2 * part), 1.0) / (1 - 2 * part) if barrier else 0.0
                tie[way] = near if near > LEAST_TIE else 0.0
        value[gate] += bonus
    n_ties = 0
    for gate in range(top, 0, -1):
        for way in range(starts[gate], starts[gate + 1] if reach[gate] else 0):
            if share[way] > 0:
                reach[wires[way, 0]] += reach[gate] * share[way]
                reach[wires[way, 1]] += reach[gate] * share[way]
                n_ties += share[way] < 1
    return n_ties


@inlined
def _level(worth: Floats, first: int, last: int, best: float, width: float) -> float:
    """The lag behind the best at which a way's share is 0, by Michelot's method."""
    level, n_tied = -width, last - first + 1
    for _ in range(first, last):
        total, count = 0.0, 0
        for way in range(first, last):
            if worth[way] - best > level:
                total, count = total + (worth[way] - best), count + 1
        if not 0 < count < n_tied:
            break
        level, n_tied = (total - width) / count, count
    return level


@inlined
def _descend(circuit: Circuit, top: int, stays_valid: bool) -> int:
    """Carry the gates' `flow` and the ways' `push` down to the tables, and clear both.

    They end up in `vector`, which the caller clears. Returns the number of entries `touched`.
    """
    starts, _, _, reach, wires, fractions, _, share, _, push, flow = circuit[:11]
    vector, touched, is_touched = circuit[11:14]
    count = 0
    for gate in range(top, -1, -1):
        inflow, flow[gate], kept = flow[gate], 0.0, 0.0
        if not (inflow or reach[gate]):  # nor does anything push it
            continue
        for way in range(starts[gate], starts[gate + 1]):
            push[way] += inflow * max(share[way], 0.0)
            kept += max(push[way], 0.0)
        for way in range(starts[gate], starts[gate + 1]):
            part, push[way] = push[way], 0.0
            if stays_valid and gate:
                part = part * inflow / kept if part > 0 else 0.0
            if not part:
                continue
            flow[wires[way, 0]] += part
            flow[wires[way, 1]] += part
            u, v = fractions[way, 0], fractions[way, 1]
            for corner in range(4):
                down, along = corner & 1, corner >> 1
                weight = (1 - u, u)[down] * (1 - v, v)[along]
                entry = wires[way, 2] + down * wires[way, 3] + along * wires[way, 4]
                vector[entry] += part * weight
                if weight and not is_touched[entry]:
                    is_touched[entry], touched[count] = True, entry
                    count += 1
    flow[0] = 0.0
    for at in range(count):
        is_touched[touched[at]] = False
    return count
