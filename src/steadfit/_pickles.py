"""Opening the pickles of release 0.1.0, which name its internal modules and classes.

A pickled model arrives as bare records. They are read by that release's field names, into a
model file of version 1, so nothing here knows how a model is held today.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, cast

RECORD = "record"
# Each module of that release, and what stands for its classes: today's class of that name in
# another module, or a record. Never remove a line.
OLD_NAMES = {
    "_certify.certificate": dict.fromkeys(
        ["RegressionCertificate", "ClassificationCertificate"], "steadfit._certify.certificate"
    ),
    "_estimators.early_stopped": {"EarlyStoppedRegressor": "steadfit"},
    "_estimators.path": {"RadiusPath": "steadfit._api.path"},
    "_estimators.private": {"PrivateClassifier": "steadfit", "PrivateRegressor": "steadfit"},
    "_estimators.robust": {"RobustRegressor": "steadfit"},
    "_estimators.robust_classifier": {"RobustClassifier": "steadfit"},
    "_estimators.two_stage": {"TwoStageRegressor": "steadfit"},
    "_ledger": {"Ledger": "steadfit", "Entry": "steadfit.privacy.ledger"},
    "_model.columns": dict.fromkeys(["Boolean", "Date", "Number", "Text", "Unused"], RECORD),
    "_model.disclosure": {"Disclosure": RECORD},
    "_model.encoding": {"Encoding": RECORD},
    "_model.linear": {"LinearModel": RECORD},
    "_model.schema": {"Schema": "steadfit", "ColumnFacts": RECORD},
    "_solvers.private.coordinate_descent": {"GreedyCoordinateDescent": "steadfit"},
    "_solvers.private.gradient_descent": {"GradientDescent": "steadfit"},
    "_threat.norms": dict.fromkeys(["L1Norm", "L2Norm", "LinfNorm", "LpNorm"], RECORD),
    "_threat.threat": {"Threat": RECORD},
    "privacy.accounting": dict.fromkeys(
        ["PrivacyRecord", "Release"], "steadfit.privacy.accounting"
    ),
}
# The fields of the records that were pickled by position.
POSITIONS = {
    "ColumnFacts": ["min", "max", "radius", "missing", "categories", "date"],
    "Text": ["name", "categories", "missing"],
}


class _Record:
    def __init__(self, *values: Any, **fields: Any) -> None:
        names = POSITIONS.get(type(self).__name__, ["name"])
        vars(self).update(zip(names, values, strict=False), **fields)


def _old_class(module: str, name: str) -> Any:
    home = OLD_NAMES[module.removeprefix("steadfit.")].get(name)
    if home in (None, module):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return type(name, (_Record,), {}) if home == RECORD else getattr(import_module(str(home)), name)


class _OldModules:
    """Makes up an old module that is gone, and adds the missing names to one that is not."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("steadfit.") or name.removeprefix("steadfit.") not in OLD_NAMES:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader_state, spec.loader = spec.loader, cast(Any, self)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary one."""

    def exec_module(self, module: Any) -> None:
        if loader := module.__spec__.loader_state:
            module.__loader__ = module.__spec__.loader = loader
            loader.exec_module(module)
        module.__getattr__ = partial(_old_class, module.__name__)


def serve_old_names() -> None:
    sys.meta_path.insert(0, _OldModules())


def file_fields(old: Any) -> dict[str, Any]:
    """The fields of the model file for a pickled `LinearModel`."""
    model = vars(old)
    threat, encoding = vars(model["training_threat"]), vars(model["encoding"])
    orders = {"LinfNorm": None, "L1Norm": 1.0, "L2Norm": 2.0}
    norm = threat["norm"]
    kept = "target classes privacy disclosure intercept coef scale input_range calibration"
    fields = {
        **{name: model[name] for name in kept.split()},
        "columns": [{"kind": type(c).__name__.lower(), **vars(c)} for c in encoding["columns"]],
        "fill": encoding["fill"],
        "radius": threat["radius"],
        "order": orders.get(type(norm).__name__, vars(norm).get("order")),
        "matrix": threat["matrix"],
    }
    header = {"format": "steadfit-model", "version": 1, "estimator": ""}
    return {**header, "parameters": {}, "diagnostics": {}, **plain(fields)}


def plain(value: Any) -> Any:
    """`value`, with its arrays, records and structs as lists and dicts."""
    import msgspec

    return msgspec.to_builtins(
        value, enc_hook=lambda part: vars(part) if isinstance(part, _Record) else part.tolist()
    )
