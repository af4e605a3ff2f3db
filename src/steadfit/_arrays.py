"""Arrays as JSON holds them. It lacks infinity and NaN, so those are written as text."""

from typing import Any

import numpy as np

from steadfit._types import Floats

LARGEST = 1e300  # leaves room to add, and to multiply by a chart's few steps


def to_lists(array: Any) -> Any:
    if array is None or np.isfinite(array).all():
        return None if array is None else array.tolist()
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def from_lists(values: Any, *shape: int) -> Floats:
    """Raises ValueError unless they are numbers, and have this shape if one is given."""
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, OverflowError):
        raise ValueError("an array holds something other than numbers") from None
    if shape and array.shape != shape:
        raise ValueError(f"an array has shape {array.shape}, not {shape}")
    return array


def require(holds: bool | np.bool_, field: str) -> None:
    if not holds:
        raise ValueError(f"its field {field!r} is not valid")


def are_sizes(values: Floats | None) -> bool:
    return values is None or bool(((values >= 0) & (values < LARGEST)).all())


def are_ranges(ends: Floats) -> bool:
    """Whether the first row is low ends, and the second high ones."""
    low, high = ends
    return bool(((low <= high) & (low < LARGEST) & (high > -LARGEST)).all())
