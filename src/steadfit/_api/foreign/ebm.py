"""interpret's explainable boosting machines. Pairs may form cycles, so each term is a tree."""

from contextlib import suppress
from typing import Any

import numpy as np

from steadfit._api.foreign.factors import EMPTY, Factor, open_factor
from steadfit._api.foreign.original import Original
from steadfit._api.foreign.steps import refusal
from steadfit._data.columns import Column, Number
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame
from steadfit._losses import Loss, Squared, class_loss, family_loss
from steadfit._losses.regression import SquaredAfterLog
from steadfit._model.model import Model
from steadfit._model.task import Amounts, Task, task_of
from steadfit._names import locate
from steadfit._terms import Lines
from steadfit._terms.trees import Bins, Nodes, Trees
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Matrix

POWERS = {"poisson_deviance": 1.0, "gamma_deviance": 2.0, "tweedie_deviance": 1.5}


def as_boxes(original: Original, row: Frame | Matrix) -> tuple[Model, list[Factor]]:
    ebm = original.head
    if original.transformers or not hasattr(ebm, "term_scores_"):
        raise refusal(ebm, "of interpret, an EBM on the table's own columns is read")
    if isinstance(row, Frame) and original.names[0] == "feature_0000":  # fitted on an array
        original.names = list(row.names)
    columns: list[Column] = []
    indices: list[Any] = []  # for each input and binning: the bin of each state
    bins, factors = [], []
    for at, binnings in enumerate(ebm.bins_):
        name = original.names[at] if original.names else f"x{at}"
        if isinstance(row, Frame) and binnings and isinstance(binnings[0], dict):
            factor, labels = _factor(row, name, binnings[0])
            factors.append(factor)
            columns.append(factor.column)
            bins.append(Bins.of_levels(len(labels)))
            indices.append([[*({**b, EMPTY: 0}.get(k, -1) for k in labels), 0] for b in binnings])
        else:
            cuts, found = _numbers(binnings)
            columns.append(Number(name))
            bins.append(Bins(cuts, narrow=_is_narrow(row, name)))
            indices.append(found)
    parts, roots = [], [0]
    for places, table in zip(ebm.term_features_, ebm.term_scores_, strict=True):
        axes = [indices[at][min(len(places), len(indices[at])) - 1] for at in places]
        table = table if table.ndim > len(places) else table[..., None]
        parts.append(_tree(places, list(map(np.array, axes)), table, roots[-1]))
        roots.append(roots[-1] + len(parts[-1][0]))
    nodes, values = map(np.vstack, zip(*parts, strict=True))
    places, none = np.arange(len(bins)), np.zeros(0)
    arrays = Nodes(*nodes.T), np.array(roots[:-1]), none.astype(np.int8)
    trees = Trees(places, values.T.copy(), bins, *arrays)
    lines = Lines(places[:0], trees.weights[:, :0], none, np.zeros((2, 0)))
    encoding = Encoding.of(columns) if original.names else Encoding(len(bins))
    (loss, task), intercept = _meaning(ebm), np.ravel(ebm.intercept_)
    return Model(loss, encoding, (lines, trees), intercept, Threat.none(len(bins)), task), factors


def _meaning(ebm: Any) -> tuple[Loss, Task]:
    if ebm.link_ in ("logit", "mlogit"):
        return class_loss(len(ebm.classes_)), task_of(ebm.classes_)
    if ebm.link_ not in ("identity", "log"):
        raise refusal(ebm, f"its link is {ebm.link_}")
    name, _, parameter = str(ebm.objective).partition(":")
    power = float(parameter.partition("=")[2] or POWERS[name]) if name in POWERS else 0
    if 1 <= power <= 2:
        return family_loss(power), Amounts()
    return Squared() if ebm.link_ == "identity" else SquaredAfterLog(), Amounts()


def _factor(row: Frame, name: str, binning: dict[str, int]) -> tuple[Factor, list[str]]:
    """And the EBM's own text for each of its levels."""
    series = Factor(name, {}, {}).series(row)
    sample = series.drop_nulls().to_list()
    if not sample and series.implementation.is_pandas_like():
        sample = list(getattr(series.to_native().dtype, "categories", ()))
    kind = type(sample[0]) if sample else float if series.dtype.is_numeric() else str

    def typed(label: str) -> Any:
        with suppress(ValueError):
            return label in ("1", "True") if kind is bool else kind(label)
        return label

    return open_factor(row, name, list(map(typed, binning))), [*binning, EMPTY, ""]


def _numbers(binnings: list[Any]) -> tuple[Floats, list[Integers]]:
    """The cuts of all its binnings. An array's categories are single numbers."""
    if binnings and isinstance(binnings[0], dict):
        binnings = [{float(label): at for label, at in each.items()} for each in binnings]
        known = np.array(list(binnings[0]))
        cuts = np.union1d(known, np.nextafter(known, -np.inf))
        return cuts, [np.array([*(b.get(cut, -1) for cut in cuts), -1, 0]) for b in binnings]
    # A cell that equals one of its cuts lies above it.
    cuts = np.nextafter(np.unique(np.concatenate([[], *binnings])), -np.inf)
    return cuts, [np.r_[1 + b.searchsorted(np.r_[cuts, np.inf], "right"), 0] for b in binnings]


def _is_narrow(row: Frame | Matrix, name: str) -> bool:
    if not isinstance(row, Frame):
        return row.dtype == np.float32
    (at,) = locate([name], row.names)
    return at is not None and str(row.dtypes[at]) == "Float32"


def _tree(places: Any, axes: list[Integers], table: Floats, root: int) -> tuple[Integers, Floats]:
    """Its nodes and their values, one depth at a time. Each split halves a box of the table."""
    starts = [np.flatnonzero(np.r_[True, np.diff(each) != 0]) for each in axes]
    table = table[np.ix_(*(each[at] for each, at in zip(axes, starts, strict=True)))]
    offsets, states = np.cumsum([0, *map(len, starts)]), np.concatenate(starts)
    low, high = np.zeros((1, len(axes)), np.int64), np.array([table.shape[:-1]])
    nodes, values = [], []
    while len(low):
        splits, root = (high - low).max(axis=1) > 1, root + len(low)
        values.append(table[tuple(low.T)] * ~splits[:, None])
        nodes.append(np.full((len(low), 6), -1))
        low, high = low[splits], high[splits]
        rows, axis = np.arange(len(low)), (high - low).argmax(axis=1)
        middle, left = (low + high)[rows, axis] // 2, root + 2 * rows
        cut = states[offsets[axis] + middle] - 1  # the empty cell is the last state, and goes right
        found = np.take(places, axis), cut, 0 * cut - 1, 0 * cut + 1, left, left + 1
        nodes[-1][splits] = np.transpose(found)
        low, high = low.repeat(2, axis=0), high.repeat(2, axis=0)
        high[2 * rows, axis] = low[2 * rows + 1, axis] = middle
    return np.vstack(nodes), np.vstack(values)
