"""On many rows, the chart of scores by size of attack comes from a sample."""

import numpy as np
import pytest

from steadfit import RobustClassifier, RobustRegressor, certify, report
from steadfit._report import pictures

SAMPLED = "elsewhere from a sample of the rows"


def rmse(found):
    return np.sqrt([found.clean_mse, found.worst_case_mse])


def auc(found):
    return found.clean_auc, found.worst_case_auc


@pytest.mark.parametrize(("kind", "scores"), [(RobustRegressor, rmse), (RobustClassifier, auc)])
def test_the_chart_meets_the_certificate_and_keeps_near_the_truth(kind, scores, monkeypatch):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(20_000, 2)), rng.integers(3, size=20_000)
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.standard_t(3, 20_000)
    y = y if kind is RobustRegressor else y > 2  # a rare class
    model = kind(radius=0.1, curves=True).fit(X[:2000], y[:2000])
    charts, draw = [], pictures.against_size

    def keep(*given, **options):
        charts.append(draw(*given, **options))
        return charts[-1]

    monkeypatch.setattr(pictures, "against_size", keep)
    assert SAMPLED in report(model, X, y, sample_weight=weight)
    (line,) = (series for series in charts[0].series if series.style == "ours")
    clean, worst = scores(certify(model, X, y, sample_weight=weight))
    np.testing.assert_allclose([line.y[0], *line.y[line.x == 1]], [clean, worst], rtol=1e-6)
    twice = scores(certify(model, X, y, radius=0.2, sample_weight=weight))[1]
    assert line.y[-1] - clean == pytest.approx(twice - clean, rel=0.05)
    assert SAMPLED not in report(model, X[:2000], y[:2000])
