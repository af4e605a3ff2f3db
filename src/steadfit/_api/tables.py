"""From a table's file to the pieces that the estimators take."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from steadfit._api.roles import Roles, find_column
from steadfit._data.columns import Column, Text
from steadfit._data.inputs import expected_years
from steadfit._data.pieces import Piece, Pieces, StreamedPieces, as_pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema_template import template
from steadfit._io import ReadOptions, Request, TableStream, open_table
from steadfit._model.model import Model
from steadfit._model.task import Classes
from steadfit._names import lacking, locate
from steadfit.exceptions import InputError

CONNECT_SECONDS = 10


def find_target(name: str, option: str, names: Sequence[str], drop: Sequence[str]) -> str:
    target = find_column(name, option, names)
    if names.index(target) in locate(drop, names):
        raise InputError(f"{target!r} is the target, so it cannot be dropped.")
    return target


def kinds_of(columns: Sequence[Column]) -> dict[str, Any]:
    return {column.name: column.holds for column in columns if column.features}


def categories_of(columns: Sequence[Column]) -> dict[str, list[str]]:
    texts = (column for column in columns if isinstance(column, Text))
    return {column.name: list(filter(None, column.categories)) for column in texts}


def require_columns(batches: TableStream, names: Sequence[str], data: str) -> None:
    if absent := [name for name in names if name not in batches.first.column_names]:
        raise InputError(f"{data!r} {lacking(absent, names, batches.names)}")


def open_for(
    model: Model,
    data: str,
    reading: ReadOptions,
    roles: Roles,
    *,
    keep_rest: bool = False,
) -> TableStream:
    """Open a table with the model's own column types, and with the columns of `roles`."""
    kinds = kinds_of(model.encoding.columns)
    numeric = not isinstance(model.task, Classes) or model.task.labels.dtype.kind in "iuf"
    labels = roles.hints("number" if numeric else "class")
    request = Request(reading, row_for_row=not roles.target)
    if not kinds:  # fitted on an array: every column without a role counts, in order
        return open_table(data, replace(request, hints=labels, by_position=True))
    known = categories_of(model.encoding.columns)
    if roles.target and model.task.names:
        known[roles.target] = model.task.names
    codes = dict(model.encoding.missing_codes)
    if roles.target and (own := codes.pop(model.target or "", None)) is not None:
        codes[roles.target] = own
    request = replace(request, wanted=kinds | labels, keep_rest=keep_rest, categories=known)
    request = replace(request, codes=codes, years=expected_years(model.encoding.columns))
    batches = open_table(data, request)
    require_columns(batches, list(kinds | labels), data)
    return batches


def blank_schema(data: str, reading: ReadOptions) -> str:
    """A schema to fill in, which says nothing of the table but its columns' names and kinds."""
    table = open_table(data, Request(reading, policy=PRIVATE)).first
    ranged = pa.types.is_floating, pa.types.is_timestamp
    return template(
        {field.name: any(test(field.type) for test in ranged) for field in table.schema}
    )


def labelled_pieces(model: Model, data: str, reading: ReadOptions, roles: Roles) -> Pieces:
    return pieces_of(open_for(model, data, reading, roles), roles)


def pieces_of(batches: TableStream, roles: Roles) -> Pieces:
    first = roles.piece(0, batches.first)
    if not batches.parts:
        return as_pieces(**first.parts)
    return StreamedPieces(first, lambda: (roles.piece(*each) for each in enumerate(batches)))


@contextmanager
def placed(batches: TableStream, roles: Roles, scheduler: str | None) -> Iterator[Pieces]:
    """The pieces, here or on the workers of a Dask scheduler, which read the file themselves."""
    if scheduler is None:
        yield pieces_of(batches, roles)
        return
    try:
        from distributed import Client, KilledWorker

        from steadfit._data.pieces.cluster import ClusterPieces
    except ImportError:
        raise InputError('--scheduler needs Dask. In a clone, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Check the address."
        ) from None
    parts: Sequence[Callable[[], Iterator[pa.Table]]] = batches.parts or [
        partial(iter, [batches.first])
    ]
    with client:
        try:
            yield ClusterPieces.loaded_by(
                [partial(_load, roles, *each) for each in enumerate(parts)]
            )
        except KilledWorker:
            raise InputError("Workers keep dying on this table. Give them more memory.") from None


def _load(roles: Roles, number: int, part: Callable[[], Iterator[pa.Table]]) -> Piece:
    return roles.piece(number, pa.concat_tables(part()))
