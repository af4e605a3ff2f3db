"""From splits on a predictor's features to splits on the states of the table's own columns.

The steps before the trees are not redone here, but asked. So their rounding is the model's own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.impute import SimpleImputer

from steadfit._api.foreign.factors import Factor, plain_factor, read_factor, with_columns
from steadfit._api.foreign.predictor import Votes
from steadfit._api.foreign.preprocessing import CODED, Labels, Transformed, transformed
from steadfit._api.foreign.steps import refusal
from steadfit._api.foreign.trees.ensemble import Ensemble, Tree
from steadfit._api.foreign.trees.original import TreeOriginal
from steadfit._data.columns import Column, Number, Unused
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame
from steadfit._data.target import Target
from steadfit._losses import Loss, class_loss
from steadfit._model.model import Model
from steadfit._model.task import Amounts, Classes, Task, TwoClasses, task_of
from steadfit._names import lacking, locate
from steadfit._terms import Lines
from steadfit._terms.trees import Bins, Nodes, Trees
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError

FAR = 1e30  # the largest cell that a step is asked about: float32 must hold it, rescaled
MOST_ASKED = 2**16  # cells at once. A step takes longer to start than to transform so many.


class Tests(NamedTuple):
    """The distinct splits, with the fields of a `Tree`."""

    feature: Integers
    threshold: Floats
    on_categories: Mask
    blank_left: Mask

    def take(self, kept: Any) -> "Tests":
        return Tests(*(part[kept] for part in self))

    def sides(self, ensemble: Ensemble, features: Floats) -> Mask:
        """Whether each test sends each of these rows right, as tests × rows."""
        values = ensemble.cast(features.T[self.feature])
        right = values > self.threshold[:, None]
        for at in np.flatnonzero(self.on_categories):
            codes, go_right = ensemble.subsets[int(self.threshold[at])]
            right[at] = (ensemble.whole(values[at, :, None]) == codes).any(axis=1) == go_right
        holes = np.array([ensemble.holes.get(at, np.nan) for at in range(features.shape[1])])
        is_blank = np.isnan(values) | (values == holes[self.feature, None])
        return np.where(is_blank, ~self.blank_left[:, None], right)


class States(NamedTuple):
    """One input column, as the trees tell its cells apart."""

    column: Column
    bins: Bins
    tests: Integers  # those that it decides
    cut: Integers | None  # for each of them, if its lower bins go left
    sides: Mask  # for each, the side of every state; given a `cut`, of the empty cell alone


@dataclass(frozen=True)
class Flagging(Labels):
    """Also the columns for which an imputer adds an indicator of empty cells."""

    flagged: set[int] = field(default_factory=set)

    def trace(self, step: Any, source: int, cells: Any) -> None:
        if not isinstance(step, SimpleImputer):
            super().trace(step, source, cells)
        self.flagged.add(source)


class Numbered(Classes):
    """A `Booster` knows its classes by their positions alone."""

    def read(self, target: Target, loss: Loss) -> Floats:
        y = super().read(target, loss)
        if np.isnan(y).all() and not target.missing().all():
            raise InputError(
                f"The booster knows its classes as 0 to {len(self.labels) - 1}, and the target has "
                "none of those. Code the target as it was in the fit."
            )
        return y


class TwoNumbered(Numbered, TwoClasses):
    pass


def as_trees(original: TreeOriginal, row: Frame | Matrix) -> tuple[Model, list[Factor]]:
    ensemble = original.ensemble
    loss, task = _meaning(original)
    roots = np.cumsum([0, *(len(tree.left) for tree in ensemble.trees[:-1])])
    flat = Tree(*map(np.concatenate, zip(*ensemble.trees, strict=True)))
    tests, test_of = _distinct(flat)
    labels, sources = _sources(original, row, tests)
    found, factors = _Numbers(original, row, sources, labels.flagged).states(tests), []
    first = original.features(row)
    for source, known in labels.known.items():
        assert isinstance(row, Frame)
        name, marks = original.names[source], labels.marks.get(source, [])
        if original.transformers or source not in ensemble.levels:
            factor, features = read_factor(original, row, name, known, marks)
        else:  # we know how the library codes them, and need not ask it
            factor, features = plain_factor(row, name, known), first.repeat(len(known) + 1, axis=0)
            features[:, source] = [*range(len(known)), np.nan]
        varies = ((features != features[0]) & ~np.isnan(features).all(axis=0)).any(axis=0)
        own = np.flatnonzero(varies[tests.feature])
        column, levels = factor.column, Bins.of_levels(len(features))
        states = [*range(len(features)), int(np.nan_to_num(column.empty))]
        sides = tests.take(own).sides(ensemble, features[states])
        found[source] = States(column, levels, own, None, sides)
        factors.append(factor)
    inputs = [found[source] for source in sorted(found)]
    settled = tests.sides(ensemble, first)[:, 0]
    splits, tables = _splits(inputs, settled)
    starts = np.repeat(roots, np.diff(roots, append=len(flat.left)))
    nodes = Nodes._make([*splits[:, test_of], flat.left + starts, flat.right + starts])
    places, bins = np.arange(len(inputs)), [each.bins for each in inputs]
    trees = Trees(places, flat.values.T.copy(), bins, nodes, roots, tables, ensemble.divisor)
    none = np.zeros((len(trees.weights), 0))
    lines = Lines(places[:0], none, np.zeros(0), np.zeros((2, 0)))
    names = original.names or [f"x{at}" for at in range(original.width)]
    columns = [found[at].column if at in found else Unused(name) for at, name in enumerate(names)]
    by_position = not original.names and len(inputs) == len(names)
    encoding = Encoding(len(names)) if by_position else Encoding.of(columns)
    parts = loss, encoding, (lines, trees), ensemble.intercept, Threat.none(len(inputs)), task
    return Model(*parts, precision=ensemble.precision), factors


def _meaning(original: TreeOriginal) -> tuple[Loss, Task]:
    head, ensemble = original.head, original.ensemble
    output, n_scores = ensemble.output, len(ensemble.intercept)
    classifies = output in ("sigmoid", "softmax") if original.is_native else is_classifier(head)
    if not classifies and output in ("identity", "exponential") and n_scores == 1:
        return ensemble.amounts_loss, Amounts()
    labels = np.asarray(getattr(head, "classes_", range(max(n_scores, 2))))
    if not classifies or output not in ("sigmoid", "softmax", "votes") or len(labels) < 2:
        raise refusal(head, f"it makes a prediction of its sum in a way of its own ({output})")
    if output == "votes":
        return class_loss(len(labels)), (Votes if n_scores == 1 else Classes)(labels, False)
    if original.is_native:
        return class_loss(len(labels)), (TwoNumbered if n_scores == 1 else Numbered)(labels)
    return class_loss(len(labels)), task_of(labels)


def _distinct(flat: Tree) -> tuple[Tests, Integers]:
    """The tests, and the position of each node's among them; -1 for a leaf."""
    splits = np.flatnonzero(flat.left >= 0)
    tests = Tests(flat.feature, flat.threshold, flat.on_categories, flat.blank_left).take(splits)
    keys = np.unique(tests.threshold, return_inverse=True)[1] * (tests.feature.max(initial=0) + 1)
    keys = 4 * (keys + tests.feature) + 2 * tests.on_categories + tests.blank_left
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    test_of = np.full(len(flat.left), -1)
    test_of[splits] = inverse
    return tests.take(first), test_of


def _made(original: TreeOriginal) -> tuple[Flagging, Transformed]:
    labels = Flagging()
    made = transformed(Transformed.of(np.arange(original.width)), original.transformers, labels)
    if labels.known.keys() & made.source.tolist():
        raise refusal(original.model, "it uses an input column twice, as a number and a category")
    if lone := labels.flagged - {CODED, *made.source.tolist(), *labels.known}:
        raise refusal(original.model, f"of column {min(lone)}, it keeps only whether it is empty")
    return labels, made


def _sources(
    original: TreeOriginal, row: Frame | Matrix, tests: Tests
) -> tuple[Flagging, Integers]:
    """The columns of categories; and the column of each feature that is a number, or `CODED`."""
    (labels, made), ensemble = _made(original), original.ensemble
    if not isinstance(row, Frame):
        if labels.known or (ensemble.levels and original.transformers):
            raise InputError("The pipeline codes categories, so X must be a data frame with them.")
        return labels, made.source
    positions = locate(original.names, row.names)
    for feature, source in enumerate(made.source.tolist()):
        if source == CODED or source in labels.known:
            continue
        if (at := positions[source]) is None:
            absent = [original.names[source]]
            raise InputError(f"The table {lacking(absent, original.names, row.names)}")
        if feature in ensemble.levels:
            labels.known[source] = ensemble.levels[feature]
        elif row.dtypes[at].is_boolean():
            labels.known[source] = [False, True]
        elif not original.transformers and (codes := _codes(ensemble, tests, feature)):
            labels.known[source] = codes
    return labels, np.where(np.isin(made.source, list(labels.known)), CODED, made.source)


def _codes(ensemble: Ensemble, tests: Tests, feature: int) -> list[int]:
    """Those that a feature's splits on categories name."""
    subsets = tests.threshold[tests.on_categories & (tests.feature == feature)]
    return sorted({code for at in subsets for code in ensemble.subsets[int(at)].codes.tolist()})


def _splits(inputs: list[States], settled: Mask) -> tuple[Integers, Any]:
    """Each test's place, cut, table and blank, and last a leaf's; and the tables.

    A test that no column decides goes where it is `settled`, whatever the first column holds.
    """
    splits = np.full((4, len(settled) + 1), -1)
    splits[0, :-1], splits[3, :-1] = 0, settled
    splits[1, :-1] = np.where(settled, -1, len(inputs[0].bins.cuts))
    tables, size = [np.zeros(0, np.int8)], 0
    for place, (_, _, tests, cut, sides) in enumerate(inputs):
        splits[0, tests], splits[3, tests] = place, sides[:, -1]
        if cut is None:
            splits[2, tests] = size + sides.shape[1] * np.arange(len(tests))
            tables.append(sides.ravel().astype(np.int8))
            size += sides.size
        else:
            splits[1, tests] = cut
    return splits, np.concatenate(tables)


class _Numbers:
    """The columns of numbers. Each of their features must rise with its column, or stay level."""

    def __init__(
        self, original: TreeOriginal, row: Frame | Matrix, sources: Integers, flagged: set[int]
    ) -> None:
        self.original, self.row, self.sources = original, row, sources
        self.columns: list[int] = np.unique(sources[sources != CODED]).tolist()
        if isinstance(row, Frame):
            found = locate([original.names[at] for at in self.columns], row.names)
            narrow = [at is not None and row.dtypes[at] == nw.Float32 for at in found]
        else:
            narrow = [row.dtype == np.float32] * len(self.columns)
        self.narrow = dict(zip(self.columns, narrow, strict=True))
        for source in flagged.intersection(self.columns):  # its indicator is level among numbers
            cells = np.zeros((2, original.width))
            cells[1, source] = np.nan
            if (both := original.accepted(self._table(cells))) is not None:
                self.sources = np.where(both[1] > both[0], source, self.sources)

    def states(self, tests: Tests) -> dict[int, States]:
        if not self.columns:
            return {}
        original, ensemble = self.original, self.original.ensemble
        # Beside the thresholds: both sides of each value that is treated apart.
        apart = [(at, hole) for at, hole in ensemble.holes.items()]
        for at in np.unique(tests.feature[tests.on_categories]).tolist():
            if self.sources[at] != CODED:
                last = max(_codes(ensemble, tests, at), default=0)
                apart += [(at, code) for code in ensemble.levels.get(at, range(-1, last + 2))]
        at, values = np.array(apart).reshape(-1, 2).T
        features = np.r_[tests.feature, at, at].astype(np.int64)
        thresholds = np.r_[tests.threshold, values, np.nextafter(values, -np.inf)]
        thresholds[: len(tests.feature)][tests.on_categories] = np.inf
        owners, cuts = self.sources[features], np.full(len(features), np.inf)
        is_number = owners != CODED
        cuts[is_number] = self._last_below(features[is_number], thresholds[is_number])
        blanks, found = self._blanks(), {}
        for source in self.columns:
            name = original.names[source] if original.names else f"x{source}"
            finite = np.unique(cuts[(owners == source) & np.isfinite(cuts)])
            bins = Bins(finite, source in blanks, self.narrow[source])
            own = np.flatnonzero(owners[: len(tests.feature)] == source)
            blank = blanks.get(source, np.full((1, len(self.sources)), np.nan))
            cut: Integers | None = finite.searchsorted(cuts[own]) - (cuts[own] == -np.inf)
            if (owners[len(tests.feature) :] == source).any():
                cells = np.zeros((len(finite) + 1, original.width))
                cells[:, source] = np.r_[finite, finite.max(initial=0) * 2 + 1]
                cut, blank = None, np.vstack([original.features(self._table(cells)), blank])
            sides = tests.take(own).sides(ensemble, blank)
            found[source] = States(Number(name), bins, own, cut, sides)
        return found

    def _last_below(self, features: Integers, thresholds: Floats) -> Floats:
        """For each feature, the greatest cell of its column that keeps it within a threshold."""
        original, cast = self.original, self.original.ensemble.cast
        if not original.transformers:
            far = float(np.finfo(np.float64).max)
            return _last(lambda cells: cast(cells) <= thresholds, len(features), far, 1)
        sources = self.sources[features]
        order = sources.argsort(kind="stable")
        rows = np.empty_like(order)  # each column's questions are asked side by side
        rows[order] = np.arange(len(order)) - sources[order].searchsorted(sources[order])
        height = rows.max(initial=0) + 1

        def is_below(cells: Floats) -> Mask:
            table = np.zeros((len(cells), height, original.width))
            table[:, rows, sources] = cells
            made = original.features(self._table(table.reshape(-1, original.width)))
            return cast(made.reshape(len(cells), height, -1)[:, rows, features]) <= thresholds

        size = height * max(len(self.sources), original.width)
        bits = max(bits for bits in (1, 2, 4, 8) if bits == 1 or size << bits < MOST_ASKED)
        return _last(is_below, len(features), FAR, bits)

    def _blanks(self) -> dict[int, Floats]:
        """For each column that may be empty, a row of features in which it is."""

        def features(columns: list[int]) -> Floats | None:
            cells = np.zeros((1, self.original.width))
            cells[:, columns] = np.nan
            return self.original.accepted(self._table(cells))

        if (together := features(self.columns)) is not None:
            return dict.fromkeys(self.columns, together)
        return {at: found for at in self.columns if (found := features([at])) is not None}

    def _table(self, cells: Floats) -> Frame | Matrix:
        """Copies of the row with these numbers, in the types that the user's table has."""
        row = self.row
        if not isinstance(row, Frame):
            cells = cells.astype(row.dtype)
            return sparse.csr_array(cells) if sparse.issparse(row) else cells
        data = nw.from_native(self.original.table(row))[np.zeros(len(cells), np.int64)]
        numbers = [
            nw.new_series(
                self.original.names[at],
                cells[:, at].astype("f4" if narrow else "f8"),
                backend=data.implementation,
            )
            for at, narrow in self.narrow.items()
        ]
        return with_columns(Frame(data), numbers)


def _last(holds: Callable[[Floats], Mask], count: int, far: float, bits: int) -> Floats:
    """The greatest float at which each of some conditions still holds, `bits` digits at a time.

    `holds` takes tries × conditions. The floats from -`far` to `far` are numbered from 0.
    """
    zero = np.float64(far).view(np.uint64)

    def floats(numbers: Any) -> Floats:
        ranks = (np.minimum(numbers, 2 * zero) - zero).view(np.int64)
        return np.copysign(np.abs(ranks).view(np.float64), ranks)

    found, digits = np.zeros(count, np.uint64), np.arange(1, 2**bits, dtype=np.uint64)[:, None]
    ever = holds(floats(found[None]))[0]
    for shift in range(64 - bits, -1, -bits):
        found += holds(floats(found + (digits << shift))).sum(axis=0, dtype=np.uint64) << shift
    return np.where(ever, np.where(found >= 2 * zero, np.inf, floats(found)), -np.inf)
