"""CSV, TSV and their relatives, to a grid of text."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.spelling import PADDING, counted
from steadfit._data.policy import Policy
from steadfit._io import limits, margins
from steadfit._io.dialect import Dialect, find_dialect
from steadfit._io.grid import Grid
from steadfit._io.header import is_blank, is_figure, name_columns
from steadfit._io.options import Request
from steadfit._io.records import (
    Record,
    blocks,
    contains,
    count_byte,
    is_well_quoted,
    read_records,
)
from steadfit._io.source import Content, encoding_of, to_utf8
from steadfit._io.splitting import check_split, may_hold_rows, mixes_line_ends
from steadfit._notes import note
from steadfit.exceptions import InputError

_BLOCK_BYTES = 1 << 21
_COMMENT = re.compile(r"#(\s|$)")
_RULE = re.compile(r"[-=+|:\s]{3,}")  # as databases draw below the header


def read_delimited(content: Content, request: Request) -> Grid:
    content = to_utf8(content, encoding_of(content, request), request)
    return read_body(content, find_dialect(content, request), request)


def read_body(
    content: Content,
    dialect: Dialect,
    request: Request,
    edges: margins.Edges = margins.BOTH_EDGES,
) -> Grid:
    """The rows of UTF-8 text: a whole file, or a fragment of one."""
    names = name_columns(dialect.header, request)
    columns = _parse_regular(content, dialect, request.policy)
    if columns is None:
        columns = _parse_irregular(content, dialect, request, edges)
    if len(names) == 1 and not request.policy.private and _ends_in_empty_lines(content):
        note('Left out the empty lines at the end. A last cell that is empty is written "".')

    def place(row: int) -> str:
        records = _data_records(content, dialect, request.policy)
        return f"Line {next(islice(records, row, None)).line}"

    cells = dict(zip(names, map(Cells, columns), strict=True))
    grid = Grid(names, cells, len(columns[0]), place, separator=dialect.separator)
    return margins.trim(grid, dialect.header, request, edges)


def _parse_regular(
    content: Content, dialect: Dialect, policy: Policy
) -> list[pa.ChunkedArray] | None:
    """Arrow's parser, or None for a file that it would refuse or read in its own way."""
    separator, width = dialect.separator, len(dialect.header)
    body = pa.py_buffer(content)[: _end_of_text(content)][dialect.body_start :]
    quoted = content.find(b'"', dialect.body_start) >= 0
    if (
        separator == " "
        or body[:3].to_pybytes() == codecs.BOM_UTF8
        or (quoted and _quotes_after_padding(body, separator))
        or (
            dialect.has_comments
            and content.find(b"#", dialect.body_start) >= 0
            and contains(body, r"(^|[\r\n])#(\s|$)")
        )
        or (policy.private and mixes_line_ends(body, dialect))
        or (policy.private and width == 1 and _ends_in_empty_lines(content))
    ):
        return None
    table = _parse_with_arrow(body, separator, width, multiline=False)
    if quoted and not (table is not None and _one_row_a_line(table, body)):
        # Arrow lets a quote that is never closed swallow the lines below it.
        if not is_well_quoted(body, separator):
            return None
        table = _parse_with_arrow(body, separator, width, multiline=True)
        if policy.private and table is not None and may_hold_rows(table, separator):
            return None
    return None if table is None else table.columns


def _parse_with_arrow(
    body: pa.Buffer, separator: str, width: int, *, multiline: bool
) -> pa.Table | None:
    """Allowing for line breaks inside cells takes a further pass, on one thread."""
    keys = list(map(str, range(width)))
    try:
        return pa.csv.read_csv(
            pa.BufferReader(body),
            # Each block adds a chunk to every column, so wide files get larger blocks.
            pa.csv.ReadOptions(column_names=keys, block_size=max(_BLOCK_BYTES, 4096 * width)),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=width > 1
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _end_of_text(content: Content) -> int:
    """The offset at which the line breaks that end the file begin."""
    end = len(content)
    while end and content[end - 1] in b"\r\n":
        end -= 1
    return end


def _ends_in_empty_lines(content: Content) -> bool:
    return len(content[_end_of_text(content) :].splitlines()) > 1


def _quotes_after_padding(body: pa.Buffer, separator: str) -> bool:
    """Whether a cell opens with spaces and a quote, which Arrow would take for plain text."""
    pairs = ((block[:-1] == ord(" ")) & (block[1:] == ord('"')) for block in blocks(body, 1))
    return any(map(np.any, pairs)) and contains(body, rf'(^|[\x{ord(separator):02x}\r\n]) +"')


def _one_row_a_line(table: pa.Table, body: pa.Buffer) -> bool:
    return bool(0 < count_byte(body, b"\n") == table.num_rows - 1)


def _parse_irregular(
    content: Content, dialect: Dialect, request: Request, edges: margins.Edges
) -> list[pa.ChunkedArray]:
    width, policy = len(dialect.header), request.policy
    records = _data_records(content, dialect, policy)
    if edges.bottom and width > 1 and not policy.private:
        records = _above_footer(records, width)
    rows = _rows_of_equal_width(records, content, dialect, request)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, max(limits.CELLS_AT_ONCE // width, 200))):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array([cell or None for cell in cells], pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _data_records(content: Content, dialect: Dialect, policy: Policy) -> Iterator[Record]:
    """One record for each row of the grid.

    An empty line is no row, except inside a file of one column, where it is an empty cell.
    """
    empty_lines: list[Record] = []
    n_asides = 0
    separator, start = dialect.separator, dialect.body_start
    check = not is_well_quoted(pa.py_buffer(content)[start:], separator)
    for record in read_records(content, separator, start, dialect.body_line, check=check):
        fields = record.fields
        if len(dialect.header) > 1:
            if not policy.private and _is_aside(record, dialect):
                n_asides += 1
            elif len(fields) > 1 or record.last_line.strip(PADDING) not in ("", "```"):
                yield record
        elif fields or policy.private:  # where the last cell must not decide the number of rows
            yield from empty_lines
            empty_lines.clear()
            yield record
        else:
            empty_lines.append(record)
    if n_asides:
        note("Left out ", n_asides, " line(s) of comments, units or dashes below the header.")


def _is_aside(record: Record, dialect: Dialect) -> bool:
    fields, text = record.fields, record.last_line
    if len(fields) == len(dialect.header) or not fields:
        return dialect.has_comments and bool(_COMMENT.match(text))
    # Between spaces, a column without a unit leaves no cell.
    is_first = dialect.separator == " " and record.line == dialect.body_line
    is_units = is_first and len(fields) < len(dialect.header) and not any(map(is_figure, fields))
    return bool(is_units or _COMMENT.match(text) or _RULE.fullmatch(text.strip()))


def _above_footer(records: Iterator[Record], width: int) -> Iterator[Record]:
    """Without the lines of text that follow the last full row. Their commas part no cells."""
    footer: list[Record] = []
    has_rows = False
    for record in records:
        fields = record.fields
        is_short_or_long = len(fields) != width and not is_blank(fields)
        if footer:
            is_text = is_blank(fields) or (is_short_or_long and sum(map(is_figure, fields)) < 2)
        else:
            is_lone = len(fields) == 1 and not is_figure(fields[0])
            is_text = is_short_or_long and (is_lone or bool(margins.REMARK.match(record.last_line)))
        if has_rows and is_text:
            footer.append(record)
        else:
            yield from footer
            footer.clear()
            has_rows = True
            yield record
    if footer:
        margins.note_footer(len(footer), footer[0].fields[0])


def _rows_of_equal_width(
    records: Iterator[Record], content: Content, dialect: Dialect, request: Request
) -> Iterator[list[str]]:
    width, policy = len(dialect.header), request.policy
    named = max(at for at, name in enumerate(dialect.header, start=1) if not is_blank([name]))
    n_ragged = n_exact = n_open = 0
    long: Record | None = None
    for record in records:
        fields = record.fields
        if len(fields) != width and margins.REMARK.match(record.last_line) and not policy.private:
            fields = [dialect.separator.join(fields)]
        is_ragged = len(fields) != width and not _lacks_only_blanks(fields, named, width)
        if policy.private:
            check_split(record, content, dialect, is_ragged)
        if len(fields) == width:
            n_exact += 1
            n_open += is_blank(fields[-1:])
            yield fields
        elif not is_ragged:
            long = long or (record if len(fields) > width and not is_blank(fields) else None)
            yield (fields + [""] * width)[:width]
        elif policy.private:
            n_ragged += 1
            yield [""] * width
        else:
            raise _wrong_width(record, dialect, request)
    # A separator in an unquoted cell may have pushed an empty last cell there, unless many rows
    # show that the last cell is never empty.
    if long and n_exact and named == width and (n_open or n_exact < 20) and not policy.private:
        raise _wrong_width(long, dialect, request)
    if n_ragged:
        note("Read ", n_ragged, " row(s) with too few or too many cells as empty.", unread=True)


def _wrong_width(record: Record, dialect: Dialect, request: Request) -> InputError:
    spelt = request.options.spelt
    return InputError(
        f"Line {record.line} has {counted(len(record.fields), 'cell')}, but the header has "
        f"{len(dialect.header):,}. Correct the line, quote cells that hold {dialect.separator!r}, "
        f"or pass {spelt('separator')} or {spelt('header_row')}."
    )


def _lacks_only_blanks(fields: list[str], named: int, width: int) -> bool:
    """Whether a row of the wrong width can be cut or padded with no doubt about its cells."""
    if len(fields) == 1 and margins.REMARK.match(fields[0]):
        return True
    return is_blank(fields) or (len(fields) >= named and is_blank(fields[width:]))
