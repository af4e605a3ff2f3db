"""A date or a timestamp as days since 1970, in SQL. No date function is common to databases."""

DIGITS = "'0123456789'"
# Where each field stands in 2024-03-01 14:30:00+01:00:00, and how long it is.
FIELDS = {
    "yyyy": (1, 4),
    "mm": (6, 2),
    "dd": (9, 2),
    "hh": (12, 2),
    "mi": (15, 2),
    "ss": (18, 2),
    "zone_hh": (21, 2),
    "zone_mi": (24, 2),
    "zone_ss": (27, 2),
}
# From January on: the days of each month beyond 28, and the days since the last 1 March.
EXTRA_DAYS, SINCE_MARCH = "303232332323", "306337000031061092122153184214245275"
DAYS_BEFORE_1970 = 719_469  # counted from the day before 1 March of the year 0


def days_since_1970(text: str) -> str:
    """NULL unless `text` is a real moment in ISO 8601, as databases write their own."""
    rest = f"SUBSTR({text}, 12)"
    zone = f"LTRIM({rest}, '0123456789:. ')"
    clock = f"RTRIM(SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH({zone})))"
    parts = (
        f"SELECT SUBSTR(REPLACE({text}, 'T', ' ') || ' ', 1, 11) AS steadfit_day, "
        f"{clock} AS steadfit_clock, REPLACE({zone}, 'Z', '') AS steadfit_zone"
    )
    stamp = (
        "SELECT steadfit_day "
        "|| SUBSTR(steadfit_clock, 1, 8) || SUBSTR('00:00:00', LENGTH(steadfit_clock) + 1) "
        "|| steadfit_zone || SUBSTR('+00:00:00', LENGTH(steadfit_zone) + 1) AS stamp, "
        "SUBSTR(steadfit_clock, 9) AS fraction"
    )
    fields = {name: f"SUBSTR(stamp, {at}, {size})" for name, (at, size) in FIELDS.items()}
    shaped = (
        "stamp LIKE '____-__-__ __:__:_____:__:__' AND SUBSTR(stamp, 20, 1) IN ('+', '-') "
        f"AND RTRIM({' || '.join(fields.values())}, {DIGITS}) = '' "
        f"AND (fraction = '' OR RTRIM(fraction, {DIGITS}) = '.')"
    )
    # A cast of anything else would abort the query.
    checked = f"SELECT CASE WHEN {shaped} THEN stamp END AS stamp, fraction"
    numbers = ", ".join(f"CAST({field} AS INTEGER) AS {name}" for name, field in fields.items())
    sign = "CASE SUBSTR(stamp, 20, 1) WHEN '-' THEN -1 ELSE 1 END AS zone_sign"
    query = parts
    # Without the LIMIT, PostgreSQL copies each step into every use of it, and runs out of memory.
    for step in stamp, checked, f"SELECT {numbers}, {sign}, fraction", f"SELECT {_days()}":
        query = f"{step}\n    FROM ({query} LIMIT 1) AS moment"
    return f"({query})"


def _days() -> str:
    leap = "mm = 2 AND yyyy % 4 = 0 AND (yyyy % 100 > 0 OR yyyy % 400 = 0)"
    last = (
        f"28 + CAST(SUBSTR('{EXTRA_DAYS}', mm, 1) AS INTEGER) + CASE WHEN {leap} THEN 1 ELSE 0 END"
    )
    real = "yyyy > 0 AND mm BETWEEN 1 AND 12 AND hh < 24 AND mi < 60 AND ss < 60"
    years = "(yyyy - CASE WHEN mm < 3 THEN 1 ELSE 0 END)"
    # Some databases divide integers exactly, and others round down.
    fourth, hundredth, last_one = (f"({years} - {years} % {n}) / {n}" for n in (4, 100, 400))
    days = (
        f"365 * {years} + {fourth} - {hundredth} + {last_one} "
        f"+ CAST(SUBSTR('{SINCE_MARCH}', 3 * mm - 2, 3) AS INTEGER) + dd - {DAYS_BEFORE_1970}"
    )
    seconds = (
        "3600 * hh + 60 * mi + ss - zone_sign * (3600 * zone_hh + 60 * zone_mi + zone_ss) "
        "+ CAST('0' || fraction AS DOUBLE PRECISION)"
    )
    moment = f"CASE WHEN dd BETWEEN 1 AND {last} THEN {days} + ({seconds}) / 86400 END"
    return f"CASE WHEN {real} THEN {moment} END"
