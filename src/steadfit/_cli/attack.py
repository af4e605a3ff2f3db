"""steadfit attack"""

from typing import Any

import click

from steadfit._cli.options import (
    decision_options,
    file_option,
    model_and_data,
    reading_options,
    role_options,
    threat_options,
)
from steadfit._cli.outputs import check_output, write_batches
from steadfit._cli.terminal import working
from steadfit._notes import added_up


@click.command()
@model_and_data
@threat_options
@decision_options
@role_options
@file_option
@reading_options
def attack(model: str, data: str, output: str | None, decision: Any, **options: Any) -> None:
    """Write the rows as the worst attacker would send them."""
    from steadfit._api.certificates import Subject, attack_table

    check_output(output, model, data)
    with working("Attacking"), added_up():
        subject = Subject.of(model, data, **options, whole=True)
        write_batches(attack_table(subject, decision), output)
