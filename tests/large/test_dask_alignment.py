"""A row's parts stay together on Dask, or the fit is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from steadfit import InputError, PrivateRegressor, RobustRegressor, certify

x = np.random.default_rng(0).uniform(0, 10, 400)
TABLE = pd.DataFrame({"id": np.arange(400), "x": x, "y": 2 * x})
REORDERINGS = {
    "shuffle": lambda frame: frame.shuffle("id", shuffle_method="disk"),
    "merge": lambda frame: frame.merge(frame[["id"]], broadcast=False, shuffle_method="disk"),
    "sample": lambda frame: frame.map_partitions(lambda part: part.sample(frac=1)),
}


@pytest.fixture(autouse=True)
def no_client():
    with dask.config.set(scheduler="threads"):
        yield


@pytest.fixture(params=REORDERINGS)
def mixed(request):
    return REORDERINGS[request.param](dd.from_pandas(TABLE, npartitions=8))


def array(frame):
    return frame.to_dask_array(lengths=True)


def slope(X, y, **more):
    return RobustRegressor(radius=0).fit(X, y, **more).coef_[0]


def test_parts_of_one_frame_or_array_line_up(mixed):
    kept, both = mixed.persist(), array(mixed[["x", "y"]])
    assert slope(mixed[["x"]].fillna(0), 1 * mixed["y"]) == pytest.approx(2)
    assert slope(both[:, :1], both[:, 1]) == pytest.approx(2)
    assert slope(array(kept[["x"]]), array(kept["y"])) == pytest.approx(2)


def test_parts_that_are_computed_apart_are_refused(mixed):
    X, y, both = array(mixed[["x"]]), array(mixed["y"]), array(mixed[["x", "y"]])
    private = PrivateRegressor(bounds=(0, 10), target_bounds=(0, 20))
    for call in (
        lambda: slope(X, y),
        lambda: slope(mixed[["x"]], y),
        lambda: slope(both[:, :1], both[:, 1], sample_weight=mixed["id"]),
        lambda: private.fit(both[:, :1], both[:, 1], groups=mixed["id"]),
        lambda: certify(RobustRegressor(radius=0).fit(x[:, None], x), X, y),
    ):
        with pytest.raises(InputError, match=r"frame\.persist\(\)"):
            call()


def test_a_shuffle_beside_a_part_in_memory_is_refused():
    shuffled = REORDERINGS["shuffle"](dd.from_pandas(TABLE, npartitions=8))
    table = shuffled.compute()
    for X, y in ((shuffled[["x"]], table["y"]), (table[["x"]], shuffled["y"])):
        with pytest.raises(InputError, match="same order"):
            slope(X, y)


def test_a_part_that_was_reordered_alone_is_refused():
    frame = dd.from_pandas(TABLE, npartitions=4)
    with pytest.raises(InputError, match="another order"):
        slope(frame.sample(frac=1, random_state=0)[["x"]], frame["y"])
    with pytest.raises(InputError, match="another order"):  # across the partitions
        slope(frame[["x"]], TABLE["y"][::-1])


def test_a_fixed_order_needs_no_persisting():
    frame, order = dd.from_pandas(TABLE, npartitions=8), np.random.default_rng(0).permutation(400)
    X, y = da.from_array(x[:, None], chunks=90)[order], da.from_array(2 * x, chunks=70)[order]
    assert slope(array(frame[["x"]]), array(frame["y"])) == pytest.approx(2)
    assert slope(X, y) == pytest.approx(2)


@pytest.mark.parametrize("shuffle", [False, True])
def test_each_partition_is_computed_once(shuffle):
    loaded = []

    def load(number):
        loaded.append(number)
        return TABLE[number::4]

    frame = dd.from_map(load, range(4), meta=TABLE[:0])
    frame = frame.shuffle("id") if shuffle else frame
    assert slope(frame[["x"]], frame["y"], sample_weight=frame["id"]) == pytest.approx(2)
    assert sorted(loaded) == [0, 1, 2, 3]


def test_persons_of_a_shuffled_frame_give_the_model_that_memory_gives():
    table = pd.concat([TABLE[1:201], TABLE[200:].assign(id=0, y=20 - 2 * x[200:])])
    shuffled = REORDERINGS["shuffle"](dd.from_pandas(table, npartitions=8))
    model = PrivateRegressor(epsilon=1000, bounds=(0, 10), target_bounds=(0, 20), random_state=0)
    ours, expected = (model.fit(t[["x"]], t["y"], t["id"]).coef_ for t in (shuffled, table))
    assert ours == expected == pytest.approx(2, abs=0.02)


@pytest.mark.filterwarnings("error::steadfit.SteadfitWarning")
def test_parts_on_dask_beside_a_frame_in_memory_are_refused_only_in_another_order():
    frame = dd.from_pandas(TABLE, npartitions=4)
    assert slope(TABLE[["x"]], frame["y"], sample_weight=frame["id"]) == pytest.approx(2)
    with pytest.raises(InputError, match="another order"):
        slope(TABLE[["x"]][::-1], frame["y"])
