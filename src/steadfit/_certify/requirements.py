"""Conditions on a certificate's figures, such as "certified_recall>=0.7"."""

import math
import numbers
import operator
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from steadfit._certify.certificate import Certificate
from steadfit._names import listed, nearest
from steadfit.exceptions import InputError

RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
FORM = re.compile(r"\s*(\w+)\s*([<>]=?)\s*(\S.*?)\s*")


class Verdict(NamedTuple):
    requirement: str
    field: str
    found: float
    limit: float
    met: bool


class Requirement(NamedTuple):
    field: str
    relation: str
    limit: str  # a number, a percentage, or another field

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = FORM.fullmatch(text.lower().replace("≥", ">=").replace("≤", "<="))
        if not match or not (match[3].isidentifier() or math.isfinite(_number(match[3]))):
            raise InputError(
                f"--require {text!r} is not a condition. Write a field, then >=, <=, > or <, then "
                'a number or another field, all in quotes: "certified_recall>=0.7".'
            )
        return cls(*match.groups())

    @property
    def needs_threat(self) -> bool:
        names = filter(str.isidentifier, (self.field, self.limit))
        return any(
            name.startswith(("worst_case_", "certified_", "max_shift", "lowest_", "highest_"))
            for name in names
        )

    def check(self, certificate: Certificate) -> Verdict:
        """A figure that these rows leave undefined meets no requirement."""
        found = _figure(certificate, self.field)
        named = self.limit.isidentifier()
        limit = _figure(certificate, self.limit) if named else _number(self.limit)
        met = bool(RELATIONS[self.relation](found, limit))
        return Verdict(" ".join(self), self.field, found, limit, met)


def requirements(require: str | Iterable[str], max_loss: float | None) -> list[Requirement]:
    """`max_loss` comes last, as a condition on `worst_case_loss`."""
    found = list(map(Requirement.parse, [require] if isinstance(require, str) else require))
    if max_loss is None:
        return found
    if not isinstance(max_loss, numbers.Real) or not 0 <= max_loss < math.inf:
        raise InputError(f"--max-loss must be a finite number of 0 or more, not {max_loss!r}.")
    return [*found, Requirement("worst_case_loss", "<=", repr(float(max_loss)).removesuffix(".0"))]


def judge(
    conditions: Sequence[Requirement], certificate: Certificate, *, stated: bool
) -> list[Verdict]:
    """A gate needs rows that the fit did not see, and a threat that somebody `stated`."""
    verdicts = [condition.check(certificate) for condition in conditions]
    faults = []
    if not stated and any(condition.needs_threat for condition in conditions):
        faults.append(
            "A requirement on the worst case needs a stated threat, and nobody stated one for "
            "this model. Say how far the inputs may be off, with radius= or --radius."
        )
    if conditions and certificate.seen_by_fit:
        faults.append(
            "The fit saw these rows, or many of them, so they cannot show that the model meets a "
            "requirement. Set some rows aside before the fit, and certify on those."
        )
    if faults:
        raise InputError(" ".join(faults))
    return verdicts


def _number(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def _figure(certificate: Certificate, name: str) -> float:
    fields = {**vars(certificate), "worst_case_loss": certificate.worst_case_loss}
    known = [key for key, value in fields.items() if isinstance(value, int | float)]
    known = [key for key in known if key not in ("pos_label", "seen_by_fit")]
    if name not in known:
        raise InputError(
            f"--require names {name!r}, which this model's certificate lacks. "
            f"Use {listed(nearest(name, known) or known, most=len(known))}."
        )
    return float(fields[name])
