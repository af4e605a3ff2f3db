"""Taking a fitted model apart into the steps that a row goes through."""

import os
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from steadfit._estimators.base import LinearEstimator
from steadfit.exceptions import InputError

THRESHOLDS = FixedThresholdClassifier, TunedThresholdClassifierCV
WRAPPERS = *THRESHOLDS, TransformedTargetRegressor, CalibratedClassifierCV
BOOSTERS = "lightgbm", "xgboost"
OTHERS = *BOOSTERS, "statsmodels", "glum", "interpret", "category_encoders"


def refusal(step: Any, reason: str) -> InputError:
    return InputError(
        f"{type(step).__name__} cannot be certified: {reason}. Pass a steadfit model; a linear "
        "model of scikit-learn, statsmodels or glum, alone or after steps that each act on one "
        "column; an EBM; or the trees of LightGBM, XGBoost or scikit-learn, alone or after steps "
        "that scale, fill, select or code columns."
    )


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def steps_of(model: Any) -> list[Any]:
    """The transformers, then the predictor, then whatever acts on its score."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if isinstance(model, str | os.PathLike):
        raise InputError("model must be a fitted model, not a path. Open the file with load().")
    # A subclass from elsewhere may predict in any way it likes.
    if isinstance(model, LinearEstimator) or library_of(model) in OTHERS:
        return [model]
    if library_of(model) != "sklearn":
        raise refusal(model, "it is not scikit-learn's own")
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in steps_of(step)]
    if isinstance(model, THRESHOLDS):
        return [*steps_of(getattr(model, "estimator_", model.estimator)), model]
    if isinstance(model, CalibratedClassifierCV):
        return [*steps_of(model.calibrated_classifiers_[0].estimator), model]
    if isinstance(model, TransformedTargetRegressor):
        return [*steps_of(model.regressor_), model]
    return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]
