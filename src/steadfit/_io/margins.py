"""Rows and columns around a table that are not data: units, totals, remarks and blanks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.spelling import MISSING, PADDING, as_mask, matches, shown
from steadfit._io.grid import Grid
from steadfit._io.header import Row, is_figure
from steadfit._io.options import Request
from steadfit._io.subheaders import count_subheaders
from steadfit._names import fold, listed, locate
from steadfit._notes import note
from steadfit._types import Mask
from steadfit.exceptions import InputError

REMARK = re.compile(
    r"```|# |\(\d+ rows?( affected)?\)|(sources?|notes?)\s?:|(generated|exported) |©", re.IGNORECASE
)
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totale|totaal|average|mean|合计|合計)\s?:?", re.IGNORECASE
)
_MOST_REMARKS = 500


class Edges(NamedTuple):
    """Whether some rows begin the file, and whether they end it."""

    top: bool
    bottom: bool


BOTH_EDGES = Edges(True, True)


def trim(grid: Grid, header: Row, request: Request, edges: Edges = BOTH_EDGES) -> Grid:
    """The table alone. In a private fit every row stays, since their number is public."""
    pairs = zip(grid.names, header, strict=True)
    unnamed = [name for name, written in pairs if not written.strip(PADDING)]
    if edges.top:
        grid = _without_spare_columns(grid, unnamed)
    if edges.top and not request.policy.private:
        grid = grid.after(count_subheaders(grid, request))
    if len(grid.names) > 1 and grid.n_rows:
        grid = _without_spare_rows(grid, request, edges)
    if not edges.top:
        return replace(grid, row_names=unnamed)  # those that the first rows kept stay
    return _with_row_names(grid, [name for name in unnamed if name in grid.columns], request)


def _without_spare_rows(grid: Grid, request: Request, edges: Edges) -> Grid:
    blank = blank_rows(grid)
    remarks = _remarks(grid, blank) if edges.bottom else np.zeros_like(blank)
    totals = _totals(grid, ~blank & ~remarks, request) if edges.bottom else {}
    if request.policy.private:
        if totals:
            raise counted_twice(grid.place(max(totals)))
        return grid
    unwanted = _repeated_headers(grid)
    if unwanted.any():
        note("Left out ", unwanted.sum(), " repeat(s) of the header.")
    for row, label in totals.items():
        unwanted[row] = True
        note(f"Left out the row {shown(label)} below the table.")
    if remarks.any():
        first = next(filter(None, _texts(grid, int(remarks.argmax()))))
        note_footer(int(remarks.sum()), first)
    data = np.flatnonzero(~unwanted & ~remarks & ~(blank & edges.bottom))
    unwanted[data[-1] + 1 if len(data) else 0 :] = True
    return grid.without(unwanted)


def counted_twice(place: str) -> InputError:
    return InputError(
        f"{place} is a row of totals, in which each person would count a second time. "
        "Remove it before a private fit."
    )


def note_footer(n_lines: int, first: str) -> None:
    note("Left out ", n_lines, f" line(s) of notes below the table, from {shown(first)} on.")


def blank_rows(grid: Grid) -> Mask:
    blank = np.ones(grid.n_rows, dtype=bool)
    for cells in grid.columns.values():
        blank &= _is_empty(cells)
        if not blank.any():
            break
    return blank


def _is_empty(cells: Cells) -> Mask:
    return ~as_mask(pc.not_equal(cells.trimmed, ""))


def _without_spare_columns(grid: Grid, unnamed: list[str]) -> Grid:
    """Drop columns with neither a name nor a value, as a separator at each line's end leaves."""
    spare = {name for name in unnamed if _is_empty(grid.columns[name]).all()}
    columns = {name: cells for name, cells in grid.columns.items() if name not in spare}
    return replace(grid, names=list(columns), columns=columns)


def _with_row_names(grid: Grid, unnamed: list[str], request: Request) -> Grid:
    """Mark the first columns if they have no name and tell the rows apart, as an index does."""
    index: list[str] = []
    if request.wanted is None and len(unnamed) < len(grid.names):
        asked = set(map(fold, [*request.hints, *(request.drop or ())]))
        first = takewhile(unnamed.__contains__, grid.names)
        index = [name for name in first if name not in asked and _is_index(grid.columns[name])]
    if index:
        note(
            f"Left out {listed(index)}, which has no name and numbers or names the rows. "
            "To use it, give it a name."
        )
    if others := [name for name in unnamed if name not in index]:
        note(f"Named the columns that have no name by their position: {listed(others)}.")
    return replace(grid, row_names=index)


def _is_index(cells: Cells) -> bool:
    if len(cells.values) > 1 and not cells.text_at(len(cells.values) - 1):  # a row of totals
        cells = Cells(cells.values[:-1])
    distinct = cells.distinct
    if distinct.missing.any():
        return False
    all_differ = len(distinct.texts) == len(distinct.codes)
    if not matches(distinct.texts, r"\d{1,18}").all():
        return all_differ and cells.plain is None
    # Frames that were joined count from the start again.
    steps = np.diff(np.asarray(distinct.texts.cast(pa.int64()))[distinct.codes])
    return all_differ or bool(np.mean(steps == 1) > 2 / 3)


def _texts(grid: Grid, row: int) -> Iterator[str]:
    return (cells.text_at(row) for cells in grid.columns.values())


def _remarks(grid: Grid, blank: Mask) -> Mask:
    """The last rows that have one cell, from the first on that cannot be a row with gaps."""
    lone, end = [], 0
    for row in map(int, np.flatnonzero(~blank)[: -_MOST_REMARKS - 1 : -1]):
        filled = list(islice(((at, text) for at, text in enumerate(_texts(grid, row)) if text), 2))
        if len(filled) > 1:
            end = row + 1
            break
        lone.append((row, *filled[0]))
    remarks = np.zeros_like(blank)
    for row, at, text in reversed(lone):
        column = grid.columns[grid.names[at]].trimmed
        above = list(filter(None, column[max(end - 100, 0) : end].to_pylist()))
        if REMARK.match(text) or (at == 0 and above and _stands_out(text, above, blank[row - 1])):
            remarks[row:] = ~blank[row:]
            break
    return remarks


def _stands_out(text: str, above: list[str], follows_gap: bool) -> bool:
    if text in above or text.lower() in MISSING or is_figure(text):
        return False
    is_word_below_figures = text[0].isalpha() and 2 * sum(map(is_figure, above)) > len(above)
    is_prose = len(text.split()) > 1 + max(len(cell.split()) for cell in above)
    return bool(follows_gap or is_word_below_figures or is_prose)


def _totals(grid: Grid, is_row: Mask, request: Request) -> dict[int, str]:
    """The last rows that say they are totals, each with its label."""
    totals = {}
    for row in map(int, np.flatnonzero(is_row)[:-11:-1]):
        filled = (
            (name, text) for name, text in zip(grid.names, _texts(grid, row), strict=True) if text
        )
        column, label = next(filled)
        if not _TOTAL.fullmatch(label) or _is_category(label, column, grid, request):
            break
        if not all(
            is_figure(text) or text.lower() in MISSING or text == label for _, text in filled
        ):
            break
        totals[row] = label
    return totals


def _is_category(label: str, column: str, grid: Grid, request: Request) -> bool:
    # "Average" is a common rating, and a few rows to predict need not show it twice.
    known = zip(locate(request.categories, grid.names), request.categories.values(), strict=True)
    if fold(label) in map(fold, dict(known).get(grid.names.index(column), ())):
        return True
    return bool(pc.sum(pc.equal(grid.columns[column].trimmed, label)).as_py() > 1)


def _repeated_headers(grid: Grid) -> Mask:
    """As joining two files leaves."""
    repeats = np.ones(grid.n_rows, dtype=bool)
    for name, cells in grid.columns.items():
        repeats &= as_mask(pc.equal(cells.trimmed, name))
        if not repeats.any():
            break
    return repeats
