"""Saving a fitted estimator with its parameters, and opening it again."""

import inspect
import math
import os
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import msgspec
import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, is_classifier

import steadfit
from steadfit._data.schema import Schema
from steadfit._estimators.base import LinearEstimator
from steadfit._estimators.glm import PrivateGLM
from steadfit._estimators.internal import model_of, with_model
from steadfit._estimators.private_base import PrivateEstimator
from steadfit._model.file import ModelFile, damaged, read_model_file, write_model_file
from steadfit._report.statement import statement_lines
from steadfit.exceptions import InputError
from steadfit.privacy.ledger import Ledger


def save(model: LinearEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted steadfit estimator as JSON. An earlier file is replaced whole or not at all.

    `random_state` is never written.
    """
    write_model_file(as_file(model), path)


def as_file(model: LinearEstimator) -> ModelFile:
    ours = [kind for kind in type(model).__mro__ if kind.__name__ in steadfit.__all__]
    if not isinstance(model, LinearEstimator) or not ours:
        raise InputError(f"save takes a fitted steadfit estimator, not a {type(model).__name__}.")
    fitted = model_of(model)
    restored = vars(with_model(LinearEstimator(), fitted))
    diagnostics = {
        name: _pack(value)
        for name, value in vars(model).items()
        if _is_learned(name) and name not in restored
    }
    return ModelFile.of(
        fitted,
        estimator=ours[0].__name__,
        parameters=_parameters(model),
        diagnostics=diagnostics,
        statement=statement_lines(fitted) if fitted.privacy else None,
    )


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save` or `steadfit fit`, as the fitted estimator that it holds."""
    content = read_model_file(path)
    try:
        estimator, fitted = _build(content.estimator, content.parameters), content.model()
        matches = is_classifier(estimator) == bool(fitted.task.names)
        if isinstance(estimator, PrivateGLM) or fitted.inference:  # a GLM gives means, not classes
            matches = isinstance(estimator, PrivateGLM) and fitted.inference is not None
        matches &= isinstance(estimator, PrivateEstimator) == (fitted.privacy is not None)
        if not isinstance(estimator, LinearEstimator) or not matches:
            raise ValueError(f"it cannot hold a {content.estimator}")
        for name in filter(_is_learned, content.diagnostics):
            setattr(estimator, name, _unpack(content.diagnostics[name]))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise damaged(path, error) from None
    return with_model(estimator, fitted)


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _parameters(estimator: BaseEstimator) -> dict[str, Any]:
    given = estimator.get_params(deep=False)
    return {name: _pack(value) for name, value in given.items() if name != "random_state"}


def _find_class(name: str) -> Any:
    """One of our estimators or solvers, or one of scikit-learn's linear models; else None."""
    home = steadfit if name in steadfit.__all__ else linear_model
    kind = getattr(home, name, None)
    return kind if isinstance(kind, type) and issubclass(kind, BaseEstimator) else None


def _build(name: str, parameters: dict[str, Any]) -> Any:
    if (kind := _find_class(name)) is None:
        raise ValueError(f"this steadfit has no {name!r}; a newer one may")
    # A later scikit-learn may have dropped a parameter.
    known = inspect.signature(kind).parameters
    return kind(**{key: _unpack(value) for key, value in parameters.items() if key in known})


def _pack(value: Any) -> Any:
    """A parameter as JSON. What JSON lacks becomes an object with one key, which names its kind."""
    match value:
        case np.generic():
            return _pack(value.item())
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | range() | set():
            return [_pack(item) for item in value]
        case tuple():
            return {"tuple": _pack(list(value))}
        case Schema():
            return {"schema": msgspec.to_builtins(value)}
        case Ledger():
            return str(value.path)
        case os.PathLike():
            return os.fspath(value)
        case BaseEstimator() if _find_class(type(value).__name__) is type(value):
            return {"estimator": [type(value).__name__, _parameters(value)]}
    return _pack_other(value)


def _pack_other(value: Any) -> Any:
    if isinstance(value, date):
        return {"date": value.isoformat()}
    labels = list(value.keys()) if hasattr(value, "keys") else [None]
    if all(isinstance(label, str) for label in labels):
        return {"dict": {str(key): _pack(item) for key, item in value.items()}}
    if isinstance(value, Mapping):  # by position, or by class
        return {"pairs": [_pack(list(pair)) for pair in value.items()]}
    if hasattr(value, "__array__"):
        return {"array": _pack(np.asarray(value).tolist())}
    return f"<{type(value).__name__}, not saved>"


def _unpack(value: Any) -> Any:
    match value:
        case list():
            return [_unpack(item) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_unpack(items))
        case {"array": items}:
            return np.array(_unpack(items))
        case {"dict": items}:
            return {key: _unpack(item) for key, item in items.items()}
        case {"pairs": items}:
            return dict(_unpack(items))
        case {"date": text}:
            return (datetime if "T" in text else date).fromisoformat(text)
        case {"schema": fields}:
            return msgspec.convert(fields, Schema)
        case {"estimator": [name, parameters]}:
            return _build(name, parameters)
    return value
