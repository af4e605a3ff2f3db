"""Cells that hold no value that a model can read: empty, infinite, or of an unknown category."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse

from steadfit._data import remarks
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame
from steadfit._notes import note
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError

# For an input: what an empty cell is taken for, NaN if it is refused, or None if it has a weight.
CountsAs: TypeAlias = Callable[[int], Floats | None]


def checked(
    encoding: Encoding, cells: Matrix, counts_as: CountsAs, inputs: Frame | Matrix = None
) -> Matrix:
    """The cells, after a note or a refusal for each column with gaps. Notes quote `inputs`."""
    stored = cells.data if sparse.issparse(cells) else cells
    if (is_finite := _seems_finite(stored)) and not encoding.is_text.any():
        return cells
    counts = np.zeros(cells.shape[1], np.int64)
    if not is_finite:
        counts += _by_column(cells, ~np.isfinite(stored))
        if (infinite := np.isinf(stored)).any():
            if encoding.policy.strict:
                name = _name(encoding, int(_by_column(cells, infinite).argmax()))
                raise InputError(f"Column {name} contains infinity. Correct or drop those rows.")
            cells = cells.astype(np.float64)
            (cells.data if sparse.issparse(cells) else cells)[infinite] = np.nan
    for place in np.flatnonzero(encoding.is_text).tolist():
        counts[place] += np.count_nonzero(cells[:, place] < 0)
    fills = {place: counts_as(place) for place in np.flatnonzero(counts).tolist()}
    filled = {place: fill for place, fill in fills.items() if fill is not None}
    for place in (place for place, fill in filled.items() if np.isnan(fill).any()):
        raise InputError(
            f"Column {_name(encoding, place)} contains NaN. Fill or drop those rows, or fit on a "
            "data frame, whose empty cells are filled for you."
        )
    if filled:
        _note(encoding, filled, counts, inputs)
    return cells


def filled_in(cells: Matrix, fill: Floats) -> Matrix:
    """`fill` has an entry for each input. Where it is NaN, an empty cell stays so."""
    if _seems_finite(cells.data if sparse.issparse(cells) else cells):
        return cells
    if not sparse.issparse(cells):
        return np.where(np.isnan(cells), fill, cells)
    cells = cells.astype(np.float64)
    cells.data = np.where(np.isnan(cells.data), fill[cells.indices], cells.data)
    return cells


def have_gaps(cells: Matrix) -> Mask:
    """By column."""
    stored = cells.data if sparse.issparse(cells) else cells
    if _seems_finite(stored):
        return np.zeros(cells.shape[1], bool)
    return _by_column(cells, np.isnan(stored)) > 0


def _seems_finite(values: Floats) -> bool:
    """Without a second array of the table's size. An overflow makes it false too."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(values.sum()))


def _by_column(cells: Matrix, marked: Mask) -> Integers:
    if sparse.issparse(cells):
        return np.bincount(cells.indices[marked], minlength=cells.shape[1])
    return marked.sum(axis=0)


def _name(encoding: Encoding, place: int) -> str:
    return repr(encoding.inputs[place].name) if encoding.columns else f"{place} of X"


def _note(
    encoding: Encoding, fills: dict[int, Floats], counts: Integers, inputs: Frame | Matrix
) -> None:
    if not encoding.columns:
        note("", counts[list(fills)].sum(), " empty cell(s) count as the middle of their bounds.")
        return
    positions = encoding.positions(inputs) if isinstance(inputs, Frame) else None
    for place, fill in fills.items():
        quoted = inputs.cells(positions[place]) if positions and encoding.is_text[place] else None
        remarks.note_gaps(encoding.inputs[place], counts[place], fill, quoted)
