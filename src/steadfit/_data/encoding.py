"""From a user's table to the matrix that a model multiplies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from steadfit._data import remarks
from steadfit._data.columns import Boolean, Column, Date, Number, Text
from steadfit._data.grammar.codes import Codes, CodesByColumn, are_codes
from steadfit._data.indicators import with_indicators
from steadfit._data.inputs import Frame
from steadfit._data.policy import ORDINARY, Policy
from steadfit._names import lacking, locate
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Encoding:
    """The columns that a model reads. Without `columns` it reads `width` numbers by position.

    Each column that is used has a *place* among the cells. Solvers on indicators see *encoded*
    columns, of which a category has one for each level.
    """

    width: int  # of the encoded columns
    columns: tuple[Column, ...] = ()
    policy: Policy = ORDINARY
    # By place, the least and greatest training cell; NaN if the column had a gap, or may have.
    complete: Floats | None = None
    # Of the inputs, the exposure and the target, which goes by "" if it has no name.
    missing_codes: CodesByColumn = field(default_factory=dict)
    target_unit: str | None = None

    @classmethod
    def of(cls, columns: Sequence[Column], policy: Policy = ORDINARY) -> "Encoding":
        return cls(sum(len(column.features) for column in columns), tuple(columns), policy)

    @property
    def n_inputs(self) -> int:
        """The columns of X, used or not."""
        return len(self.columns) or self.width

    @property
    def features(self) -> list[str]:
        """The names of the encoded columns."""
        return [feature for column in self.inputs for feature in column.features]

    @cached_property
    def inputs(self) -> list[Column]:
        """By place. An array's are x0, x1 and so on."""
        named = [column for column, _ in self._spans]
        return named or [Number(f"x{position}") for position in range(self.width)]

    @cached_property
    def used(self) -> Integers:
        """The position in X of each place."""
        named = [at for at, column in enumerate(self.columns) if column.features]
        return np.array(named) if named else np.arange(self.width)

    @cached_property
    def starts(self) -> Integers:
        """The first encoded column of each place."""
        return np.array([span.start for _, span in self._spans] or np.arange(self.width))

    @cached_property
    def places(self) -> Integers:
        """The place of each encoded column."""
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=self.width))

    @cached_property
    def continuous(self) -> Mask:
        """The places that a radius can move."""
        named = [column.continuous for column, _ in self._spans]
        return np.array(named) if named else np.ones(self.width, bool)

    @cached_property
    def is_text(self) -> Mask:
        named = [isinstance(column, Text) for column, _ in self._spans]
        return np.array(named) if named else np.zeros(self.width, bool)

    @cached_property
    def extents(self) -> Floats:
        return np.full((2, len(self.starts)), np.nan) if self.complete is None else self.complete

    @property
    def is_complete(self) -> Mask:
        """The places whose empty cell may stand for any value that training saw."""
        return ~np.isnan(self.extents[0])

    def codes_of(self, column: Column) -> Codes:
        return self.missing_codes.get(column.name, ())

    def key(self, place: int) -> str | int:
        """How an argument names an input."""
        return self.inputs[place].name if self.columns else place

    def spans(self, frame: Frame | None = None) -> list[tuple[Column, slice]]:
        """Each column that is used, with its place among the encoded ones.

        An encoding by position borrows the names of `frame`.
        """
        if self.columns or frame is None:
            return self._spans
        return [(Number(name), slice(at, at + 1)) for at, name in enumerate(frame.names)]

    @cached_property
    def _spans(self) -> list[tuple[Column, slice]]:
        spans, start = [], 0
        for column in self.columns:
            if width := len(column.features):
                spans.append((column, slice(start, start + width)))
                start += width
        return spans

    def cells(self, inputs: Frame | Matrix, policy: Policy | None = None) -> Matrix:
        """A column for each place, as the terms read them. Gaps and infinities are not checked."""
        policy = policy or Policy(strict=self.policy.strict)
        return self._with_gaps(self._without_codes(inputs), policy)

    def with_indicators(self, cells: Matrix, fill: Floats) -> Matrix:
        """The encoded columns. An unknown or empty category gets its part of `fill`."""
        return with_indicators(cells, self.spans(), fill) if self.is_text.any() else cells

    def without_indicators(self, encoded: Matrix) -> Matrix:
        if not self.is_text.any():
            return encoded
        cells = encoded[:, self.starts]
        cells = cells.toarray() if sparse.issparse(cells) else cells
        for place, (column, span) in enumerate(self.spans()):
            if isinstance(column, Text):
                numbers = np.arange(span.stop - span.start) + 1
                cells[:, place] = (encoded[:, span] == 1) @ numbers - 1
        return cells

    def _without_codes(self, inputs: Frame | Matrix) -> Frame | Matrix:
        if isinstance(inputs, Frame):
            return inputs.without(self.missing_codes)
        if not (self.columns and any(self.missing_codes.values())):
            return inputs
        self._check_width(inputs.shape[1])
        matrix = (inputs.toarray() if sparse.issparse(inputs) else inputs).astype(np.float64)
        for cells, column in zip(matrix.T, self.columns, strict=True):
            cells[are_codes(cells, self.codes_of(column))] = np.nan
        return matrix

    def _with_gaps(self, inputs: Frame | Matrix, policy: Policy) -> Matrix:
        if not isinstance(inputs, Frame):
            return self._by_position(inputs)
        positions = self.positions(inputs)
        plain = all(isinstance(column, Number) and not column.unit for column in self.columns)
        if plain and positions == list(range(inputs.shape[1])) and inputs.numbers is not None:
            return inputs.numbers
        columns = dict(zip(positions, (column for column, _ in self.spans(inputs)), strict=True))
        matrix = np.empty((inputs.shape[0], len(positions)), order="F")
        for place, (at, cells) in enumerate(inputs.typed(columns, policy).items()):
            matrix[:, place] = columns[at].values(cells)
            if not policy.private:
                remarks.check_unit(columns[at], cells)
        return matrix

    def positions(self, inputs: Frame | Matrix) -> list[int]:
        """Where each column that is used stands in `inputs`."""
        if self.columns and isinstance(inputs, Frame):
            return self._by_name(inputs)
        self._check_width(inputs.shape[1])
        return self.used.tolist()

    def _by_name(self, frame: Frame) -> list[int]:
        names = [column.name for column, _ in self.spans()]
        found = locate(names, frame.names)
        # A column that is there under its own name cannot also stand in for another.
        exact = set(names) & set(frame.names)
        absent = [
            name
            for name, position in zip(names, found, strict=True)
            if position is None or (name not in exact and frame.names[position] in exact)
        ]
        if absent or len(set(found)) < len(found):
            absent = absent or [
                name for name, at in zip(names, found, strict=True) if found.count(at) > 1
            ]
            raise InputError(f"The table {lacking(absent, exact, frame.names)}")
        return [position for position in found if position is not None]

    def _by_position(self, matrix: Matrix) -> Matrix:
        self._check_width(matrix.shape[1])
        if any(isinstance(column, Text | Date) for column in self.columns):
            raise InputError("The model reads text or dates, so X must be a data frame.")
        for at, column in enumerate(self.columns):
            if isinstance(column, Boolean) and self.policy.strict:
                cells = matrix[:, [at]].data if sparse.issparse(matrix) else matrix[:, at]
                if len(odd := cells[(cells != 0) & (cells != 1) & ~np.isnan(cells)]):
                    raise InputError(
                        f"Column {column.name!r} holds {odd[0]:g}, which is neither yes nor no. "
                        "Pass 1 or 0."
                    )
        if self.n_inputs == self.width:
            return matrix
        return matrix[:, self.positions(matrix)]

    def _check_width(self, found: int) -> None:
        if found != self.n_inputs:
            raise InputError(
                f"X has {found} features, but steadfit is expecting {self.n_inputs} features as "
                "input. Pass the columns that it was fitted on, in the same order."
            )
