"""A cohort as a journal's first table shows it. All of this is made of released values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from steadfit._cards import Facts, Grid
from steadfit._data.schema import ColumnFacts
from steadfit._model.privacy import Disclosure
from steadfit._numbers import rounded
from steadfit._report import statement
from steadfit._report.chart import Chart, Series, axis, outline, percent
from steadfit._report.statement import Section
from steadfit._report.wording import shortened
from steadfit.privacy.accounting import PrivacyRecord
from steadfit.privacy.balance import protected_unit

GROUPS_ACROSS = 3  # as many as fit in a terminal, and on a phone
MOST_TIMES, LONGEST_NAME = 5, 32
STATISTICS = {
    "share": "",
    "mean": "mean",
    "sd": "SD",
    "q1": "lower quartile",
    "median": "median",
    "q3": "upper quartile",
    "missing": "missing",
}


class Line(NamedTuple):
    """A heading has no cells. The others have an estimate and an interval for each group."""

    name: str
    cells: list[tuple[str, str]]
    is_indented: bool = True


@dataclass(frozen=True, eq=False)
class Described:
    table: pa.Table
    survival: pa.Table | None
    entries: dict[str, ColumnFacts]
    roles: dict[str, str]  # the columns that are by, time and event
    event: str | None  # in words
    n_hidden: int  # how many units the choice of a cap may overlook
    record: PrivacyRecord
    facts: Disclosure

    @property
    def title(self) -> str:
        by = f", by {self._caption(self.roles['by'])}" if "by" in self.roles else ""
        return f"{self.facts.label or 'The cohort'}{by}"

    @property
    def guarantee(self) -> str:
        epsilon, delta = (
            rounded(each, up=True) for each in (self.record.epsilon, self.record.delta)
        )
        return (
            f"All these figures are differentially private for {protected_unit(self.facts.unit)}, "
            f"with epsilon {epsilon} and delta {delta}."
        )

    @property
    def _units(self) -> str:
        return "persons" if self.facts.unit else "rows"

    def _caption(self, column: str) -> str:
        entry = self.entries[column]
        return (entry.label or column) + (f" ({entry.units})" if entry.units else "")

    def head(self) -> Facts:
        only = [("Subgroup", statement.subgroup(self.facts).strip())] if self.facts.where else []
        return [*only, ("Privacy", self.guarantee), ("Release?", statement.verdict(self.record))]

    def notes(self) -> list[str]:
        notes = [
            "In brackets are 95% intervals, which allow for sampling and for the privacy noise. "
            "Numbers were clipped to their bounds. Shares are of the cells that have a value, and "
            "an undeclared category counts as missing."
        ]
        if self.facts.unit:
            notes.append("Each person counts once, and their rows share that weight equally.")
        if self.n_hidden > 1:
            notes.append(
                f"At this epsilon, fewer than about {3 * self.n_hidden:,} {self._units} far from "
                "the rest cannot be seen, so an interval may miss a mean or SD that they decide."
            )
        if self.event:
            notes.append(
                f"The event is that {self.event}. A curve ends where too few are left at risk."
            )
        return notes

    def blocks(self) -> list[tuple[list[str], list[Line]]]:
        """The names of a few groups, and their lines."""
        groups = list(dict.fromkeys(self.table["group"].to_pylist()))
        apart = int(len(groups) > GROUPS_ACROSS)  # "All" then stands alone, to keep groups together
        across = math.ceil((n := len(groups) - apart) / math.ceil(n / GROUPS_ACROSS))
        cut = [groups[:1]] * apart
        cut += [groups[at : at + across] for at in range(apart, len(groups), across)]
        return [(["All" if g is None else g for g in some], [*self._lines(some)]) for some in cut]

    def cards(self) -> Iterator[tuple[str, Facts, Grid, list[str]]]:
        """One for each block. The first has the title, and the last has the notes."""
        for at, (groups, lines) in enumerate(blocks := self.blocks()):
            grid = [["", *(shortened(group, LONGEST_NAME) for group in groups)]]
            for name, cells, is_indented in lines:
                texts = [" ".join(cell).strip() for cell in cells] or [""] * len(groups)
                grid.append(["  " * is_indented + shortened(name, LONGEST_NAME), *texts])
            title, head = ("", []) if at else (self.title, self.head())
            yield title, head, grid, self.notes() if at == len(blocks) - 1 else []

    def in_one_table(self) -> pa.Table:
        """With the curves below the rest, as the statistic "survival"."""
        if self.survival is None:
            return self.table
        curves = self.survival.append_column("statistic", [["survival"] * len(self.survival)])
        return pa.concat_tables([self.table, curves], promote_options="default")

    def _lines(self, groups: list[str | None]) -> Iterator[Line]:
        found: dict[Any, dict[Any, dict[str | None, Any]]] = {}
        for group, column, statistic, level, *ends in _rows(self.table):
            if group in groups:
                found.setdefault(column, {}).setdefault((statistic, level), {})[group] = ends
        counts = found.pop(None)["count", None]
        yield Line(self._units.capitalize(), _cells(counts, groups, "count"), False)
        for column, figures in found.items():
            yield Line(self._caption(column), [], False)
            for statistic, level in sorted(figures, key=lambda key: [*STATISTICS].index(key[0])):
                kind = "date" if self.entries[column].date else "number"
                kind = {"share": "share", "missing": "share", "sd": "number"}.get(statistic, kind)
                cells = _cells(figures[statistic, level], groups, kind)
                yield Line(STATISTICS[statistic] or level, cells)
        curves = [row for row in _rows(self.survival) if row[0] in groups]
        if times := sorted({row[1] for row in curves} - {0}):
            yield Line(f"Survival at {self._caption(self.roles['time'])}", [], False)
            for time in _round_times(times):
                at_time = {group: ends for group, at, *ends in curves if at == time}
                yield Line(rounded(time), _cells(at_time, groups, "share"))

    def chart(self) -> Chart | None:
        if self.survival is None:
            return None
        rows, lines, bands = _rows(self.survival), [], []
        for tone, group in enumerate(dict.fromkeys(row[0] for row in rows)):
            time, estimate, low, high = np.array([row[1:] for row in rows if row[0] == group]).T
            bands.append(Series("band", *outline(time, low, high), tone=tone))
            lines.append(Series("ours", time, estimate, shortened(group or "", LONGEST_NAME), tone))
        across = axis(
            self._caption(self.roles["time"]), self.survival["time"].to_numpy(), tight=True
        )
        up = axis("", 1, self.survival["low"].to_numpy(), spell=percent)
        return Chart("Survival, with 95% bands", across, up, [*bands, *lines[::-1]])

    def sections(self) -> list[Section]:
        record, facts = self.record, self.facts
        ranges = [
            f"{name!r}: {statement.stated_range(entry.column(name), *entry.limits)}."
            for name, entry in self.entries.items()
        ]
        public = [
            f"The number of {self._units}: {facts.n_units:,}.",
            f"{statement.subgroup(facts)}The settings, and the columns' names and types.",
            *ranges[: statement.MOST_COLUMNS],
            *["The schema's entries of the other columns."]
            * (len(ranges) > statement.MOST_COLUMNS),
        ]
        return [
            Section("May the table be released?", [statement.verdict(record)]),
            Section("The promise", [self.guarantee, *statement.promise(record, facts)]),
            Section("Taken as public", public),
            Section("Not covered", statement.not_covered(facts)),
            statement.appendix(record),
        ]


def _round_times(times: list[float]) -> list[float]:
    """A few of these evenly spaced times: if it can be, the multiples of a one-digit number."""
    least = math.ceil(len(times) / MOST_TIMES)
    steps = range(least, 2 * least)
    step = next((n for n in steps if f"{times[n - 1]:.6e}".startswith("000000", 2)), least)
    return times[step - 1 :: step]


def _rows(table: pa.Table | None) -> list[Any]:
    return [] if table is None else list(zip(*table.to_pydict().values(), strict=True))


def _cells(
    intervals: dict[str | None, Any], groups: list[str | None], kind: str
) -> list[tuple[str, str]]:
    """To the place that the line's narrowest interval needs, and numbers to two digits or more."""
    factor = 100 if kind == "share" else 1
    widths = [factor * (high - low) for _, low, high in intervals.values() if high - low > 1e-200]
    places = max(0, -math.floor(math.log10(min(widths, default=3) / 3)))
    if largest := max(
        abs(factor * estimate) for estimate, _, _ in intervals.values() or [(0, 0, 0)]
    ):
        places = max(places, min(1 - math.floor(math.log10(largest)), places + 2) * (factor == 1))
    places = {"count": 0, "share": min(places, 2)}.get(kind, places)

    def spelt(value: float) -> str:
        if kind == "date":
            return str(np.datetime64(round(value), "D"))
        return (
            f"{factor * value:z.{places}f}" if places < 7 and abs(value) < 1e12 else rounded(value)
        )

    cells = dict.fromkeys(groups, ("", ""))
    for group, ends in intervals.items():
        value, low, high = map(spelt, ends)
        cells[group] = (
            value + "%" * (kind == "share"),
            "" if ends[1] == ends[2] else f"({low}, {high})",
        )
    return list(cells.values())
