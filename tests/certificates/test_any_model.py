"""Certificates and attacks for classifiers, data frames and scikit-learn's own models."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from steadfit import InputError, PrivateRegressor, RobustRegressor, SteadfitWarning, attack, certify
from tests.internals import with_arrays

RADIUS = np.array([0.2, 1.0, 0.05])
CORNERS = np.array(list(itertools.product([-1, 1], repeat=3))) * RADIUS
rng = np.random.default_rng(0)
X = rng.normal([1, 50, 0], [1, 5, 0.3], (300, 3))
y = X @ [2, 0.3, -4] + rng.normal(size=300)
LABELS = {
    n: np.array(list("abc"))[np.digitize(y, np.quantile(y, np.arange(1, n) / n))] for n in (2, 3)
}

SCALERS = [
    ["passthrough"],
    [preprocessing.StandardScaler()],
    [preprocessing.StandardScaler(with_mean=False), preprocessing.RobustScaler()],
    [preprocessing.MaxAbsScaler()],
    [preprocessing.MinMaxScaler((-1, 2), clip=True), preprocessing.StandardScaler()],
]


@pytest.mark.parametrize("scalers", SCALERS, ids=str)
def test_a_regression_pipeline_is_certified_to_its_worst_corner(scalers):
    model = make_pipeline(*scalers, linear_model.Ridge()).fit(X[:40], y[:40])
    worst = np.max([(model.predict(X + corner) - y) ** 2 for corner in CORNERS], axis=0)
    assert worst.mean() <= certify(model, X, y, RADIUS).worst_case_mse <= worst.mean() * (1 + 1e-9)
    assert_allclose((model.predict(attack(model, X, y, RADIUS)) - y) ** 2, worst)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("scalers", [SCALERS[1], SCALERS[-1]], ids=str)
@pytest.mark.parametrize(
    "head",
    [
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        LinearSVC(),
        LinearDiscriminantAnalysis(),
    ],
    ids=str,
)
def test_a_classifier_is_certified_against_every_corner_and_rival(head, scalers, n_classes):
    labels = LABELS[n_classes]
    model = make_pipeline(*scalers, head).fit(X[:60], labels[:60])

    def survives(multiple):
        return np.all([model.predict(X + multiple * c) == labels for c in CORNERS], axis=0)

    certificate = certify(model, X, labels, RADIUS)
    assert certificate.clean_accuracy == model.score(X, labels)
    assert certificate.certified_accuracy == survives(1).mean() < certificate.clean_accuracy
    assert_array_equal(model.predict(attack(model, X, labels, RADIUS)) == labels, survives(1))
    radius = certificate.row_radius
    assert_array_equal(radius > 0, survives(0))
    finite = np.minimum(radius, 1e6)[:, None]
    assert_array_equal(survives(finite * (1 - 1e-6)), radius > 0)
    assert_array_equal(survives(finite * (1 + 1e-6)), np.isinf(radius))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_on_the_edge_is_not_certified(dtype):
    model = linear_model.LogisticRegression().fit(np.array([[-1], [1]], dtype), [0, 1])
    model.coef_[:], model.intercept_[:] = 3, 0
    edges = np.array([[0.1], [-0.1], [0.1001], [0.25], [-0.25]], dtype)
    labels = [1, 0, 1, 1, 0]
    assert list(certify(model, edges, labels, 0.1).row_radius > 1) == [0, 0, 1, 1, 1]
    assert certify(model, edges, labels, 0.25).certified_accuracy == 0


class Rectified(linear_model.Ridge):
    def predict(self, X):
        return np.maximum(super().predict(X), -1e9)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (KNeighborsRegressor(), y),
        (make_pipeline(PCA(), linear_model.Ridge()), y),
        (make_pipeline(preprocessing.Normalizer(), linear_model.Ridge()), y),
        (linear_model.Ridge(), np.column_stack([y, y])),
        (Rectified(), y),
        (SVC(), LABELS[2]),
        (SVC(kernel="linear"), LABELS[3]),
        (SVC(kernel="linear", decision_function_shape="ovo"), LABELS[3]),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("function", [certify, attack])
def test_any_other_model_is_refused(model, target, function):
    with pytest.raises(InputError, match="cannot be certified"):
        function(model.fit(X, target), X, y, radius=0.1)


def test_a_search_is_certified_by_name_and_needs_a_radius():
    frame = pd.DataFrame(X, columns=list("abc"))
    search = GridSearchCV(linear_model.Lasso(), {"alpha": [0.01, 0.1]}).fit(frame, y)
    shift = certify(search, frame[["c", "a", "b"]], y, {"a": 2}).max_shift
    assert shift == pytest.approx(2 * abs(search.best_estimator_.coef_[0]))
    with pytest.raises(InputError, match="Pass a radius"):
        certify(search, frame, y)


@given(st.integers(0, 2**32), st.sampled_from([np.inf, 2, 1, 1.3, 5, "matrix"]), st.booleans())
def test_the_attack_is_allowed_and_attains_the_certificate(seed, norm, clips):
    rng = np.random.default_rng(seed)
    radius = RADIUS * (rng.random(3) < 0.8)
    matrix = np.cov(rng.normal(size=(3, 8))) if norm == "matrix" else None
    model = RobustRegressor(radius=radius, norm=norm if matrix is None else matrix).fit(X, y)
    window = np.sort(X[rng.choice(len(X), 2)], axis=0) if clips and matrix is None else None
    with_arrays(model, rng.normal(size=(1, 3)), window)
    attacked = attack(model, X, y)
    assert_array_equal(attacked[:, radius == 0], X[:, radius == 0])
    steps = (attacked - X) / RADIUS
    if matrix is None:
        assert np.linalg.norm(steps, norm, axis=1).max() <= 1 + 1e-12
    else:
        assert np.einsum("ij,jk,ik->i", steps, matrix, steps).max() <= 1 + 1e-9
    loss, bound = np.mean((model.predict(attacked) - y) ** 2), certify(model, X, y).worst_case_mse
    assert loss <= bound <= loss * (1 + 1e-3 * (norm == 5) + 1e-7)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_a_private_model_is_certified_with_its_clipping():
    model = PrivateRegressor(
        bounds=([0, 45, -0.2], [2, 55, 0.2]), target_bounds=(0, 30), epsilon=50
    )
    model.fit(X, y)
    worst = np.max([(model.predict(X + corner) - y) ** 2 for corner in CORNERS], axis=0)
    assert certify(model, X, y, RADIUS).worst_case_mse == pytest.approx(worst.mean(), rel=1e-9)


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        pd.DataFrame,
        pl.DataFrame,
    ],
)
def test_the_attack_is_typed_like_its_input(convert):
    model, given = RobustRegressor(radius=RADIUS).fit(X, y), convert(X)
    attacked = attack(model, given, y)
    assert type(attacked) is type(given)
    old, new = (np.asarray(t.toarray() if sparse.issparse(t) else t) for t in (given, attacked))
    assert new.dtype == old.dtype
    assert np.all(np.abs(new.astype(float) - old) <= RADIUS)
    errors = [np.abs(model.predict(rows) - y) for rows in (new, attack(model, X, y))]
    assert_allclose(*errors, atol=1e-4)
    assert_allclose(old, X, atol=1e-5)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_attacked_frames_keep_categories_other_columns_and_dates(patients, convert):
    seen = pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(patients["age"], "D")
    table = patients.assign(seen=seen, dose=patients["dose"].round().astype(int)).drop(
        columns="age"
    )
    table.index = table.index[::-1]
    model = RobustRegressor(radius=0.5).fit(table[["seen", "dose", "region"]], table["cost"])
    attacked = attack(model, convert(table), table["cost"])
    assert type(attacked) is type(convert(table))
    loss = np.mean((model.predict(attacked) - table["cost"]) ** 2)
    assert loss == pytest.approx(certify(model, table, table["cost"]).worst_case_mse, rel=1e-6)
    attacked = attacked if isinstance(attacked, pd.DataFrame) else attacked.to_pandas()
    for name in ("region", "ill", "cost"):
        assert list(attacked[name]) == list(table[name])
    assert str(attacked["seen"].dt.tz) == "Europe/Paris"
    assert np.abs(attacked["seen"].array - table["seen"].array).max() <= pd.Timedelta(hours=12)


def test_a_class_that_the_model_lacks_counts_as_wrong():
    model = LinearDiscriminantAnalysis().fit(X, LABELS[2])
    with pytest.warns(SteadfitWarning, match="100 row"):
        certificate = certify(model, X, LABELS[3], 0)
    assert certificate.certified_accuracy == model.score(X, LABELS[3])


def test_our_own_model_is_certified_inside_a_search():
    search = GridSearchCV(RobustRegressor(radius=0.1), {"alpha": [0, 1]}, cv=2).fit(X, y)
    assert certify(search, X, y).to_dict() == certify(search.best_estimator_, X, y).to_dict()


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_our_own_model_is_certified_after_a_scaler_in_raw_units(output):
    scaler = preprocessing.StandardScaler().set_output(transform=output)
    model = make_pipeline(scaler, RobustRegressor(radius=0.1)).fit(X, y)
    worst = np.max([(model.predict(X + corner) - y) ** 2 for corner in CORNERS], axis=0)
    assert worst.mean() <= certify(model, X, y, RADIUS).worst_case_mse <= worst.mean() * (1 + 1e-9)
    with pytest.raises(InputError, match="in the units of X"):
        certify(model, X, y)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
def test_our_own_model_that_clips_is_refused_after_a_scaler():
    private = PrivateRegressor(bounds=(-9, 9), target_bounds=(0, 30), epsilon=50)
    with pytest.raises(InputError, match="if it clips"):
        certify(make_pipeline(preprocessing.StandardScaler(), private).fit(X, y), X, y, RADIUS)
