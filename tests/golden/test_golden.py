"""Programs and pickles from the first release give what they gave then."""

import json

import numpy as np
import pytest

from tests.golden import cases

STORED = json.loads((cases.HERE / "outputs.json").read_text())
# A seed fixes the noise only for given constants, and the default private solver's have changed.
RETUNED = ["private", "private-classes"]


def assert_agrees(now, then, where="", *, tolerance):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_agrees(now[key], value, f"{where}/{key}", tolerance=tolerance)
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_agrees(ours, theirs, where, tolerance=tolerance)
    elif isinstance(then, float):
        floor = tolerance * min(1, abs(1e3 * then))
        assert now == pytest.approx(then, rel=tolerance, abs=floor, nan_ok=True), where
    else:
        assert now == then, where


@pytest.mark.parametrize("name", RETUNED)
def test_the_default_private_solver_fits_what_it_fitted_but_for_the_noise(name):
    now, then = cases.behaviour(*cases.fitted(name)), STORED[name]
    assert now["certificate"].keys() >= then["certificate"].keys()
    np.testing.assert_allclose(now["coef"], then["coef"], atol=0.15 * np.abs(then["coef"]).max())


@pytest.mark.parametrize("name", [name for name in cases.estimators() if name not in RETUNED])
def test_an_estimator_fits_what_it_fitted(name):
    # A gap of 1e-6 in the objective leaves about its root in the coefficients.
    tolerance = 1e-9 if name.startswith("private") else 2e-3
    assert_agrees(cases.behaviour(*cases.fitted(name)), STORED[name], tolerance=tolerance)


def test_the_command_prints_and_exports_what_it_did():
    now, then = cases.commands(), dict(STORED["commands"])
    assert_agrees(now["private"], then.pop("private"), tolerance=0.05)
    assert_agrees(now, then, tolerance=2e-3)
