"""A Hessian that is known by its products gives the same optimum wherever the rows are kept."""

from dataclasses import replace

import numpy as np
import pytest

from steadfit._data.encoding import Encoding
from steadfit._design.moments import column_moments
from steadfit._losses import Squared
from steadfit._losses.quantile import Pinball
from steadfit._rows import Batch, rows_in_memory
from steadfit._rows.cluster import rows_on_cluster
from steadfit._rows.disk import rows_on_disk
from steadfit._solvers.general import objective
from steadfit._solvers.routes import solve
from steadfit._solvers.solution import Problem
from steadfit._threat import Threat

dask = pytest.importorskip("dask")


def on_dask(blocks, width):
    lazy = [dask.delayed(block, traverse=False) for block in blocks]
    return rows_on_cluster(lazy, list(map(len, blocks)), width)


@pytest.mark.parametrize("keep", [rows_on_disk, on_dask])
@pytest.mark.parametrize(("loss", "toward"), [(Squared(), None), (Pinball(0.8), np.array([-1.0]))])
def test_products_agree_with_a_matrix_in_memory(keep, loss, toward, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 3))
    y = X @ [2, -1, 0] + rng.normal(size=1200)
    threat = replace(Threat.none(3), share=np.full((2, 3), 0.1), toward=toward)

    def fit(rows):
        return solve(Problem(rows, column_moments(rows), loss, Encoding(3)), [threat])[0]

    expected = fit(rows_in_memory(X, y))
    monkeypatch.setattr(objective, "FEW_WEIGHTS", 0)
    monkeypatch.setattr(objective, "MOST_WEIGHTS", 0)
    whole = Batch(X, y, np.ones(1200), np.arange(1200))
    with dask.config.set(scheduler="synchronous"):
        found = fit(keep([whole.take(slice(700)), whole.take(slice(700, None))], 3))
    assert found.gap <= 1e-6
    np.testing.assert_allclose(found.coef, expected.coef, atol=2e-3)
