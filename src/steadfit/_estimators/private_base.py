"""The course of a private fit: check, debit, and only then hand the rows to the curator."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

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
from steadfit._fitting.study import LARGEST_DEFAULT_DELTA, Payment, Vetting, part_in_use, unremarked
from steadfit._fitting.subgroup import check_where, encode_within
from steadfit._model.captions import captions_of
from steadfit._model.model import Model
from steadfit._notes import note
from steadfit._report.statement import remarks, statement_lines
from steadfit._rows import Batch, Dataset
from steadfit._rows.threads import serial_blas
from steadfit.exceptions import InputError
from steadfit.privacy.accounting import PrivacyRecord
from steadfit.privacy.balance import Units
from steadfit.privacy.census import count_units, take_census

if TYPE_CHECKING:
    from steadfit.privacy.mechanisms import Mechanisms

# What spends the budget. It returns the model, and the fields that it adds to the disclosure.
Spending: TypeAlias = Callable[[Dataset[Batch], "Mechanisms"], tuple[Model, dict[str, Any]]]


class PrivateEstimator(LinearEstimator):
    epsilon: float
    delta: float | None
    bounds: Any
    schema: Any
    where: Any = None
    ledger: Any
    label: str | None = None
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

    def _fit(self, pieces: Pieces, vet: Vetting | None = None) -> Self:
        schema, payment = self._check_settings()
        stated = any(getattr(self, name, None) is not None for name in ("target_bounds", "classes"))
        with unremarked():
            first = pieces.first()
            schema, subgroup = part_in_use(first, schema, self.where, target_is_stated=stated)
            facts = self._facts(first, schema)
        spend = self._plan(facts)
        with unremarked():
            rows = pieces.rows(partial(encode_within, subgroup, facts.encode), facts.encoding.width)
        if vet:
            vet(facts, subgroup)
        n_units, where = count_units(rows, take_census(rows, facts.domain)), (*map(str, subgroup),)
        what = f"{type(self).__name__} of {facts.target_name or 'y'}"
        with payment.made(what, where, Units(facts.unit, n_units)) as mechanisms:
            with serial_blas():  # between passes, its idle threads would spin on our cores
                model, more = spend(rows, mechanisms)
            more |= {"on_ledger": payment.ledger is not None, "label": self.label, "where": where}
            disclosure = facts.disclosure(n_units=n_units, n_used=mechanisms.n_used, **more)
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

    def _check_settings(self, **unsupported: Any) -> tuple[Schema | None, Payment]:
        """Refuse whatever can be refused without a look at the table."""
        if given := [name for name, value in unsupported.items() if value is not None]:
            raise InputError(
                f"A private fit takes no {' or '.join(given)}: weights would let one row count "
                "for more than the noise hides. For several rows per person, pass groups."
            )
        payment = Payment(self.epsilon, self.delta, self.ledger, self.label, self.random_state)
        check_where(self.where)
        schema = read_schema(self.schema)
        if (schema is None) == (self.bounds is None):
            raise InputError(
                "A private fit needs bounds on its columns: pass either bounds=(low, high) or "
                f"schema=Schema.read(path). {NOT_FROM_THE_DATA}"
            )
        if schema is None:
            check_bounds(self.bounds)
            self._outcomes(None)
        return schema, payment

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.non_deterministic = self.random_state is None
        return tags
