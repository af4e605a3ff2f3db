import multiprocessing
import pickle
import warnings

import dp_accounting
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from steadfit import (
    GradientDescent,
    GreedyCoordinateDescent,
    InputError,
    PrivateClassifier,
    PrivateRegressor,
    Schema,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")

BOUNDS = {"bounds": (-4, 4), "target_bounds": (-10, 10)}


def linear_data(n=2000, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)).clip(-4, 4)
    return X, X[:, 0] - 0.5 * X[:, 1] + 0.3 * rng.normal(size=n)


class Unreadable:
    def __array__(self, *args, **kwargs):
        raise AssertionError("the data was read")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *[({"epsilon": bad}, "epsilon") for bad in (np.nan, 0, -1, np.inf, "1")],
        ({"delta": 1}, "delta"),
        ({"bounds": None}, r"bounds=\(low, high\).*public"),
        ({"target_bounds": None}, r"target_bounds=\(low, high\)"),
        ({"bounds": (1, 0)}, "reversed"),
        ({"bounds": (-1e308, 1e308)}, "bounds must be finite"),
        ({"target_bounds": (0, np.nan)}, "target_bounds are reversed or NaN"),
        ({"bounds": 3}, "pair"),
        ({"solver": "sgd"}, "solver must be"),
        ({"l1": -1}, "l1 must"),
        ({"random_state": np.random.default_rng(0)}, "random_state"),
    ],
)
def test_bad_settings_are_refused_before_the_data_is_read(settings, message):
    with pytest.raises(InputError, match=message):
        PrivateRegressor(**BOUNDS | settings).fit(Unreadable(), Unreadable())


def test_classes_must_be_stated():
    with pytest.raises(InputError, match=r"classes=\["):
        PrivateClassifier(bounds=(0, 1)).fit(Unreadable(), Unreadable())


@pytest.mark.parametrize("name", ["sample_weight", "class_weight"])
def test_weights_are_refused(name):
    with pytest.raises(InputError, match=name):
        PrivateRegressor(**BOUNDS).fit(*linear_data(), **{name: np.ones(2000)})


@pytest.mark.parametrize("radius", ["auto", "cv"])
def test_a_radius_is_never_read_off_the_rows(radius):
    with pytest.raises(InputError, match="private rows"):
        PrivateRegressor(radius=radius, **BOUNDS).fit(*linear_data())


def test_default_delta_follows_the_number_of_units():
    X, y = linear_data(200_000, 2)
    model = PrivateRegressor(solver=GradientDescent(n_iter=1), **BOUNDS)
    assert model.fit(X, y).privacy_.delta == 5e-7
    assert model.fit(X, y, groups=np.arange(200_000) // 4).privacy_.delta == 1e-6


@pytest.mark.parametrize(
    "solver", ["auto", "greedy", "dense", GreedyCoordinateDescent(), GradientDescent()], ids=str
)
def test_another_accountant_totals_the_releases_to_epsilon(solver):
    X, y = linear_data(3000, 40)
    radius = 0.01 if isinstance(solver, str) else 0
    record = PrivateRegressor(solver=solver, radius=radius, l1=1e-3, **BOUNDS).fit(X, y).privacy_
    accountant = dp_accounting.rdp.RdpAccountant(np.linspace(15, 30, 30_001))
    for release in record.releases:
        accountant.compose(dp_accounting.dp_event.ZCDpEvent(release.rho))
    assert 0.9 < accountant.get_epsilon(record.delta) <= 1 + 1e-9


def test_laplace_noise_allows_delta_zero():
    model = PrivateRegressor(delta=0, solver=GreedyCoordinateDescent(noise="laplace"), **BOUNDS)
    record = model.fit(*linear_data()).privacy_
    assert record.delta == 0
    assert 0.99 < sum(release.epsilon for release in record.releases) <= 1


@pytest.mark.parametrize("cell", [np.nan, np.inf, -np.inf, None, "Alice"])
def test_a_cell_that_is_no_number_counts_as_the_middle_of_its_range(cell):
    X, y = linear_data()
    model = PrivateRegressor(bounds=(-4, 6), target_bounds=(-9, 9), random_state=0)
    X[0, 0] = 1
    expected = clone(model).fit(X, y).coef_
    X = X.astype(object)
    X[0, 0] = cell
    assert_array_equal(model.fit(X, y).coef_, expected)


def test_huge_cells_are_clipped():
    X, y = linear_data()
    model = PrivateRegressor(random_state=0, **BOUNDS)
    X[0], y[1] = 4, -10
    expected = clone(model).fit(X, y)
    X[0], y[1] = 1e308, -1e308
    assert_array_equal(model.fit(X, y).coef_, expected.coef_)
    assert_array_equal(model.predict(X[:1]), model.predict([[4, 4, 4]]))


def test_an_undeclared_label_or_category_shows_nowhere(patients, schema_file, tmp_path):
    strange = patients.copy()
    strange.loc[0, "region"], strange.loc[1, "ill"] = "Atlantis", "Zorblax"
    endings = []
    for table in (patients, strange):
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            model = PrivateClassifier(schema=schema_file, random_state=0).fit(table, table["ill"])
        endings.append((model.coef_.shape, list(model.classes_), len(notes)))
    assert endings[0] == endings[1] == ((1, 6), ["no", "yes"], 0)
    save(model, tmp_path / "model.json")
    outputs = pickle.dumps(model) + (tmp_path / "model.json").read_bytes() + repr(model).encode()
    assert b"Atlantis" not in outputs
    assert b"Zorblax" not in outputs


def test_a_declared_class_need_not_occur():
    X, y = linear_data()
    model = PrivateClassifier(bounds=(-4, 4), classes=["c", "b", "a"], random_state=0)
    labels = np.where(y > 0, "a", "c")
    assert model.fit(X, labels).score(X, labels) > 0.85
    assert list(model.classes_) == ["a", "b", "c"]


def test_labels_match_the_stated_classes_by_value():
    X, y = linear_data()
    model = PrivateClassifier(bounds=(-4, 4), classes=[0, 1], random_state=0)
    expected = clone(model).fit(X, (y > 0).astype(int)).coef_
    for labels in (y > 0, (y > 0) * 1.0, np.where(y > 0, "1", "0")):
        assert_array_equal(model.fit(X, labels).coef_, expected)


def test_classes_that_no_label_can_match_are_refused():
    with pytest.raises(InputError, match="holds numbers"):
        PrivateClassifier(bounds=(0, 1), classes=["cat", "dog"]).fit(np.eye(2), np.arange(2))


def test_only_the_schemas_columns_are_used(patients, schema_file):
    model = PrivateRegressor(schema=Schema.read(schema_file), random_state=0)
    model.fit(patients.assign(secret=1.0), patients["cost"])
    assert list(model.feature_names_in_) == ["age", "dose", "region", "ill"]
    unnamed = clone(model).fit(patients.drop(columns="cost"), patients["cost"].to_numpy())
    assert_array_equal(unnamed.coef_, model.coef_)
    with pytest.raises(InputError, match="lists 'dose', which the table lacks"):
        model.fit(patients.rename(columns={"dose": "mg"}), patients["cost"])


def test_text_columns_need_a_schema(patients):
    with pytest.raises(InputError, match=r"'region'.*schema"):
        PrivateRegressor(**BOUNDS).fit(patients[["age", "region"]], patients["cost"])


def test_labelled_bounds_are_matched_by_name(patients):
    X = patients[["age", "dose"]]
    low, high = pd.Series({"dose": -50, "age": 0}), pd.Series({"dose": 50, "age": 110})
    model = PrivateRegressor(bounds=(low, high), target_bounds=(0, 300), solver=GradientDescent())
    assert_array_equal(model.fit(X, patients["cost"]).input_range_, [[0, -50], [110, 50]])


def test_duplicate_sparse_entries_are_summed_before_clipping():
    X, y = linear_data()
    whole = sparse.csr_array(2 * X)
    halves = sparse.csr_array(
        (np.repeat(whole.data / 2, 2), np.repeat(whole.indices, 2), 2 * whole.indptr), X.shape
    )
    model = PrivateRegressor(random_state=0, **BOUNDS)
    assert_array_equal(clone(model).fit(halves, y).coef_, model.fit(whole, y).coef_)
    assert halves.nnz == 2 * whole.nnz


def _unseeded_coef(_=None):
    np.random.seed(0)  # noqa: NPY002
    return tuple(PrivateRegressor(**BOUNDS).fit(*linear_data()).coef_)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_unseeded_fits_never_share_noise():
    results = [_unseeded_coef(), _unseeded_coef()]
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    for _ in range(2):
        worker = context.Process(target=lambda: queue.put(_unseeded_coef()))
        worker.start()
        worker.join(60)
        assert worker.exitcode == 0
        results.append(queue.get())
    assert len(set(results)) == 4


def test_a_seeded_fit_repeats_and_is_not_for_release():
    data = linear_data()
    first, second = (PrivateRegressor(random_state=5, **BOUNDS).fit(*data) for _ in range(2))
    assert_array_equal(first.coef_, second.coef_)
    assert not first.privacy_.for_release
    assert PrivateRegressor(**BOUNDS).fit(*data).privacy_.for_release


@pytest.mark.parametrize(("epsilon", "tolerance"), [(20, 0.03), (1000, 0.01), (1e7, 0.005)])
def test_a_large_budget_approaches_least_squares(epsilon, tolerance):
    X, y = linear_data()
    model = PrivateRegressor(epsilon=epsilon, random_state=0, **BOUNDS).fit(X, y)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, atol=tolerance)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.array([31415.9, 2.0]), [1, 2]),
        (np.array([[31415.9, "Alice"], [1, 2]]), [1, 2]),
        (np.array([[31415.9 + 1j], [2]]), [1, 2]),
        ([[31415.9, 1], [2]], [1, 2]),
        ([[1.0], [2.0]], [[31415.9, 1], [2, 3]]),
    ],
)
def test_errors_quote_no_cell(X, y):
    with pytest.raises(InputError) as error:
        PrivateRegressor(**BOUNDS).fit(X, y)
    assert "31415" not in str(error.value)
    assert "Alice" not in str(error.value)


def test_a_list_of_ranges_is_not_taken_for_low_and_high():
    X, y = linear_data(p=2)
    with pytest.raises(InputError, match="not a list of pairs"):
        PrivateRegressor(bounds=[(0, 1), (18, 90)], target_bounds=(-9, 9)).fit(X, y)
