"""The loss seam: what a score means, and what it costs to be wrong."""

from steadfit._losses.base import Loss
from steadfit._losses.classification import Logistic, Multinomial, class_loss
from steadfit._losses.log_link import Gamma, Poisson, Tweedie, family_loss
from steadfit._losses.quantile import Pinball
from steadfit._losses.regression import Squared

__all__ = [
    "Gamma",
    "Logistic",
    "Loss",
    "Multinomial",
    "Pinball",
    "Poisson",
    "Squared",
    "Tweedie",
    "class_loss",
    "family_loss",
]
