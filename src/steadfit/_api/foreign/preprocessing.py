"""What a pipeline's transformers make of each input column."""

from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer

from steadfit._api.foreign.steps import refusal, steps_of
from steadfit._types import Floats, Integers, Mask

ENCODERS = preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder
CODED = -1  # the source of a feature that an encoder made


@dataclass(frozen=True)
class Labels:
    """By input column: an encoder's categories, and the words that imputers take for empty."""

    known: dict[int, list[Any]] = field(default_factory=dict)
    marks: dict[int, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Transformed:
    """Each is slope·clip(x[source], low, high) + offset; for an empty x, slope·fill + offset."""

    source: Integers
    slope: Floats
    offset: Floats
    bulk: Floats  # bounds the constants met on the way
    low: Floats
    high: Floats
    fill: Floats

    @classmethod
    def of(cls, source: Integers) -> "Transformed":
        start = 1.0, 0.0, 0.0, -np.inf, np.inf, np.nan
        return cls(source, *np.outer(start, np.ones(len(source))))

    def take(self, kept: Integers | Mask) -> "Transformed":
        return Transformed(*(part[kept] for part in vars(self).values()))

    def scaled(self, slope: Any, offset: Any, limits: Any = (-np.inf, np.inf)) -> "Transformed":
        after = replace(
            self,
            slope=slope * self.slope,
            offset=slope * self.offset + offset,
            bulk=slope * self.bulk + np.abs(offset),
        )
        low, high = (after.raw(limit) for limit in limits)
        ends = {name: np.clip(getattr(self, name), low, high) for name in ("low", "high", "fill")}
        return replace(after, **ends)

    def filled(self, values: Floats) -> "Transformed":
        return replace(self, fill=np.where(np.isnan(self.fill), self.raw(values), self.fill))

    def raw(self, values: Any) -> Floats:
        return (values - self.offset) / self.slope


def transformed(features: Transformed, steps: list[Any], labels: Labels) -> Transformed:
    """The features after these steps, which add to `labels`. Refuses any that mixes columns."""
    for step in steps:
        if isinstance(step, ColumnTransformer):
            features = _by_column(features, step, labels)
        elif isinstance(step, ENCODERS):
            features = _coded(features, step, labels)
        elif isinstance(step, SimpleImputer):
            features = _imputed(features, step, labels)
        elif isinstance(step, SelectorMixin):
            features = features.take(step.get_support())
        elif not (isinstance(step, preprocessing.FunctionTransformer) and step.func is None):
            features = features.scaled(*_affine_form(step))
    return features


def _by_column(features: Transformed, step: Any, labels: Labels) -> Transformed:
    names, parts = list(getattr(step, "feature_names_in_", ())), []
    for name, transformer, key in step.transformers_:
        columns = np.arange(len(features.source))[_positions(key, names)]
        if len(columns) and transformer != "drop":
            part = transformed(features.take(columns), steps_of(transformer), labels)
            if not (weight := (step.transformer_weights or {}).get(name, 1.0)) > 0:
                raise refusal(step, "one of its weights is not positive")
            parts.append(part.scaled(weight, 0.0))
    return Transformed(
        *(np.hstack([getattr(p, f.name) for p in parts]) for f in fields(Transformed))
    )


def _positions(key: Any, names: list[str]) -> Any:
    if not isinstance(key, slice):
        keys = np.atleast_1d(np.asarray(key, object)).tolist()
        return [names.index(each) if isinstance(each, str) else each for each in keys]
    start = names.index(key.start) if isinstance(key.start, str) else key.start
    stop = names.index(key.stop) + 1 if isinstance(key.stop, str) else key.stop
    return slice(start, stop, key.step)


def _coded(features: Transformed, encoder: Any, labels: Labels) -> Transformed:
    sources = features.source.tolist()
    if CODED in sources or features.offset.any() or (features.slope != 1).any():
        raise refusal(encoder, "it codes columns that an earlier step has changed")
    for source, categories in zip(sources, encoder.categories_, strict=True):
        if source in labels.known:
            raise refusal(encoder, "it codes a column that another step codes too")
        labels.known[source] = categories.tolist()
    return Transformed.of(np.full(len(encoder.get_feature_names_out()), CODED))


def _imputed(features: Transformed, imputer: Any, labels: Labels) -> Transformed:
    marks, values = imputer.missing_values, imputer.statistics_.tolist()
    if imputer.add_indicator or (isinstance(marks, Real) and marks == marks):
        raise refusal(imputer, "it does more than fill empty cells")
    for source in features.source.tolist() if isinstance(marks, str) else ():
        labels.marks.setdefault(source, []).append(marks)
    kept = np.array([value == value for value in values])  # it drops a column with no value
    numbers = [each if isinstance(each, Real) else np.nan for each in values]
    return features.filled(np.array(numbers, np.float64)).take(kept)


def _affine_form(scaler: Any) -> tuple[Any, Any, tuple[float, float]]:
    """The slope, the offset, and the limits that the result is clipped to."""
    limits = -np.inf, np.inf
    if isinstance(scaler, preprocessing.MinMaxScaler):
        return scaler.scale_, scaler.min_, scaler.feature_range if scaler.clip else limits
    if isinstance(scaler, preprocessing.MaxAbsScaler):
        centre, limits = 0.0, (-1.0, 1.0) if getattr(scaler, "clip", False) else limits
    elif isinstance(scaler, preprocessing.StandardScaler):
        centre = scaler.mean_ if scaler.with_mean else 0.0
    elif isinstance(scaler, preprocessing.RobustScaler):
        centre = scaler.center_ if scaler.with_centering else 0.0
    else:
        raise refusal(scaler, "it does more than rescale, fill or code each column")
    slope = 1.0 if scaler.scale_ is None else 1 / scaler.scale_.astype(np.float64)
    return slope, -centre * slope, limits
