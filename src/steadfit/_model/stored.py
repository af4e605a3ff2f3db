"""The fields of a model file."""

from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from steadfit._arrays import LARGEST, are_ranges, from_lists, require, to_lists
from steadfit._data.columns import Column
from steadfit._data.encoding import Encoding
from steadfit._data.policy import ORDINARY, PRIVATE
from steadfit._losses import class_loss
from steadfit._losses.registry import stored_loss
from steadfit._model.captions import Caption
from steadfit._model.checks import check_model
from steadfit._model.inference import Holdout, Inference
from steadfit._model.model import Model
from steadfit._model.privacy import Disclosure
from steadfit._model.sums import Sums
from steadfit._model.task import Chance, task_of
from steadfit._model.usual import Relation, Usual
from steadfit._terms import KINDS, Term
from steadfit._threat import Threat, lp_norm
from steadfit.privacy.accounting import PrivacyRecord

FORMAT = "steadfit-model"
VERSION = 3

Table = list[list[float | str]]  # see `to_lists`


class StoredThreat(msgspec.Struct, kw_only=True, omit_defaults=True):
    share: Table
    floor: Table
    limits: Table
    order: float | None  # of the norm; null is infinity
    matrix: Table | None = None
    blank: tuple[int, ...] = ()
    at_most: int | None = None
    tolerated: "StoredThreat | None" = None
    toward: list[float] | None = None
    exact: tuple[int, ...] = ()
    chosen: bool = False
    indicator_radii: dict[int, list[float]] = msgspec.field(default_factory=dict)

    @classmethod
    def of(cls, threat: Threat) -> Self:
        arrays = "share", "floor", "limits", "matrix", "toward"
        return cls(
            **{name: to_lists(getattr(threat, name)) for name in arrays},
            order=None if threat.norm.order == np.inf else threat.norm.order,
            blank=tuple(np.flatnonzero(threat.blank).tolist()),
            at_most=threat.at_most,
            tolerated=cls.of(threat.tolerated) if threat.tolerated else None,
            exact=threat.exact,
            chosen=threat.chosen,
            indicator_radii={at: radii.tolist() for at, radii in threat.indicator_radii.items()},
        )

    def threat(self, size: int) -> Threat:
        return Threat(
            from_lists(self.share, 2, size),
            from_lists(self.floor, 2, size),
            from_lists(self.limits, 2, size),
            np.isin(np.arange(size), self.blank),
            norm=lp_norm(np.inf if self.order is None else self.order),
            matrix=None if self.matrix is None else from_lists(self.matrix, size, size),
            at_most=self.at_most,
            tolerated=self.tolerated.threat(size) if self.tolerated else None,
            toward=None if self.toward is None else from_lists(self.toward),
            exact=self.exact,
            chosen=self.chosen,
            indicator_radii={at: from_lists(each) for at, each in self.indicator_radii.items()},
        )


class StoredSums(msgspec.Struct):
    places: list[int]
    products: Table
    counters: list[int]

    @classmethod
    def of(cls, sums: Sums) -> Self:
        return cls(sums.places.tolist(), sums.products.tolist(), list(map(int, sums.counters)))

    def sums(self) -> Sums:
        size = len(self.places) + 2
        products = from_lists(self.products, size, size)
        return Sums(np.array(self.places, np.int64), products, from_lists(self.counters))


class StoredUsual(msgspec.Struct, omit_defaults=True):
    gaps: list[int]
    fences: Table | None = None
    centre: list[float] | None = None
    averages: tuple[list[float], ...] = ()
    related: tuple[int, ...] = ()
    relation: Table | None = None  # the centre, the scale, and then the weights

    @classmethod
    def of(cls, usual: Usual) -> Self:
        stored = cls(usual.gaps.tolist(), to_lists(usual.fences), to_lists(usual.centre))
        stored.averages = tuple(map(to_lists, usual.averages))
        if own := usual.relation:
            stored.related = tuple(own.places.tolist())
            stored.relation = np.vstack([own.centre, own.scale, own.weights]).tolist()
        return stored

    def usual(self, terms: tuple[Term, ...], size: int) -> Usual:
        require(set(self.gaps) | set(self.related) <= set(range(size)), "usual")
        fences = None if self.fences is None else from_lists(self.fences, 2, size)
        averages = tuple(map(from_lists, self.averages))
        require(fences is None or are_ranges(fences), "fences")
        require(
            list(map(len, averages)) in ([], [t.weights.shape[1] for t in terms[1:]]), "averages"
        )
        centre = None if self.centre is None else from_lists(self.centre, size)
        usual = Usual(np.array(self.gaps, np.int64), fences, centre, averages)
        if self.relation is None:
            return usual
        rows = from_lists(self.relation, max(len(self.relation), 3), max(len(self.related), 1))
        require(
            len(self.related) > 0 and (np.abs(rows) < LARGEST).all() and rows[1].min() > 0,
            "relation",
        )
        return replace(usual, relation=Relation(np.array(self.related), rows[0], rows[1], rows[2:]))


class ModelFile(msgspec.Struct, kw_only=True, omit_defaults=True):
    format: str
    version: int
    estimator: str
    target: str | None = None
    classes: list[bool | int | float | str] | None = None
    threshold: float = 0.5
    positive: int = 1
    family: str | float = "gaussian"
    family_parameters: dict[str, float] = msgspec.field(default_factory=dict)
    exposure: str | None = None
    has_exposure: bool = False
    statement: list[str] | None = None  # for people; `privacy` and `disclosure` hold its facts
    privacy: PrivacyRecord | None = None
    disclosure: Disclosure | None = None
    inference: Inference | None = None
    holdout: Holdout | None = None
    parameters: dict[str, Any]
    diagnostics: dict[str, Any]
    columns: tuple[Column, ...] = ()
    missing_codes: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    target_unit: str | None = None
    captions: dict[str, Caption] = msgspec.field(default_factory=dict)
    intercept: list[float]
    terms: list[dict[str, Any]]
    directions: dict[int, int] = msgspec.field(default_factory=dict)
    threat: StoredThreat
    complete: Table | None = None
    calibration: list[float] | None = None
    sums: StoredSums | None = None
    usual: StoredUsual | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, **about_the_estimator: Any) -> Self:
        loss, encoding = model.loss, model.encoding
        return cls(
            format=FORMAT,
            version=VERSION,
            target=model.target,
            **model.task.stored(),
            family=loss.family,
            family_parameters=loss.parameters,
            exposure=model.exposure,
            has_exposure=model.has_exposure,
            privacy=model.privacy,
            disclosure=model.disclosure,
            inference=model.inference,
            holdout=model.holdout,
            columns=encoding.columns,
            missing_codes=dict(encoding.missing_codes),
            target_unit=encoding.target_unit,
            captions=dict(model.captions),
            intercept=model.intercept.tolist(),
            terms=[term.stored() for term in model.terms],
            directions=dict(model.directions),
            threat=StoredThreat.of(model.threat),
            complete=to_lists(encoding.complete),
            calibration=to_lists(model.calibration),
            sums=StoredSums.of(model.sums) if model.sums else None,
            notes=model.notes,
            usual=StoredUsual.of(model.usual) if model.usual else None,
            **about_the_estimator,
        )

    @property
    def duality_gap(self) -> Any:
        gap = self.diagnostics.get("duality_gap_")
        return np.inf if gap in ({"float": "inf"}, {"float": "nan"}) else gap

    def model(self) -> Model:
        """Raises ValueError if the parts do not fit together."""
        task = task_of(self.classes, self.threshold, self.positive)
        if self.classes is None:
            loss = stored_loss(self.family, self.family_parameters)
        else:
            labels = np.array(self.classes)
            require(labels.dtype != object and len(set(labels)) == len(labels) > 1, "classes")
            loss, task = class_loss(len(labels)), Chance(labels) if self.inference else task
        size = len(self.threat.floor[0]) if self.threat.floor else 0
        encoding = Encoding(
            sum(len(column.features) for column in self.columns) or size,
            self.columns,
            ORDINARY if self.privacy is None else PRIVATE,
            None if self.complete is None else from_lists(self.complete, 2, size),
            self.missing_codes,
            self.target_unit,
        )
        require(0 < size == len(encoding.inputs), "columns")
        require(all(str(term.get("kind")) in KINDS for term in self.terms), "terms")
        terms = tuple(
            KINDS[t["kind"]].from_stored(t, encoding.inputs, loss.n_scores) for t in self.terms
        )
        model = Model(
            loss,
            encoding,
            terms,
            from_lists(self.intercept, loss.n_scores),
            self.threat.threat(size),
            task,
            self.target,
            self.privacy,
            self.disclosure,
            None if self.calibration is None else np.sort(self.calibration),
            exposure=self.exposure,
            has_exposure=self.has_exposure,
            sums=self.sums.sums() if self.sums else None,
            notes=self.notes,
            usual=self.usual.usual(terms, size) if self.usual else None,
            inference=self.inference,
            holdout=self.holdout,
            captions=self.captions,
            directions=self.directions,
        )
        check_model(model, self.duality_gap)
        return model
