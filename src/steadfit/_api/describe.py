"""A private description of a cohort."""

import os
from typing import Any

import steadfit
from steadfit._api.fit_options import FitOptions
from steadfit._api.private_table import opened, public_schema
from steadfit._api.roles import Roles
from steadfit._cards import html_card, text_card, text_sections
from steadfit._data.pieces import as_pieces
from steadfit._data.policy import PRIVATE
from steadfit._files import atomic_writer
from steadfit._fitting.public_facts import NOT_FROM_THE_DATA, read_schema
from steadfit._fitting.study import Payment
from steadfit._report.cohort import Described
from steadfit._report.page import Page, render_description
from steadfit._report.statement import heading
from steadfit.exceptions import InputError


class Description:
    """What `describe` released. `steadfit.plot` draws its curves, and `steadfit.report` its page.

    Attributes
    ----------
    table : `group`, `column`, `statistic`, `level`, `estimate`, `low` and `high`, in Arrow. The
        group of all units is null. Dates count days from 1970.
    survival : `group`, `time`, `estimate`, `low` and `high`; None without `time` and `event`.
    privacy_ : as in `PrivateRegressor`.
    """

    def __init__(self, found: Described) -> None:
        self._found = found
        self.table, self.survival, self.privacy_ = found.table, found.survival, found.record

    def privacy_statement(self) -> str:
        """What was promised, taken as public, released and left uncovered, in plain words."""
        return "\n".join(text_sections(heading(self._found.facts), self._found.sections(), 96))

    def plot(self) -> Any:
        """A matplotlib Figure of the survival curves."""
        return steadfit.plot(self)

    def __repr__(self) -> str:
        return "\n".join(text_card(*card) for card in self._found.cards())

    def _repr_html_(self) -> str:
        return "".join(html_card(*card) for card in self._found.cards())


def described(description: Description) -> Described:
    return description._found


def describe(
    X: Any,
    *,
    schema: Any,
    epsilon: float = 1.0,
    delta: float | None = None,
    by: str | None = None,
    where: Any = None,
    time: str | None = None,
    event: str | None = None,
    groups: Any = None,
    ledger: Any = None,
    label: str | None = None,
    random_state: int | None = None,
) -> Description:
    """The cohort table of a paper, and its survival curves, for one (epsilon, delta).

    It describes those of the schema's columns that X has, overall and for each category of `by`.
    Every figure has a 95% interval that allows for sampling and for the noise. `time` and `event`
    name the columns of a right-censored follow-up. The rest is as in `PrivateRegressor`.
    """
    from steadfit._fitting.cohort import describe_cohort  # loads numba, which a report need not

    payment = Payment(epsilon, delta, ledger, label, random_state)
    if (schema := read_schema(schema)) is None:
        raise InputError(f"describe needs a schema of bounds and categories. {NOT_FROM_THE_DATA}")
    pieces, roles = (
        as_pieces(X, group=groups, policy=PRIVATE),
        {"by": by, "time": time, "event": event},
    )
    return Description(describe_cohort(pieces, payment, roles, schema=schema, where=where))


def write_page(found: Described, path: str | os.PathLike[str] | None, command: str = "") -> Page:
    page = render_description(found, command, steadfit.__version__)
    if path is not None:
        with atomic_writer(path) as stream:
            stream.write(page.encode())
    return page


def describe_file(options: FitOptions) -> Described:
    from steadfit._fitting.cohort import describe_cohort

    given = options.parameters.get
    payment = Payment(
        options.parameters["epsilon"], given("delta"), given("ledger"), given("label"), options.seed
    )
    roles = {"by": given("by"), "time": options.time, "event": given("event")}
    with opened(options, public_schema(options), Roles()) as (pieces, settings, vetting):
        return describe_cohort(pieces, payment, roles, vetting, **settings)
