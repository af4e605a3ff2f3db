"""Only differences between class scores matter, so K classes need K − 1 rows of weights."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from steadfit._types import Floats, Integers, Mask


class Contrasts:
    """The classes' weights are `basis @ weights`, and those of the pairs `differences @ weights`.

    Of two classes the first has score 0. More get scores that sum to 0, as the ridge penalty
    prefers, from an orthonormal basis, which leaves that penalty as it is.
    """

    def __init__(self, n_classes: int) -> None:
        self.basis = np.array([[0.0], [1.0]]) if n_classes == 2 else linalg.helmert(n_classes).T
        self.first, self.second = np.triu_indices(n_classes, 1)
        self.differences = self.basis[self.second] - self.basis[self.first]
        self.n_classes, self.n_free, self.n_pairs = n_classes, n_classes - 1, len(self.first)
        # differencesᵀ·differences is this multiple of the identity.
        self.redundancy = 1 if n_classes == 2 else n_classes
        self.places = self.table(np.arange(self.n_pairs, dtype=float)).astype(np.int64)

    def table(self, by_pair: Floats) -> Floats:
        """One number per pair of classes, as a symmetric matrix with a zero diagonal."""
        table = np.zeros((self.n_classes, self.n_classes))
        table[self.first, self.second] = by_pair
        return table + table.T

    def by_pair(self, table: Floats) -> Floats:
        """The transpose of `table`: each pair's two entries, added."""
        return table[self.first, self.second] + table[self.second, self.first]

    def per_class(self, weights: Floats) -> Floats:
        """The rows that a model shows: one for two classes, and else one per class."""
        return weights if self.n_classes == 2 else self.basis @ weights

    def from_classes(self, rows: Floats) -> Floats:
        return rows if self.n_classes == 2 else self.basis.T @ rows

    def outer_sum(self, by_pair: Floats) -> Floats:
        """Σ by_pair[e]·d_e·d_eᵀ over the differences d_e, on two new last axes."""
        if by_pair.ndim == 1:
            return (self.differences.T * by_pair) @ self.differences
        if self.n_classes == 2:
            return by_pair[0, :, None, None]
        laplacian = np.zeros((self.n_classes, self.n_classes, by_pair.shape[1]))
        laplacian[self.first, self.second] = laplacian[self.second, self.first] = -by_pair
        np.einsum("kks->ks", laplacian)[:] = -laplacian.sum(axis=1)
        half = np.tensordot(self.basis, laplacian, axes=(0, 0))
        return np.moveaxis(self.basis.T @ half, -1, 0)

    def untied(self, ties: Mask) -> Iterator[tuple[Integers, Floats]]:
        """Orthonormal bases of the weights at which, in each column, the pairs in `ties` agree.

        Each item has one more direction for some of the columns: those, and the directions.
        """
        columns = np.flatnonzero(~ties.all(axis=0))
        # Each class joins the first one that a chain of ties leads to.
        groups = np.repeat(np.arange(self.n_classes)[:, None], len(columns), axis=1)
        linked = np.ones((self.n_classes, *groups.shape), bool)
        linked[self.first, self.second] = linked[self.second, self.first] = ties[:, columns]
        while ((joined := np.where(linked, groups, self.n_classes).min(axis=1)) < groups).any():
            groups = joined
        for leader in range(1, self.n_classes):  # Helmert's contrasts, between groups
            some = np.flatnonzero(groups[leader] == leader)
            members, earlier = groups[:, some] == leader, groups[:, some] < leader
            directions = self.basis.T @ (members / members.sum(0) - earlier / earlier.sum(0))
            yield columns[some], directions / np.linalg.norm(directions, axis=0)

    def tied(self, weights: Floats, ties: Mask) -> Floats:
        """The nearest weights at which, in each column, the pairs in `ties` do not differ."""
        if self.n_classes == 2:
            return np.where(ties, 0.0, weights)
        result = np.zeros_like(weights)
        for columns, directions in self.untied(ties):
            result[:, columns] += directions * (directions * weights[:, columns]).sum(axis=0)
        return result
