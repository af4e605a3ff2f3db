"""The one kind of model that every solver's result becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from steadfit._data.columns import Column, Number, Text
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame
from steadfit._data.limits import no_limits, note_beyond
from steadfit._design.spline import Spline
from steadfit._losses import Loss, Squared, class_loss
from steadfit._model.captions import Caption
from steadfit._model.curve import Curve
from steadfit._model.disclosure import Disclosure
from steadfit._model.histograms import Histogram
from steadfit._model.inference import Holdout, Inference
from steadfit._model.sums import Sums
from steadfit._model.terms import Levels, Lines, Term
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Matrix
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import PrivacyRecord


def per_class(values: Floats, axis: int = 0) -> Floats:
    """From one entry per score to one per class. Of two classes, the first one's score is zero."""
    if values.shape[axis] > 1:
        return values
    return np.concatenate([np.zeros_like(values), values], axis)


def loss_for(classes: Any) -> Loss:
    """The loss of a model that names none."""
    return Squared() if classes is None else class_loss(len(classes))


@dataclass(frozen=True, eq=False)
class Model:
    """A row's scores are the intercept plus the `terms`, and the loss says what they mean."""

    loss: Loss
    encoding: Encoding
    coef: Floats  # (scores, encoded columns), in the columns' own units
    intercept: Floats
    # What the fit guarded against. As a regulariser, this may cover categories too.
    training_threat: Threat
    classes: NDArray[Any] | None = None
    target: str | None = None
    input_range: Floats | None = None  # (2, encoded columns): what each input is clipped to
    privacy: PrivacyRecord | None = None
    disclosure: Disclosure | None = None
    # Each encoded column's standard deviation. A private model has its input range instead.
    scale: Floats | None = None
    # The sorted worst-case errors on calibration rows, for conformal intervals.
    calibration: Floats | None = None
    # Another library's model may round more coarsely, and on terms that cancel in `intercept`.
    precision: float = float(np.finfo(float).eps)
    cancelled: float = 0.0
    # By encoded column. Where there is a spline, `coef` is 0.
    splines: Mapping[int, Spline] = field(default_factory=dict)
    histograms: Mapping[int, Histogram] = field(default_factory=dict)
    # Of two classes, that at `positive` is predicted if its probability is above `threshold`.
    threshold: float = 0.5
    positive: int = 1
    # Another library's classifier may decide on its score, which need not be log-odds.
    log_odds: bool = True
    score_cutoff: float | None = None  # in place of `threshold`
    exposure: str | None = None  # the name of its column
    has_exposure: bool = False  # whether the fit had one, named or not
    sums: Sums | None = None  # over the training rows
    inference: Inference | None = None
    holdout: Holdout | None = None
    captions: Mapping[str, Caption] = field(default_factory=dict)  # by the name of a column

    @property
    def cutoff(self) -> float:
        """The score at which the prediction turns from the first class to the second."""
        if self.score_cutoff is not None:
            return self.score_cutoff
        return float(logit(self.threshold)) * (1 if self.positive else -1) + 0.0

    @property
    def positive_cutoff(self) -> float:
        """The same on the positive class's own score, without the hair by which 0 wins a tie."""
        return round(self.cutoff if self.positive else -self.cutoff, 300) + 0.0

    @property
    def score_name(self) -> str:
        return "log-odds" if self.log_odds else "score"

    @property
    def needs_exposure(self) -> bool:
        """Whether it predicts rates, which only an exposure makes comparable with targets."""
        stated = self.inference and self.inference.exposure_bounds
        return bool(self.has_exposure or self.exposure or stated)

    @cached_property
    def threat(self) -> Threat:
        """What the certificates cover: no radius changes a category."""
        trained = self.training_threat
        return trained.with_radius(trained.radius * self.encoding.continuous)

    @cached_property
    def inputs(self) -> list[Column]:
        """The column at each place among the cells. An array's are x0, x1 and so on."""
        used = [column for column, _ in self.encoding.spans()]
        return used or list(map(Number, self.encoding.features))

    @property
    def starts(self) -> Integers:
        """The first encoded column of each place."""
        return self.encoding.starts

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The lines, and then one term for each other column."""
        encoding = self.encoding
        fill = np.full(encoding.width, np.nan) if encoding.fill is None else encoding.fill
        limits = no_limits(encoding.width) if self.input_range is None else self.input_range
        extent = np.full_like(limits, np.nan) if encoding.complete is None else encoding.complete
        others: dict[int, Term] = {
            place: Levels.of(place, span, self.coef, fill, limits, extent)
            for place, (column, span) in enumerate(encoding.spans())
            if isinstance(column, Text)
        }
        for column, spline in sorted(self.splines.items()):
            place = int(encoding.starts.searchsorted(column))
            others[place] = Curve.of(place, column, spline, limits, extent)
        places = np.delete(np.arange(len(encoding.starts)), list(others))
        columns = encoding.starts[places]
        straight = (part[..., columns] for part in (self.coef, extent, fill, *limits))
        return Lines(places, columns, *straight), *others.values()

    @property
    def lines(self) -> Lines:
        return cast(Lines, self.terms[0])

    def read(self, inputs: Frame | Matrix) -> Matrix:
        """The cells of a table, as the terms read them."""
        cells = self._reader.read(inputs)
        if self.input_range is not None and self.scale is not None:  # limits that a user stated
            names = [column.name for column in self.inputs]
            note_beyond(cells, self.input_range[:, self.starts], names)
        return cells

    @cached_property
    def _reader(self) -> Encoding:
        return replace(self.encoding, curved=tuple(sorted(self.splines)))

    def scores(self, cells: Matrix) -> Floats:
        return sum((term.score(cells) for term in self.terms), self.intercept)

    def cells_of(self, encoded: Matrix) -> Matrix:
        """From rows with an indicator for each category to the cells that the terms read."""
        if not any(isinstance(column, Text) for column in self.encoding.columns):
            return encoded
        cells = encoded[:, self.starts]
        cells = cells.toarray() if sparse.issparse(cells) else cells
        for place, (column, span) in enumerate(self.encoding.spans()):
            if isinstance(column, Text):
                numbers = np.arange(span.stop - span.start) + 1
                cells[:, place] = (encoded[:, span] == 1) @ numbers - 1
        return cells

    @cached_property
    def bends(self) -> dict[int, Curve]:
        """The terms that are curves, by encoded column."""
        return {int(term.columns[0]): term for term in self.terms if isinstance(term, Curve)}

    @property
    def curves(self) -> dict[str | int, tuple[Floats, Floats]]:
        """Knots and values, by name or position. With several scores, a row of values for each."""
        names: Sequence[str | int] = (
            self.encoding.features if self.encoding.columns else range(self.encoding.width)
        )
        return {
            names[at]: (curve.knots.copy(), self.loss.squeeze(curve.values.T).T.copy())
            for at, curve in self.bends.items()
        }

    @cached_property
    def coefficient_columns(self) -> Integers:
        """Each coefficient's encoded column. A curve has one per piece, a reference level none."""
        counts = np.ones(self.encoding.width, np.int64)
        counts[list(self.inference.references if self.inference else ())] = 0
        counts[list(self.bends)] = [len(curve.knots) - 1 for curve in self.bends.values()]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def coefficients(self) -> Floats:
        """The weights as users read and edit them, one row per score."""
        shown = self.coef[:, self.coefficient_columns]
        for at, curve in self.bends.items():
            shown[:, self.coefficient_columns == at] = curve.slopes
        return shown

    @property
    def coefficient_names(self) -> list[str]:
        names = np.array(self.encoding.features, object)[self.coefficient_columns]
        for at, curve in self.bends.items():
            names[self.coefficient_columns == at] = curve.piece_names(self.inputs[curve.places[0]])
        return names.tolist()

    def with_coefficients(self, shown: Floats, intercept: Floats) -> Self:
        """The model after an edit, which voids what was measured on it."""
        if np.array_equal(shown, self.coefficients) and np.array_equal(intercept, self.intercept):
            return self
        if (shown.shape, intercept.shape) != (self.coefficients.shape, self.intercept.shape):
            raise InputError(
                f"coef_ must keep its {self.coefficients.size:,} entries and intercept_ its "
                f"{len(self.intercept)}, in the same shape. To drop a column, set its entry to 0."
            )
        coef, splines = np.zeros_like(self.coef), dict(self.splines)
        coef[:, self.coefficient_columns] = shown
        for at, curve in self.bends.items():
            coef[:, at], slopes = 0, shown[:, self.coefficient_columns == at]
            if not np.array_equal(slopes, curve.slopes):
                splines[at] = curve.with_slopes(slopes)
        return replace(
            self,
            coef=coef,
            intercept=intercept.copy(),
            splines=splines,
            calibration=None,
            holdout=None,
        )

    @property
    def influence(self) -> Floats:
        """How much each encoded column sways the scores, in a unit that all of them share."""
        spread = self.scale
        if spread is None and self.input_range is not None:
            spread = np.nan_to_num(np.ptp(self.input_range, axis=0), posinf=1.0)
        influence = np.abs(self.coef).max(axis=0) * (1.0 if spread is None else spread)
        for at, curve in self.bends.items():
            influence[at] = curve.sway(self.histograms.get(at))
        return influence
