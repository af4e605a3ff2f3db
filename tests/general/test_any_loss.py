"""A new loss gets its own optimum, whichever class it is derived from."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

from steadfit._data.encoding import Encoding
from steadfit._design.moments import column_moments
from steadfit._losses import Loss, Squared
from steadfit._rows import rows_in_memory
from steadfit._solvers.routes import solve
from steadfit._solvers.solution import Problem
from steadfit._threat import Threat, no_limits


@dataclass(frozen=True)
class Huber(Loss):
    name, targets = "huber", "finite numbers"

    def value(self, y, score):
        size = np.abs(score - y)
        return np.where(size < 1, size**2, 2 * size - 1)

    def gradient(self, y, score):
        return 2 * np.clip(score - y, -1, 1)

    def hessian(self, y, score):
        return 2.0 * (np.abs(score - y) < 1)

    def conjugate(self, y, slope):
        return np.where(np.abs(slope) <= 2, slope * (y + slope / 4), np.inf)

    def is_valid(self, y):
        return np.isfinite(y)


class HuberOfSquared(Huber, Squared):
    pass


@pytest.mark.parametrize("radius", [0.0, 0.1])
@pytest.mark.parametrize("loss", [Huber(), HuberOfSquared()])
def test_hubers_loss_reaches_its_own_optimum(loss, radius):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    y = X @ [2, -1, 0.5, 0] + rng.standard_t(1.5, 120)
    rows = rows_in_memory(X, y)
    threat = Threat(np.zeros((2, 4)), np.full((2, 4), radius), no_limits(4), np.zeros(4, bool))
    (fit,) = solve(Problem(rows, column_moments(rows), loss, Encoding(4)), [threat])

    w, b = cp.Variable(4), cp.Variable()
    value = cp.sum(cp.huber(cp.abs(y - X @ w - b) + radius * cp.norm1(w))) / len(y)
    least = cp.Problem(cp.Minimize(value)).solve(cp.CLARABEL)
    w.value, b.value = fit.coef[0], fit.intercept[0]
    assert fit.gap <= 1e-6
    assert value.value == pytest.approx(least, rel=1e-6)
