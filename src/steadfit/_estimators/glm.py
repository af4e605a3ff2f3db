"""Private coefficients with standard errors."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from steadfit._data.pieces import Piece, as_pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts, Schema
from steadfit._data.series import as_array
from steadfit._estimators.base import LinearRegressor
from steadfit._estimators.private_base import PrivateEstimator, Spending
from steadfit._fitting.public_facts import Outcomes, PublicFacts, check_classes, stated_range
from steadfit._fitting.study import check_duration
from steadfit._losses import Gamma, Logistic, Poisson, Squared
from steadfit._model.model import Model
from steadfit._model.task import Chance
from steadfit._names import listed, locate
from steadfit._report.inference import Summary, check_level, estimates
from steadfit._types import Floats
from steadfit.exceptions import InputError

FAMILIES = {loss.name: loss for loss in (Squared(), Logistic(), Poisson(), Gamma())}
FAMILIES["hazard"] = Poisson()
# Each pass takes time in the square of this, and the noise on the Hessian grows with it.
MOST_COEFFICIENTS = 500
# Beyond this, some queries would ask for a share that is too small for the budget to count.
LARGEST_EPSILON = 1e20


class PrivateGLM(PrivateEstimator, LinearRegressor):
    """A generalised linear model with (epsilon, delta)-differential privacy and honest intervals.

    The coefficients are not shrunk. Their standard errors allow for sampling and for the privacy
    noise. They are robust (sandwich) errors, clustered by person if there are groups.

    Parameters
    ----------
    family : "gaussian", "binomial" (logit link), "poisson" or "gamma" (both with the log link),
        or "hazard": proportional hazards. Its y marks an event, as a binomial target does, and
        its exposure is the time until that event, or until the row was censored.
    exposure_bounds : (low, high) for the exposure, unless the schema has a column of its name.
    epsilon, delta, bounds, target_bounds, schema, where, ledger, label, random_state : as in
        `PrivateRegressor`. A binomial target is 0 and 1, or the schema's two categories,
        and needs no bounds.

    Attributes
    ----------
    coef_, intercept_ : in raw units. A category's reference level has no entry: it is the
        schema's first, or its `reference`.
    std_errors_ : the intercept's first. NaN marks a coefficient that is not estimable, as
        the intercept of a hazard model never is: it only centres the hazard ratios.
    privacy_ : as in `PrivateRegressor`.
    """

    def __init__(
        self,
        family: str = "gaussian",
        *,
        epsilon: float = 1.0,
        delta: float | None = None,
        bounds: Any = None,
        target_bounds: Any = None,
        exposure_bounds: Any = None,
        schema: Any = None,
        where: Any = None,
        ledger: Any = None,
        label: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.family = family
        self.epsilon = epsilon
        self.delta = delta
        self.bounds = bounds
        self.target_bounds = target_bounds
        self.exposure_bounds = exposure_bounds
        self.schema = schema
        self.where = where
        self.ledger = ledger
        self.label = label
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, exposure: Any = None, **unsupported: Any
    ) -> Self:
        """Spend (epsilon, delta). With `groups`, one group's rows are one unit.

        No cell causes an error or a warning. A row is left out if an input is empty or
        undeclared, if its target is not of the family, or if its exposure is not positive.
        Other cells are clipped to their bounds.
        """
        self._check_settings(**unsupported)
        return self._fit(as_pieces(X, y, group=groups, exposure=exposure, policy=PRIVATE))

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """The mean of each row's target. For the binomial family that is a probability.

        It stays within the target's bounds or, with an exposure, the rates that the bounds allow.
        A hazard model gives the hazard ratio against the average row or, with times as the
        exposure, the cumulative hazard H until then. The chance of no event by then is exp(-H).
        """
        return self._by_row(X, lambda case: case.means, exposure)

    @property
    def std_errors_(self) -> Floats:
        inference = self._as_model().inference
        assert inference is not None
        return np.array(inference.errors, np.float64)

    def conf_int(self, level: float = 0.95) -> Floats:
        """The low and the high end for each coefficient, with the intercept's first."""
        model = self._as_model()
        assert model.inference is not None
        return model.inference.intervals(estimates(model), check_level(level))

    def cov_params(self) -> Floats:
        """The covariances of the estimates, with the intercept first. They allow for the noise."""
        inference, errors = self._as_model().inference, self.std_errors_
        assert inference is not None
        return inference.correlation_matrix * np.outer(errors, errors)

    def summary(self, level: float = 0.95) -> Summary:
        """The table of coefficients. It prints as text, and shows itself in a notebook."""
        return Summary(self._as_model(), check_level(level))

    def __str__(self) -> str:
        return str(self.summary()) if hasattr(self, "coef_") else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        if hasattr(self, "coef_") and "text/html" in bundle:
            bundle["text/html"] = self.summary().as_html()
        return bundle

    def _adopt(self, model: Model) -> Self:
        super()._adopt(model)
        self.coef_, self.intercept_ = self.coef_.ravel(), float(model.intercept[0])
        return self

    def _outcomes(self, entry: ColumnFacts | None) -> Outcomes:
        if not isinstance(self.family, str) or self.family not in FAMILIES:
            raise InputError(
                f"family must be one of {listed(list(FAMILIES))}, not {self.family!r}."
            )
        loss, hazard = FAMILIES[self.family], self.family == "hazard"
        if loss.n_classes or hazard:
            if entry and not entry.categories and (entry.min, entry.max) != (0, 1):
                raise InputError(
                    f"A {self.family} target needs two categories in the schema, or min = 0 and "
                    'max = 1. For counts, use the "poisson" family.'
                )
            classes = entry.categories if entry and entry.categories else (0, 1)
            if len(check_classes(classes)) != 2:
                raise InputError(
                    f"A {self.family} target needs two categories in the schema. Merge some."
                )
            first = int(entry is not None and entry.reference == classes[1])
            task = Chance(np.array([classes[first], classes[1 - first]]))
            return Outcomes(loss, (0.0, 1.0) if hazard else None, task)
        if entry and entry.categories and self.target_bounds is None:
            raise InputError('The schema gives the target categories. Use the "binomial" family.')
        bounds = stated_range("target", self.target_bounds, entry)
        if loss.link.multiplies:
            _check_positive("target", bounds)
        return Outcomes(loss, bounds=bounds)

    def _facts(self, first: Piece, schema: Schema | None) -> PublicFacts:
        from steadfit._fitting.glm import GlmFacts  # loads numba

        name, entry, bounds = getattr(first.exposure, "name", None), None, None
        name = name if isinstance(name, str) else None
        if schema and name and (at := locate([name], list(schema.columns))[0]) is not None:
            columns = dict(schema.columns)
            entry = columns.pop(list(columns)[at])
            schema = replace(schema, columns=columns)
        facts = super()._facts(first, schema)
        if name and entry and entry.missing_codes:
            codes = {**facts.encoding.missing_codes, name: entry.missing_codes}
            facts = replace(facts, encoding=replace(facts.encoding, missing_codes=codes))
        if first.exposure is not None:
            if not facts.outcomes.loss.link.multiplies:
                raise InputError("An exposure needs the poisson, gamma or hazard family.")
            bounds = stated_range("exposure", self.exposure_bounds, entry)
            _check_positive("exposure", bounds)
            if self.family == "hazard" and as_array(first.exposure, PRIVATE).dtype.kind == "m":
                check_duration("The exposure", bounds[1])
        elif self.family == "hazard":
            raise InputError(
                "A hazard model needs each row's time until its event or censoring. Pass it as "
                "exposure (--exposure COL)."
            )
        elif self.exposure_bounds is not None:
            raise InputError("exposure_bounds are given, but no exposure. Pass it to fit.")
        hazard = self.family == "hazard"
        return GlmFacts(**vars(facts), exposure=name, exposure_bounds=bounds, hazard=hazard)

    def _plan(self, facts: PublicFacts) -> Spending:
        from steadfit._fitting.glm import GlmFacts, fit_glm

        assert isinstance(facts, GlmFacts)
        if self.delta == 0:
            raise InputError("A PrivateGLM adds Gaussian noise, which needs a delta above 0.")
        if self.epsilon > LARGEST_EPSILON:
            raise InputError(f"A PrivateGLM takes an epsilon of at most {LARGEST_EPSILON:g}.")
        if (size := 1 + facts.fitted.sum()) > MOST_COEFFICIENTS:
            raise InputError(
                f"A PrivateGLM takes up to {MOST_COEFFICIENTS} coefficients, not {size:,}. "
                "Drop columns or merge levels. To predict from many, use PrivateRegressor."
            )
        return partial(fit_glm, facts)


def _check_positive(what: str, bounds: tuple[float, float]) -> None:
    if bounds[0] < 0 or bounds[1] <= 0:
        raise InputError(
            f"The {what}'s bounds are {bounds[0]:g} to {bounds[1]:g}, but under a log link they "
            'must run upward from 0 or more. For negative targets, use the "gaussian" family.'
        )
