import hashlib
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from steadfit import RobustClassifier, RobustRegressor, load, report, save
from tests.report.conftest import drawn, numbers_after, section, top


def test_the_hash_is_that_of_the_model_file(steadfit, tmp_path, patients):
    steadfit("fit patients.csv --target cost --radius 1 -o model.json --report fit.html")
    steadfit("certify model.json patients.csv --report certify.html")
    private = "--schema schema.toml --epsilon 1 -o private.json --report private.html"
    steadfit(f"fit patients.csv --target cost {private}")
    model = RobustRegressor().fit(patients[["age"]], patients.cost)
    save(model, "python.json")
    report(model, path="python.html")
    files = {"fit": "model", "certify": "model", "private": "private", "python": "python"}
    for name, file in files.items():
        page = (tmp_path / f"{name}.html").read_text()
        expected = hashlib.sha256((tmp_path / f"{file}.json").read_bytes()).hexdigest()
        assert expected in top(page)
        assert expected[:16] in section(page, "signature")
        assert f"{len(patients):,} rows" in top(page)
        assert str(datetime.now().astimezone().year) in top(page)
        assert ('id="privacy"' in page) == (name == "private")


@pytest.mark.parametrize(
    ("threat", "is_tolerance"),
    [
        ({"radius": "2%"}, True),
        ({"radius": {"age": 1}}, True),
        ({"radius": {"age": 1}, "toward": "lower"}, False),
        ({"radius": {"region": "any"}}, False),
    ],
)
def test_an_instrument_has_tolerances(patients, threat, is_tolerance):
    X, y = patients[["age", "region"]], patients.cost
    page = report(RobustRegressor(**threat).fit(X, y), X, y)
    assert ("no input error within the tolerances takes" in top(page)) == is_tolerance
    assert ("under attack" in page) != is_tolerance


def test_a_tariff_has_actual_against_expected_and_leads_with_its_deviance():
    rng, n = np.random.default_rng(0), 1000
    X = pd.DataFrame({"km": rng.integers(1, 4, n), "use": rng.choice(["home", "work"], n)})
    years = rng.uniform(0.2, 1, n)
    y = rng.poisson(years * X.km)
    model = RobustRegressor(radius={"km": 0.3}, family="poisson").fit(X, y, exposure=years)
    page, far = report(model, X, y, exposure=years), X.km == 3
    actual, expected = y[far].sum(), model.predict(X, exposure=years)[far].sum()
    truth = [far.sum(), actual / years[far].sum(), expected / years[far].sum(), actual / expected]
    shown = section(page, "experience")
    assert numbers_after("ratio", shown, 15)[-4:] == pytest.approx(truth, rel=5e-3)
    assert "work" not in shown
    assert f"work {sum(X.use == 'work')} rows" in section(page, "coefficients")
    for text in top(page), section(page, "error"):
        assert text.index("deviance") < text.index("RMSE")


def test_a_classifier_leads_with_its_auc_and_lists_its_knots(patients):
    X, y = patients[["age"]], patients.cost > patients.cost.median()
    model = RobustClassifier(radius=0.1, curves=True).fit(X, y)
    page, table = report(model, X, y), np.column_stack(model.curves_["age"]).ravel()
    assert section(page, "error").index("AUC") < section(page, "error").index("accuracy")
    assert numbers_after("adds", section(page, "knots"), len(table)) == pytest.approx(table, 1e-3)


def test_the_notes_of_the_fit_reach_the_page_of_a_saved_model(patients, tmp_path):
    X, y = patients[["age"]].assign(age=patients.age.mask(patients.index < 7)), patients.cost
    with pytest.warns(UserWarning, match="7 empty"):
        save(RobustRegressor().fit(X, y), tmp_path / "model.json")
    with pytest.warns(UserWarning, match="2 empty"):
        notes = section(report(load(tmp_path / "model.json"), X[5:], y[5:]), "notes")
    assert "Of the fit 'age': 7 empty" in notes
    assert "Of the table 'age': 2 empty" in notes


def test_a_spectrum_is_one_line():
    rng, waves = np.random.default_rng(0), np.arange(850, 950, 2)
    X = pd.DataFrame(rng.normal(size=(200, 50)), columns=[f"{wave} nm" for wave in waves])
    y = X @ np.sin(waves / 10)
    model = RobustRegressor(radius=0).fit(X.assign(moisture=rng.normal(size=200)), y)
    page = report(model)
    assert drawn(page, "850 nm to 948 nm")[1] == pytest.approx(model.coef_[:50], abs=2e-3)
    shown = section(page, "coefficients").partition("The longer list")[0]
    assert "moisture" in shown
    assert "900 nm" not in shown
