"""The guarantees in plain sentences, the same wherever they are shown."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steadfit._certify.shift import largest_shift
from steadfit._data.columns import Column, Date, Number, Text
from steadfit._data.remarks import are_numbers
from steadfit._model.model import Model
from steadfit._names import listed, printable
from steadfit._numbers import rounded
from steadfit._terms import Effect, Pair
from steadfit._terms.traced import any_traced
from steadfit._terms.trees import trees_among
from steadfit._threat import LinfNorm, Threat
from steadfit._threat.tolerance import Tolerance
from steadfit.privacy.balance import protected_unit

MOST_NAMED = 10


class Words(NamedTuple):
    """How a page speaks of its threat: an instrument has no attacker."""

    is_tolerance: bool = False
    threat: str = "threat"
    attack: str = "attack"
    under: str = "under attack"


def words_for(model: Model, threat: Threat) -> Words:
    """Tolerances are stated for numbers, hold each on its own, and favour neither side."""
    two_sided = threat.is_symmetric and isinstance(threat.norm, LinfNorm)
    numbers = threat.moves.any() and model.encoding.continuous[threat.moves].all()
    bounded = threat.tolerated is not None or not threat.is_any.any()
    if two_sided and numbers and bounded and not threat.chosen:
        return Words(True, "tolerances", "input error", "at worst")
    return Words()


def label_of(model: Model, name: str) -> str:
    """What the schema calls a column."""
    return getattr(model.captions.get(name), "label", None) or name


def effect_label(model: Model, effect: Effect) -> str:
    """Its name under its input's label."""
    if isinstance(effect.term, Pair):
        return pair_label(model, effect.term)
    name = model.inputs[effect.place].name
    return label_of(model, name) + effect.name.removeprefix(name)


def pair_label(model: Model, pair: Pair) -> str:
    return " × ".join(label_of(model, model.inputs[place].name) for place in pair.inputs)


def units_of(model: Model, name: str | None) -> str:
    return getattr(model.captions.get(name or ""), "units", None) or ""


def for_positive(model: Model) -> Model:
    """The model as people are shown it: of two classes, its score speaks for the positive one."""
    if (task := model.task.facing_positive()) is model.task:
        return model
    toward = model.threat.toward
    return replace(
        model,
        task=task,
        threat=replace(model.threat, toward=None if toward is None else -toward),
        terms=tuple(replace(term, weights=0.0 - term.weights) for term in model.terms),
        intercept=0.0 - model.intercept,
        directions={at: -direction for at, direction in model.directions.items()},
    )


def with_units(text: str, units: str) -> str:
    return f"{text} ({units})" if units else text


def shortened(name: str, longest: int) -> str:
    """`name` made printable, and cut in the middle: long names tend to differ at their ends."""
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def kind_of(model: Model, threat: Threat) -> str:
    """Such as "Private, robust classification"."""
    if trees_among(model.terms):
        return f"Trees for {model.loss.title}"
    traits = [] if model.privacy is None else ["private"]
    if threat.moves.any() and model.threat.moves.any():
        traits.append("robust")
    bends = model.curves or model.pairs or any_traced(model.terms)
    lead = ", ".join(traits) or ("additive" if bends else "linear")
    return "Private GLM" if model.inference else f"{lead.capitalize()} {model.loss.title}"


def describe_directions(model: Model) -> str:
    """A sentence on the columns that are held to a direction."""
    model, clauses = for_positive(model), []
    for sign, verb in (1, "falls"), (-1, "rises"):
        held = sorted(at for at, direction in model.directions.items() if direction == sign)
        if names := [printable(label_of(model, model.inputs[at].name)) for at in held]:
            either = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            clauses.append(f"never {verb} as {either} rises")
    subject = f"probability of {model.task.names[1]!r}" if model.task.names else "prediction"
    return f"The {subject} {', and '.join(clauses)}."


def amount(tolerance: Tolerance) -> str:
    """The words for a tolerance. A plain radius is rounded so as not to claim more."""
    if tolerance.is_radius:
        return rounded(tolerance.floor, up=False)
    return str(tolerance).removeprefix("0 or ")


def describe_threat(model: Model, threat: Threat) -> str:
    """How far the inputs may be off, and what a radius for all columns has passed over."""
    moves = list(zip(model.inputs, threat.moves, strict=True))
    numbers = [moved for column, moved in moves if isinstance(column, Number)]
    passed = [
        label_of(model, column.name)
        for column, moved in moves
        if not moved and (isinstance(column, Date) or _has_numbers_as_levels(column))
    ]
    exact = f" Taken as exact: {listed(passed)}." if passed and numbers and all(numbers) else ""
    return _extent(model, threat) + _aim(model, threat) + exact


def _aim(model: Model, threat: Threat) -> str:
    if (name := model.task.aim_name(threat.toward)) is None:
        return ""
    wanted = f"the class {name!r}" if model.task.names else f"a {name} prediction"
    spared = (
        "no row that belongs to it"
        if model.loss.n_scores > 1
        else "nothing that works against that"
    )
    return f" The attacker wants {wanted}, and changes {spared}."


def _has_numbers_as_levels(column: Column) -> bool:
    return isinstance(column, Text) and are_numbers(column.categories)


def _extent(model: Model, threat: Threat) -> str:
    moves, encoding = threat.moves, model.encoding
    moved = np.flatnonzero(moves).tolist()
    if not moved:
        return "none; every input is taken as exact."
    free = threat.free or threat
    stated = np.vstack([threat.share, threat.floor, threat.blank, free.share, free.floor])[:, moved]
    alike = len(moved) > 1 and (stated == stated[:, :1]).all()
    if alike and np.array_equal(moves, encoding.continuous):
        extent = f"every numeric column may be {' '.join(_error(threat.tolerance(moved[0]), ''))}"
    elif len(moved) > MOST_NAMED:
        extent = f"each of {len(moved):,} columns may be off by its radius{_failures(threat)}"
    else:
        extent = _by_name(model, {at: threat.tolerance(at) for at in moved})
    if np.isfinite(threat.limits[:, moved]).any():
        extent += ", within the limits of each" if len(moved) > 1 else ", within its limits"
    if len(moved) == 1:
        return f"{extent}."
    if threat.free:
        return (
            f"{extent}; all may be off at once, but only {threat.budget} may fail in any one row."
        )
    if threat.budget:
        return f"{extent}, but only {threat.budget} of them in any one row."
    if isinstance(threat.norm, LinfNorm):
        return f"{extent}, all at once (linf)."
    norm = threat.norm.name if threat.matrix is None else "the given Mahalanobis"
    return f"{extent}, as long as the errors, in radii, have {norm} norm at most 1."


def _by_name(model: Model, stated: dict[int, Tolerance]) -> str:
    """A failure that all columns share is said once."""
    failure, *others = {each.failure for each in stated.values()}
    shared = not others and all(
        each.always and not each.amount.is_exact for each in stated.values()
    )
    clauses: dict[str, list[tuple[str, str]]] = {}
    for at, tolerance in stated.items():
        name = model.inputs[at].name
        units = "days" if isinstance(model.inputs[at], Date) else units_of(model, name)
        how, size = _error(tolerance.amount if shared else tolerance, units)
        clauses.setdefault(how, []).append((label_of(model, name), size))
    named = "; ".join(_clause(*each) for each in clauses.items())
    return f"{named}, or fail and be {' '.join(_error(failure, ''))}" if shared else named


def _failures(threat: Threat) -> str:
    kinds = {"left empty": threat.blank, "anything at all": threat.is_any}
    counts = [f"{at.sum():,} may be {how}" for how, at in kinds.items() if at.any()]
    return f" ({' and '.join(counts)})" if counts else ""


def _error(tolerance: Tolerance, units: str) -> tuple[str, ...]:
    """Such as "too high", and "by 20%"."""
    if tolerance.is_any or tolerance.blank:
        how, failure = ("anything", "at all") if tolerance.is_any else ("left", "empty")
        if tolerance.amount.is_exact:
            return how, failure
        off, size = _error(tolerance.amount, units)
        return off, f"{size} or fail and be {how} {failure}"
    size = amount(tolerance._replace(side=0))
    units = "day" if (size, units) == ("1", "days") else units
    size = f"{size} {units}" if units and tolerance.floor else size
    return {0: "off", 1: "too high", -1: "too low"}[tolerance.side], f"by {size}"


def _clause(how: str, sizes: list[tuple[str, str]]) -> str:
    (name, size), *others = sizes
    if others and all(each == size for _, each in others):
        *first, last = (name for name, _ in sizes)
        return f"{', '.join(first)} and {last} may be {how} {size}"
    return f"{name} may be {how} {size}" + "".join(f", {name} {size}" for name, size in others)


def moved_by(model: Model, shift: float) -> str:
    """The end of a sentence that starts "No attack moves"."""
    return model.task.moved(model.loss.link, shift, units_of(model, model.target))


def robustness_guarantee(model: Model, threat: Threat) -> str:
    if math.isinf(shift := largest_shift(model, threat).size):
        if trees_among(model.terms):
            return "Nothing is proved: trees are searched row by row."
        return (
            "No error or attack within the threat moves a row's prediction out of its bounds. "
            "They are exact, and widen with the row's values."
        )
    return f"No error or attack within the threat moves {moved_by(model, shift)}."


def privacy_guarantee(model: Model) -> str:
    record, facts = model.privacy, model.disclosure
    assert record is not None
    assert facts is not None
    return (
        f"The model is differentially private for {protected_unit(facts.unit)}, with epsilon "
        f"{rounded(record.epsilon, up=True)} and delta {rounded(record.delta, up=True)}."
    )
