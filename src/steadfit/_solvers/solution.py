"""What every robust solver is given, and what it gives back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from steadfit._design.evidence import Evidence
from steadfit._design.moments import Moments
from steadfit._losses import Loss
from steadfit._rows import Batch, Dataset
from steadfit._terms import Curve
from steadfit._types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the weighted mean of the rows' worst-case loss + Σ ridge·coef² / 2.

    `tol` is the relative duality gap to reach. Every class must have weight.
    """

    rows: Dataset[Batch]
    moments: Moments
    loss: Loss
    places: Integers  # the input that each column comes from
    alpha: float = 0.0
    fit_intercept: bool = True
    tol: float = 1e-6
    curved: tuple[int, ...] = ()  # the columns that bend; only these may hold NaN
    evidence: Evidence = field(default_factory=Evidence)
    # By column, on top of alpha's. For one that bends, it is on the weight of an empty cell.
    rare_ridge: Floats | float = 0.0
    # By input: 1 if the one score may only rise with it, -1 if only fall, else 0. Or None.
    directions: Integers | None = None

    @property
    def ridge(self) -> Floats:
        return self.alpha * self.moments.scale**2 + self.rare_ridge


class Route(StrEnum):
    """The algorithms among which `routes` chooses."""

    LEAST_SQUARES = "least squares"
    FOLDED = "folded rows"
    DENSE = "all rows"
    ROW_SPACE = "row space"
    SPARSE_NEWTON = "sparse Newton"
    MATRIX_FREE = "matrix-free"
    NEWTON = "Newton"
    NEWTON_CG = "Newton-CG"
    QUASI_NEWTON = "L-BFGS"
    DUAL_NEWTON = "dual Newton"
    PROXIMAL_GRADIENT = "proximal gradient"
    INTERVAL = "interval"


@dataclass(frozen=True, eq=False)
class Solution:
    """A model in raw units, whose objective is above the optimum by at most the share `gap`."""

    coef: Floats  # scores × columns
    intercept: Floats  # one per score
    gap: float
    route: Route  # the one that got there
    passes: int = 0  # over the table, by the whole call of `solve`
    # The solver's own state, for a later fit to start from. It proves nothing.
    warm_start: Any = field(default=None, repr=False)
    curves: tuple[Curve, ...] = ()  # each on an encoded column, where `coef` is 0
