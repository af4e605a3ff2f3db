"""What the reader does for the commands that apply a model."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steadfit import RobustRegressor, save


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize("target", ["cost", "ill"])
def test_no_rows_in_give_no_rows_out(steadfit, patients, target):
    steadfit(f"fit patients.csv --target {target} --radius 0.5 -o model.json")
    patients[:0].to_csv("none.csv", index=False)
    patients[:0].to_parquet("none.parquet")
    for data in ("none.csv", "none.parquet"):
        assert steadfit(f"predict model.json {data}").stdout == "prediction,lower,upper\n"
    assert "lacks the column" in steadfit("predict model.json -", 2, input="age\n").stderr


def test_attack_passes_a_column_of_lists_along(steadfit, patients):
    steadfit("fit patients.csv --target cost --radius 0.5 -o model.json")
    tags = [["a", "é"], [], None]
    patients[:3].assign(tags=tags).to_parquet("tags.parquet")
    written = frame(steadfit("attack model.json tags.parquet"))["tags"]
    assert [json.loads(cell) for cell in written.fillna("null")] == tags


def test_drop_is_suggested_only_where_it_exists(steadfit, patients):
    steadfit("fit patients.csv --target cost --radius 0.5 -o model.json")
    patients[:2].assign(region=[["a"], []]).to_parquet("lists.parquet")
    assert "--drop" in steadfit("fit lists.parquet --target cost", 2).stderr
    for command in ("attack model.json", "predict model.json", "schema"):
        error = steadfit(f"{command} lists.parquet", 2).stderr
        assert "'region' holds list" in error
        assert "--drop" not in error


def test_a_first_line_of_numbers_is_not_lost_as_a_header(steadfit, patients):
    X = patients[["age", "dose"]].to_numpy()
    model = RobustRegressor(radius=0.1).fit(X, patients["cost"].to_numpy())
    save(model, "model.json")
    for text in ("1.5,2\n3,4\n", "7,7\n3,4\n", "1.0e+00,\n3,4\n"):
        assert "column names" in steadfit("predict model.json -", 2, input=text).stderr
    result = steadfit("predict model.json -", input=pd.DataFrame(X[:3]).to_csv(index=False))
    np.testing.assert_allclose(frame(result)["prediction"], model.predict(X[:3]))


def test_a_last_row_of_the_category_average_gets_its_prediction(steadfit, patients):
    rated = patients[["region", "age", "cost"]].replace({"west": "Average"})
    rated.to_csv("rated.csv", index=False)
    steadfit("fit rated.csv --target cost --radius 0.5 -o model.json")
    for last, n_rows in (("Average", 3), ("Total", 2)):
        text = f"region,age\nnorth,20\nsouth,30\n{last},50\n"
        assert len(frame(steadfit("predict model.json -", input=text))) == n_rows


@pytest.mark.parametrize(("rating", "n_rows"), [("Average", 3), ("Fair", 2)])
def test_a_last_row_called_average_is_data_if_the_model_knows_that_label(steadfit, rating, n_rows):
    rows = "".join(f"{label},{n},{n}\n" for n, label in enumerate([rating, "Good"] * 3))
    Path("old.csv").write_text("rating,x,y\n" + rows)
    Path("new.csv").write_text("rating,x\nGood,1\nGood,3\nAverage,2\n")
    steadfit("fit old.csv --target y --radius 0 -o model.json")
    assert len(steadfit("predict model.json new.csv").stdout.splitlines()) == 1 + n_rows


@pytest.mark.parametrize(("header", "status"), [("1_2,3_4", 0), ("0,1", 0), ("5,5", 2), (",5", 2)])
def test_a_model_of_an_array_tells_a_header_from_a_row(steadfit, header, status):
    save(RobustRegressor(radius=0).fit([[1, 2], [2, 1], [3, 5]], [1, 2, 3]), "model.json")
    Path("new.csv").write_text(f"{header}\n1,2\n")
    said = steadfit("predict model.json new.csv", status).stderr
    assert ("line of column names above" in said) == bool(status)
