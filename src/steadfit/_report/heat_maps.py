"""The picture of a pair. Its knots are evenly spaced, so the room goes to where the rows are."""

from itertools import islice, product
from typing import NamedTuple

import numpy as np

from steadfit._data.columns import Boolean, Date
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report.chart import Axis
from steadfit._report.shapes import MOST_CURVES, extent, spelt
from steadfit._report.wording import label_of, pair_label, shortened, units_of, with_units
from steadfit._terms import Pair
from steadfit._types import Floats

TILES_PER_PIECE, N_SHADES = 6, 10
LETTERS_ACROSS, LETTERS_BESIDE = 32, 14
# The colours end at so many standard deviations, or a few rows in a corner would pale the rest.
DEVIATIONS = 4


class HeatMap(NamedTuple):
    """Its tiles fill the frame. Arrays are y × x."""

    title: str
    x: Axis
    y: Axis
    tiles: Floats
    limit: float  # the size of the strongest colour
    dots: list[tuple[int, int, float]]  # x, y, and the rows there as a share of the most

    def shades(self) -> dict[float, str]:
        """For each signed strength of colour, its tiles as an SVG path, from the top left."""
        shades = np.round(N_SHADES * (self.tiles[::-1] / self.limit).clip(-1, 1)) / N_SHADES
        return {
            shade: "".join(f"M{x},{y}h1v1h-1z" for y, x in np.argwhere(shades == shade))
            for shade in np.unique(shades[shades != 0]).tolist()
        }


class Side(NamedTuple):
    axis: Axis
    tiles: Floats  # the cell in the middle of each
    stops: Floats  # the cells at 0, 1, 2... on the axis


def heat_maps(model: Model) -> list[HeatMap]:
    """The weightiest pairs, one map for each score."""
    ranked = sorted(model.effects, key=lambda effect: -effect.influence)
    pairs = [
        (each.term, each.influence)
        for each in ranked
        if each.influence and isinstance(each.term, Pair)
    ]
    shown = islice(product(pairs, range(model.loss.n_scores)), MOST_CURVES)
    return [_heat_map(model, *pair, score) for pair, score in shown]


def span(model: Model, pair: Pair) -> Floats:
    """For each score, the least and the most that it adds where the rows lie."""
    first, second = (_side(model, pair, at, 1).stops for at in (0, 1))
    counts = _counts(pair)
    values = pair.across(first[:, None], second)[:, counts >= min(1, counts.max())]
    return np.column_stack([values.min(axis=1), values.max(axis=1)])


def _counts(pair: Pair) -> Floats:
    counts = np.ones(pair.weights.shape[1]) if pair.counts is None else pair.counts
    return counts.reshape(pair.table.shape[1:])[:-1, :-1]


def _heat_map(model: Model, pair: Pair, sway: float, score: int) -> HeatMap:
    # Names of levels have more room beside the map than below it.
    beside = int(np.argmax(pair.coded * [len(grid) for grid in pair.grids] + [0, 0.5]))
    sides = [_side(model, pair, at, 1 if at == beside else len(pair.grids[at])) for at in (0, 1)]
    tiles = pair.across(sides[0].tiles[:, None], sides[1].tiles)[score]
    counts = _counts(pair) * (pair.counts is not None)
    tiles, counts = (tiles.T, counts.T) if beside else (tiles, counts)
    dots = [(x, y, counts[y, x] / counts.max()) for y, x in np.argwhere(counts >= 1).tolist()]
    title = pair_label(model, pair)
    if classes := model.task.score_names:
        title += f", for class {classes[score]}"
    limit = float(min(np.abs(span(model, pair)[score]).max(), DEVIATIONS * sway)) or 1.0
    return HeatMap(title, sides[1 - beside].axis, sides[beside].axis, tiles, limit, dots)


def _side(model: Model, pair: Pair, at: int, n_abreast: int) -> Side:
    """So many of its labels must fit side by side."""
    grid, place = pair.grids[at], int(pair.inputs[at])
    column, steps = model.inputs[place], np.arange(len(grid), dtype=np.float64)
    label = with_units(label_of(model, column.name), units_of(model, column.name))
    if pair.coded[at] or isinstance(column, Boolean):
        names = [name.removeprefix(f"{column.name}=") for name in column.features]
        longest = max(min(LETTERS_ACROSS // n_abreast, LETTERS_BESIDE), 4)
        names = [shortened(name, longest) for name in names] if pair.coded[at] else ["no", "yes"]
        ticks = dict(zip(steps.tolist(), names, strict=False))
        return Side(Axis(label, -0.5, len(grid) - 0.5, ticks), grid, grid)
    curve = model.curves.get(place)
    ends = extent(model, curve) if curve else getattr(column, "extent", None) or grid[[0, -1]]
    stops, n_tiles = grid.clip(*ends), TILES_PER_PIECE * max(len(grid) - 1, 1)
    names = [spelt(column, x) if isinstance(column, Date) else rounded(x, digits=3) for x in stops]
    n_fitting = max(LETTERS_ACROSS // (max(map(len, names)) + 1), 2) if n_abreast > 1 else len(grid)
    every = -(-len(grid) // n_fitting)
    axis = Axis(label, 0, steps[-1] or 1, dict(zip(steps[::every], names[::every], strict=True)))
    return Side(axis, np.interp((np.arange(n_tiles) + 0.5) / TILES_PER_PIECE, steps, stops), stops)
