"""Any model that can be certified, with the rows to do it on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils.validation import check_is_fitted

from steadfit._api.foreign import predictor
from steadfit._api.foreign.additive import additive
from steadfit._api.foreign.agreement import check_agreement
from steadfit._api.foreign.ebm import as_boxes
from steadfit._api.foreign.factors import Factor, with_columns
from steadfit._api.foreign.glms import Glum, Statsmodels
from steadfit._api.foreign.original import Original, asking
from steadfit._api.foreign.steps import THRESHOLDS, library_of, steps_of
from steadfit._api.foreign.trees.libraries import family_of
from steadfit._api.foreign.trees.original import TreeOriginal
from steadfit._api.foreign.trees.translation import as_trees
from steadfit._certify.attack import worst_inputs
from steadfit._certify.tables import attack_piece
from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import Frame, as_inputs, chunks, take_rows
from steadfit._data.pieces import Piece, Pieces, as_pieces
from steadfit._data.pieces.base import Result
from steadfit._data.policy import ORDINARY
from steadfit._estimators.base import LinearEstimator
from steadfit._estimators.internal import model_of
from steadfit._model.labelled import labelled_rows, offsets_of, target_of
from steadfit._model.model import Model
from steadfit._model.task import TwoClasses
from steadfit._notes import collecting
from steadfit._rows import Batch, Dataset
from steadfit._threat import Threat
from steadfit._types import Matrix

CLEAN, ATTACKED = "these rows", "the attacked rows"


@dataclass(frozen=True)
class Reading:
    """A model as we read it. Without an `original` it is one of ours, as it is."""

    model: Model
    original: Original | None = None
    factors: tuple[Factor, ...] = ()

    @property
    def has_threat(self) -> bool:
        """Whether it is one of ours on raw columns."""
        return not self.original or bool(self.original.own and not self.original.transformers)

    def checked(self, pieces: Pieces, threat: Threat) -> Pieces:
        """The pieces as `model` reads them, if it is the original on them, clean and attacked."""
        if self.original:
            with asking(CLEAN):  # around the threads, which would restore each other's filters
                pieces.map(lambda piece: self._check(piece, threat))
        return Relabelled(pieces, self._piece) if self.factors else pieces

    def attacked(self, threat: Threat, piece: Piece) -> Any:
        """A piece as the user gave it, with each row under its worst attack."""
        return self._restored(piece.X, attack_piece(self.model, threat, self._piece(piece)))

    def _piece(self, piece: Piece) -> Piece:
        return replace(piece, X=self._labelled(piece.X))

    def _labelled(self, X: Any) -> Any:
        if not self.factors:
            return X
        frame = as_inputs(X)
        return with_columns(frame, [factor.labelled(frame) for factor in self.factors])

    def _restored(self, X: Any, attacked: Any) -> Any:
        if not self.factors:
            return attacked
        frame, moved = as_inputs(X), as_inputs(attacked)
        cells = [factor.restored(frame, moved) for factor in self.factors]
        return with_columns(moved, cells).data.to_native()

    def _check(self, piece: Piece, threat: Threat) -> None:
        model, inputs = self.model, as_inputs(piece.X, self.model.encoding.policy)
        target = target_of(model, piece.y, inputs.shape[0])
        with collecting():  # the certificate will say it
            keep = labelled_rows(inputs, target, private=model.privacy is not None)
            if not keep.any():
                return
            y, offset = (
                model.task.read(target, model.loss)[keep],
                offsets_of(model.loss, piece.exposure, len(keep), keep),
            )
            inputs = inputs if keep.all() else take_rows(inputs, keep)
            for part in chunks(*inputs.shape):  # an attack makes a sparse table dense
                rows = _some(inputs, part)
                case = self._agreeing(rows, threat, CLEAN)
                case = replace(case, offset=None if offset is None else offset[part])
                self._agreeing(self._restored(rows, worst_inputs(case, y[part])), threat, ATTACKED)

    def _agreeing(self, X: Any, threat: Threat, rows: str) -> WorstCase:
        assert self.original
        with asking(rows):
            theirs = self.original.outputs(as_inputs(X), self.model.task)
        case = WorstCase.of(self.model, self._labelled(X), threat)
        check_agreement(self.original, theirs, case, rows)
        return case


@dataclass(frozen=True)
class Relabelled(Pieces):
    given: Pieces
    relabel: Callable[[Piece], Piece]

    def first(self) -> Piece:
        return self.relabel(self.given.first())

    def reduce(
        self, measure: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        relabel = self.relabel  # a worker is sent this, and not the whole table
        return self.given.reduce(lambda piece: measure(relabel(piece)), merge)

    def rows(self, encode: Callable[[Piece], Batch], n_columns: int) -> Dataset[Batch]:
        relabel = self.relabel
        return self.given.rows(lambda piece: encode(relabel(piece)), n_columns)


def read_any(model: Any, X: Any, y: Any, **parts: Any) -> tuple[Reading, Pieces]:
    if hasattr(model, "fit") and library_of(model) != "statsmodels":
        prefit = isinstance(model, FixedThresholdClassifier) and not hasattr(model, "estimator_")
        check_is_fitted(model.estimator if prefit else model)
    first, *rest = steps_of(model) or [model]
    own = model_of(first) if isinstance(first, LinearEstimator) else None
    pieces = as_pieces(X, y, **parts, policy=own.encoding.policy if own else ORDINARY)
    if own and not rest:
        return Reading(own), pieces
    return read_foreign(model, as_inputs(pieces.first().X)), pieces


def read_foreign(model: Any, inputs: Frame | Matrix) -> Reading:
    with asking(CLEAN):
        return _read(model, _some(inputs, slice(1)))


def _read(model: Any, row: Frame | Matrix) -> Reading:
    original = Original(model, row)
    if family_of(original.head):
        original = TreeOriginal(model, row)
        found, factors = as_trees(original, row)
    elif (library := library_of(original.head)) == "interpret":
        found, factors = as_boxes(original, row)
    elif library in ("statsmodels", "glum"):
        original = (Glum if library == "glum" else Statsmodels)(model, row)
        found, factors = additive(original, row)
    elif original.own and not original.transformers:
        found, factors = original.own, []
    else:
        found, factors = additive(original, row)
    for wrapper in original.wrappers:
        if isinstance(wrapper, TransformedTargetRegressor):
            found = replace(found, loss=predictor.loss_after(found.loss, wrapper), calibration=None)
        elif isinstance(wrapper, CalibratedClassifierCV):
            found = predictor.calibrated(found, wrapper)
    chooser = original.wrappers[-1] if original.wrappers else None  # the outermost one decides
    if isinstance(chooser, THRESHOLDS) and isinstance(found.task, TwoClasses):
        table = original.table(row)
        # What comes before it in a pipeline is not inside it.
        for step in steps_of(model)[: -len(steps_of(chooser))]:
            table = step.transform(table)
        found = replace(found, task=predictor.decision_of(chooser, found.task, table))
    return Reading(found, original, tuple(factors))


def _some(inputs: Frame | Matrix, rows: slice) -> Frame | Matrix:
    return replace(inputs, data=inputs.data[rows]) if isinstance(inputs, Frame) else inputs[rows]
