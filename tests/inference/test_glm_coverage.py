"""Each coefficient of a PrivateGLM is covered or is not estimable, on awkward tables too."""

import re

import numpy as np
import pytest
import statsmodels.api as sm

from steadfit import PrivateGLM, SteadfitWarning

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

N = 5000


def intervals(draw, count, family="gaussian", **settings):
    """The low and the high ends, each with a row for each sample."""
    fits = [
        PrivateGLM(family, random_state=seed, **settings).fit(*draw(np.random.default_rng(seed)))
        for seed in range(count)
    ]
    return np.array([fit.conf_int() for fit in fits]).transpose(2, 0, 1)


def check_coverage(ends, truth, widest):
    low, high = ends
    assert np.mean((low > truth) | (high < truth), axis=0).max() <= 0.2
    assert np.isnan(low).mean() <= 0.15
    assert np.nanmedian((high - low)[:, -1]) < widest


@pytest.mark.parametrize(
    ("rate", "usual", "size", "top", "epsilon", "widest"),
    [
        (0.02, 0, 1, 1, 1, 0.2),
        (0.02, 0, 1, 1, 4, 0.1),
        (0.01, 0, 20, 100, 1, 6),
        (0.02, 37.5, -20, 80, 1, 6),
    ],
)
def test_a_target_that_is_mostly_one_value(rate, usual, size, top, epsilon, widest):
    def draw(rng):
        x = rng.random(N) < 0.1
        return x[:, None], usual + size * (rng.random(N) < rate * (1 + 5 * x))

    ends = intervals(draw, 15, epsilon=epsilon, bounds=(0, 1), target_bounds=(0, top))
    check_coverage(ends, [usual + size * rate, size * 5 * rate], widest)


def test_an_input_that_is_mostly_zero():
    def draw(rng):
        x = (rng.random(N) < 0.04) * rng.integers(1, 6, N)
        return x[:, None], 0.5 * x + rng.normal(size=N)

    check_coverage(intervals(draw, 20, bounds=(0, 20), target_bounds=(-9, 9)), [0, 0.5], 2)


@pytest.mark.parametrize("others", [0, 6])
def test_a_lognormal_input_with_diminishing_returns(others):
    def draw(rng, n=N):
        x = np.exp(rng.normal(size=n)).clip(max=100)
        return np.c_[rng.uniform(0, 100, (n, others)), x], 2 * np.log1p(x) + rng.normal(size=n)

    X, y = draw(np.random.default_rng(99), 300_000)
    truth = sm.OLS(y, sm.add_constant(X)).fit().params
    check_coverage(intervals(draw, 25, bounds=(0, 100), target_bounds=(-10, 20)), truth, 0.6)


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_a_lognormal_target(family):
    def draw(rng):
        x = rng.random(N) < 0.3
        return x[:, None], (1 + x) * rng.lognormal(-1.125, 1.5, N)

    truth = [1, 1] if family == "gaussian" else [0, np.log(2)]
    check_coverage(intervals(draw, 20, family, bounds=(0, 1), target_bounds=(0, 2000)), truth, 4)


def test_nothing_is_estimable_if_the_cap_misses_many_units():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=N)
    y = 1e-6 * rng.normal(size=N) + (rng.random(N) < 0.06 * x)
    for seed in range(5):
        model = PrivateGLM(bounds=(0, 2), target_bounds=(-1, 2), random_state=seed)
        with pytest.warns(SteadfitWarning, match="could not take them in"):
            model.fit(x[:, None], y)
        assert np.isnan(model.conf_int()).all()


@pytest.mark.parametrize("epsilon", [1, 4, 100])
@pytest.mark.parametrize(
    ("family", "means", "estimable"),
    [
        ("poisson", [1, 1, 0], [True, True, False]),
        ("poisson", [0, 1, 1], [False, False, False]),
        ("binomial", [0.3, 0.3, 0], [True, True, False]),
        ("binomial", [0.5, 1, 0.5], [True, False, True]),
    ],
)
def test_a_level_without_events_is_not_estimable(family, means, estimable, epsilon):
    def draw(rng):
        level = rng.integers(3, size=N)
        mean = np.take(means, level)
        y = rng.poisson(mean) if family == "poisson" else rng.random(N) < mean
        return np.eye(3)[level, 1:], y

    low, _ = intervals(draw, 4, family, epsilon=epsilon, bounds=(0, 1), target_bounds=(0, 20))
    assert np.isfinite(low).tolist() == [estimable] * 4


@pytest.mark.parametrize(("share", "ratio"), [(0.1, 7), (0.05, 12), (0.5, 1.1), (0.9, 0.2)])
def test_a_crude_rate_ratio_is_estimated(share, ratio):
    def draw(rng):
        x = rng.random(8000) < share
        life = rng.exponential(1 / np.where(x, 0.025 * max(ratio, 1), 0.025 / min(ratio, 1)))
        return x[:, None], life < 12, None, life.clip(max=12)

    bounds = {"bounds": (0, 1), "target_bounds": (0, 1), "exposure_bounds": (0, 15)}
    ends = intervals(draw, 10, "poisson", **bounds)
    assert np.isfinite(ends[..., 1]).all()
    check_coverage(ends, np.log([0.025 / min(ratio, 1), ratio]), 2)


@pytest.mark.parametrize(
    ("epsilon", "groups", "limit"), [(1, None, "15 rows"), (0.1, 2, "150 persons")]
)
def test_the_summary_states_its_own_limit_and_no_benchmark(epsilon, groups, limit):
    model = PrivateGLM(epsilon=epsilon, bounds=(0, 1), target_bounds=(0, 1))
    model.fit(np.eye(60)[:, :1], np.zeros(60), groups and np.arange(60) // groups)
    text = " ".join(str(model.summary()).split())
    assert f"fewer than about {limit}" in text
    assert "trials" not in text


@pytest.mark.parametrize(("epsilon", "distance", "width"), [(1, 1000, 8), (1, 1e5, 2), (4, 300, 4)])
def test_more_gross_errors_than_the_summary_allows_for_are_noticed(epsilon, distance, width):
    settings = {"epsilon": epsilon, "bounds": (0, 1), "target_bounds": (-5, distance + 6)}
    blank = PrivateGLM(**settings).fit(np.zeros((N, 1)), np.zeros(N))
    count = int(re.search(r"up to (\d+) if", " ".join(str(blank.summary()).split()))[1])
    assert count < 140 / epsilon + 5

    def draw(rng):
        X = rng.uniform(size=(N, width))
        return X, rng.normal(X[:, 0]) + distance * (np.arange(N) < count)

    low, high = intervals(draw, 10, **settings)[..., 0]
    assert np.mean((low > distance * count / N) | (high < distance * count / N)) <= 0.2


def test_a_small_level_without_events_is_not_estimable_where_events_are_the_rule():
    def draw(rng):
        level = rng.choice(3, N, p=[0.84, 0.02, 0.14])
        return np.eye(3)[level, 1:], rng.random(N) < 0.85 * (level == 0)

    low, _ = intervals(draw, 10, "binomial", bounds=(0, 1))
    assert np.isnan(low[:, 1:]).all()
