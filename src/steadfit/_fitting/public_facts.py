"""What a private fit may know for free: bounds, categories and classes, as the user states them.

Only the table's column names and types are looked at here, never a cell.
"""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadfit._data.columns import Boolean, Column, Number, Text
from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.labels import parse_number
from steadfit._data.pieces import Piece
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import LARGEST_BOUND, ColumnFacts, Schema, stated_codes
from steadfit._data.target import Target
from steadfit._fitting.limits import parse_ends, resolve_limits, schema_limits
from steadfit._fitting.persons import person_keys, unit_name
from steadfit._losses import Loss
from steadfit._model.checks import check_model
from steadfit._model.model import Model
from steadfit._model.privacy import Disclosure
from steadfit._model.task import Amounts, Classes, Task
from steadfit._model.usual import Usual
from steadfit._names import listed, locate, suggestion
from steadfit._rows import Batch
from steadfit._terms import terms_of
from steadfit._threat import Threat
from steadfit._types import Floats, Matrix
from steadfit.exceptions import InputError
from steadfit.privacy.domain import Domain

NOT_FROM_THE_DATA = "They must be public knowledge, not read off the private rows."


class Outcomes(NamedTuple):
    """What the target can be: within bounds, or one of some classes."""

    loss: Loss
    bounds: tuple[float, float] | None = None
    task: Task = Amounts()

    def check_type_of(self, target: Target) -> None:
        """A column's type is public, so a fit on nothing but unknown classes can be spared."""
        if not isinstance(self.task, Classes) or target.values.dtype.kind not in "iuf":
            return
        if all(math.isnan(parse_number(str(label))) for label in self.task.labels):
            raise InputError(
                f"{target.title} holds numbers, but the classes are "
                f"{listed(self.task.labels.tolist())}. List the classes as y spells them."
            )

    def encode(self, target: Target) -> Floats:
        """Numbers or class indices, with NaN for a row that is to contribute nothing."""
        if not isinstance(self.task, Classes):
            return target.numbers(policy=PRIVATE)
        return target.class_indices(self.task.labels)


@dataclass(frozen=True, eq=False)
class PublicFacts:
    encoding: Encoding
    limits: Floats  # of each input
    domain: Domain
    outcomes: Outcomes
    target_name: str | None
    unit: str | None
    schema: Schema | None
    names: list[str]  # of the columns of X, if it has any

    @classmethod
    def of(
        cls,
        first: Piece,
        schema: Schema | None,
        bounds: Any,
        outcomes_of: Callable[[ColumnFacts | None], Outcomes],
    ) -> "PublicFacts":
        """What is stated of the inputs and the target, matched to the table's names and types."""
        inputs = as_inputs(first.X, PRIVATE)
        target = Target.of(first.y, inputs.shape[0], policy=PRIVATE)
        if schema is None:
            name, (encoding, limits) = target.name, _from_bounds(bounds, inputs)
        else:
            name, encoding = _from_schema(schema, inputs, target.name)
            limits = schema_limits(schema, encoding)
        outcomes = outcomes_of(schema.columns.get(name or "") if schema else None)
        outcomes.check_type_of(target)
        domain = _domain(encoding, limits, schema, outcomes)
        unit, names = unit_name(first.group, schema), getattr(inputs, "names", [])
        return cls(encoding, limits, domain, outcomes, name, unit, schema, list(names))

    def encode(self, piece: Piece) -> Batch:
        """Every row, unchecked: what is wrong with a cell is the curator's business."""
        cells = self.encoding.cells(as_inputs(piece.X, PRIVATE), PRIVATE)
        X = self.encoding.with_indicators(cells, self.domain.fill)
        n_rows = X.shape[0]
        codes = self.encoding.missing_codes.get(self.target_name or "", ())
        y = self.outcomes.encode(Target.of(piece.y, n_rows, policy=PRIVATE).without(codes))
        person = None if self.unit is None else person_keys(self.unit, piece)
        return Batch(X, y, np.ones(n_rows), np.arange(n_rows), person)

    def model(
        self,
        coef: Floats,
        intercept: Floats,
        threat: Threat,
        centre: Floats | None = None,
        **arrays: Any,
    ) -> Model:
        """`centre` has the released means of the inputs. `arrays` are those of `terms_of`."""
        terms, outcomes = terms_of(self.encoding, coef, **arrays), self.outcomes
        fields = terms, intercept, threat, outcomes.task, self.target_name
        stated = self.schema.columns if self.schema else {}
        gaps = [
            not isinstance(column, Text)
            and (
                bool(self.encoding.codes_of(column))
                or stated.get(column.name, ColumnFacts()).missing is not None
            )
            for column in self.encoding.inputs
        ]
        return Model(
            outcomes.loss, self.encoding, *fields, usual=Usual(np.flatnonzero(gaps), centre=centre)
        )

    def check_storable(self, threat: Threat) -> None:
        """Refuse a threat with which the model, once paid for, could not be saved."""
        try:
            coef = np.zeros((1, self.encoding.width))
            check_model(self.model(coef, np.zeros(1), threat, fill=self.domain.fill), None)
        except ValueError as error:
            raise InputError(
                f'The model could not be saved: {error}. For a radius without limit, write "any".'
            ) from None

    def disclosure(self, **fields: Any) -> Disclosure:
        return Disclosure(unit=self.unit, target_bounds=self.outcomes.bounds, **fields)


def _domain(
    encoding: Encoding, limits: Floats, schema: Schema | None, outcomes: Outcomes
) -> Domain:
    """Unless the schema says otherwise, a gap is the middle of the bounds, or no level."""
    places, indicator = encoding.places, ~encoding.continuous[encoding.places]
    low, high = np.where(indicator, np.c_[[0.0, 1.0]], limits[:, places])
    fill = np.where(encoding.is_text[places], 0.0, (low + high) / 2)
    for column, span in encoding.spans() if schema else ():
        if (
            schema
            and column.continuous
            and (missing := schema.columns[column.name].missing) is not None
        ):
            fill[span] = missing
    factors = tuple(span for column, span in encoding.spans() if isinstance(column, Text))
    return Domain(low, high, fill, indicator, outcomes.bounds, outcomes.loss, factors)


def read_schema(schema: Any) -> Schema | None:
    if schema is None or isinstance(schema, Schema):
        return schema
    if isinstance(schema, str | os.PathLike):
        return Schema.read(schema)
    raise InputError("schema must be a Schema or the path of a TOML file: see Schema.read.")


def check_bounds(bounds: Any) -> None:
    """As far as that can be done without the table."""
    if not isinstance(bounds, Mapping | list):
        _check_finite("bounds", parse_ends("bounds", bounds))


def _check_finite(name: str, ends: Floats) -> None:
    if not (np.abs(ends) <= LARGEST_BOUND).all():
        raise InputError(
            f"{name} must be finite and at most {LARGEST_BOUND:g} in size. "
            "State the range that real values lie in; others are clipped to it."
        )


def stated_range(what: str, given: Any, entry: ColumnFacts | None) -> tuple[float, float]:
    """The bounds of the target or the exposure, from their parameter or else the schema."""
    if given is None and entry and None not in (entry.min, entry.max) and not entry.date:
        given = entry.limits
    if given is None:
        raise InputError(
            f"A private regression needs bounds on its {what}: pass {what}_bounds=(low, high), "
            f"or give the {what} a min and a max in the schema. {NOT_FROM_THE_DATA}"
        )
    low, high = ends = parse_ends(f"{what}_bounds", given, [what], "Give two numbers, (low, high).")
    _check_finite(f"{what}_bounds", ends)
    return low.item(), high.item()


def check_classes(classes: Any) -> NDArray[Any]:
    """The classes, sorted as scikit-learn expects."""
    try:
        ordered = np.array(sorted(set(classes)))
    except TypeError:
        ordered = np.array([])
    if isinstance(classes, str) or ordered.ndim != 1 or len(ordered) < 2:
        raise InputError(
            'classes must list two or more labels of one type, such as [0, 1] or ["no", "yes"].'
        )
    # Beside a missing label, integers arrive as floats, which cannot tell such large ones apart.
    if any(isinstance(label, int | float) and abs(label) >= 2**53 for label in ordered.tolist()):
        raise InputError("classes that are numbers must be below 2**53. Give them as text.")
    return ordered


def _from_bounds(bounds: Any, inputs: Frame | Matrix) -> tuple[Encoding, Floats]:
    columns = _numeric_columns(inputs) if isinstance(inputs, Frame) else []
    encoding = Encoding(inputs.shape[1], tuple(columns), PRIVATE)
    known = np.where(encoding.continuous, np.nan, np.c_[[0.0, 1.0]])
    low, high = limits = resolve_limits(bounds, encoding, known)
    if lacking := [encoding.inputs[place].name for place in np.flatnonzero(np.isnan(low))]:
        raise InputError(f"A private fit needs bounds for {listed(lacking)}. {NOT_FROM_THE_DATA}")
    _check_finite("bounds", limits)
    columns = [
        Number(column.name, (float(low[at]), float(high[at]))) if column.continuous else column
        for at, column in enumerate(columns)
    ]
    return replace(encoding, columns=tuple(columns)), limits


def _from_schema(
    schema: Schema, inputs: Frame | Matrix, target_name: str | None
) -> tuple[str | None, Encoding]:
    if not isinstance(inputs, Frame):
        raise InputError("A schema names its columns, so X must be a data frame. Or pass bounds.")
    entries = {name: facts for name, facts in schema.columns.items() if name != schema.unit}
    target_name = _find_target(list(entries), inputs, target_name)
    entries.pop(target_name or "", None)
    if not entries:
        raise InputError("The schema lists no input column. Add one beside the target.")
    if vague := [name for name, facts in entries.items() if not facts.is_bounded]:
        raise InputError(
            f"The schema gives neither min and max nor categories for {listed(vague)}. "
            f"A private fit needs them. {NOT_FROM_THE_DATA}"
        )
    columns = [facts.column(name) for name, facts in entries.items()]
    codes = stated_codes(schema, list(schema.columns))
    return target_name, replace(Encoding.of(columns, PRIVATE), missing_codes=codes)


def _find_target(names: list[str], frame: Frame, given: str | None) -> str | None:
    """The schema's column that is y: the one of that name, or else the one that X lacks."""
    found = locate(names, frame.names)
    absent = [name for name, position in zip(names, found, strict=True) if position is None]
    (named,) = locate([given or ""], names)
    target = given if named is None else names[named]
    if target is None and len(absent) == 1:
        (target,) = absent
    if lost := [name for name in absent if name != target]:
        raise InputError(
            f"The schema lists {listed(lost)}, which the table lacks. "
            + suggestion(lost[0], frame.names)
        )
    return target


def _numeric_columns(frame: Frame) -> list[Column]:
    kinds = dict(zip(frame.names, frame.dtypes, strict=True))
    if other := [
        name for name, kind in kinds.items() if not (kind.is_numeric() or kind.is_boolean())
    ]:
        raise InputError(
            f"bounds cover numeric columns only, and {listed(other)} is not one. "
            f"Pass a schema that lists its categories. {NOT_FROM_THE_DATA}"
        )
    return [Boolean(name) if kind.is_boolean() else Number(name) for name, kind in kinds.items()]
