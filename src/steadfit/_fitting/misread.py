"""Training rows that are surely not what their user takes them for."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadfit._data.encoding import Encoding
from steadfit._data.grammar.codes import CodesByColumn
from steadfit._data.suspects import LowEnd, suspected_codes
from steadfit._data.target import Target
from steadfit._notes import note
from steadfit._rows import Batch, Dataset
from steadfit._types import Floats
from steadfit.exceptions import InputError


def refuse_undeclared_codes(
    rows: Dataset[Batch], encoding: Encoding, target: Target, limits: Floats
) -> None:
    """The `rows` must not be clipped yet, which would turn a code into a limit."""
    if not (suspects := suspected_codes(rows, np.append(encoding.continuous, True))):
        return
    names = [*(column.name for column in encoding.inputs), target.name or ""]
    for at, codes in suspects.items():
        if encoding.missing_codes.get(names[at]) == ():
            continue  # the schema says that it is real
        is_input, written = at < rows.n_columns, [f"{code:.10g}" for code in codes]
        if encoding.columns:
            title = f"Column {names[at]!r}" if is_input else target.title
            flags = " ".join(f"--missing {code}" for code in written)
            entry = f"missing_codes = [{', '.join(written)}]"
            if_code = f"pass {flags}, or give the column {entry} in a schema"
            if_real = "give it missing_codes = [] there, or "
        elif is_input and -np.inf < limits[0, at] <= codes[0]:
            continue  # an array has no schema, so its bounds say what is real
        else:
            title = f"Column {at} of X" if is_input else target.title
            if_code = "drop those rows, or fit on a data frame that has NaN in those cells"
            if_real = f"pass bounds={{{at}: ({written[0]}, None)}}, or " if is_input else ""
        raise InputError(
            f"{title} holds {' and '.join(written)} in several rows, far below its other values. "
            f'If that means "no value", {if_code}. If it is real, {if_real}add {written[0][1:]} '
            "to the column."
        )


def refuse_coded_classes(classes: NDArray[Any], target: Target, codes: CodesByColumn) -> None:
    """Such as -9 beside 0 and 1."""
    in_doubt = classes.dtype.kind in "if" and codes.get(target.name or "") != ()
    if in_doubt and (found := LowEnd.of(classes.repeat(2)).codes()):
        raise InputError(
            f"{target.title} has the class {found[0]:.10g}, far below the others. If that "
            f'means "no value", drop those rows, or pass --missing {found[0]:.10g}. If it is '
            "real, write the classes as text, or give it missing_codes = [] in a schema."
        )


def refuse_own_target(
    rows: Dataset[Batch], encoding: Encoding, name: str | None, classify: bool
) -> None:
    """pandas also gives an input's name to its next value, and to y in a made-up example."""
    for place, (column, _) in enumerate(spans := encoding.spans()):
        if column.name == name and len(spans) > 1:
            if rows.reduce(partial(_is_target, place, classify), min):
                raise InputError(
                    f"X still holds the target, {name!r}. Drop that column or, if it is an input "
                    "all the same, rename y."
                )
            note(f"X has a column named {name!r}, as y is. If y was worked out from it, drop it.")


def _is_target(place: int, classify: bool, batch: Batch) -> bool:
    """Whether y is this column, or its logarithm."""
    x = batch.X[:, place]
    if classify:
        return len(set(zip(x, batch.y, strict=True))) == len(set(x)) == len(set(batch.y))
    with np.errstate(all="ignore"):
        forms = x, np.log(x), np.log1p(x), np.log10(x)
    return any(np.allclose(form, batch.y, rtol=1e-6, atol=0) for form in forms)
