import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from steadfit._cli import main, progress

# The same examples on every run, and no clock: a first call may have to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# What a command prints must not depend on how busy the machine is.
progress.SECONDS_BETWEEN_LINES = 3600

SCHEMA = """
[columns.age]
min = 0
max = 110
missing = 45

[columns.dose]
min = -50
max = 50

[columns.region]
categories = ["north", "south", "west"]

[columns.cost]
min = -100
max = 400

[columns.ill]
categories = ["no", "yes"]
"""


@pytest.fixture
def patients():
    """A table with numbers, text, a numeric target (cost) and a text one (ill)."""
    rng = np.random.default_rng(0)
    n = 2000
    age, dose = rng.uniform(20, 80, n).round(1), rng.normal(0, 5, n).round(2)
    region = rng.choice(["north", "south", "west"], n)
    cost = 7 + 2 * age - 3 * dose + 20 * (region == "south") + rng.normal(0, 5, n)
    ill = np.where(cost + rng.logistic(0, 10, n) > 110, "yes", "no")
    columns = {"age": age, "dose": dose, "region": region, "cost": cost.round(2), "ill": ill}
    return pd.DataFrame(columns)


@pytest.fixture
def schema_file(tmp_path):
    """The public facts on `patients`."""
    path = tmp_path / "schema.toml"
    path.write_text(SCHEMA)
    return path


@pytest.fixture
def steadfit(tmp_path, monkeypatch, patients, schema_file):
    """Run a command line in a folder that holds patients.csv and schema.toml."""
    monkeypatch.chdir(tmp_path)
    patients.to_csv("patients.csv", index=False)

    def run(line, status=0, **options):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)
        assert result.exit_code in np.atleast_1d(status), result.output
        return result

    return run
