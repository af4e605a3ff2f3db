"""Numbers as people write them: 1234.5, 1.234,5, 1 234,5, $1,234.50, (12), 12-, 12 %, 70 kg."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar.evidence import Clues
from steadfit._data.grammar.spelling import PLAINLY_MISSING, as_mask, blanked, matches, try_cast
from steadfit._types import Mask

_CURRENCY = r"(?:US|[RACS]|HK|NZ)?[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN"
# No bare k, M or B: they may multiply the number.
UNIT = (
    rf"{_CURRENCY}|kr\.?|zł|Kč|円|元|%|‰|°[CF]?|[kcm]?m[23]?|[km]?g|lbs?|oz|ft|mi|m[lL]|km/h|mph"
    r"|kWh?|ms|sec|min|h|hrs?|yrs?|(?:hour|day|week|month|year)s?|pcs"
)
# Ways to write one unit, without a plural's s. A bare $, ¥ or ° may be any of its kind.
_SYNONYMS = (
    "$ US$ USD|$ C$ CAD|$ A$ AUD|$ S$|$ R$|$ HK$|$ NZ$|€ EUR|£ GBP|¥ 円 JPY|¥ 元 CNY|₹ INR|zł PLN"
    "|kr kr. SEK|kr kr. NOK|kr kr. DKK|° °C|° °F|ml mL|h hr hour|yr year"
)
_DRESSED = (
    rf"^(?P<lead>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][-+]?\d+)?)"
    rf"(?P<close>\)?) ?(?P<after>{UNIT})?(?P<tail>[-)]?)$"
)
WHOLE = r"-?\d{1,38}"
# A length of time as Python and pandas write it.
_DURATION = r"(-?\d{1,9}) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)"
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_PLAINLY_MISSING = pa.array(PLAINLY_MISSING)


def _digits_pattern(decimal: str, thousands: str) -> str:
    mark = f"[{thousands}' ]"
    # The second form groups by lakh and crore, as in 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    whole = rf"\d+|{grouped if thousands == ',' else grouped.partition('|')[0]}"
    return rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


class Plain(NamedTuple):
    """A column of bare numbers, which Arrow reads at full speed."""

    numbers: pa.ChunkedArray
    decimal: str


class Parts(NamedTuple):
    """Texts taken apart. `digits` is null where the text is no number."""

    digits: pa.Array
    signs: np.ndarray
    units: pa.Array

    def fits(self, decimal: str) -> Mask:
        return matches(self.digits, _DIGITS[decimal])

    def commonest_unit(self) -> str:
        """The currency or unit that most texts carry; "" if none carries any."""
        tally = pc.value_counts(self.units.filter(pc.not_equal(self.units, ""))).to_pylist()
        return max(tally, key=lambda entry: entry["counts"])["values"] if tally else ""

    def has_unit(self, unit: str) -> Mask:
        """Which texts agree with `unit`. Beside 12%, a bare 0.12 might mean either."""
        bare = matches(self.digits, "[0.,]+") if unit == "%" else as_mask(pc.equal(self.units, ""))
        return bare | as_mask(pc.equal(self.units, unit))

    def numbers(self, decimal: str) -> np.ndarray:
        """The values under one decimal mark; NaN where a text does not fit it."""
        digits = blanked(self.digits, ~self.fits(decimal))
        for mark in {".", ",", "'", " "} - {decimal}:
            digits = pc.replace_substring(digits, mark, "")
        unsigned = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        return self.signs * unsigned.to_numpy(zero_copy_only=False)


def same_unit(one: str, other: str) -> bool:
    both = {_singular(one), _singular(other)}
    return len(both) == 1 or any(both <= set(names.split()) for names in _SYNONYMS.split("|"))


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def as_float64(values: pa.ChunkedArray) -> pa.ChunkedArray:
    # Arrow's direct cast of a decimal can miss the nearest float.
    exact = values.cast(pa.string()) if pa.types.is_decimal(values.type) else values
    return exact.cast(pa.float64(), safe=False)


def read_plain(texts: pa.ChunkedArray) -> Plain | None:
    """The column, if each cell is missing or a bare number and one decimal mark serves all.

    `take_apart` must give each such cell the same value, or one cell would sway the others.
    """
    if (numbers := try_cast(texts, pa.float64())) is not None:
        return Plain(numbers, ".")
    if len(texts) > 1000 and read_plain(texts.slice(0, 100)) is None:
        return None
    texts = blanked(texts, _plainly_missing(texts))
    if (numbers := try_cast(texts, pa.float64())) is not None:
        return Plain(numbers, ".")
    texts = pc.ascii_trim_whitespace(texts)
    decimal = "." if pc.any(pc.match_substring(texts, ".")).as_py() else ","
    numbers = try_cast(pc.replace_substring(texts, decimal, "."), pa.float64())
    return None if numbers is None else Plain(numbers, decimal)


def _plainly_missing(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    # These words sort after every number, and comparing is four times as fast as looking up.
    words = pc.greater_equal(texts, "N")
    if pc.all(pc.is_in(texts.filter(words), _PLAINLY_MISSING)).as_py():
        return words
    return pc.is_in(texts, _PLAINLY_MISSING)


def take_apart(texts: pa.Array) -> Parts:
    """Split each text into its digits, its sign and its unit."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")  # full-width digits, no-break spaces
        texts = pc.replace_substring(pc.replace_substring_regex(texts, "[−–]", "-"), "’", "'")
    if matches(texts, _DURATION).any():
        texts = pa.array(map(_in_seconds, texts.to_pylist()), pa.string())
    # In a price such as 12,- the dash stands for "no cents", and is no minus sign.
    texts = pc.replace_substring_regex(texts, r"(\d[.,])--?( ?\D*)$", r"\1\2")
    found = pc.extract_regex(texts, _DRESSED)
    lead, before, sign, digits, close, after, tail = found.flatten()
    sign_marks = pc.binary_join_element_wise(lead, sign, close, tail, "")
    which = pc.index_in(sign_marks, pa.array(list(_SIGNS)))
    signs = pa.array(list(_SIGNS.values())).take(which).to_numpy(zero_copy_only=False)
    units = pc.binary_join_element_wise(before, after, "").fill_null("")
    singular = pc.replace_substring_regex(units, "^(..+)s$", r"\1")
    return Parts(blanked(digits, which.is_null()), signs, singular)


def _in_seconds(text: str) -> str:
    if not (found := re.fullmatch(_DURATION, text, re.ASCII)):
        return text
    days, hours, minutes, seconds = map(float, found.groups())
    return f"{((days * 24 + hours) * 60 + minutes) * 60 + seconds:.9f}"


def decimal_evidence(digits: pa.Array | pa.ChunkedArray) -> Clues:
    """Which decimal mark these numbers show. 0.5 and 1,234.5 show one; 1,234 fits both."""
    marked = pc.ascii_trim_whitespace(
        digits.filter(as_mask(pc.match_substring_regex(digits, "[.,]")))
    )
    if not len(marked):
        return Clues()
    return Clues.weigh({mark: matches(marked, form) for mark, form in _DIGITS.items()}, marked)
