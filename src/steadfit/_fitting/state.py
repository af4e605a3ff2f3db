"""What is pickled of an estimator: its attributes, and its model as in a model file."""

from dataclasses import replace
from inspect import signature
from typing import Any, cast

from steadfit._model.file import ModelFile
from steadfit._model.migration import as_model_file
from steadfit._model.model import Model
from steadfit._model.task import Classes
from steadfit._pickles import file_fields, plain
from steadfit.exceptions import InputError

VERSION = 2  # release 0.1.0 pickled its internal objects, without a version
# These hold internal classes, and the model restores them.
FROM_THE_MODEL = ("privacy_",)


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {name: value for name, value in attributes.items() if name not in FROM_THE_MODEL}
    if model := state.get("_model"):
        state["_model"] = plain(ModelFile.of(model, estimator="", parameters={}, diagnostics={}))
    return {**state, "_state_version": VERSION}


def unpack(state: dict[str, Any], kind: type) -> tuple[dict[str, Any], Model | None]:
    """The attributes, with the default of any parameter that is newer than them, and the model."""
    attributes = {name: value for name, value in state.items() if name not in FROM_THE_MODEL}
    version, stored = attributes.pop("_state_version", 0), attributes.pop("_model", None)
    if version > VERSION:
        raise InputError("This estimator was pickled by a newer steadfit. Upgrade steadfit.")
    for ours in (base for base in kind.__mro__ if base.__module__.startswith("steadfit")):
        for name, parameter in signature(ours).parameters.items():
            attributes.setdefault(name, parameter.default)
    if stored is None:
        return attributes, None
    fields = dict(stored) if version else file_fields(stored)
    if isinstance(radius := attributes.get("radius"), str):  # an older model tells its threat so
        fields["parameters"] = {"radius": radius, "schema": attributes.get("schema") is not None}
    model = as_model_file(fields).model()
    if "classes_" in attributes:  # a file has no type for them, such as int8 or object
        model = replace(
            model, task=replace(cast(Classes, model.task), labels=attributes["classes_"])
        )
    return attributes, model
