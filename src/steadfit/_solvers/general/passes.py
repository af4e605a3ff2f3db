"""What one pass measures on a block: the objective, its derivatives, or a dual point."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from steadfit._design.linalg import reciprocal, weighted_gram
from steadfit._solvers.general.block import Block, Corner
from steadfit._solvers.general.choice import Choice, NoCells
from steadfit._solvers.general.design import Design
from steadfit._solvers.general.worst_loss import OneScore, OwnSide, Rivals, WorstLoss
from steadfit._types import Floats, Integers, Mask

GRAM_CELLS = 2**16
# The bands add little to a tall table's curvature, so they get this share of its sampled rows.
MINOR = 0.25


class Smoothing(NamedTuple):
    """The widths of the bands in which two losses, or two cells' rises, count as nearly tied."""

    losses: float
    rises: float


@dataclass(frozen=True, eq=False)
class Query:
    design: Design
    weights: Floats
    attack: Floats  # directions × features
    mixture: Floats  # the same but on near ties, which it shares out; Newton steps are under it
    smoothing: Smoothing
    rate: float  # about this share of the rows make up each part of the Hessian
    barrier: float  # see `nearness`


class Gradient(NamedTuple):
    """Passes add to these arrays in place."""

    of_weights: Floats
    of_t: Floats  # directions × features

    @classmethod
    def zero(cls, design: Design) -> "Gradient":
        return cls(np.zeros(design.shape), np.zeros((2 * design.contrasts.n_pairs, design.width)))


class Gram(NamedTuple):
    """Σ pair's direction² ⊗ by_pair − means, and how a diagonal category is joined to that."""

    by_pair: Floats
    means: Floats
    cross: Floats

    @classmethod
    def zero(cls, design: Design, corner: Corner, *, bands: bool = False) -> "Gram":
        """The bands have no means, and nothing at all if no row has a kink of its own."""
        is_empty = bands and not design.is_smoothed
        size, n_free = 0 if is_empty else corner.size, design.shape[0]
        n_levels = corner.diagonal.stop - corner.diagonal.start if corner.diagonal else 0
        means = np.zeros((n_free * size if n_free > 1 and not bands else 0,) * 2)
        by_pair = np.zeros((design.contrasts.n_pairs, size, size))
        return cls(by_pair, means, np.zeros((n_levels, size)))


class Scored:
    """A block at the query's weights."""

    def __init__(self, block: Block, query: Query) -> None:
        self.block, self.query, design = block, query, query.design
        self.directions = design.penalty.directions[block.directions]
        self.mixture = query.mixture[block.directions]
        self.tops = block.tops(*self._own())
        self.choices: list[Choice] = []
        for wanted, v, t in zip(block.wanted, *self._own(), strict=True) if block.paid else ():
            if not wanted:
                self.choices.append(NoCells(block.n_cells, len(block)))
            elif self.choices and block.is_symmetric:
                self.choices.append(self.choices[0])
            else:
                self.choices.append(design.choose(block.rises(v, t), query.smoothing.rises))
        self.worst = self._worst([choice.smoothed for choice in self.choices])

    def sums(self) -> Floats:
        """The smoothed, the exact and the attained loss; how far attacks move a score; and the
        weight of the rows that a rival can win or tie."""
        block, worst, tops = self.block, self.worst, self.tops
        exact, attained, reach = worst.exact, worst.mixed, tops[0] + tops[-1]
        reach = reach / 2 * block.two_sided
        if self.choices:
            rises = np.array([choice.exact for choice in self.choices])
            excess = np.array([choice.smoothed - choice.attained for choice in self.choices])
            exact, attained = (
                self._worst(list(rises)).exact,
                attained - (worst.slopes * excess).sum(0),
            )
            tops, reach = tops + rises, rises.mean(axis=0) / (self.query.design.budget or 1)
        sums = [block.weight @ each for each in (worst.value, exact, attained, reach)]
        if not self.query.design.loss.n_classes:
            return np.array([*sums, 0.0])
        leads = worst.leads if isinstance(worst, OwnSide) else (tops + block.offset).max(axis=0)
        return np.array([*sums, block.weight @ (leads >= 0)])

    def add_gradient(self, gradient: Gradient) -> None:
        self._add(gradient, self.worst.slopes, [choice.marginals for choice in self.choices])

    def add_dual(self, gradient: Gradient, step: Floats, *, remix: bool) -> Floats:
        """A plane below the loss, by a Newton step in the slopes and, with `remix`, the mixtures.

        Returns its height at 0, the sizes of that height's terms and of those before they cancel,
        and the mean square of the slopes.
        """
        change, moves = self._change(step)
        shift = self._band * self._lead(change) if remix and self.block.two_sided else None
        slopes, *heights = self.worst.tangent(change * self._sampled, shift)
        marginals = [choice.marginals for choice in self.choices]
        for e, move in enumerate(moves if remix else []):
            gain = self._tie_slopes[e] * reciprocal(slopes[e])
            traded = marginals[e] + self.choices[e].response(move, self._ties[e]) * gain
            valid = ((traded >= 0) & (traded <= 1)).all(axis=0)
            marginals[e] = np.where(valid, traded, marginals[e])
        self._add(gradient, slopes, marginals)
        height, sizes = heights[0] + heights[1], np.abs(heights).sum(axis=0)
        parts = height, np.abs(height), sizes, np.abs(slopes).sum(axis=0) ** 2
        return np.array([self.block.weight @ part for part in parts])

    def product(self, step: Floats, *, bands: bool) -> Floats:
        """The Hessian times a step."""
        block, (change, moves) = self.block, self._change(step)
        slopes = self.worst.response(change)
        if bands and isinstance(self.worst, OneScore) and block.two_sided:
            slopes += self._band * self._lead(change) * self.worst.sign * self.worst.rates
        slopes *= block.weight
        paid = []
        for e, (choice, move) in enumerate(zip(self.choices, moves, strict=True)):
            if bands:
                traded = choice.response(move, self._ties[e]) * (self._tie_slopes[e] * block.weight)
                paid.append((np.ones(len(block)), traded + choice.marginals * slopes[e]))
            else:
                paid.append((slopes[e], choice.marginals))
        of_v, of_t = block.adjoint(slopes, paid)
        return self.directions.T @ (of_v + of_t * self.mixture)

    def diagonal_blocks(self, largest: int, *, bands: bool) -> tuple[Floats, ...]:
        """For each basis and class, roughly the Hessian's blocks along its diagonal."""
        block, worst = self.block, self.worst
        if not isinstance(worst, Rivals):
            weights = worst.curvature.sum(axis=0, keepdims=True)
            if bands and isinstance(worst, OneScore) and block.two_sided:
                weights += self._band * worst.rates.sum(axis=0) ** 2
        else:
            contrasts, own = self.query.design.contrasts, worst.slopes.sum(axis=0)
            weights = np.empty((contrasts.n_classes, len(block)))
            weights[np.concatenate([contrasts.second, contrasts.first])[block.directions]] = (
                worst.curvature
            )
            weights[int(block.y[0])] = own * np.maximum(1 - own, 0)
        weights *= block.weight
        return tuple(main.operator.grams(weights, largest) for main in block.mains)

    def add_smooth(self, gram: Gram, corner: Corner) -> None:
        """The Hessian under a fixed mixture of attacks."""
        weight, worst = self.block.weight * self._sampled, self.worst
        if not isinstance(worst, Rivals):
            for e, curvature in enumerate(worst.curvature * weight):
                for rows in self._chunks(curvature > 0, corner):
                    self._add_gram(gram, e, self._attacked(rows, e, corner), curvature[rows], rows)
            return
        pairs = self.block.directions % len(gram.by_pair)
        for rows in self._chunks(weight > 0, corner, len(self.directions)):
            if self.query.design.fit_intercept and not corner.kept.any():  # the intercepts alone
                attacked = np.ones((len(pairs), len(rows), 1))
            else:
                attacked = np.array([self._attacked(rows, e, corner) for e in range(len(pairs))])
            roots = np.sqrt(worst.slopes[:, rows])[..., None]
            attacked *= roots * np.sqrt(weight[rows])[:, None]
            gram.by_pair[pairs] += attacked.mT @ attacked
            attacked *= roots
            means = np.tensordot(self.directions, attacked, (0, 0)).swapaxes(0, 1)
            means = means.reshape(len(rows), -1)
            gram.means[:] += means.T @ means

    def add_bands(self, gram: Gram, corner: Corner) -> None:
        """The curvature that comes of nearly tied losses, and cells, trading their proportions."""
        block, worst = self.block, self.worst
        if isinstance(worst, OneScore) and block.two_sided:
            curvature = self._band * block.weight
            for rows in self._chunks(curvature > 0, corner):
                up, down = (self._attacked(rows, e, corner) for e in (0, 1))
                lead = up * worst.rates[0, rows, None] + down * worst.rates[1, rows, None]
                self._add_gram(gram, 0, lead, curvature[rows], rows)
        if self.choices and block.is_symmetric:
            self._add_ties(gram, 0, self._tie_slopes[0] + self._tie_slopes[1], corner)
        else:
            for e in range(len(self.choices)):
                self._add_ties(gram, e, self._tie_slopes[e], corner)

    def _add_ties(self, gram: Gram, e: int, slopes: Floats, corner: Corner) -> None:
        """The matrix of `TopK.response`."""
        block, curvature = self.block, slopes * self.block.weight / self.query.smoothing.rises
        owner = np.resize(block.owner[corner.kept], corner.size)
        total = gram.by_pair[block.directions[e] % len(gram.by_pair)]
        for rows in self._chunks(curvature > 0, corner):
            ties = self.choices[e].ties(self._rises[e], self.query.barrier, rows)
            each = block.attacked(rows, e, self.mixture[e], np.sqrt(ties), corner, paid_only=True)
            total += weighted_gram(each, curvature[rows]) * (owner[:, None] == owner)
            each *= np.sqrt(ties).take(owner, axis=0).T
            total -= weighted_gram(each, curvature[rows] * reciprocal(ties.sum(axis=0)))

    def _add_gram(self, gram: Gram, e: int, dense: Floats, weight: Floats, rows: Integers) -> None:
        gram.by_pair[0] += weighted_gram(dense, weight)
        if len(gram.cross):
            stored = weight * dense[:, -1], self.block.codes(rows), np.arange(len(rows) + 1)
            gram.cross[:] += sparse.csc_array(stored, shape=(len(gram.cross), len(rows))) @ dense

    def _own(self) -> tuple[Floats, Floats]:
        v = self.directions @ self.query.weights
        return v, v * self.query.attack[self.block.directions]

    def _worst(self, rises: list[Floats]) -> WorstLoss:
        block, design = self.block, self.query.design
        tops = self.tops + np.array(rises) if rises else self.tops
        if design.loss.n_scores > 1:
            return Rivals(block.offset, tops)
        if design.loss.n_classes and block.two_sided:
            return OwnSide(design.loss, block.y, block.offset, tops)
        sign, width = np.where(block.directions[:, None], -1.0, 1.0), self.query.smoothing.losses
        return OneScore(
            design.loss,
            block.y,
            sign,
            block.offset,
            tops,
            width,
            design.scales.is_kinked,
            block.prior,
        )

    def _change(self, step: Floats) -> tuple[Floats, list[Floats]]:
        """Of the scores, at fixed marginals, and of each direction's rises."""
        v = self.directions @ step
        t, moves = v * self.mixture, list[Floats]()
        change = self.block.tops(v, t)
        for e, choice in enumerate(self.choices):
            moves.append(
                moves[0] if e and self.block.is_symmetric else self.block.rises(v[e], t[e])
            )
            change[e] += np.einsum("ci,ci->i", choice.marginals, moves[e])
        return change, moves

    def _lead(self, change: Floats) -> Floats:
        """How much more the first direction's loss changes than the second's."""
        assert isinstance(self.worst, OneScore)
        return self.worst.rates[0] * change[0] - self.worst.rates[1] * change[1]

    def _add(self, gradient: Gradient, slopes: Floats, marginals: list[Floats]) -> None:
        slopes = slopes * self.block.weight
        paid = list(zip(slopes, marginals, strict=False))
        if paid and self.block.is_symmetric and marginals[0] is marginals[1]:
            paid = [(slopes.sum(axis=0), marginals[0])]
        of_v, of_t = self.block.adjoint(slopes, paid)
        gradient.of_weights[:] += self.directions.T @ of_v
        gradient.of_t[self.block.directions] += of_t

    @cached_property
    def _sampled(self) -> Floats:
        return (
            self._sample(self.worst.curvature.sum(axis=0), is_main=True)
            if self.query.rate < 1
            else np.ones(1)
        )

    @cached_property
    def _band(self) -> Floats:
        assert isinstance(self.worst, OneScore)
        curvature = self.worst.band_curvature(self.query.barrier)
        if self.query.rate < 1:
            curvature *= self._sample(curvature * np.square(self.worst.rates).sum(axis=0))
        return curvature

    @cached_property
    def _rises(self) -> list[Floats | None]:
        """A barrier needs them again."""
        own = zip(*self._own(), strict=True)
        return [self.block.rises(v, t) if self.query.barrier else None for v, t in own]

    @cached_property
    def _ties(self) -> list[Floats]:
        rows, pairs = np.arange(len(self.block)), zip(self.choices, self._rises, strict=True)
        return [choice.ties(rises, self.query.barrier, rows) for choice, rises in pairs]

    @cached_property
    def _tie_slopes(self) -> Floats:
        """The slopes of the rows whose marginals can change, among those that are drawn."""
        n_tied = np.array([choice.n_tied for choice in self.choices])
        slopes = self.worst.slopes * (bool(self.query.barrier) | (n_tied > 1))
        return slopes * self._sample((slopes * np.maximum(n_tied, 1)).sum(axis=0))

    def _sample(self, curvature: Floats, *, is_main: bool = False) -> Floats:
        """One over its chance for each row that is drawn, and else 0. Heavy rows are sure to be."""
        is_main |= self.query.design.scales.is_kinked
        block, wanted = self.block, self.query.rate * len(self.block) * (1 if is_main else MINOR)
        if self.query.rate >= 1 or (count := np.count_nonzero(curvature)) <= wanted:
            return np.ones(1)
        importance = curvature * block.weight * block.leverage
        chance = wanted * (0.3 / count + 0.7 * importance / importance.sum())
        return (block.lots < chance) / np.minimum(chance, 1)

    def _attacked(self, rows: Integers, e: int, corner: Corner) -> Floats:
        marginals = self.choices[e].marginals.take(rows, axis=1) if self.choices else None
        return self.block.attacked(rows, e, self.mixture[e], marginals, corner)

    def _chunks(self, wanted: Mask, corner: Corner, copies: int = 1) -> list[Integers]:
        # A chunk's Gram matrix must not outweigh it.
        size = max(GRAM_CELLS // (corner.size * copies), corner.size * copies, 256)
        rows = np.flatnonzero(wanted)
        return [rows[start : start + size] for start in range(0, len(rows), size)]
