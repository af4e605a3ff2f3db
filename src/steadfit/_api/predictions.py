"""Predictions and their bounds, for a table in a file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from steadfit._api.roles import Roles
from steadfit._api.service import leading_terms
from steadfit._api.tables import labelled_pieces, open_for
from steadfit._certify.conformal import interval
from steadfit._certify.worst_case import WorstCase
from steadfit._estimators.internal import calibrate_on, model_of
from steadfit._io import ReadOptions
from steadfit._model.model import Model
from steadfit._model.status import statuses
from steadfit._model.task import Chance, Classes

COLUMNS = ["prediction", "lower", "upper"]


def predict_table(
    model: Model,
    data: str,
    reading: ReadOptions,
    *,
    coverage: float | None,
    probability: bool,
    exposure: str | float | None,
    reasons: int | None,
    status: bool,
) -> Iterator[pa.Table]:
    if coverage is not None:
        model.task.check_intervals("--coverage")
    if isinstance(exposure, float):
        roles = replace(Roles.of(model, labelled=False), exposure=None)
    else:
        roles = Roles.of(model, exposure=exposure, labelled=False)
    chances = {
        (f"probability{suffix}", f"lower{suffix}", f"upper{suffix}"): position
        for suffix, position in (model.task.reported() if probability else {}).items()
    }
    why = [f"reason_{rank + 1}" for rank in range(reasons or 0)]
    for batch in open_for(model, data, reading, roles):
        if not batch.num_rows:
            yield pa.table(
                {name: [] for name in chain(COLUMNS, *chances, why, ["status"] * status)}
            )
            continue
        piece = roles.piece(0, batch)
        exposures = piece.exposure if roles.exposure else exposure
        case = WorstCase.of(model, piece.X, exposure=exposures, flagged=status)
        columns = dict(zip(COLUMNS, _with_bounds(case, coverage), strict=True))
        for names, position in chances.items():
            chance = softmax(case.class_scores, axis=1)[:, position]
            bounds = case.probability_bounds(np.full(len(chance), position))
            columns.update(zip(names, (chance, *bounds), strict=True))
        if reasons:
            columns.update(zip(why, leading_terms(case, reasons), strict=True))
        if status:
            columns["status"] = statuses(model, case.cells)
        yield pa.table(columns)


def calibrate_on_table(
    estimator: Any, data: str, reading: ReadOptions, public: bool, **named: Any
) -> Any:
    model = model_of(estimator)
    model.task.check_intervals("calibrate")
    pieces = labelled_pieces(model, data, reading, Roles.of(model, **named))
    return calibrate_on(estimator, pieces, public)


def _with_bounds(case: WorstCase, coverage: float | None) -> tuple[Any, ...]:
    if isinstance(task := case.model.task, Classes) and not isinstance(task, Chance):
        return task.labels[case.predictions], *case.probability_bounds(case.predictions)
    if coverage is None:
        return case.means, *(bound[:, 0] for bound in case.bounds())
    return case.means, *interval(case, coverage)
