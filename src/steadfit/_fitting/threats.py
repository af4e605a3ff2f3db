"""From the arguments `radius`, `norm` and `at_most` to a `Threat` on the encoded columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit._data.columns import Boolean, Date, Text
from steadfit._data.encoding import Encoding
from steadfit._data.limits import no_limits
from steadfit._fitting.columns import by_column, check_numeric, sources
from steadfit._fitting.limits import resolve_limits
from steadfit._fitting.norms import with_norm
from steadfit._model.model import Model
from steadfit._notes import note
from steadfit._threat import Threat
from steadfit._threat.arguments import RADIUS_CHOICES, parse_sizes, stated_threat
from steadfit._threat.tolerance import FORMS, Tolerance, parse_tolerance
from steadfit._types import Floats
from steadfit.exceptions import InputError

NO_SHARE = 'of which a share means nothing. Give its radius in days, such as 30 or "down 30".'
# By the position of an input column.
Words = dict[int, Tolerance]


def is_chosen(radius: Any) -> bool:
    """Whether the fit is to choose the radius from its rows."""
    return isinstance(radius, str) and radius in ("auto", "cv")


def resolve_threat(
    radius: Any, norm: Any, encoding: Encoding, at_most: Any = None, limits: Floats | None = None
) -> Threat:
    """`limits` are those of `resolve_limits`."""
    radii, words = _resolve_radius(radius, encoding)
    threat = _in_words(with_norm(radii, norm, encoding), words, encoding, at_most, limits)
    return replace(threat, exact=_named_exact(radius, threat, encoding))


def model_threat(
    model: Model, radius: Any = None, norm: Any = None, at_most: Any = None, bounds: Any = None
) -> Threat:
    """The threat that these arguments state for a fitted model. Each defaults to its own."""
    own, encoding = model.threat, model.encoding
    radii, words = (
        (own.radius, _words_of(own, encoding))
        if radius is None
        else _resolve_radius(radius, encoding)
    )
    ball = Threat(radii * encoding.continuous, own.norm, own.matrix)
    ball = ball if norm is None else with_norm(ball.radius, norm, encoding)
    known = own.limits
    if known is None and (facts := model.disclosure):  # its file is older than threats with limits
        known = np.broadcast_to([facts.low, facts.high], (2, encoding.width))
    limits = resolve_limits(bounds, encoding, known)
    if at_most is None and ball.norm.order == np.inf:  # no other norm takes one
        at_most = own.at_most
    threat = _in_words(ball, words, encoding, at_most, limits)
    named = () if radius is None else _named_exact(radius, threat, encoding)
    exact = tuple(sorted({*own.exact, *named}))
    return replace(threat, exact=exact, chosen=own.chosen and radius is None)


def _named_exact(radius: Any, threat: Threat, encoding: Encoding) -> tuple[int, ...]:
    """The numeric columns that `radius` singles out as exact. 0 for all singles out none."""
    still = encoding.continuous & ~threat.sets.moves
    if isinstance(radius, Mapping) or _is_labelled_series(radius, encoding):
        named = [position for _, position, _ in by_column("radius", dict(radius), encoding)]
        still &= np.isin(sources(encoding), named)
    elif isinstance(radius, str) or not threat.sets.moves.any():
        return ()
    return tuple(np.flatnonzero(still).tolist())


def as_radius(threat: Threat, encoding: Encoding) -> dict[str | int, Any]:
    """The value of `radius` that states a threat, by column."""
    keys = [column.name for column in encoding.columns] or range(encoding.width)
    words = {keys[at]: str(tolerance) for at, tolerance in _words_of(threat, encoding).items()}
    fixed = zip(sources(encoding)[threat.perturbed], threat.radius[threat.perturbed], strict=True)
    exact = {keys[at]: 0.0 for at in sources(encoding)[list(threat.exact)]}
    return {**exact, **{keys[at]: float(size) for at, size in fixed}, **words}


def _words_of(threat: Threat, encoding: Encoding) -> Words:
    worded = np.flatnonzero(threat.has_interval & (threat.radius == 0)).tolist()
    source = sources(encoding)
    columns = [*worded, *(start for start, _ in threat.factors)]
    return {int(source[column]): threat.tolerance(column) for column in columns}


def _in_words(
    ball: Threat, words: Words, encoding: Encoding, at_most: Any, limits: Floats | None
) -> Threat:
    starts = sources(encoding).searchsorted(np.arange(encoding.n_inputs + 1)).tolist()
    tolerances, factors = {}, []
    for at, tolerance in words.items():
        column = encoding.columns[at] if encoding.columns else None
        if isinstance(column, Text):
            factors.append((starts[at], starts[at + 1]))
            continue
        tolerances[starts[at]] = tolerance
        if isinstance(column, Boolean):
            limits = np.array(no_limits(encoding.width) if limits is None else limits)
            limits[:, starts[at]] = 0, 1
    names = encoding.features if words else []
    return stated_threat(
        ball, tolerances, factors=factors, limits=limits, at_most=at_most, names=names
    )


def _resolve_radius(radius: Any, encoding: Encoding) -> tuple[Floats, Words]:
    """One fixed radius per encoded column, and what is said in words."""
    if isinstance(radius, Mapping) or _is_labelled_series(radius, encoding):
        stated = _by_name(dict(radius), encoding)
    elif any(isinstance(entry, str) for entry in np.asarray(radius, dtype=object).flat):
        stated = _by_position(radius, encoding)
    else:
        return _fixed_radii(radius, encoding), {}
    by_input = np.zeros(encoding.n_inputs)
    by_input[list(stated)] = [each.floor if each.is_radius else 0 for each in stated.values()]
    words = {at: each for at, each in stated.items() if not each.is_radius}
    return by_input[sources(encoding)], words


def _fixed_radii(radius: Any, encoding: Encoding) -> Floats:
    sizes = parse_sizes(radius, "radius")
    if sizes.ndim == 0:
        encoding.note_unmoved(np.full(encoding.n_inputs, sizes))
        return sizes * encoding.continuous
    if sizes.shape == (encoding.width,) != (encoding.n_inputs,):  # the radius_ of an earlier fit
        return sizes
    if sizes.shape != (encoding.n_inputs,):
        raise _wrong_shape(sizes.shape, encoding)
    if encoding.n_inputs != encoding.width:
        encoding.note_unmoved(sizes)
    by_input = sizes[sources(encoding)] * encoding.continuous
    if encoding.n_inputs != encoding.width or np.array_equal(by_input, sizes * encoding.continuous):
        return by_input
    return _the_reading_that_loses_nothing(sizes, by_input, encoding)


def _the_reading_that_loses_nothing(sizes: Floats, by_input: Floats, encoding: Encoding) -> Floats:
    """Inputs and coefficients are equally many but not aligned, so a list may follow either."""
    readings = by_input, sizes * encoding.continuous
    whole = [each for each in readings if np.count_nonzero(each) == np.count_nonzero(sizes)]
    if len(whole) != 1:
        raise InputError(
            "This list of radii could follow the columns of X or the coefficients. "
            "Give a dict by column name."
        )
    return whole[0]


def _is_labelled_series(radius: Any, encoding: Encoding) -> bool:
    if not hasattr(radius, "keys") or not encoding.columns:
        return False
    keys, names = list(radius.keys()), {column.name for column in encoding.columns}
    return all(isinstance(key, str) for key in keys) or names >= set(map(str, keys))


def _wrong_shape(shape: tuple[int, ...], encoding: Encoding) -> InputError:
    return InputError(
        f"radius has shape {shape}, but X has {encoding.n_inputs} columns. {RADIUS_CHOICES}"
    )


def _by_name(radii: dict[Any, Any], encoding: Encoding) -> Words:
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
        if not (stated[position].is_exact or _can_move(stated[position], position, encoding)):
            remedy = 'Leave it unnamed or, if a category may be misreported, give it "any".'
            check_numeric(key, position, encoding, "it cannot be off by a radius", remedy)
    return stated


def _by_position(radius: Any, encoding: Encoding) -> Words:
    """The same words for all columns, or an entry for each. Those that cannot apply are void."""
    if isinstance(radius, str):
        entries = [parse_tolerance(radius)] * encoding.n_inputs
    elif (shape := np.shape(np.asarray(radius, dtype=object))) == (encoding.n_inputs,):
        entries = list(map(parse_tolerance, radius))
    else:
        raise _wrong_shape(shape, encoding)
    encoding.note_unmoved(np.array([not (each.is_exact or each.is_any) for each in entries]))
    stated = {at: each for at, each in enumerate(entries) if _can_move(each, at, encoding)}
    for at in [at for at, each in stated.items() if _is_share_of_a_date(each, at, encoding)]:
        note(f"The radius does not cover {encoding.columns[at].name!r}: it holds dates, {NO_SHARE}")
        del stated[at]
    return stated


def _is_share_of_a_date(tolerance: Tolerance, position: int, encoding: Encoding) -> bool:
    is_date = bool(encoding.columns) and isinstance(encoding.columns[position], Date)
    return is_date and tolerance.share > 0


def _can_move(tolerance: Tolerance, position: int, encoding: Encoding) -> bool:
    if not encoding.columns:
        return True
    column = encoding.columns[position]
    return column.continuous or (tolerance.is_any and bool(column.features))
