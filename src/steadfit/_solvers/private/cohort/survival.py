"""Survival curves, by a life table of noisy counts."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression

from steadfit._solvers.private.cohort.counts import Counts, Z
from steadfit._types import Floats
from steadfit.privacy.cohort import CohortCurator, Placer
from steadfit.privacy.mechanisms import Noisy

# A step should hold this many noise scales of a group's units.
FULLNESS, FEWEST_STEPS, MOST_STEPS = 8, 10, 100
# A curve ends where few units are at risk: below so many noise scales or, once most have been
# censored, when the noise in one step would pass this.
FEWEST_AT_RISK, MOST_CENSORED, MOST_NOISE = 3, 0.6, 0.01


def release_follow_up(
    curator: CohortCurator,
    time: Placer,
    event: tuple[int, int],
    n_groups: int,
    n_units: float,
    share: float,
) -> tuple[Floats, Noisy]:
    """Round times up to `time.high`, and the counts. `event` is a column and a value in it."""
    precision = n_units / n_groups * np.sqrt(curator.budget.rho * share)
    least = time.high / np.clip(precision / FULLNESS, FEWEST_STEPS, MOST_STEPS)
    steps = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    times = step * np.arange(int(time.high / step + 1e-9) + 1)
    place = partial(replace(time, high=times[-1]).by_follow_up, *event, len(times) - 1)
    shape = n_groups, 2 * len(times)
    return times, curator.counts(place, shape, share=share, name="the survival curves")


def life_table(counts: Counts) -> Floats:
    """From time 0, as far as enough units are at risk: estimates and pointwise intervals."""
    values, n_steps = counts.values, len(counts.values) // 2 - 1
    # By step, the bins of its events and those of the units at risk in it.
    events = np.eye(n_steps, len(values))
    later = np.triu(np.ones((n_steps, n_steps)))
    risks = np.c_[later, np.zeros(n_steps), later, np.zeros(n_steps)]
    at_risk, noises = risks @ values, np.sqrt(counts.noise(risks, risks))
    curve, gradient = [(1.0, 0.0, 0.0)], np.zeros(len(values))
    for event, risk, n, noise in zip(events, risks, at_risk, noises, strict=True):
        before = curve[-1][0]
        faint = before * counts.variance**0.5 > MOST_NOISE * n
        if n < 1 + FEWEST_AT_RISK * noise or (
            faint and n < (1 - MOST_CENSORED) * before * at_risk[0]
        ):
            break
        hazard = min(event @ values / n, 1)  # left negative, or the noise would add up
        gradient = gradient * (1 - hazard) - before * (event - hazard * risk) / n
        # Greenwood's variance, which is 0 before the first event: hence the further margin.
        variance = counts.noise(gradient, gradient) + max(gradient**2 @ values, 0)
        curve.append((before * (1 - hazard), Z * float(variance) ** 0.5, 2 * before / n))
    raw, *margins = np.array(curve).T
    margin, estimates = np.hypot(*margins), isotonic_regression(raw[1:], increasing=False).x
    estimates = np.r_[1, estimates]
    return np.c_[estimates, estimates - margin, estimates + margin].clip(0, 1)
