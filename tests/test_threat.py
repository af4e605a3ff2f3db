import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from steadfit._threat import Ball, L1Norm, L2Norm, LinfNorm, lp_norm

ORDERS = [1.0, 1.01, 1.5, 2.0, 3.0, 100.0, math.inf]
vectors = arrays(
    np.float64, st.integers(1, 6), elements=st.integers(-999, 999).map(lambda n: n / 7)
)


def test_common_orders_get_their_own_classes():
    assert [lp_norm(order) for order in (1, 2, math.inf)] == [L1Norm(), L2Norm(), LinfNorm()]
    assert [lp_norm(order).name for order in (1.5, 2, math.inf)] == ["l1.5", "l2", "linf"]


@given(vectors, st.sampled_from(ORDERS))
def test_worst_direction_is_allowed_and_attains_the_dual_norm(w, order):
    norm = lp_norm(order)
    direction = norm.worst_direction(w)
    assert np.linalg.norm(direction, order) <= 1 + 1e-12
    assert w @ direction == pytest.approx(np.linalg.norm(w, norm.dual_order), rel=1e-12)
    assert w @ direction == pytest.approx(norm.dual(w), rel=1e-12)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_lengths_neither_overflow_nor_vanish(order, size):
    length = lp_norm(order).value(size * np.array([3.0, -4.0]))
    assert length / size == pytest.approx(np.linalg.norm([3, 4], order))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("step", [0.0, 0.7, 20.0])
def test_prox_is_as_good_as_cvxpy(order, step):
    norm, w, v = lp_norm(order), np.array([2.0, -1.0, 0.2, 0.0, -2.5]), cp.Variable(5)
    simple = order in (1, 2, math.inf)
    size = cp.norm(v, norm.dual_order) if simple else cp.pnorm(v, norm.dual_order, approx=False)
    least = cp.Problem(cp.Minimize(cp.sum_squares(v - w) / 2 + step * size)).solve("CLARABEL")
    ours = norm.prox(w, step)
    assert np.sum((ours - w) ** 2) / 2 + step * norm.dual(ours) == pytest.approx(least, abs=1e-6)


def test_box_shift_is_that_of_the_worst_corner():
    radius, coef = np.array([0.5, 0.0, 3.0]), np.array([-2.0, 9.0, 0.25])
    corners = np.array(list(itertools.product([-1, 1], repeat=3))) * radius
    threat = Ball(radius, LinfNorm())
    assert threat.max_shift(coef) == (corners @ coef).max()
    assert threat.worst_perturbation(coef).tolist() == [-0.5, 0.0, 3.0]


@pytest.fixture
def ellipsoid():
    root = np.random.default_rng(0).normal(size=(4, 6))
    return Ball(np.array([2.0, 0.0, 0.1, 1.0]), L2Norm(), root @ root.T)


def test_mahalanobis_shift_is_the_maximum_over_the_ellipsoid(ellipsoid):
    coef, e = np.array([1.0, 5.0, -3.0, 0.5]), cp.Variable(4)
    allowed = [cp.quad_form(e, ellipsoid.matrix) <= 1, e[1] == 0]
    most = cp.Problem(cp.Maximize((coef * ellipsoid.radius) @ e), allowed).solve("CLARABEL")
    assert ellipsoid.max_shift(coef) == pytest.approx(most)
    assert ellipsoid.worst_perturbation(coef) == pytest.approx(ellipsoid.radius * e.value, abs=1e-4)


def test_unit_coordinates_keep_the_scores(ellipsoid):
    rng = np.random.default_rng(1)
    X, coef, moved = rng.normal(size=(5, 4)), rng.normal(size=4), ellipsoid.perturbed
    unit = ellipsoid.unit_weights(coef)
    assert ellipsoid.unit_inputs(X) @ unit == pytest.approx(X[:, moved] @ coef[moved])
    assert ellipsoid.raw_weights(unit) == pytest.approx(coef[moved])


def test_gradient_norm_covers_every_pull_within_the_error(ellipsoid):
    pull, error = np.array([1.0, 7.0, -0.3, 2.0]), np.array([0.1, 0.2, 0.05, 0.3])
    corners = pull + error * np.array(list(itertools.product([-1, 1], repeat=4)))
    largest = np.linalg.norm(ellipsoid.unit_inputs(corners), axis=1).max()
    assert largest <= ellipsoid.gradient_norm(pull, error) <= 1.5 * largest
