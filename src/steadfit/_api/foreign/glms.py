"""The results of statsmodels, and the estimators of glum."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from steadfit._api.foreign import formulas
from steadfit._api.foreign.original import Original
from steadfit._api.foreign.predictor import Mapped
from steadfit._api.foreign.preprocessing import CODED, Labels, Transformed
from steadfit._api.foreign.steps import refusal
from steadfit._data.inputs import Frame
from steadfit._losses import Loss, Squared, class_loss, family_loss
from steadfit._losses.regression import SquaredAfterLog
from steadfit._model.task import Amounts, Classes, Task, TwoClasses
from steadfit._types import Floats, Matrix
from steadfit.exceptions import InputError

STRAIGHT = "OLS", "WLS", "GLS", "RLM", "QuantReg"
POWERS = {"Poisson": 1, "Gamma": 2}


class _GLM(Original):
    spec: Any = None  # of its formula
    link: str
    family: str
    power: float | None = None
    chance: Any = None  # the inverse of a binomial link

    def meaning(self, coef: Floats) -> tuple[Loss, Task]:
        labels = np.arange(2)
        if self.has_exposure and self.link != "Log":
            raise refusal(self.head, "it has an offset, but no log link to make an exposure of it")
        if self.family == "Binomial" and self.link == "Logit":
            return class_loss(2), TwoClasses(labels)
        if self.family == "Binomial" and self.link in ("Probit", "CLogLog", "Cloglog", "LogLog"):
            return class_loss(2), Mapped.of(labels, self.chance)
        if self.link == "Log":
            power = POWERS.get(self.family, self.power or 0)
            return family_loss(float(power)) if 1 <= power <= 2 else SquaredAfterLog(), Amounts()
        if self.link != "Identity":
            raise refusal(self.head, f"its link is {self.link}; fit it with a log link")
        return Squared(), Amounts()

    def outputs(self, inputs: Frame | Matrix, task: Task) -> dict[str, Any]:
        means = self.means(inputs)
        if not isinstance(task, Classes):
            return {"predictions": means}
        chances = np.column_stack([1 - means, means])
        return {"predictions": means > 0.5, "probabilities": chances, "chances": means}

    def means(self, inputs: Frame | Matrix) -> Floats:
        table = self.table(inputs)
        for step in self.transformers:
            table = step.transform(table)
        return np.asarray(self.head.predict(self._given(table)), np.float64)

    def accepted(self, row: Frame | Matrix) -> Floats | None:
        """A formula may code an empty cell, and the model then drop its row."""
        found = super().accepted(row)
        if found is None or self.spec is None:
            return found
        try:
            means = self.means(row)
        except ValueError:
            return None
        return found if len(means) == len(found) and not np.isnan(means).any() else None

    def made(self, labels: Labels) -> Transformed:
        if self.spec is None:
            return super().made(labels)
        return formulas.read(self.spec, self.names, labels, self.head)

    def features(self, inputs: Frame | Matrix) -> Floats:
        if self.spec is None:
            return super().features(inputs)
        return formulas.design(self.spec, self._given(self.table(inputs)))

    def _given(self, table: Any) -> Any:
        if self.spec is None:
            return table
        return nw.from_native(table).to_pandas().reset_index(drop=True)

    def _take_formula(self, spec: Any, inputs: Frame | Matrix) -> None:
        if not isinstance(inputs, Frame) or self.transformers:
            raise InputError("The model has a formula, so X must be a data frame with its columns.")
        self.spec, self.names, self.width = spec, list(inputs.names), inputs.shape[1]


class Statsmodels(_GLM):
    """X may have the column of ones or not."""

    def __init__(self, model: Any, inputs: Frame | Matrix) -> None:
        super().__init__(model, inputs)
        fitted: Any = getattr(model, "model", None)
        if not hasattr(model, "params"):
            raise refusal(model, "it is not fitted; pass what its fit() returns")
        kind, family = type(fitted).__name__, getattr(fitted, "family", None)
        if kind in STRAIGHT:
            self.family, self.link = "Gaussian", "Identity"
        elif kind == "Poisson":
            self.family, self.link = kind, "Log"
        elif kind in ("Logit", "Probit"):
            self.family, self.link, self.chance = "Binomial", kind, fitted.cdf
        elif kind in ("GLM", "GEE") and family:
            self.family, self.link = type(family).__name__, type(family.link).__name__
            self.power, self.chance = getattr(family, "var_power", None), family.link.inverse
        else:
            raise refusal(fitted, "of statsmodels, OLS, Logit, Probit, Poisson and GLM are read")
        offsets = getattr(fitted, "offset", None), getattr(fitted, "exposure", None)
        self.has_exposure = any(each is not None and np.any(each) for each in offsets)
        self.params = np.asarray(model.params, np.float64)
        self.ones = fitted.data.const_idx  # or None
        if self.ones is not None and fitted.exog is not None and fitted.exog[0, self.ones] != 1:
            self.ones = None  # a column that only happened to be constant
        if hasattr(fitted, "formula"):  # the name changed in statsmodels 0.15
            spec = getattr(fitted.data, "model_spec", None) or fitted.data.design_info
            self._take_formula(spec, inputs)
        elif isinstance(inputs, Frame) and hasattr(fitted.data.orig_exog, "columns"):
            self.names = [name for at, name in enumerate(fitted.exog_names) if at != self.ones]
            self.width = len(self.names)
        elif self.width not in (len(self.params), len(self.params) - (self.ones is not None)):
            raise InputError(f"X has {self.width} columns, but the model {len(self.params)}.")

    def weights(self) -> tuple[Floats, Floats]:
        if self.spec is not None or self.ones is None:
            return self.params[None], np.zeros(1)
        return np.delete(self.params, self.ones)[None], self.params[[self.ones]]

    def made(self, labels: Labels) -> Transformed:
        return super().made(labels).take(self._varying)

    def features(self, inputs: Frame | Matrix) -> Floats:
        return super().features(inputs)[:, self._varying]

    @property
    def _varying(self) -> Any:
        if self.spec is None and self.width == len(self.params):
            return np.arange(self.width) != self.ones
        return slice(None)

    def means(self, inputs: Frame | Matrix) -> Floats:
        if self.spec is not None:
            with formulas.refusals():
                return super().means(inputs)
        table = self.features(inputs)
        return self.head.predict(table if self.ones is None else np.insert(table, self.ones, 1, 1))


class Glum(_GLM):
    """Without a formula, its features are its numbers and then all that its categories add."""

    def __init__(self, model: Any, inputs: Frame | Matrix) -> None:
        super().__init__(model, inputs)
        family, link = self.head.family_instance, self.head.link_instance
        self.family = type(family).__name__.removesuffix("Distribution")
        self.link, self.chance = type(link).__name__.removesuffix("Link"), link.inverse
        self.power, self.levels = getattr(family, "power", None), dict[str, Any]()
        if hasattr(self.head, "X_model_spec_"):
            self._take_formula(self.head.X_model_spec_, inputs)
        elif not self.transformers and isinstance(inputs, Frame):
            self.levels = getattr(self.head, "categorical_levels_", {})
            if None not in self.head.term_names_:  # or it was fitted on an array
                self.names = list(dict.fromkeys(self.head.term_names_))
                self.width = len(self.names)

    def weights(self) -> tuple[Floats, Floats]:
        coef = self.head.coef_
        if self.levels:
            coef = np.append(coef[[name not in self.levels for name in self.head.term_names_]], 1)
        return coef[None], np.full(1, self.head.intercept_, np.float64)

    def made(self, labels: Labels) -> Transformed:
        if not self.levels:
            return super().made(labels)
        labels.known.update({self.names.index(n): list(each) for n, each in self.levels.items()})
        numbers = [at for at in range(self.width) if at not in labels.known]
        return Transformed.of(np.array([*numbers, CODED]))

    def features(self, inputs: Frame | Matrix) -> Floats:
        if not self.levels:
            return super().features(inputs)
        table = nw.from_native(self.table(inputs))
        numbers = [name for name in self.names if name not in self.levels]
        cells = [table[name].cast(nw.Float64).to_numpy() for name in numbers]
        rest = table.with_columns(nw.lit(0.0).alias(name) for name in numbers).to_native()
        return np.column_stack([*cells, self.head.linear_predictor(rest) - self.head.intercept_])
