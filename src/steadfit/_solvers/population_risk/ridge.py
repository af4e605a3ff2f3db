"""One point of the path under Euclidean attacks: a ridge estimator (Xing et al., 2021)."""

import numpy as np

from steadfit._design.linalg import Cholesky
from steadfit._solvers.population_risk.covariance import NULL_VARIANCE, solve_beside_identity
from steadfit._solvers.population_risk.penalties import Penalty
from steadfit._solvers.population_risk.risk import Risk
from steadfit._types import Floats


def ridge(risk: Risk, penalty: Penalty) -> Floats:
    """(Σ + ρI)⁻¹Σw0. Unlike an eigendecomposition, this does not mind the columns' units."""
    covariance, rho = risk.covariance, penalty.slope / penalty.size
    if not covariance.is_wide:
        # The floor keeps a singular Σ solvable however small ρ is.
        floor = 0.1 * NULL_VARIANCE * len(risk.w0) * covariance.variances
        shifted = covariance.matrix.copy()
        np.fill_diagonal(shifted, covariance.variances + np.maximum(rho, floor))
        return Cholesky(shifted).solve(risk.correlation)
    factor, stiffness = covariance.factor, covariance.diagonal + rho
    centre = covariance.diagonal * risk.w0 / stiffness
    dual = solve_beside_identity(factor / np.sqrt(stiffness), factor @ (risk.w0 - centre))
    return centre + dual @ factor / stiffness
