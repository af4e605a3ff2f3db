"""The general engine's hard jobs, each beside a peer, and how they grow.

python -m benchmarks.speed.general [JOB ...]
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from benchmarks.speed.fits import TALL, peak_bytes, table
from benchmarks.speed.levels import frame, ridge
from benchmarks.timing import race
from steadfit import RobustClassifier, RobustRegressor, SteadfitWarning
from tests.tasks import in_classes, timing_problem

ONE_HOT = "one-hot and `Ridge`"


def levels(columns=None, n_levels=1500, **options):
    X, y = frame(n_levels=n_levels)
    X = X[columns or X.columns]
    peer = partial(ridge, X, y)
    if options.get("family") == "poisson":
        y = np.random.default_rng(0).poisson(np.exp(y / 4))
    return partial(RobustRegressor(**options).fit, X, y), ONE_HOT, peer


def numbers(shape, peer, **options):
    X, y = timing_problem(*shape)
    name = f"`{type(peer).__name__}`"
    return partial(RobustRegressor(**options).fit, X, y), name, partial(peer.fit, X, y)


def curves(n_columns):
    return numbers((10_000, n_columns), HistGradientBoostingRegressor(), radius="5%", curves=True)


def quantile():
    peer = HistGradientBoostingRegressor(loss="quantile", quantile=0.9)
    return numbers((100_000, 30), peer, quantile=0.9)


def classes(n_classes):
    X, y = in_classes(*timing_problem(5_000, 10), n_classes)
    ours, peer = RobustClassifier(radius="5%", curves=True), HistGradientBoostingClassifier()
    return partial(ours.fit, X, y), "`HistGradientBoostingClassifier`", partial(peer.fit, X, y)


def categories(n_rows=50_000, n_columns=10, n_levels=1900):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=(n_rows, n_columns))
    effects = rng.normal(size=(n_columns, n_levels))
    y = effects[np.arange(n_columns), codes].sum(axis=1) + rng.normal(0, 2, n_rows)
    names = np.array([f"L{level}" for level in range(n_levels)])
    X = pd.DataFrame({f"c{at}": names[own] for at, own in enumerate(codes.T)})

    def peer():
        return Ridge().fit(OneHotEncoder().fit_transform(X), y)

    return partial(RobustRegressor().fit, X, y), ONE_HOT, peer


JOBS = {
    "levels": ('100,000 rows, 5 numbers, 1,500 levels, `"5%"`', partial(levels, radius="5%")),
    "levels-poisson": ("Those levels, Poisson", partial(levels, family="poisson")),
    "levels-curves": ("Those levels, curves", partial(levels, curves=True)),
    "levels-radius": (
        "Those levels and one number, of radius 0.1",
        partial(levels, ["a", "g"], radius={"a": 0.1}),
    ),
    "levels-any": (
        'Those levels as `"any"`, `at_most=1`',
        partial(levels, radius={"a": "20%", "g": "any"}, at_most=1),
    ),
    "percent": ('100,000 × 100, `"5%"`', partial(numbers, TALL, Ridge(), radius="5%")),
    "at-most": (
        '100,000 × 100, `"20%"`, `at_most=2`',
        partial(numbers, TALL, Ridge(), radius="20%", at_most=2),
    ),
    "curves": ('10,000 × 100, `"5%"`, curves', partial(curves, 100)),
    "10-classes": ('5,000 × 10, 10 classes, `"5%"`, curves', partial(classes, 10)),
    "30-classes": ("The same, 30 classes", partial(classes, 30)),
    "categories": ("50,000 rows, ten columns of 1,900 levels", categories),
    "quantile": ("100,000 × 30, `quantile=0.9`", quantile),
}
SLOW = "levels-any", "30-classes", "categories"


def beside_peers(names=tuple(JOBS)) -> None:
    warnings.simplefilter("ignore", SteadfitWarning)

    def row(name: str) -> list[str]:
        title, make = JOBS[name]
        ours, other, peer = make()
        ratio = race(ours, peer, 1 if name in SLOW else 3).ratio
        return [title, other, f"{ratio:.1f}", f"{ours.func.__self__.duality_gap_:.0e}"]

    table(["Fit", "Over", "Ratio", "Proved gap"], map(row, names))


def growth() -> None:
    warnings.simplefilter("ignore", SteadfitWarning)

    def seconds(fit) -> float:
        start = time.perf_counter()
        fit()
        return time.perf_counter() - start

    def row(name: str, make, size: int) -> list[str]:
        small, large = make(size)[0], make(10 * size)[0]
        small()
        ratios = (cost(large) / cost(small) for cost in (seconds, peak_bytes))
        return [f"{size} to {10 * size:,} {name}", *(f"{ratio:.1f}" for ratio in ratios)]

    sizes = [
        ("levels", lambda size: levels(n_levels=size, radius="5%"), 150),
        ("curves", curves, 10),
        ("classes", classes, 3),
    ]
    table(["Ten times as many", "Time", "Extra memory"], (row(*each) for each in sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.speed.general")
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    chosen = parser.parse_args().jobs or list(JOBS)
    if unknown := set(chosen) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()!r}; choose from {', '.join(JOBS)}")
    beside_peers(chosen)
