"""The best constant model, from which the default solver starts."""

from dataclasses import dataclass

import numpy as np

from steadfit._solvers.private.locate import locate
from steadfit._solvers.private.precision import precision
from steadfit._solvers.private.reach import with_far_cells
from steadfit._solvers.private.tuning import TUNING
from steadfit._types import Floats
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Predictor, Scaling
from steadfit.privacy.response import Response

COUNT_SHARE = 0.005
THRESHOLD_EFFORT = 60.0  # over the precision
# On a tiny table the constant is most of the model. Locating it may take twice its share.
LARGEST_SHARE = 0.45
WINDOW = 6.0
# A target is lopsided if its centre is this near one bound, and this far from the other, in scales.
NEAR, FAR = 1.6, 8.0
# It is piled on one value if its centre is this near one bound, and so much farther from the other.
PILED, PILED_RATIO = 0.75, 5.0
# A scale this small a part of the range may have shrunk onto one value: near a bound, and anywhere.
SHRUNK_IF_NEAR, SHRUNK = 0.025, 0.002
# The share that looks for the other values is this over √(2ρ), within limits. Up to the middle one,
# it is cheap enough for any target.
FAR_EFFORT, FAR_SHARES = 0.035, (0.01, 0.05, 0.16)


@dataclass(frozen=True)
class NullModel:
    """What has been released about the target. `response` centres and scales a numeric one."""

    response: Response
    intercept: Floats  # one per output
    curvature: float = 1.0  # of the loss, at the constant model
    largest_error: float = 1.0  # of the constant model, in classification
    bounds: tuple[float, float] = (0.0, 1.0)
    # Of any model's errors. Those of a piled target are mostly near 0, and their mean size would
    # clip just the units that matter.
    least_spread: float = 0.0

    @property
    def n_classes(self) -> int:
        return self.response.loss.n_classes

    def typical_error(self, of_numbers: float) -> float:
        return of_numbers

    def score_variance(self, spread: float) -> float:
        """Of the score that one row suggests, given the mean size of the errors."""
        return np.pi / 2 * spread**2

    @property
    def balance(self) -> float:
        """How much a row tells, next to a row of two even classes."""
        return 1.0

    @property
    def worth(self) -> float:
        """The same, under privacy noise, which a rare class's large errors raise with the clip."""
        return 1.0

    @property
    def lopsided(self) -> bool:
        """Whether, like costs and counts, it lies near one bound, with room for a long tail."""
        near, far = sorted(np.abs(self.bounds))
        return near < NEAR and far > FAR


class _ClassRates(NullModel):
    def typical_error(self, of_numbers: float) -> float:
        return self.largest_error

    def score_variance(self, spread: float) -> float:
        return 1 / self.curvature

    @property
    def balance(self) -> float:
        return 2 * self.curvature**0.5

    @property
    def worth(self) -> float:
        return self.balance * (1 - 1 / self.n_classes) / self.largest_error


def measure_target(curator: Curator) -> NullModel:
    effort = TUNING[curator.domain.loss.name].target_effort
    share = float(np.clip(effort / precision(curator), 0.005, LARGEST_SHARE))
    if curator.domain.loss.n_classes:
        return _classes(curator, share)
    allow_for_missing(curator, *curator.labelled_share(share=COUNT_SHARE))
    name = "the centre and spread of the target"
    found = locate(curator.of_target(), np.array([0]), WINDOW, share, name)
    wide, tail = _with_far_targets(curator, found)
    response = Response(curator.domain.loss, wide.centre[0], wide.scale[0])
    low, high = (np.array(curator.domain.target_bounds) - response.centre) / response.scale
    (near, far), added = sorted((-low, high)), 1 - found.scale[0] / response.scale
    piled = near < min(PILED, far / PILED_RATIO) or added > 0.5
    least_spread = piled * min(1.0, added + tail[0] / response.scale)
    return NullModel(response, np.zeros(1), bounds=(low, high), least_spread=least_spread)


def _with_far_targets(curator: Curator, found: Scaling) -> tuple[Scaling, Floats]:
    """As `with_far_cells`, if that is worth its cost."""
    (least, cheap, most), name = FAR_SHARES, "how far the target reaches"
    near, far = sorted(np.abs(np.array(curator.domain.target_bounds) - found.centre) / found.scale)
    if far <= FAR:  # any other values are about a scale away
        return found, found.scale
    share = float(np.clip(FAR_EFFORT / np.sqrt(2 * curator.budget.rho), least, most))
    if share > cheap and 1 / (near + far) > (SHRUNK_IF_NEAR if near < NEAR else SHRUNK):
        return found, np.zeros(1)
    return with_far_cells(curator.of_target(), found, share * curator.budget.left, name)


def best_constant(curator: Curator) -> NullModel:
    """Spend all that is left on the target's mean, drawn toward the middle if it is noisy."""
    domain, share = curator.domain, curator.budget.left
    if domain.target_bounds is None:
        return _classes(curator, share)
    low, high = domain.target_bounds
    response = Response(curator.domain.loss, (low + high) / 2, (high - low) / 2 or 1.0)
    design, zero = curator.design(domain.no_columns(), response), Predictor(np.zeros((1, 1)))
    mean, sd = design.mean_residual(zero, -1, 1, share=share, name="the mean of the target")
    return NullModel(response, np.clip([mean / np.hypot(1, 2 * sd) ** 2], -1, 1) * (high > low))


def class_share(curator: Curator, position: int) -> float:
    """One class's share of the units, measured well enough to serve as a threshold."""
    share = float(np.clip(THRESHOLD_EFFORT / precision(curator), 0.005, 0.1))
    counts, sd = curator.class_shares(share=share if curator.budget.delta else 0.1)
    counts = np.maximum(counts, max(sd, 1 / curator.n_units))
    return float(counts[position] / counts.sum())


def _classes(curator: Curator, share: float) -> NullModel:
    counts, sd = curator.class_shares(share=share)
    n_classes = len(counts)
    labelled = allow_for_missing(curator, counts.sum(), sd * np.sqrt(n_classes))
    rates = (counts + (labelled - counts.sum()) / n_classes) / labelled
    rarest = min(1 / n_classes, max(sd / labelled, 1 / curator.n_units))
    rates = rates.clip(rarest, 1 - rarest)
    rates /= rates.sum()
    log_rates = np.log(rates)
    intercept = np.diff(log_rates) if n_classes == 2 else log_rates - log_rates.mean()
    curvature = float(np.mean(rates * (1 - rates)))
    return _ClassRates(Response(curator.domain.loss), intercept, curvature, float(1 - rates.min()))


def allow_for_missing(curator: Curator, labelled: float, sd: float) -> float:
    """Take means over the units that have a target, if some clearly have none."""
    if labelled > 1 - 3 * sd:
        return 1.0
    labelled = min(1.0, max(labelled, 3 * sd, 1 / curator.n_units))
    curator.n_labelled = labelled * curator.n_units
    return labelled
