"""The kinks that all rows share, each the maximum of u·v over a convex set of multipliers u.

The set's size is the kink's *cost*, and multipliers of size 1 are an *attack*. A kink's arrays have
a row for each direction and a column for each of its features.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from steadfit._design.linalg import reciprocal
from steadfit._threat import Norm
from steadfit._types import Floats, Integers, Mask

# The derivative of a projection: diag(gain) − normal·normalᵀ in each row.
Jacobian = tuple[Floats, Floats | None]
MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Kink(ABC):
    is_symmetric: ClassVar[bool] = True  # so that one row serves two opposite directions

    features: Integers

    @abstractmethod
    def worst(self, v: Floats, tied: Floats) -> Floats:
        """The attack that raises v most. Where all do equally, it is `tied`."""

    @abstractmethod
    def project(self, z: Floats, costs: Floats) -> Floats:
        """The multipliers nearest to z."""

    @abstractmethod
    def jacobian(self, z: Floats, u: Floats, costs: Floats) -> Jacobian:
        """Of u = project(z)."""

    @abstractmethod
    def stiffness(self, diagonal: Floats) -> Floats:
        """A weight for each multiplier that matches this curvature, and is equal within a set."""

    def widest(self, shape: tuple[int, ...]) -> Jacobian:
        """The Jacobian inside the set."""
        return np.ones(shape), None

    def zeros(self, z: Floats, u: Floats, costs: Floats) -> Mask:
        """Where v is 0, since the multiplier is strictly inside."""
        return np.zeros(z.shape, bool)

    def levelled(self, v: Floats) -> Floats:
        """v without what a projection ignores, which would only cost digits."""
        return v

    def mixture(self, z: Floats) -> Floats:
        return self.project(z, np.ones_like(z))

    def feasible(self, weights: Floats) -> Floats:
        """The nearest weights at which it is finite."""
        return weights

    def to_unit(self, v: Floats) -> Floats:
        """From weights to the coordinates in which the multipliers live."""
        return v

    def on_features(self, u: Floats) -> Floats:
        """The transpose of `to_unit`."""
        return u

    def from_features(self, gradient: Floats) -> Floats:
        """The inverse of `on_features`."""
        return gradient

    def diagonal(self, gain: Floats) -> Floats:
        """Of the curvature diag(gain), on the features."""
        return gain

    @property
    def coupling(self) -> Floats | None:
        """The rest of that curvature, at a gain of 1."""
        return None


@dataclass(frozen=True, eq=False)
class Interval(Kink):
    """|v| where a feature is `attacked`, and infinity where v is against its `sign`.

    So a multiplier lies between −cost and cost, but for the one side that a sign opens.
    """

    attacked: Mask
    sign: Integers

    @classmethod
    def of(cls, first: int, attacked: Mask, sign: Integers) -> Self:
        some = np.flatnonzero(attacked | (sign != 0))
        return cls(first + some, attacked[some], sign[some])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, arrays))

    def worst(self, v: Floats, tied: Floats) -> Floats:
        return self.mixture(np.where(v == 0, tied, np.sign(v)))

    def mixture(self, z: Floats) -> Floats:
        return np.where(self.sign, self.sign, np.clip(z, -1, 1)) * self.attacked

    def project(self, z: Floats, costs: Floats) -> Floats:
        low, high = self._ends(costs)
        return np.minimum(np.maximum(z, low), high)

    def jacobian(self, z: Floats, u: Floats, costs: Floats) -> Jacobian:
        return self.zeros(z, u, costs).astype(np.float64), None

    def zeros(self, z: Floats, u: Floats, costs: Floats) -> Mask:
        low, high = self._ends(costs)
        return (low < z) & (z < high)

    def stiffness(self, diagonal: Floats) -> Floats:
        return diagonal

    def feasible(self, weights: Floats) -> Floats:
        return np.where(self.sign * weights < 0, 0.0, weights)

    def _ends(self, costs: Floats) -> tuple[Floats, Floats]:
        if not self.sign.any():
            return -costs, costs
        costs = costs * self.attacked
        return np.where(self.sign > 0, -np.inf, -costs), np.where(self.sign < 0, np.inf, costs)


@dataclass(frozen=True, eq=False)
class Simplex(Kink):
    """The largest entry of v. The multipliers are not negative, and add up to the cost."""

    is_symmetric = False

    def worst(self, v: Floats, tied: Floats) -> Floats:
        return (np.arange(v.shape[1]) == v.argmax(axis=1)[:, None]).astype(np.float64)

    def project(self, z: Floats, costs: Floats) -> Floats:
        return _onto_simplex(z, costs[:, :1])

    def jacobian(self, z: Floats, u: Floats, costs: Floats) -> Jacobian:
        used = (u > 0).astype(np.float64)
        return used, used * np.sqrt(reciprocal(used.sum(axis=1, keepdims=True)))

    def levelled(self, v: Floats) -> Floats:
        return v - v.max(axis=1, keepdims=True)

    def widest(self, shape: tuple[int, ...]) -> Jacobian:
        return np.ones(shape), np.full(shape, shape[1] ** -0.5)

    def stiffness(self, diagonal: Floats) -> Floats:
        return np.full_like(diagonal, diagonal.mean())


@dataclass(frozen=True, eq=False)
class NormBall(Kink):
    """The dual norm of whitening·(radius·v). The multipliers lie in a ball of `norm`."""

    radius: Floats
    columns: Integers  # the encoded column of each feature
    norm: Norm
    factor: Floats | None = None  # of a Mahalanobis norm
    whitening: Floats | None = None  # its inverse

    @classmethod
    def joined(cls, parts: Sequence[Self], factor: Floats | None) -> Self:
        order = np.argsort(np.concatenate([part.columns for part in parts]))
        names = "features", "radius", "columns"
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts])[order] for name in names
        }
        whitening = None if factor is None else np.linalg.inv(factor).astype(np.float64)
        return replace(parts[0], **arrays, factor=factor, whitening=whitening)

    def worst(self, v: Floats, tied: Floats) -> Floats:
        if self.norm.order == 2:
            return np.where(v.any(axis=1, keepdims=True), v * reciprocal(_lengths(v, 2)), tied)
        pairs = zip(v, tied, strict=True)
        return np.array([self.norm.worst_direction(row) if row.any() else at for row, at in pairs])

    def project(self, z: Floats, costs: Floats) -> Floats:
        order, costs = self.norm.order, costs[:, :1]
        u, outside = z * (costs > 0), ((_lengths(z, order) > costs) & (costs > 0))[:, 0]
        if outside.any():
            sizes, costs = np.abs(z[outside]), costs[outside]
            if order == 1:
                sizes = _onto_simplex(sizes, costs)
            elif order != 2:
                sizes = _onto_sphere(sizes / costs, order)
            u[outside] = np.copysign(sizes * costs * reciprocal(_lengths(sizes, order)), z[outside])
        return u

    def jacobian(self, z: Floats, u: Floats, costs: Floats) -> Jacobian:
        """It is I − (I + cost·∇²‖·‖*(z − u))⁻¹."""
        rest, power = z - u, self.norm.dual_order
        if power == math.inf:
            gain, normal = (u != 0).astype(np.float64), np.sign(u)
        else:
            inverse = reciprocal(_lengths(rest, power))
            normal = rest * inverse
            ratio = costs * inverse * (power - 1)
            ratio = ratio * np.maximum(np.abs(normal), 1e-100) ** (power - 2)
            gain = ratio / (1 + ratio)
        along, inside = gain * normal, self.zeros(z, u, costs)
        along *= np.sqrt(reciprocal((along * normal).sum(axis=1, keepdims=True)))
        return np.where(inside, 1.0, gain), along * ~inside

    def zeros(self, z: Floats, u: Floats, costs: Floats) -> Mask:
        return (z == u).all(axis=1, keepdims=True) & (costs > 0)

    def stiffness(self, diagonal: Floats) -> Floats:
        ratios = diagonal / self.diagonal(np.ones(len(diagonal)))
        return np.full_like(diagonal, np.exp(np.log(ratios).mean()))

    def to_unit(self, v: Floats) -> Floats:
        return v * self.radius if self.whitening is None else (v * self.radius) @ self.whitening.T

    def on_features(self, u: Floats) -> Floats:
        return (u if self.whitening is None else u @ self.whitening) * self.radius

    def from_features(self, gradient: Floats) -> Floats:
        scaled = gradient / self.radius
        return scaled if self.factor is None else scaled @ self.factor

    def diagonal(self, gain: Floats) -> Floats:
        return (gain if self.whitening is None else gain @ self.whitening**2) * self.radius**2

    @property
    def coupling(self) -> Floats | None:
        if self.whitening is None:
            return None
        root = self.whitening * self.radius
        return (root.T @ root) * (1 - np.eye(len(root)))


def _lengths(rows: Floats, order: float) -> Floats:
    """Scaled so that the powers neither overflow nor vanish."""
    sizes = np.abs(rows)
    largest = sizes.max(axis=1, keepdims=True)
    sizes *= reciprocal(largest)
    return largest * (sizes**order).sum(axis=1, keepdims=True) ** (1 / order)


def _onto_simplex(z: Floats, totals: Floats) -> Floats:
    """For each row, the nearest one that is not negative and adds up to its total."""
    z = z - z.max(axis=1, keepdims=True)
    sums = np.sort(z, axis=1)[:, ::-1].cumsum(axis=1) - totals
    return np.maximum(z - (sums / np.arange(1, z.shape[1] + 1)).max(axis=1, keepdims=True), 0)


def _onto_sphere(sizes: Floats, order: float) -> Floats:
    """Solve u + λ·u^(order − 1) = sizes and ‖u‖ = 1, by Newton's method on their logarithms."""
    logs, power = np.log(np.maximum(sizes, 1e-300)), order - 1
    high = np.log(_lengths(sizes, order / power))
    low, log_lambda = high - 50, high
    for _ in range(MOST_STEPS):
        log_u = np.minimum(logs, (logs - log_lambda) / power)
        for _ in range(MOST_STEPS):  # the left side is convex, so no step overshoots
            curved = log_lambda + power * log_u
            misfit, pull = np.logaddexp(log_u, curved) - logs, expit(curved - log_u)
            log_u = log_u - misfit / (1 + (power - 1) * pull)
            if misfit.max() < 1e-9:
                break
        largest = log_u.max(axis=1, keepdims=True)
        parts = np.exp(order * (log_u - largest))
        total = parts.sum(axis=1, keepdims=True)
        excess = largest + np.log(total) / order
        done = (np.abs(excess) < 1e-14) | (high - low < 1e-13)
        if done.all():
            break
        low, high = np.where(excess > 0, log_lambda, low), np.where(excess > 0, high, log_lambda)
        fall = (parts * pull / (1 + (power - 1) * pull)).sum(axis=1, keepdims=True) / total
        step = excess / np.maximum(fall, 1e-300)
        # Near the sphere, the norm is straight in λ itself.
        moved = log_lambda + np.where(step > -1, np.log1p(np.maximum(step, -1 + 1e-16)), step)
        moved = np.where((low < moved) & (moved < high), moved, (low + high) / 2)
        log_lambda = np.where(done, log_lambda, moved)
    return np.exp(log_u)
