"""A table's file, opened for a private release."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from steadfit._api.fit_options import FitOptions
from steadfit._api.roles import Roles, find_column
from steadfit._api.tables import categories_of, kinds_of, placed, require_columns
from steadfit._api.vetting import vet
from steadfit._data.grammar.codes import combined
from steadfit._data.inputs import expected_years
from steadfit._data.pieces import Pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import Schema, stated_codes
from steadfit._fitting.persons import may_name_persons
from steadfit._fitting.study import Vetting, unremarked
from steadfit._fitting.subgroup import Condition, stated_value
from steadfit._io import Request, open_table
from steadfit._names import by_name, locate, spread
from steadfit.exceptions import InputError


def public_schema(options: FitOptions, *named: str | None) -> Schema:
    """As the options amend it. A `named` column that a pattern covers gets an entry of its own."""
    if options.schema is None:
        raise InputError(
            "A private fit needs public bounds and categories, which must not be read off the "
            "rows. Run `steadfit schema DATA -o schema.toml`, fill it in, and pass it as --schema."
        )
    schema = Schema.read(options.schema)
    columns = spread(schema.columns, list(filter(None, named))) | dict(schema.columns)
    if everywhere := options.reading.missing:  # so that the model remembers them
        columns = {
            name: structs.replace(facts, missing_codes=combined(everywhere, facts.missing_codes))
            for name, facts in columns.items()
        }
    return replace(schema, columns=columns, unit=options.unit or schema.unit)


@contextmanager
def opened(
    options: FitOptions, schema: Schema, roles: Roles
) -> Iterator[tuple[Pieces, dict[str, Any], Vetting]]:
    """The rows, the arguments `schema` and `where` for them, and what may still refuse them."""
    where = _where(options.where, schema)
    stated = by_name(schema.columns, list(where))
    needed = [Condition.of(name, where[name], stated.get(name)).column for name in where]
    listed = dict(zip(options.drop, locate(options.drop, list(schema.columns)), strict=True))
    schema = _without(schema, options.drop)
    columns = [*needed, *(facts.column(name) for name, facts in schema.columns.items())]
    kinds: dict[str, Any] = kinds_of(columns) | ({schema.unit: "text"} if schema.unit else {})
    kept = by_name(dict.fromkeys([*where, schema.unit or ""]), options.drop)
    request = Request(
        options.reading,
        kinds,
        drop=[name for name in options.drop if name not in kept] or None,
        policy=PRIVATE,
        also=None if schema.unit else partial(may_name_persons, dropped=options.drop),
        categories=categories_of(columns),
        codes=stated_codes(Schema(stated | dict(schema.columns)), [*kinds]),
        years=expected_years(columns),
    )
    with ExitStack() as stack:
        with unremarked() as notes:
            batches = open_table(options.data, request)
            for name in (name for name, at in listed.items() if at is None):
                find_column(name, "--drop", batches.names)
            names = [name for name in batches.first.column_names if name != schema.unit]
            schema = _without(replace(schema, columns=spread(schema.columns, names)), options.drop)
            wanted = [*schema.columns, *where, *filter(None, [schema.unit])]
            require_columns(batches, wanted, options.data)
            pieces = stack.enter_context(placed(batches, roles, options.scheduler))
        settings = {"schema": schema, "where": where or None}
        yield pieces, settings, partial(vet, pieces, schema, notes)


def _without(schema: Schema, drop: Sequence[str]) -> Schema:
    dropped = by_name(dict.fromkeys(drop), list(schema.columns))
    return replace(schema, columns={k: v for k, v in schema.columns.items() if k not in dropped})


def _where(given: Sequence[str], schema: Schema) -> dict[str, Any]:
    """A column that is named several times may have any of the values."""
    where: dict[str, Any] = {}
    for option in given:
        name, _, text = option.partition("=")
        if not (name.strip() and text.strip()):
            raise InputError(f"--where {option!r} is not COL=VALUE or COL=LOW:HIGH.")
        name = name.strip()
        with suppress(InputError):
            name = find_column(name, "--where", [*schema.columns, *where])
        entry = by_name(schema.columns, [name]).get(name)
        ends = tuple(stated_value(end.strip()) if end.strip() else None for end in text.split(":"))
        is_range = len(ends) == 2 and not any(isinstance(end, str) for end in ends)
        is_range &= not (entry and text in map(str, entry.categories or ()))
        if name in where and (is_range or isinstance(where[name], tuple)):
            raise InputError(
                f"Give --where one range for {name!r}, as in 65:80, or several values."
            )
        where[name] = ends if is_range else [*where.get(name, ()), text]
    return where
