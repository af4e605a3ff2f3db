"""Fits with pairs, failures or an aim, against CVXPY, which is given every attack on every row."""

from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from steadfit import RobustClassifier, RobustRegressor
from steadfit._solvers.general import objective
from steadfit._solvers.general.design import Design

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

N_ROWS = 60
LIMITS = {"a": (-3, 3), "b": (-3, 3), "d": (-3, 3)}
ENDS = {
    0: lambda x: (x, x),
    0.1: lambda x: (x - 0.1, x + 0.1),
    0.3: lambda x: (x - 0.3, x + 0.3),
    "20%": lambda x: (x - 0.2 * abs(x), x + 0.2 * abs(x)),
    "up 0.5": lambda x: (x, x + 0.5),
    "any": lambda x: (-3, 3),
    "blank": lambda x: (x, x),
}
CHAIN = [("a", "b"), ("c", "a")]
LOWER = {"toward": "lower", "at_most": 1}
ALONE = {"pairs": False, "curves": False}
CASES = {
    "squared": ({}, {"a": 0.3, "b": "20%"}, {}),
    "exact pairs": ({}, {"d": 0.3}, {}),
    "straight": ({}, {"a": "up 0.5", "b": 0.3}, {"curves": False, "fit_intercept": False}),
    "quantile": ({"quantile": 0.8}, {"a": 0.3, "d": "20%"}, {}),
    "counts": ({"family": "poisson"}, {"a": "20%", "b": "up 0.5"}, {}),
    "one at a time": ({}, {"a": 0.3, "b": 0.3, "c": "any", "d": "20%"}, {"at_most": 1}),
    "two classes": (2, {"a": 0.3, "b": "20%", "c": "any"}, {"at_most": 2}),
    "any number": (2, {"b": "any", "a": 0.3}, {"at_most": 1}),
    "three classes": (3, {"a": 0.1, "b": "20%"}, {}),
    "by products": (2, {"a": 0.1}, {"pairs": CHAIN[:1], "alpha": 0.05}),
    "blank": ({}, {"a": "blank", "b": "20% or blank", "c": "blank", "d": "0.3 or blank"}, {}),
    "one fails": ({}, {"a": "20% or any", "b": "0.3 or any", "d": "0.3 or blank"}, {"at_most": 1}),
    "one line fails": (
        2,
        {"a": "0.3 or any", "c": "any", "d": "20% or any"},
        ALONE | {"at_most": 1},
    ),
    "one is blank": (3, dict.fromkeys("abcd", "blank"), {"pairs": False, "at_most": 1}),
    "lower": ({}, {"a": 0.3, "b": "20%", "d": 0.3}, {"toward": "lower"}),
    "lower lines": ({}, {"a": 0.3, "b": "20%", "c": "any"}, ALONE | {"toward": "lower"}),
    "one higher": (
        {},
        {"a": 0.3, "c": "any", "d": "20%"},
        ALONE | {"toward": "higher", "at_most": 1},
    ),
    "fewer counts": ({"family": "poisson"}, {"a": "up 0.5", "d": 0.3}, ALONE | {"toward": "lower"}),
    "to a class": (2, {"a": 0.3, "c": "any", "d": "20%"}, ALONE | {"toward": 1}),
    "to a class by pairs": (2, {"a": 0.3, "b": "20% or blank"}, {"toward": 0}),
    "to one of three": (3, {"a": 0.3, "c": "any"}, ALONE | {"toward": 2, "at_most": 1}),
    "blank lines": ({}, {"a": "blank", "b": "20% or blank", "d": 0.3}, ALONE),
    "failing lines": ({}, {"a": "20% or blank", "b": 0.3, "d": "0.3 or any"}, ALONE | LOWER),
}


def attacks(row, radius, at_most, turns):
    """Each cell at an end of its set, at a knot or a level between, or empty."""
    choices, has_or = [], any(" or " in str(size) for size in radius.values())
    for name, cell, knots in zip("abcd", row, turns, strict=True):
        choices.append([(cell, 0)])
        for size in str(radius.get(name, 0)).split(" or "):
            low, high = np.clip(next(ENDS[key] for key in ENDS if str(key) == size)(cell), -3, 3)
            ends = [low, high] if name != "c" and low < high else []
            empty = [np.nan] * (size == "blank" or (size == "any" and name == "b"))
            cost = size in ("any", "blank") or not has_or
            cells = *ends, *knots[(low <= knots) & (knots <= high)], *empty
            choices[-1] += [(each, cost) for each in cells]
    picks = np.array(list(product(*choices)))
    return picks[picks[..., 1].sum(axis=1) <= (at_most or 4), :, 0]


@pytest.mark.parametrize("case", CASES)
def test_the_objective_is_the_least_worst_case(case, monkeypatch):  # noqa: C901
    kind, radius, options = CASES[case]
    rng = np.random.default_rng(list(CASES).index(case))
    (a, b, d), c = rng.normal(size=(3, N_ROWS)).clip(-2.9, 2.9), np.arange(N_ROWS) % 3
    score = a * b + a * (c == 1) + d / 2 + rng.normal(0, 0.3, N_ROWS)
    b[:5] = np.nan if options.get("curves", True) else b[:5]
    X = pd.DataFrame({"a": a, "b": b, "c": np.array(list("xyz"))[c], "d": d})
    options = {"curves": ["a", "b"], "pairs": CHAIN, "radius": radius, "bounds": LIMITS} | options
    if isinstance(kind, int):
        y = score.argsort().argsort() * kind // N_ROWS
        estimator = RobustClassifier(**options)
    else:
        y = rng.poisson(np.exp(score.clip(-2, 2))) if "family" in kind else score
        estimator = RobustRegressor(**kind, **options)
    if case == "by products":
        monkeypatch.setattr(objective, "FEW_WEIGHTS", 1)
        monkeypatch.setattr(objective, "MOST_WEIGHTS", 1)
    fits, as_model = [], Design.model
    monkeypatch.setattr(Design, "model", lambda *own: fits.append(own) or as_model(*own))
    model = estimator.fit(X, y)._as_model()
    design, found = fits[-1]

    turns = [[t.turns(at) for t in model.terms if at in t.inputs] for at in range(4)]
    turns = [np.unique(np.concatenate(each)) for each in turns]
    rows = np.column_stack([a, b, c, d])
    tried = [attacks(row, radius, options.get("at_most"), turns) for row in rows]
    if isinstance(toward := options.get("toward"), int):
        tried = [
            each[: 1 if label == toward else None] for each, label in zip(tried, y, strict=True)
        ]
    owner, cells = np.repeat(range(N_ROWS), list(map(len, tried))), np.vstack(tried)

    def scores(weights):
        terms, intercept = as_model(design, weights.reshape(found.shape))
        return sum((term.score(cells) for term in terms), intercept)

    w, origin = cp.Variable(found.size), scores(0 * found)
    slopes = np.array([scores(unit) - origin for unit in np.eye(found.size)]).T
    s = [own @ w + start for own, start in zip(slopes, origin.T, strict=True)]
    np.testing.assert_allclose(model.scores(cells), scores(found), atol=1e-9)

    bounded = []

    def highest(values):
        bounded.append((top := cp.Variable(N_ROWS), values))
        return top

    # Where the attacker does not want to go, a row's score is that of its own cells.
    up, down = (
        s[0][owner.searchsorted(owner)] if toward == w else s[0] for w in ("lower", "higher")
    )
    if kind == 3:
        own = sum(cp.multiply(y[owner] == k, s[k]) for k in range(3))
        losses = cp.log_sum_exp(cp.vstack([highest(each - own) for each in s]), axis=0)
    elif kind == 2:
        losses = cp.logistic(highest(cp.multiply(1 - 2 * y[owner], s[0])))
    elif "family" in kind:
        # Beyond the target's logarithm, the deviance rises with the score; before it, it falls.
        best, entropy = np.log(np.maximum(y, 1e-12))[owner], y * np.log(np.maximum(y, 1)) - y
        over, under = highest(cp.maximum(up, best)), -highest(-cp.minimum(down, best))
        sides = (cp.exp(each) - cp.multiply(y, each) + entropy for each in (over, under))
        losses = 2 * cp.maximum(*sides)
    elif "quantile" in kind:
        losses = highest(cp.maximum(0.8 * (y[owner] - s[0]), 0.2 * (s[0] - y[owner])))
    else:
        losses = cp.square(highest(cp.maximum(y[owner] - down, up - y[owner], 0)))
    ties = [top[owner] >= values for top, values in bounded]
    ridge = cp.psd_wrap(np.kron(np.eye(len(found)), design.ridge.toarray()))
    total = cp.sum(losses) / N_ROWS + cp.quad_form(w, ridge) / 2
    least = cp.Problem(cp.Minimize(total), ties).solve(cp.CLARABEL)
    w.value = found.ravel()
    for top, values in bounded:
        top.value = np.maximum.reduceat(values.value, owner.searchsorted(range(N_ROWS)))
    assert estimator.duality_gap_ <= 1e-6
    assert least * (1 - 1e-5) <= total.value <= least * (1 + 1e-6)  # CVXPY may stop short
    assert total.value * (1 - estimator.duality_gap_) <= least * (1 + 5e-8)
    if options["pairs"] and "any" not in str(radius.get("b")) and case != "blank":
        assert np.abs(estimator.pairs_["a", "b"][2]).max() > 1e-3
