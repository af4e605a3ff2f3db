"""The separator of a text file, from its first lines."""

import re
from collections.abc import Callable, Iterator, Sequence

from steadfit._io.header import HEAD_ROWS, is_blank, is_comment, is_figure, rows_naming, usual_width
from steadfit._io.options import Request
from steadfit._io.records import Record, read_records
from steadfit._io.source import Content
from steadfit.exceptions import InputError

NO_SEPARATOR = "\x1f"  # for a file of one column, in which 2,5 is one cell
_SEPARATORS = [",", ";", "\t", "|", NO_SEPARATOR]
_ANY_SEPARATOR = re.compile(r"[,;\t|]")
_QUOTED_NAMES = re.compile(r'"[^"]*"( +"[^"]*")+\s*')  # as R writes them
_HEAD_BYTES = 200_000
_TIE_BREAK = 1e-3  # a row that splits untidily still beats one that does not split


def read_head(content: Content, start: int, line: int, separator: str) -> Iterator[Record]:
    """The first records that are not blank. Comments come on top of their number."""
    count = 0
    for record in read_records(content, separator, start, line, check=False):
        if not is_blank(record.fields):
            count += not is_comment(record.fields)
            yield record
        # Very wide rows still give a few records; a long run of blank ones ends the search.
        enough = count > 5 or record.line - line > HEAD_ROWS
        if count == HEAD_ROWS or (enough and record.end - start > _HEAD_BYTES):
            return


def choose_separator(head_by: Callable[[str], list[Record]], request: Request) -> str:
    """Spaces come last, since they part the words of any title."""
    rows = {mark: [record.fields for record in head_by(mark)] for mark in _SEPARATORS}
    if blank := [mark for mark in rows if not rows[mark]]:
        return blank[0]
    naming = [
        (head_by(mark)[index].line, -len(rows[mark][index]), rank, mark)
        for rank, mark in enumerate(rows)
        if (index := next(rows_naming(rows[mark], request.wanted), None)) is not None
    ]
    if naming:
        return min(naming)[-1]
    if request.header_decides or request.options.header_row:
        best = max(rows, key=lambda mark: len(rows[mark][0]))
    else:
        best = _most_regular({mark: _plain(rows[mark]) for mark in rows})
    plain = _plain(rows[best])
    n_split = 0 if best == NO_SEPARATOR else sum(len(row) > 1 for row in plain)
    is_spaced = _QUOTED_NAMES.fullmatch(head_by(best)[0].last_line) or (
        2 * n_split < len(plain)
        and _count_spaced([record.fields for record in head_by(" ")], request) > 2 * n_split
    )
    if not is_spaced:
        return best
    if request.header_decides:
        option = request.options.spelt("separator", "space")
        raise InputError(f"Its columns seem to be parted by spaces. If so, pass {option}.")
    return " "


def _plain(rows: list[list[str]]) -> list[list[str]]:
    return [row for row in rows if not is_comment(row)] or rows


def _most_regular(rows: dict[str, list[list[str]]]) -> str:
    best = max(rows, key=lambda mark: _regularity(rows[mark]))
    wide = next((row for row in rows[best] if len(row) > 1), None)
    # A name above 2,5 and 3,5 is one column, not a title above a table with no header.
    if wide is None or (len(rows[best][0]) == 1 and all(map(is_figure, wide))):
        return NO_SEPARATOR
    return best


def _regularity(rows: list[list[str]]) -> float:
    """How many rows have the usual width, each counted by its share of cleanly split cells."""
    width = usual_width(rows)
    samples = [row[:50] for row in rows if len(row) == width > 1]
    return sum(sum(map(_is_one_value, cells)) / len(cells) + _TIE_BREAK for cells in samples)


def _is_one_value(cell: str) -> bool:
    return not _ANY_SEPARATOR.search(cell) or is_figure(cell)


def _count_spaced(rows: Sequence[list[str]], request: Request) -> int:
    """How many rows show a table parted by spaces, and not one column of 70 kg or New York."""
    if len(request.wanted or ()) > 1 and any(True for _ in rows_naming(rows, request.wanted)):
        return len(rows)
    width = usual_width(_plain(list(rows)))
    headers = [row for row in rows if max(width - 1, 2) <= len(row) <= width]
    if all(any(map(is_figure, row)) for row in headers):
        return 0
    is_named = any(name in row for name in request.hints for row in headers)
    return sum(len(row) == width and sum(map(is_figure, row)) + is_named > 1 for row in rows)
