"""A log in a report: its period, its backtest, and its residuals against time."""

from typing import Any

import numpy as np

from steadfit._model.task import Classes
from steadfit._numbers import rounded
from steadfit._report.chart import Axis, Chart, Series, axis
from steadfit._report.evidence import Evidence, Step, Timeline, Trial
from steadfit._report.pictures import MOST_DOTS
from steadfit._report.scorecards import scorecard
from steadfit._report.scores import Figure
from steadfit._report.wording import units_of, with_units
from steadfit._types import Floats

N_MEANS = 40
FEWEST_IN_A_MEAN = 8
HOURS_SHOWN_WITHIN = 5  # days


def moment(log: Timeline, time: float) -> str:
    if not log.dated:
        return f"{time:.10g}" if log.name else f"{time:,.0f}"
    span = log.last - log.first
    unit: Any = "D" if span >= HOURS_SHOWN_WITHIN or not span % 1 + log.first % 1 else "m"
    stamp = np.datetime64(round(time * 86_400), "s")
    return str(np.datetime_as_string(stamp, "s" if span < 0.01 else unit)).replace("T", " ")


def period(log: Timeline, first: float, last: float) -> str:
    ends = dict.fromkeys(moment(log, end) for end in (first, last))
    return ("" if log.name else "rows ") + " to ".join(ends)


def held_out(evidence: Evidence) -> str:
    if (log := evidence.timeline) is None or log.held_out is None:
        return ""
    return f"The held-out rows are the latest by {log.name!r}: {period(log, *log.held_out)}."


def forward(evidence: Evidence) -> str:
    """What a score on shuffled rows leaves out; empty if the rows are not in time."""
    if (log := evidence.timeline) is None or log.held_out is not None:
        return ""
    said = [] if log.name else ["Neighbouring rows have like errors, as in a log."]
    if log.steps and (last := log.steps[-1]).refitted:
        lead, words = _lead(evidence, last.refitted), scorecard(evidence).words
        worst = f", and {lead.bound} {lead.worst} {words.under}"
        said.append(
            f"Fitted on the earlier rows and scored on the last {last.n_rows:,}, the {lead.name} "
            f"is {lead.clean}{worst if evidence.ours.case.threat.moves.any() else ''}."
        )
        if not log.name:
            said.append("If the rows are in time order, that is the forecast.")
    elif log.steps or not log.name:
        said.append("Unless these rows came after all that the fit saw, expect worse in service.")
    return " ".join(said)


def section(evidence: Evidence, log: Timeline) -> dict[str, Any]:
    refits = any(step.refitted for step in log.steps)
    titles = ["refitted"] if refits else []
    if refits and evidence.ours.case.threat.moves.any():
        titles.append(f"refitted, {scorecard(evidence).words.under}")
    if as_it_is := not refits or log.is_new:
        titles.append("this model")

    def cells(step: Step) -> list[str]:
        refitted, own = (t and _lead(evidence, t) for t in (step.refitted, step.own))
        found = [refitted.clean, refitted.worst] if refitted else ["", ""]
        found = found[: len(titles) - as_it_is] + ([own.clean if own else ""] if as_it_is else [])
        shown = (each if each not in ("", "nan") else "none" for each in found)
        return [period(log, *step.times[[0, -1]]), f"{step.n_rows:,}", *shown]

    return {
        "name": log.name,
        "measure": scorecard(evidence).lead(evidence.certificate).name,
        "refits": refits,
        "is_new": log.is_new,
        "header": ["stretch", "rows", *titles],
        "rows": list(map(cells, log.steps)),
        "chart": _residuals(evidence, log),
    }


def _lead(evidence: Evidence, trial: Trial) -> Figure:
    return scorecard(evidence).lead(trial.certificate)


def _residuals(evidence: Evidence, log: Timeline) -> Chart:
    model, trial, times = evidence.ours.case.model, log.whole, log.times
    size = max(len(times) // N_MEANS, FEWEST_IN_A_MEAN)
    series = [Series("guide", times[[0, -1]], np.zeros(2))]
    if isinstance(model.task, Classes):
        two = len(model.task.labels) == 2
        label = f"share of {model.task.names[trial.positive]!r} − predicted" if two else "wrong"
    else:
        label = with_units("true − predicted", units_of(model, model.target))
        shown = slice(None, None, -(-len(times) // MOST_DOTS))
        series.insert(0, Series("dots", times[shown], trial.residuals[shown], "rows"))
    if refits := [_means(s.refitted_times, s.refitted, size) for s in log.steps if s.refitted]:
        x, y = np.hstack(refits)
        series.append(Series("other", x, y, "mean, refitted on the past"))
    x, y = _means(times, trial, size)
    series.append(Series("ours", x, y, "mean, this model"))
    title = "Residuals against time" if log.name else "Residuals in the order of the rows"
    return Chart(title, _across(log), axis(label, *(each.y for each in series)), series)


def _means(times: Any, trial: Trial, size: int) -> Floats:
    """Of the times and the residuals, in runs of about `size` rows."""
    run = np.arange(len(times)) * max(len(times) // size, 1) // len(times)
    mass, *sums = (np.bincount(run, trial.weight * each) for each in (1, times, trial.residuals))
    return np.array(sums)[:, mass > 0] / mass[mass > 0]


def _across(log: Timeline) -> Axis:
    found = axis(log.name or "row", log.first, log.last, tight=True, spell=rounded)
    if not log.dated and max(map(len, found.ticks.values()), default=0) < 8:
        return found
    ends = {end: moment(log, end) for end in (log.first, log.last)}
    return Axis(found.label, log.first, log.last, ends if log.first < log.last else {})
