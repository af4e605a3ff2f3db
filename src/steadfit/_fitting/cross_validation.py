"""radius="cv": the multiple of a threat with the least clean loss on held-out rows."""

from collections.abc import Callable, Sequence

import numpy as np

from steadfit import _progress
from steadfit._fitting.losses import total_losses
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._threat import Threat
from steadfit._types import Floats
from steadfit.exceptions import InputError

N_FOLDS = 5
# Tried a stage at a time, while the loss still falls.
MULTIPLES = np.geomspace(4, 4e-4, 24).reshape(3, 8)
PATIENCE = 3

# One model for each threat, from the largest down.
FitAlong = Callable[[Training, Sequence[Threat]], list[Model]]


def cross_validated(training: Training, threat: Threat, fit: FitAlong) -> Threat:
    losses: list[float] = []
    for stage, multiples in enumerate(MULTIPLES):
        _progress.report("choosing the radius", stage / len(MULTIPLES))
        threats = [threat.scaled(multiple) for multiple in multiples]
        losses += _held_out_losses(training, threats, fit).tolist()
        if np.argmin(losses) < len(losses) - PATIENCE and min(losses) < losses[0]:
            break
    return threat.scaled(MULTIPLES.flat[np.argmin(losses)])


def _held_out_losses(training: Training, threats: Sequence[Threat], fit: FitAlong) -> Floats:
    n_rows, losses = training.rows.n_rows, []
    for number in range(N_FOLDS if n_rows >= N_FOLDS else 0):
        fold = training.fold(range(number * n_rows // N_FOLDS, (number + 1) * n_rows // N_FOLDS))
        if rest := training.without(fold):
            losses.append(total_losses(fold.inside(training.rows), fit(rest, threats))[0])
    if not losses:
        raise InputError(
            f'radius="cv" needs at least {N_FOLDS} rows, and two of each class, but n_samples '
            f'= {n_rows}. Use radius="auto".'
        )
    return np.sum(losses, axis=0)
