"""A small table, threats in words, and every corner and level that they allow."""

import itertools

import numpy as np
import pandas as pd

from steadfit import RobustClassifier, RobustRegressor

JOBS = ["clerk", "nurse", "pilot"]
LIMITS = {"income": (0, 9), "debt": (-3, 3), "age": (None, 4)}
# The words, and how far they let x fall and rise.
WORDS = {
    0: lambda x: (0, 0),
    0.4: lambda x: (0.4, 0.4),
    "30%": lambda x: (0.3 * abs(x),) * 2,
    "10%+0.5": lambda x: (0.1 * abs(x) + 0.5,) * 2,
    "up 150%": lambda x: (0, 1.5 * abs(x)),
    "down 20%": lambda x: (0.2 * abs(x), 0),
    "up 2": lambda x: (0, 2),
    "down 1": lambda x: (1, 0),
    "any": lambda x: (np.inf, np.inf),
}


def table(rng, n):
    return pd.DataFrame(
        {
            "income": rng.uniform(0, 9, n),
            "job": rng.choice(JOBS, n),
            "debt": rng.uniform(-3, 3, n),
            "owner": rng.random(n) < 0.5,
            "age": rng.uniform(-2, 4, n),
        }
    )


def random_model(rng, n_classes=0, **options):
    """Fitted for its columns' sake, and then given any weights at all."""
    X = table(np.random.default_rng(0), 150)
    if n_classes:
        model = RobustClassifier(radius=0, **options).fit(X, np.arange(150) % n_classes)
    else:
        model = RobustRegressor(radius=0, **options).fit(X, 1.0 + np.arange(150) % 3)
    shape = model.coef_.shape
    model.coef_ = rng.normal(0, 0.5, shape) * (rng.random(shape) < 0.9)
    return model


def random_threat(rng):
    """The arguments `radius`, `bounds` and `at_most`."""
    bounds = {name: ends for name, ends in LIMITS.items() if rng.random() < 0.5}
    radius = {name: "any" for name in ("job", "owner") if rng.random() < 0.5}
    for name in LIMITS:
        words = [word for word in WORDS if word != "any" or None not in bounds.get(name, [None])]
        radius[name] = words[rng.integers(len(words))]
    return {
        "radius": radius,
        "bounds": bounds or None,
        "at_most": [None, None, 1, 2][rng.integers(4)],
    }


def ends(name, x, threat, multiple=1):
    down, up = WORDS[threat["radius"][name]](x)
    low, high = (threat["bounds"] or {}).get(name, (None, None))
    return max(x - multiple * down, -np.inf if low is None else low), min(
        x + multiple * up, high or np.inf
    )


def allowed(name, x, threat, between=(), multiple=1):
    """The cell itself, and then each other value that is worth a try."""
    if name not in LIMITS:
        levels = JOBS if name == "job" else [False, True]
        return [x, *(level for level in levels if level != x and name in threat["radius"])]
    if np.isnan(x) and threat["radius"][name] != "any":
        return [x]
    low, high = ends(name, np.nan_to_num(x), threat, multiple)
    others = sorted({low, high, *(value for value in between if low < value < high)} - {x})
    return [x, *others, *([np.nan] if threat["radius"][name] == "any" else [])]


def every_attack(X, threat, between=None, multiples=None):
    """All attacked rows, each under the index of the row that it comes from."""
    rows, index = [], []
    for at, row in enumerate(X.to_dict("records")):
        multiple = 1 if multiples is None else multiples[at]
        sets = [
            allowed(name, x, threat, (between or {}).get(name, ()), multiple)
            for name, x in row.items()
        ]
        for picks in itertools.product(*(range(len(values)) for values in sets)):
            if np.count_nonzero(picks) <= (threat["at_most"] or len(picks)):
                rows.append([values[pick] for values, pick in zip(sets, picks, strict=True)])
                index.append(at)
    return pd.DataFrame(rows, index, X.columns)


def extremes(values, attacks):
    """The least and the greatest of `values` for each original row."""
    by_row = pd.DataFrame(values, attacks.index).groupby(level=0)
    return by_row.min().to_numpy().squeeze(), by_row.max().to_numpy().squeeze()


def assert_allowed(attacked, X, threat):
    assert attacked.dtypes.equals(X.dtypes)
    changed = attacked != X
    assert changed.sum(axis=1).max() <= (threat["at_most"] or X.shape[1])
    assert set(X.columns[changed.any()]) <= set(threat["radius"])
    assert set(attacked["job"]) <= set(JOBS)
    for name in LIMITS:
        low, high = np.transpose([ends(name, x, threat) for x in X[name]])
        blank = attacked[name].isna() & (threat["radius"][name] == "any")
        assert (attacked[name].between(low, high) | blank).all()
