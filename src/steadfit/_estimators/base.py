"""What every fitted estimator can do, whichever solver made it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from steadfit._certify.conformal import interval
from steadfit._certify.tables import calibrated
from steadfit._certify.worst_case import WorstCase
from steadfit._data.pieces import Pieces, as_pieces
from steadfit._fitting.scoring import importances, score
from steadfit._fitting.state import pack, unpack
from steadfit._model.model import Model
from steadfit._report.display import as_html, as_text
from steadfit._types import Floats
from steadfit.exceptions import InputError


class LinearEstimator(BaseEstimator):
    """Shows a `Model` as scikit-learn's learned attributes."""

    coef_: Floats
    intercept_: Any

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self.coef_, self.intercept_ = map(model.task.shown, (model.coefficients, model.intercept))
        self.radius_ = model.threat.ball(model.encoding.places).radius.copy()
        self.curves_ = {
            model.encoding.key(place): (
                curve.knots.copy(),
                model.loss.squeeze(curve.values.T).T.copy(),
            )
            for place, curve in model.curves.items()
        }
        self.pairs_ = {
            tuple(map(model.encoding.key, pair.inputs.tolist())): (
                *pair.shown_grids(model.inputs),
                model.loss.squeeze(pair.table[:, :-1, :-1].T).T.copy(),
            )
            for pair in model.pairs
        }
        self.n_features_in_ = model.encoding.n_inputs
        names = [column.name for column in model.encoding.columns]
        optional = {
            "feature_names_in_": np.array(names, dtype=object) if names else None,
            "coef_names_": np.array(model.coefficient_names, dtype=object) if names else None,
            "classes_": None,
            "threshold_": None,
            **model.task.attributes(),
            "input_range_": model.input_range,
            "privacy_": model.privacy,
        }
        for name, value in optional.items():
            if value is not None:
                setattr(self, name, value)
            elif hasattr(self, name):  # left by an earlier fit
                delattr(self, name)
        return self

    def _as_model(self) -> Model:
        """The model as the attributes now state it: users do round or edit coefficients."""
        if not hasattr(self, "coef_"):  # the check costs a tenth of one row's prediction
            check_is_fitted(self, "coef_")
        coef = np.atleast_2d(np.asarray(self.coef_, dtype=np.float64))
        intercept = np.atleast_1d(np.asarray(self.intercept_, dtype=np.float64))
        return self._model.with_coefficients(coef, intercept)

    def __getstate__(self) -> dict[str, Any]:
        return pack(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes, model = unpack(state, type(self))
        if model is not None:
            self._adopt(model)
        self.__dict__.update(attributes)

    def __str__(self) -> str:
        """Once fitted, a summary: the threat, the guarantee and the weightiest coefficients."""
        return (
            as_text(self._as_model(), type(self).__name__) if hasattr(self, "coef_") else repr(self)
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        if hasattr(self, "coef_") and "text/html" in bundle:
            bundle["text/html"] = as_html(self._as_model(), type(self).__name__)
        return bundle

    def _by_row(self, X: Any, measure: Callable[[WorstCase], Any], exposure: Any = None) -> Any:
        """`measure` of all the rows of X, which lie along its first axis."""
        model = self._as_model()
        pieces = as_pieces(X, exposure=exposure, policy=model.encoding.policy)
        return np.concatenate(
            pieces.map(lambda piece: measure(WorstCase.of(model, piece.X, None, piece.exposure)))
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R², or for a classifier the accuracy, on the rows that have a target."""
        model = self._as_model()
        return score(
            model,
            as_pieces(X, y, weight=sample_weight, exposure=exposure, policy=model.encoding.policy),
        )

    @property
    def feature_importances_(self) -> Floats:
        """One weight for each input column, where `coef_` has one for each category."""
        return importances(self._as_model())

    def predict_bounds(self, X: Any, exposure: Any = None) -> tuple[Floats, Floats]:
        """The least and greatest prediction that any attack within the threat can cause.

        For a classifier, these bound `decision_function`.
        """
        bounds = self._by_row(X, lambda case: np.stack(case.bounds(), axis=1), exposure)
        lower, upper = self._model.loss.squeeze(bounds).swapaxes(0, 1)
        return lower, upper


class LinearRegressor(RegressorMixin, LinearEstimator):
    score = LinearEstimator.score  # not the mixin's

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """The predicted target of each row. Under a log link, `exposure` multiplies it."""
        return self._by_row(X, lambda case: case.predictions, exposure)

    def calibrate(self, X: Any, y: Any, *, public: bool = False, exposure: Any = None) -> Self:
        """Prepare `predict_interval`, on clean rows that the model was not fitted on.

        The model keeps these rows' errors, and no noise protects them. A private model therefore
        takes only rows that you declare `public`.
        """
        pieces = as_pieces(X, y, exposure=exposure, policy=self._as_model().encoding.policy)
        return self._calibrate(pieces, public)

    def _calibrate(self, pieces: Pieces, public: bool) -> Self:
        model = self._as_model()
        if model.privacy is not None and not public:
            raise InputError(
                "Calibration is not private: the model would keep each row's error. If these rows "
                "are public, say so with public=True (or --public)."
            )
        return self._adopt(calibrated(model, pieces))

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, exposure: Any = None
    ) -> tuple[Floats, Floats]:
        """(lower, upper), which hold the true y with probability at least `coverage`.

        That is so even if X has been attacked within the threat, provided that the clean rows
        are drawn like those given to `calibrate`.
        """
        lower, upper = self._by_row(X, lambda case: np.c_[interval(case, coverage)], exposure).T
        return lower, upper


class LinearClassifier(ClassifierMixin, LinearEstimator):
    classes_: NDArray[Any]
    score = LinearEstimator.score  # not the mixin's

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second class or, with more than two, a score for each class."""
        return self._by_row(X, lambda case: case.model.loss.squeeze(case.scores))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row or, of two, the one that the threshold decides for."""
        positions = self._by_row(X, lambda case: case.predictions)
        return self.classes_[positions]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._by_row(X, lambda case: softmax(case.class_scores, axis=1))
