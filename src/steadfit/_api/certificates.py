"""Putting a fitted model under attack."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from scipy import sparse

from steadfit._api.roles import Roles
from steadfit._api.saved import library_of_file, open_model
from steadfit._api.tables import open_for, pieces_of
from steadfit._certify.certificate import Certificate
from steadfit._certify.tables import attack_piece, certify_pieces, on_labelled_rows
from steadfit._data.pieces import Pieces, as_pieces
from steadfit._fitting.derived import check_rows
from steadfit._fitting.threats import model_threat
from steadfit._io import ReadOptions, TableStream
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
    toward: Any = None,
    threshold: float | str | None = None,
    pos_label: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
) -> Certificate:
    """Bound the model's loss on (X, y) over every attack within the threat.

    `model` is one of ours, a scikit-learn linear model, or the trees of LightGBM, XGBoost or
    scikit-learn, alone or in a Pipeline. The threat's arguments are as in `RobustRegressor`,
    `threshold` and `pos_label` as in `RobustClassifier`, and each defaults to
    the model's own. Rounding errors and ties count against the model. A certificate is not private.
    """
    reading, given = read_model(model, X, y, radius, weight=sample_weight, exposure=exposure)
    threat = model_threat(reading.model, radius, norm, at_most, bounds, toward)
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
    toward: Any = None,
    threshold: float | str | None = None,
    pos_label: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
) -> Any:
    """A copy of X in which each row is moved, within the threat, to where the model does worst.

    The arguments are those of `certify`, whose bound these rows attain, as far as its
    `exact_share` says. Rows that have no target are not moved. An empty cell comes back filled
    only if the attack moves it.
    """
    reading, given = read_model(model, X, y, radius, weight=sample_weight, exposure=exposure)
    threat = model_threat(reading.model, radius, norm, at_most, bounds, toward)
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


class Subject(NamedTuple):
    """A model's file and a table's, opened."""

    model: Model
    threat: Threat
    roles: Roles
    batches: TableStream
    duality_gap: float | None = None
    foreign: "Reading | None" = None

    @classmethod
    def of(
        cls, path: str, data: str, reading: ReadOptions, stated: Any, named: Any, *, whole: bool
    ) -> Self:
        """`stated` and `named` hold the options for the threat and the roles.

        The `whole` table has the columns that the model does not read, too.
        """
        if not (library := library_of_file(path)):
            model, duality_gap = open_model(path)
            threat, roles = model_threat(model, **stated), Roles.of(model, **named)
            batches = open_for(model, data, reading, roles, keep_rest=whole)
            return cls(model, threat, roles, batches, duality_gap)
        from steadfit._api.foreign.trees.files import read_booster

        if stated["radius"] is None:
            raise InputError(f"A model of {library} has no threat of its own. Give --radius.")
        found, roles, batches = read_booster(path, library, data, reading, named, keep_rest=whole)
        return cls(found.model, model_threat(found.model, **stated), roles, batches, foreign=found)

    def checked(self, pieces: Pieces) -> Pieces:
        return self.foreign.checked(pieces, self.threat) if self.foreign else pieces


def certify_table(subject: Subject, decision: Any) -> tuple[Model, Pieces, Certificate]:
    """The certificate on a file, after what it is of: the model as it decides, and the rows."""
    pieces = subject.checked(pieces_of(subject.batches, subject.roles))
    model = deciding(subject.model, pieces, **decision)
    return model, pieces, certified(model, pieces, subject.threat)


def certified(model: Model, pieces: Pieces, threat: Threat) -> Certificate:
    check_rows(model, pieces, threat)
    chosen = " Nobody stated this: the fit chose it, as a regulariser." if threat.chosen else ""
    found = certify_pieces(model, pieces, threat)
    return replace(found, threat=describe_threat(model, threat) + chosen)


def is_stated(model: Model, threat: Threat, radius: Any) -> bool:
    """Whether somebody gave the threat. A private fit's default is none at all."""
    by_default = model.privacy is not None and not threat.moves.any()
    return radius is not None or not (threat.chosen or by_default)


def attack_table(subject: Subject, decision: Any) -> Iterator[pa.Table]:
    """The whole table of a file, with each row under its worst attack."""
    model, threat, roles, batches, _, foreign = subject
    model = deciding(model, None, **decision)
    for number, batch in enumerate(batches):
        piece = roles.piece(0, batch)
        if batch.num_rows:
            rows = subject.checked(as_pieces(**piece.parts))
            if not number:
                check_rows(model, rows, threat)
        moved = foreign.attacked(threat, piece) if foreign else attack_piece(model, threat, piece)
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
            "Another library's model has no threat of its own. Pass a radius, in the units of X."
        )
    return reading, pieces
