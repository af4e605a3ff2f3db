"""steadfit glm"""

from functools import partial
from typing import Any

import click

from steadfit._cli.fit import fit, fit_options, warn_of_seed
from steadfit._cli.options import command_line, json_option, reading_options
from steadfit._cli.outputs import keep_private_model
from steadfit._cli.terminal import print_json, say, working
from steadfit._estimators.internal import model_of

SHARED = (
    "data",
    "drop",
    "exposure",
    "schema",
    "delta",
    "where",
    "ledger",
    "label",
    "unit",
    "scheduler",
    "output",
    "report",
)


@click.command(params=[option for option in fit.params if option.name in SHARED])
@click.option("--target", required=True, metavar="COL", help="The column to explain.")
@click.option(
    "--family",
    type=click.Choice(["gaussian", "binomial", "poisson", "gamma", "hazard"]),
    default="gaussian",
    help="For amounts (the default), yes or no, counts, positive costs, or times to an event.",
)
@click.option("--epsilon", type=float, required=True, metavar="E", help="The privacy to spend.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="For tests: not for release.")
@json_option
@reading_options
def glm(output: str | None, report: str | None, as_json: bool, **given: Any) -> None:
    """Estimate private coefficients, with standard errors and intervals.

    All that a successful run writes may be released.
    """
    options = fit_options(given, output, report)

    from steadfit._api.fit_glm import fit_glm_on_file
    from steadfit._api.report import write_report
    from steadfit._cli import fields, summary
    from steadfit._report.inference import family_of, joint_tests

    with working("Fitting", private=True):
        estimator = fit_glm_on_file(options, partial(keep_private_model, output))
        model = model_of(estimator)
        if report:
            write_report(report, model, source=estimator, command=command_line())
    if as_json:
        tests = [test._asdict() for test in joint_tests(model)]
        own = {"family": family_of(model), "table": fields.effect_fields(model)}
        print_json(fields.private_fields(model) | own | {"joint_tests": tests})
    else:
        for line in estimator.summary().as_text().split("\n"):
            say(line, wrap=False)
        summary.show_statement(model)
    warn_of_seed(options)
