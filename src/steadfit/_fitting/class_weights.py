"""From the argument `class_weight` to the rows' weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steadfit._fitting.parameters import check_number
from steadfit._fitting.training import Training
from steadfit._names import listed
from steadfit._types import Floats
from steadfit.exceptions import InputError


def with_class_weights(training: Training, class_weight: Any) -> Training:
    if class_weight is None:
        return training
    assert training.classes is not None
    factors = _factors(class_weight, training.classes.tolist(), training.class_totals)
    return training.reweighted(lambda batch: factors[batch.y.astype(np.int64)])


def _factors(class_weight: Any, classes: list[Any], totals: Floats) -> Floats:
    """The factor of each class. One that a dict leaves out has 1."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.mean() / totals
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f'class_weight cannot be {class_weight!r}. Use None, "balanced" or a dict by class.'
        )
    # A model file keeps the keys as text.
    keys = [label if label in class_weight else str(label) for label in classes]
    strays = [key for key in class_weight if key not in keys]
    # A fold may lack a class, so a stray key is a mistake only if some class has no weight.
    if strays and not all(key in class_weight for key in keys):
        raise InputError(
            f"class_weight names {strays[0]!r}, which is not a class. "
            f"The classes are {listed(classes)}."
        )
    return np.array(
        [
            check_number(f"The class_weight of {key!r}", class_weight.get(key, 1), zero=False)
            for key in keys
        ]
    )
