"""Fits under every mix of threats, beside CVXPY's optimum of the same objective."""

import numpy as np
import pandas as pd
import pytest

from steadfit._solvers.general import objective

from .oracle import Objective, random_case, shaped_case

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def assert_optimal(case):
    model = case.fit()
    stated = Objective(case, model)
    ours = stated.at_the_fit()
    assert model.duality_gap_ <= 1e-6
    assert -1e-5 <= 1 - stated.optimum() / ours <= model.duality_gap_ + 1e-9


@pytest.fixture
def by_products(monkeypatch):
    """As if there were too many weights for a matrix."""
    monkeypatch.setattr(objective, "FEW_WEIGHTS", 0)
    monkeypatch.setattr(objective, "MOST_WEIGHTS", 0)


@pytest.mark.parametrize("seed", [*range(12), 13, 17, 19, 32, 58])
def test_the_gap_bounds_the_excess_over_cvxpy(seed):
    assert_optimal(random_case(seed))


@pytest.mark.parametrize("seed", range(12))
def test_so_it_does_with_quantiles_and_directions(seed):
    assert_optimal(shaped_case(seed))


def test_so_it_does_with_curves_for_four_classes():
    case = random_case(2)
    case.family, case.curves, case.alpha = 4, ["a", "b"], 0.01
    case.y[::4], case.X.loc[::9, "b"] = 3, np.nan
    assert_optimal(case)


def aimed_case(seed):
    case = shaped_case(seed) if seed % 3 else random_case(6 * seed)
    case.aim, case.curves = (1, -1)[seed // 4 % 2], ["a", "b"]
    return case


@pytest.mark.parametrize("seed", range(12))
def test_so_it_does_under_an_aim(seed):
    assert_optimal(aimed_case(seed))


@pytest.mark.parametrize(
    "case", [*map(random_case, range(6)), *map(shaped_case, range(3)), *map(aimed_case, (2, 7))]
)
def test_so_it_does_without_a_matrix(case, by_products):
    assert_optimal(case)


@pytest.mark.parametrize("seed", [0, 1, 3, 6])
def test_so_it_does_with_many_levels(seed):
    case = random_case(seed, n_rows=320)
    case.X["g"] = pd.Series(np.random.default_rng(0).permutation(320) % 80).map("L{:02}".format)
    case.radius["g"], case.alpha = 0, 0.01 if case.family != "gaussian" else case.alpha
    assert_optimal(case)
