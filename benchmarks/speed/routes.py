"""What each algorithm is worth: a fit's time without it, over the time with it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from unittest import mock

import numpy as np

from benchmarks.speed.fits import Fit, robust, table
from benchmarks.timing import race
from steadfit import RobustClassifier, RobustRegressor, TwoStageRegressor, radius_path
from steadfit._solvers import routes
from steadfit._solvers.general import starters
from steadfit._solvers.population_risk import path
from steadfit._solvers.solution import Route
from steadfit._solvers.squared import approach, rounds, subsolvers
from tests.tasks import in_classes, timing_problem, word_counts, zero_radius

# What is left out, a fit that it is meant for, and the patch that puts the next best in its place.
Case = tuple[str, str, Fit, AbstractContextManager]


def rerouted(old: Route, new: Route) -> AbstractContextManager:
    choose = routes._squared_route
    return mock.patch.object(
        routes, "_squared_route", lambda *given: new if (route := choose(*given)) == old else route
    )


def squared() -> Iterator[Case]:
    tall, wide = timing_problem(20_000, 50), timing_problem(200, 5_000)
    yield "folded rows", "20,000 × 50", robust(*tall), rerouted(Route.FOLDED, Route.DENSE)
    without = rerouted(Route.DENSE, Route.MATRIX_FREE)
    X, y = word_counts(300, 2_000, 20)
    yield "all rows", "300 × 2,000, sparse, share 0.01", robust(X, y, share=0.01), without
    without = rerouted(Route.ROW_SPACE, Route.DENSE)
    yield "row space", "200 × 5,000, l2", robust(*wide, 2), without
    without = rerouted(Route.MATRIX_FREE, Route.ROW_SPACE)
    yield "matrix-free", "1,500 × 3,000, sparse, l2", robust(*word_counts(1_500, 3_000), 2), without
    without = mock.patch.object(approach, "gaussian_start", lambda working, base, start: start)
    yield "start from the Gram matrix", "5,000 × 200", robust(*timing_problem(5_000, 200)), without
    without = mock.patch.object(rounds.Rounds, "_screen", return_value=None)
    yield "screening", "200 × 5,000, share 0.01", robust(*wide, share=0.01), without
    series = partial(radius_path, RobustRegressor(), *timing_problem(800, 10))
    without = mock.patch.object(subsolvers, "suits_active_set", return_value=False)
    yield "pivoting", "a path on 800 × 10", series, without
    series = partial(radius_path, RobustRegressor(norm="l2"), *tall)
    without = mock.patch.object(rounds.Rounds, "_unchecked_fit", return_value=None)
    yield "one proof for a path", "a path on 20,000 × 50, l2", series, without


def logistic() -> Iterator[Case]:
    def case(shape, n_classes, norm, name: str) -> Case:
        X, y = in_classes(*timing_problem(*shape), n_classes)
        fit = partial(RobustClassifier(radius=0.05, norm=norm).fit, X, y)
        without = mock.patch.object(starters, "_method", return_value=None)
        return name, "{:,} × {:,}, {} classes, {}".format(*shape, n_classes, norm), fit, without

    yield case((100, 1_000), 3, "linf", "dual Newton")
    yield case((2_000, 200), 10, "l2", "L-BFGS")
    yield case((3_000, 30), 10, "linf", "proximal gradient")


def gaussian() -> Iterator[Case]:
    X, y = timing_problem(5_000, 200)
    general = {
        "sign search": (np.inf, "sign_search", lambda risk: None),
        "ridge in closed form": (2, "partial", lambda ridge, risk: path.ProximalPoint(risk)),
    }
    for name, (order, *replaced) in general.items():
        radius = zero_radius(X, y, order) / 4
        fit = partial(TwoStageRegressor(radius=radius, norm=order, first_stage="ols").fit, X, y)
        yield name, "two stages, 5,000 × 200", fit, mock.patch.object(path, *replaced)


def each_against_the_rest() -> None:
    def row(name: str, problem: str, fit: Fit, without: AbstractContextManager) -> list[str]:
        def other() -> None:
            with without:
                fit()

        return [name, problem, f"{race(other, fit, 1).ratio:.1f}"]

    rows = (row(*case) for cases in (squared, logistic, gaussian) for case in cases())
    table(["Algorithm", "Problem", "Time without it"], rows)
