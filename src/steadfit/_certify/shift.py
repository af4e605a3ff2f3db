"""The most that an attack can move a score, or the gap between two; and each column's part."""

from collections.abc import Iterator
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from steadfit._certify.adversary import Adversary
from steadfit._certify.worst_case import WorstCase, adversary
from steadfit._model.model import Model, per_class
from steadfit._terms.traced import any_traced
from steadfit._terms.trees import trees_among
from steadfit._threat import Threat
from steadfit._types import Floats

if TYPE_CHECKING:
    from steadfit._certify.trees import TreeAdversary


class Shift(NamedTuple):
    size: float
    by_column: dict[str, float]  # largest first


def largest_shift(model: Model, threat: Threat) -> Shift:
    """For any row at all. Infinite for a line that is not clipped, under a share or `any`."""
    adversaries = (adversary(model, threat, direction) for direction in _directions(model))
    strongest = max(adversaries, key=lambda each: each.max_shift)
    return _named(strongest, strongest.max_shift, strongest.parts)


def shift_on_rows(case: WorstCase) -> Shift:
    """The largest on these rows, where sets grow with their cells or inputs interact."""
    if trees_among(case.model.terms):
        return _searched(case)
    interacting = any(len(term.inputs) > 1 for term in case.model.terms[1:])
    if not (case.grows_with_cells or interacting or any_traced(case.model.terms)):
        return largest_shift(case.model, case.threat)
    direction = max(_directions(case.model), key=lambda direction: case.rise(direction).max())
    strongest, row = case.adversary(direction), case.rise(direction).argmax()
    return _named(strongest, case.rise(direction)[row], strongest.parts_of(case.cells[[row]])[0])


def _searched(case: WorstCase) -> Shift:
    """Its parts are those of the strongest attack that was found."""
    size, floor = 0.0, -1.0
    for direction in _directions(case.model):
        attacker = cast("TreeAdversary", case.adversary(direction))
        bound, gain, row = attacker.furthest(case.cells, max(floor, 0.0))
        if gain > floor:
            floor, strongest, parts = gain, attacker, attacker.parts_of(case.cells[[row]])[0]
        size = max(size, bound)
    return _named(strongest, size, parts * size / (parts.sum() or 1))


def _directions(model: Model) -> Iterator[Floats]:
    axes = per_class(np.eye(model.loss.n_scores))
    return (rival - own for own, rival in permutations(axes, 2))


def _named(strongest: Adversary, size: float, parts: Floats) -> Shift:
    inputs = strongest.model.inputs
    ranked = [at for at in np.lexsort((strongest.places, -parts)) if parts[at]]
    return Shift(
        float(size), {inputs[strongest.places[at]].name: float(parts[at]) for at in ranked}
    )
