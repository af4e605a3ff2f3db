"""A private fit on most units, and its scores on the others."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from steadfit._model.inference import Holdout, HoldoutScore
from steadfit._model.model import Model, per_class
from steadfit._rows import Batch, Dataset
from steadfit._solvers.private.holdout import score_holdout
from steadfit._types import Floats, Matrix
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
    classify, roots = domain.target_bounds is None, ROOT_LOG_LOSSES
    if domain.target_bounds is not None:
        span = float(np.ptp(domain.target_bounds)) or 1.0
        roots = LEAST_ERROR * span, span
    losses = split.losses(partial(_losses, model, domain, MOST_ERROR * roots[1]))
    first, lesser = score_holdout(
        losses, split.n_aside, second.budget.rho, roots, mistakes=classify
    )
    if classify:
        named = {"accuracy": (1 - lesser[0], 1 - lesser[2], 1 - lesser[1]), "log_loss": first}
    else:
        named = {"mse": first, "rmse": tuple(np.sqrt(first)), "mae": lesser}
    scores = {name: HoldoutScore(*map(float, interval)) for name, interval in named.items()}
    holdout = Holdout(n_units=split.n_aside, scores=scores, releases=second.budget.releases)
    return replace(model, holdout=holdout), disclosed


def _losses(model: Model, domain: Domain, most_error: float, batch: Batch) -> Floats:
    scores, ones = _scores(model, model.encoding.without_indicators(batch.X)), np.ones(len(batch))
    if domain.target_bounds is not None:
        low, high = domain.target_bounds
        room = np.minimum(batch.y - low, high - batch.y).clip(0)
        errors = np.fmin(np.abs(batch.y - scores[:, 0]), most_error)
        return np.column_stack([ones, errors * errors, errors, room])
    labels = batch.y.astype(np.int64)
    predicted = model.task.predict(scores, model.loss.link)
    scores = per_class(scores, axis=1)
    log_loss = np.logaddexp.reduce(scores - np.take_along_axis(scores, labels[:, None], 1), axis=1)
    return np.column_stack([ones, log_loss, predicted != labels])


def _scores(model: Model, cells: Matrix) -> Floats:
    """As `Model.scores`, but a column at a time, since BLAS may round a row by its place."""
    scores = np.tile(model.intercept, (cells.shape[0], 1))
    cells = sparse.csc_array(cells) if sparse.issparse(cells) else cells
    lines, *others = model.lines, *model.terms[1:]
    for at in np.flatnonzero(lines.weights.any(axis=0)):
        line = lines.only(np.array([at]))
        own = line.own(cells)
        scores += line.clipped(np.where(np.isfinite(own), own, line.fill)) * line.weights.T
    for term in others:
        scores += term.score(cells)
    return scores
