"""The command line: parsing and printing only, with one file for each command.

A command imports `_api` only when it runs, so that `--help` is instant.
"""

import click

import steadfit
from steadfit._cli.attack import attack
from steadfit._cli.calibrate import calibrate
from steadfit._cli.certify import certify
from steadfit._cli.demo import demo
from steadfit._cli.describe import describe
from steadfit._cli.export import export
from steadfit._cli.failures import Commands
from steadfit._cli.fit import fit
from steadfit._cli.glm import glm
from steadfit._cli.ledger import ledger
from steadfit._cli.predict import predict
from steadfit._cli.schema import schema
from steadfit._cli.startup import without_pandas


@click.group(
    cls=Commands,
    commands=[
        demo,
        fit,
        glm,
        describe,
        predict,
        certify,
        attack,
        calibrate,
        schema,
        export,
        ledger,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(steadfit.__version__, prog_name="steadfit")
@click.pass_context
def main(context: click.Context) -> None:
    """Fit a readable model with a certified worst-case error, differential privacy, or both.

    Exit status: 0 done, 1 a certificate misses --require or --max-loss, 2 bad input, 3 budget
    exceeded.
    """
    if context.invoked_subcommand in ("predict", "certify", "attack", "export"):
        context.with_resource(without_pandas())
