"""Reading an encoding off the training rows. A private fit must never do this."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from steadfit._data import identifiers
from steadfit._data.columns import Boolean, Column, Date, Number, Text, Unused
from steadfit._data.digest import Digest, Labels
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.infer import FEW, infer_kind
from steadfit._data.grammar.storage import Kind
from steadfit._data.labels import count_labels, match_labels, merge_spellings
from steadfit._data.policy import ORDINARY
from steadfit._data.schema import ColumnFacts, Schema
from steadfit._names import fold, listed, locate
from steadfit._notes import collecting, note, tell
from steadfit._types import Floats
from steadfit.exceptions import InputError

MOST_CATEGORIES = 2_000
# With more than a few categories, and fewer rows to each, their coefficients are mostly noise.
FEW_ROWS_EACH = 3
NO_EXTENT = np.nan, np.nan
_AS_NUMBERS = "read as numbers. If they are labels, make it a pandas category of text or integers"


def learn_encoding(digest: Digest, schema: Schema | None = None) -> tuple[Encoding, Floats]:
    """And what a gap stands for in each encoded column. The schema overrules the cells."""
    sample, entries = digest.sample, schema.columns if schema else {}
    stated = dict(zip(locate(entries, sample.names), entries.values(), strict=True))
    unit = locate([schema.unit], sample.names) if schema and schema.unit else []
    columns = [
        Unused(name) if at in unit else _column(digest, at, stated.get(at))
        for at, name in enumerate(sample.names)
    ]
    used = {at: column for at, column in enumerate(columns) if column.features}
    with collecting():  # the next pass says it
        found = sample.typed(used, ORDINARY)
    fills, extents = [], []
    for at, column in used.items():
        if isinstance(column, Text):
            counts = digest.labels[at] or Labels()
            fills.append(_shares(column, counts))
            columns[at] = digest.with_spellings(at, column)
            complete = not counts[None] and column.missing is None
            extents.append((0, len(column.categories) - 1) if complete else NO_EXTENT)
        elif isinstance(column, Number) and identifiers.numbers_the_rows(
            column.name, found[at], digest.n_filled[at], sample.names
        ):
            columns[at] = _left_out(column.name, "it looks like an ID")
        else:
            values, reading = found[at].floats(), found[at].reading or Reading("number")
            columns[at], median = _measured(column, values, reading, digest.extent[:, at])
            missing = stated[at].missing if at in stated else None
            fills.append(np.array([median if missing is None else missing], float))
            gaps = digest.n_filled[at] < digest.n_filled.max() or np.isnan(values).any()
            extent = getattr(columns[at], "extent", None) or (0, 1)
            extents.append(NO_EXTENT if gaps or missing is not None else extent)
    if not fills:
        raise InputError("No column is left to fit on. Add a column of numbers or categories.")
    encoding = replace(Encoding.of(columns), complete=np.array(extents, float).T)
    return encoding, np.concatenate(fills)


def refuse_undeclared(classes: NDArray[Any], target: str | None, schema: Schema) -> None:
    (position,) = locate([target or ""], list(schema.columns))
    if position is not None and (declared := [*schema.columns.values()][position].categories):
        found = match_labels(list(map(str, classes)), list(map(str, declared)))
        if others := classes[found < 0].tolist():
            raise InputError(
                f"The target has the class {listed(others)}, which the schema does not list. "
                "Correct those cells, or add it to the target's categories or missing_codes."
            )


def _left_out(name: str, reason: str) -> Unused:
    note(f"Left out {name!r}: {reason}.")
    return Unused(name)


def _column(digest: Digest, position: int, facts: ColumnFacts | None) -> Column:
    name = digest.sample.names[position]
    if not digest.n_filled[position]:
        return _left_out(name, "it is empty")
    if facts and facts.categories:
        return _declared(facts.column(name), digest.labels[position])
    if facts and facts.date:
        return Date(name, facts.limits)  # one is enough to tell a two-digit year's century
    if facts and (facts.min, facts.max, facts.missing) != (None, None, None):
        return facts.column(name)
    kind = _kind(digest, position)
    if kind == "text":
        return _categories(name, digest.labels[position], digest.sample.cells(position))
    if kind == "number":
        return facts.column(name) if facts else Number(name)
    return Date(name) if kind == "date" else Boolean(name)


def _kind(digest: Digest, position: int) -> Kind:
    sample = digest.sample
    if sample.numbers is not None:
        return "number"
    cells, is_text = sample.cells(position), position in digest.labels
    if position in digest.categorical or (is_text and cells.values.null_count == sample.shape[0]):
        return "text"
    kind, remark = infer_kind(cells, typed_as_text=True)
    if kind == "number" and (is_text or sample.dtypes[position] == nw.Categorical):
        remark = _AS_NUMBERS
    if remark:
        note(f"Column {sample.names[position]!r}: {remark}.")
    return kind


def _measured(
    column: Column, values: Floats, reading: Reading, extent: Floats
) -> tuple[Column, float]:
    """The column with what it must remember to read new rows, and its median."""
    values = values[np.isfinite(values)]
    if not len(values):
        return Date(column.name) if isinstance(column, Date) else column, 0.0
    ends = np.r_[values.min(), values.max(), extent[np.isfinite(extent)]]
    seen = float(ends.min()), float(ends.max())
    if isinstance(column, Number):
        column = Number(column.name, seen, column.unit or reading.unit or None, reading.decimal)
    elif isinstance(column, Date):
        column = Date(column.name, seen, reading.date_order)
    return column, _median(values)


def _median(values: Floats) -> float:
    """Reorders them. NumPy's selects three ranks, which is several times slower than one."""
    middle = len(values) // 2
    values.partition(middle)
    if len(values) % 2:
        return float(values[middle])
    return float(values[:middle].max() / 2 + values[middle] / 2)


def _declared(column: Column, counts: Labels | None) -> Column:
    """Without the categories that no row holds: of those, a fit learns nothing."""
    assert isinstance(column, Text)
    if not counts or not (shares := _shares(column, counts)).any():
        return _left_out(column.name, "it holds none of the schema's categories")
    seen = [label for label, share in zip(column.categories, shares, strict=True) if share]
    seen.sort(key=lambda label: fold(label or ""))
    return Text(column.name, tuple(seen), column.missing if column.missing in seen else None)


def _categories(name: str, counts: Labels | None, sample: Cells) -> Column:
    if _hardly_repeats(name, counts or count_labels(sample)):
        return _left_out(name, "its cells hardly repeat, as in an ID or free text")
    with collecting() as notes:
        categories = merge_spellings(repr(name), counts or Labels())
    if counts is None or len(categories) > MOST_CATEGORIES:
        if identifiers.is_id(name):
            return _left_out(name, "it looks like an ID")
        raise InputError(
            f"Column {name!r} has more than {MOST_CATEGORIES:,} categories, which is the limit. "
            "Group its rare values, or drop it."
        )
    n_rows = counts.total() - counts[None]
    if len(categories) > max(FEW, n_rows / FEW_ROWS_EACH):
        if identifiers.is_id(name):
            return _left_out(name, "it looks like an ID")
        note(
            f"{name!r} has {len(categories):,} categories in {n_rows:,} rows, so the fit may learn "
            "them by heart. Group its rare values, or drop it."
        )
    identifiers.note_repeats(name, len(categories), "categories")
    tell(notes)
    if counts[None]:
        note(f"{name!r}: ", counts[None], " empty cell(s) form a category of their own.")
    return Text(name, tuple(categories))


def _hardly_repeats(name: str, counts: Labels) -> bool:
    n_unique = sum(count == 1 for label, count in counts.items() if label)
    mostly = len(counts) > FEW and 2 * n_unique > counts.total() - counts[None]
    return mostly or n_unique == counts.total() > (1 if identifiers.is_id(name) else 4)


def _shares(column: Text, counts: Labels) -> Floats:
    """Each category's share of the rows that hold one, which is what a gap stands for."""
    positions = match_labels([label or column.missing for label in counts], column.categories)
    rows = np.bincount(positions + 1, list(counts.values()), len(column.categories) + 1)[1:]
    return rows / max(rows.sum(), 1)
