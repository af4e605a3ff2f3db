"""What a fit on a table's file is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

from steadfit._api.roles import Roles
from steadfit._io import ReadOptions
from steadfit.exceptions import InputError

# Called as soon as the model exists, so that no later failure loses it.
Keep = Callable[[Any], None]
FLAGS = {"pos_label": "positive", "monotonic_cst": "increasing or --decreasing"}


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """Each field is the option of `steadfit fit` of the same name."""

    data: str
    target: str
    reading: ReadOptions
    parameters: dict[str, Any]  # of the estimator, those that were given
    task: str | None = None
    method: str | None = None
    drop: Sequence[str] = ()
    schema: str | None = None
    unit: str | None = None
    where: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    exposure: str | None = None
    time: str | None = None
    holdout: float | None = None
    seed: int | None = None
    scheduler: str | None = None

    def roles(self, target: str) -> Roles:
        return Roles(target, self.weight, self.group, self.exposure, self.time)

    def estimator(self, kind: Any, **defaults: Any) -> Any:
        if strays := [name for name in self.parameters if name not in signature(kind).parameters]:
            flag = FLAGS.get(strays[0], strays[0].replace("_", "-"))
            raise InputError(f"--{flag} is not an option of a {kind.__name__}. Leave it out.")
        return kind(**{**defaults, **self.parameters})
