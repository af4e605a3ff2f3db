"""The default private solver, which learns ranges, clip levels and columns privately.

It measures the target, chooses and locates columns, descends in a whitened basis, and recentres.
"""

from collections.abc import Sequence

import numpy as np

from steadfit import _progress
from steadfit._solvers.private.base import PrivateFit, PrivateSolver, require_positive_delta
from steadfit._solvers.private.curves import with_curves
from steadfit._solvers.private.descent import NoisyDescent
from steadfit._solvers.private.fallback import fall_back, fallback_share
from steadfit._solvers.private.levels import levels_share, tame_unseen_levels, with_levels
from steadfit._solvers.private.null_model import best_constant, measure_target
from steadfit._solvers.private.precision import precision
from steadfit._solvers.private.problem import Iterate, PrivateProblem
from steadfit._solvers.private.recentre import recentre, recentring_share
from steadfit._solvers.private.selection import MOST_COLUMNS, choose_columns
from steadfit._solvers.private.stand_in import trusted_columns
from steadfit._solvers.private.tails import with_tails
from steadfit._threat import LinfNorm, Threat
from steadfit._types import Integers
from steadfit.exceptions import InputError
from steadfit.privacy.curator import Curator

# Below this precision no slope can be learned, and the whole budget goes to the constant.
LEAST_PRECISION = 25.0
# Below this one, even the check against a constant is too noisy to vouch for a fit.
DOUBTFUL_PRECISION = 100.0
DOUBTFUL = (
    "With so few units for this epsilon, noise can make the model worse than a constant. "
    "More data or a larger epsilon would help."
)
SWAMPED = (
    "At this epsilon the noise is about as large as anything the columns tell, so the model was "
    "drawn toward a constant. More data, fewer columns or a larger epsilon would help."
)


class Adaptive(PrivateSolver):
    """Fits every column ("dense"), a few picked ones ("greedy"), or decides which ("auto")."""

    def __init__(self, branch: str = "auto") -> None:
        self.branch = branch

    def check(
        self,
        delta: float,
        *,
        threat: Threat | None = None,
        n_columns: int = 0,
        curved: Sequence[int] = (),
    ) -> None:
        require_positive_delta(delta, f'solver="{self.branch}"')
        if len(curved) and threat is not None and not isinstance(threat.norm, LinfNorm):
            raise InputError('curves need norm="linf", in which each cell has its own interval.')
        if self.branch == "dense" and n_columns > MOST_COLUMNS:
            raise InputError(
                f'solver="dense" fits at most {MOST_COLUMNS:,} columns, not {n_columns:,}. '
                'Use solver="auto", which picks the ones that matter.'
            )

    def solve(
        self,
        curator: Curator,
        *,
        threat: Threat | None = None,
        l1: float = 0.0,
        curved: Sequence[int] = (),
        directions: Integers | int = 0,
    ) -> PrivateFit:
        domain = curator.domain
        self.check(curator.budget.delta, threat=threat, n_columns=domain.n_columns)
        _progress.report("Fitting", 0.0)
        swamped = precision(curator) < LEAST_PRECISION
        constant = swamped or (
            domain.target_bounds is not None and not np.ptp(domain.target_bounds)
        )
        constant |= not len(trusted_columns(threat, domain))
        null = best_constant(curator) if constant else measure_target(curator)
        problem = PrivateProblem(curator, null, threat, l1, curved, directions)
        model, swamped = (problem.constant_model(), swamped) if constant else self._fit(problem)
        _progress.report("Fitting", 1.0)
        doubtful = precision(curator) < DOUBTFUL_PRECISION
        notes = (SWAMPED,) if swamped else (DOUBTFUL,) if doubtful else ()
        return PrivateFit.from_weights(
            model.weights, model.scaling, null.response, domain, notes, model.curves
        )

    def _fit(self, problem: PrivateProblem) -> tuple[Iterate, bool]:
        """The model, and whether noise swamped it."""
        budget, model, swamped = problem.curator.budget, problem.constant_model(), False
        if len(problem.columns):
            model, swamped = self._fit_columns(problem)
        sizes = np.sqrt([len(levels) for levels in problem.large_factors])
        for done, levels in enumerate(problem.large_factors):
            share = budget.left * (sizes[done] / sizes[done:].sum())
            model = with_levels(problem, model, levels, share)
        return model, swamped

    def _fit_columns(self, problem: PrivateProblem) -> tuple[Iterate, bool]:
        budget, (model, signal) = problem.curator.budget, choose_columns(problem, self.branch)
        model = with_tails(problem, model, signal)
        if len(problem.curved):
            n_lines, model = model.width, with_curves(problem, model)
            signal *= (model.width / n_lines) ** 0.25
        to_check, to_recentre = fallback_share(problem, model), recentring_share(problem, model)
        for_levels = levels_share(problem, model) * (1 - (to_check + to_recentre) / budget.left)
        share = budget.left - to_check - to_recentre - for_levels
        descent = NoisyDescent(problem, model, share, signal)
        model, swamped = tame_unseen_levels(problem, descent.run()), False
        if to_check:
            share = budget.left - to_recentre - for_levels
            model, swamped = fall_back(problem, model, descent.design, share)
        model.weights[:, 0] -= model.weights @ problem.penalty(model).drift
        if to_recentre:
            model = recentre(problem, model, descent.design, budget.left - for_levels)
        return model, swamped
