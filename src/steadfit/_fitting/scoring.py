"""What scikit-learn's model selection asks of a fitted model: a score, and each column's weight."""

import numpy as np

from steadfit._certify.tables import on_labelled_rows
from steadfit._data.pieces import Pieces
from steadfit._model.model import Model
from steadfit._types import Floats


def score(model: Model, pieces: Pieces) -> float:
    """R², a quantile's D² or a classifier's accuracy, on the rows that have a target."""
    parts = on_labelled_rows(
        model, pieces, model.threat, lambda case, y, weight: (y, case.predictions, weight)
    )
    y, predictions, weight = map(np.concatenate, zip(*parts, strict=True))
    if quantile := model.loss.quantile:  # R² would reward the mean
        from sklearn.metrics import d2_pinball_score  # slow to load

        return float(d2_pinball_score(y, predictions, sample_weight=weight, alpha=quantile))
    return model.task.score(y, predictions, weight)


def importances(model: Model) -> Floats:
    """How much each input column sways the scores: 0 if it was left out."""
    sways = np.zeros(model.encoding.n_inputs)
    sways[model.encoding.used] = model.importances
    return sways
