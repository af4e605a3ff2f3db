"""Ridge regression tuned by leaving one row out: a cheap pilot for any loss.

It fits the residuals of the best constant model, which is one Newton step from there. In the
eigenvectors of the columns' correlations, that step is known for every penalty at once.
A large table gets generalised cross-validation, in which all rows have the mean leverage.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit._design.centred import CentredBlock, CentredRows
from steadfit._design.evidence import Evidence
from steadfit._design.gram import Gram
from steadfit._design.linalg import reciprocal
from steadfit._losses import Loss
from steadfit._solvers.solution import Problem
from steadfit._types import Floats

PENALTIES = np.logspace(2, -14, 65)
# A table with more rows and more columns than this gets a few eigenvectors, not all.
LARGEST_MATRIX, MOST_CELLS = 500, 2 * 10**7
KRYLOV_STEPS, KRYLOV_SIZE = 10, 60
# Up to this size, each row's own leverage counts. Rare levels and far rows then get their due.
FEW_CELLS = 2 * 10**6
# One minus a leverage is mostly rounding below this.
LEAST_SPARE = 1e-7

Residuals = Callable[[CentredBlock], tuple[Floats, Floats]]


class TunedRidge(NamedTuple):
    weights: Floats  # scores × standardised columns
    penalty: float
    unexplained: float  # the share of the residuals' variance that is left on new rows
    mean_slope: Floats  # the mean absolute slope of the loss at the constant, for each score
    curvature: float  # the mean second derivative there
    size: float  # how many observations
    spread: Floats


def tuned_ridge(problem: Problem, slack: float = 0.0) -> TunedRidge:
    """The largest penalty whose estimated loss is within the share `slack` of the least."""
    moments = problem.moments
    rows = CentredRows(
        problem.indicators, moments, fit_intercept=problem.fit_intercept, centre_y=False
    )
    inverse, size = reciprocal(rows.spread[:-1]), max(moments.total_weight, rows.n_rows)
    loss, constant = problem.loss, np.zeros(problem.loss.n_scores)
    if problem.fit_intercept:
        constant = loss.best_constant(problem.rows)
    residuals = partial(_residuals, loss, constant)
    correlation, variance, mean_slope, curvature = rows.sum(partial(_sums, loss, residuals))
    correlation = correlation[:, :-1] * inverse
    squares, vectors, used = _eigenvectors(rows, inverse, correlation)
    along = correlation @ vectors
    gains = 1 / (squares + PENALTIES[:, None])
    explained = (gains * (1 + PENALTIES[:, None] * gains)) @ np.square(along).sum(axis=0)
    residual = np.maximum(1 - explained / (variance or 1.0), 1e-12)
    spare = 1 - (used + problem.fit_intercept) / size
    # Next to interpolation the criterion is 0 / 0.
    scores = np.where(spare > 0.05, residual / np.maximum(spare, 0.05) ** 2, np.inf)
    exact = min(rows.n_rows, rows.n_columns) <= LARGEST_MATRIX
    if exact and rows.n_rows * (along.size + len(PENALTIES)) <= FEW_CELLS:
        directions = vectors * inverse[:, None]
        errors = _left_out_errors(rows, problem.evidence, residuals, directions, along, gains)
        scores = np.where(spare > 0.05, np.maximum(errors / (variance or 1.0), 1e-12), np.inf)
    best = int(np.argmax(scores <= scores.min() * (1 + 1e-9 + slack)))
    weights, unexplained = (along * gains[best]) @ vectors.T, min(scores[best], 1.0)
    about = mean_slope, curvature, size, rows.spread[:-1]
    return TunedRidge(weights, PENALTIES[best], unexplained, *about)


def _residuals(loss: Loss, constant: Floats, block: CentredBlock) -> tuple[Floats, Floats]:
    """The constant model's scores, and for each score its rows' residuals."""
    scores = loss.squeeze(constant[None]) + (0.0 if block.offset is None else block.offset)
    return scores, -loss.gradient(block.y, scores).reshape(len(block), loss.n_scores).T


def _sums(
    loss: Loss, residuals: Residuals, block: CentredBlock
) -> tuple[Floats, float, Floats, float]:
    """The residuals' correlations, variance and mean size, and the loss's curvature."""
    scores, residual = residuals(block)
    variance = float(np.sum(residual**2 @ block.weight))
    # The curvature of a class's log loss is its variance.
    curvature = variance if loss.n_classes else block.weight @ loss.hessian(block.y, scores)
    sizes = np.abs(residual) @ block.weight
    return block.correlation(residual), variance, sizes, float(curvature) / loss.n_scores


def _left_out_errors(
    rows: CentredRows,
    evidence: Evidence,
    residuals: Residuals,
    directions: Floats,
    along: Floats,
    gains: Floats,
) -> Floats:
    """For each penalty, the mean squared error on a row that the fit has not seen."""
    total = rows.moments.total_weight

    def measure(block: CentredBlock) -> Floats:
        inputs = block.predict(np.pad(directions, ((0, 1), (0, 0))))
        # Of a row that counts as two, one copy is left out.
        most_share = evidence.factor(block) / total if evidence.counted else 1.0
        spare = 1 - (gains @ inputs.T**2 + block.one) * np.minimum(block.weight, most_share)
        errors = sum(
            (residual - (gains * weights) @ inputs.T) ** 2
            for residual, weights in zip(residuals(block)[1], along, strict=True)
        )
        errors = (errors / np.maximum(spare, LEAST_SPARE) ** 2) @ block.weight
        return np.where(spare.min(axis=1, initial=1.0) > LEAST_SPARE, errors, np.inf)

    return rows.sum(measure)


def _eigenvectors(
    rows: CentredRows, inverse: Floats, correlation: Floats
) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues above 0 and their vectors, and the degrees of freedom at each penalty."""
    n_rows, n_columns = rows.n_rows, rows.n_columns
    if n_columns <= LARGEST_MATRIX:
        gram = Gram(rows).on(np.arange(n_columns + 1))[:-1, :-1]
        squares, vectors = _positive_part(gram * inverse * inverse[:, None])
    elif n_rows <= min(LARGEST_MATRIX, MOST_CELLS / n_columns):
        block = rows.collect()
        table = block.dense(np.arange(n_columns))
        table *= inverse
        table *= np.sqrt(block.weight)[:, None]
        squares, left = _positive_part(table @ table.T)
        vectors = table.T @ (left / np.sqrt(squares))
    else:  # count as for uncorrelated columns, by the law of Marchenko and Pastur
        n_live = np.count_nonzero(inverse)
        half = (n_live + n_rows * (1 + PENALTIES)) / 2
        used = half - np.sqrt(np.maximum(half**2 - n_rows * n_live, 0.0))
        return *_ritz_vectors(rows, inverse, correlation), used
    return squares, vectors, (squares / (squares + PENALTIES[:, None])).sum(axis=1)


def _ritz_vectors(rows: CentredRows, inverse: Floats, start: Floats) -> tuple[Floats, Floats]:
    """By the block Lanczos method, one pass a step."""
    basis, images = np.zeros((2, 0, len(inverse)))
    for _ in range(min(KRYLOV_STEPS, 1 + KRYLOV_SIZE // len(start))):
        least = 1e-10 * np.sum(start**2)
        for _ in range(2):
            start = start - start @ basis.T @ basis
        squares, mixes = _positive_part(start @ start.T, least)
        if not len(squares):
            break
        fresh = (mixes / np.sqrt(squares)).T @ start
        start = _times_correlations(rows, inverse, fresh)
        basis, images = np.vstack([basis, fresh]), np.vstack([images, start])
    squares, mixes = _positive_part(basis @ images.T)
    return squares, basis.T @ mixes


def _times_correlations(rows: CentredRows, inverse: Floats, vectors: Floats) -> Floats:
    weights = np.pad(vectors * inverse, ((0, 0), (0, 1))).T
    return rows.sum(lambda block: block.correlation(block.predict(weights).T))[:, :-1] * inverse


def _positive_part(matrix: Floats, least: float = 0.0) -> tuple[Floats, Floats]:
    squares, vectors = np.linalg.eigh(matrix)
    kept = squares > max(least, 1e-14 * squares.max(initial=0.0))
    return squares[kept], vectors[:, kept]
