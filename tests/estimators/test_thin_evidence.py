"""No weight is decided by a handful of rows, by a point mass, or by the scale of the weights."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

import steadfit as sf
from steadfit import RobustClassifier, RobustRegressor

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def lone_row(n_classes=2, n=2000, seed=0):
    """The first row is a surprise. The levels' mean is far from the average row's."""
    rng = np.random.default_rng(seed)
    x, code = rng.normal(size=n), rng.choice(3, n, p=[0.8, 0.1, 0.1])
    score = 1.5 * x + 2.0 * (code > 0) - 2
    y = (rng.random(n) < expit(score)) * rng.integers(1, n_classes, n)
    x[0], y[0] = -2, 1
    return pd.DataFrame({"x": x, "g": np.array(["a", "b", "c"])[code]}), y


def log_odds(model, X):
    chances = model.predict_proba(X)
    return np.log(chances[:, 1] / chances[:, 0])


SETTINGS = [
    {},
    {"radius": 0},
    {"radius": {"x": 0.1}, "alpha": "auto"},
    {"radius": {"x": "5%"}},
    {"radius": {"x": 0.1}, "norm": "l2", "class_weight": {1: 30}},
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_a_level_of_one_row_scores_near_the_average_row(options, n_classes):
    X, y = lone_row(n_classes)
    X.loc[0, "g"] = "lone"
    model = RobustClassifier(**options).fit(X, y)
    average = log_odds(model, X.assign(x=0.0)).mean()
    assert 0 < log_odds(model, X[:1].assign(x=0.0))[0] - average < 1


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("values", [(0, 1), (1, 0), (1, 2), (0, 5000)])
def test_a_flag_of_one_row_moves_the_log_odds_by_less_than_one(values, store, n_classes):
    X, y = lone_row(n_classes)
    X = np.column_stack([X.x, np.where(X.index == 0, values[1], values[0])])
    model = RobustClassifier(radius=0).fit(store(X), y)
    assert 0 < np.diff(log_odds(model, np.column_stack([[0, 0], values])))[0] < 1


@pytest.mark.parametrize("drop_first", [False, True])
def test_so_does_a_level_among_the_indicators_of_an_array(drop_first):
    X, y = lone_row()
    X.loc[0, "g"] = "_"
    X = pd.get_dummies(X, drop_first=drop_first).to_numpy(float)
    model = RobustClassifier(radius=0).fit(X, y)
    X[:, 0] = 0
    assert 0 < log_odds(model, X)[0] - log_odds(model, X).mean() < 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_so_do_a_lone_gap_and_two_odd_cells_under_curves(n_classes):
    X, y = lone_row(n_classes)
    X["z"] = np.r_[np.nan, np.random.default_rng(1).normal(size=len(y) - 1)]
    X["odd"], y[1], X.loc[1, "x"] = np.r_[0, 9, 1, np.zeros(len(y) - 3)], 1, -2
    model = RobustClassifier(radius=0, curves=True).fit(X, y)
    same = X.assign(x=0.0, g="a", odd=0.0)
    assert abs(log_odds(model, same)[0] - log_odds(model, same).mean()) < 1
    assert 0 < np.diff(log_odds(model, same[1:3].assign(z=0.0, odd=[0, 9])))[0] < 1


def test_a_number_as_alpha_is_the_whole_ridge_and_common_levels_are_not_shrunk():
    X, y = lone_row()
    X = pd.get_dummies(X, drop_first=True).to_numpy(float)
    flagged = np.column_stack([X, np.arange(len(y)) < 12])
    for table, alpha in (flagged, 0), (X, None):
        plain = LogisticRegression(C=1e12, tol=1e-10).fit(table, y)
        model = RobustClassifier(radius=0, alpha=alpha).fit(table, y)
        np.testing.assert_allclose(model.coef_, plain.coef_, rtol=5e-3)


def test_common_flags_are_not_shrunk_though_they_settle_the_class_and_add_up_like_levels():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(400) < count for count in (150, 150, 98)]) * 1.0
    fits = (RobustClassifier(radius=0, alpha=alpha).fit(X, X[:, 0]) for alpha in (None, 1e-4))
    np.testing.assert_array_equal(*(fit.coef_ for fit in fits))


@pytest.mark.parametrize("family", ["poisson", 1.5])
@pytest.mark.parametrize(("n_rows", "target", "most"), [(1, 0, 1), (1, 3, 2), (100, 0, 6)])
def test_a_rate_is_shrunk_by_its_evidence(family, n_rows, target, most):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"g": rng.choice(["a", "b"], 2000)}), rng.poisson(0.2, 2000)
    X.loc[: n_rows - 1, "g"], y[:n_rows] = "few", target
    model = RobustRegressor(radius=0, family=family).fit(X, y)
    assert abs(np.log(model.predict(X[:1])[0] / y.mean())) < most


def test_a_regulariser_shrinks_a_lone_level_and_least_squares_does_not():
    X, _ = lone_row()
    y = X.x + np.random.default_rng(1).normal(size=len(X))
    X.loc[0, ["g", "x"]], y[0] = ("lone", 0.0), 6
    assert RobustRegressor().fit(X, y).predict(X[:1]) < 3.5
    assert RobustRegressor(radius=0).fit(X, y).predict(X[:1]) == pytest.approx(6)


@pytest.mark.parametrize(
    ("column", "name"),
    [((0, 1), "odd"), ((1, 0), "odd"), (("usual", "few"), "few"), ((0, np.arange(1, 41)), "odd")],
)
@pytest.mark.parametrize("kind", [2, 3, "poisson", 1.5])
@pytest.mark.parametrize("radius", [0, {"x": "5%"}], ids=str)
def test_a_fit_without_an_optimum_names_the_column(column, name, kind, radius):
    X, y = lone_row(3 if kind == 3 else 2, n=300)
    X["odd"], y[:40] = column[0], 0
    X.loc[:39, "odd"] = column[1]
    model = RobustClassifier() if kind in (2, 3) else RobustRegressor(family=kind)
    with pytest.raises(sf.InputError, match=f"no best model.*{name}"):
        model.set_params(radius=radius, alpha=0).fit(X, y)


def test_so_does_one_whose_dropped_level_lacks_a_class():
    X, y = lone_row(n=300)
    X = pd.get_dummies(X, drop_first=True)
    y[~(X.g_b | X.g_c)] = 0
    with pytest.raises(sf.InputError, match=r"no best model.*g_[bc]"):
        RobustClassifier(radius=0, alpha=0).fit(X, y)


def test_rows_of_one_class_on_both_sides_of_the_others_leave_an_optimum():
    X, y = lone_row(n=300)
    X["odd"], y[:2] = np.r_[-1, 1, np.zeros(298)], 0
    X.loc[:1, "x"] = -9
    assert RobustClassifier(radius=0, alpha=0).fit(X, y).duality_gap_ <= 1e-6


@pytest.mark.parametrize("at_most", [None, 1])
def test_training_under_any_guards_against_a_blank(at_most):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (1000, 2)), columns=["a", "b"])
    blank = rng.random(1000) < 0.2
    y, X.loc[blank, "a"] = rng.random(1000) < np.where(blank, 0.95, 0.2 + X.b / 5), np.nan
    threat = {"radius": {"a": "any", "b": 0.01}, "bounds": {"a": (0, 1)}, "at_most": at_most}
    model = RobustClassifier(curves=True, **threat).fit(X, y)
    scores = [model.decision_function(X.assign(a=value)) for value in (np.nan, 0.5)]
    np.testing.assert_allclose(*scores, atol=0.01)


def test_a_radius_on_that_column_gives_it_an_optimum():
    X, y = lone_row(n=300)
    X = np.column_stack([X.x, (y == 1) & (X.index < 200)])
    assert 0 < RobustClassifier(radius=0.05, alpha=0).fit(X, y).coef_[0, 1] < 8


@pytest.mark.parametrize("radius", ["auto", 0])
@pytest.mark.parametrize("mass", [0, 5, 10])
def test_a_point_mass_leaves_the_knots_to_the_other_rows(mass, radius):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.9, mass, rng.uniform(0, 10, 4000))
    truth = (x - 5) ** 2 / 5
    model = RobustRegressor(radius=radius, curves=True)
    model.fit(x[:, None], truth + rng.normal(0, 0.5, 4000))
    assert model.score(x[x != mass, None], truth[x != mass]) > 0.9


def test_a_small_table_too_may_jump_at_its_point_mass():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(600) < 0.8, 0, rng.uniform(0, 10, 600))
    model = RobustRegressor(curves=True).fit(x[:, None], 3 * (x > 0) + rng.normal(0, 0.5, 600))
    np.testing.assert_allclose(model.predict([[0], [1.5], [8]]), [0, 3, 3], atol=0.7)


@pytest.mark.parametrize("radius", ["auto", 0])
def test_a_point_mass_may_differ_from_its_neighbours(radius):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(4000) < 0.9, 0, rng.uniform(0, 10, 4000))
    truth = np.where(x > 0, (x - 5) ** 2 / 5, 0)
    model = RobustRegressor(radius=radius, curves=True)
    model.fit(x[:, None], truth + rng.normal(0, 0.5, 4000))
    assert model.score(x[x > 0, None], truth[x > 0]) > 0.8


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("class_weight", [None, {1: 30}])
def test_no_piece_rests_on_one_row(sign, class_weight):
    rng = np.random.default_rng(0)
    term, y = sign * rng.choice([12.0, 24, 36, 48, 60], 3000), rng.random(3000) < 0.2
    term[0], y[0] = sign * 72, True
    model = RobustClassifier(radius=0, curves=True, class_weight=class_weight)
    model.fit(term[:, None], y)
    assert abs(np.diff(model.decision_function([[sign * 60], [sign * 72]]))) < 0.3
    assert (sign * model.curves_[0][0] >= 0).all()


def test_a_wild_cell_does_not_take_over_the_last_piece():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1000)
    y = x**2 + rng.normal(size=1000)
    x[0], y[0] = 99999, 50
    model = RobustRegressor(radius=0, curves=True).fit(x[:, None], y)
    assert model.predict([[9.9]]) == pytest.approx(98, abs=5)


def noisy(n=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
    y = np.sin(2 * X.a) + X.b / 2 + rng.normal(size=n)
    return X.assign(g=rng.choice(list("pqr"), n, p=[0.6, 0.39, 0.01])), y.to_numpy(), rng


@pytest.mark.parametrize(
    "model",
    [
        RobustRegressor(),
        RobustRegressor(radius="cv"),
        RobustRegressor(radius=0.05, alpha="auto", curves=True),
        RobustClassifier(curves=True),
        RobustClassifier(radius=0, alpha="auto"),
        sf.TwoStageRegressor(radius=0.1),
    ],
    ids=repr,
)
def test_the_scale_of_the_weights_changes_nothing(model):
    X, y, rng = noisy()
    y = y > 0 if isinstance(model, RobustClassifier) else y
    for weight in None, rng.integers(1, 4, len(y)), rng.lognormal(size=len(y)):
        coef = model.fit(X, y, sample_weight=weight).coef_
        for factor in 30_000, 1 / 7:
            scaled = factor * (np.ones(len(y)) if weight is None else weight)
            np.testing.assert_allclose(model.fit(X, y, sample_weight=scaled).coef_, coef, atol=2e-3)


def test_a_surveys_whole_weights_are_not_copies():
    X, y, rng = noisy()
    model = RobustRegressor(curves=True)
    expected = model.fit(X, y).predict(X)
    model.fit(X, y, sample_weight=rng.integers(29_000, 31_000, len(y)))
    assert model.score(X, expected) > 0.99


def test_small_counts_and_a_table_of_counts_are_repeated_rows():
    X, y, rng = noisy()
    grid = pd.DataFrame({"dose": np.repeat([1.0, 2, 3], 2), "g": list("ppqqpp")})
    tables = [(X, y > 0, rng.integers(2, 5, len(y)), True)]
    tables += [(grid, np.tile([0, 1], 3), np.array([400, 51, 300, 170, 35, 260]), False)]
    for X, y, counts, curves in tables:
        model, rows = RobustClassifier(curves=curves), np.repeat(np.arange(len(y)), counts)
        expected = model.fit(X.iloc[rows], y[rows]).coef_
        np.testing.assert_allclose(model.fit(X, y, sample_weight=counts).coef_, expected, atol=5e-3)


@pytest.mark.parametrize(
    "model",
    [
        RobustRegressor(),
        RobustRegressor(radius=0),
        RobustRegressor(radius=0, curves=True),
        RobustRegressor(radius=0, family="poisson"),
        RobustClassifier(),
        RobustClassifier(radius=0),
        sf.TwoStageRegressor(radius=0),
        sf.EarlyStoppedRegressor(radius=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "values",
    [[0.3, 0.1 + 0.2, 0.7 - 0.4], np.float32([0.29999998, 0.3, 0.30000004]), [0.3, 0.30000001]],
)
def test_constant_but_for_rounding_is_constant(model, values):
    X, y, rng = noisy()
    X = np.column_stack([X.b.astype(np.float32), rng.choice(values, len(y))])
    assert np.ravel(model.fit(X, (y > 0) * 1).coef_)[-1] == 0


@pytest.mark.parametrize("steps", [np.arange(100) % 2, np.linspace(0, 1e-3, 100)])
def test_small_steps_on_a_large_offset_are_no_rounding(steps):
    y = 2 * steps + np.random.default_rng(0).normal(0, 0.1 * steps.std(), 100)
    model = RobustRegressor(radius=0).fit(2459000.5 + steps[:, None], y)
    assert model.coef_ == pytest.approx(2, rel=0.02)


def test_a_heavy_row_of_a_survey_is_still_one_row():
    X, y = lone_row()
    weight = np.r_[50, np.random.default_rng(0).lognormal(0, 0.5, len(y) - 1)]
    X = np.column_stack([X.x, X.index == 0])
    assert 0 < RobustClassifier(radius=0).fit(X, y, sample_weight=weight).coef_[0, 1] < 1


def policies(power, n=3000):
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(n, 2)), rng.uniform(0.003, 1, n)
    claims = rng.poisson(3 * years * np.exp(0.3 * X[:, 0])) + (power == 2)
    return X, rng.gamma(2 * claims + 1e-9, 100) * (claims > 0), years


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_an_exposure_gives_the_weighted_fit_of_the_rate(power):
    X, y, years = policies(power)
    peer = TweedieRegressor(power=power, alpha=0, tol=1e-10, solver="newton-cholesky")
    rate = peer.fit(X, y / years, sample_weight=years).predict(X)
    model = RobustRegressor(radius=0, family=power).fit(X, y, exposure=years)
    np.testing.assert_allclose(model.predict(X), rate, rtol=2e-3)
    found = sf.certify(model, X, y, exposure=years)
    for ours, theirs in (
        (found.clean_deviance, rate),
        (found.constant_deviance, y.sum() / years.sum()),
    ):
        deviance = mean_tweedie_deviance(
            y / years, theirs + 0 * y, sample_weight=years, power=power
        )
        assert ours == pytest.approx(deviance * years.mean(), rel=1e-5)


@pytest.mark.parametrize("power", [1.5, 2])
def test_intervals_cover_short_and_long_exposures_alike(power):
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(6000, 1)), rng.choice([5.0, 200], 6000)
    rate = np.exp(0.3 * X[:, 0])
    y = rng.gamma(years * rate ** (2 - power), rate ** (power - 1))
    model = RobustRegressor(radius=0, family=power).fit(X[:2000], y[:2000], exposure=years[:2000])
    model.calibrate(X[2000:4000], y[2000:4000], exposure=years[2000:4000])
    low, high = model.predict_interval(X[4000:], exposure=years[4000:])
    covered = (low <= y[4000:]) & (y[4000:] <= high)
    for each in 5, 200:
        assert covered[years[4000:] == each].mean() == pytest.approx(0.9, abs=0.04)
