"""How far and how fast a noisy descent should go.

Stopping early is the shrinkage: the sum of the step lengths, the *horizon*, is set by the size
expected of a weight over the noise in its gradient.
"""

import math
from dataclasses import dataclass

from steadfit._solvers.private.precision import precision, slack
from steadfit._solvers.private.problem import Iterate, PrivateProblem
from steadfit._solvers.private.whitening import Whitening

FEWEST_STEPS, USUAL_STEPS, MOST_STEPS = 20, 40, 300
# From so many cells on, steps take long enough to be worth saving.
MANY_CELLS = 2**22
LOPSIDED_CLIP = 1.4
# Once a clip is rarely reached it widens more slowly, so that the noise keeps falling.
LATE_CLIP, LATE_GROWTH = 2.0, 2.0
# But it always may widen until the noise is this part of the sampling error, up to this level.
FREE_NOISE, WIDEST_CLIP = 0.15, 500.0
# Momentum must die out this many times over a descent.
FRICTION = 5.0


@dataclass(frozen=True)
class Schedule:
    n_steps: int
    step: float
    momentum: float
    clip: float  # times the model's spread
    prior: float  # the size expected of a weight
    ridge: float  # on a weight of that size


def plan(
    problem: PrivateProblem, model: Iterate, white: Whitening, share: float, signal: float
) -> Schedule:
    """Short horizons are covered by short steps, and long ones by momentum."""
    curator, null = problem.curator, problem.null
    tuning = problem.tuning
    n_scores, width = len(model.weights), model.width
    loose = slack(problem.precision_per(n_scores * width, share))
    growth = min(loose**tuning.clip_growth, LATE_CLIP * loose**LATE_GROWTH)
    level = tuning.clip * growth * (LOPSIDED_CLIP if null.lopsided else 1)
    clip = white.length * level * math.sqrt(min(n_scores, 2))
    if not null.n_classes:
        free = FREE_NOISE * precision(curator, share) / (2 * math.sqrt(curator.n_labelled))
        clip = max(clip, min(free, WIDEST_CLIP * white.length))

    prior = signal * tuning.signal / math.sqrt(width)
    noise = 2 * clip * model.spread * math.sqrt(white.stiffness) / precision(curator, share)
    clarity = null.curvature * prior / (null.curvature * prior + 1.5 * noise)
    horizon = tuning.horizon * white.stiffness * prior / noise * clarity

    fewest = FEWEST_STEPS if curator.n_labelled * width > MANY_CELLS else USUAL_STEPS
    n_steps = int(min(max(USUAL_STEPS * loose**tuning.step_growth, fewest), MOST_STEPS))
    step = min(tuning.step / min(n_scores, 2) / math.sqrt(null.balance), horizon / n_steps)
    momentum = 1 - max(step * n_steps / horizon, FRICTION / n_steps)
    ridge = tuning.ridge * model.spread**2 / (curator.n_labelled * prior**2)
    ridge += tuning.noise_ridge * white.stiffness / horizon
    ridge *= min(1, 3 / loose) ** 3  # so that an unlimited budget gives the unpenalised fit
    return Schedule(n_steps, step, momentum, clip, prior, ridge)
