"""Matching the names that people type, and quoting them safely in messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Value = TypeVar("Value")


def fold(name: str) -> str:
    """The form in which names that differ only in padding, case or Unicode spelling agree."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def locate(wanted: Iterable[str], present: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands in `present`: as it is, or else by its one folded match."""
    exact = {name: position for position, name in enumerate(present)}
    folded: dict[str, int | None] = {}
    for position, name in enumerate(present):
        key = fold(name)
        folded[key] = None if key in folded else position
    return [exact[name] if name in exact else folded.get(fold(name)) for name in wanted]


def by_name(values: Mapping[str, Value], present: Sequence[str]) -> dict[str, Value]:
    """The values whose name is `present`, under its spelling there."""
    values = spread(values, present)
    found = zip(locate(values, present), values.values(), strict=True) if values else ()
    return {present[at]: value for at, value in found if at is not None}


def spread(values: Mapping[str, Value], present: Sequence[str]) -> dict[str, Value]:
    """With each pattern, such as "snp_*", replaced by the names that it is the first to cover.

    A name that has a value of its own keeps it, and a pattern that matches no name stays.
    """
    if not any("*" in name for name in values):
        return dict(values)
    found = locate(values, present)
    result: dict[str, Value] = {}
    taken = {present[at] for at in found if at is not None}
    for (name, value), at in zip(values.items(), found, strict=True):
        covered = []
        if at is None and "*" in name:
            pattern = re.compile(".*".join(map(re.escape, fold(name).split("*"))))
            covered = [each for each in present if pattern.fullmatch(fold(each))]
        for each in covered or [name]:
            if not covered or each not in taken:
                result.setdefault(each, value)
    return result


def nearest(name: str, candidates: Iterable[str]) -> list[str]:
    """Up to three candidates that `name` may be a misspelling, or a part, of."""
    by_folded = {fold(candidate): candidate for candidate in candidates}
    typed = fold(name)
    longer = [other for other in by_folded if len(typed) > 2 and typed in other]
    return [by_folded[match] for match in difflib.get_close_matches(typed, by_folded) or longer[:3]]


def listed(names: Sequence[object], most: int = 8) -> str:
    """The first few names, each quoted, with control characters escaped."""
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(name: str, candidates: Sequence[str]) -> str:
    """A sentence that helps someone who asked for a column that is not among `candidates`."""
    if close := nearest(name, candidates):
        return f"Did you mean {' or '.join(map(repr, close))}?"
    return f"The columns are {listed(candidates)}."


def lacking(absent: Sequence[str], wanted: Iterable[str], present: Sequence[str]) -> str:
    """The end of a sentence on a table that has only some of the `wanted` columns."""
    taken = set(wanted)
    others = [name for name in present if name not in taken]
    hint = suggestion(absent[0], others if nearest(absent[0], others) else present)
    return f"lacks the column {listed(absent)}. {hint}"


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
