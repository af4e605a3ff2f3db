"""A private fit on a table's file."""

from dataclasses import replace

from steadfit._api.fit_options import FitOptions, Keep
from steadfit._api.private_table import opened, public_schema
from steadfit._api.roles import Roles
from steadfit._api.tables import find_target
from steadfit._data.schema import Schema
from steadfit._estimators.internal import check_settings, fit_privately
from steadfit._estimators.private import PrivateClassifier, PrivateRegressor
from steadfit._estimators.private_base import PrivateEstimator
from steadfit.exceptions import InputError

NOT_PRIVATE = {
    "weight": "It would let one row count for more than the noise hides.",
    "group": "To protect the rows of one person together, use --unit.",
    "time": "Which rows are the latest is private. To keep the column out, use --drop.",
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
    with opened(options, schema, roles) as (pieces, settings, vetting):
        keep(fit_privately(estimator.set_params(**settings), pieces, vetting))


def amended_schema(options: FitOptions) -> tuple[Schema, str]:
    schema = public_schema(options, options.target, options.exposure)
    names = list(schema.columns)
    return schema, find_target(options.target, "In the schema, --target", names, options.drop)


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
