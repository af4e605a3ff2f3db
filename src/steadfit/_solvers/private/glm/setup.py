"""Working units for a generalised linear model, and the constant model that it starts from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from steadfit._solvers.private.glm.columns import Inputs, count_unusual, survey_inputs, usual_value
from steadfit._solvers.private.locate import locate
from steadfit._solvers.private.null_model import allow_for_missing
from steadfit._solvers.private.precision import precision, slack
from steadfit._types import Floats
from steadfit.privacy.glm import GlmCurator, GlmRows, HazardVectors, RowVectors, Timeline
from steadfit.privacy.unit_sums import UnitSums

COUNT_SHARE, LOCATE_SHARE = 0.003, 0.035
WINDOW = 6.0
RAREST_START = 0.02
TIGHT_SLACK, LEAST_THRIFT = 1.6, 0.4


@dataclass(frozen=True, eq=False)
class Setup:
    """Weights w in working units stand for the raw coefficients `origin + to_raw @ w`."""

    curator: GlmCurator
    rows: UnitSums[GlmRows]
    persons: bool
    bounds: Floats  # in working units, (2, columns): the inputs, the target and the exposure
    centre: Floats  # of each input
    scale: Floats
    inputs: Inputs
    origin: Floats
    to_raw: Floats
    start: Floats
    curvature: float  # a guess at a row's weight h in the Hessian
    spread: float  # and at the size of r/√h
    target_range: float  # as a residual r
    exposure: float  # a typical one, in raw units
    n_unusual: float  # a low estimate of the units whose target is not the usual one
    time_unit: float  # the raw exposure that is 1 in working units
    timeline: Timeline | None = None

    @property
    def family(self) -> str:
        return self.curator.domain.loss.name

    @property
    def size(self) -> int:
        """The number of coefficients, with the intercept."""
        return len(self.origin)

    @property
    def slack(self) -> float:
        return slack(precision(self.curator) / self.size)

    @property
    def thrift(self) -> float:
        return _thrift(self.curator, self.size)

    @property
    def mostly_usual(self) -> bool:
        return self.n_unusual < self.curator.n_labelled / 4

    def at(self, weights: Floats, basis: Floats) -> RowVectors | HazardVectors:
        if self.timeline:
            return HazardVectors(self.timeline, weights, basis)
        # The observed Hessian is the right one under a wrong model, but is costly to release.
        observed = float(np.clip(self.slack / 2 - 1.5, 0, 1))
        return RowVectors(self.family, weights, basis, observed)


def _thrift(curator: GlmCurator, size: int) -> float:
    """The part of their shares that the steps before the score need: less on an easy table."""
    return float(np.clip((TIGHT_SLACK / slack(precision(curator) / size)) ** 2, LEAST_THRIFT, 1))


def set_up(curator: GlmCurator, persons: bool) -> Setup:
    """The window is used to find centres and scales only: the fit clips to the bounds alone."""
    allow_for_missing(curator, *curator.labelled_share(share=COUNT_SHARE))
    domain, name = curator.domain, "the centre and spread of each column"
    varying = np.flatnonzero(domain.high > domain.low)
    found = locate(curator, varying, WINDOW, LOCATE_SHARE, name)
    centre, scale = domain.low.copy(), np.ones(domain.n_columns)
    centre[varying], scale[varying] = found.centre, found.scale
    usual = np.array(list(map(usual_value, centre, scale, domain.low, domain.high)))

    to_raw = np.diag(np.append(1, 1 / scale[:-2]))
    to_raw[0, 1:] = -centre[:-2] / scale[:-2]
    origin, start = np.zeros((2, len(to_raw)))
    curvature = spread = 1.0
    # An estimate of a positive mean may be 0, but is hardly below a tenth of the spread.
    level, time = np.maximum(centre[-2:], (scale * (domain.high > domain.low))[-2:] / 10)
    if domain.loss.name == "gaussian":
        origin[0], to_raw = centre[-2], to_raw * scale[-2]
    elif domain.loss.name == "binomial":
        rate = np.clip(centre[-2], RAREST_START, 1 - RAREST_START)
        start[0], curvature = logit(rate), rate * (1 - rate)
        centre[-2], scale[-2] = 0, 1
    else:
        if domain.loss.name == "poisson":
            curvature, spread = level, max(1, scale[-2] / np.sqrt(level))
        origin[0] = np.log(level / time)
        centre[-2:], scale[-2:] = 0, (1, time / level)
    rows = curator.standardised(centre, scale)
    bounds, usual = (np.array([domain.low, domain.high]) - centre) / scale, (usual - centre) / scale
    target_range = np.ptp(bounds[:, -2]) / (level if domain.loss.name == "gamma" else 1)
    n_unusual = np.inf  # a binomial target has no size to be found
    if domain.loss.name != "binomial":
        n_unusual = count_unusual(curator, rows, usual[-2])
    return Setup(
        curator,
        rows,
        persons,
        bounds,
        centre[:-2],
        scale[:-2],
        survey_inputs(curator, rows, bounds, usual[:-2], _thrift(curator, len(origin))),
        origin,
        to_raw,
        start,
        curvature,
        spread,
        target_range,
        float(min(time, domain.high[-1])),
        n_unusual,
        scale[-1],
    )
