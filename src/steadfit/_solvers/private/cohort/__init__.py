"""A cohort's table and survival curves, on one budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit._solvers.private.cohort.counts import Counts, Sizes
from steadfit._solvers.private.cohort.numbers import Numbers, release_numbers
from steadfit._solvers.private.cohort.survival import life_table, release_follow_up
from steadfit._types import Floats
from steadfit.privacy.cohort import CohortCurator, Placer, in_one_bin
from steadfit.privacy.mechanisms import Noisy

SIZE_SHARE, SURVIVAL_SHARE = 0.02, 0.33
NUMBER_WEIGHT = 5  # a column of numbers gets this many times the share of one of categories


class Figure(NamedTuple):
    """Groups, columns and levels go by their positions. The group None is all the units."""

    group: int | None
    column: int | None
    statistic: str
    level: int | None
    interval: Floats  # the estimate, low and high


class Cohort(NamedTuple):
    """Public facts on the curator's table. A row of no group is in one after the last."""

    n_levels: Sequence[int]  # of each column; 0 for numbers
    by: int | None
    is_whole: bool  # whether every unit is in it
    time: int | None
    event: tuple[int, int] | None  # a column, and its value for an event


def summarise(
    curator: CohortCurator, cohort: Cohort
) -> tuple[list[Figure], dict[int | None, Floats], float]:
    """The table; by group, rows of a time and its interval; and the most units that a cap hides."""
    groups: list[int | None] = [*range(0 if cohort.by is None else cohort.n_levels[cohort.by])]
    n_groups, domain, budget = len(groups) + 1, curator.domain, curator.budget
    columns = {at: n for at, n in enumerate(cohort.n_levels) if at != cohort.by}
    tables, n_units = [], float(curator.n_units)
    if not (columns and cohort.is_whole):
        share, name = SIZE_SHARE if columns else budget.left, "the size of each group"
        tables.append(curator.counts(in_one_bin, (n_groups, 1), share=share, name=name))
        n_units = float(np.clip(tables[0].values.sum(), 1, n_units))

    weights = {at: 1 if n_levels else NUMBER_WEIGHT for at, n_levels in columns.items()}
    # The margin keeps the rounding of the shares from overdrawing the last.
    each = (
        budget.left
        * (1 - SURVIVAL_SHARE * bool(cohort.event) - 1e-9)
        / (sum(weights.values()) or 1)
    )
    released: dict[int, Numbers | Noisy] = {}
    for at, n_levels in columns.items():
        bounds, share = Placer(at, domain.low[at], domain.high[at]), each * weights[at]
        if n_levels:
            place, shape = (
                partial(bounds.by_edges, np.arange(n_levels - 1.0)),
                (n_groups, n_levels + 1),
            )
            released[at] = table = curator.counts(
                place, shape, share=share, name="the shares of levels"
            )
            tables.append(table)
        else:
            released[at] = found = release_numbers(curator, bounds, n_groups, n_units, share)
            tables += [found.histogram, found.moments]
    numbers = {at: found for at, found in released.items() if isinstance(found, Numbers)}

    if cohort.time is not None and cohort.event:
        time, seen = numbers[cohort.time].bounds, numbers[cohort.time].location.window.high
        time = replace(time, high=seen) if 0 < seen < time.high / 2 else time  # a loose bound
        grid = release_follow_up(curator, time, cohort.event, n_groups, n_units, budget.left)
        tables.append(grid[1])
    sizes, curves = Sizes(tables, curator.n_units, is_whole=cohort.is_whole), {}
    for group in (groups or [None]) if cohort.event else ():
        curve = life_table(sizes.counts(grid[1], group))
        curves[group] = np.c_[grid[0][: len(curve)], curve]
    figures = [f for group in [None, *groups] for f in _figures(cohort, released, sizes, group)]
    return figures, curves, max((each.location.n_outside for each in numbers.values()), default=0)


def _figures(
    cohort: Cohort, released: dict[int, Numbers | Noisy], sizes: Sizes, group: int | None
) -> Iterator[Figure]:
    def of_levels(at: int, counts: Counts) -> Iterator[Figure]:
        yield from (Figure(group, at, "share", *each) for each in enumerate(counts.shares()))
        yield Figure(group, at, "missing", None, counts.missing())

    yield Figure(group, None, "count", None, sizes.count(group))
    if cohort.by is not None and group is None:
        yield from of_levels(cohort.by, sizes.as_counts())
    for at, found in released.items():
        if isinstance(found, Numbers):
            tables = (sizes.counts(table, group) for table in (found.histogram, found.moments))
            for name, interval in found.statistics(*tables).items():
                yield Figure(group, at, name, None, interval)
        else:
            yield from of_levels(at, sizes.counts(found, group))
