"""A sheet's merged cells, whose value is stored once and holds for the whole range."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias
from xml.etree import ElementTree

# The first and the last cell, each as its row and its column, from 0.
Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
Rows: TypeAlias = list[list[Any]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_used(cells: Sequence[Any]) -> bool:
    return any(cell is not None for cell in cells)


def fill_down(rows: Rows, ranges: Sequence[Range]) -> None:
    """A row with nothing of its own stays empty, or a record two rows high would count twice."""
    own = list(map(is_used, rows)) if ranges else []
    for (top, left), (bottom, _) in ranges:
        for at in range(top + 1, min(bottom + 1, len(rows))):
            if own[at] and left < len(rows[at]):
                rows[at][left] = rows[top][left]


def fill_across(rows: Rows, ranges: Sequence[Range], header: Sequence[str]) -> None:
    """Only under names. A row with nothing else is a heading or a remark, and stays one cell."""
    for (top, left), (bottom, right) in ranges:
        named = [at for at in range(left + 1, min(right + 1, len(header))) if header[at]]
        for row in rows[top : bottom + 1] if named else ():
            if is_used(row[:left] + row[right + 1 :]):
                for at in named:
                    row[at] = row[left]


def open_document_ranges(content: bytes, sheet: str) -> Iterator[Range]:
    """From the XML, since calamine gives the ranges of Excel's formats only."""

    def count(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    is_chosen, top = False, 0
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            is_chosen, top = element.get(f"{_TABLE}name") == sheet, 0
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            left = 0
            for cell in element if is_chosen else ():
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    yield (top, left), (top + height - 1, left + width - 1)
                left += count(cell, "columns-repeated")
            top += count(element, "rows-repeated")
            element.clear()
