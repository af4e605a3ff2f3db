"""A fit that is not private, on a table's file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

import steadfit
from steadfit._api.fit_options import FitOptions, Keep
from steadfit._api.roles import Roles, find_column
from steadfit._api.scoring import Comparison, compare
from steadfit._api.tables import find_target, kinds_of, placed
from steadfit._data.schema import Schema, stated_codes, stated_years
from steadfit._data.times import NO_TIME
from steadfit._estimators.internal import fit_rows, read_rows
from steadfit._fitting.stretches import Clock
from steadfit._fitting.training import Training
from steadfit._io import Request, TableStream, open_table
from steadfit._names import locate, spread
from steadfit._notes import collecting, note
from steadfit.exceptions import InputError

REGRESSORS = {
    "robust": "RobustRegressor",
    "two-stage": "TwoStageRegressor",
    "early-stopped": "EarlyStoppedRegressor",
}


def fit_robust(options: FitOptions, keep: Keep, backtest: bool = False) -> Comparison:
    """Fit on all rows, and score the estimator beside a plain one."""
    schema = Schema.read(options.schema) if options.schema else None
    _check_roles(options)
    request = _request(options, schema)
    batches = open_table(options.data, request)
    target = find_target(options.target, "--target", batches.names, options.drop)
    for name in options.drop:
        find_column(name, "--drop", batches.names)
    named = options.roles(target).named.items()  # in the table's own spelling from here on
    roles = Roles(**{role: find_column(name, f"--{role}", batches.names) for role, name in named})
    task = options.task or ("regression" if "family" in options.parameters else None)
    task = task or _task_of(options.data, request, batches, target)
    estimator = options.estimator(_kind(task, options.method or "robust"), radius="auto")
    estimator.schema = schema and _amended(schema, options, batches.names)
    with placed(batches, roles, options.scheduler) as pieces:
        training = replace(
            _with_whole_classes(read_rows(estimator, pieces)), exposure=roles.exposure
        )
        training = _remembering(training, request)
        clock = Clock.given(pieces.first(), roles.time)
        if clock and (undated := training.rows.n_rows - clock.period(training.rows).n_rows):
            if undated == training.rows.n_rows:
                raise InputError(NO_TIME)
            note("The holdout and the backtest leave out ", undated, " row(s) that have no time.")
        keep(fit_rows(estimator, training))
        return compare(estimator, training, options.holdout, options.seed or 0, clock, backtest)


def _request(options: FitOptions, schema: Schema | None) -> Request:
    drop, hints = list(options.drop), options.roles(options.target).hints("label")
    if schema is None:
        return Request(options.reading, keep_padding=True, drop=drop, hints=hints)
    if schema.unit and locate([schema.unit], [options.group or ""]) == [None]:
        drop.append(schema.unit)
    stated = {name: facts for name, facts in schema.columns.items() if facts.has_kind}
    hints |= kinds_of([facts.column(name) for name, facts in stated.items()])
    codes, years = stated_codes(schema, list(schema.columns)), stated_years(schema)
    return Request(
        options.reading, keep_padding=True, drop=drop, hints=hints, codes=codes, years=years
    )


def _remembering(training: Training, request: Request) -> Training:
    """With the codes by which the reader has emptied cells, for the model to do the same."""
    names = [column.name for column, _ in training.encoding.spans()]
    codes = request.codes_of([*names, *filter(None, [training.target, training.exposure])])
    return replace(training, encoding=replace(training.encoding, missing_codes=codes))


def _check_roles(options: FitOptions) -> None:
    for role, name in options.roles(options.target).named.items():
        if role != "target" and locate([name], [options.target, *options.drop]) != [None]:
            raise InputError(f"--{role} {name!r} is the target, or dropped. Name another column.")


def _task_of(data: str, request: Request, batches: TableStream, target: str) -> str:
    """Classification for text, and for numbers that take at most two whole values."""
    if pa.types.is_string(batches.first[target].type):
        return "classification"
    seen: set[float] = set()
    with collecting():  # the fit will say it
        for batch in _target_batches(data, request, batches, target):
            seen.update(batch[target].drop_null().unique()[:3].to_pylist())
            if len(seen) > 2 or not all(value == round(value) for value in seen):
                return "regression"
    return "classification" if seen else "regression"


def _target_batches(
    data: str, request: Request, batches: TableStream, target: str
) -> Iterator[pa.Table]:
    """The first batch and, if that leaves a doubt, the target alone from the whole table."""
    yield batches.first
    if batches.parts:
        others = [name for name in batches.names if name != target]
        yield from open_table(data, replace(request, drop=others))


def _with_whole_classes(training: Training) -> Training:
    classes = training.classes
    if classes is not None and classes.dtype.kind == "f":  # so that one prints as 1, not 1.0
        return replace(training, classes=np.array([int(label) for label in classes]))
    return training


def _kind(task: str, method: str) -> Any:
    if task == "regression":
        return getattr(steadfit, REGRESSORS[method])
    if method != "robust":
        raise InputError(f"--method {method} is for regression. Use robust, or --task regression.")
    return steadfit.RobustClassifier


def _amended(schema: Schema, options: FitOptions, names: list[str]) -> Schema:
    """Without the radius of a column that is no input, or of any if --radius overrules them."""
    others = [*options.drop, *options.roles(options.target).named.values()]
    entries = spread(schema.columns, names)
    void = set(locate(others, list(entries)))
    columns = {
        name: structs.replace(facts, radius=None)
        if at in void or "radius" in options.parameters
        else facts
        for at, (name, facts) in enumerate(entries.items())
    }
    return replace(schema, columns=columns)
