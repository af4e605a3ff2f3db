"""A row's score, taken apart into its terms."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from steadfit._data.inputs import CACHED, chunks
from steadfit._model.model import Model
from steadfit._model.task import TwoClasses
from steadfit._terms import Curve, Term
from steadfit._types import Floats, Matrix
from steadfit.exceptions import InputError


def term_name(model: Model, places: Iterable[int]) -> str:
    return " × ".join(model.inputs[place].name for place in places)


def free_name(name: str, taken: Collection[str | None]) -> str:
    return free_name(f"{name}_", taken) if name in taken else name


def facing(model: Model, pos_label: Any = None) -> Floats | None:
    """The mixture of the scores that speaks for a class; None if each row's own class is meant."""
    task, size = model.task, model.loss.n_scores
    if pos_label is not None and not task.names:
        raise InputError("pos_label is for a classifier. Leave it out for a regression.")
    at = None if pos_label is None else task.position("pos_label", pos_label)
    if isinstance(task, TwoClasses):
        return np.array([1.0 if (task.positive if at is None else at) else -1.0])
    return None if at is None and size > 1 else np.eye(size)[at or 0]


def taken_apart(model: Model, cells: Matrix, direction: Floats | None) -> tuple[list[str], Floats]:
    """The terms' names; and a row for the usual row's score, and then one for each term."""
    lines, others = model.lines, model.terms[1:]
    names = [column.name for column in model.inputs]
    straight = lines.inputs + 1 if others else slice(1, None)
    centre, *means = _usual(model)
    start = model.intercept + lines.weights @ centre + sum(means)
    parts = np.zeros((1 + len(names) + sum(len(t.inputs) > 1 for t in others), cells.shape[0]))
    mixture = direction
    if mixture is None:
        mixture = np.eye(len(start))[model.scores(cells).argmax(axis=1)]
    parts[0] = mixture @ start
    for rows in chunks(cells.shape[0], CACHED * len(model.inputs)):
        own = lines.own(cells[rows])
        own = lines.filled(own) if np.isnan(own.sum()) else own
        own = (lines.clipped(own) if lines.clips else own) - centre
        own *= (mixture if direction is not None else mixture[rows]) @ lines.weights
        parts[straight, rows] = own.T
    for term, mean in zip(others, means, strict=True):
        if is_pair := len(term.inputs) > 1:
            names.append(term_name(model, term.inputs))
        slot = len(names) if is_pair else term.inputs[0] + 1
        parts[slot] += ((term.score(cells) - mean) * mixture).sum(axis=1)
    return names, parts


def _usual(model: Model) -> list[Floats]:
    """The usual cells of the lines, and then what each other term usually adds."""
    lines, others, usual = model.lines, model.terms[1:], model.usual
    if usual and usual.centre is not None:
        row = np.where(model.encoding.is_text, np.nan, usual.centre)
    else:  # what empty cells stand for, and the middle of a curve's rows
        row = np.full(len(model.inputs), np.nan)
        row[lines.inputs] = np.nan_to_num(lines.fill)
        for place, curve in model.curves.items():
            middles = (
                curve.knots if curve.counts is None else (curve.edges[1:] + curve.edges[:-1]) / 2
            )
            row[place] = np.average(middles, weights=curve.counts)
    means = [
        term.weights @ each
        for term, each in zip(others, usual.averages if usual else (), strict=False)
    ]
    return [lines.clipped(row[lines.inputs]), *(means or (_typical(t, row) for t in others))]


def _typical(term: Term, row: Floats) -> Floats:
    """A private curve's knots were released so that its pieces hold like shares of the rows."""
    if isinstance(term, Curve) and term.counts is None and len(term.knots) > 1:
        return (term.values[:, 1:] + term.values[:, :-1]).mean(axis=1) / 2
    return np.asarray(term.score(row[None])[0])
