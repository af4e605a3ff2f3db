"""A column that an encoder reads, with every value that the model accepts there as a level.

scikit-learn tells apart what steadfit takes for one label: "north" and "North ", None and NaN. So
the cells are given unmistakable labels on the way in, and their own values on the way out.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from steadfit._api.foreign.original import Original
from steadfit._data.columns import Text
from steadfit._data.inputs import Frame
from steadfit._names import lacking, locate
from steadfit._types import Floats
from steadfit.exceptions import InputError

EMPTY, UNSEEN = "(empty)", "(unseen)"


@dataclass(frozen=True)
class Factor:
    name: str
    values: dict[str, Any]  # by label
    labels: dict[Any, str]  # by the key of a value
    other: str = UNSEEN  # the label of any other value

    def add(self, label: str, value: Any) -> str:
        while label in self.values:
            label += "'"
        self.values[label], self.labels[_key(value)] = value, label
        return label

    @property
    def column(self) -> Text:
        return Text(self.name, tuple(self.values), EMPTY if EMPTY in self.values else None)

    def series(self, frame: Frame) -> nw.Series[Any]:
        (at,) = locate([self.name], frame.names)
        if at is None:
            raise InputError(f"The table {lacking([self.name], [self.name], frame.names)}")
        return frame.data.get_column(frame.data.columns[at])

    def labelled(self, frame: Frame) -> nw.Series[Any]:
        series = self.series(frame)
        get = self.labels.get  # most cells are their own key, which is slow to find out
        labels = [get(cell) or get(_key(cell), self.other) for cell in _cells(series)]
        return nw.new_series(series.name, labels, nw.String(), backend=series.implementation)

    def restored(self, frame: Frame, attacked: Frame) -> nw.Series[Any]:
        """The cells of `frame`, but for those that have another label in `attacked`."""
        series, labels = self.series(frame), self.series(attacked).to_list()
        if labels == (before := self.labelled(frame).to_list()):
            return series
        rows = zip(_cells(series), before, labels, strict=True)
        return _holding(
            series, [cell if old == new else self.values[new] for cell, old, new in rows]
        )


def with_columns(frame: Frame, columns: Sequence[nw.Series[Any] | nw.Expr]) -> Frame:
    return replace(frame, data=frame.data.with_columns(*columns))


def plain_factor(row: Frame, name: str, known: list[Any]) -> Factor:
    """Of a model that takes every other value for an empty cell, which is the last level."""
    factor = Factor(name, {}, {}, other=EMPTY)
    for value in known:
        factor.add(_label(value), value)
    series = factor.series(row)
    as_nan = series.implementation.is_pandas_like() or series.dtype.is_numeric()
    factor.add(EMPTY, np.nan if as_nan else None)
    return factor


def open_factor(row: Frame, name: str, known: list[Any]) -> Factor:
    """Of a model that also has a weight for an empty cell, and then one for any other value."""
    factor = replace(plain_factor(row, name, known), other=UNSEEN)
    factor.labels[None] = factor.labels[...] = EMPTY
    factor.add(UNSEEN, _unseen(known))
    return factor


def read_factor(
    original: Original, row: Frame, name: str, known: list[Any], marks: list[Any]
) -> tuple[Factor, Floats]:
    """The factor, and the features of `row` at each of its levels, which the model is asked for.

    `known` are the encoder's categories, and `marks` what an imputer before it takes for empty.
    """
    factor, codes = Factor(name, {}, {}), {}
    series = factor.series(row)

    def features(values: list[Any]) -> Floats | None:
        with suppress(TypeError):  # no column of this library holds them
            rows = replace(row, data=row.data[[0] * len(values)])
            return original.accepted(with_columns(rows, [_holding(factor.series(rows), values)]))
        return None

    def add(label: str, value: Any, code: Floats) -> None:
        codes[factor.add(label, value)] = code

    filled = [value for value in known if value is not None and _key(value) is value]
    found = features(filled) if filled else None
    for at, value in enumerate(filled):  # an imputer may have no use for a stated category
        if (code := features([value]) if found is None else found[at, None]) is not None:
            add(_label(value), value, code[0])
    gaps = {_key(value) for value in known} & {None, ...}  # those of the fit
    as_nan = series.implementation.is_pandas_like() and gaps != {None}
    blanks = [np.nan, None] if as_nan else [None, np.nan]
    others = [(EMPTY, blanks[0]), (UNSEEN, _unseen([*filled, *marks]))]
    for label, value in [*others, *((str(value), value) for value in [blanks[1], *marks])]:
        # Beside a known level, since NumPy gives a lone NaN a type of its own.
        if _key(value) in factor.labels or (code := features([*filled[:1], value])) is None:
            continue
        same = [each for each in (EMPTY, UNSEEN) if np.array_equal(codes.get(each, ()), code[-1])]
        if same and label != UNSEEN:
            factor.labels[_key(value)] = same[0]
        else:
            add(label, value, code[-1])
    return factor, np.array(list(codes.values()))


def _label(value: Any) -> str:
    text = str(value)
    return text if text and text == text.strip() and text not in (EMPTY, UNSEEN) else repr(text)


def _unseen(known: list[Any]) -> Any:
    """A value of their type that is none of them."""
    if known and not any(isinstance(value, str) for value in known):
        return max(known) + (timedelta(1) if isinstance(known[0], date) else 1)
    label = "unseen"
    while label in known:
        label += "?"
    return label


def _key(value: Any) -> Any:
    """NaN, NaT and pandas.NA equal nothing, so they share a key that does."""
    with suppress(TypeError):
        if value == value:
            return value
    return ...


def _cells(series: nw.Series[Any]) -> list[Any]:
    """As scikit-learn sees them."""
    return series.to_numpy().tolist()


def _holding(series: nw.Series[Any], values: list[Any]) -> nw.Series[Any]:
    """A column that holds just these values: in the type of `series`, if that can."""
    native, keys = series.to_native(), list(map(_key, values))
    build: Callable[..., Any]
    dtypes: list[Any]
    if series.implementation.is_pandas_like():
        if native.dtype.name == "category":
            held = {*native.cat.categories, None, ...}
            native = native.cat.add_categories([k for k in dict.fromkeys(keys) if k not in held])
        build = partial(native.__class__, values, native.index, name=native.name)
        dtypes = [native.dtype, None, object]
    else:
        gaps = [None if key is ... else key for key in keys]  # a null among numbers is read as NaN
        build = partial(nw.new_series, series.name, gaps, backend=series.implementation)
        dtypes = [series.dtype, None]
    for dtype in dtypes:
        with suppress(Exception):  # each library has its own errors for a cell of another type
            found = nw.from_native(build(dtype=dtype), series_only=True)
            if list(map(_key, _cells(found))) == keys:
                return found
    raise TypeError(f"no type of column holds the values of {series.name!r}")
