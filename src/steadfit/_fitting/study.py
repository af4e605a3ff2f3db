"""What the releases of one study share: a schema, of which each uses a part, and a ledger."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.pieces import Piece
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts, Schema
from steadfit._fitting.persons import may_name_persons
from steadfit._fitting.public_facts import PublicFacts
from steadfit._fitting.subgroup import Condition, check_where, names_of
from steadfit._names import by_name, listed, locate, spread, suggestion
from steadfit._notes import Notes, collecting
from steadfit._progress import listening
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import Budget
from steadfit.privacy.balance import Units
from steadfit.privacy.ledger import Ledger, LedgerFile

if TYPE_CHECKING:
    from steadfit.privacy.mechanisms import Mechanisms

LARGEST_DEFAULT_DELTA = 1e-6
ROW_NAMES = "rownames", "Unnamed: 0"  # as R and pandas leave them
# What may refuse the table. Only the command has one.
Vetting: TypeAlias = Callable[[PublicFacts | None, tuple[Condition, ...]], None]


@contextmanager
def unremarked() -> Iterator[Notes]:
    """Read private rows with no note, progress or floating-point warning to tell of them."""
    with collecting() as notes, listening(lambda *_: None), np.errstate(all="ignore"):
        yield notes


@dataclass(frozen=True)
class Payment:
    """What one release costs, and who keeps count. To make one is to check it."""

    epsilon: float
    delta: float | None
    ledger: Any
    label: str | None
    seed: int | None

    def __post_init__(self) -> None:
        self._mechanisms(1)
        if not isinstance(self.ledger, Ledger | str | os.PathLike | None):
            raise InputError("ledger must be a Ledger or its path: see Ledger.create.")
        if self.ledger is not None and not isinstance(self.ledger, Ledger):
            object.__setattr__(self, "ledger", Ledger(self.ledger))
        if self.label is not None and not (
            isinstance(self.label, str) and self.label.isprintable()
        ):
            raise InputError('label must be one line of text, such as "Table 1".')

    def _mechanisms(self, n_units: int) -> "Mechanisms":
        from steadfit.privacy.mechanisms import Mechanisms  # loads numba, which only a fit needs

        delta = min(LARGEST_DEFAULT_DELTA, 1 / (10 * n_units)) if self.delta is None else self.delta
        return Mechanisms(Budget(self.epsilon, delta), self.seed)

    @contextmanager
    def made(self, what: str, where: tuple[str, ...], units: Units) -> Iterator["Mechanisms"]:
        """Every mistake must have been refused by now. No noise is drawn before the debit."""
        from steadfit._kernels.compiler import try_compiler

        mechanisms, seeded = self._mechanisms(units.number), self.seed is not None
        try_compiler()
        what += f" where {' and '.join(where)}" if where else ""
        with (
            LedgerFile(self.ledger.path).paying(
                what, units, mechanisms.budget, seeded=seeded, label=self.label or None
            )
            if self.ledger
            else nullcontext()
        ):
            yield mechanisms


def check_duration(name: str, longest: float) -> None:
    """Under a bound that was meant in days or years, every row would be censored at once."""
    if longest < 86_400:
        raise InputError(
            f"{name} is a duration, which counts in seconds, but its upper bound is {longest:g}. "
            'Pass numbers in the unit of the bounds, as in time / numpy.timedelta64(1, "D").'
        )


def _subgroup(
    where: Any, names: list[str], stated: dict[str, ColumnFacts], *, by_position: bool
) -> dict[str, Condition]:
    subgroup = {}
    for key, wanted in check_where(where).items():
        (at,) = locate([f"x{key}" if by_position and not isinstance(key, str) else str(key)], names)
        if at is None:
            raise InputError(f"In where, {key!r} is not a column. {suggestion(str(key), names)}")
        if names[at] in subgroup:
            raise InputError(f"where names {names[at]!r} twice. Give one value, list or range.")
        subgroup[names[at]] = Condition.of(names[at], wanted, stated.get(names[at]))
    return subgroup


def part_in_use(
    first: Piece,
    schema: Schema | None,
    where: Any,
    *,
    target_is_stated: bool = False,
    roles: Collection[str] = (),
) -> tuple[Schema | None, tuple[Condition, ...]]:
    """The schema of the columns that a release reads, and its subgroup. Only names are looked at.

    Whatever `where` says of them, the target, the exposure and the `roles` keep their entries.
    """
    inputs, names = as_inputs(first.X, PRIVATE), names_of(first)
    persons = [getattr(first.group, "name", None), schema and schema.unit]
    persons = list(by_name({name: 0 for name in persons if isinstance(name, str)}, names))
    entries = spread(schema.columns, [n for n in names if n not in persons]) if schema else {}
    stated = by_name(entries, names)
    subgroup = _subgroup(where, names, stated, by_position=not isinstance(inputs, Frame))
    if schema is None or not isinstance(inputs, Frame):
        return schema, tuple(subgroup.values())

    found = dict(zip(entries, locate(entries, names), strict=True))
    absent = [name for name, at in found.items() if at is None and name != schema.unit]
    known, parts = {*stated, *subgroup, *persons, *ROW_NAMES}, names[inputs.shape[1] :]
    others = [name for name in inputs.names if name not in known and not may_name_persons(name)]
    target = getattr(first.y, "name", None)
    if first.y is not None and not target and len(absent) == 1:
        absent = []  # it is y
    elif absent and first.y is not None and target not in stated and not target_is_stated:
        raise InputError(
            f"The schema lists {listed(absent)}, which the table lacks, and y "
            + (f"is called {target!r}" if target else "has no name")
            + ". Give y the name of its entry, as pandas.Series(y, name=...) does."
        )
    if absent and others:
        raise InputError(
            f"The schema lists {listed(absent)}, which the table lacks, and does not list its "
            f"{listed(others)}. Mend a misspelt name or, to use only some of the schema's "
            "columns, pass those alone."
        )
    fixed = {*parts, *by_name(dict.fromkeys(roles), names)}
    for name, at in found.items():
        if at is not None and names[at] in subgroup and names[at] not in fixed:
            if narrowed := subgroup[names[at]].narrowed(entries[name]):
                entries[name] = narrowed
            else:
                absent.append(name)
    unused = set(absent)
    columns = {name: entry for name, entry in entries.items() if name not in unused}
    return replace(schema, columns=columns), tuple(subgroup.values())
