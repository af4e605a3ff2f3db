"""The log loss. Classifiers take no offset."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import entr, expit

from steadfit._losses.base import Loss
from steadfit._losses.links import Logit, Softmax
from steadfit._types import Floats, Mask


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(score)) − y·score, where the score is the log odds of the second class."""

    name, title, plain_name = "binomial", "classification", "plain logistic"
    targets = "0 and 1"
    link = Logit()
    n_classes = 2

    def value(self, y: Floats, score: Floats) -> Floats:
        return np.maximum((1 - 2 * y) * score, 0) + np.log1p(np.exp(-np.abs(score)))

    def gradient(self, y: Floats, score: Floats) -> Floats:
        sign = 1 - 2 * y
        return sign * expit(sign * score)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        odds = np.exp(-np.abs(score))
        return odds / (1 + odds) ** 2

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        return -entr(y + slope) - entr(1 - y - slope)

    def is_valid(self, y: Floats) -> Mask:
        return (y == 0) | (y == 1)


@dataclass(frozen=True)
class Multinomial(Loss):
    """log Σ_k exp(score_k − score_y), for three classes or more."""

    name, title, plain_name = "multinomial", "classification", "plain logistic"
    targets = "the positions of classes"
    link = Softmax()
    n_classes: int = field()

    def value(self, y: Floats, score: Floats) -> Floats:
        own = (score * self._indicators(y)).sum(axis=-1, keepdims=True)
        return np.logaddexp.reduce(score - own, axis=-1)

    def gradient(self, y: Floats, score: Floats) -> Floats:
        return self.link.mean(score) - self._indicators(y)

    def hessian(self, y: Floats, score: Floats) -> Floats:
        chances = self.link.mean(score)
        return chances[..., None] * (np.eye(self.n_classes) - chances[..., None, :])

    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        entropy = entr(self._indicators(y) + slope).sum(axis=-1)
        return np.where(np.abs(slope.sum(axis=-1)) < 1e-12, -entropy, np.inf)

    def is_valid(self, y: Floats) -> Mask:
        return np.isin(y, np.arange(self.n_classes))

    def constant_sums(self, y: Floats, weight: Floats, offset: Floats | None = None) -> Floats:
        return np.append(np.bincount(y.astype(np.int64), weight, self.n_classes), weight.sum())

    def _indicators(self, y: Floats) -> Mask:
        return y[..., None] == np.arange(self.n_classes)


def class_loss(n_classes: int) -> Loss:
    return Logistic() if n_classes == 2 else Multinomial(n_classes)
