import sqlite3
from contextlib import closing

import numpy as np
import onnx
import pandas as pd
import pytest

from steadfit import export, load, save

COLUMNS_PER_TABLE = 1900  # SQLite's tables hold 2,000


class Exports:
    """Saves an estimator, exports it and runs the result, as the manual says to."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, estimator, kind, **options):
        model, output = self.folder / "model.json", self.folder / f"model.{kind}"
        save(estimator, model)
        export(load(model), output, kind, **options)
        return output.read_bytes()

    def onnx(self, estimator, X):
        content = self.write(estimator, "onnx")
        onnx.checker.check_model(content, full_check=True)
        graph = onnx.load_from_string(content).graph  # the runtime warns of each unused constant
        assert {c.name for c in graph.initializer} <= {i for node in graph.node for i in node.input}
        session = pytest.importorskip("onnxruntime").InferenceSession(content)
        if isinstance(X, np.ndarray):
            return session.run(None, {"X": X})
        return session.run(None, {i.name: _tensor(X[i.name], i.type) for i in session.get_inputs()})

    def sql(self, estimator, X, declared="", **options):
        expression = self.write(estimator, "sql", **options).decode()
        frame = pd.DataFrame(X).add_prefix("x") if isinstance(X, np.ndarray) else X
        with closing(sqlite3.connect(":memory:")) as database:
            starts = range(0, frame.shape[1], COLUMNS_PER_TABLE)
            for start in starts:
                part = frame.iloc[:, start : start + COLUMNS_PER_TABLE]
                _store(database, f"t{start}", part, declared)
            joins = "".join(f" JOIN t{start} ON t{start}.rowid = t0.rowid" for start in starts[1:])
            query = f"SELECT {expression} FROM t0{joins} ORDER BY t0.rowid"
            return [value for (value,) in database.execute(query)]

    def check(self, estimator, X, **options):
        """Both exports agree with the estimator, within the manual's tolerance."""
        expected, outputs = estimator.predict(X, **options), self.onnx(estimator, X)
        if not hasattr(estimator, "classes_"):
            for found in outputs[0], self.sql(estimator, X):
                np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
            return
        assert outputs[0].tolist() == self.sql(estimator, X) == expected.tolist()
        by_class = [self.sql(estimator, X, probability=str(c)) for c in estimator.classes_]
        for found in outputs[1], np.transpose(by_class):
            np.testing.assert_allclose(found, estimator.predict_proba(X), rtol=0, atol=1e-9)


def _tensor(cells, kind):
    if kind == "tensor(string)":
        return np.array([["" if pd.isna(cell) else str(cell)] for cell in cells], dtype=object)
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    return cells.to_numpy(float, na_value=np.nan)[:, None]


def _store(database, table, frame, declared):
    names = ", ".join('"{}" {}'.format(name.replace('"', '""'), declared) for name in frame)
    database.execute(f"CREATE TABLE {table} ({names})")
    rows = [list(map(_cell, row)) for row in frame.to_numpy(object)]
    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * frame.shape[1])})", rows)


def _cell(value):
    if pd.isna(value):
        return None
    return str(value) if isinstance(value, pd.Timestamp) else value


@pytest.fixture
def exports(tmp_path):
    return Exports(tmp_path)
