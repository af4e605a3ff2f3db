"""All shared kinks as one function of the weights. Their multipliers lie in one flat array."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from steadfit._design.contrasts import Contrasts
from steadfit._solvers.general.kinks import Jacobian, Kink
from steadfit._types import Floats, Integers, Mask


class _Part(NamedTuple):
    kink: Kink
    directions: Floats
    at: slice

    def of(self, flat: Floats) -> Floats:
        return flat[self.at].reshape(len(self.directions), -1)


class Penalty:
    """Weights are free scores × features. The second half of the directions oppose the first."""

    def __init__(self, kinks: Sequence[Kink], contrasts: Contrasts, width: int) -> None:
        self.contrasts, self.shape = contrasts, (contrasts.n_free, width)
        self.directions = np.vstack([contrasts.differences, -contrasts.differences])
        self.parts: list[_Part] = []
        self.size, self.kinked = 0, np.zeros(width, bool)
        for kink in kinks:
            directions = contrasts.differences if kink.is_symmetric else self.directions
            start, self.size = self.size, self.size + len(directions) * len(kink.features)
            self.parts.append(_Part(kink, directions, slice(start, self.size)))
            self.kinked[kink.features] = True

    def forward(self, weights: Floats) -> Floats:
        return self.flat(lambda kink, by, _: kink.to_unit(by @ weights.take(kink.features, axis=1)))

    def backward(self, u: Floats) -> Floats:
        """The transpose of `forward`."""
        gradient = np.zeros(self.shape)
        for part in self.parts:
            gradient[:, part.kink.features] += part.directions.T @ part.kink.on_features(part.of(u))
        return gradient

    def magnitude(self, u: Floats) -> Floats:
        """For each feature, a bound on the sizes of what `backward` adds up."""
        sizes = np.zeros(self.shape[1])
        for kink, own in self.each(u):
            sizes[kink.features] += 2 * np.abs(kink.on_features(own)).sum(axis=0)
        return sizes

    def flat(self, function: Callable[..., Any]) -> Floats:
        """function(kink, its directions, its place) for each kink, side by side."""
        arrays = [function(*part).ravel() for part in self.parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate([np.zeros(0), *arrays])

    def each(self, *arrays: Floats) -> Iterator[tuple[Any, ...]]:
        """Each kink with its parts of flat arrays."""
        return ((part.kink, *map(part.of, arrays)) for part in self.parts)

    def map(self, method: str, *arrays: Floats) -> Floats:
        def call(kink: Kink, directions: Floats, at: slice) -> Any:
            return getattr(kink, method)(*(a[at].reshape(len(directions), -1) for a in arrays))

        return self.flat(call)

    def project(self, z: Floats, costs: Floats) -> Floats:
        return self.map("project", z, costs)

    def value(self, weights: Floats, costs: Floats) -> float:
        """Of weights that are feasible, or nearly so."""
        v = self.forward(weights)
        return float((costs * self.map("worst", v, 0 * v)) @ v)

    def costs(self, gradient: Floats) -> Floats:
        """From the gradient in t, as directions × features."""
        pairs = gradient[: self.contrasts.n_pairs] + gradient[self.contrasts.n_pairs :]
        return self.flat(lambda k, *_: (pairs if k.is_symmetric else gradient)[:, k.features])

    def by_direction(self, attack: Floats) -> Floats:
        """An attack as directions × features."""
        result = np.zeros((len(self.directions), self.shape[1]))
        for kink, own in self.each(attack):
            own = kink.on_features(own)
            result[:, kink.features] += np.vstack([own, -own]) if kink.is_symmetric else own
        return result

    def stiffness(self, diagonal: Floats) -> Floats:
        return self.flat(lambda k, by, _: np.tile(k.stiffness(diagonal[k.features]), len(by)))

    def feasible(self, weights: Floats) -> Floats:
        weights = weights.copy()
        for kink, *_ in self.parts:
            weights[:, kink.features] = kink.feasible(weights[:, kink.features])
        return weights

    def snapped(self, weights: Floats, z: Floats, u: Floats, costs: Floats) -> Floats:
        """With the exact zeros, and ties between classes, that the multipliers imply."""
        ties: Mask = np.zeros((self.contrasts.n_pairs, self.shape[1]), bool)
        for kink, *arrays in self.each(z, u, costs):
            ties[:, kink.features] |= kink.zeros(*arrays)[: len(ties)]
        weights, some = self.feasible(weights), np.flatnonzero(ties.any(axis=0))
        weights[:, some] = self.contrasts.tied(weights[:, some], ties[:, some])
        return weights

    def cancelling(self, u: Floats, gradient: Floats, costs: Floats) -> Floats:
        """Multipliers near u, which cancel more of the gradient."""
        u = u.copy()
        for part in self.parts:
            kink, residual = part.kink, (gradient + self.backward(u))[:, part.kink.features]
            redundancy = self.contrasts.redundancy * (1 if kink.is_symmetric else 2)
            change = kink.from_features(part.directions @ residual) / redundancy
            u[part.at] = kink.project(part.of(u) - change, part.of(costs)).ravel()
        return u

    def curvature(self, stiffness: Floats, *at: Floats) -> "KinkCurvature":
        """At (z, u, costs), or else as if every multiplier were inside its set."""
        jacobians = [
            kink.jacobian(*arrays) if at else kink.widest(own.shape)
            for kink, own, *arrays in self.each(stiffness, *at)
        ]
        return KinkCurvature(self, jacobians, stiffness)


class KinkCurvature:
    """The derivative of backward(project(z + stiffness·forward(w))) in w."""

    def __init__(self, penalty: Penalty, jacobians: list[Jacobian], stiffness: Floats) -> None:
        self._penalty = penalty
        self._parts = [
            (
                part,
                gain * (own := part.of(stiffness)),
                normal if normal is None else normal * own**0.5,
            )
            for part, (gain, normal) in zip(penalty.parts, jacobians, strict=True)
        ]

    def times(self, step: Floats) -> Floats:
        moved = self._penalty.forward(step)
        for part, gain, normal in self._parts:
            v = part.of(moved)  # a view
            along = 0.0 if normal is None else normal * np.vecdot(normal, v)[:, None]
            v[:] = gain * v - along
        return self._penalty.backward(moved)

    @cached_property
    def blocks(self) -> Floats:
        """What joins one feature's weights, without the normals: features × scores × scores."""
        contrasts = self._penalty.contrasts
        by_pair = np.zeros((contrasts.n_pairs, self._penalty.shape[1]))
        for (kink, *_), gain, _ in self._parts:
            diagonal = kink.diagonal(gain).reshape(-1, contrasts.n_pairs, gain.shape[1])
            by_pair[:, kink.features] += diagonal.sum(axis=0)
        return contrasts.outer_sum(by_pair)

    def add_to(self, matrix: Floats, kept: Integers, places: Integers) -> None:
        """The matrix is on the `kept` features of each score. Others have a place of -1."""
        n_free = self._penalty.shape[0]
        axes = matrix.reshape(n_free, len(kept), n_free, len(kept))
        np.einsum("ajbj->jab", axes)[:] += self.blocks[kept]
        for (kink, directions, _), gain, normal in self._parts:
            if normal is None and kink.coupling is None:
                continue
            some = places[kink.features] >= 0
            own = (places[kink.features][some] + len(kept) * np.arange(n_free)[:, None]).ravel()
            block = np.zeros((len(own), len(own)))
            if normal is not None:
                normals = directions[:, :, None] * kink.on_features(normal)[:, None, some]
                normals = normals.reshape(len(normal), -1)
                block -= normals.T @ normals
            if (coupling := kink.coupling) is not None:  # its gain is the same along a row
                scores = (directions.T * gain[:, 0]) @ directions
                block += np.kron(scores, coupling[np.ix_(some, some)])
            matrix[np.ix_(own, own)] += block
