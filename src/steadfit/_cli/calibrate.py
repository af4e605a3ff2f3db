"""steadfit calibrate"""

from typing import Any

import click

from steadfit._cli.options import (
    exposure_option,
    model_and_data,
    output_option,
    reading_options,
    target_option,
)
from steadfit._cli.outputs import check_output
from steadfit._cli.terminal import say, working


@click.command()
@model_and_data
@target_option
@exposure_option
@click.option("--public", is_flag=True, help="Declare the rows public, as a private model needs.")
@output_option("MODEL", "Save the calibrated model here, not over MODEL.")
@reading_options
def calibrate(model: str, data: str, output: str | None, **options: Any) -> None:
    """Prepare a regression model for predict --coverage.

    DATA must be clean rows that the model was not fitted on.
    """
    from steadfit._api.predictions import calibrate_on_table
    from steadfit._api.storage import load, save

    output = output or model
    check_output(output, data, updates=model)
    with working("Calibrating"):
        save(calibrate_on_table(load(model), data, **options), output)
    say(f"Saved to {output}. predict --coverage 0.9 now gives intervals for the true value.")
