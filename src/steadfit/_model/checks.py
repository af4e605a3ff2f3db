"""What must hold of a model that comes from a file, for every command to work on it."""

import numpy as np

from steadfit._arrays import LARGEST, are_ranges, are_sizes, require
from steadfit._model.model import Model
from steadfit._terms import Lines
from steadfit._terms.pair import closes_a_cycle
from steadfit._threat.arguments import parse_matrix
from steadfit._types import Floats


def check_model(model: Model, gap: object) -> None:
    """Raises a ValueError that names the first field to disagree with the rest."""
    encoding, loss = model.encoding, model.loss
    names = [column.name for column in encoding.columns]
    require(len(set(names)) == len(names), "columns")
    require(gap is None or isinstance(gap, float) or gap in (0, 1), "diagnostics")
    require(model.exposure is None or (loss.link.multiplies and model.exposure != ""), "exposure")
    errors = model.calibration
    require(errors is None or (len(errors) > 0 and are_sizes(errors)), "calibration")
    require(np.abs(model.intercept).max() < LARGEST, "intercept")
    require(
        [isinstance(term, Lines) for term in model.terms[:2]] in ([True], [True, False]), "terms"
    )
    read = np.concatenate([term.inputs for term in model.terms if term not in model.pairs])
    require(len(np.unique(read)) == len(model.inputs), "terms")
    require(closes_a_cycle(pair.inputs.tolist() for pair in model.pairs) is None, "pairs")
    require(not any(set(pair.inputs) & set(model.directions) for pair in model.pairs), "pairs")
    ordered = np.flatnonzero(~encoding.is_text & (loss.n_scores == 1))
    require(set(model.directions) <= set(ordered.tolist()), "directions")
    require(set(model.directions.values()) <= {-1, 1}, "directions")
    require(model.kept_directions() == model.directions, "directions")
    with np.errstate(over="ignore", invalid="ignore"):
        if (extents := encoding.complete) is not None:
            require(np.array_equal(*np.isnan(extents)), "complete")
            _require_range(model, np.where(np.isnan(extents), 0, extents), "complete")
        _check_threat(model)
        _check_statistics(model)
        _check_privacy(model)


def _check_threat(model: Model) -> None:
    threat, encoding = model.threat, model.encoding
    order = threat.norm.order
    require(order >= 1 and (threat.matrix is None or order == 2), "order")
    if threat.matrix is not None:
        parse_matrix(threat.matrix)
    _require_range(model, threat.limits, "limits")
    may_be_any = encoding.is_text | np.isfinite(threat.limits).all(axis=0)
    amounts = np.where(np.isposinf(threat.floor) & may_be_any, 0, threat.floor)
    for field, sizes in ("share", threat.share), ("floor", amounts):
        require(are_sizes(sizes) and not (sizes * ~encoding.continuous).any(), field)
        _require_cells(model, sizes, field)
    if order < np.inf:
        bent = any(threat.moves[term.inputs].any() for term in model.terms[1:])
        require(not (threat.in_words.any() or threat.at_most or bent), "order")
    require(threat.at_most is None or threat.at_most >= 1, "at_most")
    require(all(map(model.takes_blank, np.flatnonzero(threat.blank).tolist())), "blank")
    if (free := threat.tolerated) is not None:
        within = threat.is_any | ((free.share == threat.share) & (free.floor == threat.floor))
        require(within.all() and not free.may_fail.any() and free.tolerated is None, "tolerated")
        require(are_sizes(np.array([free.share, free.floor])), "tolerated")
    require(threat.toward is None or model.task.aim_name(threat.toward) is not None, "toward")
    require(np.isin(threat.exact, range(len(model.inputs))).all(), "exact")
    for place, radii in threat.indicator_radii.items():
        size = np.count_nonzero(encoding.places == place)
        require(radii.shape == (size,) and are_sizes(radii), "indicator_radii")


def _check_statistics(model: Model) -> None:
    """Of the training rows, a private model keeps none."""
    kept = model.knows_its_rows, *(curve.counts is not None for curve in model.curves.values())
    require(model.privacy is None or not (any(kept) or model.pairs), "terms")
    if (sums := model.sums) is not None:
        require(
            model.knows_its_rows and np.isin(sums.places, range(len(model.inputs))).all(), "sums"
        )
        squares = sums.products.diagonal()
        require(len(sums.counters) > 0 and sums.n_rows >= 1 and squares.min() >= 0, "sums")


def _check_privacy(model: Model) -> None:
    record, facts = model.privacy, model.disclosure
    if record is None or facts is None:
        require(not (record or facts or model.inference or model.holdout), "privacy")
        return
    require(np.isfinite(model.threat.limits[:, ~model.encoding.is_text]).all(), "limits")
    require((facts.target_bounds is None) == bool(model.task.names), "disclosure")
    require(0 < record.epsilon < LARGEST and 0 <= record.delta < 1 and record.rho > 0, "privacy")
    releases = record.releases + (model.holdout.releases if model.holdout else ())
    require(all(0 <= each.rho <= 2 * record.rho for each in releases), "privacy")
    if model.inference is not None:
        require(not model.curves and model.loss.n_scores == 1, "inference")
        model.inference.check(model.coefficients.shape[1])


def _require_range(model: Model, ends: Floats, field: str) -> None:
    require(are_ranges(ends), field)
    _require_cells(model, np.where(np.isinf(ends), 0, ends), field)


def _require_cells(model: Model, values: Floats, field: str) -> None:
    """Values in the inputs' own units, that the model can score and name."""
    size, lines = np.abs(values).max(axis=0), model.lines
    require((size < [column.largest for column in model.inputs]).all(), field)
    require(size[lines.inputs] @ np.abs(lines.weights).max(axis=0) < LARGEST, field)
