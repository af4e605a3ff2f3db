"""From the arguments `radius`, `norm` and `at_most` to a `Threat`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit._data import remarks
from steadfit._data.columns import Date
from steadfit._data.encoding import Encoding
from steadfit._fitting.columns import by_column, check_numeric
from steadfit._fitting.limits import resolve_limits
from steadfit._fitting.norms import with_norm
from steadfit._model.model import Model
from steadfit._names import listed
from steadfit._notes import note
from steadfit._threat import Ball, LinfNorm, Threat
from steadfit._threat.arguments import RADIUS_CHOICES, parse_at_most, parse_sizes
from steadfit._threat.tolerance import FORMS, Tolerance, parse_tolerance
from steadfit._types import Floats
from steadfit.exceptions import InputError

NO_SHARE = 'of which a share means nothing. Give its radius in days, such as 30 or "down 30".'
# By the position of a column in X.
Stated = dict[int, Tolerance]


def is_chosen(radius: Any) -> bool:
    """Whether the fit is to choose the radius from its rows."""
    return isinstance(radius, str) and radius in ("auto", "cv")


def resolve_threat(
    radius: Any, norm: Any, encoding: Encoding, at_most: Any, limits: Floats
) -> Threat:
    """`limits` are those of `resolve_limits`."""
    threat = with_norm(_from_radius(radius, encoding), norm, encoding)
    return _completed(threat, encoding, at_most, limits)


def model_threat(
    model: Model,
    radius: Any = None,
    norm: Any = None,
    at_most: Any = None,
    bounds: Any = None,
    toward: Any = None,
) -> Threat:
    """The threat that these arguments state for a fitted model. Each defaults to its own."""
    threat = own = model.threat
    encoding = model.encoding
    if radius is not None:
        threat = _from_radius(radius, encoding)
        exact = tuple(sorted({*own.exact, *threat.exact}))
        threat = replace(threat, norm=own.norm, matrix=own.matrix, exact=exact)
    if norm is not None:
        threat = with_norm(threat, norm, encoding)
    # With "or" it counted failures, and must not come to excuse cells from their tolerances.
    recounts = own.tolerated and not threat.tolerated and (threat.moves & ~threat.may_fail).any()
    if at_most is None and threat.norm.order == math.inf and not recounts:  # only linf takes one
        at_most = own.at_most
    threat = replace(threat, toward=own.toward if toward is None else model.task.aim(toward))
    refuse_blanks(threat, encoding, model.takes_blank)
    return _completed(threat, encoding, at_most, resolve_limits(bounds, encoding, own.limits))


def refuse_blanks(threat: Threat, encoding: Encoding, takes_blank: Callable[[int], bool]) -> None:
    if refused := [at for at in np.flatnonzero(threat.blank).tolist() if not takes_blank(at)]:
        raise InputError(
            f'"blank" is no threat to {listed([encoding.inputs[at].name for at in refused])}: the '
            "model refuses an empty cell there. Fit on a data frame, whose empty cells are filled "
            "for you, or put an imputer in the pipeline."
        )


def as_radius(threat: Threat, encoding: Encoding) -> dict[str | int, Any]:
    """The value of `radius` that states a threat, by column."""
    places = sorted({*np.flatnonzero(threat.moves).tolist(), *threat.exact})
    tolerances = {encoding.key(place): threat.tolerance(place) for place in places}
    return {key: each.floor if each.is_radius else str(each) for key, each in tolerances.items()}


def _completed(threat: Threat, encoding: Encoding, at_most: Any, limits: Floats) -> Threat:
    if threat.norm.order != math.inf and (threat.in_words.any() or at_most is not None):
        what = "at_most" if at_most is not None else "A radius in words"
        raise InputError(f'{what} needs norm="linf"; other norms take plain numbers. {FORMS}')
    flags = threat.is_any & ~encoding.continuous & ~encoding.is_text
    limits = np.where(flags, np.c_[[0.0, 1.0]], limits)
    endless = threat.is_any & encoding.continuous & np.isinf(limits).any(axis=0)
    if endless.any():
        raise InputError(
            f'"any" needs both limits of {encoding.inputs[endless.argmax()].name!r}, since it '
            f"is a number. Give them in bounds, or as min and max in a schema. {FORMS}"
        )
    return replace(threat, limits=limits, at_most=parse_at_most(at_most))


def _from_radius(radius: Any, encoding: Encoding) -> Threat:
    """Under linf, and without limits. 0 for all columns singles out none as exact."""
    if isinstance(radius, Mapping) or _is_labelled_series(radius, encoding):
        stated = _by_name(dict(radius), encoding)
        threat, named = _with(stated, encoding), np.isin(encoding.used, list(stated))
    else:
        entries = np.asarray(radius, dtype=object)
        if any(isinstance(entry, str) for entry in entries.flat):
            threat = _with(_by_position(radius, encoding), encoding)
        else:
            threat = _fixed_radii(parse_sizes(radius, "radius"), encoding)
        named = np.full(len(threat.moves), entries.ndim > 0 and threat.moves.any())
    exact = np.flatnonzero(named & encoding.continuous & ~threat.moves)
    return replace(threat, exact=tuple(exact.tolist()))


def _with(stated: Stated, encoding: Encoding) -> Threat:
    places = {position: place for place, position in enumerate(encoding.used.tolist())}
    tolerances = {places[at]: tolerance for at, tolerance in stated.items() if at in places}
    return Threat.of_tolerances(tolerances, len(places))


def _fixed_radii(sizes: Floats, encoding: Encoding) -> Threat:
    if sizes.shape in ((), (encoding.n_inputs,)):
        misplaced = sizes.ndim and np.delete(sizes, encoding.used[encoding.continuous]).any()
        if misplaced and encoding.width == encoding.n_inputs != len(encoding.used):
            raise InputError(
                "This list of radii is as long as the coefficients too, and gives one to a column "
                "that takes none. Give a dict by column name."
            )
        sizes = np.broadcast_to(sizes, encoding.n_inputs)
        remarks.note_unmoved(encoding.columns, sizes)
        sizes = (sizes[encoding.used] * encoding.continuous)[encoding.places]
    elif sizes.shape != (encoding.width,):  # as `radius_` and a radius path have it
        raise _wrong_shape(sizes.shape, encoding)
    return Threat.of_ball(Ball(sizes, LinfNorm()), encoding.places, encoding.continuous)


def _is_labelled_series(radius: Any, encoding: Encoding) -> bool:
    if not hasattr(radius, "keys") or not encoding.columns:
        return False
    keys, names = list(radius.keys()), {column.name for column in encoding.columns}
    return all(isinstance(key, str) for key in keys) or names >= set(map(str, keys))


def _wrong_shape(shape: tuple[int, ...], encoding: Encoding) -> InputError:
    return InputError(
        f"radius has shape {shape}, but X has {encoding.n_inputs} columns. {RADIUS_CHOICES}"
    )


def _by_name(radii: dict[Any, Any], encoding: Encoding) -> Stated:
    stated = {}
    for key, position, value in by_column("radius", radii, encoding):
        title = f"The radius of {key!r}"
        if np.ndim(value):
            raise InputError(f"{title} must be one number, or words. {FORMS}")
        stated[position] = parse_tolerance(
            value if isinstance(value, str) else np.asarray(value).item(), title
        )
        if _is_share_of_a_date(stated[position], position, encoding):
            raise InputError(f"{key!r} holds dates, {NO_SHARE}")
        if stated[position] != _applicable(stated[position], position, encoding):
            remedy = 'Leave it unnamed or, if a category may be misreported, give it "any".'
            check_numeric(key, position, encoding, "it cannot be off by a radius", remedy)
    return stated


def _by_position(radius: Any, encoding: Encoding) -> Stated:
    """The same words for all columns, or an entry for each. Those that cannot apply are void."""
    if isinstance(radius, str):
        entries = [parse_tolerance(radius)] * encoding.n_inputs
    elif (shape := np.shape(np.asarray(radius, dtype=object))) == (encoding.n_inputs,):
        entries = list(map(parse_tolerance, radius))
    else:
        raise _wrong_shape(shape, encoding)
    remarks.note_unmoved(encoding.columns, np.array([not each.amount.is_exact for each in entries]))
    stated = {at: _applicable(each, at, encoding) for at, each in enumerate(entries)}
    for at in [at for at, each in stated.items() if _is_share_of_a_date(each, at, encoding)]:
        note(f"The radius does not cover {encoding.columns[at].name!r}: it holds dates, {NO_SHARE}")
        stated[at] = stated[at].failure
    return stated


def _is_share_of_a_date(tolerance: Tolerance, position: int, encoding: Encoding) -> bool:
    is_date = bool(encoding.columns) and isinstance(encoding.columns[position], Date)
    return is_date and tolerance.amount.share > 0


def _applicable(tolerance: Tolerance, position: int, encoding: Encoding) -> Tolerance:
    """A category can fail, but it cannot be off by an amount."""
    if tolerance.is_exact or not encoding.columns or encoding.columns[position].continuous:
        return tolerance
    return tolerance.failure if encoding.columns[position].features else Tolerance()
