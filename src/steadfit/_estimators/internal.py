"""What the layers above may ask of an estimator. As its methods, these would be public names.

Commands that only read a model file import this too, and must not wait for scikit-learn.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeGuard, TypeVar

if TYPE_CHECKING:
    from steadfit._data.pieces import Pieces
    from steadfit._estimators.base import LinearEstimator, LinearRegressor
    from steadfit._estimators.defended import DefendedEstimator
    from steadfit._estimators.private_base import PrivateEstimator
    from steadfit._fitting.study import Vetting
    from steadfit._fitting.training import Training
    from steadfit._model.model import Model

Defended = TypeVar("Defended", bound="DefendedEstimator")


def is_ours(subject: object) -> TypeGuard[LinearEstimator]:
    from steadfit._estimators.base import LinearEstimator

    return isinstance(subject, LinearEstimator)


def model_of(estimator: LinearEstimator) -> Model:
    return estimator._as_model()


def with_model(estimator: LinearEstimator, model: Model) -> LinearEstimator:
    return estimator._adopt(model)


def calibrate_on(estimator: LinearRegressor, pieces: Pieces, public: bool) -> LinearRegressor:
    return estimator._calibrate(pieces, public)


def read_rows(estimator: DefendedEstimator, pieces: Pieces) -> Training:
    return estimator._read(pieces)


def fit_rows(estimator: Defended, training: Training) -> Defended:
    return estimator._fit(training)


def check_settings(estimator: PrivateEstimator) -> None:
    estimator._check_settings()


def fit_privately(estimator: PrivateEstimator, pieces: Pieces, vet: Vetting) -> PrivateEstimator:
    return estimator._fit(pieces, vet)
