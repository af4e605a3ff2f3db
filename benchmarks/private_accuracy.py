"""How much of a non-private fit's gain over a constant the default private solver keeps.

python -m benchmarks.private_accuracy [PART ...], with the parts of CASES
"""

import sys
from functools import partial

import numpy as np
from scipy.optimize import minimize

from steadfit import PrivateClassifier, PrivateRegressor
from tests.internals import fixed
from tests.privacy.curators import fit_task, relative_loss, scores
from tests.tasks import PRIVATE, ROBUST, Task, gaussian_regression, real_table

SEEDS = range(5)
BY_EPSILON = {f"ε={e:g}": {"epsilon": e, "seeds": SEEDS} for e in (0.5, 1, 4, 1000)}
BY_FIRST_SEED = {f"{at}+": {"epsilon": 1, "seeds": range(at, at + 5)} for at in range(100, 140, 5)}

# Tables that were not in the search for the solver's constants.
UNSEEN = {
    "aggression": partial(real_table, "lme4", "VerbAgg", "r2", positive="Y", drop=["resp", "id"]),
    "births": partial(real_table, "openintro", "births14", "weight"),
    "children": partial(real_table, "wooldridge", "fertil2", "children", drop=["ceb"]),
    "doctor-visits": partial(real_table, "COUNT", "rwm5yr", "docvis", drop=["id"]),
    "earnings": partial(real_table, "wooldridge", "census2000", "lweekinc", drop=["puma"]),
    "food-budget": partial(real_table, "Ecdat", "BudgetUK", "wfood", drop=["wother"]),
    "hospital-deaths": partial(real_table, "COUNT", "medpar", "died", positive=1, drop=["provnum"]),
    "liver": partial(
        real_table, "survival", "nafld1", "status", positive=1, drop=["id", "case.id"]
    ),
    "reoffending": partial(
        real_table, "wooldridge", "recid", "cens", positive=1, drop=["durat", "ldurat"]
    ),
    "tobacco": partial(real_table, "Ecdat", "Tobacco", "stobacco"),
    "tumours": partial(real_table, "survival", "rotterdam", "death", positive=1, drop=["pid"]),
    "votes": partial(real_table, "carData", "Chile", "vote", positive="Y"),
}
# Targets that are mostly 0 or have a long tail. The first four shaped the solver.
SKEWED = {
    "sick-days": partial(real_table, "Ecdat", "VietNamI", "actdays", drop=["commune"]),
    "assets": partial(real_table, "wooldridge", "k401ksubs", "nettfa"),
    "arrests": partial(real_table, "wooldridge", "crime1", "narr86", drop=["nfarr86", "nparr86"]),
    "medical-costs": partial(real_table, "Ecdat", "MedExp", "med"),
    "emergencies": partial(real_table, "AER", "NMES1988", "emergency"),
    "hospital-days": partial(real_table, "Ecdat", "DoctorAUS", "hospdays"),
    "hospital-stays": partial(real_table, "COUNT", "rwm5yr", "hospvis", drop=["id"]),
    "card-spending": partial(
        real_table, "AER", "CreditCard", "expenditure", drop=["card", "share"]
    ),
    "delays": partial(
        real_table, "openintro", "nycflights", "arr_delay", drop=["tailnum", "dest", "flight"]
    ),
    "incomes": partial(real_table, "stevedata", "gss_wages", "realrinc", drop=["occ10"]),
    "murders": partial(
        real_table,
        "wooldridge",
        "countymurders",
        "murders",
        drop=["murdrate", "countyid", "statefips", "countyfips"],
    ),
}
STRAIGHT = {name: PRIVATE[name] for name in ("lognormal", "dense", "default")}
LONG_TAILED = {name: (ROBUST | PRIVATE)[name] for name in ("concrete", "college", "nmes", "spam")}
WIDE = {name: PRIVATE[name] for name in ("ames", "caravan")} | {
    "attrition": partial(real_table, "modeldata", "attrition", "Attrition", positive="Yes"),
    "cells": partial(real_table, "modeldata", "cells", "class", positive="PS", drop=["case"]),
}


def loss_with_curves(task: Task, seeds=SEEDS) -> float:
    def one(seed: int) -> float:
        public = {"bounds": task.bounds, "delta": 1e-6, "curves": True, "random_state": seed}
        if task.binary:
            model = PrivateClassifier(classes=[0, 1], **public).fit(task.X, task.y.astype(int))
            return task.relative_loss(model.decision_function(task.X_test))
        model = PrivateRegressor(target_bounds=task.target_bounds, **public).fit(task.X, task.y)
        return task.relative_loss(model.predict(task.X_test))

    return float(np.median([one(seed) for seed in seeds]))


def losses(tasks, measures: dict) -> None:
    print(f"{'Relative loss':20}", *(f"{title:>11}" for title in measures))
    rows = []
    for name, load in tasks.items():
        task = load()
        rows.append([measure(task) for measure in measures.values()])
        print(f"{name:20}", *(f"{loss:11.3f}" for loss in rows[-1]), flush=True)
    print(f"{'mean':20}", *(f"{loss:11.3f}" for loss in np.mean(rows, axis=0)))


def curves(tasks, seeds=SEEDS) -> None:
    lines, bent = (partial(loss, seeds=seeds) for loss in (relative_loss, loss_with_curves))
    losses(tasks, {"non-private": Task.non_private_loss, "lines": lines, "curves": bent})


def gain_kept(tasks, runs: dict[str, dict]) -> None:
    """One column for each run, which holds the arguments of `relative_loss`."""
    print(f"{'Gain kept':20}", *(f"{title:>6}" for title in runs))
    gains = []
    for name, load in tasks.items():
        task = load()
        losses = np.array([relative_loss(task, **run) for run in runs.values()])
        gains.append(np.minimum(1, (1 - losses) / (1 - task.non_private_loss())))
        print(f"{name:20}", *(f"{gain:6.3f}" for gain in gains[-1]), flush=True)
    for summary in (np.median, np.mean, np.min):
        print(f"{summary.__name__:20}", *(f"{gain:6.3f}" for gain in summary(gains, axis=0)))


def growth() -> None:
    for n_columns in (100, 1000, 10_000, 100_000):
        loss = relative_loss(gaussian_regression(n_columns, 10), seeds=SEEDS)
        print(f"Relative loss with 10 useful columns of {n_columns:,}: {loss:.3f}", flush=True)


def skew() -> None:
    task = real_table("Ecdat", "MedExp", "med")
    means = [scores(fit_task(task, seed=seed), task.X).mean() for seed in range(40)]
    for count in (len(SEEDS), len(means)):
        ratio = np.median(means[:count]) / task.y.mean()
        print(f"Mean predicted medical cost over the true mean, {count} seeds: {ratio:.2f}")


def robust(n_rows: int = 20_000, n_columns: int = 20) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * n_rows, n_columns))
    y = X @ rng.normal(size=n_columns) / np.sqrt(n_columns) + 0.5 * rng.normal(size=len(X))
    task = Task.of(X, y, binary=False, n_train=n_rows)

    def risk(weights, threat, X, y):
        errors = np.abs(y - X @ weights[1:] - weights[0])
        return np.mean((errors + threat.ball().max_shift(weights[1:])) ** 2)

    for order, radius in ((np.inf, 0.05), (np.inf, 0.2), (2, 0.2), (2, 0.8)):
        threat = fixed(np.full(n_columns, radius), order)
        best = minimize(risk, np.full(n_columns + 1, 0.01), (threat, task.X, task.y)).x
        fits = [fit_task(task, seed=seed, threat=threat) for seed in SEEDS]
        models = [best, *(np.r_[fit.intercept, fit.coef[0]] for fit in fits)]
        least, *ours = (risk(weights, threat, task.X_test, task.y_test) for weights in models)
        name = f"{threat.norm.name} radius {radius}"
        print(f"Worst-case risk over the non-private one, {name}: {np.median(ours) / least:.3f}")


CASES = {
    "tables": partial(gain_kept, PRIVATE, BY_EPSILON),
    "seeds": partial(gain_kept, PRIVATE, BY_FIRST_SEED),
    "unseen": partial(gain_kept, UNSEEN, BY_EPSILON),
    "curves": partial(curves, PRIVATE),
    "unseen-curves": partial(curves, UNSEEN),
    "straight": partial(curves, STRAIGHT, range(40)),
    "straight-seeds": partial(curves, {"lognormal": PRIVATE["lognormal"]}, range(200)),
    "budget": partial(
        losses,
        LONG_TAILED | UNSEEN,
        {f"ε={e}": partial(relative_loss, epsilon=e) for e in (1, 2, 4, 8, 16)},
    ),
    "climb": partial(
        losses,
        SKEWED,
        {f"ε={e}": partial(relative_loss, epsilon=e) for e in (1, 4, 16, 100, 1000)}
        | {"non-private": Task.non_private_loss},
    ),
    "wide": partial(
        losses,
        WIDE,
        {name: partial(relative_loss, solver=name, seeds=range(15)) for name in ("auto", "dense")},
    ),
    "growth": growth,
    "skew": skew,
    "robust": robust,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
