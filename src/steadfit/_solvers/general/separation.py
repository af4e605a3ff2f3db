"""Without a ridge, classes that no attack can confuse have no best model."""

from copy import copy
from functools import partial

import numpy as np

from steadfit._solvers.general.block import Block
from steadfit._solvers.general.forest_passes import score
from steadfit._solvers.general.objective import Objective, Point
from steadfit._solvers.general.passes import Query
from steadfit._types import Floats
from steadfit.exceptions import InputError


def refuse_separable(objective: Objective, point: Point, *, thorough: bool = False) -> None:
    """Raise if the point separates all classes or, at the cost of a pass, some from the others."""
    design = objective.design
    if not design.loss.n_classes or design.ridge.data.any():
        return
    is_separable = not point.is_contested
    if thorough and design.loss.n_scores > 1 and not is_separable:
        # Each class must lie wholly on one side of some pair's boundary, and each side have one.
        reaches = objective.blocks.sum(partial(_reaching, point.query)) > 0
        above, below = np.split(reaches, 2, axis=1)
        splits = ~(above & below).any(axis=0) & above.any(axis=0) & below.any(axis=0)
        is_separable = bool(splits.any())
    if is_separable:
        raise InputError(
            "With alpha=0 there is no best model: the classes are separable, even under attack, so "
            "the coefficients would grow without end. Leave alpha (--alpha) out, or set it above 0."
        )


def _reaching(query: Query, blocks: list[Block]) -> Floats:
    """For each class and direction, the rows whose score an attack can raise to 0."""
    design, directions = query.design, query.design.penalty.directions
    offset = directions @ design.contrasts.from_classes(design.scales.constant)
    counts = np.zeros((design.loss.n_classes, len(directions)))
    for block in map(copy, blocks):
        block.directions, block.offset = np.arange(len(directions)), offset[:, None]
        block.wanted = np.resize(block.wanted, len(directions))
        scored = score(block, query)
        tops = scored.tops + block.offset
        for top, choice in zip(tops, scored.choices, strict=False):
            top += choice.exact
        counts[int(block.y[0])] += (tops >= 0).sum(axis=1)
    return counts
