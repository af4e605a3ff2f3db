"""Through the public estimators: a fit is a function of its releases, and each is bounded."""

import pickle
import warnings
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit import GradientDescent, InputError, PrivateRegressor, _progress, load
from steadfit.privacy import curator
from tests.audit.harness import faults
from tests.audit.harness.neighbours import (
    EXTREMES,
    FORMS,
    Setting,
    for_worst_case,
    solvers,
    worst_case,
)
from tests.audit.harness.replay import replay, replay_fits

SOLVERS = solvers(n_iter=4)
ONE_STEP = GradientDescent(n_iter=1, clip=0.1)

cells = st.sampled_from(EXTREMES) | st.floats(-6, 6)
units = st.tuples(
    st.lists(st.tuples(cells, cells, cells, cells), min_size=1, max_size=3),
    st.sampled_from([1, 2, 37, 1000]),
)
any_setting = st.builds(
    Setting,
    n_classes=st.sampled_from([0, 2, 3]),
    form=st.sampled_from(FORMS),
    persons=st.booleans(),
    penalised=st.booleans(),
    curves=st.booleans(),
    epsilon=st.sampled_from([3.0, 0.3, 1.0, 30.0]),
    seed=st.integers(0, 2**16),
)


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=8)
@given(setting=any_setting, unit=units, other=units)
def test_neighbours_differ_in_nothing_but_bounded_queries(solver, setting, unit, other):
    tables = setting.table(*unit), setting.table(*other)
    verdict = replay_fits(setting.estimator(SOLVERS[solver]), *tables, setting.seed)
    assert verdict.faults == []
    assert set(verdict.movements) == {each.name for each in verdict.outputs["promise"].releases}
    assert np.isfinite(pickle.loads(verdict.outputs["pickle"]).coef_).all()


@pytest.mark.parametrize(
    ("setting", "release"),
    [
        (Setting(0, "sparse", persons=True, curves=True, epsilon=30.0), "where the knots go"),
        (Setting(3, penalised=True, curves=True, epsilon=9.0, n_columns=12), "which columns bend"),
        (Setting(2, "frame", True, True, True, n_levels=150, seed=1), "the share of each level"),
    ],
)
def test_curves_and_large_factors(setting, release):
    tables = setting.table([(1, np.nan, 1e308, 1)], 300), setting.table([(0, -3, np.inf, 0)], 2)
    verdict = replay_fits(setting.estimator("dense"), *tables)
    assert verdict.faults == []
    assert verdict.movements[release] > 0


@pytest.mark.parametrize("persons", [False, True])
def test_following_the_tails(persons):
    setting = Setting(0, "sparse", persons, epsilon=1000.0)
    wide = {"bounds": (-300, 300), "target_bounds": (-300, 300)}
    model = setting.estimator("auto").set_params(**wide)
    tables = setting.table([(1e308, 40, np.nan, 250)], 300), setting.table([(0, -3, np.inf, 0)], 2)
    verdict = replay_fits(model, *tables)
    assert verdict.faults == []
    assert verdict.movements["how far the target reaches"] > 0.4
    assert verdict.movements["how far each column reaches"] > 0.4


def test_picking_in_several_stages():
    setting = Setting(form="sparse", persons=True, penalised=True, epsilon=15.0, n_columns=30)
    tables = setting.table([(1e308, np.nan, 5)], 1000), setting.table([(-1e308, 0, -3)], 2)
    verdict = replay_fits(setting.estimator("greedy"), *tables)
    assert verdict.faults == []
    assert sum(each.mechanism == "exponential" for each in verdict.outputs["promise"].releases) > 1


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_person_of_a_thousand_rows_moves_a_query_as_far_as_one_row_does(solver):
    solver = ONE_STEP if solver == "DP-GD" else SOLVERS[solver]
    verdict = replay_fits(for_worst_case(solver, epsilon=2), *worst_case(size=1000))
    assert verdict.faults == []
    assert 0.9 < max(verdict.movements.values()) <= 1


def test_a_lazy_table_whose_rows_come_in_a_new_order_each_time():
    """As after one of Dask's shuffles. A row must still get its own person's weight."""
    rng = np.random.default_rng(0)

    def lazy(X, y, groups):
        frame = pd.DataFrame(np.c_[X, y, groups], columns=["a", "b", "y", "person"])
        shuffled = dd.from_pandas(frame, npartitions=1).map_partitions(
            lambda part: part.iloc[rng.permutation(len(part))], meta=frame[:0]
        )
        return shuffled[["a", "b"]], shuffled["y"], shuffled["person"]

    tables = (lazy(*table) for table in worst_case(size=1000))
    assert replay_fits(for_worst_case(ONE_STEP, 1), *tables).faults == []


@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (faults.halved_noise, "the noise is too small"),
        (faults.skipped_clip, "'the gradient at each step' moves by"),
        (faults.uncharged_mean, "the model file differs"),
    ],
)
@pytest.mark.parametrize("solver", ["auto", ONE_STEP], ids=["auto", "DP-GD"])
def test_planted_faults_are_caught(plant, symptom, solver):
    with plant():
        verdict = replay_fits(for_worst_case(solver, epsilon=3), *worst_case())
    assert symptom in "; ".join(verdict.faults)


@pytest.mark.parametrize(
    ("leak", "symptom"),
    [
        (lambda model, n: setattr(model, "_n_rows", n), "the pickle differs"),
        (lambda model, n: warnings.warn(f"{n}", stacklevel=1), "the list of warnings differs"),
        (lambda model, n: _progress.report("Reading", 1 / n), "the progress differs"),
        (lambda model, n: print(n), "the printed text differs"),
        (
            lambda model, n: model.set_params(solver__n_iter=n // 99),
            "the sequence of queries differs",
        ),
    ],
)
def test_every_way_out_is_watched(leak, symptom, monkeypatch):
    """With persons as units, the number of rows is a secret."""
    fit = PrivateRegressor.fit

    def leaky_fit(self, X, y, groups):
        leak(self, len(y))
        return fit(self, X, y, groups)

    monkeypatch.setattr(PrivateRegressor, "fit", leaky_fit)
    assert symptom in replay_fits(for_worst_case(ONE_STEP, 1), *worst_case(size=1000)).faults


def test_a_person_whose_rows_count_in_full_is_caught(monkeypatch):
    records_of = curator.records_of

    monkeypatch.setattr(
        curator, "records_of", lambda rows, domain, _: records_of(rows, domain, None)
    )
    verdict = replay_fits(for_worst_case(ONE_STEP, 1), *worst_case(size=1000))
    assert verdict.movements["the gradient at each step"] > 400


@pytest.mark.parametrize(
    "mistake",
    [
        lambda X, y, groups: (X, y[1:], groups),
        lambda X, y, groups: (X, np.c_[y, y], groups),
        lambda X, y, groups: (X, y, groups[1:]),
        lambda X, y, groups: (X[:, 0], y, groups),
        lambda X, y, groups: (X.astype(str), y, groups),
        lambda X, y, groups: (X, y, np.where(groups == 200, np.nan, groups)),
    ],
    ids=["short y", "wide y", "short groups", "flat X", "text X", "nameless person"],
)
def test_neighbours_get_the_same_error(mistake):
    messages = set()
    for table in worst_case(size=1000):
        with pytest.raises(InputError) as error:
            for_worst_case("auto", 1).fit(*mistake(*table))
        messages.add(repr(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize("options", ["--target cost --radius age=1", "--target ill --json"])
def test_all_that_the_command_marks_for_release(steadfit, patients, options):
    table = patients[:600].astype(str).assign(person=np.arange(600) // 2)
    strange = {"age": "oops", "dose": "1e308", "region": "Atlantis", "cost": "1e308", "ill": "?"}
    long_stay = table.iloc[np.r_[np.zeros(1000, int), 2:600]].reset_index(drop=True)
    long_stay.loc[:99, list(strange)] = list(strange.values())

    def command(rows):
        def run():
            rows.to_csv("patients.csv", index=False)
            Path("model.json").unlink(missing_ok=True)
            result = steadfit(
                f"fit patients.csv {options} --schema schema.toml --unit person --epsilon 2 "
                "-o model.json --report report.html"
            )
            return {
                "promise": load("model.json").privacy_,
                "standard output": result.stdout,
                "model file": Path("model.json").read_bytes(),
                "report": Path("report.html").read_bytes(),
            }

        return run

    verdict = replay(command(table), command(long_stay))
    assert verdict.faults == []
    assert max(verdict.movements.values()) > 0.1
