"""From a private solver's answer to the model that is released."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steadfit._fitting.public_facts import PublicFacts
from steadfit._model.model import Model
from steadfit._model.task import Share, Task
from steadfit._rows import Batch, Dataset
from steadfit._solvers.private import PrivateSolver
from steadfit._solvers.private.null_model import class_share
from steadfit._threat import Threat
from steadfit._types import Integers
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Domain
from steadfit.privacy.mechanisms import Mechanisms


@dataclass(frozen=True)
class PrivatePlan:
    """Settings that have been checked. All of them are public."""

    facts: PublicFacts
    solver: PrivateSolver
    threat: Threat
    l1: float
    curved: tuple[int, ...]
    directions: Integers  # by input
    # The task with its threshold, given a way to learn a class's share.
    decide: Callable[[Share], Task]

    def spend(
        self, rows: Dataset[Batch], mechanisms: Mechanisms, n_units: int | None = None
    ) -> tuple[Model, dict[str, Any]]:
        """`n_units` is how many are in the fit, if some have been set aside."""
        facts, curator = self.facts, Curator(rows, self._domain, mechanisms)
        curator.n_units = curator.n_labelled = n_units or curator.n_units
        task = self.decide(lambda position: class_share(curator, position))
        directions = self.directions[facts.encoding.places]
        fit = self.solver.solve(
            curator, threat=self.threat, l1=self.l1, curved=self.curved, directions=directions
        )
        fill = facts.domain.fill.copy()
        np.copyto(fill, fit.means, where=np.isnan(curator.domain.fill) & ~np.isnan(fit.means))
        for levels in facts.domain.factors:
            fill[levels] = fit.centre_factor(levels)
        arrays = {"curves": fit.curves, "fill": fill, "clip": np.array([fit.low, fit.high])}
        centre = np.where(np.isnan(fit.means), fill, fit.means)[facts.encoding.starts]
        model = facts.model(fit.coef, fit.intercept, self.threat, centre, **arrays)
        model = replace(model, task=task)
        return model.held_to(self.directions), {"notes": fit.notes}

    @property
    def _domain(self) -> Domain:
        """In a column that may bend, an empty cell has no value unless the schema gives it one."""
        facts, fill = self.facts, self.facts.domain.fill.copy()
        names = facts.encoding.features if facts.schema else []
        for at in self.curved:
            if not facts.schema or facts.schema.columns[names[at]].missing is None:
                fill[at] = np.nan
        return replace(facts.domain, fill=fill)
