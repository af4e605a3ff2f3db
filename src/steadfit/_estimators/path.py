"""What robustness costs: one estimator fitted over a range of radii."""

import numbers
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steadfit._cards import Facts, Grid, html_card
from steadfit._data.pieces import as_pieces
from steadfit._estimators.defended import DefendedEstimator
from steadfit._fitting.derived import check_training
from steadfit._fitting.losses import total_losses
from steadfit._fitting.threats import as_radius, is_chosen
from steadfit._fitting.training import Training
from steadfit._notes import collecting
from steadfit._numbers import rounded
from steadfit._rows import Batch
from steadfit._threat import Ball, Threat
from steadfit._threat.tolerance import Tolerance, parse_tolerance
from steadfit._types import Floats
from steadfit.exceptions import InputError

SHARES_OF_THE_LARGEST = np.geomspace(0.01, 1, 20)


@dataclass(frozen=True, eq=False, repr=False)
class RadiusPath:
    """Each field has one entry per radius. The losses are means over the rows that were fitted:
    of the squared error or deviance, or for a classifier of the log loss."""

    radii: Any  # each is a value of the `radius` argument
    coefs: Floats
    intercepts: Floats
    clean_loss: Floats
    worst_case_loss: Floats

    def _card(self) -> tuple[str, Facts, Grid, list[str]]:
        rows = [["", "largest radius", "columns used", "clean loss", "worst-case loss"]]
        for at, (radius, coef) in enumerate(zip(self.radii, self.coefs, strict=True)):
            used = np.count_nonzero(np.atleast_2d(coef).any(axis=0))
            losses = rounded(self.clean_loss[at]), rounded(self.worst_case_loss[at], up=True)
            rows.append([str(at), _spelt(_largest(radius)), str(used), *losses])
        return "Radius path", [], rows, ["Each loss is a mean over the rows that were fitted."]

    def __repr__(self) -> str:
        return "\n".join("{:>3}{:>16}{:>14}{:>14}{:>17}".format(*row) for row in self._card()[2])

    def _repr_html_(self) -> str:
        return html_card(*self._card())


def largest_sizes(path: RadiusPath) -> Floats:
    """The percentage or else the amount of each largest radius; 0 for "any"."""
    largest = map(_largest, path.radii)
    return np.array([0.0 if each.is_any else 100 * each.share or each.floor for each in largest])


def radius_path(
    estimator: Any,
    X: Any,
    y: Any,
    radii: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
) -> RadiusPath:
    """Fit `estimator` at each of `radii`, starting each fit from the last, and measure both losses.

    Each of `radii` is a value of the `radius` argument. By default they are 20 multiples of the
    estimator's own radius, up to where the model ignores every column that can be moved.
    """
    if not isinstance(estimator, DefendedEstimator):
        raise InputError(
            f"radius_path cannot take a {type(estimator).__name__}. Pass a robust estimator that "
            "is not private, such as RobustRegressor()."
        )
    if radii is not None and (
        isinstance(radii, str | dict) or not isinstance(radii, Collection) or not len(radii)
    ):
        raise InputError("radii must list one or more radii, such as [0.1, 0.2], or be None.")
    training = estimator._read(as_pieces(X, y, weight=sample_weight, exposure=exposure))
    own = estimator._stated_radius(training)
    training = estimator._weighted(estimator._paired(training))
    stated = radii is not None or not is_chosen(own)
    if radii is None:
        radii, threats = _multiples(estimator, training, own)
    else:
        threats = [estimator._resolve(radius, training) for radius in radii]
    order = np.argsort([-_as_ball(t, training).radius.sum() for t in threats], kind="stable")
    if stated:
        check_training(training, threats[order[0]])
    descending = estimator._fit_along(training, [threats[at] for at in order])
    fits = [descending[at] for at in np.argsort(order)]
    return RadiusPath(
        radii,
        np.array([fit.task.shown(fit.coefficients) for fit in fits]),
        np.array([fit.task.shown(fit.intercept) for fit in fits]),
        *(total / training.moments.total_weight for total in total_losses(training.rows, fits)),
    )


def _multiples(
    estimator: DefendedEstimator, training: Training, radius: Any
) -> tuple[Any, list[Threat]]:
    """The default radii, and their threats."""
    encoding = training.encoding
    own = estimator._resolve(0 if (chosen := is_chosen(radius)) else radius, training)
    if chosen:  # only the shape of "auto" matters here, which costs no pass
        moments = training.moments
        sizes = np.hypot(moments.scale, moments.mean * (not estimator.fit_intercept))
        ball = own.ball(encoding.places).with_radius(sizes)
        own = replace(
            Threat.of_ball(ball, encoding.places, encoding.continuous), at_most=own.at_most
        )
    largest = _vanishing_multiple(estimator, training.straight, _as_ball(own, training))
    multiples = SHARES_OF_THE_LARGEST * largest
    threats = [own.scaled(multiple) for multiple in multiples]
    # A list as long as X is wide follows the columns of X, not the encoded ones.
    misread = encoding.width == encoding.n_inputs != len(encoding.used)
    if own.in_words.any() or misread:
        radii = [as_radius(threat, encoding) for threat in threats]
        return radii, [estimator._resolve(each, training) for each in radii] if misread else threats
    uniform = not chosen and isinstance(radius, numbers.Real)
    sizes = own.ball(encoding.places).radius
    return multiples * radius if uniform else np.outer(multiples, sizes), threats


def _as_ball(threat: Threat, training: Training) -> Ball:
    """Fixed radii that are half as wide as a typical cell's interval. "any" has no size."""
    moments, places = training.moments, training.encoding.places
    ball, words = threat.ball(places), threat.take(places)
    amounts = words.share * np.hypot(moments.mean, moments.scale) + np.where(
        words.is_any, 0, words.floor
    )
    return ball.with_radius(np.where(words.in_words, amounts.mean(axis=0), ball.radius))


def _largest(radius: Any) -> Tolerance:
    """The largest number in a value of `radius` or, if it has words, the first with an amount."""
    values = np.asarray(list(radius.values()) if isinstance(radius, dict) else radius, object)
    with collecting():  # the fit has said it
        words = [parse_tolerance(value) for value in values.flat if isinstance(value, str)]
    if not words:
        return Tolerance(floor=float(np.max(values, initial=0)))
    return min(words, key=lambda each: each.is_any)


def _spelt(tolerance: Tolerance) -> str:
    if tolerance.is_radius:
        return rounded(tolerance.floor)
    share, floor = (float(f"{amount:.3g}") for amount in (tolerance.share, tolerance.floor))
    return str(Tolerance(share, floor, tolerance.side))


def _vanishing_multiple(estimator: DefendedEstimator, training: Training, ball: Ball) -> float:
    """‖Xᵀr‖ / ‖r‖₁ in units of the threat, for the residuals r of the exact columns alone."""
    if not ball.radius.any():
        raise InputError(
            'The estimator\'s radius is 0 or "any", which has no multiples. Pass radii.'
        )
    sizes = training.moments.scale + np.abs(training.moments.mean)
    overwhelming = 1e4 * max(np.abs(ball.unit_inputs(sizes)).sum(), 1e-4)
    threat = Threat.of_ball(ball, training.encoding.places, training.encoding.continuous)
    (base,) = estimator._fit_along(training, [threat.scaled(overwhelming)])
    centre = training.moments.mean * estimator.fit_intercept

    def measure(block: Batch) -> tuple[Floats, Floats]:
        scores = base.loss.squeeze(block.X @ base.coefficients.T + base.intercept)
        scores = scores if block.offset is None else scores + block.offset
        residuals = base.loss.gradient(block.y, scores).reshape(len(block), base.loss.n_scores)
        centring = np.outer(block.weight @ residuals, centre)  # at a kink they do not add up to 0
        return (block.weight * residuals.T) @ block.X - centring, block.weight @ np.abs(residuals)

    gradients, masses = training.indicators.sum(measure)
    lengths = [ball.norm.value(gradient) for gradient in ball.unit_inputs(gradients)]
    return float(np.max(lengths / np.where(masses > 0, masses, 1))) or 1.0
