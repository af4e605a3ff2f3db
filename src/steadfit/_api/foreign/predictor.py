"""A pipeline's predictor: its weights, and what becomes of its score."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklearn.model_selection import FixedThresholdClassifier

from steadfit._api.foreign.steps import refusal
from steadfit._losses import Gamma, Loss, Poisson, Squared, class_loss, family_loss
from steadfit._losses.links import Link, Log, Log1p
from steadfit._losses.regression import SquaredAfterLog
from steadfit._model.model import Model, per_class
from steadfit._model.task import Amounts, Classes, Share, Task, TwoClasses
from steadfit._types import EPS, Floats
from steadfit.exceptions import InputError


class Votes(TwoClasses):
    """A forest's score is the second class's probability itself."""

    @property
    def cutoff(self) -> float:  # type: ignore[override]
        return self.threshold if self.positive else 1 - self.threshold

    @property
    def score_unit(self) -> str:
        return "probability"

    def shifted(self, link: Link) -> str:
        return "a probability"

    def deciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        decided = TwoClasses(self.labels).deciding(threshold, pos_label, share)
        return replace(self, threshold=decided.threshold, positive=decided.positive)


@dataclass(frozen=True, eq=False)
class Mapped(TwoClasses):
    """The second class's probability rises with the score, in some other way than the logistic."""

    chance: Callable[[Floats], Floats] = expit

    @classmethod
    def of(cls, labels: Any, chance: Callable[[Floats], Floats]) -> Task:
        return cls(labels, False, chance=chance).deciding(0.5, None, float)

    def ranked(self, scores: Floats) -> Floats:
        return self.chance(scores)

    def deciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        decided = TwoClasses(self.labels).deciding(threshold, pos_label, share)
        low, high = -1e9, 1e9
        for _ in range(128):  # to the last score that says the first class; a tie is not positive
            (chance,) = self.chance(np.array([middle := (low + high) / 2]))
            first = (
                chance <= decided.threshold if decided.positive else 1 - chance > decided.threshold
            )
            low, high = (middle, high) if first else (low, middle)
        rule = {"threshold": decided.threshold, "positive": decided.positive}
        return replace(self, **rule, score_cutoff=low if decided.positive else high)  # type: ignore[arg-type]


def calibrated(model: Model, wrapper: Any) -> Model:
    """Under a sigmoid, the log-odds are a line in the score that the classifier gave."""
    (fit, *others), task = wrapper.calibrated_classifiers_, model.task
    if others:
        raise refusal(wrapper, "it averages several models; fit it with ensemble=False")
    if not isinstance(task, TwoClasses) or wrapper.method not in ("sigmoid", "isotonic"):
        raise refusal(wrapper, 'only "sigmoid" and "isotonic" are read, for two classes')
    (calibrator,) = fit.calibrators
    as_it_is = hasattr(fit.estimator, "decision_function") or isinstance(task, Votes)

    def chance(scores: Floats) -> Floats:
        scores = np.nan_to_num(scores).clip(-1e30, 1e30)
        return calibrator.predict(scores if as_it_is else expit(scores)).astype(np.float64)

    if wrapper.method == "sigmoid" and as_it_is:
        slope, at_0 = -float(calibrator.a_), -float(calibrator.b_)
        terms = tuple(replace(term, weights=slope * term.weights) for term in model.terms)
        cancelled = abs(slope) * (model.cancelled + abs(model.intercept[0])) + abs(at_0) + 1
        model = replace(model, terms=terms, intercept=slope * model.intercept + at_0)
        return replace(model, cancelled=cancelled, task=TwoClasses(task.labels))
    if np.diff(chance(np.array([-1e9, 1e9]))) < 0:
        raise refusal(wrapper, "its probability falls as the score rises")
    return replace(model, task=Mapped.of(task.labels, chance))


def weights_of(head: Any) -> tuple[Floats, Floats]:
    linear = hasattr(head, "coef_") and hasattr(head, "intercept_")
    if not linear or not (is_classifier(head) or is_regressor(head)):
        raise refusal(head, "it is not a linear regressor or classifier")
    coef = np.atleast_2d(head.coef_.toarray() if sparse.issparse(head.coef_) else head.coef_)
    n_classes = len(head.classes_) if is_classifier(head) else 0
    by_pairs = n_classes > 2 and hasattr(head, "decision_function_shape")
    if by_pairs or len(coef) != (n_classes if n_classes > 2 else 1):
        raise refusal(head, "it has several targets, or a score for each pair of classes")
    if isinstance(head, PLSRegression):  # its intercept_ is for centred features
        return coef, np.ravel(head.predict(np.zeros_like(coef)))
    return coef, np.broadcast_to(head.intercept_, len(coef)).astype(np.float64)


def loss_of(head: Any) -> Loss:
    if is_classifier(head):
        return class_loss(len(head.classes_))
    if isinstance(head, PoissonRegressor | GammaRegressor):
        return Poisson() if isinstance(head, PoissonRegressor) else Gamma()
    if not isinstance(head, TweedieRegressor) or head.link == "identity":
        return Squared()
    if 1 <= head.power <= 2:
        return family_loss(float(head.power))
    return Squared() if head.link == "auto" and head.power <= 0 else SquaredAfterLog()


def loss_after(loss: Loss, transformed_target: Any) -> Loss:
    inverse = getattr(transformed_target.transformer_, "inverse_func", False)
    if inverse is None:
        return loss
    if loss != Squared() or inverse not in (np.exp, np.expm1):
        raise refusal(transformed_target, "its inverse_func is not numpy.exp or numpy.expm1")
    return SquaredAfterLog(Log1p() if inverse is np.expm1 else Log())


def task_of(head: Any, coef: Floats) -> Task:
    if not is_classifier(head):
        return Amounts()
    log_odds = _gives_log_odds(head, coef)
    if len(head.classes_) > 2:
        return Classes(head.classes_, log_odds)
    return TwoClasses(head.classes_, log_odds, score_cutoff=None if log_odds else 0.0)


def _gives_log_odds(head: Any, coef: Floats) -> bool:
    """Whether a classifier's probabilities are the softmax of its scores, from -8 to 8."""
    if not hasattr(head, "predict_proba"):
        return False
    steps = np.linspace(-8, 8, 9)[:, None] - np.ravel(head.intercept_)[0]
    features = steps * coef[0] / (coef[0] @ coef[0] or 1)
    scores = per_class(head.decision_function(features).reshape(len(steps), -1), axis=1)
    return np.allclose(head.predict_proba(features), softmax(scores, axis=1), rtol=0, atol=1e-5)


def decision_of(chooser: Any, task: TwoClasses, row: Any) -> Task:
    """The task that decides as `chooser` does. `row` is one that it can read."""
    name = "threshold" if isinstance(chooser, FixedThresholdClassifier) else "best_threshold_"
    given, eager = getattr(chooser, name), copy.copy(chooser)
    setattr(eager, name, -np.inf)  # so it says the positive class, which only its scorer may know
    positive = task.labels.tolist().index(eager.predict(row)[0])
    if chooser.response_method == "decision_function" or not hasattr(chooser, "predict_proba"):
        below = float(np.nextafter(0.0 if given == "auto" else float(given), -np.inf))  # a tie wins
        cutoff = below if positive else -below
        return replace(task, positive=positive, threshold=0.5, score_cutoff=cutoff)
    if not (task.log_odds or isinstance(task, Votes)):
        raise InputError(
            f"{type(chooser).__name__} cannot be certified: its threshold is on probabilities that "
            'are not the logistic function of the score. Use response_method="decision_function".'
        )
    threshold = 0.5 if given == "auto" else float(given)
    if not 0 < threshold < 1:
        raise refusal(chooser, "with its threshold, it always says the same class")
    if isinstance(task, Votes):  # whose probabilities often tie with it, and a tie wins
        threshold -= 2 * EPS
    return replace(task, positive=positive, threshold=threshold, score_cutoff=None)
