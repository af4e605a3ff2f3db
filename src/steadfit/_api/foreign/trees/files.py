"""LightGBM's and XGBoost's model files. They hold data alone, and their own library opens them."""

import importlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from steadfit._api.foreign.reading import Reading, read_foreign
from steadfit._api.foreign.trees import libraries
from steadfit._api.foreign.trees.original import columns_of
from steadfit._api.roles import Roles, find_column
from steadfit._api.tables import require_columns
from steadfit._data.inputs import as_inputs
from steadfit._io import ReadOptions, Request, TableStream, open_table
from steadfit._names import listed, locate
from steadfit._notes import collecting, note
from steadfit.exceptions import InputError


def read_booster(
    path: str, library: str, data: str, options: ReadOptions, named: Any, *, keep_rest: bool
) -> tuple[Reading, Roles, TableStream]:
    """The model of a file, and the table in the types that it was fitted on."""
    model = _loaded(path, library)
    booster = libraries.booster_of(model)
    if not named.get("target"):
        raise InputError("The model does not know its target's name. Give it with --target.")
    with collecting():  # the second reading will say it
        first = open_table(data, Request(options)).first
    roles = Roles(**{role: name for role, name in named.items() if name})
    taken = [find_column(name, f"--{r}", first.column_names) for r, name in roles.named.items()]
    _, names = columns_of(booster, [name for name in first.column_names if name != taken[0]])
    if not libraries.has_names(booster):
        names = [name for name in names if name not in taken]
    require_columns(TableStream(first.column_names, _named(first, names)), names, data)
    inputs = _named(first, names)
    levels = libraries.levels_of(booster, inputs)
    kinds = {
        name: _kind(levels.get(at), inputs.schema.field(name).type) for at, name in enumerate(names)
    }
    known = {names[at]: list(map(str, labels)) for at, labels in levels.items()}
    roles = Roles(roles.target, roles.weight, None, roles.exposure, roles.time, names)
    request = Request(options, kinds | roles.hints("number"), keep_rest=keep_rest, categories=known)
    batches = open_table(data, request)
    X = roles.piece(0, batches.first).X.select(names)
    for at, labels in levels.items():
        if unseen := sorted(set(X[at].unique().to_pylist()) - {*labels, None}):
            note(
                f"The model has not seen {listed(unseen)} in {names[at]!r}, and reads it as empty."
            )
    return read_foreign(model, as_inputs(X)), roles, batches


def _named(table: pa.Table, names: list[str]) -> pa.Table:
    """Those of the columns that the table has, under these names."""
    found = zip(names, locate(names, table.column_names), strict=True)
    return pa.table({name: table[at] for name, at in found if at is not None})


def _kind(labels: list[Any] | None, found: pa.DataType) -> Any:
    if labels and isinstance(labels[0], str):
        return "text"
    return "boolean" if pa.types.is_boolean(found) else "number"


def _loaded(path: str, library: str) -> Any:
    try:
        module = importlib.import_module(library)
    except ImportError:
        raise InputError(
            f"{path!r} is a model of {library}, which must be there to check our reading of it. "
            f"Run: pip install {library}"
        ) from None
    content = Path(path).read_bytes()
    try:
        if library == "lightgbm":
            text = content.decode().replace("\r\n", "\n")
            if "\nend of trees\n" not in text:  # it would read past the end
                raise ValueError("it ends early")
            # With the sizes it reads trees in threads, where an error ends the process.
            return module.Booster(model_str=libraries.without_sizes(text))
        model = module.Booster(model_file=bytearray(content))
        if about := model.attr("scikit_learn"):  # an estimator predicts with its best iteration
            model = module.XGBClassifier() if "classifier" in about else module.XGBRegressor()
            model.load_model(bytearray(content))
        return model
    except Exception as error:  # each library has errors of its own
        cause = str(error).partition("\n")[0].rpartition(": ")[2].strip(". ")
        raise InputError(
            f"The model file {path!r} is damaged ({cause}). Copy it again, or save it anew."
        ) from None
