"""Other models, certified on the rows and under the threat of the one that a report is on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from steadfit._api.certificates import Subject, certified, deciding, read_model
from steadfit._api.roles import Roles
from steadfit._api.tables import pieces_of
from steadfit._certify.certificate import Certificate
from steadfit._data.labels import match_labels
from steadfit._data.pieces import Pieces
from steadfit._fitting.threats import as_radius, model_threat
from steadfit._model.model import Model
from steadfit._model.task import TwoClasses
from steadfit._names import listed, locate
from steadfit._notes import collecting
from steadfit._report.challengers import Challenger
from steadfit._threat import Threat
from steadfit.exceptions import InputError


class Contest(NamedTuple):
    """The model that is challenged, and the `radius` and `threshold` that the user gave, if any."""

    model: Model
    threat: Threat
    radius: Any
    threshold: Any

    def against(self, challengers: Any, X: Any, y: Any, **parts: Any) -> list[Challenger]:
        if not isinstance(challengers, Mapping):
            raise InputError('challengers must be a dict of fitted models: {"boosting": model}.')
        if challengers and X is None:
            raise InputError("challengers need rows to be scored on. Pass X and y.")
        found = []
        for name, other in challengers.items():
            with _naming(name):
                reading, pieces = read_model(other, X, y, 0, **parts)
                threat = self._threat_to(reading.model, is_foreign=not reading.has_threat)
                pieces = reading.checked(pieces, threat)
                found.append(Challenger(str(name), *self._faced(reading.model, pieces, threat)))
        return found

    def against_files(
        self, paths: Sequence[str], data: str, reading: Any, roles: Roles
    ) -> list[Challenger]:
        found = []
        for path in paths:
            with _naming(path):
                other = Subject.of(path, data, reading, {"radius": 0}, roles.named, whole=False)
                other = other._replace(threat=self._threat_to(other.model, is_foreign=False))
                pieces = other.checked(pieces_of(other.batches, other.roles))
                found.append(Challenger(path, *self._faced(other.model, pieces, other.threat)))
        return found

    def _threat_to(self, other: Model, *, is_foreign: bool) -> Threat:
        """Nothing of its own threat counts, except where another library's model predicts."""
        ours, encoding = self.threat, self.model.encoding
        if self.model.privacy:
            raise InputError("A private model's report shows no score on rows. Use certify.")
        if len({(each.loss.quantile, len(each.task.names)) for each in (self.model, other)}) > 1:
            raise InputError("It predicts another kind of target, or quantile. Leave it out.")
        order = match_labels(other.task.names, self.model.task.names) if other.task.names else [0]
        if min(order) < 0:
            classes = (listed(each.task.names) for each in (other, self.model))
            raise InputError("Its classes are {}, not {}. Fit both on one target.".format(*classes))
        radius = self.radius
        if radius is None or (np.ndim(radius) and not hasattr(radius, "keys")):
            radius = as_radius(ours, encoding)
        limited = np.flatnonzero(ours.has_limits & encoding.continuous).tolist()
        bounds = {encoding.key(at): tuple(ours.limits[:, at]) for at in limited}
        if names := [each.name for each in other.encoding.columns]:
            numbers = [each.name for each in other.inputs if each.continuous]
            radius, bounds = _among(radius, names), _among(bounds, numbers)
        bare = replace(other, threat=Threat.none(len(other.inputs)))
        norm = ours.norm.order if ours.matrix is None else ours.matrix
        threat = model_threat(bare, radius, norm, ours.at_most, bounds)
        limits = threat.limits.clip(*other.threat.limits) if is_foreign else threat.limits
        if (toward := ours.toward) is not None:  # its classes may come in another order
            toward = toward[order] if len(toward) > 1 else toward * (-1) ** int(order[0])
        return replace(threat, limits=limits, chosen=ours.chosen, toward=toward)

    def _faced(
        self, other: Model, pieces: Pieces, threat: Threat
    ) -> tuple[Model, Threat, Certificate]:
        task = self.model.task
        pos_label = task.pos_label if isinstance(task, TwoClasses) else None
        other = deciding(other, pieces, self.threshold, pos_label)
        return other, threat, certified(other, pieces, threat)


def _among(stated: Any, names: list[str]) -> Any:
    """A challenger need not read every column that is named."""
    if not hasattr(stated, "keys"):
        return stated
    kept = (k for k in dict(stated) if not isinstance(k, str) or locate([k], names) != [None])
    return {key: stated[key] for key in kept}


@contextmanager
def _naming(name: Any) -> Iterator[None]:
    """The notes on the table have been given once."""
    try:
        with collecting():
            yield
    except InputError as error:
        raise InputError(f"The challenger {name!r}: {error}") from None
