"""A model facing a whole table, one piece at a time."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from steadfit._certify.attack import worst_inputs
from steadfit._certify.certificate import Certificate
from steadfit._certify.conformal import worst_errors
from steadfit._certify.measures import pooled, totals
from steadfit._certify.seen import sums_of, were_seen
from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import as_inputs, take_rows
from steadfit._data.pieces import Piece, Pieces
from steadfit._model.labelled import labelled_rows, offsets_of, target_of, weights_of
from steadfit._model.model import Model
from steadfit._threat import Threat
from steadfit._types import Floats
from steadfit.exceptions import InputError

Result = TypeVar("Result")


def certify_pieces(model: Model, pieces: Pieces, threat: Threat) -> Certificate:
    parts, seen = _with_seen(model, pieces, threat, totals)
    return replace(pooled(model, parts), seen_by_fit=seen)


def calibrated(model: Model, pieces: Pieces) -> Model:
    """The model with these rows' worst-case errors, from which it makes intervals."""
    errors, seen = _with_seen(model, pieces, model.threat, lambda case, y, _: worst_errors(case, y))
    if seen:
        raise InputError(
            "The fit saw these rows, or many of them, so intervals from their errors would be too "
            "narrow. Set some rows aside before the fit, and calibrate on those."
        )
    return replace(model, calibration=np.sort(np.concatenate(errors)))


def attack_piece(model: Model, threat: Threat, piece: Piece) -> Any:
    _check_exposure(model, piece)
    case = WorstCase.of(model, piece.X, threat, piece.exposure)
    target = target_of(model, piece.y, case.cells.shape[0])
    labelled_rows(case.inputs, target, fate="Did not attack")
    return worst_inputs(case, model.task.read(target, model.loss))


def on_labelled_rows(
    model: Model,
    pieces: Pieces,
    threat: Threat,
    measure: Callable[[WorstCase, Floats, Floats], Result],
) -> list[Result]:
    """`measure` of each piece's rows that have a target, of those targets, and of their weights."""

    def of_piece(piece: Piece) -> list[tuple[Result, bool]]:
        inputs = as_inputs(piece.X, policy=model.encoding.policy)
        target = target_of(model, piece.y, inputs.shape[0])
        weight = weights_of(piece.weight, inputs.shape[0])
        keep = labelled_rows(inputs, target, private=model.privacy is not None)
        y = model.task.read(target, model.loss)
        if not keep.any():
            return []
        offset = offsets_of(model.loss, piece.exposure, len(keep), keep)
        if not keep.all():
            inputs, y, weight = take_rows(inputs, keep), y[keep], weight[keep]
        case = WorstCase(model, threat, inputs, model.read(inputs), offset)
        return [(measure(case, y, weight), bool(weight.any()))]

    _check_exposure(model, pieces.first())
    if not (results := pieces.reduce(of_piece, operator.add)):
        raise InputError("The target is NaN or empty in every row. Pass rows that have one.")
    if not any(weighty for _, weighty in results):
        raise InputError("sample_weight is zero in every row that has a target. Give some weight.")
    return [result for result, _ in results]


def _with_seen(
    model: Model,
    pieces: Pieces,
    threat: Threat,
    measure: Callable[[WorstCase, Floats, Floats], Result],
) -> tuple[list[Result], bool | None]:
    """As `on_labelled_rows`, and from the same pass, whether the fit saw the rows."""
    pairs = on_labelled_rows(
        model,
        pieces,
        threat,
        lambda case, y, weight: (measure(case, y, weight), sums_of(model, case.cells, y, weight)),
    )
    return [result for result, _ in pairs], were_seen(model, (sums for _, sums in pairs))


def _check_exposure(model: Model, piece: Piece) -> None:
    if piece.exposure is None and model.needs_exposure:
        name = f" ({model.exposure!r})" if model.exposure else ""
        raise InputError(
            f"The model was fitted with an exposure{name}, so its rates cannot be compared with "
            "these targets without one. Pass exposure=, or --exposure COL. If each row's is 1, "
            "pass exposure=1."
        )
