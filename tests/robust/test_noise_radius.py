import math

import numpy as np
import pytest
from scipy import sparse

from steadfit._data.encoding import Encoding
from steadfit._design.moments import column_moments
from steadfit._losses import Squared
from steadfit._rows import rows_in_memory
from steadfit._solvers.noise_radius import noise_threat
from steadfit._solvers.solution import Problem
from steadfit._threat import Ball, lp_norm


def radius_of(X, order, weight=None, taking_part=1.0, matrix=None):
    rows = rows_in_memory(X, np.zeros(X.shape[0]), weight, rows_per_block=70)
    threat = Ball(taking_part * np.ones(X.shape[1]), lp_norm(order), matrix)
    return noise_threat(
        Problem(rows, column_moments(rows), Squared(), Encoding(X.shape[1])), threat
    ).radius


@pytest.mark.parametrize("order", [1.0, 2.0, math.inf])
@pytest.mark.parametrize(("n_columns", "form"), [(40, np.asarray), (700, sparse.csr_array)])
def test_radius_is_the_zero_radius_of_pure_noise(order, n_columns, form):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, n_columns)) + rng.normal(size=(300, 1)) / 2 + 3) * rng.lognormal(
        size=n_columns
    )
    noise = rng.normal(size=(1000, 300))
    pulls = noise @ ((X - X.mean(axis=0)) / X.std(axis=0))
    expected = np.mean(np.linalg.norm(pulls, order, axis=1) / np.abs(noise).sum(axis=1))
    np.testing.assert_allclose(radius_of(form(X), order), expected * X.std(axis=0), rtol=0.07)


def test_whole_weights_equal_repeated_rows_in_any_order():
    rng = np.random.default_rng(1)
    X, weight = rng.random((15, 30)), rng.integers(0, 5, 15)
    repeated = rng.permutation(X.repeat(weight, axis=0))
    weighted = radius_of(X, math.inf, weight.astype(float))
    np.testing.assert_allclose(weighted, radius_of(repeated, math.inf), rtol=1e-10)


def test_exact_and_constant_columns_get_no_radius():
    X = np.random.default_rng(2).normal(size=(50, 4)) * [1, 1, 0, 1] + 0.3
    radius = radius_of(X, 2.0, taking_part=np.array([1, 0, 1, 1]))
    assert (radius > 0).tolist() == [True, False, False, True]
    np.testing.assert_allclose(radius[[0, 3]], radius_of(X[:, [0, 3]], 2.0))


def test_a_stricter_matrix_is_made_up_for_by_the_radius():
    X = np.random.default_rng(3).normal(size=(50, 4))
    np.testing.assert_allclose(radius_of(X, 2.0, matrix=4 * np.eye(4)), 2 * radius_of(X, 2.0))
