"""Algorithm 3: soft thresholding for linf attacks, tuned on held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from steadfit._design.moments import column_moments
from steadfit._rows import Batch, Dataset
from steadfit._solvers.population_risk.risk import Risk
from steadfit._solvers.population_risk.sample import Sample
from steadfit._types import Floats
from steadfit.exceptions import InputError

HELD_OUT_SHARE = 0.2
FEWEST_ROWS = 5
N_LEVELS = 100


def soft_threshold(risk: Risk, level: float) -> Floats:
    """Equation 20: move each entry of w0 towards 0 by level·radius / variance."""
    variances = risk.covariance.variances
    cut = level * risk.threat.radius / np.where(variances > 0, variances, 1.0)
    return np.where(variances > 0, risk.w0 - np.clip(risk.w0, -cut, cut), 0.0)


def levels(risk: Risk) -> Floats:
    """A grid from 0 to the level that removes every perturbed column, finer near 0."""
    perturbed = risk.threat.perturbed
    vanishing = np.abs(risk.correlation[perturbed]) / risk.threat.radius[perturbed]
    # The best level is at most error / coupling, and no useful model errs more than w = 0.
    highest = min(vanishing.max(initial=0.0), 2 * risk.error(np.zeros_like(risk.w0)))
    grid = np.linspace(0.0, 1.0, N_LEVELS) ** 2 * highest
    return np.append(grid, vanishing.max(initial=0.0) * (1 + 1e-12))


def threshold(sample: Sample, estimate: Callable[[Sample], Risk], risk: Risk) -> Floats:
    """Choose the level on a fifth of the rows, with stage 1 on the others; apply it to `risk`."""
    if sample.rows.n_rows < FEWEST_ROWS:
        raise InputError(
            f'solver="threshold" holds rows out, so it needs at least {FEWEST_ROWS} samples. '
            'Use solver="path".'
        )
    rest = sample.rows.derive(partial(_part, held_out=False))
    training = Sample.of(rest, column_moments(rest), fit_intercept=bool(sample.centred.spread[-1]))
    trial = estimate(training)
    grid = levels(trial)
    candidates = np.array([soft_threshold(trial, level) for level in grid])
    held_out = sample.rows.derive(partial(_part, held_out=True))
    absolute, square = _residual_moments(held_out, training, candidates)
    if not risk.noise_var:  # the error that no level removes is taken for label noise
        square = square - square.min()
    if not risk.noise_var or risk.coupling == 1:
        absolute = risk.coupling * np.sqrt(square)
    shift = np.array([risk.threat.max_shift(w) for w in candidates])
    best = int(np.argmin(square + 2 * absolute * shift + shift**2))
    return soft_threshold(risk, grid[best] if shift[best] else levels(risk)[-1])


def _part(block: Batch, *, held_out: bool) -> Batch:
    # Multiples of the golden ratio spread evenly, and follow no period that the rows may have.
    chosen = (block.index * (np.sqrt(5) - 1) / 2) % 1 < HELD_OUT_SHARE
    return replace(block, weight=block.weight * (chosen == held_out))


def _residual_moments(rows: Dataset[Batch], training: Sample, candidates: Floats) -> Floats:
    """The mean absolute and the mean squared residual of each candidate."""
    intercepts = np.array([training.intercept(w) for w in candidates])

    def measure(block: Batch) -> tuple[Floats, float]:
        block = block.take(block.weight > 0)
        residuals = np.abs(block.y[:, None] - block.X @ candidates.T - intercepts)
        sums = np.array([block.weight @ residuals, block.weight @ residuals**2])
        return sums, float(block.weight.sum())

    sums, weight = rows.sum(measure)
    return sums / weight
