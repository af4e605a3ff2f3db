"""The paper's claims and its errata, on seeded problems. `pytest -s` prints what is measured."""

import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import minimize_scalar

from steadfit import TwoStageRegressor, theory
from steadfit._solvers.population_risk.covariance import Covariance
from steadfit._solvers.population_risk.early_stopping import stop_early
from steadfit._solvers.population_risk.primal_dual import primal_dual
from steadfit._solvers.population_risk.reduction import minimise
from steadfit._solvers.population_risk.risk import COUPLINGS, Risk
from steadfit._solvers.population_risk.thresholding import levels, soft_threshold
from steadfit._threat.arguments import plain_ball

from .problems import (
    KAPPA,
    NORMS,
    Problem,
    attack_order,
    cvxpy_weights,
    draw_rows,
    norm_argument,
    positive_definite,
    random_problem,
)

ALPHA, BETA = 1.1124, 1.6862
WIDTH = 5
FAST_NORMS = ["linf", "l2", "l1", "matrix"]


def risk_of(problem):
    w0, cov, radius, norm, noise_var, objective = problem
    covariance, threat = Covariance.known(cov, len(w0), "cov"), plain_ball(radius, norm, len(w0))
    return Risk(w0, covariance, threat, noise_var, COUPLINGS[objective])


def least_risk(problem):
    return theory.adversarial_risk(theory.optimal_weights(*problem), *problem)


def stopped_ratio(problem, preconditioner):
    """The risk of the best early stop, over the least of any weights."""
    weights = stop_early(risk_of(problem), preconditioner).weights
    return theory.adversarial_risk(weights, *problem) / least_risk(problem)


def contested(seed, norm, cov=None):
    """A noiseless problem whose radius leaves w0 and 0 about equally bad, so both are beaten."""
    rng = np.random.default_rng(seed)
    cov = positive_definite(rng, WIDTH, decades=3) if cov is None else cov
    w0, norm = rng.normal(size=WIDTH), norm_argument(rng, norm, WIDTH)
    even = np.sqrt(w0 @ cov @ w0 / theory.adversarial_risk(w0, w0, cov, 1, norm))
    return Problem(w0, cov, even * rng.uniform(0.3, 1.5), norm)


def measured(title, values):
    print(f"\n{title}: {np.min(values):.6g} to {np.max(values):.6g}")
    return np.array(values)


def test_risk_matches_monte_carlo():
    """Lemma 2.1, with the attack carried out on each row."""
    errors = []
    for seed, norm in enumerate(NORMS):
        rng = np.random.default_rng(seed)
        w0, cov, radius, norm, *_ = contested(seed, norm)
        w, (X, y) = w0 * rng.random(WIDTH), draw_rows(rng, 200_000, w0, cov, 0.1)
        push = plain_ball(radius, norm, WIDTH).worst_perturbation(w)
        size = (
            np.sqrt(push @ norm @ push)
            if np.ndim(norm)
            else np.linalg.norm(push, attack_order(norm))
        )
        assert size == pytest.approx(radius)
        attacked = np.maximum(((X + push) @ w - y) ** 2, ((X - push) @ w - y) ** 2).mean()
        errors.append(abs(attacked / theory.adversarial_risk(w, w0, cov, radius, norm, 0.1) - 1))
    assert measured("Relative error of Monte Carlo", errors).max() < 0.01


def test_proxy_is_within_alpha_of_the_risk():
    """Lemma 3.1."""
    ratios = []
    for seed in range(80):
        problem = contested(seed, NORMS[seed % len(NORMS)])
        w, proxy = problem.w0 * seed / 79, problem._replace(objective="proxy")
        ratios.append(theory.adversarial_risk(w, *proxy) / theory.adversarial_risk(w, *problem))
    assert measured("Proxy over risk", ratios).min() >= 1 - 1e-12
    assert 1.11 < max(ratios) <= ALPHA


def test_early_stopping_under_euclidean_attacks():
    """Proposition 4.2. The bound holds, but the equality that appendix A.1 observes need not."""
    ratios = measured("GD, l2", [stopped_ratio(contested(s, "l2"), "identity") for s in range(40)])
    assert 1.01 < ratios.max() <= BETA
    assert ratios.min() >= 1 - 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_thresholds_bound_the_middle_range(seed):
    """Propositions 4.1 and 4.2."""
    problem = contested(seed, "l2")
    w0, (low, high) = problem.w0, theory.euclidean_thresholds(problem.w0, problem.cov)
    for radius, end in [(0.99 * low, w0), (1.01 * high, 0 * w0)]:
        outside = problem._replace(radius=radius)
        assert cvxpy_weights(outside) == pytest.approx(end, abs=1e-3)
        assert stopped_ratio(outside, "identity") == pytest.approx(1, 1e-6)
    for radius, end in [(1.05 * low, w0), (0.95 * high, 0 * w0)]:
        inside = problem._replace(radius=radius)
        assert least_risk(inside) < theory.adversarial_risk(end, *inside) * (1 - 1e-6)


def test_early_stopping_is_optimal_on_isotropic_inputs():
    """Proposition 4.3."""
    ratios = [stopped_ratio(contested(s, "l2", np.eye(WIDTH)), "identity") for s in range(20)]
    assert measured("GD, l2, isotropic", ratios) == pytest.approx(1, 1e-6)


def test_plain_descent_fails_under_mahalanobis_attacks():
    """Proposition 4.4: the ratio grows in proportion to m."""
    sizes = 10.0 ** np.arange(1, 6)
    problems = [Problem(np.array([m**-0.5, 1]), np.eye(2), 1.0, np.diag([1 / m, m])) for m in sizes]
    ratios = np.array([stopped_ratio(problem, "identity") for problem in problems])
    assert measured("GD's ratio over m", ratios / sizes).min() > 0.2


def test_adapted_descent_under_mahalanobis_attacks():
    """Proposition 5.1, and that "auto" is its preconditioner."""
    problems = [contested(seed, "matrix") for seed in range(30)]
    ratios = [stopped_ratio(problem, sqrtm(problem.norm).real) for problem in problems]
    assert measured("GD+, Mahalanobis", ratios).max() <= BETA
    assert [stopped_ratio(problem, "auto") for problem in problems[:5]] == pytest.approx(ratios[:5])


def test_adapted_descent_with_any_matrix():
    """Proposition 5.2."""
    shares = []
    for seed in range(24):
        problem = contested(seed, FAST_NORMS[seed % 4])
        M = np.eye(WIDTH) + 0.02 * seed * np.random.default_rng(seed).normal(size=(WIDTH, WIDTH))
        bound = BETA * theory.condition_number(np.linalg.inv(M.T), problem.norm) ** 2
        shares.append(stopped_ratio(problem, M) / bound)
    assert measured("GD+ as a share of its bound", shares).max() <= 1


def test_uniform_shrinkage_under_condition_5_1():
    """Theorem 5.1, with M = Σ^(−½)."""
    shares = []
    for seed in range(24):
        cov = positive_definite(np.random.default_rng(seed), WIDTH, decades=seed / 12)
        problem = contested(seed, NORMS[seed % len(NORMS)], cov)
        ratio = stopped_ratio(problem, "whiten")
        assert stopped_ratio(problem, np.linalg.inv(sqrtm(cov).real)) == pytest.approx(ratio)
        shares.append(ratio * theory.shrinkage_constant(problem.w0, cov, problem.norm) ** 2 / ALPHA)
    assert 0.85 < measured("Shrinkage as a share of its bound", shares).max() <= 1


def test_uniform_shrinkage_of_dense_weights():
    """Corollary 5.1."""
    shares = []
    for seed in range(20):
        problem = contested(
            seed, "linf", positive_definite(np.random.default_rng(seed), WIDTH, 0.3)
        )
        density = np.abs(problem.w0).sum() / np.sqrt(WIDTH) / np.linalg.norm(problem.w0)
        bound = ALPHA * np.linalg.cond(problem.cov) / density**2
        shares.append(stopped_ratio(problem, "whiten") / bound)
    assert measured("Shrinkage of dense weights as a share of its bound", shares).max() <= 1


def test_uniform_shrinkage_fails_without_the_condition():
    """Proposition 5.3. Its d weights take two values, so two merged columns stand for them."""

    def ratio(d):
        radius, counts = d**-0.25 / np.log(d), np.array([d**0.5, d - d**0.5])
        problem = Problem(np.array([1 + radius, radius]), np.diag(counts), radius * counts, "linf")
        return stopped_ratio(problem, "whiten")

    ratios = measured("Shrinkage, d = 1e6 to 1e24", [ratio(10.0**k) for k in (6, 12, 18, 24)])
    assert (np.diff(ratios) > 20).all()


def test_diagonal_descent_on_uncorrelated_columns():
    """Theorem 5.2. Its M aims at the exact optimum here, so the ratio is 1 and not 1.1124."""
    ratios = []
    for seed in range(21):
        cov = np.diag(np.random.default_rng(seed).exponential(size=WIDTH))
        problem = contested(seed, NORMS[seed % 7], cov)
        ratios.append(stopped_ratio(problem, "diagonal"))
        assert stopped_ratio(problem, "auto") <= (BETA if problem.norm == "l2" else 1 + 1e-6)
    assert measured("Diagonal GD+", ratios) == pytest.approx(1, 1e-6)


@pytest.mark.parametrize("norm", FAST_NORMS)
def test_two_stage_excess_risk_vanishes(norm):
    """Theorem 6.1."""
    problem, rng = contested(1, norm)._replace(noise_var=0.25), np.random.default_rng(0)
    problem = problem._replace(radius=problem.radius / 3)
    model, least = TwoStageRegressor(radius=problem.radius, norm=problem.norm), least_risk(problem)

    def excess(n_rows):
        samples = [draw_rows(rng, n_rows, problem.w0, problem.cov, 0.25) for _ in range(5)]
        risks = [theory.adversarial_risk(model.fit(X, y).coef_, *problem) for X, y in samples]
        return np.mean(risks) / least - 1

    few, some, many = measured(
        "Excess risk, n = 50 to 20,000", [excess(n) for n in (50, 1000, 20_000)]
    )
    assert few > 4 * some > 16 * many > 0
    assert many < 1e-3


def test_square_root_lasso_helps_when_the_weights_are_sparse():
    """Proposition 6.1, with 5 useful columns of 300 and 150 rows."""
    w0 = np.append(np.ones(5), np.zeros(295))
    problem = Problem(w0, np.eye(300), 0.05, "linf", 0.25)
    X, y = draw_rows(np.random.default_rng(0), 150, w0, problem.cov, 0.25)
    stages = ["auto", "sqrt_lasso", "ridge", "ols"]
    models = [TwoStageRegressor(radius=0.05, first_stage=stage).fit(X, y) for stage in stages]
    risks = np.array([theory.adversarial_risk(model.coef_, *problem) for model in models])
    auto, lasso, ridge, ols = ratios = risks / least_risk(problem)
    print("\nRisk over the least:", dict(zip(stages, ratios.round(2).tolist(), strict=True)))
    assert auto < 1.1
    assert lasso < min(ridge, ols) / 2


@pytest.mark.parametrize("objective", ["proxy", "exact"])
def test_algorithm_2_reaches_the_optimum(objective):
    gaps = []
    problems = [random_problem(s + s // 4, norm, 6) for s, norm in enumerate(FAST_NORMS * 3)]
    for given in [*problems, Problem(np.array([1.0, -2]), np.diag([1, 0.5]), 0.5, 3.0, 0.3)]:
        problem = given._replace(objective=objective)
        risk = risk_of(problem)
        gaps.append(risk(minimise(risk, primal_dual)) / risk(cvxpy_weights(problem)) - 1)
    assert measured("Algorithm 2 above CVXPY", gaps).max() < 1e-5


def test_algorithm_3_reaches_the_optimum():
    """Proposition 6.3: the family of soft thresholds holds the optimum, and the grid is near it."""
    on_grid = []
    for seed in range(12):
        cov = np.diag(np.random.default_rng(seed).exponential(size=WIDTH))
        problem = contested(seed, "linf", cov)._replace(objective="proxy")
        risk = risk_of(problem)
        least, grid = risk(cvxpy_weights(problem)), levels(risk)

        def ratio(level, risk=risk, least=least):
            return risk(soft_threshold(risk, level)) / least

        on_grid.append(min(map(ratio, grid)))
        refined = minimize_scalar(ratio, bounds=(0, grid[-1]), options={"xatol": 1e-10}).fun
        assert min(refined, on_grid[-1]) == pytest.approx(1, 1e-5)
    assert measured("Algorithm 3's grid over CVXPY", on_grid).max() < 1.001


def test_erratum_the_range_of_algorithm_3():
    """With Σ = 0.01, w0 = 1 and r = 0.5 the optimum is 0, but t ≤ c = 0.01 leaves w ≥ 0.5."""
    problem = Problem(np.ones(1), np.array([[0.01]]), 0.5, "linf", objective="proxy")
    assert cvxpy_weights(problem) == pytest.approx([0], abs=1e-6)
    assert soft_threshold(risk_of(problem), 0.01) == pytest.approx([0.5])
    assert soft_threshold(risk_of(problem), 0.01 / 0.5) == pytest.approx([0])


@pytest.mark.parametrize("norm", ["linf", "l2", "l1", 3.0])
def test_erratum_when_zero_is_optimal(norm):
    w0, cov, *_ = contested(0, norm)
    edge = np.linalg.norm(cov @ w0, attack_order(norm)) / KAPPA / np.sqrt(w0 @ cov @ w0 + 0.5)
    above, below = (Problem(w0, cov, factor * edge, norm, 0.5) for factor in (1.01, 0.99))
    assert cvxpy_weights(above) == pytest.approx(0 * w0, abs=1e-4)
    assert not theory.optimal_weights(*above).any()
    assert least_risk(below) < theory.adversarial_risk(0 * w0, *below)


def test_erratum_the_excess_risk_is_first_order_in_the_error_of_stage_1():
    problem = Problem(np.array([1.0, 0.0]), np.eye(2), 0.5, "l2", objective="proxy")

    def excess(error):
        weights = theory.optimal_weights(*problem._replace(w0=np.array([1.0, error])))
        return theory.adversarial_risk(weights, *problem) - least_risk(problem)

    assert [excess(error) / error for error in (1e-2, 1e-3, 1e-4)] == pytest.approx([1, 1, 1], 0.02)
