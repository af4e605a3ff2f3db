"""The baseline hazard, which makes a Poisson model one of proportional hazards.

A noisy life table gives each piece of time a crude hazard. The fit multiplies those by a smooth
factor, whose few coefficients follow the inputs'. The risk set changes smoothly too, so what the
table gets wrong hardly moves a hazard ratio, and many pieces cost no more noise than a few.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from steadfit._solvers.private.glm.columns import Inputs
from steadfit._solvers.private.glm.errors import GlmFit
from steadfit._solvers.private.glm.setup import Setup
from steadfit._solvers.private.precision import precision
from steadfit.privacy.glm import Timeline, life_table

# The table's share is this over the precision of the events, within limits.
EFFORT, SHARES = 20.0, (0.02, 0.1)
PIECES, MOST_DEGREE = (6, 100), 5
# The parts of a row's vector for its event and for its exit. Together they have a length below 1.
EVENT, EXIT = 0.89, 0.45


def with_baseline(setup: Setup) -> Setup:
    timeline = _timeline(setup)
    shape, bounds = timeline.shape, setup.bounds
    none, ends = np.zeros(shape.shape[1]), np.array([shape.min(axis=0), shape.max(axis=0)])
    return replace(
        setup,
        timeline=timeline,
        bounds=np.c_[bounds[:, :-2], ends, bounds[:, -2], [0, timeline.rises.sum()]],
        centre=np.append(setup.centre, none),
        scale=np.append(setup.scale, none + 1),
        inputs=Inputs._make(np.pad(each, (0, len(none))) for each in setup.inputs),
        origin=np.append(0 * setup.origin, none),
        to_raw=block_diag(setup.to_raw, np.eye(len(none))),
        start=np.append(setup.start, none),
    )


def _timeline(setup: Setup) -> Timeline:
    """The grid reaches from far below the mean time to far above, however loose the bounds are."""
    n, rate = setup.curator.n_labelled, setup.curvature  # which is the mean time, in working units
    sharpness = rate * precision(setup.curator)
    share = float(np.clip(EFFORT / sharpness, *SHARES))
    size = int(np.clip(2 * np.sqrt(sharpness * np.sqrt(share / 2)), *PIECES))
    edges = 0.6 * rate * np.tan(np.pi / 2 * np.arange(size + 1) / (size + 0.5)) ** 2
    edges = np.unique(edges.clip(max=setup.curator.domain.high[-1] / setup.time_unit))
    parts = np.repeat([EVENT, EXIT], [len(edges) - 1, len(edges)])
    table, sd = setup.rows.histogram(
        lambda rows: life_table(rows, edges) * parts, share=share, name="events and exits over time"
    )
    events, exits = np.split(n * table / parts, [len(edges) - 1])
    at_risk, doubt = (
        exits[:0:-1].cumsum()[::-1],
        n * sd / EXIT * np.arange(len(events), 0, -1) ** 0.5,
    )
    followed = np.logical_and.accumulate(at_risk > np.maximum(2 * doubt, 1))
    at_risk, sd = np.maximum(at_risk, doubt + 1), n * sd / EVENT + 0.1

    # Keep a constant hazard, as far as the noise leaves that open.
    steady = at_risk * np.diff(edges)
    events = steady + (events - steady) ** 3 / ((events - steady) ** 2 + (1.5 * sd) ** 2)
    events = np.maximum(events, np.minimum(steady, sd / 2))
    rises = np.minimum(events / at_risk, 2)

    degree = min(np.clip(np.log(sharpness / 40) / 1.5, 1, MOST_DEGREE), max(followed.sum() - 1, 0))
    clock = np.log1p(np.cumsum(rises * followed) - rises * followed / 2)
    roots = np.sqrt(events / events.sum())[:, None]
    powers = np.vander(clock / (clock.max() or 1), int(degree) + 1, increasing=True)
    return Timeline(edges, rises, (np.linalg.qr(roots * powers)[0] / roots)[:, 1:])


def without_baseline(setup: Setup, fit: GlmFit) -> GlmFit:
    """The inputs' part of the fit. The intercept belongs to the baseline, and has no error."""
    assert setup.timeline is not None
    edges, own = setup.timeline.edges, setup.size - setup.timeline.shape.shape[1]
    cumulative = np.append(0, setup.timeline.under(fit.coef[own:]).cumsum())
    return fit._replace(
        coef=fit.coef[:own],
        errors=np.append(np.nan, fit.errors[1:own]),
        sampling_errors=np.append(np.nan, fit.sampling_errors[1:own]),
        correlations=fit.correlations[:own, :own],
        centre=setup.centre[: own - 1],
        unknown=fit.unknown[:own],
        baseline=np.array([edges * setup.time_unit, cumulative]),
    )
