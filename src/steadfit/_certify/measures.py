"""Measuring a certificate: each piece of a table gives `Totals`, and those pool exactly."""

import math
from collections.abc import Sequence
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np

from steadfit._certify.attack import plans
from steadfit._certify.certificate import (
    Certificate,
    ClassificationCertificate,
    RegressionCertificate,
)
from steadfit._certify.shift import Shift, shift_on_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._data.inputs import chunks
from steadfit._losses import Loss, Squared
from steadfit._losses.base import weighted_sum
from steadfit._model.model import Model
from steadfit._model.task import Amounts, Classes, Task, TwoClasses
from steadfit._terms.trees import trees_among
from steadfit._threat import LinfNorm
from steadfit._types import EPS, Floats, Mask

# Covers the rounding of a row's loss, and of a weighted mean of any number of them.
UP = 1 + 256 * EPS
SQUARED = Squared()


class Totals(NamedTuple):
    """What a certificate needs of some rows: sums for a numeric target, else a few per row."""

    rows: int
    shift: Shift
    n_exact: int
    values: dict[str, Any]


def certificate(case: WorstCase, y: Floats, weight: Floats | None = None) -> Certificate:
    """`y` holds the targets, or class positions; NaN is a class that the model does not know."""
    return pooled(case.model, [totals(case, y, np.ones(len(y)) if weight is None else weight)])


def totals(case: WorstCase, y: Floats, weight: Floats) -> Totals:
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        shift, values = shift_on_rows(case), _measure(case.model.task, case, y, weight)
        return Totals(len(y), shift, len(y) - _n_inexact(case, y), values)


def _n_inexact(case: WorstCase, y: Floats) -> int:
    """How many rows have a bound that their attack falls short of."""
    axis = np.eye(case.model.loss.n_scores)[0]
    if isinstance(case.threat.norm, LinfNorm) and case.adversary(axis).is_exact:
        return 0
    return sum(
        int(np.count_nonzero(~adversary.attains(case.cells[rows[part]])))
        for rows, adversary in plans(case.model.task, case, y)
        if len(rows) and not adversary.is_exact
        for part in chunks(len(rows), case.cells.shape[1])
    )


def pooled(model: Model, parts: Sequence[Totals]) -> Certificate:
    common = sum(part.rows for part in parts), *max((p.shift for p in parts), key=lambda s: s.size)
    values = {name: [part.values[name] for part in parts] for name in parts[0].values}
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        exact_share = sum(part.n_exact for part in parts) / common[0]
        build = _pool(model.task, model.loss, values)
        if trees_among(model.terms) and "row_radius" in build.keywords:
            build = partial(build, row_radius=None)
        return build(*common, exact_share=exact_share)


def withstands(case: WorstCase, y: Floats) -> Mask:
    """The rows that are certified to keep their class."""
    holds = ~np.isnan(y)
    for each in case.margins(y):
        holds[each.rows] &= each.fall < each.margin
    return holds


@singledispatch
def _measure(task: Task, case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    raise NotImplementedError


@singledispatch
def _pool(task: Task, loss: Loss, parts: dict[str, list[Any]]) -> partial[Any]:
    """The certificate's class with its own fields, from what `_measure` gave for each piece."""
    raise NotImplementedError


def row_errors(case: WorstCase, y: Floats) -> dict[str, Floats]:
    """By field of a certificate, the values whose mean it is."""
    loss, (low, high), (lower, upper) = case.model.loss, case.score_bounds(), case.bounds()
    clean, worst = np.abs(y - case.predictions), np.maximum(y - lower[:, 0], upper[:, 0] - y)
    factor = case.exposure_weight
    return {
        "clean_mse": clean**2,
        "worst_case_mse": worst**2,
        "clean_mae": clean,
        "clean_mean": case.predictions,
        "lowest_mean": lower[:, 0] - (UP - 1) * np.abs(lower[:, 0]),
        "highest_mean": upper[:, 0] + (UP - 1) * np.abs(upper[:, 0]),
        "worst_case_mae": worst,
        "clean_deviance": factor * loss.deviance(y, case.scores[:, 0]),
        "worst_case_deviance": factor
        * np.maximum(*(loss.deviance(y, e[:, 0]) for e in (low, high))),
    }


@_measure.register
def _errors(task: Amounts, case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    exposure = np.ones(len(y)) if case.offset is None else np.exp(case.offset)
    counted = weight * case.exposure_weight
    return {
        **{name: weighted_sum(weight, values) for name, values in row_errors(case, y).items()},
        "constant_mse": SQUARED.baseline_part(y, weight, exposure),
        "constant_deviance": case.model.loss.baseline_part(y, counted, exposure),
        "weight": weight.sum(),
    }


@_pool.register
def _mean_errors(task: Amounts, loss: Loss, parts: dict[str, list[Any]]) -> partial[Any]:
    weight = np.sum(parts.pop("weight"))
    baselines = {"constant_mse": SQUARED.baseline, "constant_deviance": loss.baseline}
    means: dict[str, Any] = {
        name: _mean(baselines.get(name, np.sum)(each), weight, up="worst" in name)
        for name, each in parts.items()
    }
    means["clean_rmse"] = math.sqrt(means["clean_mse"])
    means["worst_case_rmse"] = math.sqrt(means["worst_case_mse"]) * UP
    return partial(RegressionCertificate, **means, family=loss.name)


@_measure.register
def _verdicts(task: Classes, case: WorstCase, y: Floats, weight: Floats) -> dict[str, Any]:
    radius = np.where(np.isnan(y), 0.0, np.inf)
    least, still = np.zeros(len(y)), np.zeros(len(y), bool)
    for rows, _, adversary, lead, margin, fall in case.margins(y):
        withstood = adversary.withstood(case.cells, rows, margin, fall)
        radius[rows] = np.minimum(radius[rows], withstood)
        least[rows], still[rows] = lead - fall, fall == 0
    found = {"y": y, "weight": weight, "correct": case.predictions == y, "radius": radius}
    worst = np.where(y == 1, least, -least)
    score, worst = task.ranked(case.scores[:, 0]), task.ranked(worst)
    return found | {"score": score, "worst": worst, "still": still}


@_pool.register
def _accuracies(task: Classes, loss: Loss, parts: dict[str, list[Any]]) -> partial[Any]:
    y, weight, correct, radius = (
        np.concatenate(parts[name]) for name in ("y", "weight", "correct", "radius")
    )
    return partial(
        ClassificationCertificate,
        clean_accuracy=_share(weight, correct),
        certified_accuracy=_share(weight, radius > 1),
        row_radius=radius,
        constant_accuracy=max(_share(weight, y == at) for at in range(len(task.labels))),
    )


@_pool.register
def _rates(task: TwoClasses, loss: Loss, parts: dict[str, list[Any]]) -> partial[Any]:
    rows = {name: np.concatenate(each) for name, each in parts.items()}
    y, weight, fields = rows["y"], rows["weight"], {}
    for name, label in ("recall", task.positive), ("specificity", 1 - task.positive):
        fields[f"clean_{name}"] = _share(weight * (y == label), rows["correct"])
        fields[f"certified_{name}"] = _share(weight * (y == label), rows["radius"] > 1)
    known = weight * ~np.isnan(y)
    log_odds = {"clean_log_loss": rows["score"], "worst_case_log_loss": rows["worst"]}
    for name, score in log_odds.items() if task.log_odds else ():
        total = weighted_sum(known, loss.value(y, score))
        fields[name] = _mean(total, known.sum(), up="worst" in name)
    pairs = np.sum(weight * (y == 1)) * np.sum(weight * (y == 0))
    wins, ties = _ranked(y, weight, rows["score"])
    # A tie counts half only between rows that no attack can worsen; rounding may decide others.
    sure_wins = _ranked(y, weight, rows["worst"])[0]
    sure_ties = _ranked(np.where(rows["still"], y, np.nan), weight, rows["score"])[1]
    fields["clean_auc"] = float((wins + ties / 2) / pairs)
    fields["worst_case_auc"] = min(float((sure_wins + sure_ties / 2) / pairs), fields["clean_auc"])
    return partial(
        _accuracies(task, loss, parts),
        **fields,
        pos_label=task.pos_label,
        threshold=task.threshold if task.score_cutoff is None else None,
        cutoff=None if task.score_cutoff is None else task.positive_cutoff,
    )


def _ranked(y: Floats, weight: Floats, score: Floats) -> tuple[float, float]:
    """The weight of the pairs in which a row of class 1 outscores one of class 0, and ties it."""
    zeros, ones = (rows[np.argsort(score[rows])] for rows in map(np.flatnonzero, (y == 0, y == 1)))
    below, rivals, own = np.append(0, weight[zeros].cumsum()), score[zeros], score[ones]
    under = rivals.searchsorted(own)
    tied = np.append(rivals, np.nan)[under] == own
    level = below[rivals.searchsorted(own[tied], "right")] - below[under[tied]]
    return weight[ones] @ below[under], weight[ones[tied]] @ level


def _share(weight: Floats, rows: Mask) -> float:
    return float(np.sum(weight * rows) / np.sum(weight))


def _mean(total: float, weight: float, *, up: bool) -> float:
    mean = float(np.divide(total, weight))
    return (math.inf if math.isnan(mean) and weight else mean * UP) if up else mean
