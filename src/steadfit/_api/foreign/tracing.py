"""What a model makes of one column, found by asking it on pieces until each one is smooth.

Every feature must be smooth on a piece, and not just their sum, so no bin or spline can hide
between the cells that are asked: its neighbours would give it away.
"""

from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse

from steadfit._api.foreign.factors import with_columns
from steadfit._api.foreign.original import REFUSALS, Original
from steadfit._api.foreign.steps import refusal
from steadfit._data.inputs import Frame, is_narrow
from steadfit._terms.traced import Traced
from steadfit._types import Floats, Integers, Mask, Matrix

DEGREE = 20
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))
OCTAVES = 2.0 ** np.arange(-30, 101)  # the first pieces; beyond them, the term is flat
MOST_ROUGH = 512  # pieces at once. More than that is the noise of the model's own rounding.
COARSEST = 1e-3


def traced(
    original: Original,
    row: Frame | Matrix,
    source: int,
    breaks: Sequence[float],
    asked: Mask,
    coef: Floats,
) -> Traced:
    """How far the scores are from those of `row`, through the `asked` features and their `coef`.

    `breaks` are near the cells at which a feature is known to jump or bend.
    """
    start = _cell(original, row, source)
    grain, base = float(np.finfo("f4" if is_narrow(row) else "f8").eps), original.features(row)
    base, dtype = base[0, asked], start.dtype

    def table(cells: Floats) -> Frame | Matrix:
        return _copies(original, row, source, cells.astype(dtype))

    def features(cells: Floats) -> Floats:
        return original.features(table(cells))[:, asked]

    near = np.outer(breaks, 1 + np.array([-64, 0, 64]) * np.finfo(dtype).eps).astype(dtype)
    exact = _ranks(np.r_[near[:, 1], 0, -1].astype(dtype))
    edges = _ranks(np.r_[OCTAVES, -OCTAVES, near.ravel()].astype(dtype))
    far = edges[len(OCTAVES) - 1]
    edges = np.unique(np.r_[edges, exact, exact + 1].clip(-far, far))
    edges = _accepted(lambda ranks: features(_floats(ranks, dtype)), edges, int(_ranks(start)))
    first, last, tolerance, found = edges[:-1], edges[1:] - 1, 64 * grain, []
    while len(first):
        low, high = (_floats(ends, dtype) for ends in (first, last))
        cells = (low + np.outer((NODES + 1) / 2, high - low)).clip(low, high).astype(dtype)
        cells, back = np.unique(cells, return_inverse=True)
        values = features(cells)
        refused: Any = ~(np.abs(values) < 1e100).all(axis=1)
        own = (values[~refused] != base).any(axis=0)
        values = np.where(refused[:, None], 0, values[:, own])[back]  # nodes × pieces × features
        series = np.tensordot(TO_SERIES, values - values[0], 1)
        # A cell is rounded too. The median slope is one that no step sways.
        widths = np.where(high > low, high - low, np.inf)
        shifts = np.spacing(np.maximum(-low, high).astype(dtype)) / widths
        slopes = np.median(np.abs(np.diff(values, axis=0)), axis=0) * DEGREE * shifts[:, None]
        sizes = (np.abs(values).max(axis=0) + slopes / grain) * series.any(axis=0)
        tails = np.abs(series[-3:]).max(axis=0)
        smooth = (tails <= tolerance * (1 + sizes)).all(axis=1) & ~refused[back].any(axis=0)
        series[0] += values[0] - base[own]
        errors = (16 * tails + 8 * grain * sizes)[smooth] @ np.abs(coef[:, own]).T
        weights = np.vstack([series[:, smooth] @ coef[:, own].T, errors[None]])
        found.append((low[smooth], high[smooth], weights.T))
        rough = ~smooth & ~refused[back].all(axis=0)
        if rough.sum() > MOST_ROUGH and (tolerance := 16 * tolerance) > COARSEST:
            name = repr(original.names[source]) if original.names else source
            raise refusal(original.model, f"it bends too often along the column {name}")
        first, last = _split(first[rough], last[rough])
    low, high, weights = zip(*found, strict=True)
    order, blank = np.hstack(low).argsort(), original.accepted(table(np.full(1, np.nan)))
    pieces = np.concatenate(weights, axis=1)[:, order].transpose(0, 2, 1).reshape(len(coef), -1)
    empty = np.full(len(coef), np.nan) if blank is None else coef @ (blank[0, asked] - base)
    ends = np.hstack(low)[order], np.hstack(high)[order]
    return Traced(np.array([source]), np.column_stack([pieces, empty]), *ends, grain)


def _accepted(features: Callable[[Integers], Floats], edges: Integers, start: int) -> Integers:
    """The edges of the pieces around `start` on which the model raises no error."""
    with suppress(*REFUSALS):
        features(edges)
        return edges

    def accepts(rank: int) -> bool:
        with suppress(*REFUSALS):
            return bool(np.isfinite(features(np.array([rank]))).all())
        return False

    def last(outward: Integers) -> int:
        known = [start, *outward.tolist()]
        if (at := bisect(known, False, lo=1, key=lambda rank: not accepts(rank))) == len(known):
            return known[-1]
        between = range(known[at - 1], known[at], 1 if known[at] > start else -1)
        return between[bisect(between, False, lo=1, key=lambda rank: not accepts(rank)) - 1]

    low, high = last(edges[edges < start][::-1]), last(edges[edges > start])
    return np.unique(edges.clip(low, high + 1))


def _cell(original: Original, row: Frame | Matrix, source: int) -> Any:
    """The row's own or, if that is empty, 1: as a float of the size that its column has."""
    table = original.table(row)
    if isinstance(row, Frame):
        cell = nw.from_native(table)[original.names[source]].to_numpy()[:1]
    else:
        cell = (table.toarray() if sparse.issparse(table) else table)[:1, source]
    return np.nan_to_num(cell.astype("f4" if cell.dtype == np.float32 else "f8"), nan=1)[0]


def _copies(original: Original, row: Frame | Matrix, source: int, cells: Floats) -> Frame | Matrix:
    if not isinstance(row, Frame):
        dense = (row.toarray() if sparse.issparse(row) else row).astype(cells.dtype)
        dense = dense.repeat(len(cells), axis=0)
        dense[:, source] = cells
        return sparse.csr_array(dense) if sparse.issparse(row) else dense
    data = nw.maybe_reset_index(nw.from_native(original.table(row))[np.zeros(len(cells), np.int64)])
    column = nw.new_series(original.names[source], cells, backend=data.implementation)
    return with_columns(Frame(data), [column])


def _ranks(cells: Any) -> Integers:
    """Neighbouring floats get neighbouring integers."""
    return np.abs(cells).view(f"i{cells.itemsize}") * np.sign(cells).astype(np.int64)


def _floats(ranks: Integers, dtype: Any) -> Floats:
    return np.copysign(np.abs(ranks).astype(f"i{dtype.itemsize}").view(dtype), ranks)


def _split(first: Integers, last: Integers) -> tuple[Integers, Integers]:
    """A few pieces are cut finely, since a model takes longer to start than to answer."""
    parts = min(max(256 // max(len(first), 1), 4), 64)
    edges = np.minimum(first + np.outer(range(parts + 1), (last - first) // parts + 1), last + 1)
    filled = edges[1:] > edges[:-1]
    return edges[:-1][filled], edges[1:][filled] - 1
