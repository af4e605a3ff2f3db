"""How far fits under random mixes of words, limits, curves and families are from CVXPY's optimum.

    python -m benchmarks.general_exactness [NUMBER OF CASES]

A negative excess means that CVXPY's objective is the higher.
"""

import sys
import warnings

import cvxpy as cp
import numpy as np

from tests.general.oracle import Objective, random_case


def compare(seed: int) -> tuple[float, float]:
    """The proved gap, and the relative excess over CVXPY."""
    case = random_case(seed)
    model = case.fit()
    objective = Objective(case, model)
    ours = objective.at_the_fit()
    try:
        return model.duality_gap_, 1 - objective.optimum() / ours
    except cp.SolverError:
        return model.duality_gap_, np.nan


def main() -> None:
    warnings.simplefilter("ignore")
    n_cases = int(sys.argv[1]) if sys.argv[1:] else 60
    gaps, excesses = np.array([compare(seed) for seed in range(n_cases)]).T
    print(f"{n_cases} cases, of which CVXPY failed on {np.isnan(excesses).sum()}")
    print(f"Largest gap {gaps.max():.1e}")
    print(f"Excess from {np.nanmin(excesses):.1e} to {np.nanmax(excesses):.1e}")
    print(f"{np.count_nonzero(excesses > gaps + 1e-12)} above their gap")


if __name__ == "__main__":
    main()
