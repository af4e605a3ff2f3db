"""Logistic regression that minimises the worst-case loss on the training rows."""

from dataclasses import replace
from typing import Any, Self

from sklearn.utils import Tags

from steadfit._estimators.base import LinearClassifier
from steadfit._estimators.exact import ExactEstimator
from steadfit._fitting.class_weights import with_class_weights
from steadfit._fitting.training import Training
from steadfit._model.task import task_of


class RobustClassifier(LinearClassifier, ExactEstimator):
    """Logistic regression with the least worst-case cross-entropy.

    An input x may arrive as x + d, where ‖d / radius‖ ≤ 1. With y = ±1, the fit minimises

        mean(log(1 + exp(‖radius·w‖* − y·(xᵀw + b)))) + alpha/2 · ‖std·w‖₂²

    exactly, where ‖·‖* is the dual of `norm` and std holds the columns' standard deviations.
    With more classes it minimises a convex upper bound, in which each rival class k gets its own
    worst attack: a row of class y loses log Σ_k exp(score_k − score_y + ‖radius·(w_k − w_y)‖*).

    Parameters
    ----------
    radius, norm, at_most, bounds, schema, curves, pairs : as for `RobustRegressor`.
    monotonic_cst : likewise, for the probability of `pos_label`. It needs two classes.
    toward : the class that the attacker wants, if rows of that class are left alone.
    threshold, pos_label : with two classes, `predict` says `pos_label` (by default `classes_[1]`)
        when its probability is above `threshold`. "balanced" is its share of the rows' weight.
    alpha : the weight of the ridge penalty, or "auto". By default it is 1e-4. Unless it is a
        number, a rare level or flag is also shrunk toward the average row.
    fit_intercept : whether b is fitted, or held at 0.
    tol : the relative duality gap to reach.
    class_weight : a dict from class to a factor on its rows' weights, or "balanced" to give
        every class the same total weight.

    Attributes
    ----------
    classes_ : the sorted classes.
    coef_, intercept_ : w and b, in raw units: one row for two classes, and else one per class.
    threshold_ : with two classes, the threshold as a probability.
    coef_names_, curves_, pairs_, radius_, alpha_, duality_gap_ : as for `RobustRegressor`.
    """

    def __init__(
        self,
        *,
        radius: Any = "auto",
        norm: Any = "linf",
        at_most: int | None = None,
        bounds: Any = None,
        toward: Any = None,
        schema: Any = None,
        curves: Any = False,
        pairs: Any = False,
        monotonic_cst: Any = None,
        threshold: float | str = 0.5,
        pos_label: Any = None,
        alpha: float | str | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        class_weight: Any = None,
    ) -> None:
        self.radius = radius
        self.norm = norm
        self.at_most = at_most
        self.bounds = bounds
        self.toward = toward
        self.schema = schema
        self.curves = curves
        self.pairs = pairs
        self.monotonic_cst = monotonic_cst
        self.threshold = threshold
        self.pos_label = pos_label
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.class_weight = class_weight

    def _fit(self, training: Training) -> Self:
        def share(position: int) -> float:
            totals = self._weighted(training).class_totals  # as the probabilities count them
            return totals[position] / totals.sum()

        task = task_of(training.classes).deciding(self.threshold, self.pos_label, share)
        return self._adopt(replace(self._fitted(training), task=task))

    def _weighted(self, training: Training) -> Training:
        return with_class_weights(training, self.class_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.monotonic_cst is None
        return tags
