"""One view of whatever a user passes as X: an array, a sparse matrix or any data frame."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from narwhals.exceptions import DuplicateError
from scipy import sparse

from steadfit._data.columns import Column, Date
from steadfit._data.grammar.cells import Cells, Reading
from steadfit._data.grammar.centuries import Years, years_of
from steadfit._data.grammar.codes import CodesByColumn, without_codes
from steadfit._data.grammar.convert import convert
from steadfit._data.grammar.origin import Origin
from steadfit._data.grammar.read import cells_of, check_type, read_columns
from steadfit._data.grammar.storage import from_objects
from steadfit._data.policy import ORDINARY, Policy
from steadfit._data.series import as_array, as_cells
from steadfit._names import by_name, listed
from steadfit._types import Mask, Matrix
from steadfit.exceptions import InputError

CELLS_AT_ONCE = 2**20
EMPTY_TABLE = "The table is empty: it needs at least one row and one column."


@dataclass(frozen=True)
class Frame:
    """A data frame of any library, read column by column."""

    data: nw.DataFrame[Any]
    policy: Policy = ORDINARY
    codes: CodesByColumn = field(default_factory=dict)  # which count as empty cells

    def without(self, codes: CodesByColumn) -> "Frame":
        """The frame in which these codes are empty cells. Names need not be spelt exactly."""
        if not any(codes.values()):
            return self
        return replace(self, codes=by_name(codes, self.names))

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self._labels]

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.data.schema.dtypes()

    @cached_property
    def _labels(self) -> list[Any]:
        return self.data.columns

    @cached_property
    def _cells(self) -> dict[int, Cells]:
        return {}

    def cells(self, position: int) -> Cells:
        if position not in self._cells:
            if self.data.implementation.is_pyarrow():
                cells = cells_of(self.data.to_native(), position)
            else:
                cells = as_cells(self.data.get_column(self._labels[position]), self.policy)
            check_type(self.names[position], cells)
            self._cells[position] = without_codes(cells, self.codes.get(self.names[position], ()))
        return self._cells[position]

    def typed(self, columns: Mapping[int, Column], policy: Policy) -> dict[int, Cells]:
        """The cells at these positions, each of the kind that its column holds."""
        found = {at: self.cells(at) for at in columns}
        written = {at: each for at, each in columns.items() if not each.takes_as_stored(found[at])}
        origin = Origin(
            policy,
            usual={column.name: column.convention for column in written.values()},
            codes={each.name: self.codes.get(self.names[at], ()) for at, each in written.items()},
            years=expected_years(written.values()),
        )
        table, _ = read_columns(
            {column.name: found[at] for at, column in written.items()},
            {column.name: column.holds for column in written.values()},
            origin,
        )
        return found | {at: cells_of(table, place) for place, at in enumerate(written)}

    @cached_property
    def numbers(self) -> Matrix | None:
        """The whole frame in one step, if it is plain numbers: far quicker when it is wide."""
        plain = all(dtype.is_float() or dtype.is_integer() for dtype in self.dtypes)
        if (
            not plain
            or any(self.codes.values())
            or {nw.Int128, nw.UInt128} & set(map(type, self.dtypes))
        ):
            return None
        matrix = self.data.to_numpy()
        return None if matrix.dtype == object else _as_floats(matrix)


def expected_years(columns: Iterable[Column]) -> dict[str, Years]:
    dated = (column for column in columns if isinstance(column, Date))
    return {column.name: years_of(*column.extent) for column in dated if column.extent}


def take_rows(inputs: Frame | Matrix, rows: Mask) -> Frame | Matrix:
    if isinstance(inputs, Frame):
        return replace(inputs, data=inputs.data[np.flatnonzero(rows)])
    return inputs[rows]


# So many times fewer rows than may be copied at once fit in the processor's cache.
CACHED = 16


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Stretches of rows that are small enough to copy; at least one."""
    step = max(1, CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, max(n_rows, 1), step))


def is_narrow(inputs: Frame | Matrix) -> bool:
    """Whether any cell is stored as float32."""
    return nw.Float32 in inputs.dtypes if isinstance(inputs, Frame) else inputs.dtype == np.float32


def as_inputs(X: Any, policy: Policy = ORDINARY) -> Frame | Matrix:
    """A `Frame`, or a float matrix that is a copy only if it has to be.

    No error quotes a cell. In a private fit, an object that is no number counts as NaN.
    """
    if isinstance(X, Frame):
        return X if X.policy == policy else replace(X, policy=policy)
    if isinstance(X, np.ndarray):  # asking narwhals takes longer than a row's prediction
        return _as_matrix(X, policy)
    if isinstance(X, pa.RecordBatch):
        X = pa.table(X)
    try:
        data = nw.from_native(X, pass_through=True)
    except DuplicateError:
        twice = [name for name, count in Counter(X.columns).items() if count > 1]
        raise InputError(f"X has several columns named {listed(twice)}. Rename them.") from None
    if isinstance(data, nw.LazyFrame):
        data = data.collect()
    if not isinstance(data, nw.DataFrame):
        return _as_matrix(X, policy)
    if 0 in data.shape:
        raise InputError(EMPTY_TABLE)
    return Frame(data, policy)


def _as_floats(array: Matrix) -> Matrix:
    with np.errstate(all="ignore"):  # a warning would betray a cell
        return array if array.dtype in (np.float64, np.float32) else array.astype(np.float64)


def _as_matrix(X: Any, policy: Policy) -> Matrix:
    if isinstance(X, Mapping) and not sparse.issparse(X):
        raise InputError("X is a dict. Make a data frame of it, as in pandas.DataFrame([row]).")
    if not sparse.issparse(X):
        X = _as_dense(X, policy)
    if X.ndim != 2:
        raise InputError(
            f"X must be a table with one row per sample, but it has {X.ndim} dimension(s). "
            "Reshape your data: X.reshape(-1, 1) is one column, X.reshape(1, -1) is one row."
        )
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass real and imaginary parts as columns.")
    if 0 in X.shape:
        raise InputError(
            f"Found array with {X.shape[0]} sample(s) and {X.shape[1]} feature(s) "
            f"(shape={X.shape}) while a minimum of 1 is required. {EMPTY_TABLE}"
        )
    if sparse.issparse(X):
        X = _as_floats(sparse.csr_array(X))
        if not X.has_canonical_format:
            X = X.copy()  # the user's own arrays stay as they are
            X.sum_duplicates()
    return _as_floats(X)


def _as_dense(X: Any, policy: Policy) -> Matrix:
    advice = "Pass numbers, or a data frame, whose text columns are encoded for you."
    try:
        array = as_array(X, policy)
        if policy.private and isinstance(X, list | tuple) and X and isinstance(X[0], Sized):
            array = np.stack([np.fromiter(row, object) for row in X])
    except (TypeError, ValueError):
        raise InputError("The rows of X differ in length. Give each row every column.") from None
    if array.dtype.kind in "USTVMm":
        raise InputError(f"X is an array of text or dates. {advice}")
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.nan, array.data)
    if array.dtype != object:
        return array
    if policy.private:
        numbers = convert(Cells(*from_objects(array.ravel().tolist())), Reading("number")).values
        return Cells(numbers).floats().reshape(array.shape)
    try:
        return array.astype(np.float64)
    except ValueError:
        raise InputError(f"X is an array that holds text. {advice}") from None
