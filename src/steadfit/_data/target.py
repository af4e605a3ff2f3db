"""Reading y: its name, its numbers, or its classes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from steadfit._data.grammar.booleans import TRUTH
from steadfit._data.grammar.cells import Cells
from steadfit._data.grammar.codes import Codes, without_codes
from steadfit._data.grammar.convert import convert
from steadfit._data.grammar.decide import decide
from steadfit._data.grammar.infer import infer_kind
from steadfit._data.grammar.origin import Origin
from steadfit._data.grammar.read import missing_remedy
from steadfit._data.grammar.spelling import as_mask, shown
from steadfit._data.labels import count_labels, labels, match_labels, merge_spellings
from steadfit._data.policy import ORDINARY, PRIVATE, Policy
from steadfit._data.series import as_array, as_cells
from steadfit._types import Floats, Mask
from steadfit.exceptions import InputError

# The work of a robust fit, and of a certificate, grows with the square of this.
MOST_CLASSES = 30


@dataclass(frozen=True)
class Target:
    values: NDArray[Any]  # integers and truth values with gaps are a masked array
    name: str | None = None
    codes: Codes = ()  # which count as gaps
    read_in: str | None = None  # the unit that a file's cells stated

    @classmethod
    def of(cls, y: Any, n_rows: int, *, policy: Policy = ORDINARY) -> "Target":
        """Check the shape of y. No error quotes a value, or the number of rows."""
        if y is None:
            raise InputError("The model requires y to be passed, but the target y is None.")
        if isinstance(y, Target):
            return y
        name = getattr(y, "name", None)
        try:
            values = y.toarray() if sparse.issparse(y) else as_array(y, policy)
        except ValueError:
            raise InputError("y must hold one value per row, not lists.") from None
        if values.ndim == 1 and values.dtype == object and policy.private:
            values = np.fromiter(map(_unwrapped, values), object)
        if values.ndim == 2 and values.shape[1] == 1:
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            values = values[:, 0]
        if values.shape != (n_rows,) or (n_rows and all(_length(item) > 1 for item in values)):
            raise InputError("y should be a 1d array with one value for each row of X.")
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if values.dtype.kind in "cM":
            raise InputError("Complex data not supported, nor dates: y must be numbers or labels.")
        return cls(values, name if isinstance(name, str) and name else None)

    @property
    def title(self) -> str:
        return f"The target {self.name!r}" if self.name else "The target y"

    @cached_property
    def cells(self) -> Cells:
        return without_codes(as_cells(self.values, PRIVATE), self.codes)

    @property
    def unit(self) -> str | None:
        """That of a target of numbers, if its cells state one."""
        if self.cells.kind or self.cells.written.plain:
            return self.read_in
        return self.cells.parts.commonest_unit() or None

    def without(self, codes: Codes) -> "Target":
        return replace(self, codes=codes) if codes else self

    def missing(self) -> Mask:
        """Among numbers, and beside yes and no, NA and the like are gaps too."""
        cells = self.cells
        if cells.kind:
            return as_mask(cells.values.is_null(nan_is_null=True))
        distinct = cells.distinct
        gaps = as_mask(pc.equal(distinct.texts, ""))
        if (distinct.missing != gaps).any() and infer_kind(cells)[0] != "text":
            gaps = distinct.missing
        return gaps[distinct.codes]

    def take(self, rows: Mask) -> "Target":
        return replace(self, values=self.values[rows])

    def numbers(self, *, policy: Policy = ORDINARY) -> Floats:
        """The values as floats. In a private fit, whatever is not a number becomes NaN."""
        numbers = self.cells.floats() if self.cells.kind else self._read_numbers(policy)
        if policy.strict and np.isinf(numbers).any():
            raise InputError(f"{self.title} contains infinity. Correct or drop those rows.")
        return numbers

    def _read_numbers(self, policy: Policy) -> Floats:
        cells, name = self.cells, self.name or "y"
        reading = decide({name: cells}, {name: "number"}, Origin(policy))[name]
        numbers = Cells(convert(cells, reading).values).floats()
        if np.isnan(numbers).any():
            words = pc.utf8_lower(cells.distinct.texts).to_pylist()
            truths = np.array([TRUTH.get(word) for word in words], float)[cells.distinct.codes]
            numbers = np.where(np.isnan(numbers), truths, numbers)
        if policy.strict and (unreadable := np.isnan(numbers) & ~self.missing()).any():
            cell = cells.text_at(int(unreadable.argmax()))
            raise InputError(
                f"{self.title} holds {shown(cell)}, which is not a finite number. "
                'Use a classifier, or correct the cell. If it means "no value", '
                f"{missing_remedy(cell[:60], False)}."
            )
        return numbers

    def class_indices(self, classes: Sequence[Any] | NDArray[Any]) -> Floats:
        """Each row's position in `classes`, or NaN."""
        distinct, codes = labels(self.cells)
        positions = match_labels(distinct, [str(label) for label in classes])
        return np.where(positions < 0, np.nan, positions)[codes]

    def distinct(self) -> "Target":
        """One row for each class, in its commonest spelling."""
        if self.values.dtype.kind not in "OUT":
            return Target(np.unique(np.ma.compressed(self.values)), self.name)
        found, codes = labels(self.cells)
        spellings = merge_spellings(self.title, count_labels(self.cells))
        first_rows = np.unique(codes, return_index=True)[1]
        return Target(self.values[first_rows[match_labels(spellings, found)]], self.name)

    def joined(self, other: "Target") -> "Target":
        """The classes of both."""
        return Target(np.concatenate([self.values, other.values]), self.name).distinct()

    def learn_classes(self) -> NDArray[Any]:
        """The sorted classes of a `distinct` target. A private fit must never call this."""
        values = self.values
        if values.dtype == object and not any(isinstance(value, str) for value in values):
            values = np.array(values.tolist())
        if values.dtype.kind == "f" and not np.all(
            np.isfinite(values) & (values == values.round())
        ):
            raise InputError(
                f"Unknown label type: continuous. {self.title} holds fractions or infinity, "
                "not classes. Use a regressor, or name the classes in text."
            )
        if values.dtype.kind in "OUT":
            values = np.array([str(label) for label in values], dtype=values.dtype)
        classes = np.sort(values)
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"{self.title} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
                "Is it a name or a measurement? Else group its rare values."
            )
        if len(classes) < 2:
            raise InputError(
                f"{self.title} has one class only, {classes.tolist()[0]!r}. "
                "Add rows of another class, or choose another target."
            )
        return classes


def _length(item: Any) -> int:
    shape = (len(item),) if isinstance(item, list | tuple) else getattr(item, "shape", None)
    return shape[0] if isinstance(shape, tuple) and shape else 0


def _unwrapped(item: Any) -> Any:
    """A row of a column vector is a list of one."""
    return next(iter(item)) if _length(item) == 1 else item
