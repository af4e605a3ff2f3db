"""A Newton step: minimise a quadratic plus the shared kinks, by the method of multipliers.

Some steps of ADMM find most of the kinks in force. Semismooth Newton steps on the augmented
Lagrangian finish, with conjugate gradients where the Hessian has no exact factorisation.
"""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.general.hessian import Hessian
from steadfit._solvers.general.penalty import KinkCurvature, Penalty
from steadfit._types import Floats

# Stiffness is in multiples of the Hessian's diagonal.
ADMM_STIFFNESS, LAST_STIFFNESS = 0.4, 1e4
MOST_ROUNDS, MOST_STEPS, MOST_PRODUCTS = 30, 40, 2000


class Effort(NamedTuple):
    admm_steps: int
    first_stiffness: float
    growth: float  # of the stiffness, from round to round
    left: float  # the share of the decrease that may be left


# Where a product is a pass, soft rounds need far fewer of them.
STORED, BY_PRODUCTS = Effort(50, 20.0, 30.0, 1e-3), Effort(10, 1.0, 4.0, 0.1)


class LocalModel(NamedTuple):
    """gradient·d + d·hessian·d/2 + the kinks at these costs, where d = weights − origin."""

    origin: Floats
    gradient: Floats
    hessian: Hessian
    costs: Floats


class Minimum(NamedTuple):
    """The multipliers lie in their sets, and cancel the quadratic's gradient after the step."""

    step: Floats
    multipliers: Floats
    target: Floats  # near where it leads, but feasible and with exact zeros
    slope: float  # the model's change without its quadratic term
    decrease: float  # about how far the model can fall


def minimise(
    model: LocalModel,
    penalty: Penalty,
    metric: Floats,
    multipliers: Floats,
    negligible: float,
    residual: float | None = None,
    step: Floats | None = None,
) -> Minimum:
    """Stop when what is left is a small part of the decrease, or of `negligible`.

    A proof, which starts near the answer and may know a `step` towards it, states what `residual`
    share its gradient may be worth.
    """
    multipliers = penalty.project(multipliers, model.costs)
    state = _Lagrangian(model, penalty, multipliers, metric, negligible)
    unit = (
        penalty.stiffness(np.maximum(model.hessian.diagonal, 1e-4 * metric))
        / penalty.contrasts.redundancy**0.5
    )
    effort = STORED if model.hessian.is_stored else BY_PRODUCTS
    allowed, factor = effort.left, effort.first_stiffness
    if step is not None:
        state.advance(1.0, step, model.hessian.times(step))
    if penalty.size and residual is None:
        state.approach(ADMM_STIFFNESS * unit, min(effort.admm_steps, 10 + model.origin.size // 8))
    for count in range(MOST_ROUNDS):
        stiffness = factor * unit
        state.z = state.u + stiffness * penalty.map("levelled", penalty.forward(state.weights))
        n_steps = state.descend(stiffness, allowed)
        slope, decrease, gap = state.progress()
        is_solved = gap <= allowed * max(decrease, negligible) and n_steps < MOST_STEPS
        if is_solved or state.n_products >= MOST_PRODUCTS:
            break
        # A stiffer round gains more, but takes more steps, and magnifies rounding.
        growth = 0.1 if n_steps == MOST_STEPS else effort.growth ** max(1 - n_steps / 30, 0)
        factor = min(factor * growth, LAST_STIFFNESS * 2 ** max(count - 5, 0))
    if residual is not None:
        state.descend(stiffness, residual)
        slope, decrease, gap = state.progress()
    target = penalty.snapped(state.weights, state.z, state.u, model.costs)
    return Minimum(state.step, state.u, target, slope, decrease + gap)


class _Lagrangian:
    """The step, the quadratic's gradient there, and the multipliers u = project(z)."""

    def __init__(
        self, model: LocalModel, penalty: Penalty, u: Floats, metric: Floats, negligible: float
    ) -> None:
        self.model, self.penalty, self.metric, self.negligible = model, penalty, metric, negligible
        self.step, self.smooth, self.z, self.u = np.zeros_like(model.origin), model.gradient, u, u
        self.n_products = 0
        self._before = penalty.value(model.origin, model.costs)

    @property
    def weights(self) -> Floats:
        return self.model.origin + self.step

    def progress(self) -> tuple[float, float, float]:
        """The model's slope and decrease at the step, and what the multipliers leave open."""
        model, penalty, weights = self.model, self.penalty, self.weights
        after = penalty.value(weights, model.costs)
        slope = float(np.vdot(model.gradient, self.step)) + after - self._before
        decrease = -slope - float(np.vdot(self.step, self.smooth - model.gradient)) / 2
        gap = after - float(self.u @ penalty.forward(weights))
        if (excess := weights - penalty.feasible(weights)).any():
            pull = 2 * np.abs(self.smooth) + model.hessian.diagonal * np.abs(excess)
            gap = abs(gap) + float(np.vdot(pull, np.abs(excess)))
        return slope, decrease, gap

    def approach(self, stiffness: Floats, n_steps: int) -> None:
        """ADMM, whose steps share one factorisation, until the kinks in force have settled."""
        hessian, penalty, costs = self.model.hessian, self.penalty, self.model.costs
        kinks = penalty.curvature(stiffness)
        solve, last, n_settled = hessian.solver(kinks), None, 0
        for _ in range(n_steps):
            z = self.u + stiffness * penalty.forward(self.weights)
            old, self.u = self.u, penalty.project(z, costs)
            inside = z == self.u
            settled = last is not None and np.count_nonzero(inside != last) <= len(z) / 2000
            last, n_settled = inside, n_settled + 1 if settled else 0
            if n_settled == 2:
                return
            gradient = self.smooth + penalty.backward(2 * self.u - old)
            move = -solve(gradient)
            curved, length = hessian.times(move), 1.0
            if not hessian.is_direct:
                curvature = float(np.vdot(move, curved + kinks.times(move)))
                length = -float(np.vdot(gradient, move)) / (curvature or 1)
            self.advance(length, move, curved)

    def descend(self, stiffness: Floats, left: float) -> int:
        """Until the gradient is worth less than the share `left` of the decrease. Counts steps."""
        penalty, costs = self.penalty, self.model.costs
        self.u = penalty.project(self.z, costs)
        for count in range(MOST_STEPS):
            gradient = self.smooth + penalty.backward(self.u)
            enough = left * max(self.progress()[1], self.negligible)
            if np.square(gradient).sum(axis=0) @ (1 / self.metric) <= 1e-4 * enough:
                return count
            kinks = penalty.curvature(stiffness, self.z, self.u, costs)
            move, curved = self._newton(gradient, kinks, left, enough)
            start, shift = float(np.vdot(gradient, move)), penalty.forward(move)
            if not start < 0:
                return count
            length, self.u = self._length(shift, stiffness, start, float(np.vdot(curved, move)))
            self.advance(length, move, curved)
            self.z = self.z + length * stiffness * shift
            if -start <= enough:
                return count
        return MOST_STEPS

    def advance(self, length: float, move: Floats, curved: Floats) -> None:
        self.step, self.smooth = self.step + length * move, self.smooth + length * curved

    def _newton(
        self, gradient: Floats, kinks: KinkCurvature, left: float, enough: float
    ) -> tuple[Floats, Floats]:
        """The move, by preconditioned conjugate gradients, and the Hessian times it."""
        hessian = self.model.hessian
        solve = hessian.solver(kinks)
        direction = -solve(gradient)
        if hessian.is_direct:
            return direction, hessian.times(direction)
        move, curved = np.zeros((2, *gradient.shape))
        size, gained = -float(np.vdot(gradient, direction)), 0.0
        while self.n_products < MOST_PRODUCTS:
            self.n_products += 1
            own = hessian.times(direction)
            total = own + kinks.times(direction)
            if not (curvature := float(np.vdot(direction, total))) > 0:
                break
            length = size / curvature
            move, curved = move + length * direction, curved + length * own
            gradient, gained = gradient + length * total, gained + length * size
            solved, last = solve(gradient), size
            size = float(np.vdot(gradient, solved))
            if size * max(length, 1) <= 0.1 * max(max(left, 1e-8) * gained, enough):
                break
            direction = size / last * direction - solved
        return move, curved

    def _length(
        self, shift: Floats, stiffness: Floats, start: float, curvature: float
    ) -> tuple[float, Floats]:
        """Where the slope along a move is near 0, by regula falsi and halving in turns."""
        low, high, below, above, length = 0.0, 1.0, start, 0.0, 1.0
        for turn in range(80):
            moved = self.penalty.project(self.z + length * stiffness * shift, self.model.costs)
            slope = start + length * curvature + float((moved - self.u) @ shift)
            if turn == 79 or (slope <= -1e-3 * start and (length == 1 or slope >= 0.1 * start)):
                break
            if slope > 0:
                high, above = length, slope
            else:
                low, below = length, slope
            if turn % 2:
                length = np.sqrt(low * high) if low else high / 2
            else:
                length = low + (high - low) * below / (below - above)
        return length, moved
