import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from steadfit import InputError, RobustClassifier, certify
from steadfit._solvers.noise_radius import noise_threat

from .oracle import Problem, labelled


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks_pass():
    check_estimator(RobustClassifier(), on_skip=None)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_without_a_threat_it_is_logistic_regression(n_classes):
    X, y = labelled(200, 4, n_classes)
    X = scale(X)
    ours = RobustClassifier(radius=0, alpha=0.01, tol=1e-11).fit(X, y)
    theirs = LogisticRegression(C=1 / (200 * 0.01), tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_objective_bounds_the_loss_at_the_worst_corner(n_classes):
    X, y = labelled(100, 3, n_classes)
    model = RobustClassifier(radius=0.2, alpha=0).fit(X, y)
    corners = 0.4 * np.indices((2, 2, 2)).reshape(3, -1).T - 0.2
    chances = [model.predict_proba(X + corner)[np.arange(100), y] for corner in corners]
    worst = -np.log(np.min(chances, axis=0)).mean()
    objective = Problem(X, y, 0.2, alpha=0).value(model.coef_, model.intercept_)
    assert worst <= objective + 1e-12
    assert n_classes > 2 or worst == pytest.approx(objective)


def test_a_frame_with_text_labels_and_a_radius_by_name(patients):
    X, y = patients[["age", "dose", "region"]], patients["ill"]
    model = RobustClassifier(radius={"dose": 2.0}).fit(X, y)
    assert model.classes_.tolist() == ["no", "yes"]
    assert 0.8 < certify(model, X, y).certified_accuracy < model.score(X, y)


def test_rows_of_weight_zero_are_ignored():
    X, y = labelled(60, 3)
    expected = RobustClassifier().fit(X[10:], y[10:])
    X[:10], y[:10] = 1e100, 7
    model = RobustClassifier().fit(X, y, np.arange(60) >= 10)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-7)


@pytest.mark.parametrize("class_weight", ["balanced", {1: 5.0}, {0: 2, 1: 3, 9: 1}])
def test_class_weights_are_sample_weights(class_weight):
    X, y = labelled(150, 3)
    balanced = class_weight == "balanced"
    factors = 1 / np.bincount(y) if balanced else [class_weight.get(k, 1) for k in (0, 1)]
    model = RobustClassifier(class_weight=class_weight).fit(X, y)
    np.testing.assert_array_equal(model.radius_, RobustClassifier().fit(X, y).radius_)
    expected = RobustClassifier(radius=model.radius_).fit(X, y, np.take(factors, y))
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)


@pytest.mark.parametrize("class_weight", ["even", [1, 2], {0: 0}, {0: np.nan}, {"yes": 2}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(InputError, match="class_weight"):
        RobustClassifier(class_weight=class_weight).fit(*labelled(30, 2))


@pytest.mark.parametrize("share", [0.5, 0.02])
def test_the_noise_radius_is_where_shuffled_labels_get_the_constant_model(share):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 10)), np.arange(2000) < 2000 * share
    shuffles = (rng.permutation(y) for _ in range(200))
    limits = [np.abs(X[s].mean(axis=0) - X[~s].mean(axis=0)).max() / 2 for s in shuffles]
    problem = Problem(X, y, 1.0)
    assert noise_threat(problem.posed(), problem.threat.ball()).radius == pytest.approx(
        np.mean(limits), rel=0.12
    )


def test_one_rare_class_does_not_silence_the_others():
    X, y = labelled(600, 5, signal=4)
    expected = RobustClassifier().fit(X, y).score(X, y)
    y[0] = 2
    assert RobustClassifier().fit(X, y).score(X, y) > expected - 0.02 > 0.7


def test_separable_classes_need_a_ridge():
    X, y = np.arange(10.0)[:, None], np.arange(10) > 4
    for radius, data in [(0.4, (X, y)), (0, (X, y)), (0.1, load_iris(return_X_y=True))]:
        with pytest.raises(InputError, match="set it above 0"):
            RobustClassifier(radius=radius, alpha=0).fit(*data)
    assert RobustClassifier(radius=0.4).fit(X, y).score(X, y) == 1
    assert RobustClassifier(radius=0.6, alpha=0).fit(X, y).duality_gap_ <= 1e-6


def test_a_gap_that_cannot_be_proved_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="proved gap"):
        model = RobustClassifier(tol=1e-18).fit(*labelled(40, 3))
    assert 0 < model.duality_gap_ < 1e-9


def test_a_sparse_table_that_is_long_and_wide_stays_sparse():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=5000)
    noise = sparse.random_array((5000, 20_000), density=5e-4, random_state=rng)
    X = sparse.hstack([(y + rng.normal(size=5000))[:, None], noise], format="csr")
    tracemalloc.start()
    model = RobustClassifier(radius=0.01).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # dense, it has 800 MB
    assert model.duality_gap_ <= 1e-6
    assert np.abs(model.coef_).argmax() == 0


@pytest.mark.parametrize(("norm", "n_classes"), [("linf", 2), ("l2", 3)])
@pytest.mark.parametrize("unit", [1e150, 1e-150])
def test_columns_in_extreme_units(unit, n_classes, norm):
    X, y = labelled(150, 4, n_classes)

    def probabilities(X, radius):
        model = RobustClassifier(radius=radius, norm=norm).fit(X, y)
        assert model.duality_gap_ <= 1e-6
        return pytest.approx(model.predict_proba(X), abs=2e-3)

    assert probabilities(X * unit, "auto").expected == probabilities(X, "auto")
    assert probabilities(X * unit, 0.1 * unit).expected == probabilities(X, 0.1)
    # Beside such a column, a radius of 0.1 is either nothing or overwhelming.
    for extreme in (np.array([True, False, False, True]), np.ones(4, bool)):
        alike = np.where(extreme, 0.0 if unit > 1 else 1e5, 0.1)
        assert probabilities(X * unit**extreme, 0.1).expected == probabilities(X, alike)
