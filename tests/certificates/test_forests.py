"""Certificates and attacks of random forests of pairs, against every candidate of every cell."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from steadfit import attack, certify, load, save
from steadfit._terms import Pair
from tests.certificates.brute_force import (
    assert_allowed,
    every_attack,
    extremes,
    random_model,
    random_threat,
    table,
)
from tests.certificates.test_blanks import stand_ins, with_gaps

GRIDS = {
    "income": [1, 4, 5, 8],
    "job": [0, 1, 2],
    "debt": [-2, 0, 1],
    "owner": [0, 1],
    "age": [0, 3],
}
FORESTS = [
    [("income", "debt"), ("age", "income")],
    [("income", "job"), ("job", "debt"), ("debt", "owner")],
    [("debt", "job"), ("owner", "age")],
]


def with_pairs(rng, seed, n_classes=0):
    """And the knots of each number."""
    model = random_model(rng, n_classes, curves=["debt"] if seed % 2 else False)
    fitted, pairs = model._as_model(), []
    for names in FORESTS[seed % 3]:
        grids = [np.array(GRIDS[name], float) for name in names]
        table = rng.normal(size=(len(fitted.intercept), *(len(grid) + 1 for grid in grids)))
        for axis, name in enumerate(names, 1):
            if name in ("job", "owner"):  # as a fit has it: an unknown level is a mixture
                entries = np.moveaxis(table, axis, 0)
                fill = fitted.counts_as(list(GRIDS).index(name))
                shares = fill if name == "job" else np.r_[1 - fill, fill]
                entries[-1] = np.tensordot(shares, entries[:-1], 1)
        inputs = np.array([list(GRIDS).index(name) for name in names])
        coded = np.array([name == "job" for name in names], float)
        pairs.append(Pair(inputs, table.reshape(len(table), -1), *grids, coded))
    model._adopt(replace(fitted, terms=(*fitted.terms, *pairs), usual=None))
    return model, {name: [*GRIDS[name], *model.curves_.get(name, [[]])[0]] for name in GRIDS}


@pytest.mark.parametrize("seed", range(18))
def test_regression_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    model, knots = with_pairs(rng, seed)
    X, threat = table(rng, 8), random_threat(rng)
    attacks, clean = every_attack(X, threat, knots), model.predict(X)
    low, high = extremes(model.predict(attacks), attacks)
    y = clean + rng.normal(size=len(X))
    found, attacked = certify(model, X, y, **threat), attack(model, X, y, **threat)
    errors = np.maximum(y - low, high - y)

    assert errors.mean() <= found.worst_case_mae <= errors.mean() + 1e-9
    assert_allclose(np.abs(model.predict(attacked) - y), errors)
    assert_allowed(attacked, X, threat)
    assert_allclose(found.max_shift, np.abs([low, high] - clean).max(), atol=1e-9)
    assert_allclose(sum(found.shift_by_column.values()), found.max_shift, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_three_classes_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    model, knots = with_pairs(rng, seed, 3)
    X, threat = table(rng, 10), random_threat(rng)
    attacks, y = every_attack(X, threat, knots), model.predict(X)
    safe = extremes(model.predict(attacks) == y[attacks.index], attacks)[0]

    assert_array_equal(certify(model, X, y, **threat).row_radius > 1, safe)
    assert_array_equal(model.predict(attack(model, X, y, **threat)) == y, safe)


@pytest.mark.parametrize("seed", range(3))
def test_a_gap_that_training_lacked_stands_for_any_value(seed, tmp_path):
    rng = np.random.default_rng(seed)
    save(with_pairs(rng, seed)[0], tmp_path / "model.json")
    model, X = load(tmp_path / "model.json"), with_gaps(rng, 6)
    threat, y = {"radius": {"income": 0.4, "debt": 0.4}, "at_most": 1}, np.full(6, -99.0)
    worst = model.predict(attack(model, X, y, **threat))
    filled = stand_ins(model, X)

    assert_allclose(certify(model, X, y, **threat).worst_case_mae, np.mean(worst - y))
    tried = model.predict(attack(model, filled, y[filled.index], **threat))
    assert (extremes(tried, filled)[1] <= worst + 1e-9).all()
