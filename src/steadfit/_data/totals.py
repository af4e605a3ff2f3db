"""Rows that add up other rows, whatever their label."""

from collections.abc import Callable, Iterable

import numpy as np

from steadfit._types import Floats, Mask

MOST_COLUMNS = 50  # enough to tell by
_TOLERANCE = 1e-3  # for totals of figures that were rounded afterwards
_FEWEST_ADDENDS = 8  # with fewer, a sum may be chance
_LONGEST_GROUP = 2000


def total_rows(numbers: Floats) -> Mask:
    """The subtotals and the grand total of a whole table, whose gaps are 0."""
    sums = _subtotals(numbers)
    others = numbers[~sums] if sums.any() else numbers
    if (at := row_of_totals(others, lambda: [others], ends_table=True)) is not None:
        sums[np.flatnonzero(~sums)[at]] = True
    return sums


@np.errstate(all="ignore")
def row_of_totals(
    numbers: Floats, whole: Callable[[], Iterable[Floats]], *, ends_table: bool
) -> int | None:
    """The row that adds up all others of the table, of which `numbers` is one batch in `whole`.

    Gaps are 0. A total is the largest cell of its column, so for most tables one batch is enough.
    """
    sizes = np.abs(numbers)
    if not sizes.any():
        return None
    peaks = np.bincount(sizes.argmax(axis=0)[sizes.any(axis=0)])
    last = [len(numbers) - 1] if ends_table else []
    for at in dict.fromkeys([*last, int(peaks.argmax())]):
        fewest = 1 if at in last else 2
        if (np.sum(sizes >= sizes[at], axis=0) == 1).any() and _is_total(
            numbers[at], whole(), fewest
        ):
            return at
    return None


def _is_total(row: Floats, whole: Iterable[Floats], fewest_sums: int) -> bool:
    sums, n_addends, n_as_large = -row, np.full(len(row), -1), np.full(len(row), -1)
    for batch in whole:
        sums = sums + batch.sum(axis=0)
        n_addends += np.count_nonzero(batch, axis=0)
        n_as_large += np.count_nonzero(np.abs(batch) >= np.abs(row), axis=0)
        if (n_as_large > 0).all():
            return False
    equal = _equal(sums, row)
    n_sums, n_filled = equal.sum(), np.count_nonzero(row)
    # Beside two sums, the other cells may be means or rates.
    are_most = n_sums >= fewest_sums if n_filled == 1 else n_sums >= max(2, n_filled / 3)
    return bool(are_most and n_addends[equal & (n_as_large == 0)].sum() >= _FEWEST_ADDENDS)


@np.errstate(all="ignore")
def _subtotals(numbers: Floats) -> Mask:
    """The rows that close each group with its sums, if the whole table is made of such groups."""
    closes, start, n_telling = np.zeros(len(numbers), dtype=bool), 0, 0
    while start < len(numbers) - 1:  # one last row may be the grand total
        rows = numbers[start : start + _LONGEST_GROUP]
        equal = _equal(np.cumsum(rows[:-1], axis=0), rows[1:])
        is_sum = equal.sum(axis=1) >= np.maximum(2, np.count_nonzero(rows[1:], axis=1) / 2)
        if not is_sum.any():
            return np.zeros_like(closes)
        size = int(is_sum.argmax()) + 1
        # A cell that merely repeats one above it is no evidence.
        is_largest = np.abs(rows[size]) > np.abs(rows[:size]).max(axis=0)
        n_telling += int(np.count_nonzero(equal[size - 1] & is_largest) > 1)
        closes[start + size] = True
        start += size + 1
    # Nor is a pattern that repeats, such as 1, 2, 3.
    n_telling = min(n_telling, len(np.unique(numbers[closes], axis=0)))
    return closes & (n_telling > max(1, closes.sum() / 2) and np.sum(~closes) >= _FEWEST_ADDENDS)


def _equal(sums: Floats, totals: Floats) -> Mask:
    return (np.abs(sums - totals) <= _TOLERANCE * np.abs(totals)) & (totals != 0)
