"""Replay one table's releases on its neighbour: no query may move by more than it declared."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from steadfit._rows import rows_in_memory
from steadfit._solvers.private import GradientDescent, GreedyCoordinateDescent, resolve_solver
from steadfit.privacy.accounting import Budget
from steadfit.privacy.curator import Curator
from steadfit.privacy.domain import Predictor, Scaling
from steadfit.privacy.mechanisms import Mechanisms
from steadfit.privacy.response import Response
from tests.internals import fixed
from tests.privacy.curators import domain_of

EXTREMES = [np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, 0.0, -3.0, 5.0]
N_COLUMNS = 4
ORDERS = {"gaussian": 2, "laplace": 1, "select": np.inf, "noisy_max": np.inf}


class Tape:
    """Mechanisms that record each query and, given an earlier tape, repeat its answers."""

    def __init__(self, epsilon, earlier=None):
        self._mechanisms = Mechanisms(Budget(epsilon, 1e-6), seed=0)
        self.budget, self.queries, self.answers = self._mechanisms.budget, [], []
        self._earlier, self.n_used = earlier, None

    def __getattr__(self, door):
        def ask(totals, bound, *count, **label):
            answer = getattr(self._mechanisms, door)(totals, bound, *count, **label)
            if self._earlier:
                answer = self._earlier.answers[len(self.answers)]
            self.queries.append((totals.copy(), door, bound, totals.shape, count, label))
            self.answers.append(answer)
            return answer

        return ask


def movements(run, table, neighbour, domain, epsilon=5.0):
    """By the name of the release, its largest movement as a share of its sensitivity."""
    tapes = []
    for X, y, units in (table, neighbour):
        tapes.append(Tape(epsilon, *tapes))
        run(Curator(rows_in_memory(X, y, group=units, rows_per_block=37), domain, tapes[-1]))
    moved = {}
    for (first, *asked), (second, *asked_again) in zip(*(t.queries for t in tapes), strict=True):
        assert asked == asked_again
        door, bound, *_, label = asked
        distance = np.linalg.norm((first - second).ravel(), ORDERS[door])
        if door == "select" and "reach" in label["name"]:  # a common shift cancels
            distance = np.ptp(first - second) / 2
        share = distance / (bound**0.5 if door == "gaussian" else bound)
        moved[label["name"]] = max(share, moved.get(label["name"], 0))
    return moved


@st.composite
def neighbours(draw):
    """Two tables whose first unit differs: in its cells and, for a person, in its size."""
    n_classes, by_person = draw(st.sampled_from([0, 2, 3])), draw(st.booleans())
    form = draw(st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = rng.normal(size=(120, N_COLUMNS)) * (rng.random((120, N_COLUMNS)) < 0.7)
    y = rng.integers(n_classes, size=120).astype(float) if n_classes else X[:, 0] + X[:, 1]
    others = 1 + (rng.integers(60, size=120) if by_person else np.arange(120))
    cells = st.sampled_from(EXTREMES) | st.floats(-6, 6)
    labels = st.sampled_from([np.nan, -1.0, 0.0, 1.0, 2.0, 0.5]) if n_classes else cells

    def table():
        size = draw(st.sampled_from([1, 2, 7, 300])) if by_person else 1
        row = st.tuples(*[cells] * N_COLUMNS, labels)
        unit = np.resize(draw(st.lists(row, min_size=1, max_size=3)), (size, N_COLUMNS + 1))
        order = rng.permutation(size + len(y))
        units = np.r_[np.zeros(size, int), others][order] if by_person else None
        return form(np.r_[unit[:, :-1], X][order]), np.r_[unit[:, -1], y][order], units

    return (
        table(),
        table(),
        domain_of(N_COLUMNS, (-3, 5), None if n_classes else (-3, 5), n_classes),
    )


def every_query(value, radius=1.5, clip=0.5):
    """A solver that asks everything once, with `value` among its weights and in its basis."""

    def run(curator):
        domain, paid = curator.domain, {"share": 0.04}
        scaling, response = domain.scaling_around(np.ones(N_COLUMNS)), Response(domain.loss, 1, 2)
        scaling = replace(scaling, scale=scaling.scale / 3)
        weights = np.zeros((domain.loss.n_scores, N_COLUMNS + 1))
        weights[0, 1] = value
        model, basis = Predictor(weights, np.abs(weights[:, 1])), np.tri(N_COLUMNS + 1)
        basis[1, 0] += np.nan_to_num(value).clip(-1e9, 1e9)
        curator.labelled_share(**paid)
        if domain.loss.n_classes:
            curator.class_shares(**paid)
        curator.deviations(scaling, radius, name="deviations", **paid)
        curator.gram(scaling, radius, 0.01, **paid)
        curator.far_cells(scaling, 1 / clip, clip, name="the reach", **paid)
        design = curator.design(scaling, response)
        design.mean_residual(model, -clip, 2 * clip, name="mean residual", **paid)
        design.mean_error(model, clip, **paid)
        design.mean_square(1, noise="laplace", **paid)
        design.derivative(model, (0, 2), clip, noise="gaussian", **paid)
        for noise in ("gaussian", "laplace"):
            design.steepest(model, clip, np.full(N_COLUMNS + 1, 0.001), noise=noise, **paid)
        design.gradients().negative_mean(model, clip, name="plain gradient", **paid)
        design.gradients(entries=np.array([1, 3])).negative_mean(model, clip, name="some", **paid)
        gaps = scaling.join(Scaling.of(np.array([0, 0]), 0, 0.4, 0, 0, fill=1))
        curator.deviations(gaps, radius, name="with gaps", **paid)
        gradients = design.gradients(basis, radius=9.0, gauge=0.1)
        gradients.mean_length(radius, **paid)
        gradients.negative_mean(model, clip, name="gradient", **paid)
        screen = curator.screen(scaling, response, model, clip, 0.01)
        for least, most in ((0.1, 9), (-9, 0.1)):
            screen.few_stand_out(np.arange(N_COLUMNS), least, 2, most, share=0.02)
        screen.pick(np.arange(N_COLUMNS), 2, **paid)

    return run


@settings(max_examples=60)
@given(neighbours(), st.sampled_from([*EXTREMES, 0.3]), st.sampled_from([1e-6, 0.5, 1e6]))
def test_no_argument_and_no_cell_takes_a_query_beyond_its_sensitivity(pair, weight, clip):
    assert max(movements(every_query(weight, 3 * clip, clip), *pair).values()) <= 1


def test_every_sensitivity_is_nearly_attained():
    """So that no noise is wasted, and a query that exceeded its bound would be seen to."""
    corners = [(5, 5, 5, 5, 5), (5, 5, 5, 5, -3), (-3, -3, -3, -3, -3), (5, -3, 5, -3, 5)]
    rows = np.array([*corners, (1, 1, 1, 1, 1), (1, 1, 1, 1, np.nan), (3, 3, 3, 3, 3)], float)
    tables = [(np.array([row[:-1], [5] * 4]), np.array([row[-1], 5]), None) for row in rows]
    domain, largest = domain_of(N_COLUMNS, (-3, 5), (-3, 5)), {}
    for first, second in [(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (0, 6)]:
        for name, share in movements(
            every_query(0.0), tables[first], tables[second], domain
        ).items():
            largest[name] = max(share, largest.get(name, 0))
    assert {name: share for name, share in largest.items() if not 0.95 < share <= 1} == {}


@pytest.mark.parametrize(
    "solver",
    [
        "auto",
        "greedy",
        GreedyCoordinateDescent(n_iter=4),
        GreedyCoordinateDescent(n_iter=4, noise="laplace"),
        GradientDescent(n_iter=4),
    ],
    ids=str,
)
@settings(max_examples=6)
@given(pair=neighbours(), epsilon=st.sampled_from([1.0, 10.0]), robust=st.booleans())
def test_a_whole_fit_is_a_function_of_its_releases(solver, pair, epsilon, robust):
    threat = fixed(np.full(N_COLUMNS, 0.1), 2) if robust and solver == "auto" else None
    fits = []

    def run(curator):
        fits.append(resolve_solver(solver).solve(curator, threat=threat, l1=0.01 * robust))
        assert curator.budget.left < 1e-9

    assert max(movements(run, *pair, epsilon).values()) <= 1
    assert np.isfinite(fits[0].coef).all()
    np.testing.assert_equal(vars(fits[0]), vars(fits[1]))
