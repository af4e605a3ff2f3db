"""The evidence that some rows give on a model that was fitted earlier."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from steadfit._api.backtest import Log, Refits
from steadfit._certify.certificate import Certificate
from steadfit._certify.requirements import Verdict
from steadfit._certify.tables import on_labelled_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.pieces import Piece, Pieces
from steadfit._data.times import NO_TIME, read_times
from steadfit._estimators.internal import read_rows
from steadfit._fitting.stretches import Clock
from steadfit._model.labelled import labelled_rows, target_of
from steadfit._model.model import Model
from steadfit._model.task import task_of
from steadfit._notes import collecting
from steadfit._report.evidence import Evidence, Seen
from steadfit._rows import Batch
from steadfit._rows.memory import MemoryDataset
from steadfit._terms.trees import trees_among
from steadfit._threat import Threat
from steadfit._types import Floats
from steadfit.exceptions import InputError

# The pictures of a larger table come from a sample of its rows.
MOST_CELLS_SCORED = 5_000_000
MOST_ROWS_SEARCHED = 1000
SEEN = {True: Seen.YES, False: Seen.NOT_ALL, None: Seen.UNKNOWN}


def evidence_on(
    model: Model,
    pieces: Pieces,
    threat: Threat,
    found: Certificate,
    verdicts: Sequence[Verdict] = (),
    rows: str = "rows",
    *,
    source: Any = None,
    time: str | None = None,
) -> Evidence:
    """`found` is the certificate on all the labelled rows.

    It has no plain fit: one that is made on the rows that score it would be flattered.
    `source`, the model's estimator or file, is refitted if the rows are a log. `time` names theirs.
    """
    most = MOST_ROWS_SEARCHED if trees_among(model.terms) else most_rows(model.encoding.width)
    step = -(-found.rows // most)

    def thinned(case: WorstCase, y: Floats, weight: Floats) -> tuple[Batch, int]:
        index = np.cumsum(weight > 0) - 1  # as a fit numbers them
        batch = Batch(case.cells, y, weight, index, offset=case.offset)
        return batch.take(np.arange(len(y))[::step]), index[-1] + 1

    with collecting():  # the certificate has said it
        parts, sizes = zip(*on_labelled_rows(model, pieces, threat, thinned), strict=True)
        firsts = accumulate(sizes, initial=0)
        sample = Batch.join(
            [replace(b, index=b.index + n) for b, n in zip(parts, firsts, strict=False)]
        )
        if clock := Clock.given(pieces.first(), time):
            times = pieces.map(lambda piece: _times(model, piece)[::step].copy())
            sample = replace(sample, time=np.concatenate(times))
            if np.isnan(clock(sample)).all():
                raise InputError(NO_TIME)
    held = MemoryDataset([sample], *sample.X.shape)
    log, timeline = Log(model, threat, held, len(sample)), None
    clock = clock or Clock.found(held, model.encoding)
    if clock := clock or (Clock() if log.runs_in_order() else None):
        timeline = replace(log, refit=_refits(source, model, pieces, threat)).timeline(clock)
        sample = sample.take(np.argsort(clock(sample), kind="stable"))
    if timeline:
        steps = [replace(each, n_rows=each.n_rows * step) for each in timeline.steps]
        timeline = replace(timeline, steps=steps, is_new=not found.seen_by_fit)
    seen = SEEN[found.seen_by_fit]
    return Evidence(found, log.trial(sample), rows, seen, verdicts=verdicts, timeline=timeline)


def _times(model: Model, piece: Piece) -> Floats:
    """Of the labelled rows."""
    inputs = as_inputs(piece.X)
    labelled = labelled_rows(inputs, target_of(model, piece.y, inputs.shape[0]))
    return read_times(piece.time, len(labelled)).values[labelled]


def _refits(source: Any, model: Model, pieces: Pieces, threat: Threat) -> Refits | None:
    """None unless a fit of ours on these rows would be a model of the same kind."""
    from steadfit._api.foreign.reading import Relabelled  # these import scikit-learn
    from steadfit._api.storage import load
    from steadfit._estimators.defended import DefendedEstimator

    def narrowed(piece: Piece) -> Piece:
        if not isinstance(frame := as_inputs(piece.X), Frame):
            return piece
        return replace(piece, X=Frame(frame.data[:, model.encoding.positions(frame)]))

    try:
        fitted = load(source) if isinstance(source, str) else source
        if not isinstance(fitted, DefendedEstimator):
            return None
        with collecting():
            training = read_rows(fitted, Relabelled(pieces, narrowed))
    except InputError:
        return None
    kinds = [[(type(c), c.name) for c in m.encoding.inputs] for m in (model, training)]
    if kinds[0] != kinds[1] or task_of(training.classes).names != model.task.names:
        return None
    return Refits(fitted, training, model, threat, most_rows(training.encoding.width))


def most_rows(width: int) -> int:
    return max(MOST_CELLS_SCORED // width, 1000)
