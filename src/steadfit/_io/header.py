"""Which row names the columns, and the names that they get."""

import re
import statistics
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import pyarrow as pa

from steadfit._data.grammar.origin import as_flag
from steadfit._data.grammar.spelling import MISSING, PADDING, PLAINLY_MISSING
from steadfit._io import limits
from steadfit._io.formulas import unguard
from steadfit._io.options import Request
from steadfit._names import fold, listed, locate, spread
from steadfit._notes import note
from steadfit.exceptions import InputError

Row = Sequence[str]

HEAD_ROWS = 100  # how far down a header is looked for
SUBHEADER_ROWS = 4  # how many rows of units or labels may stand below it
_COLUMNS_COMPARED = 200  # to tell a header from a row
# TOA5 opens the line on which a Campbell data logger describes itself.
_COMMENT = re.compile(r"#(?!N/A$)|TOA5$")
_FIGURE = re.compile(r"[-+($€£]{0,2}[.,]?\d[-\d.,:/ ]*(e[-+]?\d+)?[%)€]?", re.IGNORECASE)


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return bool(_FIGURE.fullmatch(cell.strip(PADDING)))


def is_blank(row: Row) -> bool:
    return not any(cell.strip(PADDING) for cell in row)


def is_comment(row: Row) -> bool:
    return bool(row and _COMMENT.match(row[0]))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, not counting lines of one cell, which may be titles."""
    return statistics.mode([len(row) for row in rows if len(row) > 1] or [1])


def rows_naming(rows: Sequence[Row], wanted: Collection[str] | None) -> Iterator[int]:
    """The rows that hold every wanted name."""
    names = {fold(name) for name in wanted or () if "*" not in name}  # which may be a pattern
    for index, row in enumerate(rows if names else ()):
        if len(row) >= len(names) and names <= _folded(row):
            yield index


def _folded(row: Row) -> set[str]:
    return set(map(fold, [*_distinct(row)[0], row[0].lstrip("#")]))


def find_header(rows: Sequence[Row], request: Request) -> int:
    """The index of the header among the first rows that are not blank."""
    if (named := next(rows_naming(rows, request.wanted), None)) is not None:
        return named
    names = set(map(fold, request.wanted or request.hints))
    if request.header_decides:
        return next((index for index, row in enumerate(rows) if names & _folded(row)), 0)
    plain = [index for index, row in enumerate(rows) if not is_comment(row)] or [0]
    found = _or_comment(plain[_likeliest([rows[index] for index in plain])], rows)
    if names and not names & _folded(rows[found]):  # as below lines such as "Latitude,52.1"
        heading = (index for index in plain if names & _folded(rows[index]))
        return next((index for index in heading if _heads_figures(rows, index)), found)
    return found


def _likeliest(rows: Sequence[Row]) -> int:
    width = usual_width(rows)
    used = [{at for at, cell in enumerate(row[:width]) if cell.strip(PADDING)} for row in rows]
    columns = set().union(*used) or {0}
    # The first column often has no name: it holds a data frame's index.
    named_columns = columns - {min(columns)} if len(columns) > 2 else columns
    wide = [index for index, filled in enumerate(used) if 2 * len(filled) > len(columns)]
    full = [index for index in wide if named_columns <= used[index]]
    # A full row of words above figures beats a title or a row of group names.
    for index in [index for index in full if is_blank(rows[index][width:])][:1]:
        if _heads_figures(rows, index):
            return index
    # A row with figures below a row of words is data, however much fuller it is.
    if wide and wide[0] and not _all_words(rows[wide[0]]):
        above = wide[0] - 1
        if len(rows[above]) >= len(rows[wide[0]]) and used[above] != {min(columns)}:
            return above
    return wide[0] if wide else 0


def _or_comment(found: int, rows: Sequence[Row]) -> int:
    """The comment that holds the names, if the row `found` below it is data. Units may follow."""
    alike = [
        index
        for index, row in enumerate(rows[:found])
        if is_comment(row) and len(row) == len(rows[found]) and (_all_words(row) or found == 1)
    ]
    if not alike or _heads_figures(rows, found):
        return found
    if _all_words(rows[found]) and rows[alike[-1]][0].startswith("# "):
        return found
    return alike[-2] if alike[-1] - 1 in alike else alike[-1]


def _heads_figures(rows: Sequence[Row], index: int) -> bool:
    below = rows[index + 1 : index + 2 + SUBHEADER_ROWS]
    return _all_words(rows[index]) and any(any(map(is_figure, row)) for row in below)


def _all_words(row: Row) -> bool:
    return not any(is_figure(cell) or (cell and cell in PLAINLY_MISSING) for cell in row)


def check_is_header(header: Row, below: Sequence[Row], line: int, request: Request) -> None:
    """Refuse a first row that is like those below it: its cells would become public names."""
    asked = set(map(fold, [*(request.wanted or ()), *request.hints]))
    if request.options.header_row or asked & _folded(header):
        return
    names = [cell.strip(PADDING) for cell in header[:_COLUMNS_COMPARED]]
    rows = [row for row in below if list(row) != list(header)]
    is_series = names == ["0", "1"] or _is_series([name for name in names if is_figure(name)])
    n_cells = n_names = 0
    for at, name in enumerate(names):
        column = (row[at].strip(PADDING) for row in rows if at < len(row))
        cells = [cell for cell in column if cell.lower() not in MISSING]
        if name.lower() in MISSING or not cells:
            continue
        if 2 * sum(map(is_figure, cells)) <= len(cells):
            n_cells += _shape(name) in map(_shape, cells)
        elif not is_figure(name) or is_series or _is_year(name) > any(map(_is_year, cells)):
            n_names += 1
        else:
            n_cells += 1
    if n_cells >= max(n_names, 1):
        raise InputError(
            f"Line {line} looks like a row of data. Put a line of column names above it or, if it "
            f"holds the names, pass {request.options.spelt('header_row', line)}."
        )


def _shape(cell: str) -> str:
    """What two cells of a column share, if they are one label, or like 70 kg and 82 kg."""
    return re.sub(r"\d[\d.,]*|\S+@\S+", "0", cell[:80])


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", cell))


def _is_series(figures: Sequence[str]) -> bool:
    """Whether they rise as names do: 0, 1, 2 from pandas, or years, ages or wavelengths."""
    try:
        steps = [round(b - a, 6) for a, b in pairwise(map(float, figures))]
    except ValueError:
        return len(figures) > 3 and list(figures) == sorted(set(figures))  # ISO dates
    return len(steps) > 1 and min(steps) > 0 and (len(set(steps)) == 1 or len(steps) > 6)


def name_columns(header: Row, request: Request) -> list[str]:
    """Distinct names. An empty one becomes column_3, by position; a second x becomes x_2."""
    check_width(len(header))
    if request.by_position and _is_data(header):
        raise InputError("It starts with numbers. Put a line of column names above them.")
    names, renamed = _distinct(header)
    targets = [name for name, hint in request.hints.items() if hint == "label"]
    for name in renamed if request.drop is not None else ():
        is_copy = locate([name.rpartition("_")[0]], targets) != [None]
        if is_copy and locate([name], list(request.drop or ())) == [None]:
            raise InputError(
                "Several columns have the target's name, and one would be used to predict the "
                f"other. Rename one, or leave the later one out with {as_flag('drop', name)}."
            )
    if renamed:
        note(f"Numbered the columns whose names repeat: {listed(renamed)}.")
    return names


def _distinct(header: Row) -> tuple[list[str], list[str]]:
    given = unguard(pa.array([cell.strip(PADDING) for cell in header], pa.string())).to_pylist()
    taken = set(given)
    repeats: dict[str, int] = {}
    names, renamed = [], []
    for position, written in enumerate(given, start=1):
        name = stem = written or f"column_{position}"
        if not written or written in repeats:
            while name in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                name = f"{stem}_{repeats[stem]}"
            taken.add(name)
            if written:
                renamed.append(name)
        repeats.setdefault(stem, 1)
        names.append(name)
    return names, renamed


def _is_data(header: Row) -> bool:
    """Whether a header is really a row of numbers. pandas calls its columns 0, 1, 2."""
    filled = [text for cell in header if (text := cell.strip(PADDING)).lower() not in MISSING]
    return filled != list(map(str, range(len(filled)))) and all(map(is_figure, filled))


def check_width(n_columns: int) -> None:
    if n_columns > limits.MAX_COLUMNS:
        raise InputError(
            f"It has {n_columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
            "Save fewer, or pass the table to the Python estimators."
        )


def select(names: Sequence[str], request: Request) -> dict[str, str]:
    """From the name that each column is returned under to its name in the file."""
    dropped = set(locate(request.drop or (), names))
    wanted = names if request.wanted is None else list(spread(request.wanted, names))
    asked = {
        at: name for name, at in zip(wanted, locate(wanted, names), strict=True) if at is not None
    }
    if request.keep_rest:
        asked = {at: asked.get(at, name) for at, name in enumerate(names)}
    if request.also:
        asked |= {
            at: name for at, name in enumerate(names) if at not in asked and request.also(name)
        }
    return {name: names[at] for at, name in asked.items() if at not in dropped}
