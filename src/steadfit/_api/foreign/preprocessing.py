"""What a pipeline's transformers make of each input column."""

from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer

from steadfit._api.foreign.steps import library_of, refusal, steps_of
from steadfit._types import Floats, Integers, Mask

ENCODERS = preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder
BASES = preprocessing.SplineTransformer, preprocessing.PolynomialFeatures
CODED = -1  # the source of a feature that the model is asked for, since it is not a line
MAPS = np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.arcsinh, np.tanh


@dataclass(frozen=True)
class Labels:
    """By input column: an encoder's categories, and the words that imputers take for empty."""

    known: dict[int, list[Any]] = field(default_factory=dict)
    marks: dict[int, list[str]] = field(default_factory=dict)
    # Of the numbers that are bent, the cells where that is known to happen. Trees take none.
    breaks: dict[int, list[float]] | None = None

    def trace(self, step: Any, source: int, cells: Any) -> None:
        if self.breaks is None:
            raise refusal(step, "before trees, a step may only rescale, fill or code each column")
        if source != CODED:
            self.breaks.setdefault(source, []).extend(cells)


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
    bent: Floats  # how many steps have bent it, after which those fields do not hold

    @classmethod
    def of(cls, source: Integers) -> "Transformed":
        start = 1.0, 0.0, 0.0, -np.inf, np.inf, np.nan, 0.0
        return cls(source, *np.outer(start, np.ones(len(source))))

    @classmethod
    def joined(cls, parts: list["Transformed"]) -> "Transformed":
        return cls(*(np.hstack([getattr(p, f.name) for p in parts]) for f in fields(cls)))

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
            _code(features, step, step.categories_, labels)
            features = Transformed.of(np.full(len(step.get_feature_names_out()), CODED))
        elif library_of(step) == "category_encoders":
            features = _scored(features, step, labels)
        elif (breaks := _breaks(step, len(features.source))) is not None:
            features = _bent(features, step, breaks, labels)
        elif isinstance(step, SimpleImputer):
            features = _imputed(features, step, labels)
        elif isinstance(step, SelectorMixin):
            if (features.bent > 1).any():  # its breaks are unknown, so only neighbours show them
                raise refusal(step, "it selects among features that two steps have bent")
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
    return Transformed.joined(parts)


def _positions(key: Any, names: list[str]) -> Any:
    if not isinstance(key, slice):
        keys = np.atleast_1d(np.asarray(key, object)).tolist()
        return [names.index(each) if isinstance(each, str) else each for each in keys]
    start = names.index(key.start) if isinstance(key.start, str) else key.start
    stop = names.index(key.stop) + 1 if isinstance(key.stop, str) else key.stop
    return slice(start, stop, key.step)


def _code(features: Transformed, encoder: Any, levels: list[Any], labels: Labels) -> None:
    """Codes, such as those of bins, may be coded again."""
    sources = features.source.tolist()
    if features.bent.any() or features.offset.any() or (features.slope != 1).any():
        raise refusal(encoder, "it codes columns that an earlier step has changed")
    for source, categories in zip(sources, levels, strict=True):
        if source in labels.known:
            raise refusal(encoder, "it codes a column that another step codes too")
        if source != CODED:
            labels.known[source] = categories.tolist()


def _scored(features: Transformed, encoder: Any, labels: Labels) -> Transformed:
    """category_encoders puts a number, such as its weight of evidence, in a category's place."""
    if type(encoder).__name__ not in ("WOEEncoder", "TargetEncoder") or encoder.drop_invariant:
        raise refusal(encoder, "of its library, WOEEncoder and TargetEncoder are read")
    mappings = encoder.ordinal_encoder.mapping
    at = np.array([list(encoder.feature_names_in_).index(each["col"]) for each in mappings], int)
    _code(features.take(at), encoder, [each["mapping"].index.dropna() for each in mappings], labels)
    source = features.source.copy()
    source[at] = CODED
    return replace(features, source=source)


def _breaks(step: Any, width: int) -> Any:
    """If a step bends each of its columns by itself, then for each, where it is not smooth."""
    if isinstance(step, preprocessing.KBinsDiscretizer):
        return step.bin_edges_
    if isinstance(step, preprocessing.SplineTransformer) and step.extrapolation != "periodic":
        return [spline.t for spline in step.bsplines_]
    if isinstance(step, preprocessing.QuantileTransformer):
        return step.quantiles_.T
    if isinstance(step, preprocessing.Binarizer):
        return np.full((width, 1), step.threshold)
    smooth = isinstance(step, preprocessing.PowerTransformer)
    if isinstance(step, preprocessing.PolynomialFeatures):
        smooth = np.count_nonzero(step.powers_, axis=1).max() <= 1
    if isinstance(step, preprocessing.FunctionTransformer):
        smooth = step.func in MAPS
        if step.func and not smooth:
            names = ", ".join(each.__name__ for each in MAPS)
            raise refusal(step, f"its func is none of NumPy's {names}")
    return np.zeros((width, 1)) if smooth else None


def _bent(features: Transformed, step: Any, breaks: Any, labels: Labels) -> Transformed:
    if features.bent[features.source == CODED].any():
        raise refusal(step, "it bends the features that an earlier step has made of a column")
    for at, cells in enumerate(breaks):
        own = features.take(np.array([at]))
        cells = [0] if own.bent[0] else own.raw(np.unique(cells)).tolist()
        labels.trace(step, int(own.source[0]), cells)
    is_binned = isinstance(step, preprocessing.KBinsDiscretizer | preprocessing.Binarizer)
    times = features.bent.max() + 1 if features.bent.any() or not is_binned else 0.0
    if is_binned or isinstance(step, BASES):
        features = Transformed.of(np.full(len(step.get_feature_names_out()), CODED))
    return replace(features, bent=np.full(len(features.source), times))


def _imputed(features: Transformed, imputer: Any, labels: Labels) -> Transformed:
    marks, values = imputer.missing_values, imputer.statistics_.tolist()
    if isinstance(marks, Real) and marks == marks:
        raise refusal(imputer, "it does more than fill empty cells")
    for source in features.source.tolist() if isinstance(marks, str) else ():
        labels.marks.setdefault(source, []).append(marks)
    kept = np.array([value == value for value in values])  # it drops a column with no value
    numbers = [each if isinstance(each, Real) else np.nan for each in values]
    flagged = features.source[imputer.indicator_.features_ if imputer.add_indicator else []]
    for source in flagged.tolist():
        labels.trace(imputer, source, [])
    filled = features.filled(np.array(numbers, np.float64)).take(kept)
    return Transformed.joined([filled, Transformed.of(np.full(len(flagged), CODED))])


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
        raise refusal(scaler, "it mixes columns, or acts on them in a way that is not read")
    slope = 1.0 if scaler.scale_ is None else 1 / scaler.scale_.astype(np.float64)
    return slope, -centre * slope, limits
