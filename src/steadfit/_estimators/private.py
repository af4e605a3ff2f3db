"""Estimators with differential privacy."""

import numbers
from functools import partial
from typing import Any, Self

from steadfit._data.pieces import as_pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts, Schema, stated_radii
from steadfit._estimators.base import LinearClassifier, LinearRegressor
from steadfit._estimators.private_base import PrivateEstimator, Spending
from steadfit._fitting.columns import curved_columns
from steadfit._fitting.directions import resolve_directions
from steadfit._fitting.parameters import check_number
from steadfit._fitting.public_facts import (
    NOT_FROM_THE_DATA,
    Outcomes,
    PublicFacts,
    check_classes,
    stated_range,
)
from steadfit._fitting.study import Payment
from steadfit._fitting.threats import is_chosen, resolve_threat
from steadfit._losses import Squared, class_loss
from steadfit._model.inference import HoldoutScore
from steadfit._model.task import task_of
from steadfit._threat import Threat
from steadfit.exceptions import InputError


class PrivatePredictor(PrivateEstimator):
    solver: Any
    radius: Any
    norm: Any
    l1: float
    holdout: float
    at_most: int | None = None
    curves: Any = False
    monotonic_cst: Any = None
    threshold: Any = 0.5
    pos_label: Any = None

    def fit(self, X: Any, y: Any, groups: Any = None, **unsupported: Any) -> Self:
        """Spend (epsilon, delta) on a model. With `groups`, one group's rows are one unit.

        Nothing that happens here, errors and warnings included, depends on a cell's value
        other than through noise: cells out of bounds are clipped, empty ones are filled, and
        a row with no usable target contributes nothing.
        """
        self._check_settings(**unsupported)
        return self._fit(as_pieces(X, y, group=groups, policy=PRIVATE))

    @property
    def holdout_scores_(self) -> dict[str, HoldoutScore]:
        """Scores on the units that `holdout` set aside, with 95% intervals, fit for release."""
        if (holdout := self._as_model().holdout) is None:
            raise AttributeError("holdout_scores_ needs an unedited fit with a holdout above 0.")
        return dict(holdout.scores)

    def _check_settings(self, **unsupported: Any) -> tuple[Schema | None, Payment]:
        from steadfit._solvers.private import resolve_solver  # loads numba, as only a fit should

        checked = super()._check_settings(**unsupported)
        resolve_solver(self.solver)
        check_number("l1", self.l1)
        if check_number("holdout", self.holdout) >= 1:
            raise InputError("holdout is the share of units to set aside: below 1, such as 0.2.")
        if self.holdout and self.delta == 0:
            raise InputError("A holdout's scores get Gaussian noise, which needs a delta above 0.")
        return checked

    def _plan(self, facts: PublicFacts) -> Spending:
        from steadfit._fitting.holdout import with_holdout
        from steadfit._fitting.private import PrivatePlan
        from steadfit._solvers.private import resolve_solver

        solver, threat = resolve_solver(self.solver), self._threat(facts)
        curved, width = curved_columns(self.curves, facts.encoding), facts.encoding.width
        solver.check(self._largest_delta, threat=threat, n_columns=width, curved=curved)
        decide = partial(facts.outcomes.task.deciding, self.threshold, self.pos_label)
        decide(lambda position: 0.5)
        about = facts.schema, facts.encoding, facts.outcomes.task, self.pos_label, facts.names
        directions = resolve_directions(self.monotonic_cst, *about)
        fit = PrivatePlan(facts, solver, threat, float(self.l1), curved, directions, decide).spend
        return partial(with_holdout, fit, facts.domain, self.holdout) if self.holdout else fit

    def _threat(self, facts: PublicFacts) -> Threat:
        radius = self.radius
        if is_chosen(radius):
            raise InputError(
                f"radius={radius!r} would be read off the private rows. "
                "Give a number, words such as '2%', one per column, or a dict by column name."
            )
        if facts.schema is not None and isinstance(radius, numbers.Real) and radius == 0:
            radius = stated_radii(facts.schema, facts.target_name)
        threat = resolve_threat(radius, self.norm, facts.encoding, self.at_most, facts.limits)
        facts.check_storable(threat)
        return threat


class PrivateRegressor(PrivatePredictor, LinearRegressor):
    """Regression with (epsilon, delta)-differential privacy.

    Replacing one unit (a row, or all the rows of one group) by any other hardly changes the
    law of anything on the fitted estimator. The number of units and all parameters are public.

    The coefficients are shrunk, so as to predict well. To estimate effects, use `PrivateGLM`.

    Parameters
    ----------
    epsilon, delta : the guarantee. `delta=None` means min(1e-6, 1 / (10 · units)).
    bounds : (low, high), each a number or one per column, or a dict of such pairs by column.
        Public knowledge; generous is fine.
    target_bounds : (low, high) for y.
    schema : a `Schema` or its path, in place of both bounds. Needed for text columns.
    solver : "auto", "greedy", "dense", a `GreedyCoordinateDescent` or a `GradientDescent`.
    radius, norm, at_most : a threat to be robust to as well, as in `RobustRegressor`. It costs no
        privacy. Training uses fixed radii that stand in for words; certificates use the words.
    curves : True, or a list of columns, to let numeric columns bend as far as the budget allows.
    monotonic_cst : each column's direction, as in `RobustRegressor`. It costs no privacy.
    l1 : the weight of a penalty on the sum of the coefficients' sizes.
    holdout : the share of the units to leave out of the fit and score it on, for no more epsilon.
    where : a subgroup, such as {"sex": "F", "age": (65, None)}, whose size stays private. With
        a schema, a column that has one value in it is no input.
    label : what the ledger and the statement call this release.
    ledger : a `Ledger` or its path. The fit is debited there before it draws any noise.
    random_state : a seed, for tests only. A seeded fit is marked as not for release.

    Attributes
    ----------
    coef_, intercept_ : in raw units, applied after each input is clipped to `input_range_`.
    input_range_ : two rows, the low and the high clip of each coefficient's column.
    curves_ : the knots and values of each column that got a curve.
    privacy_ : `epsilon`, `delta`, `rho`, the `releases` made, and whether it is `for_release`.
    holdout_scores_ : by name, a score's `estimate` and the `low` and `high` of its 95% interval.
    """

    def __init__(
        self,
        *,
        epsilon: float = 1.0,
        delta: float | None = None,
        bounds: Any = None,
        target_bounds: Any = None,
        schema: Any = None,
        solver: Any = "auto",
        radius: Any = 0.0,
        norm: Any = "linf",
        at_most: int | None = None,
        curves: Any = False,
        monotonic_cst: Any = None,
        l1: float = 0.0,
        holdout: float = 0.0,
        where: Any = None,
        ledger: Any = None,
        label: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.bounds = bounds
        self.target_bounds = target_bounds
        self.schema = schema
        self.solver = solver
        self.radius = radius
        self.norm = norm
        self.at_most = at_most
        self.curves = curves
        self.monotonic_cst = monotonic_cst
        self.l1 = l1
        self.holdout = holdout
        self.where = where
        self.ledger = ledger
        self.label = label
        self.random_state = random_state

    def _outcomes(self, entry: ColumnFacts | None) -> Outcomes:
        return Outcomes(Squared(), bounds=stated_range("target", self.target_bounds, entry))


class PrivateClassifier(PrivatePredictor, LinearClassifier):
    """Logistic regression with (epsilon, delta)-differential privacy.

    As `PrivateRegressor`, with `classes` in place of `target_bounds`: the labels that y can
    take, as public knowledge. A row of any other class contributes nothing.

    With two classes, `predict` says `pos_label` when its probability is above `threshold`. For
    "balanced", a small part of the budget measures that class's share.
    """

    def __init__(
        self,
        *,
        epsilon: float = 1.0,
        delta: float | None = None,
        bounds: Any = None,
        classes: Any = None,
        threshold: Any = 0.5,
        pos_label: Any = None,
        schema: Any = None,
        solver: Any = "auto",
        radius: Any = 0.0,
        norm: Any = "linf",
        at_most: int | None = None,
        curves: Any = False,
        monotonic_cst: Any = None,
        l1: float = 0.0,
        holdout: float = 0.0,
        where: Any = None,
        ledger: Any = None,
        label: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.bounds = bounds
        self.classes = classes
        self.threshold = threshold
        self.pos_label = pos_label
        self.schema = schema
        self.solver = solver
        self.radius = radius
        self.norm = norm
        self.at_most = at_most
        self.curves = curves
        self.monotonic_cst = monotonic_cst
        self.l1 = l1
        self.holdout = holdout
        self.where = where
        self.ledger = ledger
        self.label = label
        self.random_state = random_state

    def _outcomes(self, entry: ColumnFacts | None) -> Outcomes:
        classes = entry.categories if self.classes is None and entry else self.classes
        if classes is None:
            raise InputError(
                "A private classifier needs its classes: pass classes=[...], or give the target "
                f"categories in the schema. {NOT_FROM_THE_DATA}"
            )
        classes = check_classes(classes)
        return Outcomes(class_loss(len(classes)), task=task_of(classes))
