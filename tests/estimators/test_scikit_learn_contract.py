import pytest
from sklearn.utils.estimator_checks import check_estimator

from steadfit import PrivateClassifier, PrivateGLM, PrivateRegressor, RobustRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# An epsilon so large that the checks of accuracy apply as they stand.
PRIVATE = {"epsilon": 1e6, "bounds": (-200, 200), "random_state": 0}
SILENT_ON_CELLS = "no error may depend on a cell's value"
STATED_CLASSES = "classes are stated, never read off y"

MUST_FAIL = {
    PrivateRegressor: {
        "check_dtype_object": SILENT_ON_CELLS,
        "check_supervised_y_no_nan": SILENT_ON_CELLS,
    },
    PrivateClassifier: {
        "check_dtype_object": SILENT_ON_CELLS,
        "check_supervised_y_no_nan": SILENT_ON_CELLS,
        "check_classifiers_regression_target": SILENT_ON_CELLS,
        "check_classifiers_classes": STATED_CLASSES,
        "check_classifiers_train": STATED_CLASSES,
        "check_estimator_sparse_array": STATED_CLASSES,
        "check_estimator_sparse_matrix": STATED_CLASSES,
    },
}
MUST_FAIL[PrivateGLM] = MUST_FAIL[PrivateRegressor]


@pytest.mark.parametrize(
    "estimator",
    [
        RobustRegressor(),
        RobustRegressor(radius=0.05, norm="l2", alpha=0.01),
        RobustRegressor(radius="2%", curves=True),
        RobustRegressor(radius=0, pairs=True),
        PrivateRegressor(target_bounds=(-500, 500), **PRIVATE),
        PrivateGLM(target_bounds=(-500, 500), **{**PRIVATE, "epsilon": 1e3}),
        PrivateClassifier(classes=[0, 1], **PRIVATE),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_exactly_the_listed_checks_fail(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert set(failed) == set(MUST_FAIL.get(type(estimator), {})), failed
