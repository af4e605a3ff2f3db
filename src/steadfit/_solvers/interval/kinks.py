"""The kinks that all rows share: |w| for an interval, a factor's largest weight, a dual norm.

Arrays have a row for each direction in which an attack may push the scores, and a column for each
feature. The second half of the directions are the opposites of the first. A kink of cost c is
the maximum of u·v over a set of multipliers u: a box, a simplex or a ball, each of size c.
Multipliers of size 1 are an *attack*.
"""

import math

import numpy as np

from steadfit._design.linalg import diagonal_of, reciprocal
from steadfit._solvers.interval.features import Features
from steadfit._types import Floats, Mask


class Kinks:
    def __init__(self, features: Features) -> None:
        threat, differences = features.threat, features.contrasts.differences
        self.directions, self.n_pairs = np.vstack([differences, -differences]), len(differences)
        self.factors, self.norm = [span.features for span in features.factors], threat.norm
        # About what the Hessian's diagonal would be without a threat.
        self.metric = features.scales.curvature * features.size**2
        self.box = np.zeros(features.width, bool)
        place = np.zeros(features.n_columns, np.int64)
        for span in (features.still, features.moving, features.sparse):
            self.box[span.features] = threat.has_interval[span.columns]
            place[span.columns] = np.arange(features.width)[span.features]
        for bend, at in zip(features.bends, features.pieces, strict=True):
            self.box[at] = threat.has_interval[bend.column]
        self.box[features.empty.features] = threat.sets.is_any[features.empty.columns]
        self.ball, self.to_unit = place[:0], np.zeros((0, 0))
        if threat.norm.order < math.inf and len(threat.perturbed):
            self.ball, self.box[:] = place[threat.perturbed], False
            picks = np.eye(features.n_columns)[threat.perturbed]
            self.to_unit = np.array([threat.unit_weights(pick) for pick in picks])
        self.sharpness = 1e5 * np.sqrt(self.stiffness(self.metric) / features.scales.loss)
        self.threatened = self.box.copy()
        self.threatened[self.ball] = True
        for at in self.factors:
            self.threatened[at] = True

    def forward(self, weights: Floats) -> Floats:
        """The weights of each direction, with those of the ball in its unit coordinates."""
        v = self.directions @ weights
        v[:, self.ball] = v[:, self.ball] @ self.to_unit
        return v

    def backward(self, u: Floats) -> Floats:
        return self.directions.T @ self.on_features(u)

    def on_features(self, u: Floats) -> Floats:
        u = u.copy()
        u[:, self.ball] = u[:, self.ball] @ self.to_unit.T
        return u

    def merged(self, costs: Floats) -> Floats:
        """A box or a ball is the same in opposite directions, so the first takes both costs."""
        merged = np.zeros_like(costs)
        merged[: self.n_pairs] = costs[: self.n_pairs] + costs[self.n_pairs :]
        for at in self.factors:
            merged[:, at] = costs[:, at]
        return np.maximum(merged, 0)

    def worst(self, weights: Floats, tied: Floats) -> Floats:
        """The attack that raises each direction most. Where all do equally, it is `tied`."""
        v, half = self.forward(weights), self.n_pairs
        attack = np.where(v == 0, tied, np.sign(v)) * self.box
        for pair in range(half if len(self.ball) else 0):
            unit = v[pair, self.ball]
            best = self.norm.worst_direction(unit) if unit.any() else tied[pair, self.ball]
            attack[pair, self.ball] = best
        attack[half:] = -attack[:half]
        for at in self.factors:
            attack[:, at] = np.eye(at.stop - at.start)[v[:, at].argmax(axis=1)]
        return attack

    def mixture(self, weights: Floats, tied: Floats) -> Floats:
        """The worst attack, but for near ties, which it shares out as `tied` does."""
        ones = self.merged(np.full(tied.shape, 0.5))
        for at in self.factors:
            ones[:, at] = 1.0
        mixture = self.project(tied + self.sharpness * self.forward(weights), ones)
        symmetric = np.ones(len(self.box), bool)
        for at in self.factors:
            symmetric[at] = False
        mixture[self.n_pairs :, symmetric] = -mixture[: self.n_pairs, symmetric]
        if len(self.ball):
            mixture[:, self.ball] = self.worst(weights, tied)[:, self.ball]
        return mixture

    def value(self, weights: Floats, costs: Floats) -> float:
        return float(np.vdot(costs * self.worst(weights, 0 * costs), self.forward(weights)))

    def project(self, z: Floats, costs: Floats) -> Floats:
        """The multipliers nearest to z."""
        u = np.clip(z, -costs, costs) * self.box
        for at in self.factors:
            u[:, at] = _on_simplex(z[:, at], costs[:, at.start])
        for pair in range(self.n_pairs if len(self.ball) else 0):
            unit = z[pair, self.ball]
            u[pair, self.ball] = unit - self.norm.prox(unit, costs[pair, self.ball[0]])
        return u

    def stiffness(self, diagonal: Floats) -> Floats:
        """A weight for each multiplier that matches this curvature, and is equal within a set."""
        diagonal = diagonal.copy()
        for at in self.factors:
            diagonal[at] = diagonal[at].mean()
        if len(self.ball):
            diagonal[self.ball] = (diagonal[self.ball] / np.square(self.to_unit).sum(axis=1)).max()
        return diagonal

    def add_curvature(
        self, hessian: Floats, z: Floats, u: Floats, costs: Floats, stiffness: Floats
    ) -> None:
        """Add the derivative of backward(project(z + stiffness·forward(w))) in w, where u is
        project(z). The Hessian's axes are score, feature, score, feature."""
        outer = self.directions[:, :, None] * self.directions[:, None]
        inside = (np.abs(z) < costs) * self.box * stiffness
        for at in self.factors:
            used = (u[:, at] > 0) * 1.0
            block = hessian[:, at, :, at]  # a view
            means = self.directions[:, :, None] * used[:, None]
            means = means.reshape(len(used), -1) * np.sqrt(reciprocal(used.sum(axis=1)))[:, None]
            block -= (stiffness[at.start] * means.T @ means).reshape(block.shape)
            inside[:, at] = used * stiffness[at]
        np.einsum("ajbj->abj", hessian)[:] += np.tensordot(outer, inside, axes=(0, 0))
        for pair in range(self.n_pairs if len(self.ball) else 0):
            block = self._ball_jacobian(z[pair, self.ball], u[pair, self.ball])
            block = stiffness[self.ball[0]] * self.to_unit @ block @ self.to_unit.T
            scores = np.arange(len(hessian))
            where = np.ix_(scores, self.ball, scores, self.ball)
            hessian[where] += np.einsum("ab,jk->ajbk", outer[pair], block)

    def idle(self, z: Floats, u: Floats, costs: Floats) -> Mask:
        """The features whose weights are 0, since their multipliers are strictly inside."""
        pairs = slice(self.n_pairs)
        idle = self.box & (np.abs(z) < costs)[pairs].all(axis=0)
        idle[self.ball] = (z == u)[pairs, self.ball].all()
        return idle

    def _ball_jacobian(self, z: Floats, u: Floats) -> Floats:
        """The derivative of the projection u of z. It is I − (I + c·∇²‖·‖*(z − u))⁻¹."""
        rest, power = z - u, self.norm.dual_order
        if not rest.any():
            return np.eye(len(z))
        if power == math.inf:
            gain, normal = (u != 0).astype(float), np.sign(u)
        else:
            length = self.norm.dual(rest)
            relative = np.maximum(np.abs(rest) / length, 1e-100)
            bend = self.norm.value(u) / length * (power - 1) * relative ** (power - 2)
            gain, normal = bend / (1 + bend), rest / length
        along = gain * normal
        jacobian = -np.outer(along, along) / (along @ normal or 1.0)
        diagonal_of(jacobian)[:] += gain
        return jacobian


def _on_simplex(z: Floats, totals: Floats) -> Floats:
    """For each row, the nearest one that is not negative and adds up to its total."""
    z = z - z.max(axis=1, keepdims=True)
    sums = np.sort(z, axis=1)[:, ::-1].cumsum(axis=1) - totals[:, None]
    return np.maximum(z - (sums / np.arange(1, z.shape[1] + 1)).max(axis=1, keepdims=True), 0)
