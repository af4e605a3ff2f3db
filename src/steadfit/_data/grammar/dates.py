"""Dates as people write them: 2024-01-31T09:30Z, 31/01/2024, 1/31/24 9:30 AM, 31 Jan 2024."""

import re
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit._data.grammar.centuries import ANY_YEAR, Years, full_year
from steadfit._data.grammar.evidence import Clues
from steadfit._data.grammar.spelling import matches, try_cast

TIMESTAMP = pa.timestamp("us")
MICROSECONDS_PER_DAY = 86_400_000_000
ORDERS = ("dmy", "mdy", "ymd")

# Spelt out because the standard library's names follow the machine's locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
# Day and month could stand either way. 1.2.10 is left out: it is likelier a version number.
_UNORDERED = rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
_ORDERED = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
    rf"|{_DAY}\.?[-/ ]?{_MONTH}\.?,?[-/ ]?{_YEAR}|{_MONTH}\.?[-/ ]{_DAY},?[-/ ]{_YEAR}"
)
_TIME = (
    r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"\s?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
DATE = (
    r"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?P<unordered>{_UNORDERED})|(?P<ordered>{_ORDERED}))(?:(?:t|,? +){_TIME})?)"
)
_DATE = re.compile(DATE)
DAY_COUNT = r"[1-7]\d{4}(\.\d+)?"  # 1927 to 2119
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# Other programs count days from 1960 or 1970, which would be read 60 years early or more.
_YEARS_ASTRAY = 30
DOTTED_TIME = r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d"


def days_since_epoch(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / 86_400


def read_iso(texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column, if each cell is in ISO 8601 form, which Arrow reads at full speed."""
    for timestamp in (TIMESTAMP, pa.timestamp("us", "UTC")):
        if (moments := try_cast(texts, timestamp)) is not None:
            moments = moments.cast(TIMESTAMP)
            # `parse` has no year 0, and a cell must read the same on both paths.
            years = pc.year(pa.array(list(pc.min_max(moments).values()), TIMESTAMP)).to_pylist()
            in_range = all(year and year <= datetime.max.year for year in years)
            return moments if in_range and pc.min(texts).as_py() >= "0001" else None
    return None


def parse(text: str, order: str | None, years: Years = ANY_YEAR) -> datetime | None:
    """The moment that `text` names, in UTC if it has an offset; None if it names none."""
    try:
        if found := _DATE.fullmatch(text):
            ordered, unordered = found["ordered"], found["unordered"]
            day = _ordered(ordered, years) if ordered else _by(unordered, order, years)
            return day and _at_time(day, found)
        return _from_number(text, years)
    except (ValueError, OverflowError, LookupError):
        return None


def order_evidence(texts: list[str]) -> Clues:
    """Which order of day, month and year these dates show. 01/02/2024 fits two."""
    found = filter(None, map(_DATE.fullmatch, texts))
    days = list(dict.fromkeys(match["unordered"] for match in found if match["unordered"]))
    # Of the short forms, only 24-01-31 is ever written year first.
    orders = ORDERS if any(re.fullmatch(r"\d\d-\d\d-\d\d", day) for day in days) else ORDERS[:2]
    fits = {order: np.array([bool(parse(day, order)) for day in days], bool) for order in orders}
    return Clues.weigh(fits, pa.array(days))


def short_years(texts: pa.Array, order: str | None, years: Years) -> frozenset[int]:
    """The years of the dates that give theirs in two digits."""
    found = pc.extract_regex(texts, f"^{DATE}$").drop_null()
    days = pc.binary_join_element_wise(found.field("ordered"), found.field("unordered"), "")
    short = days.filter(~matches(days, r".*\d{4}.*")).unique().to_pylist()
    return frozenset(day.year for text in short if (day := parse(text, order, years)))


def are_times_of_day(texts: pa.Array) -> bool:
    """Whether cells such as 18.00.00 are all times, and too many for a slip are no dates."""
    if not matches(texts, DOTTED_TIME).all():
        return False
    unread = (sum(not parse(text, order) for text in texts.to_pylist()) for order in ORDERS[:2])
    return min(unread) > len(texts) / 20


def _ordered(text: str, years: Years) -> datetime:
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 3:
        year, month, day = map(int, numbers)
        return datetime(year, month, day)
    name = re.findall("[a-z]{3,}", text.lower())[0]
    return datetime(_year(numbers[1], years), _MONTHS[name], int(numbers[0]))


def _by(text: str, order: str | None, years: Years) -> datetime | None:
    if order is None:
        return None
    parts = dict(zip(order, re.findall(r"\d+", text), strict=True))
    return datetime(_year(parts["y"], years), int(parts["m"]), int(parts["d"]))


def _year(digits: str, years: Years) -> int:
    return int(digits) if len(digits) > 2 else full_year(int(digits), years)


def _at_time(day: datetime, found: re.Match[str]) -> datetime:
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    microsecond = int((found["fraction"] or "").ljust(6, "0")[:6])
    moment = day.replace(hour=hour, minute=minute, second=second, microsecond=microsecond)
    if not found["offset"]:
        return moment
    aware = datetime.fromisoformat(moment.isoformat() + found["offset"])
    return aware.astimezone(UTC).replace(tzinfo=None)


def _from_number(text: str, years: Years) -> datetime | None:
    """20240131, or a spreadsheet's day count. Only a column known to hold dates gets here."""
    if re.fullmatch(r"[12]\d{7}", text):
        return datetime.fromisoformat(text)
    if re.fullmatch(DAY_COUNT, text):
        moment = _SPREADSHEET_EPOCH + timedelta(milliseconds=round(float(text) * 86_400_000))
        if years[0] - _YEARS_ASTRAY <= moment.year <= years[1] + _YEARS_ASTRAY:
            return moment
    return None
