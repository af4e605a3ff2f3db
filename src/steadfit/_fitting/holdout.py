"""A private fit on most units, and its scores on the others."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any

import numpy as np
from scipy import sparse

from steadfit._model.inference import Holdout, HoldoutScore
from steadfit._model.model import Model, per_class
from steadfit._model.task import Classes, Task
from steadfit._rows import Batch, Dataset
from steadfit._solvers.private.holdout import Scorer, score_losses
from steadfit._solvers.private.worth import Ranking, saving_of_amounts, saving_of_classes
from steadfit._types import Floats
from steadfit.privacy.accounting import Budget
from steadfit.privacy.domain import Domain
from steadfit.privacy.holdout import Split
from steadfit.privacy.mechanisms import Mechanisms

# As shares of the target's range: the least error that is worth measuring, and the most that one
# counts for. Units beyond the widest cap on offer would not pull the choice of a cap upward.
LEAST_ERROR, MOST_ERROR = 2.0**-11, 1.75
# The roots of a log loss that is never capped, and of one that is hardly ever seen.
ROOT_LOG_LOSSES = 1.0, 4.0


def with_holdout(
    fit: Callable[..., tuple[Model, dict[str, Any]]],
    domain: Domain,
    share: float,
    rows: Dataset[Batch],
    mechanisms: Mechanisms,
) -> tuple[Model, dict[str, Any]]:
    """No unit is on both sides, so each side may spend the whole budget."""
    second = mechanisms.for_other_units()
    split = Split(rows, domain, share, second)
    model, disclosed = fit(split.training(), mechanisms, n_units=split.n_training)
    named = _measured(model.task, model, domain, split, second.budget)
    calibration = named.pop("calibration", ())
    holdout = Holdout(
        n_units=split.n_aside,
        scores={name: HoldoutScore(*map(float, interval)) for name, interval in named.items()},
        calibration=calibration,
        releases=second.budget.releases,
    )
    return replace(model, holdout=holdout), disclosed


@singledispatch
def _measured(
    task: Task, model: Model, domain: Domain, split: Split, budget: Budget
) -> dict[str, Any]:
    assert domain.target_bounds is not None
    span = float(np.ptp(domain.target_bounds)) or 1.0
    losses = split.losses(partial(_errors, model, domain.target_bounds, MOST_ERROR * span))
    scorer = Scorer.of(losses, budget, split.n_aside)
    saving = saving_of_amounts(scorer, domain.target_bounds, LEAST_ERROR * span)
    mse, mae = score_losses(scorer, (LEAST_ERROR * span, span), mistakes=False)
    return {"mse": mse, "rmse": np.sqrt(mse), "mae": mae, "gain": saving.gain(mse)}


@_measured.register
def _(task: Classes, model: Model, domain: Domain, split: Split, budget: Budget) -> dict[str, Any]:
    """Accuracy comes last, since on a rare outcome a useless model has the best."""
    scorer = Scorer.of(split.losses(partial(_mistakes, model)), budget, split.n_aside)
    if len(task.labels) == 2:
        ranking = Ranking.of(scorer)
        log_loss, wrong = score_losses(scorer, ROOT_LOG_LOSSES, mistakes=True)
        worth: dict[str, Any] = {"auc": ranking.auc(), "calibration_slope": ranking.slope()}
        worth |= {"gain": ranking.gain(), "calibration": ranking.calibration()}
    else:
        saving = saving_of_classes(scorer, len(task.labels), ROOT_LOG_LOSSES[0] / 2)
        log_loss, wrong = score_losses(scorer, ROOT_LOG_LOSSES, mistakes=True)
        worth = {"gain": saving.gain(log_loss)}
    return worth | {"log_loss": log_loss, "accuracy": (1 - wrong[0], 1 - wrong[2], 1 - wrong[1])}


def _errors(model: Model, bounds: tuple[float, float], most: float, batch: Batch) -> Floats:
    room = np.minimum(batch.y - bounds[0], bounds[1] - batch.y).clip(0)
    said = _scores(model, batch)[:, 0]
    errors, y = np.fmin(np.abs(batch.y - said), most), batch.y.clip(said - most, said + most)
    return np.column_stack([np.ones(len(batch)), errors * errors, errors, room, y, said])


def _mistakes(model: Model, batch: Batch) -> Floats:
    scores, labels = _scores(model, batch), batch.y.astype(np.int64)
    wrong = model.task.predict(scores, model.loss.link) != labels
    scores = per_class(scores, axis=1)
    log_loss = np.logaddexp.reduce(scores - np.take_along_axis(scores, labels[:, None], 1), axis=1)
    return np.column_stack([np.ones(len(batch)), log_loss, wrong, labels, scores[:, -1]])


def _scores(model: Model, batch: Batch) -> Floats:
    """As `Model.scores`, but a column at a time, since BLAS may round a row by its place."""
    cells = model.encoding.without_indicators(batch.X)
    scores = np.tile(model.intercept, (len(batch), 1))
    cells = sparse.csc_array(cells) if sparse.issparse(cells) else cells
    lines, *others = model.lines, *model.terms[1:]
    for at in np.flatnonzero(lines.weights.any(axis=0)):
        line = lines.only(np.array([at]))
        own = line.own(cells)
        scores += line.clipped(np.where(np.isfinite(own), own, line.fill)) * line.weights.T
    for term in others:
        scores += term.score(cells)
    return scores
