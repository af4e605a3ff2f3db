"""How far one column's cells may be off, and the words for it."""

import math
import numbers
import re
import unicodedata
from decimal import Decimal
from typing import Any, NamedTuple

from steadfit._notes import note
from steadfit.exceptions import InputError

FORMS = (
    'The forms are 0.5, "2%", "2%+0.5", "up 20%", "up 5", "down 20%", "down 5", "any", "blank", '
    '"2% or any" and "2% or blank".'
)

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?"
_WORDS = re.compile(
    rf"(?P<lead>up|down|±|\+/?-|\+)?(?P<first>{_NUMBER}%?)(?:\+(?P<second>{_NUMBER}%?))?"
)


class Tolerance(NamedTuple):
    """A cell x may move by up to share·|x| + floor. An infinite floor is "any"."""

    share: float = 0.0
    floor: float = 0.0
    side: int = 0  # 1 for up only, -1 for down only
    blank: bool = False  # whether it may arrive empty, too
    always: "Tolerance | None" = None  # what stands before "or", which `at_most` does not count

    @property
    def is_any(self) -> bool:
        return self.floor == math.inf

    @property
    def is_exact(self) -> bool:
        return not (self.share or self.floor or self.blank)

    @property
    def failure(self) -> "Tolerance":
        """The part of it that is no amount, and so applies to any column."""
        always = None if self.always is None else Tolerance()
        return Tolerance(floor=math.inf if self.is_any else 0.0, blank=self.blank, always=always)

    @property
    def amount(self) -> "Tolerance":
        """The rest."""
        return self.always or (Tolerance() if self.is_any else self._replace(blank=False))

    @property
    def is_radius(self) -> bool:
        """Whether one plain number says it."""
        return self.is_exact or not (self.share or self.side or self.is_any or self.blank)

    def __str__(self) -> str:
        if self.is_any or self.blank:
            failure = "any" if self.is_any else "blank"
            return failure if self.always is None else f"{self.always} or {failure}"
        amounts = [f"{100 * self.share:.12g}%"] if self.share else []
        if self.floor or not amounts:
            amounts.append(f"{self.floor:.12g}")
        return {0: "", 1: "up ", -1: "down "}[self.side] + "+".join(amounts)


def parse_tolerance(value: Any, title: str = "radius") -> Tolerance:
    """From a number or words. `title` is what a message calls the value."""
    if isinstance(value, str):
        return _from_words(value, title)
    if not isinstance(value, numbers.Real):
        raise InputError(f"{title} cannot be {value!r}. {FORMS}")
    if not 0 <= float(value) < math.inf:
        raise InputError(
            f"{title} must be finite and not negative, but it is {float(value):g}. "
            f"Give how far a value may be off; 0 means exact. {FORMS}"
        )
    return Tolerance(floor=float(value))


def _from_words(text: str, title: str) -> Tolerance:
    spaced = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    words = "".join(spaced.split())
    if failing := re.fullmatch(r"(?:(.*\d.*?)or|±)?\s*(any|blank)", spaced.strip()):
        always = _from_words(failing[1], title) if failing[1] else None
        if always and always.always:
            raise InputError(f"{title} cannot be {text!r}. {FORMS}")
        if failing[2] == "any":
            return Tolerance(floor=math.inf, always=always)
        return (always or Tolerance())._replace(blank=True, always=always)
    match = _WORDS.fullmatch(words)
    amounts = list(filter(None, match.group("first", "second"))) if match else []
    # Decimal, so that "0.7%" is the float that 0.007 is.
    shares = [float(Decimal(each[:-1]) / 100) for each in amounts if each.endswith("%")]
    floors = [float(each) for each in amounts if not each.endswith("%")]
    repeated = max(len(shares), len(floors)) > 1 or re.search(r"\d\s+\d", spaced)
    if not match or repeated or math.inf in shares + floors:
        raise InputError(f"{title} cannot be {text!r}. {FORMS}")
    side = {"up": 1, "down": -1}.get(match["lead"], 0)
    tolerance = Tolerance(sum(shares, 0.0), sum(floors, 0.0), side)
    if match["lead"] == "+":
        note(
            f"{title} is {text.strip()!r}, which means ±{tolerance}: up or down. "
            f'For one direction only, write "up {tolerance}".'
        )
    return tolerance
