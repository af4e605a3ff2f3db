"""Excel and OpenDocument workbooks, to a grid of one sheet's cells."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from steadfit._data.grammar.cells import Cells
from steadfit._io import limits, margins, merged
from steadfit._io.grid import Grid
from steadfit._io.header import (
    HEAD_ROWS,
    check_is_header,
    find_header,
    is_blank,
    name_columns,
    rows_naming,
)
from steadfit._io.options import Request
from steadfit._io.source import Content
from steadfit._names import listed, locate
from steadfit._notes import note
from steadfit.exceptions import InputError

_USED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_RECORD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")  # its kind and size


def read_workbook(content: Content, request: Request) -> Grid:
    try:
        if content[:2] == b"PK":
            _check_size(zipfile.ZipFile(io.BytesIO(content)))
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), request)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        ranges = _merged_ranges(sheet, content)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException:  # zipfile has many errors for damage, and calamine may even panic
        raise InputError(
            "This is not a workbook that can be opened: it is damaged, too large, protected by a "
            "password, or another kind of archive, or it has a date far out of range. Unpack it, "
            "or save it again as .xlsx or CSV."
        ) from None
    top, header = _header(rows, ranges, request)
    names = name_columns(header, request)
    ranges = [each for each in ranges if each[0][0] > top]
    merged.fill_down(rows, ranges)
    merged.fill_across(rows, ranges, header)
    # A sheet shows no empty rows at its end, so in a private fit none counts anywhere.
    keeps_empty = not request.policy.private
    kept = [at for at in range(top + 1, len(rows)) if keeps_empty or merged.is_used(rows[at])]
    body = [rows[at] for at in kept]
    columns = {name: _cells([row[at] for row in body]) for at, name in enumerate(names)}
    grid = Grid(names, columns, len(body), lambda row: f"Row {kept[row] + 1}")
    grid = margins.trim(grid, header, request)
    if len(grid.names) == 1 or request.policy.private:
        return grid
    blank = margins.blank_rows(grid)
    if blank.any():
        note("Left out ", blank.sum(), " blank row(s).")
    return grid.without(blank)


def _merged_ranges(sheet: CalamineSheet, content: Content) -> list[merged.Range]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        xml = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
        return list(merged.open_document_ranges(xml, sheet.name)) if b"-spanned" in xml else []


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse, before it is loaded, a workbook that would not fit in memory."""
    size = sum(member.file_size for member in archive.infolist())
    if size > limits.MAX_WORKBOOK_BYTES:
        raise InputError(
            f"It unpacks to {size:,} bytes, and the limit for a workbook is "
            f"{limits.MAX_WORKBOOK_BYTES:,}. Save the sheet as CSV."
        )
    for name in archive.namelist():
        if "worksheets/" in name and name.endswith((".xml", ".bin")) and "binaryIndex" not in name:
            extent = _xml_extent if name.endswith(".xml") else _binary_extent
            width, height = extent(archive.read(name))
            if width * height > limits.MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to column {_letters(width)} and row {height:,}, and the "
                    f"limit is {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it "
                    "as CSV."
                )


def _xml_extent(sheet: bytes) -> tuple[int, int]:
    """By the cells that hold a value, since the size that a sheet states may be wrong."""
    letters, height = set(), 0
    for cell in _USED_CELL.finditer(sheet):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    last = max(letters, key=lambda column: (len(column), column), default=b"")
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last))), height


def _binary_extent(sheet: bytes) -> tuple[int, int]:
    """In .xlsb, record 0 begins with a row's number, and records 2 to 11 with a cell's column."""
    at = row = width = height = 0
    while record := _RECORD.match(sheet, at):
        kind, at = record[1][0], record.end()
        if kind == 0:
            row = int.from_bytes(sheet[at : at + 4], "little")
        elif 2 <= kind <= 11:
            width = max(width, int.from_bytes(sheet[at : at + 4], "little") + 1)
            height = max(height, row + 1)
        at += sum((byte & 127) << 7 * place for place, byte in enumerate(record[2]))
    return width, height


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet:
    option = request.options.spelt("sheet")
    if (asked := request.options.sheet) is not None:
        [position] = locate([asked], book.sheet_names)
        if position is None:
            raise InputError(
                f"It has no sheet {asked!r}. {option} takes {listed(book.sheet_names)}."
            )
        return _load(book, book.sheet_names[position])
    visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
    used = [sheet for name in visible if (sheet := _load(book, name)).height]
    if not used:
        raise InputError("It is empty.")
    sheets = _likeliest(used, request) if len(used) > 1 else used
    if len(sheets) > 1:
        choices = listed([sheet.name for sheet in sheets])
        raise InputError(f"It has tables on the sheets {choices}. Choose one with {option}.")
    if len(used) > 1:
        note(f"Read the sheet {sheets[0].name!r}. {option} names another.")
    return sheets[0]


def _likeliest(sheets: list[CalamineSheet], request: Request) -> list[CalamineSheet]:
    """The sheets with the wanted columns, and of those the ones that are more than notes."""

    def has_names(sheet: CalamineSheet) -> bool:
        head = [list(map(_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)]
        return next(rows_naming(head, request.wanted), None) is not None

    sheets = list(filter(has_names, sheets)) or sheets
    if request.header_decides:
        return sheets
    sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if any(has_names(sheet) for sheet in sheets):
        return sheets
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return [sheet for sheet in sheets if sheet.height * sheet.width > min(largest / 10, 100)]


def _header(
    rows: merged.Rows, ranges: Sequence[merged.Range], request: Request
) -> tuple[int, list[str]]:
    """Its index and its cells. A name may be merged with the cell above it."""
    first = (request.options.header_row or 1) - 1
    used = (at for at in range(first, len(rows)) if not is_blank(list(map(_text, rows[at]))))
    if not (places := list(islice(used, HEAD_ROWS))):
        raise InputError(f"The sheet is empty from row {first + 1} on.")
    filled = [row.copy() for row in rows[: places[-1] + 1]]
    merged.fill_down(filled, ranges)
    head = [list(map(_text, filled[at])) for at in places]
    found = 0 if request.options.header_row else find_header(head, request)
    index = places[found]
    check_is_header(head[found], head[found + 1 :], index + 1, request)
    if found:
        note(
            f"Took the column names from row {index + 1}, and left out the rows above. "
            f"{request.options.spelt('header_row')} names another row."
        )
    return index, head[found]


def _cells(values: list[Any]) -> Cells:
    values = [each.total_seconds() if type(each) is timedelta else each for each in values]
    texts = pa.chunked_array([[_text(value) or None for value in values]], pa.string())
    stored = [float(value) if type(value) in (int, float) else None for value in values]
    return Cells(texts, pa.chunked_array([stored], pa.float64()))


def _text(value: Any) -> str:
    """A cell as a CSV file would hold it. Dates come out in ISO form."""
    if value is None or isinstance(value, CellError):
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).upper()
    return str(value)
