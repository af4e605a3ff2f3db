"""Columns that name or number the rows, or their owners. Only a name tells them from a count."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.infer import FEW
from steadfit._notes import note

_ID = re.compile(
    r"(^| )(id|u?uid|guid)$|^id "
    r"|^(index|idx|row|row ?(names?|num(ber)?|no|nr|id|index)|unnamed( \d+)+|(index )?level \d|)$"
    r"|^(hh|cust|emp|pat|u?subj|case|obs|record|sample|order)id$|^(seqn|mrn|ssn)$"
)
_OWNER = re.compile(
    r"^(patient|subject|participant|respondent|person|customer|client|user|member|employee|student"
    r"|household|account|subj|worker|donor|volunteer|applicant|borrower)"
    r"( ?(id|no|nr|num|number|code|key))?$"
)
_NAME = re.compile(r"^((full|last|user|patient|customer|employee|student) ?)?name$|^e ?mail")
# Row numbers in readr, SAS and Stata; and in R and data.table, unless the name is one of a series.
_ROW_NUMBERS = {"...1", "_N_", "_n_", "_n"}
_STAND_INS, _SERIES = {"X", "X.1", "X1", "V1"}, {"Y", "Z", "X2", "V2"}
# These may as well name a measurement, so the numbers must also run on with few gaps.
_COUNTER = re.compile(
    r"(^| )(no|nr|key)$|^(#|n°|nº|num|number|obs|observation|record|case|serial|seq|sno|c0"
    r"|column \d+|(obs|observation|record|case|serial|sample|line|order|ticket|invoice)"
    r" (num|number))$"
)


def is_id(name: str) -> bool:
    words = words_of(name)
    return bool(_ID.search(words) or _OWNER.search(words))


def numbers_the_rows(name: str, cells: Cells, n_rows: int, names: Sequence[str]) -> bool:
    """`cells` are numbers, perhaps a sample of `n_rows`. A note points out a case in doubt."""
    is_named = is_id(name) or name in _ROW_NUMBERS or _COUNTER.search(words_of(name))
    if not is_named and (len(names) == 1 or name != names[0]):
        return False
    values = cells.floats()
    values = values[np.isfinite(values)]
    if not len(values) or (values != values.round()).any():
        return False
    # Counted as stored, since floats would merge long ones.
    n_distinct = pc.count_distinct(cells.values.filter(np.isfinite(cells.floats()))).as_py()
    if n_distinct > FEW and re.search(r"(^| )id$", words_of(name)):
        return True  # if it repeats, it names the rows' owners, and a line through those is noise
    if n_distinct < len(values):
        note_repeats(name, n_distinct, "a number")
    elif is_named:
        return is_id(name) or bool(np.ptp(values) < 2 * n_rows)
    elif n_rows > FEW and values.min() >= 0 and values.max() <= n_rows:
        if name in _STAND_INS and _SERIES.isdisjoint(names):
            return True
        note(f"{name!r} counts the rows. Unless it measures something, such as time, drop it.")
    return False


def note_repeats(name: str, n_distinct: int, used_as: str) -> None:
    if (is_id(name) and n_distinct > 2) or (_NAME.search(words_of(name)) and n_distinct > FEW):
        note(
            f"{name!r} looks like an ID whose values repeat, as a person's would, and was fitted "
            f"as {used_as}. If it is one, drop it, or make it the group (--group)."
        )


def words_of(name: str) -> str:
    """One form for PatientID, patient_id and "Patient ID"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.split(r"[\s_.:-]+", spaced)).strip()
