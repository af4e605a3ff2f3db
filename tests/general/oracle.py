"""Random mixes of threats, and their training objective written out for CVXPY."""

from dataclasses import dataclass, field
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.special import xlogy

from steadfit import RobustClassifier, RobustRegressor

FAMILIES = ["gaussian", 2, 3, "poisson", "gamma", 1.5]  # a whole number counts classes
# The share and the floor by which a cell may fall, and those by which it may rise.
WORDS = {
    0: (0, 0, 0, 0),
    0.2: (0, 0.2, 0, 0.2),
    "10%": (0.1, 0, 0.1, 0),
    "5%+0.1": (0.05, 0.1, 0.05, 0.1),
    "up 20%": (0, 0, 0.2, 0),
    "up 0.3": (0, 0, 0, 0.3),
    "down 15%": (0.15, 0, 0, 0),
    "down 0.5": (0, 0.5, 0, 0),
    "any": (0, np.inf, 0, np.inf),
}


@dataclass
class Case:
    X: pd.DataFrame
    y: np.ndarray
    family: object
    radius: dict
    weight: np.ndarray
    exposure: np.ndarray | None = None
    bounds: dict = field(default_factory=dict)
    curves: list = field(default_factory=list)
    at_most: int | None = None
    alpha: float = 0.0
    fit_intercept: bool = True
    quantile: float | None = None
    monotonic_cst: dict | None = None
    aim: int = 0  # 1 if the attacker wants the one score higher, and -1 if lower

    @property
    def n_classes(self):
        return self.family if isinstance(self.family, int) else 0

    def estimator(self):
        names = "radius", "at_most", "alpha", "fit_intercept", "monotonic_cst"
        options = {name: getattr(self, name) for name in names}
        options |= {"bounds": self.bounds or None, "curves": self.curves or False}
        if self.aim:
            options["toward"] = ((0, 1) if self.n_classes else ("lower", "higher"))[self.aim > 0]
        if self.n_classes:
            return RobustClassifier(**options)
        return RobustRegressor(family=self.family, quantile=self.quantile, **options)

    def fit(self):
        more = {} if self.exposure is None else {"exposure": self.exposure}
        return self.estimator().fit(self.X, self.y, sample_weight=self.weight, **more)


def random_case(seed, n_rows=90):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)) + rng.normal(size=4), columns=list("abcd"))
    score = X.to_numpy() @ rng.normal(0, 0.6, 4) + np.sin(2 * X.a.to_numpy())
    radius = {name: list(WORDS)[rng.integers(len(WORDS))] for name in "abc"} | {"d": "10%"}
    for name in "gh":
        codes = rng.permutation(n_rows) % 3
        X[name], score = np.array(list("xyz"))[codes], score + rng.normal(0, 0.5, 3)[codes]
        radius[name] = "any" if rng.random() < 0.4 else 0
    score = (score - score.mean()) / score.std()
    weight = rng.uniform(0.5, 3, n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    case = Case(X, score + rng.normal(0, 0.5, n_rows), family, radius, weight)
    if case.n_classes:
        case.y = (score + rng.logistic(0, 0.7, n_rows)).argsort().argsort() * family // n_rows
    elif family != "gaussian":
        case.exposure = rng.uniform(0.5, 2, n_rows)
        mean = case.exposure * np.exp(0.7 * score)
        counts, costs = rng.poisson(2 * mean), rng.gamma(3, mean)
        case.y = {"poisson": counts, "gamma": costs, 1.5: costs * (counts > 0)}[family]
    for name in "abcd":
        if radius[name] == "any" or rng.random() < 0.25:
            case.bounds[name] = tuple(np.quantile(X[name], [0.03, 0.97]))
    if rng.random() < 0.4:
        case.curves = ["a", "b"]
        X.loc[rng.random(n_rows) < 0.1, "b"] = np.nan
    case.at_most = [None, 1, 2][rng.integers(3)]
    case.alpha = [0.0, 0.0, 0.01][rng.integers(3)]
    case.fit_intercept = bool(rng.random() < 0.85)
    return case


def shaped_case(seed, n_rows=90):
    """With a quantile, or with directions for a line and for a column that may bend, or both."""
    rng = np.random.default_rng([seed, 1])
    case = random_case(6 * seed + [0, 1, 0, 3][seed % 4], n_rows)
    if case.family == "gaussian":
        case.quantile = rng.choice([0.1, 0.5, 0.9])
    if seed % 4:
        case.monotonic_cst = {name: int(rng.choice([-1, 1])) for name in "abd"}
    return case


class Objective:
    """It takes its knots from the fitted `model`, and nothing else."""

    def __init__(self, case, model):
        self.power = {"poisson": 1, "gamma": 2}.get(case.family, case.family)
        # A total's deviance is its rate's times exposure^(2 − power); the rate's gets the exposure.
        weight = case.weight * (1 if case.exposure is None else case.exposure ** (self.power - 1))
        self.case, self.share = case, weight / weight.sum()
        self.n_scores = case.n_classes if case.n_classes > 2 else 1
        self.constraints, self.ends, self.terms, self.ridge = [], [], [], 0
        self.intercept = cp.Variable(self.n_scores)
        self.fitted = [(self.intercept, np.atleast_1d(model.intercept_))]
        coef, names = np.atleast_2d(model.coef_), list(model.coef_names_)
        for name in case.X:
            own = coef[:, [at for at, each in enumerate(names) if each.startswith(name)]]
            if name in case.curves:
                self.terms.append(self._curve(name, model))
            else:
                self.terms.append((self._levels if name in "gh" else self._line)(name, own))
        self.value = self.share @ self._losses() + self.ridge / 2

    def at_the_fit(self):
        for variable, value in self.fitted:
            variable.value = value
        return self._evaluate()

    def _evaluate(self):
        for end, score in self.ends:
            end.value = score.value
        return self.value.value

    def optimum(self):
        """The objective at CVXPY's weights. The value that it reports may be a little too low."""
        held = [] if self.case.fit_intercept else [self.intercept == 0]
        problem = cp.Problem(cp.Minimize(self.value), held + self.constraints)
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9)
        self.intercept.value = self.intercept.value * self.case.fit_intercept
        return self._evaluate()

    def _variable(self, value):
        self.fitted.append((cp.Variable(value.shape), value))
        return self.fitted[-1][0]

    def _hold(self, name, slopes):
        if direction := (self.case.monotonic_cst or {}).get(name):
            self.constraints.append(direction * slopes >= 0)
            assert (direction * self.fitted[-1][1] >= 0).all()

    def _deviations(self, columns, share=None):
        share = self.share if share is None else share
        return np.sqrt(share @ (columns - share @ columns / share.sum()) ** 2)

    def _cells(self, name):
        """As the model sees them, then the lowest and the highest that an attack can make them."""
        limits = self.case.bounds.get(name, (-np.inf, np.inf))
        x, sizes = np.clip(self.case.X[name].to_numpy(), *limits), WORDS[self.case.radius[name]]
        ends = x - sizes[0] * abs(x) - sizes[1], x + sizes[2] * abs(x) + sizes[3]
        if self.case.radius[name] == "any":
            ends = np.full(len(x), limits[0]), np.full(len(x), limits[1])
        return x, *np.clip(ends, *limits)

    def _line(self, name, coef):
        w, (x, low, high) = self._variable(coef), self._cells(name)
        self._hold(name, w)
        self.ridge += self.case.alpha * self._deviations(x) ** 2 * cp.sum_squares(w)

        def term(direction):
            v = (direction @ w)[0]
            return x * v, cp.maximum(low * v, high * v)

        return term

    def _levels(self, name, coef):
        w, own = self._variable(coef), pd.get_dummies(self.case.X[name]).to_numpy(float)
        self.ridge += self.case.alpha * cp.sum_squares(w @ np.diag(self._deviations(own)))

        def term(direction):
            v = direction @ w
            return own @ v, cp.max(v) * np.ones(len(own)) if self.case.radius[name] else own @ v

        return term

    def _curve(self, name, model):
        """Each ramp is attacked by itself, which is exact where the curve is monotone."""
        case, cells = self.case, self._cells(name)
        knots, values = model.curves_[name]
        empty, values = np.isnan(cells[0]), np.atleast_2d(values)
        own, low, high = (
            np.nan_to_num(np.clip((x[:, None] - knots[:-1]) / np.diff(knots), 0, 1)) for x in cells
        )
        scale = self._deviations(own, self.share * ~empty)
        # The curve averages 0 over the rows, or is 0 at 0 if there is no intercept.
        centre = (self.share @ own) / (self.share @ ~empty)
        if not case.fit_intercept:
            centre = np.clip(-knots[:-1] / np.diff(knots), 0, 1)
        w = self._variable(np.diff(values))
        self._hold(name, w)
        gap = self._variable(empty_weights(model, case, name)[:, None])

        per_row = self._curvature() / len(case.y)
        line, sized = scale * np.diff(knots), w @ np.diag(scale)
        line /= np.linalg.norm(line)
        bends = sized @ (np.eye(len(line)) - np.outer(line, line))
        self.ridge += 50 * per_row * (cp.sum_squares(bends) + 0.02 * cp.sum_squares(sized @ line))
        self.ridge += case.alpha * cp.sum_squares(sized)
        variance = self._deviations(empty * 1.0) ** 2
        self.ridge += ((50 * per_row + case.alpha) * variance + per_row) * cp.sum_squares(gap)

        def term(direction):
            v, missing = direction @ w, (direction @ gap)[0]
            clean = (own - centre) * ~empty[:, None] @ v + empty * missing
            spread = (high - low) / 2 @ cp.abs(v)
            if case.radius[name] == "any":  # any cell may be a number or a gap: both are charged
                return clean, ((low + high) / 2 - centre) @ v + spread + cp.pos(missing)
            return clean, clean + ((low + high) / 2 - own) @ v + spread

        return term

    def _curvature(self):
        """The loss's mean second derivative at the best constant."""
        case = self.case
        if q := case.quantile:  # it has none, so its slopes and its mean stand in
            best = np.quantile(case.y, q, weights=self.share, method="inverted_cdf")
            errors = case.y - best * case.fit_intercept
            slopes = q * (errors > 0) - (1 - q) * (errors < 0)
            return self.share @ slopes**2 / (2 * self.share @ (slopes * errors))
        if case.n_classes or case.family == "gaussian":
            return 1 if case.n_classes else 2
        power = self.power
        rising, falling = case.exposure ** (2 - power), case.y * case.exposure ** (1 - power)
        mean = (self.share @ falling) / (self.share @ rising) if case.fit_intercept else 1
        rising, falling = rising * mean ** (2 - power), falling * mean ** (1 - power)
        return 2 * self.share @ ((2 - power) * rising + (power - 1) * falling)

    def _highest(self, direction):
        """The most that an attack can make of the scores' sum in these proportions."""
        clean, worst = zip(*(term(direction) for term in self.terms), strict=True)
        base = direction @ self.intercept
        if direction[0] * self.case.aim < 0:
            return base + sum(clean)
        if not self.case.at_most:
            return base + sum(worst)
        rises = cp.vstack([top - own for top, own in zip(worst, clean, strict=True)])
        return base + sum(clean) + self._largest(rises)

    def _largest(self, rises):
        """No rise is negative, so the worst attack uses all of its budget."""
        picks = np.array(list(combinations(range(rises.shape[0]), self.case.at_most)))
        return cp.max(np.eye(rises.shape[0])[picks].sum(axis=1) @ rises, axis=0)

    def _losses(self):
        case, y = self.case, self.case.y
        if case.n_classes > 2:
            picks, losses = np.eye(case.n_classes), 0
            for label, own in enumerate(picks):
                leads = [self._highest(rival - own) for rival in np.delete(picks, label, axis=0)]
                each = cp.log_sum_exp(cp.vstack([np.zeros(len(y)), *leads]), axis=0)
                losses += cp.multiply(y == label, each)
            return losses
        up, down = self._highest(np.ones(1)), self._highest(-np.ones(1))
        if case.n_classes:
            return cp.logistic(cp.multiply(y == 0, up) + cp.multiply(y == 1, down))
        if q := case.quantile:
            return cp.maximum((1 - q) * (up - y), q * (down + y))
        if case.family == "gaussian":
            return cp.square(cp.pos(cp.maximum(up - y, down + y)))
        # The loss is convex, so a wider interval than the row's own can only cost more.
        high, low = cp.Variable(len(y)), cp.Variable(len(y))
        self.constraints += [high >= up, -low >= down]
        self.ends = [(high, up), (low, -down)]
        return cp.maximum(*(self._deviance(end + np.log(case.exposure)) for end in (high, low)))

    def _deviance(self, score):
        y, family = self.case.y, self.case.family
        if family == "poisson":
            return 2 * (cp.exp(score) - cp.multiply(y, score) + xlogy(y, y) - y)
        if family == "gamma":
            return 2 * (score + cp.exp(np.log(y) - score) - np.log(y) - 1)
        a, b = 2 - family, family - 1
        return 2 * (cp.exp(a * score) / a + cp.multiply(y / b, cp.exp(-b * score)) - y**a / (a * b))


def empty_weights(model, case, name):
    """What a gap adds to each score, by a row with a gap and the same row at the second knot."""
    knots, values = model.curves_[name]
    rows = case.X.iloc[[0, 0]].assign(**{name: [np.nan, knots[1]]})
    if case.n_classes:
        scores = model.decision_function(rows)
    elif case.exposure is None:
        scores = model.predict(rows)
    else:
        scores = np.log(model.predict(rows, exposure=np.ones(2)))
    return (scores[0] - scores[1] + np.atleast_2d(values)[:, 1]) * case.X[name].isna().any()
