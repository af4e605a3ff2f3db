"""The columns of a table that are no inputs: its target, weights, groups, exposures and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from steadfit._data.grammar.read import cells_of
from steadfit._data.pieces import Piece
from steadfit._data.policy import ORDINARY
from steadfit._data.series import as_array
from steadfit._data.target import Target
from steadfit._model.model import Model
from steadfit._names import locate, suggestion
from steadfit.exceptions import InputError


def find_column(name: str, option: str, names: Sequence[str]) -> str:
    """The table's own spelling of the column that an option names."""
    (position,) = locate([name], names)
    if position is None:
        raise InputError(f"{option} {name!r} is not a column. {suggestion(name, names)}")
    return names[position]


@dataclass(frozen=True)
class Roles:
    target: str | None = None
    weight: str | None = None
    group: str | None = None
    exposure: str | None = None
    time: str | None = None
    inputs: Sequence[str] = ()  # those that a fitted model reads, whatever else they are

    @classmethod
    def of(
        cls,
        model: Model,
        target: str | None = None,
        exposure: str | None = None,
        weight: str | None = None,
        time: str | None = None,
        *,
        labelled: bool = True,
    ) -> "Roles":
        """The columns that are named, or else those that the model was fitted with."""
        if labelled and not (target := target or model.target):
            raise InputError("The model does not know its target's name. Give it with --target.")
        inputs = [column.name for column, _ in model.encoding.spans()]
        return cls(target, weight, None, exposure or model.exposure, time, inputs)

    @property
    def named(self) -> dict[str, str]:
        roles = ["target", "weight", "group", "exposure", "time"]
        return {role: name for role in roles if (name := getattr(self, role))}

    def hints(self, target: str) -> dict[str, Any]:
        """How the reader is to read each of them."""
        kinds = {"target": target, "weight": "number", "group": "text", "exposure": "number"}
        named = self.named.items()  # a time may be a date or a number
        return {
            name: kinds.get(role)
            for role, name in named
            if role in kinds or name not in self.inputs
        }

    def piece(self, number: int, batch: pa.Table) -> Piece:
        found = {
            role: find_column(name, f"The {role}", batch.column_names)
            for role, name in self.named.items()
        }
        inputs = batch.drop_columns(list({*found.values()} - {*self.inputs}))
        target, time = found.pop("target", None), found.pop("time", None)
        if not inputs.num_columns:
            raise InputError(f"The table has no column but {target!r}. Add one to predict it from.")
        if target and pa.types.is_timestamp(batch[target].type):
            raise InputError(
                f"The target {target!r} holds dates. Use a number, such as a count of days."
            )
        y = _target(batch, target) if target else None
        parts: Any = {role: np.asarray(batch[name]) for role, name in found.items()}
        return Piece(number, inputs, y, time=batch[time] if time else None, **parts)


def _target(batch: pa.Table, name: str) -> Target:
    reading = cells_of(batch, batch.column_names.index(name)).reading
    return Target(as_array(batch[name], ORDINARY), name, read_in=reading.unit if reading else None)
