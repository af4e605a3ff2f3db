"""The smoothed sum of each row's k largest rises, for `at_most`."""

import numpy as np

from steadfit._kernels.compiler import kernel
from steadfit._types import Floats

# So many rows go through a sorting network at once, which keeps so many beyond the k largest.
TILE, SPARE = 256, 3


@kernel()
def smooth_top_k(rises: Floats, k: int, width: float, sums: Floats) -> None:
    """Overwrite `rises`, as cells × rows, with the π that maximises Σ π·rise + width/2·Σ π·(1 − π).

    π lies in [0, 1] and adds up to k. The rows of `sums` get the exact sum of the k largest,
    Σ π·rise, that maximum, the rise at which π would be 1/2, and how many π lie strictly between.
    """
    n_cells, n_rows = rises.shape
    depth, scale = k + SPARE, 1 / width
    largest, near = np.empty((depth, TILE)), np.empty(max(n_cells, depth))
    carried, lasts, levels = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    for start in range(0, n_rows, TILE):
        size = min(TILE, n_rows - start)
        _sort(rises, start, size, largest, carried)
        for i in range(size):
            last, exact = largest[k - 1, i], 0.0
            for rank in range(k):
                exact += largest[rank, i]
            level = (1 + (last - largest[k, i]) * scale) / 2
            attained, doubt, n_tied = exact, 0.0, 0
            if level < 1:
                n_near, attained = 0, 0.0
                is_all = largest[depth - 1, i] < last - width  # the others get nothing
                for j in range(depth if is_all else n_cells):
                    near[n_near] = largest[j, i] if is_all else rises[j, start + i]
                    n_near += near[n_near] >= last - width
                level = _level(near, n_near, k, last, scale, level)
                for j in range(n_near):
                    part = min(max((near[j] - last) * scale + level, 0.0), 1.0)
                    attained += part * near[j]
                    doubt += part * (1 - part)
                    n_tied += (part > 0) & (part < 1)
            lasts[i], levels[i], at = last, level, start + i
            sums[0, at], sums[1, at], sums[2, at] = exact, attained, attained + width / 2 * doubt
            sums[3, at], sums[4, at] = last + (0.5 - level) * width, n_tied
        for j in range(n_cells):
            target = rises[j, start : start + size]
            for i in range(size):
                part = (target[i] - lasts[i]) * scale + levels[i]
                part = part if part > 0 else 0.0
                target[i] = part if part < 1 else 1.0


@kernel(inline="always")
def _sort(rises: Floats, start: int, size: int, largest: Floats, carried: Floats) -> None:
    """Some rows' largest rises, in falling order, without a branch."""
    largest.fill(-np.inf)
    for j in range(len(rises)):
        source = rises[j, start : start + size]
        for i in range(size):
            carried[i] = source[i]
        for rank in range(len(largest)):
            held = largest[rank]
            for i in range(size):
                a, b = held[i], carried[i]
                held[i], carried[i] = a if a > b else b, b if a > b else a


@kernel(inline="always")
def _level(near: Floats, size: int, k: int, last: float, scale: float, level: float) -> float:
    """Where Σ clip((rise − last)·scale + level, 0, 1) = k, by Newton's method in a bracket."""
    low, high = 0.0, 1.0
    for _ in range(60):
        excess, n_tied = -float(k), 0
        for j in range(size):
            part = (near[j] - last) * scale + level
            excess += min(max(part, 0.0), 1.0)
            n_tied += (part > 0) & (part < 1)
        if abs(excess) < 1e-14 * (k + n_tied):
            break
        low, high = (low, level) if excess > 0 else (level, high)
        level -= excess / max(n_tied, 1)
        if not low < level < high:
            level = (low + high) / 2
    return level
