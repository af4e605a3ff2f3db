"""The privacy statement: what was promised, in plain words and from released values alone."""

import math
from typing import NamedTuple

import numpy as np

from steadfit._cards import text_sections
from steadfit._data.columns import Column, Date, Text
from steadfit._model.model import Model
from steadfit._model.privacy import Disclosure
from steadfit._names import listed
from steadfit._numbers import rounded
from steadfit._report.wording import privacy_guarantee
from steadfit.privacy.accounting import PrivacyRecord, Release
from steadfit.privacy.balance import in_plain_words, unprotected

MOST_COLUMNS = 30
# The units used are few if they are clearly below this share of those on offer.
FEW_USED = 0.9
SHRUNK = (
    "The coefficients are shrunk toward 0, so as to predict well, and understate effects. For "
    "effects with standard errors, use PrivateGLM (steadfit glm)."
)
MECHANISMS = {
    "gaussian": "Gaussian noise",
    "laplace": "Laplace noise",
    "exponential": "exponential mechanism",
    "noisy-max": "noisy maximum",
}


class Section(NamedTuple):
    title: str
    points: list[str]


def privacy_statement(model: Model) -> list[Section]:
    record, facts = model.privacy, model.disclosure
    assert record is not None
    assert facts is not None
    sections = [
        Section("May the model be released?", [verdict(record)]),
        Section("Used in the fit", [units_used(model)]),
        Section("The promise", [privacy_guarantee(model), *promise(record, facts)]),
        Section("Taken as public", _public(model, facts)),
        Section("Held-out scores", _holdout(model, record)),
        Section("Remarks", [*remarks(model), *([] if model.inference else [SHRUNK])]),
        Section("Not covered", not_covered(facts)),
        appendix(record),
    ]
    return [section for section in sections if section.points]


def statement_lines(model: Model, width: int = 96) -> list[str]:
    assert model.disclosure is not None
    return text_sections(heading(model.disclosure), privacy_statement(model), width)


def heading(facts: Disclosure) -> str:
    return f"Privacy statement: {facts.label}" if facts.label else "Privacy statement"


def appendix(record: PrivacyRecord) -> Section:
    return Section("Appendix: released, and at what cost", _costs(record.releases, record))


def subgroup(facts: Disclosure) -> str:
    """The start of a paragraph on the rows that were used."""
    return f"Only rows where {' and '.join(facts.where)}. " if facts.where else ""


def verdict(record: PrivacyRecord) -> str:
    if record.for_release:
        return "Yes, provided that everything taken as public really is."
    return (
        "No: it is not for release. The noise came from a seed, and whoever guesses the seed "
        "can remove it. Fit again without one."
    )


class _Use(NamedTuple):
    estimate: int
    margin: int  # of a 95% interval
    offered: int
    units: str


def _use(model: Model) -> _Use | None:
    facts = model.disclosure
    if facts is None or facts.n_used is None:
        return None
    count, sd = facts.n_used
    offered = max(1, facts.n_units - (model.holdout.n_units if model.holdout else 0))
    units = "persons" if facts.unit else "rows"
    return _Use(min(max(round(count), 0), offered), math.ceil(1.96 * sd), offered, units)


def units_used(model: Model) -> str:
    assert model.disclosure is not None
    only = subgroup(model.disclosure)
    if (use := _use(model)) is None:
        return f"{only}This fit did not count the rows that it could use."
    return (
        f"{only}About {use.estimate:,} of {use.offered:,} {use.units} were used "
        f"(a noisy count, give or take {use.margin:,})."
    )


def remarks(model: Model) -> list[str]:
    """What a reader must not miss."""
    assert model.disclosure is not None
    use, notes = _use(model), list(model.disclosure.notes)
    if use is None or use.estimate + 1.5 * use.margin >= FEW_USED * use.offered:
        return notes
    if model.disclosure.where:
        few = "Hardly any rows were used. Check that where is spelt as the table is."
        return [few] * (use.estimate <= 1.5 * use.margin) + notes
    lack = "an empty, undeclared or impossible " + ("cell" if model.inference else "target")
    return [
        f"ONLY about {use.estimate:,} of {use.offered:,} {use.units} were used, and the result "
        f"speaks for those alone. A row with {lack} is left out: check that the categories are "
        "spelt as in the table.",
        *notes,
    ]


def held_out(model: Model) -> str:
    assert model.holdout is not None
    assert model.disclosure is not None
    figures = (
        f"{name.replace('_', ' ')} {rounded(estimate, digits=3)} "
        f"({rounded(low, up=False, digits=3)} to {rounded(high, up=True, digits=3)})"
        for name, (estimate, low, high) in model.holdout.scores.items()
    )
    units = f"{model.holdout.n_units:,} {'persons' if model.disclosure.unit else 'rows'}"
    units = f"the subgroup's part of {units}" if model.disclosure.where else units
    return f"On {units} that the fit never saw, with 95% intervals: {', '.join(figures)}."


def _holdout(model: Model, record: PrivacyRecord) -> list[str]:
    if model.holdout is None:
        return []
    capped = ["An error far beyond the range of the target's bounds is capped."]
    return [
        held_out(model),
        "They may be released. No unit is on both sides, so those set aside have a budget of "
        "their own, and the promise holds for the model and the scores together.",
        *(capped if "mse" in model.holdout.scores else []),
        *_costs(model.holdout.releases, record),
    ]


def promise(record: PrivacyRecord, facts: Disclosure) -> list[str]:
    points = in_plain_words(record.epsilon, record.delta, facts.unit)
    points.append(f"It is also rho-zCDP, with rho {rounded(record.rho, up=True)}.")
    if facts.on_ledger:
        points.append("That cost was debited to a ledger before any noise was drawn.")
    return points


def _public(model: Model, facts: Disclosure) -> list[str]:
    count = "rows" if facts.unit is None else f"persons (values of {facts.unit!r})"
    target = f"The target {model.target!r}" if model.target else "The target"
    if facts.target_bounds is None:
        target += f": one of {listed(model.task.stored()['classes'], MOST_COLUMNS)}."
    else:
        target += ": from {:g} to {:g}.".format(*facts.target_bounds)
    points = [
        f"The number of {count}: {facts.n_units:,}.",
        "The settings of the fit, and the columns' names and types.",
        target,
    ]
    if model.inference and (bounds := model.inference.exposure_bounds):
        points.append("The exposure: from {:g} to {:g}.".format(*bounds))
    points += _stated_ranges(model)
    if model.calibration is not None:
        points.append(f"The {len(model.calibration):,} rows on which intervals were calibrated.")
    return points


def _stated_ranges(model: Model) -> list[str]:
    encoding, limits = model.encoding, model.threat.limits
    if not encoding.columns and not np.ptp(limits, axis=1).any():
        return [f"Each of {encoding.width:,} columns: from {limits[0, 0]:g} to {limits[1, 0]:g}."]
    shown = zip(model.inputs[:MOST_COLUMNS], limits.T, strict=False)
    points = [f"{column.name!r}: {stated_range(column, *ends)}." for column, ends in shown]
    if more := encoding.n_inputs - len(points):
        points.append(
            f"The bounds or categories of {more:,} more columns, listed in the model file."
        )
    return points


def stated_range(column: Column, low: float, high: float) -> str:
    if isinstance(column, Text):
        return f"one of {listed(column.categories)}"
    if isinstance(column, Date):
        return f"from {np.datetime64(round(low), 'D')} to {np.datetime64(round(high), 'D')}"
    return f"from {low:g} to {high:g}"


def _costs(releases: tuple[Release, ...], record: PrivacyRecord) -> list[str]:
    """One line for each purpose, however its releases took turns with others."""
    lines: dict[tuple[str, str], Release] = {}
    for release in releases:
        key = release.name, release.mechanism
        if earlier := lines.get(key):
            epsilon = release.epsilon and release.epsilon + (earlier.epsilon or 0)
            release = Release(
                *key, earlier.count + release.count, earlier.rho + release.rho, epsilon
            )
        lines[key] = release
    return [_cost(release, record) for release in lines.values()]


def _cost(release: Release, record: PrivacyRecord) -> str:
    name, cost, total = "rho", release.rho, record.rho
    if not record.delta:
        name, cost, total = "epsilon", release.epsilon or 0, record.epsilon
    times = f", {release.count:,} times" if release.count > 1 else ""
    how = MECHANISMS.get(release.mechanism, release.mechanism)
    return (
        f"{release.name[:1].upper()}{release.name[1:]} ({how}{times}): "
        f"{name} {rounded(cost, up=True, digits=3)}, {cost / total:.1%} of the budget."
    )


def not_covered(facts: Disclosure) -> list[str]:
    return [
        unprotected(facts.unit),
        "Anything else computed from the rows: scores, certificates, predictions for them, and "
        "any cleaning, scaling or choice of columns and settings that looked at them.",
        "Other fits on the same rows. Their costs add up"
        + (", and the ledger holds the total." if facts.on_ledger else "; a ledger keeps count."),
        "Whether a table was refused, and what the refusal told the curator.",
        "How long the fit took, and how much memory it used.",
    ]
