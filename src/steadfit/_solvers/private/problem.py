"""What the steps of the default solver hand to each other. All of it is public or released."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit._solvers.private.cone import cone
from steadfit._solvers.private.locate import survey
from steadfit._solvers.private.null_model import NullModel
from steadfit._solvers.private.penalty import WorkingPenalty, l1_penalties
from steadfit._solvers.private.precision import precision, slack
from steadfit._solvers.private.ramps import Ramps
from steadfit._solvers.private.stand_in import false_factors, stand_in, trusted_columns
from steadfit._solvers.private.tuning import TUNING, Tuning
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Scaling

# A factor is large from somewhere between these numbers of levels, as the precision grows.
FEW_LEVELS, MOST_LEVELS = 100, 1000
RAMP_COUNTS_FOR = 0.3


@dataclass(frozen=True)
class Iterate:
    scaling: Scaling
    weights: Floats  # one row per output, the intercept first
    spread: float = 1.0  # the mean size of a residual; in classification it stays 1
    curves: tuple[Ramps, ...] = ()
    errors: tuple[float, ...] = ()  # in the centres of the located columns, which come first

    @property
    def is_ramp(self) -> Mask:
        """Of each entry of the scaling."""
        mask = np.zeros(len(self.scaling), bool)
        for curve in self.curves:
            mask[curve.pieces] = True
        return mask

    @property
    def width(self) -> float:
        """How many weights each score has, where a ramp counts for less than a line."""
        return self.weights.shape[1] - (1 - RAMP_COUNTS_FOR) * int(self.is_ramp.sum())


@dataclass(frozen=True)
class PrivateProblem:
    curator: Curator
    null: NullModel
    threat: Threat | None
    l1: float
    curved: Sequence[int] = ()  # the columns that may bend
    directions: Integers | int = 0  # by column

    @property
    def tuning(self) -> Tuning:
        return TUNING[self.curator.domain.loss.name]

    @cached_property
    def large_factors(self) -> list[Integers]:
        """The levels of each factor that has too many for a Gram matrix to tell them from noise."""
        most = np.clip((precision(self.curator) / 11) ** (2 / 3), FEW_LEVELS, MOST_LEVELS)
        false = false_factors(self.threat, self.curator.domain)
        spans = [span for span in self.curator.domain.factors if span not in false]
        return [np.arange(span.start, span.stop) for span in spans if span.stop - span.start > most]

    @cached_property
    def columns(self) -> Integers:
        """Those that the descent may fit."""
        trusted = trusted_columns(self.threat, self.curator.domain)
        return np.setdiff1d(trusted, np.concatenate([[], *self.large_factors]))

    def precision_per(self, n_weights: float, share: float = 1.0) -> float:
        """The precision per weight. The noise in a fit is about 3 residuals over this."""
        worth = self.tuning.worth * self.null.worth
        return precision(self.curator, share) * worth / max(n_weights, 1)

    def constant_model(self) -> Iterate:
        return Iterate(self.curator.domain.no_columns(), self.null.intercept[:, None])

    def penalty(self, model: Iterate) -> WorkingPenalty:
        lasso = l1_penalties(self.l1, model.scaling, self.null.response)
        for curve in model.curves:  # a curve's slopes together count as one coefficient
            lasso[curve.pieces + 1] *= curve.shares
        domain = self.curator.domain
        attack = stand_in(self.threat, domain, model.scaling, model.curves)
        return WorkingPenalty(
            lasso, *attack, cone(self.directions, domain, model.scaling, model.curves)
        )

    def with_columns(
        self, model: Iterate, columns: Integers, n_in_all: int, share: float
    ) -> Iterate:
        """The same model, with weights of zero on some more columns, which it pays to locate."""
        narrowest, growth = self.tuning.window, self.tuning.window_growth
        window = narrowest * slack(precision(self.curator) / max(n_in_all, 1)) ** growth
        name = "the centre and spread of each column"
        found, errors = survey(self.curator, columns, window, share, name, self.curved)
        weights = np.pad(model.weights, ((0, 0), (0, len(columns))))
        scaling = model.scaling.join(found)
        return replace(model, scaling=scaling, weights=weights, errors=(*model.errors, *errors))
