"""The privacy boundary: a private solver asks the curator, and never sees a row.

Each query bounds every unit's contribution in integers, whatever arguments it is given, adds
the contributions exactly, and pays `share` of the budget to release the result. Queries about
columns are here; those about a model are on the `DesignMatrix` and `Screen` that it hands out.
"""

import copy
from functools import cached_property

import numpy as np

from steadfit._rows import Batch, Dataset
from steadfit._types import Floats, Integers
from steadfit.privacy.census import count_units, take_census
from steadfit.privacy.design import DesignMatrix
from steadfit.privacy.domain import Domain, Predictor, Scaling
from steadfit.privacy.mechanisms import Mechanisms, Noisy
from steadfit.privacy.response import Response
from steadfit.privacy.screen import Bins, Screen
from steadfit.privacy.tally import NoisyMean, Tally
from steadfit.privacy.units import (
    Records,
    Rounding,
    capped,
    quietly,
    records_of,
)

# The Gram matrix's rows are rounded so that the longest allowed one has this length.
GRAM_LENGTH = 2**12
# The distances that `far_cells` chooses among, as whole cells.
DISTANCES = np.unique(2 ** (np.arange(60) / 4) // 1).astype(np.int64)


class Curator:
    """Holds raw, unchecked rows. If they name their persons, those are the units."""

    def __init__(self, rows: Dataset[Batch], domain: Domain, mechanisms: Mechanisms) -> None:
        self.domain, self.budget = domain, mechanisms.budget
        census = take_census(rows, domain)
        self._records, self.n_units = records_of(rows, domain, census), count_units(rows, census)
        self._tally = Tally(mechanisms, self.n_units, persons=census is not None)

    @property
    def n_labelled(self) -> float:
        """What means are taken over: all units, unless the solver sets an estimate in its place."""
        return self._tally.divisor

    @n_labelled.setter
    def n_labelled(self, estimate: float) -> None:
        self._tally.divisor = estimate

    def of_target(self) -> "Curator":
        """A curator of the same units and budget, whose one column is the numeric target."""
        low, high = np.array(self.domain.target_bounds, np.float64)[:, None]
        other = copy.copy(self)
        other.domain = Domain(
            low, high, low, np.zeros(1, bool), self.domain.target_bounds, self.domain.loss
        )
        other._records = self._records.derive(lambda r: Records(r.y[:, None], r.y, r.unit_size))
        return other

    def labelled_share(self, *, share: float) -> NoisyMean:
        """The share of units that have a target. A unit adds 0 to 1: sensitivity 1."""
        found = self._tally.clipped_mean(
            self._records,
            lambda records: np.ones(len(records.y)),
            0.0,
            1.0,
            share,
            "how many have a target",
        )
        self._keep_count(*found)
        return found

    def class_shares(self, *, share: float) -> Noisy:
        """The share of units in each class: a histogram, of sensitivity √2."""
        found = self._tally.histogram(
            self._records,
            lambda records: records.y.astype(np.int64),
            self.domain.loss.n_classes,
            share,
            "the size of each class",
            "gaussian" if self.budget.delta else "laplace",
        )
        self._keep_count(found.values.sum(), found.sd * len(found.values) ** 0.5)
        return found

    def _keep_count(self, share: float, sd: float) -> None:
        """Keep a released share of the units, for the fit's summary."""
        mechanisms, divisor = self._tally.mechanisms, self._tally.divisor
        if mechanisms.n_used is None or sd * divisor < mechanisms.n_used[1]:
            mechanisms.n_used = float(share * divisor), float(sd * divisor)

    def deviations(self, scaling: Scaling, radius: float, *, share: float, name: str) -> Noisy:
        """The means of max(z, 0) and of max(−z, 0), with z's columns shortened to `radius`.

        Together they are a non-negative vector as long as z, so the sensitivity is √2·radius.
        """
        rounding, allowance = Rounding(scaling, self.domain), self._tally.allowance
        cap = max(1.0, radius * rounding.gain)

        def totals(records: Records) -> Integers:
            table = rounding.table(records.X, constant=0)
            lengths = np.sqrt(table.squared_lengths())
            weights = capped(allowance // records.unit_size, lengths, cap).astype(np.int32)[:, None]
            signed, absolute = table.weighted_sums(weights), table.absolute().weighted_sums(weights)
            return np.vstack([absolute + signed, absolute - signed])[:, 1:] // 2

        exact = self._records.sum(quietly(totals))
        sensitivity = 2**0.5 * allowance * cap
        return self._tally.means(exact, sensitivity, allowance * rounding.gain, share, name)

    def far_cells(
        self, scaling: Scaling, depth: float, tilt: float, *, share: float, name: str
    ) -> Floats:
        """Per column, a long distance from the centre that some units still reach, in raw units.

        Units count up to `depth` noise scales, and a factor e in the distance is worth `tilt`.
        """
        rounding, allowance = Rounding(scaling, self.domain), self._tally.allowance
        passed = np.searchsorted(DISTANCES, np.arange(rounding.largest + 1), side="right")

        def histograms(records: Records) -> Integers:
            return rounding.table(records.X).histograms(passed, allowance // records.unit_size)[1:]

        counts, rewards = self._records.sum(quietly(histograms)), tilt * np.log(DISTANCES)
        beyond = counts.sum(axis=1, keepdims=True) - counts.cumsum(axis=1)[:, :-1]
        each = share / len(scaling)
        chosen = [self._tally.farthest(row, rewards, depth, each, name) for row in beyond]
        return DISTANCES[chosen] * scaling.scale / rounding.gain

    def gram(
        self, scaling: Scaling, radius: float, constant: float = 1.0, *, share: float
    ) -> Noisy:
        """The mean of z·zᵀ, with z's first entry set to `constant` and z shortened to `radius`.

        A unit adds a positive semi-definite matrix of trace at most radius². Two of those have
        a non-negative inner product, so the sensitivity is √2·radius² in Frobenius norm.
        """
        rounding = Rounding(scaling, self.domain, GRAM_LENGTH * scaling.reach / radius)
        cap = max(1.0, min(GRAM_LENGTH, radius * rounding.gain)) ** 2
        allowance = self._tally.allowance_for(GRAM_LENGTH**2, most=2**16)

        def totals(records: Records) -> Integers:
            table = rounding.table(records.X, constant)
            squares = table.squared_lengths().astype(np.float64)
            return table.gram(capped(allowance // records.unit_size, squares, cap))

        exact, name = self._records.sum(quietly(totals)), "how the columns vary together"
        gain = allowance * rounding.gain**2
        return self._tally.means(exact, 2**0.5 * allowance * cap, gain, share, name)

    def design(self, scaling: Scaling, response: Response, *, bits: int = 15) -> DesignMatrix:
        """The rows in a scaling, to so many bits, for queries about models. It releases nothing."""
        return DesignMatrix(
            self._records, Rounding(scaling, self.domain, 2**bits - 1), response, self._tally
        )

    def screen(
        self, scaling: Scaling, response: Response, predictor: Predictor, clip: float, centre: float
    ) -> Screen:
        """Every column's bearing on the residuals of a model in `scaling`. It releases nothing."""
        rounding = Rounding(scaling, self.domain)
        return Screen(self._bins, rounding, response, predictor, clip, centre, self._tally)

    @cached_property
    def _bins(self) -> Bins:
        return Bins(self._records, self.domain)
