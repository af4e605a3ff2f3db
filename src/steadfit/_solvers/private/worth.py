"""What a model is worth beside a constant, on units that the fit never saw.

Each interval holds the values that a test does not reject, so it stays right when the noise
rivals the number of events, and then grows to the whole range.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from steadfit._solvers.private.holdout import (
    SCORE,
    TARGET,
    Interval,
    Scorer,
    Z,
    wilson,
)
from steadfit._types import Floats

ZOOMS = 4
SLOPE_DOUBT = 1.15  # for a calibration curve that bends, and so has a slope for each weighting
HEADROOM = 1.25  # little, since savings are cut off on both sides
SAVING_SHARES = 0.07, 0.16, 0.02  # for the cap, the mean and the mean square
MOST_KNOTS, MOST_GROUPS = 200, 8
GAINS = 1 - np.geomspace(1e4, 1e-4, 40_001)


class Saving(NamedTuple):
    """The constant model's mean loss less the model's."""

    mean: float
    sd: float
    slip: float  # at most what the constant loses by not being the best one

    def gain(self, loss: Interval) -> Interval:
        """saving / (saving + loss)"""
        estimate, low, high = loss
        excess = (1 - GAINS) * (self.mean - self.slip / 2) - GAINS * estimate
        doubt = np.where(excess * GAINS > 0, high - estimate, estimate - low) / Z
        error = np.hypot((1 - GAINS) * (self.sd + self.slip / 2 / Z), GAINS * doubt)
        return _accepted(GAINS, excess, error)


def saving_of_amounts(scorer: Scorer, bounds: tuple[float, float], least: float) -> Saving:
    middle, half = float(np.mean(bounds)), float(np.ptp(bounds)) / 2 or 1.0
    centre, _, sd = _locate(scorer, TARGET, middle, half / 2)
    return _saving(scorer, lambda y: (y - centre) ** 2, least, (Z * sd) ** 2)


def saving_of_classes(scorer: Scorer, n_classes: int, least: float) -> Saving:
    counts, sd = scorer.histogram(
        lambda rows: np.rint(rows[:, [TARGET]]) == np.arange(n_classes), 0.05, "the classes' sizes"
    )
    counts = counts.clip(max(sd, 1e-3))
    losses, slip = -np.log(counts / counts.sum()), np.sum(sd**2 / counts) / counts.sum()
    return _saving(scorer, lambda y: losses[np.rint(y).astype(np.int64)], least, slip)


def _saving(
    scorer: Scorer, constant: Callable[[Floats], Floats], least: float, slip: float
) -> Saving:
    """Taken unit by unit, since the two losses rise and fall together."""

    def savings(rows: Floats) -> Floats:
        return constant(rows[:, [TARGET]] / rows[:, :1]) * rows[:, :1] - rows[:, [1]]

    for_cap, for_mean, for_square = SAVING_SHARES
    cap, name = HEADROOM * scorer.root_cap(savings, least, for_cap) ** 2, "the loss that is saved"
    (mean,), sd = scorer.losses.mean(savings, cap, share=for_mean, name=name)
    square = scorer.losses.gram(savings, cap, share=for_square, name=name)
    sampling = (max(square.values.item(), 0) + square.sd) / scorer.n_units
    labelled = scorer.labelled.value
    sd = np.sqrt(sd**2 + sampling + (mean * scorer.labelled.sd / labelled) ** 2)
    return Saving(mean / labelled, sd / labelled, slip)


class Ranking(NamedTuple):
    """How many units of each of two classes lie at each of some evenly spaced log-odds.

    A unit is shared between the two knots around its score, which keeps the mean score.
    """

    knots: Floats
    counts: Floats  # (2, knots)
    sd: float

    @classmethod
    def of(cls, scorer: Scorer) -> "Ranking":
        centre, spread, _ = _locate(scorer, SCORE, 0.0, 3.0)
        rarer = scorer.precision * expit(-abs(centre) / np.hypot(1, 0.7 * spread))
        size = int(np.clip(1 + 2.2 * rarer**0.3, 6, MOST_KNOTS))
        # The rarer class lies further out, on the side of even odds.
        shift = np.clip(0.8 * spread, 0.5, 1.5) * spread * np.tanh(-centre / 2)
        reach = 0.75 * size**0.5 * spread
        knots, step = np.linspace(-reach, reach, size, retstep=True)
        knots += centre + shift

        def places(rows: Floats) -> Floats:
            near = 1 - np.abs(rows[:, [SCORE]].clip(knots[0], knots[-1]) - knots) / step
            return np.hstack([near * (np.rint(rows[:, [TARGET]]) == y) for y in (0, 1)]).clip(0)

        share = float(np.clip(40 / (rarer + 1), 0.3, 0.62))
        counts, sd = scorer.histogram(places, share, "the scores in each class")
        counts = counts.reshape(2, size)
        # Sharing adds step²/6 to the variance of the scores. This takes it away again.
        counts -= np.diff(np.pad(counts, [(0, 0), (1, 1)], "edge"), 2) / 12
        return cls(knots, counts, sd)

    @property
    def variances(self) -> Floats:
        """As if each unit were one row at one knot, which varies most."""
        return self.counts.clip(0) + self.sd**2

    def auc(self) -> Interval:
        areas, (others, events) = np.linspace(0, 1, 4001), self.counts
        below, above = others.cumsum() - others / 2, events.sum() - events.cumsum() + events / 2
        slopes = np.array([above, below]) - areas[:, None, None] * self.counts.sum(1)[::-1, None]
        estimate, low, high = _accepted(areas, slopes[:, 1] @ events, self._error(slopes))
        # The order of units at one knot is unknown.
        shares = self.counts.clip(1e-9) / self.counts.clip(1e-9).sum(axis=1, keepdims=True)
        ties = (shares[0] @ shares[1]) ** 2 * min(1, 8 / len(self.knots))
        return estimate, max(low - ties * (estimate < 0.5), 0), min(high + ties, 1)

    def slope(self) -> Interval:
        """Of a logistic regression of the class on the score, by its score test."""
        knots, totals = self.knots - self.knots.mean(), self.counts.sum(axis=0).clip(1e-9)
        slopes = np.sinh(np.linspace(-4, 4, 401)) * len(knots) ** 0.5 / np.ptp(knots)
        logits = np.outer(slopes, knots)
        for step in (np.abs(logits).max() + 20) / 2 ** np.arange(1, 30):  # bisect for intercepts
            logits += step * np.sign(self.counts[1].sum() - expit(logits) @ totals)[:, None]
        chances = expit(logits)
        weights = totals * chances * (1 - chances) + 1e-30
        trust = np.sqrt(weights / (weights + self.sd**2))  # where events are few, noise decides
        levers = trust * (
            knots
            - np.average(np.broadcast_to(knots, trust.shape), 1, trust * weights, keepdims=True)
        )
        terms = levers[:, None] * (np.c_[[0, 1]] - chances[:, None])
        excess = np.sum(terms * self.counts, (1, 2)) / self._error(terms).clip(1e-300)
        # The test loses its power at absurd slopes, so what lies beyond its peaks goes with them.
        if (first := excess.argmax()) < (last := excess.argmin()):
            excess[:first], excess[last:] = excess[first] + 1e-9, excess[last] - 1e-9
        return _accepted(slopes, excess, np.full(1, SLOPE_DOUBT))

    def gain(self) -> Interval:
        sizes = self.counts.sum(axis=1, keepdims=True).clip(max(self.sd, 1e-3))
        constant, gains = -np.log(sizes / sizes.sum()), GAINS[::10]
        terms = (1 - gains[:, None, None]) * constant - np.logaddexp(0, np.c_[[1, -1]] * self.knots)
        return _accepted(gains, np.sum(terms * self.counts, (1, 2)), self._error(terms))

    def calibration(self) -> tuple[tuple[float, float, float, float], ...]:
        """For each group that is clearly not empty: its mean chance, and the share of events."""
        groups = []
        for at in np.array_split(np.arange(len(self.knots)), min(len(self.knots), MOST_GROUPS)):
            counts, sd = self.counts[:, at], self.sd * np.sqrt(len(at))
            if (size := counts.sum()) > max(4 * sd, 10):
                said = np.average(expit(self.knots[at]), weights=counts.sum(axis=0).clip(0))
                seen = wilson(np.clip(counts[1].sum() / size, 0, 1), sd / size, size)
                groups.append((float(said), float(seen[0]), float(seen[1]), float(seen[2])))
        return tuple(groups)

    def _error(self, slopes: Floats) -> Floats:
        """Of statistics with these derivatives in the counts."""
        return np.sqrt(np.sum(slopes**2 * self.variances, axis=(1, 2)))


def _locate(scorer: Scorer, column: int, centre: float, spread: float) -> Interval:
    """Zoom in on a column's mean and mean deviation. The last is the error of the mean."""
    share = float(np.clip(30 / scorer.precision, 0.02, 0.12)) / ZOOMS
    for done in range(1, ZOOMS + 1):
        window = spread * (2.5 if done < ZOOMS else np.clip(scorer.precision**0.5 / 6, 3, 1e4))

        def sides(rows: Floats, centre: float = centre, window: float = window) -> Floats:
            return ((rows[:, [column]] - centre) / window * [1, -1]).clip(0, 1)

        counts, sd = scorer.histogram(sides, share, "where the held-out units lie")
        up, down, sd = np.append(counts, sd * 2**0.5).clip(0, scorer.n_labelled) / scorer.n_labelled
        centre, spread = centre + window * (up - down), window * min(np.hypot(up + down, sd), 0.5)
        spread = max(spread, 1e-6 * window)
    return centre, max(spread, 1e-6), window * sd


def _accepted(values: Floats, excess: Floats, error: Floats) -> Interval:
    """Where an `excess` that falls as the `values` rise is 0, and within Z of its errors of 0."""
    z = -excess / error.clip(1e-300)
    first, last = np.maximum.accumulate(z), np.minimum.accumulate(z[::-1])[::-1]
    low, high = np.interp(-Z, first, values), np.interp(Z, last, values)
    nearest = np.abs(z).argmin()
    around = slice(max(nearest - 1, 0), nearest + 2)
    estimate = np.interp(0, np.maximum.accumulate(z[around]), values[around])
    return float(estimate), float(min(low, estimate)), float(max(high, estimate))
