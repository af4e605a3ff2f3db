import numpy as np
import pytest
from numpy.testing import assert_array_equal

from steadfit import InputError, PrivateRegressor, RobustRegressor, attack, load, save


def draw(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, X @ [3, -2, 1, 0] + 0.5 * rng.standard_t(3, n)


@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_intervals_cover_attacked_rows(norm):
    model = RobustRegressor(radius=0.2, norm=norm).fit(*draw(500, 0)).calibrate(*draw(2000, 1))
    X, y = draw(3000, 2)
    lower, upper = model.predict_interval(attack(model, X, y), coverage=0.9)
    assert 0.88 <= np.mean((lower <= y) & (y <= upper)) <= 0.92


def test_coverage_is_exact_for_exchangeable_rows():
    """Leave each of 20 rows out in turn: 90% intervals from the other 19 hold exactly 18."""
    model = RobustRegressor(radius=0.2).fit(*draw(100, 0))
    X, y = draw(20, 1)
    attacked, covered = attack(model, X, y), 0
    for row in range(20):
        others = np.arange(20) != row
        lower, upper = model.calibrate(X[others], y[others]).predict_interval(attacked[[row]])
        covered += lower[0] <= y[row] <= upper[0]
    assert covered == 18


def test_too_few_rows_get_the_number_needed():
    model, (X, y) = RobustRegressor().fit(*draw(100, 0)), draw(9, 1)
    with pytest.raises(InputError, match="not calibrated"):
        model.predict_interval(X)
    assert np.isfinite(model.calibrate(X, y).predict_interval(X)).all()
    with pytest.raises(InputError, match="at least 9 calibration rows"):
        model.calibrate(X[:8], y[:8]).predict_interval(X)
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(X, coverage=90)


def test_calibration_is_saved_and_new_coefficients_void_it(tmp_path):
    model, (X, y) = RobustRegressor().fit(*draw(100, 0)), draw(50, 1)
    save(model.calibrate(X, y), tmp_path / "model.json")
    assert_array_equal(load(tmp_path / "model.json").predict_interval(X), model.predict_interval(X))
    with pytest.raises(InputError, match="not calibrated"):
        model.fit(X, y).predict_interval(X)
    model.calibrate(*draw(50, 2)).coef_ *= 0.5
    with pytest.raises(InputError, match="not calibrated"):
        model.predict_interval(X)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_private_model_is_calibrated_on_public_rows_only():
    model = PrivateRegressor(bounds=(-5, 5), target_bounds=(-20, 20)).fit(*draw(500, 0))
    with pytest.raises(InputError, match="not private"):
        model.calibrate(*draw(50, 1))
    assert "calibrated" not in model.privacy_statement()
    model.calibrate(*draw(50, 1), public=True)
    assert "50 rows on which intervals were calibrated" in model.privacy_statement()
