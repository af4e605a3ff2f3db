"""A threat must not leave out a column that is computed from one that it moves.

A false income also falsifies amount / income. A fit would move its weight to that ratio, and a
certificate would take the ratio for exact.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from steadfit._data.columns import Date
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import as_inputs, take_rows
from steadfit._data.pieces import Pieces
from steadfit._fitting.formulas import Sample
from steadfit._model.model import Model
from steadfit._notes import collecting
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError

if TYPE_CHECKING:  # it loads the solvers, which a certificate does without
    from steadfit._fitting.training import Training

ROWS = 400
MOST_OF_A_KIND = 500  # of moved columns, and of others


def check_training(training: "Training", threat: Threat) -> None:
    """Never for a private fit, where no cell may cause an error."""
    step, encoding = training.rows.n_rows // ROWS + 1, training.encoding

    def sample() -> Matrix:
        return training.rows.collect(lambda batch: batch.take(batch.index % step == 0)).X

    _check(threat, encoding, training.fill[encoding.starts], training.limits, sample)


def check_rows(model: Model, pieces: Pieces, threat: Threat) -> None:
    def sample() -> Matrix:
        with collecting():  # the certificate will say it
            inputs = as_inputs(pieces.first().X, policy=model.encoding.policy)
            n_rows = inputs.shape[0]
            return model.read(take_rows(inputs, np.arange(n_rows) % (n_rows // ROWS + 1) == 0))

    ignored = model.importances == 0
    ignored[model.lines.inputs] = ~model.lines.weights.any(axis=0)
    _check(threat, model.encoding, None, None, sample, ignored)


def _check(
    threat: Threat,
    encoding: Encoding,
    fill: Floats | None,
    limits: Floats | None,
    sample: Callable[[], Matrix],
    ignored: Mask | None = None,
) -> None:
    """`sample` gives about `ROWS` rows of cells, perhaps filled, and clipped to `limits`.

    `ignored` marks the inputs that a fitted model does not use.
    """
    numeric = encoding.continuous
    moved = threat.moves & numeric
    unnamed = numeric & ~moved & ~np.isin(np.arange(len(numeric)), threat.exact)
    if ignored is not None:
        unnamed &= ~ignored
    if threat.chosen or not moved.any() or not unnamed.any():
        return
    places = _nearest(moved, unnamed, numeric)
    cells = sample()[:, places]
    cells = np.array(cells.toarray() if sparse.issparse(cells) else cells, np.float64)
    if fill is not None:
        cells[cells == np.where(fill, fill, np.nan)[places]] = np.nan
    if limits is not None:
        low, high = limits[:, places]
        cells[(cells <= low) | (cells >= high)] = np.nan
    if not len(cells):
        return
    moved, unnamed, rows = moved[places], unnamed[places], Sample(cells)
    for formula in rows.formulas(np.flatnonzero(unnamed), np.flatnonzero(moved)):
        derived, sources = rows.derived(formula), list(formula.sources)
        if unnamed[derived] and derived != formula.result:
            continue  # it has a formula of its own, which reads better
        # Naming the derived column settles a formula. If it is the moved one, so does any other.
        if derived == formula.result or len(sources) == 1 or _alone(moved, unnamed, sources):
            column, *others = (encoding.inputs[places[at]] for at in (formula.result, *sources))
            text = formula.form.text.format(*(repr(other.name) for other in others))
            key = repr(column.name) if encoding.columns else places[formula.result]
            size = "in days" if isinstance(column, Date) else "of its own"
            raise InputError(
                f"The radius leaves out {column.name!r}, which follows {text} in these rows. It "
                "would change with a column that the radius moves, yet count as exact. Give it a "
                f"radius {size}, or drop it. If it does stay exact, give it 0: {{{key}: 0}} in "
                f'radius, or --radius "{column.name}=0".'
            )


def _alone(moved: Mask, unnamed: Mask, sources: list[int]) -> bool:
    """Whether the radius names just one of the sources."""
    return bool(moved[sources].sum() == (~unnamed[sources]).sum() == 1)


def _nearest(moved: Mask, unnamed: Mask, numeric: Mask) -> Integers:
    """The places to search: of each kind of column, those nearest to the other kind."""

    def near(kind: Mask, other: Mask) -> Integers:
        places, others = np.flatnonzero(kind), np.flatnonzero(other)
        after = others.searchsorted(places).clip(max=len(others) - 1)
        distance = np.minimum(np.abs(others[after] - places), np.abs(others[after - 1] - places))
        return places[np.argsort(distance, kind="stable")[:MOST_OF_A_KIND]]

    exact = numeric & ~moved & ~unnamed
    return np.sort(np.r_[near(moved, unnamed), near(unnamed, moved), near(exact, moved)])
