"""A fitted model at a glance, in a terminal and in a notebook."""

from steadfit._cards import Facts, Grid, html_card, text_card
from steadfit._model.model import Model
from steadfit._names import printable
from steadfit._numbers import rounded
from steadfit._report.coefficients import left_out, meaning, weightiest
from steadfit._report.shapes import in_brief
from steadfit._report.statement import SHRUNK, held_out, remarks, units_used, verdict
from steadfit._report.wording import (
    describe_directions,
    describe_threat,
    for_positive,
    pair_label,
    privacy_guarantee,
    robustness_guarantee,
    shortened,
)

MOST_COLUMNS = 10
MOST_CLASSES = 5
LONGEST_NAME = 32


def as_text(model: Model, title: str) -> str:
    return text_card(title, _facts(model), *_grid(model))


def as_html(model: Model, title: str) -> str:
    return html_card(title, _facts(model), *_grid(model))


def _facts(model: Model) -> Facts:
    facts = [("Threat", describe_threat(model, model.threat))]
    if model.threat.moves.any():
        facts.append(("Guarantee", robustness_guarantee(model, model.threat)))
    if model.pairs:
        facts.append(("Pairs", ", ".join(printable(pair_label(model, p)) for p in model.pairs)))
    if model.directions:
        facts.append(("Monotone", describe_directions(model)))
    if model.privacy is not None:
        facts += [("Privacy", privacy_guarantee(model)), ("Release?", verdict(model.privacy))]
        facts += [("Used", units_used(model)), *(("Remark", each) for each in remarks(model))]
    if model.holdout is not None:
        facts.append(("Held out", held_out(model)))
    return facts


def _grid(model: Model) -> tuple[Grid, list[str]]:
    """The header and rows of the weightiest coefficients, and a footnote to them."""
    decision, model = model.task.decision(if_usual=False), for_positive(model)
    shown = weightiest(model, MOST_COLUMNS)
    scores = range(model.loss.n_scores)[:MOST_CLASSES]
    grid = [["column", *(model.task.score_names[:MOST_CLASSES] or ["coefficient"])]]
    for effect in shown:
        grid.append([effect.name, *(in_brief(model, effect, score) for score in scores)])
    grid.append(["(intercept)", *map(rounded, model.intercept[scores])])
    notes = [left_out(model, shown)]
    if model.loss.n_scores > MOST_CLASSES:
        notes.append(f"These are the first {MOST_CLASSES} of {model.loss.n_scores:,} classes.")
    if meaning(model):
        notes.append(f"The coefficients give {meaning(model)}.")
    notes.append(decision)
    if model.curves:
        notes.append("Bars sketch a curve, which steadfit.plot draws.")
    if model.pairs:
        notes.append("pairs_ has the table of each pair.")
    if model.input_range is not None:
        notes.append("Each input is first clipped to input_range_.")
    if model.privacy is not None:
        notes.append(SHRUNK)
    cells = [[shortened(cell, LONGEST_NAME) for cell in row] for row in grid]
    return cells, [" ".join(filter(None, notes))]
