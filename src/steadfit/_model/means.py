"""What a model predicts from its scores: a class or a mean, and within which limits."""

import numpy as np

from steadfit._model.model import Model
from steadfit._types import EPS


def predicts_classes(model: Model) -> bool:
    """A binomial GLM has classes too, but predicts a mean: the second one's probability."""
    return model.classes is not None and model.inference is None


def score_limits(model: Model) -> tuple[float, float]:
    """What a score is clipped to, before the exposure. They keep a private GLM's mean within the
    target's bounds or, with an exposure, within the rates that the two pairs of bounds allow.
    """
    if not (model.inference and model.disclosure and model.disclosure.target_bounds):
        return -np.inf, np.inf
    low, high = model.disclosure.target_bounds
    if model.loss.link_name == "identity":
        return low, high
    shortest, longest = model.inference.exposure_bounds or (1, 1)
    with np.errstate(divide="ignore"):
        limits = np.log([low, high]) - np.log([longest, shortest])
    inward = 4 * EPS * (1 + np.abs(np.nan_to_num(limits))) * [1, -1]  # so that exp stays inside
    least, most = (limits + inward).tolist()
    return min(least, most), most
