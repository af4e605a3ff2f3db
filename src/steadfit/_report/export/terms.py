"""A model as a table, with a row for each slope, knot and level."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from steadfit._data.columns import Text
from steadfit._model.model import Model
from steadfit._model.reasons import facing, free_name, term_name
from steadfit._model.task import TwoClasses
from steadfit._terms.expr import Axis, Dot, Piecewise
from steadfit._types import Floats

COLUMNS = "term kind class knot level knot_2 level_2 value low high if_empty".split()  # noqa: SIM905


def as_table(model: Model, caption: str) -> pa.Table:
    task, direction = model.task, facing(model)
    names = [str(task.pos_label)] if isinstance(task, TwoClasses) else task.names or [""]
    mixtures = np.eye(len(names)) if direction is None else [direction]
    rows = [
        {"class": name, **row}
        for name, mixture in zip(names, mixtures, strict=True)
        for row in _rows(model, mixture)
    ]
    if model.privacy:
        rows.append({"term": caption, "kind": "note"})
    return pa.table({name: [row.get(name) for row in rows] for name in COLUMNS})


def _rows(model: Model, mixture: Floats) -> Iterator[dict[str, Any]]:
    def row(term: str, kind: str, *numbers: float) -> dict[str, Any]:
        named = zip(("value", "low", "high", "if_empty"), numbers, strict=False)
        return {"term": term, "kind": kind} | {name: x for name, x in named if np.isfinite(x)}

    yield row("intercept", "intercept", float(model.intercept @ mixture), *model.score_limits)
    for term in model.terms:
        if isinstance(expr := term.expression(), Dot):
            numbers = expr.weights @ mixture, *expr.clip, expr.fill
            for place, *own in zip(expr.places, *numbers, strict=True):
                yield row(term_name(model, [place]), "slope", *own)
            continue
        axes = (_entries(model, axis, "_2" * at) for at, axis in enumerate(expr.axes))
        for where, value in zip(product(*axes), (expr.entries @ mixture).flat, strict=True):
            yield row(term_name(model, term.inputs), term.kind, value) | dict(where)


def _entries(model: Model, axis: Axis, suffix: str) -> list[tuple[str, Any]]:
    if isinstance(axis, Piecewise):
        return [*((f"knot{suffix}", knot) for knot in axis.knots), (f"level{suffix}", "(empty)")]
    column = model.inputs[axis.place]
    assert isinstance(column, Text)
    levels = [label or free_name("(empty)", column.categories) for label in column.categories]
    return [(f"level{suffix}", label) for label in (*levels, free_name("(unknown)", levels))]
