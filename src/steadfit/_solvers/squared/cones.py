"""The constraint ‖w‖* ≤ t inside the interior-point method: one cone for each kind of norm.

A cone keeps its slacks and its multipliers (ζ, ν), which belong to w and t. It linearises its
own optimality conditions, with the help of one more unknown η, to the symmetric form

    (dζ, −dν, 0) = offset + [[diag(diagonal), border], [borderᵀ, corner]]·(dw, dt, dη).
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from steadfit._threat import Norm
from steadfit._types import Floats, Mask


class Linearised(NamedTuple):
    diagonal: Floats
    border: Floats
    corner: Floats


def _with_gradient(diagonal: Floats, gradient: Floats, bend: float, give: float) -> Linearised:
    """dζ = diagonal·dw + gradient·dη, dν = dη + bend·dt, dt = gradientᵀdw − give·dη."""
    border = np.zeros((len(diagonal), 2))
    border[:, 1] = gradient
    return Linearised(diagonal, border, np.array([[-bend, -1.0], [-1.0, -give]]))


class Complementary:
    """Slacks and their multipliers, whose products the method drives to zero, and a direction."""

    def __init__(self, slack: Floats, dual: Floats) -> None:
        self.slack, self.dual = slack, dual
        self.slack_step, self.dual_step = np.zeros_like(slack), np.zeros_like(dual)

    def products(self, length: float = 0.0) -> Floats:
        """Slack times multiplier, after a step of that length."""
        if not length:
            return self.slack * self.dual
        return (self.slack + length * self.slack_step) * (self.dual + length * self.dual_step)

    def advance(self, length: float) -> None:
        self.slack = self.slack + length * self.slack_step
        self.dual = self.dual + length * self.dual_step


class Pairs(Complementary):
    """Constraints |x| ≤ a, with the slacks (a − x, a + x) and multipliers (λ₁, λ₂).

    For the `total` λ₁ + λ₂ and the `net` λ₁ − λ₂, a Newton step obeys

        d total = total₀ − stiffness·da + tilt·dx,    d net = net₀ − tilt·da + stiffness·dx.
    """

    def __init__(self, x: Floats, clearance: Floats, product: float) -> None:
        """Start at a = |x| + clearance, with every slack times its multiplier at `product`."""
        slack = clearance + (np.abs(x) + np.array([-x, x]))
        super().__init__(slack, product / slack)

    @staticmethod
    def clearance(x: Floats, total: Floats | float, product: float) -> Floats:
        """The a − |x| at which the multipliers of a new pair add up to `total`."""
        reach = product / total
        return reach + reach**2 / (np.hypot(reach, x) + np.abs(x))

    def move_to(self, x: Floats, net: Floats, total: Floats | float, ratio: float = 1.0) -> None:
        """Keep the products, and take slack − ratio·multiplier from a guess of the optimum."""
        product = self.products()
        guess = np.abs(x) + np.array([-x, x]) - ratio * (total + np.array([net, -net])) / 2
        larger = (np.abs(guess) + np.sqrt(guess**2 + 4 * ratio * product)) / 2
        self.slack = np.where(guess > 0, larger, ratio * product / larger)
        self.dual = product / self.slack

    @property
    def bound(self) -> Floats:
        return (self.slack[0] + self.slack[1]) / 2

    @property
    def inside(self) -> Floats:
        return (self.slack[1] - self.slack[0]) / 2

    @property
    def total(self) -> Floats:
        return self.dual[0] + self.dual[1]

    @property
    def net(self) -> Floats:
        return self.dual[0] - self.dual[1]

    def linearise(self) -> None:
        self._ratio = self.dual / self.slack
        upper, lower = self._ratio
        self.stiffness, self.tilt = upper + lower, upper - lower
        self.determinant = 4 * upper * lower  # stiffness² − tilt², without the cancellation

    def aim(self, product: float | None) -> tuple[Floats, Floats]:
        """(total₀, net₀) for the predictor (None), or for a corrector toward that product."""
        self._push = -self.dual
        if product is not None:
            self._push += (product - self.slack_step * self.dual_step) / self.slack
        return self._push[0] + self._push[1], self._push[0] - self._push[1]

    def direct(self, bound_step: Floats | float, step: Floats) -> float:
        """Keep the direction, and return the reciprocal of the longest feasible length."""
        self.slack_step = np.array([bound_step - step, bound_step + step])
        self.dual_step = self._push - self._ratio * self.slack_step
        shrinking = np.minimum(self.slack_step / self.slack, self.dual_step / self.dual)
        return -float(shrinking.min(initial=0.0))


class Cone(ABC):
    """On the central path at μ, the products of `variables` add up to `degree`·μ."""

    variables: Complementary
    degree: float

    @abstractmethod
    def state(self) -> tuple[float, Floats, float]:
        """t, ζ and ν."""

    @abstractmethod
    def linearise(self) -> Linearised: ...

    @abstractmethod
    def offset(self, mu: float | None) -> Floats:
        """For the predictor (None), or for a corrector toward μ."""

    @abstractmethod
    def direct(self, dw: Floats, dt: float, deta: float) -> float:
        """Keep the direction, and return the reciprocal of the longest feasible length."""

    def curvature_error(self) -> float:
        """The part of the gap that linearising has caused, and that no product shows."""
        return 0.0

    def vanishing(self) -> Mask | bool:
        """The weights that are exactly zero at the optimum, as far as the last step shows."""
        return False


class SumCone(Cone):
    """|wⱼ| ≤ aⱼ and t = ‖a‖ₘ, for a finite order m. With m = 1, this is the linf threat.

    The totals of the pairs must equal ν·(a/t)^(m−1). That is linearised in logarithms, in
    which it is nearly straight even for m close to 1 or very large.
    """

    variables: Pairs

    def __init__(self, norm: Norm, w: Floats, nu: float, mu: float, degree: float) -> None:
        self._norm, self._power = norm, norm.dual_order - 1
        self.degree, self._share = degree, degree / (2 * len(w))
        product = mu * self._share
        clearance = Pairs.clearance(w, nu / norm.value(np.ones(len(w))), product)
        if self._power:  # equal bounds need equal totals, whatever the order
            clearance = (clearance + 2 * np.abs(w)).max() - np.abs(w)
        self.variables = Pairs(w, clearance, product)

    def state(self) -> tuple[float, Floats, float]:
        pairs = self.variables
        self._bound, self._total = pairs.bound, pairs.total
        self._t = self._norm.dual(self._bound)
        self._nu = float(self._total @ self._bound) / self._t
        return self._t, pairs.net, self._nu

    def linearise(self) -> Linearised:
        pairs, power = self.variables, self._power
        pairs.linearise()
        self._gradient = self._total / self._nu
        misfit = power * np.log(self._bound / self._t) - np.log(self._gradient)
        misfit -= misfit @ (self._gradient * self._bound) / self._t
        self._misfit = self._total * misfit
        curvature = power * self._total / self._bound
        self._stiffness = pairs.stiffness + curvature
        return _with_gradient(
            (pairs.determinant + pairs.stiffness * curvature) / self._stiffness,
            pairs.tilt * self._gradient / self._stiffness,
            bend=power * self._nu / self._t,
            give=float((self._gradient**2 / self._stiffness).sum()),
        )

    def offset(self, mu: float | None) -> Floats:
        total, net = self.variables.aim(None if mu is None else mu * self._share)
        self._bound_step = (total - self._misfit) / self._stiffness
        net -= self.variables.tilt * self._bound_step
        return np.concatenate([net, [0.0, self._gradient @ self._bound_step]])

    def direct(self, dw: Floats, dt: float, deta: float) -> float:
        response = (self.variables.tilt * dw - self._gradient * deta) / self._stiffness
        return self.variables.direct(self._bound_step + response, dw)

    def curvature_error(self) -> float:
        excess = self._norm.value(self._total) - self._nu if self._power else 0.0
        return excess * (self._t + 10 * excess)

    def vanishing(self) -> Mask | bool:
        if self._power:
            return False
        # The bound shrinks faster than either multiplier: a test that has no units.
        pairs = self.variables
        bound_rate = pairs.slack_step.sum(axis=0) / pairs.slack.sum(axis=0)
        return bound_rate < (pairs.dual_step / pairs.dual).min(axis=0)


class MaxCone(Cone):
    """|wⱼ| ≤ t for all j: the l1 threat."""

    variables: Pairs

    def __init__(self, norm: Norm, w: Floats, nu: float, mu: float, degree: float) -> None:
        self.degree, self._share = degree, degree / (2 * len(w))
        t = 1.1 * norm.dual(w) + degree * mu / nu
        self.variables = Pairs(w, t - np.abs(w), mu * self._share)

    def state(self) -> tuple[float, Floats, float]:
        pairs = self.variables
        return float(pairs.bound.max()), pairs.net, float(pairs.total.sum())

    def linearise(self) -> Linearised:
        pairs = self.variables
        pairs.linearise()
        border = np.column_stack([-pairs.tilt, np.zeros_like(pairs.tilt)])  # η is not needed
        return Linearised(pairs.stiffness, border, np.diag([pairs.stiffness.sum(), -1.0]))

    def offset(self, mu: float | None) -> Floats:
        total, net = self.variables.aim(None if mu is None else mu * self._share)
        return np.concatenate([net, [-total.sum(), 0.0]])

    def direct(self, dw: Floats, dt: float, deta: float) -> float:
        return self.variables.direct(dt, dw)


class RoundCone(Cone):
    """‖w‖₂ ≤ t, with Nesterov–Todd scaling. Its slack is (t, w), its multiplier (ν, −ζ)."""

    def __init__(self, norm: Norm, w: Floats, nu: float, mu: float, degree: float) -> None:
        self.degree = degree / 10  # one constraint, not one for each weight
        half_gap = self.degree * mu / nu / 2
        slack = np.append(half_gap + np.hypot(half_gap, norm.dual(w)), w)
        self.variables = Complementary(slack, nu / slack[0] * _reflect(slack))

    def state(self) -> tuple[float, Floats, float]:
        return self.variables.slack[0], -self.variables.dual[1:], self.variables.dual[0]

    def linearise(self) -> Linearised:
        slack, dual = self.variables.slack, self.variables.dual
        self._slack_size, self._dual_size = _lorentz_size(slack), _lorentz_size(dual)
        slack, dual = slack / self._slack_size, dual / self._dual_size
        # The scaled Hessian is ratio·(2·axis·axisᵀ − J), where J is the matrix of `_reflect`.
        self._axis = axis = (_reflect(slack) + dual) / np.sqrt(2 + 2 * slack @ dual)
        self._ratio = ratio = self._dual_size / self._slack_size
        self._gradient = -axis[1:] / axis[0]
        give = 1 / (2 * ratio * axis[0] ** 2)
        return _with_gradient(np.full(len(axis) - 1, ratio), self._gradient, ratio, give)

    def offset(self, mu: float | None) -> Floats:
        variables, axis = self.variables, self._axis
        self._push = -variables.dual
        if mu is not None:  # (μ − the Jordan product of the scaled steps) / the scaled slack
            slack, slack_step = _boost(axis, variables.slack), _boost(axis, variables.slack_step)
            dual_step = _boost(_reflect(axis), variables.dual_step)
            wanted = -slack_step[0] * dual_step - dual_step[0] * slack_step
            wanted[0] = self.degree * mu - slack_step @ dual_step
            head = slack @ _reflect(wanted) / self._slack_size**2
            quotient = (wanted - head * slack) / slack[0]
            quotient[0] = head
            self._push += _boost(axis, quotient)
        return np.concatenate([-self._push[1:], [-self._push[0], 0.0]])

    def direct(self, dw: Floats, dt: float, deta: float) -> float:
        variables = self.variables
        variables.slack_step = np.concatenate([[dt], dw])
        response = np.concatenate([[deta], -self._gradient * deta])
        variables.dual_step = self._push + response + self._ratio * _reflect(variables.slack_step)
        return max(
            _exit_rate(variables.slack, variables.slack_step, self._slack_size),
            _exit_rate(variables.dual, variables.dual_step, self._dual_size),
        )


def _reflect(x: Floats) -> Floats:
    reflected = -x
    reflected[0] = x[0]
    return reflected


def _lorentz_size(x: Floats) -> float:
    return np.sqrt(x[0] ** 2 - x[1:] @ x[1:])


def _boost(axis: Floats, x: Floats) -> Floats:
    """Apply to x the hyperbolic rotation that takes (1, 0, …, 0) to `axis`."""
    along = axis[1:] @ x[1:]
    boosted = x + (x[0] + along / (1 + axis[0])) * axis
    boosted[0] = axis[0] * x[0] + along
    return boosted


def _exit_rate(x: Floats, step: Floats, size: float) -> float:
    """The reciprocal of the length at which x + length·step leaves the round cone."""
    centred = _boost(_reflect(x) / size, step / size)
    return float(np.sqrt(centred[1:] @ centred[1:]) - centred[0])


def cone_for(norm: Norm, w: Floats, nu: float, mu: float, degree: float) -> Cone:
    """A cone around w on the central path at μ, whose multiplier of t is about ν."""
    kinds: dict[float, type[RoundCone | MaxCone | SumCone]] = {2: RoundCone, 1: MaxCone}
    return kinds.get(norm.order, SumCone)(norm, w, nu, mu, degree)
