"""A private fit on a table's file."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from msgspec import structs

from steadfit._api.fit_options import FitOptions, Keep
from steadfit._api.roles import Roles, find_column
from steadfit._api.tables import (
    categories_of,
    find_target,
    kinds_of,
    placed,
    require_columns,
)
from steadfit._api.vetting import vet
from steadfit._data.grammar.codes import combined
from steadfit._data.inputs import expected_years
from steadfit._data.policy import PRIVATE
from steadfit._data.schema import Schema, stated_codes
from steadfit._estimators.internal import check_settings, fit_privately
from steadfit._estimators.private import PrivateClassifier, PrivateRegressor
from steadfit._estimators.private_base import PrivateEstimator, unremarked
from steadfit._fitting.persons import may_name_persons
from steadfit._io import Request, TableStream, open_table
from steadfit._names import locate
from steadfit.exceptions import InputError

NOT_PRIVATE = {
    "weight": "It would let one row count for more than the noise hides.",
    "group": "To protect the rows of one person together, use --unit.",
    "bounds": "State them in the schema.",
    "family": "For counts and costs, use `steadfit glm`.",
    "exposure": "For counts and costs, use `steadfit glm`.",
}


def fit_private(options: FitOptions, keep: Keep) -> PrivateEstimator:
    for flag, reason in NOT_PRIVATE.items():
        if getattr(options, flag, None) or flag in options.parameters:
            raise InputError(f"A private fit takes no --{flag}. {reason}")
    if options.method not in (None, "robust"):
        raise InputError(f"--method {options.method} is not private. Leave out one of the two.")
    schema, target = amended_schema(options)
    estimator = _estimator(options, schema, target)
    fit_on_file(estimator, options, schema, Roles(target), keep)
    return estimator


def fit_on_file(
    estimator: PrivateEstimator, options: FitOptions, schema: Schema, roles: Roles, keep: Keep
) -> None:
    """Either refuse the table or tell nothing of it but what the estimator releases."""
    check_settings(estimator)
    with ExitStack() as stack:
        with unremarked() as notes:
            pieces = stack.enter_context(placed(_open(options, schema), roles, options.scheduler))
        keep(fit_privately(estimator, pieces, partial(vet, pieces, schema, notes)))


def amended_schema(options: FitOptions) -> tuple[Schema, str]:
    """The schema as the options amend it, and its spelling of the target."""
    if options.schema is None:
        raise InputError(
            "A private fit needs public bounds and categories, which must not be read off the "
            "rows. Run `steadfit schema DATA -o schema.toml`, fill it in, and pass it as --schema."
        )
    schema = Schema.read(options.schema)
    names = list(schema.columns)
    target = find_target(options.target, "In the schema, --target", names, options.drop)
    dropped = {names[at] for at in locate(options.drop, names) if at is not None}
    columns = {name: facts for name, facts in schema.columns.items() if name not in dropped}
    if everywhere := options.reading.missing:  # so that the model remembers them
        columns = {
            name: structs.replace(facts, missing_codes=combined(everywhere, facts.missing_codes))
            for name, facts in columns.items()
        }
    return replace(schema, columns=columns, unit=options.unit or schema.unit), target


def _estimator(options: FitOptions, schema: Schema, target: str) -> PrivateEstimator:
    task = "classification" if schema.columns[target].categories else "regression"
    if options.task not in (None, task):
        needed = "categories" if task == "regression" else "a min and a max"
        raise InputError(f"For {options.task}, give {target!r} {needed} in the schema.")
    kind = PrivateRegressor if task == "regression" else PrivateClassifier
    if options.holdout:
        options = replace(options, parameters={**options.parameters, "holdout": options.holdout})
    estimator = options.estimator(kind, schema=schema, random_state=options.seed)
    if options.parameters.get("radius") == 0:  # a stated 0 overrules the schema
        estimator.set_params(radius={})
    return estimator


def _open(options: FitOptions, schema: Schema) -> TableStream:
    columns = [facts.column(name) for name, facts in schema.columns.items()]
    kinds = kinds_of(columns)
    if schema.unit:
        kinds[schema.unit] = "text"
    request = Request(options.reading, kinds, policy=PRIVATE, categories=categories_of(columns))
    request = replace(request, codes=stated_codes(schema, [*kinds]), years=expected_years(columns))
    if not schema.unit:
        request = replace(request, also=partial(may_name_persons, dropped=options.drop))
    batches = open_table(options.data, request)
    for name in options.drop:
        find_column(name, "--drop", batches.names)
    require_columns(batches, list(kinds), options.data)
    return batches
