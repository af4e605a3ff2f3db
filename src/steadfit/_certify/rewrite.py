"""Writing attacked cells back into a data frame, in the types that its columns have."""

from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from steadfit._data.columns import Column, Date, Text
from steadfit._data.grammar.dates import MICROSECONDS_PER_DAY
from steadfit._data.inputs import Frame
from steadfit._data.labels import match_labels, parse_number
from steadfit._types import Floats, Mask


def rewritten(frame: Frame, columns: Iterable[tuple[int, Column, Floats, Floats]]) -> Any:
    """A copy of the user's frame. Columns come with their position, and old and new cells."""
    replacements = []
    for position, column, old, new in columns:
        if (changed := (old != new) & ~(np.isnan(old) & np.isnan(new))).any():
            series = frame.data.get_column(frame.data.columns[position])
            if isinstance(column, Text) or not (column.continuous or np.isnan(new[changed]).any()):
                labels = column.categories if isinstance(column, Text) else ("no", "yes")
                replacements.append(_categories(series, labels, old, new, changed))
                continue
            if isinstance(column, Date):
                replacements.append(_dates(series, old, new))
            else:
                narrow = series.dtype == nw.Float32
                replacements.append(_with_gaps(series, new.astype("f4" if narrow else "f8")))
    return frame.data.clone().with_columns(*replacements).to_native()


def _with_gaps(series: nw.Series[Any], values: Any) -> nw.Series[Any]:
    """NaN, an empty cell, becomes the library's own mark for one."""
    new = nw.new_series(series.name, values, backend=series.implementation)
    return new.fill_nan(None) if values.dtype.kind == "f" and np.isnan(values).any() else new


def _dates(series: nw.Series[Any], old: Floats, new: Floats) -> nw.Series[Any]:
    ticks = new * MICROSECONDS_PER_DAY
    ticks = np.where(new > old, ticks - 1, np.where(new < old, ticks + 1, ticks.round()))
    moments = np.nan_to_num(ticks).astype(np.int64).astype("datetime64[us]")
    moments[np.isnan(new)] = np.datetime64("NaT", "us")
    dates, zone = _with_gaps(series, moments), getattr(series.dtype, "time_zone", None)
    return dates.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else dates


def _categories(
    series: nw.Series[Any], labels: tuple[str | None, ...], old: Floats, new: Floats, changed: Mask
) -> nw.Series[Any]:
    """A category is spelt as another row spells it or, failing that, in the column's type."""
    before, held = series.to_list(), ~series.is_null().to_numpy()
    values, sample, spelt = list(before), before[held.argmax()], []
    for row in np.flatnonzero(changed & np.isnan(new)).tolist():
        values[row] = None
    for level in np.unique(new[changed & ~np.isnan(new)]):
        examples = np.flatnonzero((old == level) & held)
        label = labels[int(level)] if level >= 0 else _unseen(labels)
        spelt.append(before[examples[0]] if len(examples) else _typed(label, sample))
        for row in np.flatnonzero(changed & (new == level)).tolist():
            values[row] = spelt[-1]
    with suppress(TypeError, ValueError, OverflowError):
        return nw.from_native(_like(series, values, spelt), series_only=True).alias(series.name)
    # The type cannot hold the new category, as integers cannot hold "other".
    texts = [None if value is None else str(value) for value in values]
    for row in np.flatnonzero(~held & ~changed).tolist():
        texts[row] = None
    return nw.new_series(series.name, texts, nw.String(), backend=series.implementation)


def _unseen(labels: tuple[str | None, ...]) -> str:
    """A label that is none of these: a number among numbers."""
    known = [label for label in labels if label]
    if known and all(label.lstrip("-").replace(".", "", 1).isdigit() for label in known):
        return str(2 * int(max(abs(float(label)) for label in known)) + 2)
    tries = (f"unseen{'?' * more}" for more in range(len(known) + 1))
    return next(label for label in tries if match_labels([label], known)[0] < 0)


def _typed(label: str | None, sample: Any) -> Any:
    """`label` as a number or a truth value, if it spells one and `sample` is one."""
    value = parse_number(label or "")
    if (
        label is None
        or np.isnan(value)
        or not isinstance(sample, Real | np.bool_)
        or sample != sample
    ):
        return label
    if isinstance(sample, bool | np.bool_):
        return bool(value) if value in (0, 1) else label
    return int(label) if label.lstrip("-").isdigit() and isinstance(sample, Integral) else value


def _like(series: nw.Series[Any], values: list[Any], spelt: list[Any]) -> Any:
    """A column of the same library and type. A categorical one gains the categories it lacks."""
    native, dtype = series.to_native(), series.dtype
    if series.implementation.is_pyarrow():
        return pa.chunked_array([pa.array(values).cast(native.type)])
    if not series.implementation.is_pandas_like():
        if isinstance(dtype, nw.Enum) and not set(spelt) <= {*dtype.categories, None}:
            raise ValueError("an Enum is closed")
        return type(native)(values, dtype=native.dtype)
    if native.dtype.name == "category":
        known = list(native.cat.categories)
        native = native.cat.add_categories([v for v in spelt if v is not None and v not in known])
    return type(native)(values, index=native.index, dtype=native.dtype)
