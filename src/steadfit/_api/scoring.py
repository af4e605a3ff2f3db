"""How well an estimator does on rows that it has not seen, beside a plain fit."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from steadfit._api.backtest import FEWEST_SCORED, STARTS, Log, Refits
from steadfit._api.trials import most_rows
from steadfit._estimators.defended import DefendedEstimator
from steadfit._estimators.internal import fit_rows, model_of
from steadfit._estimators.robust import RobustRegressor
from steadfit._estimators.robust_classifier import RobustClassifier
from steadfit._fitting.folds import Fold
from steadfit._fitting.stretches import Clock, Stretch
from steadfit._fitting.training import Training
from steadfit._report.evidence import Evidence, Seen, Timeline, Trial
from steadfit._rows import Batch

DEFAULT_HOLDOUT = 0.2
# With more rows, training rows score like fresh ones, and a second fit is not worth its time.
MANY_ROWS = 1_000_000


@dataclass(frozen=True)
class Comparison:
    """Our model and the plain one, on the same rows and under the same threat."""

    estimator: DefendedEstimator  # as fitted on all `n_rows`
    n_rows: int
    ours: Trial
    plain: Trial
    held_out: bool
    timeline: Timeline | None

    @property
    def radius_was_chosen(self) -> bool:
        return self.ours.case.threat.chosen

    @property
    def duality_gap(self) -> float | None:
        return getattr(self.estimator, "duality_gap_", None)

    @property
    def evidence(self) -> Evidence:
        rows, seen = ("held-out rows", Seen.NO) if self.held_out else ("training rows", Seen.YES)
        found = self.ours.certificate
        return Evidence(found, self.ours, rows, seen, self.plain, timeline=self.timeline)


def compare(
    fitted: DefendedEstimator,
    training: Training,
    holdout: float | None,
    seed: int,
    clock: Clock | None = None,
    backtest: bool = False,
) -> Comparison:
    """Refit without a `holdout` share of the rows and score on those, or else score `fitted`.

    Of a log, those are the latest rows. A whole `backtest` takes more refits.
    """
    rows, encoding, model = training.rows, training.encoding, model_of(fitted)
    most = most_rows(encoding.width)
    log = Log(model, model.threat, rows, most, Refits(fitted, training, model, model.threat, most))
    clock = clock or Clock.found(rows, encoding, training.fill)
    clock = clock or (Clock() if log.runs_in_order() else None)
    if holdout is None:
        is_long = rows.n_rows > max(MANY_ROWS, 1000 * encoding.width)
        holdout = 0.0 if is_long and not clock else DEFAULT_HOLDOUT
    held, n_held, rest = _split(training, holdout, seed, clock)

    def scored(batch: Batch) -> Batch:
        batch = held.rows_of(batch) if held else batch
        draws = np.random.default_rng([seed, *batch.index[:1]]).random(len(batch))
        return batch.take(draws < most / n_held)

    test = rows.collect(scored)
    test = test.take(np.argsort(clock(test), kind="stable")) if clock else test
    kind = RobustClassifier if training.loss.n_classes else RobustRegressor
    with warnings.catch_warnings(action="ignore"):  # the fit on all rows has said it all
        ours = model_of(fit_rows(clone(fitted), rest)) if rest else model
        plain = model_of(fit_rows(kind(radius=0), rest or training))
    trials = log.trial(test, ours), log.trial(test, replace(plain, task=ours.task))
    is_latest = isinstance(held, Stretch) and held.earlier is None
    forward = STARTS[-1:] if holdout and not is_latest else ()
    timeline = log.timeline(clock, STARTS if backtest else forward) if clock else None
    if clock and timeline and is_latest:
        timeline = replace(timeline, held_out=clock(test)[[0, -1]])
    return Comparison(fitted, rows.n_rows, *trials, rest is not None, timeline)


def _split(
    training: Training, share: float, seed: int, clock: Clock | None
) -> tuple[Fold | Stretch | None, int, Training | None]:
    """The rows that are scored, their number, and those to refit on, if any are held out."""
    rows = training.rows
    starts = clock.starts(rows, np.array([1 - share])) if clock and clock.name and share else ()
    for start in starts:
        assert clock is not None
        latest = Stretch(clock, start)
        latest = latest.of_new_groups(rows) if training.grouped else latest
        size = latest.size(rows)
        fewest = max(FEWEST_SCORED, training.grouped * share * rows.n_rows / 2)
        if fewest <= size <= rows.n_rows - FEWEST_SCORED and (
            rest := training.on(latest.outside(rows))
        ):
            return latest, size, rest
    held = training.fold(range(round(share * rows.n_rows)), seed)
    if FEWEST_SCORED <= len(held) <= rows.n_rows - FEWEST_SCORED and (
        rest := training.without(held)
    ):
        return held, len(held), rest
    return None, rows.n_rows, None
