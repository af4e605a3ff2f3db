"""Regression that minimises the worst-case loss on the training rows."""

from typing import Any, Self

from sklearn.utils import Tags

from steadfit._data.pieces import as_pieces
from steadfit._estimators.base import LinearRegressor
from steadfit._estimators.exact import ExactEstimator


class RobustRegressor(LinearRegressor, ExactEstimator):
    """Regression with the least worst-case squared error, or deviance.

    An input x may arrive as x + d, where ‖d / radius‖ ≤ 1. The fit minimises

        mean((|y − xᵀw − b| + ‖radius·w‖*)²) + alpha/2 · ‖std·w‖₂²

    exactly, where ‖·‖* is the dual of `norm` and std holds the columns' standard deviations.
    Under any other threat or family, too, it minimises the mean of each row's worst loss.

    Parameters
    ----------
    radius : how far each value may be off. A number in the column's own units, or words: "2%",
        "2%+0.5", "up 20%", "down 5", or "any" for any category or any number within its bounds.
        "blank" is an empty cell. With "2% or any", `at_most` counts only the cells that fail.
        One for all columns, one per column, or a dict by column name; 0 or an unnamed column is
        exact. "auto" takes the schema's radii or else picks one in proportion to each column's
        standard deviation, as a regulariser that needs no tuning. "cv" picks the multiple of
        that with the least cross-validated clean loss.
    norm : "linf" (every column off at once), "l2", "l1", a number p ≥ 1, or a positive-definite
        matrix B for √(dᵀBd). Under "linf", columns that are not worth their risk get exactly 0.
        Words, `at_most`, `curves` and `pairs` need "linf".
    at_most : how many of the threatened columns may change in one row. By default, all.
    bounds : physical limits, as (low, high) or as a dict such as {"assets": (0, None)}. No attack
        leaves them, and the model clips its inputs to them.
    toward : "lower" or "higher", if the attacker wants only that of the prediction.
    schema : a `Schema` or its path, for the columns' limits, categories and radii.
    curves : True to let each numeric column bend, or a list of those that may. An empty cell in
        such a column has a weight of its own.
    pairs : True to let the fit choose pairs of columns that interact, or a list of them, such as
        [("age", "cement")]. They must close no cycle, which keeps the worst case exact.
    monotonic_cst : 1 where the prediction may only rise with a column, -1 where it may only fall,
        and 0 where it is free. A dict by column name, or one entry for each column.
    family : "gaussian", "poisson", "gamma", or a Tweedie power between 1 and 2. For all but the
        first, the mean is exposure · exp(score), and each rate weighs as its exposure.
    quantile : between 0 and 1, to predict that quantile of the target by the least worst-case
        pinball loss. 0.5 resists gross errors in the target. `score` is then that loss's D².
    alpha : the weight of the ridge penalty, or "auto" to pick it from the rows. By default it is 0.
        Unless it is a number, a rare level or flag is also shrunk toward the average row; under
        "gaussian", only if the radius or alpha is left to the fit.
    fit_intercept : whether b is fitted, or held at 0.
    tol : the relative duality gap to reach.

    Attributes
    ----------
    coef_, intercept_ : w and b, in raw units. A curve has one slope per piece.
    coef_names_ : the name of each coefficient, if X was a data frame.
    curves_ : (knots, values) by column. `numpy.interp` gives the column's part of the score.
    pairs_ : (grid_a, grid_b, values) by (a, b). A grid holds knots or levels, and the pair's part
        of the score is bilinear between the knots and flat beyond them.
    radius_ : the fixed radius of each encoded column; 0 where it is given in words.
    alpha_ : the alpha that was used.
    duality_gap_ : a proved bound on how far the objective is above its minimum, relative to it.
    """

    def __init__(
        self,
        *,
        radius: Any = "auto",
        norm: Any = "linf",
        at_most: int | None = None,
        bounds: Any = None,
        toward: Any = None,
        schema: Any = None,
        curves: Any = False,
        pairs: Any = False,
        monotonic_cst: Any = None,
        family: str | float = "gaussian",
        quantile: float | None = None,
        alpha: float | str | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-6,
    ) -> None:
        self.radius = radius
        self.norm = norm
        self.at_most = at_most
        self.bounds = bounds
        self.toward = toward
        self.schema = schema
        self.curves = curves
        self.pairs = pairs
        self.monotonic_cst = monotonic_cst
        self.family = family
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Fit on an array, a sparse matrix or a data frame.

        `exposure` is what each row's count or cost grows with, such as its years at risk.
        """
        return self._fit(self._read(as_pieces(X, y, weight=sample_weight, exposure=exposure)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags
