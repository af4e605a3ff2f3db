"""From a problem and its threats to solutions."""

from collections.abc import Sequence

import numpy as np

from steadfit._losses import Multinomial
from steadfit._solvers.general.design import Design
from steadfit._solvers.general.kinks import Interval
from steadfit._solvers.general.knots import place_knots
from steadfit._solvers.general.newton import Continuation, Start
from steadfit._solvers.general.objective import Objective
from steadfit._solvers.general.starters import Approach, starter_for
from steadfit._solvers.scales import Scales
from steadfit._solvers.solution import Problem, Solution
from steadfit._threat import Threat


def solves(problem: Problem, threats: Sequence[Threat]) -> bool:
    """Any loss of one score. Of several, it knows the log loss."""
    return problem.loss.n_scores == 1 or type(problem.loss) is Multinomial


def fit_path(problem: Problem, threats: Sequence[Threat]) -> list[Solution]:
    """Each fit starts from the last. The threats have the same limits, which hold the rows."""
    scales = Scales.of(problem)
    curves = place_knots(problem, threats[0].limits, scales.n_rows)
    solutions: list[Solution] = []
    last: tuple[Design, Start] | None = None
    for threat in threats:
        design, start = Design(problem, threat, curves, scales), None
        if starter := starter_for(problem, threat):
            start = _handed(design, starter(solutions[-1] if solutions else None))
        elif last and np.array_equal(last[0].columns, design.columns):
            is_alike = len(last[1].attack) == design.penalty.size
            start = last[1] if is_alike else Start(last[1].weights, np.zeros(design.penalty.size))
        found, gap = Continuation(Objective(problem.rows, design), problem.tol, start).run(
            problem.needs_proof
        )
        solutions.append(Solution(*design.model(found.weights), gap))
        last = design, found
    return solutions


def _handed(design: Design, found: Approach) -> Start:
    attack = np.zeros(design.penalty.size)
    for kink, own in design.penalty.each(attack):
        if isinstance(kink, Interval):
            own[:] = found.attack[:, design.columns[kink.features]]
    return Start(design.weights(found.coef, found.intercept), attack, is_near=True)
