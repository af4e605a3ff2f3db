"""The solver's unknowns: standardised weights, and for each pair of classes a shift t.

The loss is smooth in these and rises with t. The threat is the constraint that each t is at least
the `max_shift` of its pair's weights, which is a cone.
"""

import numpy as np
from scipy import linalg

from steadfit._design.centred import CentredRows
from steadfit._design.contrasts import Contrasts
from steadfit._solvers.smooth.cones import Projection, lengths, project
from steadfit._threat import Ball
from steadfit._types import Floats

# Radii in standard deviations. The certificate still charges a radius below the least.
LEAST_COST, LARGEST_COST = 1e-30, 1e30


class Coordinates:
    """A point x is the rows of weights, each ending with its intercept, and then the shifts."""

    def __init__(self, rows: CentredRows, threat: Ball, n_classes: int, ridge: Floats) -> None:
        self.contrasts, self.threat = Contrasts(n_classes), threat
        spread, radius = rows.spread, np.append(threat.radius, 0.0)
        if threat.matrix is not None:  # a weight on a constant column can then offset others' risk
            spread = np.where(spread > 0, spread, radius)
        # A column whose radius dwarfs it gets no weight. Its gradient would take a share of the
        # attacker's allowance that is far below the rounding which the certificate allows for.
        self.live = spread > radius / LARGEST_COST
        self.from_raw, self.to_raw = spread, self.live / np.where(self.live, spread, 1.0)
        self.magnitude = np.maximum(rows.magnitude * self.to_raw, 1.0)
        # Nothing else acts on a column that is not live, so any penalty holds its weights at 0.
        penalised = np.sqrt(np.append(ridge, 0.0)) * self.to_raw
        self.ridge = np.where(self.live, penalised**2, 1e-8)
        self.all_penalised = bool(self.ridge[:-1].all())
        self.shape = (self.contrasts.n_free, len(spread))
        self.n_weights = self.shape[0] * self.shape[1]
        self.size = self.n_weights + self.contrasts.n_pairs
        self.ridge_diagonal = self.join(
            np.broadcast_to(self.ridge, self.shape), np.zeros(self.contrasts.n_pairs)
        )
        # max_shift is the dual norm of cost·(rotation @ the perturbed weights).
        self.perturbed = np.flatnonzero(radius * self.to_raw > LEAST_COST)
        cost = (radius * self.to_raw)[self.perturbed]
        # Under linf the shift has a kink wherever a weight, or a difference of two, is 0.
        self.kinked = threat.norm.dual_order == 1 and len(self.perturbed) > 0
        self.rotation: Floats | None = None
        if threat.factor is not None and len(cost):
            raw = np.diag(radius * self.to_raw)[np.ix_(threat.perturbed, self.perturbed)]
            unit = linalg.solve_triangular(threat.factor, raw, lower=True)
            _, cost, self.rotation = linalg.svd(unit, full_matrices=False, lapack_driver="gesvd")
        self.cost = np.maximum(cost, LEAST_COST)

    def split(self, x: Floats) -> tuple[Floats, Floats]:
        return x[: self.n_weights].reshape(self.shape), x[self.n_weights :]

    def join(self, weights: Floats, shifts: Floats) -> Floats:
        return np.concatenate([weights.ravel(), shifts])

    def to_cones(self, x: Floats) -> Floats:
        """One row (v, t) for each pair of classes."""
        weights, shifts = self.split(x)
        return np.concatenate([self.of_pairs(weights), shifts[:, None]], axis=1)

    def of_pairs(self, weights: Floats) -> Floats:
        v = np.dot(self.contrasts.differences, weights.take(self.perturbed, axis=1))
        return v if self.rotation is None else v @ self.rotation.T

    def from_cones(self, points: Floats) -> Floats:
        """The transpose of `to_cones`."""
        return self.join(self.from_pairs(points[:, :-1]), points[:, -1])

    def from_pairs(self, v: Floats) -> Floats:
        weights = np.zeros(self.shape)
        weights[:, self.perturbed] = np.dot(self.contrasts.differences.T, self.unrotated(v))
        return weights

    def unrotated(self, v: Floats) -> Floats:
        return v if self.rotation is None else v @ self.rotation

    def project(self, points: Floats) -> Projection:
        norm = self.threat.norm
        return project(points, self.cost, norm.dual_order, norm.order)

    def with_shifts(self, weights: Floats) -> Floats:
        """The point of these weights and the least shifts that the threat allows."""
        if self.kinked:  # most columns are often 0
            used = np.flatnonzero(np.any(weights, axis=0)[self.perturbed])
            v = np.dot(self.contrasts.differences, weights[:, self.perturbed[used]])
            return self.join(weights, np.abs(v) @ self.cost[used])
        shifts = lengths(self.of_pairs(weights) * self.cost, self.threat.norm.dual_order)
        return self.join(weights, shifts)

    def snapped(self, x: Floats, inside: Floats) -> Floats:
        """x with its perturbed weights taken from points `inside` the cones, zeros and all."""
        weights = self.split(x)[0].copy()
        taken = self.split(self.from_cones(inside))[0][:, self.perturbed]
        if self.kinked:
            taken = self.contrasts.tied(taken, inside[:, :-1] == 0)
        weights[:, self.perturbed] = taken / self.contrasts.redundancy
        return self.with_shifts(weights)
