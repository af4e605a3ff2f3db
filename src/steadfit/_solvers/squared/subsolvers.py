"""Which solver a subproblem goes to, and which of its candidates are worth a look at the table."""

from collections.abc import Iterator

import numpy as np

from steadfit import _progress
from steadfit._solvers.squared.active_set import active_set, suits_active_set
from steadfit._solvers.squared.first_order import first_order
from steadfit._solvers.squared.interior_point import interior_point
from steadfit._solvers.squared.subproblem import Candidate, Subproblem
from steadfit._types import Floats

STAGE = "Closing the gap"
MAX_FIRST_ORDER_STEPS = 50_000
# The gap at which a subproblem can be checked for missing columns.
ROUGH = 1e-3
TINY_CELLS = 4096
POLISHED = 1e-10


def solve_densely(
    problem: Subproblem, tol: float, *, rough: bool, careful: bool, multiplier: Floats | None = None
) -> Iterator[Candidate]:
    """Candidates that should meet `tol`, after a rough one if that is asked for."""
    # A tiny problem is polished, by the one method to which a weight is a repeated row.
    tiny = problem.inputs.size <= TINY_CELLS and problem.open_weight > 0.999
    aim = min(tol / 10, POLISHED) if tiny else tol / 3
    if suits_active_set(problem) and not (careful or tiny):
        with np.errstate(all="ignore"):
            assessed = map(problem.assess, active_set(problem))
            quick = next((candidate for candidate, gap in assessed if gap <= aim), None)
        if quick:
            yield quick
    candidates = interior_point(problem, careful=careful, multiplier=multiplier)
    yield from _worth_checking(problem, candidates, aim, rough, patience=10)


def solve_matrix_free(
    problem: Subproblem, tol: float, *, rough: bool, multiplier: Floats | None
) -> Iterator[Candidate]:
    """The same for inputs that are too many to be made dense."""
    candidates = first_order(problem, multiplier, MAX_FIRST_ORDER_STEPS)
    return _worth_checking(problem, candidates, tol, rough, patience=400)


def _worth_checking(
    problem: Subproblem, candidates: Iterator[Candidate], aim: float, rough: bool, patience: int
) -> Iterator[Candidate]:
    """Each improvement with a gap below `aim`, and the best one once the solver has stalled."""
    unchecked, lowest, waited = None, np.inf, 0
    for raw in candidates:
        with np.errstate(all="ignore"):
            candidate, gap = problem.assess(raw)
        waited += 1
        if gap < lowest:
            unchecked, lowest, waited = candidate, gap, 0
            _progress.report(STAGE, _share_done(gap, aim))
            if gap <= aim or (rough and gap <= ROUGH):
                unchecked, rough = None, False
                yield candidate
        elif waited >= patience and lowest < ROUGH**2:
            break
    if unchecked:
        yield unchecked


def _share_done(gap: float, aim: float) -> float:
    return 1.0 if gap <= aim else 0.0 if gap >= 1 else float(np.log(gap) / np.log(aim))
