"""Using a fitted model in service: from the command, and in a running program."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from benchmarks.speed.fits import table
from benchmarks.timing import race
from steadfit import RobustRegressor, explain, row_status, save
from tests.tasks import timing_problem

CALLS = 500


def few_rows() -> None:
    X, y = timing_problem(2_000, 100)
    frame = pd.DataFrame(X).add_prefix("x")

    def python(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        model, rows = Path(folder, "model.json"), Path(folder, "rows.csv")
        save(RobustRegressor(radius=0.02).fit(frame, y), model)
        frame[:10].to_csv(rows, index=False)
        command = race(
            partial(python, "-m", "steadfit", "predict", model, rows),
            partial(python, "-c", "import sklearn.linear_model"),
            3,
        )

    def one_by_one(model: Ridge | RobustRegressor) -> None:
        for row in X[:CALLS, None]:
            model.predict(row)

    call = race(
        *(partial(one_by_one, m.fit(X, y)) for m in (RobustRegressor(radius=0.02), Ridge()))
    )
    # Columns in close relation, which row_status then checks.
    rng = np.random.default_rng(0)
    many = rng.normal(size=(100_000, 5)) @ X[:5] + rng.normal(0, 0.01, (100_000, 100))
    fitted = RobustRegressor(radius=0).fit(many, many[:, 0] + rng.normal(size=len(many)))
    services = {
        f"`{job.__name__}`, 100,000 rows": race(
            partial(job, fitted, many), partial(fitted.predict, many)
        )
        for job in (explain, row_status)
    }
    table(
        ["Job", "Peer", "Ratio"],
        [
            [
                "`steadfit predict`, 10 rows",
                "`import sklearn.linear_model`",
                f"{command.ratio:.2f}",
            ],
            ["`predict`, one row of an array", "`Ridge.predict`", f"{call.ratio:.2f}"],
            *([job, "`predict`", f"{timed.ratio:.2f}"] for job, timed in services.items()),
        ],
    )
