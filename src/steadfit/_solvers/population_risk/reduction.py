"""Any threat as the unit ball of a norm, so that no solver meets radii or exact columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from steadfit._solvers.population_risk.covariance import NULL_VARIANCE, Covariance
from steadfit._solvers.population_risk.risk import Risk
from steadfit._threat import Ball
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

# A radius or a remainder below this many standard deviations is lost in rounding.
NEGLIGIBLE = 1e-12
# In standard deviations. Not far beyond, the variance in unit coordinates would underflow.
LARGEST_RADIUS = 1e100


class Reduction:
    """`unit` is the risk of the perturbed columns' unit weights, with the others at their best.

    Its threat has radius 1 everywhere, and all its columns vary.
    """

    def __init__(self, risk: Risk) -> None:
        spread = np.sqrt(risk.covariance.variances)
        if (risk.threat.radius / LARGEST_RADIUS > spread)[spread > 0].any():
            raise InputError(
                f"A radius is over {LARGEST_RADIUS:g} times its column's standard deviation. "
                "Give it in the column's own units, or drop the column."
            )
        exact = risk.threat.radius <= NEGLIGIBLE * spread
        threat = risk.threat.with_radius(np.where(exact, 0.0, risk.threat.radius))
        remainder, self._compensate = _partial_out(risk.covariance, exact)
        if threat.matrix is None:
            diagonal = threat.unit_inputs(np.sqrt(remainder.diagonal)) ** 2
            covariance = Covariance(threat.unit_inputs(remainder.factor), diagonal)
        else:
            covariance = Covariance.of_factor(threat.unit_inputs(remainder.root()))
        # A weight on a column that does not vary could only help the attacker.
        varies = covariance.variances > 0
        if not varies.all():
            covariance = Covariance(covariance.factor[:, varies], covariance.diagonal[varies])
        self._w0, self._threat, self._exact, self._varies = risk.w0, threat, exact, varies
        self.unit = replace(
            risk,
            w0=threat.unit_weights(risk.w0)[varies],
            covariance=covariance,
            threat=Ball(np.ones(varies.sum()), threat.norm),
        )

    def raw_weights(self, unit: Floats) -> Floats:
        padded = np.zeros(len(self._varies))
        padded[self._varies] = unit
        w = self._w0.copy()
        w[~self._exact] = self._threat.raw_weights(padded)
        w[self._exact] += self._compensate(self._w0 - w)
        return w


def minimise(risk: Risk, solver: Callable[[Risk], Floats]) -> Floats:
    """The weights of least risk. `solver` gets a unit risk whose minimiser is not 0."""
    reduction = Reduction(risk)
    unit = reduction.unit
    w = np.zeros_like(unit.w0)
    if unit.threat.norm.value(unit.correlation) > unit.coupling * unit.error(w):
        w = solver(unit)
    return reduction.raw_weights(w)


def _partial_out(
    covariance: Covariance, exact: Mask
) -> tuple[Covariance, Callable[[Floats], Floats]]:
    """The covariance given the exact columns, and their regression on a mix of the others."""
    if covariance.is_diagonal or not exact.any():
        return covariance, lambda _: np.zeros(exact.sum())
    factor, ridge = covariance.factor, float(covariance.diagonal.any())
    scale = np.sqrt((covariance.diagonal if ridge else covariance.variances)[exact])
    scale[scale == 0] = 1.0
    left, values, right = np.linalg.svd(factor[:, exact] / scale, full_matrices=False)
    kept = values**2 > NULL_VARIANCE
    left, values, right = left[:, kept], values[kept], right[kept]
    shared = left.T @ factor
    remainder = factor - (left * (1 - np.sqrt(ridge / (ridge + values**2)))) @ shared
    explained = np.square(remainder).sum(axis=0) < NEGLIGIBLE**2 * covariance.variances
    remainder[:, explained] = 0.0

    def compensate(missing: Floats) -> Floats:
        return (values / (ridge + values**2) * (shared @ missing)) @ right / scale

    return Covariance(remainder, covariance.diagonal), compensate
