"""The losses of many models in one pass over the rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit._certify.worst_case import WorstCase
from steadfit._model.model import Model
from steadfit._rows import Batch, Dataset
from steadfit._terms import Levels
from steadfit._types import Floats


def total_losses(rows: Dataset[Batch], models: Sequence[Model]) -> tuple[Floats, Floats]:
    """The weighted sum of each model's loss: clean, and under its threat.

    With more than two classes, each rival gets its own worst attack, which gives an upper bound.
    """
    if any(model.curves or model.pairs or not model.threat.is_ball for model in models):
        sums = rows.sum(lambda batch: np.array([_losses(model, batch) for model in models]))
        return sums[:, 0], sums[:, 1]
    # Every row has the same shift, so all models are scored by one product.
    loss, shifts = models[0].loss, np.array([_shifts(model) for model in models])
    stacked = np.concatenate([model.coefficients for model in models]).T
    intercepts, encoding = np.array([model.intercept for model in models]), models[0].encoding
    fill = np.zeros(encoding.width)
    for term in models[0].terms:
        if isinstance(term, Levels):
            fill[encoding.places == term.inputs[0]] = term.fill

    def measure(block: Batch) -> tuple[Floats, Floats]:
        X = encoding.with_indicators(block.X, fill)
        scores = loss.squeeze((X @ stacked).reshape(-1, *intercepts.shape) + intercepts)
        y = block.y[:, None]
        if block.offset is not None:
            scores = scores + block.offset[:, None]
        if loss.n_scores == 1:
            attacked = loss.worse_end(y, scores - shifts, scores + shifts)
        else:
            attacked = scores + shifts[:, block.y.astype(np.int64)].swapaxes(0, 1)
        weight = block.weight * loss.exposure_weight(block.offset)
        return weight @ loss.value(y, scores), weight @ loss.value(y, attacked)

    return rows.sum(measure)


def _losses(model: Model, batch: Batch) -> tuple[Any, Any]:
    if not len(batch):
        return 0.0, 0.0
    loss, case = model.loss, WorstCase(model, model.threat, batch.X, batch.X, batch.offset)
    if loss.n_scores == 1:
        attacked = loss.worse_end(batch.y, *map(loss.squeeze, case.score_bounds()))
    else:
        attacked = case.scores.copy()
        for margins in case.margins(batch.y):
            attacked[margins.rows, margins.rival] += margins.fall
    clean = loss.value(batch.y, loss.squeeze(case.scores))
    weight = batch.weight * loss.exposure_weight(batch.offset)
    return weight @ clean, weight @ loss.value(batch.y, attacked)


def _shifts(model: Model) -> float | list[list[float]]:
    """The most that the score can move or, with several, that each can gain on each other."""
    ball = replace(model.threat, indicator_radii={}).ball(model.encoding.places)
    shift, coef = ball.max_shift, model.coefficients
    return shift(coef[0]) if len(coef) == 1 else [[shift(a - b) for a in coef] for b in coef]
