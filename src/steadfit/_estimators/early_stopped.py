"""Early-stopped gradient descent, the GD and GD+ of Scetbon and Dohmatob (2023)."""

from typing import Any

from steadfit._estimators.base import LinearRegressor
from steadfit._estimators.defended import DefendedEstimator
from steadfit._fitting.parameters import check_choice, check_number
from steadfit._fitting.training import Training
from steadfit._model.model import Model
from steadfit._rows.threads import serial_blas
from steadfit._solvers.population_risk.early_stopping import PRECONDITIONERS, stop_early
from steadfit._solvers.population_risk.first_stage import least_squares, noise_variance
from steadfit._solvers.population_risk.flow import invertible_matrix
from steadfit._solvers.population_risk.risk import Risk
from steadfit._solvers.population_risk.sample import Sample
from steadfit._threat import Threat
from steadfit._types import Floats


class EarlyStoppedRegressor(LinearRegressor, DefendedEstimator):
    """Gradient descent on the squared error, stopped where the adversarial risk is least.

    The descent starts at 0 and runs on the inputs Mx. Its whole path has a closed form, so no
    iteration is run. The risk is that of `TwoStageRegressor` after a least-squares first stage.

    Parameters
    ----------
    radius, norm : the threat, as for `RobustRegressor`.
    preconditioner : M. "identity" is plain GD, "whiten" shrinks all weights in proportion, and
        "diagonal" gives each column the rate that is optimal if the columns are uncorrelated.
        Any invertible matrix will do. "auto" fits exact columns in full. Under "l2" or a matrix
        norm it descends in the coordinates where the threat is a ball, which is within 1.6862
        of the least risk. Under other norms it takes the best of that, "whiten" and "diagonal".
    step : None for continuous time. A number below 2 asks for discrete iterations, with a
        learning rate of step / ‖MΣMᵀ‖.
    fit_intercept : whether an intercept is fitted, or held at 0.

    Attributes
    ----------
    coef_, intercept_, coef_names_, radius_ : as for `RobustRegressor`.
    stopping_time_ : the time or, with a `step`, the number of iterations. It may be infinite.
    preconditioner_ : the name of the one used; "threat" is the ball's, "matrix" the user's.
    noise_var_, risk_ : as for `TwoStageRegressor`.
    """

    def __init__(
        self,
        *,
        radius: Any,
        norm: Any = "l2",
        preconditioner: Any = "auto",
        step: float | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.radius = radius
        self.norm = norm
        self.preconditioner = preconditioner
        self.step = step
        self.fit_intercept = fit_intercept

    def _fit_under(self, training: Training, threat: Threat) -> Model:
        step = None if self.step is None else check_number("step", self.step, zero=False)
        preconditioner = _check_preconditioner(self.preconditioner, training.encoding.width)
        ball = threat.ball(training.encoding.places)
        with serial_blas():
            sample = Sample.of(
                training.indicators, training.moments, fit_intercept=self.fit_intercept
            )
            noise_var = noise_variance(sample, least_squares(sample))
            risk = Risk(sample.least_squares, sample.covariance, ball, noise_var)
            coef, self.stopping_time_, self.preconditioner_ = stop_early(risk, preconditioner, step)
            self.noise_var_, self.risk_ = noise_var, risk(coef)
        terms = training.problem(self.fit_intercept).terms(coef)
        return training.model(terms, sample.intercept(coef), threat)


def _check_preconditioner(given: Any, width: int) -> str | Floats:
    if isinstance(given, str) or given is None:
        return check_choice("preconditioner, unless a matrix,", given, PRECONDITIONERS)
    return invertible_matrix(given, width, "preconditioner")
