"""Numbers that look like an undeclared code for "no value", such as a logger's -200."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import sparse

from steadfit._data.columns import Number
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.infer import FEW
from steadfit._data.remarks import FAR
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

MOST_CODES = 5  # in one column, as in a survey's -9, -8 and -7
# 200, 250, 77, 998, 999.9 and 999.25; the ends of integer types; absolute zero; 1e+30.
_ROUND = re.compile(
    r"\d0*|\d\d0+|(\d)\1+|9+\d|9+\.(9+|25)|12[78]|3276[78]|214748364[78]|273\.15|[\d.]+e\+\d+"
)


@dataclass(frozen=True)
class LowEnd:
    """A column's lowest values with their counts, and enough of the rest to judge them by."""

    counts: Counter[float]
    high: float
    total: float
    size: int

    @classmethod
    def of(cls, values: Floats, more_zeros: int = 0) -> "LowEnd":
        values = values[np.isfinite(values)].astype(np.float64)
        found = np.unique(values, return_counts=True)
        distinct, counts = (each[: FEW + MOST_CODES] for each in found)
        lowest = Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        lowest += Counter({0.0: more_zeros})
        high = values.max(initial=0 if more_zeros else -np.inf)
        return cls(lowest, float(high), float(values.sum()), len(values) + more_zeros)

    def __add__(self, other: "LowEnd") -> "LowEnd":
        lowest = Counter(dict(sorted((self.counts + other.counts).items())[: FEW + MOST_CODES]))
        high = max(self.high, other.high)
        return LowEnd(lowest, high, self.total + other.total, self.size + other.size)

    def codes(self) -> list[float]:
        """The round negative values that lie far below all others, if one of them repeats."""
        values = sorted(self.counts)
        for n in range(min(MOST_CODES, len(values) - 2), 0, -1):
            codes = values[:n]
            repeats = max(self.counts[code] for code in codes) > 1
            if repeats and all(map(_is_round, codes)) and self._lie_far_below(codes, values[n:]):
                return [_as_written(code) for code in codes]
        return []

    def _lie_far_below(self, codes: list[float], rest: list[float]) -> bool:
        low, gap, varies = rest[0], rest[0] - codes[-1], len(rest) >= FEW
        if gap <= 2 * (rest[1] - low):  # one more step of a scale, as in -100, 0, 100
            return False
        if gap > self.high - low:
            return varies or low >= 0 or (codes[-1] <= -99 and gap > 3 * (self.high - low))
        # A long tail upward hides the gap, so it is set against 0, and against the mean.
        if (codes[-1] <= -99 and codes[-1] < 10 * low) or (codes[0] == -9 and low >= 0):
            return True
        total = self.total - sum(code * self.counts[code] for code in codes)
        mean = total / (self.size - sum(self.counts[code] for code in codes))
        return varies and low >= 0 and gap > 2 * (mean - low)


def _as_written(value: float) -> float:
    """Without the digits that float32 adds to -999.9."""
    return value if abs(value) < 1e10 and value.is_integer() else float(f"{value:.6g}")


def _is_round(value: float) -> bool:
    return value <= -1 and bool(_ROUND.fullmatch(f"{-_as_written(value):.10g}"))


def refuse_new_codes(encoding: Encoding, cells: Floats, lowest: Floats, limits: Floats) -> None:
    for place in new_codes(encoding, cells, lowest, limits):
        column, written = encoding.inputs[place], f"{_as_written(float(lowest[place])):.10g}"
        low, high = cast(tuple[float, float], cast(Number, column).extent)
        raise InputError(
            f"Column {column.name!r} holds {written}, far below the {low:.6g} to {high:.6g} "
            f'that the fit saw. If that means "no value", empty those cells, or pass --missing '
            f"{written}. If it is real, fit with missing_codes = [] for it in a schema."
        )


def new_codes(
    encoding: Encoding, cells: Floats, lowest: Floats, limits: Floats
) -> dict[int, float]:
    """The places with a code that no training row had, and the least that is no code in each.

    Lower `limits` say what is real.
    """
    found = {}
    for place in np.flatnonzero(lowest <= -9).tolist():
        column = encoding.inputs[place]
        is_real = encoding.missing_codes.get(column.name) == ()
        if is_real or not (isinstance(column, Number) and column.extent):
            continue
        low, high = column.extent
        floor = 0 if low >= 0 else low - FAR * (high - low)
        if lowest[place] >= floor or -np.inf < limits[0, place] <= lowest[place]:
            continue
        code = float(lowest[place])
        # A run of low values is an extrapolation, and a power of ten is how people try one.
        below = np.unique(cells[cells[:, place] < floor, place])
        is_code = (code <= -99 or code == -9) and not math.log10(-code).is_integer()
        if is_code and len(below) <= MOST_CODES and _is_round(code):
            found[place] = floor
    return found


def suspected_codes(rows: Dataset[Batch], looked_at: Mask) -> dict[int, list[float]]:
    """By column, among those `looked_at`. The target comes after the last input."""
    lowest = rows.reduce(_lowest, lambda left, right: np.fmin(left, right))
    # Above -9 only whole numbers are round, which spares a wide table most of the patterns.
    possible = (lowest <= -9) | np.isclose(lowest, np.minimum(lowest.round(), -1), rtol=1e-5)
    candidates = np.unique(lowest[looked_at & np.isfinite(lowest) & possible]).tolist()
    columns = np.flatnonzero(looked_at & np.isin(lowest, list(filter(_is_round, candidates))))
    if not len(columns):
        return {}
    ends = rows.reduce(
        lambda batch: _low_ends(batch, columns.tolist()),
        lambda left, right: [a + b for a, b in zip(left, right, strict=True)],
    )
    found = zip(columns.tolist(), map(LowEnd.codes, ends), strict=True)
    return {at: codes for at, codes in found if codes}


def _lowest(batch: Batch) -> Floats:
    X = batch.X
    if sparse.issparse(X):
        # Beside zeros, a smaller number is no code. Hashed features hold millions of them.
        inputs, low = np.zeros(X.shape[1]), X.data <= -9
        np.minimum.at(inputs, X.indices[low], X.data[low])
    else:
        inputs = np.fmin.reduce(X, initial=np.inf)
    return np.append(inputs, batch.y.min(initial=np.inf))


def _low_ends(batch: Batch, columns: list[int]) -> list[LowEnd]:
    inputs = [at for at in columns if at < batch.X.shape[1]]
    if sparse.issparse(batch.X):
        X = batch.X[:, inputs].tocsc()
        stored = np.split(X.data, X.indptr[1:])[:-1]
        ends = [LowEnd.of(values, len(batch) - len(values)) for values in stored]
    else:
        ends = [LowEnd.of(batch.X[:, at]) for at in inputs]
    return ends if inputs == columns else [*ends, LowEnd.of(batch.y)]
