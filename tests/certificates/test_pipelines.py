"""scikit-learn's pipelines with categories, thresholds and log links, against their own output."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import linear_model as lm
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

from steadfit import InputError, RobustClassifier, attack, certify

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

rng = np.random.default_rng(0)
N, JOBS = 150, ["clerk", "farmer", "nurse", "pilot"]
X = pd.DataFrame(
    {
        "job": rng.choice(JOBS, N, p=[0.5, 0.3, 0.15, 0.05]),
        "income": rng.lognormal(0, 0.5, N),
        "remark": rng.normal(size=N),
        "grade": rng.integers(1, 4, N),
        "owner": rng.random(N) < 0.5,
        "age": rng.uniform(20, 70, N),
    }
)
signal = X.income - 0.02 * X.age + 0.5 * (X.job == "farmer") + 0.2 * X.grade - 0.3 * X.owner
COST = np.exp(signal / 2 + rng.normal(0, 0.2, N))
BAD = np.where(signal + rng.logistic(0, 0.3, N) > 1, "bad", "good")
THREAT = {"job": "any", "income": "up 20%", "grade": "any", "owner": "any", "age": 2}
NUMBERS, FACTORS = ["age", "income"], ["job", "grade", "owner"]


def corners(rows):
    choices = JOBS, [1, 1.2], [1, 2, 3], [False, True], [-2, 2]
    for job, factor, grade, owner, years in itertools.product(*choices):
        yield rows.assign(
            job=job, income=rows.income * factor, grade=grade, owner=owner, age=rows.age + years
        )


def over_corners(function, rows=X):
    return np.reshape(function(pd.concat(corners(rows))), (-1, len(rows)))


def coded(head, encoder=None, scaler=None, **options):
    parts = (encoder or OneHotEncoder(), FACTORS), (scaler or StandardScaler(), NUMBERS)
    return make_pipeline(make_column_transformer(*parts, **options), head)


def by_position():
    parts = ("drop", [2]), (OneHotEncoder(), [0, 3]), ("passthrough", slice("owner", "age"))
    return make_column_transformer(*parts, remainder=StandardScaler())


@pytest.mark.parametrize(
    "model",
    [
        coded(lm.Ridge(), sparse_threshold=1),
        coded(lm.Ridge(), OneHotEncoder(drop="first"), MinMaxScaler(clip=True)),
        coded(lm.Ridge(), OneHotEncoder(min_frequency=30, handle_unknown="infrequent_if_exist")),
        coded(lm.Ridge(), OrdinalEncoder()),
        coded(make_pipeline(StandardScaler(), SelectKBest(f_regression, k=5), lm.Ridge())),
        make_pipeline(by_position(), lm.Ridge()),
        coded(lm.PoissonRegressor(alpha=0.01)),
        coded(lm.TweedieRegressor(power=0, link="log", alpha=0.01)),
        coded(TransformedTargetRegressor(lm.Ridge(), func=np.log, inverse_func=np.exp)),
        TransformedTargetRegressor(coded(lm.Ridge()), func=np.log1p, inverse_func=np.expm1),
    ],
    ids=range(10),
)
def test_a_regression_is_certified_to_its_worst_corner_and_level(model):
    model.fit(X, COST)
    worst = ((over_corners(model.predict) - COST.to_numpy()) ** 2).max(axis=0).mean()
    certificate = certify(model, X, COST, THREAT)
    assert certificate.clean_mse == pytest.approx(np.mean((model.predict(X) - COST) ** 2))
    assert worst <= certificate.worst_case_mse <= worst * (1 + 1e-9)
    if certificate.family != "poisson":  # whose attack aims at the deviance
        attacked = attack(model, X, COST, THREAT)
        assert np.mean((model.predict(attacked) - COST) ** 2) == pytest.approx(worst)


@pytest.mark.parametrize(
    ("head", "power"),
    [
        (lm.PoissonRegressor(alpha=0.01), 1),
        (lm.GammaRegressor(alpha=0.01), 2),
        (lm.TweedieRegressor(power=1.4, alpha=0.01), 1.4),
    ],
)
def test_a_log_link_is_certified_in_its_own_deviance(head, power):
    model = coded(head).fit(X, COST)
    certificate = certify(model, X, COST, THREAT)
    clean, attacked = (
        metrics.mean_tweedie_deviance(COST, model.predict(rows), power=power)
        for rows in (X, attack(model, X, COST, THREAT))
    )
    assert certificate.clean_deviance == pytest.approx(clean)
    assert attacked <= certificate.worst_case_deviance == pytest.approx(attacked)


def test_empty_and_unknown_cells_count_as_the_pipeline_counts_them():
    gappy = X.assign(job=X.job.mask(X.index % 7 == 0), age=X.age.mask(X.index % 5 == 0))
    fresh = gappy.assign(job=gappy.job.mask(X.index % 9 == 0, "juggler"))
    for first in (SimpleImputer(strategy="most_frequent"), "passthrough"):
        encoder = make_pipeline(first, OneHotEncoder(handle_unknown="ignore"))
        parts = (encoder, ["job"]), (make_pipeline(StandardScaler(), SimpleImputer()), NUMBERS)
        model = make_pipeline(make_column_transformer(*parts), lm.Ridge()).fit(gappy, COST)
        error = np.mean((model.predict(fresh) - COST) ** 2)
        assert certify(model, fresh, COST, 0).clean_mse == pytest.approx(error)


def test_a_polars_pipeline_is_attacked_in_its_own_types():
    rows = pl.from_pandas(X)
    model = coded(lm.LogisticRegression()).fit(rows, BAD)
    attacked = attack(model, rows, BAD, THREAT)
    assert attacked.schema == rows.schema
    assert model.score(attacked, BAD) == certify(model, rows, BAD, THREAT).certified_accuracy


def recall_less_alarms(label):
    return metrics.make_scorer(metrics.fbeta_score, beta=3, pos_label=label)


@pytest.mark.parametrize(
    ("model", "positive"),
    [
        (FixedThresholdClassifier(coded(lm.LogisticRegression()), threshold=0.2), "good"),
        (coded(FixedThresholdClassifier(lm.LogisticRegression(), pos_label="bad")), "bad"),
        (coded(FixedThresholdClassifier(LinearSVC(), threshold=0.4, pos_label="bad")), "bad"),
        (TunedThresholdClassifierCV(coded(lm.LogisticRegression()), cv=2), "good"),
        (coded(TunedThresholdClassifierCV(LinearSVC(), scoring=recall_less_alarms("bad"))), "bad"),
    ],
    ids=range(5),
)
def test_a_threshold_classifier_is_certified_at_its_threshold(model, positive):
    model.fit(X, BAD)
    threat = {"income": "up 20%", "age": 2}
    moved = [X.assign(income=X.income * f, age=X.age + d) for f in (1, 1.2) for d in (-2, 2)]
    survives = np.all([model.predict(rows) == BAD for rows in moved], axis=0)
    certificate = certify(model, X, BAD, threat)
    assert certificate.pos_label == positive
    assert certificate.clean_accuracy == model.score(X, BAD)
    assert certificate.certified_accuracy == survives.mean()
    assert certificate.certified_recall == survives[positive == BAD].mean()


def test_our_own_classifier_keeps_its_threat_under_a_threshold():
    model = FixedThresholdClassifier(RobustClassifier(radius={"age": 2}), threshold=0.8).fit(X, BAD)
    moved = [model.predict(X.assign(age=X.age + years)) == BAD for years in (-2, 2)]
    assert certify(model, X, BAD).certified_accuracy == np.all(moved, axis=0).mean()


def twice():
    return make_column_transformer((OneHotEncoder(), ["grade"]), ("passthrough", ["grade"]))


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (make_pipeline(twice(), lm.Ridge()), COST, "twice"),
        (coded(lm.Ridge(), scaler=SimpleImputer(missing_values=0)), COST, "more than fill"),
        (
            coded(TransformedTargetRegressor(lm.Ridge(), func=np.sqrt, inverse_func=np.square)),
            COST,
            "inverse_func",
        ),
        (
            coded(FixedThresholdClassifier(lm.SGDClassifier("modified_huber"), threshold=0.3)),
            BAD,
            "probabilities",
        ),
    ],
    ids=range(4),
)
def test_what_is_not_additive_is_refused(model, y, cause):
    with pytest.raises(InputError, match=cause):
        certify(model.fit(X, y), X, y, {"age": 1})


def test_a_late_label_counts_as_the_pipeline_counts_it():
    model = coded(lm.Ridge(), OneHotEncoder(handle_unknown="ignore")).fit(X, COST)
    rows = pd.concat([X, X, X[:1].assign(job="Farmer")], ignore_index=True)
    found = certify(model, rows, np.ones(len(rows)), {"age": 1})
    assert found.clean_mse == pytest.approx(np.mean((model.predict(rows) - 1) ** 2), rel=1e-12)
