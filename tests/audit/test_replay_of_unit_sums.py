"""The replay audit of a PrivateGLM and of a holdout, whose queries bound a unit's sum."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit import PrivateClassifier, PrivateGLM
from steadfit._rows import memory
from steadfit.privacy import holdout, unit_sums
from tests.audit.harness.neighbours import (
    EXTREMES,
    FORMS,
    HIGH,
    Setting,
    for_worst_case,
    worst_case,
)
from tests.audit.harness.replay import replay_fits

cells = st.sampled_from(EXTREMES) | st.floats(-6, 6)
units = st.tuples(
    st.lists(st.tuples(cells, cells, cells, cells), min_size=1, max_size=3),
    st.sampled_from([1, 2, 37, 1000]),
)
any_setting = partial(
    st.builds,
    Setting,
    form=st.sampled_from(FORMS),
    persons=st.booleans(),
    epsilon=st.sampled_from([3.0, 0.3, 300.0]),
    seed=st.integers(0, 2**16),
)


@pytest.fixture(autouse=True, scope="module")
def persons_straddle_blocks():
    with patch.object(memory, "block_length", lambda X: X.shape[0] // 3 + 1):
        yield


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma", "hazard"])
@settings(max_examples=5)
@given(setting=any_setting(), unit=units, other=units)
def test_neighbours_give_a_glm_nothing_but_bounded_queries(family, setting, unit, other):
    stated = setting.estimator("auto").get_params()
    model = PrivateGLM(family, **{name: stated[name] for name in ("epsilon", "bounds", "schema")})
    model.set_params(target_bounds=(0, HIGH))
    tables = [setting.table(*unit), setting.table(*other)]
    if family == "binomial":
        tables = [(X, np.where(np.abs(y) < 4, y > 0.5, y), groups) for X, y, groups in tables]
    if family == "hazard":
        model.set_params(exposure_bounds=(0, HIGH))
        tables = [(X, np.where(np.abs(y) < 4, y > 0, y), groups, y + 1) for X, y, groups in tables]
    if family in ("poisson", "gamma"):
        model.set_params(exposure_bounds=(0, HIGH))
        tables = [(X, y + 1, groups, np.where(y == 1, 5e-324, 2 - y)) for X, y, groups in tables]
    verdict = replay_fits(model, *tables, setting.seed)
    assert verdict.faults == []
    assert set(verdict.movements) == {each.name for each in verdict.outputs["promise"].releases}


@settings(max_examples=10)
@given(any_setting(n_classes=st.sampled_from([0, 2, 3])), units, units, st.booleans())
def test_a_unit_moves_the_fit_or_its_scores_but_not_both(setting, unit, other, curves):
    model = setting.estimator("auto").set_params(holdout=0.5, curves=curves)
    verdict = replay_fits(model, setting.table(*unit), setting.table(*other), setting.seed)
    assert verdict.faults == []


def extreme_glm(size=1000):
    model = PrivateGLM(epsilon=3, bounds=(-1, 1), target_bounds=(-1, 1))
    tables, others = worst_case(size=size), np.random.default_rng(0).uniform(-1, 1, (200, 3))
    for X, y, _ in tables:  # or the person alone would decide a coefficient, and be fitted away
        X[:200], y[:200] = others[:, :2], others[:, 2]
    return replay_fits(model, *tables)


def extreme_holdout():
    """Nearly all units are set aside, and so is the extreme one."""
    model = for_worst_case("auto", 3).set_params(holdout=0.99, target_bounds=(-9, 9))
    (X, y, groups), (X2, y2, groups2) = worst_case(size=1000)
    return replay_fits(model, (X, y.clip(-1e3, 1e3), groups), (X2, y2.clip(-1, 1), groups2))


def extreme_hazard():
    """One person of many rows has events at once, or else is followed to the end."""
    rng = np.random.default_rng(0)
    X, time = rng.uniform(-1, 1, (900, 1)), rng.exponential(size=900)
    groups = np.arange(900).clip(max=850)
    model = PrivateGLM("hazard", epsilon=30, bounds=(-1, 1), exposure_bounds=(0, 3))
    odd = groups == 850
    return replay_fits(model, *((X, time < 2, groups, np.where(odd, t, time)) for t in (0, 9)))


def extreme_ranking():
    """Nearly all are set aside. A person of many rows has one class, or else the other."""
    X, groups = np.linspace(-1, 1, 400)[:, None], np.arange(400).clip(max=350)
    model = PrivateClassifier(epsilon=30, bounds=(-1, 1), classes=[0, 1], holdout=0.99)
    y = np.arange(400) % 2
    return replay_fits(model, *((X, np.where(groups == 350, own, y), groups) for own in (0, 1)))


def test_an_extreme_person_moves_the_queries_but_no_further_than_is_allowed():
    for verdict, names in (
        (
            extreme_glm(),
            ["the score", "the curvature of the likelihood", "how far each sum is capped"],
        ),
        (extreme_holdout(), ["the held-out loss", "the loss that is saved"]),
        (extreme_hazard(), ["events and exits over time", "the curvature of the likelihood"]),
        (extreme_ranking(), ["the scores in each class"]),
    ):
        assert verdict.faults == []
        assert [name for name in names if verdict.movements[name] < 0.1] == []


SURVEYS = [
    "which columns have few values",
    "how many cells lie far out",
    "how many targets are not the usual one",
    "how many sums exceed the cap",
]


def surveyed_glm():
    """One person of many rows is off the usual value in every column, or else is like the rest."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(900) < 0.5, rng.normal(size=900)]
    y, groups = np.zeros(900), np.arange(900).clip(max=850)
    X[850:] = 0
    odd, high = X.copy(), np.where(groups == 850, 9.0, 0)
    odd[850:] = 0.5, 50
    model = PrivateGLM(epsilon=30, bounds=([0, -50], [1, 50]), target_bounds=(0, 9))
    return replay_fits(model, (X, y, groups), (odd, high, groups))


def test_an_odd_person_moves_each_count_but_no_further_than_is_allowed():
    verdict = surveyed_glm()
    assert verdict.faults == []
    assert [name for name in SURVEYS if verdict.movements[name] < 0.4] == []


def uncapped_sum():
    return patch.object(unit_sums, "_within", lambda sums: sums.clip(-(2**23), 2**23))


def uncapped_length():
    return patch.object(unit_sums.row_loops, "clipped_total", lambda sizes, *_: int(sizes.sum()))


def whole_trace_for_each_row():
    return patch.object(unit_sums._Sorted, "by_row", lambda self, terms, straddling: terms)


def counted_in_each_block():
    start = unit_sums._Sorted.__init__

    def unaware(self, part, numbers, starts):
        start(self, part, np.full_like(numbers, -1), starts)

    return patch.object(unit_sums._Sorted, "__init__", unaware)


def histogram_of_rows():
    """A person's rows are neither averaged nor capped."""

    def histogram(self, vectors, *, share, name):
        whole = unit_sums._whole(lambda part: np.ceil(vectors(part)), unit_sums.LENGTH)
        exact = self._total(whole, lambda sums: sums.sum(axis=0))
        return self._tally.means(exact, 2**0.5 * unit_sums.LENGTH, unit_sums.LENGTH, share, name)

    return patch.object(unit_sums.UnitSums, "histogram", histogram)


def fitted_on_every_unit():
    return patch.object(holdout.Split, "training", lambda self: self._rows)


@pytest.mark.parametrize(
    ("plant", "audit", "symptoms"),
    [
        (uncapped_sum, extreme_glm, ["'the score' moves"]),
        (uncapped_sum, surveyed_glm, ["'how the score varies between units' moves"]),
        (uncapped_length, extreme_glm, ["'the typical size of a score' moves"]),
        (uncapped_sum, surveyed_glm, [f"{name!r} moves" for name in SURVEYS[:2]]),
        (uncapped_length, surveyed_glm, [f"{name!r} moves" for name in SURVEYS[2:]]),
        (whole_trace_for_each_row, extreme_glm, ["'the curvature of the likelihood' moves"]),
        (counted_in_each_block, extreme_glm, ["'how far each sum is capped' moves"]),
        (uncapped_sum, extreme_hazard, ["'events and exits over time' moves"]),
        (whole_trace_for_each_row, extreme_hazard, ["'the curvature of the likelihood' moves"]),
        (uncapped_sum, extreme_holdout, ["'the loss that is saved' moves"]),
        (histogram_of_rows, extreme_ranking, ["'the scores in each class' moves"]),
        (fitted_on_every_unit, extreme_holdout, ["two budgets"]),
    ],
)
def test_planted_faults_are_caught(plant, audit, symptoms):
    with plant():
        faults = "; ".join(audit().faults)
    assert [symptom for symptom in symptoms if symptom not in faults] == []
