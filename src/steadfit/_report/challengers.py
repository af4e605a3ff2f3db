"""A model's scores beside those of its challengers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steadfit._certify.certificate import SEEN, Certificate
from steadfit._model.model import Model
from steadfit._numbers import rounded
from steadfit._report.chart import percent, score_axis
from steadfit._report.evidence import Evidence
from steadfit._report.scorecards import scorecard
from steadfit._report.wording import describe_threat
from steadfit._threat import Threat


class Challenger(NamedTuple):
    name: str
    model: Model
    threat: Threat
    certificate: Certificate


def comparison(evidence: Evidence, challengers: Sequence[Challenger]) -> dict[str, Any]:
    """A table of the measures that all of them have, and a picture of the most telling one."""
    case, card = evidence.ours.case, scorecard(evidence)
    ours = Challenger("this model", case.model, case.threat, evidence.certificate)
    entries = [ours, *challengers]
    figures = [card.ranked(each.certificate) for each in entries]
    measures = list(zip(*figures, strict=True))
    if any(each.model.loss != ours.model.loss for each in challengers):
        measures = [each for each in measures if each[0].name != ours.model.loss.deviance_name]
    shown = measures[0][0].name
    ends = [_ends(each.certificate, shown) for each in entries]
    finite = [end for pair in ends for end in pair if math.isfinite(end)]
    return {
        "names": [each.name for each in entries],
        "measures": measures,
        "shown": measures[0][0],
        "ends": ends,
        "axis": score_axis("", np.array(finite), spell=percent if shown == "accuracy" else rounded),
        "remarks": [(each.name, said) for each in challengers if (said := _remarks(each, ours))],
    }


def _ends(found: Any, measure: str) -> tuple[float, float]:
    if measure == "RMSE":
        return math.sqrt(found.clean_mse), math.sqrt(found.worst_case_mse)
    if measure == "accuracy":
        return found.clean_accuracy, found.certified_accuracy
    if measure == "AUC":
        return found.clean_auc, found.worst_case_auc
    return found.clean_deviance, found.worst_case_loss


def _remarks(other: Challenger, ours: Challenger) -> str:
    """Whatever a reader could not take for granted."""
    found, said = other.certificate, []
    if (threat := describe_threat(other.model, other.threat)) != describe_threat(*ours[1:3]):
        said.append(f"On the columns that it reads, the threat is: {threat}")
    if other.model.task.decision() != ours.model.task.decision():
        said.append(other.model.task.decision())
    if found.looseness:
        said.append(f"Its worst case is exact for {found.looseness}.")
    return " ".join([*said, SEEN] if found.seen_by_fit else said)
