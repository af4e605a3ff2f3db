import html
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from steadfit import InputError, RobustClassifier, RobustRegressor, report, save

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["a", "b", "c"])
y = X @ [2, 1, 1] + RNG.normal(size=200)
NAME = '<script>alert("x")</script>'


def scores(page, measure):
    """By model, its clean and its worst figure."""
    group = page.split('id="challengers"')[1].split(f"<b>{measure}</b>")[1].split("</tbody>")[0]
    rows = re.findall(r"<bdi>(.*?)</bdi>.*?>([\d.]+)%?<.*?</small> ([\d.]+)", group)
    return {html.unescape(name): (float(clean), float(worst)) for name, clean, worst in rows}


def rmse(errors, shift):
    return pytest.approx([np.sqrt(np.mean((abs(errors) + s) ** 2)) for s in (0, shift)], rel=2e-3)


def test_each_challenger_faces_the_models_threat_and_not_its_own():
    model = RobustRegressor(radius={"a": 0.5, "b": 0.2}, at_most=1).fit(X, y)
    plain, blind = LinearRegression().fit(X, y), LinearRegression().fit(X[["c"]], y)
    other = RobustRegressor(radius=0.1, norm="l2").fit(X, y)
    page = report(model, X, y, challengers={NAME: plain, "blind": blind, "other": other})
    found = scores(page, "RMSE")
    assert found["this model"] == rmse(model.predict(X) - y, model.coef_[0] / 2)
    assert found[NAME] == rmse(plain.predict(X) - y, plain.coef_[0] / 2)
    assert found["other"] == rmse(other.predict(X) - y, other.coef_[0] / 2)
    assert found["blind"] == rmse(blind.predict(X[["c"]]) - y, 0)
    assert "<script" not in page
    page = report(model, X, y + 99, toward="higher", challengers={"plain": plain})
    assert scores(page, "RMSE")["plain"] == rmse(plain.predict(X) - y - 99, 0)


def test_recall_is_of_the_same_class_and_other_classes_are_refused():
    labels = np.where(y > 1, "bad", "good")
    model = RobustClassifier(radius=0.1, pos_label="bad").fit(X, labels)
    plain = LogisticRegression().fit(X, labels)
    page = report(model, X, labels, challengers={"plain": plain})
    recall = 100 * np.mean(plain.predict(X[y > 1]) == "bad")
    assert scores(page, "recall")["plain"][0] == pytest.approx(recall, abs=0.1)
    for other in LogisticRegression().fit(X, y > 1), LinearRegression().fit(X, y):
        with pytest.raises(InputError, match="The challenger 'other'"):
            report(model, X, labels, challengers={"other": other})
    with pytest.raises(InputError, match="need rows"):
        report(model, challengers={"plain": plain})


def test_the_command_takes_model_files(steadfit, tmp_path):
    X.assign(y=y).to_csv("rows.csv", index=False)
    model, plain = (RobustRegressor(radius=radius).fit(X, y) for radius in ({"a": 0.5}, 0))
    trees = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1).fit(X, y)
    save(model, "model.json")
    save(plain, "plain.json")
    trees.booster_.save_model("trees.txt")
    command = (
        "certify model.json rows.csv --target y --challenger plain.json --challenger trees.txt"
    )
    assert "--report" in steadfit(command, 2).output
    assert "in use" in steadfit(f"{command} --report trees.txt", 2).output
    steadfit(f"{command} --report page.html")
    expected = report(model, X, y, challengers={"plain.json": plain, "trees.txt": trees})
    assert scores((tmp_path / "page.html").read_text("utf-8"), "RMSE") == scores(expected, "RMSE")
