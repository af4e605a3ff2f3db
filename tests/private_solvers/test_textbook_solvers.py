"""DP-GCD and DP-GD."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression

from steadfit import _progress
from steadfit._solvers.private import GradientDescent, GreedyCoordinateDescent, resolve_solver
from steadfit.exceptions import InputError
from tests.internals import fixed
from tests.privacy.curators import curator_of, domain_of, relative_loss, scores
from tests.tasks import gaussian_regression

PATIENT = [
    GreedyCoordinateDescent(n_iter=200, clip=2),
    GreedyCoordinateDescent(n_iter=200, clip=2, noise="laplace"),
    GradientDescent(n_iter=400, clip=4),
]
RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (500, 4)) * [1, 3, 1, 1]
BOUNDS = [-2, -6, -2, -2], [2, 6, 2, 2]


@pytest.mark.parametrize("solver", PATIENT, ids=str)
@pytest.mark.parametrize(("l1", "peer"), [(0.0, LinearRegression()), (0.2, Lasso(0.2))])
def test_a_huge_budget_gives_the_non_private_regression(solver, l1, peer):
    y = 3 + X @ [1.0, -0.5, 0.05, 0] + np.random.default_rng(1).uniform(-1, 1, 500)
    fit = solver.solve(curator_of(X, y, domain_of(4, BOUNDS, (-5, 10)), 1e10), l1=l1)
    peer.fit(X, y)
    np.testing.assert_allclose(fit.coef[0], peer.coef_, atol=2e-3)
    np.testing.assert_array_equal(fit.coef[0] == 0, peer.coef_ == 0)
    assert fit.intercept == pytest.approx(peer.intercept_, abs=2e-3)


@pytest.mark.parametrize("solver", PATIENT[::2], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_huge_budget_gives_the_non_private_classifier(solver, n_classes):
    noise = np.random.default_rng(1).gumbel(size=(500, n_classes))
    y = (X[:, :n_classes] / 3 + noise).argmax(axis=1).astype(float)
    fit = solver.solve(curator_of(X, y, domain_of(4, BOUNDS, n_classes=n_classes), 1e10))
    ours = scores(fit, X) if n_classes > 2 else np.c_[np.zeros(500), scores(fit, X)]
    expected = LogisticRegression(C=np.inf, tol=1e-8).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(softmax(ours, axis=1), expected, atol=3e-3)


def test_greedy_steps_beat_whole_gradients_when_few_columns_matter():
    task = gaussian_regression(2000, 5)
    greedy = relative_loss(task, GreedyCoordinateDescent(), seeds=range(3))
    assert greedy < 0.5 < relative_loss(task, GradientDescent(n_iter=100), seeds=[0])


def test_laplace_noise_spends_a_pure_budget_and_reports_progress():
    curator = curator_of(X, X[:, 0], domain_of(4, BOUNDS, (-2, 2)), 2.0, delta=0)
    heard = []
    with _progress.listening(lambda stage, fraction: heard.append(fraction)):
        GreedyCoordinateDescent(n_iter=4, noise="laplace").solve(curator)
    assert 1.999 < sum(release.epsilon for release in curator.budget.releases) <= 2
    assert heard == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("kind", [GreedyCoordinateDescent, GradientDescent])
@pytest.mark.parametrize(
    ("setting", "value"),
    [("n_iter", 0), ("n_iter", 2.5), ("n_iter", True), ("clip", np.nan), ("step", "1")],
)
def test_bad_settings_are_refused_by_name(kind, setting, value):
    with pytest.raises(InputError, match=setting):
        clone(kind()).set_params(**{setting: value}).check(1e-6)


@pytest.mark.parametrize(
    ("solver", "delta", "threat", "remedy"),
    [
        (GreedyCoordinateDescent(noise="cauchy"), 1e-6, None, "noise must be"),
        (GreedyCoordinateDescent(), 0, None, 'noise="laplace"'),
        (GradientDescent(), 0, None, "delta > 0"),
        ("auto", 0, None, "delta > 0"),
        (GradientDescent(), 1e-6, fixed(np.ones(4)), 'solver="auto"'),
        ("newton", 1e-6, None, "solver must be"),
    ],
)
def test_refusals_name_the_remedy_and_spend_nothing(solver, delta, threat, remedy):
    curator = curator_of(X, X[:, 0], domain_of(4, BOUNDS, (-2, 2)), delta=delta)
    with pytest.raises(InputError, match=remedy):
        resolve_solver(solver).solve(curator, threat=threat)
    assert curator.budget.left == 1
