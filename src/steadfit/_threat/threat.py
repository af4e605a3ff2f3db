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
    blank: Mask  # the inputs that may arrive empty, too
    norm: Norm = field(default_factory=LinfNorm)
    matrix: Floats | None = None  # of a Mahalanobis norm
    at_most: int | None = None  # how many inputs change in one row
    # With "or": the amounts by which all cells may be off. `at_most` then counts only failures.
    tolerated: "Threat | None" = None
    toward: Floats | None = None  # the combination of the scores that the attacker wants higher
    exact: tuple[int, ...] = ()  # the inputs that were given 0 outright, not just left unnamed
    chosen: bool = False  # by a fit, as a regulariser, so that nobody stated it
    # A regulariser also shrinks the indicators of categories and flags. No attack moves those.
    indicator_radii: Mapping[int, Floats] = field(default_factory=dict)

    @classmethod
    def none(cls, n_inputs: int) -> Self:
        share, floor = np.zeros((2, 2, n_inputs))
        return cls(share, floor, no_limits(n_inputs), np.zeros(n_inputs, bool))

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
            np.zeros(len(starts), bool),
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
        return ((self.share + self.floor).max(axis=0) > 0) | self.blank

    @cached_property
    def may_fail(self) -> Mask:
        """The inputs that may arrive empty, if the model accepts that."""
        return self.is_any | self.blank

    @cached_property
    def is_any(self) -> Mask:
        return np.isinf(self.floor.max(axis=0))

    @cached_property
    def in_words(self) -> Mask:
        """The inputs for which no one radius says it."""
        return self.share.any(axis=0) | (self.floor[0] != self.floor[1]) | self.may_fail

    @cached_property
    def radius(self) -> Floats:
        """0 for an input whose threat is in words."""
        return np.where(self.in_words, 0.0, self.floor[0])

    @cached_property
    def has_limits(self) -> Mask:
        return np.isfinite(self.limits[0]) | np.isfinite(self.limits[1])

    @property
    def is_symmetric(self) -> bool:
        """But for its limits, and for where an empty cell lies."""
        return self.toward is None and np.array_equal(*self.share) and np.array_equal(*self.floor)

    @property
    def budget(self) -> int | None:
        """`at_most`, unless it counts no more inputs than that."""
        counted = self.moves if self.tolerated is None else self.may_fail
        return None if self.at_most is None or self.at_most >= counted.sum() else self.at_most

    @property
    def free(self) -> "Threat | None":
        """What an attack may do to every cell besides its `budget` of changes, if anything."""
        if self.tolerated is None or self.budget is None:
            return None
        return replace(self.tolerated, limits=self.limits)

    def against(self, direction: Floats) -> "Threat":
        """What the attacker will do of it to raise direction · scores."""
        unwanted = self.toward is not None and len(direction) == 1 and direction @ self.toward < 0
        return self.still() if unwanted else self

    def on_class(self, position: int) -> "Threat":
        """Of several classes, the wanted one's rows are left alone. Others may be sent anywhere."""
        spared = self.toward is not None and len(self.toward) > 1 and self.toward[position]
        return self.still() if spared else self

    @property
    def is_ball(self) -> bool:
        """Whether its `ball` says it all. In training, limits cut only linf's."""
        cut = (self.moves & self.has_limits).any() and self.norm.order == math.inf
        return not (self.in_words.any() or cut or self.budget or self.toward is not None)

    def tolerance(self, place: int) -> Tolerance:
        """What was stated for an input, which prints as its words."""
        share, floor = self.share[:, place], self.floor[:, place]
        down, up = share + floor > 0
        always = (
            self.tolerated.tolerance(place) if self.tolerated and self.may_fail[place] else None
        )
        sizes = float(share.max()), float(floor.max()), int(up) - int(down)
        return Tolerance(*sizes, bool(self.blank[place]), always)

    @classmethod
    def of_tolerances(cls, stated: Mapping[int, Tolerance], n_inputs: int) -> Self:
        threat = cls.none(n_inputs)
        for place, tolerance in stated.items():
            sides = [tolerance.side <= 0, tolerance.side >= 0]
            threat.share[sides, place], threat.floor[sides, place] = tolerance[:2]
            threat.blank[place] = tolerance.blank
        if all(each.always is None for each in stated.values()):
            return threat
        amounts = {place: each.amount for place, each in stated.items()}
        return replace(threat, tolerated=cls.of_tolerances(amounts, n_inputs))

    def scaled(self, multiple: float) -> Self:
        """Every amount times `multiple`. "any" has no amount, and stays."""
        return replace(
            self,
            share=self.share * multiple,
            floor=self.floor * np.where(self.is_any, 1.0, multiple),
            tolerated=self.tolerated and self.tolerated.scaled(multiple),
            indicator_radii={at: radii * multiple for at, radii in self.indicator_radii.items()},
        )

    def still(self) -> "Threat":
        """The same limits, and nothing that moves."""
        return replace(Threat.none(len(self.moves)), limits=self.limits)

    def take(self, places: Integers) -> "Threat":
        """The sets of these inputs' cells, each by itself."""
        parts = self.share, self.floor, self.limits
        share, floor, limits = (part[:, places] for part in parts)
        return Threat(share, floor, limits, self.blank[places])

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
