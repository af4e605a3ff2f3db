"""How to ask a model of trees about some rows."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from scipy.special import softmax

from steadfit._api.foreign.original import REFUSALS, Original
from steadfit._api.foreign.steps import BOOSTERS
from steadfit._api.foreign.trees import libraries
from steadfit._data.inputs import Frame
from steadfit._model.task import Classes, Task
from steadfit._names import lacking, locate
from steadfit._types import Floats, Matrix
from steadfit.exceptions import InputError


class TreeOriginal(Original):
    form = "its trees, as we read them"

    def __init__(self, model: Any, inputs: Frame | Matrix) -> None:
        super().__init__(model, inputs)
        self.family = libraries.family_of(self.head)
        self.is_native = not hasattr(self.head, "fit")  # a Booster, and not its estimator
        if not self.transformers and self.family in BOOSTERS:
            given = inputs.names if isinstance(inputs, Frame) else []
            self.width, self.names = columns_of(self.head, given)
        if self.width != (found := len(self.names) or inputs.shape[1]):
            raise InputError(
                f"X has {found} columns, but the model reads {self.width}, by position. Pass the "
                "columns that it was fitted on, in the same order."
            )
        if self.names and isinstance(inputs, Frame) and not self.transformers:
            places = zip(self.names, locate(self.names, inputs.names), strict=True)
            if absent := [name for name, at in places if at is None]:
                raise InputError(f"The table {lacking(absent, self.names, inputs.names)}")
        self.ensemble = libraries.ensemble_of(
            self.head, self.transformers, self._transformed(inputs)
        )

    def features(self, inputs: Frame | Matrix) -> Floats:
        """What the trees split, with each category as its code."""
        return self._numbers(self._transformed(inputs))

    def accepted(self, row: Frame | Matrix) -> Floats | None:
        try:
            self.model.predict(self._given(row))
            return self.features(row)
        except REFUSALS:
            return None

    def outputs(self, inputs: Frame | Matrix, task: Task) -> dict[str, Any]:
        table = self._given(inputs)
        said = self.model.predict(table)
        if not isinstance(task, Classes):
            return {"predictions": said}
        if self.is_native:
            if len(task.labels) > 2 and said.ndim == 1:  # XGBoost's multi:softmax
                said = softmax(self.model.predict(table, output_margin=True), axis=1)
            chances = np.column_stack([1 - said, said]) if said.ndim == 1 else said
            return {"predictions": chances.argmax(axis=1), "probabilities": chances}
        chances = self.model.predict_proba(table)
        if task.log_odds:
            return {"predictions": said, "probabilities": chances}
        return {"predictions": said, "scores": chances[:, 1:] if len(task.labels) == 2 else chances}

    def _transformed(self, inputs: Frame | Matrix) -> Any:
        table = self.table(inputs)
        for step in self.transformers:
            table = step.transform(table)
        return table

    def _given(self, inputs: Frame | Matrix) -> Any:
        """The table as the whole model takes it. A booster codes no categories but pandas'."""
        table = self.table(inputs)
        if not self.transformers and self.family in BOOSTERS:
            if isinstance(inputs, Frame) and not inputs.data.implementation.is_pandas_like():
                table = self._numbers(table)
            if self.is_native and self.family == "xgboost":
                return libraries.xgboost_matrix(self.head, table)
        return table

    def _numbers(self, table: Any) -> Floats:
        frame, levels = nw.from_native(table, pass_through=True), self.ensemble.levels
        if isinstance(frame, nw.DataFrame):
            for at, (name, dtype) in enumerate(frame.schema.items()):
                if at not in levels and dtype in (nw.String, nw.Categorical, nw.Enum):
                    raise ValueError(f"it has no codes for the labels in {name!r}.")
            columns = [
                each.to_numpy() if at in levels else each.cast(nw.Float64).to_numpy()
                for at, each in enumerate(frame.iter_columns())
            ]
        else:
            dense = table.toarray() if sparse.issparse(table) else np.asarray(table)
            if not levels:
                return dense.astype(np.float64)
            columns = list(dense.T)
        for at, labels in levels.items():
            codes = {label: code for code, label in enumerate(labels)}
            columns[at] = np.array([codes.get(cell, np.nan) for cell in columns[at].tolist()])
        return np.column_stack(columns).astype(np.float64)


def columns_of(head: Any, given: list[str]) -> tuple[int, list[str]]:
    """How many columns a booster reads, and their names, given those of a table."""
    booster = libraries.booster_of(head)
    is_xgboost = libraries.family_of(head) == "xgboost"
    width = booster.num_features() if is_xgboost else booster.num_feature()
    if not (given and libraries.has_names(booster)):
        return width, given
    if is_xgboost:
        return width, list(booster.feature_names)
    spelt = {name.replace(" ", "_"): name for name in given}  # as LightGBM stores a space
    return width, [
        name if name in given else spelt.get(name, name) for name in booster.feature_name()
    ]
