"""What the estimators share whose solver proves how near it came to the optimum."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from steadfit._estimators.defended import DefendedEstimator
from steadfit._fitting.no_optimum import refuse_unbounded
from steadfit._fitting.pairs import stated_pairs
from steadfit._fitting.parameters import check_choice, check_number
from steadfit._fitting.threats import is_chosen
from steadfit._fitting.training import Training
from steadfit._model.histograms import with_histograms
from steadfit._model.model import Model
from steadfit._solvers.auto import LEAST_ALPHA, auto_alpha
from steadfit._solvers.choosing_pairs import choose_pairs
from steadfit._solvers.rare_values import per_row, rare_ridge
from steadfit._solvers.routes import solve
from steadfit._solvers.solution import Problem, Solution
from steadfit._threat import LinfNorm, Threat
from steadfit.exceptions import InputError

# Enough to tell which of several radii is best.
ROUGH_TOL = 1e-5


class ExactEstimator(DefendedEstimator):
    alpha: float | str | None
    pairs: Any
    tol: float

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if isinstance(self.alpha, str):
            check_choice("alpha, unless a number,", self.alpha, ["auto"])
        elif self.alpha is not None:
            check_number("alpha", self.alpha)
        check_number("tol", self.tol, zero=False)

    def _trained_on(self, training: Training, threat: Threat) -> Threat:
        if isinstance(threat.norm, LinfNorm):
            return threat
        if training.curved:
            raise InputError('Curves need norm="linf". Use that, or leave the curves out.')
        return super()._trained_on(training, threat)

    def _paired(self, training: Training) -> Training:
        stated = stated_pairs(self.pairs, training.encoding, training.directions)
        if stated == []:
            return training
        if not isinstance(self._resolve(0, training).norm, LinfNorm):
            raise InputError('Pairs need norm="linf". Use that, or leave the pairs out.')
        problem = self._problem(self._weighted(training), self.tol)
        return replace(training, pairs=choose_pairs(problem, stated))

    def _fit_under(self, training: Training, threat: Threat) -> Model:
        problem = self._problem(training, self.tol)
        (solution,) = self._solutions(training, problem, [threat])
        self.duality_gap_, self.alpha_ = float(solution.gap), problem.alpha
        return with_histograms(_model(training, solution, threat), training.rows)

    def _fit_along(
        self, training: Training, threats: Sequence[Threat], *, rough: bool = False
    ) -> list[Model]:
        problem = self._problem(training, max(self.tol, ROUGH_TOL * rough))
        solutions = (
            solve(problem, threats) if rough else self._solutions(training, problem, threats)
        )
        return [_model(training, *each) for each in zip(solutions, threats, strict=True)]

    def _problem(self, training: Training, tol: float) -> Problem:
        problem = training.problem(self.fit_intercept, float(tol))
        if self.alpha == "auto":
            bends = bool(training.curved) or self.pairs is not False
            alpha = auto_alpha(training.straight.problem(self.fit_intercept), bends=bends)
        elif self.alpha is None:
            alpha = LEAST_ALPHA if problem.loss.n_classes else 0.0
        else:
            return replace(problem, alpha=float(self.alpha))
        # A squared error moves no weight beyond its own rows' errors, so it can stay plain.
        asked = self.alpha == "auto" or is_chosen(self._stated_radius(training))
        problem = replace(problem, alpha=alpha)
        if (asked or problem.loss.link.saturates) and (rows := rare_ridge(problem)).any():
            unit = per_row(training.straight.problem(self.fit_intercept))
            return replace(problem, rare_ridge=unit * rows)
        return problem

    def _solutions(
        self, training: Training, problem: Problem, threats: Sequence[Threat]
    ) -> list[Solution]:
        solutions = solve(problem, threats)
        if self.alpha == 0 and problem.loss.link.saturates:
            least_held = _model(training, solutions[-1], threats[-1])
            refuse_unbounded(training, least_held, self.fit_intercept, problem.tol)
        if not (gap := max(solution.gap for solution in solutions)) <= problem.tol:
            warnings.warn(
                f"The proved gap stayed at {gap:.1e}, above tol={problem.tol:g}. Certificates "
                "still hold. A larger radius or alpha makes the problem easier.",
                ConvergenceWarning,
                stacklevel=5,
            )
        return solutions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.curves is True
        return tags


def _model(training: Training, solution: Solution, threat: Threat) -> Model:
    return training.model(solution.terms, solution.intercept, threat)
