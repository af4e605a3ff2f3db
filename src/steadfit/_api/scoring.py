"""How well an estimator does on rows that it has not seen, beside a plain fit."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from steadfit._api.trials import most_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._estimators.defended import DefendedEstimator
from steadfit._estimators.internal import fit_rows, model_of
from steadfit._estimators.robust import RobustRegressor
from steadfit._estimators.robust_classifier import RobustClassifier
from steadfit._fitting.training import Training
from steadfit._report.evidence import Evidence, Seen, Trial
from steadfit._rows import Batch

# Fewer held-out rows than this say too little to be worth printing.
FEWEST_HELD_OUT = 5


@dataclass(frozen=True)
class Comparison:
    """Our model and the plain one, on the same rows and under the same threat."""

    estimator: DefendedEstimator  # as fitted on all `n_rows`
    n_rows: int
    ours: Trial
    plain: Trial
    held_out: bool

    @property
    def radius_was_chosen(self) -> bool:
        return self.ours.case.threat.chosen

    @property
    def duality_gap(self) -> float | None:
        return getattr(self.estimator, "duality_gap_", None)

    @property
    def evidence(self) -> Evidence:
        rows, seen = ("held-out rows", Seen.NO) if self.held_out else ("training rows", Seen.YES)
        return Evidence(self.ours.certificate, self.ours, rows, seen, self.plain)


def compare(fitted: DefendedEstimator, training: Training, holdout: float, seed: int) -> Comparison:
    """Refit without a `holdout` share of the rows and score on those, or else score `fitted`."""
    n_rows, rest = training.rows.n_rows, None
    n_test = round(holdout * n_rows)
    held = training.fold(range(n_test), seed)
    if FEWEST_HELD_OUT <= len(held) <= n_rows - FEWEST_HELD_OUT:
        rest = training.without(held)
    share = most_rows(training.encoding.width) / (len(held) if rest else n_rows)

    def scored(batch: Batch) -> Batch:
        batch = held.rows_of(batch) if rest else batch
        return batch.take(
            np.random.default_rng([seed, *batch.index[:1]]).random(len(batch)) < share
        )

    test = training.rows.collect(scored)
    kind = RobustClassifier if training.loss.n_classes else RobustRegressor
    with warnings.catch_warnings(action="ignore"):  # the fit on all rows has said it all
        ours = model_of(fit_rows(clone(fitted), rest) if rest else fitted)
        plain = model_of(fit_rows(kind(radius=0), rest or training))
    plain = replace(plain, task=ours.task)
    threat = model_of(fitted).threat
    trials = [
        Trial(WorstCase(model, threat, test.X, test.X, test.offset), test.y, test.weight)
        for model in (ours, plain)
    ]
    return Comparison(fitted, n_rows, trials[0], trials[1], rest is not None)
