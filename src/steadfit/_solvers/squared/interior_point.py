"""Mehrotra's predictor-corrector method for a subproblem.

Each open row has a bound a ≥ |r| and the loss (a + t)². Its multipliers (u, v), with |u| ≤ v,
are the dual variables of the certificate. A row's barrier counts as much as its loss does, so
a row of weight 2 and two equal rows give the same iterates.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from steadfit._solvers.squared.cones import Pairs, cone_for
from steadfit._solvers.squared.saddle import Saddle
from steadfit._solvers.squared.subproblem import Candidate, Subproblem
from steadfit._types import Floats

MAX_ITERATIONS = 150
TO_BOUNDARY = 0.99
SHORTEST_STEP = 1e-10
FINEST = 1e-30
# A guess of the multipliers lets μ start at this share of its usual value.
WARM_START = 0.03
# Once μ has fallen by this factor, the linear system needs iterative refinement.
REFINE_BELOW = 1e-4


def interior_point(
    problem: Subproblem, *, careful: bool = False, multiplier: Floats | None = None
) -> Iterator[Candidate]:
    """Ever better candidates, until rounding stops the method. `multiplier` is a guess of u."""
    with np.errstate(all="ignore"):
        method = _PredictorCorrector(problem, careful, multiplier)
    for _ in range(MAX_ITERATIONS):
        with np.errstate(all="ignore"):  # a breakdown shows in the step's length
            if not method.step():
                return
            candidate = method.candidate()
        yield candidate


class _PredictorCorrector:
    def __init__(self, problem: Subproblem, careful: bool, multiplier: Floats | None) -> None:
        self._problem, self._careful = problem, careful
        self._x = problem.origin.copy()
        # The columns of the saddle-point system: the inputs, then t and η.
        self._A = np.zeros((len(problem.inputs), len(self._x) + 1))
        self._A[:, :-2] = problem.inputs

        residual, w, t = problem.residual, self._x[: problem.n_perturbed], self._x[-1]
        gradient, share = problem.quadratic.gradient, problem.open_weight or 1.0
        nu = max(gradient[-1], problem.norm.value(gradient[: len(w)]) / 10)
        worst = np.abs(residual) + t
        if careful:  # trust nothing about the start
            mu = (problem.weight @ worst**2 + abs(problem.quadratic.value)) / share
        elif problem.open_weight:  # the fewer rows are left open, the closer the start is
            least = max(0.3 * share**2, 1e-3)
            mu = problem.weight @ (worst * np.maximum(np.abs(residual), least * worst)) / share
        else:
            mu = nu * t / 10
        if multiplier is not None:
            mu *= WARM_START
        self._rows = Pairs(residual, Pairs.clearance(residual, worst + np.sqrt(mu), mu), mu)
        nu += float(problem.weight @ self._rows.total)
        self._cone = cone_for(problem.norm, w, nu, mu, share)
        if multiplier is not None:
            self._start_near(multiplier, worst)
        self._degree = 2 * problem.open_weight + self._cone.degree
        self._first_gap = self._gap = self._complementarity()
        self._read_cone()

    def _start_near(self, u: Floats, worst: Floats) -> None:
        """A warm start under linf, by the smoothing of Chen, Goulart and Jones (2025)."""
        problem, pairs = self._problem, cast(Pairs, self._cone.variables)
        w, t, nu = self._x[: problem.n_perturbed], self._x[-1], float(problem.weight @ worst)
        zeta = ((problem.weight * u) @ problem.inputs - problem.quadratic.gradient[:-1])[: len(w)]
        self._rows.move_to(problem.residual, u.clip(-worst, worst), worst)
        pairs.move_to(w, zeta.clip(-nu, nu), nu, ratio=t / nu / len(w))
        w[:] = pairs.inside

    def candidate(self) -> Candidate:
        x = self._x.copy()
        x[: self._problem.n_perturbed][self._cone.vanishing()] = 0.0
        return Candidate(x, self._rows.net)

    def step(self) -> bool:
        """Advance once, or return False if that is no longer possible."""
        self._linearise()
        _, length = self._direction(None)
        target = (self._complementarity(length) / self._gap) ** 3 * self._gap
        target = max(target, min(self._cone.curvature_error(), self._gap))
        direction, length = self._direction(target / self._degree)
        self._gap = self._complementarity(length)
        if not (FINEST * self._first_gap < self._gap < np.inf and length > SHORTEST_STEP):
            return False
        self._x += length * direction
        self._rows.advance(length)
        self._cone.variables.advance(length)
        self._read_cone()
        return True

    def _read_cone(self) -> None:
        self._x[-1], self._zeta, self._nu = self._cone.state()

    def _complementarity(self, length: float = 0.0) -> float:
        of_rows = (self._rows.products(length) @ self._problem.weight).sum()
        return of_rows + self._cone.variables.products(length).sum()

    def _linearise(self) -> None:
        """Eliminate each row's bound, which leaves du = du₀ + stiffness·(dr + lean·dt)."""
        problem, rows, x = self._problem, self._rows, self._x
        rows.linearise()
        joint = rows.stiffness + rows.determinant
        self._stiffness, self._lean = joint / (1 + rows.stiffness), rows.tilt / joint
        self._A[:, -2] = -self._lean
        cone = self._cone.linearise()
        cone.corner[0, 0] += problem.weight @ (rows.determinant / joint)
        softness = 1 / (problem.weight * self._stiffness)
        self._system = Saddle(problem.quadratic, cone, self._A, softness, self._careful)

        # What is left of the optimality conditions. Slacks are variables of their own, since
        # differences would lose them, and so they drift from the residuals.
        self._misfit = rows.total - rows.bound - x[-1]
        self._drift = problem.residual_at(x) - rows.inside
        force = np.zeros(len(x) + 1)
        force[:-2] = (problem.weight * rows.net) @ problem.inputs
        force[:-1] -= problem.quadratic.at(x - problem.origin)[1]
        force[: problem.n_perturbed] -= self._zeta
        force[-2] += self._nu - problem.weight @ (rows.bound + x[-1])
        self._force = force

    def _direction(self, mu: float | None) -> tuple[Floats, float]:
        """The predictor (None) or the corrector toward μ, and how far it may be followed."""
        rows, weight, n_perturbed = self._rows, self._problem.weight, self._problem.n_perturbed
        total, net = rows.aim(mu)
        bound_step = (total + self._misfit) / (1 + rows.stiffness)
        net -= rows.tilt * bound_step
        force, offset = self._force.copy(), self._cone.offset(mu)
        force[:n_perturbed] -= offset[:-2]
        force[-2:] -= offset[-2:]
        force[-2] -= weight @ (bound_step - self._lean * net)

        late = mu is not None and self._gap < REFINE_BELOW * self._first_gap
        refinements = 2 if self._careful else int(late)
        d, e = self._system.solve(force, net / self._stiffness + self._drift, refinements)
        dt, deta = d[-2:]
        # dr follows from du: the other way round would multiply its rounding by 1/μ.
        dr = (-e / weight - net) / self._stiffness - self._lean * dt
        bound_step += (rows.tilt * dr - dt) / (1 + rows.stiffness)
        rate = max(rows.direct(bound_step, dr), self._cone.direct(d[:n_perturbed], dt, deta))
        return d[:-1], 1 / max(1.0, rate / TO_BOUNDARY)
