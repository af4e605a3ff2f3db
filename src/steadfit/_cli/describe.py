"""steadfit describe"""

from dataclasses import asdict
from typing import Any

import click

from steadfit._cli.failures import SPENT
from steadfit._cli.fit import fit_options, warn_of_seed
from steadfit._cli.glm import glm
from steadfit._cli.options import command_line, json_option, output_option, reading_options
from steadfit._cli.outputs import write_batches
from steadfit._cli.terminal import print_json, say, working

SHARED = "data drop schema epsilon delta where ledger label unit seed scheduler report"


@click.command(params=[option for option in glm.params if option.name in SHARED.split()])
@click.option("--by", metavar="COL", help="Also describe each category of this column.")
@click.option("--time", metavar="COL", help="The length of follow-up, for survival curves.")
@click.option("--event", metavar="COL", help="Whether the follow-up ended in the event.")
@output_option("FILE", "Write the figures here, as CSV.")
@json_option
@reading_options
def describe(output: str | None, report: str | None, as_json: bool, **given: Any) -> None:
    """Describe a cohort privately: a paper's first table, and its survival curves.

    All that a successful run writes may be released.
    """
    options = fit_options({**given, "target": ""}, output, report)

    from steadfit._api.describe import Description, describe_file, write_page
    from steadfit.privacy.ledger import PAID

    with working("Describing", private=True):
        found = describe_file(options)
    if found.facts.on_ledger:
        click.get_current_context().meta[SPENT] = [PAID]
    try:  # it is paid for, so a file that cannot be written must not keep it from being shown
        if output:
            write_batches([found.in_one_table()], output)
        if report:
            write_page(found, report, command_line())
    finally:
        if as_json:
            about: dict[str, Any] = {"unit": found.facts.unit, "units": found.facts.n_units}
            about |= {"where": found.facts.where, "for_release": found.record.for_release}
            survival = None if found.survival is None else found.survival.to_pylist()
            figures = {"table": found.table.to_pylist(), "survival": survival}
            print_json({**figures, "privacy": asdict(found.record) | about})
        else:
            shown = Description(found)
            for line in f"{shown}\n\n{shown.privacy_statement()}".split("\n"):
                say(line, wrap=False)
    warn_of_seed(options)
