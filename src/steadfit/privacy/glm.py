"""Queries about a generalised linear model: its score, its Hessian and their sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from steadfit._kernels.glm_loops import FAMILIES, POISSON, residuals_and_weights, scaled_products
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Domain
from steadfit.privacy.mechanisms import Mechanisms
from steadfit.privacy.unit_sums import UnitSums

_Half: TypeAlias = tuple[Floats, Floats]  # some pieces' mean inputs, and their expected events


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


def _exits(rows: GlmRows, edges: Floats) -> tuple[Integers, Floats]:
    """The piece of time in which each row ends, and the part of that piece that it lasts."""
    piece = np.searchsorted(edges[1:-1], rows.exposure)
    return piece, ((rows.exposure - edges[piece]) / np.diff(edges)[piece]).clip(0, 1)


def life_table(rows: GlmRows, edges: Floats) -> Floats:
    """A row's event, in its piece; and then its exit, shared between the edges of that piece."""
    (piece, part), each = _exits(rows, edges), np.arange(len(rows.y))
    events, exits = np.zeros((len(each), len(edges) - 1)), np.zeros((len(each), len(edges)))
    events[each, piece], exits[each, piece], exits[each, piece + 1] = rows.y, 1 - part, part
    return np.hstack([events, exits])


class Timeline(NamedTuple):
    """Pieces of time, in each of which the baseline hazard is constant."""

    edges: Floats
    rises: Floats  # of a crude cumulative hazard, over each piece
    shape: Floats  # (pieces, any): more inputs, which depend on the time alone

    def under(self, weights: Floats) -> Floats:
        """The rises, with these weights on the shape."""
        return self.rises * np.exp((self.shape @ weights).clip(-50, 50))


class HazardVectors:
    """Those of `RowVectors`, as if each row were split into one Poisson row for each piece.

    The pieces before a row's last are whole, so their sums are looked up in public tables.
    """

    def __init__(self, timeline: Timeline, weights: Floats, basis: Floats) -> None:
        shape, own = timeline.shape, len(weights) - timeline.shape.shape[1]
        self._timeline, self._weights = timeline, weights[:own]
        self._basis, self._rises = np.ascontiguousarray(basis), timeline.under(weights[own:])
        earlier = np.tri(len(shape), k=-1) * self._rises
        self._before = earlier.sum(axis=1)
        self._means = earlier @ shape / self._before.clip(1e-300)[:, None]
        apart = np.sqrt(earlier)[:, :, None] * (shape - self._means[:, None])
        self._spreads = np.linalg.qr(apart, mode="r") @ basis[own:]

    def scores(self, rows: GlmRows) -> Floats:
        _, _, (earlier, before), (last, within) = self._halves(rows)
        return self._scaled(rows.y - within, last) - self._scaled(before, earlier)

    def roots(self, rows: GlmRows) -> Floats:
        """A stack for each row, whose outer products add up to its part of the Hessian."""
        piece, risks, *halves = self._halves(rows)
        means = np.stack([self._scaled(np.sqrt(mean), Z) for Z, mean in halves], axis=1)
        return np.hstack([means, np.sqrt(risks)[:, None, None] * self._spreads[piece]])

    def _halves(self, rows: GlmRows) -> tuple[Integers, Floats, _Half, _Half]:
        if not len(self._weights) == len(self._basis) - len(self._means.T) == rows.Z.shape[1]:
            raise ValueError("The weights and the basis need an entry for each column.")
        (piece, part), ones = _exits(rows, self._timeline.edges), np.ones(len(rows.y))
        risks = residuals_and_weights(POISSON, rows.Z, rows.y, ones, self._weights, 0.0)[1]
        earlier = np.hstack([rows.Z, self._means[piece]]), risks * self._before[piece]
        last = np.hstack([rows.Z, self._timeline.shape[piece]]), risks * self._rises[piece] * part
        return piece, risks, earlier, last

    def _scaled(self, factors: Floats, Z: Floats) -> Floats:
        return scaled_products(factors, Z, self._basis)
