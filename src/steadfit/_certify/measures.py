"""Measuring a certificate: each piece of a table gives `Totals`, and those pool exactly."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steadfit._certify.certificate import (
    Certificate,
    ClassificationCertificate,
    RegressionCertificate,
)
from steadfit._certify.shift import Shift, shift_on_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._losses import Loss, Squared
from steadfit._model.model import Model
from steadfit._model.task import TwoClasses
from steadfit._types import EPS, Floats, Mask

# Covers the rounding of a row's loss, and of a weighted mean of any number of them.
UP = 1 + 256 * EPS
SQUARED = Squared()


class Totals(NamedTuple):
    """What a certificate needs of some rows: sums for a numeric target, else a few per row."""

    rows: int
    shift: Shift
    values: dict[str, Any]


def certificate(case: WorstCase, y: Floats, weight: Floats | None = None) -> Certificate:
    """`y` holds the targets, or class positions; NaN is a class that the model does not know."""
    return pooled(case.model, [totals(case, y, np.ones(len(y)) if weight is None else weight)])


def totals(case: WorstCase, y: Floats, weight: Floats) -> Totals:
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        shift = shift_on_rows(case)
        return Totals(
            len(y), shift, (_verdicts if case.model.loss.n_classes else _errors)(case, y, weight)
        )


def pooled(model: Model, parts: Sequence[Totals]) -> Certificate:
    common = sum(part.rows for part in parts), *max((p.shift for p in parts), key=lambda s: s.size)
    values = {name: [part.values[name] for part in parts] for name in parts[0].values}
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        if not model.loss.n_classes:
            fields = _mean_errors(model.loss, {name: np.array(v) for name, v in values.items()})
            return RegressionCertificate(*common, **fields, family=model.loss.name)
        rows = {name: np.concatenate(each) for name, each in values.items()}
        return ClassificationCertificate(*common, **_shares(model, **rows))


def row_errors(case: WorstCase, y: Floats) -> dict[str, Floats]:
    """By field of a certificate, the values whose mean it is."""
    loss, (low, high), (lower, upper) = case.model.loss, case.score_bounds(), case.bounds()
    clean, worst = np.abs(y - case.predictions), np.maximum(y - lower[:, 0], upper[:, 0] - y)
    factor = case.exposure_weight
    return {
        "clean_mse": clean**2,
        "worst_case_mse": worst**2,
        "clean_mae": clean,
        "worst_case_mae": worst,
        "clean_deviance": factor * loss.deviance(y, case.scores[:, 0]),
        "worst_case_deviance": factor
        * np.maximum(*(loss.deviance(y, e[:, 0]) for e in (low, high))),
    }


def _errors(case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    sums = {name: _total(weight, values) for name, values in row_errors(case, y).items()}
    return {**sums, "weight": weight.sum(), **_constant(case, y, weight)}


def _constant(case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    """The best constant rate on these rows, in squared error and in deviance.

    A deviance of power p is homogeneous, so that of any other rate c is the best one's plus
    Σ weight·exposure^(2−p), with the loss's weight for the exposure, times the deviance of c
    from the best. That lets pieces pool.
    """
    exposure, found = np.ones(len(y)) if case.offset is None else np.exp(case.offset), {}
    for name, each in (("constant_mse", SQUARED), ("constant_deviance", case.model.loss)):
        counted = weight * (case.exposure_weight if each.power else 1.0)
        mass = counted * exposure ** (2 - each.power)
        rate = _total(mass, y / exposure) / mass.sum() if mass.any() else 0.0
        found[name] = mass.sum(), rate, _total(counted, _deviance_of(each, y, rate * exposure))
    return found


def _mean_errors(loss: Loss, sums: dict[str, Floats]) -> dict[str, Any]:
    for name, each in (("constant_mse", SQUARED), ("constant_deviance", loss)):
        mass, rate, deviance = sums[name].T
        best = np.full(len(rate), _total(mass / mass.sum(), rate))
        sums[name] = np.append(deviance, _total(mass, _deviance_of(each, rate, best)))
    weight = sums.pop("weight").sum()
    return {name: _mean(values.sum(), weight, up="worst" in name) for name, values in sums.items()}


def _deviance_of(loss: Loss, y: Floats, mean: Floats) -> Floats:
    return np.where(y == mean, 0, loss.deviance(y, loss.link.score(mean)))


def _verdicts(case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    radius = np.where(np.isnan(y), 0.0, np.inf)
    least, still = np.zeros(len(y)), np.zeros(len(y), bool)
    for rows, _, adversary, lead, margin, fall in case.margins(y):
        withstood = adversary.withstood(case.cells, rows, margin, fall)
        radius[rows] = np.minimum(radius[rows], withstood)
        least[rows], still[rows] = lead - fall, fall == 0
    found = {"y": y, "weight": weight, "correct": case.predictions == y, "radius": radius}
    if case.model.loss.n_classes == 2:
        found |= {
            "score": case.scores[:, 0],
            "worst": np.where(y == 1, least, -least),
            "still": still,
        }
    return found


def _shares(
    model: Model, y: Floats, weight: Floats, correct: Mask, radius: Floats, **scores: Any
) -> dict[str, Any]:
    def share(rows: Mask, among: Mask) -> float:
        return float(np.sum(weight * (rows & among)) / np.sum(weight * among))

    everyone, certified = np.ones(len(y), bool), radius > 1
    fields: dict[str, Any] = {
        "clean_accuracy": share(correct, everyone),
        "certified_accuracy": share(certified, everyone),
        "row_radius": radius,
        "constant_accuracy": max(share(y == k, everyone) for k in range(model.loss.n_classes)),
    }
    if not isinstance(task := model.task, TwoClasses):
        return fields
    for name, rows in (("recall", y == task.positive), ("specificity", y == 1 - task.positive)):
        fields[f"clean_{name}"], fields[f"certified_{name}"] = (
            share(correct, rows),
            share(certified, rows),
        )
    known = weight * ~np.isnan(y)
    log_odds = {"clean_log_loss": scores["score"], "worst_case_log_loss": scores["worst"]}
    for name, score in log_odds.items() if task.log_odds else ():
        total = _total(known, model.loss.value(y, score))
        fields[name] = _mean(total, known.sum(), up="worst" in name)
    pairs = np.sum(weight * (y == 1)) * np.sum(weight * (y == 0))
    wins, ties = _ranked(y, weight, scores["score"])
    # A tie counts half only between rows that no attack can worsen; rounding may decide others.
    sure_wins = _ranked(y, weight, scores["worst"])[0]
    sure_ties = _ranked(np.where(scores["still"], y, np.nan), weight, scores["score"])[1]
    fields["clean_auc"] = float((wins + ties / 2) / pairs)
    fields["worst_case_auc"] = min(float((sure_wins + sure_ties / 2) / pairs), fields["clean_auc"])
    return {
        **fields,
        "pos_label": task.pos_label,
        "threshold": task.threshold if task.score_cutoff is None else None,
        "cutoff": None if task.score_cutoff is None else task.positive_cutoff,
    }


def _ranked(y: Floats, weight: Floats, score: Floats) -> tuple[float, float]:
    """The weight of the pairs in which a row of class 1 outscores one of class 0, and ties it."""
    zeros, ones = (rows[np.argsort(score[rows])] for rows in map(np.flatnonzero, (y == 0, y == 1)))
    below, rivals, own = np.append(0, weight[zeros].cumsum()), score[zeros], score[ones]
    under = rivals.searchsorted(own)
    tied = np.append(rivals, np.nan)[under] == own
    level = below[rivals.searchsorted(own[tied], "right")] - below[under[tied]]
    return weight[ones] @ below[under], weight[ones[tied]] @ level


def _total(weight: Floats, values: Floats) -> float:
    """A row without weight does not count, even if its value is infinite."""
    return float(np.sum(weight * values if weight.all() else (weight * values)[weight > 0]))


def _mean(total: float, weight: float, *, up: bool) -> float:
    mean = float(np.divide(total, weight))
    return (math.inf if math.isnan(mean) and weight else mean * UP) if up else mean
