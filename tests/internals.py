"""For tests that call a solver directly, or need a model that no fit would give."""

from dataclasses import replace

import numpy as np

from steadfit._terms import terms_of
from steadfit._threat import Threat, lp_norm


def fixed(radius, order=np.inf, matrix=None):
    floor = np.tile(np.asarray(radius, float), (2, 1))
    return replace(Threat.none(len(radius)), floor=floor, norm=lp_norm(order), matrix=matrix)


def with_arrays(estimator, coef=None, clip=None, **fields):
    """An estimator without curves, given other weights and clips. `clip` may be a function of each
    encoded column's fill and spread."""
    model = replace(estimator._as_model(), **fields)
    fill = np.array([each.term.fill[each.at] for each in model.effects])
    spread = np.array([each.term.spread[each.at] for each in model.effects])
    clip = clip(fill, spread) if callable(clip) else clip
    coef = model.coefficients if coef is None else np.atleast_2d(np.array(coef, float))
    clip = None if clip is None else np.array(clip, float)
    terms = terms_of(model.encoding, coef, fill=fill, clip=clip, spread=spread)
    return estimator._adopt(replace(model, terms=terms))
