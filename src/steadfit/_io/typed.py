"""From a grid of cells to the typed columns that were asked for."""

import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar.decide import Readings
from steadfit._data.grammar.origin import Origin
from steadfit._data.grammar.read import Hint, read_columns
from steadfit._io.formulas import unguard
from steadfit._io.grid import Grid
from steadfit._io.header import is_figure, select
from steadfit._io.options import Request
from steadfit._names import by_name, listed, spread
from steadfit._notes import note
from steadfit.exceptions import InputError


def typed(
    grid: Grid, request: Request, earlier: Readings | None = None
) -> tuple[pa.Table, Readings]:
    """The columns asked for, and how they were read. A later batch follows the `earlier` one."""
    chosen = select(grid.names, request)
    if request.wanted is None:
        unread = set(grid.row_names).difference(earlier or ())
        chosen = {name: in_file for name, in_file in chosen.items() if name not in unread}
    if earlier is not None:
        chosen = _same_columns(chosen, earlier, grid)
    if not chosen:
        return pa.table({"rows": pa.nulls(grid.n_rows)}).select([]), {}
    found = {name: grid.columns[in_file] for name, in_file in chosen.items()}
    table, readings = read_columns(
        found, _asked([*found], request), _origin(grid, request, [*found]), earlier
    )
    if not any(reading.kind == "text" for reading in readings.values()):
        return table, readings
    columns, asked = [], _asked([*found], request)
    for (name, cells), values in zip(found.items(), table.columns, strict=True):
        is_class = asked[name] in ("class", "label")
        if values.type == pa.string() and request.keep_padding and not is_class:
            values = pc.if_else(values.is_valid(), cells.as_text.values, values)
        columns.append(unguard(values) if values.type == pa.string() else values)
    return pa.Table.from_arrays(columns, schema=table.schema), readings


def _origin(grid: Grid, request: Request, names: list[str]) -> Origin:
    def could_be_header(row: int) -> bool:
        return row < 3 and not any(is_figure(cells.text_at(row)) for cells in grid.columns.values())

    return Origin(
        request.policy,
        is_file=True,
        place=grid.place,
        could_be_header=could_be_header,
        can_drop=request.drop is not None,
        option=request.options.spelt,
        separator=grid.separator,
        decimal=request.options.decimal,
        date_order=request.options.date_order,
        codes=request.codes_of(names),
        years=by_name(request.years, names),
    )


def _same_columns(chosen: dict[str, str], earlier: Readings, grid: Grid) -> dict[str, str]:
    if absent := [name for name in earlier if name not in chosen]:
        raise InputError(f"It lacks {listed(absent)}, which the first file has. Add or drop it.")
    extra = [name for name in chosen if name not in earlier]
    if filled := [
        name for name in extra if grid.columns[chosen[name]].values.null_count < grid.n_rows
    ]:
        note(f"Left out {listed(filled)}, which the first file or batch lacks.")
    return {name: chosen[name] for name in earlier}


def _asked(names: list[str], request: Request) -> dict[str, Hint | None]:
    wanted = request.wanted and spread(request.wanted, names)
    asked = {name: None if wanted is None else wanted.get(name, "text") for name in names}
    return asked | by_name(request.hints, names)
