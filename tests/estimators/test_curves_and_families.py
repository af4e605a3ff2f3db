import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

import steadfit as sf
from steadfit import InputError, RobustRegressor, certify


@pytest.fixture
def bent():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-3, 3, 400), "z": rng.normal(size=400)})
    X["flag"] = rng.integers(0, 2, 400).astype(float)
    return X, np.abs(X["x"]) + X["z"] + X["flag"] + rng.normal(0, 0.1, 400)


@pytest.fixture
def claims():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(300, 2)), rng.uniform(0.5, 4, 300)
    return X, rng.poisson(years * np.exp(0.5 + X @ [0.4, -0.3])).astype(float), years


@pytest.mark.parametrize("radius", [0.05, "auto", "cv"])
def test_curves_follow_a_bend_that_a_line_cannot(bent, radius):
    line, curve = (RobustRegressor(radius=radius, curves=c).fit(*bent) for c in (False, ["x"]))
    assert line.score(*bent) < 0.7 < 0.93 < curve.score(*bent)


@pytest.mark.parametrize("frame", [True, False])
def test_the_curves_and_the_lines_add_up_to_the_prediction(bent, frame):
    X, y = bent
    model = RobustRegressor(radius=0.05, curves=True).fit(X if frame else X.to_numpy(), y)
    assert list(model.curves_) == (["x", "z"] if frame else [0, 1])  # two values stay a line
    parts = [np.interp(X.iloc[:, at], *curve) for at, curve in enumerate(model.curves_.values())]
    total = model.intercept_ + sum(parts) + model.coef_[-1] * X["flag"]
    assert_allclose(model.predict(X if frame else X.to_numpy()), total)
    slopes = [np.diff(values) / np.diff(knots) for knots, values in model.curves_.values()]
    assert_allclose(model.coef_[:-1], np.concatenate(slopes))


@pytest.mark.filterwarnings("ignore:'flag'")
@pytest.mark.parametrize("radius", [0, "auto"])
def test_an_empty_cell_of_a_curve_has_a_weight_of_its_own(bent, radius):
    X, y = bent
    empty = np.arange(len(y)) % 5 == 0
    X = X.assign(x=X["x"].mask(empty), flag=X["flag"].mask(np.arange(len(y)) == 1))
    model = RobustRegressor(radius=radius, curves=True).fit(X, y + 10 * empty)
    assert np.mean(model.predict(X[empty]) - y[empty]) > 8


@pytest.mark.parametrize(
    ("family", "peer"),
    [
        ("poisson", PoissonRegressor()),
        ("gamma", GammaRegressor()),
        (1.5, TweedieRegressor(power=1.5)),
    ],
)
def test_without_a_threat_a_family_is_scikit_learns(claims, family, peer):
    X, y, _ = claims
    model = RobustRegressor(radius=0, family=family, tol=1e-9).fit(X, y + 0.5)
    assert_allclose(
        model.coef_, peer.set_params(alpha=0, tol=1e-9).fit(X, y + 0.5).coef_, rtol=1e-3
    )


def test_an_exposure_multiplies_the_mean_and_its_bounds(claims):
    X, y, years = claims
    peer = PoissonRegressor(alpha=0, tol=1e-9).fit(X, y / years, sample_weight=years)
    model = RobustRegressor(radius=0, family="poisson", tol=1e-9).fit(X, y, exposure=years)
    assert_allclose(model.predict(X, exposure=years), years * peer.predict(X), rtol=1e-3)
    model.set_params(radius=0.1).fit(X, y, exposure=years)
    assert_allclose(model.predict_bounds(X, years), years * np.array(model.predict_bounds(X)))
    attacked = sf.attack(model, X, y, exposure=years)
    reached = certify(model, attacked, y, 0, exposure=years).clean_deviance
    assert reached == pytest.approx(certify(model, X, y, exposure=years).worst_case_deviance)
    model.fit(X[150:], y[150:], exposure=years[150:])
    attacked = sf.attack(model, X, y, exposure=years)
    model.calibrate(X[:150], y[:150], exposure=years[:150])
    low, high = model.predict_interval(attacked[150:], 0.8, exposure=years[150:])
    assert np.mean((low <= y[150:]) & (y[150:] <= high)) > 0.7


def test_a_forgotten_exposure_is_named(claims):
    X, y, years = claims
    model = RobustRegressor(radius=0, family="poisson")
    model.fit(X, y, exposure=pd.Series(years, name="years"))
    with pytest.raises(sf.InputError, match=r"fitted with an exposure .'years'"):
        certify(model, X, y)


def test_counts_that_are_all_0_are_refused(claims):
    with pytest.raises(InputError, match="0 in every row"):
        RobustRegressor(family="poisson").fit(claims[0], 0 * claims[1])


@pytest.mark.parametrize("radius", ["auto", "cv"])
def test_a_chosen_radius_suits_counts(claims, radius):
    X, y, years = claims
    model = RobustRegressor(radius=radius, family="poisson").fit(X, 100 * y, exposure=years)
    assert_allclose(model.coef_, [0.4, -0.3], atol=0.1)


@pytest.mark.parametrize(
    ("family", "count", "years", "message"),
    [
        ("poisson", -1, 1, "row 8.*gaussian"),
        ("gamma", 0, 1, "row 8.*Tweedie"),
        ("poisson", 1, 0, "exposure is 0 in row 8"),
        ("gaussian", 1, 1, "poisson"),
    ],
)
def test_a_bad_count_or_exposure_is_named(claims, family, count, years, message):
    X, y, exposure = claims
    y = y + 1
    y[7], exposure[7] = count, years
    with pytest.raises(InputError, match=message):
        RobustRegressor(family=family).fit(X, y, exposure=exposure)


def test_a_curve_reads_a_gap_as_the_schema_says(bent, tmp_path):
    path = tmp_path / "schema.toml"
    path.write_text("columns = {x = {missing = 2}, z = {missing = 0}}")
    X, y = bent
    X.loc[:49, "x"] = np.nan
    model = RobustRegressor(radius=0, curves=["x"], schema=sf.Schema.read(path))
    expected = model.fit(X.fillna(2), y).predict(X.fillna(2))
    with pytest.warns(sf.SteadfitWarning, match="'x'"):
        model.fit(X, y)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-9)
