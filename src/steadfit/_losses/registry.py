"""The losses of amounts, as model files and certificates name them."""

from collections.abc import Mapping
from typing import Any

from steadfit._arrays import require
from steadfit._losses.base import Loss
from steadfit._losses.log_link import Gamma, Poisson, Tweedie, family_loss
from steadfit._losses.quantile import Pinball
from steadfit._losses.regression import Squared, SquaredAfterLog
from steadfit.exceptions import InputError

KINDS: dict[str | float, type[Loss]] = {
    kind.name: kind for kind in (Squared, SquaredAfterLog, Tweedie, Poisson, Gamma, Pinball)
}


def chosen_loss(family: Any, quantile: Any) -> Loss:
    """From a regressor's parameters of those names."""
    loss = family_loss(family)
    if quantile is None:
        return loss
    if loss != Squared():
        raise InputError(
            f"A quantile has a loss of its own, so it cannot go with the family {family!r}. "
            "Leave out one of the two."
        )
    return Pinball(quantile)


def stored_loss(family: str | float, parameters: Mapping[str, float]) -> Loss:
    """From a loss's `family` and `parameters`. Raises ValueError if they name none."""
    try:
        loss = KINDS[family](**parameters) if family in KINDS else family_loss(family)
    except TypeError:
        raise ValueError("its field 'family' is not valid") from None
    require(loss.parameters == parameters, "family_parameters")
    return loss
