"""The separator and the header of a text file, from its first lines."""

import codecs
import re
from dataclasses import dataclass
from functools import cache

from steadfit._io.header import (
    check_is_header,
    check_width,
    find_header,
    is_blank,
    is_comment,
    is_figure,
    rows_naming,
    usual_width,
)
from steadfit._io.options import ReadOptions, Request
from steadfit._io.records import LINE_BREAK, Record, read_records
from steadfit._io.separator import NO_SEPARATOR, choose_separator, read_head
from steadfit._io.source import Content
from steadfit._names import locate
from steadfit._notes import note
from steadfit.exceptions import InputError

_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -~])"?(\r\n?|\n)')  # as Excel reads it


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]
    body_start: int  # the offset of the byte after the header
    body_line: int  # and its line
    ends_in_cr: bool  # whether the header's line ends as on the classic Mac
    has_comments: bool  # above the header, so that a line below it that starts with # is one too


def find_dialect(content: Content, request: Request) -> Dialect:
    options = request.options
    start, line, separator = _opening(content, options)
    head_by = cache(lambda mark: list(read_head(content, start, line, mark)))
    separator = separator or choose_separator(head_by, request)
    if not (head := head_by(separator)):
        first = options.header_row
        raise InputError(f"It is empty{f' from line {first} on' if first else ''}.")
    rows = [record.fields for record in head]
    check_width(len(rows[0]))
    index = 0 if options.header_row else _spaced_header(rows, request) if separator == " " else None
    index = find_header(rows, request) if index is None else index
    header = head[index]
    if index:
        note(
            f"Took the column names from line {header.line}, and left out the lines above. "
            f"{options.spelt('header_row')} names another line."
        )
    if any(LINE_BREAK.search("".join(row).encode()) for row in rows[: index + 1]):
        list(read_records(content[: header.end], separator, start, line))  # checks the quotes
    has_comments = any(map(is_comment, rows[:index]))
    names = _names(header.fields, has_comments, separator, request)
    if len(names) == 1 and not options.separator:
        separator = NO_SEPARATOR
    elif _has_row_names(header, head[index + 1 :], separator, request):
        names = ["", *names]
    check_is_header(names, rows[index + 1 :], header.line, request)
    body_line = line + len(LINE_BREAK.findall(content[start : header.end]))
    ends_in_cr = not re.compile(rb"\r*\n").match(content, header.end - 1)
    return Dialect(separator, names, header.end, body_line, ends_in_cr, has_comments)


def _opening(content: Content, options: ReadOptions) -> tuple[int, int, str | None]:
    """The offset and the line from which to look for a header, and the separator if stated."""
    start, line, separator = offset_of(content, 1), 1, options.delimiter
    if hint := _SEPARATOR_LINE.match(content, start):
        start, line, separator = hint.end(), 2, separator or hint[1].decode()
    if options.header_row is not None:
        start, line = offset_of(content, options.header_row), options.header_row
    if empty_lines := re.compile(rb"[\r\n]+").match(content, start):
        start, line = empty_lines.end(), line + len(empty_lines[0].splitlines())
    return start, line, separator


def offset_of(content: Content, line: int) -> int:
    if line == 1:
        return 3 if content[:3] == codecs.BOM_UTF8 else 0
    for number, line_break in enumerate(LINE_BREAK.finditer(content), start=2):
        if number == line:
            return line_break.end()
    return len(content)


def _spaced_header(rows: list[list[str]], request: Request) -> int | None:
    """Split at spaces, a title such as "y against x" has the wanted names too."""
    naming = list(rows_naming(rows, request.wanted))
    if len(naming) > 1 and request.header_decides:
        option = request.options.spelt("header_row")
        raise InputError(f"More than one line has the columns' names. Choose with {option}.")
    width = usual_width(rows[naming[-1] :]) if naming else 0
    return next((index for index in naming if len(rows[index]) == width), None)


def _names(header: list[str], has_comments: bool, separator: str, request: Request) -> list[str]:
    """Without the # that makes the header a comment, unless it is part of a name: # of rooms."""
    asked = [*(request.wanted or ()), *request.hints, *(request.drop or ())]
    bare = header[0].removeprefix("#")
    as_written, as_bare = locate([header[0], bare], asked)
    if as_written is None and (as_bare is not None or has_comments or separator == " "):
        return [bare, *header[1:]]
    return header


def _has_row_names(header: Record, below: list[Record], separator: str, request: Request) -> bool:
    """Whether each row has one cell more than the header because its name comes first, as in R."""
    rows = [record for record in below if len(record.fields) == len(header.fields) + 1]
    if 2 * len(rows) <= len(below):
        return False
    if request.options.row_names is not None:
        return request.options.row_names
    names = [record.fields[0].strip() for record in rows]
    if len(set(names) - {""}) < len(names):
        return False
    are_numbers, are_words = all(map(str.isdecimal, names)), not any(map(is_figure, names))
    are_quoted = all(record.last_line.lstrip().startswith('"') for record in [header, *rows])
    spelt, otherwise = request.options.spelt, "Otherwise correct the lines"
    if all(is_blank(record.fields[-1:]) for record in rows):  # or each line ends in a separator
        bare_figure = re.compile(rf"{re.escape(separator)}-?\d")
        is_like_r = are_quoted and any(bare_figure.search(record.last_line) for record in rows)
        # A few whole numbers in no order differ by chance.
        could_count = are_numbers and (len(names) > 9 or names == sorted(names, key=float))
        if not (is_like_r or could_count or are_words):
            return False
        is_sure = is_like_r and are_numbers
        otherwise = f"If each row just ends in a separator, pass {spelt('row_names', False)}"
    else:  # or an unquoted cell holds a separator
        is_sure = are_quoted or (separator in " \t" and (are_numbers or are_words))
    if request.header_decides or not is_sure:
        raise InputError(
            f"Line {rows[0].line} has {len(header.fields) + 1:,} cells, but the header has "
            f"{len(header.fields):,}. If the first cells are row names, as R writes them, pass "
            f"{spelt('row_names', True)}. {otherwise}."
        )
    return True
