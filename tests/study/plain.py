"""What a description estimates, by pandas and SciPy."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from steadfit import Schema

QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def toml_of(public):
    """`public` has each column's list of categories, or its (min, max)."""
    entries = (
        f'"{name}" = {{categories = {facts}}}'
        if isinstance(facts, list)
        else f'"{name}" = {{min = {facts[0]}, max = {facts[1]}}}'
        for name, facts in public.items()
    )
    return "\n".join(["[columns]", *entries])


def schema_of(public):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "schema.toml")).write_text(toml_of(public))
        return Schema.read(path)


def exact(table, by, figures):
    """What each line of a description estimates, and the non-private width of a mean."""
    parts = {None: table, **{str(group): rows for group, rows in table.groupby(by)}} if by else {}
    for line in figures:
        rows = parts.get(line["group"], table)
        statistic, cells = line["statistic"], rows[line["column"] or rows.columns[0]]
        known, width = cells.dropna(), np.nan
        if statistic in QUARTILES:
            value = np.quantile(known, QUARTILES[statistic], method="inverted_cdf")
        elif statistic == "mean":
            value, width = known.mean(), 2 * 1.96 * known.sem()
        elif statistic == "share":
            value = (known.astype(str) == line["level"]).mean()
        else:
            value = known.std() if statistic == "sd" else cells.isna().mean()
        yield len(rows) if statistic == "count" else value, width


def kaplan_meier(table, by, time, event, survival):
    for group, curve in survival.to_pandas().groupby("group", sort=False, dropna=False):
        rows = table[table[by].astype(str) == group] if by else table
        sample = stats.CensoredData.right_censored(rows[time], rows[event] == 0)
        yield from stats.ecdf(sample).sf.evaluate(curve["time"])
