"""Predictions and their bounds, for a table in a file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from steadfit._api.roles import Roles
from steadfit._api.tables import labelled_pieces, open_for
from steadfit._certify.conformal import interval
from steadfit._certify.worst_case import WorstCase
from steadfit._io import ReadOptions
from steadfit._model.model import Model
from steadfit._model.task import Chance, Classes, TwoClasses
from steadfit.exceptions import InputError

COLUMNS = ["prediction", "lower", "upper"]


def predict_table(
    model: Model,
    data: str,
    reading: ReadOptions,
    *,
    coverage: float | None,
    probability: bool,
    exposure: str | float | None,
) -> Iterator[pa.Table]:
    if coverage is not None and model.loss.n_classes:
        raise InputError("--coverage is for regression. Leave it out for a classifier.")
    if isinstance(exposure, float):
        roles = replace(Roles.of(model, labelled=False), exposure=None)
    else:
        roles = Roles.of(model, exposure=exposure, labelled=False)
    chances = _probability_columns(model) if probability else {}
    for batch in open_for(model, data, reading, roles):
        if not batch.num_rows:
            yield pa.table(
                {
                    name: []
                    for name in dict.fromkeys(
                        [*COLUMNS, *(name for names in chances for name in names)]
                    )
                }
            )
            continue
        piece = roles.piece(0, batch)
        case = WorstCase.of(model, piece.X, exposure=piece.exposure if roles.exposure else exposure)
        columns = dict(zip(COLUMNS, _with_bounds(case, coverage), strict=True))
        for names, position in chances.items():
            chance = softmax(case.class_scores, axis=1)[:, position]
            bounds = case.probability_bounds(np.full(len(chance), position))
            columns.update(zip(names, (chance, *bounds), strict=True))
        yield pa.table(columns)


def calibrate_on_table(
    estimator: Any, data: str, reading: ReadOptions, public: bool, **named: Any
) -> Any:
    model = estimator._as_model()
    if model.loss.n_classes:
        raise InputError("Intervals are for regression. For a classifier, use certify.")
    pieces = labelled_pieces(model, data, reading, Roles.of(model, **named))
    return estimator._calibrate(pieces, public)


def _probability_columns(model: Model) -> dict[tuple[str, ...], int]:
    """The names of a probability and its bounds, with the position of their class."""
    names, task = ("probability", "lower", "upper"), model.task
    if not isinstance(task, Classes):
        raise InputError("--probability is for a classifier. Leave it out for a regression.")
    if isinstance(task, TwoClasses):
        return {names: task.positive}
    labels = enumerate(task.names)
    return {tuple(f"{name}_{label}" for name in names): at for at, label in labels}


def _with_bounds(case: WorstCase, coverage: float | None) -> tuple[Any, ...]:
    if isinstance(task := case.model.task, Classes) and not isinstance(task, Chance):
        return task.labels[case.predictions], *case.probability_bounds(case.predictions)
    if coverage is None:
        return case.means, *(bound[:, 0] for bound in case.bounds())
    return case.means, *interval(case, coverage)
