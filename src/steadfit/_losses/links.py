"""How a score becomes a mean."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, logit, softmax

from steadfit._numbers import rounded
from steadfit._types import EPS, Floats

Range = tuple[float, float]


class Link(ABC):
    name: str
    words = ""  # what it makes of a mean, such as "the logarithm of "
    multiplies = False  # whether each term is a factor of the mean, as an exposure is
    saturates = True  # whether the mean has a limit that no finite score reaches

    @abstractmethod
    def score(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def mean(self, score: Floats) -> Floats:
        """Of the target, or a class's probability. It rises with the score."""

    def mean_bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """From bounds on the score, rounded outward."""
        with np.errstate(over="ignore"):
            low, high = self.mean(low), self.mean(high)
            return low * (1 - 8 * EPS * np.sign(low)), high * (1 + 8 * EPS * np.sign(high))

    def score_limits(self, targets: Range, exposures: Range) -> Range:
        """The scores whose means are possible, given the ranges of the target and the exposure."""
        low, high = self.score(np.array(targets)).tolist()
        return low, high

    def extent(self, shift: float) -> str:
        """In words, how far a shift of the score moves the mean."""
        return rounded(shift, up=True)

    def moved(self, what: str, shift: float, units: str) -> str:
        if not shift:
            return f"{what} at all"
        return (
            f"{what} by more than {self.extent(shift)} {'' if self.multiplies else units}".rstrip()
        )


class Identity(Link):
    name, saturates = "identity", False

    def score(self, mean: Floats) -> Floats:
        return mean

    def mean(self, score: Floats) -> Floats:
        return score

    def mean_bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return low, high


class Log(Link):
    name, words, multiplies = "log", "the logarithm of ", True

    def score(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, score: Floats) -> Floats:
        return np.exp(score)

    def score_limits(self, targets: Range, exposures: Range) -> Range:
        with np.errstate(divide="ignore"):
            limits = np.log(targets) - np.log(exposures[::-1])
        inward = 4 * EPS * (1 + np.abs(np.nan_to_num(limits))) * [1, -1]  # so that exp stays inside
        least, most = (limits + inward).tolist()
        return min(least, most), most

    def extent(self, shift: float) -> str:
        factor = math.exp(shift) * (1 + 1e-15) if shift < 700 else math.inf
        return f"a factor of {rounded(factor, up=True)}"


LOG = Log()


class Log1p(Log):
    def score(self, mean: Floats) -> Floats:
        return np.log1p(mean)

    def mean(self, score: Floats) -> Floats:
        return np.expm1(score)

    def moved(self, what: str, shift: float, units: str) -> str:
        return super().moved(f"1 plus {what}", shift, units)


class Logit(Link):
    name = "logit"

    def score(self, mean: Floats) -> Floats:
        return logit(mean)

    def mean(self, score: Floats) -> Floats:
        return expit(score)

    def mean_bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        low, high = super().mean_bounds(low, high)
        return low, np.minimum(high, 1)


class Softmax(Link):
    name = "softmax"

    def score(self, mean: Floats) -> Floats:
        logs = np.log(mean)
        return logs - logs.mean(axis=-1, keepdims=True)

    def mean(self, score: Floats) -> Floats:
        return softmax(score, axis=-1)
