"""The losses of amounts that a model file can name."""

from collections.abc import Callable, Mapping

from steadfit._losses.base import Loss
from steadfit._losses.log_link import Gamma, Poisson, family_loss
from steadfit._losses.regression import Squared

KINDS: dict[str | float, Callable[..., Loss]] = {
    kind.name: kind for kind in (Squared, Poisson, Gamma)
}


def stored_loss(family: str | float, parameters: Mapping[str, float]) -> Loss:
    """From a loss's `family` and `parameters`. Raises ValueError if they name none."""
    try:
        return KINDS[family](**parameters) if family in KINDS else family_loss(family)
    except TypeError:
        raise ValueError("its field 'family_parameters' is not valid") from None
