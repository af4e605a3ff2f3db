"""Pairing inputs with their targets, weights and exposures."""

from typing import Any

import numpy as np

from steadfit._data.inputs import Frame
from steadfit._data.remarks import check_same_unit
from steadfit._data.target import Target
from steadfit._data.totals import MOST_COLUMNS, total_rows
from steadfit._losses import Loss
from steadfit._model.model import Model
from steadfit._notes import RowError, note
from steadfit._types import Floats, Mask, Matrix
from steadfit.exceptions import InputError

_LONGEST_WITH_TOTALS = 20_000


def target_of(model: Model, y: Any, n_rows: int) -> Target:
    """y, read as the model read its own target."""
    encoding = model.encoding
    target = Target.of(y, n_rows).without(encoding.missing_codes.get(model.target or "", ()))
    if encoding.target_unit:
        check_same_unit(target.title, encoding.target_unit, target.unit)
    return target


def labelled_rows(
    inputs: Frame | Matrix, target: Target, fate: str = "Left out", *, private: bool = False
) -> Mask:
    """The rows that have a target and are no totals. An array may have no others."""
    missing = target.missing()
    if missing.any():
        if not (private or isinstance(inputs, Frame)):
            raise InputError(f"{target.title} contains NaN. Drop those rows.")
        note(f"{fate} ", missing.sum(), " row(s) that have no target.")
    if fate == "Left out" and not private and (totals := _totals(inputs, target)).any():
        note("Left out ", totals.sum(), " row(s) of totals, which add up other rows.")
        return ~missing & ~totals
    return ~missing


def _totals(inputs: Frame | Matrix, target: Target) -> Mask:
    """Looked for in data frames that are short enough to come from a report or a spreadsheet."""
    columns = []
    if isinstance(inputs, Frame) and inputs.shape[0] <= _LONGEST_WITH_TOTALS:
        numeric = [at for at, dtype in enumerate(inputs.dtypes) if dtype.is_numeric()]
        found = [*map(inputs.cells, numeric[:MOST_COLUMNS]), target.cells]
        columns = [cells.floats() for cells in found if cells.kind == "number"]
    if not columns:
        return np.zeros(inputs.shape[0], dtype=bool)
    return total_rows(np.nan_to_num(columns, posinf=0, neginf=0).T)


def weights_of(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    advice = f"Give one finite number of 0 or more for each of the {n_rows:,} rows."
    weight = _per_row(sample_weight, n_rows, "sample_weight", advice)
    if (bad := ~(np.isfinite(weight) & (weight >= 0))).any():
        cause = "The weight (sample_weight) is negative, NaN or infinite"
        raise RowError(cause, int(bad.argmax()), ". Give each row a finite number of 0 or more.")
    return weight


def offsets_of(loss: Loss, exposure: Any, n_rows: int, keep: Mask | None = None) -> Floats | None:
    """The logarithm of the exposure, for the rows to `keep`."""
    if exposure is None:
        return None
    if not loss.link.multiplies:
        raise InputError(
            'An exposure needs a log link: family "poisson", "gamma" or a Tweedie power. '
            "Use one of those, or leave the exposure out."
        )
    advice = "Give each row's time at risk, or size, as a positive number."
    values = _per_row(exposure, n_rows, "exposure", advice)
    keep = np.ones(n_rows, bool) if keep is None else keep
    if (bad := keep & ~((values > 0) & (values < np.inf))).any():
        row = int(bad.argmax())
        raise RowError(f"The exposure is {values[row]:g}", row, f". {advice}")
    return np.log(values[keep])


def _per_row(given: Any, n_rows: int, title: str, advice: str) -> Floats:
    try:
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{title} does not hold numbers. {advice}") from None
    if values.shape not in ((), (n_rows,)):
        raise InputError(f"{title} has shape {values.shape}. {advice}")
    return np.array(np.broadcast_to(values, n_rows))
