"""As much of a table as its encoding depends on. Digests of its pieces merge into the whole's."""

from collections import Counter
from dataclasses import dataclass, replace

import msgspec
import narwhals.stable.v2 as nw
import numpy as np
import pyarrow.compute as pc

from steadfit._data.columns import Text
from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.spelling import PADDING, PLAINLY_MISSING
from steadfit._data.inputs import Frame
from steadfit._data.labels import count_labels
from steadfit._data.schema import Schema
from steadfit._names import locate
from steadfit._types import Floats, Integers

# A column with more distinct labels is no column of categories, so counting stops.
MOST_LABELS = 100_000

Labels = Counter[str | None]


@dataclass(frozen=True, eq=False)
class Digest:
    sample: Frame
    # A random number for each sampled row. Keeping the smallest keeps the sample uniform.
    tickets: Floats
    sample_size: int
    n_filled: Integers  # per column
    extent: Floats  # the least and the greatest of each stored column of numbers or dates; else NaN
    labels: dict[int, Labels | None]  # per text column; None where there are too many
    categorical: frozenset[int]  # the text columns whose type says that they hold labels
    padded: dict[int, set[str]]  # per text column, the cells that `labels` has without padding

    @classmethod
    def of(cls, frame: Frame, sample_size: int, seed: int, schema: Schema | None) -> "Digest":
        n_rows, n_columns = frame.shape
        stated = (
            [name for name, facts in schema.columns.items() if facts.categories] if schema else []
        )
        texts = {at for at in locate(stated, frame.names) if at is not None}
        if frame.numbers is not None:
            n_filled = n_rows - np.isnan(frame.numbers).sum(axis=0)
            extent = _ends(frame.numbers)
        else:
            n_filled, extent = np.empty(n_columns, np.int64), np.full((2, n_columns), np.nan)
            for at, cells in enumerate(map(frame.cells, range(n_columns))):
                n_filled[at] = n_rows - pc.sum(cells.values.is_null(nan_is_null=True)).as_py()
                if cells.kind in (None, "text"):
                    texts.add(at)
                    n_filled[at] *= not _is_blank(cells)
                else:
                    extent[:, at] = _ends(cells.floats())
        labels = {at: _unless_too_many(count_labels(frame.cells(at))) for at in texts}
        categorical = frozenset(at for at in texts if frame.cells(at).kind == "text")
        padded = {at: _padded(frame.cells(at)) for at in texts if labels[at]}
        tickets = np.random.default_rng(seed).random(n_rows)
        sample = _sampled(frame, tickets, sample_size)
        return cls(*sample, sample_size, n_filled, extent, labels, categorical, padded)

    def __add__(self, other: "Digest") -> "Digest":
        tickets = np.concatenate([self.tickets, other.tickets])
        sample = _sampled(_joined(self.sample, other.sample), tickets, self.sample_size)
        labels = {**self.labels, **other.labels}
        for position in self.labels.keys() & other.labels.keys():
            ours, theirs = self.labels[position], other.labels[position]
            labels[position] = ours and theirs and _unless_too_many(ours + theirs)
        n_filled = self.n_filled + other.n_filled
        extent = _ends(np.vstack([self.extent, other.extent]))
        padded = {
            at: self.padded.get(at, set()) | other.padded.get(at, set())
            for at in labels
            if labels[at]
        }
        return Digest(*sample, self.sample_size, n_filled, extent, labels, self.categorical, padded)

    def with_spellings(self, position: int, column: Text) -> Text:
        seen = {*(self.labels[position] or ()), *self.padded.get(position, ())}
        others = sorted(filter(None, seen.difference(column.categories)))
        return msgspec.structs.replace(column, spellings=tuple(others) or msgspec.UNSET)


def _padded(cells: Cells) -> set[str]:
    texts = cells.as_text.values.unique().drop_null().to_pylist()
    return {text for text in texts if text != text.strip().strip(PADDING)}


def _is_blank(cells: Cells) -> bool:
    texts = cells.distinct.texts
    return not cells.kind and len(texts) < 20 and set(texts.to_pylist()) <= set(PLAINLY_MISSING)


def _ends(values: Floats) -> Floats:
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)], np.float64)


def _joined(first: Frame, second: Frame) -> Frame:
    """Long whole numbers in one batch may be followed by fractions in the next."""
    pairs = zip(first.data.columns, first.dtypes, second.dtypes, strict=True)
    mixed = [
        nw.col(name).cast(nw.String).cast(nw.Float64)
        for name, ours, theirs in pairs
        if ours != theirs and ours.is_numeric() and theirs.is_numeric()
    ]
    parts = [frame.data.with_columns(*mixed) if mixed else frame.data for frame in (first, second)]
    return replace(first, data=nw.concat(parts))


def _unless_too_many(labels: Labels) -> Labels | None:
    return labels if len(labels) <= MOST_LABELS else None


def _sampled(frame: Frame, tickets: Floats, size: int) -> tuple[Frame, Floats]:
    if len(tickets) <= size:
        return frame, tickets
    rows = np.sort(np.argpartition(tickets, size)[:size])
    return replace(frame, data=frame.data[rows]), tickets[rows]
