"""Several terms may read one input. `at_most` counts inputs, and a cell has one value for all."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from steadfit import RobustRegressor, attack, certify
from steadfit._terms import Curve

KNOTS = np.array([[-1.5, -0.2, 0.4, 1.0], [-1.0, 0.1, 0.7, 2.0]])


@pytest.mark.parametrize("at_most", [None, 1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_a_line_and_two_curves_on_one_input_equal_brute_force(seed, at_most):
    rng = np.random.default_rng(seed)
    X, radius = rng.normal(size=(60, 3)), 0.6
    model = RobustRegressor(radius=0).fit(X, X @ rng.normal(size=3))
    fitted = model._as_model()
    curves = [Curve.through(0, knots, rng.normal(size=(1, 4)), np.zeros(1)) for knots in KNOTS]
    model._adopt(replace(fitted, terms=(*fitted.terms, *curves)))
    y = model.predict(X) + rng.normal(size=60)

    steps = np.clip(KNOTS.reshape(-1, 1) - X[:, 0], -radius, radius)
    worst = np.zeros(60)
    for moves in itertools.product([0, -radius, radius, *steps], *[[0, -radius, radius]] * 2):
        moves = np.column_stack(np.broadcast_arrays(*moves, y)[:3])
        allowed = np.count_nonzero(moves, axis=1) <= (at_most or 3)
        worst = np.maximum(worst, allowed * np.abs(model.predict(X + moves) - y))

    attacked = attack(model, X, y, radius, at_most=at_most)
    assert_allclose(certify(model, X, y, radius, at_most=at_most).worst_case_mae, worst.mean())
    assert_allclose(np.abs(model.predict(attacked) - y), worst)
    assert (attacked != X).sum(axis=1).max() <= (at_most or 3)
