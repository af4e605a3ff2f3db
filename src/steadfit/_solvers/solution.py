"""What every robust solver is given, and what it gives back."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from steadfit._data.encoding import Encoding
from steadfit._design.evidence import Evidence
from steadfit._design.moments import Moments
from steadfit._losses import Loss
from steadfit._rows import Batch, Dataset
from steadfit._solvers.joints import Joint
from steadfit._terms import Term, terms_of
from steadfit._terms.linear import Linear
from steadfit._threat import no_limits
from steadfit._types import Floats, Integers

Kind = TypeVar("Kind", bound=Linear)


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the weighted mean of the rows' worst-case loss + Σ ridge·coef² / 2.

    `tol` is the relative duality gap to reach. Every class must have weight.
    """

    rows: Dataset[Batch]  # of cells, in which a category is a code
    moments: Moments  # of the encoded columns
    loss: Loss
    encoding: Encoding
    alpha: float = 0.0
    fit_intercept: bool = True
    tol: float = 1e-6
    curved: tuple[int, ...] = ()  # the inputs that bend; of numbers, only these may hold NaN
    evidence: Evidence = field(default_factory=Evidence)
    # By encoded column, on top of alpha's. For a curve, it is on the weight of an empty cell.
    rare_ridge: Floats | float = 0.0
    directions: Integers | int = 0  # by input: 1 if the score must rise with it, -1 if it must fall
    fills: Floats | float = np.nan  # what an empty cell stands for, by encoded column
    limits: Floats | None = None  # of each input, which the rows are clipped to
    encoded: Dataset[Batch] | None = None  # the rows with indicators, if there is a category
    needs_proof: bool = True  # or else a fit may stop where `tol` seems to be met
    spread: Floats | None = None  # of each encoded column, for the terms to keep
    pairs: tuple[Joint, ...] = ()

    @property
    def indicators(self) -> Dataset[Batch]:
        return self.encoded or self.rows

    @property
    def ridge(self) -> Floats:
        return self.alpha * self.moments.scale**2 + self.rare_ridge

    @property
    def signs(self) -> Integers:
        return np.broadcast_to(self.directions, self.rows.n_columns)

    @property
    def fill(self) -> Floats:
        return np.broadcast_to(self.fills, self.encoding.width)

    @property
    def clips(self) -> Floats:
        return no_limits(self.rows.n_columns) if self.limits is None else self.limits

    @property
    def is_linear(self) -> bool:
        """Whether the model is any weights at all on the encoded columns."""
        return not (self.curved or self.pairs or self.signs.any())

    @property
    def is_sparse(self) -> bool:
        return self.moments.n_stored is not None and not self.encoding.is_text.any()

    @property
    def density(self) -> float:
        """The share of the cells that is stored."""
        size = self.rows.n_rows * self.rows.n_columns
        return (self.moments.n_stored or 0) / size if self.is_sparse else 1.0

    def blank(self, kind: type[Kind], inputs: Integers) -> Kind:
        """The term of these inputs, with weights of 0."""
        columns = np.flatnonzero(np.isin(self.encoding.places, inputs))
        weights = np.zeros((self.loss.n_scores, len(columns)))
        clip = self.clips[:, self.encoding.places[columns]]
        spread = None if self.spread is None else self.spread[columns]
        return kind(inputs, weights, self.fill[columns], clip, spread)

    def terms(self, coef: Floats) -> tuple[Term, ...]:
        """From weights on the encoded columns."""
        clip = self.clips[:, self.encoding.places]
        return terms_of(
            self.encoding, np.atleast_2d(coef), fill=self.fill, clip=clip, spread=self.spread
        )


class Route(StrEnum):
    """The algorithms of the fast path, among which `routes` chooses."""

    FOLDED = "folded rows"
    DENSE = "all rows"
    ROW_SPACE = "row space"
    MATRIX_FREE = "matrix-free"


class LinearFit(NamedTuple):
    """What the fast path gives back."""

    coef: Floats  # 1 × encoded columns
    intercept: Floats
    gap: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A model whose objective is above the optimum by at most the share `gap`."""

    terms: tuple[Term, ...]
    intercept: Floats  # one per score
    gap: float

    @cached_property
    def coef(self) -> Floats:
        """Of a model without curves: scores × encoded columns."""
        places = np.concatenate([term.coefficient_places for term in self.terms])
        return np.hstack([term.weights for term in self.terms])[:, places.argsort(kind="stable")]
