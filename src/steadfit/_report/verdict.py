"""What a report says first: whether each requirement is met."""

import math
from typing import NamedTuple

from steadfit._certify.certificate import Certificate, RegressionCertificate
from steadfit._certify.requirements import Verdict
from steadfit._losses.registry import KINDS
from steadfit._numbers import rounded


class Check(NamedTuple):
    met: bool
    requirement: str
    finding: str


def check(verdict: Verdict, found: Certificate) -> Check:
    """A figure is rounded toward failing. A squared error is said to be one, beside its root."""
    up = "<" in verdict.requirement
    value, name = rounded(verdict.found, up=up, digits=5), verdict.field
    if name == "worst_case_loss":
        name = "the share of rows not certified"
        if isinstance(found, RegressionCertificate):
            deviance = KINDS[found.family].deviance_name
            name = f"the worst-case {deviance}" if deviance else "worst_case_mse"
    if math.isnan(verdict.found):
        return Check(False, verdict.requirement, f"These rows leave {name} undefined.")
    if not name.endswith("_mse"):
        return Check(verdict.met, verdict.requirement, f"Here {name} is {value}.")
    finding = (
        f"Here {name}, a mean squared error, is {value}. That is an RMSE of "
        f"{rounded(math.sqrt(verdict.found), up=up)}"
    )
    if verdict.limit >= 0:
        finding += f", against a limit of {rounded(math.sqrt(verdict.limit), up=not up)}"
    return Check(verdict.met, verdict.requirement, f"{finding}.")
