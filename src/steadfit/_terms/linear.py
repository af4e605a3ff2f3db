"""What the terms share that have one weight for each number or indicator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import LARGEST, are_ranges, are_sizes, require
from steadfit._data.columns import Column
from steadfit._terms.base import Effect, Term
from steadfit._types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Linear(Term):
    """weights · clip(features). Each array has a column for each feature."""

    fill: Floats  # what an empty cell stands for; NaN if it is refused
    clip: Floats  # a low and a high end, which may be infinite
    spread: Floats | None = None  # the training rows' standard deviation, if it may be kept

    def effects(self, columns: Sequence[Column]) -> list[Effect]:
        spread = self.spread
        if spread is None:
            spread = np.nan_to_num(np.ptp(self.clip, axis=0), posinf=1.0)
        names = [name for place in self.inputs.tolist() for name in columns[place].features]
        influence = np.abs(self.weights).max(axis=0) * spread
        parts = self._places.tolist(), names, influence.tolist(), self.weights.T, self.clip.T
        return [Effect(self, at, *each) for at, each in enumerate(zip(*parts, strict=True))]

    def clips_by_place(self) -> tuple[Integers, Floats]:
        return self._places, self.clip

    @property
    def _places(self) -> Integers:
        return np.broadcast_to(self.inputs, len(self.fill))

    def check(self, columns: Sequence[Column]) -> None:
        size = sum(len(columns[place].features) for place in self.inputs.tolist())
        require(self.weights.shape[1] == size, "weights")
        require(self.fill.shape == (size,), "fill")
        require(self.clip.shape == (2, size) and are_ranges(self.clip), "clip")
        require(self.spread is None or self.spread.shape == (size,), "spread")
        require(are_sizes(self.spread), "spread")
        ends = np.where(np.isinf(self.clip), 0, self.clip)
        for field, values in ("fill", self.fill[None]), ("clip", ends):
            sizes = np.abs(np.where(np.isnan(values), 0, values)).max(axis=0)
            require((sizes < [columns[place].largest for place in self._places]).all(), field)
            require(sizes @ np.abs(self.weights).max(axis=0) < LARGEST, field)
