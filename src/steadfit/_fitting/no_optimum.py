"""Without a ridge, a direction that helps some rows and harms none leaves no best model.

The rows that it helps have next to no loss at the fit, and it cannot move the others at all. So a
linear program seeks it among the directions that those others leave open.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import linprog
from scipy.special import softmax

from steadfit._certify.worst_case import WorstCase
from steadfit._design.centred import CentredBlock, CentredRows
from steadfit._design.linalg import reciprocal
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._names import listed
from steadfit._rows import Batch
from steadfit._types import Floats, Integers
from steadfit.exceptions import InputError

# Beyond this many exact columns, their eigenvectors would cost more than the fit.
MOST_COLUMNS = 3000
# A standardised direction whose mean square is below this does not move the rows.
NULL = 1e-11


def refuse_unbounded(training: Training, model: Model, fit_intercept: bool, tol: float) -> None:
    """Only the exact straight columns are tried: a radius or a curve's ridge holds the others."""
    loss, threat, places = model.loss, model.threat, training.encoding.places
    exact = ~threat.moves[places] & (threat.ball(places).radius == 0) & (training.moments.scale > 0)
    exact[training.encoding.starts[list(training.curved)]] = False
    if not 0 < exact.sum() <= MOST_COLUMNS:
        return
    slight = float(np.clip(10 * tol * training.rows.n_rows, 1e-3, 0.5))
    for label in range(loss.n_scores):
        pulls = partial(_pulls, model, training.fill, label, slight, np.flatnonzero(exact))
        if len(columns := _setting_apart(training, pulls, np.flatnonzero(exact), fit_intercept)):
            names = listed([training.encoding.features[at] for at in columns], 4)
            cause = "lack a class" if loss.n_classes else "have no target above 0"
            raise InputError(
                f"With alpha=0 there is no best model: rows that {cause} are separable from the "
                f"others, above all by {names}, so the coefficients would grow without end. "
                "Leave alpha (--alpha) out, or set it above 0."
            )


def _pulls(
    model: Model, fill: Floats, label: int, slight: float, columns: Integers, batch: Batch
) -> Batch:
    """Some encoded columns. y is the way that a score may go for ever to the row's gain, or 0."""
    pull = -1.0 * (batch.y == 0)
    if model.loss.n_classes and len(batch):
        case = WorstCase(model, model.threat, batch.X, batch.X, None)
        error = (batch.y == label) - softmax(case.class_scores, axis=1)[:, label]
        pull = np.where(batch.y == label, 1.0, -1.0) * (np.abs(error) <= slight)
    return replace(batch, X=model.encoding.with_indicators(batch.X, fill)[:, columns], y=pull)


def _setting_apart(
    training: Training, pulls: Callable[[Batch], Batch], columns: Integers, fit_intercept: bool
) -> Integers:
    """If there is such a direction, the columns that are most like it."""
    mean, scale = training.moments.mean[columns], training.moments.scale[columns]
    moments = replace(training.moments, mean=mean, scale=scale)
    rows = CentredRows(
        training.rows.derive(pulls), moments, fit_intercept=fit_intercept, centre_y=False
    )
    inverse, everything = reciprocal(rows.spread), np.arange(len(columns) + 1)

    def grams(block: CentredBlock) -> Floats:
        parts = (replace(block, weight=block.weight * (block.y == 0)), block)
        return np.array([part.gram(everything) for part in parts]) * np.outer(inverse, inverse)

    held, whole = rows.sum(grams)
    squares, vectors = np.linalg.eigh(held)
    open_ = vectors[:, squares < NULL]
    squares, vectors = np.linalg.eigh(open_.T @ whole @ open_)
    open_ = open_ @ (vectors[:, squares > 10 * NULL] / np.sqrt(squares[squares > 10 * NULL]))
    if not open_.shape[1]:
        return columns[:0]

    def gains(block: CentredBlock) -> list[Floats]:
        block = block.take(block.y != 0)
        return [block.y[:, None] * block.predict(open_ * inverse[:, None])]

    moves = np.concatenate(rows.sum(gains))
    moves[np.abs(moves) < 1e-8] = 0.0
    best = linprog(-moves.sum(axis=0), -moves, np.zeros(len(moves)), bounds=(-1, 1))
    if not best.success or best.fun > -1e-3:
        return columns[:0]
    likeness = np.abs(whole @ open_ @ best.x)[:-1]
    return columns[likeness >= 0.95 * likeness.max()]
