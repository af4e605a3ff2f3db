"""Whether rows are a log, and how a model that is fitted on its past does on what came next."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from steadfit._certify.worst_case import WorstCase
from steadfit._estimators.internal import fit_rows, model_of
from steadfit._fitting.stretches import Clock, Stretch
from steadfit._model.model import Model
from steadfit._model.task import Classes
from steadfit._notes import collecting
from steadfit._report.evidence import Step, Timeline, Trial
from steadfit._rows import Batch, Dataset
from steadfit._threat import Threat
from steadfit._types import Floats
from steadfit.exceptions import InputError

if TYPE_CHECKING:
    from steadfit._estimators.defended import DefendedEstimator
    from steadfit._fitting.training import Training

# The shares of the rows at which the stretches of a backtest start.
STARTS = 0.2, 0.4, 0.6, 0.8
# Fewer rows than this say too little to be worth printing.
FEWEST_SCORED = 5
# Residuals plainly run in order if neighbours' ranks correlate so much, and by so many standard
# errors, which a shuffled table does once in 30,000 times.
LEAST_CORRELATION, LEAST_ERRORS = 0.2, 4
# A target that turns back at no more than this share of its steps was sorted, perhaps by group.
MOST_TURNS_IF_SORTED = 0.05


@dataclass(frozen=True)
class Log:
    """A model under a threat, on rows that may be in time."""

    model: Model
    threat: Threat
    rows: Dataset[Batch]
    most: int  # of the rows that are scored at once
    refit: "Refits | None" = None

    def trial(self, batch: Batch, model: Model | None = None) -> Trial:
        return tried(model or self.model, self.threat, batch)

    def sample(self, clock: Clock) -> Batch:
        """Evenly spaced rows that have a time, the earliest first."""
        step = -(-self.rows.n_rows // self.most)
        return in_order(self.rows.collect(partial(_every, step)), clock)

    def runs_in_order(self) -> bool:
        trial = self.trial(self.sample(Clock()))
        steps = np.diff(trial.y)
        if isinstance(self.model.task, Classes):
            is_sorted = np.count_nonzero(steps) < 2 * len(self.model.task.labels)
        else:
            back, forth = sorted([np.sum(steps < 0), np.sum(steps > 0)])
            is_sorted = back <= MOST_TURNS_IF_SORTED * forth
        _, value, counts = np.unique(trial.residuals, return_inverse=True, return_counts=True)
        ranks = (counts.cumsum() - (counts + len(value)) / 2)[value]
        least = max(LEAST_CORRELATION, LEAST_ERRORS / np.sqrt(len(ranks)))
        # An exact fit leaves only its own rounding and shrinkage.
        is_exact = np.std(trial.residuals) <= 1e-5 * np.std(trial.y)
        return not (is_sorted or is_exact) and ranks[1:] @ ranks[:-1] > least * (ranks @ ranks)

    def timeline(self, clock: Clock, shares: Sequence[float] = STARTS) -> Timeline | None:
        """With a step for each stretch that starts at one of these shares of the rows."""
        sample, period = self.sample(clock), clock.period(self.rows)
        if not len(sample):
            return None
        starts, steps = clock.starts(self.rows, np.array(shares)), []
        for stretch in (Stretch(clock, *ends) for ends in pairwise([*starts, np.inf])):
            if np.count_nonzero((rows := stretch.rows_of(sample)).weight) >= FEWEST_SCORED:
                refitted = (self.refit and self.refit(stretch)) or ()
                steps.append(
                    Step(stretch.size(self.rows), clock(rows), self.trial(rows), *refitted)
                )
        whole = self.trial(sample)
        return Timeline(clock.name, clock.dated, *period[:2], clock(sample), whole, steps)


def in_order(batch: Batch, clock: Clock) -> Batch:
    times = clock(batch)
    return batch.take(np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))])


def tried(model: Model, threat: Threat, batch: Batch) -> Trial:
    return Trial(WorstCase(model, threat, batch.X, batch.X, batch.offset), batch.y, batch.weight)


@dataclass(frozen=True)
class Refits:
    """Fits with the settings of `fitted`, which decide as `like` does."""

    fitted: "DefendedEstimator"
    training: "Training"
    like: Model
    threat: Threat
    most: int

    def __call__(self, stretch: Stretch) -> tuple[Trial, Floats] | None:
        """One that is fitted on the rows before a stretch, on that stretch; and the times."""
        from sklearn.base import clone  # a saved model's report seldom needs it

        training, rows = self.training, self.training.rows
        clock = stretch.clock.allowing_for(training.encoding, training.fill)
        stretch, step = replace(stretch, clock=clock), -(-rows.n_rows // self.most)
        with collecting(), warnings.catch_warnings(action="ignore"):  # the fit has said it all
            try:
                if (past := training.on(stretch.outside(rows))) is None:
                    return None
                model = replace(model_of(fit_rows(clone(self.fitted), past)), task=self.like.task)
            except InputError:
                return None
        batch = in_order(rows.collect(lambda b: stretch.rows_of(_every(step, b))), clock)
        return (tried(model, self.threat, batch), clock(batch)) if len(batch) else None


def _every(step: int, batch: Batch) -> Batch:
    return batch.take(batch.index % step == 0)
