"""A model for another program to run: ONNX, SQL, C, or a table of its terms."""

import io
import os
from importlib.util import find_spec
from typing import Any

import steadfit
from steadfit._estimators.internal import is_ours, model_of
from steadfit._files import atomic_writer
from steadfit._fitting.parameters import check_choice
from steadfit._io import write_csv
from steadfit._model.model import Model
from steadfit._notes import note
from steadfit._report.export.c99 import as_c
from steadfit._report.export.sql import as_sql
from steadfit._report.export.terms import as_table
from steadfit._report.statement import verdict
from steadfit.exceptions import InputError


def export(
    model: Any, path: str | os.PathLike[str], format: str = "onnx", *, probability: Any = None
) -> None:
    """Write a fitted steadfit estimator as "onnx", "sql", "c", or a "csv" of its terms.

    In SQL, a classifier gives its class or, if one is named, that class's `probability`.
    """
    if not is_ours(model):
        raise InputError(f"export takes a fitted steadfit estimator, not a {type(model).__name__}.")
    content = exported(model_of(model), format, probability)
    with atomic_writer(path) as stream:
        stream.write(content)


def exported(model: Model, format: str, probability: Any = None) -> bytes:
    check_choice("format", format, ["onnx", "sql", "c", "csv"])
    # It becomes a comment, so it must hold none of the user's text.
    caption = f"Exported by steadfit {steadfit.__version__}."
    if model.privacy is not None:
        caption += f" May this private model be released? {verdict(model.privacy)}"
        if not model.privacy.for_release:
            note("This fit was seeded, so its export is NOT FOR RELEASE.")
    if format == "sql":
        return as_sql(model, caption, _class_index(model, probability)).encode()
    if probability is not None:
        raise InputError(
            "--probability is for SQL. ONNX and C give every class's, so leave it out."
        )
    if format == "c":
        return as_c(model, caption).encode()
    if format == "csv":
        write_csv(as_table(model, caption), stream := io.BytesIO())
        return stream.getvalue()
    if find_spec("onnx") is None:
        raise InputError(
            'Writing ONNX needs the onnx extra. In a clone of steadfit, run: pip install ".[onnx]"'
        )
    from steadfit._report.export.onnx_graph import as_onnx

    return as_onnx(model, caption)


def _class_index(model: Model, label: Any) -> int | None:
    return None if label is None else model.task.position("--probability", label)
