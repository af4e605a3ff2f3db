"""Adversarial regression, solved to a proved gap, for one threat or a series of them.

1. Fit the exact columns alone. At radius 0, and past the radius at which the perturbed weights
   vanish, that is the optimum.
2. On a tall table, approach the optimum until few signs are in doubt, and fold the other rows.
3. Solve the subproblem of the open rows and the working columns.
4. Check the answer on the whole table. If it is not proved, open the rows whose sign was wrong,
   add the columns that were missed, and go back to 3.

In a series, each fit starts from those before it, and step 4 waits so that many share its pass.
"""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from steadfit import _progress
from steadfit._design.centred import CentredRows
from steadfit._design.gram import Gram
from steadfit._solvers.solution import LinearFit, Problem
from steadfit._solvers.squared.certificate import Proof
from steadfit._solvers.squared.exact_columns import exact_columns
from steadfit._solvers.squared.folding import Scanned, fold_at_each
from steadfit._solvers.squared.objective import Objective, Router
from steadfit._solvers.squared.path import PathFit, next_start
from steadfit._solvers.squared.rounds import Rounds
from steadfit._solvers.squared.start import Start, first_step, fit_exact_columns
from steadfit._solvers.squared.subsolvers import STAGE
from steadfit._threat import Ball
from steadfit._types import Floats
from steadfit.exceptions import InputError

# Each fit holds its open rows until it is checked.
MOST_UNCHECKED = 24
# The solvers multiply losses, which overflows or underflows for targets far beyond this size.
EXTREME = 1e30
# A radius below this share of its column's spread is left out of the lower bound.
LOST_IN_ROUNDING = 1e-13
# A proof divides each column's rounding by its radius. If that spoils it, it tries these shares.
FURTHER_FLOORS = (1e-9, 1e-8, 1e-7, 1e-6)


def fit_path(problem: Problem, threats: Iterable[Ball], router: Router) -> list[LinearFit]:
    """Minimise mean (|y − xᵀcoef − intercept| + max_shift)² + the ridge, for each threat."""
    centred = CentredRows(problem.rows, problem.moments, fit_intercept=problem.fit_intercept)
    if centred.y_spread and not 1 / EXTREME < centred.y_spread < EXTREME:
        return _rescaled(problem, threats, router, 2.0 ** round(np.log2(centred.y_spread)))
    gram, tol = Gram(centred), problem.tol
    ridge = np.append(problem.ridge / 2, 0.0)

    def prove(threats: Iterable[Ball], floor: float) -> Iterator[Proof]:
        pairs = [(_without_negligible_radii(t, centred.spread[:-1], floor), t) for t in threats]
        for _, group in itertools.groupby(pairs, lambda pair: pair[0].perturbed.tobytes()):
            alike = list(group)
            exact = exact_columns(centred, gram, np.flatnonzero(alike[0][0].radius == 0), ridge)
            objectives = [Objective(centred, gram, ridge, exact, router, *pair) for pair in alike]
            yield from _follow(objectives, tol)

    proofs = list(prove(threats, LOST_IN_ROUNDING))
    for proof in proofs:
        for floor in _further_floors(proof, tol):
            with suppress(InputError):  # a sparse table may be too large for exact columns
                proof.take_in(*prove([proof.objective.full_threat], floor))
    _progress.report(STAGE, 1.0)
    return [_solution(proof) for proof in proofs]


def _rescaled(
    problem: Problem, threats: Iterable[Ball], router: Router, unit: float
) -> list[LinearFit]:
    """The model is in proportion to the target, and a power of two scales both exactly."""
    rows, old = problem.rows.derive(lambda b: replace(b, y=b.y / unit)), problem.moments
    moments = replace(old, y_mean=old.y_mean / unit, y_scale=old.y_scale / unit)
    fits = fit_path(replace(problem, rows=rows, moments=moments), threats, router)
    return [fit._replace(coef=fit.coef * unit, intercept=fit.intercept * unit) for fit in fits]


def _solution(proof: Proof) -> LinearFit:
    coef = proof.weights[None, :-1] + 0.0  # no negative zeros
    intercept, _ = proof.objective.rows.raw_intercept(proof.weights)
    return LinearFit(coef, np.array([intercept]), proof.gap)


def _without_negligible_radii(threat: Ball, spread: Floats, floor: float) -> Ball:
    """A column that is all zero, or whose radius is lost in rounding, counts as exact."""
    relative = np.divide(threat.radius, spread, out=np.zeros_like(spread), where=spread > 0)
    negligible = relative < max(1e-8 * min(relative.max(initial=0.0), 1.0), floor)
    if threat.matrix is not None:  # there, a weight on a zero column can offset the others
        negligible &= spread > 0
    return threat.with_radius(threat.radius * ~negligible) if negligible.any() else threat


def _further_floors(proof: Proof, tol: float) -> Iterator[float]:
    """While the proof falls short, each floor that leaves out more radii than the last."""
    tried, full = proof.objective.threat, proof.objective.full_threat
    for floor in FURTHER_FLOORS:
        if proof.gap <= tol:
            return
        coarser = _without_negligible_radii(full, proof.objective.rows.spread[:-1], floor)
        if len(coarser.perturbed) < len(tried.perturbed):
            tried = coarser
            yield floor


def _follow(objectives: list[Objective], tol: float) -> list[Proof]:
    """Prove objectives that have the same exact columns."""
    base = fit_exact_columns(objectives[0])
    proofs = [Proof(objective, base.point.weights) for objective in objectives]
    previous: list[PathFit] = []
    unchecked: list[PathFit] = []
    for proof in proofs:
        if _base_is_optimal(proof, base, tol, beaten=bool(previous and len(previous[-1].open))):
            previous = [PathFit.of(proof, base)]
            continue
        if previous and previous[-1].still_holds(proof, tol):
            continue
        start = next_start(previous, proof.objective) or first_step(proof.objective, base)
        fit = Rounds(proof, base, start, tol).run(check=len(proofs) == 1)
        previous = [*previous[-1:], fit]
        if not fit.checked:
            unchecked.append(fit)
        if len(unchecked) == MOST_UNCHECKED:
            _check(unchecked, base, tol)
            unchecked = []
    _check(unchecked, base, tol)
    return proofs


def _base_is_optimal(proof: Proof, base: Scanned, tol: float, *, beaten: bool) -> bool:
    """`beaten` says that it was not for the last threat, so its loss is not negligible."""
    objective = proof.objective
    correlation = objective.unit_correlation(
        base.folded.correlation - objective.ridge * base.point.weights
    )
    too_weak = objective.threat.norm.value(correlation) <= base.folded.mass
    if too_weak or not beaten:
        proof.consider_base(base)
    return too_weak or not proof.gap > tol / 1000


def _check(fits: list[PathFit], base: Scanned, tol: float) -> None:
    """Prove the fits in one pass, and fit again from any that falls short."""
    if not fits:
        return
    rows = fits[0].proof.objective.rows
    sums = fold_at_each(rows, [fit.point for fit in fits], [fit.open.index for fit in fits])
    for fit, folded in zip(fits, sums, strict=True):
        correlation = fit.proof.consider(fit.point, folded, fit.open, fit.multiplier)
        if not fit.proof.gap <= tol:
            Rounds(fit.proof, base, Start(fit.point.weights, correlation, np.inf), tol).run(
                check=True
            )
