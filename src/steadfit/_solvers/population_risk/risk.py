"""The adversarial risk in closed form (Lemma 2.1) and its proxy (Lemma 3.1)."""

import math
from dataclasses import dataclass
from functools import cached_property

from steadfit._solvers.population_risk.covariance import Covariance
from steadfit._threat import Ball
from steadfit._types import Floats

# The exact risk has the mean of |N(0, 1)| where the proxy has 1.
COUPLINGS = {"exact": math.sqrt(2 / math.pi), "proxy": 1.0}


@dataclass(frozen=True, eq=False)
class Risk:
    """error² + shift² + 2·coupling·error·shift, a convex function of the weights w.

    error² = ‖w − w0‖²_Σ + noise_var is the clean risk, and shift is the most that the threat
    can move a prediction.
    """

    w0: Floats
    covariance: Covariance
    threat: Ball
    noise_var: float = 0.0
    coupling: float = COUPLINGS["exact"]

    def __call__(self, w: Floats) -> float:
        return self.combine(self.error(w), self.threat.max_shift(w))

    @cached_property
    def correlation(self) -> Floats:
        """Σw0, the covariance of the inputs with the target."""
        return self.covariance.times(self.w0)

    def error(self, w: Floats) -> float:
        return math.sqrt(self.covariance.square(w - self.w0) + self.noise_var)

    def combine(self, error: float, shift: float) -> float:
        return error * error + shift * shift + 2 * self.coupling * error * shift

    def exchange_rate(self, error: float, shift: float) -> float:
        """How much error a unit of shift is worth here: ∂risk/∂shift over ∂risk/∂error."""
        return (shift + self.coupling * error) / (error + self.coupling * shift)
