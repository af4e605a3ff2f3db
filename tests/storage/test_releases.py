"""What a release stored, as a file or a pickle, opens and does what it did then."""

import json
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from steadfit import load, save
from tests.storage.recording import behaviour

PICKLES = sorted(Path(__file__).parent.glob("releases/*/*.pickle"))


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_does_what_it_did(path, tmp_path):
    then = json.loads(path.with_name("behaviour.txt").read_text())[path.stem]
    save(load(path.with_suffix(".json")), tmp_path / "again.json")
    opened = pickle.loads(path.read_bytes()), load(path.with_suffix(".json"))
    for model in *opened, load(tmp_path / "again.json"), pickle.loads(pickle.dumps(opened[0])):
        now = behaviour(model)
        assert now.keys() >= then.keys()
        for name, values in then.items():
            assert_allclose(now[name], values, rtol=1e-9, atol=1e-11, err_msg=name)
