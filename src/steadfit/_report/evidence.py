"""What a summary or a report knows of a model beyond the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from steadfit._certify.certificate import SEEN, Certificate
from steadfit._certify.measures import certificate
from steadfit._certify.requirements import Verdict
from steadfit._certify.worst_case import WorstCase
from steadfit._model.model import Model
from steadfit._model.task import Classes, TwoClasses
from steadfit._types import Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """A model facing some rows under a threat."""

    case: WorstCase
    y: Floats
    weight: Floats

    @cached_property
    def certificate(self) -> Certificate:
        return certificate(self.case, self.y, self.weight)

    def sample(self, size: int) -> "Trial":
        """At most that many of the rows that have weight: as many of each class, reweighted."""
        rows, rng = np.flatnonzero(self.weight), np.random.default_rng(0)
        is_classifier = isinstance(self.case.model.task, Classes)
        labels = np.nan_to_num(self.y[rows], nan=-1) if is_classifier else np.zeros(len(rows))
        strata, weight = [rows[labels == label] for label in np.unique(labels)], 0 * self.weight
        for stratum in strata:
            drawn = rng.choice(stratum, min(len(stratum), -(-size // len(strata))), replace=False)
            weight[drawn] = self.weight[drawn] * len(stratum) / len(drawn)
        kept = np.flatnonzero(weight)
        return Trial(self.case.take(kept), self.y[kept], weight[kept])

    @cached_property
    def residuals(self) -> Floats:
        """True less predicted. Of two classes, of the positive one; of more, 1 for a mistake."""
        case, task = self.case, self.case.model.task
        if isinstance(task, TwoClasses):
            said = case.means if task.log_odds else case.predictions
            return np.nan_to_num(self.y - said) * (1 if task.positive else -1)
        if isinstance(task, Classes):
            return (case.predictions != self.y).astype(np.float64)
        return self.y - case.predictions

    @property
    def positive(self) -> int:
        """Of two classes."""
        return cast(TwoClasses, self.case.model.task).positive


@dataclass(frozen=True, eq=False)
class Step:
    """One stretch of a backtest."""

    n_rows: int
    times: Floats  # of the rows that are scored, which may be a sample
    own: Trial  # of the model as it is
    refitted: Trial | None = None  # of one that was fitted on the rows before
    refitted_times: Floats | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    """The rows of a log. Wherever there is one, every trial has its rows in order."""

    name: str  # of what tells the time; empty if the rows only seem to be in order
    dated: bool
    first: float
    last: float
    times: Floats
    whole: Trial  # the model on the rows at `times`
    steps: Sequence[Step]
    held_out: Floats | None = None  # the first and last time of a holdout of the latest rows
    is_new: bool = False  # whether the fit may not have seen the rows


class Fingerprint(NamedTuple):
    sha256: str
    of: str


class Seen(StrEnum):
    """Whether the fit saw the rows."""

    NO = (
        "The figures come from a refit that never saw these rows. "
        "The coefficients are those of the model fitted on all rows."
    )
    YES = SEEN
    NOT_ALL = (
        "They are not the table that the model was fitted on. "
        "Whoever supplies them must vouch that the fit saw none of them."
    )
    UNKNOWN = "Whoever supplies them must vouch that the fit saw none of them."


@dataclass(frozen=True)
class Evidence:
    certificate: Certificate
    ours: Trial  # the certified rows or, if they are many, a sample
    rows: str  # what follows their number, such as "held-out rows"
    seen: Seen
    plain: Trial | None = None  # fitted on the same rows as ours, without a threat
    verdicts: Sequence[Verdict] = ()
    timeline: Timeline | None = field(default=None, kw_only=True)


def plain_name(model: Model) -> str:
    name = model.loss.plain_name + (", monotone" if model.directions else "")
    return f"{name}, with curves" if model.curves else name
