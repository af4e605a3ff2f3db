"""The report: one HTML page that needs no script, no network and no other file."""

import html
import shlex
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

import jinja2
import numpy as np

from steadfit._certify.shift import largest_shift
from steadfit._data.columns import Unused
from steadfit._model.model import Model
from steadfit._names import listed, printable
from steadfit._numbers import rounded
from steadfit._report import breakdown, pictures, shapes, statement, timeline, verdict, wording
from steadfit._report.challengers import Challenger, comparison
from steadfit._report.chart import Chart, Series
from steadfit._report.coefficients import (
    Table,
    coefficient_table,
    left_out,
    meaning,
    weightiest,
)
from steadfit._report.cohort import Described
from steadfit._report.evidence import Evidence, Fingerprint
from steadfit._report.experience import experience, in_ratios
from steadfit._report.heat_maps import heat_maps
from steadfit._report.inference import Summary
from steadfit._report.scorecards import scorecard
from steadfit._report.spectra import Spectrum, spectra, spectrum_charts
from steadfit._terms import Effect
from steadfit._terms.traced import any_traced
from steadfit._terms.trees import Trees, trees_among
from steadfit._threat import Threat

MOST_COLUMNS = 30
MOST_COLUMNS_IF_SEVERAL_TABLES = 6
MOST_CLASSES = 12
CLASSES_PER_TABLE = 3  # as many as fit on a phone
MOST_FOLDED_NUMBERS = 20_000
LONGEST_NAME = 80


class Page(str):
    """The text of a report. A notebook shows it in a frame, which keeps their styles apart."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<steadfit report: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        style = "width:100%;height:46rem;border:1px solid #8884;resize:vertical"
        page = html.escape(self)
        return f'<iframe title="steadfit report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def render(
    model: Model,
    threat: Threat,
    evidence: Evidence | None,
    *,
    command: str,
    duality_gap: float | None,
    notes: Sequence[str],
    table_notes: Sequence[str],
    version: str,
    fingerprint: Fingerprint,
    challengers: Sequence[Challenger] = (),
) -> Page:
    if model.privacy is not None:  # none of these has been paid for
        evidence, duality_gap, table_notes, command = None, None, (), _without_seed(command)
    title, threatened = wording.kind_of(model, threat), threat.moves.any()
    if model.target:
        title += f" of {wording.shortened(wording.label_of(model, model.target), LONGEST_NAME)}"
    page, shown = _templates().get_template("report.html"), wording.for_positive(model)
    trees = trees_among(model.terms)
    runs = [] if trees or model.inference else spectra(model)
    text = page.render(
        title=title,
        model=model,
        fingerprint=fingerprint,
        identity=_identity(model, evidence),
        words=wording.words_for(model, threat),
        units=wording.units_of(model, model.target),
        decision=model.task.decision(),
        directions=wording.describe_directions(model) if model.directions else "",
        robustness=_robustness(model, threat, evidence) if threatened else None,
        privacy=_privacy(model) if model.privacy else None,
        measured=_measured(model, evidence) if evidence else None,
        contest=comparison(evidence, challengers) if evidence and challengers else None,
        curves=shapes.curve_charts(shown, threat),
        knots=shapes.knots(shown) if model.loss.n_scores <= CLASSES_PER_TABLE else [],
        spectra=spectrum_charts(shown, runs),
        pairs=heat_maps(shown),
        glm=_glm(model) if model.inference else None,
        trees=_trees(model, threat, trees) if trees else None,
        coefficients=None if trees else _coefficients(shown, threat, runs),
        command=command,
        gap=rounded(duality_gap, up=True, digits=1) if duality_gap else None,
        notes=notes,
        table_notes=[each for each in dict.fromkeys(table_notes) if each not in model.notes],
        version=version,
    )
    return Page(text)


def render_description(found: Described, command: str, version: str) -> Page:
    page, command = _templates().get_template("cohort.html"), _without_seed(command)
    return Page(page.render(found=found, chart=found.chart(), command=command, version=version))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("steadfit._report"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = lambda name: wording.shortened(name, LONGEST_NAME)
    environment.filters["signed"] = lambda figure: figure.replace("-", "−")
    environment.filters["rounded"] = rounded
    environment.filters["points"] = _points
    return environment


def _visible(value: Any) -> Any:
    """Spell out control characters, with which a name could reverse the figures beside it."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _points(series: Series, chart: Chart) -> list[str]:
    """In percent of the frame, from its top left."""
    up = 100 * series.y if series.style == "rows" else chart.y.place(series.y)
    places = zip(chart.x.place(series.x), np.round(100 - up, 2), strict=True)
    return [f"{x:g},{y:g}" for x, y in places if not np.isnan(x + y)]


def _without_seed(command: str) -> str:
    words = shlex.split(command)
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if "--seed" not in (before, word.partition("=")[0])
    ]
    return shlex.join(kept)


def _identity(model: Model, evidence: Evidence | None) -> dict[str, str]:
    """Which rows, and when. A private model has only what its statement takes as public."""
    facts, log = {}, evidence.timeline if evidence else None
    if model.disclosure:
        units = f"values of {model.disclosure.unit!r}" if model.disclosure.unit else "rows"
        facts["Fitted on"] = f"a private table of {model.disclosure.n_units:,} {units}"
    elif model.sums:
        facts["Fitted on"] = f"{model.sums.n_rows:,.0f} rows"
    if evidence:
        facts["Scored on"] = f"{evidence.certificate.rows:,} {evidence.rows}"
    if log and log.name:
        facts["Period"] = f"{timeline.period(log, log.first, log.last)}, by {log.name!r}"
    return facts | {"Date": datetime.now().astimezone().date().isoformat()}


def _robustness(model: Model, threat: Threat, evidence: Evidence | None) -> dict[str, Any]:
    chart, guarantee = None, wording.robustness_guarantee(model, threat)
    if (words := wording.words_for(model, threat)).is_tolerance:
        guarantee = guarantee.replace("or attack within the threat", "within the tolerances", 1)
    if evidence:
        chart = scorecard(evidence).against_size()
        if evidence.ours.case.has_gaps:
            guarantee += " An empty cell, where training had none, can move it further."
        by_row = model.pairs or trees_among(model.terms) or any_traced(model.terms)
        if evidence.ours.case.grows_with_cells or by_row:
            moved = wording.moved_by(model, evidence.certificate.max_shift)
            guarantee += f" On these rows, none moves {moved}."
    else:
        sizes = pictures.at_each_size(model, threat)
        shifts = np.array([0, *(largest_shift(model, each).size for each in sizes)])
        chart = pictures.against_size("Bound on the shift", {"": shifts}, words)
    shift = largest_shift(model, threat)
    return {
        "guarantee": guarantee,
        "threat": wording.describe_threat(model, threat),
        "sources": breakdown.sources(
            model, evidence.certificate.shift_by_column if evidence else shift.by_column
        ),
        "ignores_all": not shift.size,
        "chart": chart if chart and chart.is_drawable else None,
    }


def _measured(model: Model, evidence: Evidence) -> dict[str, Any]:
    found, trial, card = evidence.certificate, evidence.ours, scorecard(evidence)
    return {
        "rows": f"{found.rows:,} {evidence.rows}",
        "n_sampled": len(trial.y) * (len(trial.y) < found.rows),
        "seen": evidence.seen,
        "weighted": bool(np.ptp(trial.weight)),
        "claim": card.claim(),
        "checks": [verdict.check(each, found) for each in evidence.verdicts],
        "constant": card.constant(),
        "caution": found.caution.replace("Under attack", card.words.under.capitalize()),
        "looseness": found.looseness,
        "figures": card.ranked(found),
        "held_out": timeline.held_out(evidence),
        "forward": timeline.forward(evidence),
        "log": evidence.timeline and timeline.section(evidence, evidence.timeline),
        "experience": experience(trial),
        "in_ratios": in_ratios(trial),
        "intervals": card.intervals(),
        "cost": card.cost(),
        **{"charts": [], "confusion": None, "classes": None} | card.details(),
    }


def _privacy(model: Model) -> dict[str, Any]:
    assert model.privacy is not None
    return {
        "guarantee": wording.privacy_guarantee(model),
        "verdict": statement.verdict(model.privacy),
        "held_out": statement.held_out(model) if model.holdout else "",
        "calibration": pictures.released_calibration(model),
        "shrunk": statement.SHRUNK,
        "statement": statement.privacy_statement(model),
    }


def _trees(model: Model, threat: Threat, trees: Trees) -> dict[str, Any]:
    return {
        "count": f"{len(trees.roots):,}",
        "leaves": f"{np.count_nonzero(trees.nodes.place < 0):,}",
        "columns": [
            [
                each.name,
                f"{each.influence:,}",
                wording.amount(threat.tolerance(each.place))
                if threat.moves[each.place]
                else "exact",
            ]
            for each in weightiest(model, MOST_COLUMNS)
        ],
        "n_hidden": max(np.count_nonzero(model.importances) - MOST_COLUMNS, 0),
    }


def _glm(model: Model) -> dict[str, Any]:
    return {"summary": Summary(model), "forest": shapes.forest(model)}


def _coefficients(model: Model, threat: Threat, runs: list[Spectrum]) -> dict[str, Any]:
    """A few to read and, if those are not all that count, the rest to unfold."""
    n_scores = model.loss.n_scores
    one_table = n_scores <= CLASSES_PER_TABLE
    # An array's columns may be in no order, so they stay in the table.
    drawn = {place for run in runs for place in run.places.tolist() if model.encoding.columns}
    shown = weightiest(model, MOST_COLUMNS if one_table else MOST_COLUMNS_IF_SEVERAL_TABLES, drawn)
    folded = weightiest(model, max(MOST_COLUMNS, MOST_FOLDED_NUMBERS // n_scores))
    more = len(folded) > len(shown) or n_scores > MOST_CLASSES
    unused = [column.name for column in model.encoding.columns if isinstance(column, Unused)]
    return {
        "meaning": meaning(model) or "the prediction",
        "tables": _tables(model, threat, shown, min(n_scores, MOST_CLASSES)),
        "left_out": left_out(model, shown, drawn),
        "more_classes": max(n_scores - MOST_CLASSES, 0),
        "folded": _tables(model, threat, folded, n_scores) if more else [],
        "folded_left_out": left_out(model, folded),
        "unused": listed(unused),
    }


def _tables(model: Model, threat: Threat, effects: list[Effect], n_scores: int) -> list[Table]:
    return [
        coefficient_table(model, threat, effects, slice(start, start + CLASSES_PER_TABLE))
        for start in range(0, n_scores, CLASSES_PER_TABLE)
    ]
