"""Someone else's fitted model, and how to ask it about some rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy import sparse

from steadfit._api.foreign import predictor
from steadfit._api.foreign.preprocessing import Labels, Transformed, transformed
from steadfit._api.foreign.steps import WRAPPERS, steps_of
from steadfit._data.inputs import Frame
from steadfit._estimators.base import LinearEstimator
from steadfit._estimators.internal import model_of
from steadfit._losses import Loss
from steadfit._model.task import Classes, Task
from steadfit._names import lacking, locate
from steadfit._notes import collecting
from steadfit._types import Floats, Matrix
from steadfit.exceptions import InputError

# How scikit-learn refuses a cell.
REFUSALS = ValueError, TypeError


@contextmanager
def asking(rows: str) -> Iterator[None]:
    """Its warnings are of column names, which we match ourselves, or of cells that we made up."""
    with catch_warnings(action="ignore"), collecting(), np.errstate(all="ignore"):
        try:
            yield
        except InputError:
            raise
        except REFUSALS as error:
            raise InputError(f"The model itself cannot predict {rows}: {error}") from None


class Original:
    """A fitted model in its parts, and the names of the columns that it reads."""

    form = "a sum of one part for each column"
    has_exposure = False

    def __init__(self, model: Any, inputs: Frame | Matrix) -> None:
        self.transformers = steps_of(model) or [model]
        self.wrappers: list[Any] = []
        while isinstance(self.transformers[-1], WRAPPERS):
            self.wrappers.insert(0, self.transformers.pop())
        first, self.head, self.model = self.transformers[0], self.transformers.pop(), model
        self.own = model_of(self.head) if isinstance(self.head, LinearEstimator) else None
        self.width = first.n_features_in_ if hasattr(first, "n_features_in_") else inputs.shape[1]
        given = inputs.names if isinstance(inputs, Frame) else ()
        self.names = list(getattr(first, "feature_names_in_", given)) if given else []

    def weights(self) -> tuple[Floats, Floats]:
        """Of the features, as scores × features; and the intercepts."""
        return predictor.weights_of(self.head)

    def made(self, labels: Labels) -> Transformed:
        """What each feature is made of."""
        return transformed(Transformed.of(np.arange(self.width)), self.transformers, labels)

    def meaning(self, coef: Floats) -> tuple[Loss, Task]:
        if self.own:
            return self.own.loss, self.own.task
        return predictor.loss_of(self.head), predictor.task_of(self.head, coef)

    def table(self, inputs: Frame | Matrix) -> Any:
        """The inputs under the names, and in the order, that the model was fitted on."""
        if not isinstance(inputs, Frame):
            if not sparse.issparse(inputs):
                return inputs
            # Unlike an array, a matrix narrows its indices to the 32 bits that libsvm wants.
            return sparse.csr_matrix((inputs.data, inputs.indices, inputs.indptr), inputs.shape)
        found = zip(self.names, locate(self.names, inputs.names), strict=True)
        labels = {inputs.data.columns[at]: name for name, at in found if at is not None}
        if not labels:
            raise InputError(f"The table {lacking(self.names, self.names, inputs.names)}")
        return inputs.data[:, list(labels)].rename(labels).to_native()

    def outputs(self, inputs: Frame | Matrix, task: Task) -> dict[str, Any]:
        """All that a certificate speaks of, as the whole model gives it."""
        table = self.table(inputs)
        found = {"predictions": self.model.predict(table)}
        if isinstance(task, Classes):
            if hasattr(self.model, "decision_function"):
                found["scores"] = self.model.decision_function(table)
            if isinstance(task, predictor.Mapped):
                found["chances"] = self.model.predict_proba(table)[:, 1]
            if task.log_odds:
                found["probabilities"] = self.model.predict_proba(table)
        return found

    def features(self, inputs: Frame | Matrix) -> Floats:
        """What the predictor multiplies by its weights."""
        table = self.table(inputs)
        for step in self.transformers:
            table = step.transform(table)
        found = np.asarray(table.toarray() if sparse.issparse(table) else table, np.float64)
        fill = self.own.lines.fill if self.own else None
        return found if fill is None else np.where(np.isnan(found), fill, found)

    def accepted(self, row: Frame | Matrix) -> Floats | None:
        """The features of a row, or None if the model refuses it."""
        try:
            features = self.features(row)
        except REFUSALS:
            return None
        return features if np.isfinite(features).all() else None
