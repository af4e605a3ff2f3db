"""A ball of fixed radii that stands in for the threat in training.

A private gradient moves every row's score by one public amount. So a threat in words, or on a
curve, is replaced by what it comes to in a typical row. Certificates use the threat as stated.
"""

from collections.abc import Sequence

import numpy as np

from steadfit._solvers.private.ramps import Ramps
from steadfit._threat import Ball, LinfNorm, Norm, Threat, lp_norm
from steadfit._types import Floats, Integers
from steadfit.privacy.domain import Domain, Scaling

# A false level can move a score over the whole range of the weights, twice their distance from 0.
LEVEL_RADIUS = 2.0


def trusted_columns(threat: Threat | None, domain: Domain) -> Integers:
    """All but those that may arrive as anything in every row, whose best weight is 0."""
    if threat is None or threat.budget is not None:
        return np.arange(domain.n_columns)
    return np.flatnonzero(~threat.is_any[domain.places])


def false_factors(threat: Threat | None, domain: Domain) -> list[slice]:
    """The indicators of each category that may be any other."""
    places = domain.places
    return [span for span in domain.factors if threat and threat.is_any[places[span.start]]]


def stand_in(
    threat: Threat | None, domain: Domain, scaling: Scaling, curves: Sequence[Ramps]
) -> tuple[Norm, Floats, Floats]:
    """The norm; the map from working weights, intercept first, to its coordinates; the drift."""
    if threat is None or not threat.moves[domain.places[scaling.columns]].any():
        return LinfNorm(), np.zeros((0, len(scaling) + 1)), np.zeros(len(scaling) + 1)
    ball = threat.ball(domain.places)
    slopes, shares = _slopes(scaling, curves)
    if threat.matrix is not None:
        coefs = np.zeros((len(scaling) + 1, domain.n_columns))
        coefs[:, scaling.columns] = slopes.T
        to_unit = np.column_stack([ball.unit_weights(coef) for coef in coefs])
        return threat.norm, to_unit[to_unit.any(axis=1)], np.zeros(len(coefs))
    radius, drift = _typical_intervals(threat.take(domain.places[scaling.columns]), ball, scaling)
    for curve in curves:
        radius[curve.pieces], drift[curve.pieces] = radius[curve.line], drift[curve.line]
    norm = threat.norm
    if threat.budget is not None:
        # The sum of the k largest of m terms is nearest the ℓq norm with m^(1/q) = k.
        k, m = threat.budget, threat.moves.sum()
        power = round(2 * np.log(k) / np.log(m)) / 2
        norm = lp_norm(1 / (1 - power) if power < 1 else np.inf)
        for start, stop in ((span.start, span.stop) for span in false_factors(threat, domain)):
            levels = (start <= scaling.columns) & (scaling.columns < stop)
            radius[levels] = LEVEL_RADIUS * (2 * (stop - start)) ** (-power / 2)
        radius, drift = radius * np.sqrt(k / m**power), drift * k / m
    used = radius * shares > 0
    to_unit = slopes[used] * (radius * shares ** (1 / norm.dual_order))[used, None]
    return norm, to_unit, (drift * shares) @ slopes


def _slopes(scaling: Scaling, curves: Sequence[Ramps]) -> tuple[Floats, Floats]:
    """From working weights to the slope of each line and piece, and the share of rows on it."""
    slopes = np.c_[np.zeros(len(scaling)), np.diag(1 / scaling.scale)]
    shares = np.isnan(scaling.fill).astype(float)  # no attack empties a cell
    for curve in curves:
        slopes[curve.pieces] += slopes[curve.line]
        shares[curve.line], shares[curve.pieces] = 0, curve.shares
    return slopes, shares


def _typical_intervals(sets: Threat, ball: Ball, scaling: Scaling) -> tuple[Floats, Floats]:
    """Half the length of a typical cell's interval, and how far its middle is from the cell."""
    window = scaling.low, scaling.high
    cells = np.clip(scaling.centre + np.outer([-1, 1], scaling.scale), *window)
    low, high = np.clip(sets.ends(cells), *window)
    fixed = ball.radius[scaling.columns]
    radius = np.where(fixed > 0, fixed, np.mean(high - low, axis=0) / 2)
    drift = np.where(fixed > 0, 0, np.mean(high + low - 2 * cells, axis=0) / 2)
    return radius, drift
