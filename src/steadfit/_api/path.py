"""What robustness costs: one estimator fitted over a range of radii."""

import numbers
import re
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
from steadfit._names import printable
from steadfit._numbers import rounded
from steadfit._rows import Batch
from steadfit._threat import Threat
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
            rows.append([str(at), _largest(radius), str(used), *losses])
        return "Radius path", [], rows, ["Each loss is a mean over the rows that were fitted."]

    def __repr__(self) -> str:
        return "\n".join("{:>3}{:>16}{:>14}{:>14}{:>17}".format(*row) for row in self._card()[2])

    def _repr_html_(self) -> str:
        return html_card(*self._card())

    def _sizes(self) -> Floats:
        """The number in each largest radius; 0 for "any"."""
        found = (re.search(r"\d[\d.,]*(e[+-]?\d+)?", _largest(each)) for each in self.radii)
        return np.array([float(match[0].replace(",", "")) if match else 0.0 for match in found])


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
    own, training = estimator._stated_radius(training), estimator._weighted(training)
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
    loss = training.loss
    return RadiusPath(
        radii,
        np.array([fit.coefficients if loss.n_classes else fit.coefficients[0] for fit in fits]),
        np.array([fit.intercept if loss.n_classes else fit.intercept[0] for fit in fits]),
        *(total / training.moments.total_weight for total in total_losses(training.rows, fits)),
    )


def _multiples(
    estimator: DefendedEstimator, training: Training, radius: Any
) -> tuple[Any, list[Threat]]:
    """The default radii, and their threats."""
    if chosen := is_chosen(radius):  # only the shape of "auto" matters here, which costs no pass
        moments = training.moments
        sizes = np.hypot(moments.scale, moments.mean * (not estimator.fit_intercept))
        own = replace(estimator._resolve(0, training), radius=sizes, limits=None)
    else:
        own = estimator._resolve(radius, training)
    largest = _vanishing_multiple(estimator, training.straight, _as_ball(own, training))
    multiples = SHARES_OF_THE_LARGEST * largest
    threats = [own.scaled(multiple) for multiple in multiples]
    if own.share is not None or own.floor is not None or own.factors:
        return [as_radius(threat, training.encoding) for threat in threats], threats
    uniform = not chosen and isinstance(radius, numbers.Real)
    return multiples * radius if uniform else np.outer(multiples, own.radius), threats


def _as_ball(threat: Threat, training: Training) -> Threat:
    """Fixed radii that are half as wide as a typical cell's interval. "any" has no size."""
    radius, moments = threat.radius, training.moments
    if threat.share is not None:
        radius = radius + threat.share.mean(axis=0) * np.hypot(moments.mean, moments.scale)
    if threat.floor is not None:
        radius = radius + np.nan_to_num(threat.floor.mean(axis=0), posinf=0)
    return Threat(radius, threat.norm, threat.matrix)


def _largest(radius: Any) -> str:
    """The largest number in a value of `radius` or, if it has words, the first with an amount."""
    values = np.asarray(list(radius.values()) if isinstance(radius, dict) else radius, object)
    if not (words := [value for value in values.flat if isinstance(value, str)]):
        return rounded(np.max(values, initial=0))
    first = min(words, key=lambda text: text == "any")
    return printable(re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.3g}", first))


def _vanishing_multiple(estimator: DefendedEstimator, training: Training, threat: Threat) -> float:
    """‖Xᵀr‖ / ‖r‖₁ in units of the threat, for the residuals r of the exact columns alone."""
    if not threat.radius.any():
        raise InputError(
            'The estimator\'s radius is 0 or "any", which has no multiples. Pass radii.'
        )
    sizes = training.moments.scale + np.abs(training.moments.mean)
    overwhelming = 1e4 * max(np.abs(threat.unit_inputs(sizes)).sum(), 1e-4)
    (base,) = estimator._fit_along(training, [threat.with_radius(overwhelming * threat.radius)])

    def measure(block: Batch) -> tuple[Floats, Floats]:
        scores = base.loss.squeeze(block.X @ base.coef.T + base.intercept)
        scores = scores if block.offset is None else scores + block.offset
        residuals = base.loss.gradient(block.y, scores).reshape(len(block), len(base.coef))
        return (block.weight * residuals.T) @ block.X, block.weight @ np.abs(residuals)

    gradients, masses = training.rows.sum(measure)
    lengths = [threat.norm.value(gradient) for gradient in threat.unit_inputs(gradients)]
    return float(np.max(lengths / np.where(masses > 0, masses, 1))) or 1.0
