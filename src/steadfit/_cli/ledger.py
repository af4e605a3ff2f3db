"""steadfit ledger"""

from dataclasses import asdict
from pathlib import Path

import click

from steadfit._cli import terminal
from steadfit._cli.options import FILE, json_option
from steadfit._cli.terminal import note, print_json, say
from steadfit._numbers import rounded


@click.group()
def ledger() -> None:
    """Keep one privacy budget for all fits on a data set."""


@ledger.command()
@click.argument("file", type=FILE)
@click.option("--epsilon", type=float, required=True, metavar="E", help="For all fits together.")
@click.option("--delta", type=float, required=True, metavar="D", help="Such as 1e-6.")
def create(file: str, epsilon: float, delta: float) -> None:
    """Start a ledger. An existing file is never replaced."""
    from steadfit import Ledger

    Ledger.create(file, epsilon=epsilon, delta=delta)
    budget = f"epsilon {epsilon:g} and delta {rounded(delta)}"
    say(f"Created {file} with {budget}. Pass it to describe, fit or glm as --ledger.")


@ledger.command()
@click.argument("file", type=FILE)
@click.option("--statement", is_flag=True, help="Print one statement for all releases, to sign.")
@json_option
def show(file: str, statement: bool, as_json: bool) -> None:
    """Show what is left, and what each fit cost."""
    from steadfit.privacy.ledger import LedgerFile

    balance = LedgerFile(Path(file).absolute()).balance()
    for warning in balance.warnings():
        note(warning)
    if as_json:
        totals = ["epsilon", "delta", "rho", "spent_epsilon", "next_epsilon"]
        fields = {name: getattr(balance, name) for name in totals}
        entries = [asdict(entry) for entry in balance.entries]
        fields["unit"], fields["units"] = balance.units or (None, None)
        fields |= {"statement": balance.statement(Path(file).name)} if statement else {}
        print_json({**fields, "spent_rho": float(balance.spent_rho), "entries": entries})
        return
    if statement:
        for line in balance.statement(Path(file).name).split("\n"):
            say(line, wrap=False)
        return
    for label, sentence in balance.totals():
        say(f"{label}: {sentence}", "bold")
    if grid := balance.table():
        terminal.table(grid[0], grid[1:], n_names=4)
    for reason in balance.reasons():
        say(reason)
