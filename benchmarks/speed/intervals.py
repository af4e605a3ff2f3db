"""Threats in words, curves and counts, each beside the fit that it should keep up with."""

import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor

from benchmarks.speed.fits import TALL, peak_bytes, table
from benchmarks.timing import race
from steadfit import RobustClassifier, RobustRegressor, SteadfitWarning
from steadfit._solvers.general import knots
from tests.tasks import ROBUST, in_classes, timing_problem


def fit(estimator, X, y, **options):
    return partial(estimator(**options).fit, X, y)


def words():
    X, y = timing_problem(*TALL)
    threats = [{"radius": each} for each in ("5%", "5%+0.02", "up 10%")]
    threats += [{"radius": 0.05, "bounds": (-3, 3)}, {"radius": "20%", "at_most": 2}]
    for estimator, data in ((RobustRegressor, (X, y)), (RobustClassifier, in_classes(X, y))):
        for threat in threats:
            options = ", ".join(f"{name}={value!r}" for name, value in threat.items())
            ours, peer = fit(estimator, *data, **threat), fit(estimator, *data, radius=0.05)
            yield f"`{estimator.__name__}({options})`", "`radius=0.05`", ours, peer


def curves():
    task = ROBUST["diamonds"]()
    X, y = task.X, task.y
    numeric = np.array([len(np.unique(column)) > 2 for column in X.T])
    for name, radius in (("a tenth of a deviation", 0.1 * X.std(axis=0) * numeric), ("auto",) * 2):
        ours = fit(RobustRegressor, X, y, radius=radius, curves=True)
        peer = fit(HistGradientBoostingRegressor, X, y)
        yield f"Curves on diamonds, {name}", "`HistGradientBoostingRegressor`", ours, peer


def counts():
    X, y = timing_problem(*TALL)
    y = np.random.default_rng(0).poisson(np.exp(0.5 * y.clip(-4, 4)))
    for radius in (0, 0.05, "auto", "5%"):
        ours = fit(RobustRegressor, X, y, radius=radius, family="poisson")
        peer = fit(PoissonRegressor, X, y, tol=1e-6)
        yield f"Poisson, `radius={radius!r}`", "`PoissonRegressor(tol=1e-6)`", ours, peer


def memory_by_pieces() -> None:
    task = ROBUST["diamonds"]()
    ours, rows = fit(RobustRegressor, task.X, task.y, radius="2%", curves=True), []
    for n_pieces in (3, 6, 12):
        with patch.object(knots, "MOST_PIECES", n_pieces):
            rows.append([str(n_pieces), f"{peak_bytes(ours) / 1e6:.0f} MB"])
    table(["Pieces a curve, on diamonds", "Extra memory"], rows)


def beside_peers(fits, repeats: int = 3) -> None:
    warnings.simplefilter("ignore", SteadfitWarning)
    rows = (
        [name, other, f"{race(ours, peer, repeats).ratio:.1f}"]
        for name, other, ours, peer in fits()
    )
    table(["Fit", "Over", "Ratio"], rows)
