"""What rows are usually like: what a row's status and its reasons are measured from."""

from dataclasses import dataclass

import numpy as np

from steadfit._terms.base import columns_of
from steadfit._types import Floats, Integers, Matrix

HUGE_SLIP = 10  # in standard deviations: a column is hardly blamed for more


@dataclass(frozen=True, eq=False)
class Relation:
    """A few sums of standardised columns, whose length is below 1 in the training rows."""

    places: Integers
    centre: Floats
    scale: Floats
    weights: Floats  # sums × places

    def sums(self, own: Floats) -> Floats:
        slopes = (self.weights / self.scale).T
        return own @ slopes - self.centre @ slopes

    def squares(self, cells: Matrix) -> Floats:
        """Of each row's length; NaN if it has a gap."""
        sums = self.sums(columns_of(cells, self.places))
        return np.einsum("ij,ij->i", sums, sums)

    def blame(self, cells: Matrix) -> Floats:
        """How much of that a slip in each column accounts for."""
        along = self.sums(columns_of(cells, self.places)) @ self.weights
        return along**2 / ((self.weights**2).sum(axis=0) + HUGE_SLIP**-2)


@dataclass(frozen=True, eq=False)
class Usual:
    """A private model has only `gaps`, from its schema, and a released `centre`."""

    gaps: Integers  # the places that may be empty
    fences: Floats | None = None  # by place: a cell is far below the first row, or above the second
    centre: Floats | None = None  # each input's mean
    # For each term after the lines: its weights times these are its mean over the training rows.
    averages: tuple[Floats, ...] = ()
    relation: Relation | None = None
