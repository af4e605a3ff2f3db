"""The kind of a column, from its cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar import dates
from steadfit._data.grammar.booleans import are_yes_or_no
from steadfit._data.grammar.cells import Cells, Distinct
from steadfit._data.grammar.spelling import matches, shown
from steadfit._data.grammar.storage import Kind
from steadfit._types import Mask

FEW = 20  # different values that still make a list of categories
_SAMPLE_ROWS = 1000


def infer_kind(cells: Cells, *, typed_as_text: bool = False) -> tuple[Kind, str | None]:
    """The kind, and a remark if it was a close call.

    A column of numbers or dates with stray cells keeps its kind, so that they are reported.
    But a short list of values that a program has `typed_as_text` stays labels on a close call.
    """
    if cells.kind:
        return cells.kind, None
    if cells.written.plain is not None:
        return "number", None
    if cells.iso_dates is not None:
        return "date", None
    if _is_free_text(cells):
        return "text", None
    distinct = cells.distinct
    if distinct.missing.all():
        return ("text" if any(distinct.texts.to_pylist()) else "number"), None
    if _is_boolean(distinct):
        # Two clean labels give the same model as yes and no.
        is_clean = len(distinct.texts) <= 2 and not distinct.missing.any()
        return "text" if typed_as_text and is_clean else "boolean", None
    for kind, readable in _readable(cells).items():
        strays = ~readable & ~distinct.missing
        if _outnumber(readable, strays, distinct):
            is_short = typed_as_text and strays.any() and len(distinct.texts) <= FEW
            if not (is_short or _are_labels(readable, strays, distinct)):
                return kind, None
            example = shown(distinct.texts[int(np.argmax(strays))].as_py())
            return "text", f"read as text, since cells such as {example} are not {kind}s"
    return "text", None


def _readable(cells: Cells) -> dict[Kind, Mask]:
    """Which distinct cells look like numbers, and which like dates."""
    texts = cells.distinct.texts
    if not pc.any(pc.match_substring_regex(texts, "[0-9０-９]")).as_py():
        return {}
    is_number = cells.parts.fits(".") | cells.parts.fits(",")
    if len(texts) <= FEW:  # choices such as 6 months and 1 year are labels
        is_number &= cells.parts.has_unit(cells.parts.commonest_unit())
    is_date = matches(texts, dates.DATE)
    if is_date.any() and dates.are_times_of_day(texts.filter(~cells.distinct.missing)):
        return {}
    return {"number": is_number, "date": is_date}


def _is_free_text(cells: Cells) -> bool:
    """Whether cells from all over a long column vary widely, and none is a number or a date."""
    values = cells.values
    if len(values) < 10 * _SAMPLE_ROWS:
        return False
    starts = range(0, len(values), len(values) // (_SAMPLE_ROWS // 10))
    runs = [chunk for start in starts for chunk in values.slice(start, 10).chunks]
    sample = Cells(pa.concat_arrays(runs))
    varied = len(sample.distinct.texts) > _SAMPLE_ROWS // 2
    return varied and not any(readable.any() for readable in _readable(sample).values())


def _is_boolean(distinct: Distinct) -> bool:
    if len(distinct.texts) > 5 * FEW:
        return False
    words = pc.utf8_lower(distinct.texts)
    # Beside yes and no, these are a third answer.
    if {"unknown", "none"} & set(words.to_pylist()):
        return False
    return are_yes_or_no(set(words.filter(~distinct.missing).to_pylist()))


def _outnumber(readable: Mask, strays: Mask, distinct: Distinct) -> bool:
    by_rows = distinct.counts[readable].sum() > distinct.counts[strays].sum()
    return bool(by_rows or readable.sum() > strays.sum())


def _are_labels(readable: Mask, strays: Mask, distinct: Distinct) -> bool:
    """Whether the strays are no slips: 3+ among 0, 1 and 2, or many codes such as A/5 2117."""
    if not strays.any():
        return False
    n_values = readable.sum() + strays.sum()
    if n_values > FEW:
        return bool(strays.sum() > max(FEW, n_values / 5))
    values_repeat = distinct.counts[readable].mean() >= 2
    return bool(values_repeat and distinct.counts[strays].min() >= 2)
