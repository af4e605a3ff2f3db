import copy
import io
import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import steadfit as sf
from tests.golden import cases
from tests.golden.test_golden import STORED, assert_agrees
from tests.pickles import objects

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")


def read_pickle(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("read", [read_pickle, joblib.load])
@pytest.mark.parametrize("name", cases.estimators())
def test_an_estimator_of_the_first_release_opens_whole(name, read, tmp_path):
    model = read(cases.HERE / "pickles" / f"{name}.pickle")
    unfitted, columns, target = cases.estimators()[name]
    X, y = cases.table()[columns], cases.table()[target]
    sf.save(model, tmp_path / "model.json")
    for each in (model, pickle.loads(pickle.dumps(model)), sf.load(tmp_path / "model.json")):
        assert_agrees(cases.behaviour(each, X, y), STORED[name], tolerance=1e-9)
    if getattr(unfitted, "alpha", 0) is None:  # a pickle keeps the default of its day
        unfitted.set_params(alpha=1e-4 if isinstance(unfitted, sf.RobustClassifier) else 0.0)
    assert repr(clone(model).get_params()) == repr(unfitted.get_params())
    if name == "linf":
        interval = np.array(model.predict_interval(X[:5])).tolist()
        assert_agrees(interval, STORED["interval"], tolerance=1e-9)


@pytest.mark.parametrize(("suffix", "read"), [(".pickle", read_pickle), (".joblib", joblib.load)])
@pytest.mark.parametrize("expected", sorted(objects.SAMPLES.glob("*.json")), ids=lambda p: p.stem)
def test_every_stored_object_shows_what_it_showed(expected, suffix, read):
    held = read(expected.with_suffix(suffix))
    assert_agrees(objects.shown(held), json.loads(expected.read_text()), tolerance=1e-9)
    assert_agrees(objects.shown(copy.deepcopy(held)), objects.shown(held), tolerance=0)
    assert type(held["schema"]) is sf.Schema
    assert type(held["ledger"]) is sf.Ledger


def test_old_pickles_open_in_a_process_that_has_imported_nothing():
    script = (
        "import pickle, sys, joblib\n"
        "print(joblib.load(sys.argv[1])['solvers'][0])\n"
        "print({type(pickle.load(open(path, 'rb'))).__module__ for path in sys.argv[2:]})"
    )
    paths = [objects.SAMPLES / "release-0.1.0.joblib", *(cases.HERE / "pickles").iterdir()]
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert run.stdout.startswith("GradientDescent(n_iter=7)\n{'steadfit"), run.stderr


def test_an_old_certificate_shows_no_figure_that_it_never_had():
    errors, shares = read_pickle(objects.SAMPLES / "release-0.1.0.pickle")["certificates"]
    assert errors.worst_case_loss == errors.worst_case_deviance == errors.worst_case_mse
    assert np.isnan([errors.clean_mae, errors.constant_mse, shares.constant_accuracy]).all()
    for text in repr(errors), repr(shares), errors._repr_html_():
        assert "nan" not in text.lower()
        assert "constant" not in text.lower()


def test_importing_steadfit_loads_nothing_else_and_hooks_no_import():
    script = (
        "import sys; hooks = list(sys.meta_path); import steadfit\n"
        "print(hooks == sys.meta_path, [m for m in sys.modules if m.startswith('steadfit')])"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "True ['steadfit']\n", run.stderr


def test_a_pickled_estimator_names_only_public_classes(tmp_path, monkeypatch):
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    monkeypatch.chdir(tmp_path)
    held = objects.make()
    estimators = [held[name] for name in ("regressor", "classifier", "private", "solvers")]
    Watching(io.BytesIO(pickle.dumps(estimators))).load()
    assert {module for module in named if module.startswith("steadfit")} == {"steadfit"}


def test_a_parameter_that_a_pickle_lacks_gets_its_default():
    model = sf.RobustRegressor(radius=3, tol=1e-3)
    del model.tol
    assert repr(pickle.loads(pickle.dumps(model))) == "RobustRegressor(radius=3)"


def test_a_state_from_a_later_release_is_refused():
    model = sf.RobustRegressor()
    with pytest.raises(sf.InputError, match="newer steadfit"):
        model.__setstate__({**model.__getstate__(), "_state_version": 99})
