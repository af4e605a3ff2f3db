"""The evidence that some rows give on a model that was fitted earlier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from steadfit._certify.certificate import Certificate
from steadfit._certify.requirements import Verdict
from steadfit._certify.tables import on_labelled_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._data.columns import Text
from steadfit._data.pieces import Pieces
from steadfit._design.moments import class_totals, column_moments
from steadfit._fitting.gaps import without_gaps
from steadfit._model.model import Model
from steadfit._notes import collecting
from steadfit._report.evidence import Evidence, Seen, Trial
from steadfit._rows import Batch, rows_in_memory
from steadfit._solvers.interval.knots import bendable
from steadfit._solvers.routes import solve
from steadfit._solvers.solution import Problem
from steadfit._threat import LinfNorm, Threat
from steadfit._types import Floats, Matrix

# The pictures of a larger table come from a sample of its rows.
MOST_CELLS_SCORED = 5_000_000
# With fewer, a plain fit learns the rows by heart, and says nothing of what robustness cost.
ROWS_PER_WEIGHT = 4
SLIGHT_ALPHA = 1e-4  # keeps a plain fit finite where a level separates the classes
COLUMNS_COMPARED = 30


def evidence_on(
    model: Model,
    pieces: Pieces,
    threat: Threat,
    found: Certificate,
    verdicts: Sequence[Verdict] = (),
    rows: str = "rows",
) -> Evidence:
    """`found` is the certificate on all the labelled rows."""
    kept = slice(None, None, -(-found.rows // most_rows(model.encoding.width)))

    def thinned(case: WorstCase, y: Floats, weight: Floats) -> tuple[Batch, Floats]:
        batch = Batch(case.cells, y, weight, np.arange(len(y)), offset=case.offset)
        return batch.take(batch.index[kept]), _moments(case, weight)

    with collecting():  # the certificate has said it
        batches, moments = zip(*on_labelled_rows(model, pieces, threat, thinned), strict=True)
        sample = Batch.join(batches)
        case = WorstCase(model, threat, sample.X, sample.X, sample.offset)
        ours = Trial(case, sample.y, sample.weight)
        return Evidence(found, ours, rows, _seen(model, np.array(moments)), _plain(ours), verdicts)


def most_rows(width: int) -> int:
    return max(MOST_CELLS_SCORED // width, 1000)


def _moments(case: WorstCase, weight: Floats) -> Floats:
    """The weight, mean and variance of the first encoded column of some inputs."""
    cells = case.cells[:, :COLUMNS_COMPARED]
    cells = np.array(cells.toarray() if sparse.issparse(cells) else cells, np.float64)
    factors = [isinstance(column, Text) for column in case.model.inputs[:COLUMNS_COMPARED]]
    cells[:, factors] = cells[:, factors] == 0
    share = weight / (weight.sum() or 1)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = share @ cells
        return np.array([np.full(len(mean), weight.sum()), mean, share @ (cells - mean) ** 2])


def _seen(model: Model, moments: Floats) -> Seen:
    """A model keeps its columns' standard deviations, which other rows would not reproduce."""
    if model.scale is None:
        return Seen.UNKNOWN
    weight, mean, variance = moments.swapaxes(0, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        between = (mean - np.average(mean, 0, weight)) ** 2
        found = np.sqrt(np.average(variance + between, 0, weight))
    fitted = model.scale[model.starts[:COLUMNS_COMPARED]]
    compared = (fitted > 0) & np.isfinite(found)  # a fit may have clipped or filled some columns
    if not compared.any():
        return Seen.UNKNOWN
    same = np.isclose(found, fitted, rtol=1e-6, atol=0)[compared]
    return Seen.LIKELY if same.mean() > 0.5 else Seen.NOT_ALL


def _plain(ours: Trial) -> Trial | None:
    """The same kind of model, fitted on these rows without a threat."""
    case, y, weight, model = ours.case, ours.y, ours.weight, ours.case.model
    known, loss = ~np.isnan(y) & (weight > 0), model.loss
    robust = model.training_threat.sets.moves.any() and model.scale is not None
    if not robust or known.sum() < ROWS_PER_WEIGHT * (model.coefficients.size + 1):
        return None
    offset = None if case.offset is None else case.offset[known]
    rows = rows_in_memory(
        _encoded(model, case.cells[known]), y[known], weight[known], offset=offset
    )
    if not (class_totals(rows, loss.n_classes).all() if loss.n_classes else np.ptp(y[known])):
        return None
    curved = tuple(sorted(model.splines))
    if curved and bendable(rows, np.array(curved)) != curved:
        return None
    moments = column_moments(without_gaps(rows, list(curved)))
    alpha = SLIGHT_ALPHA * (loss.link_name != "identity")
    problem = Problem(rows, moments, loss, alpha, tol=1e-4, curved=curved)
    (fit,) = solve(problem, [Threat(np.zeros(model.encoding.width), LinfNorm())])
    plain = replace(model, coef=fit.coef, intercept=fit.intercept, splines=fit.splines)
    return Trial(replace(case, model=plain), y, weight)


def _encoded(model: Model, cells: Matrix) -> Floats:
    """From the cells that the terms read, to an indicator for each category."""
    cells = cells.toarray() if sparse.issparse(cells) else cells
    places = model.starts.searchsorted(np.arange(model.encoding.width), "right") - 1
    cells = np.array(cells, np.float64)
    cells[:, model.lines.places] = model.lines.filled(model.lines.own(cells))
    X = cells[:, places]
    levels = np.flatnonzero([isinstance(model.inputs[place], Text) for place in places])
    X[:, levels] = X[:, levels] == levels - model.starts[places[levels]]
    return X if model.input_range is None else X.clip(*model.input_range)
