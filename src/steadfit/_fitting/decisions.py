"""From the arguments `threshold` and `pos_label` to the model's rule for deciding."""

import numbers
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from steadfit._data.labels import match_labels
from steadfit._model.model import Model
from steadfit._names import listed
from steadfit.exceptions import InputError


def class_position(name: str, label: Any, classes: NDArray[Any]) -> int:
    (position,) = match_labels([str(label)], list(map(str, classes.tolist())))
    if position < 0:
        raise InputError(f"{name} {label!r} is no class. Choose from {listed(classes.tolist())}.")
    return int(position)


def resolve_decision(
    threshold: Any, pos_label: Any, classes: NDArray[Any] | None, share: Callable[[int], float]
) -> dict[str, Any]:
    """The model's fields `threshold` and `positive`.

    `share` gives the share of the rows that have the class at some position, for "balanced".
    """
    balanced = isinstance(threshold, str) and threshold == "balanced"
    if not (balanced or (isinstance(threshold, numbers.Real) and 0 < float(threshold) < 1)):
        raise InputError(
            f'threshold must be a probability between 0 and 1, such as 0.2, or "balanced", '
            f"not {threshold!r}."
        )
    if classes is None or len(classes) > 2:
        if threshold != 0.5 or pos_label is not None:
            found = "is a number" if classes is None else f"has {len(classes)}"
            raise InputError(
                f"threshold and pos_label (--positive) are for two classes, but the target {found}."
                " Leave them out."
            )
        return {}
    positive = 1 if pos_label is None else class_position("pos_label", pos_label, classes)
    return {"threshold": float(share(positive) if balanced else threshold), "positive": positive}


def redecided(model: Model, threshold: Any, pos_label: Any, share: Callable[[int], float]) -> Model:
    """A fitted model with what is not None replaced. Naming the other class changes no decision."""
    if threshold is None and pos_label is None:
        return model
    if pos_label is None and model.classes is not None and len(model.classes) == 2:
        pos_label = model.classes[model.positive]
    fields = resolve_decision(
        0.5 if threshold is None else threshold, pos_label, model.classes, share
    )
    if threshold is None:
        same = fields["positive"] == model.positive
        fields["threshold"] = model.threshold if same else 1 - model.threshold
    elif model.log_odds:
        fields["score_cutoff"] = None
    elif fields:
        raise InputError(
            "threshold is a probability, but this model's score is no log-odds. Leave it out, or "
            'wrap the model in FixedThresholdClassifier(response_method="decision_function").'
        )
    return replace(model, **fields)
