"""Which century a two-digit year belongs to."""

from collections.abc import Collection
from typing import TypeAlias

import numpy as np

# The first and the last year that a schema or a model expects in a column.
Years: TypeAlias = tuple[int, int]

ANY_YEAR: Years = (1, 9999)
_POSIX_START = 1969
_NEIGHBOURS = 5  # years


def years_of(low: float, high: float) -> Years:
    """From limits in days since 1970, which may be infinite."""
    days = np.clip([low, high], -719_162, 2_932_896) // 1
    first, last = days.astype(np.int64).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
    return int(first), int(last)


def full_year(digits: int, expected: Years) -> int:
    start = _start(expected)
    return start + (digits - start) % 100


def _start(expected: Years) -> int:
    """Of the hundred years around the expected ones, or else of those nearest to 1969 to 2068."""
    first, last = expected
    if last - first < 100:
        return max((first + last - 98) // 2, 1)
    return min(max(_POSIX_START, first), last - 99)


def in_doubt(years: Collection[int], expected: Years) -> bool:
    """Whether these years, read from two digits, look like one run that was cut in two."""
    if not years or expected[1] - expected[0] < 100:
        return False
    ordered = np.array(sorted(years))
    across_the_cut = ordered[0] + 100 - ordered[-1]
    # Just short of the usual cut, 1965 is as likely as 2065.
    if expected[1] > 2068 and expected[0] < 1960 and ordered[-1] >= 2060:
        return True
    return bool(across_the_cut <= max(_NEIGHBOURS, np.diff(ordered).max(initial=0) / 1.5))
