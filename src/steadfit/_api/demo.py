"""The fits that `steadfit demo` shows."""

from importlib import resources

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_breast_cancer

from steadfit._api.scoring import Comparison, compare
from steadfit._data.pieces import as_pieces
from steadfit._data.schema import Schema
from steadfit._data.target import Target
from steadfit._estimators.glm import PrivateGLM
from steadfit._estimators.internal import fit_rows, read_rows
from steadfit._estimators.private import PrivateRegressor
from steadfit._estimators.robust import RobustRegressor
from steadfit._estimators.robust_classifier import RobustClassifier
from steadfit._io import read_table

HOLDOUT = 0.25


def robust_on_tumours() -> Comparison:
    tumours = load_breast_cancer()
    X = pa.table(dict(zip(tumours.feature_names.tolist(), tumours.data.T, strict=True)))
    y = Target(tumours.target_names[tumours.target], "diagnosis")
    robust = RobustClassifier(radius="10%", curves=True, pos_label="malignant")
    training = read_rows(robust, as_pieces(X, y))
    return compare(fit_rows(robust, training), training, HOLDOUT, seed=0)


def private_on_rand() -> tuple[PrivateRegressor, int, dict[str, float]]:
    """The model, the number of held-out rows, and the variance that it and a plain one explain."""
    X, y, schema = _rand()
    test = np.random.default_rng(0).random(len(y)) < HOLDOUT
    training = X.filter(~test), y[~test]
    private = PrivateRegressor(epsilon=1.0, schema=schema).fit(*training)
    models = {"least squares": RobustRegressor(radius=0).fit(*training), "private": private}
    explained = {name: model.score(X.filter(test), y[test]) for name, model in models.items()}
    return private, int(test.sum()), explained


def rate_ratios_on_rand() -> PrivateGLM:
    X, y, schema = _rand()
    return PrivateGLM("poisson", epsilon=4.0, schema=schema).fit(X, Target(y, "mdvis"))


def _rand() -> tuple[pa.Table, np.ndarray, Schema]:
    with resources.as_file(resources.files("steadfit._cli") / "demo_data") as folder:
        schema = Schema.read(folder / "randhie.toml")
        table = read_table(folder / "randhie.csv.gz")
    return table.drop_columns(["mdvis"]), np.asarray(table["mdvis"]), schema
