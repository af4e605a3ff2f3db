"""Whether a model can be trusted on a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steadfit._arrays import LARGEST
from steadfit._data.columns import Text
from steadfit._data.inputs import CACHED, chunks
from steadfit._data.remarks import FAR
from steadfit._data.suspects import new_codes
from steadfit._model.model import Model
from steadfit._types import Floats, Mask, Matrix

MOST_NAMED = 3
ALIKE = 0.95  # a column with this share of the most blame is named too


def expected(model: Model) -> tuple[Floats, Mask]:
    """By place: the least and the greatest cell that is ok, and whether an empty one is."""
    usual, encoding = model.usual, model.encoding
    if usual and usual.fences is not None:
        fences = usual.fences.clip(-LARGEST, LARGEST)
    else:
        ends = np.array([getattr(c, "extent", None) or (0, 0) for c in model.inputs], float).T
        ends = model.threat.limits if model.privacy else ends
        width = np.where(ends[1] > ends[0], ends[1] - ends[0], np.inf)
        fences = (ends + FAR * width * np.c_[[-1, 1]]).clip(-LARGEST, LARGEST)
        if model.privacy:
            fences[0] = np.where(ends[0] >= 0, fences[0].clip(-width / 10), fences[0])
    for place in np.flatnonzero(~encoding.continuous).tolist():
        column = model.inputs[place]
        fences[:, place] = 0, len(column.categories) - 1 if isinstance(column, Text) else 1
    if usual:
        return fences, np.isin(np.arange(fences.shape[1]), usual.gaps)
    # An older file may not say where training had gaps.
    gaps = ~(encoding.is_complete | encoding.is_text)
    gaps[model.lines.inputs] &= ~np.isnan(model.lines.fill)
    return fences, gaps


def statuses(model: Model, cells: Matrix) -> NDArray[Any]:
    """Each row's first fault, and its column."""
    (fences, gaps), inputs = expected(model), model.inputs
    if model.knows_its_rows and model.encoding.columns and isinstance(cells, np.ndarray):
        lowest = np.fmin.reduce(cells, initial=np.nan)
        floors = new_codes(model.encoding, cells, lowest, model.threat.limits)
        fences[0, list(floors)] = np.maximum(fences[0, list(floors)], list(floors.values()))
    relation = model.usual and model.usual.relation
    limits = model.threat.limits if relation and model.threat.has_limits.any() else None
    found = np.empty(cells.shape[0], object)
    found.fill("ok")

    def fault(key: int) -> str:
        place, empty = divmod(key, 2)
        beyond = "unknown level" if model.encoding.is_text[place] else "far outside its range"
        return f"{'empty' if empty else beyond}: {inputs[place].name}"

    for rows in chunks(
        len(found), 1 if sparse.issparse(cells) and not relation else CACHED * len(inputs)
    ):
        some, said = cells[rows], found[rows]
        if relation:
            with np.errstate(over="ignore", invalid="ignore"):
                some = some.toarray() if sparse.issparse(some) else some
                read = some if limits is None else some.clip(*limits)
                if len(broken := np.flatnonzero(relation.squares(read) > 1)):
                    said[broken] = _blamed(model, relation.blame(read[broken]), relation.places)
        stored = sparse.issparse(some)
        values, at = (some.data, some.indices) if stored else (some, slice(None))
        fine = (values >= fences[0, at]) & (values <= fences[1, at])
        if fine.all():
            continue
        bad = np.flatnonzero(~(fine | (np.isnan(values) & gaps[at])))
        row, place = (
            (some.tocoo().row[bad], some.indices[bad]) if stored else divmod(bad, len(inputs))
        )
        row, first = np.unique(row, return_index=True)
        keys, key = np.unique(
            2 * place[first] + np.isnan(values.flat[bad[first]]), return_inverse=True
        )
        said[row] = np.array(list(map(fault, keys.tolist())), object)[key]
    return found


def _blamed(model: Model, blame: Floats, places: NDArray[Any]) -> list[str]:
    """Of a total and its parts, any may be the wrong one."""
    alike = ~(blame < ALIKE * blame.max(axis=1, keepdims=True))
    texts = []
    for row, order in zip(alike, np.argsort(-blame)[:, :MOST_NAMED], strict=True):
        names = [model.inputs[at].name for at in sorted(places[order[row[order]]])]
        more = ["another"] if row.sum() > MOST_NAMED else []
        texts.append(f"broken relation: {' or '.join(names + more)}")
    return texts
