"""What a ledger holds at one moment, in figures and in words."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from steadfit._cards import WIDTH, Facts, Grid, text_sections
from steadfit._names import fold
from steadfit._numbers import rounded
from steadfit.privacy.accounting import epsilon_for

UNNAMED = "group"  # the unit of groups that came without a name
SEEDED = {True: "yes", False: "no", None: "unknown"}


@dataclass(frozen=True)
class Entry:
    """One debit: when (in UTC), for what, protecting which unit (None: a row), and how much.

    `seeded` is None for a debit from a release that did not record it.
    """

    time: str
    what: str
    unit: str | None
    epsilon: float
    delta: float
    rho: float
    seeded: bool | None = None
    label: str | None = None


class Units(NamedTuple):
    """Whom a fit protects: what names a person (None: each row), and how many units there are."""

    name: str | None
    number: int

    @property
    def kind(self) -> str:
        return "rows" if self.name is None else f"persons (values of {self.name!r})"

    def is_like(self, other: "Units") -> bool:
        """Whether the names agree, as far as there are any."""
        if self.name is None or other.name is None:
            return self.name == other.name
        return fold(self.name) == fold(other.name) or UNNAMED in (self.name, other.name)


def protected_unit(unit: str | None) -> str:
    return "any one row" if unit is None else f"all the rows of any one {unit!r}"


def in_plain_words(epsilon: float, delta: float, unit: str | None) -> list[str]:
    points = []
    if epsilon < 20:
        odds = rounded(math.exp(epsilon) * (1 + 1e-12), up=True, digits=3)
        slip = f", plus {rounded(delta, up=True)}" if delta else ""
        points.append(
            f"If {protected_unit(unit)} were replaced by anything else, the chance of any "
            f"outcome would be at most {odds} times what it is{slip}."
        )
    return points + ["An epsilon this large promises little."] * (epsilon > 10)


def unprotected(unit: str | None) -> str:
    if unit is None:
        return "A person with several rows: the promise is for each row on its own."
    return (
        "A person whose label is spelt in two ways, such as 'AB 12' and 'AB12', or 'P007' and "
        "'P7': each spelling counts as a person, and the promise is for each on its own."
    )


class Balance(NamedTuple):
    """The whole ledger at one moment."""

    epsilon: float
    delta: float
    rho: float
    entries: tuple[Entry, ...]
    units: Units | None  # None until a debit binds the ledger

    @property
    def spent_rho(self) -> Fraction:
        return sum((Fraction(entry.rho) for entry in self.entries), Fraction(0))

    @property
    def spent_epsilon(self) -> float:
        return self._epsilon_of(self.spent_rho) if self.entries else 0.0

    def _epsilon_of(self, spent: Fraction) -> float:
        # The factor covers the rounding of the sum; the total was never exceeded.
        return min(self.epsilon, epsilon_for(float(spent) * (1 + 2**-50), self.delta))

    @property
    def next_epsilon(self) -> float:
        """The epsilon that one more fit, at the ledger's delta, can afford."""
        left = float(Fraction(self.rho) - self.spent_rho)
        return epsilon_for(left, self.delta) * (1 - 1e-9) if self.entries else self.epsilon

    def card(self) -> tuple[Facts, Grid, list[str]]:
        return self.totals(), self.table(), [*self.reasons(), *self.warnings()]

    def totals(self) -> Facts:
        share, most = float(1 - self.spent_rho / Fraction(self.rho)), self.next_epsilon
        left = "nothing. No further fit can be paid for."
        if share > 1e-9 and most > 0:
            left = (
                f"{rounded(100 * share, up=False, digits=3)}% of the budget. "
                f"One more fit can have epsilon {rounded(most, up=False)}."
            )
        spent = rounded(self.spent_epsilon, up=True)
        bound = "whichever the next fit is on."
        if self.units:
            bound = f"{self.units.number:,} {self.units.kind}."
        return [
            ("Left", left),
            ("Spent", f"epsilon {spent} of {self.epsilon:g}, at delta {rounded(self.delta)}."),
            ("Data set", bound),
        ]

    def table(self) -> Grid:
        """A header and a line for each fit, or nothing if there is none."""
        header = ["what", "when (UTC)", "unit", "seeded", "epsilon", "delta", "of budget", "total"]
        so_far = accumulate(Fraction(entry.rho) for entry in self.entries)
        lines = [
            [
                entry.label or entry.what,
                entry.time[:16].replace("T", " "),
                entry.unit or "row",
                SEEDED[entry.seeded],
                rounded(entry.epsilon, up=True),
                rounded(entry.delta, up=True),
                f"{entry.rho / self.rho:.1%}",
                rounded(self._epsilon_of(spent), up=True),
            ]
            for entry, spent in zip(self.entries, so_far, strict=True)
        ]
        return [header, *lines] if lines else []

    def statement(self, name: str) -> str:
        title = f"Privacy statement of the ledger {name!r}"
        if not self.entries:
            return f"{title}\n\nNothing has been released."
        unit, spent = self.entries[-1].unit, self.spent_epsilon
        promise = [
            f"Together, the releases below are differentially private for {protected_unit(unit)}, "
            f"with epsilon {rounded(spent, up=True)} and delta {rounded(self.delta, up=True)}.",
            *in_plain_words(spent, self.delta, unit),
            f"The ledger allows epsilon {self.epsilon:g} in all. Left: {self.totals()[0][1]}",
        ]
        releases, costs = [], []
        for number, entry in enumerate(self.entries, 1):
            what = f"{entry.label} ({entry.what})" if entry.label else entry.what
            epsilon = rounded(entry.epsilon, up=True)
            releases.append(
                f"{number}. {what}, on {entry.time[:10]}: epsilon {epsilon}."
                + " SEEDED: not for release." * bool(entry.seeded)
            )
            costs.append(
                f"{number}. Rho {rounded(entry.rho, up=True)}, which is {entry.rho / self.rho:.1%} "
                f"of the budget; delta {rounded(entry.delta, up=True)}."
            )
        public = [
            *([f"The number of {self.units.kind}: {self.units.number:,}."] if self.units else []),
            "The columns' names and types, their stated bounds and categories, and the settings of "
            "each release. The promise holds only if none of these was read off the rows.",
        ]
        uncovered = [
            unprotected(unit),
            "Anything computed from the rows without this ledger, or with a copy of it.",
            "Whether a table was refused, what a refusal told the curator, and how long runs took.",
        ]
        parts = [
            ("Caution", self.warnings()),
            ("The promise", promise),
            ("The releases", releases),
            ("Taken as public", public),
            ("Not covered", uncovered),
        ]
        costs += [
            "Costs add up as rho, in zero-concentrated differential privacy. So the total epsilon "
            "is usually less than the sum of the releases' epsilons.",
            "The appendix of a release's own statement gives each mechanism's share of it.",
        ]
        signature = "  ".join(f"{field}: {'_' * 18}" for field in ("Name", "Date", "Signature"))
        appendix = text_sections(signature, [("Appendix: how the costs add up", costs)], WIDTH)
        return "\n".join([*text_sections(title, parts, WIDTH), "", *appendix])

    def reasons(self) -> list[str]:
        """Why the epsilons of the fits, and what is left, do not add up to the total."""
        if not self.entries:
            return []
        reasons = [
            'Shares of the budget add up; epsilons do not. "total" is the epsilon of all the fits '
            "so far. Each fit draws its own noise, so their leaks partly cancel, and the total "
            "grows only about as the square root of the share spent (rho, in zCDP): four like "
            "fits cost about twice the epsilon of one."
        ]
        if any(entry.delta != self.delta for entry in self.entries):
            reasons.append(
                "A fit with another delta than the ledger's counts as another epsilon here: a "
                "larger one if its delta is larger, or is 0."
            )
        return reasons

    def warnings(self) -> list[str]:
        warnings = []
        protected = [Units(entry.unit, 0) for entry in self.entries]
        if not all(each.is_like(protected[-1]) for each in protected):
            warnings.append(
                "Earlier fits protect another unit. The total holds only for what all of them "
                "protect."
            )
        if any(entry.seeded for entry in self.entries):
            warnings.append(
                "Some fits were seeded. The total holds only if nothing from them was released."
            )
        return warnings
