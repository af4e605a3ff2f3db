import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression

from steadfit import InputError, RobustClassifier, RobustRegressor, report
from tests.report.conftest import numbers_after, section, top, words


@pytest.fixture
def log():
    rng, n = np.random.default_rng(0), 500
    X = pd.DataFrame({"x": rng.normal(size=n), "when": pd.date_range("2024-01-01", periods=n)})
    return X, 2 * X.x + 3 * np.linspace(0, 1, n) ** 3 + 0.2 * rng.normal(size=n)


def backtest(page):
    part = re.search(r'(?s)<section id="time">.*?</section>', page)[0]
    rows = re.findall(r'(?s)<tr><th scope="row">.*?</tr>', part)
    return [[words(cell) for cell in re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", r)] for r in rows]


def forward_errors(X, y):
    for start in range(100, 500, 100):
        line = np.polyfit(X.x[:start], y[:start], 1)
        yield np.sqrt(np.mean((y - np.polyval(line, X.x))[start : start + 100] ** 2))


@pytest.mark.parametrize("form", ["name", "series", "array", "texts", "periods"])
def test_each_stretch_is_scored_by_a_fit_on_its_past(log, form):
    X, y = log
    model, order = RobustRegressor(radius=0).fit(X[["x"]], y), X.sample(frac=1, random_state=0)
    time = {
        "name": "when",
        "series": order.when,
        "array": order.when.to_numpy("datetime64[ns]"),
        "texts": order.when.astype(str).tolist(),
        "periods": order.when.dt.to_period("D"),
    }[form]
    page = report(model, order, y[order.index], time=time)
    rows = backtest(page)
    assert [float(row[2]) for row in rows] == pytest.approx(list(forward_errors(X, y)), rel=2e-3)
    assert rows[0][:2] == ["2024-04-10 to 2024-07-18", "100"]
    assert "Period 2024-01-01 to 2025-05-14" in top(page)
    assert "Residuals against time" in section(page, "time")


def test_a_model_that_cannot_be_refitted_is_scored_as_it_is(log):
    X, y = log
    model = LinearRegression().fit(X[["x"]], y)
    page = report(model, X, y, radius=0.1, time="when")
    errors = np.sqrt(np.square(y - model.predict(X[["x"]])).to_numpy().reshape(5, -1).mean(1))
    assert [float(row[2]) for row in backtest(page)] == pytest.approx(errors[1:], rel=1e-3)
    assert "could not be refitted" in section(page, "time")


def test_the_command_reports_on_a_log(log, steadfit, tmp_path):
    X, y = log
    X.assign(y=y).to_csv("log.csv", index=False)
    steadfit("fit log.csv --target y --radius 0 --time when -o model.json --report fit.html")
    steadfit("certify model.json log.csv --time when --report certify.html")
    for name in "fit.html", "certify.html":
        found = [float(row[2]) for row in backtest((tmp_path / name).read_text())]
        assert found == pytest.approx(list(forward_errors(X, y)), rel=2e-3)


def test_only_residuals_in_order_bring_the_forward_figure(log):
    X, y = log[0][["x"]], log[1]
    model = RobustRegressor(radius=0).fit(X, y)
    (found,) = numbers_after("the last 100, the RMSE is", top(report(model, X, y)), 1)
    assert found == pytest.approx(list(forward_errors(X, y))[-1], rel=2e-3)
    for order in y.sample(frac=1, random_state=0).index, y.sort_values().index:
        page = report(model, X.loc[order], y[order])
        assert "Going forward" not in page
        assert 'id="time"' not in page


def test_a_classifier_goes_by_its_auc_even_where_a_stretch_lacks_a_class(log):
    X, y = log
    y = (y > 1) & (X.index >= 200)
    page = report(RobustClassifier(radius=0.1).fit(X[["x"]], y), X, y, time="when")
    assert "AUC on each stretch" in section(page, "time")
    assert [row[2] == "none" for row in backtest(page)] == [True, True, False, False]


def test_intervals_allow_for_neighbours_that_are_alike():
    rng, n, lagged, held = np.random.default_rng(0), 1000, 0.9, []
    model = LinearRegression().fit([[0], [1]], [0, 1])
    for _ in range(30):
        x, errors = rng.normal(size=n), lfilter([1], [1, -lagged], rng.normal(size=n + 99))[99:]
        page = report(model, x[:, None], x + errors, radius=0, time=np.arange(n))
        _, low, high = numbers_after("RMSE", section(page, "error"), 3)
        held.append(low <= (1 - lagged**2) ** -0.5 <= high)
        assert high < 2 * low
    assert sum(held) >= 26  # intervals for independent rows would hold about 14 times


def test_a_private_page_tells_nothing_of_the_time(private, patients):
    model, when = private(), pd.date_range("1987-01-01", periods=len(patients))
    with pytest.warns(UserWarning, match="no score on rows"):
        assert report(model, patients.drop(columns="cost"), patients.cost, time=when) == report(
            model
        )


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("wen", "not a column"),
        ([1, 2], "each of the 500 rows"),
        (["a"] * 500, "neither dates"),
        ([np.nan] * 500, "empty in every row"),
    ],
)
def test_a_bad_time_is_refused(log, time, message):
    X, y = log
    with pytest.raises(InputError, match=message):
        report(RobustRegressor().fit(X[["x"]], y), X, y, time=time)
