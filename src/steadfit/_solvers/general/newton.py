"""Proximal Newton steps on the smoothed objective, with less smoothing until the gap is proved."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steadfit import _progress
from steadfit._solvers.general.hessian import Hessian
from steadfit._solvers.general.objective import ROWS_PER_FEATURE, Objective, Point
from steadfit._solvers.general.passes import Smoothing
from steadfit._solvers.general.proof import Proof
from steadfit._solvers.general.separation import refuse_separable
from steadfit._solvers.general.subproblem import LocalModel, Minimum, minimise
from steadfit._types import Floats

STAGE = "Fitting"
MOST_STEPS, MOST_TRIALS, MOST_STALLS, MOST_PROOFS = 400, 25, 4, 40
FIRST_DAMPING, PROOF_DAMPING, LEAST_DAMPING = 1e-8, 1e-11, 1e-14
# Up to this many cells, a smooth fit goes on past `tol` for as long as its steps converge quickly.
TINY_TABLE, LARGE_TABLE = 3000, 10**6
NEAR, MOST_CARE = 3e-3, 1e12
NARROW = 0.012
TALL = 50  # rows for each feature


class Start(NamedTuple):
    weights: Floats
    attack: Floats  # flat, as multipliers are
    is_near: bool = False  # whether it may be provable as it is


class Continuation:
    """`band` is the width of the bands of near ties, relative to the rows' spread."""

    def __init__(self, objective: Objective, tol: float, start: Start | None) -> None:
        design, n_rows = objective.design, objective.n_rows
        self.objective, self.design, self.tol = objective, design, tol
        self.proof, self.damping = Proof(objective, tol), FIRST_DAMPING
        self.barrier = 0.0  # it rises when steps must be cut short
        self.rate = ROWS_PER_FEATURE * design.width / n_rows
        self.rate = 1.0 if self.rate > 0.5 else self.rate
        # With many rows to a weight, few rest on their kinks, and the bands can narrow in stride.
        self.is_tall = n_rows >= TALL * design.width and not design.scales.is_kinked
        self.band = 0.3 if design.scales.is_kinked else 0.03 if self.is_tall else 0.1
        self._recentres = design.two_sided and not design.has_choices
        self._slacks: list[float] = []  # at each recentring of bands of this width
        self.renews = False  # whether the last Hessian was taken so near that it can serve again
        self.polishes = not design.is_smoothed and n_rows * design.width <= TINY_TABLE
        start = start or Start(np.zeros(design.shape), np.zeros(design.penalty.size))
        self.tied, self.is_near = start.attack, start.is_near and not self.polishes
        guess = 0.3 * math.sqrt(design.scales.loss / design.scales.curvature)
        smoothing = self._smoothing(design.scales.loss, guess)
        order = 1 if self.is_near else 2
        self.best = self.at = objective.at(start.weights, self.tied, smoothing, self.rate, 0, order)

    def run(self, needs_proof: bool) -> tuple[Start, float]:
        """The best weights, and their proved gap."""
        if self.is_near and self.design.all_ridged:
            self.proof.from_point(self.at)
        if self.proof.gap(self.best) > self.tol and (unproved := self._descend(needs_proof)):
            if not needs_proof:
                return Start(unproved.target, self.at.mixture), 1.0
            self._prove(unproved)
        refuse_separable(self.objective, self.best, thorough=True)
        _progress.report(STAGE, 1.0)
        return Start(self.best.weights, self.best.mixture), self.proof.gap(self.best)

    def _descend(self, needs_proof: bool) -> Minimum | None:
        """Until the gap is proved. Otherwise it returns the step that it stopped at."""
        stalls, n_proofs, last, done = 0, 0, math.inf, 0.0
        for remaining in reversed(range(MOST_STEPS + 1)):
            refuse_separable(self.objective, self.at)
            at, allowed = self.at, self.tol * self.proof.size(self.at)
            if at.exact <= allowed:
                return None
            least = self._minimise(self._model(hessian := self._hessian(bands=True)))
            left = at.slack + least.decrease
            _progress.report(STAGE, done := max(done, self._share_done(left / allowed)))
            polishing = self.polishes and 1e-17 * at.value < least.decrease <= last / 4
            last, self.renews = least.decrease, least.decrease < NEAR * at.exact
            is_close = left <= allowed and not polishing
            n_proofs += is_close
            is_spent = not remaining or stalls == MOST_STALLS or n_proofs == MOST_PROOFS
            if is_spent or (is_close and not needs_proof):
                break
            if is_close and self._prove(least):
                return None
            stalls += not self._advance(hessian, least, allowed)
        return least

    def _advance(self, hessian: Hessian, least: Minimum, allowed: float) -> bool:
        """Take the step or, where the smoothing costs more, mend that. False if nothing moved."""
        slack = self.at.slack
        if self.is_tall and slack > 0.5 * allowed and self._stride(least, allowed):
            return True
        if slack <= max(0.5 * allowed, least.decrease / self._exactness) or self.band <= 1e-12:
            return self._search(least)
        if hessian.is_stored or not self._recentre():
            self._sharpen(hessian, allowed)
        return True

    def _share_done(self, excess: float) -> float:
        """The share of the wanted digits that are right."""
        return 0.99 * float(
            np.clip(1 + math.log(max(excess, 1)) / math.log(min(self.tol, 0.5)), 0, 1)
        )

    def _smoothing(self, objective: float, reach: float) -> Smoothing:
        scales = self.design.scales
        spread = math.sqrt(objective / scales.curvature)  # of the scores' errors
        rises = self.band * (abs(reach) + self.band * spread)
        return Smoothing(objective * (self.band if scales.is_kinked else rises / spread), rises)

    def _read(self, weights: Floats, order: int, smoothing: Smoothing | None = None) -> Point:
        smoothing = smoothing or self.at.query.smoothing
        found = self.objective.at(weights, self.tied, smoothing, self.rate, self.barrier, order)
        if order and found.exact < self.best.exact:
            self.best = found
        return found

    def _hessian(self, *, bands: bool, for_proof: bool = False) -> Hessian:
        bands, curvature = bool(bands and self.design.is_smoothed), self.at.curvature
        if not curvature and self.renews and not for_proof:
            curvature = self.objective.renewed(self.at)
        if not curvature:
            curvature = self.objective.curvature(self.at)
            self.at = replace(self.at, curvature=curvature)
        return curvature(bands, min(self.damping, PROOF_DAMPING) if for_proof else self.damping)

    def _model(self, hessian: Hessian) -> LocalModel:
        return LocalModel(self.at.weights, self.at.gradient, hessian, self.at.costs)

    def _minimise(self, model: LocalModel) -> Minimum:
        costs, design = np.where(model.costs > 0, model.costs, 1.0), self.design
        negligible = (1e-18 if self.polishes else 0.1 * self.tol) * self.proof.size(self.at)
        care = self.proof.care
        if self._slacks:
            negligible = min(negligible, self.at.slack * self._exactness)
        about = design.penalty, design.metric, self.tied * costs, negligible / care
        least = minimise(model, *about, None if care == 1 else 0.1 / care)
        self.tied = least.multipliers / costs
        return least

    def _search(self, least: Minimum) -> bool:
        """Move towards the model's minimum, to where the objective is fairly level."""
        start = self.at
        step, noise = least.target - start.weights, 1e-14 * start.value
        low, high, falling, rising = 0.0, 1.0, least.slope, math.inf
        length, kept = 1.0, None
        for trial in range(MOST_TRIALS if least.slope < 0 else 1):
            weights = start.weights + length * step if trial else least.target
            found = self._read(weights, 1 if trial else 2)
            fall, slope = start.value - found.value, self.objective.slope(found, step)
            if not trial and fall >= -0.2 * least.slope - noise:
                self.at = found
                self.barrier = self.barrier / 3 if self.barrier > 0.01 else 0.0
                return fall > noise or least.decrease > 1e-24 * start.value
            if fall > 0 and (kept is None or found.value < kept.value):
                kept = found
                if abs(slope) <= -0.3 * least.slope:
                    break
            if slope < 0 and fall >= 0:
                low, falling = length, slope
            else:
                high, rising = length, slope if slope > 0 else math.inf
            if high - low <= 0.02 * high:
                break
            secant = falling / (falling - rising)
            length = low + (high - low) * float(np.clip(secant, 0.2 if low else 0.1, 0.8))
        if length < 0.3 or kept is None:
            self.rate = min(1.0, 3 * self.rate)
            if self.rate == 1 and self.design.is_smoothed:
                self.barrier = min(max(self.barrier, 0.1) / max(length, 0.01) ** 0.5, 1e3)
        self._stay(kept or start)
        self.renews &= bool(length >= 0.3 or self.design.is_smoothed)
        return kept is not None

    def _stay(self, point: Point) -> None:
        """At a point whose Hessian is yet to be taken."""
        query = replace(point.query, rate=self.rate, barrier=self.barrier)
        self.at = replace(point, query=query, curvature=None)

    def _stride(self, least: Minimum, allowed: float) -> bool:
        """Take the step and narrow the bands at once. The slack goes with their square."""
        at = self.at
        if least.decrease > 0.1 * at.exact:
            return False
        factor = max(math.sqrt(0.3 * allowed / at.slack), 0.02)
        found = self._read(least.target, 2, Smoothing(*factor * np.array(at.query.smoothing)))
        self.is_tall = found.exact <= at.exact - least.decrease / 2 + at.slack
        if self.is_tall:
            self.at, self.band = found, self.band * factor
        return self.is_tall

    def _recentre(self) -> bool:
        """The method of multipliers on the rows, while it works. Narrow bands would slow
        conjugate gradients."""
        at, slacks = self.at, self._slacks
        if not self._recentres or self.band > NARROW or (slacks and at.slack > 0.7 * slacks[-1]):
            slacks.clear()
            return False
        slacks.append(at.slack)
        self.objective.recentre(at)
        self.at = self._read(at.weights, 2)
        return True

    @property
    def _exactness(self) -> float:
        """The share of the slack that a step's decrease must be below, before the bands change.

        Once they are recentred, the slack is of first order in the weights' error, and the
        decrease of second.
        """
        return 0.3 * min(self.at.slack / self._slacks[0], 1) if self._slacks else 1 / 3

    def _sharpen(self, hessian: Hessian, allowed: float) -> None:
        """Narrow the bands, and follow the optimum's tangent, on which rows stay in their bands."""
        at, old = self.at, np.array(self.at.query.smoothing)
        factor = float(np.clip(math.sqrt(0.1 * allowed / at.slack), 0.1, 0.5))
        if self._recentres and not hessian.is_stored:
            factor = max(factor, 0.3)
        new = factor * np.array(self._smoothing(self.proof.size(at), at.reach))
        new = np.clip(new, 0.02 * old, 0.5 * old)
        nudge = 1e-3
        near = self._read(at.weights, 1, Smoothing(*(old + nudge * (new - old))))
        gradient = at.gradient + (near.gradient - at.gradient) / nudge
        costs = at.costs + (near.costs - at.costs) / nudge
        gradient += self.design.penalty.backward(np.minimum(costs, 0) * at.mixture)
        least = self._minimise(LocalModel(at.weights, gradient, hessian, np.maximum(costs, 0)))
        self.barrier = self.barrier and max(self.barrier, 1.0)
        for length in (1.0, 0.7, 0.3):
            weights = (1 - length) * at.weights + length * least.target
            found = self._read(weights, 2, Smoothing(*old + length * (new - old)))
            if found.value <= at.value:
                self.band *= 1 + length * (factor - 1)
                self.at = found
                return
        self.band *= 0.5
        self.at = self._read(at.weights, 2, Smoothing(*old / 2))

    def _prove(self, newton: Minimum) -> bool:
        """Raise the lower bound. If that is enough, take the last step, which has exact zeros."""
        proof, allowed = self.proof, self.tol * self.proof.size(self.at)
        if not self.design.scales.is_kinked:
            hessian = self._hessian(bands=False, for_proof=True)
            step = None if self.design.is_smoothed else newton.step
            least = proof.minimise(self._model(hessian), newton.multipliers, self.at, step)
            # The dual step falls on the sampled rows alone, which makes it dearer.
            cost = self.at.slack + least.decrease / self.at.query.rate
            if cost <= allowed or self.at.slack + newton.decrease > allowed:
                proof.from_step(self.at, hessian, least, remix=False)
        # On many rows, some would leave their band at any step. On few, the bands are needed.
        is_settled = self.rate == 1 and not self.barrier and newton.decrease < 0.1 * allowed
        needs_bands = self.design.scales.is_kinked or is_settled
        if proof.gap(self.best) > self.tol and self.design.is_smoothed and needs_bands:
            if self.at.query.barrier:
                self.barrier = 0.0
                self._stay(self.at)
            hessian = self._hessian(bands=True, for_proof=True)
            least = proof.minimise(self._model(hessian), newton.multipliers, self.at, newton.step)
            proof.from_step(self.at, hessian, least, remix=True)
        if proof.gap(self.best) > self.tol:
            self.damping = max(self.damping / 30, LEAST_DAMPING)
            if not hessian.is_stored:  # conjugate gradients may have stopped too soon
                proof.care = min(30 * proof.care, MOST_CARE)
            if newton.decrease < 1e-4 * allowed:
                self.rate = 1.0
            return False
        self._finish(newton.target)
        return True

    def _finish(self, weights: Floats) -> None:
        """Smoothing leaves small weights where there should be none."""
        design, candidates = self.design, [weights]
        sways = np.abs(weights).max(axis=0) * np.sqrt(design.metric / self.proof.size(self.at))
        small = design.penalty.kinked & (sways > 0) & (sways < math.sqrt(self.tol))
        if self.design.is_smoothed and small.any():
            candidates.insert(0, weights * ~small)
        if self.is_tall and self.objective.n_rows > LARGE_TABLE / design.width:
            ties = (design.penalty.forward(w) == 0 for w in (candidates[0], self.best.weights))
            if np.array_equal(*ties):  # the step is not worth a pass
                return
        for candidate in candidates:
            if self.proof.gap(last := self._read(candidate, 0)) <= self.tol:
                self.best = last
                return
