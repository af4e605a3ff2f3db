"""When each row was taken."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from steadfit._data.grammar.origin import Origin
from steadfit._data.grammar.read import cells_of, read_columns
from steadfit._data.policy import ORDINARY
from steadfit._data.series import as_cells
from steadfit._types import Floats
from steadfit.exceptions import InputError

NO_TIME = "The time (--time, or time=) is empty in every row. Name another column."


class Times(NamedTuple):
    values: Floats  # numbers, or days since the start of 1970; NaN where it is not known
    are_dates: bool


def read_times(given: Any, n_rows: int) -> Times:
    if np.ndim(given) != 1 or len(given) != n_rows:
        raise InputError(
            f"time must be a column's name, or one date or number for each of the {n_rows:,} rows."
        )
    if str(getattr(given, "dtype", "")).startswith("period"):
        given = given.astype("datetime64[us]")
    if isinstance(given, np.ndarray) and given.dtype.kind == "M":
        given = pa.array(given.astype("datetime64[us]"))
    table, _ = read_columns({"time": as_cells(given, ORDINARY)}, {"time": None}, Origin(ORDINARY))
    cells = cells_of(table, 0)
    if cells.kind not in ("number", "date"):
        raise InputError(
            "The time (--time, or time=) holds neither dates nor numbers. Name a column of dates "
            "such as 2024-03-31 14:00, or of numbers that grow with time."
        )
    values = cells.floats()
    return Times(np.where(np.isfinite(values), values, np.nan), cells.kind == "date")
