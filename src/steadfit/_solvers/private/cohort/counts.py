"""Noisy counts, and intervals for their ratios that allow for sampling and for the noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit._types import Floats
from steadfit.privacy.mechanisms import Noisy

Z, CLEARLY = 1.96, 2.5  # in noise scales


@dataclass(frozen=True)
class Counts:
    """One group's units in each bin. They add up to its size, which has noise of its own."""

    values: Floats
    variance: float  # of the noise that each bin got
    size_variance: float

    def noise(self, one: Floats, other: Floats) -> Floats:
        """The covariance of the noise in two weighted sums of the counts."""
        means = one.mean(axis=-1) * other.mean(axis=-1)
        centred = (one * other).sum(axis=-1) - len(self.values) * means
        return self.variance * centred + self.size_variance * means

    def ratio(
        self, weights: Floats, among: Floats, *, top: float = 1.0, spread: float | None = None
    ) -> Floats:
        """For each row of `weights`, a mean from 0 to `top` over the bins `among`: three rows, of
        estimates and of Fieller's limits. These are infinite if there may be no such units.

        `spread` is the variance between units. By default it is the most that each mean allows.
        """
        n, noise = float(self.values @ among), float(self.noise(among, among))
        sums = (weights @ self.values).clip(0, max(n, 0) * top)
        if n <= max(Z * noise**0.5, 0.5):
            return np.array(np.broadcast_arrays(sums / max(n, 0.5), -np.inf, np.inf))
        v0, v1, v2 = (0, top, -1) if spread is None else (spread, 0, 0)
        a = n**2 - Z**2 * (noise + n * v2)
        b = sums * n - Z**2 * (self.noise(weights, among) - n * v1 / 2)
        c = sums**2 - Z**2 * (self.noise(weights, weights) + n * v0)
        root = np.sqrt(np.maximum(b**2 - a * c, 0))
        return np.array([sums / n, (b - root) / a, (b + root) / a])

    @property
    def known(self) -> Floats:
        """The bins of the rows that have a value: all but the last."""
        return np.append(np.ones(len(self.values) - 1), 0)

    def missing(self) -> Floats:
        return self.ratio(1 - self.known, np.ones(len(self.values))).clip(0, 1)

    def shares(self) -> Floats:
        return self.ratio(np.diag(self.known)[:-1], self.known).clip(0, 1).T


class Sizes:
    """The size of each group, from all the tables together. Each adds up to the same sizes."""

    def __init__(self, tables: Sequence[Noisy], n_units: int, *, is_whole: bool) -> None:
        """`is_whole` says that the groups have all `n_units` between them."""
        precisions = [1 / (table.values.shape[1] * table.sd**2) for table in tables]
        sizes = np.average([table.values.sum(axis=1) for table in tables], 0, precisions)
        self._sizes = sizes + is_whole * (n_units - sizes.sum()) / len(sizes)
        self._variance, self._n_units = 1 / sum(precisions), n_units
        self._variance_of_all = 0 if is_whole else len(sizes) * self._variance

    def of(self, group: int | None) -> tuple[float, float]:
        """The size and its noise's variance. None stands for all the groups."""
        if group is None:
            return self._sizes.sum(), self._variance_of_all
        return self._sizes[group], self._variance

    def count(self, group: int | None) -> Floats:
        size, variance = self.of(group)
        size = np.clip(size, 0, self._n_units) if variance else self._n_units
        margin = Z * np.sqrt(variance + size * (1 - size / self._n_units))
        return np.clip(size + np.array([0, -margin, margin]), 0, self._n_units)

    def counts(self, table: Noisy, group: int | None) -> Counts:
        """Of all the groups, the last is for rows of none. If it seems empty, it is only noise."""
        rows, (size, variance) = (
            table.values[slice(None) if group is None else [group]],
            self.of(group),
        )
        if len(rows) > 1 and self._sizes[-1] < CLEARLY * self._variance**0.5:
            rows, size, variance = rows[:-1], size - self._sizes[-1], len(rows) * self._variance
        values = rows.sum(axis=0)
        values += (size - values.sum()) / len(values)
        return Counts(values, len(rows) * table.sd**2, variance)

    def as_counts(self) -> Counts:
        return Counts(self._sizes, self._variance, self._variance_of_all)
