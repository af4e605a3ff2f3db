"""A short cut under linf attacks: guess the signs of the optimum, and correct them all at once.

On the piece of the lasso path with support S and signs s, w = fit − λ·drift, where
fit = Σ_SS⁻¹(Σw0)_S and drift = Σ_SS⁻¹s. So the best λ of a piece is the root of a scalar function.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from steadfit._design.linalg import Cholesky
from steadfit._solvers.population_risk.risk import Risk
from steadfit._types import Floats

MAX_GUESSES = 20
# With a smaller pivot, relative to its column, fit and drift would cancel.
LEAST_PIVOT = 1e-8


class _Piece(NamedTuple):
    fit: Floats
    drift: Floats


def sign_search(risk: Risk) -> Floats | None:
    """The minimiser, if some guess meets its optimality conditions; else None."""
    signs, ceiling = np.sign(risk.w0), float(np.abs(risk.correlation).max())
    for guess in range(1, MAX_GUESSES + 1):
        if not signs.any():
            signs = np.sign(risk.correlation) * (np.abs(risk.correlation) == ceiling)
        if (piece := _piece(risk, signs)) is None:
            break
        best = _best_level(risk, piece, signs, ceiling)
        # A piece without a root is too far down the path: look ever closer to its start.
        level = best or ceiling * (1 - 0.7**guess)
        w = piece.fit - level * piece.drift
        correlation = risk.covariance.times(risk.w0 - w)
        # A weight leaves at the wrong sign, and enters if it has a correlation above λ.
        corrected = np.where(
            signs, signs * (signs * w > 0), np.sign(correlation) * (np.abs(correlation) > level)
        )
        if best and np.array_equal(corrected, signs):
            return w
        signs = corrected
    return None


def _piece(risk: Risk, signs: Floats) -> _Piece | None:
    support = np.flatnonzero(signs)
    block = risk.covariance.matrix[support][:, support]
    factor = Cholesky(block)
    if (factor.lower.diagonal() ** 2 < LEAST_PIVOT * block.diagonal()).any():
        return None
    fit, drift = np.zeros((2, len(signs)))
    right = np.column_stack([risk.correlation[support], signs[support]])
    fit[support], drift[support] = factor.solve(right).T
    return _Piece(fit, drift)


def _best_level(risk: Risk, piece: _Piece, signs: Floats, ceiling: float) -> float | None:
    least_error = risk.error(piece.fit)
    most_shift, rate = float(signs @ piece.fit), float(signs @ piece.drift)

    def excess(level: float) -> float:
        error = math.hypot(least_error, level * math.sqrt(rate))
        return level / error - risk.exchange_rate(error, max(most_shift - level * rate, 0.0))

    floor = 1e-16 * ceiling
    if excess(ceiling) <= 0:
        return None
    return floor if excess(floor) >= 0 else brentq(excess, floor, ceiling, xtol=floor, disp=False)
