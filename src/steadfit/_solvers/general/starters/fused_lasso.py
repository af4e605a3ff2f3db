"""The linf threat near a point: the penalty Σ mass_kl·cost_j·|w_kj − w_lj|, and its proximal map.

A pair's mass is the slope of the loss in its shift. The map is found in the dual, whose unknowns
are the multipliers that the certificate needs.
"""

import numpy as np

from steadfit._solvers.general.starters.objective import Coordinates, Evaluation, LogisticObjective
from steadfit._types import Floats, Mask


class FusedLasso:
    """Coordinate ascent on one multiplier for each pair and column, each time from the last."""

    def __init__(self, space: Coordinates, sweeps: int) -> None:
        self._space, contrasts = space, space.contrasts
        self._multipliers = np.zeros((contrasts.n_pairs, len(space.cost)))
        # As in a round robin, no class is in two pairs of one round.
        turn = (contrasts.first + contrasts.second) % (contrasts.n_classes | 1)
        self._rounds = [np.flatnonzero(turn == each) for each in np.unique(turn)]
        self.sweeps = sweeps if contrasts.n_pairs > 1 else 1

    def step(self, weights: Floats, slope: Floats, steps: Floats) -> tuple[Floats, ...]:
        """The next weights, what the multipliers leave of the gradient, and their sum.

        `slope` is the gradient in x. `steps` has a step size for each class and column.
        """
        space, contrasts = self._space, self._space.contrasts
        gradient, masses = space.split(slope)
        # A column stays at 0 if multipliers in proportion to the masses can hold it there.
        potentials = contrasts.basis @ self._potentials(slope)
        self._active = np.ptp(potentials, axis=0) > space.cost
        self._active |= np.any(weights, axis=0)[space.perturbed]
        active, idle = space.perturbed[self._active], space.perturbed[~self._active]
        residual = contrasts.basis @ gradient
        residual[:, idle] = 0.0
        moved = contrasts.basis @ weights - steps * residual
        limits = np.outer(masses, space.cost[self._active])
        net = np.zeros(space.shape)
        net[:, active] = self._ascend(moved.take(active, 1), steps.take(active, 1), limits)
        residual += contrasts.basis @ net
        return weights - contrasts.basis.T @ (steps * residual), residual, net

    def ties(self) -> Mask:
        """For each pair and column, whether the last step left its multiplier any slack."""
        ties = np.zeros((len(self._ties), self._space.shape[1]), bool)
        ties[:, self._space.perturbed] = True
        ties[:, self._space.perturbed[self._active]] = self._ties
        return ties

    def snapped(self, objective: LogisticObjective, weights: Floats) -> tuple[Evaluation, Floats]:
        """The point with exact ties, and all multipliers."""
        space = self._space
        point = objective.at(space.with_shifts(space.contrasts.tied(weights, self.ties())))
        masses = space.split(point.gradient)[1][:, None]
        multipliers = masses * (space.contrasts.differences @ self._potentials(point.gradient))
        multipliers[:, self._active] = self._multipliers[:, self._active]
        limits = masses * space.cost
        return point, np.hstack([np.clip(multipliers, -limits, limits), -masses])

    def _potentials(self, slope: Floats) -> Floats:
        """Multipliers of mass·difference of these cancel the gradient, as currents do."""
        space, (gradient, masses) = self._space, self._space.split(slope)
        inverse = np.linalg.pinv(space.contrasts.outer_sum(masses), hermitian=True)
        return np.dot(-inverse, gradient.take(space.perturbed, axis=1))

    def _ascend(self, moved: Floats, steps: Floats, limits: Floats) -> Floats:
        """Improve the multipliers of the active columns, and return their sum on the weights."""
        contrasts, multipliers = self._space.contrasts, self._multipliers.compress(self._active, 1)
        moved -= steps * (contrasts.basis @ (contrasts.differences.T @ multipliers))
        for pairs in self._rounds * self.sweeps:
            first, second = contrasts.first[pairs], contrasts.second[pairs]
            old, limit = multipliers.take(pairs, 0), limits.take(pairs, 0)
            low, high = moved.take(first, 0), moved.take(second, 0)
            up, down = steps.take(first, 0), steps.take(second, 0)
            new = old + (high - low) / (up + down)
            multipliers[pairs] = np.minimum(np.maximum(new, -limit, out=new), limit, out=new)
            new -= old
            moved[first], moved[second] = low + up * new, high - down * new
        self._multipliers[:, self._active], self._ties = multipliers, np.abs(multipliers) < limits
        return contrasts.differences.T @ multipliers
