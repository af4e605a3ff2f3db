"""Users' text as an export holds it."""

import math
from contextlib import suppress
from decimal import Decimal

from steadfit._data.columns import Column, Text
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


def spellings(column: Column) -> dict[str, int]:
    """The usual ways to write each category, and those that the fit saw, with their positions."""
    assert isinstance(column, Text)
    labels = ["", *(column.spellings or ())]
    for category in filter(None, column.categories):
        cases = category.lower(), category.upper(), category.title(), category.capitalize()
        labels += [category, *cases, *_same_value(parse_number(category))]
    return {check_text(label): at for label, at in _matched(column, labels).items()}


def decimal_spellings(column: Text) -> dict[str, int]:
    """The categories that are numbers, as a DECIMAL writes them, less the last zeros: 1. and 2.5"""
    labels = []
    for category in filter(None, column.categories):
        with suppress(ArithmeticError):
            if abs((number := Decimal(category)).adjusted()) < 40 and number.is_finite():
                labels.append(f"{number:.80f}")
    return {label.rstrip("0"): at for label, at in _matched(column, labels).items()}


def _matched(column: Text, labels: list[str]) -> dict[str, int]:
    bare = [label.strip(PADDING).strip() or column.missing for label in labels]
    matches = match_labels(bare, column.categories)
    return {label: int(at) for label, at in zip(labels, matches, strict=True) if at >= 0}


def _same_value(value: float) -> list[str]:
    if not math.isfinite(value):
        return []
    words = [word for word, truth in NUMBER_WORDS.items() if truth == value]
    whole = [f"{value:.0f}"] if value.is_integer() else []
    return [repr(value), *whole, *words, *map(str.title, words), *map(str.upper, words)]
