"""What an attacker may do to a row, by input column."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from steadfit._threat.ball import Ball
from steadfit._threat.norms import LinfNorm, Norm
from steadfit._threat.tolerance import Tolerance
from steadfit._types import EPS, Floats, Integers, Mask


def no_limits(n_columns: int) -> Floats:
    return np.outer([-np.inf, np.inf], np.ones(n_columns))


@dataclass(frozen=True, eq=False)
class Threat:
    """A cell x may move by floor + share·|x|, but not past its limits.

    Each array has a row for down and one for up, and a column for each input. An infinite floor is
    "any": all that the model accepts in the cell. Under a norm other than linf, the floors are the
    radii of a `Ball`.
    """

    share: Floats
    floor: Floats
    limits: Floats  # what a value can physically be or, in a private fit, its public bounds
    norm: Norm = field(default_factory=LinfNorm)
    matrix: Floats | None = None  # of a Mahalanobis norm
    at_most: int | None = None  # how many inputs change in one row
    exact: tuple[int, ...] = ()  # the inputs that were given 0 outright, not just left unnamed
    chosen: bool = False  # by a fit, as a regulariser, so that nobody stated it
    # A regulariser also shrinks the indicators of categories and flags. No attack moves those.
    indicator_radii: Mapping[int, Floats] = field(default_factory=dict)

    @classmethod
    def none(cls, n_inputs: int) -> Self:
        return cls(np.zeros((2, n_inputs)), np.zeros((2, n_inputs)), no_limits(n_inputs))

    @classmethod
    def of_ball(cls, ball: Ball, places: Integers, continuous: Mask) -> Self:
        """From a ball on encoded columns, of which `places` has the inputs."""
        starts = places.searchsorted(np.arange(len(continuous)))
        floor = np.tile(ball.radius[starts] * continuous, (2, 1))
        shrunk = np.unique(places[(ball.radius > 0) & ~continuous[places]]).tolist()
        return cls(
            0 * floor,
            floor,
            no_limits(len(starts)),
            ball.norm,
            None if ball.matrix is None else ball.matrix[np.ix_(starts, starts)],
            indicator_radii={place: ball.radius[places == place] for place in shrunk},
        )

    def ball(self, places: Integers | None = None) -> Ball:
        """Its fixed radii: on the inputs or, given the input of each, on the encoded columns."""
        if places is None:
            return Ball(self.radius, self.norm, self.matrix)
        radius, matrix = self.radius[places], self.matrix
        for place, radii in self.indicator_radii.items():
            radius[places == place] = radii
        if matrix is not None:  # one column's indicators do not move together
            apart = (places[:, None] != places) | np.eye(len(places), dtype=bool)
            matrix = matrix[np.ix_(places, places)] * apart
        return Ball(radius, self.norm, matrix)

    @cached_property
    def moves(self) -> Mask:
        return (self.share + self.floor).max(axis=0) > 0

    @cached_property
    def is_any(self) -> Mask:
        return np.isinf(self.floor.max(axis=0))

    @cached_property
    def in_words(self) -> Mask:
        """The inputs for which no one radius says it."""
        return self.share.any(axis=0) | (self.floor[0] != self.floor[1]) | self.is_any

    @cached_property
    def radius(self) -> Floats:
        """0 for an input whose threat is in words."""
        return np.where(self.in_words, 0.0, self.floor[0])

    @cached_property
    def has_limits(self) -> Mask:
        return np.isfinite(self.limits[0]) | np.isfinite(self.limits[1])

    @property
    def is_symmetric(self) -> bool:
        """But for its limits."""
        return np.array_equal(*self.share) and np.array_equal(*self.floor)

    @property
    def budget(self) -> int | None:
        """`at_most`, unless there are no more threatened inputs than that."""
        return None if self.at_most is None or self.at_most >= self.moves.sum() else self.at_most

    @property
    def is_ball(self) -> bool:
        """Whether its `ball` says it all. In training, limits cut only linf's."""
        cut = (self.moves & self.has_limits).any() and self.norm.order == math.inf
        return not (self.in_words.any() or cut or self.budget)

    def tolerance(self, place: int) -> Tolerance:
        """What was stated for an input, which prints as its words."""
        share, floor = self.share[:, place], self.floor[:, place]
        down, up = share + floor > 0
        return Tolerance(float(share.max()), float(floor.max()), int(up) - int(down))

    def with_tolerances(self, stated: Mapping[int, Tolerance]) -> Self:
        share, floor = self.share.copy(), self.floor.copy()
        for place, tolerance in stated.items():
            sides = [tolerance.side <= 0, tolerance.side >= 0]
            share[:, place] = np.where(sides, tolerance.share, 0.0)
            floor[:, place] = np.where(sides, tolerance.floor, 0.0)
        return replace(self, share=share, floor=floor)

    def scaled(self, multiple: float) -> Self:
        """Every amount times `multiple`. "any" has no amount, and stays."""
        return replace(
            self,
            share=self.share * multiple,
            floor=self.floor * np.where(self.is_any, 1.0, multiple),
            indicator_radii={at: radii * multiple for at, radii in self.indicator_radii.items()},
        )

    def still(self) -> "Threat":
        """The same limits, and nothing that moves."""
        return replace(Threat.none(len(self.moves)), limits=self.limits)

    def take(self, places: Integers) -> "Threat":
        """The sets of these inputs' cells, each by itself."""
        return Threat(self.share[:, places], self.floor[:, places], self.limits[:, places])

    def steps(self, cells: Floats, multiple: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """How far each cell may move down and up, but for its limits."""
        sizes = np.nan_to_num(np.abs(cells)) if self.share.any() else 0.0
        down, up = (multiple * (f + s * sizes) for f, s in zip(self.floor, self.share, strict=True))
        return down, up

    def ends(self, cells: Floats, multiple: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """An empty cell stays empty, unless it may become any number."""
        down, up = self.steps(cells, multiple)
        low, high = self.kept_within(cells, cells - down), self.kept_within(cells, cells + up)
        if self.is_any.any():
            freed = np.isnan(cells) & self.is_any
            return np.where(freed, self.limits[0], low), np.where(freed, self.limits[1], high)
        return low, high

    def outer_ends(self, cells: Floats, multiple: Floats | float) -> tuple[Floats, Floats]:
        """Rounded outward only where that is needed, so as not to pass a step for nothing.

        The error in a share of a cell is lost in the end's own rounding if the share is small, and
        there is none if both have few digits.
        """
        share, floor = self.share.max(axis=0), self.floor.max(axis=0)
        with np.errstate(over="ignore"):
            is_short = (share * 256 % 1 == 0) & (cells == cells.astype(np.float32))
        rounded = (share > 0) & ((floor > 0) | ((share > 1 / 8) & ~is_short))
        return self.ends(cells, multiple * np.where(rounded, 1 + 4 * EPS, 1))

    def kept_within(self, old: Floats, new: Floats) -> Floats:
        """A cell that was recorded beyond a limit may stay there, but go no further."""
        if not self.has_limits.any():
            return new
        return np.clip(new, np.minimum(self.limits[0], old), np.maximum(self.limits[1], old))
