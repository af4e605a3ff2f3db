"""Opening a table: split it into cells, decide what they are, convert them."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from steadfit._io import limits
from steadfit._io.delimited import read_delimited
from steadfit._io.fragments import Fragment, text_fragments
from steadfit._io.options import Keywords, Request
from steadfit._io.parquet import file_fragments, folder_fragments, read_parquet
from steadfit._io.source import format_of, load, mapped, naming
from steadfit._io.streaming import TableStream, stream
from steadfit._io.totals import without_totals
from steadfit._io.typed import typed
from steadfit._io.workbook import read_workbook
from steadfit._names import listed
from steadfit._notes import added_up
from steadfit.exceptions import InputError

_READERS = {"parquet": read_parquet, "workbook": read_workbook, "text": read_delimited}


def open_table(source: str, request: Request) -> TableStream:
    """Open a file, a folder of Parquet files, or standard input if `source` is "-"."""
    with added_up():
        if fragments := _fragments(source, request):
            return stream(fragments, request)
        with naming(source):
            content = load(source)
            grid = _READERS[format_of(content)](content, request)
            return TableStream(grid.names, without_totals(typed(grid, request)[0], grid, request))


def read_table(path: str | os.PathLike[str], **reader_options: Any) -> pa.Table:
    """A file or a folder of Parquet files in memory, with the columns typed as `fit` types them.

    The options are the command's: `separator`, `decimal`, `encoding`, `date_order`, `sheet`,
    `header_row`, `row_names` and `missing`. What the reader decides, it says in warnings.
    """
    known = [option.name for option in fields(Keywords)]
    if unknown := [name for name in reader_options if name not in known]:
        raise InputError(f"read_table has no option {listed(unknown)}. It takes {listed(known)}.")
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    with added_up():
        return pa.concat_tables(open_table(os.fspath(path), Request(Keywords(**reader_options))))


def _fragments(source: str, request: Request) -> Sequence[Fragment]:
    """None for a file that is to be read at once."""
    path = Path(source).absolute()
    if source == "-" or not (path.is_file() or path.is_dir()):
        return []
    if path.is_dir():
        return folder_fragments(path)
    with naming(source):
        content = mapped(path)
        if content[:2] == b"\x1f\x8b":
            return []
        if (kind := format_of(content)) == "parquet":
            return file_fragments(path)
        is_large = kind == "text" and len(content) > limits.WHOLE_TEXT_BYTES
        return text_fragments(path, request) if is_large else []
