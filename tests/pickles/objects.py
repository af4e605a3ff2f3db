"""What users may have pickled, beyond the golden estimators, and what each of them shows.

To store a release's samples, run `python -m tests.pickles.objects NAME` under that release.
"""

import json
import pickle
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import steadfit as sf
from tests.golden import cases

SAMPLES = Path(__file__).parent / "samples"
SCHEMA = (
    cases.SCHEMA.replace('"west"]', '"west"], missing = "west"')
    + "day = {min = 2024-01-01, max = 2030-01-01, radius = 2}"
)


def table():
    """With a column of every kind."""
    rows = cases.table()[:400]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows["pulse"], unit="D")
    return rows.assign(day=days, old=rows["age"] > 50, row_id=np.arange(len(rows)))


def make():
    rows = table()
    X, cost, ill = rows.drop(columns=["cost", "ill", "grade"]), rows["cost"], rows["ill"]
    Path("schema.toml").write_text(SCHEMA)
    schema, ledger = sf.Schema.read("schema.toml"), sf.Ledger.create("b.db", epsilon=9, delta=1e-6)
    regressor = sf.RobustRegressor(radius={"age": 2, "day": 1, "pulse": 0}).fit(X, cost)
    classifier = sf.RobustClassifier(radius=1, class_weight="balanced").fit(X, ill)
    private = sf.PrivateRegressor(epsilon=5, schema=schema, ledger=ledger, random_state=0)
    private.fit(X, cost, groups=rows["row_id"] // 2)
    edited = sf.RobustRegressor(radius=0.1).fit(X, cost)
    edited.coef_, edited.version = edited.coef_.round(1), "ours"
    entry = ledger.entries[0]
    ledger.path = Path("b.db")  # and not this machine's folder
    return {
        "regressor": regressor,
        "classifier": classifier,
        "private": private,
        "edited": edited,
        "unfitted": sf.RobustClassifier(radius="cv", alpha=0.5),
        "schema": schema,
        "ledger": ledger,
        "entry": entry,
        "privacy": private.privacy_,
        "solvers": [sf.GradientDescent(n_iter=7), sf.GreedyCoordinateDescent(noise="laplace")],
        "certificates": [sf.certify(regressor, X, cost), sf.certify(classifier, X[:9], ill[:9])],
        "path": sf.radius_path(regressor, X, cost, [0.1, 1]),
    }


def shown(held):
    rows = table()[:5]
    targets = {"regressor": "cost", "classifier": "ill", "private": "cost", "edited": "cost"}
    path, schemas = held["path"], [held["schema"], held["private"].schema]
    certificates = [certificate.to_dict() for certificate in held["certificates"]]
    return {
        **{
            name: [
                held[name].predict(rows).tolist(),
                np.array(held[name].predict_bounds(rows)).tolist(),
                sf.certify(held[name], rows, rows[target]).worst_case_loss,
            ]
            for name, target in targets.items()
        },
        "own attribute": held["edited"].version,
        "gap": held["regressor"].duality_gap_,
        "unfitted": repr(held["unfitted"]),
        "schemas": [
            [s.columns["day"].max, s.columns["day"].radius, s.columns["region"].missing]
            for s in schemas
        ],
        "ledgers": [str(held["ledger"].path), str(held["private"].ledger.path)],
        "entry": [held["entry"].what, held["entry"].epsilon],
        "releases": [
            [[release.name, release.rho] for release in record.releases]
            for record in (held["privacy"], held["private"].privacy_)
        ],
        "unit": "row_id" in held["private"].privacy_statement(),
        "solvers": list(map(repr, held["solvers"])),
        "certificates": certificates,
        "printed": [repr(each).split("\n")[0] for each in (*held["certificates"], path)],
        "path": [path.radii, path.coefs.tolist(), path.worst_case_loss.tolist()],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        objects, stem = make(), SAMPLES / sys.argv[1]
    Path(f"{stem}.pickle").write_bytes(pickle.dumps(objects))
    joblib.dump(objects, f"{stem}.joblib")
    Path(f"{stem}.json").write_text(json.dumps(shown(objects)) + "\n")
