"""The fields of a model file. Each version only adds to those of the last."""

from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from steadfit._data.columns import Column
from steadfit._data.encoding import Encoding
from steadfit._data.limits import no_limits
from steadfit._data.policy import ORDINARY, PRIVATE
from steadfit._design.spline import Spline
from steadfit._losses import family_loss
from steadfit._model.captions import Caption
from steadfit._model.checks import check_model
from steadfit._model.disclosure import Disclosure
from steadfit._model.histograms import Histogram
from steadfit._model.inference import Holdout, Inference
from steadfit._model.model import Model, loss_for
from steadfit._model.sums import MOST_COLUMNS, Sums
from steadfit._threat import Threat, lp_norm
from steadfit._types import Floats
from steadfit.privacy.accounting import PrivacyRecord

FORMAT = "steadfit-model"
VERSION = 3

# Two rows with an entry per encoded column. JSON lacks infinity, so null stands for it.
Sides = list[list[float | None]]


class StoredCurve(msgspec.Struct, omit_defaults=True):
    column: int
    knots: list[float]
    values: list[list[float]]
    missing: list[float]
    histogram: list[float] | None = None  # in equal bins from the first knot to the last


class StoredSums(msgspec.Struct):
    products: list[list[float]]
    counters: list[int]

    @classmethod
    def of(cls, sums: Sums) -> Self:
        return cls(sums.products.tolist(), list(map(int, sums.counters)))


class ModelFile(msgspec.Struct, kw_only=True, omit_defaults=True):
    format: str
    version: int
    estimator: str
    target: str | None = None
    classes: list[bool | int | float | str] | None = None
    threshold: float = 0.5
    positive: int = 1
    family: str | float = "gaussian"
    exposure: str | None = None
    has_exposure: bool = False
    statement: list[str] | None = None  # for people; `privacy` and `disclosure` hold its facts
    privacy: PrivacyRecord | None = None
    disclosure: Disclosure | None = None
    inference: Inference | None = None
    holdout: Holdout | None = None
    parameters: dict[str, Any]
    diagnostics: dict[str, Any]
    columns: tuple[Column, ...] = ()
    missing_codes: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    target_unit: str | None = None
    captions: dict[str, Caption] = msgspec.field(default_factory=dict)
    intercept: list[float]
    coef: list[list[float]]
    curves: tuple[StoredCurve, ...] = ()
    radius: list[float]
    order: float | None  # of the norm; null is infinity
    matrix: list[list[float]] | None = None
    share: list[list[float]] | None = None
    floor: Sides | None = None
    limits: Sides | None = None
    factors: tuple[tuple[int, int], ...] = ()
    at_most: int | None = None
    exact: tuple[int, ...] = ()
    chosen: bool = False
    fill: list[float] | None = None
    complete: Sides | None = None
    scale: list[float] | None = None
    input_range: Sides | None = None
    calibration: list[float] | None = None
    sums: StoredSums | None = None

    @classmethod
    def of(cls, model: Model, **about_the_estimator: Any) -> Self:
        threat, loss = model.training_threat, model.loss
        counts = {at: each.counts.tolist() for at, each in model.histograms.items()}
        family = loss.power if loss.name == "tweedie" else loss.name
        return cls(
            format=FORMAT,
            version=VERSION,
            target=model.target,
            classes=_listed(model.classes),
            threshold=float(model.threshold),
            positive=int(model.positive),
            family="gaussian" if loss.n_classes else family,
            exposure=model.exposure,
            has_exposure=model.has_exposure,
            privacy=model.privacy,
            disclosure=model.disclosure,
            inference=model.inference,
            holdout=model.holdout,
            columns=model.encoding.columns,
            missing_codes=dict(model.encoding.missing_codes),
            target_unit=model.encoding.target_unit,
            captions=dict(model.captions),
            intercept=model.intercept.tolist(),
            coef=model.coef.tolist(),
            curves=tuple(
                StoredCurve(
                    int(at), s.knots.tolist(), s.values.tolist(), s.missing.tolist(), counts.get(at)
                )
                for at, s in sorted(model.splines.items())
            ),
            radius=threat.radius.tolist(),
            order=None if threat.norm.order == np.inf else threat.norm.order,
            matrix=_listed(threat.matrix),
            share=_listed(threat.share),
            floor=_listed(threat.floor),
            limits=_listed(threat.limits),
            factors=tuple((int(start), int(stop)) for start, stop in threat.factors),
            at_most=threat.at_most,
            exact=threat.exact,
            chosen=threat.chosen,
            fill=_listed(model.encoding.fill),
            complete=_listed(model.encoding.complete),
            scale=_listed(model.scale),
            input_range=_listed(model.input_range),
            calibration=_listed(model.calibration),
            sums=None if model.sums is None else StoredSums.of(model.sums),
            **about_the_estimator,
        )

    @property
    def duality_gap(self) -> Any:
        gap = self.diagnostics.get("duality_gap_")
        return np.inf if gap in ({"float": "inf"}, {"float": "nan"}) else gap

    def model(self) -> Model:
        """Raises ValueError if the parts do not fit together."""
        width = len(self.radius)
        loss = family_loss(self.family) if self.classes is None else loss_for(self.classes)
        splines = {
            curve.column: Spline(
                _array(curve.knots, len(curve.knots)),
                _array(curve.values, loss.n_scores, len(curve.knots)),
                _array(curve.missing, loss.n_scores),
            )
            for curve in self.curves
        }
        policy = ORDINARY if self.privacy is None else PRIVATE
        complete = _optional(self.complete, 2, width)
        encoding = Encoding(width, self.columns, _optional(self.fill, width), policy, (), complete)
        model = Model(
            loss,
            replace(encoding, missing_codes=self.missing_codes, target_unit=self.target_unit),
            _array(self.coef, loss.n_scores, width),
            _array(self.intercept, loss.n_scores),
            self._threat(width),
            None if self.classes is None else np.array(self.classes),
            self.target,
            _sides(self.input_range, width, no_limits(width)),
            self.privacy,
            self.disclosure,
            _optional(self.scale, width),
            None if self.calibration is None else np.sort(self.calibration),
            splines=splines,
            threshold=self.threshold,
            positive=self.positive,
            exposure=self.exposure,
            has_exposure=self.has_exposure,
            sums=self._sums(),
            inference=self.inference,
            holdout=self.holdout,
            captions=self.captions,
            histograms={
                curve.column: Histogram.over(splines[curve.column], np.array(curve.histogram))
                for curve in self.curves
                if curve.histogram and curve.knots
            },
        )
        check_model(model, self.duality_gap)
        return model

    def _threat(self, width: int) -> Threat:
        return Threat(
            _array(self.radius, width),
            lp_norm(np.inf if self.order is None else self.order),
            _optional(self.matrix, width, width),
            _optional(self.share, 2, width),
            _sides(self.floor, width, np.inf),
            _sides(self.limits, width, no_limits(width)),
            self.factors,
            self.at_most,
            exact=self.exact,
            chosen=self.chosen or (self.version < 3 and self._was_chosen()),
        )

    def _was_chosen(self) -> bool:
        """For a file that does not say. A schema's radii stand in for "auto", if it has any."""
        radius = self.parameters.get("radius")
        if radius != "auto" or not self.parameters.get("schema") or self.scale is None:
            return radius in ("auto", "cv")
        # A chosen radius is one multiple of every column's standard deviation.
        multiples = [r / scale for r, scale in zip(self.radius, self.scale, strict=True) if scale]
        worded = self.share or self.floor or self.factors
        return not worded and bool(np.allclose(multiples, multiples[:1], atol=0))

    def _sums(self) -> Sums | None:
        if self.sums is None:
            return None
        used = sum(bool(column.features) for column in self.columns) or len(self.radius)
        size = min(used, MOST_COLUMNS) + 2
        sums = Sums(_array(self.sums.products, size, size), np.array(self.sums.counters, float))
        valid = len(sums.counters) and sums.n_rows >= 1 and sums.products.diagonal().min() >= 0
        if self.privacy or self.scale is None or not valid:
            raise ValueError("its field 'sums' is not valid")
        return sums


def _listed(array: np.ndarray | None) -> Any:
    return None if array is None else array.tolist()


def _array(values: list[Any], *shape: int) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"an array has shape {array.shape}, not {shape}")
    return array


def _sides(values: Sides | None, width: int, null: Floats | float) -> Floats | None:
    sides = _optional(values, 2, width)
    return None if sides is None else np.where(np.isnan(sides), null, sides)


def _optional(values: list[Any] | None, *shape: int) -> Floats | None:
    return None if values is None else _array(values, *shape)
