"""Newton steps for a smooth convex function of (w, free, t), where t = ‖w‖*."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import optimize

from steadfit._design.linalg import EPSILON, Cholesky, diagonal_of
from steadfit._solvers.squared.interior_point import interior_point
from steadfit._solvers.squared.subproblem import Quadratic, Subproblem
from steadfit._threat import Norm, lp_norm
from steadfit._types import Floats

DAMPING = 1e-12
MAX_CONE_ITERATIONS = 30
SUFFICIENT_DECREASE = 1e-4
ROUNDING = 16 * EPSILON


def steepest_direction(norm: Norm, correlation: Floats) -> Floats:
    """The w with ‖w‖* = 1 that is best aligned with `correlation`: the way out of the kink at 0."""
    return lp_norm(norm.dual_order).worst_direction(correlation)


def newton_step(
    norm: Norm, n_perturbed: int, x: Floats, gradient: Floats, hessian: Floats
) -> Floats:
    """A step d from x = (w, free, t) that lowers gradientᵀd + dᵀ·hessian·d / 2. Needs w ≠ 0.

    Its last entry is the change of t to first order. Under linf, a full step leaves exact zeros.
    """
    if norm.order == 2:
        return _round_step(x[:n_perturbed], gradient, hessian)
    if norm.order == np.inf:
        return _orthant_step(x[:n_perturbed], gradient, hessian)
    return _cone_step(norm, n_perturbed, x, gradient, hessian)


def backtrack(value: Callable[[Floats], float], x: Floats, step: Floats, descent: float) -> float:
    """The first length of 1, ½, ¼, … at which `value` falls, given the rate of `descent` at x."""
    start, length = value(x), 1.0
    allowed = start + ROUNDING * abs(start)
    while length > 1e-12:
        if value(x + length * step) <= allowed - SUFFICIENT_DECREASE * length * descent:
            break
        length /= 2
    return length


def along_norm(hessian: Floats, slope: Floats, bend: float) -> Floats:
    """The Hessian without t, when dt = slopeᵀdw and the norm adds bend·(I − slope·slopeᵀ).

    Only the last row of `hessian` is read for t, not the last column.
    """
    padded = np.zeros(len(hessian) - 1)
    padded[: len(slope)] = slope
    halves = np.array([padded, hessian[-1, :-1] + (hessian[-1, -1] - bend) / 2 * padded])
    reduced = halves.T @ halves[::-1].copy()
    reduced += hessian[:-1, :-1]
    diagonal_of(reduced)[: len(slope)] += bend
    return reduced


def _round_step(w: Floats, gradient: Floats, hessian: Floats) -> Floats:
    length, nu = float(np.linalg.norm(w)), gradient[-1]
    slope, descent = w / length, -gradient[:-1]
    descent[: len(w)] -= nu * slope
    step = Cholesky(along_norm(hessian, slope, max(nu, 0.0) / length), DAMPING).solve(descent)
    return np.append(step, slope @ step[: len(w)])


def _orthant_step(w: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """With the signs fixed, the norm is linear and the step is non-negative least squares."""
    correlation = -gradient[: len(w)]
    moving = np.flatnonzero((w != 0) | (np.abs(correlation) > gradient[-1]))
    sign = np.sign(np.where(w != 0, w, correlation))[moving]
    n_free = len(gradient) - len(w) - 1
    order = np.append(len(w) + np.arange(n_free), moving)  # so the factor eliminates the free
    slope = np.append(np.zeros(n_free), sign)
    with_t = np.append(order, -1)
    factor = Cholesky(along_norm(hessian[with_t][:, with_t], slope, 0.0), DAMPING)
    target = factor.forward(-gradient[order] - gradient[-1] * slope)
    step = factor.backward(target)
    if np.any(sign * (w[moving] + step[n_free:]) < 0):
        corner = factor.lower[n_free:, n_free:].T
        scale = np.linalg.norm(corner, axis=0)
        wanted = target[n_free:] + corner @ w[moving]
        size = optimize.nnls(corner * (sign / scale), wanted, maxiter=100 * len(sign))[0]
        step[n_free:] = sign * size / scale - w[moving]
        target[n_free:] = corner @ step[n_free:]
        step[:n_free] = factor.backward(target)[:n_free]
    full = np.zeros(len(gradient))
    full[order], full[-1] = step, slope @ step
    return full


def _cone_step(
    norm: Norm, n_perturbed: int, x: Floats, gradient: Floats, hessian: Floats
) -> Floats:
    """For any other norm, minimise the model over the cone itself."""
    worth = abs(gradient[-1]) * x[-1]
    model = Quadratic(worth, gradient, np.zeros(0), hessian)
    no_rows = np.zeros((0, len(x) - 1)), np.zeros(0), np.zeros(0)
    problem = Subproblem(norm, n_perturbed, x, model, *no_rows)
    best, lowest = np.zeros_like(x), worth
    for candidate in itertools.islice(interior_point(problem), MAX_CONE_ITERATIONS):
        step = candidate.x - x
        value, _ = model.at(step)
        if value < lowest:
            best, lowest = step, value
        if problem.assess(candidate)[1] * abs(value) < max(1e-2 * (worth - value), 1e-12 * worth):
            break
    return best
