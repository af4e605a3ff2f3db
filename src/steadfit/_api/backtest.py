"""Whether rows are a log, and how a model that is fitted on its past does on what came next."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone

from steadfit._certify.worst_case import WorstCase
from steadfit._estimators.defended import DefendedEstimator
from steadfit._estimators.internal import fit_rows, model_of
from steadfit._fitting.stretches import Clock, Stretch
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._model.task import Classes
from steadfit._notes import collecting
from steadfit._report.evidence import Step, Timeline, Trial
from steadfit._rows import Batch, Dataset
from steadfit._threat import Threat
from steadfit.exceptions import InputError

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
    refit: Callable[[Stretch], Model | None] | None = None

    def trial(self, batch: Batch, model: Model | None = None) -> Trial:
        case = WorstCase(model or self.model, self.threat, batch.X, batch.X, batch.offset)
        return Trial(case, batch.y, batch.weight)

    def sample(self, clock: Clock) -> Batch:
        """Evenly spaced rows that have a time, the earliest first."""
        step = -(-self.rows.n_rows // self.most)
        return in_order(self.rows.collect(lambda b: b.take(b.index % step == 0)), clock)

    def runs_in_order(self) -> bool:
        trial = self.trial(self.sample(Clock()))
        steps = np.diff(trial.y)
        if isinstance(self.model.task, Classes):
            is_sorted = np.count_nonzero(steps) < 2 * len(self.model.task.labels)
        else:
            back, forth = sorted([np.sum(steps < 0), np.sum(steps > 0)])
            is_sorted = back <= MOST_TURNS_IF_SORTED * forth
        ranks = rankdata(trial.residuals) - (len(trial.y) + 1) / 2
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
            if len(rows := stretch.rows_of(sample)) >= FEWEST_SCORED:
                refitted = self.refit(stretch) if self.refit else None
                trials = self.trial(rows), refitted and self.trial(rows, refitted)
                steps.append(Step(stretch.size(self.rows), clock(rows), *trials))
        whole = self.trial(sample)
        return Timeline(clock.name, clock.dated, *period[:2], clock(sample), whole, steps)


def in_order(batch: Batch, clock: Clock) -> Batch:
    times = clock(batch)
    return batch.take(np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))])


def refitting(
    fitted: DefendedEstimator, training: Training, like: Model
) -> Callable[[Stretch], Model | None]:
    """A fit with the same settings on the rows before a stretch, if those can be fitted."""

    def refit(stretch: Stretch) -> Model | None:
        with collecting(), warnings.catch_warnings(action="ignore"):  # the fit has said it all
            try:
                past = training.on(stretch.outside(training.rows))
                return past and replace(model_of(fit_rows(clone(fitted), past)), task=like.task)
            except InputError:
                return None

    return refit
