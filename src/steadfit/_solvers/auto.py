"""radius="auto" and alpha="auto": the amounts of each that predict new rows best."""

import math
from dataclasses import replace

import numpy as np

from steadfit._losses import Squared
from steadfit._rows import Batch
from steadfit._rows.threads import serial_blas
from steadfit._solvers.noise_radius import noise_threat
from steadfit._solvers.routes import solve
from steadfit._solvers.scales import Scales
from steadfit._solvers.solution import Problem, Solution
from steadfit._solvers.tuned_ridge import TunedRidge, tuned_ridge
from steadfit._threat import Ball, Threat
from steadfit._types import Floats

# A threat also drops or flattens weights, so it should shrink somewhat less than the ridge.
SHRINKAGE = 0.7
# A shift below this share of the target's spread costs next to nothing.
LEAST_SHIFT = 1e-2
# How far a chosen threat may push a quantile outward, in mean residuals.
MOST_PUSH = 0.3
# A radius below this many standard deviations is too near rounding for a proof, and becomes 0.
LEAST_MULTIPLE = 1e-6
# With this many rows per column, leaving columns out has next to nothing to gain.
TALL = 50
MOST_TRIALS, TRIAL_TOL = 4, 1e-3
# How much lower a sparser model's estimated loss must be, as a log likelihood of all rows.
EVIDENCE = 3.0
MOST_SLACK = 0.005
# Classes and counts of 0 can be separated, and then have no best model without a ridge.
LEAST_ALPHA = 1e-4
# With curves or pairs, the ridge weighs at most as much as these rows: right for an R² of a fifth.
BENT_ROWS, BENT_ROWS_PER_COLUMN = 50, 4


def auto_alpha(problem: Problem, *, bends: bool) -> float:
    """The tuned ridge's penalty, on the scale of the loss. The rows must hold no NaN.

    A rare level hardly counts in the mean loss, so it gets the most ridge that costs next to
    nothing there: a log likelihood of 1.
    """
    with serial_blas():
        ridge = tuned_ridge(problem, min(2 / problem.moments.total_weight, MOST_SLACK))
    # Lines may see nothing in a U shape, or in a product, so they cannot ask for much if it bends.
    most = (BENT_ROWS + BENT_ROWS_PER_COLUMN * len(ridge.spread)) / ridge.size if bends else np.inf
    alpha = min(ridge.penalty, most) * (ridge.curvature or Scales.of(problem).curvature)
    if problem.loss.n_classes:  # the better they are told apart, the flatter their loss
        alpha *= ridge.unexplained
    least = LEAST_ALPHA * min(ridge.curvature, 1.0) if problem.loss.link.saturates else 0.0
    return float(max(alpha, least))


def auto_threat(problem: Problem, threat: Ball) -> Ball:
    """Radii in proportion to the columns' spread. Those of 0 in `threat` stay 0.

    They shrink the weights as a tuned ridge does, unless a sparser model is clearly better.
    """
    with serial_blas():
        ridge = tuned_ridge(problem)
    standard = threat.with_radius(ridge.spread * (threat.radius > 0))
    matched = _matching_multiple(ridge, standard)
    if not matched:
        return noise_threat(problem, threat)
    if problem.loss.quantile:
        matched = min(matched, _harmless_multiple(problem, standard, problem.loss.quantile))
    if threat.norm.order == math.inf and ridge.size < TALL * len(standard.perturbed):
        largest = noise_threat(problem, threat).radius.sum() / standard.radius.sum()
        matched = _best_multiple(problem, standard, largest, matched)
    return standard.with_radius(matched * (matched > LEAST_MULTIPLE) * standard.radius)


def _matching_multiple(ridge: TunedRidge, standard: Ball) -> float:
    """The r with r·mean|slope|·‖w‖* = penalty·‖w‖₂²: both then hold w back equally hard."""
    unit = standard.with_radius(np.sign(standard.radius))
    shifts = np.array([unit.max_shift(w) for w in ridge.weights])
    if not shifts.any():
        return 0.0
    held = ridge.penalty * np.sum(ridge.weights[:, unit.perturbed] ** 2)
    left, per_shift = math.sqrt(ridge.unexplained), ridge.mean_slope.sum() / shifts.sum()
    multiple = SHRINKAGE * held / (left * ridge.mean_slope @ shifts)
    # A shift beyond the residuals would be a loss of its own, and spoil a perfect fit.
    return float(max(min(multiple, left * per_shift), LEAST_SHIFT * per_shift))


def _harmless_multiple(problem: Problem, standard: Ball, quantile: float) -> float:
    """Under a shift of s, the best prediction lies (2·quantile − 1)·s above the quantile."""
    with serial_blas():
        ridge = tuned_ridge(replace(problem, loss=Squared()))
    unit = standard.with_radius(np.sign(standard.radius))
    push = abs(2 * quantile - 1) * unit.max_shift(ridge.weights[0])
    residual = math.sqrt(ridge.unexplained) * float(ridge.mean_slope[0])
    return MOST_PUSH * residual / push if push else math.inf


def _best_multiple(problem: Problem, standard: Ball, largest: float, matched: float) -> float:
    """Under linf, fit from the largest multiple down to the matched one, while that pays."""
    n_trials = min(round(math.log2(largest / matched)) + 1, MOST_TRIALS)
    if n_trials < 2:
        return matched
    least = LEAST_ALPHA if problem.loss.link.saturates else 0.0
    problem = replace(problem, alpha=max(problem.alpha, least), tol=TRIAL_TOL, needs_proof=False)
    multiples, risks = np.geomspace(largest, matched, n_trials), []
    alone = np.bincount(places := problem.encoding.places) == 1
    threat = Threat.of_ball(standard, places, alone)
    for multiple in multiples:
        (solution,) = solve(problem, [threat.scaled(multiple)])
        risks.append(_risk(problem, solution))
        if risks[-1] > min(risks) + EVIDENCE:
            return float(multiples[np.argmin(risks)])
    return matched


def _risk(problem: Problem, solution: Solution) -> float:
    """Minus the log likelihood that as many new rows would have, from the degrees of freedom."""
    loss, coef, moments = problem.loss, solution.coef, problem.moments

    def measure(block: Batch) -> Floats:
        scores = loss.squeeze(block.X @ coef.T + solution.intercept)
        return block.weight @ loss.value(
            block.y, scores + (0 if block.offset is None else block.offset)
        )

    mean = float(problem.indicators.sum(measure)) / moments.total_weight
    size = max(moments.total_weight, problem.rows.n_rows)
    # Classes that share a weight on a column spend one parameter between them.
    steps = coef if len(coef) == 1 else np.diff(np.sort(coef, axis=0), axis=0)
    used = np.count_nonzero(np.abs(steps) > 1e-9 * np.abs(steps).max(axis=0))
    spare = 1 - (used / len(steps) + problem.fit_intercept) / size
    if spare <= 0:
        return math.inf
    if loss.n_classes:
        return size * mean + used / spare
    degree = 1 if loss.quantile else 2  # of the loss, in the residual
    return size / degree * math.log(max(mean, 1e-300) / spare**degree)
