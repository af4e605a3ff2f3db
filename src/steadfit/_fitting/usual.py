"""Learning what is usual from the training rows, so that few ordinary new rows seem unusual."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from steadfit._data.columns import Number
from steadfit._data.remarks import FAR
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._model.usual import Relation, Usual
from steadfit._rows import Batch
from steadfit._terms import Curve, Pair, Term
from steadfit._terms.base import columns_of
from steadfit._types import Floats, Integers, Matrix

SAMPLE_CELLS, LEAST_SAMPLE = 250_000, 300
RARE = 300  # the aim is that one ordinary row in this many is flagged, at most
FEW_ROWS = 30
N_SUMS = 8
MOST_ROWS = 128  # that a relation is fitted to
FEW_VALUES = 8  # columns with no more than this keep relations by chance
# In the columns' standard deviations: the loosest relation, the least noise that one is taken to
# have, and a miss that may come of saving the cells with fewer digits.
LOOSE, NOISE, ROUNDING = 0.25, 5e-5, 1e-3


def with_usual(model: Model, training: Training) -> Model:
    rows, encoding = training.rows, model.encoding
    step = max(rows.n_rows // max(SAMPLE_CELLS // rows.n_columns, LEAST_SAMPLE), 1)
    sample = rows.collect(
        lambda batch: batch.take(slice(-batch.index[:1].sum() % step, None, step))
    ).X
    may_have_gaps = ~encoding.is_text
    if not encoding.columns:  # an array has gaps only under a curve
        may_have_gaps = np.isin(np.arange(rows.n_columns), training.curved)
    gaps = np.flatnonzero(may_have_gaps & ~encoding.is_complete)
    averages = tuple(_average(term, training) for term in model.terms[1:])
    relation = None if sparse.issparse(sample) else _relation(training, sample, gaps)
    fences, centre = _fences(training, sample), training.moments.mean[encoding.starts]
    return replace(model, usual=Usual(gaps, fences, centre, averages, relation))


def _average(term: Term, training: Training) -> Floats:
    if not isinstance(term, Curve | Pair):
        return training.moments.mean[training.encoding.places == term.inputs[0]]

    def measure(batch: Batch) -> Floats:
        own = term.own(batch.X)
        if isinstance(term, Pair):
            return batch.weight @ term.shares(own)
        size = len(term.knots)
        at = np.nan_to_num(np.interp(own[:, 0], term.knots, np.arange(size)), nan=size)
        below, past = at.astype(np.int64), batch.weight * (at % 1)
        shares = np.bincount(below, batch.weight - past, size + 1)
        return np.asarray(shares + np.roll(np.bincount(below, past, size + 1), 1), np.float64)

    shares = training.rows.sum(measure)
    return shares / shares.sum()


def _fences(training: Training, sample: Matrix) -> Floats:
    """Of n rows and p columns, a new row sets p / n records at each end.

    Under a Pareto tail of index a, a share c^-a of those is c times as far out. The more skewed
    the column, and the fewer rows show its tail, the lower an index is assumed.
    """
    encoding, n_rows = training.encoding, training.rows.n_rows
    if encoding.columns:
        ends = np.array([getattr(c, "extent", None) or (0, 0) for c in encoding.inputs], float).T
    elif sparse.issparse(sample):
        ends = sparse.vstack([sample.min(axis=0), sample.max(axis=0)]).toarray().astype(float)
    else:
        ends = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)], float)
    records = encoding.continuous.sum() / (n_rows if encoding.columns else sample.shape[0])
    reach, width = np.abs(ends - training.moments.mean[encoding.starts]), ends[1] - ends[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        index = 1 + 2 * np.fmin(reach[::-1] / reach, 1) * n_rows / (n_rows + FEW_ROWS)
    widths = np.maximum(FAR, (RARE * records) ** (1 / index))
    # With rows enough, a long tail on one side is no reason for a wide margin on the other.
    margins = widths * np.fmin(width, 4 * reach * max(RARE * records, 1))
    # A column that was never negative seldom can be. Below 0, an exponential tail is margin enough.
    light = 2 * reach[0] * np.log(np.e + RARE * records) / np.log(max(n_rows, 2))
    lower = training.limits[0]
    is_positive = (ends[0] >= 0) & ~(np.isfinite(lower) & (lower < 0))
    margins[0] = np.fmin(margins[0], np.where(is_positive, np.maximum(light, ends[0]), np.inf))
    return ends + np.where(width > 0, margins, np.inf) * np.c_[[-1, 1]]


def _relation(training: Training, sample: Floats, gaps: Integers) -> Relation | None:
    """Random mixtures of the directions in which some rows hardly vary, each in its own noise.

    A spike in any column shows in those, however many directions there are. The other rows set
    the limit, so it holds for new ones too.
    """
    encoding = training.encoding
    if len(gaps):  # undo their filling
        sample = sample.astype(np.float64)
        filled = sample[:, gaps] == training.fill[encoding.starts[gaps]]
        sample[:, gaps] = np.where(filled, np.nan, sample[:, gaps])
    size = min(len(sample) // 2, MOST_ROWS, 3 * sample.shape[1] + 20)
    if size <= FEW_VALUES:
        return None
    some = sample[np.linspace(0, len(sample) - 1, 2 * size).astype(np.int64)]
    varies = (np.diff(np.sort(some[:size], axis=0), axis=0) > 0).sum(axis=0) >= FEW_VALUES
    varies &= (
        [isinstance(column, Number) for column in encoding.inputs] if encoding.columns else True
    )
    places = np.flatnonzero(varies & (np.isnan(some).mean(axis=0) < 0.2))
    own = columns_of(some, places)
    fitted, others = np.array_split(own[~np.isnan(own).any(axis=1)], 2)
    if len(places) < 2 or len(others) <= FEW_VALUES:
        return None
    centre, scale = fitted.mean(axis=0), fitted.std(axis=0)
    if not scale.min() > 1e-150:
        return None
    # The Gram matrix of the rows gives a function of that of the columns, however many they are.
    standard = (fitted - centre) / (scale * np.sqrt(len(fitted)))
    variances, left = np.linalg.eigh(standard @ standard.T)
    variances = np.maximum(variances, (NOISE / 100) ** 2)
    if np.count_nonzero(variances > LOOSE**2) == len(places):
        return None
    gains = (variances <= LOOSE**2) / np.sqrt(variances + NOISE**2) - 1 / NOISE
    mixtures = np.random.default_rng(0).normal(0, N_SUMS**-0.5, (N_SUMS, len(places)))
    changes = (mixtures @ standard.T @ left * (gains / variances)) @ left.T @ standard
    relation = Relation(places, centre, scale, mixtures / NOISE + changes)
    if (
        np.median((relation.sums(others) ** 2).sum(axis=1))
        > ((LOOSE * relation.weights) ** 2).sum()
    ):
        return None  # it held by chance, as some must among more columns than rows

    squares = relation.squares(sample)
    margin = max(2, RARE / (np.count_nonzero(squares >= 0) - len(fitted)))
    limit = margin * max(np.sqrt(np.nanmax(squares)), ROUNDING / NOISE)
    # Short in the file. Rounding them moves a row's length by far less than its margin.
    return replace(relation, weights=(relation.weights / limit).round(5))
