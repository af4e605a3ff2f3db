"""Many unknowns under l2: L-BFGS, since a pair's shift is smooth unless its classes merge."""

import numpy as np
from scipy import optimize

from steadfit._design.linalg import reciprocal
from steadfit._solvers.general.starters.objective import Evaluation, LogisticObjective, likely_gap
from steadfit._types import Floats

MAX_PASSES = 400


def approach(objective: LogisticObjective, x: Floats, tol: float) -> tuple[Evaluation, Floats]:
    """A point and its multipliers, which meet `tol` unless it has two classes that nearly merge."""
    space = objective.space
    best: list[tuple[Evaluation, Floats]] = []

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        moves = space.of_pairs(flat.reshape(space.shape)) * space.cost
        shifts = np.sqrt(np.einsum("ij,ij->i", moves, moves))
        point = objective.at(np.append(flat, shifts))
        gradient, masses = space.split(point.gradient)
        moves *= (masses * reciprocal(shifts))[:, None] * space.cost
        if not best or point.value < best[0][0].value:
            best[:] = [(point, np.hstack([moves, -masses[:, None]]))]
        return point.value, (gradient + space.from_pairs(moves)).ravel()

    def stop_if_near(_: Floats) -> None:
        if likely_gap(space, *best[0]) <= tol / 2:
            raise StopIteration

    options = {"maxfun": MAX_PASSES, "ftol": 0.0, "gtol": 0.0}
    start = x[: space.n_weights]
    optimize.minimize(
        value_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=stop_if_near,
        options=options,
    )
    return best[0]
