"""From a user's X, y and weights to the rows of a fit that is not private."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadfit._data.digest import Digest
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.codes import CodesByColumn
from steadfit._data.inference import learn_encoding, refuse_undeclared
from steadfit._data.inputs import Frame, as_inputs, take_rows
from steadfit._data.limits import clipped
from steadfit._data.pieces import Piece, Pieces
from steadfit._data.schema import Schema, stated_codes
from steadfit._data.target import Target
from steadfit._design.evidence import Evidence, Factor, as_observations, reweighted
from steadfit._design.moments import Moments, class_totals, column_moments
from steadfit._fitting.columns import curved_columns
from steadfit._fitting.folds import Fold, Groups, group_keys
from steadfit._fitting.gaps import complete_extents, count_known, without_gaps
from steadfit._fitting.limits import resolve_limits, schema_limits
from steadfit._fitting.misread import (
    refuse_coded_classes,
    refuse_own_target,
    refuse_undeclared_codes,
)
from steadfit._losses import Loss
from steadfit._model.captions import captions_of
from steadfit._model.labelled import labelled_rows, offsets_of, weights_of
from steadfit._model.model import Model, loss_for
from steadfit._names import locate
from steadfit._notes import collecting
from steadfit._rows import Batch, Dataset
from steadfit._solvers.interval.knots import bendable
from steadfit._solvers.solution import Problem
from steadfit._threat import Threat
from steadfit._types import Floats, Mask, Matrix
from steadfit.exceptions import InputError

LARGEST_TARGET = 1e150


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded rows, finite but for the empty cells of `encoding.curved`.

    In classification, their y is an index into `classes`.
    """

    rows: Dataset[Batch]
    moments: Moments
    loss: Loss
    encoding: Encoding
    target: str | None
    classes: NDArray[Any] | None
    limits: Floats | None  # (2, encoded columns), which the rows are clipped to
    schema: Schema | None
    exposure: str | None  # the name of its column
    grouped: bool
    evidence: Evidence = field(default_factory=Evidence, kw_only=True)
    has_exposure: bool

    @classmethod
    def of(
        cls,
        pieces: Pieces,
        loss: Loss | None,
        schema: Schema | None = None,
        bounds: Any = None,
        curves: Any = False,
    ) -> "Training":
        """Without a `loss`, the target holds classes."""
        first = pieces.first()
        inputs, classify = as_inputs(first.X), loss is None
        target = Target.of(first.y, inputs.shape[0])
        encoding, classes = Encoding(inputs.shape[1]), None
        if schema and not isinstance(inputs, Frame):
            raise InputError(
                "A schema names its columns, so X must be a data frame. Or pass bounds."
            )
        codes = stated_codes(schema, inputs.names, target.name or "") if schema else {}
        if classify or isinstance(inputs, Frame):
            digest, distinct = _survey(pieces, classify, target, schema, codes)
            encoding = learn_encoding(digest, schema) if digest else encoding
            classes = distinct.learn_classes() if classify else None
        if classes is not None:
            refuse_coded_classes(classes, target, codes)
        if schema and classes is not None:
            refuse_undeclared(classes, target.name, schema)
        unit = None if classify else target.unit
        encoding = replace(encoding, missing_codes=codes, target_unit=unit)
        loss = loss or loss_for(classes)
        limits = resolve_limits(bounds, encoding, schema_limits(schema, encoding))

        stated = _stated_fills(schema, encoding)

        def read(encoding: Encoding) -> Dataset[Batch]:
            encoding = replace(encoding, curved=tuple(sorted({*encoding.curved} - {*stated})))
            rows = pieces.rows(partial(_encode, encoding, loss, classes, limits), encoding.width)
            if not rows.n_rows:
                raise _no_rows(target)
            return rows

        rows, encoding = _with_curves(read, encoding, curved_columns(curves, encoding))
        refuse_own_target(rows, encoding, target.name, classify)
        with collecting():
            encode = partial(_encode, encoding, loss, classes, None)
            whole = pieces.rows(encode, encoding.width) if _clips(encoding, limits) else rows
        refuse_undeclared_codes(whole, encoding, target, limits)
        rows, evidence = (rows, Evidence()) if first.weight is None else as_observations(rows)
        if loss.link_name == "log" and _lacks_an_outcome(rows, loss):
            raise InputError(
                f"{target.title} is 0 in every row, so it has no rate to fit. Add rows with a "
                "target above 0."
            )
        moments = _moments(rows, encoding)
        # The moments read every cell anyway, so the search for a bad one is paid only if needed.
        if not np.isfinite(moments.mean + moments.scale).all():
            rows.sum(lambda block: encoding.fill_gaps(block.X).shape[0])
            raise _too_large()
        name = getattr(first.exposure, "name", None)
        about = limits, schema, name if isinstance(name, str) else None, first.group is not None
        fields = rows, moments, loss, encoding, target.name, classes, *about
        return cls(*fields, first.exposure is not None, evidence=evidence)

    def problem(self, fit_intercept: bool, tol: float = 1e-6) -> Problem:
        loss, fitted = self.loss, self
        if self.has_exposure and loss.power > 1:
            fitted = self.reweighted(lambda batch: np.asarray(loss.exposure_weight(batch.offset)))
        options = fit_intercept, tol, self.encoding.curved, fitted.evidence
        return Problem(fitted.rows, fitted.moments, loss, 0.0, *options)

    def model(self, coef: Floats, intercept: Floats | float, threat: Threat, **more: Any) -> Model:
        fills = _stated_fills(self.schema, self.encoding)
        for column in fills.keys() & more.get("splines", {}).keys():
            spline = more["splines"][column]
            more["splines"][column] = replace(spline, missing=spline(np.array(fills[column])))
        return Model(
            self.loss,
            replace(self.encoding, curved=()),
            np.atleast_2d(coef),
            np.atleast_1d(intercept),
            replace(threat, limits=self.limits) if threat.limits is None else threat,
            self.classes,
            self.target,
            input_range=self.limits,
            scale=self.moments.scale,
            exposure=self.exposure,
            has_exposure=self.has_exposure,
            captions=captions_of(self.schema, self.encoding, self.target),
            **more,
        )

    @cached_property
    def straight(self) -> "Training":
        """The same rows for a fit without curves."""
        rows = without_gaps(self.rows, list(self.encoding.curved))
        return replace(self, rows=rows, encoding=replace(self.encoding, curved=()))

    @property
    def class_totals(self) -> Floats:
        return class_totals(self.rows, self.loss.n_classes)

    def fold(self, ranks: range, seed: int = 0) -> Fold:
        return Fold(self.rows.n_rows, ranks, seed, self._groups)

    @cached_property
    def _groups(self) -> Groups | None:
        return self.rows.reduce(Groups.of, Groups.merged) if self.grouped else None

    def without(self, fold: Fold) -> "Training | None":
        """The rows outside a fold; None if either side is empty, or if they lack an outcome."""
        if not 0 < len(fold) < self.rows.n_rows:
            return None
        rows = fold.outside(self.rows)
        return None if _lacks_an_outcome(rows, self.loss) else self.with_rows(rows)

    def reweighted(self, factor: Factor) -> "Training":
        rows, evidence = reweighted(self.rows, self.evidence, factor)
        return replace(self.with_rows(rows), evidence=evidence)

    def with_rows(self, rows: Dataset[Batch]) -> "Training":
        return replace(self, rows=rows, moments=_moments(rows, self.encoding))


def _lacks_an_outcome(rows: Dataset[Batch], loss: Loss) -> bool:
    """Whether a class has no row or, under a log link, no target is above 0."""
    if loss.n_classes:
        return not class_totals(rows, loss.n_classes).all()
    return loss.link_name == "log" and not rows.sum(lambda batch: batch.weight @ batch.y)


def _moments(rows: Dataset[Batch], encoding: Encoding) -> Moments:
    return column_moments(without_gaps(rows, list(encoding.curved)))


def _with_curves(
    read: Callable[[Encoding], Dataset[Batch]], encoding: Encoding, wanted: tuple[int, ...]
) -> tuple[Dataset[Batch], Encoding]:
    """A column with too few values to bend stays a line, whose empty cells must be filled."""
    rows = read(replace(encoding, curved=wanted) if wanted else encoding)
    if wanted:
        encoding = replace(encoding, curved=bendable(rows, np.array(wanted)))
        lines = sorted({*wanted} - {*encoding.curved})
        if lines and (count_known(rows, lines)[1] < rows.n_rows).any():
            rows = read(encoding)
    if encoding.curved and not encoding.columns:  # an array may have gaps only under a curve
        encoding = replace(encoding, complete=complete_extents(rows, list(encoding.curved)))
    return rows, encoding


def _stated_fills(schema: Schema | None, encoding: Encoding) -> dict[int, float]:
    """By encoded column, what an empty number stands for by the schema, under a curve too."""
    if schema is None or encoding.fill is None:
        return {}
    filled = [name for name, column in schema.columns.items() if column.missing is not None]
    places = locate(filled, encoding.features)
    return {at: float(encoding.fill[at]) for at in places if at is not None}


def _clips(encoding: Encoding, limits: Floats | None) -> bool:
    """Whether a limit may have raised a negative cell."""
    if limits is None:
        return False
    lowest = [(getattr(column, "extent", None) or (0,))[0] for column, _ in encoding.spans()]
    return bool((np.minimum(limits[0, encoding.starts], 0) > (lowest or -np.inf)).any())


def _usable(piece: Piece, codes: CodesByColumn) -> tuple[Frame | Matrix, Target, Floats, Mask]:
    """The rows that have a target and a weight, and which of the piece's those are."""
    inputs = as_inputs(piece.X)
    target = Target.of(piece.y, inputs.shape[0])
    target = target.without(codes.get(target.name or "", ()))
    weight = weights_of(piece.weight, inputs.shape[0])
    keep = labelled_rows(inputs, target) & (weight > 0)
    if keep.all():
        return inputs, target, weight, keep
    return take_rows(inputs, keep), target.take(keep), weight[keep], keep


def _survey(
    pieces: Pieces, classify: bool, target: Target, schema: Schema | None, codes: CodesByColumn
) -> tuple[Digest | None, Target]:
    """The digest of a data frame, and in classification the labels that occur."""
    sample_cells = pieces.sample_cells

    def measure(piece: Piece) -> list[tuple[Digest | None, Target]]:
        with collecting():  # the next pass says it
            inputs, labels, *_ = _usable(piece, codes)
        if not inputs.shape[0]:
            return []
        size = max(sample_cells // inputs.shape[1], 100)
        digest = (
            Digest.of(inputs.without(codes), size, piece.number, schema)
            if isinstance(inputs, Frame)
            else None
        )
        return [(digest, labels.distinct() if classify else Target(np.empty(0)))]

    def merge(left: list[Any], right: list[Any]) -> list[Any]:
        if not (left and right):
            return left or right
        ((digest, labels),), ((other, more),) = left, right
        return [(digest and digest + other, labels.joined(more))]

    if not (found := pieces.reduce(measure, merge)):
        raise _no_rows(target)
    return found[0]


def _encode(
    encoding: Encoding,
    loss: Loss,
    classes: NDArray[Any] | None,
    limits: Floats | None,
    piece: Piece,
) -> Batch:
    inputs, target, weight, keep = _usable(piece, encoding.missing_codes)
    y = target.numbers() if classes is None else target.class_indices(classes)
    if np.abs(y).max(initial=0) > LARGEST_TARGET:
        raise _too_large()
    if classes is None:
        loss.check_targets(y, np.flatnonzero(keep))
    X = encoding.encode(inputs) if isinstance(inputs, Frame) else inputs
    return Batch(
        X if limits is None else clipped(X, limits, encoding.features),
        y,
        weight,
        np.arange(len(y)),
        None if piece.group is None else group_keys(piece.group)[keep],
        offsets_of(loss, piece.exposure, len(keep), keep),
    )


def _no_rows(target: Target) -> InputError:
    return InputError(
        f"{target.title} is NaN or empty, or its sample weight is zero, in every row. "
        "Give some rows a target and a positive weight."
    )


def _too_large() -> InputError:
    return InputError("Some values are too large to square. Rescale them, or drop them.")
