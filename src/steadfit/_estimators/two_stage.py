"""The two-stage estimator of Scetbon and Dohmatob (2023)."""

import math
from typing import Any

from steadfit._estimators.base import LinearRegressor
from steadfit._estimators.defended import DefendedEstimator
from steadfit._fitting.parameters import check_choice, check_flag
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._notes import note
from steadfit._rows.threads import serial_blas
from steadfit._solvers.population_risk.covariance import Covariance
from steadfit._solvers.population_risk.covariance_estimates import COVARIANCES
from steadfit._solvers.population_risk.first_stage import FIRST_STAGES, first_stage, noise_variance
from steadfit._solvers.population_risk.path import follow_path
from steadfit._solvers.population_risk.primal_dual import primal_dual
from steadfit._solvers.population_risk.reduction import minimise
from steadfit._solvers.population_risk.risk import COUPLINGS, Risk
from steadfit._solvers.population_risk.sample import Sample
from steadfit._solvers.population_risk.thresholding import threshold
from steadfit._threat import Ball, Threat
from steadfit._types import Floats
from steadfit.exceptions import InputError

SOLVERS = ("auto", "path", "primal_dual", "threshold")


class TwoStageRegressor(LinearRegressor, DefendedEstimator):
    """Estimate the data's law, then minimise the adversarial risk under that law.

    Stage 1 estimates the true weights w0, the covariance Σ and the label noise σ². Stage 2
    minimises the mean worst-case squared error that Gaussian inputs would have:

        a² + b² + 2√(2/π)·ab,    a² = ‖w − w0‖²_Σ + σ²,    b = ‖radius·w‖*

    Parameters
    ----------
    radius, norm : the threat, as for `RobustRegressor`.
    first_stage : "ols", "ridge" (tuned by generalised cross-validation), "sqrt_lasso", or any
        linear estimator. "auto" is "ols" given twice as many rows as columns (fewer if the noise
        is low), and else least squares on the columns that "sqrt_lasso" keeps.
    covariance : "empirical", "diagonal", "ledoit_wolf", or a known matrix. "auto" is "empirical"
        given that many rows and else "ledoit_wolf"; with solver="threshold" it is "diagonal".
    objective : "exact", or "proxy" for the paper's (a + b)².
    label_noise : whether σ² is estimated, or left out as in the paper.
    solver : "path" (or "auto") finds the optimum for every threat. "primal_dual" is the paper's
        Algorithm 2. "threshold" is its Algorithm 3, for "linf" and a diagonal covariance.
    fit_intercept : whether an intercept is fitted, or held at 0.

    Attributes
    ----------
    coef_, intercept_, coef_names_, radius_ : as for `RobustRegressor`.
    noise_var_ : the σ² that stage 2 used.
    risk_ : the objective at `coef_`. It is an estimate; `certify` measures the real thing.
    """

    def __init__(
        self,
        *,
        radius: Any,
        norm: Any = "linf",
        first_stage: Any = "auto",
        covariance: Any = "auto",
        objective: str = "exact",
        label_noise: bool = True,
        solver: str = "auto",
        fit_intercept: bool = True,
    ) -> None:
        self.radius = radius
        self.norm = norm
        self.first_stage = first_stage
        self.covariance = covariance
        self.objective = objective
        self.label_noise = label_noise
        self.solver = solver
        self.fit_intercept = fit_intercept

    def _fit_under(self, training: Training, threat: Threat) -> Model:
        ball = threat.ball(training.encoding.places)
        covariance = self._covariance_choice(ball)

        def estimate(sample: Sample) -> Risk:
            fit = first_stage(sample, self.first_stage)
            noise_var = noise_variance(sample, fit) if self.label_noise else 0.0
            sigma = COVARIANCES[covariance](sample) if isinstance(covariance, str) else covariance
            return Risk(fit.weights, sigma, ball, noise_var, COUPLINGS[self.objective])

        with serial_blas():
            sample = Sample.of(
                training.indicators, training.moments, fit_intercept=self.fit_intercept
            )
            risk = estimate(sample)
            if self.solver == "threshold":
                coef = threshold(sample, estimate, risk)
            else:
                coef = minimise(risk, primal_dual if self.solver == "primal_dual" else follow_path)
            self.noise_var_, self.risk_ = risk.noise_var, risk(coef)
        _note_if_worse_than_a_constant(sample, ball, coef)
        terms = training.problem(self.fit_intercept).terms(coef)
        return training.model(terms, sample.intercept(coef), threat)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("objective", self.objective, COUPLINGS)
        check_choice("solver", self.solver, SOLVERS)
        check_flag("label_noise", self.label_noise)
        if isinstance(self.first_stage, type) or not hasattr(self.first_stage, "fit"):
            check_choice("first_stage, unless an estimator,", self.first_stage, FIRST_STAGES)

    def _covariance_choice(self, ball: Ball) -> str | Covariance:
        choice: str | Covariance
        if isinstance(self.covariance, str) or self.covariance is None:
            choice = check_choice("covariance, unless a matrix,", self.covariance, COVARIANCES)
        else:
            choice = Covariance.known(self.covariance, len(ball.radius), "covariance")
        if self.solver != "threshold":
            return choice
        if ball.norm.order != math.inf:
            raise InputError(
                'solver="threshold" is for norm="linf" alone. Use solver="path", which takes any.'
            )
        if choice in ("auto", "diagonal"):
            return "diagonal"
        if isinstance(choice, str) or not choice.is_diagonal:
            raise InputError(
                'solver="threshold" needs a diagonal covariance. Use covariance="diagonal", '
                'or solver="path".'
            )
        return choice


def _note_if_worse_than_a_constant(sample: Sample, ball: Ball, coef: Floats) -> None:
    """Weights that cancel on collinear columns look vital to a covariance that hides that."""
    least_worst_case = sample.mean_square(coef) + ball.max_shift(coef) ** 2
    if least_worst_case > 2 * sample.centred.y_spread**2 > 0:
        note(
            "Under attack, this fit does far worse on its own rows than a constant. Its covariance "
            'does not suit them: use covariance="empirical", or RobustRegressor.'
        )
