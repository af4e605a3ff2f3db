"""monotonic_cst, through public names."""

import json
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from steadfit import (
    GradientDescent,
    GreedyCoordinateDescent,
    InputError,
    PrivateClassifier,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    Schema,
    load,
    radius_path,
    report,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

DIRECTIONS = np.array([1, 1, -1, 0])
PRIVATE = {"bounds": (-4, 4), "target_bounds": (-12, 12)}


def correlated(n_rows, seed=0):
    """The second column's true slope is against its direction."""
    rng = np.random.default_rng(seed)
    X = (0.7 * rng.normal(size=(n_rows, 4)) + 0.7 * rng.normal(size=(n_rows, 1))).clip(-4, 4)
    return X, X @ [1.5, -0.8, -0.6, 0.5] + rng.normal(size=n_rows)


def loans(n_rows=600):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "region": rng.choice(["north", "south"], n_rows),
            "debt": rng.uniform(0, 10, n_rows),
            "owner": rng.random(n_rows) < 0.5,
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )
    days = (X["opened"] - X["opened"].min()).dt.days
    score = 0.4 * X["debt"] + np.sin(2 * X["debt"]) + X["owner"] + days / 500 - 3.5
    return X, pd.Series(np.where(rng.random(n_rows) < expit(score), "bad", "good"), name="status")


def steps(predict, X, column, grid):
    """How the prediction for the first row changes along a grid of one column."""
    return np.diff(predict(X.iloc[[0] * len(grid)].assign(**{column: grid})))


@pytest.mark.parametrize(("norm", "dual"), [("linf", 1), ("l2", 2), ("l1", "inf")])
@pytest.mark.parametrize("classify", [False, True])
def test_lines_reach_the_optimum_of_cvxpy(norm, dual, classify):
    X, y = correlated(150)
    w, b = cp.Variable(4), cp.Variable()
    shift, kind = 0.05 * cp.norm(w, dual), RobustClassifier if classify else RobustRegressor
    if classify:
        y = np.sign(y)
        losses = cp.logistic(shift - cp.multiply(y, X @ w + b))
    else:
        losses = cp.square(cp.abs(y - X @ w - b) + shift)
    objective = cp.sum(losses) / len(y)
    best = cp.Problem(cp.Minimize(objective), [cp.multiply(DIRECTIONS, w) >= 0]).solve("CLARABEL")
    model = kind(radius=0.05, norm=norm, alpha=0, monotonic_cst=DIRECTIONS).fit(X, y)
    w.value, b.value = model.coef_.ravel(), np.ravel(model.intercept_)[0]
    assert (DIRECTIONS * w.value >= 0).all()
    assert objective.value == pytest.approx(best, rel=1e-6)
    assert model.duality_gap_ <= 1e-6


def test_without_a_threat_it_is_least_squares_with_positive_weights():
    X, y = correlated(300)
    model = RobustRegressor(radius=0, monotonic_cst=[1] * 4, tol=1e-10).fit(X, y)
    assert model.coef_ == pytest.approx(LinearRegression(positive=True).fit(X, y).coef_, abs=1e-4)


@pytest.mark.parametrize("radius", ["auto", "cv", "5%"])
@pytest.mark.parametrize("pos_label", ["bad", "good"])
def test_curves_flags_and_dates_follow_the_positive_class(radius, pos_label):
    X, y = loans()
    sign = 1 if pos_label == "bad" else -1
    wanted = {"debt": sign, "owner": -sign, "opened": sign}
    model = RobustClassifier(radius=radius, curves=True, pos_label=pos_label, monotonic_cst=wanted)
    model.fit(X, y)

    def risk(rows):
        return model.predict_proba(rows)[:, 0]

    for column in ("debt", "opened"):
        rises = steps(risk, X, column, np.sort(X[column]))
        assert rises.min() >= -1e-15
        assert rises.sum() > 0.01
    assert steps(risk, X, "owner", [False, True]) == pytest.approx(0, abs=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [RobustRegressor, RobustClassifier])
def test_it_keeps_the_contract_of_scikit_learn(kind):
    check_estimator(kind(monotonic_cst={0: 1}), on_skip=None)


def test_every_fit_of_a_path_keeps_the_directions():
    path = radius_path(RobustRegressor(monotonic_cst=DIRECTIONS), *correlated(150))
    assert (path.coefs * DIRECTIONS >= 0).all()
    assert path.coefs[0, 0] > 0.5


def test_the_directions_are_shown_stored_and_dropped_by_an_edit_that_breaks_them(tmp_path):
    X, y = loans()
    wanted = {"debt": 1, "opened": 1}
    model = RobustClassifier(pos_label="bad", monotonic_cst=wanted).fit(X, y)
    save(model, tmp_path / "model.json")
    for each in (model, load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert each.monotonic_cst == wanted
        assert "never falls as debt or opened rises" in " ".join(str(each).split())
    assert "never falls as debt or opened rises" in report(model)
    model.coef_[0, list(model.coef_names_).index("debt")] *= -1
    assert "never falls as opened rises" in " ".join(str(model).split())


def test_a_file_that_claims_a_direction_which_it_breaks_is_refused(tmp_path):
    path = tmp_path / "model.json"
    save(RobustRegressor(monotonic_cst={0: 1}).fit(*correlated(100)), path)
    path.write_text(json.dumps({**json.loads(path.read_text()), "directions": {"0": -1}}))
    with pytest.raises(InputError, match="directions"):
        load(path)


def test_a_schema_states_directions_and_the_argument_overrules_it(tmp_path):
    X, y = correlated(200)
    X, path = pd.DataFrame(X, columns=list("abcd")), tmp_path / "schema.toml"
    path.write_text('[columns.a]\nmonotonic = "decreasing"\n[columns.b]\nmonotonic = "increasing"')
    stated = RobustRegressor(schema=path).fit(X, y)
    assert stated.coef_[:2] == pytest.approx(0, abs=1e-5)
    overruled = RobustRegressor(schema=path, monotonic_cst={"a": 0}).fit(X, y)
    assert overruled.coef_[0] > 1
    assert overruled.coef_[1] >= 0


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('monotonic = "up"', '"increasing" or "decreasing"'),
        ("monotonic = [1]", '"increasing" or "decreasing"'),
        ('monotonic = "increasing"\ncategories = ["x", "y"]', "no order"),
    ],
)
def test_a_bad_direction_in_a_schema_is_refused(tmp_path, entry, message):
    (path := tmp_path / "schema.toml").write_text(f"[columns.a]\n{entry}")
    with pytest.raises(InputError, match=message):
        Schema.read(path)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"region": 1}, "'region' is categorical"),
        ([1, 0, 0, 0], "'region' is categorical"),
        ({"dept": 1}, "not an input column.*debt"),
        ({"debt": 2}, "holds 2"),
        ({"debt": "increasing"}, "holds 'increasing'"),
        ([0, 1], "each of the 4 columns"),
        (1, "each of the 4 columns"),
    ],
)
def test_a_bad_direction_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        RobustClassifier(monotonic_cst=given).fit(*loans())


@pytest.mark.parametrize(
    "model", [RobustClassifier(), PrivateClassifier(bounds=(-4, 4), classes=[0, 1, 2])]
)
def test_three_classes_take_no_direction(model):
    X, y = correlated(200)
    with pytest.raises(InputError, match="at most two classes"):
        model.set_params(monotonic_cst=DIRECTIONS).fit(X, np.digitize(y, [-1, 1]))


@pytest.mark.parametrize(
    "solver", ["auto", "greedy", GradientDescent(clip=3), GreedyCoordinateDescent(clip=2)], ids=str
)
def test_with_little_noise_a_private_fit_is_the_constrained_optimum(solver):
    X, y = correlated(4000)
    model = PrivateRegressor(epsilon=1e4, solver=solver, monotonic_cst=DIRECTIONS, random_state=0)
    model.set_params(**PRIVATE).fit(X, y)
    best = LinearRegression().fit(X[:, [0, 2, 3]], y).coef_
    assert model.coef_[1] == 0
    assert model.coef_[[0, 2, 3]] == pytest.approx(best, abs=0.04)


@pytest.mark.parametrize("options", [{}, {"radius": 0.05}, {"l1": 0.01}, {"epsilon": 0.1}])
def test_private_curves_are_exactly_monotone_for_the_same_budget(options):
    X, y = correlated(8000)
    y = y + np.sin(3 * X[:, 0])
    X[::20, 0] = np.nan
    settings = {"curves": True, "random_state": 0, **PRIVATE, **options}
    model = PrivateRegressor(monotonic_cst=DIRECTIONS, **settings).fit(X, y)
    assert model.curves_
    for column, (_, values) in model.curves_.items():
        assert (DIRECTIONS[column] * np.diff(values) >= 0).all()
    assert model.score(X, y) > 0.3
    free = PrivateRegressor(**settings).fit(X, y)
    assert model.privacy_.rho == pytest.approx(free.privacy_.rho)


@pytest.mark.parametrize("private", ["", "--epsilon 5 --schema schema.toml --seed 0"])
def test_the_command_holds_columns_to_directions(steadfit, private):
    line = f"fit patients.csv --target ill --drop cost --positive no --curves {private} -o m.json"
    shown = steadfit(f"{line} --decreasing age --increasing dose --report r.html").stdout
    claim = "The probability of 'no' never falls as dose rises, and never rises as age rises."
    assert claim in " ".join(shown.split())
    fields = json.loads(
        steadfit(f"{line.replace('m.json', 'n.json')} --increasing age --json").stdout
    )
    assert fields["monotonic_cst"] == {"age": 1}
    assert (np.diff(load("m.json").curves_["age"][1]) >= 0).all()
    assert np.ptp(load("n.json").curves_["age"][1]) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--increasing age --decreasing age", "both"),
        ("--increasing region", "categorical"),
        ("--increasing age --method two-stage", "--increasing or --decreasing is not an option"),
        ("--schema held.toml --method two-stage --radius 1", "cannot keep"),
    ],
)
def test_the_command_refuses_what_it_cannot_hold(steadfit, tmp_path, options, message):
    (tmp_path / "held.toml").write_text('[columns.age]\nmonotonic = "increasing"')
    assert message in steadfit(f"fit patients.csv --target cost {options}", 2).stderr


def test_a_private_list_follows_the_table_and_not_the_schema(tmp_path):
    X, y = correlated(3000)
    X, path = pd.DataFrame(X, columns=list("abcd")), tmp_path / "schema.toml"
    path.write_text("".join(f"[columns.{name}]\nmin = -4\nmax = 4\n" for name in "cba"))
    model = PrivateClassifier(schema=path, classes=[False, True], pos_label=False, random_state=0)
    model.set_params(monotonic_cst=[-1, -1, 0, 0]).fit(X, y > 0)
    weights = dict(zip(model.coef_names_, model.coef_[0], strict=True))
    assert weights["a"] > 0 == weights["b"] > weights["c"]
