import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.interpolate import interpn

from steadfit import (
    InputError,
    RobustClassifier,
    RobustRegressor,
    attack,
    certify,
    load,
    plot,
    radius_path,
    report,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

STATED = [("a", "b"), ("kind", "c")]


def table(n_rows=600, seed=0):
    """And a score in which a and b interact, and so do c and the kind."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    X = X.assign(kind=rng.choice(["<x>", "y", "z"], n_rows), flag=rng.random(n_rows) < 0.3)
    return X, (X.a * X.b + 2 * X.c * (X.kind == "y") + X.d).to_numpy(), rng


@pytest.fixture(scope="module")
def fitted():
    X, score, rng = table()
    X.loc[::15, "b"] = np.nan
    y = score + rng.normal(0, 0.3, len(X))
    radius = {"a": 0.1, "b": "5%", "c": 0.1}
    return RobustRegressor(radius=radius, curves=True, pairs=STATED).fit(X, y), X, y


TARGETS = {
    "squared": (RobustRegressor(), lambda s, rng: s + rng.normal(size=len(s))),
    "median": (RobustRegressor(quantile=0.5), lambda s, rng: s + rng.laplace(size=len(s)) / 2),
    "counts": (RobustRegressor(family="poisson"), lambda s, rng: rng.poisson(np.exp(s / 3 + 1))),
    "two classes": (RobustClassifier(), lambda s, rng: 2 * s > rng.logistic(size=len(s))),
    "three classes": (
        RobustClassifier(),
        lambda s, rng: np.digitize(2 * s + rng.logistic(size=len(s)), [-1, 1]),
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("interacts", [True, False])
def test_the_pairs_that_interact_are_chosen_and_no_others(target, interacts):
    (X, score, rng), (model, draw) = table(), TARGETS[target]
    y = draw(score if interacts else (X.a + np.abs(X.b) + (X.kind == "y")).to_numpy() - 1, rng)
    model.set_params(curves=True, pairs=True, tol=1e-3).fit(X, y)
    assert set(model.pairs_) == ({("a", "b"), ("c", "kind")} if interacts else set())


@pytest.mark.parametrize("kind", [RobustRegressor, RobustClassifier])
def test_the_default_radius_keeps_a_pair_in_which_lines_see_nothing(kind):
    X, _, rng = table()
    X = pd.concat([X[:150], X[:150].assign(a=-X.a[:150])], ignore_index=True)
    y = X.a * X.b + rng.normal(0, 0.01, len(X))
    y = y > 0 if kind is RobustClassifier else y
    assert kind(pairs=True, tol=1e-3).fit(X, y).score(X, y) > 0.9


def test_heavy_tails_buy_no_pair():
    X, _, rng = table(1500)
    y = X.a + np.exp(X.a + X.b) * rng.standard_t(3, len(X))
    assert not RobustRegressor(curves=True, pairs=True, radius=0).fit(X, y).pairs_


def test_the_attributes_add_up_to_the_prediction(fitted):
    model, X, _ = fitted
    X, coef = X.dropna(), dict(zip(model.coef_names_, model.coef_, strict=True))
    total = model.intercept_ + X.kind.map(lambda kind: coef[f"kind={kind}"]) + X.flag * coef["flag"]
    total += sum(np.interp(X[name], *curve) for name, curve in model.curves_.items())
    *grids, values = model.pairs_["a", "b"]
    parts = [interpn(grids, values, X[["a", "b"]].to_numpy())]
    levels, knots, values = model.pairs_["kind", "c"]
    parts.append(
        sum((X.kind == k) * np.interp(X.c, knots, v) for k, v in zip(levels, values, strict=True))
    )
    assert_allclose(total + sum(parts), model.predict(X), atol=1e-9)
    assert model.feature_importances_[:2].min() > 5 * model.feature_importances_[-1]


@pytest.mark.parametrize(
    "threat", [{}, {"radius": {"a": 0.5, "b": 0.5, "kind": "any"}, "at_most": 2}]
)
def test_the_attack_attains_the_certificate(fitted, threat):
    model, X, y = fitted
    suffered = np.mean((model.predict(attack(model, X, y, **threat)) - y) ** 2)
    assert suffered == pytest.approx(certify(model, X, y, **threat).worst_case_mse, rel=1e-9)


def test_an_empty_or_unknown_cell_counts_as_in_its_own_term(tmp_path):
    X, y, _ = table(200)
    X.loc[::10, ["a", "b"]] = np.nan
    (tmp_path / "schema.toml").write_text("[columns.a]\nmissing = 0.7\n")
    options = {"curves": ["a"], "pairs": STATED, "schema": tmp_path / "schema.toml", "radius": 0}
    model, rows = RobustRegressor(**options).fit(X, y), X[1:9]
    said = lambda **cells: model.predict(rows.assign(**cells))  # noqa: E731
    assert_allclose(said(a=np.nan), said(a=0.7))
    assert_allclose(said(b=np.nan), said(b=X.b.median()))
    shares = X.kind.value_counts(normalize=True)
    assert_allclose(said(kind="new"), sum(share * said(kind=k) for k, share in shares.items()))


def test_it_is_saved_and_pickled_whole(fitted, tmp_path):
    model, X, _ = fitted
    save(model, path := tmp_path / "model.json")
    for copy in load(path), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(X), model.predict(X))
        assert_array_equal(copy.feature_importances_, model.feature_importances_)
        assert copy.pairs == list(copy.pairs_) == STATED
    stored = json.loads(path.read_text())
    stored["terms"].append(stored["terms"][-1])
    del stored["usual"]
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="pairs"):
        load(path)


def test_cross_validation_and_paths_keep_the_pairs():
    X, y, _ = table(120)
    model = RobustRegressor(radius="cv", pairs=[(0, 1)], tol=1e-3)
    cells, y = sparse.csr_array(X[["a", "b"]].to_numpy()), (X.a * X.b).to_numpy()
    assert model.fit(cells, y).score(cells, y) > 0.95
    path = radius_path(model, cells, y, [0.01, 0.1])
    assert path.clean_loss[0] < path.worst_case_loss[0] < path.worst_case_loss[1] < y.var() / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [("a", "b"), ("b", "c"), ("c", "a")]}, "'c' × 'a' closes a cycle"),
        ({"pairs": [("a", "b"), ("b", "a")]}, "'b' × 'a' twice"),
        ({"pairs": [("a", "a")]}, "one column twice"),
        ({"pairs": [("a", "kinds")]}, "'kinds', which is not an input"),
        ({"pairs": [("a", "many")]}, "'many' has 20 levels"),
        ({"pairs": [("a", "b")], "monotonic_cst": {"b": 1}}, "'b' is monotone"),
        ({"pairs": ("a", "b")}, "a list such as"),
        ({"pairs": "ab"}, "a list such as"),
        ({"pairs": True, "norm": "l2"}, "Pairs need norm"),
    ],
)
def test_a_pair_that_cannot_be_is_named(options, message):
    X, y, _ = table(200)
    with pytest.raises(InputError, match=message):
        RobustRegressor(**options).fit(X.assign(many=[f"m{i % 20}" for i in range(200)]), y)


def test_a_monotone_column_is_not_chosen():
    X, y, _ = table()
    model = RobustRegressor(pairs=True, radius=0, monotonic_cst={"a": 1}).fit(X, y)
    assert list(model.pairs_) == [("c", "kind")]


def test_each_pair_is_named_and_drawn(fitted):
    model, *_ = fitted
    page, figure = report(model), plot(model)
    titles = [axes.get_title("left") for axes in figure.axes]
    for name in "a × b", "kind × c":
        assert name in str(model)
        assert page.count(f"<bdi>{name}</bdi>") == 2  # its map, and its row of the table
        assert name in titles
    assert "<x>" not in page
    # The score falls where a is low and b is high: at the top left.
    tiles = figure.axes[titles.index("a × b")].images[0].get_array()
    assert tiles[-1, 0] < 0 < tiles[0, 0]
    tiles = figure.axes[titles.index("kind × c")].images[0].get_array()
    assert tiles[1, 0] < 0 < tiles[1, -1]


def test_the_command(steadfit):
    X, y, _ = table(300)
    X.assign(y=y).to_csv("rows.csv", index=False)
    line = "fit rows.csv --target y --radius 0 --curves"
    assert "a × b" in steadfit(f"{line} --pairs --holdout 0").output
    (pair,) = json.loads(steadfit(f"{line} --pair kind c --json").stdout)["pairs"]
    assert (pair["columns"], pair["grids"][0]) == (["kind", "c"], ["<x>", "y", "z"])
    assert "not both" in steadfit(f"{line} --pairs --pair a b", 2).output
    private = "fit patients.csv --target cost --schema schema.toml --epsilon 1 --pairs"
    assert "--pairs is not an option" in steadfit(private, 2).output


@pytest.mark.parametrize("estimator", [RobustRegressor, RobustClassifier])
def test_a_chosen_ridge_keeps_a_bend_that_lines_cannot_see(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = X[:, 0] ** 2 + rng.normal(0, 0.2, 2000)
    y = y > 0.5 if estimator is RobustClassifier else y
    model = estimator(radius=0, curves=True, alpha="auto").fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.85
