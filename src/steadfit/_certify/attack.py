"""The rows that attain a certificate."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from steadfit._certify.adversary import Adversary
from steadfit._certify.groups import inward
from steadfit._certify.rewrite import rewritten
from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import Frame, chunks
from steadfit._model.task import Classes, Task
from steadfit._types import Floats, Integers, Mask, Matrix

# Rows, places among the cells, and the new value of each cell where they cross.
Patch = tuple[Integers, Integers, Floats]


def worst_inputs(case: WorstCase, y: Floats) -> Any:
    """A copy of the inputs, each row under its worst attack. A row whose y is NaN stays put."""
    inputs, positions = case.inputs, np.array(case.model.encoding.positions(case.inputs))
    if isinstance(inputs, Frame):
        narrow = np.array([inputs.dtypes[at] == nw.Float32 for at in positions])
        cells = np.array(case.cells, dtype=np.float64, order="F")
        for rows, places, values in _patches(case, y, narrow):
            cells[np.ix_(rows, places)] = values
        columns = zip(positions, case.model.inputs, case.cells.T, cells.T, strict=True)
        return rewritten(inputs, columns)
    patches = _patches(case, y, np.full(len(positions), inputs.dtype == np.float32))
    if sparse.issparse(inputs):
        return _patched_sparse(inputs, positions, patches)
    attacked = np.array(inputs)
    for rows, places, values in patches:
        at, old = np.ix_(rows, positions[places]), case.cells[np.ix_(rows, places)]
        kept = (values == old) | (np.isnan(values) & np.isnan(old))
        attacked[at] = np.where(kept, attacked[at], values)  # a gap stays as it was written
    return attacked


@singledispatch
def plans(task: Task, case: WorstCase, y: Floats) -> Iterator[tuple[Integers, Adversary]]:
    """Groups of rows, each with the adversary that harms them most."""
    low, high = (bound[:, 0] for bound in case.score_bounds())
    with np.errstate(over="ignore", invalid="ignore"):
        upward = case.model.loss.worse_end(y, low, high) == high
    yield np.flatnonzero(upward & ~np.isnan(y)), case.adversary(np.ones(1))
    yield np.flatnonzero(~upward & ~np.isnan(y)), case.adversary(-np.ones(1))


@plans.register
def _toward_rivals(
    task: Classes, case: WorstCase, y: Floats
) -> Iterator[tuple[Integers, Adversary]]:
    margins, left = list(case.margins(y)), np.full(case.class_scores.shape, np.inf)
    for each in margins:
        left[each.rows, each.rival] = each.margin - each.fall
    strongest = left.argmin(axis=1)
    for each in margins:
        yield each.rows[strongest[each.rows] == each.rival], each.adversary


def _patches(case: WorstCase, y: Floats, narrow: Mask) -> Iterator[Patch]:
    """`narrow` marks the places that are stored as float32."""
    for group, adversary in plans(case.model.task, case, y):
        places = adversary.places
        for part in chunks(len(group), len(places)) if len(group) and len(places) else ():
            with np.errstate(over="ignore"):
                old, new = adversary.worst_cells(case.cells[group[part]])
            if (single := narrow[places]).any():
                start, end = old[:, single], new[:, single]
                new[:, single] = inward(start, end.astype(np.float32), end - start)
            yield group[part], places, new


def _patched_sparse(inputs: Matrix, positions: Integers, patches: Iterator[Patch]) -> Matrix:
    rows, columns, values = [], [], []
    for patch_rows, patch_columns, patch in patches:
        rows.append(np.repeat(patch_rows, len(patch_columns)))
        columns.append(np.tile(positions[patch_columns], len(patch_rows)))
        values.append(patch.ravel().astype(inputs.dtype))
    if not rows:
        return inputs.copy()
    where, new = (np.concatenate(rows), np.concatenate(columns)), np.concatenate(values)
    touched, kept = (
        sparse.csr_array((np.ones(len(new), bool), where), inputs.shape),
        inputs.tocoo(copy=True),
    )
    if kept.nnz:
        kept.data[touched[kept.row, kept.col]] = 0
    return kept.tocsr() + sparse.csr_array((new, where), inputs.shape)
