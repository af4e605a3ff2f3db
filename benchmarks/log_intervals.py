"""How often the report's 95% interval for the RMSE holds, when residuals follow an AR(1)."""

import numpy as np
from scipy.signal import lfilter

from steadfit._report.scores import dependence, mean_interval

RUNS, SETTLING = 1000, 1000


def coverage(lagged: float, n_rows: int) -> np.ndarray:
    """Of the interval for a log, and of that for independent rows."""
    rng, weight, held = np.random.default_rng(0), np.ones(n_rows), []
    for _ in range(RUNS):
        errors = lfilter([1], [1, -lagged], rng.normal(size=n_rows + SETTLING))[SETTLING:]
        squares = errors**2 * (1 - lagged**2)
        worths = 1 / dependence(squares, weight), 1
        ends = [mean_interval(squares.mean(), squares, weight, worth) for worth in worths]
        held.append([low <= 1 <= high for low, high in ends])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    for n_rows in 200, 2000:
        for lagged in 0, 0.5, 0.9, 0.99:
            ours, independent = coverage(lagged, n_rows)
            print(f"{n_rows} rows, correlation {lagged}: {ours:.1%}, independent {independent:.1%}")
