"""Decide how far each long-tailed column counts.

A larger budget affords a wider window, but many effects level off along a tail, and there a wider
window makes a line worse. So a tail is let in only if a rough fit without it falls short there.
With ample precision it is let in unless cutting it is clearly better, and ever more clearly.
"""

from dataclasses import replace

import numpy as np

from steadfit._solvers.private.descent import NoisyDescent
from steadfit._solvers.private.precision import MOST_SLACK, slack
from steadfit._solvers.private.problem import Iterate, PrivateProblem
from steadfit._solvers.private.reach import with_far_cells
from steadfit._solvers.private.selection import MOST_COLUMNS
from steadfit._types import Floats, Mask
from steadfit.privacy.domain import Predictor, Scaling

LEAST_PER_WEIGHT = 25.0  # with less precision, windows are narrow anyway
ROUGH_SHARE, TAIL_SHARE = 0.1, 0.06
# A tail is let in if its slope seems at least this part of the column's.
PART = 0.4
# From this precision per weight on, tails are followed to their ends, and fitted on their own.
AMPLE_PER_WEIGHT = 250.0
FAR_SHARE, JOINT_SHARE = 0.06, 0.2
# A cut must then lower Wald's statistic by this times the square of the slack.
EVIDENCE = 2.0
MOST_CUTS = 50


def with_tails(problem: PrivateProblem, model: Iterate, signal: float) -> Iterate:
    """The model with narrow windows on the columns whose tails do not bear out their slopes."""
    curator, located = problem.curator, model.scaling
    per_weight = problem.precision_per(model.weights.size, curator.budget.left)
    if per_weight < LEAST_PER_WEIGHT:
        return model
    lines = ~np.isin(located.columns, problem.curved) & ~curator.domain.indicator[located.columns]
    wide = _widened(problem, located, lines) if per_weight >= AMPLE_PER_WEIGHT else located
    # An unlimited budget cuts nothing, and so gives the non-private fit.
    if slack(per_weight) == MOST_SLACK:
        return replace(model, scaling=wide)

    reach = problem.tuning.window * located.scale
    low, high = np.clip(located.centre + np.array([-reach, reach]), located.low, located.high)
    # Like costs and counts, such a column lies near one bound and has room on the other side.
    up = (low == wide.low) & (wide.high - high > located.scale)
    down = (high == wide.high) & (low - wide.low > located.scale)
    tailed = (up | down) & lines
    narrow = replace(located, low=low, high=high)
    if not tailed.any():
        return replace(model, scaling=wide)

    ends = np.where(up, [high, high, wide.high], [low, wide.low, low])
    tails = Scaling.of(wide.columns, ends[0], wide.scale, *ends[1:]).take(tailed)
    model = replace(model, scaling=_either(tailed, narrow, wide))
    joint = per_weight >= AMPLE_PER_WEIGHT and len(wide) + len(tails) <= MOST_COLUMNS
    decide = _by_joint_fit if joint else _by_probe
    model, tailed[tailed] = decide(problem, model, tails, tailed.copy(), signal)
    return replace(model, scaling=_either(tailed, narrow, wide))


def _widened(problem: PrivateProblem, located: Scaling, lines: Mask) -> Scaling:
    curator, columns = problem.curator, located.columns
    low, high = curator.domain.low[columns], curator.domain.high[columns]
    short = lines & ((located.low > low) | (located.high < high))
    if not short.any():
        return located
    share, name = FAR_SHARE * curator.budget.left, "how far each column reaches"
    both = located.join(with_far_cells(curator, located.take(short), share, name)[0])
    return both.take(np.where(short, len(located) + short.cumsum() - 1, np.arange(len(located))))


def _either(which: Mask, these: Scaling, others: Scaling) -> Scaling:
    return these.join(others).take(np.arange(len(these)) + len(these) * ~which)


def _by_probe(
    problem: PrivateProblem, model: Iterate, tails: Scaling, tailed: Mask, signal: float
) -> tuple[Iterate, Mask]:
    """A rough fit without the tails, and those to cut: one gradient tells where it falls short."""
    curator, whole = problem.curator, problem.curator.budget.left
    model = NoisyDescent(problem, model, ROUGH_SHARE * whole, signal).run()
    slopes, width = model.weights[:, 1:][:, tailed], model.weights.shape[1]
    design = curator.design(model.scaling.join(tails), problem.null.response)
    direction, _ = design.gradients(entries=width + np.arange(len(tails))).negative_mean(
        Predictor(np.hstack([model.weights, PART * slopes])),
        problem.null.typical_error(model.spread),
        share=TAIL_SHARE * whole,
        name="whether effects go on in the tails",
    )
    return model, np.sum(direction * slopes, axis=0) <= 0


def _by_joint_fit(
    problem: PrivateProblem, model: Iterate, tails: Scaling, tailed: Mask, signal: float
) -> tuple[Iterate, Mask]:
    """The same from a fit in which each tail has its own slope. That allows for the other columns,
    which may stand in for a tail.
    """
    curator, null, width = problem.curator, problem.null, model.weights.shape[1]
    weights = np.pad(model.weights, ((0, 0), (0, len(tails))))
    joint = replace(model, scaling=model.scaling.join(tails), weights=weights)
    plain = replace(problem, threat=None, l1=0.0)
    descent = NoisyDescent(plain, joint, JOINT_SHARE * curator.budget.left, signal)
    joint = descent.run()

    # A tail's slope must end as 0, or as its column's. These combinations of weights then vanish.
    if_cut, if_kept = np.tile(np.eye(len(tails), weights.shape[1], width), (2, 1, 1))
    if_kept[:, 1 + np.flatnonzero(tailed)] = -np.diag(tails.scale / model.scaling.scale[tailed])
    variance = null.score_variance(joint.spread)
    constraints = np.vstack([if_cut, if_kept])
    errors = constraints @ descent.basis * np.sqrt(variance / curator.n_labelled)
    price = EVIDENCE * slack(problem.precision_per(model.weights.size)) ** 2
    cut = _best_cuts(constraints @ joint.weights.T, errors @ errors.T, price)
    if problem.penalty(model).active:
        return model, cut
    return replace(model, weights=joint.weights[:, :width], spread=joint.spread), cut


def _best_cuts(misfits: Floats, covariance: Floats, price: float) -> Mask:
    """Change one tail at a time, while Wald's statistic and the price of the cuts fall."""
    count = len(misfits) // 2
    cut = np.zeros(count, bool)
    for _ in range(MOST_CUTS):
        now, other = np.arange(count) + count * np.array([~cut, cut])
        inverse = np.linalg.pinv(covariance[np.ix_(now, now)], hermitian=True)
        pull, stiffness = inverse @ misfits[now], np.diag(inverse)
        blend = covariance[np.ix_(other, now)] @ inverse
        # Each tail's other constraint, given those of all the other tails.
        own = np.diag(blend) / stiffness
        left = misfits[other] - blend @ misfits[now] + own[:, None] * pull
        doubt = np.diag(covariance)[other] + own**2 * stiffness
        doubt -= np.sum(blend * covariance[np.ix_(other, now)], axis=1)
        gains = np.sum(pull**2, axis=1) / stiffness - np.sum(left**2, axis=1) / doubt
        gains += np.where(cut, price, -price)
        if not gains.max() > 0:
            break
        cut[gains.argmax()] ^= True
    return cut
