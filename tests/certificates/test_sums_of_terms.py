"""Other libraries' sums of terms, against their own predictions on a full grid."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from category_encoders import WOEEncoder
from glum import GeneralizedLinearRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn import preprocessing as pp
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import mean_gamma_deviance, mean_squared_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from steadfit import InputError, attack, certify, report

RNG = np.random.default_rng(0)
N, JOBS = 240, ["cook", "nurse", "pilot"]
# Whole numbers, so that many cells and many ends of their sets lie exactly on a threshold.
X = pd.DataFrame({"age": RNG.integers(20, 60, N), "debt": RNG.integers(4, 30, N)}, dtype=float)
X["job"] = pd.Categorical(RNG.choice(JOBS, N))
SIGNAL = np.sin(X.age / 4) + np.log(X.debt) * (1 + (X.job == "cook") / 4) - 3
COST = np.exp(SIGNAL / 2 + RNG.normal(0, 0.2, N)).to_numpy()
BAD = (SIGNAL + RNG.logistic(0, 0.4, N) > 0).to_numpy(int)
DATA = X.assign(cost=COST, bad=BAD)
GAPPY = X.assign(age=X.age.mask(np.arange(N) % 7 == 0))
THREAT = {"age": 3, "debt": 1, "job": "any"}
NUMBERS = ["age", "debt"]


def grid_ends(predict, rows, threat):
    """Each row's least and greatest prediction, with its numbers moved in steps of 1/4."""
    moves = [np.arange(-4 * threat[name], 4 * threat[name] + 1) / 4 for name in NUMBERS]
    grid = pd.DataFrame(product(*moves, JOBS if "job" in threat else [0]), columns=list(X))
    tried = rows.iloc[np.arange(len(rows)).repeat(len(grid))].reset_index(drop=True)
    for name in NUMBERS:
        tried[name] += np.tile(grid[name], len(rows)).astype(rows[name].dtype)
    if "job" in threat:
        tried["job"] = pd.Categorical(np.tile(grid.job, len(rows)))
    said = np.asarray(predict(tried), float).reshape(len(rows), -1)
    return said.min(axis=1), said.max(axis=1)


def check_amounts(model, rows=X, threat=THREAT, *, near=1e-9):
    """`near` allows for a peak between the grid's points."""
    rows, y = rows[:30], COST[:30]
    low, high = grid_ends(model.predict, rows, threat)
    found, on_grid = certify(model, rows, y, threat), np.mean(np.maximum(y - low, high - y) ** 2)
    said = np.ravel(model.predict(attack(model, rows, y, threat)))
    loss = mean_gamma_deviance if found.family == "gamma" else mean_squared_error
    assert on_grid <= found.worst_case_mse <= on_grid * (1 + near)
    assert loss(y, said) <= found.worst_case_loss <= loss(y, said) * (1 + max(1e-8, near / 50))
    if found.family == "gaussian":
        assert np.max(high - low) / 2 <= found.max_shift < 1.1 * np.max(high - low)
    return found


def check_classes(model, chance, rows=X, threat=THREAT):
    rows, y = rows[:60], BAD[:60]
    low, high = grid_ends(chance, rows, threat)
    found, worst = certify(model, rows, y, threat), np.where(y, low, high)
    assert 0 < found.certified_accuracy == np.mean((worst > 0.5) == y) < found.clean_accuracy
    assert found.clean_auc == pytest.approx(roc_auc_score(y, chance(rows)))
    assert found.worst_case_auc <= roc_auc_score(y, worst) + 1e-12
    assert np.asarray(chance(attack(model, rows, y, threat))) == pytest.approx(worst, abs=1e-7)


def piped(head, *steps, coder=None):
    parts = (make_pipeline(*steps), NUMBERS), (coder or pp.OneHotEncoder(), ["job"])
    return make_pipeline(make_column_transformer(*parts), head)


def bins(**given):
    return pp.KBinsDiscretizer(9, quantile_method="inverted_cdf", **given)


@pytest.mark.parametrize(
    ("steps", "near"),
    [
        ([bins()], 1e-9),
        ([pp.StandardScaler(), bins(encode="ordinal"), pp.OneHotEncoder()], 1e-9),
        ([pp.FunctionTransformer(np.log1p), pp.StandardScaler()], 1e-9),
        ([pp.FunctionTransformer(np.sqrt), pp.SplineTransformer()], 1e-3),
        ([pp.PowerTransformer(), bins()], 1e-9),
        ([pp.PowerTransformer("box-cox")], 1e-9),
        ([pp.QuantileTransformer(n_quantiles=50, output_distribution="normal")], 1e-7),
        ([pp.SplineTransformer(8, extrapolation="continue")], 1e-3),
    ],
    ids=range(8),
)
def test_a_step_that_bends_each_column(steps, near):
    check_amounts(piped(Ridge(0.01), *steps).fit(X, COST), near=near)


def test_float32_cells_meet_the_bins_as_the_model_rounds_them():
    narrow = X.astype(dict.fromkeys(NUMBERS, "f4"))
    model = piped(Ridge(), pp.StandardScaler(), bins()).fit(narrow, COST)
    check_amounts(model, narrow, near=5e-3)


def test_an_array_with_one_column_in_a_polynomial():
    cells = X[["age"]].to_numpy()
    model = make_pipeline(pp.PolynomialFeatures(2), LinearRegression()).fit(
        cells, -((X.age - 40.3) ** 2)
    )
    moved = attack(model, np.array([[39.0], [30]]), [-999, -999], 2)
    assert moved[:, 0] == pytest.approx([40.3, 32])


def test_a_blank_has_the_weight_of_its_indicator():
    y = COST + 5 * GAPPY.age.isna()
    model = piped(Ridge(), SimpleImputer(add_indicator=True)).fit(GAPPY, y)
    check_amounts(model, GAPPY)
    moved = attack(model, GAPPY, np.zeros(N), {"age": "any"}, bounds={"age": (20, 60)})
    assert moved.age.isna().all()
    assert attack(model, GAPPY, np.zeros(N), {"age": "1 or blank"}).age.isna().all()


def test_a_scorecard_of_bins_and_weights_of_evidence():
    steps = bins(encode="ordinal"), WOEEncoder(cols=[0, 1])
    model = piped(
        LogisticRegression(),
        *steps,
        coder=WOEEncoder(handle_unknown="error", handle_missing="error"),
    ).fit(X, BAD)
    check_classes(model, lambda rows: model.predict_proba(rows)[:, 1])
    assert "curve" in report(model, X, BAD, radius=THREAT)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize(
    "head", [LinearSVC(), RandomForestClassifier(3, max_depth=3, random_state=0)], ids=range(2)
)
def test_a_calibrated_classifier(head, method):
    model = CalibratedClassifierCV(
        piped(head, pp.StandardScaler()), method=method, cv=2, ensemble=False
    )
    check_classes(model.fit(X, BAD), lambda rows: model.predict_proba(rows)[:, 1])


def test_partial_least_squares():
    check_amounts(PLSRegression(1).fit(X[NUMBERS], COST), X[NUMBERS], {"age": 3, "debt": 1})


@pytest.mark.parametrize(
    ("terms", "near"),
    [
        ("age + Q('debt') + job", 1e-9),
        ("age + I(age**2) + I(age**3) + debt + np.log(debt) + C(job, Treatment('nurse'))", 1e-3),
        ("cr(age, df=6, constraints='center') + I(debt == 17) + I(debt > 9) + job", 1e-3),
        ("bs(age, df=7, lower_bound=0, upper_bound=99) + np.maximum(debt - 9, 0) + job", 1e-3),
    ],
    ids=range(4),
)
def test_a_formula_of_statsmodels(terms, near):
    check_amounts(smf.ols(f"cost ~ {terms}", DATA).fit(), near=near)


def test_an_attack_stays_where_the_model_predicts():
    model = smf.ols("cost ~ bs(age, df=5) + np.sqrt(debt)", DATA).fit()
    moved = attack(model, X, COST, {"age": 30, "debt": 10})
    assert moved.age.between(20, 59).all()
    assert 0 <= moved.debt.min() < 1e-9


def test_the_links_of_statsmodels():
    terms = "age + np.log(debt) + job"
    gamma = sm.families.Gamma(sm.families.links.Log())
    assert check_amounts(smf.glm(f"cost ~ {terms}", DATA, family=gamma).fit()).family == "gamma"
    for model in smf.logit(f"bad ~ {terms}", DATA), smf.probit(f"bad ~ {terms}", DATA):
        check_classes(fitted := model.fit(disp=0), fitted.predict)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_statsmodels_without_a_formula_never_moves_its_constant(form):
    with_ones, years = sm.add_constant(form(X[NUMBERS])), X.debt / 10
    model = sm.GLM(COST, with_ones, sm.families.Poisson(), exposure=years).fit()
    for rows in with_ones, form(X[NUMBERS]):
        found = certify(model, rows, COST, 0.5, exposure=years)
        assert found.max_shift == pytest.approx(np.abs(model.params)[1:].sum() / 2)
        assert found.clean_deviance == pytest.approx(model.deviance / N)
    with pytest.raises(InputError, match="exposure"):
        certify(model, with_ones, COST, 0.5)


@pytest.mark.parametrize("formula", [None, "age + np.log(debt) + C(job)"])
def test_glum(formula):
    model = GeneralizedLinearRegressor(family="gamma", alpha=0.01, formula=formula).fit(X, COST)
    assert check_amounts(model).family == "gamma"


TINY = {"outer_bags": 1, "max_rounds": 20, "smoothing_rounds": 0, "n_jobs": 1, "max_bins": 12}
TINY |= {"interaction_smoothing_rounds": 0, "max_interaction_bins": 6, "learning_rate": 0.3}
CYCLE = [(0, 1), (1, 2), (0, 2)]


@pytest.mark.filterwarnings("ignore:Missing values")
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_an_ebm_whose_pairs_form_a_cycle(dtype):
    rows = GAPPY.astype(dict.fromkeys(NUMBERS, dtype))
    threat = {"age": 2.5, "debt": 1.5}  # its cuts are at halves
    model = ExplainableBoostingRegressor(interactions=CYCLE, **TINY).fit(rows, COST)
    assert check_amounts(model, rows, threat, near=1e-3 if dtype == "f4" else 1e-9).exact_share == 1
    model = ExplainableBoostingClassifier(interactions=CYCLE, **TINY).fit(rows, BAD)
    check_classes(model, lambda rows: model.predict_proba(rows)[:, 1], rows, threat)


def test_an_ebm_may_be_sent_any_category_a_new_one_or_none():
    rows = X.assign(job=X.job.astype(object), owns=BAD ^ (X.age > 50), old=X.age > 40)
    types = ["continuous"] * 2 + ["nominal"] * 3
    model = ExplainableBoostingRegressor(feature_types=types, interactions=[(2, 3)], **TINY).fit(
        rows, COST
    )
    sent = product([*JOBS, "new", None], [0, 1, 2])
    errors = [(model.predict(rows.assign(job=job, owns=owns)) - COST) ** 2 for job, owns in sent]
    found = certify(model, rows, COST, {"job": "any", "owns": "any"})
    assert found.worst_case_mse == pytest.approx(np.max(errors, axis=0).mean())


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: smf.ols("cost ~ age * job", DATA).fit(), "age:job joins columns"),
        (lambda: smf.ols("cost ~ np.sin(age)", DATA).fit(), r"np.sin\(age\); make that a column"),
        (lambda: smf.ols("cost ~ np.maximum(0, 1 - abs(age / 2 - 20))", DATA).fit(), "a bump"),
        (lambda: smf.ols("cost ~ np.exp(-(3 * age - 120) ** 2)", DATA).fit(), "a bump"),
        (
            lambda: smf.ols(
                "cost ~ np.maximum(0, age/2 - 19):np.maximum(0, 21 - age/2)", DATA
            ).fit(),
            "a bump",
        ),
        (lambda: smf.ols("cost ~ age", DATA), "not fitted"),
        (lambda: smf.ols("cost ~ bad", DATA).fit(), "lacks the column"),
        (lambda: piped(Ridge(), pp.PolynomialFeatures()).fit(X, COST), "PolynomialFeatures.*mixes"),
        (lambda: piped(Ridge(), pp.FunctionTransformer(np.sin)).fit(X, COST), "its func"),
        (lambda: piped(DecisionTreeRegressor(), bins()).fit(X, COST), "KBins.*before trees"),
        (lambda: CalibratedClassifierCV(piped(LinearSVC(), bins()), cv=2).fit(X, BAD), "ensemble="),
    ],
    ids=range(11),
)
def test_a_refusal_names_the_step(model, cause):
    with pytest.raises(InputError, match=cause):
        certify(model(), X, BAD, {"age": 1})
