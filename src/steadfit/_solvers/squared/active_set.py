"""A fast, fallible solver for l2 and linf subproblems: guess what sits at its kink, and solve.

Write a row's loss as r² + t² + 2t·σr with |σ| ≤ 1, and under linf |w| as σw. For fixed signs
the objective is smooth, so one Cholesky factor serves for many Newton steps. Each step picks
the signs by a quadratic program over a box. Pivoting solves that in a few rounds, or gives up.
"""

from collections.abc import Iterator

import numpy as np

from steadfit._design.linalg import Cholesky, smallest, weighted_gram
from steadfit._solvers.squared.newton import DAMPING, along_norm
from steadfit._solvers.squared.subproblem import Candidate, Subproblem
from steadfit._types import Floats

MAX_STEPS = 16
MAX_PIVOTS = 30
# The factor is renewed once w has moved by this share of its length.
STALE = 0.05


def suits_active_set(problem: Subproblem) -> bool:
    """Whether the smooth part is likely to have the curvature that pivoting relies on."""
    n_rows, n_columns = problem.inputs.shape
    if problem.norm.order == 2:
        return n_columns <= 2 * n_rows + 500
    return problem.norm.order == np.inf and (n_columns < n_rows / 2 or problem.open_weight < 0.9)


def active_set(problem: Subproblem) -> Iterator[Candidate]:
    inputs, weight, split, norm = problem.inputs, problem.weight, problem.n_perturbed, problem.norm
    n_rows, x = len(inputs), problem.origin
    gram = weighted_gram(inputs, weight) if problem.known_gram is None else problem.known_gram
    smooth = np.zeros((len(x), len(x)))
    smooth[:-1, :-1] = gram
    problem.quadratic.add_to(smooth)
    smooth[-1, -1] += problem.open_weight
    # Under linf a weight has a kink too. It counts as one more row, whose residual it is.
    n_kinked = split if norm.order == np.inf else 0
    rows = np.vstack([inputs, -np.eye(n_kinked, len(x) - 1)])
    residual = np.append(problem.residual, x[:n_kinked])
    sign, factored_at, last_size = np.sign(residual), np.zeros(split), np.inf
    for _ in range(MAX_STEPS):
        w, t, u = x[:split], x[-1], residual[:n_rows] + x[-1] * sign[:n_rows]
        gradient = problem.quadratic.at(x - problem.origin)[1]
        nu = gradient[-1] + weight @ (sign[:n_rows] * residual[:n_rows] + t)
        if not (t > 0 and nu > 0):
            return
        slope = sign[n_rows:] if n_kinked else w / t
        if norm.dual(w - factored_at) > STALE * t:
            hessian = smooth.copy()
            hessian[-1, :-1] -= (weight * sign[:n_rows]) @ inputs
            factor = Cholesky(along_norm(hessian, slope, 0 if n_kinked else nu / t), DAMPING)
            whitened, factored_at = factor.forward(rows.T).T, w
        descent = (weight * u) @ inputs - gradient[:-1]
        descent[:split] -= nu * slope
        step = factor.forward(descent)
        force = np.append(t * weight, np.full(n_kinked, nu))
        pivoted = _pivot(whitened, residual - whitened @ step, force, sign)
        if pivoted is None:
            return
        step += (force * (pivoted - sign)) @ whitened
        if not (size := float(np.linalg.norm(step))) < last_size:
            return
        x = x + np.append(factor.backward(step), 0.0)
        x[:n_kinked][np.abs(pivoted[n_rows:]) < 1] = 0.0
        x = problem.tight(x)
        residual, sign, last_size = np.append(problem.residual_at(x), x[:n_kinked]), pivoted, size
        yield Candidate(x, (residual + x[-1] * sign)[:n_rows])


def _pivot(rows: Floats, residual: Floats, force: Floats, start: Floats) -> Floats | None:
    """Signs |σ| ≤ 1 that match r = residual − rows·rowsᵀ·force·(σ − start), or None.

    Matching means r = 0 where |σ| < 1, and σr ≥ 0 elsewhere.
    """
    self_effect = force * np.einsum("ij,ij->i", rows, rows) + np.finfo(np.float64).tiny
    sign, moved, guess = start, residual, np.trunc(start)
    for count in range(MAX_PIVOTS):
        wanted = self_effect * sign + moved
        previous, guess = guess, np.where(np.abs(wanted) < self_effect, 0.0, np.sign(wanted))
        if count and np.array_equal(previous, guess):
            return sign
        # No more rows than columns can be at their kink, so only the most urgent change at once.
        entering = np.flatnonzero((guess != previous) & (previous != 0))
        vacant = rows.shape[1] - np.count_nonzero((guess == 0) & (previous == 0))
        if (excess := len(entering) - max(int(vacant) // 2, 1)) > 0:
            waiting = entering[smallest((moved**2 * force / self_effect)[entering], excess)]
            guess[waiting] = previous[waiting]
        at_kink = np.flatnonzero(guess == 0)
        if len(at_kink) > rows.shape[1]:
            return None
        sign = np.where(guess == 0, sign, guess)
        moved = residual - rows @ ((force * (sign - start)) @ rows)
        if len(at_kink):
            kinks = rows[at_kink]
            push = Cholesky(kinks @ kinks.T, DAMPING).solve(moved[at_kink])
            sign[at_kink] += push / force[at_kink]
            moved -= rows @ (push @ kinks)
            moved[at_kink] = 0.0
    return None
