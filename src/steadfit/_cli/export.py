"""steadfit export"""

import sys

import click

from steadfit._cli.options import file_option
from steadfit._cli.outputs import check_output, destination
from steadfit._cli.terminal import say, working
from steadfit.exceptions import InputError


@click.command()
@click.argument("model")
@click.option("--format", type=click.Choice(["onnx", "sql", "c", "csv"]), required=True)
@click.option("--probability", metavar="CLASS", help="In SQL, give this class's probability.")
@file_option
def export(model: str, format: str, probability: str | None, output: str | None) -> None:
    """Write a model as ONNX, one SQL expression, one C file, or a table of its terms."""
    from steadfit._api.export import exported
    from steadfit._api.saved import open_model

    check_output(output, model)
    to_file = output not in (None, "-")
    if format == "onnx" and not to_file and sys.stdout.isatty():
        raise InputError("ONNX is a binary format. Name a file for it with -o.")
    with working("Exporting"):
        content = exported(open_model(model).model, format, probability)
        with destination(output) as stream:
            stream.write(content)
    if to_file:
        say(f"Saved to {output}", stderr=True)
