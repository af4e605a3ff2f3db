"""What must hold of a model that comes from a file, for every command to work on it."""

import numpy as np

from steadfit._data.columns import Date, Text
from steadfit._model.model import Model
from steadfit._threat.arguments import parse_matrix
from steadfit._types import Floats, Mask

LARGEST = 1e300  # leaves room to add, and to multiply by a chart's few steps
LAST_DAY = 1e8  # in the year 275,000: timestamps in microseconds end soon after


def check_model(model: Model, gap: object) -> None:
    """Raises a ValueError that names the first field to disagree with the rest."""
    encoding, classes, loss = model.encoding, model.classes, model.loss
    names = [column.name for column in encoding.columns]
    _require(0 < encoding.width == len(encoding.features), "columns")
    _require(len(set(names)) == len(names), "columns")
    _require(gap is None or isinstance(gap, float) or gap in (0, 1), "diagnostics")
    if classes is not None:
        _require(classes.dtype != object and len(set(classes)) == len(classes) > 1, "classes")
    _require(
        model.threshold == 0.5 or (loss.n_classes == 2 and 0 < model.threshold < 1), "threshold"
    )
    _require(model.positive in (0, 1), "positive")
    _require(
        model.exposure is None or (loss.link_name == "log" and model.exposure != ""), "exposure"
    )
    _require_sizes(model.scale, "scale")
    _require_sizes(model.calibration, "calibration")
    with np.errstate(over="ignore", invalid="ignore"):
        weights = np.abs(model.coef).max(axis=0)
        _require(weights.sum() + np.abs(model.intercept).max() < LARGEST, "coef")
        _require_cells(model, encoding.fill, "fill")
        _require_range(model, model.input_range, "input_range")
        if encoding.complete is not None:
            _require(np.array_equal(*np.isnan(encoding.complete)), "complete")
            _require_range(model, np.nan_to_num(encoding.complete), "complete")
        _check_threat(model)
        _check_curves(model)
        _check_privacy(model)


def _check_threat(model: Model) -> None:
    threat, encoding = model.training_threat, model.encoding
    order = threat.norm.order
    _require(order >= 1 and (threat.matrix is None or order == 2), "order")
    if threat.matrix is not None:
        parse_matrix(threat.matrix)
    worded = threat.share, threat.floor, threat.factors or None, threat.at_most
    _require(order == np.inf or all(part is None for part in worded), "order")
    _require(threat.at_most is None or threat.at_most >= 1, "at_most")
    texts = {(span.start, span.stop) for c, span in encoding.spans() if isinstance(c, Text)}
    _require(set(threat.factors) <= texts, "factors")
    _require_range(model, threat.limits, "limits")
    bounded = np.isfinite(threat.sets.limits).all(axis=0) & ~_of_kind(model, Text)
    for field, sizes in ("radius", threat.radius), ("share", threat.share), ("floor", threat.floor):
        if sizes is not None:
            amounts = np.where(np.isposinf(sizes) & bounded, 0, sizes)
            _require_sizes(amounts, field)
            _require_cells(model, amounts, field)
            _require(field == "radius" or not (amounts * ~encoding.continuous).any(), field)


def _check_curves(model: Model) -> None:
    for at, spline in model.splines.items():
        _require(0 <= at < model.encoding.width and model.encoding.continuous[at], "curves")
        _require(len(spline.knots) > 1 and (np.diff(spline.knots) > 0).all(), "curves")
        _require(not model.coef[:, at].any(), "curves")
        _require(model.threat.norm.order == np.inf or not model.threat.radius[at], "curves")
        size = np.abs(spline.knots).max()
        _require(size < (LAST_DAY if _of_kind(model, Date)[at] else LARGEST), "curves")
        parts = np.c_[spline.values, spline.missing, spline.slopes * max(size, 1)]
        _require(np.abs(parts).max() < np.sqrt(LARGEST), "curves")
    for histogram in model.histograms.values():
        _require(
            model.privacy is None
            and (histogram.counts >= 0).all()
            and histogram.counts.sum() < 2**63,
            "curves",
        )


def _check_privacy(model: Model) -> None:
    record, facts = model.privacy, model.disclosure
    if record is None or facts is None:
        _require(not (record or facts or model.inference or model.holdout), "privacy")
        return
    _require(len(facts.low) == len(facts.high) in (1, model.encoding.width), "disclosure")
    _require((facts.target_bounds is None) == (model.classes is not None), "disclosure")
    _require_cells(model, np.array([facts.low, facts.high]), "disclosure")
    _require(0 < record.epsilon < LARGEST and 0 <= record.delta < 1 and record.rho > 0, "privacy")
    releases = record.releases + (model.holdout.releases if model.holdout else ())
    _require(all(0 <= each.rho <= 2 * record.rho for each in releases), "privacy")
    if model.inference is not None:
        _require(not model.splines and model.loss.n_scores == 1, "inference")
        model.inference.check(model.encoding.width)


def _of_kind(model: Model, kind: type) -> Mask:
    found = [isinstance(column, kind) for column in model.encoding.columns for _ in column.features]
    return np.array(found) if found else np.zeros(model.encoding.width, bool)


def _require_sizes(values: Floats | None, field: str) -> None:
    _require(values is None or 0 <= values.min() <= values.max() < LARGEST, field)


def _require_range(model: Model, ends: Floats | None, field: str) -> None:
    if ends is not None:
        _require((ends[0] <= ends[1]).all(), field)
        _require_cells(model, np.where(np.isinf(ends), 0, ends), field)


def _require_cells(model: Model, values: Floats | None, field: str) -> None:
    """Values in the columns' own units, that the model can score and name."""
    if values is not None:
        size = np.abs(np.atleast_2d(values)).max(axis=0)
        _require((size < np.where(_of_kind(model, Date), LAST_DAY, LARGEST)).all(), field)
        _require((size * np.abs(model.coef).max(axis=0)).sum() < LARGEST, field)


def _require(holds: bool | np.bool_, field: str) -> None:
    if not holds:
        raise ValueError(f"its field {field!r} is not valid")
