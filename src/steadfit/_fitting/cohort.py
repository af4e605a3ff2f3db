"""From a table's pieces to a private description of its cohort."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from msgspec import structs

from steadfit._data.encoding import Encoding
from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.pieces import Piece, Pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts, Schema, stated_codes
from steadfit._fitting.persons import person_keys, unit_name
from steadfit._fitting.public_facts import NOT_FROM_THE_DATA
from steadfit._fitting.study import Payment, Vetting, check_duration, part_in_use, unremarked
from steadfit._fitting.subgroup import encode_within
from steadfit._losses import Squared
from steadfit._model.privacy import Disclosure
from steadfit._names import listed, locate, suggestion
from steadfit._report.cohort import Described
from steadfit._rows import Batch
from steadfit._solvers.private.cohort import Cohort, summarise
from steadfit.exceptions import InputError
from steadfit.privacy.balance import Units
from steadfit.privacy.census import count_units, take_census
from steadfit.privacy.cohort import CohortCurator
from steadfit.privacy.domain import Domain

ENDS = dict.fromkeys(["estimate", "low", "high"], pa.float64())
TABLE = pa.schema(dict.fromkeys(["group", "column", "statistic", "level"], pa.string()) | ENDS)
SURVIVAL = pa.schema({"group": pa.string(), "time": pa.float64()} | ENDS)


def describe_cohort(
    pieces: Pieces,
    payment: Payment,
    roles: Mapping[str, Any],
    vet: Vetting | None = None,
    *,
    schema: Schema,
    where: Any,
) -> Described:
    """`roles` holds what was given for `by`, `time` and `event`."""
    roles = {role: str(name) for role, name in roles.items() if name is not None}
    if payment.delta == 0:
        raise InputError("describe adds Gaussian noise, which needs a delta above 0.")
    with unremarked():
        first = pieces.first()
        if not isinstance(frame := as_inputs(first.X, PRIVATE), Frame):
            raise InputError("A schema names its columns, so X must be a data frame.")
        used, subgroup = part_in_use(first, schema, where, roles=roles.values())
        if used and not set(used.columns) - {used.unit}:  # the subgroup's count is still wanted
            used, _ = part_in_use(first, schema, where, roles=[*map(str, where or ())])
    assert used is not None
    # What an empty cell stands for in a fit is no reason to hide that it is empty.
    entries = {
        k: structs.replace(v, missing=None) for k, v in used.columns.items() if k != used.unit
    }
    cohort, names = _cohort(entries, roles, is_whole=not subgroup), list(entries)
    if cohort.time is not None:
        time = names[cohort.time]
        if frame.dtypes[_find("time", time, frame.names)] == nw.Duration:
            check_duration(repr(time), entries[time].limits[1])
    encoding = Encoding.of([entry.column(name) for name, entry in entries.items()], PRIVATE)
    encoding = replace(encoding, missing_codes=stated_codes(used, list(used.columns)))
    unit, domain = unit_name(first.group, used), _domain(list(entries.values()))
    with unremarked():
        encode = partial(encode_within, subgroup, partial(_encode, encoding, cohort, unit))
        rows = pieces.rows(encode, len(entries))
    if vet:
        vet(None, subgroup)
    units, words = Units(unit, count_units(rows, take_census(rows, domain))), (*map(str, subgroup),)
    what = "Cohort table" + " and survival curves" * bool(cohort.event)
    what += "" if cohort.by is None else f" by {names[cohort.by]}"

    with payment.made(what, words, units) as mechanisms, np.errstate(all="ignore"):
        figures, curves, n_hidden = summarise(CohortCurator(rows, domain, mechanisms), cohort)

    def level(column: int | None, at: int | None) -> str | None:
        if column is None or at is None:
            return None
        return str((entries[names[column]].categories or ())[at])

    table = []
    for group, at, statistic, which, (estimate, low, high) in figures:
        about = level(cohort.by, group), None if at is None else names[at], statistic
        table.append((*about, level(at, which), np.clip(estimate, low, high), low, high))
    survival = [(level(cohort.by, group), *row) for group in curves for row in curves[group]]
    paid = payment.ledger is not None
    return Described(
        table=_arrow(table, TABLE),
        survival=_arrow(survival, SURVIVAL) if cohort.event else None,
        entries=entries,
        roles={role: names[_find(role, name, names)] for role, name in roles.items()},
        event=cohort.event and _event_words(names[cohort.event[0]], entries, cohort.event[1]),
        n_hidden=round(n_hidden),
        record=mechanisms.record(),
        facts=Disclosure(
            unit=unit, n_units=units.number, on_ledger=paid, label=payment.label, where=words
        ),
    )


def _find(role: str, name: str, names: list[str]) -> int:
    (at,) = locate([name], names)
    if at is None:
        raise InputError(
            f"{role} is {name!r}, which the table and the schema must both have. "
            + suggestion(name, names)
        )
    return at


def _cohort(entries: dict[str, ColumnFacts], roles: dict[str, str], *, is_whole: bool) -> Cohort:
    if vague := [name for name, entry in entries.items() if not entry.is_bounded]:
        raise InputError(
            f"The schema gives neither min and max nor categories for {listed(vague)}. "
            f"describe needs them. {NOT_FROM_THE_DATA}"
        )
    if not entries:
        raise InputError("No column is left to describe. Pass some that the schema lists.")
    at = {role: _find(role, name, list(entries)) for role, name in roles.items()}
    facts, event = list(entries.values()), None
    if len(set(at.values())) < len(at) or ("time" in at) != ("event" in at):
        raise InputError("A survival curve needs both time and event, each a column of its own.")
    if "by" in at and not facts[at["by"]].categories:
        raise InputError(
            f"by is {roles['by']!r}, which needs categories in the schema, such as [0, 1]. "
            + NOT_FROM_THE_DATA
        )
    if "time" in at:
        time, status = facts[at["time"]], facts[at["event"]]
        if time.categories or time.date or time.limits[1] <= 0:
            raise InputError(
                f"time is {roles['time']!r}, which must be a length of follow-up, such as a "
                "number of days. Give it a max above 0 in the schema."
            )
        if len(status.categories or ()) != 2 and status.limits != (0, 1):
            raise InputError(
                f"event is {roles['event']!r}, which needs two categories in the schema, with "
                "that of no event first, or min = 0 and max = 1."
            )
        event = at["event"], int(not status.categories or status.reference != status.categories[1])
    n_levels = [len(entry.categories or ()) for entry in facts]
    return Cohort(n_levels, at.get("by"), is_whole, at.get("time"), event)


def _event_words(name: str, entries: dict[str, ColumnFacts], value: int) -> str:
    return f"{name!r} is {(entries[name].categories or (0, 1))[value]!r}"


def _domain(entries: list[ColumnFacts]) -> Domain:
    ends = [
        (0, len(entry.categories) - 1) if entry.categories else entry.limits for entry in entries
    ]
    low, high = np.array(ends, np.float64).T
    return Domain(low, high, low, np.zeros(len(low), bool), None, Squared())


def _encode(encoding: Encoding, cohort: Cohort, unit: str | None, piece: Piece) -> Batch:
    """A category becomes its position, and whatever is no value becomes NaN."""
    X = np.asarray(encoding.cells(as_inputs(piece.X, PRIVATE), PRIVATE), np.float64)
    X = np.where(np.isfinite(X) & ~(encoding.is_text & (X < 0)), X, np.nan)
    groups = np.zeros(len(X))
    if cohort.by is not None:
        groups = np.nan_to_num(X[:, cohort.by], nan=cohort.n_levels[cohort.by])
    person = None if unit is None else person_keys(unit, piece)
    return Batch(X, groups, np.ones(len(X)), np.arange(len(X)), person)


def _arrow(rows: list[Any], schema: pa.Schema) -> pa.Table:
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)
