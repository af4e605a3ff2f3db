"""Each row's worst loss, from the highest score of each direction. Arrays are directions × rows."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import entr, xlog1py

from steadfit._design.linalg import EPSILON, reciprocal
from steadfit._losses import Loss
from steadfit._types import Floats


class WorstLoss(ABC):
    """A mixture of smooth losses, which is the worst of them but in a narrow band of near ties."""

    value: Floats  # smoothed, so a little above the worst loss
    mixed: Floats  # the mixture, so a little below
    exact: Floats
    slopes: Floats  # of `value`, in each direction's score

    @property
    @abstractmethod
    def curvature(self) -> Floats:
        """The diagonal of the mixture's Hessian, at fixed proportions."""

    @abstractmethod
    def response(self, change: Floats) -> Floats:
        """That Hessian times a change of the scores."""

    @abstractmethod
    def tangent(self, change: Floats, remix: Floats | None) -> tuple[Floats, Floats, Floats]:
        """A plane below each row's worst loss: its slopes, and two terms of its height at 0.

        The slopes follow the scores' `change`, and the first direction's proportion grows by
        `remix`, as far as such a plane exists.
        """


class OneScore(WorstLoss):
    """A first direction raises the score, and a second lowers it.

    With both, each counts only where it raises the loss. A loss that `is_kinked` is instead the
    larger of two lines, one for each. The larger of the two losses is smoothed like Huber's, where
    they differ by less than twice `width`. A `prior` lead, as a multiplier, moves that band.
    """

    def __init__(
        self,
        loss: Loss,
        y: Floats,
        sign: Floats,
        offset: Floats,
        tops: Floats,
        width: float,
        is_kinked: bool,
        prior: Floats | float = 0.0,
    ) -> None:
        self.loss, self.y, self.sign, self.offset, self.width = loss, y, sign, offset, width
        self.scores = sign * (tops + offset)
        self.rising: Floats = np.ones((1, 1))
        self.mix: Floats = np.ones((1, 1))
        if is_kinked:
            slopes = loss.gradient(np.zeros(1), sign)
            values = slopes * (self.scores - y)
            self.rates = np.broadcast_to(sign * slopes, tops.shape)
        else:
            values, self.rates = loss.value(y, self.scores), sign * loss.gradient(y, self.scores)
        if len(tops) == 1:
            self.value = self.mixed = self.exact = values[0]
        else:
            if not is_kinked:
                self.rising = np.subtract(1, self.rates <= 0, dtype=np.float64)
                values *= self.rising
                self.rates *= self.rising
            self.lead = (values[0] - values[1]) * (0.5 / width) + prior
            lead = np.clip(self.lead, -1, 1)
            self.mix = 0.5 + sign / 2 * lead
            self.exact = np.maximum(values[0], values[1])
            self.mixed = self.mix[0] * values[0] + self.mix[1] * values[1]
            self.value = self.mixed + width / 2 * (1 - np.square(lead - prior))
        self.slopes = self.mix * self.rates

    @cached_property
    def curvature(self) -> Floats:
        return self.loss.hessian(self.y, self.scores) * self.rising * self.mix

    def response(self, change: Floats) -> Floats:
        return self.curvature * change

    def band_curvature(self, barrier: float) -> Floats:
        """The rate at which the first direction's proportion follows its loss's lead."""
        if barrier:
            return nearness(self.lead, barrier * self.rising.prod(axis=0)) / (4 * self.width)
        return (np.abs(self.lead) < 1) / (4 * self.width)

    def tangent(self, change: Floats, remix: Floats | None) -> tuple[Floats, Floats, Floats]:
        mix = self.mix if remix is None else np.clip(self.mix + self.sign * remix, 0, 1)
        rates = self.rates + self.response(change) * reciprocal(mix)
        conjugates = self.loss.conjugate(self.y, self.sign * rates)
        valid = np.isfinite(conjugates)  # the line at 0 lies below every loss
        slopes, conjugates = np.where(valid, mix * rates, 0.0), np.where(valid, conjugates, 0.0)
        return slopes, (slopes * self.offset).sum(axis=0), -(mix * conjugates).sum(axis=0)


class OwnSide(WorstLoss):
    """Rows of two classes, where each has only the direction that leads away from its own."""

    def __init__(self, loss: Loss, y: Floats, offset: Floats, tops: Floats) -> None:
        self._sides, sign = np.array([1 - y, y]), (1 - 2 * y)[None]
        own = np.where(y, tops[1], tops[0])[None]
        self._own = OneScore(loss, y, sign, offset[0] * sign, own, 0.0, is_kinked=False)
        self.value = self.mixed = self.exact = self._own.value
        self.slopes, self.leads = self._sides * self._own.slopes, (sign * self._own.scores)[0]

    @cached_property
    def curvature(self) -> Floats:
        return self._sides * self._own.curvature

    def response(self, change: Floats) -> Floats:
        return self.curvature * change

    def tangent(self, change: Floats, remix: Floats | None) -> tuple[Floats, Floats, Floats]:
        slopes, *heights = self._own.tangent((self._sides * change).sum(axis=0), None)
        return self._sides * slopes, heights[0], heights[1]


class Rivals(WorstLoss):
    """The log loss, where each direction raises one rival's lead over the row's own class."""

    def __init__(self, offset: Floats, tops: Floats) -> None:
        self.offset, odds = offset, tops + offset
        largest = np.maximum(odds.max(axis=0), 0)
        odds -= largest
        np.exp(odds, out=odds)
        # log1p keeps the digits of a loss that is close to 0.
        others = odds.sum(axis=0) + np.expm1(-largest)
        self.value = self.mixed = self.exact = np.log1p(others) + largest
        self.slopes = odds / (1 + others)

    @cached_property
    def curvature(self) -> Floats:
        return self.slopes * np.maximum(1 - self.slopes, 0)

    def response(self, change: Floats) -> Floats:
        return self.slopes * (change - np.einsum("ei,ei->i", self.slopes, change))

    def tangent(self, change: Floats, remix: Floats | None) -> tuple[Floats, Floats, Floats]:
        chances = np.maximum(self.slopes + self.response(change), 0)
        chances /= np.maximum(chances.sum(axis=0) * (1 + len(chances) * EPSILON), 1)
        total = np.minimum(chances.sum(axis=0), 1)
        entropy = entr(chances).sum(axis=0) - xlog1py(1 - total, -total)
        return chances, (chances * self.offset).sum(axis=0), entropy


def nearness(lead: Floats, barrier: Floats | float) -> Floats:
    """1 inside a band, which ends at a lead of ±1. With a `barrier`, ties nearby count a little.

    That is a log barrier's curvature, which keeps a step from rushing across many bands.
    """
    distance = np.maximum(np.abs(lead), 1)
    return np.where(distance > 1, np.minimum(barrier / distance, 1) / distance, 1.0)
