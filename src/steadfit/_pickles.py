"""Opening the pickles of release 0.1.0, which name its internal modules and classes.

Each of those modules is still there, if only as a stub. A pickled model arrives as bare records.
They are read by that release's field names, into a model file of version 1, so nothing here knows
how a model is held today.
"""

from typing import Any, ClassVar


class Record:
    """The fields of an instance of a class that is gone."""

    positions: ClassVar[tuple[str, ...]] = ()  # of those that were pickled without their names

    def __init__(self, *values: Any, **fields: Any) -> None:
        vars(self).update(zip(self.positions, values, strict=False), **fields)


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
        value, enc_hook=lambda part: vars(part) if isinstance(part, Record) else part.tolist()
    )
