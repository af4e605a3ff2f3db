"""Actual against expected along each threatened column.

A robust fit flattens what may be misreported, so it can be right overall and wrong in every band.
"""

from typing import NamedTuple

import numpy as np

from steadfit._data.columns import Boolean, Column, Text
from steadfit._model.task import Amounts, TwoClasses
from steadfit._numbers import rounded
from steadfit._report.evidence import Trial
from steadfit._report.shapes import spelt
from steadfit._report.spectra import spectra
from steadfit._report.wording import label_of, units_of, with_units
from steadfit._terms.base import columns_of
from steadfit._types import Floats, Integers

N_BANDS = 5
MOST_LEVELS = 12
MOST_COLUMNS = 200


class Experience(NamedTuple):
    title: str
    rows: list[list[str]]  # a band, its rows, the actual, the expected, and how they compare
    gap: float  # the root mean square, over the bands, of actual less expected


def in_ratios(trial: Trial) -> bool:
    return trial.case.model.loss.link.multiplies or isinstance(trial.case.model.task, TwoClasses)


def experience(trial: Trial) -> list[Experience]:
    """The columns that are furthest off come first. Only a mean has an expected value."""
    case, model, y = trial.case, trial.case.model, trial.y
    if isinstance(model.task, TwoClasses) and model.task.log_odds:
        actual = 1.0 * (y == trial.positive)
        expected = case.means if trial.positive else 1 - case.means
    elif isinstance(model.task, Amounts) and not model.loss.quantile:
        actual, expected = y, case.predictions
    else:
        return []
    exposure = np.ones(len(y)) if case.offset is None else np.exp(case.offset)
    weight, found = trial.weight * ~np.isnan(y), []
    ranked = np.argsort(-model.importances, kind="stable")
    ranked = ranked[case.threat.moves[ranked]]
    for run in spectra(model) if model.encoding.columns else ():  # its weightiest speaks for it
        ranked = np.delete(ranked, np.flatnonzero(np.isin(ranked, run.places))[1:])
    for place in ranked[:MOST_COLUMNS]:
        column = model.inputs[place]
        names, band = _bands(column, columns_of(case.cells, np.array([place]))[:, 0])
        counts = np.bincount(band, weight > 0)
        mass, *sums = (np.bincount(band, weight * each) for each in (exposure, actual, expected))
        used = np.flatnonzero(mass)
        means = np.array(sums)[:, used] / mass[used]
        rows = [
            [names[at], f"{counts[at]:,.0f}", *_compared(trial, *pair)]
            for at, pair in zip(used, means.T, strict=True)
        ]
        gap = np.sqrt(np.average((means[0] - means[1]) ** 2, weights=mass[used]))
        title = with_units(label_of(model, column.name), units_of(model, column.name))
        found.append(Experience(title, rows, gap))
    return sorted(found, key=lambda each: -each.gap)


def _compared(trial: Trial, actual: float, expected: float) -> list[str]:
    if isinstance(trial.case.model.task, TwoClasses):
        both = [f"{actual:.1%}", f"{expected:.1%}"]
    else:
        both = [rounded(actual), rounded(expected)]
    if in_ratios(trial):
        return [*both, f"{actual / expected:.2f}" if expected > 1e-6 * actual else "inf"]
    return [*both, rounded(actual - expected, digits=2)]


def _bands(column: Column, cells: Floats) -> tuple[list[str], Integers]:
    """Their names, and each row's. The last band is for the rest."""
    known = ~np.isnan(cells)
    if isinstance(column, Text):
        known &= cells >= 0
        counts = np.bincount(cells[known].astype(np.int64), minlength=len(column.categories))
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
        names = [column.categories[at] or "(empty)" for at in kept]
        return [*names, "(others)"], np.where(
            np.isin(cells, kept), kept.searchsorted(cells), len(kept)
        )
    values = np.sort(cells[known])
    tops = np.unique(values)
    if len(tops) > N_BANDS:
        tops = np.unique(values[len(values) * np.arange(1, N_BANDS + 1) // N_BANDS - 1])
    bottoms = values[np.append(0, values.searchsorted(tops, "right"))[:-1]]
    names = [
        " to ".join(dict.fromkeys(spelt(column, end) for end in ends))
        for ends in zip(bottoms, tops, strict=True)
    ]
    if isinstance(column, Boolean):
        names = [{"0": "no", "1": "yes"}.get(name, name) for name in names]
    return [*names, "(empty)"], tops.searchsorted(cells)
