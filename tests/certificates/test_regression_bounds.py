"""Bounds against brute force, convex programs and exact arithmetic."""

import itertools
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from steadfit import RobustRegressor, certify
from tests.internals import with_arrays

NORMS = ["linf", "l2", "l1", 1.5, 4]


def model_with(coef, radius, norm="linf", input_range=None, intercept=0.5):
    """A regressor with the given numbers; with `input_range` it clips, as private ones do."""
    width = len(coef)
    model = RobustRegressor(radius=radius, norm=norm).fit(np.eye(width), np.zeros(width))
    return with_arrays(model, coef, input_range, intercept=np.array([intercept]))


def corners(radius):
    return np.array(list(itertools.product([-1, 1], repeat=len(radius)))) * radius


def order_of(norm):
    return {"linf": np.inf, "l2": 2, "l1": 1}.get(norm, norm)


@pytest.mark.parametrize("input_range", [None, [[-1, -0.5, 0], [1, 2, 0.3]]])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_certificate_is_the_worst_of_the_eight_corners(input_range, container):
    rng = np.random.default_rng(0)
    X, y, radius = rng.normal(size=(200, 3)), rng.normal(size=200), np.array([0.3, 0.1, 0.7])
    X[X < -1] = 0
    model = model_with([2, -3, 0.5], radius, input_range=input_range)
    attacked = np.array([model.predict(X + corner) for corner in corners(radius)])
    assert_allclose(
        model.predict_bounds(container(X)), [attacked.min(0), attacked.max(0)], atol=1e-12
    )
    certificate, worst = certify(model, container(X), y), ((attacked - y) ** 2).max(0).mean()
    assert worst <= certificate.worst_case_mse <= worst * (1 + 1e-12)
    assert certificate.clean_mse == pytest.approx(np.mean((model.predict(X) - y) ** 2))
    assert certificate.max_shift == pytest.approx(1.25)
    assert list(certificate.shift_by_column) == ["x0", "x2", "x1"]
    assert list(certificate.shift_by_column.values()) == pytest.approx([0.6, 0.35, 0.3])


@pytest.mark.parametrize("norm", [*NORMS, [[2, 1, 0], [1, 2, 1], [0, 1, 3]]], ids=str)
def test_the_shift_is_that_of_a_convex_program(norm):
    coef, radius = np.array([2, -3, 0.5]), np.array([0.3, 0.0, 0.7])
    step = cp.Variable(3)
    size = (
        cp.quad_form(step, np.array(norm))
        if isinstance(norm, list)
        else cp.norm(step, order_of(norm))
    )
    best = cp.Problem(cp.Maximize((coef * radius) @ step), [size <= 1, step[1] == 0]).solve()
    own = model_with(coef, radius, norm)
    other = model_with(coef, 9.0)
    assert certify(own, np.eye(3), np.zeros(3)).max_shift == pytest.approx(best, rel=1e-6)
    assert certify(other, np.eye(3), np.zeros(3), radius, norm).max_shift == pytest.approx(
        best, rel=1e-6
    )


@pytest.mark.parametrize("norm", NORMS)
def test_bounds_of_a_clipping_model_match_a_search_of_the_whole_ball(norm):
    X = np.random.default_rng(1).uniform(-2, 2, (60, 2))
    radius, angles = np.array([0.9, 0.6]), np.linspace(0, 2 * np.pi, 8001)
    edge = np.column_stack([np.cos(angles), np.sin(angles)])
    edge *= radius / np.linalg.norm(edge, order_of(norm), axis=1, keepdims=True)
    model = model_with([1, -2], radius, norm, [[-1, -1], [1, 0.5]])
    found = np.array([model.predict(row + edge) for row in X])
    lower, upper = model.predict_bounds(X)
    assert np.all((lower <= found.min(1)) & (found.max(1) <= upper))
    assert_allclose([lower, upper], [found.min(1), found.max(1)], atol=2e-3)


def test_clipping_can_enlarge_a_mahalanobis_attack():
    """Both columns move together, which cancels, until one of them meets its clip."""
    together = np.linalg.inv([[1, 0.9999], [0.9999, 1]])
    model = model_with([1, -1], 1.0, together, [[-9, -9], [9, 0]], intercept=0)
    _, upper = model.predict_bounds([[0, 0], [0, -5]])
    assert upper[0] >= model.predict([[0.99, 0.99]])[0] == 0.99
    assert upper[1] == pytest.approx(5 + np.sqrt(2e-4))


@given(
    st.integers(0, 2**32), st.sampled_from([*NORMS, "matrix"]), st.booleans(), st.integers(1, 14)
)
def test_no_random_attack_leaves_the_bounds(seed, norm, clips, width):
    rng = np.random.default_rng(seed)
    radius = rng.exponential(size=width) * (rng.random(width) < 0.8)
    steps = rng.standard_cauchy((300, width)) * (radius > 0)
    if norm == "matrix":
        root = rng.normal(size=(width, width + 1))
        norm = root @ root.T
        sizes = np.sqrt(np.einsum("ij,jk,ik->i", steps, norm, steps))
    else:
        sizes = np.linalg.norm(steps, order_of(norm), axis=1)
    window = np.sort(rng.normal(0, 0.3, (2, width)), axis=0) if clips else None
    model = model_with(rng.normal(size=width), radius, norm, window)
    X = rng.normal(0, 0.4, (4, width))
    for row, lower, upper in zip(X, *model.predict_bounds(X), strict=True):
        found = model.predict(row + radius * steps / np.maximum(sizes, 1e-300)[:, None])
        assert lower <= found.min() <= found.max() <= upper


@given(st.integers(0, 2**32), st.sampled_from([np.float32, np.float64]))
def test_rounding_counts_against_the_model(seed, dtype):
    rng = np.random.default_rng(seed)
    coef, radius = rng.normal(size=6) * 10.0 ** rng.integers(-4, 5, 6), rng.random(6) / 1000
    X = (1000 * rng.normal(size=(1, 6))).astype(dtype)
    model = model_with(coef, radius)
    (lower,), (upper,) = model.predict_bounds(X)
    exact = [Fraction(float(x)) * Fraction(w) for x, w in zip(X[0], coef, strict=True)]
    shift = sum(abs(Fraction(w)) * Fraction(r) for w, r in zip(coef, radius, strict=True))
    centre = sum(exact) + Fraction(1, 2)
    assert Fraction(lower) <= centre - shift
    assert centre + shift <= Fraction(upper)
    rounded = model.predict((X + corners(radius)).astype(dtype))
    assert lower <= rounded.min() <= rounded.max() <= upper


def test_a_printed_bound_is_rounded_up():
    certificate = certify(model_with([1.0], 1.00001, intercept=0), [[0.0]], [0.0])
    assert "at most 1.001 (RMSE 1.001)" in repr(certificate)
