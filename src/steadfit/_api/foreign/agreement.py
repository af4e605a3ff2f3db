"""Holding our reading of a model against what the model itself says."""

from typing import Any, cast

import numpy as np
from scipy.special import softmax

from steadfit._api.foreign.original import Original
from steadfit._api.foreign.predictor import Mapped
from steadfit._api.foreign.steps import refusal
from steadfit._certify.worst_case import WorstCase
from steadfit._model.model import per_class
from steadfit._model.task import Classes
from steadfit._types import EPS, Floats, Mask

SLACK = 1e3  # in units of rounding


def check_agreement(original: Original, theirs: dict[str, Any], case: WorstCase, rows: str) -> None:
    """Having coefficients is not enough: a link function or a vote may follow them."""
    model = case.model
    sizes = sum(term.magnitude(case.cells) for term in model.terms) + np.abs(model.intercept)
    error = SLACK * model.precision * (sizes + model.cancelled + model.loss.link.multiplies)
    with np.errstate(all="ignore"):
        agreed = (_classes if isinstance(model.task, Classes) else _means)(case, theirs, error)
    for what, same in agreed.items():
        if not same.all():
            raise refusal(
                original.model,
                f"on {rows}, its own {what} are not those of {original.form}",
            )


def _means(case: WorstCase, theirs: dict[str, Any], error: Floats) -> dict[str, Mask]:
    low, high = (case.model.loss.link.mean(case.scores + sign * error)[:, 0] for sign in (-1, 1))
    means = np.ravel(theirs["predictions"])
    # Near -1, expm1 keeps little of its argument.
    room = SLACK * EPS * case.model.loss.link.multiplies
    return {"predictions": (low - room <= means) & (means <= high + room)}


def _classes(case: WorstCase, theirs: dict[str, Any], error: Floats) -> dict[str, Mask]:
    model, worst = case.model, error.max(axis=1)
    task = cast(Classes, model.task)
    runner_up, best = np.sort(per_class(case.scores - task.cutoff, axis=1))[:, -2:].T
    lead = best - runner_up - SLACK * model.precision * task.steepness
    same = task.labels[case.predictions] == theirs["predictions"]
    agreed = {}
    if isinstance(task, Mapped):  # trees give its probabilities as their scores
        chances = np.ravel(theirs["chances" if "chances" in theirs else "scores"])
        low, high = (task.chance(case.scores[:, 0] + sign * worst) for sign in (-1, 1))
        room = SLACK * model.precision
        agreed["probabilities"] = (low - room <= chances) & (chances <= high + room)
    elif "scores" in theirs:
        agreed["scores"] = np.abs(theirs["scores"].reshape(len(worst), -1) - case.scores) <= error
    agreed["classes"] = same | (lead <= 2 * worst)
    if task.log_odds:
        gaps = np.abs(theirs["probabilities"] - softmax(case.class_scores, axis=1)).max(axis=1)
        agreed["probabilities"] = gaps <= worst + SLACK * model.precision
    return agreed
