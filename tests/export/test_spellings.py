"""An export equals `predict` on the training rows, however their labels were written."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from steadfit import PrivateRegressor, RobustRegressor, load

LABELS = ["north", "north ", "\tnorth", "NoRTH", "New York", "New  York", "été", "e\u0301te\u0301"]
TABLE = pd.DataFrame({"place": np.repeat([*LABELS, "south", " ", None], 4), "y": np.arange(44.0)})


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_fit_on_a_frame(exports, in_pieces):
    table = dd.from_pandas(TABLE, npartitions=4) if in_pieces else TABLE
    exports.check(RobustRegressor(radius=0).fit(table[["place"]], table["y"]), TABLE[["place"]])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_fit_on_a_file(exports, steadfit, kind):
    getattr(TABLE, f"to_{kind}")(f"places.{kind}", index=False)
    steadfit(f"fit places.{kind} --target y --radius 0 -o places.json")
    exports.check(load("places.json"), TABLE[["place"]])


def test_a_private_fit_records_none(exports, patients, schema_file):
    table = patients.replace({"region": {"north": "nOrTh"}})
    model = PrivateRegressor(epsilon=50, schema=schema_file)
    model.fit(table.drop(columns="cost"), table["cost"])
    assert (
        b"nOrTh" not in exports.write(model, "sql") + (exports.folder / "model.json").read_bytes()
    )


def test_the_classes_in_a_file_lose_their_padding(steadfit):
    TABLE.assign(y=np.resize(["bad ", " bad", "ok "], 44)).to_csv("places.csv", index=False)
    steadfit("fit places.csv --target y --radius 0 -o places.json")
    assert load("places.json").classes_.tolist() == ["bad", "ok"]
