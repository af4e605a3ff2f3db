"""One Newton step, its standard errors, and what cannot be estimated. No query is made here."""

from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.glm.final import Final
from steadfit._solvers.private.glm.newton import Spectrum, reach
from steadfit._solvers.private.glm.pilot import Pilot
from steadfit._solvers.private.glm.setup import Setup
from steadfit._types import Floats, Mask

# The share of the last step that counts as an error, for what a quadratic leaves out.
STEP_DOUBT = 0.5
# Beyond these a coefficient is not estimable: the relative error of the inverse Hessian (less among
# few coefficients, where only a nearly empty direction comes close), and the last step in
# standard errors and in the linear predictor.
MOST_DOUBT, MOST_ERRORS, MOST_REACH = 0.45, 5.0, 2.0
VAGUEST = 1.25  # a standard error, in working units, that tells nothing
FEWEST_EVENTS = 10  # for each coefficient
# A number is clearly not 0 if it is so many of its errors.
CLEAR = 3.0
FLAT = 4.0  # a curvature, in its noise scales, that may be none
# An indicator is short of events below this share of the information that its rows would have,
# if its coefficient has come this far. From twice as far it is taken to be.
SCARCE, FAR = 0.35, 1.5
# A score's mean squared length, over the square of its mean length, on a typical table.
SKEW = 2.0


class GlmFit(NamedTuple):
    """In raw units, with the intercept first. An error is NaN where it is not estimable."""

    coef: Floats
    errors: Floats
    sampling_errors: Floats
    correlations: Floats
    overrun: bool  # whether the cap cut off far more than it was meant to
    centre: Floats  # the mean of each input, with rows weighted as in the Hessian
    constant: float  # the intercept of the constant model
    exposure: float  # a typical one
    unknown: Floats  # its columns are the changes to `coef` that the releases cannot rule out
    baseline: Floats | None = None  # times, over the cumulative hazard at a score of 0


def conclude(setup: Setup, pilot: Pilot, final: Final) -> GlmFit:
    n, score, shape = setup.curator.n_labelled, final.score, final.shape
    bread, basis = np.linalg.inv(final.hessian), pilot.basis @ shape
    step = bread @ score.values
    # Each coefficient is scaled to a row of length 1, since raw units may be extreme.
    to_raw = setup.to_raw @ basis
    unit = np.abs(to_raw).max(axis=1)
    rows = to_raw / unit[:, None]
    influence, moved = rows @ bread, rows @ step
    coef = setup.origin + setup.to_raw @ final.weights + unit * moved

    noise = score.sd**2 * _squares(influence)
    scatter = Spectrum.of(final.meat).matrix() / n + score.sd**2 * np.eye(setup.size)
    plain = np.sum(influence @ scatter * influence, axis=1)
    leverage, own = _squares(influence @ shape.T), np.sum(influence * rows, axis=1)
    distance = np.sum((shape @ step) ** 2) - score.sd**2 * np.sum((shape @ bread) ** 2)
    # Each column is one more source of error.
    bending = np.c_[
        final.hessian_sd * np.sqrt(max(distance, 0)) * influence @ shape.T,
        STEP_DOUBT * np.sign(moved) * np.sqrt((moved**2 - noise).clip(0)),
    ]
    if setup.family == "binomial":
        bending = np.c_[bending, rows @ _flattening(final, basis)]
    covariance = influence @ scatter @ influence.T + bending @ bending.T
    sizes = np.sqrt(np.diag(covariance))
    doubt = np.sqrt(2) * final.hessian_sd * leverage / own
    variance = sizes**2 / (1 - 2 * doubt.clip(0, MOST_DOUBT) ** 2)

    # The scale of a column that is mostly one value is no yardstick.
    linear, spread = setup.family == "gaussian", unit * np.sqrt(variance)
    vaguest = max(VAGUEST, setup.target_range / 4 * (linear and setup.mostly_usual))
    lost = spread > vaguest * np.abs(setup.to_raw) @ np.append(
        1, 1 / (setup.inputs.jump / 3).clip(1)
    )
    lost |= ~(doubt <= MOST_DOUBT * min(1, max(setup.size, 3) / 8) ** 0.25) | final.overrun
    lost |= n * min(pilot.curvature, 1) < FEWEST_EVENTS * setup.size
    if not linear:
        lost |= moved**2 > MOST_ERRORS**2 * plain
        lost |= reach(setup, step, final.hessian, pilot.curvature) > MOST_REACH
    if pilot.event:
        at = np.append(True, setup.inputs.indicator)
        inverse = to_raw[at] @ bread @ to_raw[at].T * pilot.curvature
        lost[at] |= _endless(setup, coef[at], (unit * moved)[at], spread[at], inverse)

    alone = np.minimum(_without_privacy(pilot, final, influence, own) / n, variance)
    errors, sampling_errors = np.where(lost, np.nan, unit * np.sqrt([variance, alone]))
    unwhiten = np.linalg.inv(basis)
    moments = unwhiten[:, 0] @ final.hessian @ unwhiten
    centre = setup.centre + setup.scale * moments[1:] / moments[0]
    constant = setup.origin + setup.to_raw @ setup.start
    flat, chance = _undecided(final, rows, lost, (coef - constant) / unit, scatter)
    coef, unknown = coef - lost * (to_raw @ chance), lost[:, None] * (to_raw @ flat)
    doubts = errors, sampling_errors, covariance / np.outer(sizes, sizes)
    return GlmFit(coef, *doubts, final.overrun, centre, constant[0], setup.exposure, unknown)


def _flattening(final: Final, basis: Floats) -> Floats:
    """A further error along the slopes, since a logistic likelihood flattens as they all grow.

    Its curvature that way falls with their cube, if they are large. This is what the noise along
    them gains if it is taken two of its scales further out.
    """
    unwhiten, hessian = np.linalg.inv(basis), final.hessian
    one, slopes = unwhiten[:, 0], unwhiten @ final.weights
    curvature = one @ hessian @ one
    slopes -= one * (one @ hessian @ slopes) / curvature
    strength = slopes @ hessian @ slopes + 1e-12 * curvature
    relative = final.score.sd * np.linalg.norm(slopes) / strength
    growth = 3 * 2 * relative * strength / (strength + 2 * curvature)
    return slopes * relative * np.sqrt(np.expm1(2 * min(growth, 0.6)))


def _endless(setup: Setup, coef: Floats, moved: Floats, errors: Floats, inverse: Floats) -> Mask:
    """The coefficients that may be infinite, since one side of an indicator may have no event.

    There Newton's step would be 1 outward, however far the fit had come. The arguments have
    entries for the intercept and the indicators. `inverse` is the Hessian's, for a mean h of 1.
    """
    share = (-setup.scale * setup.bounds[0, :-2])[setup.inputs.indicator].clip(0, 1)
    own = np.diag(inverse)[1:]
    endless = (SCARCE * share * (1 - share) * own > 1) | (np.abs(coef[1:]) > 2 * FAR)
    endless &= ((np.abs(coef) > FAR) & (np.sign(coef) * moved + CLEAR * errors > 1))[1:]
    # If that side is the reference, the intercept goes the other way.
    return np.append(np.any(endless & (-2 * inverse[0, 1:] > own)), endless)


def _undecided(
    final: Final, rows: Floats, lost: Mask, effects: Floats, scatter: Floats
) -> tuple[Floats, Floats]:
    """Of the directions that move only lost coefficients: those with no clear curvature, and the
    part of the effects along the others that may be noise.

    The rest is known although its coefficients are not, as is the sum of two twin columns.
    """
    apart = np.linalg.inv(rows)[:, lost]
    span = np.linalg.qr(apart)[0]
    curvatures, turn = np.linalg.eigh(span.T @ final.hessian @ span)
    directions = (span @ turn).T
    flat = curvatures < FLAT * final.hessian_sd * _squares(directions @ final.shape.T)
    errors = np.sqrt(np.sum(directions @ scatter * directions, axis=1)) / curvatures
    along = directions @ apart @ effects[lost]
    return directions[flat].T, (along * (~flat & (np.abs(along) < CLEAR * errors))) @ directions


def _without_privacy(pilot: Pilot, final: Final, influence: Floats, own: Floats) -> Floats:
    """A fair guess at the sandwich, for telling what privacy cost.

    Noise in the meat inflates the one in the intervals, which is safe there but would flatter
    privacy. So the released value is weighed against that of scores which vary alike in all
    directions.
    """
    released = np.sum(influence @ final.meat.values * influence, axis=1)
    noise = final.meat.sd * _squares(influence)
    # Counts and events vary at least as their family says, which in this basis is 1.
    guess = own * max(SKEW * pilot.length**2 / len(own), pilot.event > 0)
    guess = np.maximum(guess, released - 2 * noise)
    trust = 1 / (1 + (noise / guess) ** 2)
    return np.maximum(guess + trust * (released - guess), (1 - trust) * guess)


def _squares(rows: Floats) -> Floats:
    return np.sum(rows**2, axis=1)
