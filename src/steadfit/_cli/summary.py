"""A fitted model as people read it in a terminal."""

from steadfit._api.scoring import Comparison
from steadfit._cli import terminal
from steadfit._cli.terminal import say
from steadfit._estimators.internal import model_of
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report import timeline
from steadfit._report.coefficients import meaning
from steadfit._report.evidence import plain_name
from steadfit._report.heat_maps import span
from steadfit._report.scorecards import scorecard
from steadfit._report.shapes import extent, sketch, spelt
from steadfit._report.statement import statement_lines
from steadfit._report.wording import (
    amount,
    describe_directions,
    describe_threat,
    for_positive,
    kind_of,
    robustness_guarantee,
)
from steadfit._terms import Curve, Pair

MOST_COEFFICIENTS = 30


def show_robust(found: Comparison) -> None:
    model = model_of(found.estimator)
    threatened = model.threat.moves.any()
    say(f"{kind_of(model, model.threat)} of {model.target!r} on {found.n_rows:,} rows", "bold")
    say(f"Threat: {describe_threat(model, model.threat)}")
    _show_terms(model)
    if threatened:
        say(f"Guarantee: {robustness_guarantee(model, model.threat)}", "bold")
    if getattr(found.estimator, "alpha", None) == "auto":
        say(f"The ridge was picked from the rows: --alpha {found.estimator.alpha_:.3g}.")
    if gap := found.duality_gap:
        say(f"The fit is proved optimal to a relative gap of {rounded(gap, up=True, digits=1)}.")
    show_comparison(found)


def show_private(model: Model) -> None:
    say(f"{kind_of(model, model.threat)} of {model.target!r}", "bold")
    _show_terms(model)
    say("Each input is first clipped to the range that the model file holds.")
    if model.threat.moves.any():
        say(f"Threat: {describe_threat(model, model.threat)}")
        say(f"Guarantee: {robustness_guarantee(model, model.threat)}", "bold")
    show_statement(model)


def show_statement(model: Model) -> None:
    say()
    for line in statement_lines(model, min(terminal.width(), 96)):
        say(line, "" if line.startswith(" ") else "bold", wrap=False)


def show_comparison(comparison: Comparison, name: str = "this model") -> None:
    """The scores of the plain model, of ours, and of a constant."""
    evidence, plain = comparison.evidence, comparison.plain
    ours, threatened = evidence.certificate, plain.case.threat.moves.any()
    grid = [[f"on {ours.rows:,} {evidence.rows}"], [plain_name(plain.case.model)], [name]]
    card = scorecard(evidence)
    pairs = zip(card.figures(plain.certificate), card.figures(ours), strict=True)
    for (measure, *theirs, _), (_, *own, _) in pairs:
        if measure == "MAE":  # one measure of a plain numeric target is enough for a terminal
            continue
        bound = "certified" if theirs[0].endswith("%") else "worst-case"
        titles = [f"clean {measure}", f"{bound} {measure}"]
        for row, pair in zip(grid, [titles, theirs, own], strict=True):
            row += pair[: 2 if threatened else 1]
    if len(grid[0]) > 5:  # too wide, so each model gets a column
        grid = [list(column) for column in zip(*grid, strict=True)]
    terminal.table(grid[0], grid[1:])
    say(card.constant())
    if said := timeline.held_out(evidence) or timeline.forward(evidence):
        say(said)
    if ours.caution:
        say(ours.caution, "bold yellow")


def _show_terms(model: Model) -> None:
    """All columns or, if they are many, those that weigh most."""
    decision, model = model.task.decision(if_usual=False), for_positive(model)
    shown = effects = [each for each in model.effects if not isinstance(each.term, Pair)]
    used = sorted((each for each in effects if each.influence), key=lambda each: -each.influence)
    if len(effects) > MOST_COEFFICIENTS:
        shown = used[:MOST_COEFFICIENTS]
    classes = model.task.score_names
    radius = ["radius"] if model.threat.moves.any() else []
    lines = [
        [each.name, *map(rounded, each.coefficient), *[_radius(model, each.place)] * len(radius)]
        for each in shown
        if each.coefficient is not None
    ]
    lines.append(["(intercept)", *map(rounded, model.intercept)])
    terminal.table(["column", *(classes or ["coefficient"]), *radius], lines)
    if curves := [
        [
            f"{each.name}: {label}" if classes else each.name,
            *cells,
            *[_radius(model, each.place)] * len(radius),
        ]
        for each in shown
        if isinstance(each.term, Curve)
        for label, cells in zip(classes or [""], _sketch(model, each.term), strict=False)
    ]:
        terminal.table(
            ["curve", "from", "shape", "to", "lowest", "highest", "if empty", *radius], curves
        )
    if pairs := [
        [f"{each.name}: {label}" if classes else each.name, *map(rounded, ends)]
        for each in model.effects
        if isinstance(each.term, Pair)
        for label, ends in zip(classes or [""], span(model, each.term), strict=False)
    ]:
        terminal.table(["pair", "lowest", "highest"], pairs)
    if hidden := len(effects) - len(shown):
        zeros = len(effects) - len(used)
        say(f"{hidden:,} lesser columns are not shown ({zeros:,} are 0); --json has all.")
    terms = "coefficients" + " and curves" * bool(model.curves) + " and pairs" * bool(pairs)
    if meaning(model) and not classes:
        say(f"The {terms} give {meaning(model)}.")
    if decision:
        say(decision)
    if model.directions:
        say(f"Monotone: {describe_directions(model)}")


def _sketch(model: Model, curve: Curve) -> list[list[str]]:
    """For each score, a curve's shape in bars where the rows lie, and what it adds there."""
    first, last = (spelt(model.inputs[curve.inputs[0]], end) for end in extent(model, curve))
    shapes = (sketch(model, curve, score) for score in range(len(curve.missing)))
    return [
        [first, bars, last, *map(rounded, (low, high, empty))]
        for (bars, low, high), empty in zip(shapes, curve.missing, strict=True)
    ]


def _radius(model: Model, place: int) -> str:
    tolerance = model.threat.tolerance(place)
    return "exact" if tolerance.is_exact else amount(tolerance)
