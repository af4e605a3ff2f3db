"""A model with curves: what it shows of them, and that no attack beats its certificate."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from steadfit import InputError, RobustRegressor, attack, certify, load, save

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.uniform(-3, 3, 2000), "z": rng.normal(size=2000)})
y = np.cos(2 * X["x"]) + X["z"]
X.loc[::10, "x"], y[::10] = np.nan, 5 + X["z"][::10]


@pytest.fixture
def model():
    return RobustRegressor(radius=0, curves=["x"]).fit(X, y)


def test_the_curve_is_the_columns_part_of_the_score(model):
    knots, values = model.curves_["x"]
    grid = pd.DataFrame({"x": np.linspace(-20, 20, 401), "z": 0.0})
    assert_allclose(model.predict(grid), model.intercept_ + np.interp(grid["x"], knots, values))
    assert_allclose(model.coef_[:-1], np.diff(values) / np.diff(knots))
    assert len(set(model.coef_names_)) == len(model.coef_)
    assert model.coef_names_[0] == f"x[{knots[0]:g}, {knots[1]:g}]"
    assert model.predict(pd.DataFrame({"x": [np.nan], "z": 0.0})) == pytest.approx(5, abs=0.3)


def test_an_edited_slope_moves_the_curve_and_is_saved(model, tmp_path):
    knots, _ = model.curves_["x"]
    at_knots = pd.DataFrame({"x": knots, "z": 0.0})
    before = model.predict(at_knots)
    model.coef_[2] += 1
    after = before + (np.arange(len(knots)) > 2) * (knots[3] - knots[2])
    save(model, tmp_path / "model.json")
    assert_allclose(
        [model.predict(at_knots), load(tmp_path / "model.json").predict(at_knots)], [after] * 2
    )
    model.coef_ = model.coef_[1:]
    with pytest.raises(InputError, match="must keep its"):
        model.predict(X)


@pytest.mark.parametrize(("words", "down", "up"), [(1.7, 1.7, 1.7), ("up 2", 0, 2), (9, 9, 9)])
def test_no_cell_of_a_dense_grid_beats_the_certificate(model, words, down, up):
    rows, truth, steps = X[1:10], y[1:10].to_numpy(), np.linspace(-down, up, 4001)
    found = np.array(
        [model.predict(pd.DataFrame({"x": x + steps, "z": z})) for x, z in rows.to_numpy()]
    )
    errors = np.abs(found - truth[:, None])
    assert (errors.argmax(axis=1) % 4000).any()  # some row is worst inside its interval
    certificate = certify(model, rows, truth, {"x": words})
    assert 0 <= certificate.worst_case_mae - errors.max(axis=1).mean() < 0.01
    # The largest shift holds for any row, and some row comes close to it.
    grid = np.linspace(-15, 15, 601)[:, None] + steps[::20]
    curve = np.interp(grid, *model.curves_["x"])
    shift = np.abs(curve - np.interp(grid[:, :1] + down, *model.curves_["x"])).max()
    assert shift <= certificate.max_shift <= shift + 0.2


def test_an_empty_cell_stays_empty_unless_it_may_be_anything(model):
    rows = X[:2].assign(x=[np.nan, 1.0])
    assert_array_equal(attack(model, rows, y[:2], {"x": "50%"})["x"].isna(), [True, False])
    attacked = attack(model, rows, y[:2], {"x": "any"}, bounds={"x": (-3, 3)})
    assert attacked["x"].dropna().between(-3, 3).all()
    bound = certify(model, rows, y[:2], {"x": "any"}, bounds={"x": (-3, 3)}).worst_case_mse
    assert np.mean((model.predict(attacked) - y[:2]) ** 2) == pytest.approx(bound)


def test_a_curve_is_certified_under_linf_only(model):
    assert certify(model, X, y, {"z": 1}, "l2").max_shift == pytest.approx(model.coef_[-1])
    with pytest.raises(InputError, match="linf"):
        certify(model, X, y, 1, "l2")
