"""The cache of compiled code saves time, and can never cost a fit."""

import errno
import os
import runpy
import subprocess
import sys
from types import ModuleType

import numba
import numpy as np
import pytest

from steadfit import Ledger, PrivateRegressor
from steadfit._kernels import compiler

SOURCE = "from steadfit._kernels.compiler import kernel\n@kernel()\ndef twice(x): return 2 * x\n"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """The kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "doubling", ModuleType("doubling"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "doubling.py"), run_name="doubling")["twice"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("content", [b"", b"not a pickle"])
def test_a_damaged_cache_is_passed_over_and_then_replaced(start, tmp_path, suffix, content):
    start()(1)
    (damaged,) = tmp_path.rglob(f"*.{suffix}")
    damaged.write_bytes(content)
    assert (start()(2), start()(3)) == (4, 6)
    assert damaged.read_bytes() != content


def test_an_upgrade_of_a_kernel_reaches_its_callers_in_other_files(tmp_path):
    header = SOURCE.partition("def ")[0]
    (tmp_path / "doubling.py").write_text(
        f"from inner import inner\n{header}def twice(x): return 2 * inner(x)\n"
    )
    for step in 1, 10:
        (tmp_path / "inner.py").write_text(f"{header}def inner(x): return x + {step}\n")
        code = "import doubling; print(doubling.twice(0))"
        said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
        assert int(said) == 2 * step


def test_a_cache_that_cannot_be_written_is_passed_over(start, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert start()(2) == 4


def test_a_compiler_that_does_not_work_costs_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "try_compiler", lambda: 1 / 0)
    ledger = Ledger.create(tmp_path / "b.db", epsilon=5, delta=1e-6)
    with pytest.raises(ZeroDivisionError):
        PrivateRegressor(bounds=(0, 1), target_bounds=(0, 1), ledger=ledger).fit(np.eye(2), [0, 1])
    assert not ledger.entries
