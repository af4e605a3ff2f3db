"""The tables that take a certificate apart: by column, by class, and beside a plain fit."""

from typing import NamedTuple

import numpy as np

from steadfit._certify.measures import withstands
from steadfit._model.model import Model
from steadfit._numbers import percentages, rounded
from steadfit._report.evidence import Trial
from steadfit._report.wording import label_of

MOST_SOURCES = 8


class Source(NamedTuple):
    """A column's part in the worst attack."""

    name: str
    shift: str
    share: float


def sources(model: Model, shifts: dict[str, float]) -> list[Source]:
    """From a certificate's `shift_by_column`."""
    parts = [(label_of(model, name), part) for name, part in shifts.items()]
    if len(parts) > MOST_SOURCES:
        lesser = [part for _, part in parts[MOST_SOURCES - 1 :]]
        parts[MOST_SOURCES - 1 :] = [(f"({len(lesser):,} other columns)", sum(lesser))]
    total = sum(shifts.values())
    return [Source(name, rounded(part), part / total) for name, part in parts if np.isfinite(total)]


def confusion(trial: Trial) -> list[list[str]]:
    """For each true class of two, how many rows are called positive and negative.

    First on clean rows, then under attack, when a row that is not certified counts as wrong.
    """
    case, y, weight = trial.case, trial.y, trial.weight
    holds = withstands(case, y)
    order, rows = (trial.positive, 1 - trial.positive), []
    for label in order:
        own, cells = weight * (y == label), []
        for right in (case.predictions == y, holds):
            cells += [rounded(own @ (right == (said == label))) for said in order]
        rows.append([case.model.task.names[label], *cells])
    return rows


def by_class(trial: Trial) -> list[list[str]]:
    """Each class with its number of rows, and the shares of them that are right and certified."""
    case, y, weight = trial.case, trial.y, trial.weight
    holds, rows = withstands(case, y), []
    for label, name in enumerate(case.model.task.names):
        if (own := weight * (y == label)).any():
            right = np.average(case.predictions == y, weights=own)
            certified = np.average(holds, weights=own)
            shares = percentages(right, certified, digits=3)
            rows.append([name, f"{np.count_nonzero(own):,}", *shares])
    return rows
