import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import recall_score

import steadfit as sf
from steadfit import InputError, RobustClassifier, SteadfitWarning, certify


@pytest.fixture
def rare(patients):
    noise = np.random.default_rng(1).logistic(0, 20, len(patients))
    return patients[["age", "dose"]], np.where(patients["cost"] + noise > 190, "bad", "good")


@pytest.mark.parametrize("pos_label", ["bad", "good", None])
@pytest.mark.parametrize("threshold", [0.2, "balanced"])
def test_the_positive_class_is_said_above_the_threshold(rare, threshold, pos_label, tmp_path):
    X, y = rare
    model = RobustClassifier(radius=1, threshold=threshold, pos_label=pos_label).fit(X, y)
    positive = pos_label or "good"
    bar = np.mean(y == positive) if threshold == "balanced" else threshold
    chances = model.predict_proba(X)[:, list(model.classes_).index(positive)]
    sf.save(model, tmp_path / "m.json")
    for each in (model, sf.load(tmp_path / "m.json")):
        assert each.threshold_ == pytest.approx(bar)
        assert_array_equal(each.predict(X) == positive, chances > bar)
    recall = recall_score(y, model.predict(X), pos_label=positive)
    assert certify(model, X, y).clean_recall == pytest.approx(recall)


def test_balanced_weights_need_no_second_correction(rare):
    model = RobustClassifier(radius=1, threshold="balanced", class_weight="balanced")
    assert model.fit(*rare).threshold_ == pytest.approx(0.5)


def test_certify_can_try_another_rule(rare):
    X, y = rare
    plain = RobustClassifier(radius=1).fit(X, y)
    tuned = RobustClassifier(radius=1, threshold="balanced", pos_label="bad").fit(X, y)
    own = certify(tuned, X, y)
    with pytest.warns(SteadfitWarning, match="share of the certified rows"):
        tried = certify(plain, X, y, threshold="balanced", pos_label="bad")
    assert tried.certified_recall == own.certified_recall > certify(plain, X, y).clean_specificity
    assert certify(tuned, X, y, pos_label="good").certified_specificity == own.certified_recall


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({"threshold": 1}, "ill", "between 0 and 1"),
        ({"threshold": "best"}, "ill", "balanced"),
        ({"pos_label": "maybe"}, "ill", "'no', 'yes'"),
        ({"threshold": 0.2}, "region", "two classes"),
    ],
)
def test_a_mistake_is_named(patients, settings, target, message):
    with pytest.raises(InputError, match=message):
        RobustClassifier(**settings).fit(patients[["age"]], patients[target])


def test_a_grade_without_defaults_is_shrunk_unless_alpha_is_a_number(rare):
    X, y = rare
    grades = pd.Series(np.where(np.arange(len(y)) % 2, "A", "B"))
    grades[np.flatnonzero(y == "good")[:6]] = "G"
    X, worst = X.assign(grade=grades), X[:1].assign(grade="G")
    loose = RobustClassifier(radius={"age": 1}, alpha=1e-4).fit(X, y)
    with warnings.catch_warnings(action="error"):
        tamed = RobustClassifier(radius={"age": 1}).fit(X, y)
        assert RobustClassifier(radius={"age": 1}, alpha="auto").fit(X, y).alpha_ > 1e-4
    assert tamed.alpha_ == loose.alpha_ == 1e-4
    assert tamed.predict_proba(worst)[0, 0] > 3 * loose.predict_proba(worst)[0, 0]
