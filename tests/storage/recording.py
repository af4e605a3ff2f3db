"""Models of every kind, and what they do. Run at a release, it stores both: never run it twice.

python tests/storage/recording.py tests/storage/releases/NAME
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import steadfit
from steadfit import (
    EarlyStoppedRegressor,
    PrivateClassifier,
    PrivateGLM,
    PrivateRegressor,
    RobustClassifier,
    RobustRegressor,
    TwoStageRegressor,
)

SCHEMA = """
[columns.age]
min = 0
max = 100
[columns.dose]
min = -9
max = 9
missing = 1
[columns.job]
categories = ["clerk", "nurse", "pilot"]
reference = "nurse"
[columns.y]
"""
WORDS = {"age": "up 10%", "dose": "any", "job": "any", "owner": "any", "seen": "down 30"}
LEARNED = "coef_ intercept_ radius_ input_range_ feature_importances_ threshold_ std_errors_"


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "note": "",
            "age": rng.uniform(20, 80, n).round(),
            "job": rng.choice(["clerk", "nurse", "pilot"], n),
            "dose": rng.normal(0, 2, n).round(2),
            "owner": rng.random(n) < 0.4,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        }
    )
    signal = ((X["age"] - 50) / 20) ** 2 + X["dose"] / 3 + (X["job"] == "pilot") + X["owner"]
    return X, (signal + rng.normal(0, 0.5, n)).to_numpy()


def fitted(folder):
    (X, y), (many, more) = table(400, 0), table(6000, 1)
    gaps, numbers = X.assign(age=X["age"].mask(X.index % 7 == 0)), X[["age", "dose"]].to_numpy()
    limits, matrix = {"dose": (-4, 4), "age": (0, None)}, np.eye(3) + 0.3

    def private(kind, target, **options):
        (path := folder / "schema.toml").write_text(SCHEMA + target)
        schema = steadfit.Schema.read(path)
        path.unlink()
        return kind(schema=schema, epsilon=8, random_state=0, **options)

    amounts, classes = "min = -5\nmax = 15", "categories = [false, true]"
    counts = np.exp(y / 3).round()
    return {
        "auto": RobustRegressor().fit(X, y).calibrate(*table(50, 2)),
        "words": RobustRegressor(radius=WORDS, bounds=limits, at_most=2, curves=True).fit(gaps, y),
        "mahalanobis": RobustRegressor(radius=0.2, norm=matrix).fit(X, y),
        "array-curves": RobustRegressor(radius="2%", curves=[0]).fit(numbers, y),
        "tweedie": RobustRegressor(radius={"dose": 0.1}, family=1.5).fit(X, counts),
        "first-class": RobustClassifier(radius=0.1, threshold=0.3, pos_label=False).fit(X, y > 1),
        "three-classes": RobustClassifier(curves=["age"]).fit(gaps, np.digitize(y, [1, 2])),
        "two-stage": TwoStageRegressor(radius=0.1).fit(X, y),
        "early-stopped": EarlyStoppedRegressor(radius=0.1).fit(numbers, y),
        "private-curves": private(
            PrivateRegressor, amounts, curves=True, radius={"age": "5%", "job": "any"}, holdout=0.2
        ).fit(many, more),
        "private-classes": private(PrivateClassifier, classes, radius=0.1).fit(many, more > 1),
        "private-array": PrivateRegressor(
            bounds=(-10, 100), target_bounds=(-5, 15), radius=0.1, norm="l2", random_state=0
        ).fit(many[["age", "dose"]].to_numpy(), more),
        "pairs": RobustRegressor(radius="2%", curves=True, pairs=[("age", "job")]).fit(gaps, y),
        "failures": RobustClassifier(
            radius={"dose": "2% or any", "age": "blank"}, bounds=limits, at_most=1, toward=True
        ).fit(gaps, y > 1),
        "quantile": RobustRegressor(quantile=0.9, monotonic_cst={"dose": 1}).fit(X, y),
        "glm": private(PrivateGLM, amounts).fit(many, more),
    }


def behaviour(model):
    X, y = table(12, 3)
    odd = X.assign(age=[np.nan, 150, -20] * 4, job=[None, "cook", "NURSE", "pilot"] * 3)
    if not hasattr(model, "feature_names_in_"):
        X = odd = X[["age", "dose"]].to_numpy()
    y = np.resize(model.classes_, len(y)) if hasattr(model, "classes_") else np.abs(y)
    found = {name: getattr(model, name) for name in LEARNED.split() if hasattr(model, name)}
    found |= {f"curve {key}": np.vstack(curve) for key, curve in model.curves_.items()}
    found["scores"] = getattr(model, "decision_function", model.predict)(odd)
    found["predictions"], found["bounds"] = model.predict(odd), model.predict_bounds(X)
    found["loss"] = steadfit.certify(model, X, y).worst_case_loss
    return {name: np.asarray(values, float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", steadfit.SteadfitWarning)
    (folder := Path(sys.argv[1])).mkdir(parents=True)
    models = fitted(folder)
    for name, model in models.items():
        steadfit.save(model, folder / f"{name}.json")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
    recorded = {name: behaviour(model) for name, model in models.items()}
    (folder / "behaviour.txt").write_text(json.dumps(recorded) + "\n")
