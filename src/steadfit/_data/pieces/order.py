"""Rows are paired by position, as in scikit-learn. That is wrong if their labels were shuffled."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from steadfit.exceptions import InputError

_ARGUMENTS = {"weight": "sample_weight", "group": "groups"}

# For two parts whose pandas indexes differ, a number that is 0 only if they hold the same labels.
# It adds up over the pieces of a table.
Comparison = dict[tuple[str, str], int]


def compare_indexes(parts: Mapping[str, Any]) -> Comparison:
    pandas = nw.dependencies.get_pandas()
    kinds = (pandas.Series, pandas.DataFrame) if pandas else ()
    indexes = {name: part.index for name, part in parts.items() if isinstance(part, kinds)}

    def total(index: Any) -> int:
        return int(pandas.util.hash_array(_labels(index), categorize=False).sum())

    return {
        (one, other): total(ours) - total(theirs)
        for (one, ours), (other, theirs) in combinations(indexes.items(), 2)
        if not ours.equals(theirs) and not np.array_equal(_labels(ours), _labels(theirs))
    }


def _labels(index: Any) -> Any:
    """In one form for 3 and 3.0, and for all the ways to store a text or a moment."""
    if index.dtype.kind in "iuf":
        return index.to_numpy(float)
    if index.dtype.kind == "M":
        return index.to_numpy("datetime64[us]").view("i8")
    return index.to_flat_index().map(str).to_numpy(object)


def refuse_other_order(comparisons: Sequence[Comparison]) -> None:
    for pair in dict.fromkeys(pair for each in comparisons for pair in each):
        if not sum(each.get(pair, 0) for each in comparisons) % 2**64:
            one, other = (_ARGUMENTS.get(name, name) for name in pair)
            raise InputError(
                f"{one} and {other} have the same index labels in another order, so their rows "
                f"may not belong together. To pair them by label, pass {other}.loc[{one}.index]; "
                f"to pair them by position, {other}.to_numpy()."
            )
