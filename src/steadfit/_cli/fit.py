"""steadfit fit"""

import logging
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steadfit._cli.options import (
    FILE,
    command_line,
    decision_options,
    exposure_option,
    json_option,
    output_option,
    reading_options,
    report_option,
    threat_options,
    weight_option,
    worded_option,
)
from steadfit._cli.outputs import check_output, keep_model, keep_private_model
from steadfit._cli.terminal import note, print_json, say, working
from steadfit._estimators.internal import model_of
from steadfit.exceptions import InputError

if TYPE_CHECKING:
    from steadfit._api.fit_options import FitOptions

TABLES = (".csv", ".tsv", ".xls", ".xlsb", ".xlsm", ".ods")


@click.command()
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="By default, told from the target.",
)
@threat_options
@click.option("--curves", is_flag=True, help="Let every numeric column bend.")
@click.option("--curve", multiple=True, metavar="COL", help="Let this column bend (repeat it).")
@click.option("--pairs", is_flag=True, help="Choose pairs of columns that interact.")
@click.option(
    "--pair", nargs=2, multiple=True, metavar="A B", help="Let these two interact (repeat it)."
)
@click.option(
    "--increasing",
    multiple=True,
    metavar="COL",
    help="The prediction never falls as COL rises (repeat it).",
)
@click.option(
    "--decreasing",
    multiple=True,
    metavar="COL",
    help="The prediction never rises as COL rises (repeat it).",
)
@worded_option(
    "--family", "F", "gaussian, poisson (counts), gamma (costs), or a Tweedie power such as 1.5."
)
@click.option(
    "--quantile",
    type=float,
    metavar="Q",
    help="Predict this quantile, such as 0.9, and not the mean.",
)
@exposure_option
@weight_option
@decision_options
@worded_option("--alpha", "A", 'The weight of a ridge penalty, or "auto" to pick it.')
@click.option(
    "--method",
    type=click.Choice(["robust", "two-stage", "early-stopped"]),
    help="The estimator for a regression that is not private. By default, robust.",
)
@click.option("--drop", multiple=True, metavar="COL", help="Leave this column out (repeat it).")
@click.option("--schema", type=FILE, help="Bounds, categories and radii, in TOML.")
@click.option("--epsilon", type=float, metavar="E", help="Make the fit private; needs --schema.")
@click.option("--delta", type=float, metavar="D", help="By default min(1e-6, 1 / (10 units)).")
@click.option("--ledger", type=FILE, help="Debit a private fit to this budget first.")
@click.option("--label", metavar="NAME", help="What the ledger calls this release.")
@click.option(
    "--where",
    multiple=True,
    metavar="COL=VALUE",
    help="Keep a private release to these rows, as in sex=F or age=65: (repeat it).",
)
@click.option("--unit", metavar="COL", help="Protect all rows that agree in COL as one person.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="FRACTION",
    help="Estimate the printed scores on this share of the rows (0.2). The model uses all rows, "
    "but a private one leaves these out (by default none), and its scores may be released.",
)
@click.option("--group", metavar="COL", help="Hold out rows that agree in COL together.")
@click.option(
    "--time", metavar="COL", help="When each row was taken: no input, and the latest are held out."
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    help="Seeds the held-out rows, or the noise of a private fit, which is then not for release.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Fit on the workers of this Dask scheduler.")
@output_option("MODEL", "Save the model here.")
@report_option
@json_option
@reading_options
def fit(output: str | None, report: str | None, as_json: bool, **given: Any) -> None:
    """Fit a model on a table.

    DATA is a CSV, TSV, Excel or Parquet file, a folder of Parquet files, or - for standard
    input. Without --radius, the radius is chosen as a regulariser that needs no tuning.
    """
    for name in ("delta", "ledger", "label", "where", "unit"):
        if given[name] not in (None, ()) and given["epsilon"] is None:
            raise InputError(f"--{name} is for private fits. Add --epsilon, or leave it out.")
    if (named := given.pop("curve")) and given["curves"]:
        raise InputError("Give --curves for all numeric columns, or --curve for some, not both.")
    given["curves"] = list(named) or given["curves"] or None
    if (joined := given.pop("pair")) and given["pairs"]:
        raise InputError("Give --pairs to have them chosen, or --pair to state them, not both.")
    given["pairs"] = list(joined) or given["pairs"] or None
    rising, falling = given.pop("increasing"), given.pop("decreasing")
    if both := [name for name in rising if name in falling]:
        raise InputError(f"{both[0]!r} is both --increasing and --decreasing. Keep one.")
    given["monotonic_cst"] = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1) or None
    given |= given.pop("stated") | given.pop("decision")
    run = _robust if given["epsilon"] is None else _private
    run(fit_options(given, output, report), output, report, as_json)


def fit_options(given: dict[str, Any], output: str | None, report: str | None) -> "FitOptions":
    """Check the outputs, and sort the options: any that `FitOptions` lacks is the estimator's."""
    from steadfit._api.fit_options import FitOptions
    from steadfit._fitting.parameters import check_number

    if "-" in (output, report):
        raise InputError("The summary goes to standard output, so -o and --report need file names.")
    check_number("--holdout", given.get("holdout") or 0)
    inputs = given["data"], given["schema"], given["ledger"]
    for path in map(Path, filter(None, [output, report])):
        if path.suffix.lower() in TABLES and path.is_file():  # a pipe may be bringing it
            raise InputError(f"Writing {str(path)!r} would overwrite a table. Choose another name.")
    check_output(output, *inputs)
    check_output(report, output, *inputs)
    if given["scheduler"]:  # on Ctrl-C, Dask's client logs a traceback for each task that it drops
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    parameters = {name: value for name, value in given.items() if value is not None}
    own = {f.name: parameters.pop(f.name) for f in fields(FitOptions) if f.name in parameters}
    return FitOptions(**own, parameters=parameters)


def _robust(options: "FitOptions", output: str | None, report: str | None, as_json: bool) -> None:
    from steadfit._api.fit_robust import fit_robust
    from steadfit._api.report import CHOSEN_RADIUS, write_report
    from steadfit._cli import summary
    from steadfit._cli.fields import robust_fields

    with working("Fitting") as notes:
        found = fit_robust(options, partial(keep_model, output), backtest=bool(report))
        remarks = [CHOSEN_RADIUS.format("--radius")] if found.radius_was_chosen else []
        if report:
            write_report(
                report,
                model_of(found.estimator),
                source=found.estimator,
                command=command_line(),
                evidence=found.evidence,
                duality_gap=found.duality_gap,
                notes=remarks,
                table_notes=notes(),
            )
    if as_json:
        print_json(robust_fields(found))
    else:
        summary.show_robust(found)
        for remark in remarks:
            note(remark)
    if not output:
        say("Not saved: add -o MODEL.", stderr=True)


def _private(options: "FitOptions", output: str | None, report: str | None, as_json: bool) -> None:
    """Both streams get released values only."""
    from steadfit._api.fit_private import fit_private
    from steadfit._api.report import write_report
    from steadfit._cli import summary
    from steadfit._cli.fields import private_fields

    with working("Fitting", private=True):
        estimator = fit_private(options, partial(keep_private_model, output))
        model = model_of(estimator)
        if report:
            write_report(report, model, source=estimator, command=command_line())
    if as_json:
        print_json(private_fields(model))
    else:
        summary.show_private(model)
    warn_of_seed(options)


def warn_of_seed(options: "FitOptions") -> None:
    if options.seed is not None:
        note("This fit was seeded, so it is NOT FOR RELEASE. Fit without --seed to release.")
