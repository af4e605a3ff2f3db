"""The table of a private generalised linear model, as statisticians expect to read it."""

import numbers
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from steadfit._cards import html_card, text_card
from steadfit._data.columns import Text
from steadfit._model.model import Model
from steadfit._model.task import Chance
from steadfit._numbers import rounded
from steadfit._report.statement import remarks, units_used, verdict
from steadfit._report.wording import privacy_guarantee
from steadfit._types import Floats
from steadfit.exceptions import InputError

RATIOS = {
    "binomial": "odds ratio",
    "poisson": "rate ratio",
    "gamma": "mean ratio",
    "hazard": "hazard ratio",
}
INTERCEPT = "(intercept)"
FEWEST_SEEN = 15  # units, over epsilon
# So many units above the cap, over √(2ρ), are noticed by the solver's check in 19 fits of 20.
SURELY_NOTICED = 30


class Coefficient(NamedTuple):
    """One line of the table. Its figures are NaN for a reference level, or if not estimable."""

    name: str
    reference: bool = False
    estimate: float = np.nan
    error: float = np.nan
    low: float = np.nan
    high: float = np.nan
    privacy_share: float = np.nan  # of the interval's width

    @property
    def remark(self) -> str:
        """What stands in place of the figures, if anything does."""
        if self.reference:
            return "reference"
        return "not estimable" if np.isnan(self.error) else ""


class JointTest(NamedTuple):
    """Wald's test that a category's estimable levels are all like its reference."""

    name: str
    chi2: float
    df: int
    p: float


def family_of(model: Model) -> str:
    return "hazard" if model.inference and model.inference.baseline else model.loss.name


def check_level(level: float) -> float:
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return level


def estimates(model: Model) -> Floats:
    return np.append(model.intercept, model.coefficients[0])


def effects(model: Model, level: float = 0.95) -> list[Coefficient]:
    """The intercept, and then every encoded column in its place."""
    inference, values = model.inference, estimates(model)
    assert inference is not None
    errors, sampling = np.array([inference.errors, inference.sampling_errors], np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        table = np.c_[values, errors, inference.intervals(values, level), 1 - sampling / errors]
    rows = iter(np.where(np.isnan(errors)[:, None], np.nan, table).tolist())
    estimated = {INTERCEPT, *model.coefficient_names}
    return [
        Coefficient(name, False, *next(rows)) if name in estimated else Coefficient(name, True)
        for name in [INTERCEPT, *model.encoding.features]
    ]


def joint_tests(model: Model) -> list[JointTest]:
    """For each category of three or more levels. An older model has no covariances, and so none."""
    inference, tests = model.inference, []
    if inference is None or inference.correlations is None:
        return []
    with np.errstate(all="ignore"):
        z = estimates(model) / np.array(inference.errors, np.float64)
    places = np.sort(np.hstack([-1, *(term.coefficient_places for term in model.terms)]))
    correlations = inference.correlation_matrix
    for place, column in enumerate(model.inputs):
        at = np.flatnonzero((places == place) & np.isfinite(z))
        if isinstance(column, Text) and len(column.categories) > 2 and len(at):
            chi2 = float(z[at] @ np.linalg.lstsq(correlations[np.ix_(at, at)], z[at])[0])
            tests.append(JointTest(column.name, chi2, len(at), float(chdtrc(len(at), chi2))))
    return tests


class Summary:
    """Estimates, standard errors and intervals. All of it may be released with the model."""

    def __init__(self, model: Model, level: float = 0.95) -> None:
        ratio, tail = RATIOS.get(family_of(model)), (1 - level) / 2
        header = ["", "coef", "std err", "P>|z|", f"[{tail:.4g}", f"{1 - tail:.4g}]"]
        header += [ratio, f"{100 * level:g}% interval"] if ratio else []
        shown = effects(model, level)[family_of(model) == "hazard" :]
        rows = [_cells(effect, ratio is not None) for effect in shown]
        self.title = f"Private GLM of {model.target or 'y'!r}"
        self.facts, self.notes = _facts(model), _notes(model)
        self.grid = [
            [*header, "privacy"],
            *(row + [""] * (len(header) + 1 - len(row)) for row in rows),
        ]

    def as_text(self) -> str:
        return text_card(self.title, self.facts, self.grid, self.notes)

    def as_html(self) -> str:
        return html_card(self.title, self.facts, self.grid, self.notes)

    __repr__, _repr_html_ = as_text, as_html


def _cells(effect: Coefficient, ratio: bool) -> list[str]:
    if effect.remark:
        return [effect.name, effect.remark]
    with np.errstate(all="ignore"):
        p = 2 * ndtr(-np.abs(np.divide(effect.estimate, effect.error)))
        ratios = np.exp([effect.estimate, effect.low, effect.high])
    estimate, error, low, high = (_to(value, effect.error) for value in effect[2:6])
    cells = [effect.name, estimate, error, _p_value(p), low, high]
    if ratio:
        # Two decimals are usual, and a ratio near 1 or 0 needs more to tell its ends apart.
        place = min(0.5, ratios[0] - ratios[1], ratios[1])
        times, least, most = (_to(value, place) for value in ratios)
        cells += ["", ""] if effect.name == INTERCEPT else [times, f"{least} to {most}"]
    return [*cells, f"{effect.privacy_share:.0%}"]


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _to(value: float, error: float) -> str:
    """`value`, to the place of the second significant digit of `error`."""
    if not (1e-7 < error < 1e9 and abs(value) < 1e12):
        return rounded(value)
    return f"{value:z,.{max(0, 1 - int(np.floor(np.log10(error))))}f}"


def _facts(model: Model) -> list[tuple[str, str]]:
    record, facts, inference = model.privacy, model.disclosure, model.inference
    assert record is not None
    assert facts is not None
    assert inference is not None
    family = f"{model.loss.name}, with the {model.loss.link.name} link"
    if isinstance(model.task, Chance):
        against, event = model.task.labels.tolist()
        family += f", for the odds of {event!r} against {against!r}"
    if inference.baseline:
        family = f"proportional hazards, with {inference.baseline.event!r} as the event"
    elif inference.exposure_bounds:
        family += (
            f", per unit of {model.exposure!r}" if model.exposure else ", per unit of exposure"
        )
    units = "rows" if facts.unit is None else f"persons (values of {facts.unit!r})"
    errors = "robust (sandwich)" if facts.unit is None else "robust, and clustered by person"
    return [
        ("Family", f"{family}."),
        ("Units", f"{facts.n_units:,} {units}."),
        ("Used", units_used(model)),
        ("Errors", f"{errors}; they allow for sampling and for the privacy noise."),
        ("Privacy", privacy_guarantee(model)),
        ("Release?", verdict(record)),
    ]


def _notes(model: Model) -> list[str]:
    assert model.privacy is not None
    assert model.disclosure is not None
    fewest = max(2, round(FEWEST_SEEN / model.privacy.epsilon))
    far_out = max(fewest, round(SURELY_NOTICED / np.sqrt(2 * model.privacy.rho)))
    units = "rows" if model.disclosure.unit is None else "persons"
    return [
        *remarks(model),
        *(
            f"Joint test of {name!r}: chi-squared {chi2:,.1f} on {df} df, P {_p_value(p)}."
            for name, chi2, df, p in joint_tests(model)
        ),
        '"privacy" is roughly the share of an interval\'s width that is due to privacy.',
        "Cells were clipped to their bounds"
        + ", and times censored at theirs" * (family_of(model) == "hazard")
        + ". Incomplete rows, and rows with an impossible target "
        "or exposure, were left out.",
        f"At this epsilon an interval may miss an effect that fewer than about {fewest:,} {units} "
        f"decide, or up to {far_out:,} if they lie far from all the others, as gross errors do.",
    ]
