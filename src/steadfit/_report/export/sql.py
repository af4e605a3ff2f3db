"""A model as one SQL expression over a row of the user's table.

Where the library would refuse a cell, the expression is NULL.
"""

import math
import string
from collections import Counter
from typing import Any

import numpy as np

from steadfit._data.columns import Boolean, Column, Date, Number
from steadfit._data.grammar.booleans import TRUTH
from steadfit._data.policy import ORDINARY, Policy
from steadfit._model.curve import Curve
from steadfit._model.means import predicts_classes, score_limits
from steadfit._model.model import Model
from steadfit._names import listed
from steadfit._report.export.labels import check_text, spellings
from steadfit._types import Floats
from steadfit.exceptions import InputError

# SQLite refuses an expression that is 1,000 deep, and a + b + c is as deep as it is long.
LONGEST_CHAIN = 50
JULIAN_DAY_OF_1970 = 2440587.5
# The casts make SQLite compare as numbers. Text that is no number sorts above them all.
FINITE = "CAST(-1.797e308 AS DOUBLE PRECISION) AND CAST(1.797e308 AS DOUBLE PRECISION)"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def as_sql(model: Model, caption: str, class_index: int | None) -> str:
    """The prediction, or the probability of the class at `class_index`."""
    names = [column.name for column in model.inputs]
    _check_names(list(dict.fromkeys(names if model.exposure is None else [*names, model.exposure])))
    scores = [_score(model, at) for at in range(model.loss.n_scores)]
    if model.classes is not None and class_index is None and not predicts_classes(model):
        class_index = 1
    if model.classes is None:
        expression = _mean(model, _limited(scores[0], *score_limits(model)))
    else:
        scores = ["0.0", *scores] if len(scores) == 1 else scores
        names, labels = [f"score_{at}" for at in range(len(scores))], model.classes.tolist()
        if class_index is not None:
            result = _probability(names, names[class_index])
        else:
            result = _likeliest(names, labels) if len(labels) > 2 else _decided(model, labels)
        named = ",\n".join(f"{score} AS {name}" for score, name in zip(scores, names, strict=True))
        expression = f"(SELECT {result}\nFROM (SELECT\n{named}\n) AS scores)"
    return f"/* {caption} */\n{expression}\n"


def _limited(score: str, low: float, high: float) -> str:
    ends = [
        f"WHEN score {beyond} {_literal(end)} THEN {_literal(end)}"
        for beyond, end in (("<", low), (">", high))
        if math.isfinite(end)
    ]
    if not ends:
        return score
    return f"((SELECT {_case([*ends, 'ELSE score'])}\nFROM (SELECT\n{score} AS score\n) AS scores))"


def _mean(model: Model, score: str) -> str:
    mean = f"EXP{score}" if model.loss.link_name == "log" else score
    if model.exposure is None:
        return mean
    value, guards = _reading(Number(model.exposure), np.nan, ORDINARY)
    return f"({_case([*guards, f'WHEN {value} > 0 THEN {value}'])} * {mean})"


def _decided(model: Model, labels: list[Any]) -> str:
    """Of two classes. A tie is not positive."""
    tests = zip(("<=", ">") if model.positive else ("<", ">="), labels, strict=True)
    cutoff = _literal(model.cutoff)
    return _case([f"WHEN score_1 {test} {cutoff} THEN {_literal(label)}" for test, label in tests])


def _likeliest(scores: list[str], classes: list[Any]) -> str:
    """The first class whose score is the highest."""
    branches = []
    for score, label in zip(scores, classes, strict=True):
        leads = _chain([f"{score} >= {rival}" for rival in scores if rival != score], " AND ")
        branches.append(f"WHEN {leads} THEN {_literal(label)}")
    return _case(branches)


def _probability(scores: list[str], own: str) -> str:
    return f"1.0 / {_chain([f'EXP({score} - {own})' for score in scores], ' + ')}"


def _score(model: Model, at: int) -> str:
    summands, inputs, lines = [_literal(model.intercept[at])], model.inputs, model.lines
    for place, weight, fill, *ends in zip(
        lines.places, lines.weights[at], lines.fill, lines.low, lines.high, strict=True
    ):
        if weight and isinstance(column := inputs[place], Boolean):
            summands.append(f"{_literal(weight)} * {_answer(column, fill, ends)}")
        elif weight:
            value = _quantity(column, fill, ends, model.encoding.policy)
            summands.append(f"{_literal(weight)} * {value}")
    for term in model.terms[1:]:
        if term.weights[at].any() and isinstance(term, Curve):
            summands.append(_curve(inputs[term.places[0]], term, at, model.encoding.policy))
        elif term.weights[at].any():
            summands.append(_levels(inputs[term.places[0]], term.weights[at]))
    return _chain(summands, "\n+ ")


def _quantity(column: Column, fill: float, ends: list[float], policy: Policy) -> str:
    """A number, or a date as days: filled if it is empty, and clipped."""
    value, branches = _reading(column, np.clip(fill, ends[0], ends[1]), policy)
    for beyond, end in zip("<>", ends, strict=True):
        if math.isfinite(end):
            branches.append(f"WHEN {value} {beyond} {_literal(end)} THEN {_literal(end)}")
    return _case([*branches, f"ELSE {value}"])


def _curve(column: Column, curve: Curve, at: int, policy: Policy) -> str:
    value, branches = _reading(column, curve.missing[at], policy)
    knots, values = list(map(_literal, curve.knots)), list(map(_literal, curve.values[at]))
    branches.append(f"WHEN {value} <= {knots[0]} THEN {values[0]}")
    for piece, slope in enumerate(curve.slopes[at]):
        line = f"{values[piece]} + {_literal(slope)} * ({value} - ({knots[piece]}))"
        branches.append(f"WHEN {value} < {knots[piece + 1]} THEN {line}")
    return _case([*branches, f"WHEN {value} >= {knots[-1]} THEN {values[-1]}"])


def _reading(column: Column, if_empty: float, policy: Policy) -> tuple[str, list[str]]:
    """A cell's value, and the branches for a cell that is empty or cannot be read."""
    cell = _identifier(column.name)
    if isinstance(column, Date):
        value, day = (
            f"JULIANDAY(TRIM({cell})) - {JULIAN_DAY_OF_1970}",
            f"SUBSTR(TRIM({cell}), 1, 10)",
        )
        # SQLite would also take a bare number, 30 February, the year 0 and the hour 24.
        unreadable = (
            f"{day} <> COALESCE(DATE(JULIANDAY({day})), '') OR {day} < '0001' "
            f"OR TRIM({cell}) LIKE '___________24:%'"
        )
    else:
        value, unreadable = f"CAST({cell} AS DOUBLE PRECISION)", f"{cell} NOT BETWEEN {FINITE}"
    empty = "= ''" if policy.strict else "IN ('', 'Inf', '-Inf')"
    return value, [
        f"WHEN {_as_text(cell)} {empty} THEN {_literal(if_empty)}",
        f"WHEN {unreadable} THEN NULL",
    ]


def _answer(column: Column, fill: float, ends: list[float]) -> str:
    """Yes as 1 and no as 0."""
    text = f"LOWER({_as_text(_identifier(column.name))})"
    branches = [f"WHEN {text} = '' THEN {_literal(np.clip(fill, ends[0], ends[1]))}"]
    for truth in (True, False):
        words = ", ".join(_literal(word) for word, answer in TRUTH.items() if answer == truth)
        value = np.clip(float(truth), ends[0], ends[1])
        branches.append(f"WHEN {text} IN ({words}) THEN {_literal(value)}")
    return _case(branches)


def _levels(column: Column, weights: Floats) -> str:
    name, rows = column.name, spellings(column)
    text = _as_text(_identifier(name))
    lowered = {label.translate(ASCII_LOWER): row for label, row in rows.items()}
    # Case is ignored, unless it is all that tells two categories apart.
    if all(lowered[label.translate(ASCII_LOWER)] == row for label, row in rows.items()):
        text, rows, name = f"LOWER({text})", lowered, name.translate(ASCII_LOWER)
    results = {label: _literal(weights[row]) for label, row in rows.items()}
    # SQLite reads the name of an absent column as a string. That is no unknown category.
    if name.strip(" "):
        results.setdefault(name.strip(" "), "NULL")
    branches = [f"WHEN {_literal(label)} THEN {result}" for label, result in results.items()]
    return _case([*branches, f"ELSE {_literal(weights[-1])}"], f" {text}")


def _check_names(names: list[str]) -> None:
    counts = Counter(name.translate(ASCII_LOWER) for name in names)
    if alike := [name for name in names if counts[name.translate(ASCII_LOWER)] > 1]:
        raise InputError(
            f"SQLite cannot tell the columns {listed(alike)} apart. Rename one and fit again."
        )


def _chain(operands: list[str], operator: str) -> str:
    """The operands joined by an associative operator, in brackets that keep the tree shallow."""
    groups = [
        f"({operator.join(operands[start : start + LONGEST_CHAIN])})"
        for start in range(0, len(operands), LONGEST_CHAIN)
    ]
    return groups[0] if len(groups) == 1 else _chain(groups, operator)


def _case(branches: list[str], subject: str = "") -> str:
    return "\n    ".join([f"CASE{subject}", *branches]) + "\n  END"


def _as_text(cell: str) -> str:
    return f"COALESCE(TRIM(CAST({cell} AS TEXT)), '')"


def _identifier(name: str) -> str:
    return '"' + check_text(name).replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + check_text(value).replace("'", "''") + "'"
    if isinstance(value, int):  # or a bool
        return str(value).upper()
    return "NULL" if math.isnan(value) else repr(float(value))
