"""Certificates for boosted trees, beside the model's own predict and beside Veritas.

    python -m benchmarks.trees [--rows N] [--large] [TABLE ...]

The model is LightGBM's default: 100 trees of 31 leaves. Each number with more than two values may
be off by a tenth of its standard deviation. Our time is that of the whole `certify` on the test
rows, which reads the model and checks that reading. Veritas is timed on the first N rows, for its
searches alone: both ends of a regression, and the harmful end of a classifier. Its optimum also
checks ours. All run in one thread, and times are the processor's.
"""

import argparse
import time
import warnings
from functools import partial

import lightgbm
import numpy as np
import veritas
from threadpoolctl import threadpool_limits

from benchmarks.curves import KNOWN, TABLES
from steadfit import attack, certify

PATIENCE = 1.0  # seconds of Veritas for one search


def timed(call, repeats=1):
    """The result, and the least time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return result, min(times)


def highest(trees, box) -> float:
    """NaN if Veritas does not finish."""
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.stop_when_optimal = True
    config.focal_eps = 1.0  # plain A*, its quickest way to a proof
    search = config.get_search(trees, box)
    reason = search.step_for(PATIENCE, 100)
    done = reason in (veritas.StopReason.OPTIMAL, veritas.StopReason.NO_MORE_OPEN)
    return search.get_solution(0).output if done else np.nan


def worst_scores(upward, downward, X, y, radius, binary) -> np.ndarray:
    scores = []
    for row, target in zip(X, y, strict=True):
        # Its intervals leave out their upper end.
        ends = zip(row - radius, np.nextafter(row + radius, np.inf), strict=True)
        box = [veritas.Interval(*each) for each in ends]
        signs = [1 - 2 * target] if binary else [1, -1]
        found = np.array([sign * highest(upward if sign > 0 else downward, box) for sign in signs])
        scores.append(found[np.abs(found - target).argmax()])
    return np.array(scores)


def compare(name: str, n_rows: int) -> None:
    task = TABLES[name]()
    X, y, n_rows = task.X_test[:6000], task.y_test[:6000], min(n_rows, len(task.y_test))
    kind = lightgbm.LGBMClassifier if task.binary else lightgbm.LGBMRegressor
    model = kind(n_jobs=1, verbose=-1).fit(task.X[:8000], task.y[:8000])
    radius = np.array([0.1 * cells.std() * (len(np.unique(cells)) > 2) for cells in task.X.T])
    found, ours = timed(lambda: certify(model, X, y, radius), 2)
    _, predict = timed(lambda: model.predict(X), 5)
    upward = veritas.get_addtree(model.booster_, silent=True)
    arguments = upward, upward.negate_leaf_values(), X[:n_rows], y[:n_rows], radius, task.binary
    theirs, peer = timed(lambda: worst_scores(*arguments))
    attained = model.predict(attack(model, X[:n_rows], y[:n_rows], radius), raw_score=True)
    print(
        f"{name:<11}{len(y):>6}{np.count_nonzero(radius):>9}{found.exact_share:>9.2%}"
        f"{1e3 * ours / len(y):>10.3f}{ours / predict:>11.0f}"
        f"{ours / len(y) / (peer / n_rows):>11.2f}{np.mean(~np.isnan(theirs)):>15.0%}"
        f"{np.nanmax(np.abs(attained - theirs)):>12.0e}",
        flush=True,
    )


def large(n_rows: int) -> None:
    """1,000 trees of depth 8, on 50 columns that are all threatened."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000 + n_rows, 50))
    y = np.sin(X @ rng.normal(size=(50, 10)) / 7).sum(axis=1) + rng.normal(size=len(X)) / 2
    size = {"n_estimators": 1000, "max_depth": 8, "num_leaves": 256, "min_child_samples": 5}
    model = lightgbm.LGBMRegressor(**size, learning_rate=0.03, n_jobs=1, verbose=-1)
    model.fit(X[n_rows:], y[n_rows:])
    X, y = X[:n_rows], y[:n_rows]
    print("radius  ms a row  exact  MSE: clean  attacked  certified")
    for radius in 0.1, 0.3:
        found, seconds = timed(partial(certify, model, X, y, radius))
        attained = np.mean((model.predict(attack(model, X, y, radius)) - y) ** 2)
        print(
            f"{radius:<6}{1e3 * seconds / n_rows:>10.0f}{found.exact_share:>7.0%}"
            f"{found.clean_mse:>12.2f}{attained:>10.2f}{found.worst_case_mse:>11.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(KNOWN))
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--large", action="store_true", help=large.__doc__)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        if options.large:
            large(options.rows)
            return
        print(
            "table        rows  columns    exact  ms a row  / predict  / Veritas"
            "  Veritas ended  difference"
        )
        for name in options.tables:
            compare(name, options.rows)


if __name__ == "__main__":
    main()
