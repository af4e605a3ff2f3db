"""Which gradient descent to run (GD or GD+), and when to stop it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from steadfit._solvers.population_risk.flow import Flow
from steadfit._solvers.population_risk.path import follow_path
from steadfit._solvers.population_risk.reduction import Reduction, minimise
from steadfit._solvers.population_risk.risk import Risk
from steadfit._types import Floats
from steadfit.exceptions import InputError

PRECONDITIONERS = ("auto", "identity", "whiten", "diagonal")
TIMES_PER_DECADE = 8


class Stop(NamedTuple):
    weights: Floats
    time: float
    preconditioner: str


def stop_early(risk: Risk, preconditioner: str | Floats, step: float | None = None) -> Stop:
    """The point of least risk on the path. `step` is a share of 1 / (the largest curvature)."""
    if not isinstance(preconditioner, str):
        return _best_stop(risk, Flow.of(risk.w0, risk.covariance, preconditioner), step, "matrix")
    if preconditioner != "auto":
        return _best_stop(risk, _named_flow(risk, preconditioner), step, preconditioner)
    # Plain descent in the threat's own coordinates is M = B^½ of Proposition 5.1. For other
    # norms, it depends on w0 and Σ which of the paper's bounds is best: take the best path.
    reduction = Reduction(risk)
    unit = reduction.unit
    names = ["threat"] if unit.threat.norm.order == 2 else ["diagonal", "whiten", "threat"]
    stops = [_best_stop(unit, _named_flow(unit, name), step, name) for name in names]
    best = min(stops, key=lambda stop: unit(stop.weights))
    return best._replace(weights=reduction.raw_weights(best.weights))


def _named_flow(risk: Risk, name: str) -> Flow:
    if name == "whiten":
        return Flow.whitened(risk.w0)
    diagonal = _matching_diagonal(risk) if name == "diagonal" else np.ones_like(risk.w0)
    return Flow.of(risk.w0, risk.covariance, diagonal)


def _matching_diagonal(risk: Risk) -> Floats:
    """The M of appendix A.4: if Σ is diagonal, its flow passes through the optimum at time 1."""
    optimum, variances = minimise(risk, follow_path), risk.covariance.variances
    share = np.abs(np.divide(optimum, risk.w0, out=np.zeros_like(optimum), where=risk.w0 != 0))
    rates = -np.log1p(-np.minimum(share, 1 - 1e-12))
    return np.sqrt(np.divide(rates, variances, out=np.zeros_like(rates), where=variances > 0))


def _best_stop(risk: Risk, flow: Flow, step: float | None, name: str) -> Stop:
    if not len(flow.rates):
        return Stop(np.zeros_like(risk.w0), 0.0, name)
    if step is not None:
        if not step < 2:
            raise InputError(f"Gradient descent diverges at step={step:g}. Use 1, or less than 2.")
        flow = replace(flow, step=step / flow.rates.max())
    time = _stopping_time(risk, flow)
    return Stop(flow.at(time), time, name)


def _stopping_time(risk: Risk, flow: Flow) -> float:
    """The risk may dip more than once along a flow, so a grid comes before the local search."""

    def risk_at(time: float) -> float:
        return risk(flow.at(time))

    rates = flow.rates * (flow.step or 1.0)
    first, last = 1e-4 / rates.max(), 40 / rates.min()
    grid = np.geomspace(first, last, math.ceil(TIMES_PER_DECADE * math.log10(last / first)))
    grid = np.append(0.0, grid)
    if flow.step:
        grid = np.unique(grid.round())
    best = int(np.argmin([risk_at(time) for time in grid]))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    if flow.step:
        nearby = list(np.unique(np.linspace(low, high, 200).round()))
    else:
        nearby = _turning_points(risk_at, low, high)
    return float(min([0.0, math.inf, *nearby, grid[best]], key=risk_at))


def _turning_points(risk_at: Callable[[float], float], low: float, high: float) -> list[float]:
    """The root of the slope, if it has one: it is twice as sharp as the minimum itself."""

    def slope(time: float) -> float:
        return risk_at(time * (1 + 1e-5)) - risk_at(time * (1 - 1e-5))

    if not (low and slope(low) < 0 < slope(high)):
        return []
    return [brentq(slope, low, high, xtol=1e-11 * high, disp=False)]
