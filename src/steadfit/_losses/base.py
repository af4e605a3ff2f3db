"""What models, solvers, certificates and reports may ask of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit._losses.links import Identity, Link
from steadfit._notes import RowError
from steadfit._types import Floats, Integers, Mask

if TYPE_CHECKING:
    from steadfit._rows import Batch, Dataset


class Loss(ABC):
    """A row's loss: convex in its score, with an infimum of 0.

    With one score, methods work entry by entry and broadcast. With several, those lie along the
    last axis. A score includes the row's offset, and a class is given by its position.
    """

    name: str
    targets: str  # the valid ones, in words
    title: str  # of a model that minimises it, after "Robust"
    plain_name: str  # of such a model without a threat
    deviance_name = "deviance"  # empty if it is the squared error, which is always reported
    constant_name = "mean"  # of the best constant
    link: Link = Identity()
    power = 0.0  # a numeric target's variance is in proportion to its mean to this power
    quantile: float | None = None  # of the target, if the best prediction is that
    n_classes = 0  # none, for a numeric target

    @property
    def family(self) -> str | float:
        """With `parameters`, what a model file names it by: see `registry`."""
        return self.name

    @property
    def parameters(self) -> dict[str, float]:
        return {}

    @property
    def n_scores(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def squeeze(self, scores: Floats) -> Floats:
        """From a last axis of length `n_scores` to the shape that the other methods take."""
        return scores[..., 0] if self.n_scores == 1 else scores

    @abstractmethod
    def value(self, y: Floats, score: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, y: Floats, score: Floats) -> Floats: ...

    @abstractmethod
    def hessian(self, y: Floats, score: Floats) -> Floats: ...

    @abstractmethod
    def conjugate(self, y: Floats, slope: Floats) -> Floats:
        """The supremum over scores of slope·score − value; infinite where there is none."""

    @abstractmethod
    def is_valid(self, y: Floats) -> Mask: ...

    def check_targets(self, y: Floats, index: Integers | None = None) -> None:
        """Refuse the first invalid target. `index` holds the rows' positions in their table."""
        for at in np.flatnonzero(~self.is_valid(y))[:1]:
            raise RowError(
                f"The target is {y[at]:g}",
                int(at if index is None else index[at]),
                f", but the {self.name} family takes only {self.targets}. {self.remedy_for(y[at])}",
            )

    def remedy_for(self, target: float) -> str:
        return "Correct the cell."

    def deviance(self, y: Floats, score: Floats) -> Floats:
        """The loss itself for a numeric target, and twice the log loss."""
        return self.value(y, score) * (2 if self.n_classes else 1)

    def exposure_weight(self, offset: Floats | None) -> Floats | float:
        """The factor that makes the loss of a total that of its rate, weighted by the exposure."""
        return 1.0 if offset is None else np.exp((self.power - 1) * offset)

    def constant_sums(self, y: Floats, weight: Floats, offset: Floats | None = None) -> Floats:
        """The numerators of the best constant means, and their denominator. They add over rows."""
        return np.array([weight @ (y if offset is None else y - offset), weight.sum()])

    def best_constant(self, rows: "Dataset[Batch]") -> Floats:
        """The intercepts, one per score, of the best model without inputs."""
        sums = rows.sum(lambda batch: self.constant_sums(batch.y, batch.weight, batch.offset))
        return self.link.score(sums[:-1] / sums[-1])

    def baseline_part(self, y: Floats, weight: Floats, exposure: Floats) -> Any:
        """What `baseline` needs to know of some rows: their mass, best rate, and its deviance."""
        mass = weight * exposure ** (2 - self.power)
        rate = weighted_sum(mass, y / exposure) / mass.sum() if mass.any() else 0.0
        return mass.sum(), rate, weighted_sum(weight, self._deviance_at(y, rate * exposure))

    def baseline(self, parts: Sequence[Any]) -> float:
        """The total deviance of the best constant rate.

        A deviance of power p is homogeneous, so on a part, that of any rate c is its own best
        rate's plus its mass times the deviance of c from that rate.
        """
        mass, rate, deviance = np.array(parts).T
        best = np.full(len(rate), weighted_sum(mass / mass.sum(), rate))
        return float(deviance.sum()) + weighted_sum(mass, self._deviance_at(rate, best))

    def _deviance_at(self, y: Floats, mean: Floats) -> Floats:
        return np.where(y == mean, 0, self.deviance(y, self.link.score(mean)))

    def worse_end(self, y: Floats, low: Floats, high: Floats) -> Floats:
        """The score between `low` and `high` with the greatest loss. For one score only."""
        return np.where(self.value(y, high) >= self.value(y, low), high, low)


def weighted_sum(weight: Floats, values: Floats) -> float:
    """A row without weight does not count, even if its value is infinite."""
    return float(np.sum(weight * values if weight.all() else (weight * values)[weight > 0]))
