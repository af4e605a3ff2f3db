"""What a private command tells the curator about the rows: a refusal, before anything is spent.

A run that succeeds says nothing of them, so whatever would spoil its result must stop it here.
"""

from collections import Counter
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.spelling import shown
from steadfit._data.inputs import Frame, as_inputs
from steadfit._data.labels import labels, match_labels
from steadfit._data.pieces import Piece, Pieces
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import ColumnFacts, Schema
from steadfit._data.suspects import LowEnd
from steadfit._fitting.persons import look_like_persons, may_name_persons
from steadfit._fitting.public_facts import PublicFacts
from steadfit._fitting.study import unremarked
from steadfit._fitting.subgroup import Condition, within
from steadfit._names import listed
from steadfit._notes import Notes
from steadfit._rows.base import add
from steadfit.exceptions import InputError

# The shares of a column that may be lost or clipped. Fewer than `STRAYS` cells always may be.
MOST_LOST, MOST_CLIPPED, STRAYS = 0.1, 0.5, 10
# The most for one undeclared label, if it may be the file's spelling of a category that has no row.
MOST_RESPELT = 0.02


class Survey(NamedTuple):
    """Exact counts, by column. None of them may leave but in a refusal."""

    rows: int
    filled: Counter[str]
    misfits: Counter[str]  # undeclared labels, or numbers beyond the bounds
    impossible: Counter[str]  # targets and exposures that the family does not take
    declared: Counter[tuple[str, int]]  # by the category's position
    undeclared: Counter[tuple[str, str]]  # the commonest labels
    ids: list[tuple[str, pa.Array, int]]  # a piece's different values, and how many cells hold one
    low_ends: list[tuple[str, LowEnd]]  # a piece's, of each column of numbers


def vet(
    pieces: Pieces,
    schema: Schema,
    at_opening: Notes,
    facts: PublicFacts | None,
    subgroup: tuple[Condition, ...],
) -> None:
    """`facts` are those of a fit. A description has none."""
    with unremarked() as notes:
        survey = pieces.reduce(partial(_survey, schema, facts, subgroup), add)
    faults = [
        f"{said.sentence(count)} Correct them, or name words for no value with --missing."
        for said, count in (at_opening + notes).items()
        if said.unread and _exceeds(count, MOST_LOST, survey.rows)
    ]
    faults = faults or [
        f"Column {name!r}: {fault}"
        for name, entry in schema.columns.items()
        if name != schema.unit and (fault := _fault(name, entry, survey, facts))
    ]
    faults += _repeated_persons(survey, schema)
    if faults:
        title = "The table does not suit this fit. Nothing was spent. For the curator only:"
        raise InputError("\n  ".join([title, *faults]))


def _survey(
    schema: Schema, facts: PublicFacts | None, subgroup: tuple[Condition, ...], piece: Piece
) -> Survey:
    frame = as_inputs(piece.X, PRIVATE)
    assert isinstance(frame, Frame)
    survey = Survey(frame.shape[0], Counter(), Counter(), Counter(), Counter(), Counter(), [], [])
    columns = {name: frame.cells(at) for at, name in enumerate(frame.names)}
    for name, cells in columns.items():
        if schema.unit is None and may_name_persons(name):
            distinct = cells.distinct
            values = pc.utf8_lower(distinct.texts.filter(~distinct.missing))
            survey.ids.append((name, values, int(distinct.counts[~distinct.missing].sum())))
    columns |= {part.name: part.cells for part in (piece.y, piece.exposure) if part is not None}
    for name, entry in schema.columns.items():
        if name != schema.unit:
            count = _count_labels if entry.categories else _count_numbers
            count(survey, name, entry, columns[name])
    if facts is None:
        return survey
    y, used = facts.outcomes.encode(piece.y), within(subgroup, piece)
    if not schema.columns[piece.y.name].categories:
        invalid = ~facts.outcomes.loss.is_valid(y) & ~piece.y.missing()
        survey.impossible[piece.y.name] = int((invalid & used).sum())
    if piece.exposure is not None:
        times = piece.exposure.cells.floats()
        invalid = times < 0 if getattr(facts, "hazard", False) else times <= 0
        survey.impossible[piece.exposure.name] = int((invalid & used).sum())
    return survey


def _count_numbers(survey: Survey, name: str, entry: ColumnFacts, cells: Cells) -> None:
    values, (low, high) = cells.floats(), entry.limits
    survey.filled[name] = int(np.isfinite(values).sum())
    if not entry.date and entry.missing_codes != ():
        survey.low_ends.append((name, LowEnd.of(values)))
    survey.misfits[name] = int(((values < low) | (values > high)).sum())


def _count_labels(survey: Survey, name: str, entry: ColumnFacts, cells: Cells) -> None:
    found, counts = labels(cells)[0], cells.distinct.counts
    positions = match_labels(found, [str(category) for category in entry.categories or ()])
    known = positions >= 0
    strays = np.where(known | cells.distinct.missing, 0, counts)
    survey.misfits[name] = int(strays.sum())
    survey.filled[name] = int(strays.sum() + counts[known].sum())
    survey.declared.update((name, position) for position in positions[known].tolist())
    for at in np.argsort(-strays)[:STRAYS]:
        survey.undeclared[name, found[at] or ""] += int(strays[at])


def _fault(name: str, entry: ColumnFacts, survey: Survey, facts: PublicFacts | None) -> str | None:
    filled, misfits = survey.filled[name], survey.misfits[name]
    if not filled:
        return "no cell holds a value. Fill it in, or leave it out with --drop."
    if facts and _exceeds(impossible := survey.impossible[name], MOST_LOST, filled):
        loss = facts.outcomes.loss
        takes = loss.targets if name == facts.target_name else "positive exposures"
        return (
            f"the {loss.name} family takes only {takes}, so {impossible:,} of {filled:,} rows "
            "would be left out. Choose another --family, or correct or empty those cells."
        )
    if entry.categories:
        counts = survey.undeclared.most_common()
        strays = [(label, count) for (column, label), count in counts if column == name and count]
        absent = [c for at, c in enumerate(entry.categories) if (name, at) not in survey.declared]
        respelt = strays and absent and _exceeds(strays[0][1], MOST_RESPELT, filled)
        if respelt or _exceeds(misfits, MOST_LOST, filled):
            examples = ", ".join(shown(label) for label, _ in strays[:3])
            return (
                f"{misfits:,} of {filled:,} cells hold labels such as {examples}, but the schema "
                f"lists {listed(entry.categories)}. Spell the categories as the file does or, if "
                "a label means no value, name it with --missing."
            )
    elif _exceeds(misfits, MOST_CLIPPED, filled):
        return (
            f"{misfits:,} of {filled:,} values lie beyond the schema's min and max. Check their "
            "unit and correct the bounds or, if a code means no value, name it with --missing."
        )
    ends = [end for column, end in survey.low_ends if column == name]
    if codes := reduce(add, ends).codes() if ends else None:
        flags = " ".join(f"--missing {code:.10g}" for code in codes)
        return (
            f"{codes[0]:.10g} lies far below the other values. If it means no value, pass {flags}. "
            "If it is real, give the column missing_codes = [] in the schema."
        )
    return None


def _exceeds(count: int, share: float, total: int) -> bool:
    return count > share * total and count >= min(STRAYS, total)


def _repeated_persons(survey: Survey, schema: Schema) -> list[str]:
    faults = []
    for name in dict.fromkeys(name for name, _, _ in survey.ids):
        parts = [part for part in survey.ids if part[0] == name]
        n_values = pc.count_distinct(pa.chunked_array([part[1] for part in parts])).as_py()
        n_cells = sum(part[2] for part in parts)
        is_factor = name in schema.columns and bool(schema.columns[name].categories)
        if look_like_persons(name, n_values, n_cells, is_factor=is_factor):
            faults.append(
                f"Column {name!r} seems to name persons who have several rows, and the fit would "
                f"protect only single rows. Pass --unit {name!r} or, if it names no person, "
                f"--drop {name!r}."
            )
    return faults
