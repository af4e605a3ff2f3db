"""Putting a fitted model under attack."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from scipy import sparse

from steadfit._api.roles import Roles
from steadfit._api.tables import labelled_pieces, open_for
from steadfit._certify.certificate import Certificate
from steadfit._certify.tables import attack_piece, certify_pieces, on_labelled_rows
from steadfit._data.pieces import Pieces, as_pieces
from steadfit._fitting.derived import check_rows
from steadfit._fitting.threats import model_threat
from steadfit._io import ReadOptions
from steadfit._model.model import Model
from steadfit._notes import collecting, note
from steadfit._numbers import rounded
from steadfit._report.wording import describe_threat
from steadfit._threat import Threat
from steadfit.exceptions import InputError

if TYPE_CHECKING:
    from steadfit._api.foreign import Reading


def certify(
    model: Any,
    X: Any,
    y: Any,
    radius: Any = None,
    norm: Any = None,
    *,
    at_most: int | None = None,
    bounds: Any = None,
    threshold: float | str | None = None,
    pos_label: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
) -> Certificate:
    """Bound the model's loss on (X, y) over every attack within the threat.

    `model` is one of ours, or a scikit-learn linear model, alone or in a Pipeline. `radius`,
    `norm`, `at_most` and `bounds` are as in `RobustRegressor`, `threshold` and `pos_label` as in
    `RobustClassifier`, and each defaults to the model's own. Rounding errors and ties count
    against the model. A certificate is not private.
    """
    reading, given = read_model(model, X, y, radius, weight=sample_weight, exposure=exposure)
    threat = model_threat(reading.model, radius, norm, at_most, bounds)
    pieces = reading.checked(given, threat)
    return certified(deciding(reading.model, pieces, threshold, pos_label), pieces, threat)


def attack(
    model: Any,
    X: Any,
    y: Any,
    radius: Any = None,
    norm: Any = None,
    *,
    at_most: int | None = None,
    bounds: Any = None,
    threshold: float | str | None = None,
    pos_label: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
) -> Any:
    """A copy of X in which each row is moved, within the threat, to where the model does worst.

    The arguments are those of `certify`, whose bound these rows attain. Rows that have no target
    are not moved. An empty cell comes back filled only if the attack moves it.
    """
    reading, given = read_model(model, X, y, radius, weight=sample_weight, exposure=exposure)
    threat = model_threat(reading.model, radius, norm, at_most, bounds)
    pieces = reading.checked(given, threat)
    check_rows(deciding(reading.model, None, threshold, pos_label), pieces, threat)
    attacked, *others = given.map(partial(reading.attacked, threat))
    if isinstance(attacked, np.ndarray) and others:
        return np.concatenate([attacked, *others])
    if others:
        return nw.concat([nw.from_native(part) for part in (attacked, *others)]).to_native()
    if sparse.issparse(X):
        return type(X)(attacked)
    return np.asarray(attacked).tolist() if isinstance(X, list) else attacked


def certify_table(
    model: Model, data: str, reading: ReadOptions, stated: Any, decision: Any, named: Any
) -> tuple[Model, Pieces, Threat, Certificate]:
    """The certificate on a file, after what it is of: the model as it decides, rows and threat.

    `stated`, `decision` and `named` hold the options for the threat, the threshold and the roles.
    """
    threat = model_threat(model, **stated)
    pieces = labelled_pieces(model, data, reading, Roles.of(model, **named))
    model = deciding(model, pieces, **decision)
    return model, pieces, threat, certified(model, pieces, threat)


def certified(model: Model, pieces: Pieces, threat: Threat) -> Certificate:
    check_rows(model, pieces, threat)
    chosen = " Nobody stated this: the fit chose it, as a regulariser." if threat.chosen else ""
    found = certify_pieces(model, pieces, threat)
    return replace(found, threat=describe_threat(model, threat) + chosen)


def is_stated(model: Model, threat: Threat, radius: Any) -> bool:
    """Whether somebody gave the threat. A private fit's default is none at all."""
    by_default = model.privacy is not None and not threat.moves.any()
    return radius is not None or not (threat.chosen or by_default)


def attack_table(
    model: Model, data: str, reading: ReadOptions, stated: Any, decision: Any, named: Any
) -> Iterator[pa.Table]:
    """The whole table of a file, with each row under its worst attack."""
    model = deciding(model, None, **decision)
    threat, roles = model_threat(model, **stated), Roles.of(model, **named)
    batches = open_for(model, data, reading, roles, keep_rest=True)
    if batches.first.num_rows:
        check_rows(model, as_pieces(roles.piece(0, batches.first).X), threat)
    for batch in batches:
        moved = attack_piece(model, threat, roles.piece(0, batch))
        names = batch.column_names
        yield pa.table(
            {name: (moved if name in moved.column_names else batch)[name] for name in names}
        )


def deciding(model: Model, pieces: Pieces | None, threshold: Any, pos_label: Any) -> Model:
    """The model with another rule for deciding. The worst attack is the same under any."""

    def share(positive: int) -> float:
        if pieces is None:
            return 0.5
        with collecting():  # the certificate will say it
            sums = on_labelled_rows(
                model, pieces, model.threat, lambda _, y, w: (w @ (y == positive), w.sum())
            )
        found = float(np.divide(*np.sum(sums, axis=0)))
        if not 0 < found < 1:
            raise InputError('threshold="balanced" needs rows of both classes. Give a number.')
        note(f'"balanced" is here the class\'s share of the certified rows, {rounded(found)}.')
        return found

    return replace(model, task=model.task.redeciding(threshold, pos_label, share))


def read_model(model: Any, X: Any, y: Any, radius: Any, **parts: Any) -> tuple["Reading", Pieces]:
    # A saved model is certified without this, which imports scikit-learn.
    from steadfit._api.foreign import read_any

    reading, pieces = read_any(model, X, y, **parts)
    if radius is None and not reading.has_threat:
        raise InputError(
            "A scikit-learn model or pipeline has no threat of its own. Pass a radius, in the "
            "units of X."
        )
    return reading, pieces
