"""From a user's X, y and weights to the rows of a fit that is not private."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadfit._data.digest import Digest
from steadfit._data.encoding import Encoding
from steadfit._data.gaps import checked, filled_in
from steadfit._data.grammar.codes import CodesByColumn
from steadfit._data.inference import learn_encoding, refuse_undeclared
from steadfit._data.inputs import Frame, as_inputs, take_rows
from steadfit._data.limits import clipped
from steadfit._data.pieces import Piece, Pieces
from steadfit._data.schema import Schema, stated_codes
from steadfit._data.target import Target
from steadfit._data.times import read_times
from steadfit._design.evidence import Evidence, Factor, as_observations, reweighted
from steadfit._design.moments import Moments, class_totals
from steadfit._fitting.columns import curved_columns
from steadfit._fitting.folds import Fold, Groups, group_keys
from steadfit._fitting.gaps import complete_extents, count_known, without_gaps
from steadfit._fitting.indicators import Indicators, encoded_moments
from steadfit._fitting.limits import resolve_limits, schema_limits
from steadfit._fitting.misread import (
    refuse_coded_classes,
    refuse_own_target,
    refuse_undeclared_codes,
)
from steadfit._losses import Loss, class_loss
from steadfit._model.captions import captions_of
from steadfit._model.labelled import labelled_rows, offsets_of, weights_of
from steadfit._model.model import Model
from steadfit._model.task import task_of
from steadfit._names import locate
from steadfit._notes import collecting
from steadfit._rows import Batch, Dataset
from steadfit._solvers.general.knots import bendable
from steadfit._solvers.joints import Joint
from steadfit._solvers.solution import Problem
from steadfit._terms import Curve, Pair, Term
from steadfit._threat import Threat, no_limits
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError

LARGEST_TARGET = 1e150


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of cells. Their numbers are finite, but for the empty cells of the `curved` inputs.

    In classification, their y is an index into `classes`.
    """

    rows: Dataset[Batch]
    moments: Moments  # of the encoded columns
    loss: Loss
    encoding: Encoding
    target: str | None
    classes: NDArray[Any] | None
    limits: Floats  # of each input, which the rows are clipped to
    fill: Floats  # what a gap stands for in each encoded column; NaN if it is refused
    curved: tuple[int, ...]  # the inputs that bend
    schema: Schema | None
    exposure: str | None  # the name of its column
    grouped: bool
    evidence: Evidence = field(default_factory=Evidence, kw_only=True)
    directions: Integers | int = field(default=0, kw_only=True)  # by input, for the score
    pairs: tuple[Joint, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)  # made while the rows were read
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
        encoding, fill, classes = Encoding(inputs.shape[1]), np.full(inputs.shape[1], np.nan), None
        if schema and not isinstance(inputs, Frame):
            raise InputError(
                "A schema names its columns, so X must be a data frame. Or pass bounds."
            )
        codes = stated_codes(schema, inputs.names, target.name or "") if schema else {}
        if classify or isinstance(inputs, Frame):
            digest, distinct = _survey(pieces, classify, target, schema, codes)
            encoding, fill = learn_encoding(digest, schema) if digest else (encoding, fill)
            classes = distinct.learn_classes() if classify else None
        if classes is not None:
            refuse_coded_classes(classes, target, codes)
        if schema and classes is not None:
            refuse_undeclared(classes, target.name, schema)
        unit = None if classify else target.unit
        encoding = replace(encoding, missing_codes=codes, target_unit=unit)
        loss = loss or class_loss(len(task_of(classes).names))
        limits = resolve_limits(bounds, encoding, schema_limits(schema, encoding))

        encoder, stated = (
            Encoder(encoding, loss, classes, limits, fill),
            _stated_fills(schema, encoding),
        )

        def read(curved: tuple[int, ...], limits: Floats = limits) -> Dataset[Batch]:
            encode = replace(encoder, limits=limits, weighed=frozenset(curved) - stated)
            rows = pieces.rows(encode, len(encoding.starts))
            if not rows.n_rows:
                raise _no_rows(target)
            return rows

        wanted = encoding.places[list(curved_columns(curves, encoding))]
        rows, curved = _with_curves(read, tuple(wanted.tolist()))
        if curved and not encoding.columns:  # an array may have gaps only under a curve
            encoding = replace(encoding, complete=complete_extents(rows, list(curved)))
        refuse_own_target(rows, encoding, target.name, classify)
        with collecting():
            whole = read(curved, no_limits(limits.shape[1])) if _clips(encoding, limits) else rows
        refuse_undeclared_codes(whole, encoding, target, limits)
        rows, evidence = (rows, Evidence()) if first.weight is None else as_observations(rows)
        if loss.link.multiplies and _lacks_an_outcome(rows, loss):
            raise InputError(
                f"{target.title} is 0 in every row, so it has no rate to fit. Add rows with a "
                "target above 0."
            )
        moments = _moments(rows, encoding, fill, curved)
        # The moments read every cell anyway, so the search for a bad one is paid only if needed.
        if not np.isfinite(moments.mean + moments.scale).all():
            counts_as = replace(encoder, weighed=frozenset(curved)).counts_as
            rows.sum(lambda block: checked(encoding, block.X, counts_as).shape[0])
            raise _too_large()
        name = getattr(first.exposure, "name", None)
        about = (
            limits,
            fill,
            curved,
            schema,
            name if isinstance(name, str) else None,
            first.group is not None,
        )
        fields = rows, moments, loss, encoding, target.name, classes, *about
        return cls(*fields, first.exposure is not None, evidence=evidence)

    def problem(self, fit_intercept: bool, tol: float = 1e-6) -> Problem:
        loss, fitted = self.loss, self
        if self.has_exposure and loss.power > 1:
            fitted = self.reweighted(lambda batch: np.asarray(loss.exposure_weight(batch.offset)))
        return Problem(
            fitted.rows,
            fitted.moments,
            loss,
            self.encoding,
            fit_intercept=fit_intercept,
            tol=tol,
            curved=self.curved,
            evidence=fitted.evidence,
            directions=self.directions,
            fills=self.fill,
            limits=self.limits,
            encoded=fitted.indicators,
            spread=self.moments.scale,
            pairs=self.pairs,
        )

    def model(self, terms: Sequence[Term], intercept: Floats | float, threat: Threat) -> Model:
        stated, fill = _stated_fills(self.schema, self.encoding), self.fill[self.encoding.starts]
        fill[self.encoding.is_text] = fill[list({*self.curved} - stated)] = np.nan

        def filled(term: Term) -> Term:
            if isinstance(term, Curve) and term.inputs[0] in stated:
                return term.filled_with(fill[term.inputs[0]])
            return term.filled_with(fill[term.inputs]) if isinstance(term, Pair) else term

        return Model(
            self.loss,
            self.encoding,
            tuple(map(filled, terms)),
            np.atleast_1d(intercept),
            replace(threat, limits=np.where(threat.has_limits, threat.limits, self.limits)),
            task_of(self.classes),
            self.target,
            exposure=self.exposure,
            has_exposure=self.has_exposure,
            captions=captions_of(self.schema, self.encoding, self.target),
        ).held_to(self.directions)

    @cached_property
    def indicators(self) -> Dataset[Batch]:
        """The rows as encoded columns."""
        has_text = self.encoding.is_text.any()
        return Indicators(self.rows, self.encoding, self.fill) if has_text else self.rows

    @cached_property
    def straight(self) -> "Training":
        """The same rows for a fit without curves or pairs."""
        rows = without_gaps(self.rows, list(self.curved))
        return replace(self, rows=rows, curved=(), pairs=()) if self.curved or self.pairs else self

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
        return self.on(fold.outside(self.rows)) if 0 < len(fold) < self.rows.n_rows else None

    def on(self, rows: Dataset[Batch]) -> "Training | None":
        """Some of its rows; None if those cannot be fitted."""
        if not rows.n_rows or _lacks_an_outcome(rows, self.loss):
            return None
        return self.with_rows(rows)

    def reweighted(self, factor: Factor) -> "Training":
        rows, evidence = reweighted(self.rows, self.evidence, factor)
        return replace(self.with_rows(rows), evidence=evidence)

    def with_rows(self, rows: Dataset[Batch]) -> "Training":
        return replace(
            self, rows=rows, moments=_moments(rows, self.encoding, self.fill, self.curved)
        )


def _lacks_an_outcome(rows: Dataset[Batch], loss: Loss) -> bool:
    """Whether a class has no row or, under a log link, no target is above 0."""
    if loss.n_classes:
        return not class_totals(rows, loss.n_classes).all()
    return loss.link.multiplies and not rows.sum(lambda batch: batch.weight @ batch.y)


def _moments(
    rows: Dataset[Batch], encoding: Encoding, fill: Floats, curved: tuple[int, ...]
) -> Moments:
    return encoded_moments(without_gaps(rows, list(curved)), encoding, fill)


def _with_curves(
    read: Callable[[tuple[int, ...]], Dataset[Batch]], wanted: tuple[int, ...]
) -> tuple[Dataset[Batch], tuple[int, ...]]:
    """A column with too few values to bend stays a line, whose empty cells must be filled."""
    rows = read(wanted)
    curved = bendable(rows, np.array(wanted)) if wanted else ()
    lines = sorted({*wanted} - {*curved})
    if lines and (count_known(rows, lines)[1] < rows.n_rows).any():
        rows = read(curved)
    return rows, curved


def _stated_fills(schema: Schema | None, encoding: Encoding) -> set[int]:
    """The inputs whose empty cell has a value by the schema, under a curve too."""
    if schema is None:
        return set()
    filled = [name for name, column in schema.columns.items() if column.missing is not None]
    return {
        at for at in locate(filled, [column.name for column in encoding.inputs]) if at is not None
    }


def _clips(encoding: Encoding, limits: Floats) -> bool:
    """Whether a limit may have raised a negative cell."""
    lowest = [(getattr(column, "extent", None) or (0,))[0] for column, _ in encoding.spans()]
    return bool((np.minimum(limits[0], 0) > (lowest or -np.inf)).any())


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


@dataclass(frozen=True, eq=False)
class Encoder:
    """From a piece of the table to a batch."""

    encoding: Encoding
    loss: Loss
    classes: NDArray[Any] | None
    limits: Floats
    fill: Floats
    weighed: frozenset[int] = frozenset()  # the inputs whose gaps get their own weight

    def counts_as(self, place: int) -> Floats | None:
        if place in self.weighed:
            return None
        return self.fill[self.encoding.places == place]

    def __call__(self, piece: Piece) -> Batch:
        encoding, classes = self.encoding, self.classes
        inputs, target, weight, keep = _usable(piece, encoding.missing_codes)
        y = target.numbers() if classes is None else target.class_indices(classes)
        if np.abs(y).max(initial=0) > LARGEST_TARGET:
            raise _too_large()
        if classes is None:
            self.loss.check_targets(y, np.flatnonzero(keep))
        cells = inputs
        if isinstance(inputs, Frame):
            stays = encoding.is_text | np.isin(np.arange(len(encoding.starts)), list(self.weighed))
            cells = checked(encoding, encoding.cells(inputs), self.counts_as, inputs)
            cells = filled_in(cells, np.where(stays, np.nan, self.fill[encoding.starts]))
        if np.isfinite(self.limits).any():
            cells = clipped(cells, self.limits, [column.name for column in encoding.inputs])
        return Batch(
            cells,
            y,
            weight,
            np.arange(len(y)),
            None if piece.group is None else group_keys(piece.group)[keep],
            offsets_of(self.loss, piece.exposure, len(keep), keep),
            None if piece.time is None else read_times(piece.time, len(keep)).values[keep],
        )


def _no_rows(target: Target) -> InputError:
    return InputError(
        f"{target.title} is NaN or empty, or its sample weight is zero, in every row. "
        "Give some rows a target and a positive weight."
    )


def _too_large() -> InputError:
    return InputError("Some values are too large to square. Rescale them, or drop them.")
