"""A model as an ONNX graph, in double precision.

Where the library would refuse a cell, that row's prediction or probabilities are NaN.
"""

from collections.abc import Iterator
from itertools import product, zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from steadfit._data.columns import Column, Text
from steadfit._data.grammar.codes import code_values, with_narrow_forms
from steadfit._losses.links import Identity, Link, Log
from steadfit._model.model import Model
from steadfit._model.task import Chance, Classes, TwoClasses
from steadfit._report.export.labels import check_text, spellings
from steadfit._terms.expr import Axis, Dot, Expr, Lookup
from steadfit._types import Floats
from steadfit.exceptions import InputError

# Old enough for most runtimes, and new enough for doubles throughout.
OPSETS = {"": 15, "ai.onnx.ml": 2}
IR_VERSION = 8
MEANS: dict[type[Link], str] = {Identity: "Identity", Log: "Exp"}


class Graph:
    """Collects nodes and constants under names that no input has."""

    def __init__(self) -> None:
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._taken: set[str] = set()

    def input(self, name: str, kind: int, width: int) -> None:
        """Inputs come first, since they alone cannot make way for another name."""
        if not check_text(name):
            raise InputError("ONNX needs a name for every column. Name the blank one and refit.")
        self._taken.add(name)
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width]))

    def output(self, name: str, value: str, kind: int, *widths: int) -> None:
        name = self._unused(name)
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *widths]))

    def constant(self, values: ArrayLike) -> str:
        name = self._unused(f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = self._unused(f"{operator}_{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def as_onnx(model: Model, caption: str) -> bytes:
    graph = Graph()
    _declare_inputs(graph, model)
    scores = graph.constant(model.intercept)
    for term in (term for term in model.terms if len(term.inputs)):
        scores = graph.apply("Add", scores, _value(graph, model, term.expression()))
    if isinstance(model.task, Classes):
        _classify(graph, scores, model.task)
    else:
        flat = graph.apply("Squeeze", _mean(graph, scores, model), graph.constant([1]))
        graph.output("prediction", flat, TensorProto.DOUBLE)
    return helper.make_model(
        helper.make_graph(graph.nodes, "steadfit", graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="steadfit",
        doc_string=caption,
    ).SerializeToString()


def _declare_inputs(graph: Graph, model: Model) -> None:
    widths = {"X": len(model.inputs)}
    if model.encoding.columns:
        widths = {column.name: 1 for column in model.inputs}
    if model.exposure is not None:
        widths.setdefault(model.exposure, 1)
    texts = {column.name for column in model.inputs if isinstance(column, Text)}
    for name, width in widths.items():
        graph.input(name, TensorProto.STRING if name in texts else TensorProto.DOUBLE, width)


def _value(graph: Graph, model: Model, expr: Expr) -> str:
    """Rows × scores. A table's is the sum over the entries around a row, each times its shares."""
    if isinstance(expr, Dot):
        cells, empty = _numbers(graph, model, expr.places.tolist())
        cells = graph.apply("Where", empty, graph.constant(expr.fill), cells)
        cells = _clipped(graph, cells, *expr.clip) if np.isfinite(expr.clip).any() else cells
        return graph.apply("MatMul", cells, graph.constant(expr.weights))
    entries, parts = graph.constant(expr.entries), []
    for corner in product(*(_neighbours(graph, model, axis) for axis in expr.axes)):
        positions, shares = zip(*corner, strict=True)
        part = graph.apply("GatherND", entries, graph.apply("Concat", *positions, axis=1))
        for share in shares:
            part = graph.apply("Mul", part, share)
        parts.append(part)
    return graph.apply("Sum", *parts)


def _neighbours(graph: Graph, model: Model, axis: Axis) -> list[tuple[str, str]]:
    """The entries that each cell lies on or between, and their shares. The last is at -1."""
    whole = graph.constant(1.0)
    if isinstance(axis, Lookup):
        column = model.inputs[axis.place]
        known = spellings(column, model.encoding.codes_of(column))
        position = graph.apply(
            "LabelEncoder",
            column.name,
            domain="ai.onnx.ml",
            keys_strings=list(known),
            values_int64s=list(known.values()),
            default_int64=-1,
        )
        return [(position, whole)]
    last, (cells, empty) = graph.constant(-1), _numbers(graph, model, [axis.place])
    cells, knots = _clipped(graph, cells, *axis.knots[[0, -1]]), graph.constant(axis.knots)
    passed = graph.apply("Cast", graph.apply("GreaterOrEqual", cells, knots), to=TensorProto.INT64)
    above = graph.apply("ReduceSum", passed, graph.constant([1]))
    below = graph.apply("Add", above, last)
    widths = graph.constant(np.append(np.diff(axis.knots), 1))
    run = graph.apply("Sub", cells, graph.apply("Gather", knots, below))
    share = graph.apply("Div", run, graph.apply("Gather", widths, below))
    share = graph.apply("Where", empty, graph.constant(0.0), share)
    below = graph.apply("Where", empty, last, below)
    return [(below, graph.apply("Sub", whole, share)), (above, share)]


def _numbers(graph: Graph, model: Model, places: list[int]) -> tuple[str, str]:
    """These inputs' cells, and which are empty. An infinite one is empty, or else refused."""
    columns = [model.inputs[place] for place in places]
    if model.encoding.columns:
        cells = graph.apply("Concat", *(column.name for column in columns), axis=1)
    else:
        cells = graph.apply("Gather", "X", graph.constant(places), axis=1)
    infinite, empty = graph.apply("IsInf", cells), graph.apply("IsNaN", cells)
    if not model.encoding.policy.strict:
        empty = graph.apply("Or", empty, infinite)
    for codes in _code_rows(model, columns):
        empty = graph.apply("Or", empty, graph.apply("Equal", cells, graph.constant(codes)))
    return graph.apply("Where", infinite, graph.constant(np.nan), cells), empty


def _code_rows(model: Model, columns: list[Column]) -> Iterator[tuple[float, ...]]:
    """Each column's first code for a gap, then its second, and so on. NaN equals no cell."""
    values = (code_values(model.encoding.codes_of(each), each.holds == "date") for each in columns)
    return zip_longest(*map(with_narrow_forms, values), fillvalue=np.nan)


def _clipped(graph: Graph, cells: str, low: Floats, high: Floats) -> str:
    """Max and Min may drop a NaN, which stands for a refusal."""
    for beyond, end in (("Less", graph.constant(low)), ("Greater", graph.constant(high))):
        cells = graph.apply("Where", graph.apply(beyond, cells, end), end, cells)
    return cells


def _mean(graph: Graph, scores: str, model: Model) -> str:
    if np.isfinite(limits := np.array(model.score_limits)).any():
        scores = _clipped(graph, scores, *limits)
    mean = graph.apply(MEANS[type(model.loss.link)], scores)
    if model.exposure is None:
        return mean
    positive = graph.apply("Greater", model.exposure, graph.constant(0.0))
    valid = graph.apply(
        "And", positive, graph.apply("Less", model.exposure, graph.constant(np.inf))
    )
    return graph.apply(
        "Where", valid, graph.apply("Mul", mean, model.exposure), graph.constant(np.nan)
    )


def _classify(graph: Graph, scores: str, task: Classes) -> None:
    if isinstance(task, TwoClasses):
        flat = graph.apply("Squeeze", scores, graph.constant([1]))
        second = graph.apply(
            "Greater" if task.positive else "Less", flat, graph.constant(task.cutoff)
        )
        second = second if task.positive else graph.apply("Not", second)
        chosen = graph.apply("Cast", second, to=TensorProto.INT64)
        scores = graph.apply("Pad", scores, graph.constant([0, 1, 0, 0]))  # the first class's is 0
    else:
        chosen = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    probabilities = graph.apply("Softmax", scores, axis=1)
    if not isinstance(task, Chance):
        labels = graph.apply("Gather", graph.constant(task.labels), chosen)
        graph.output("prediction", labels, graph.constants[-1].data_type)
    else:
        mean = graph.apply("Gather", probabilities, graph.constant(1), axis=1)
        graph.output("prediction", mean, TensorProto.DOUBLE)
    graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(task.labels))
