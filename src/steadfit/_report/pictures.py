"""The pictures of a model facing some rows."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from steadfit._certify.measures import row_errors, withstands
from steadfit._model.model import Model
from steadfit._report.chart import Axis, Chart, Series, axis, outline, percent, score_axis
from steadfit._report.evidence import Evidence, Trial
from steadfit._report.scores import attacked
from steadfit._report.wording import Words, units_of, with_units, words_for
from steadfit._terms.trees import trees_among
from steadfit._threat import Threat
from steadfit._types import Floats

# The attack sizes that are drawn, as multiples of the threat. The middle one is the threat itself.
MULTIPLES = np.linspace(0, 2, 21)
SIZES = Axis("", 0, 2, {0: "no attack", 1: "the threat", 2: "twice that"})
TOLERANCES = Axis("", 0, 2, {0: "exact inputs", 1: "the tolerances", 2: "twice those"})
ESTIMATED = "exact at the left end and at the dot; elsewhere from a sample of the rows"
MOST_ROWS_SWEPT = 5000
MOST_DOTS = 500
N_GROUPS = 10
UNIT = np.array([0.0, 1.0])

# A trial's score on clean rows, and then under each of the threats.
Measure = Callable[[Trial, list[Threat]], Floats]


def at_each_size(model: Model, threat: Threat) -> list[Threat]:
    """The threat at each of `MULTIPLES`. The first is not quite 0, to keep the same columns."""
    step = 5 if trees_among(model.terms) else 1  # each size takes a search
    return [threat.scaled(multiple or 1e-12) for multiple in MULTIPLES[::step]]


def swept(measure: Measure, trial: Trial) -> Floats:
    """The measure at each size of attack.

    Each size costs a certificate. So on many rows a sample gives the curve's shape, and that is
    stretched to meet the exact values without an attack and at the threat.
    """
    threats = at_each_size(trial.case.model, trial.case.threat)
    with np.errstate(all="ignore"):
        if len(trial.y) > MOST_ROWS_SWEPT:
            estimate = measure(trial.sample(MOST_ROWS_SWEPT), threats)
            change = estimate - estimate[0]
            if np.isfinite(shape := change / change[1 + len(threats) // 2]).all():
                clean, worst = measure(trial, [trial.case.threat])
                return np.maximum(clean + (worst - clean) * shape, 0)
        return measure(trial, threats)


def against_size(
    title: str,
    curves: dict[str, Floats],
    words: Words | None = None,
    *,
    share: bool = False,
    estimated: bool = False,
) -> Chart:
    """Each curve holds its value without an attack, and then at even steps from 0 to 2."""
    heights = score_axis("", *curves.values(), **({"spell": percent} if share else {}))
    sizes = TOLERANCES if words and words.is_tolerance else SIZES
    (name, ours), *others = curves.items()
    x = np.append(0, np.linspace(0, 2, len(ours) - 1))  # "any" has no size, so it strikes at once
    return Chart(
        title,
        sizes._replace(label=ESTIMATED) if estimated else sizes,
        heights,
        [
            Series("guide", np.ones(2), np.array([heights.low, heights.high])),
            *(Series("other", x, curve, name) for name, curve in others),
            Series("ours", x, ours, name if others else ""),
            Series("mark", np.ones(1), ours[x == 1]),
        ],
    )


def certified_shares(row_radius: Floats, weight: Floats | None = None) -> Floats:
    return np.array([np.average(row_radius > size, weights=weight) for size in (0, *MULTIPLES)])


def accuracy_under(trial: Trial, threats: list[Threat]) -> Floats:
    case, y = trial.case, trial.y
    holds = (withstands(case.under(threat), y) for threat in threats)
    return np.average([case.predictions == y, *holds], axis=1, weights=trial.weight)


def rmse_under(trial: Trial, threats: list[Threat]) -> Floats:
    case, y, weight = trial.case, trial.y, trial.weight
    errors = [np.abs(y - case.predictions)]
    for threat in threats:
        low, high = case.under(threat).bounds()
        errors.append(np.maximum(y - low[:, 0], high[:, 0] - y))
    return np.sqrt(np.square(errors) @ weight / weight.sum())


def deviance_under(trial: Trial, threats: list[Threat]) -> Floats:
    case, y = trial.case, trial.y
    clean = row_errors(case, y)["clean_deviance"]
    worst = [row_errors(case.under(threat), y)["worst_case_deviance"] for threat in threats]
    return np.average([clean, *worst], axis=1, weights=trial.weight)


def auc_under(trial: Trial, threats: list[Threat]) -> Floats:
    case, y = trial.case, trial.y
    scores = [case.scores[:, 0], *(attacked(case.under(threat), y) for threat in threats)]
    curves = (_roc(trial, score) for score in scores)
    return np.array([np.trapezoid(recall, alarms) for alarms, recall in curves])


def _roc(trial: Trial, score: Floats) -> tuple[Floats, Floats]:
    """The share of the negative rows, and of the positive ones, above each threshold."""
    positive = trial.positive
    ranks = np.unique(-score if positive else score, return_inverse=True)[1]
    alarms, recall = (
        np.append(0, np.bincount(ranks, trial.weight * (trial.y == label)).cumsum())
        for label in (1 - positive, positive)
    )
    return alarms / alarms[-1], recall / recall[-1]


def roc(evidence: Evidence) -> Chart:
    trial, series = evidence.ours, [Series("guide", UNIT, UNIT)]
    found, case, y = vars(evidence.certificate), trial.case, trial.y

    def thinned(score: Floats) -> tuple[Floats, Floats]:
        alarms, recall = _roc(trial, score)
        steps = (alarms + recall).searchsorted(np.linspace(0, 2, MOST_DOTS))
        kept = np.unique([*steps.clip(0, len(alarms) - 1), *(steps - 1).clip(0)])
        return alarms[kept], recall[kept]

    states = ["clean"]
    if threatened := case.threat.moves.any():
        name = words_for(case.model, case.threat).under
        series.append(Series("other", *thinned(attacked(case, y)), name=name))
        states.append("certified")
    series.append(Series("ours", *thinned(case.scores[:, 0]), name="clean" if threatened else ""))
    points = np.array([[1 - found[f"{s}_specificity"], found[f"{s}_recall"]] for s in states])
    series.append(Series("mark", points[:, 0], points[:, 1], "at the threshold"))
    x, y_axis = (axis(name, UNIT, spell=percent) for name in ("1 − specificity", "recall"))
    return Chart("ROC curve", x, y_axis, series)


def calibration(trial: Trial) -> Chart:
    score = trial.case.scores[:, 0]
    chance = expit(score if trial.positive else -score)
    said, seen = _grouped(chance, trial.y == trial.positive, trial.weight)
    x, y = (axis(name, 0, said, seen, spell=percent) for name in ("predicted", "observed"))
    diagonal = np.array([x.low, x.high])
    series = [Series("guide", diagonal, diagonal), Series("ours", said, seen)]
    return Chart("Calibration", x, y, [*series, Series("mark", said, seen, "a tenth of the rows")])


def released_calibration(model: Model) -> Chart | None:
    """The same from a private classifier's holdout."""
    if not (model.holdout and model.holdout.calibration):
        return None
    said, seen, low, high = np.abs(
        (model.task.facing_positive() is not model.task) - np.array(model.holdout.calibration).T
    )
    x, y = (axis(name, 0, said, low, high, spell=percent) for name in ("predicted", "observed"))
    diagonal = np.array([x.low, x.high])
    series = [Series("band", *outline(said, low, high))]
    series += [Series("guide", diagonal, diagonal), Series("mark", said, seen, "with a 95% band")]
    return Chart("Calibration", x, y, series)


def fit_and_residuals(trial: Trial) -> list[Chart]:
    case, y, weight = trial.case, trial.y, trial.weight
    said, units = case.predictions, units_of(case.model, case.model.target)
    shown = np.flatnonzero(weight)[:: -(-np.count_nonzero(weight) // MOST_DOTS)]
    x, charts = axis(with_units("predicted", units), said[shown], tight=True), []
    ends, loss = np.array([x.low, x.high]), case.model.loss
    for title, label, values, guide in (
        ("Predicted against true", "true", y, ends),
        ("Residuals", "true − predicted", y - said, 0 * ends),
    ):
        means = _grouped(said, values, weight, loss.quantile)
        series = [
            Series("dots", said[shown], values[shown], "rows"),
            Series("guide", ends, guide),
            Series("other", *means, name=f"{loss.constant_name} of each tenth"),
        ]
        charts.append(Chart(title, x, axis(label, values[shown], guide, means[1]), series))
    return charts


def _grouped(
    said: Floats, seen: Floats, weight: Floats, quantile: float | None = None
) -> tuple[Floats, Floats]:
    """The means of both in groups of rows with similar predictions, or a quantile of `seen`."""
    with np.errstate(invalid="ignore", over="ignore"):
        group = np.quantile(said, np.linspace(0, 1, N_GROUPS + 1)[1:-1]).searchsorted(said)
        mass, first, second = (np.bincount(group, weight * each) for each in (1, said, seen))
        if quantile:
            for at in np.flatnonzero(mass):
                own = group == at
                second[at] = mass[at] * np.quantile(
                    seen[own], quantile, weights=weight[own], method="inverted_cdf"
                )
        return first[mass > 0] / mass[mass > 0], second[mass > 0] / mass[mass > 0]
