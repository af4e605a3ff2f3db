"""Cells that may be blank or fail, and attackers with an aim, against every attack."""

import itertools
import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from steadfit import (
    InputError,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    TwoStageRegressor,
    attack,
    certify,
    load,
    report,
    save,
)
from steadfit._cli import main
from tests.certificates.brute_force import JOBS, WORDS, extremes, random_model, table
from tests.certificates.test_forests import with_pairs

BOUNDS = {"income": (0, 9), "debt": (-3, 3), "age": (-2, 4)}
AMOUNTS = ["30%", "10%+0.5", "up 2", "down 20%"]


def random_threat(rng):
    radius = {name: rng.choice(["any", "blank"]) for name in ("job", "owner") if rng.random() < 0.7}
    for name in BOUNDS:
        amount, failure = rng.choice(AMOUNTS), rng.choice(["any", "blank"])
        radius[name] = rng.choice([amount, failure, f"{amount} or {failure}"], p=[0.2, 0.3, 0.5])
    radius = {name: str(words) for name, words in radius.items()}
    return {"radius": radius, "bounds": BOUNDS, "at_most": [None, 1, 1, 2][rng.integers(4)]}


def choices(name, x, threat, knots):
    """Each value that is worth a try, and whether `at_most` counts it."""
    found, has_or = {x: False}, any(" or " in each for each in threat["radius"].values())
    for words in filter(None, threat["radius"].get(name, "").split(" or ")):
        values = [np.nan] * (words in ("any", "blank"))
        if name in BOUNDS and words != "blank":
            low, high = np.clip(x + np.multiply([-1, 1], WORDS[words](x)), *BOUNDS[name])
            values += [low, high, *(at for at in knots.get(name, ()) if low < at < high)]
        elif words == "any":
            values += JOBS if name == "job" else [False, True]
        found = dict.fromkeys(values, words in ("any", "blank") or not has_or) | found
    return list(found.items())


def every_attack(X, threat, knots):
    rows = [
        (at, [value for value, _ in picks])
        for at, row in enumerate(X.to_dict("records"))
        for picks in itertools.product(*(choices(*cell, threat, knots) for cell in row.items()))
        if sum(counts for _, counts in picks) <= (threat["at_most"] or len(picks))
    ]
    return pd.DataFrame([row for _, row in rows], [at for at, _ in rows], X.columns)


def assert_allowed(attacked, X, threat):
    for before, after in zip(X.to_dict("records"), attacked.to_dict("records"), strict=True):
        counted = 0
        for name, new in after.items():
            tried = choices(name, before[name], threat, {})
            free = [value for value, counts in tried if not counts and value == value]
            if pd.isna(new):
                assert any(value != value for value, _ in tried)
                counted += 1
            elif name in BOUNDS:
                ends = [value for value, _ in tried if value == value]
                assert min(ends) <= new <= max(ends)
                counted += not min(free) <= new <= max(free)
            elif new != before[name]:
                assert threat["radius"][name] == "any"
                counted += 1
        assert counted <= (threat["at_most"] or len(after))


def check_regression(model, knots, X, threat, toward, rng, atol=1e-9):
    attacks, clean = every_attack(X, threat, knots), model.predict(X)
    low, high = extremes(model.predict(attacks), attacks)
    low, high = clean if toward == "higher" else low, clean if toward == "lower" else high
    y = clean + rng.normal(size=len(X))
    found, errors = certify(model, X, y, **threat, toward=toward), np.maximum(y - low, high - y)
    attacked = attack(model, X, y, **threat, toward=toward)

    assert 0 <= found.worst_case_rmse - np.sqrt(np.mean(errors**2)) <= atol
    assert 0 <= low.mean() - found.lowest_mean <= atol
    assert 0 <= found.highest_mean - high.mean() <= atol
    assert found.clean_mean == pytest.approx(clean.mean())
    assert found.max_shift >= np.abs([low, high] - clean).max() - 1e-12
    assert_allclose(np.abs(model.predict(attacked) - y), errors, atol=atol)
    assert_allowed(attacked, X, threat)


@pytest.mark.parametrize("seed", range(24))
def test_regression_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    if seed < 12:
        model = random_model(rng, curves=["debt", "age"] if seed % 2 else False)
        knots = {name: curve[0] for name, curve in model.curves_.items()}
    else:
        model, knots = with_pairs(rng, seed)
    toward = [None, None, "lower", "higher"][rng.integers(4)]
    check_regression(model, knots, table(rng, 4), random_threat(rng), toward, rng)


@pytest.mark.parametrize("seed", range(8))
def test_other_peoples_models_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    X, threat = table(rng, 300).drop(columns="owner"), random_threat(rng)
    X[list(BOUNDS)] = X[list(BOUNDS)].round()
    X["job"] = X["job"].mask(rng.random(300) < 0.1)
    y = X["income"] * X["job"].isna() + X["debt"] * X["age"] + 3 * (X["job"] == "nurse")
    X["debt"] = X["debt"].mask(y > 4)
    threat["radius"].pop("owner", None)
    numbers = "passthrough" if seed % 2 else SimpleImputer()
    steps = (OneHotEncoder(sparse_output=False), ["job"]), (numbers, list(BOUNDS))
    head = lgb.LGBMRegressor(n_estimators=6, num_leaves=6, verbose=-1, n_jobs=1)
    model = make_pipeline(make_column_transformer(*steps), head if seed % 2 else LinearRegression())
    knots = dict.fromkeys(BOUNDS, range(-3, 10) if seed % 2 else ())
    toward = [None, "lower"][seed // 4]
    check_regression(model.fit(X, y), knots, X.dropna()[:4], threat, toward, rng, 1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_classifiers_equal_brute_force(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed % 2
    model, X, threat = random_model(rng, n_classes), table(rng, 25), random_threat(rng)
    model.coef_ = model.coef_ * [0.05, 0.05, 0.05, 0.05, 1, 0.05, 0.3]
    attacks, y, toward = every_attack(X, threat, {}), model.predict(X), seed // 2 % 2
    low, high = extremes(model.predict(attacks), attacks)
    found = certify(model, X, y, **threat, toward=toward)
    attacked = attack(model, X, y, **threat, toward=toward)

    assert found.certified_accuracy == np.mean((low == high) | (y == toward))
    assert np.mean(model.predict(attacked) == y) == found.certified_accuracy
    assert (attacked[y == toward] == X[y == toward]).all(axis=None)
    assert f"the class '{toward}'" in found.threat


@pytest.mark.parametrize("curves", [False, True])
def test_a_model_keeps_its_threat(tmp_path, curves):
    X = table(np.random.default_rng(0), 200)
    y, radius = X["income"] + X["debt"] ** 2, {"income": "2% or any", "debt": "1 or blank"}
    options = {"bounds": BOUNDS, "at_most": 1, "toward": "lower"}
    model = RobustRegressor(radius=radius, curves=curves, **options).fit(X, y)
    save(model, tmp_path / "model.json")
    stated, loaded = certify(model, X, y, radius, **options), load(tmp_path / "model.json")

    assert certify(loaded, X, y).to_dict() == stated.to_dict()
    assert stated.highest_mean == pytest.approx(stated.clean_mean)
    assert "only 1 may fail" in stated.threat
    assert_allclose(RobustRegressor(**loaded.get_params()).fit(X, y).predict(X), model.predict(X))


def test_a_shared_failure_is_said_once():
    X, radius = table(np.random.default_rng(0), 50), {"age": "1 or blank", "debt": "2% or blank"}
    found = certify(random_model(np.random.default_rng(0)), X, X["age"], radius, at_most=1)

    assert "debt may be off by 2%, age by 1, or fail and be left empty; all may" in found.threat


def test_the_aim_is_named_whichever_class_is_positive():
    X = table(np.random.default_rng(0), 200)
    y = np.where(X["income"] + X["age"] > 5, "good", "bad")
    model = RobustClassifier(radius={"income": "20%"}, toward="good", pos_label="bad").fit(X, y)
    found = certify(model, X, y)

    assert found.certified_specificity == found.clean_specificity
    assert found.certified_recall < found.clean_recall
    assert "wants the class 'good'" in found.threat
    assert "class &#39;bad&#39;, and" not in model._repr_html_()


def test_a_private_model_takes_failures(tmp_path):
    X = table(np.random.default_rng(0), 500)[list(BOUNDS)]
    model = PrivateRegressor(
        epsilon=5, bounds=BOUNDS, target_bounds=(0, 9), radius="2% or blank", at_most=1
    ).fit(X, X["income"])
    save(model, tmp_path / "model.json")
    threat = {"radius": dict.fromkeys(BOUNDS, "30% or blank"), "at_most": 1}
    rng = np.random.default_rng(0)
    check_regression(load(tmp_path / "model.json"), {}, X[:4], threat, None, rng)


def test_the_command_takes_the_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = table(np.random.default_rng(0), 300)
    X.assign(y=X["income"] - X["age"] + np.sin(np.arange(300))).to_csv("t.csv", index=False)
    threat = ["--radius", "2% or blank", "--at-most", "1", "--toward", "lower"]
    ran = CliRunner().invoke(main, ["fit", "t.csv", "--target", "y", *threat, "--json", "-o", "m"])
    fields = json.loads(ran.stdout)

    assert (fields["toward"], fields["at_most"]) == ("lower", 1)
    assert fields["radius"]["income"] == "2% or blank"
    page = report(load("m"))
    assert "it may be left empty" in page
    assert "any level" not in page
    assert "0 or blank" not in page


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (RobustRegressor(radius="2% or 5%"), "The forms are"),
        (RobustRegressor(radius="any or blank"), "The forms are"),
        (RobustRegressor(radius="blank"), "refuses an empty cell"),
        (RobustRegressor(radius=0.1, toward="cheaper"), '"lower" or "higher"'),
        (RobustClassifier(radius=0.1, toward="good"), "toward"),
        (TwoStageRegressor(radius="2% or any"), "limits|words"),
    ],
)
def test_what_cannot_be_meant_is_refused(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2)


@pytest.mark.parametrize("toward", range(3))
def test_bounds_hold_for_rows_that_are_sent_to_a_third_class(tmp_path, monkeypatch, toward):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
    y = X.to_numpy().argmax(axis=1)
    model = RobustClassifier(radius=dict.fromkeys(X, "up 0.2"), toward=toward).fit(X, y)
    save(model, "m.json")
    X.to_csv("t.csv", index=False)
    CliRunner().invoke(main, ["predict", "m.json", "t.csv", "--probability", "-o", "p.csv"])
    said, attacked = pd.read_csv("p.csv"), attack(model, X, y)
    moves = model.decision_function(attacked) - model.decision_function(X)

    for at, chance in enumerate(model.predict_proba(attacked).T):
        assert said[f"lower_{at}"].le(chance).all()
        assert said[f"upper_{at}"].ge(chance).all()
    assert np.ptp(moves, axis=1).max() <= certify(model, X, y).max_shift + 1e-12
    assert not moves[y == toward].any()


def test_a_count_of_failures_does_not_become_a_count_of_errors():
    X = table(np.random.default_rng(0), 200)[list(BOUNDS)]
    y = X.sum(axis=1)
    model = RobustRegressor(radius="2% or blank", at_most=1).fit(X, y)

    def worst(radius, **more):
        return certify(model, X, y, radius, **more).worst_case_mse

    assert worst("2%") == worst("2%", at_most=3) > worst("2%", at_most=1)
    assert worst("blank") == worst("blank", at_most=1) < worst("blank", at_most=3)


def test_the_threat_to_many_columns_names_their_failures():
    X = pd.DataFrame(np.random.default_rng(0).random((50, 12))).add_prefix("x")
    model = RobustRegressor(radius=0).fit(X, X.sum(axis=1))
    radius = dict.fromkeys(X, "2% or blank") | {"x0": "any"}
    said = certify(model, X, X.sum(axis=1), radius, bounds=(0, 1)).threat
    assert "11 may be left empty and 1 may be anything at all" in said
