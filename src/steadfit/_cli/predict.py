"""steadfit predict"""

from typing import Any

import click

from steadfit._cli.options import file_option, model_and_data, reading_options, worded_option
from steadfit._cli.outputs import check_output, write_batches
from steadfit._cli.terminal import say, working
from steadfit._notes import added_up


@click.command()
@model_and_data
@click.option(
    "--coverage",
    type=float,
    metavar="SHARE",
    help="Bound the true value, for this share of the rows. Needs a calibrated model.",
)
@click.option(
    "--probability",
    is_flag=True,
    help="Give the probability of the positive class, or of each, with its own bounds.",
)
@worded_option(
    "--exposure", "COL | X", "The exposure's column, or one for all rows: 1 gives the rate."
)
@click.option(
    "--reasons",
    type=click.IntRange(1, 1000),
    metavar="K",
    help="Name the K terms that raise each row's score most.",
)
@click.option("--status", is_flag=True, help='Say of each row "ok", or what is wrong with it.')
@file_option
@reading_options
def predict(model: str, data: str, output: str | None, **options: Any) -> None:
    """Predict each row, with bounds that hold under attack.

    Writes the CSV columns prediction, lower and upper. For a classifier, the bounds are on the
    probability of the predicted class or, with --probability, of the positive one of two.
    """
    from steadfit._api.predictions import predict_table
    from steadfit._api.saved import open_model

    check_output(output, model, data)
    with working("Predicting"), added_up():
        fitted = open_model(model).model
        write_batches(predict_table(fitted, data, **options), output)
    positive = fitted.task.described().get("pos_label")
    if options["probability"] and positive is not None:
        say(f"probability, lower and upper are those of {positive!r}.", stderr=True)
    if options["reasons"] and positive is not None:
        say(f"The reasons are those that speak for {positive!r}.", stderr=True)
