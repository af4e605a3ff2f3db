"""The Hessian of the smoothed objective, with its ridge and damping, in two forms."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from steadfit._design.linalg import Cholesky, diagonal_of
from steadfit._solvers.general.block import Corner
from steadfit._solvers.general.design import Design
from steadfit._solvers.general.passes import Gram
from steadfit._solvers.general.penalty import KinkCurvature
from steadfit._types import Floats

Solver = Callable[[Floats], Floats]
# The diagonal grows by this share, so that rounding leaves the matrix positive.
MARGIN = 4e-12
# Blocks of a preconditioner up to this size are inverted all at once.
SMALL_BLOCK = 40


class Hessian(ABC):
    diagonal: Floats  # by feature
    is_direct: bool  # whether `solver` is exact, and not just a preconditioner
    is_stored: bool  # whether a product costs no pass

    @abstractmethod
    def times(self, step: Floats) -> Floats: ...

    @abstractmethod
    def solver(self, kinks: KinkCurvature) -> Solver:
        """For the sum of both curvatures."""


class Matrix(Hessian):
    """Dense on a corner, with a diagonal category beside it (an arrowhead matrix).

    Features that are in neither are expected to stay at 0, and get only a rough diagonal.
    """

    is_stored = True

    def __init__(
        self, design: Design, corner: Corner, gram: Gram, attack: Floats, damping: float
    ) -> None:
        self.corner, self.is_direct, kept = corner, not corner.diagonal, corner.kept
        n_free, size = design.shape[0], len(kept)
        matrix = gram.by_pair[0].copy()
        if n_free > 1:
            blocks = design.contrasts.outer_sum(gram.by_pair.reshape(len(gram.by_pair), -1))
            matrix = blocks.reshape(size, size, n_free, n_free).transpose(2, 0, 3, 1)
            matrix = matrix.reshape(n_free * size, -1).copy()
            matrix -= gram.means
        self._others = design.metric + design.ridge.diagonal()
        if design.diagonal and (at := corner.diagonal):
            matrix, self._cross = matrix[:-1, :-1], np.ascontiguousarray(gram.cross[:, :-1])
            self._patterns = design.diagonal.patterns(attack[0, at])
            self._others[at] = gram.cross[:, -1] + design.ridge.diagonal()[at]
            self._others[at] = self._others[at] * (1 + MARGIN) + damping * design.damped[at]
        self._others[kept], self.matrix = 0.0, matrix
        own, ridge = matrix[: n_free * size, : n_free * size], design.ridge_among(corner.places)
        for start in range(0, len(own), size or 1):
            own[start + ridge[0], start + ridge[1]] += ridge[2]
        diagonal_of(own)[:] *= 1 + MARGIN
        diagonal_of(own)[:] += np.tile(damping * design.damped[kept], n_free)
        self.diagonal = self._others.copy()
        self.diagonal[kept] = own.diagonal().reshape(n_free, size).mean(axis=0)

    def times(self, step: Floats) -> Floats:
        kept, at = self.corner.kept, self.corner.diagonal
        if len(kept) == step.shape[1]:
            return (self.matrix @ step.ravel()).reshape(step.shape)
        result, own = self._others * step, step[:, kept].ravel()
        if at:
            own = np.append(own, self._patterns @ step[0, at])
        product = self.matrix @ own
        if at:
            product += step[0, at] @ self._cross
            result[0, at] += self._cross @ own + product[len(kept) :] @ self._patterns
        result[:, kept] = product[: len(step) * len(kept)].reshape(len(step), -1)
        return result

    def solver(self, kinks: KinkCurvature) -> Solver:
        kept, places, at = self.corner
        size = kinks.blocks.shape[1] * len(kept)
        matrix, others = self.matrix[:size, :size].copy(), self._others + kinks.blocks[:, 0, 0]
        kinks.add_to(matrix, kept, places)
        others[kept] = 1.0
        if at:  # the Schur complement
            cross = self._cross[:, :size]
            scaled = cross / np.sqrt(others[at, None])
            matrix -= scaled.T @ scaled
        factors = Cholesky(matrix) if size else None

        def solve(right: Floats) -> Floats:
            result, own = right / others, right[:, kept].ravel()
            if at:
                own -= result[0, at] @ cross
            if factors:
                result[:, kept] = (own := factors.solve(own)).reshape(len(right), -1)
            if at:
                result[0, at] -= cross @ own / others[at]
            return result

        return solve


class Products(Hessian):
    """Known by its products, each a pass, and preconditioned by blocks along its diagonal."""

    is_direct = is_stored = False

    def __init__(
        self, design: Design, product: Solver, grams: tuple[Floats, ...], damping: float
    ) -> None:
        self._design, self._product, self._damping = design, product, damping * design.damped
        self._blocks, n_free, basis = [], design.shape[0], design.contrasts.basis
        floor = self._damping + 1e-6 * design.metric
        for own, by_class in zip(design.bases, grams, strict=True):
            count, size = by_class.shape[1:3]
            # Blocks × (feature, score) × (feature, score).
            outers = basis[-len(by_class) :, :, None] * basis[-len(by_class) :, None]
            blocks = np.tensordot(by_class, outers, axes=(0, 0)).swapaxes(2, 3).copy()
            ridge = own.ridge
            if ridge.shape[1] != size:
                ridge = ridge.reshape(count, 1, size) * np.eye(size)
            ridge = ridge + floor[own.features].reshape(count, 1, size) * np.eye(size)
            np.einsum("cjaka->cjka", blocks)[:] += ridge[..., None]
            self._blocks.append(blocks)
        diagonals = [np.einsum("cjaja->cj", blocks).ravel() for blocks in self._blocks]
        self.diagonal = np.concatenate(diagonals) / n_free

    def times(self, step: Floats) -> Floats:
        return self._product(step) + self._design.ridged(step) + self._damping * step

    def solver(self, kinks: KinkCurvature) -> Solver:
        solvers = []
        for basis, blocks in zip(self._design.bases, self._blocks, strict=True):
            (count, size, n_free), blocks = blocks.shape[:3], blocks.copy()
            own = kinks.blocks[basis.features].reshape(count, size, n_free, n_free)
            np.einsum("cjajb->cjab", blocks)[:] += own
            solvers.append(
                (basis.features, count, _inverse(blocks.reshape(count, size * n_free, -1)))
            )

        def solve(right: Floats) -> Floats:
            parts = [inverse(right.T[at].reshape(count, -1)) for at, count, inverse in solvers]
            return np.concatenate(parts, axis=None).reshape(right.shape[::-1]).T

        return solve


def _inverse(blocks: Floats) -> Solver:
    if blocks.shape[1] == 1:
        return partial(np.multiply, 1 / blocks[:, 0])
    if blocks.shape[1] <= SMALL_BLOCK:
        inverses = np.linalg.inv(blocks)
        return lambda right: (inverses @ right[..., None])[..., 0]
    factors = [Cholesky(block) for block in blocks]
    return lambda right: np.array([f.solve(each) for f, each in zip(factors, right, strict=True)])
