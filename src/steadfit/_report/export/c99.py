"""A model as the constants of one C file, whose code is in `model.c`."""

import math
import re
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from steadfit._data.columns import Date, Text
from steadfit._data.grammar.codes import code_spellings, code_values, with_narrow_forms
from steadfit._losses.links import Identity, Log, Logit
from steadfit._model.model import Model
from steadfit._model.status import expected
from steadfit._model.task import Chance, Classes, TwoClasses
from steadfit._model.usual import HUGE_SLIP
from steadfit._report.export.labels import check_text, spellings
from steadfit._terms.expr import Dot, Piecewise, Table

LONGEST_STRING = 4095  # that C99 promises to take
MEANS = {Identity: "first", Log: "exp(first)", Logit: "1 / (1 + exp(-first))"}


class Code(str):
    """What is C already."""


def as_c(model: Model, caption: str) -> str:
    (fences, gaps), relation = expected(model), model.usual and model.usual.relation
    names = "inputs", "labels", "lines", "tables", "relation"
    lists: dict[str, list[Any]] = {name: [] for name in names}
    inputs, labels, lines, tables, related = lists.values()
    for place, column in enumerate(model.inputs):
        codes, is_text = model.encoding.codes_of(column), isinstance(column, Text)
        numbers = with_narrow_forms(code_values(codes, isinstance(column, Date)))
        ends = *fences[:, place], *model.threat.limits[:, place]
        coded = _array([*numbers, np.nan]) if numbers and not is_text else 0
        inputs.append([column.name, is_text, gaps[place], *ends, coded])
        if is_text:
            levels = dict.fromkeys(["", " ", *code_spellings(codes)], -1) | spellings(column, codes)
            labels += [[place, level, label] for label, level in levels.items()]
    for expr in (term.expression() for term in model.terms):
        if isinstance(expr, Dot):
            lines += zip(expr.places, expr.fill, *expr.clip, expr.weights, strict=True)
        else:
            tables.append(_table(expr))
    if relation:
        parts = relation.places, relation.centre, relation.scale, relation.weights.T
        related += zip(*parts, strict=True)
    # A hazard does not grow in proportion to the time, so its export gives the hazard ratio.
    is_hazard = model.inference and model.inference.baseline
    return Template(files(__package__).joinpath("model.c").read_text("ascii")).substitute(
        {name: _rows(rows) for name, rows in lists.items()},
        caption=caption,
        n_inputs=len(inputs),
        n_classes=len(model.task.names),
        n_scores=model.loss.n_scores,
        n_sums=len(relation.weights) if relation else 1,
        exposure=int(model.needs_exposure and not is_hazard),
        strict=int(model.encoding.policy.strict),
        intercept=_literal(model.intercept),
        score_limits=", ".join(map(_literal, model.score_limits)),
        classes=_literal(model.task.names or [0]),
        prediction=_prediction(model),
        huge_slip=HUGE_SLIP**-2,
    )


def _prediction(model: Model) -> str:
    """`first` is the first score."""
    if not isinstance(task := model.task, Classes) or isinstance(task, Chance):
        return MEANS[type(model.loss.link)]
    if isinstance(task, TwoClasses):  # a tie is not positive
        return f"first {'>' if task.positive else '>='} {_literal(task.cutoff)}"
    return "class_scores(row, (double[SCORES]){0})"


def _table(table: Table) -> list[Any]:
    axes = [
        [axis.place, size - 1, _array(axis.knots) if isinstance(axis, Piecewise) else 0]
        for axis, size in zip(table.axes, table.entries.shape, strict=False)
    ]
    return [*(*axes, [0, 0, 0])[:2], _array(table.entries.ravel())]


def _rows(rows: Iterable[Any]) -> str:
    return "".join(f"\n    {_literal(row)}," for row in rows)


def _array(values: Any, kind: str = "double") -> Code:
    return Code(f"(const {kind}[]){_literal(values)}")


def _literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        # Users' text stands only in strings, where octal hides quotes, trigraphs and line ends.
        content = check_text(value).encode()
        if len(content) > LONGEST_STRING:
            return _array([Code(f"'\\{byte:o}'") for byte in content + b"\0"], "char")
        escaped = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % ord(found[0]), content)
        return f'"{escaped.decode()}"'
    if isinstance(value, float):
        words = "NAN" if math.isnan(value) else "-" * int(value < 0) + "INFINITY"
        return repr(float(value)) if math.isfinite(value) else words
    if isinstance(value, list | tuple | np.ndarray):
        items = list(map(_literal, value))
        lines = (", ".join(items[at : at + 8]) for at in range(0, len(items), 8))
        return "{" + ",\n        ".join(lines) + "}"
    return str(int(value))
