"""From versions 1 and 2 of the model file, which hold arrays by encoded column, to today's."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from steadfit._arrays import from_lists, require
from steadfit._data.columns import Column
from steadfit._data.encoding import Encoding
from steadfit._model.stored import ModelFile, StoredThreat
from steadfit._terms import Curve, Term, terms_of
from steadfit._threat import Ball, Threat, lp_norm, no_limits
from steadfit._types import Floats

Sides = list[list[float | None]]  # a row for down and one for up; null is infinite


class OldCurve(msgspec.Struct):
    column: int
    knots: list[float]
    values: list[list[float]]
    missing: list[float]
    histogram: list[float] | None = None


class OldDisclosure(msgspec.Struct):
    low: list[float]  # of each encoded column, or one for all
    high: list[float]


class OldInference(msgspec.Struct):
    references: tuple[int, ...] = ()


class OldFile(msgspec.Struct, kw_only=True):
    """The fields that have moved, and those that they depend on."""

    parameters: dict[str, Any]
    disclosure: OldDisclosure | None = None
    inference: OldInference | None = None
    columns: tuple[Column, ...] = ()
    coef: list[list[float]]
    curves: tuple[OldCurve, ...] = ()
    radius: list[float]
    order: float | None
    matrix: list[list[float]] | None = None
    share: list[list[float]] | None = None
    floor: Sides | None = None
    limits: Sides | None = None
    factors: tuple[tuple[int, int], ...] = ()
    at_most: int | None = None
    fill: list[float] | None = None
    scale: list[float] | None = None
    input_range: Sides | None = None


def as_model_file(fields: dict[str, Any]) -> ModelFile:
    """Of any version. Raises ValueError if it is damaged."""
    if fields.get("version", 0) < 3:
        old = msgspec.convert(fields, OldFile)
        encoding = Encoding(len(old.radius), old.columns)
        require(0 < encoding.width == len(encoding.features), "columns")
        terms = [term.stored() for term in _terms(old, encoding)]
        threat = msgspec.to_builtins(StoredThreat.of(_threat(old, encoding)))
        fields = {**fields, "terms": terms, "threat": threat}
    return msgspec.convert(fields, ModelFile, str_keys=True)


def _terms(old: OldFile, encoding: Encoding) -> tuple[Term, ...]:
    width, n_scores, curves = encoding.width, len(old.coef), []
    coef = from_lists(old.coef, n_scores, width)
    for each in old.curves:
        require(0 <= each.column < width and not coef[:, each.column].any(), "curves")
        require(len(each.knots) > 1 and (np.diff(each.knots) > 0).all(), "curves")
        values = from_lists(each.values, n_scores, len(each.knots))
        curve = Curve.through(each.column, from_lists(each.knots), values, from_lists(each.missing))
        curves.append(
            replace(curve, counts=from_lists(each.histogram) if any(each.histogram or ()) else None)
        )
    return terms_of(
        encoding,
        coef,
        curves,
        fill=None if old.fill is None else from_lists(old.fill, width),
        clip=_sides(old.input_range, no_limits(width)),
        spread=None if old.scale is None else from_lists(old.scale, width),
        references=old.inference.references if old.inference else (),
    )


def _threat(old: OldFile, encoding: Encoding) -> Threat:
    width, starts = encoding.width, encoding.starts
    matrix = None if old.matrix is None else from_lists(old.matrix, width, width)
    ball = Ball(from_lists(old.radius), lp_norm(np.inf if old.order is None else old.order), matrix)
    require((ball.radius >= 0).all(), "radius")
    threat = Threat.of_ball(ball, encoding.places, encoding.continuous)
    share, floor = (np.zeros((2, width)) for _ in range(2))
    if old.share is not None:
        share = from_lists(old.share, 2, width)
    if old.floor is not None:
        floor = _sides(old.floor, floor + np.inf)
    for start, _ in old.factors:
        require(start in starts[encoding.is_text], "factors")
        floor[:, start] = np.inf
    limits = _sides(old.limits or (old.input_range if old.scale else None), no_limits(width))
    if old.disclosure and old.limits is None:
        limits = np.broadcast_to([old.disclosure.low, old.disclosure.high], (2, width))
    return replace(
        threat,
        share=share[:, starts],
        floor=threat.floor + floor[:, starts],
        limits=np.where(encoding.is_text, threat.limits, limits[:, starts]),
        at_most=old.at_most,
        chosen=_was_chosen(old),
    )


def _was_chosen(old: OldFile) -> bool:
    """A schema's radii stand in for "auto", if it has any."""
    radius = old.parameters.get("radius")
    if radius != "auto" or not old.parameters.get("schema") or old.scale is None:
        return radius in ("auto", "cv")
    # A chosen radius is one multiple of every column's standard deviation.
    multiples = [r / scale for r, scale in zip(old.radius, old.scale, strict=True) if scale]
    worded = old.share or old.floor or old.factors
    return not worded and bool(np.allclose(multiples, multiples[:1], atol=0))


def _sides(values: Sides | None, null: Floats) -> Floats:
    sides = null if values is None else from_lists(values, *null.shape)
    return np.where(np.isnan(sides), null, sides)
