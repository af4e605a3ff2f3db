"""Fits under every mix of threats, beside CVXPY's optimum of the same objective."""

import pytest

from .oracle import Objective, random_case

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


@pytest.mark.parametrize("seed", [*range(12), 13, 17, 19, 32, 58])
def test_the_gap_bounds_the_excess_over_cvxpy(seed):
    case = random_case(seed)
    model = case.fit()
    objective = Objective(case, model)
    ours = objective.at_the_fit()
    assert model.duality_gap_ <= 1e-6
    assert -1e-5 <= 1 - objective.optimum() / ours <= model.duality_gap_ + 1e-12
