"""A Parquet file or a folder of them, to grids of the columns that were asked for."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.infer import infer_kind
from steadfit._io import limits
from steadfit._io.grid import Grid
from steadfit._io.header import name_columns, select
from steadfit._io.options import Request
from steadfit._io.source import Content, mapped, naming
from steadfit._names import fold, listed
from steadfit._notes import note
from steadfit.exceptions import InputError

# pandas and Dask store the row labels of a frame under such a name.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_LOGS = {
    "a Delta Lake": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json",
    "a Hudi": ".hoodie",
    "a Paimon": "snapshot/snapshot-*",
    "a Spark streaming": "_spark_metadata",
}


@dataclass(frozen=True)
class RowGroup:
    path: str
    number: int
    first_row: int
    keys: Mapping[str, str | None] = field(default_factory=dict)  # from folders named key=value
    mixed: Collection[str] = ()  # the folded names of columns that the files store in several types
    labels: Collection[str] = ()  # the keys whose values, taken together, are text

    def grids(self, request: Request) -> Iterator[Grid]:
        with _opened(self.path) as file:
            names, stored = _stored_columns(file, request)
            size, first_row = max(limits.CELLS_AT_ONCE // len(names), 100), self.first_row
            for batch in file.iter_batches(size, [self.number], stored):
                grid = _grid(pa.table(batch), names, request, first_row)
                for key in (key for key in self.keys if key not in names):
                    value = pa.scalar(self.keys[key], pa.string())
                    is_label = key in self.labels and request.wanted is None
                    values = pa.repeat(value, grid.n_rows)
                    grid.columns[key] = Cells(values, kind="text" if is_label else None)
                    grid.names.append(key)
                for name, in_file in select(names, request).items():
                    if (request.wanted or {}).get(name) == "text" and fold(name) in self.mixed:
                        _check_digits(name, grid.columns[in_file].values)
                yield grid
                first_row += batch.num_rows


def read_parquet(content: Content, request: Request) -> Grid:
    with _opened(pa.BufferReader(pa.py_buffer(content))) as file:
        names, stored = _stored_columns(file, request)
        return _grid(file.read(stored), names, request, 0)


def file_fragments(path: Path) -> list[RowGroup]:
    """None for a file that is small enough to read at once."""
    with _opened(str(path)) as file:
        facts = file.metadata
    is_large = facts.num_rows * facts.num_columns > limits.WHOLE_PARQUET_CELLS
    return [RowGroup(str(path), *each) for each in _row_groups(facts) if is_large]


def folder_fragments(folder: Path) -> list[RowGroup]:
    import pyarrow.dataset as ds  # which imports pandas

    with naming(str(folder)):
        _refuse_logged(folder)
        files = sorted(ds.dataset(folder, pa.schema([]), "parquet").files, key=_natural_order)
        kept = [name for name in files if _is_parquet(Path(name))]
    _leave_out(sorted(map(Path, set(files) - set(kept))), list(map(Path, kept)))
    paths = {name: Path(name).relative_to(folder).as_posix() for name in kept}
    # As text: a type inferred from the keys would let one of them change how the others are read.
    keys = re.findall(r"([^/=]+)=[^/]*/", "/".join(paths.values()))
    hive = ds.partitioning(pa.schema(dict.fromkeys(map(unquote, keys), pa.string())), flavor="hive")
    groups, types = [], set()
    written: dict[str, list[str | None]] = defaultdict(list)
    for name, path in paths.items():
        with naming(name), _opened(name) as file:
            values = ds.get_partition_keys(hive.parse(path))
            groups += [(name, *each, values) for each in _row_groups(file.metadata)]
            for key, value in values.items():  # two rows show that a value repeats
                written[key] += [value] * min(file.metadata.num_rows, 2)
            types |= {(fold(column.name), column.type) for column in file.schema_arrow}
    mixed = {name for name, count in Counter(name for name, _ in types).items() if count > 1}
    kinds = {
        key: infer_kind(Cells(pa.array(each, pa.string())))[0] for key, each in written.items()
    }
    labels = {key for key, kind in kinds.items() if kind == "text"}
    return [RowGroup(*group, mixed, labels) for group in groups]


def _leave_out(others: list[Path], kept: list[Path]) -> None:
    """A file that is named like the parts, and is no copy of one, holds some of the rows."""

    def stem(path: Path) -> Path:
        return path.with_name(path.name.partition(".")[0])

    stems = set(map(stem, kept))
    patterns = {re.sub(r"\d+", "0", str(each)) for each in stems}
    for path in others:
        if stem(path) not in stems and re.sub(r"\d+", "0", str(stem(path))) in patterns:
            raise InputError(
                f"{str(path)!r} is named like a part of the table, but is not Parquet. "
                "Convert it, or move it out of the folder."
            )
    if others:
        note(f"Left out what is not Parquet in the folder: {listed([p.name for p in others])}.")


def _refuse_logged(folder: Path) -> None:
    """Such a table keeps files that its log has replaced, or has not yet committed."""
    root = folder
    while "=" in root.name or root.name == "data":  # the folder may be one part of the table
        root = root.parent
    for name, sign in _LOGS.items():
        if any(root.glob(sign)) or any(folder.rglob(sign)):
            raise InputError(
                f"This is {name} table, whose log says which of its files count. "
                "Read it with its own library, and write it as plain Parquet."
            )


def _is_parquet(path: Path) -> bool:
    """By its name too, so that a damaged one is reported."""
    return ".parquet" in path.suffixes or mapped(path)[:4] == b"PAR1"


def _natural_order(name: str) -> list[object]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def _row_groups(facts: pa.parquet.FileMetaData) -> list[tuple[int, int]]:
    """The number and the first row of each group that has rows."""
    sizes = [facts.row_group(number).num_rows for number in range(facts.num_row_groups)]
    starts = list(accumulate(sizes, initial=0))
    return [(number, starts[number]) for number, size in enumerate(sizes) if size]


def _check_digits(name: str, labels: pa.ChunkedArray) -> None:
    """A long id that one file has rounded would be two persons, or two categories."""
    if pa.types.is_floating(labels.type):
        exact = 2 ** (53 if labels.type == pa.float64() else 24)
        if (pc.max(pc.abs(labels)).as_py() or 0) >= exact:
            raise InputError(
                f"Column {name!r} is stored as floats, which have lost the last digits that "
                "other files keep. Write it again as whole numbers or text."
            )


def _stored_columns(
    file: pa.parquet.ParquetFile, request: Request
) -> tuple[list[str], list[str] | None]:
    """The names of all columns, and those to load; None for all."""
    stored = [name for name in file.schema_arrow.names if not _INDEX.fullmatch(name)]
    names = name_columns(stored, request)
    chosen = set(select(names, request).values())
    return names, [name for name in names if name in chosen] if names == stored else None


def _grid(table: pa.Table, names: list[str], request: Request, first_row: int) -> Grid:
    """`table` holds the columns that `_stored_columns` said to load."""
    loaded = table.column_names if len(table.columns) < len(names) else names
    columns = dict(zip(loaded, table.columns, strict=False))
    cells, coded = {}, _coded_by_pandas(table.schema, loaded)
    for name, in_file in select(names, request).items():
        values = columns[in_file]
        values.validate(full=True)
        if in_file in coded:
            raise InputError(
                f"Column {name!r} holds pandas periods or intervals, which only pandas can name. "
                "Convert it with astype(str) before you save it."
            )
        if request.keep_rest and name not in (request.wanted or ()):
            values = _printable(Cells(values).values)
        cells[in_file] = Cells(values)
    return Grid([*names], cells, table.num_rows, lambda row: f"Row {first_row + row + 1}")


def _coded_by_pandas(schema: pa.Schema, names: list[str]) -> set[str]:
    """Columns that Arrow gives as bare ordinals or bounds, unless pandas has taught it the type."""
    described = (schema.pandas_metadata or {}).get("columns", ())
    kinds = {column.get("field_name"): str(column.get("numpy_type")) for column in described}
    return {
        name
        for name, column in zip(names, schema, strict=False)
        if not isinstance(column.type, pa.BaseExtensionType)
        and (
            (column.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas.")
            or (kinds.get(column.name, "").startswith("period[") and column.type == pa.int64())
        )
    }


@contextmanager
def _opened(source: str | pa.BufferReader) -> Iterator[pa.parquet.ParquetFile]:
    try:
        # A buffer keeps a large row group from being loaded whole.
        with pa.parquet.ParquetFile(
            source,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds wrap around beyond the year 2262
        ) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError, KeyError):
        raise InputError("This Parquet file is damaged or cut short. Copy it again.") from None


def _printable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column that is only passed along, as text. Lists and records become JSON."""
    try:
        return values.cast(pa.string())
    except pa.ArrowException:
        dump = partial(json.dumps, default=str, ensure_ascii=False)
        texts = [None if value is None else dump(value) for value in values.to_pylist()]
        return pa.chunked_array([texts], pa.string())
