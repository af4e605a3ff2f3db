"""Notes on cells that a model has read, but perhaps not as they were meant."""

from collections.abc import Sequence

import numpy as np

from steadfit._data.columns import Column, Date, Number, Text
from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.infer import FEW
from steadfit._data.grammar.numbers import same_unit
from steadfit._data.grammar.spelling import shown
from steadfit._data.labels import labels, match_labels, parse_number
from steadfit._names import listed, nearest
from steadfit._notes import note
from steadfit._types import Floats
from steadfit.exceptions import InputError

# A value is far from a range if it is this many times the range's width beyond it.
FAR = 2


def note_gaps(column: Column, count: int, fill: Floats, cells: Cells | None) -> None:
    if not isinstance(column, Text):
        rule = f" empty cell(s) count as {_written(column, fill[0])}."
    else:
        mix = "the training rows' mix of categories" if fill.any() else "none of the categories"
        rule = f" unknown or empty cell(s) count as {mix}.{_unknown(column, cells)}"
    note(f"{column.name!r}: ", count, rule)


def _unknown(column: Text, cells: Cells | None) -> str:
    found = sorted(filter(None, labels(cells)[0])) if cells else []
    positions = match_labels(found, column.categories)
    if not (unknown := [label for label, at in zip(found, positions, strict=True) if at < 0]):
        return ""
    close = nearest(unknown[0][:60], filter(None, column.categories))
    hint = f" Is {shown(unknown[0])} meant to be {close[0]!r}?" if close else ""
    more = " and more" if len(unknown) > 3 else ""
    return f" Unknown: {', '.join(map(shown, unknown[:3]))}{more}.{hint}"


def check_unit(column: Column, cells: Cells) -> None:
    """`cells` have been through the grammar, if they were text."""
    if not isinstance(column, Number):
        return
    ours, theirs = column.unit, cells.reading.unit if cells.reading else None
    check_same_unit(f"Column {column.name!r}", ours, theirs)
    if column.extent and {ours or None, theirs or None} == {"%", None}:
        values, (low, high) = cells.floats(), column.extent
        values = values[np.isfinite(values) & (values != 0)]
        shares = values if ours else np.array(column.extent)
        rescaled = values * 100 if ours else values / 100
        fit, would_fit = (((low <= v) & (v <= high)).sum() for v in (values, rescaled))
        # Many shares also fit a range such as 0% to 40%, but no percentages all stay below 1.
        all_tiny = ours and high > 10 and len(np.unique(values)) > FEW
        if np.abs(shares).max(initial=0) <= 1 and (would_fit > fit or all_tiny):
            taken, given = ("percentages", "shares") if ours else ("shares", "percentages")
            raise InputError(
                f"Column {column.name!r} seems to hold {given}, but the model takes {taken}, from "
                f"{low:.6g} to {high:.6g}. Write 12% as {'12% or 12' if ours else '0.12'}."
            )


def check_same_unit(title: str, ours: str | None, theirs: str | None) -> None:
    if ours and theirs and not same_unit(ours, theirs):
        raise InputError(
            f"{title} comes in {theirs!r}, but the model takes it in {ours!r}. "
            f"Convert it to {ours!r}."
        )


def note_far_values(columns: Sequence[Column], values: Floats, least: Floats) -> None:
    """As a change of unit, a slip, or a code such as -999 would cause. `least` is by column."""
    unknown = np.nan, np.nan
    low, high = np.array([getattr(column, "extent", None) or unknown for column in columns]).T
    width = np.where(high > low, high - low, np.nan)
    most = np.fmax.reduce(values, initial=np.nan)
    floor, ceiling = low - FAR * width, high + FAR * width
    # Shares in place of percentages stay near a range such as 5 to 20, but are all tiny.
    tiny = (least > 0) & (most < low / 10) & (width < 100 * low)
    floor = np.where(tiny, low, floor)
    for at in np.flatnonzero((least < floor) | (most > ceiling)).tolist():
        column, cells = columns[at], values[:, at]
        note(
            f"{column.name!r}: ",
            ((cells < floor[at]) | (cells > ceiling[at])).sum(),
            f" cell(s) lie far outside the range that the model knows, {_written(column, low[at])} "
            f"to {_written(column, high[at])}. Check their unit. "
            'Declare a code for "no value" with --missing, or empty its cells.',
        )


def note_unmoved(columns: Sequence[Column], radius: Floats) -> None:
    """Point out each input that has a `radius` and holds numbers, but only as categories."""
    if names := [
        column.name
        for column, size in zip(columns, radius, strict=False)
        if size and isinstance(column, Text) and are_numbers(column.categories)
    ]:
        note(
            f"The radius does not cover {listed(names)}, whose numbers count as categories. "
            "To cover them, fit on them as numbers. To confirm it, give radii by column name."
        )


def are_numbers(categories: Sequence[str | None]) -> bool:
    texts = [category for category in categories if category]
    return len(texts) > 1 and all(np.isfinite(parse_number(t)) and not t.isalpha() for t in texts)


def _written(column: Column, value: float) -> str:
    is_day = isinstance(column, Date) and abs(value) < 1e9
    return str(np.datetime64(round(value), "D")) if is_day else f"{value:.6g}"
