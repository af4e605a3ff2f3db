"""Closed forms for inputs x ~ N(0, cov) and targets y = xᵀw0 + noise.

They follow Scetbon and Dohmatob, "Robust Linear Regression: Gradient-descent, Early-stopping,
and Beyond" (2023). `radius` is a number or one per column, and `norm` is "linf", "l2", "l1", a
number p ≥ 1 or a positive-definite matrix. `cov` may be singular unless a function says not.
"""

import math
from typing import Any

import numpy as np

from steadfit._rows.threads import serial_blas
from steadfit._solvers.population_risk.conditioning import distortion
from steadfit._solvers.population_risk.covariance import Covariance, finite_array
from steadfit._solvers.population_risk.flow import Flow, invertible_matrix
from steadfit._solvers.population_risk.path import follow_path
from steadfit._solvers.population_risk.reduction import minimise
from steadfit._solvers.population_risk.risk import COUPLINGS, Risk
from steadfit._threat.arguments import plain_ball
from steadfit._types import Floats
from steadfit.exceptions import InputError

__all__ = [
    "adversarial_risk",
    "condition_number",
    "euclidean_thresholds",
    "gradient_flow",
    "optimal_weights",
    "shrinkage_constant",
]


def adversarial_risk(
    w: Any,
    w0: Any,
    cov: Any,
    radius: Any,
    norm: Any,
    noise_var: float = 0.0,
    objective: str = "exact",
) -> float:
    """The mean worst-case squared error of the weights w (eq. 7).

        a² + b² + 2√(2/π)·ab,    a² = ‖w − w0‖²_cov + noise_var,    b = ‖radius·w‖*

    objective="proxy" gives (a + b)² (eq. 9), which is between 1 and 1.1124 times as large.
    """
    risk, weights = _risk(w0, cov, radius, norm, noise_var, objective), _vector(w, "w")
    if len(weights) != len(risk.w0):
        raise InputError(f"w has {len(weights)} entries. Give {len(risk.w0)}, as in w0.")
    return risk(weights)


def optimal_weights(
    w0: Any, cov: Any, radius: Any, norm: Any, noise_var: float = 0.0, objective: str = "exact"
) -> Floats:
    """The weights that minimise `adversarial_risk`."""
    with serial_blas():
        return minimise(_risk(w0, cov, radius, norm, noise_var, objective), follow_path)


def gradient_flow(w0: Any, cov: Any, t: Any, preconditioner: Any = None) -> Floats:
    """Where gradient descent on the clean risk is at time t, having started at 0 (eq. 11).

    With an invertible matrix M as the `preconditioner`, the descent runs on the inputs Mx
    (eq. 15), and the result is mapped back. Several times give one row each.
    """
    w0, covariance = _law(w0, cov)
    if preconditioner is None:
        matrix = np.ones(len(w0))
    else:
        matrix = invertible_matrix(preconditioner, len(w0), "preconditioner")
    times = np.asarray(t)
    if times.dtype.kind not in "iuf" or not (times >= 0).all():
        raise InputError(f"t cannot be {t!r}. Give a time of 0 or more, or an array of them.")
    flow = Flow.of(w0, covariance, matrix)
    return np.reshape([flow.at(float(time)) for time in times.flat], (*times.shape, len(w0)))


def euclidean_thresholds(w0: Any, cov: Any) -> tuple[float, float]:
    """The l2 radii up to which w0 is optimal, and from which 0 is (Proposition 4.2).

    They assume no label noise, and a positive-definite `cov`.
    """
    w0, covariance = _regular_law(w0, cov)
    coupling = COUPLINGS["exact"]
    low = coupling * np.linalg.norm(w0) / _inverse_length(w0, covariance)
    high = np.linalg.norm(covariance.times(w0)) / math.sqrt(covariance.square(w0)) / coupling
    return float(low), float(high)


def shrinkage_constant(w0: Any, cov: Any, norm: Any) -> float:
    """The c of Condition 5.1: at any radius, some multiple of w0 is within 1.1124 / c² of optimal.

        c = ‖w0‖* / (‖g‖_{cov⁻¹} · ‖w0‖_cov) ≤ 1

    Here g is a subgradient of ‖·‖* at w0. Where there are several, another may give a larger c.
    """
    w0, covariance = _regular_law(w0, cov)
    threat = plain_ball(1.0, norm, len(w0))
    length = _inverse_length(threat.worst_perturbation(w0), covariance)
    return threat.max_shift(w0) / (length * math.sqrt(covariance.square(w0)))


def condition_number(matrix: Any, norm: Any) -> float:
    """κ(matrix): the largest value of ‖matrix·w‖₂ / ‖w‖* over its smallest (section 5.1).

    GD+ with the preconditioner M is within 1.6862·κ(M⁻ᵀ)² of optimal. κ is computed for "l2" and
    matrix norms, for any norm if `matrix` is diagonal, and for "linf" and "l1" up to 20 columns.
    """
    width = max(len(np.atleast_1d(finite_array(matrix, "matrix"))), 1)
    return distortion(invertible_matrix(matrix, width, "matrix"), plain_ball(1.0, norm, width))


def _risk(w0: Any, cov: Any, radius: Any, norm: Any, noise_var: Any, objective: Any) -> Risk:
    w0, covariance = _law(w0, cov)
    if not isinstance(objective, str) or objective not in COUPLINGS:
        raise InputError(f'objective must be "exact" or "proxy", not {objective!r}.')
    noise = finite_array(noise_var, "noise_var")
    if noise.ndim or noise < 0:
        raise InputError(f"noise_var must be one number of 0 or more, not {noise_var!r}.")
    threat = plain_ball(radius, norm, len(w0))
    return Risk(w0, covariance, threat, float(noise), COUPLINGS[objective])


def _law(w0: Any, cov: Any) -> tuple[Floats, Covariance]:
    weights = _vector(w0, "w0")
    return weights, Covariance.known(cov, len(weights), "cov")


def _regular_law(w0: Any, cov: Any) -> tuple[Floats, Covariance]:
    weights, covariance = _law(w0, cov)
    if len(covariance.factor) + np.count_nonzero(covariance.diagonal) < len(weights):
        raise InputError(
            "cov is singular. Give a positive-definite matrix: drop dependent columns."
        )
    if not weights.any():
        raise InputError("w0 is 0, which is optimal under every threat. Give other weights.")
    return weights, covariance


def _vector(given: Any, title: str) -> Floats:
    vector = finite_array(given, title)
    if vector.ndim != 1 or not len(vector):
        raise InputError(f"{title} has shape {vector.shape}. Give one weight per column.")
    return vector


def _inverse_length(vector: Floats, covariance: Covariance) -> float:
    """‖vector‖_{Σ⁻¹}."""
    return math.sqrt(vector @ np.linalg.solve(covariance.matrix, vector))
