"""Opening a model file without its estimator, and so without scikit-learn."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from steadfit._model.file import damaged, read_model_file
from steadfit._model.model import Model
from steadfit.exceptions import InputError

# XGBoost writes JSON or UBJSON.
STARTS = {"lightgbm": rb"tree\r?\n", "xgboost": rb'\{(\s*"|L\0{7}\x07)learner'}


class Saved(NamedTuple):
    model: Model
    duality_gap: float | None


def library_of_file(path: str) -> str | None:
    """Which other library's model a file holds, by its first bytes."""
    start = b""
    if Path(path).is_file():  # a pipe can be read only once
        with suppress(OSError), Path(path).open("rb") as stream:
            start = stream.read(64)
    return next((name for name, pattern in STARTS.items() if re.match(pattern, start)), None)


def open_model(path: str) -> Saved:
    if library := library_of_file(path):
        raise InputError(f"{path!r} is a model of {library}. Only certify and attack take those.")
    content = read_model_file(path)
    try:
        return Saved(content.model(), content.duality_gap)
    except ValueError as error:
        raise damaged(path, error) from None
