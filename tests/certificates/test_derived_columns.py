"""A threat may not leave out a column that is computed from one that it moves."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression

import steadfit
from steadfit import InputError, RobustRegressor, certify
from steadfit._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

THREAT = {"income": "up 20%"}
FORMULAS = [
    "amount / income",
    "100 * amount / income",
    "income / amount",
    "amount * income",
    "amount + income",
    "amount - income",
    "amount + income + other",
    "amount / income ** 2 * 703",
    "income ** 2",
    "income ** 0.5",
    "income ** 1.5",
    "log(income)",
    "log10(income)",
    "log1p(income)",
    "12 * income",
]


def loans(formula, n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal([7, 5, 4], 0.5, (n, 3)), columns=["amount", "income", "other"])
    X = X.round(2 * (seed % 2))
    X["derived"] = X.eval(formula)
    return X, (X / X.std()).sum(axis=1).rename("y") + rng.normal(size=n)


@pytest.mark.parametrize("saved", ["{!r}", "{:.2f}", "{:.4g}"])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_fit_stops_until_the_column_is_named(formula, seed, saved):
    X, y = loans(formula, seed=seed)
    X["derived"] = [float(saved.format(cell)) for cell in X["derived"].tolist()]
    with pytest.raises(InputError, match="leaves out 'derived'"):
        RobustRegressor(radius=THREAT).fit(X, y)
    for size in 0, 0.1:
        RobustRegressor(radius={"income": 5, "derived": size}).fit(X, y)


def test_gaps_and_a_few_broken_rows_do_not_hide_it():
    X, y = loans("amount / income")
    X.loc[::5, ["income", "derived"]] = np.nan
    X.loc[1::60, "derived"] = 0
    for radius in THREAT, THREAT | {"amount": 5}, THREAT | {"amount": 0}:
        with pytest.raises(InputError, match="'derived', which follows 'amount' / 'income'"):
            RobustRegressor(radius=radius).fit(X[X.columns[::-1]], y)


def test_it_is_found_in_a_wide_table():
    X, y = loans("amount / income")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 400))).add_prefix("x")
    X = pd.concat([X[["income"]], noise, X[["amount", "derived"]]], axis=1)
    with pytest.raises(InputError, match="leaves out 'derived'"):
        RobustRegressor(radius=THREAT).fit(X, y)


def test_any_model_is_checked_when_it_is_put_under_attack():
    X, y = loans("amount / income")
    for model in LinearRegression().fit(X, y), RobustRegressor(radius=0).fit(X, y):
        for use in certify, steadfit.attack, steadfit.report:
            with pytest.raises(InputError, match="leaves out 'derived'"):
                use(model, X, y, radius=THREAT)
            use(model, X, y, radius=THREAT | {"derived": 0})


def test_an_explicit_0_is_remembered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = loans("amount / income")
    X.assign(y=y).to_csv("t.csv", index=False)
    (tmp_path / "s.toml").write_text("[columns.income]\nradius = 5\n[columns.derived]\nradius = 0")
    fit = "fit t.csv --target y -o m.json"
    for line, status in [
        (f"{fit} --radius income=5", 2),
        (f"{fit} --radius income=5 --radius derived=0", 0),
        ("certify m.json t.csv", 0),
        ("certify m.json t.csv --radius income=9", 0),
        (f"{fit} --schema s.toml", 0),
        ("attack m.json t.csv", 0),
        (f"{fit} --radius 0", 0),
        ("attack m.json t.csv --radius income=5", 2),
    ]:
        assert CliRunner().invoke(main, line.split()).exit_code == status, line


def test_no_cell_stops_a_private_fit():
    X, y = loans("amount / income")
    model = steadfit.PrivateRegressor(
        epsilon=1000, bounds=(0, 5000), target_bounds=(0, 30), radius={"income": 1}, random_state=0
    ).fit(X, y)
    with pytest.raises(InputError, match="leaves out"):
        certify(model, X, y)


@pytest.mark.parametrize("decimals", [1, 2, 12])
def test_sensors_that_agree_closely_are_not_derived(decimals):
    rng = np.random.default_rng(0)
    heat = rng.normal(400, 50, 500)
    X = (heat[:, None] + rng.normal(0, 0.3, (500, 6))).round(decimals)
    assert RobustRegressor(radius={0: 2}).fit(X, heat).score(X, heat) > 0.99


def test_thousands_of_columns_are_searched_where_the_radius_ends():
    X = np.random.default_rng(0).lognormal(size=(40, 3000))
    X[:, 1501] = X[:, 1498] / X[:, 1499]
    with pytest.raises(InputError, match="leaves out 'x1501'"):
        RobustRegressor(radius=dict.fromkeys(range(1500), 0.1)).fit(X, X[:, 0])
