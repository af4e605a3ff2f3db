"""A certificate beside a prediction, on the same rows."""

from functools import partial

import numpy as np

from benchmarks.speed.fits import TALL, table
from benchmarks.timing import race
from steadfit import RobustClassifier, RobustRegressor, certify, report
from tests.tasks import in_classes, timing_problem

FITTED_ON = 2_000


def beside_predict() -> None:
    X, y = timing_problem(*TALL)
    limits = X.min(axis=0), X.max(axis=0)
    threats = {  # what the fit is told, and what `certify` is told
        "Fixed radii": ({}, {"radius": 0.02}),
        '`"2%+0.01"`': ({}, {"radius": "2%+0.01"}),
        '`"up 5%"`': ({}, {"radius": "up 5%"}),
        '`"5%"`, `at_most=3`': ({}, {"radius": "5%", "at_most": 3}),
        '`"2%"`, a model with limits': ({"bounds": limits}, {"radius": "2%"}),
        '`"2%"`, 100 curves, on 20,000 rows': ({"curves": True}, {"radius": "2%"}),
        '`"2%"`, limits for `certify` alone': ({}, {"radius": "2%", "bounds": limits}),
    }

    def ratio(kind, y: np.ndarray, fit: dict, threat: dict) -> str:
        model = kind(radius=0, alpha=0.01, tol=1e-2, **fit).fit(X[:FITTED_ON], y[:FITTED_ON])
        rows = slice(20_000 if "curves" in fit else None)
        ours = partial(certify, model, X[rows], y[rows], **threat)
        return f"{race(ours, partial(model.predict, X[rows]), 2).ratio:.1f}"

    tasks = (RobustRegressor, y), (RobustClassifier, in_classes(X, y)[1])
    rows = ([name, *(ratio(*task, *told) for task in tasks)] for name, told in threats.items())
    table(["`certify` over `predict`", "Regression", "Two classes"], rows)


def report_beside_certify() -> None:
    X, y = timing_problem(200_000, 10)
    y = y + np.sin(2 * X).sum(axis=1)

    def ratio(kind, y: np.ndarray) -> str:
        model = kind(radius="5%", curves=True).fit(X[:FITTED_ON], y[:FITTED_ON])
        return f"{race(partial(report, model, X, y), partial(certify, model, X, y), 1).ratio:.1f}"

    row = [
        '200,000 × 10, curves, `"5%"`',
        ratio(RobustRegressor, y),
        ratio(RobustClassifier, y > 0),
    ]
    table(["`report` over `certify`", "Regression", "Two classes"], [row])
