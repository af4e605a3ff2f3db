"""The columns that may have a weight, and the subproblem on them.

Under linf most weights are zero, so the set starts small and grows. Otherwise it is complete.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit._design.centred import CentredBlock
from steadfit._design.linalg import smallest, weighted_gram
from steadfit._solvers.solution import Route
from steadfit._solvers.squared.folding import Folded
from steadfit._solvers.squared.objective import Objective
from steadfit._solvers.squared.subproblem import ImplicitInputs, Quadratic, Subproblem
from steadfit._threat import Ball
from steadfit._types import Floats, Integers, Matrix

SPARE_COLUMNS = 64
FEW_ROWS = 400
# A column without weight is kept if it has this share of the correlation of the strongest.
CONTENDER = 0.85


@dataclass(frozen=True)
class WorkingSet:
    objective: Objective
    perturbed: Integers

    @classmethod
    def first(cls, objective: Objective, weights: Floats, correlation: Floats) -> "WorkingSet":
        if objective.threat.norm.order != np.inf:
            return cls(objective, objective.threat.perturbed)
        return cls(objective, np.zeros(0, np.int64)).renewed(weights, correlation)

    @property
    def complete(self) -> bool:
        return len(self.perturbed) == len(self.objective.threat.perturbed)

    def misses(self, correlation: Floats, tolerance: float) -> bool:
        """Whether a column outside has more correlation than all those inside."""
        if self.complete:
            return False
        largest = np.abs(self.objective.unit_correlation(correlation)).max()
        return bool(largest > self._largest_inside(correlation) * (1 + tolerance))

    def renewed(self, weights: Floats, correlation: Floats) -> "WorkingSet":
        """The support, and as many again by correlation. The size grows, so sets cannot cycle."""
        candidates = self.objective.threat.perturbed
        support = weights[candidates] != 0
        size = max(SPARE_COLUMNS + 2 * int(support.sum()), int(1.1 * len(self.perturbed)))
        if self.objective.rows.n_rows <= FEW_ROWS:  # then a further round costs more than columns
            size = max(size, 3 * self.objective.rows.n_rows // 2)
        if 1.25 * size > len(candidates):
            return WorkingSet(self.objective, candidates)
        merit = np.where(support, np.inf, np.abs(self.objective.unit_correlation(correlation)))
        return WorkingSet(self.objective, candidates[smallest(-merit, size)])

    def support(self, weights: Floats) -> "WorkingSet":
        if self.objective.threat.norm.order != np.inf:
            return self
        return WorkingSet(
            self.objective, np.flatnonzero(weights[:-1] * self.objective.threat.radius)
        )

    def pruned(self, weights: Floats, correlation: Floats, distance: float) -> "WorkingSet":
        """The support and its contenders, for weights whose predictions are that near the best."""
        if self.objective.threat.norm.order != np.inf:
            return self
        return self._with_contenders(self.support(weights).perturbed, correlation, distance)

    def extended(self, correlation: Floats) -> "WorkingSet":
        return self._with_contenders(self.perturbed, correlation, 0.0)

    def _with_contenders(
        self, columns: Integers, correlation: Floats, distance: float
    ) -> "WorkingSet":
        candidates = self.objective.threat.perturbed
        strength = self.objective.unit_correlation(
            np.abs(correlation) + distance * self.objective.rows.spread
        )
        strength[np.searchsorted(candidates, columns)] = 0.0
        best = smallest(-strength, SPARE_COLUMNS + len(columns) // 2)
        best = best[strength[best] > CONTENDER * self._largest_inside(correlation)]
        return WorkingSet(self.objective, np.union1d(columns, candidates[best]))

    def _largest_inside(self, correlation: Floats) -> float:
        return np.abs(
            correlation[self.perturbed] / self.objective.threat.radius[self.perturbed]
        ).max()

    @property
    def n_variables(self) -> int:
        """The length of (w, free)."""
        return len(self.perturbed) + self.objective.exact.directions.shape[1]

    def route(self, n_open: int, *, rotate: bool = True) -> Route:
        """The route for so many open rows. Unless `rotate`, it is not the row space."""
        is_round = rotate and len(self.perturbed) > self.objective.rows.n_rows and self._is_round
        return self.objective.router(self.objective.threat, self.n_variables, n_open, is_round)

    @property
    def band_size(self) -> int:
        """How many rows near zero show the curvature that their kinks add up to."""
        return int(2 * self.n_variables + 2 * np.sqrt(self.objective.rows.n_rows) + 50)

    @cached_property
    def _threat(self) -> Ball:
        """The threat on `perturbed` alone."""
        threat, columns = self.objective.threat, self.perturbed
        matrix = None if threat.matrix is None else threat.matrix[np.ix_(columns, columns)]
        return Ball(threat.radius[columns], threat.norm, matrix)

    def variables(self, weights: Floats) -> Floats:
        """x at these weights. The free coordinates count from there, so they are 0."""
        w = self._threat.unit_weights(weights[self.perturbed])
        return np.concatenate([w, np.zeros(self.n_variables - len(w)), [self._threat.norm.dual(w)]])

    def weights(self, x: Floats, origin: Floats) -> Floats:
        """The inverse of `variables`, for an x whose free coordinates count from `origin`."""
        split = len(self.perturbed)
        weights = origin + self.objective.exact.weights(x[split:-1])
        weights[self.perturbed] = self._threat.raw_weights(x[:split])
        return weights

    def coordinates(self, correlation: Floats) -> Floats:
        """A correlation on all columns, as one on (w, free)."""
        on_w = self._threat.unit_inputs(correlation[self.perturbed])
        return np.append(on_w, self.objective.exact.coordinates(correlation))

    def _dense_inputs(self, block: CentredBlock) -> Floats:
        """Rows over (w, free), built in place since a wide table is as large as they are."""
        inputs = np.empty((len(block), self.n_variables))
        perturbed = block.dense(self.perturbed, out=inputs[:, : len(self.perturbed)])
        perturbed *= 1 / self._threat.radius
        if self._threat.factor is not None:
            perturbed[:] = perturbed @ self._threat.factor
        inputs[:, len(self.perturbed) :] = self.objective.exact.inputs(block)
        return inputs

    def _implicit_inputs(self, block: CentredBlock) -> ImplicitInputs:
        exact = self.objective.exact
        return ImplicitInputs(
            block.inputs(self.perturbed),
            1 / self._threat.radius,
            self.objective.rows.spread[self.perturbed],
            block.inputs(exact.columns[:-1]),
            exact.directions[:-1],
            self.coordinates(np.append(block.centre, -block.one)),
        )

    @cached_property
    def columns(self) -> Integers:
        """The perturbed and the exact columns together, in rising order."""
        return np.sort(np.append(self.perturbed, self.objective.exact.columns))

    def in_variables(self, gram: Floats) -> Floats:
        """A Gram matrix over `columns`, as one over (w, free)."""
        exact = self.objective.exact
        perturbed, free = (
            np.searchsorted(self.columns, c) for c in (self.perturbed, exact.columns)
        )
        for _ in range(2):
            on_w = self._threat.unit_inputs(gram[perturbed].T).T
            gram = np.vstack([on_w, exact.directions.T @ gram[free]]).T
        return gram.T

    @cached_property
    def gram(self) -> Floats:
        return self.in_variables(self.objective.gram.on(self.columns))

    @cached_property
    def penalty(self) -> Quadratic:
        """The penalty's Hessian over x, diagonal over w unless a matrix mixes the columns."""
        exact, ridge, threat = self.objective.exact, self.objective.ridge, self._threat
        diagonal = ridge[self.perturbed] / threat.radius**2
        dense = np.zeros((exact.directions.shape[1] + 1,) * 2)
        if ridge.any():
            dense[:-1, :-1] = weighted_gram(exact.directions, ridge[exact.columns])
        if threat.factor is not None and diagonal.any():
            mixed = np.pad(weighted_gram(threat.factor, diagonal), (0, len(dense)))
            mixed[len(diagonal) :, len(diagonal) :] = dense
            diagonal, dense = np.zeros(0), mixed
        return Quadratic(0.0, np.zeros(self.n_variables + 1), diagonal, dense)

    @property
    def _is_round(self) -> bool:
        """Whether norm and penalty look the same after any rotation of w."""
        ridge = self.penalty.diagonal if self._threat.norm.order == 2 else np.zeros(0)
        return len(ridge) > 0 and np.ptp(ridge) <= 1e-12 * ridge[0]

    def quadratic(self, weights: Floats, folded: Folded, correction: Floats | float) -> Quadratic:
        """The penalty and the folded rows, whose Gram matrix is that of all rows + `correction`."""
        value = folded.value + self.objective.penalty(weights)
        correlation = self.coordinates(folded.correlation - self.objective.ridge * weights)
        gradient = np.append(-correlation, folded.mass)
        if not folded.weight:
            return Quadratic(value, gradient, self.penalty.diagonal, self.penalty.dense)
        hessian = np.empty((len(gradient), len(gradient)))
        np.add(self.gram, correction, out=hessian[:-1, :-1])
        hessian[-1] = hessian[:, -1] = np.append(
            -self.coordinates(folded.sign_correlation), folded.weight
        )
        self.penalty.add_to(hessian)
        return Quadratic(value, gradient, np.zeros(0), hessian)

    def subproblem(
        self, weights: Floats, block: CentredBlock, folded: Folded, *, dense: bool = True
    ) -> Subproblem:
        """The objective about `weights`, with the rows of `block` open."""
        inputs: Matrix = self._dense_inputs(block) if dense else self._implicit_inputs(block)
        gram = weighted_gram(inputs, block.weight) if folded.weight else None
        return Subproblem(
            self._threat.norm,
            len(self.perturbed),
            self.variables(weights),
            self.quadratic(weights, folded, 0.0 if gram is None else -gram),
            inputs,
            block.residual(weights),
            block.weight,
            gram,
        )
