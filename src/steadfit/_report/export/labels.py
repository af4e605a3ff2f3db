"""Users' text as an export holds it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from steadfit._data.columns import Column, Text
from steadfit._data.grammar.codes import Codes, code_spellings
from steadfit._data.grammar.spelling import PADDING
from steadfit._data.labels import NUMBER_WORDS, match_labels, parse_number
from steadfit.exceptions import InputError


def check_text(text: str) -> str:
    """Databases and runtimes end a string at a NUL, and so would read another one."""
    if "\0" in text:
        raise InputError(
            f"{text!r} holds a NUL character, which no export can. Remove it and refit."
        )
    return text


def spellings(column: Column, codes: Codes) -> dict[str, int]:
    """The usual ways to write each category, and those that the fit saw, with their positions."""
    assert isinstance(column, Text)
    labels = ["", " ", *(column.spellings or ())]
    for category in filter(None, column.categories):
        labels += [*_cases(category), *_same_value(parse_number(category))]
    gaps = [case for code in code_spellings(codes) for case in _cases(code)]
    return {check_text(label): at for label, at in _matched(column, labels, gaps).items()}


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.upper(), text.title(), text.capitalize()


def decimal_spellings(column: Text) -> dict[str, int]:
    """The categories that are numbers, as a DECIMAL writes them, less the last zeros: 1. and 2.5"""
    labels = []
    for category in filter(None, column.categories):
        with suppress(ArithmeticError):
            if abs((number := Decimal(category)).adjusted()) < 40 and number.is_finite():
                labels.append(f"{number:.80f}")
    return {label.rstrip("0"): at for label, at in _matched(column, labels).items()}


def _matched(column: Text, labels: list[str], gaps: Sequence[str] = ()) -> dict[str, int]:
    read = {label: label.strip(PADDING).strip() for label in labels} | dict.fromkeys(gaps, "")
    bare = [text or column.missing for text in read.values()]
    matches = match_labels(bare, column.categories)
    return {label: int(at) for label, at in zip(read, matches, strict=True) if at >= 0}


def _same_value(value: float) -> list[str]:
    if not math.isfinite(value):
        return []
    words = [word for word, truth in NUMBER_WORDS.items() if truth == value]
    whole = [f"{value:.0f}"] if value.is_integer() else []
    return [repr(value), *whole, *words, *map(str.title, words), *map(str.upper, words)]
