"""Many columns that differ only by a number in their names, drawn as one line."""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np

from steadfit._data.columns import Number
from steadfit._model.model import Model
from steadfit._report.chart import Chart, Series, axis
from steadfit._types import Floats, Integers

FEWEST_COLUMNS = 20
MOST_COLUMNS = 20_000
MOST_CHARTS = 12
NUMBERED = re.compile(r"(.*?)(\d{1,15}(?:\.\d+)?)(\D*)", re.DOTALL)


class Spectrum(NamedTuple):
    places: Integers
    numbers: Floats  # in their names, such as wavelengths


def spectra(model: Model) -> list[Spectrum]:
    """Runs of straight columns whose numbers only rise, or only fall."""
    named = [
        (place, NUMBERED.fullmatch(model.inputs[place].name[:200]))
        for place in model.lines.inputs.tolist()
        if isinstance(model.inputs[place], Number)
    ]
    found = []
    for stem, run in groupby(named, lambda each: each[1] and each[1].group(1, 3)):
        columns = [(place, float(match[2])) for place, match in run if match]
        if stem and FEWEST_COLUMNS <= len(columns) <= MOST_COLUMNS:
            places, numbers = map(np.array, zip(*columns, strict=True))
            if (np.diff(numbers) > 0).all() or (np.diff(numbers) < 0).all():
                found.append(Spectrum(places, numbers))
    return found[: MOST_CHARTS // model.loss.n_scores]


def spectrum_charts(model: Model, found: list[Spectrum]) -> list[Chart]:
    charts, lines = [], model.lines
    for places, numbers in found:
        title = " to ".join(model.inputs[at].name for at in places[[0, -1]])
        across = axis(f"{len(places):,} columns, by the number in each name", numbers, tight=True)
        rows = lines.weights[:, np.isin(lines.inputs, places)]
        for name, weights in zip(model.task.score_names or [""], rows, strict=True):
            zero = Series("guide", numbers[[0, -1]], np.zeros(2))
            series = [zero, Series("ours", numbers, weights)]
            whose = f"{title}, for class {name}" if len(rows) > 1 else title
            charts.append(Chart(whose, across, axis("coefficient", 0, weights), series))
    return charts
