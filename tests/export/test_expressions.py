"""The exports print a table over any two inputs, whatever term it came from."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadfit import RobustRegressor
from steadfit._api.export import exported
from steadfit._terms.expr import Lookup, Piecewise, Table
from tests.export.conftest import _tensor
from tests.export.databases import ENGINES, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.exceptions.SteadfitWarning")

DAYS = pd.to_datetime(["1970-01-02 00:00", "1970-01-03 12:00", "1971-01-01 00:00", None])
ROWS = pd.DataFrame(
    product([-2.5, -1, 0, 0.7, 2, 3.5, np.nan], DAYS, [False, True], ["a", "b", "unseen"]),
    columns=["size", "day", "flag", "kind"],
)
AXES = {
    "size": Piecewise(0, np.array([-1.0, 0, 2])),
    "day": Piecewise(1, np.array([2.0, 4])),
    "flag": Piecewise(2, np.array([0.5, 2])),
    "kind": Lookup(3),
    "flat": Piecewise(0, np.array([1.0])),
}
PAIRS = [("size", "day"), ("day", "kind"), ("kind", "size"), ("flag", "size"), ("kind", "flat")]


def along(axis, rng):
    """Random entries for one axis, and what each row reads of them."""
    column = ROWS.iloc[:, axis.place]
    if isinstance(axis, Lookup):
        entries = rng.normal(size=3)
        return entries, entries[column.map({"a": 0, "b": 1, "unseen": 2}).to_numpy(int)]
    entries, cells = rng.normal(size=len(axis.knots) + 1), _tensor(column, "")[:, 0]
    values = np.interp(cells, axis.knots, entries[:-1])
    return entries, np.where(np.isnan(cells), entries[-1], values)


@pytest.fixture(scope="module")
def paired():
    """A model and its predictions. An outer product's value is the product of its two factors'."""
    rng, known = np.random.default_rng(0), ROWS[ROWS["kind"] != "unseen"]
    fitted = RobustRegressor(radius=0).fit(known, rng.normal(size=len(known)))
    model, expected = fitted._as_model(), fitted.predict(ROWS)
    for names in PAIRS:
        axes = tuple(AXES[name] for name in names)
        (first, left), (second, right) = (along(axis, rng) for axis in axes)
        table = Table(axes, np.outer(first, second)[..., None])
        term = SimpleNamespace(inputs=[axis.place for axis in axes], expression=lambda t=table: t)
        model, expected = replace(model, terms=(*model.terms, term)), expected + left * right
    return model, expected


@pytest.mark.parametrize("engine", ENGINES)
def test_pairs_in_sql(paired, engine):
    model, expected = paired
    with ENGINES[engine]() as connection:
        found = evaluate(connection, exported(model, "sql").decode(), ROWS)
    assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("rows", [slice(None), slice(0)])
def test_pairs_in_onnx(paired, rows):
    model, expected = paired
    onnx.checker.check_model(content := exported(model, "onnx"), full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(content)
    cells = {i.name: _tensor(ROWS[i.name], i.type)[rows] for i in session.get_inputs()}
    assert_allclose(session.run(None, cells)[0], expected[rows], rtol=0, atol=1e-12)


def test_straight_columns_add_no_node_to_onnx():
    rng = np.random.default_rng(0)
    fits = (RobustRegressor(radius=0).fit(rng.normal(size=(50, p)), range(50)) for p in (2, 20))
    few, many = (onnx.load_from_string(exported(fit._as_model(), "onnx")) for fit in fits)
    assert len(few.graph.node) == len(many.graph.node)
