"""The loss whose best prediction is a quantile of the target."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from steadfit._losses.base import Loss
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

if TYPE_CHECKING:
    from steadfit._rows import Batch, Dataset

DIGIT, SIGN = 16, 2**63  # a digit's bits, and a float's first bit


@dataclass(frozen=True)
class Pinball(Loss):
    """quantile·(y − score) for a score below y, and (1 − quantile)·(score − y) for one above."""

    quantile: float = 0.5

    name, title, plain_name = "quantile", "quantile regression", "plain quantile"
    deviance_name, targets = "pinball loss", "finite numbers"

    def __post_init__(self) -> None:
        if not (isinstance(self.quantile, numbers.Real) and 0 < self.quantile < 1):
            raise InputError(
                f"quantile must lie strictly between 0 and 1, such as 0.9, not {self.quantile!r}."
            )
        object.__setattr__(self, "quantile", float(self.quantile))

    @property
    def constant_name(self) -> str:  # type: ignore[override]
        return f"{self.quantile:.12g} quantile"

    @property
    def parameters(self) -> dict[str, float]:
        return {"quantile": self.quantile}

    def value(self, y: Floats, score: Floats) -> Floats:
        return np.maximum(self.quantile * (y - score), (1 - self.quantile) * (score - y))

    def gradient(self, y: Floats, score: Floats) -> Floats:
        """0 at the kink."""
        return (1 - self.quantile) * (score > y) - self.quantile * (score < y)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        return np.zeros(np.broadcast(y, score).shape)

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return np.where((-self.quantile <= slope) & (slope <= 1 - self.quantile), slope * y, np.inf)

    def is_valid(self, y: Floats) -> Mask:
        return np.isfinite(y)

    def best_constant(self, rows: "Dataset[Batch]") -> Floats:
        """The weighted quantile, by radix selection: each pass finds more of its bits."""
        found, below, wanted = 0, 0.0, 0.0
        for shift in range(64 - DIGIT, -1, -DIGIT):
            sums = below + rows.sum(partial(_digit_weights, found, shift)).cumsum()
            wanted = wanted or self.quantile * sums[-1]
            digit = int(sums.searchsorted(min(wanted, sums[-1])))
            found, below = found | digit << shift, sums[digit - 1] if digit else below
        bits = found ^ SIGN if found & SIGN else found ^ (2 * SIGN - 1)
        return np.array([bits], np.uint64).view(np.float64)

    def baseline_part(self, y: Floats, weight: Floats, exposure: Floats) -> Floats:
        return np.array([y, weight])

    def baseline(self, parts: Sequence[Floats]) -> float:
        y, weight = np.hstack(parts)
        best = np.quantile(y, [self.quantile], weights=weight, method="inverted_cdf")
        return float(weight @ self.value(y, best))


def _digit_weights(found: int, shift: int, batch: "Batch") -> Floats:
    """The weight of each digit, among the targets whose higher digits are those `found`."""
    bits = np.asarray(batch.y, np.float64).view(np.uint64)
    keys = np.where(bits >= SIGN, ~bits, bits | SIGN)  # in the order of the numbers
    digits = (keys ^ found) >> shift
    some = digits < 2**DIGIT
    sums = np.bincount(digits[some].astype(np.int64), batch.weight[some], 2**DIGIT)
    return sums.astype(np.float64, copy=False)
