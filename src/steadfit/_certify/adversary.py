"""How far an adversary can raise one combination of a model's scores, on each row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit._data.inputs import CACHED, chunks
from steadfit._model.model import Model
from steadfit._terms.base import columns_of
from steadfit._threat import Threat
from steadfit._types import EPS, Floats, Integers, Mask, Matrix

ENDLESS = 1e150  # a multiple of the threat that stands for infinity
NEAR = 1e-11  # how far short of a margin the search for a row's radius aims, relative to it
CLOSE = 1e-9  # to a bound, relative to the size of a score, counts as attaining it


@dataclass(frozen=True, eq=False)
class Adversary(ABC):
    """Raises direction · scores as far as the threat allows. Its bounds are rounded up."""

    model: Model
    threat: Threat
    direction: Floats
    gaps: Mask  # the inputs that are empty in some of the rows that it will be given

    @cached_property
    def unforeseen(self) -> Mask:
        """Those of them that had no gap in training, and so may stand for any value that it saw."""
        return self.gaps & self.model.encoding.is_complete

    @property
    @abstractmethod
    def places(self) -> Integers:
        """The columns of the cells that it may move."""

    @property
    @abstractmethod
    def max_shift(self) -> float:
        """A bound on the rise, for any row at all."""

    @property
    @abstractmethod
    def parts(self) -> Floats:
        """What each of the `places` adds to `max_shift`."""

    @property
    @abstractmethod
    def is_linear(self) -> bool:
        """Whether each row's rise is in proportion to the threat."""

    @property
    def is_uniform(self) -> bool:
        """Whether, besides, it is `max_shift` in every row."""
        return self.is_linear

    @property
    def is_exact(self) -> bool:
        """Whether every row's bound is known to be attained, without trying."""
        return True

    @property
    def is_straight(self) -> bool:
        """Whether it moves lines alone."""
        return True

    @abstractmethod
    def parts_of(self, cells: Matrix) -> Floats:
        """What each of the `places` adds to each row's rise."""

    @abstractmethod
    def worst_cells(self, cells: Matrix) -> tuple[Floats, Floats]:
        """The cells at its `places` as they are, and as they attain each row's rise."""

    def attains(self, cells: Matrix) -> Mask:
        """The rows whose `worst_cells` reach the bound on their rise."""
        own = columns_of(cells, np.arange(cells.shape[1]))
        attacked = own.copy()
        attacked[:, self.places] = self.worst_cells(own)[1]
        before, after = (self.model.scores(each) for each in (own, attacked))
        sizes = sum(term.magnitude(own) for term in self.model.terms) + np.abs(self.model.intercept)
        rounding = CLOSE * (sizes + np.abs(after - before)) @ np.abs(self.direction)
        return (after - before) @ self.direction >= self.rise(own) - rounding

    @abstractmethod
    def _rise(self, cells: Matrix, multiple: Floats | float) -> Floats: ...

    def rise(
        self, cells: Matrix, rows: Integers | None = None, multiple: Floats | None = None
    ) -> Floats:
        """A bound on the rise of each row, or of `rows`, under `multiple` times the threat."""
        n_rows = cells.shape[0] if rows is None else len(rows)
        if self.is_uniform:
            return self.max_shift * (np.ones(n_rows) if multiple is None else multiple)
        width = cells.shape[1] if isinstance(cells, np.ndarray) else len(self.places)
        if isinstance(cells, np.ndarray) and self.is_straight:
            width *= CACHED  # any other term has one column, and needs many rows to be worth a call
        with np.errstate(over="ignore"):  # a cell may be near the largest float
            return np.concatenate(
                [
                    self._rise(
                        cells[at if rows is None else rows[at]],
                        1.0 if multiple is None else multiple[at, None],
                    )
                    for at in chunks(n_rows, width)
                ]
            )

    def withstood(self, cells: Matrix, rows: Integers, margin: Floats, rise: Floats) -> Floats:
        """For each row, the multiple of the threat up to which its `rise` stays under `margin`.

        The rise grows with the multiple, mostly along straight pieces, so secants find it in a
        step or two, and bisection takes over if they fail. Every result was tried, and held.
        """
        holds, least = rise < margin, np.zeros(len(rows))
        if self.is_linear:
            radius = np.where(margin > 0, margin / rise * (1 - 2 * EPS), 0)
            return np.where(holds, np.maximum(radius, 1 + EPS), radius)
        # A failure does not shrink with the multiple, nor does what an empty cell may stand for.
        if self.threat.may_fail.any() or self.unforeseen.any():
            least = self.rise(cells, rows, np.full(len(rows), 1 / ENDLESS))
        low, high = np.where(holds, 1 + EPS, 0.0), np.where(holds, np.inf, 1.0)
        left = np.flatnonzero(least < margin)
        before, last = (
            np.array([np.full(len(left), m), f[left]]) for m, f in ((0, least), (1, rise))
        )
        for step in range(100):
            if not len(left):
                break
            lower, upper, (run, climb) = low[left], high[left], last - before
            guess = last[0] + (margin[left] * (1 - NEAR) - last[1]) * run / climb
            middle = np.sqrt(np.maximum(lower, upper * 1e-12) * upper)
            trusted = (lower < guess) & (guess < upper) & (step < 20)
            guess = np.minimum(np.where(trusted, guess, middle), ENDLESS)
            found = self.rise(cells, rows[left], guess)
            holds = found < margin[left]
            low[left[holds]], high[left[~holds]] = guess[holds], guess[~holds]
            done = holds & ((found > margin[left] * (1 - 2 * NEAR)) | (guess == ENDLESS))
            on = ~done & (high[left] > low[left] * (1 + 1e-9))
            left, before, last = left[on], last[:, on], np.array([guess, found])[:, on]
        return np.where(low == ENDLESS, np.inf, low)
