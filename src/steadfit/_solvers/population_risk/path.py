"""The minimiser of the risk, found on the path of ½‖w − w0‖²_Σ + λ‖w‖*.

Each point of that path has the least error for its shift, and there the error falls by λ / error
per unit of shift. The optimum is where that equals the risk's exchange rate.
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq

from steadfit._solvers.population_risk.penalties import Penalty
from steadfit._solvers.population_risk.proximal_newton import ProximalPoint
from steadfit._solvers.population_risk.ridge import ridge
from steadfit._solvers.population_risk.risk import Risk
from steadfit._solvers.population_risk.sign_search import sign_search
from steadfit._types import Floats

STRIDE = 1.5
MAX_STRIDES = 50
# The risk is flat at its minimum, so it is off by about the square of this.
BALANCE = 1e-5
# Without label noise the optimum may be the end of the path. An error this small a share of
# the shift is as good as none.
NEGLIGIBLE_ERROR = 1e-7


def follow_path(risk: Risk) -> Floats:
    """The minimiser of a unit risk."""
    order = risk.threat.norm.dual_order
    if order == 1 and not risk.covariance.is_wide and (found := sign_search(risk)) is not None:
        return found
    solve = partial(ridge, risk) if order == 2 else ProximalPoint(risk)
    start, best = _first_penalty(risk), np.zeros_like(risk.w0)
    least = risk(best)

    @cache
    def surplus(position: float) -> float:
        nonlocal best, least
        w = solve(start.relaxed(position))
        if (value := risk(w)) < least:
            best, least = w, value
        return _surplus(risk, w)

    _find_root(surplus)
    return risk.w0 if risk(risk.w0) < least else best


def _first_penalty(risk: Risk) -> Penalty:
    """Near the start of the path: as large as the gradient at 0, and as long as its step."""
    norm, slope = risk.threat.norm, risk.threat.norm.value(risk.correlation)
    direction = risk.correlation / slope
    step = slope * float(direction @ direction) / risk.covariance.square(direction)
    return Penalty(norm.dual_order, slope, step * norm.dual(direction))


def _surplus(risk: Risk, w: Floats) -> float:
    """Positive if the optimum is further along the path than w, negative if w is past it."""
    norm, error = risk.threat.norm, risk.error(w)
    shift, correlation = norm.dual(w), risk.covariance.times(risk.w0 - w)
    if error <= NEGLIGIBLE_ERROR * shift / 10:
        return -1.0
    level = float(w @ correlation) / shift if shift else norm.value(correlation)
    gain, cost = max(level / error, 0.0), risk.exchange_rate(error, shift)
    surplus = (gain - cost) / (gain + cost)
    if surplus > 0 and shift:
        surplus = min(surplus, max(math.log(error / (NEGLIGIBLE_ERROR * shift)), 0.0))
    return 0.0 if abs(surplus) < BALANCE else surplus


def _find_root(falling: Callable[[float], float]) -> None:
    """Evaluate a function ever nearer to where it changes sign, starting from 0."""
    here, stride = 0.0, math.copysign(STRIDE, falling(0.0))
    for _ in range(MAX_STRIDES):
        if falling(here) == 0:
            return
        if falling(here) * falling(here + stride) < 0:
            brentq(falling, here, here + stride, xtol=1e-9, disp=False)
            return
        here += stride
