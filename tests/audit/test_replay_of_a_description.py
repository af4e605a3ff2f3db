"""The replay audit of `describe`, and of a subgroup."""

import pickle
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from steadfit import PrivateGLM, describe, report
from steadfit._fitting import subgroup
from steadfit.privacy import cohort
from tests.audit.harness.replay import replay, replay_fits
from tests.study.plain import schema_of

SCHEMA = schema_of({"arm": [0, 1], "x": (-1e4, 1e4), "days": (0, 90), "died": [0, 1]})
LOW, HIGH, ODD = (0, -1e308, 0, 0), (1, 1e308, 1e308, 1), (7, np.nan, -1, np.inf)
MIDDLE = 0, 0.25, 33.3, 0


def table(*rows):
    """The last unit has these rows. Its `keep` decides on the subgroup."""
    rng = np.random.default_rng(0)
    others = np.c_[np.arange(400) % 2, rng.normal(1, 1, 400), rng.uniform(0, 90, 400), np.ones(400)]
    cells = pd.DataFrame(np.vstack([others, rows]), columns=list(SCHEMA.columns))
    return cells.assign(keep=cells["arm"] < 2, id=np.arange(len(cells)).clip(max=400))


def shown(rows, persons):
    settings = {"by": "arm", "time": "days", "event": "died", "where": {"keep": True}}
    found = describe(
        rows, schema=SCHEMA, epsilon=30, groups=rows["id"] if persons else None, **settings
    )
    return {"promise": found.privacy_, "pickle": pickle.dumps(found), "page": str(report(found))}


def audit(unit, other):
    persons = len(unit + other) > 2
    return replay(*(partial(shown, table(*rows), persons) for rows in (unit, other)))


def test_each_query_moves_as_far_as_is_allowed_and_no_further():
    reached = {}
    for unit, other in [
        ([LOW], [HIGH]),
        ([MIDDLE], [HIGH]),
        ([ODD], [MIDDLE]),
        ([LOW] * 999, [HIGH]),
        ([LOW, MIDDLE, ODD], [HIGH] * 37),
    ]:
        verdict = audit(unit, other)
        assert verdict.faults == []
        reached |= {name: max(v, reached.get(name, 0)) for name, v in verdict.movements.items()}
    assert len(reached) == 7
    assert min(reached.values()) > 0.96


def whole_allowance_in_each_bin():
    return patch.object(
        cohort, "_parts", lambda a, cuts: np.tile(a[:, None], 1 + (cuts is not None))
    )


def half_the_reach():
    reach = cohort.CohortCurator._reach
    return patch.object(cohort.CohortCurator, "_reach", lambda *given: reach(*given) / 2)


@pytest.mark.parametrize(
    ("plant", "names"),
    [
        (whole_allowance_in_each_bin, ["the means and deviations", "the survival curves"]),
        (half_the_reach, ["where each column lies", "how far each column is capped"]),
    ],
)
def test_planted_faults_are_caught(plant, names):
    with plant():
        faults = "; ".join(audit([MIDDLE], [HIGH]).faults + audit([LOW], [HIGH]).faults)
    assert [name for name in names if f"{name!r} moves" not in faults] == []


def test_a_subgroup_does_not_tell_its_size():
    model = PrivateGLM(epsilon=3, schema=SCHEMA, where={"arm": 1})
    tables = [(rows[["arm", "x"]], rows["days"]) for rows in (table(HIGH), table(MIDDLE))]
    assert replay_fits(model, *tables).faults == []

    def filtered(conditions, encode, piece):
        return encode(piece).take(subgroup.within(conditions, piece))

    with patch("steadfit._estimators.private_base.encode_within", filtered):
        assert "the model file differs" in replay_fits(model, *tables).faults
