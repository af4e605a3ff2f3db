"""A table as batches of typed columns, so that one larger than memory can be read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from steadfit import _progress
from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.decide import Readings
from steadfit._io.fragments import Fragment, TextFragment
from steadfit._io.options import Request
from steadfit._io.source import naming
from steadfit._io.totals import Batches, without_totals
from steadfit._io.typed import typed
from steadfit._notes import Notes, collecting, tell
from steadfit._rows.threads import map_ahead

Part = Callable[[], Iterator[pa.Table]]

_MOST_PARTS_AT_ONCE = 3


@dataclass(frozen=True)
class TableStream:
    names: list[str]  # every column in the file, read or not
    first: pa.Table
    # Each can be read anywhere and again. Without any, `first` is the whole table.
    parts: Sequence[Part] = ()
    read_ahead: bool = False  # whether the parts are small enough to hold a few at once

    def __iter__(self) -> Iterator[pa.Table]:
        if not self.parts:
            yield self.first
        for done, part in enumerate(_prefetched(self.parts) if self.read_ahead else self.parts):
            _progress.report("reading", done / len(self.parts))
            yield from (batch for batch in part() if batch.num_rows)


def stream(fragments: Sequence[Fragment], request: Request) -> TableStream:
    """The first batch decides how each column is read. A later cell that does not fit is bad."""
    with collecting() as notes, naming(fragments[0].path):
        grid = next(fragments[0].grids(request))
        first, readings = typed(grid, request)
    if blank := _undecided(first, request):
        with collecting():
            readings = {**readings, **_look_ahead(fragments[1:], request, blank)}
        with collecting() as again, naming(fragments[0].path):
            first, _ = typed(grid, request, readings)
        notes |= again
    parts: list[Part] = [partial(_read, fragment, request, readings) for fragment in fragments]
    whole = partial(_quietly, parts.copy())
    # A row of totals is looked for where tables have one: at the top and at the bottom.
    for at in {0, len(parts) - 1}:
        parts[at] = partial(_read, fragments[at], request, readings, whole, at == len(parts) - 1)
    with collecting() as again, naming(fragments[0].path):
        first = without_totals(first, grid, request, whole, len(parts) == 1)
    notes |= again
    if isinstance(fragments[0], TextFragment):  # which is one batch, and need not be read again
        parts[0] = partial(_repeat, [first], notes)
        return TableStream(grid.names, first, parts, read_ahead=True)
    # Each pass counts for itself, but only this first look gives the reason for a kind.
    tell(Counter(said for said in notes if not said.after))
    return TableStream(grid.names, first, parts)


def _undecided(batch: pa.Table, request: Request) -> set[str]:
    """The columns whose kind is inferred, and that have no value to infer it from."""
    names = batch.column_names if request.wanted is None else []
    return {name for name in names if _is_missing(batch[name])}


def _is_missing(values: pa.ChunkedArray) -> bool:
    if values.type != pa.string():
        return bool(values.null_count == len(values))
    return all(Cells(part).distinct.missing.all() for part in (values[:100], values))


def _look_ahead(fragments: Sequence[Fragment], request: Request, blank: set[str]) -> Readings:
    """How to read the `blank` columns, by the first fragment that has a value for each."""
    found: dict[str, Reading] = {}
    for fragment in fragments:
        with naming(fragment.path):
            grid = next(fragment.grids(request))
            others = [name for name in grid.names if name not in blank]
            batch, readings = typed(replace(grid, row_names=()), replace(request, drop=others))
        found |= {name: readings[name] for name in readings.keys() - _undecided(batch, request)}
        if not (blank := blank - found.keys()):
            break
    return found


def _prefetched(parts: Sequence[Part]) -> Iterator[Part]:
    """The same parts, read a few at once, since some steps of each keep to one thread."""

    def fetch(part: Part) -> Part:
        with collecting() as notes:
            return partial(_repeat, list(part()), notes)

    n_threads = min(pa.cpu_count(), _MOST_PARTS_AT_ONCE)
    threads = ThreadPoolExecutor(n_threads)
    try:
        yield from map_ahead(threads, fetch, parts, n_threads)
    finally:  # no waiting: one of these threads may be collecting this generator as garbage
        threads.shutdown(wait=False, cancel_futures=True)


def _repeat(batches: list[pa.Table], notes: Notes) -> Iterator[pa.Table]:
    tell(notes)
    yield from batches


def _read(
    fragment: Fragment,
    request: Request,
    readings: Readings,
    whole: Batches | None = None,
    last: bool = False,
) -> Iterator[pa.Table]:
    with naming(fragment.path):
        for grid in fragment.grids(request):
            batch = typed(grid, request, readings)[0]
            yield without_totals(batch, grid, request, whole, last) if whole else batch


def _quietly(parts: Sequence[Part]) -> Iterator[pa.Table]:
    for part in parts:
        batches = part()
        while True:
            with collecting():
                batch = next(batches, None)
            if batch is None:
                break
            yield batch
