"""The classifier's objective written out plainly, CVXPY's minimiser, and awkward problems."""

import warnings
from dataclasses import dataclass, field
from itertools import combinations

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from steadfit._data.encoding import Encoding
from steadfit._design.moments import column_moments
from steadfit._losses import class_loss
from steadfit._rows import rows_in_memory
from steadfit._solvers import routes, solution
from steadfit._threat import lp_norm
from tests.internals import fixed


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray
    radius: np.ndarray
    order: float = np.inf
    matrix: np.ndarray | None = None
    alpha: float = 1e-4
    fit_intercept: bool = True
    weight: np.ndarray | None = None
    stored_as: object = field(default=np.asarray, repr=False)

    def __post_init__(self):
        self.n_classes = int(self.y.max()) + 1
        self.radius = np.broadcast_to(self.radius, self.X.shape[1]).astype(float)
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        self.share = weight / weight.sum()
        self.scale = np.sqrt(self.share @ (self.X - self.share @ self.X) ** 2)
        self.scale[np.ptp(self.X[weight > 0], axis=0) == 0] = 0
        moved = self.radius > 0
        self.to_unit = np.diag(self.radius)[moved]
        if self.matrix is not None and moved.any():
            factor = np.linalg.cholesky(self.matrix[np.ix_(moved, moved)])
            self.to_unit = np.linalg.solve(factor, self.to_unit)
        self.dual_order = lp_norm(self.order).dual_order

    @property
    def threat(self):
        return fixed(self.radius, self.order, self.matrix)

    def fit(self, *arguments, **options):
        return routes.solve(self.posed(*arguments, **options), [self.threat])[0]

    def along(self, problems, **options):
        """Fits of problems that differ from this one in their threats alone."""
        return routes.solve(self.posed(**options), [problem.threat for problem in problems])

    def posed(self, tol=1e-6, rows=None, **blocks):
        if rows is None:
            rows = rows_in_memory(
                self.stored_as(self.X), self.y.astype(float), self.weight, **blocks
            )
        options = (
            class_loss(self.n_classes),
            Encoding(rows.n_columns),
            self.alpha,
            self.fit_intercept,
            tol,
        )
        return solution.Problem(rows, column_moments(rows), *options)

    def value(self, coef, intercept):
        ridge = self.alpha / 2 * np.sum((coef * self.scale) ** 2)
        if len(coef) == 1:
            coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
        shifts = np.array([[self._shift(a - b) for a in coef] for b in coef])
        scores = self.X.astype(np.longdouble) @ coef.T + intercept
        leads = scores - scores[np.arange(len(self.y)), self.y, None] + shifts[self.y]
        return self.share @ logsumexp(leads.astype(float), axis=1) + ridge

    def _shift(self, coef):
        unit = np.abs(self.to_unit @ coef)
        return unit.max() * np.linalg.norm(unit / unit.max(), self.dual_order) if unit.any() else 0

    def reference(self):
        """The objective at CVXPY's weights, which no lower bound may exceed. NaN if it fails."""
        centre = self.share @ self.X * self.fit_intercept
        unit = np.where(self.scale > 0, self.scale, 1.0)
        n_rows = 1 if self.n_classes == 2 else self.n_classes
        free, offset = cp.Variable((n_rows, len(unit))), cp.Variable(n_rows)
        rows = [(free[k], offset[k] * float(self.fit_intercept)) for k in range(n_rows)]
        rows = [(0 * free[0], 0), *rows] if n_rows == 1 else rows
        shifts = {}
        for k, m in combinations(range(self.n_classes), 2):
            moved = (self.to_unit / unit) @ (rows[k][0] - rows[m][0]) if len(self.to_unit) else None
            shifts[k, m] = shifts[m, k] = 0 if moved is None else cp.pnorm(moved, self.dual_order)
        total = self.alpha / 2 * cp.sum_squares(free @ np.diag(self.scale / unit))
        for own, (w, b) in enumerate(rows):
            Z, share = ((self.X - centre) / unit)[self.y == own], self.share[self.y == own]
            leads = [Z @ (v - w) + c - b + shifts.get((k, own), 0) for k, (v, c) in enumerate(rows)]
            total += share @ cp.log_sum_exp(cp.vstack(leads), axis=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                tight = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
                cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL, **tight)
            except cp.SolverError:
                return np.nan
        if free.value is None:
            return np.nan
        coef = free.value / unit
        return self.value(coef, offset.value * self.fit_intercept - coef @ centre)


def assert_optimal(problem, solution, reference):
    value = problem.value(solution.coef, solution.intercept)
    assert solution.gap <= 1e-6
    assert value * (1 - solution.gap) <= reference  # so also within 1e-6 of it


def labelled(n_rows, n_columns, n_classes=2, seed=0, signal=2.0):
    """Correlated columns, and classes drawn from a multinomial model in which each occurs."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    useful = X[:, :5]
    scores = useful @ rng.normal(size=(useful.shape[1], n_classes)) * signal / 2
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = np.arange(n_classes)
    return X, y


def positive_definite(size, seed=0):
    root = np.random.default_rng(seed).normal(size=(size, size))
    return root @ root.T / size + 0.1 * np.eye(size)


def awkward(seed):
    """A small problem with a random mix of the things that trouble solvers."""
    rng = np.random.default_rng(seed)

    def sometimes(chance=0.25):
        return rng.random() < chance

    n_classes, n_columns = rng.choice([2, 2, 2, 3, 4]), rng.choice([1, 2, 3, 6, 12, 30])
    n_rows = rng.choice([5, 10, 25, 60, 150])
    X, y = labelled(n_rows, n_columns, n_classes, seed, signal=rng.choice([0, 1, 3, 30]))
    if sometimes():
        X = np.round(X) * (rng.random(X.shape) < 0.5)
    if sometimes():
        X[:, -1] = X[:, 0] + rng.choice([0, 1e-4]) * rng.normal(size=n_rows)
    if sometimes():
        X[:, rng.integers(n_columns)] = rng.choice([0, 3])
    if sometimes(0.1):
        X[rng.integers(n_rows)] *= 100
    if sometimes(0.15):
        X += rng.choice([10, 1000])
    units = 10.0 ** rng.uniform(-4, 4, n_columns) if sometimes() else np.ones(n_columns)
    radius = rng.choice([0, 1e-8, 1e-3, 0.03, 0.1, 0.3, 1, 100]) * units
    if sometimes():
        radius *= 10.0 ** rng.uniform(-3, 1, n_columns)
    if sometimes():
        radius *= rng.random(n_columns) < 0.6
    weight = None
    if sometimes():
        weight = rng.lognormal(0, 2, n_rows) * (rng.random(n_rows) < 0.8)
        weight[:n_classes] += 0.01
    order = rng.choice([np.inf, np.inf, np.inf, 2, 2, 2, 1, 1, 1.1, 1.5, 3, 20])
    return Problem(
        X * units,
        y,
        radius,
        order,
        positive_definite(n_columns, seed) if order == 2 and sometimes(0.5) else None,
        alpha=rng.choice([0, 1e-8, 1e-4, 1e-4, 1e-4, 1e-2, 10]),
        fit_intercept=not sometimes(),
        weight=weight,
        stored_as=sparse.csr_array if sometimes() else np.asarray,
    )
