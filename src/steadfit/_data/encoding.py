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
from steadfit._data.labels import labels
from steadfit._data.policy import ORDINARY, Policy
from steadfit._names import lacking, locate
from steadfit._notes import note
from steadfit._types import Floats, Integers, Mask, Matrix
from steadfit.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Encoding:
    """The columns that a model reads. Without `columns` it reads `width` numbers by position."""

    width: int
    columns: tuple[Column, ...] = ()
    # Per encoded column, what an empty cell or an unknown category stands for. None refuses them.
    fill: Floats | None = None
    policy: Policy = ORDINARY
    # The encoded columns that have a curve. Their empty cells stay NaN, and get their own weight.
    curved: tuple[int, ...] = ()
    # The least and greatest training cell of each encoded column; NaN if it had a gap, or may have.
    complete: Floats | None = None
    # Of the inputs, the exposure and the target, which goes by "" if it has no name.
    missing_codes: CodesByColumn = field(default_factory=dict)
    target_unit: str | None = None

    @classmethod
    def of(cls, columns: Sequence[Column], fill: Floats | None, *, policy: Policy) -> "Encoding":
        width = sum(len(column.features) for column in columns)
        return cls(width, tuple(columns), fill, policy)

    @property
    def n_inputs(self) -> int:
        return len(self.columns) or self.width

    @property
    def features(self) -> list[str]:
        """The names of the encoded columns."""
        named = [feature for column in self.columns for feature in column.features]
        return named or [f"x{position}" for position in range(self.width)]

    @cached_property
    def continuous(self) -> Mask:
        """Which encoded columns an attacker can move."""
        named = [column.continuous for column in self.columns for _ in column.features]
        return np.array(named) if named else np.ones(self.width, bool)

    @cached_property
    def is_complete(self) -> Mask:
        """The encoded columns whose empty cell may stand for any value that training saw."""
        return np.zeros(self.width, bool) if self.complete is None else ~np.isnan(self.complete[0])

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

    def read(self, inputs: Frame | Matrix) -> Matrix:
        """New rows, as one column for each that is used, with notes on whatever looks amiss.

        Gaps are filled, unless the column `is_complete`. Text gives its category's position, or -1.
        """
        inputs = self._without_codes(inputs)
        values = self._with_gaps(inputs, Policy(strict=self.policy.strict))
        filled = self.fill_gaps(values, inputs)
        if self.columns and not sparse.issparse(values):
            if filled is not values:
                filled[self._unforeseen_gaps(values, inputs)] = np.nan
            remarks.note_far_values([column for column, _ in self.spans()], values)
        return filled

    def _unforeseen_gaps(self, values: Floats, inputs: Frame | Matrix) -> Mask:
        gaps = np.isnan(values) & self.is_complete[self.starts]
        for place in np.flatnonzero(gaps.any(axis=0) & self._are_text):  # unknown is not empty
            distinct, codes = labels(inputs.cells(self.positions(inputs)[place]))
            gaps[:, place] &= np.array([label is None for label in distinct])[codes]
        return gaps

    def encode(self, inputs: Frame | Matrix) -> Matrix:
        """Training rows, with their gaps filled and an indicator for each category."""
        inputs = self._without_codes(inputs)
        values = self.fill_gaps(self._with_gaps(inputs, Policy(strict=self.policy.strict)), inputs)
        return self._with_indicators(values)

    def encode_with_gaps(self, inputs: Frame | Matrix) -> Matrix:
        """For a private fit: an empty number is NaN, and no cell causes an error or a note."""
        return self._with_indicators(self._with_gaps(self._without_codes(inputs), self.policy))

    def note_unmoved(self, radius: Floats) -> None:
        remarks.note_unmoved(self.columns, radius)

    def codes_of(self, column: Column) -> Codes:
        return self.missing_codes.get(column.name, ())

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

    def _with_indicators(self, values: Matrix) -> Matrix:
        if not self._are_text.any():
            return values
        fill = np.zeros(self.width) if self.fill is None else self.fill
        return with_indicators(values, self.spans(), fill)

    @cached_property
    def starts(self) -> Integers:
        """The first encoded column of each input that is used."""
        return np.array([span.start for _, span in self.spans()] or range(self.width))

    @cached_property
    def _are_text(self) -> Mask:
        named = [isinstance(column, Text) for column, _ in self.spans()]
        return np.array(named) if named else np.zeros(self.width, bool)

    def positions(self, inputs: Frame | Matrix) -> list[int]:
        """Where each column that is used stands in `inputs`."""
        if self.columns and isinstance(inputs, Frame):
            return self._by_name(inputs)
        self._check_width(inputs.shape[1])
        used = [at for at, column in enumerate(self.columns) if column.features]
        return used or list(range(self.width))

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

    def fill_gaps(self, matrix: Matrix, inputs: Frame | Matrix = None) -> Matrix:
        """`matrix` has one column for each that is used. Notes quote the cells of `inputs`."""
        values = matrix.data if sparse.issparse(matrix) else matrix
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(values.sum()):  # without a second array of the table's size
                return matrix
        where = np.nonzero(~np.isfinite(values))
        if not len(where[0]):
            return matrix
        columns = matrix.indices[where] if sparse.issparse(matrix) else where[1]
        fill = np.full(self.width, np.nan) if self.fill is None else self.fill
        stays = np.isin(self.starts, self.curved)
        unfilled = np.isnan(fill[self.starts]) & ~stays
        if (refused := np.isinf(values[where]) & self.policy.strict | unfilled[columns]).any():
            first = refused.argmax()
            raise self._refusal(int(columns[first]), float(values[where][first]))
        self._note_gaps(np.bincount(columns, minlength=len(stays)) * ~stays, fill, inputs)
        filled = matrix.astype(np.float64)
        stand_ins = np.select([stays, self._are_text], [np.nan, -1], fill[self.starts])
        (filled.data if sparse.issparse(filled) else filled)[where] = stand_ins[columns]
        return filled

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

    def _refusal(self, column: int, value: float) -> InputError:
        name = repr(self.spans()[column][0].name) if self.columns else f"{column} of X"
        if np.isinf(value):
            return InputError(f"Column {name} contains infinity. Correct or drop those rows.")
        return InputError(
            f"Column {name} contains NaN. Fill or drop those rows, or fit on a data frame, "
            "whose empty cells are filled for you."
        )

    def _note_gaps(self, counts: Integers, fill: Floats, inputs: Frame | Matrix) -> None:
        if not self.columns:
            if counts.any():
                note("", counts.sum(), " empty cell(s) count as the middle of their bounds.")
            return
        places = self.positions(inputs) if isinstance(inputs, Frame) else None
        spans = self.spans()
        for at in np.flatnonzero(counts):
            column, span = spans[at]
            cells = inputs.cells(places[at]) if places and self._are_text[at] else None
            remarks.note_gaps(column, counts[at], fill[span], cells)
