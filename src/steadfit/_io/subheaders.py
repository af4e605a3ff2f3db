"""Rows between the header and the data that describe the columns: units, labels, questions."""

import re

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.codes import Codes, without_codes
from steadfit._data.grammar.numbers import UNIT
from steadfit._data.grammar.spelling import MISSING, PADDING, shown
from steadfit._io.grid import Grid
from steadfit._io.header import SUBHEADER_ROWS
from steadfit._io.options import Request
from steadfit._names import fold
from steadfit._notes import note

_ROWS_BELOW = 30
_UNIT = re.compile(
    rf"{UNIT}|\[.+\]|\(\D.*\)|\S*[/°µμ²³^]\S*|units?|s|-{{3,}}|mmHg|[hkM]?Pa|bpm|pp[mb]|deg ?[CF]?",
    re.IGNORECASE,
)
# What starts as a number does, but not 1/s, 10^9/L, a range or code such as 0-10, or a sentence.
_AMOUNT = re.compile(
    r"(?!\W?10*([\^*]\d+)?/\D|\W?\d+ ?[-–=] ?\w+\W?$|\d+[sdn]$|(\S+ ){4})\W{0,3}([A-Z]{3} )?\d"
)


def count_subheaders(grid: Grid, request: Request) -> int:
    """How many of the first rows to leave out."""
    count, example = 0, ""
    first = next(iter(grid.columns.values()))
    for row, text in enumerate(_texts(first, 0, SUBHEADER_ROWS)):
        if text.startswith('{"ImportId"'):  # Qualtrics ends its questions with this row
            count, example = row + 1, first.text_at(0)
    for row in range(count, min(SUBHEADER_ROWS, grid.n_rows - 1)):
        if word := _description(grid, row, request):
            count, example = row + 1, example or word
        elif any(cells.text_at(row) for cells in grid.columns.values()):
            break
    if count:
        rows = "row" if count == 1 else f"{count} rows"
        note(f"Left out the {rows} of units or labels below the header, such as {shown(example)}.")
    return count


def _description(grid: Grid, row: int, request: Request) -> str | None:
    """A word of a row that has words where numbers follow, and no cell that recurs below."""
    words, beside_categories, gaps = [], [], set()
    known = {fold(label) for labels in request.categories.values() for label in labels}
    codes = request.codes_of(grid.names)
    for name, cells in grid.columns.items():
        text, *below = _texts(cells, row, _ROWS_BELOW, codes.get(name, ()))
        below = [cell for cell in below if cell.lower() not in MISSING]
        heads_numbers = 2 * sum(bool(_AMOUNT.match(cell)) for cell in below) > len(below)
        if text.lower() in MISSING and not text.startswith("---"):
            gaps.add((text, heads_numbers))
        elif text != "1" and (text in below or fold(text) in known or _AMOUNT.match(text)):
            return None
        elif heads_numbers:
            words.append(text)
        else:
            beside_categories.append(len(set(below)) < len(below))
    # The unit of a plain number is 1, or a dash if other cells are empty.
    if not (words or beside_categories) and {text for text, _ in gaps} == {"", "-"}:
        return "-" if ("-", True) in gaps else None
    named = [word for word in words if word != "1"]
    if len(named) > 1 or (named and named == words and _UNIT.fullmatch(named[0])):
        return named[0]
    # One word may be a slip, and to leave its row out would shift each prediction by a row.
    alone = request.wanted is None and not request.by_position and len(grid.names) > 1
    return named[0] if named and named == words and alone and all(beside_categories) else None


def _texts(cells: Cells, row: int, count: int, codes: Codes = ()) -> list[str]:
    values = without_codes(Cells(cells.values.slice(row, count)), codes).values
    return [(text or "").strip(PADDING) for text in values.to_pylist()]
