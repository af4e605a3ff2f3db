"""A model, a threat and some rows: the worst that can happen to each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logsumexp

from steadfit._certify.adversary import Adversary
from steadfit._certify.ball import BallAdversary
from steadfit._certify.box import BoxAdversary
from steadfit._data.gaps import have_gaps
from steadfit._data.inputs import Frame, as_inputs, is_narrow
from steadfit._model.labelled import offsets_of
from steadfit._model.model import Model, per_class
from steadfit._terms.trees import trees_among
from steadfit._threat import LinfNorm, Threat
from steadfit._types import EPS, Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError


def adversary(
    model: Model, threat: Threat, direction: Floats, gaps: Mask | None = None
) -> Adversary:
    gaps = np.zeros(len(threat.moves), bool) if gaps is None else gaps
    threat = threat.against(direction)
    if trees_among(model.terms):
        if not isinstance(threat.norm, LinfNorm):
            raise InputError(
                'Trees can be certified only under norm="linf". Leave the norm out, and use '
                "at_most (--at-most) to limit how many cells of a row change."
            )
        from steadfit._certify.trees import TreeAdversary  # it loads the compiler

        return TreeAdversary(model, threat, direction, gaps)
    if isinstance(threat.norm, LinfNorm):
        return BoxAdversary(model, threat, direction, gaps)
    if any(threat.moves[term.inputs].any() for term in model.terms[1:]):
        raise InputError('A column with a curve can be threatened only under norm="linf".')
    return BallAdversary(model, threat, direction, gaps)


class Margins(NamedTuple):
    """The rows of one class, against one rival class. Rounding errors are deducted."""

    rows: Integers
    rival: int
    adversary: Adversary
    lead: Floats  # of their own score over the rival's
    margin: Floats  # the part of that lead that the threshold can spare
    fall: Floats  # how much the adversary can take


@dataclass(frozen=True, eq=False)
class WorstCase:
    model: Model
    threat: Threat
    inputs: Frame | Matrix
    cells: Matrix  # the inputs, as the terms read them
    offset: Floats | None = None  # the logarithm of each row's exposure

    @classmethod
    def of(
        cls,
        model: Model,
        X: Any,
        threat: Threat | None = None,
        exposure: Any = None,
        *,
        flagged: bool = False,
    ) -> Self:
        inputs = as_inputs(X, policy=model.encoding.policy)
        offset = offsets_of(model.loss, exposure, inputs.shape[0])
        return cls(
            model, threat or model.threat, inputs, model.read(inputs, flagged=flagged), offset
        )

    def take(self, rows: Any) -> Self:
        cells, offset = self.cells[rows].copy(), None if self.offset is None else self.offset[rows]
        return replace(self, inputs=cells, cells=cells, offset=offset)

    def under(self, threat: Threat) -> Self:
        return self if threat is self.threat else replace(self, threat=threat)

    @cached_property
    def scores(self) -> Floats:
        return self._finished(self._sums)

    @cached_property
    def _sums(self) -> Floats:
        return self.model.scores(self.cells)

    def _finished(self, sums: Floats) -> Floats:
        """From the sums of the terms to the scores."""
        scores = sums.clip(*self.model.score_limits)
        return scores if self.added is None else scores + self.added[:, None]

    @cached_property
    def added(self) -> Floats | None:
        """What the exposure adds to each row's score."""
        offset, baseline = self.offset, self.model.inference and self.model.inference.baseline
        if offset is not None and baseline:  # a time counts for the hazard that it accumulates
            return np.log(np.interp(np.exp(offset), baseline.times, baseline.cumulative) + 1e-300)
        return offset

    @property
    def exposure_weight(self) -> Floats | float:
        """What each row's deviance counts for, as in the fit."""
        return self.model.loss.exposure_weight(self.offset) if self.model.has_exposure else 1.0

    @cached_property
    def class_scores(self) -> Floats:
        return per_class(self.scores, axis=1)

    @cached_property
    def predictions(self) -> Any:
        """Each row's mean, or the position of its class."""
        return self.model.task.predict(self.scores, self.model.loss.link)

    @cached_property
    def means(self) -> Floats:
        """Of two classes, the probability of the second."""
        with np.errstate(over="ignore"):
            return self.model.loss.link.mean(self.scores[:, 0])

    def adversary(self, direction: Floats) -> Adversary:
        return adversary(self.model, self.threat, direction, self._gaps)

    @cached_property
    def _gaps(self) -> Mask:
        lines = self.model.lines
        if np.isnan(lines.fill).sum() == self.cells.shape[1]:  # it has refused every empty cell
            return np.zeros(self.cells.shape[1], bool)
        return have_gaps(self.cells)

    @property
    def has_gaps(self) -> bool:
        """Whether a cell is empty in a column that had no such cell in training."""
        return bool((self._gaps & self.model.encoding.is_complete).any())

    def unattacked_bounds(self) -> tuple[Floats, Floats]:
        """The least and greatest prediction over what each row's empty cells may stand for."""
        if not self.has_gaps:
            return self.means, self.means
        lower, upper = self.under(self.threat.still()).bounds()
        return lower[:, 0], upper[:, 0]

    def rise(self, direction: Floats) -> Floats:
        """How far an attack can raise direction · scores, on each row."""
        if (key := tuple(direction)) not in self._rises:
            if len(self._rises) > 1:  # many classes have many pairs
                self._rises.clear()
            attacker = self.adversary(direction)
            self._rises[key] = attacker.rise(self.cells)
            if (
                self.threat.is_symmetric
                and attacker.is_linear
                and self.adversary(-direction).is_linear
            ):
                self._rises[tuple(-direction)] = self._rises[key]
        return self._rises[key]

    @cached_property
    def grows_with_cells(self) -> bool:
        """Whether how far a cell may move depends on its value."""
        endless = self.threat.may_fail & self.model.encoding.continuous
        return bool(self.threat.share.any() or self.threat.free or endless.any() or self.has_gaps)

    def score_bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each score over the threat."""
        axes = np.eye(self.model.loss.n_scores)
        fall, rise = (np.column_stack([self.rise(sign * a) for a in axes]) for sign in (-1, 1))
        low, high = self._sums - (fall + self._rounding), self._sums + (rise + self._rounding)
        return self._finished(low), self._finished(high)

    def bounds(self) -> tuple[Floats, Floats]:
        """The same for the mean; a classifier's stay scores."""
        return self.model.task.bounds(*self.score_bounds(), self.model.loss.link)

    def margins(self, classes: Floats | Integers, are_true: bool = True) -> Iterator[Margins]:
        """For each pair of a class that some rows have, and another."""
        model, cutoff = self.model, self.model.task.cutoff
        axes, rounding = per_class(np.eye(model.loss.n_scores)), per_class(self._rounding, 1)
        # Another program may compare probabilities, and round them.
        doubt = 4 * model.precision * model.task.steepness if cutoff else 0
        for own, rival in permutations(range(len(axes)), 2):
            if len(rows := np.flatnonzero(classes == own)):
                lead = self.class_scores[rows, own] - self.class_scores[rows, rival]
                lead -= rounding[rows, own] + rounding[rows, rival]
                margin = lead - (cutoff if own else -cutoff) - doubt
                threat = self.threat.on_class(own) if are_true else self.threat
                attacker = adversary(model, threat, axes[rival] - axes[own], self._gaps)
                known = (
                    self._rises.get(tuple(attacker.direction)) if threat is self.threat else None
                )
                fall = attacker.rise(self.cells, rows) if known is None else known[rows]
                yield Margins(rows, rival, attacker, lead, margin, fall)

    def probability_bounds(self, classes: Integers) -> tuple[Floats, Floats]:
        """Bounds on the probability of each row's given class, exact for two classes."""
        least, most = np.full((2, *self.class_scores.shape), -np.inf)
        for rows, rival, attacker, lead, _, fall in self.margins(classes, are_true=False):
            plain = self.class_scores[rows, classes[rows]] - self.class_scores[rows, rival]
            most[rows, rival] = fall - lead
            gain = self.adversary(-attacker.direction).rise(self.cells, rows)
            least[rows, rival] = lead - 2 * plain - gain
        lower, upper = expit(-logsumexp(most, axis=1)), expit(-logsumexp(least, axis=1))
        error = 8 * most.shape[1] * EPS
        return lower * (1 - error), np.minimum(upper * (1 + error), 1)

    @cached_property
    def _rises(self) -> dict[tuple[float, ...], Floats]:
        return {}

    @property
    def _reach(self) -> Floats:
        """By input, how much larger an attack can make a cell, apart from a share of it."""
        threat, lines = self.threat, self.model.lines
        reach = np.maximum(threat.floor.max(axis=0), threat.ball().half_widths)
        furthest = np.abs(threat.limits).max(axis=0)
        furthest[lines.inputs] = np.fmax(furthest[lines.inputs], np.abs(lines.fill))
        stands_for = np.nan_to_num(np.abs(self.model.encoding.extents).max(axis=0)) * self._gaps
        emptied = np.zeros(len(reach))
        emptied[lines.inputs] = np.nan_to_num(np.abs(lines.fill)) * threat.blank[lines.inputs]
        return np.where(threat.is_any, furthest, reach) + stands_for + emptied

    @cached_property
    def _rounding(self) -> Floats:
        """A bound on the error of each computed score, at a row or at any attack on it.

        A sum of k products is off by at most k·eps/2 times the sum of their sizes. That happens
        once here and once at the attacked row, whose cells are themselves rounded to their type.
        """
        model, grain = self.model, np.finfo(np.float32).eps if is_narrow(self.inputs) else EPS
        sizes = sum(term.magnitude(self.cells) for term in model.terms)
        sizes += np.abs(model.lines.weights) @ self._reach[model.lines.inputs]
        sizes *= 1 + self.threat.share.max()
        operations = np.count_nonzero(model.lines.weights, axis=1) + 8
        operations += sum(term.n_summands for term in model.terms)
        constant = np.abs(model.intercept) * (sizes > 0) + model.cancelled
        if self.offset is not None:
            constant = constant + np.abs(self.offset[:, None]) + np.abs(model.intercept)
        return operations * model.precision * (sizes + constant) + float(grain) * sizes
