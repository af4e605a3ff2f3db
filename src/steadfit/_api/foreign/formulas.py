"""The formulas of patsy and formulaic, as far as each term reads one column."""

import ast
import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from steadfit._api.foreign.preprocessing import CODED, Labels, Transformed
from steadfit._api.foreign.steps import library_of, refusal
from steadfit._types import Floats
from steadfit.exceptions import InputError

# Each acts on one cell at a time. Only its first argument can hold the column.
SETTLED = "C", "bs", "cr", "cs", "poly", "center", "scale", "standardize", "cut"
FUNCTIONS = {*SETTLED, "I", "Q", "log", "log1p", "log2", "log10", "exp", "sqrt", "square", "power"}
FUNCTIONS |= {"abs", "minimum", "maximum", "clip", "where"}
# Each is flat over a stretch, or as good as flat.
FLAT = "minimum", "maximum", "clip", "exp", "cut", "bs"
SYNTAX = ast.BinOp, ast.UnaryOp, ast.Constant, ast.List, ast.Tuple, ast.keyword, ast.Name


@contextmanager
def refusals() -> Iterator[None]:
    """Each library has errors of its own for a cell that it refuses."""
    try:
        yield
    except Exception as error:
        raise ValueError(str(error)) from None


def design(spec: Any, table: Any) -> Floats:
    """No row is dropped for an empty cell."""
    with refusals():
        if library_of(spec) == "patsy":
            patsy = importlib.import_module("patsy")
            return np.asarray(
                patsy.build_design_matrices([spec], table, patsy.NAAction("raise", []))[0]
            )
        made = spec.get_model_matrix(table, na_action="ignore")
        return np.asarray(made.toarray() if hasattr(made, "toarray") else made, np.float64)


def read(spec: Any, names: list[str], labels: Labels, model: Any) -> Transformed:
    """The columns of the design: a bare number's is that number, and the others are asked for."""
    sources = np.full(len(spec.column_names), CODED)
    for term, span in spec.term_slices.items():
        factors = list(_factors(spec, term))
        text, read = ":".join(code for code, _ in factors), set[str]()
        parts: list[Any] = []
        for code, levels in factors:
            tree = ast.parse(re.sub("`(.*?)`", lambda m: f"Q({m[1]!r})", code), mode="eval").body
            try:
                nodes = list(_nodes(tree))
            except ValueError as error:
                raise refusal(model, f"its term {text} uses {error}; make that a column") from None
            if _may_hide(parts := parts + nodes, names):
                reason = f"its term {text} may hold a bump too narrow to find; make that a column"
                raise refusal(model, reason)
            own = {name for name in map(_name, nodes) if name in names}
            if len(read := read | own) > 1:
                raise refusal(model, f"its term {text} joins columns; leave the interaction out")
            if not own:
                raise InputError(f"The table lacks the column of the model's term {text}.")
            source = names.index(own.pop())
            constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
            words = [each for each in constants if isinstance(each, str) and each != names[source]]
            if levels is not None and _name(tree.args[0] if _called(tree) == "C" else tree):  # type: ignore[attr-defined]
                labels.known[source] = list(levels)
            elif words and any(isinstance(node, ast.Compare) for node in nodes):
                labels.known[source] = list(dict.fromkeys([*labels.known.get(source, []), *words]))
            elif _name(tree) and len(factors) == 1:
                sources[span] = source
            else:
                numbers = [each for each in constants if isinstance(each, int | float)]
                labels.trace(model, source, [0, *numbers, *(-each for each in numbers)])
    return Transformed.of(sources)


def _may_hide(nodes: list[Any], names: list[str]) -> bool:
    """Whether a term can leave a value and come back to it between two of the cells that we try.

    That takes a flat stretch on both sides: of a function that turns, or of two functions whose
    corners are not among the term's constants.
    """
    twice = sum(_name(node) in names for node in nodes) > 1
    turning: list[Any] = ["abs", "square", "power", "poly", "cr", "cs", "where", ast.Pow]
    for outer in nodes:
        if _called(outer) in FLAT or (twice and _called(outer) == "abs"):
            for node in list(_nodes(outer))[1:]:
                kind = _called(node) or type(getattr(node, "op", None))
                shifts = kind in ("Q", ast.Add, ast.Sub, ast.USub, type(None))
                if kind in turning or (twice and not shifts):
                    return True
    return False


def _factors(spec: Any, term: Any) -> Iterator[tuple[str, Any]]:
    """Each one's code, and its levels if it has any."""
    for factor in term.factors:
        if library_of(spec) == "patsy":
            yield factor.code, spec.factor_infos[factor].categories
        elif factor.eval_method.value != "literal":
            code = f"Q({factor.expr!r})" if factor.eval_method.value == "lookup" else factor.expr
            yield code, spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories")


def _nodes(node: Any) -> Iterator[Any]:
    """Those that the column may go through. Raises ValueError for what cannot be traced."""
    yield node
    if (called := _called(node)) in FUNCTIONS:
        parts = node.args[:1] if called in SETTLED else [*node.args, *node.keywords]
    elif isinstance(node, ast.Compare):  # of the bare column, so that its constants are breaks
        parts = [node.left, *node.comparators]
        if not all(_name(p) or isinstance(getattr(p, "operand", p), ast.Constant) for p in parts):
            raise ValueError(ast.unparse(node))
    elif isinstance(node, SYNTAX) and not isinstance(
        getattr(node, "op", 0), ast.Mod | ast.FloorDiv
    ):
        parts = [p for p in ast.iter_child_nodes(node) if isinstance(p, ast.expr)]
    elif isinstance(node, ast.Attribute) and node.attr in ("inf", "e", "pi"):
        parts = []
    else:
        raise ValueError(ast.unparse(node))
    for part in parts:
        yield from _nodes(part)


def _called(node: Any) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    if isinstance(node.func, ast.Attribute) and _name(node.func.value) in ("np", "numpy", "pd"):
        return node.func.attr
    return _name(node.func)


def _name(node: Any) -> str | None:
    return node.args[0].value if _called(node) == "Q" else getattr(node, "id", None)
