"""Cells as the names of categories or classes. Each result depends on its own cell alone."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal

import numpy as np

from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.dates import DOTTED_TIME
from steadfit._names import fold, listed, locate
from steadfit._notes import note
from steadfit._types import Integers

NUMBER_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def labels(cells: Cells) -> tuple[list[str | None], Integers]:
    """The distinct cells as text (None for an empty one), and which of them each row holds."""
    distinct = cells.distinct
    return [label.strip() or None for label in distinct.texts.to_pylist()], distinct.codes


def count_labels(cells: Cells) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    for label, count in zip(labels(cells)[0], cells.distinct.counts.tolist(), strict=True):
        counts[label] += count
    return counts


def merge_spellings(title: str, counts: Counter[str | None]) -> list[str | None]:
    """One label, the commonest, for each set that differs only in case or padding; sorted."""
    commonest: dict[str, str | None] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label or "")):
        commonest.setdefault(fold(label or ""), label)
    names = [commonest[key] for key in sorted(commonest)]
    known = set(names)
    if respelt := sorted(counts.keys() - known, key=str):
        note(f"{title}: ignored letter case and spacing in {listed(respelt)}.")
    # "north." stays apart from "north", as "A+" must from "A".
    if odd := [name for name in names if name and name != name.rstrip(".,;") in known]:
        note(f"{title}: kept {listed(odd)} apart from the same without the last mark.")
    return names


def parse_number(text: str) -> float:
    """The number or truth value that `text` spells, or NaN."""
    try:
        return float(text)
    except ValueError:
        return NUMBER_WORDS.get(fold(text), math.nan)


def match_labels(found: Sequence[str | None], known: Sequence[str | None]) -> Integers:
    """The position of each found label among the known ones, or -1.

    Labels match as text, else but for case and padding, else by value ("1.0", "1", "true").
    """
    texts = [(label or "").strip() for label in known]
    by_text = locate((label or "" for label in found), texts)
    by_value = {_value(text): at for at, text in enumerate(texts)} if None in by_text else {}
    by_value.pop(None, None)
    positions = [
        by_value.get(_value(label or ""), -1) if position is None else position
        for label, position in zip(found, by_text, strict=True)
    ]
    return np.array(positions, dtype=np.int64)


def _value(text: str) -> float | Decimal | datetime | time | None:
    """What two spellings of a number, a date or a time share. Long numbers keep every digit."""
    number = parse_number(text)
    with suppress(ValueError, ArithmeticError):
        if abs(number) >= 2**53:
            return Decimal(text)
        if text[4:5] == "-" and text[:4].isdigit():
            return datetime.fromisoformat(text)
        if re.fullmatch(DOTTED_TIME, text):
            return time.fromisoformat(text.replace(".", ":").zfill(8))
        if ":" in text:
            return time.fromisoformat(text)
    return None if math.isnan(number) else number
