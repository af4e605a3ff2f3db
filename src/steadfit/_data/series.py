"""One column of any library, or a list, with its values intact whatever gaps it has."""

from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.storage import from_objects
from steadfit._data.policy import Policy
from steadfit.exceptions import InputError


def as_cells(values: Any, policy: Policy) -> Cells:
    """In a private fit each Python object is read on its own, so that none sets another's type."""
    if (series := _as_series(values)) is not None:
        return _from_series(series, policy)
    array = as_array(values, policy)
    if array.dtype.kind not in "iubf":
        return Cells(*from_objects(array.tolist()))
    with np.errstate(all="ignore"):  # a warning would betray a cell
        plain = array.astype(
            np.float64 if array.dtype.kind == "f" else array.dtype.name, copy=False
        )
    return Cells(pa.array(plain))


def as_array(values: Any, policy: Policy) -> NDArray[Any]:
    """Integers and truth values with gaps are masked, since floats would not hold them.

    In a private fit a list stays objects: NumPy would let one item set the type and shape of all.
    """
    if type(values) is np.ndarray or isinstance(values, np.ma.MaskedArray):
        return values
    if policy.private and isinstance(values, list | tuple):
        return np.fromiter(values, object)
    series = _as_series(values)
    if series is not None and not _holds_objects(series) and series.null_count():
        stored = _from_series(series, policy).values
        if pa.types.is_integer(stored.type) or pa.types.is_boolean(stored.type):
            filled = stored.fill_null(pa.scalar(0).cast(stored.type))
            masked = np.ma.array(np.asarray(filled), mask=np.asarray(stored.is_null()))
            return masked.reshape(getattr(values, "shape", -1))
    is_typed = hasattr(values, "__array__")
    return np.asarray(values, object if policy.private and not is_typed else None)


def _as_series(values: Any) -> nw.Series[Any] | None:
    """Also for a data frame's one column, an index, or a bare array of pandas or Arrow."""
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    pandas = nw.dependencies.get_pandas()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values, dtype=values.dtype)
    found = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(found, nw.DataFrame) and found.shape[1] == 1:
        found = found.get_column(found.columns[0])
    return found if isinstance(found, nw.Series) else None


def _holds_objects(series: nw.Series[Any]) -> bool:
    if series.implementation.is_pandas_like():
        return bool(series.to_native().dtype == np.dtype(object))
    return series.dtype in (nw.Object, nw.Int128, nw.UInt128)


def _from_series(series: nw.Series[Any], policy: Policy) -> Cells:
    is_pandas = series.implementation.is_pandas()
    if is_pandas:
        native = series.to_native()
        if native.dtype.kind == "c":
            raise InputError(f"Complex data not supported. Split {series.name!r} in two columns.")
        if native.dtype.name.startswith("Sparse"):
            return as_cells(native.sparse.to_dense(), policy)
        if native.dtype.name.startswith(("category", "interval", "period")):
            return _from_categories(native.astype("category").cat, policy)
    if not _holds_objects(series) or (is_pandas and not policy.private):
        with suppress(pa.ArrowException, TypeError, OverflowError, UnicodeError):  # mixed
            cells = Cells(series.to_arrow())
            # After one object that is a date, Arrow drops the time of day of the others.
            if not (_holds_objects(series) and pa.types.is_date(cells.values.type)):
                return cells
    return Cells(*from_objects(series.to_list()))


def _from_categories(accessor: Any, policy: Policy) -> Cells:
    """A pandas category is a user's word for labels, unless it is one of floats or decimals."""
    categories, codes = accessor.categories, accessor.codes.to_numpy()
    if categories.dtype.name.startswith(("interval", "period")):
        categories = categories.astype(str)  # such as "(0, 30]" and "2024Q1"
    stored = as_cells(categories, policy).values
    is_measured = pa.types.is_floating(stored.type) or pa.types.is_decimal(stored.type)
    return Cells(stored.take(pa.array(codes, mask=codes < 0)), kind=None if is_measured else "text")
