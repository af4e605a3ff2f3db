"""A data frame with a column of 1,500 categories, beside one-hot coding and sparse ridge."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from benchmarks.speed.fits import peak_bytes, table
from benchmarks.timing import race
from steadfit import PrivateRegressor, RobustRegressor, Schema, SteadfitWarning, certify
from steadfit._data.schema import ColumnFacts

NUMBERS = list("abcde")
LEVELS = tuple(f"L{level}" for level in range(1500))


def frame(n_rows=100_000, n_levels=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, len(NUMBERS))), columns=NUMBERS)
    codes = rng.integers(n_levels, size=n_rows)
    y = 2 * X.a - X.b + rng.normal(size=n_levels)[codes] + rng.normal(size=n_rows)
    return X.assign(g=np.array(LEVELS)[codes]), y


def ridge(X, y):
    coded = sparse.hstack(
        [X.drop(columns="g").to_numpy(), OneHotEncoder().fit_transform(X[["g"]])], "csr"
    )
    return Ridge().fit(coded, y)


def beside_sparse_ridge() -> None:
    warnings.simplefilter("ignore", SteadfitWarning)
    X, y = frame()
    facts = dict.fromkeys(NUMBERS, ColumnFacts(-5, 5)) | {"g": ColumnFacts(categories=LEVELS)}
    private = PrivateRegressor(schema=Schema(facts), target_bounds=(-15, 15))
    model = RobustRegressor(radius=0.1).fit(X, y)
    calls = {
        "`RobustRegressor(radius=0)`": partial(RobustRegressor(radius=0).fit, X, y),
        "`RobustRegressor(radius=0.1)`": partial(RobustRegressor(radius=0.1).fit, X, y),
        "`RobustRegressor()`": partial(RobustRegressor().fit, X, y),
        "`PrivateRegressor`": partial(private.fit, X, y),
        "`predict`": partial(model.predict, X),
        "`certify`": partial(certify, model, X, y),
    }
    table(
        ["100,000 rows, 5 numbers, 1,500 categories", "Over one-hot and `Ridge`", "Extra memory"],
        (
            [
                name,
                f"{race(call, partial(ridge, X, y), 3).ratio:.1f}",
                f"{peak_bytes(call) / 1e6:.0f} MB",
            ]
            for name, call in calls.items()
        ),
    )
