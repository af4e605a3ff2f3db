"""The public things that queries are made of. None of them is read off the cells."""

from dataclasses import dataclass

import numpy as np

from steadfit._losses import Loss
from steadfit._types import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Domain:
    """The stated range of each encoded column, and of the target.

    `fill` is what a NaN or infinite cell stands for; NaN is a scaling's centre. `indicator` marks
    the 0/1 columns of a category. A target of classes has no bounds.
    """

    low: Floats
    high: Floats
    fill: Floats
    indicator: Mask
    target_bounds: tuple[float, float] | None
    loss: Loss
    factors: tuple[slice, ...] = ()  # the indicators of each category

    @property
    def n_columns(self) -> int:
        return len(self.low)

    @property
    def places(self) -> Integers:
        """The input that each column comes from."""
        is_first = np.ones(self.n_columns, bool)
        for levels in self.factors:
            is_first[levels.start + 1 : levels.stop] = False
        return is_first.cumsum() - 1

    def scaling_around(self, centre: Floats) -> "Scaling":
        """Every column's whole range, scaled into [−1, 1]."""
        reach = np.maximum(self.high - centre, centre - self.low)
        scale = np.where(reach > 0, reach, 1.0)
        return Scaling.of(np.arange(self.n_columns), centre, scale, self.low, self.high)

    def no_columns(self) -> "Scaling":
        """No columns: the scaling of a constant model."""
        return Scaling.of(np.arange(0), 0, 1, 0, 0)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Working units for some columns: x becomes z = (1, (clip(x, low, high) − centre)/scale).

    A column may come several times: clipped to the stretch between two knots, it is a ramp. An
    empty cell counts as `fill`, unclipped, or where that is NaN as the domain's.
    """

    columns: Integers
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    fill: Floats

    @classmethod
    def of(
        cls, columns: Integers, *fields: Floats | float, fill: Floats | float = np.nan
    ) -> "Scaling":
        """Centre, scale, low and high, like `fill`, may each be one number for all the columns."""
        return cls(columns, *(np.full(len(columns), each, float) for each in (*fields, fill)))

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def reach(self) -> float:
        """The largest |z| in any column."""
        distance = np.maximum(self.high - self.centre, self.centre - self.low)
        distance = np.fmax(distance, np.abs(self.fill - self.centre))
        return float((distance / self.scale).max(initial=1.0))

    def empty_cells(self, domain: Domain) -> Floats:
        """What an empty cell counts as in each entry, in raw units."""
        stated = np.clip(domain.fill[self.columns], self.low, self.high)
        stated = np.where(np.isnan(stated), self.centre, stated)
        return np.where(np.isnan(self.fill), stated, self.fill)

    def take(self, positions: Integers | Mask) -> "Scaling":
        return Scaling(*(field[positions] for field in vars(self).values()))

    def join(self, other: "Scaling") -> "Scaling":
        return Scaling(*map(np.append, vars(self).values(), vars(other).values()))


@dataclass(frozen=True, eq=False)
class Predictor:
    """The scores weights @ z, each of which an attacker may move by its entry in `shifts`."""

    weights: Floats  # one row per output
    shifts: Floats | None = None
