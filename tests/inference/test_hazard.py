"""Private hazard ratios, against Cox's; and covariances, against statsmodels'."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.stats import chi2

from steadfit import InputError, Ledger, PrivateGLM, Schema, load, report, save
from steadfit._io import limits
from tests.inference.test_glm_predictions import by_every_route

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

SCHEMA = """
[columns]
x = {min = -3, max = 3}
arm = {categories = ["a", "b", "c"]}
dead = {categories = ["no", "yes"]}
days = {min = 0, max = 1e5}
"""


def cohort(n, seed=0, effect=0.5):
    """The cumulative hazard is √t·exp(score), so the hazard falls steeply."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.uniform(-2, 2, n), "arm": rng.choice(list("abc"), n)})
    risk = np.exp(0.7 * rows["x"] + effect * (rows["arm"] == "c"))
    time, end = (rng.exponential(size=n) / risk) ** 2, rng.uniform(0, 9, n)
    return rows.assign(dead=np.where(time < end, "yes", "no"), days=np.minimum(time, end))


def numbers(rows):
    return pd.get_dummies(rows[["x", "arm"]], drop_first=True).to_numpy(float)


@pytest.fixture
def fit(tmp_path):
    (tmp_path / "cohort.toml").write_text(SCHEMA)
    schema = Schema.read(tmp_path / "cohort.toml")

    def fit(rows, groups=None, **settings):
        model = PrivateGLM("hazard", schema=schema, **{"random_state": 0, **settings})
        return model.fit(rows[["x", "arm"]], rows["dead"], groups, exposure=rows["days"])

    return fit


def test_without_noise_it_is_coxs_model(fit):
    rows = cohort(1500)
    cox = sm.PHReg(rows["days"], numbers(rows), rows["dead"] == "yes").fit()
    model = fit(rows, epsilon=1e6)
    assert (np.abs(model.coef_ - cox.params) < 0.2 * cox.bse).all()
    assert_allclose(model.cov_params()[1:, 1:], cox.cov_params(), rtol=0.15, atol=2e-4)
    assert np.isnan(model.conf_int()[0]).all()
    ratios = model.predict(rows)
    assert np.log(ratios).mean() == pytest.approx(0, abs=0.01)
    truth = np.exp(numbers(rows) @ [0.7, 0, 0.5])
    for time in 0.1, 2:
        assert np.median(model.predict(rows, time) / truth) == pytest.approx(time**0.5, rel=0.1)

    # Copies of a person tell nothing new.
    twice = fit(pd.concat([rows, rows]), np.tile(np.arange(len(rows)), 2), epsilon=1e6)
    assert_allclose(twice.conf_int()[1:], model.conf_int()[1:], atol=0.01)


def test_the_intervals_cover_the_true_hazard_ratios(fit):
    ends = np.array([fit(cohort(5000, s), random_state=s).conf_int()[1:] for s in range(8)])
    assert np.mean((ends[..., 0] < [0.7, 0, 0.5]) & (ends[..., 1] > [0.7, 0, 0.5])) > 0.85
    assert np.median(np.ptp(ends[:, 0], axis=1)) < 0.35


def test_odd_times_are_censored_or_left_out(fit):
    rows = cohort(600)
    odd, plain = rows.astype({"days": object}), rows.copy()
    odd.loc[:4, "days"], odd.loc[:4, "dead"] = [1e9, -1, "soon", np.inf, 0], "yes"
    plain.loc[:4, "days"], plain.loc[:4, "dead"] = [1e5, 1, 1, 1, 1e-30], ["no", "", "", "", "yes"]
    assert_allclose(fit(odd, epsilon=1e6).coef_, fit(plain, epsilon=1e6).coef_, atol=1e-3)


@pytest.mark.parametrize("change", [{}, {"days": 0}, {"days": 7}, {"dead": "no"}, {"dead": ""}])
@pytest.mark.parametrize(("n", "epsilon"), [(2, 0.01), (200, 1e9)])
def test_a_hopeless_cohort_still_gives_a_model_that_can_be_saved(fit, change, n, epsilon, tmp_path):
    save(fit(cohort(n).assign(**change), epsilon=epsilon), tmp_path / "m.json")
    assert np.isfinite(load(tmp_path / "m.json").coef_).all()


def test_a_missing_time_is_refused_before_the_debit(tmp_path):
    ledger = Ledger.create(tmp_path / "budget.db", epsilon=2, delta=1e-6)
    with pytest.raises(InputError, match="time until its event"):
        PrivateGLM("hazard", bounds=(0, 1), ledger=ledger).fit(np.eye(2), [0, 1])
    assert not ledger.entries


def test_exports_give_the_hazard_ratio(tmp_path):
    rows = cohort(1000)
    model = PrivateGLM("hazard", epsilon=9, bounds=(-2, 2), exposure_bounds=(0, 9), random_state=0)
    model.fit(rows[["x"]], rows["dead"] == "yes", exposure=rows["days"])
    for found in by_every_route(model, rows[["x"]][:9], tmp_path):
        assert_allclose(found, np.exp(model.intercept_ + model.coef_[0] * rows["x"][:9]))


def test_the_command_gives_what_python_gives(fit, steadfit):
    rows = cohort(2000).round(6)
    rows.to_csv("cohort.csv", index=False)
    Path("cohort.toml").write_text(SCHEMA)
    line = "glm cohort.csv --target dead --family hazard --exposure days --schema cohort.toml"
    printed = json.loads(steadfit(f"{line} --epsilon 9 --seed 0 -o m.json --json").stdout)
    model = fit(rows, epsilon=9)
    for same in load("m.json"), pickle.loads(pickle.dumps(model)):
        assert_allclose(same.cov_params(), model.cov_params())
        assert_allclose(same.predict(rows, 3), model.predict(rows, 3))
    wald = model.coef_[1:] @ np.linalg.solve(model.cov_params()[2:, 2:], model.coef_[1:])
    expected = {"name": "arm", "chi2": wald, "df": 2, "p": chi2.sf(wald, 2)}
    assert printed["joint_tests"] == [pytest.approx(expected)]
    for shown in str(model).lower(), report(model).lower():
        assert all(words in shown for words in ("hazard ratio", "joint test of", "as the event"))
        assert "(intercept)" not in shown


@pytest.mark.parametrize("unit", [None, "person"])
def test_a_subgroup_read_in_batches_gives_what_memory_gives(unit, fit, steadfit, monkeypatch):
    """The early batches have no row of the subgroup, and persons straddle the others."""
    rows = cohort(3000).round(6).assign(visit=np.arange(3000), person=np.arange(3000) % 1700)
    rows.drop(columns=[] if unit else "person").to_csv("cohort.csv", index=False)
    Path("cohort.toml").write_text(SCHEMA)
    monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 1000)
    monkeypatch.setattr(limits, "TEXT_BYTES_AT_ONCE", 16_000)
    line = "glm cohort.csv --target dead --family hazard --exposure days --schema cohort.toml"
    line += " --where visit=1000: --epsilon 20 --seed 0 -o m.json"
    steadfit(line + " --unit person" * bool(unit))
    kept = rows.assign(dead=rows["dead"].where(rows["visit"] >= 1000))
    model, same = fit(kept, unit and rows[unit], epsilon=20), load("m.json")
    assert np.isfinite(model.std_errors_[1:]).all()
    assert_allclose(same.coef_, model.coef_)
    assert_allclose(same.cov_params(), model.cov_params())


def test_without_noise_the_covariances_are_the_sandwich():
    rows = cohort(1500)
    X, y = numbers(rows) + 1, 1.0 * (rows["dead"] == "yes")
    plain = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(cov_type="HC0")
    model = PrivateGLM("binomial", epsilon=1e8, bounds=(-3, 3), random_state=0).fit(X, y)
    assert_allclose(model.cov_params(), plain.cov_params(), rtol=0.03, atol=1e-4)


def test_an_older_model_says_that_it_has_no_covariances():
    files = (Path(__file__).parents[1] / "storage").rglob("*glm*.json")
    model = load(next(path for path in sorted(files) if "a25bc5c" in path.parts))
    assert "Joint test" not in str(model)
    with pytest.raises(InputError, match="new fit"):
        model.cov_params()
