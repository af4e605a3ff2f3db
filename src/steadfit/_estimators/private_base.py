"""The course of a private fit: check, debit, and only then hand the rows to the curator."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from sklearn.utils import Tags

from steadfit._data.pieces import Piece, Pieces
from steadfit._data.schema import ColumnFacts, Schema
from steadfit._estimators.base import LinearEstimator
from steadfit._fitting.public_facts import (
    NOT_FROM_THE_DATA,
    Outcomes,
    PublicFacts,
    check_bounds,
    read_schema,
)
from steadfit._model.captions import captions_of
from steadfit._model.model import Model
from steadfit._notes import Notes, collecting, note
from steadfit._progress import listening
from steadfit._report.statement import remarks, statement_lines
from steadfit._rows import Batch, Dataset
from steadfit._rows.threads import serial_blas
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import Budget, PrivacyRecord
from steadfit.privacy.balance import Units
from steadfit.privacy.census import count_units, take_census
from steadfit.privacy.ledger import Ledger, LedgerFile

if TYPE_CHECKING:
    from steadfit.privacy.mechanisms import Mechanisms

LARGEST_DEFAULT_DELTA = 1e-6
# What spends the budget. It returns the model, and the fields that it adds to the disclosure.
Spending: TypeAlias = Callable[[Dataset[Batch], "Mechanisms"], tuple[Model, dict[str, Any]]]


@contextmanager
def unremarked() -> Iterator[Notes]:
    """Read private rows with no note, progress or floating-point warning to tell of them."""
    with collecting() as notes, listening(lambda *_: None), np.errstate(all="ignore"):
        yield notes


class PrivateEstimator(LinearEstimator):
    epsilon: float
    delta: float | None
    bounds: Any
    schema: Any
    ledger: Any
    random_state: int | None
    privacy_: PrivacyRecord

    @abstractmethod
    def _outcomes(self, entry: ColumnFacts | None) -> Outcomes:
        """The target's bounds or classes, from the parameters or else from its schema entry."""

    @abstractmethod
    def _plan(self, facts: PublicFacts) -> Spending:
        """Refuse whatever else is wrong with the settings, before anything is read or paid."""

    def privacy_statement(self) -> str:
        """What was promised, taken as public, released and left uncovered, in plain words."""
        return "\n".join(statement_lines(self._as_model()))

    def _fit(self, pieces: Pieces, vet: Callable[[PublicFacts], None] | None = None) -> Self:
        """`vet` may refuse the table. Only the command passes one."""
        from steadfit._kernels.compiler import try_compiler  # loads numba, which only a fit needs
        from steadfit.privacy.mechanisms import Mechanisms

        schema, ledger = self._check_settings()
        with unremarked():
            facts = self._facts(pieces.first(), schema)
        spend = self._plan(facts)
        with unremarked():
            rows = pieces.rows(facts.encode, facts.encoding.width)
        if vet:
            vet(facts)
        n_units = count_units(rows, take_census(rows, facts.domain))
        delta = min(LARGEST_DEFAULT_DELTA, 1 / (10 * n_units)) if self.delta is None else self.delta
        mechanisms = Mechanisms(Budget(self.epsilon, delta), self.random_state)
        try_compiler()

        # Every mistake has been refused by now, and no noise has been drawn yet.
        what = f"{type(self).__name__} of {facts.target_name or 'y'}"
        units, seeded = Units(facts.unit, n_units), self.random_state is not None
        with (
            LedgerFile(ledger.path).paying(what, units, mechanisms.budget, seeded=seeded)
            if ledger
            else nullcontext()
        ):
            with serial_blas():  # between passes, its idle threads would spin on our cores
                model, more = spend(rows, mechanisms)
            disclosure = facts.disclosure(
                n_units=n_units, n_used=mechanisms.n_used, on_ledger=ledger is not None, **more
            )
            model = replace(model, captions=captions_of(schema, model.encoding, model.target))
            model = replace(model, privacy=mechanisms.record(), disclosure=disclosure)
            self._adopt(model)
            for remark in remarks(model):
                note(remark)
        return self

    def _facts(self, first: Piece, schema: Schema | None) -> PublicFacts:
        return PublicFacts.of(first, schema, self.bounds, self._outcomes)

    @property
    def _largest_delta(self) -> float:
        return LARGEST_DEFAULT_DELTA if self.delta is None else self.delta

    def _check_settings(self, **unsupported: Any) -> tuple[Schema | None, Ledger | None]:
        """Refuse whatever can be refused without a look at the table."""
        from steadfit.privacy.mechanisms import Mechanisms

        if given := [name for name, value in unsupported.items() if value is not None]:
            raise InputError(
                f"A private fit takes no {' or '.join(given)}: weights would let one row count "
                "for more than the noise hides. For several rows per person, pass groups."
            )
        Mechanisms(Budget(self.epsilon, self._largest_delta), self.random_state)
        schema = read_schema(self.schema)
        if (schema is None) == (self.bounds is None):
            raise InputError(
                "A private fit needs bounds on its columns: pass either bounds=(low, high) or "
                f"schema=Schema.read(path). {NOT_FROM_THE_DATA}"
            )
        if schema is None:
            check_bounds(self.bounds)
            self._outcomes(None)
        if isinstance(self.ledger, str | os.PathLike):
            return schema, Ledger(self.ledger)
        if not isinstance(self.ledger, Ledger | None):
            raise InputError("ledger must be a Ledger or its path: see Ledger.create.")
        return schema, self.ledger

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.non_deterministic = self.random_state is None
        return tags
