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
from steadfit._solvers.private.holdout import score_holdout
from steadfit._types import Floats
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
    named = _measured(model.task, model, domain, split, second.budget.rho)
    scores = {name: HoldoutScore(*map(float, interval)) for name, interval in named.items()}
    holdout = Holdout(n_units=split.n_aside, scores=scores, releases=second.budget.releases)
    return replace(model, holdout=holdout), disclosed


@singledispatch
def _measured(task: Task, model: Model, domain: Domain, split: Split, rho: float) -> dict[str, Any]:
    assert domain.target_bounds is not None
    span = float(np.ptp(domain.target_bounds)) or 1.0
    losses = split.losses(partial(_errors, model, domain.target_bounds, MOST_ERROR * span))
    mse, mae = score_holdout(losses, split.n_aside, rho, (LEAST_ERROR * span, span), mistakes=False)
    return {"mse": mse, "rmse": np.sqrt(mse), "mae": mae}


@_measured.register
def _(task: Classes, model: Model, domain: Domain, split: Split, rho: float) -> dict[str, Any]:
    losses = split.losses(partial(_mistakes, model))
    log_loss, wrong = score_holdout(losses, split.n_aside, rho, ROOT_LOG_LOSSES, mistakes=True)
    return {"accuracy": (1 - wrong[0], 1 - wrong[2], 1 - wrong[1]), "log_loss": log_loss}


def _errors(model: Model, bounds: tuple[float, float], most: float, batch: Batch) -> Floats:
    room = np.minimum(batch.y - bounds[0], bounds[1] - batch.y).clip(0)
    errors = np.fmin(np.abs(batch.y - _scores(model, batch)[:, 0]), most)
    return np.column_stack([np.ones(len(batch)), errors * errors, errors, room])


def _mistakes(model: Model, batch: Batch) -> Floats:
    scores, labels = _scores(model, batch), batch.y.astype(np.int64)
    wrong = model.task.predict(scores, model.loss.link) != labels
    scores = per_class(scores, axis=1)
    log_loss = np.logaddexp.reduce(scores - np.take_along_axis(scores, labels[:, None], 1), axis=1)
    return np.column_stack([np.ones(len(batch)), log_loss, wrong])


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
