"""The solver's unknowns: for each free score, the weights of all bases, side by side."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from scipy import sparse

from steadfit._design.centred import check_dense_size
from steadfit._design.contrasts import Contrasts
from steadfit._solvers.general.bases import Basis, Intercept, LevelsBasis, LinearBasis, LinesBasis
from steadfit._solvers.general.choice import Choice, TopK
from steadfit._solvers.general.curves import CurvesBasis
from steadfit._solvers.general.forest import Forest, split_threat
from steadfit._solvers.general.kinks import Interval, Kink, NormBall
from steadfit._solvers.general.knots import Knots
from steadfit._solvers.general.pairs import PairBasis
from steadfit._solvers.general.penalty import Penalty
from steadfit._solvers.scales import Scales
from steadfit._solvers.solution import Problem
from steadfit._terms import Lines, Term
from steadfit._threat import Threat
from steadfit._types import Floats, Integers, Mask, Matrix

# A category of this many levels keeps a diagonal block of the Hessian, beside so many others.
MANY_LEVELS, FEW_OTHERS = 64, 600
# A ridge below this share of the curvature proves nothing.
LEAST_RIDGE = 1e-12


class Design:
    """The weights add to the best constant model. A `diagonal` basis, if any, comes last."""

    def __init__(
        self, problem: Problem, threat: Threat, curves: Sequence[Knots], scales: Scales
    ) -> None:
        stated, (joined, threat) = threat, split_threat(problem, threat)
        self.loss, self.scales, self.budget = problem.loss, scales, threat.budget
        self.contrasts = Contrasts(problem.loss.n_classes or 2)
        self._every_basis, self.diagonal = _bases(problem, threat, curves, scales, joined)
        # Without any feature, one that is always 0 stands in.
        self.bases = [basis for basis in self._every_basis if basis.size] or [Intercept(0.0)]
        self.fit_intercept, self.width, self.n_cells = problem.fit_intercept, 0, 0
        for basis in self.bases:
            basis.first, basis.first_cell = self.width, self.n_cells
            self.width, self.n_cells = self.width + basis.size, self.n_cells + basis.n_cells
        if sparse_cells := problem.rows.n_rows * (self.n_cells + len(curves)) * problem.is_sparse:
            remedy = "Give curves and at_most fewer columns, or pass a dense array."
            check_dense_size(problem.moments, sparse_cells, remedy)
        self.shape = self.contrasts.n_free, self.width
        self.owner = np.concatenate([basis.first_cell + basis.owner for basis in self.bases])
        self.owner = np.minimum(self.owner, max(self.n_cells - 1, 0))
        self.spread = np.concatenate([basis.spread for basis in self.bases])
        self.magnitude = np.concatenate([basis.magnitude for basis in self.bases])
        self.at_zero = np.concatenate([basis.at_zero() for basis in self.bases])
        # About what the Hessian's diagonal would be without a threat.
        self.metric = scales.curvature * self.spread**2
        self.damped = self.metric * np.concatenate([basis.varying() for basis in self.bases])
        self.ridge = _block_diagonal([basis.ridge for basis in self.bases])
        self.is_ridged = self.ridge.diagonal() > LEAST_RIDGE * self.metric
        self.inverse_ridge = _block_diagonal([self._inverse_ridge(basis) for basis in self.bases])
        kinks = _joined([kink for basis in self.bases for kink in basis.kinks()], problem, threat)
        self.penalty = Penalty(kinks, self.contrasts, self.width)
        self.forest = Forest(problem, stated, joined, curves, self.bases) if joined.any() else None
        moves = stated.moves.any() or bool(threat.indicator_radii)
        self.two_sided = not problem.loss.n_classes and (moves or scales.is_kinked)
        # Whether rows have their own kinks.
        self.has_choices = self.n_cells > 0 or bool(self.forest)
        self.is_smoothed = self.two_sided or self.has_choices
        # Whether one product gives a row's highest score and its lowest.
        self._toward = stated.toward
        is_lopsided = self.has_choices or (curves and moves) or stated.toward is not None
        self.is_mirrored = not is_lopsided
        # The encoded column of each feature, or -1.
        self.columns = np.full(self.width, -1)
        for basis in self.bases:
            if isinstance(basis, LinearBasis):
                self.columns[basis.features] = basis.columns

    @property
    def all_ridged(self) -> bool:
        """But for the intercept."""
        return bool(self.is_ridged[int(self.fit_intercept) :].all())

    def ridged(self, weights: Floats) -> Floats:
        return (self.ridge @ weights.T).T

    def ridge_among(self, places: Integers) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and entries of the ridge among the features that have a place."""
        rows = np.repeat(places, np.diff(self.ridge.indptr))
        columns = places[self.ridge.indices]
        some = (rows >= 0) & (columns >= 0)
        return rows[some], columns[some], self.ridge.data[some]

    def wanted(self, directions: Integers, y: Floats) -> Mask:
        """Which of a block's directions the attacker pushes. Of many classes, it has one."""
        if self._toward is None:
            return np.ones(len(directions), bool)
        if len(self._toward) > 1:
            return np.full(len(directions), not self._toward[int(y[0])])
        return (1 - 2 * directions) * self._toward > 0

    def choose(self, rises: Floats, width: float) -> Choice:
        assert self.budget
        return TopK(rises, min(self.budget, len(rises)), width)

    def model(self, weights: Floats) -> tuple[tuple[Term, ...], Floats]:
        """The terms, with the lines first, and the intercepts."""
        weights = self.contrasts.per_class(weights)
        terms = [term for b in self._every_basis for term in b.terms(weights[:, b.features])]
        terms.sort(
            key=lambda term: (
                (0, 0) if isinstance(term, Lines) else (len(term.inputs), term.inputs[0])
            )
        )
        intercept = self.scales.constant + weights.astype(np.longdouble) @ self.at_zero
        return tuple(terms), intercept.astype(np.float64)

    def weights(self, coef: Floats, intercept: Floats) -> Floats:
        """Of a model without curves, from its weights on the encoded columns."""
        weights = np.zeros((len(coef), self.width))
        for basis in self.bases:
            if isinstance(basis, LinearBasis):
                weights[:, basis.features] = coef[:, basis.columns] / basis.unit
        if self.fit_intercept:
            weights[:, 0] = intercept - self.scales.constant - weights @ self.at_zero
        return self.contrasts.from_classes(weights)

    def _inverse_ridge(self, basis: Basis) -> Floats:
        """Among the features that have a ridge."""
        ridged = self.is_ridged[basis.features].reshape(len(basis.ridge), -1)
        both, eye = ridged[:, None] & ridged[..., None], np.eye(ridged.shape[1])
        blocks = np.where(both, basis.ridge, eye)
        return (1 / blocks if len(eye) == 1 else np.linalg.inv(blocks)) * both


def _bases(
    problem: Problem, threat: Threat, curves: Sequence[Knots], scales: Scales, joined: Mask
) -> tuple[list[Basis], LevelsBasis | None]:
    encoding = problem.encoding
    straight = np.setdiff1d(np.flatnonzero(~encoding.is_text), problem.curved)
    bases: list[Basis] = [Intercept()] if problem.fit_intercept else []
    bases.append(LinesBasis(problem, threat, straight))

    def kind(curve: Knots) -> tuple[int, bool]:
        return len(curve.knots), bool(curve.empty)

    for _, alike in groupby(sorted(curves, key=kind), kind):
        bases.append(CurvesBasis(problem, threat, list(alike), scales))
    bases += map(PairBasis, problem.pairs)
    text, diagonal = np.flatnonzero(encoding.is_text), None
    if len(text):
        counts = np.bincount(encoding.places)[text]
        at = int(np.argmax(levels := counts * ~(threat.is_any | joined)[text]))
        n_others = sum(basis.size for basis in bases) + counts.sum() - counts[at]
        is_plain = problem.loss.n_scores == 1 and threat.matrix is None and not problem.pairs
        if is_plain and levels[at] >= MANY_LEVELS and n_others <= FEW_OTHERS:
            diagonal = LevelsBasis(problem, threat, text[[at]], centred=False)
            text = np.delete(text, at)
    if len(text):
        bases.append(LevelsBasis(problem, threat, text))
    if diagonal:
        bases.append(diagonal)
    return bases, diagonal if diagonal and diagonal.size else None


def _joined(kinks: list[Kink], problem: Problem, threat: Threat) -> list[Kink]:
    """All intervals as one kink, and the parts of a ball."""
    kinks = [kink for kink in kinks if len(kink.features)]
    joined = [kink for kink in kinks if not isinstance(kink, Interval | NormBall)]
    if balls := [kink for kink in kinks if isinstance(kink, NormBall)]:
        joined.append(NormBall.joined(balls, threat.ball(problem.encoding.places).factor))
    if intervals := [kink for kink in kinks if isinstance(kink, Interval)]:
        joined.append(Interval.joined(intervals))
    return joined


def _block_diagonal(stacks: list[Floats]) -> Matrix:
    """From arrays of blocks × size × size."""
    sizes: Integers = np.concatenate([np.full(len(s) * s.shape[1], s.shape[1]) for s in stacks])
    columns, first = [], 0
    for stack in stacks:
        count, size = stack.shape[:2]
        own = first + np.arange(count * size).reshape(count, 1, size)
        columns.append(np.broadcast_to(own, stack.shape).ravel())
        first += count * size
    entries = np.concatenate([stack.ravel() for stack in stacks])
    stored = entries, np.concatenate(columns), np.append(0, sizes.cumsum())
    return sparse.csr_array(stored, shape=(first, first))
