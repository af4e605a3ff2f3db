"""The exact phase: solve a subproblem, check it on the whole table, and repair what was wrong."""

from collections.abc import Iterator

import numpy as np

from steadfit._design.centred import CentredBlock
from steadfit._solvers.solution import Route
from steadfit._solvers.squared import row_space
from steadfit._solvers.squared.approach import Approach, approach
from steadfit._solvers.squared.certificate import Proof
from steadfit._solvers.squared.first_order import first_order
from steadfit._solvers.squared.folding import Folded, NearKink, Point, Scan, Scanned, Signs
from steadfit._solvers.squared.path import PathFit
from steadfit._solvers.squared.start import Start
from steadfit._solvers.squared.subproblem import Candidate, Subproblem
from steadfit._solvers.squared.subsolvers import ROUGH, solve_densely, solve_matrix_free
from steadfit._solvers.squared.working_set import WorkingSet
from steadfit._types import Floats

MAX_ROUNDS = 100
# After a stall, a table of up to this many cells is opened whole.
SMALL_TABLE = 2**20
SCREENING_STEPS = 50
MAX_SCREENINGS = 15


class Rounds:
    """The working columns and the open rows of one fit. Both only grow, so the rounds end."""

    def __init__(self, proof: Proof, base: Scanned, start: Start, tol: float) -> None:
        self._objective, self._rows = proof.objective, proof.objective.rows
        self._proof, self._base, self._start, self._tol = proof, base, start, tol
        self._working = WorkingSet.first(proof.objective, start.weights, start.correlation)
        self._origin, self._open = start.weights, base.doubtful.block  # which has no rows
        self._signs: Signs | None = None  # of the folded rows, if there are any
        self._multiplier: Floats | None = None
        self._fit = PathFit.of(proof, base)
        self._careful = False

    def run(self, *, check: bool) -> PathFit:
        """Improve the proof until it meets the tolerance, or rounding stops that.

        Unless `check`, stop where the proof would take a pass, and leave that to the caller.
        """
        if self._working.route(self._working.band_size) != Route.FOLDED:
            self._open_all()
        elif (folded := self._fold()) and not check and (fit := self._unchecked_fit(folded)):
            return fit
        if not (self._signs or self._working.complete):
            self._screen()
        for _ in range(MAX_ROUNDS):
            if self._round():
                continue
            if self._proof.gap <= self._tol or self._careful:
                break
            self._turn_careful()
        return self._fit

    def _fold(self) -> Approach | None:
        result = approach(self._working, self._base, self._start)
        if not isinstance(result, Approach):
            self._working, self._origin = result
            self._open_all()
            return None
        self._working, self._signs = result.working, result.signs
        self._unfold(result.scanned, result.scanned.doubtful.take(result.to_open))
        return result

    def _unchecked_fit(self, folded: Approach) -> PathFit | None:
        """Solve until no sign is wrong among the doubtful rows, which are at hand."""
        found, is_open = folded.scanned, np.zeros(len(folded.scanned.doubtful), bool)
        near, is_open[folded.to_open] = found.doubtful, True
        while (
            self._signs and not self._signs.ramp and (candidate := next(self._candidates(), None))
        ):
            point = self._objective.point(self._working.weights(candidate.x, self._origin))
            margin = near.sign * near.block.residual(point.weights)
            if not candidate.x[-1] > 0:
                break
            if (margin[~is_open] >= 0).all():
                moved = near.block.predict(point.weights - self._start.weights)
                error = float(np.abs(moved).max(initial=0.0)) or np.inf
                answer = point, self._open, candidate.multiplier, found.folded.correlation
                return PathFit(self._proof, *answer, error, checked=False)
            more = np.flatnonzero(~is_open & (margin < -2 * margin[~is_open].min()))
            is_open[more] = True
            self._unfold(found._replace(folded=self._folded), near.take(more))
        return None

    def _unfold(self, found: Scanned, rows: NearKink) -> None:
        self._origin, n_open = found.point.weights, len(self._open) + len(rows)
        if self._working.route(n_open) != Route.FOLDED:
            self._open_all()  # folding a minority does not pay
        else:
            self._open = CentredBlock.stack([self._open, rows.block])
            opened = Folded.of(rows.block, rows.residual, rows.sign, found.point)
            self._folded = found.folded.without(opened)

    def _open_all(self) -> None:
        self._open, self._signs, self._multiplier = self._rows.collect(), None, None
        self._folded = Folded.nothing(self._rows.n_columns)

    def _turn_careful(self) -> None:
        """After a stall, remove its usual causes and use the stabler linear algebra."""
        self._careful = True
        self._proof.consider_base(self._base)  # never end up worse than that
        if self._signs and self._rows.n_rows * self._rows.n_columns <= SMALL_TABLE:
            self._open_all()  # the folded loss may have no minimum near the true one
        elif self._signs:
            found = self._scan(self._objective.point(self._origin), width=np.inf)
            self._unfold(found, found.doubtful)
        best, threat = self._proof.weights, self._objective.threat
        if not self._signs and self._proof.gap < ROUGH and threat.max_shift(best[:-1]):
            # Among collinear columns, setting tiny weights to zero afterwards costs too much.
            self._origin, self._working = best, self._working.support(best)

    def _subproblem(self, *, dense: bool) -> Subproblem:
        return self._working.subproblem(self._origin, self._open, self._folded, dense=dense)

    def _screen(self) -> None:
        """Find the columns that matter by cheap steps, and keep only those."""
        for n_screenings in range(1, MAX_SCREENINGS + 1):
            problem = self._subproblem(dense=self._rows.moments.n_stored is None)
            *_, candidate = first_order(problem, self._multiplier, SCREENING_STEPS)
            weights = self._working.weights(candidate.x, self._origin)
            if not self._objective.threat.max_shift(weights[:-1]) > 0:
                return
            self._origin, self._multiplier = weights, candidate.multiplier
            correlation = (
                self._open.correlation(candidate.multiplier) - self._objective.ridge * weights
            )
            if n_screenings == MAX_SCREENINGS or not self._working.misses(correlation, 0.0):
                break
            self._working = self._working.renewed(weights, correlation)
        self._working = self._working.pruned(weights, correlation, 0.0)

    def _round(self) -> bool:
        """Solve one subproblem, and say whether another, larger one is called for."""
        working, origin = self._working, self._origin
        for candidate in self._candidates():
            point = self._objective.point(working.weights(candidate.x, origin))
            found = self._scan(point) if self._signs else None
            folded = found.folded if found else self._folded
            correlation = self._proof.consider(point, folded, self._open, candidate.multiplier)
            self._fit = PathFit(self._proof, point, self._open, candidate.multiplier, correlation)
            if self._proof.gap <= self._tol:
                return False
            missed = working.misses(correlation, self._tol / 10)
            if point.shift and (missed or (found and (found.doubtful.margin < 0).any())):
                self._origin, self._multiplier = point.weights, candidate.multiplier
                self._working = working.extended(correlation) if missed else working
                if found:
                    self._unfold(found, found.doubtful)
                return True
        return False

    def _scan(self, point: Point, width: float = 0.0) -> Scanned:
        count = max(len(self._open), self._working.band_size // 2)
        width = width or np.abs(self._open.residual(self._origin)).max(initial=0.0) or np.inf
        scan = Scan(point, width, count, self._signs, skip=np.sort(self._open.index))
        found = scan.run(self._rows)
        return found._replace(
            folded=found.folded._replace(sign_correlation=self._folded.sign_correlation)
        )

    def _candidates(self) -> Iterator[Candidate]:
        working, tol, careful = self._working, self._tol, self._careful
        rough = not (self._signs or working.complete)
        n_rows = self._rows.n_rows
        # The careful way into the row space makes the rows dense.
        rotate = not careful or working.route(n_rows, rotate=False) == Route.DENSE
        route = Route.FOLDED if self._signs else working.route(n_rows, rotate=rotate)
        if route == Route.ROW_SPACE:
            problem, lift = self._in_row_space()
            for candidate in solve_densely(problem, tol, rough=False, careful=careful):
                yield candidate._replace(x=lift(candidate.x))
        elif route != Route.MATRIX_FREE:
            problem = self._subproblem(dense=True)
            guess = self._multiplier if rough and not careful else None
            yield from solve_densely(problem, tol, rough=rough, careful=careful, multiplier=guess)
        else:
            problem = self._subproblem(dense=False)
            yield from solve_matrix_free(problem, tol, rough=rough, multiplier=self._multiplier)

    def _in_row_space(self) -> tuple[Subproblem, row_space.Map]:
        objective, block = self._objective, self._open
        if self._careful or objective.threat.matrix is not None:
            return row_space.by_qr(self._subproblem(dense=True))
        products = objective.gram.of_rows(block, objective.threat.radius)
        free = objective.exact.inputs(block)
        return row_space.by_cholesky(self._subproblem(dense=False), products, free)
