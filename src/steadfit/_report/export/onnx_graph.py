"""A model as an ONNX graph, in double precision.

Where the library would refuse a cell, that row's prediction or probabilities are NaN.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from steadfit._data.columns import Column, Text
from steadfit._data.grammar.codes import Codes, code_values, with_narrow_forms
from steadfit._model.model import Model
from steadfit._model.task import Chance, Classes, TwoClasses
from steadfit._report.export.labels import check_text, spellings
from steadfit._terms import Curve, Levels, Lines, Term
from steadfit._types import Floats
from steadfit.exceptions import InputError

# Old enough for most runtimes, and new enough for doubles throughout.
OPSETS = {"": 15, "ai.onnx.ml": 2}
IR_VERSION = 8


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
        scores = graph.apply("Add", scores, _term(graph, model, term))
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


def _term(graph: Graph, model: Model, term: Term) -> str:
    columns = [model.inputs[place] for place in term.inputs]
    if isinstance(term, Levels):
        return _levels(graph, columns[0], term, model.encoding.codes_of(columns[0]))
    if model.encoding.columns:
        cells = graph.apply("Concat", *(column.name for column in columns), axis=1)
    else:
        cells = graph.apply("Gather", "X", graph.constant(term.inputs), axis=1)
    # An infinite cell is refused, or else it is empty.
    infinite, refusal = graph.apply("IsInf", cells), graph.constant(np.nan)
    empty = graph.apply("IsNaN", cells)
    if not model.encoding.policy.strict:
        empty = graph.apply("Or", empty, infinite)
    for codes in _code_rows(model, columns):
        empty = graph.apply("Or", empty, graph.apply("Equal", cells, graph.constant(codes)))
    cells = graph.apply("Where", infinite, refusal, cells)
    if isinstance(term, Curve):
        starts = term.knots[: max(len(term.knots) - 1, 1)]
        ramps = _clipped(graph, cells, starts, term.knots[-len(starts) :])
        ramps = graph.apply("Sub", ramps, graph.constant(starts))
        slopes = term.coefficients if term.coefficients.size else 0 * term.values
        climbed = graph.apply("MatMul", ramps, graph.constant(slopes.T))
        value = graph.apply("Add", climbed, graph.constant(term.values[:, 0]))
        return graph.apply("Where", empty, graph.constant(term.missing), value)
    assert isinstance(term, Lines)
    cells = graph.apply("Where", empty, graph.constant(term.fill), cells)
    cells = _clipped(graph, cells, *term.clip) if term.clips else cells
    return graph.apply("MatMul", cells, graph.constant(term.weights.T))


def _code_rows(model: Model, columns: list[Column]) -> Iterator[tuple[float, ...]]:
    """Each column's first code for a gap, then its second, and so on. NaN equals no cell."""
    values = (code_values(model.encoding.codes_of(each), each.holds == "date") for each in columns)
    return zip_longest(*map(with_narrow_forms, values), fillvalue=np.nan)


def _clipped(graph: Graph, cells: str, low: Floats, high: Floats) -> str:
    """Max and Min may drop a NaN, which stands for a refusal."""
    for beyond, end in (("Less", graph.constant(low)), ("Greater", graph.constant(high))):
        cells = graph.apply("Where", graph.apply(beyond, cells, end), end, cells)
    return cells


def _levels(graph: Graph, column: Column, term: Levels, codes: Codes) -> str:
    positions = spellings(column, codes)
    rows = graph.apply(
        "LabelEncoder",
        column.name,
        domain="ai.onnx.ml",
        keys_strings=list(positions),
        values_int64s=list(positions.values()),
        default_int64=term.table.shape[1] - 1,
    )
    return graph.apply("GatherND", graph.constant(term.table.T), rows)


def _mean(graph: Graph, scores: str, model: Model) -> str:
    if np.isfinite(limits := np.array(model.score_limits)).any():
        scores = _clipped(graph, scores, *limits)
    mean = graph.apply("Exp", scores) if model.loss.link.multiplies else scores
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
