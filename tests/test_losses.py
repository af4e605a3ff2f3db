from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import metrics

from steadfit import InputError
from steadfit._losses import Gamma, Logistic, Multinomial, Poisson, Squared, Tweedie, family_loss
from steadfit._losses.quantile import Pinball
from steadfit._rows import rows_in_memory

LABELS = np.arange(30.0)
# Each loss, some valid targets, an invalid one, and scikit-learn's mean deviance.
CASES = [
    (Squared(), LABELS - 9, np.inf, metrics.mean_squared_error),
    (Logistic(), LABELS % 2, 0.5, lambda y, mean: 2 * metrics.log_loss(y, mean)),
    (Multinomial(4), LABELS % 4, 4.0, lambda y, mean: 2 * metrics.log_loss(y, mean)),
    (Poisson(), LABELS % 5, -1.0, metrics.mean_poisson_deviance),
    (Gamma(), LABELS / 9 + 0.1, 0.0, metrics.mean_gamma_deviance),
    *[
        (Tweedie(p), LABELS % 5 / 2, -0.1, partial(metrics.mean_tweedie_deviance, power=p))
        for p in (1.01, 1.5, 1.99)
    ],
]


@pytest.fixture(params=CASES, ids=lambda case: case[0].name)
def case(request):
    loss, y, *rest = request.param
    return loss, y, loss.squeeze(np.random.default_rng(0).normal(size=(30, loss.n_scores))), *rest


def inner(a, b):
    return (a * b).reshape(len(a), -1).sum(axis=1)


def test_deviance_is_scikit_learns(case):
    loss, y, score, _, reference = case
    mean = loss.link.mean(score)
    assert loss.deviance(y, score).mean() == pytest.approx(reference(y, mean))
    assert loss.link.mean(loss.link.score(mean)) == pytest.approx(mean)


def test_derivatives_match_differences(case):
    loss, y, score, *_ = case
    step = 1e-4 * np.random.default_rng(1).normal(size=score.shape)
    below, at, above = (loss.value(y, score + k * step) for k in (-1, 0, 1))
    square = step**2 if loss.n_scores == 1 else step[:, :, None] * step[:, None]
    assert inner(loss.gradient(y, score), step) == pytest.approx((above - below) / 2, rel=1e-5)
    assert inner(loss.hessian(y, score), square) == pytest.approx(above + below - 2 * at, abs=1e-11)


def test_conjugate_is_attained_at_the_gradient(case):
    loss, y, score, *_ = case
    slope = loss.gradient(y, score)
    assert loss.conjugate(y, slope) == pytest.approx(inner(slope, score) - loss.value(y, score))


def test_best_constant_has_the_least_loss(case):
    loss, y, score, *_ = case
    weight, offset = 1 + LABELS % 7, None if loss.n_classes else score

    def total(constant):
        shift = 0 * score if offset is None else offset
        return weight @ loss.value(y, shift + constant) / weight.sum()

    best = loss.best_constant(rows_in_memory(y[:, None], y, weight, offset=offset))
    assert total(best) == pytest.approx(minimize(total, np.zeros(loss.n_scores)).fun)


@pytest.mark.parametrize("quantile", [1e-9, 0.25, 0.5, 0.9, 1 - 1e-9])
def test_a_quantile_found_in_passes_is_exact(quantile):
    rng = np.random.default_rng(0)
    noise, weight = rng.normal(size=200), rng.uniform(0.1, 3, 200) * (rng.random(200) < 0.9)
    for y in noise, 1e9 + 1e-6 * noise, -1e-300 * abs(noise), noise.round(), 0 * noise:
        rows = rows_in_memory(y[:, None], y, weight, rows_per_block=70)
        expected = np.quantile(y, quantile, weights=weight, method="inverted_cdf")
        assert Pinball(quantile).best_constant(rows).tolist() == [expected]


def test_invalid_targets_are_told_from_valid_ones(case):
    loss, y, _, invalid, _ = case
    assert loss.is_valid(np.append(y, [invalid, np.nan])).tolist() == [True] * 30 + [False] * 2


def test_worse_end_is_the_worst_of_the_interval():
    y, grid = np.array([0.0, 1.0, 1.0]), np.linspace([-1, -3, 0.5], [2, 1.5, 4], 50)
    for loss in (Squared(), Logistic()):
        worst = loss.value(y, loss.worse_end(y, grid[0], grid[-1]))
        assert worst.tolist() == loss.value(y, grid).max(axis=0).tolist()


def test_families_go_by_name_or_power():
    given = ["gaussian", " Poisson", "gamma", 1, 2.0, 1.5, "1.5"]
    wanted = [Squared(), Poisson(), Gamma(), Poisson(), Gamma(), Tweedie(1.5), Tweedie(1.5)]
    assert [family_loss(each) for each in given] == wanted
    for bad in ("tweedie", "nan", 0.5, 3, True, None, [1.5]):
        with pytest.raises(InputError, match="Tweedie power between 1 and 2"):
            family_loss(bad)


def test_an_invalid_target_is_named_with_a_family_that_fits():
    with pytest.raises(InputError, match=r"is 0 in row 1,002.*family=1\.5"):
        Gamma().check_targets(np.array([2.0, 0.0]), np.array([1000, 1001]))
    with pytest.raises(InputError, match=r"is -3 in row 1,.*gaussian"):
        Poisson().check_targets(np.array([-3.0, 0.0]))
