"""No row that a threat allows beats the certificate, through the model's own `predict`."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model as lm
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler

from steadfit import RobustClassifier, RobustRegressor, attack, certify

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

JOBS, LIMITS = ["clerk", "farmer", "nurse"], (2, 9)


def table(rng, n_rows, gaps):
    X = pd.DataFrame({"age": rng.uniform(0, 10, n_rows), "pay": rng.uniform(*LIMITS, n_rows)})
    X["job"] = pd.Series(rng.choice(JOBS, n_rows), dtype=object)
    for name in gaps:
        X.loc[rng.random(n_rows) < 0.15, name] = np.nan
    return X


def decision(rng):
    return {"threshold": rng.uniform(0.2, 0.8), "pos_label": int(rng.integers(2))}


def ours(rng, classify):
    options = {"radius": 0, "alpha": 0.01, "tol": 0.1, "curves": bool(rng.integers(2))}
    return RobustClassifier(**options, **decision(rng)) if classify else RobustRegressor(**options)


def theirs(rng, classify, gaps):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    def numbers(name):
        scaler = one_of(StandardScaler(), MinMaxScaler(clip=True))
        imputer = one_of(SimpleImputer(), SimpleImputer(strategy="constant", fill_value=-3))
        steps = one_of([scaler, imputer], [imputer, scaler], *[[scaler]] * (name not in gaps))
        return make_pipeline(*steps), [name]

    encoder = one_of(
        OneHotEncoder(),
        OneHotEncoder(handle_unknown="ignore", drop=one_of(None, "first")),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3),
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-2, encoded_missing_value=7
        ),
    )
    first = one_of("passthrough", SimpleImputer(strategy=one_of("constant", "most_frequent")))
    job = make_pipeline(first, encoder), ["job"]
    columns = make_column_transformer(numbers("age"), numbers("pay"), job)
    if not classify:
        return make_pipeline(columns, one_of(lm.Ridge(), lm.TweedieRegressor(link="log", power=0)))
    head = one_of(lm.LogisticRegression(), lm.RidgeClassifier())
    return make_pipeline(columns, one_of(head, FixedThresholdClassifier(head, **decision(rng))))


def accepted(model, rows, name, cells):
    """A column of each of these cells, unless the model refuses it."""
    columns = []
    for cell in cells:
        column = pd.Series([cell] * len(rows), dtype=rows[name].dtype)
        try:
            model.predict(rows[:1].assign(**{name: column}))
        except ValueError:
            continue
        columns.append(column)
    return columns


def allowed(model, rows, threat, at_most):
    """Copies of the rows, one below the other, with each mix of changes that the threat allows."""
    changes = {
        "age": [rows.age + threat["age"] * step for step in (-1, -0.3, 0.4, 1)],
        "pay": [(rows.pay * 1.1).clip(*LIMITS)],
        "job": accepted(model, rows, "job", [*JOBS, "Clerk", "juggler", "", None, np.nan]),
    }
    if threat["pay"] == "any":
        changes["pay"] = accepted(model, rows, "pay", [*LIMITS, 4, 6.5, np.nan])
    copies = [
        {**rows, **dict(zip(names, cells, strict=True))}
        for count in range(at_most + 1)
        for names in itertools.combinations(changes, count)
        for cells in itertools.product(*map(changes.get, names))
    ]
    return pd.DataFrame(
        {name: pd.concat([each[name] for each in copies], ignore_index=True) for name in rows}
    )


@pytest.mark.parametrize("own", [True, False])
@settings(max_examples=14)
@given(seed=st.integers(0, 2**32))
def test_no_allowed_row_beats_the_certificate(own, seed):
    rng = np.random.default_rng(seed)
    classify, at_most = rng.random() < 0.5, int(rng.integers(1, 4))
    gaps = [name for name in ("age", "pay", "job") if rng.random() < 0.7]
    X = table(rng, 160, gaps)
    parts = np.sin(X.age), X.pay / 3, X.job.map(JOBS.index, "ignore").astype(float)
    y = sum(part.fillna(rng.choice([-1, 6])).to_numpy() for part in parts) + rng.uniform(
        4, 6, len(X)
    )
    y = (y > np.median(y)).astype(int) if classify else y
    model = (ours(rng, classify) if own else theirs(rng, classify, gaps)).fit(X[20:], y[20:])
    rows, y = X[:20], y[:20]
    threat = {
        "age": rng.uniform(0, 1),
        "pay": str(rng.choice(["any", "any", "up 10%"])),
        "job": "any",
    }
    options = {"at_most": at_most, "bounds": {"pay": LIMITS}}
    found = certify(model, rows, y, threat, **options)

    forged = allowed(model, rows, threat, at_most)
    said = model.predict(forged).reshape(-1, len(y))
    attacked = model.predict(attack(model, rows, y, threat, **options))
    if not classify:
        assert found.clean_mse == pytest.approx(np.mean((said[0] - y) ** 2))
        assert ((said - y) ** 2).max(axis=0).mean() <= found.worst_case_mse
        assert np.mean((attacked - y) ** 2) == pytest.approx(found.worst_case_mse)
        return
    certified = found.row_radius > 1
    assert found.clean_accuracy == pytest.approx(np.mean(said[0] == y))
    assert (said == y)[:, certified].all()
    assert np.array_equal(attacked == y, certified)
    if found.worst_case_log_loss is not None:
        chances = model.predict_proba(forged)[:, 1].reshape(said.shape)
        worst = np.where(y, chances.min(axis=0), chances.max(axis=0))
        assert metrics.log_loss(y, worst, labels=[0, 1]) <= found.worst_case_log_loss * (1 + 1e-9)
