"""Which rows belong to one person."""

import hashlib
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from steadfit._data.grammar.spelling import MISSING, PADDING
from steadfit._data.identifiers import words_of
from steadfit._data.inputs import as_inputs
from steadfit._data.labels import labels
from steadfit._data.pieces import Piece
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import Schema
from steadfit._data.series import as_array
from steadfit._data.target import Target
from steadfit._names import fold, locate
from steadfit._types import Integers
from steadfit.exceptions import InputError
from steadfit.privacy.balance import UNNAMED

# A number as programs write it. "12e3" is more likely a name.
NUMERAL = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?(e[-+][0-9]{1,2})?|[0-9]\.[0-9]+e[0-9]{1,2}")

_PERSON = (
    "(patient|subject|participant|respondent|person|customer|client|user|member|employee|student"
    "|household|account|worker|donor|volunteer|applicant|borrower|child|pupil|individual|driver"
    "|policy ?holder|beneficiary|family|mother|player|voter)"
)
# Names that can hardly mean anything else, and names that may also be a count or a kind.
_SURELY = re.compile(
    rf"(.* )?({_PERSON} ?(id|identifier)|(p|pt|hh|cust|emp|pat|u?subj) ?(id|no))|id {_PERSON}"
    "|id|uid|seqn|mrn|ssn|nhs ?(no|number)"
)
_PERHAPS = re.compile(
    rf"{_PERSON}( ?(no|nr|num|number|code|key|name))?|subj|e ?mail( address)?|full ?name"
)
_ANY_ID = re.compile(r"(.* )?(id|uuid|guid)|id .*")
# A count or a kind has at most so many values. Sites and products have more rows each than this.
FEW_KINDS, MOST_ROWS_EACH = 30, 10


def may_name_persons(column: str, dropped: Sequence[str] = ()) -> bool:
    named = any(pattern.fullmatch(words_of(column)) for pattern in (_SURELY, _PERHAPS, _ANY_ID))
    return named and fold(column) not in map(fold, dropped)


def look_like_persons(column: str, n_values: int, n_cells: int, *, is_factor: bool) -> bool:
    """Whether a column that `may_name_persons` seems to name some in several rows."""
    if n_values == n_cells:
        return False
    if _SURELY.fullmatch(words_of(column)):
        return n_values > 2
    if is_factor or n_values <= FEW_KINDS:
        return False
    return bool(_PERHAPS.fullmatch(words_of(column))) or n_cells <= MOST_ROWS_EACH * n_values


def unit_name(groups: Any, schema: Schema | None) -> str | None:
    """What names a person: the groups, or else the schema's unit. None if a row is the unit."""
    if groups is None:
        return schema.unit if schema else None
    name = getattr(groups, "name", None)
    return name if isinstance(name, str) and name else UNNAMED


def person_keys(column: str, piece: Piece) -> Integers:
    """A hash of each row's person, from the groups or else from the unit's `column`.

    Two spellings may be one person, and to treat two persons as one is always safe.
    """
    inputs = as_inputs(piece.X, PRIVATE)
    if piece.group is not None:
        groups = as_array(piece.group, PRIVATE)
        if groups.shape != (inputs.shape[0],):
            raise InputError("groups must hold one label for each row of X.")
        cells = Target(groups).cells
    else:
        (position,) = locate([column], inputs.names)
        if position is None:
            raise InputError(
                f"The schema's unit is {column!r}, which the table lacks. "
                "Add that column, or pass groups."
            )
        cells = inputs.cells(position)
    names, codes = labels(cells)
    if any(_trimmed(name) in MISSING for name in names):
        raise InputError(
            "Some rows do not say whose they are (the label is empty, or a mark such as NA), so "
            "no person could be protected in them. "
            "Fill in the unit of every row, or drop those rows."
        )
    digests = (hashlib.blake2b(_spelling(name), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), np.int64)[codes]


def _trimmed(label: str | None) -> str:
    return fold((label or "").strip(PADDING))


def _spelling(label: str | None) -> bytes:
    """One form for "P7" and "p7 ", and for "070", "70.00" and "7e+01"."""
    text = _trimmed(label)
    if NUMERAL.fullmatch(text):
        text = f"{Decimal(text):f}"
        return (text.rstrip("0").rstrip(".") if "." in text else text).encode()
    return text.removesuffix(".0").encode()
