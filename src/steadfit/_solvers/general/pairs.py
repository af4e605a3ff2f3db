"""The basis of a pair, on rows as they are. `forest` attacks it."""

import numpy as np
from scipy import sparse

from steadfit._design.linalg import dense_columns
from steadfit._solvers.general.bases import Basis, Summand
from steadfit._solvers.general.kinks import Kink
from steadfit._solvers.joints import Joint
from steadfit._terms import Term
from steadfit._types import Floats, Integers, Mask, Matrix


class PairBasis(Basis):
    def __init__(self, joint: Joint) -> None:
        self.joint, self.table = joint, joint.features
        # Under attack a product runs the whole forest, which costs as much as a long row.
        self.size, self.n_stored = self.table.shape[1], 400
        self.ridge = np.full((self.size, 1, 1), joint.ridge)
        self.spread, self.owner = np.ones(self.size), np.zeros(self.size, np.int64)
        self.magnitude = 2 * np.abs(self.table).max(axis=0)
        self._blank = joint.term(np.zeros((1, self.size)))

    def kinks(self) -> list[Kink]:
        return []

    def summands(self, cells: Matrix) -> list[Summand]:
        shares = self._blank.shares(dense_columns(cells, self._blank.inputs))
        return [Summand(Tabled(shares, self.table), self.features)]

    def terms(self, weights: Floats) -> list[Term]:
        return [self.joint.term(weights)]


class Tabled:
    """The `Operator` shares·table, where a row has shares in only a few entries. It is free."""

    def __init__(self, shares: Matrix, table: Floats) -> None:
        self.shares, self.table = shares, table

    def total(self, v: Floats) -> Floats:
        return np.array([self.shares @ each for each in v @ self.table.T])

    def adjoint(self, by_row: Floats) -> Floats:
        return np.array([each @ self.shares for each in by_row]) @ self.table

    def cells(self, v: Floats) -> Floats:
        return self.total(v[None])

    def adjoint_cells(self, by_row: Floats, marginals: Floats) -> Floats:
        return self.adjoint(marginals * by_row)[0]

    def rows(self, rows: Integers, kept: Mask, factor: Floats) -> Floats:
        return self.shares[rows] @ (self.table * factor)[:, kept]

    def grams(self, weights: Floats, largest: int) -> Floats:
        grams = (self.shares.T @ sparse.diags_array(each) @ self.shares for each in weights)
        return np.array([self.table.T @ (gram @ self.table) for gram in grams])[:, None]

    def leverage(self, inverse: Floats) -> Floats:
        return self.shares @ (self.table**2 @ inverse)
