"""A certificate's figures as people read them, with their sampling errors."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from steadfit._certify.measures import row_errors
from steadfit._certify.worst_case import WorstCase
from steadfit._numbers import percentages, rounded
from steadfit._report.evidence import Evidence, Trial
from steadfit._report.wording import units_of
from steadfit._types import Floats

Z = 1.959964  # a 95% interval reaches this many standard errors


class Figure(NamedTuple):
    """A measure: its value on clean rows, and its bound under attack."""

    name: str
    clean: str
    worst: str
    is_loss: bool

    @property
    def bound(self) -> str:
        return "at most" if self.is_loss else "at least"


def figures(found: Any) -> list[Figure]:
    """The main measures of a certificate. Bounds are rounded against the model."""

    def numbers(name: str, clean: float, worst: float, up: bool = True) -> Figure:
        plain = rounded(clean, up=up if clean == worst else None)
        return Figure(name, plain, rounded(worst, up=up), up)

    def shares(name: str) -> Figure:
        pair = getattr(found, f"clean_{name}"), getattr(found, f"certified_{name}")
        return Figure(name, *percentages(*pair, digits=3), False)

    if not hasattr(found, "clean_accuracy"):
        rmse = numbers("RMSE", math.sqrt(found.clean_mse), math.sqrt(found.worst_case_mse))
        mae = numbers("MAE", found.clean_mae, found.worst_case_mae)
        deviance = numbers("deviance", found.clean_deviance, found.worst_case_deviance)
        return [rmse, deviance if has_deviance(found) else mae]
    if found.clean_auc is None or math.isnan(found.clean_auc):
        return [shares("accuracy")]
    auc = numbers("AUC", found.clean_auc, found.worst_case_auc, up=False)
    return [shares("accuracy"), auc, shares("recall"), shares("specificity")]


def has_deviance(found: Any) -> bool:
    """Whether it is other than the squared error."""
    return "gaussian" not in found.family


def constant_score(found: Any, trial: Trial) -> str:
    """Without it, a reader cannot tell whether a score is good."""
    model = trial.case.model
    if model.task.names:
        share = rounded(100 * found.constant_accuracy, digits=3)
        return f"Always predicting {trial.commonest_class()!r} is right on {share}% of these rows."
    mean = "mean" if trial.case.offset is None else "mean rate"
    also = f" and a deviance of {rounded(found.constant_deviance)}" * has_deviance(found)
    error = f"{rounded(math.sqrt(found.constant_mse))} {units_of(model, model.target)}".rstrip()
    return f"Always predicting these rows' {mean} has an RMSE of {error}{also}."


def intervals(evidence: Evidence) -> dict[str, list[str]]:
    """By figure, 95% intervals for its clean and its worst value on new rows like these."""
    found: Any = evidence.certificate
    case, y, weight = evidence.ours.case, evidence.ours.y, evidence.ours.weight
    thinning = found.rows / len(y)  # the rows at hand may be a sample
    with np.errstate(all="ignore"):
        if not case.model.loss.n_classes:
            errors = row_errors(case, y)
            return {
                name: [
                    _spelt(_of_mean(getattr(found, key), errors[key], weight, thinning) ** power)
                    for key in (f"clean_{field}", f"worst_case_{field}")
                ]
                for name, field, power in (
                    ("RMSE", "mse", 0.5),
                    ("MAE", "mae", 1),
                    ("deviance", "deviance", 1),
                )
            }
        positive = y == getattr(case.model.task, "positive", 1)
        spans = {}
        for name, among in (("accuracy", 1), ("recall", positive), ("specificity", ~positive)):
            size = thinning * _effective(weight * among)
            pair = getattr(found, f"clean_{name}"), getattr(found, f"certified_{name}")
            spans[name] = [_spelt(100 * _of_share(each or 0.0, size), "%") for each in pair]
        if found.clean_auc is not None and not math.isnan(found.clean_auc):
            pairs = (found.clean_auc, case.scores[:, 0]), (found.worst_case_auc, attacked(case, y))
            spans["AUC"] = [
                _spelt(_of_share(auc, thinning * _size_of_auc(y, weight, score)))
                for auc, score in pairs
            ]
        return spans


def attacked(case: WorstCase, y: Floats) -> Floats:
    """Each row's score when it is moved toward the other of two classes."""
    return case.scores[:, 0] + np.where(y == 1, -case.rise(-np.ones(1)), case.rise(np.ones(1)))


def _effective(weight: Floats) -> float:
    """The number of equally weighted rows that would tell as much (Kish)."""
    return float(np.sum(weight / weight.max()) ** 2 / np.sum((weight / weight.max()) ** 2))


def _of_mean(mean: float, values: Floats, weight: Floats, thinning: float) -> Floats:
    """Symmetric in the logarithm, since losses have a long right tail."""
    share, size = weight / weight.sum(), _effective(weight)
    error = np.linalg.norm(share * (values / (share @ values) - 1)) * np.sqrt(size / (size - 1))
    reach = stdtrit(size * thinning - 1, 0.975) * error / math.sqrt(thinning)
    return mean * np.exp([-reach, reach])


def _of_share(share: float, size: float) -> Floats:
    """Wilson's interval."""
    reach = Z * np.sqrt(share * (1 - share) * size + Z**2 / 4)
    return np.clip((share * size + Z**2 / 2 + np.array([-reach, reach])) / (size + Z**2), 0, 1)


def _size_of_auc(y: Floats, weight: Floats, score: Floats) -> float:
    """The number of rows on which a plain share would vary as this AUC does (DeLong)."""
    variance, sizes = 0.0, []
    for own in (0, 1):
        rivals = np.flatnonzero(y == 1 - own)
        rivals, share = rivals[score[rivals].argsort()], weight[y == own] / weight[y == own].sum()
        below = np.append(0, weight[rivals].cumsum()) / weight[rivals].sum()
        ends = (score[rivals].searchsorted(score[y == own], side) for side in ("left", "right"))
        placements = sum(below[end] for end in ends) / 2
        auc = share @ placements
        variance += np.sum((share * (placements - auc)) ** 2)
        sizes.append(_effective(share) if len(share) else math.nan)
    return float(auc * (1 - auc) / variance) if variance > 1e-20 else min(sizes)


def _spelt(ends: Floats, unit: str = "") -> str:
    if not np.isfinite(ends).all():
        return ""
    digits = 3 if ends[1] - ends[0] > 0.02 * ends[1] else 4
    low, high = (rounded(ends[up], up=bool(up), digits=digits) for up in (0, 1))
    return f"{low}{unit} to {high}{unit}"
