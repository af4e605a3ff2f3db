"""All that a person is shown is for the positive class, and agrees with the certificate."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import steadfit
from steadfit._cli import main
from tests.report.conftest import section


def loans(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": rng.normal(size=600), "age": rng.lognormal(size=600)})
    risk = 2 * X.debt + np.log(X.age) + rng.logistic(size=600)
    return X, pd.Series(np.where(risk > 0, "bad", "good"), name="y"), risk


def run(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.output
    return result


def test_coefficients_and_curves_are_those_of_the_positive_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = loans(0)
    model = steadfit.RobustClassifier(radius=0.01, curves=["age"], pos_label="bad").fit(X, y)
    assert model.coef_[0, 0] < -1  # of classes_[1], as in scikit-learn
    X.assign(y=y).to_csv("t.csv", index=False)
    summary = run("fit t.csv --target y --radius 0.01 --curve age --positive bad").stdout
    page = section(steadfit.report(model), "coefficients").replace("tolerance 0.01", "")
    for shown in str(model), summary, page:
        assert re.search(r"log-odds\s+of\s+'?bad", shown)
        assert not re.search(r"log-odds\s+of\s+'?good", shown)
        slope = float(re.search(r"debt[\s│]+(\d[\d.]*)", shown)[1])
        assert slope == pytest.approx(-model.coef_[0, 0], rel=0.01)
    curve = steadfit.plot(model).axes[0]
    heights = curve.lines[0].get_ydata()
    assert (curve.get_ylabel(), heights[-1] > heights[0]) == ("log-odds of 'bad'", True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_probability_has_its_own_bounds(tmp_path, monkeypatch, n_classes):
    monkeypatch.chdir(tmp_path)
    X, y, risk = loans(0)
    y, positive = (y, "bad") if n_classes == 2 else (y.mask(risk.abs() < 1, "fair"), None)
    model = steadfit.RobustClassifier(radius=0.01, pos_label=positive).fit(X, y)
    steadfit.save(model, "m.json")
    X.to_csv("t.csv", index=False)
    found = pd.read_csv(io.StringIO(run("predict m.json t.csv --probability").stdout))
    for at, end in enumerate([""] if positive else ["_bad", "_fair", "_good"]):
        lower, chance, upper = (found[name + end] for name in ("lower", "probability", "upper"))
        assert np.allclose(chance, model.predict_proba(X)[:, at])
        assert ((lower <= chance) & (chance <= upper) & (upper - lower < 0.05)).all()


def test_the_page_blames_the_columns_that_the_certificate_does():
    model = steadfit.RobustClassifier(radius="5%").fit(*loans(0)[:2])
    X, y, _ = loans(1)
    shifts, page = steadfit.certify(model, X, y).shift_by_column, steadfit.report(model, X, y)
    shares = re.findall(r">([\d.]+)%</td>", page.partition('id="sources"')[2])[: len(shifts)]
    expected = [100 * shift / sum(shifts.values()) for shift in shifts.values()]
    assert list(map(float, shares)) == pytest.approx(expected, abs=0.06)
    assert "plain" not in page.partition("</style>")[2]  # it could only be fitted on these rows
