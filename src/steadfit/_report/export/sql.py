"""A model as one SQL expression over a row of the user's table.

Where the library would refuse a cell, the expression is NULL. It is the same text for SQLite,
DuckDB and PostgreSQL, and the last aborts a query in which any arithmetic overflows or underflows.
"""

import math
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from steadfit._data.columns import Boolean, Column, Date, Number, Text
from steadfit._data.encoding import Encoding
from steadfit._data.grammar.booleans import TRUTH
from steadfit._data.grammar.codes import Codes, code_spellings, code_values, with_narrow_forms
from steadfit._losses.links import Identity, Link, Log
from steadfit._model.model import Model
from steadfit._model.task import Chance, Classes, TwoClasses
from steadfit._names import listed
from steadfit._report.export.labels import check_text, decimal_spellings, spellings
from steadfit._report.export.sql_dates import days_since_1970
from steadfit._terms.expr import Axis, Dot, Expr, Lookup
from steadfit._types import Floats
from steadfit.exceptions import InputError

# SQLite refuses an expression that is 1,000 deep, and a + b + c is as deep as it is long.
LONGEST_CHAIN = 50
LARGEST = 1.797e308
TINY = 1e-280  # a smaller cell, times a weight, may underflow
LEAST_POWER, GREATEST_POWER = -745.0, 709.78  # for EXP
INFINITY = "CAST('Infinity' AS DOUBLE PRECISION)"  # which is 0 in SQLite
NANS, INFINITIES = ["nan", "-nan"], ["inf", "-inf", "infinity", "-infinity"]
# DuckDB would take a column of such a name for the alias.
SCORE, WRITTEN, DAYS = "steadfit_score", "steadfit_text", "steadfit_days"
ROW_NUMBERS = "oid", "rowid", "_rowid_"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def as_sql(model: Model, caption: str, class_index: int | None) -> str:
    """The prediction, or the probability of the class at `class_index`."""
    names = [column.name for column in model.inputs]
    _check_names(list(dict.fromkeys(names if model.exposure is None else [*names, model.exposure])))
    scores = [_score(model, at) for at in range(model.loss.n_scores)]
    if class_index is None and isinstance(model.task, Chance):
        class_index = 1
    if not isinstance(model.task, Classes):
        expression = _mean(model, scores[0])
    else:
        scores = [_double(0.0), *scores] if len(scores) == 1 else scores
        names, labels = [f"{SCORE}_{at}" for at in range(len(scores))], model.task.labels.tolist()
        if class_index is not None:
            result = _probability(names, names[class_index])
        else:
            result = (
                _decided(model.task, labels)
                if isinstance(model.task, TwoClasses)
                else _likeliest(names, labels)
            )
        named = ",\n".join(f"{score} AS {name}" for score, name in zip(scores, names, strict=True))
        expression = _given(result, named)
    return f"/* {caption} */\n{expression}\n"


def _mean(model: Model, score: str) -> str:
    if clips := _clipped(SCORE, model.score_limits):
        score = _of_score([*clips, f"ELSE {SCORE}"], score)
    if model.exposure is not None:
        value, guards = _reading(Number(model.exposure), "NULL", model.encoding)
        score += f" + {_case([*guards, f'WHEN {value} > 0 THEN LN({value})'])}"
    means: dict[type[Link], Callable[[str], str]] = {Identity: str, Log: _exponential}
    return means[type(model.loss.link)](score)


def _exponential(score: str) -> str:
    branches = [
        f"WHEN {SCORE} < {LEAST_POWER} THEN 0",
        f"WHEN {SCORE} > {GREATEST_POWER} AND {INFINITY} > 0 THEN {INFINITY}",
    ]
    return _of_score([*branches, f"ELSE EXP({SCORE})"], score)


def _of_score(branches: list[str], score: str) -> str:
    return _given(_case(branches), f"{score} AS {SCORE}")


def _given(result: str, named: str) -> str:
    """Without the LIMIT, PostgreSQL would compute what is `named` anew for each use of it."""
    return f"(SELECT {result}\nFROM (SELECT\n{named}\nLIMIT 1) AS given)"


def _clipped(value: str, ends: Sequence[float]) -> list[str]:
    return [
        f"WHEN {value} {beyond} {_literal(end)} THEN {_literal(end)}"
        for beyond, end in zip("<>", ends, strict=True)
        if math.isfinite(end)
    ]


def _decided(task: TwoClasses, labels: list[Any]) -> str:
    """Of two classes. A tie is not positive."""
    tests = zip(("<=", ">") if task.positive else ("<", ">="), labels, strict=True)
    cutoff = _literal(task.cutoff)
    return _case([f"WHEN {SCORE}_1 {test} {cutoff} THEN {_class(label)}" for test, label in tests])


def _likeliest(scores: list[str], classes: list[Any]) -> str:
    """The first class whose score is the highest."""
    branches = []
    for score, label in zip(scores, classes, strict=True):
        leads = _chain([f"{score} >= {rival}" for rival in scores if rival != score], " AND ")
        branches.append(f"WHEN {leads} THEN {_class(label)}")
    return _case(branches)


def _class(label: Any) -> str:
    return _double(label) if isinstance(label, float) else _literal(label)


def _probability(scores: list[str], own: str) -> str:
    gaps = [f"{score} - {own}" for score in scores if score != own]
    odds = [
        _case([f"WHEN {gap} < -690 THEN 0", f"WHEN {gap} > 690 THEN 1e300", f"ELSE EXP({gap})"])
        for gap in gaps
    ]
    return f"1 / {_chain(['1', *odds], ' + ')}"


def _score(model: Model, at: int) -> str:
    parts = [part for term in model.terms for part in _summands(term.expression(), at, model)]
    return _chain([_double(model.intercept[at]), *parts], "\n+ ")


def _summands(expr: Expr, at: int, model: Model) -> Iterator[str]:
    """Of the score `at`. A column that adds nothing to it is not read."""
    if not isinstance(expr, Dot):
        if expr.entries[..., at].any():
            yield _table(expr.axes, expr.entries[..., at], model.encoding)
        return
    inputs = model.inputs
    for place, weight, fill, *ends in zip(
        expr.places, expr.weights[:, at], expr.fill, *expr.clip, strict=True
    ):
        if weight:
            # So that neither a score overflows, nor the gap between two.
            largest = LARGEST / max(2 * (len(inputs) + 1) * abs(weight), 1)
            number = _number(inputs[place], fill, ends, largest, model.encoding)
            yield f"{_literal(weight)} * {number}"


def _number(
    column: Column, fill: float, ends: list[float], largest: float, encoding: Encoding
) -> str:
    """A number, a yes or no, or a date as days: filled if it is empty, and clipped."""
    no, yes, empty = map(_literal, np.clip([0, 1, fill], ends[0], ends[1]))
    if isinstance(column, Boolean):
        return _answer(column, [no, yes, empty], encoding)
    value, branches = _reading(column, empty, encoding)
    branches += [*_clipped(value, ends), f"WHEN ABS({value}) < {TINY} THEN 0"]
    return _of_cell(column, [*branches, f"WHEN ABS({value}) <= {largest:.3e} THEN {value}"])


def _table(axes: Sequence[Axis], entries: Floats, encoding: Encoding) -> str:
    """A choice along the first axis, between tables over the others."""
    if not axes:
        return _literal(entries)
    axis, *others = axes
    column = encoding.inputs[axis.place]
    if isinstance(axis, Lookup):
        return _category(column, [_table(others, each, encoding) for each in entries], encoding)
    if isinstance(column, Boolean):
        no, yes = np.apply_along_axis(partial(np.interp, [0, 1], axis.knots), 0, entries[:-1])
        results = [_table(others, each, encoding) for each in (no, yes, entries[-1])]
        return _answer(column, results, encoding)
    values = [_table(others, each, encoding) for each in entries]
    value, branches = _reading(column, values[-1], encoding)
    knots = list(map(_literal, axis.knots))
    branches.append(f"WHEN {value} <= {knots[0]} THEN {values[0]}")
    for piece, width in enumerate(np.diff(axis.knots)):
        if not axis.knots[piece]:
            branches.append(f"WHEN {value} < {TINY} THEN {values[piece]}")
        slope = _table(others, (entries[piece + 1] - entries[piece]) / width, encoding)
        line = f"{values[piece]} + {slope} * ({value} - ({knots[piece]}))"
        branches.append(f"WHEN {value} < {knots[piece + 1]} THEN {line}")
    return _of_cell(column, [*branches, f"WHEN {value} >= {knots[-1]} THEN {values[-2]}"])


def _reading(column: Column, gap: str, encoding: Encoding) -> tuple[str, list[str]]:
    """A cell's value, and the branches for a cell that is empty or cannot be read."""
    codes, is_date = encoding.codes_of(column), isinstance(column, Date)
    cell = _identifier(column.name)
    if is_date:
        value, branches = DAYS, [f"WHEN LOWER({WRITTEN}) IN {_gaps([''], codes)} THEN {gap}"]
    else:
        empty = _gaps(["", *NANS, *([] if encoding.policy.strict else INFINITIES)], codes)
        # The casts make SQLite compare as numbers. Text that is no number sorts above them all.
        value = f"CAST({cell} AS DOUBLE PRECISION)"
        branches = [
            f"WHEN LOWER({_as_text(column)}) IN {empty} THEN {gap}",
            f"WHEN {cell} NOT BETWEEN {_double(-LARGEST)} AND {_double(LARGEST)} THEN NULL",
        ]
    if numbers := list(filter(math.isfinite, with_narrow_forms(code_values(codes, is_date)))):
        branches.append(f"WHEN {value} IN ({', '.join(map(_literal, numbers))}) THEN {gap}")
    return value, branches


def _gaps(texts: list[str], codes: Codes) -> str:
    """These texts and the codes, as LOWER leaves them in any database."""
    forms = ((code.lower(), code.translate(ASCII_LOWER)) for code in codes)
    return _listed(list(dict.fromkeys([*texts, *(text for both in forms for text in both)])))


def _of_cell(column: Column, branches: list[str]) -> str:
    """Branches that go on from those of `_reading`."""
    if not isinstance(column, Date):
        return _case(branches)
    text = _as_text(column)
    return _given(_case(branches), f"{text} AS {WRITTEN}, {days_since_1970(text)} AS {DAYS}")


def _answer(column: Column, results: list[str], encoding: Encoding) -> str:
    """`results` are for a no, a yes and an empty cell."""
    text = f"LOWER({_as_text(column)})"
    empty = _gaps(["", *NANS], tuple(code_spellings(encoding.codes_of(column))))
    branches = [f"WHEN {text} IN {empty} THEN {results[2]}"]
    for truth in (True, False):
        words = _listed([word for word, answer in TRUTH.items() if answer == truth])
        value = results[truth]
        branches.append(f"WHEN {text} IN {words} OR RTRIM({text}, '0') = '{truth:d}.' THEN {value}")
    return _case(branches)


def _category(column: Column, results: list[str], encoding: Encoding) -> str:
    """Databases differ on the lower case of letters beyond A to Z, so that is tried last."""
    assert isinstance(column, Text)
    text = _as_text(column)
    written = spellings(column, encoding.codes_of(column))
    exact = {label.strip(" "): results[at] for label, at in written.items()}
    decimals = {label: results[at] for label, at in decimal_spellings(column).items()}
    if decimals:  # a column of doubles has NaN for an empty cell
        exact = dict.fromkeys([*NANS, "NaN"], exact.get("", results[-1])) | exact
    lowered = {label.translate(ASCII_LOWER): result for label, result in exact.items()}
    # Case is ignored, unless it is all that tells two categories apart.
    if any(lowered[label.translate(ASCII_LOWER)] != result for label, result in exact.items()):
        lowered = {}
    # SQLite reads the name of an absent column as a string. That is no unknown category.
    if (name := column.name.strip(" ")) and name.translate(ASCII_LOWER) not in lowered:
        exact.setdefault(name, "NULL")
    found = results[-1]
    for subject, known in (
        (f"LOWER({text})", lowered),
        (f"RTRIM({text}, '0')", decimals),
        (text, exact),
    ):
        branches = [f"WHEN {_literal(label)} THEN {result}" for label, result in known.items()]
        found = _case([*branches, f"ELSE {found}"], f" {subject}") if known else found
    return found


def _check_names(names: list[str]) -> None:
    counts = Counter(name.translate(ASCII_LOWER) for name in names)
    if alike := [name for name in names if counts[name.translate(ASCII_LOWER)] > 1]:
        raise InputError(
            f"SQLite cannot tell the columns {listed(alike)} apart. Rename one and fit again."
        )
    if taken := [name for name in names if name.translate(ASCII_LOWER) in ROW_NUMBERS]:
        raise InputError(
            f"In a table that lacks the column {listed(taken)}, a database would silently read the "
            "row's number instead. Rename the column and fit again."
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


def _as_text(column: Column) -> str:
    return f"COALESCE(TRIM(CAST({_identifier(column.name)} AS TEXT), ' '), '')"


def _listed(texts: list[str]) -> str:
    return f"({', '.join(map(_literal, texts))})"


def _double(value: float) -> str:
    return f"CAST({_literal(value)} AS DOUBLE PRECISION)"


def _identifier(name: str) -> str:
    return '"' + check_text(name).replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + check_text(value).replace("'", "''") + "'"
    if isinstance(value, int):  # or a bool
        return str(value).upper()
    if math.isnan(value):
        return "NULL"
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"  # which DuckDB takes for no DECIMAL
