"""Queries about a generalised linear model: its score, its Hessian and their sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._kernels.glm_loops import FAMILIES, residuals_and_weights, scaled_products
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Domain
from steadfit.privacy.mechanisms import Mechanisms
from steadfit.privacy.unit_sums import UnitSums


class GlmRows(NamedTuple):
    Z: Floats  # a constant, and then the inputs
    y: Floats
    exposure: Floats

    def differs_from(self, target: float) -> Floats:
        """A vector of one entry for each row: 0 if it has this target, and else 1."""
        return (self.y != target).astype(np.float64)[:, None]

    def lie_beyond(self, columns: Integers, distance: float) -> Floats:
        """For each row and each of these columns of Z, 1 if the cell is so far from 0, else 0."""
        return (np.abs(self.Z[:, columns]) > distance).astype(np.float64)

    def are_neither(self, columns: Integers, one: Floats, other: Floats) -> Floats:
        """For each row and each of these columns of Z, 0 if the cell has either value, else 1."""
        cells = self.Z[:, columns]
        return ((cells != one) & (cells != other)).astype(np.float64)


class GlmCurator(Curator):
    """Its columns are the inputs, then the target, then the exposure. The table is dense."""

    def __init__(self, rows: Dataset[Batch], domain: Domain, mechanisms: Mechanisms) -> None:
        super().__init__(rows, domain, mechanisms)
        self._table = rows

    def standardised(self, centre: Floats, scale: Floats) -> UnitSums[GlmRows]:
        """The rows, with each cell x clipped to its bounds and then made (x − centre)/scale.

        It releases nothing.
        """
        low, high = self.domain.low, self.domain.high

        def prepare(batch: Batch) -> GlmRows:
            cells = (batch.X.clip(low, high) - centre) / scale
            Z = np.ones((len(cells), len(low) - 1))
            Z[:, 1:] = cells[:, :-2]
            return GlmRows(Z, cells[:, -2].copy(), cells[:, -1].copy())

        return UnitSums(self._table, prepare, self._tally)


@dataclass(frozen=True, eq=False)
class RowVectors:
    """The vectors that queries add up, under the model with these weights, in this basis."""

    family: str
    weights: Floats
    basis: Floats
    observed: float = 0.0  # see `residuals_and_weights`

    def scores(self, rows: GlmRows) -> Floats:
        """r·Bᵀz, the gradient of the row's log likelihood."""
        return self._scaled(rows, lambda residuals, _: residuals)

    def roots(self, rows: GlmRows) -> Floats:
        """√h·Bᵀz, whose outer product is the row's part of the Hessian."""
        return self._scaled(rows, lambda _, weights: np.sqrt(weights))

    def _scaled(self, rows: GlmRows, factor: Callable[[Floats, Floats], Floats]) -> Floats:
        if not len(self.weights) == len(self.basis) == rows.Z.shape[1]:
            raise ValueError(f"The weights and the basis need {rows.Z.shape[1]} entries.")
        terms = residuals_and_weights(FAMILIES[self.family], *rows, self.weights, self.observed)
        return scaled_products(factor(*terms), rows.Z, np.ascontiguousarray(self.basis))
