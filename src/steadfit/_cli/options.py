"""The options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from datetime import date
from functools import wraps
from typing import Any

import click

from steadfit._cli.failures import TYPED
from steadfit.exceptions import InputError

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

FILE = click.Path(dir_okay=False, readable=False)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _gathered(name: str, keys: list[str], into: Callable[..., Any] = dict) -> Decorator:
    """Hand several options to the command as one value."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**options: Any) -> None:
            value = into(**{key: options.pop(key) for key in keys})
            command(**options, **{name: value})

        return gathering

    return decorate


def _read_options(**given: Any) -> Any:
    from steadfit._io import ReadOptions

    return ReadOptions(**given)


def _by_column(given: Sequence[str], flag: str, parse: Callable[[str], Any]) -> Any:
    """One value for all columns or a dict by name, as the argument of that name takes."""
    if len(given) == 1 and "=" not in given[0]:
        return parse(given[0])
    values = {}
    for option in given:
        name, equals, text = option.rpartition("=")
        if not equals or name in values:
            raise InputError(f"Give {flag} once for all columns, or once per column as COL=...")
        values[name] = parse(text)
    return values or None


def number_or_words(text: str | None) -> float | str | None:
    """Words are left for the library to read. "+5" is among them, since it gets a note."""
    try:
        return text if text is None or text.lstrip().startswith("+") else float(text)
    except ValueError:
        return text


def _limits(text: str) -> tuple[Any, ...]:
    try:
        low, high = (_limit(end.strip()) for end in text.split(":"))
    except ValueError:
        raise InputError(
            f"--bounds {text!r} is not LOW:HIGH. Write numbers or dates, as in age=18:99, "
            "assets=0: or day=2024-01-01:2024-12-31."
        ) from None
    return low, high


def _limit(text: str) -> float | date | None:
    try:
        return float(text) if text else None
    except ValueError:
        return date.fromisoformat(text)


def worded_option(flag: str, metavar: str, help_text: str) -> Decorator:
    """An option that takes a number or a word."""
    return click.option(
        flag, metavar=metavar, help=help_text, callback=lambda _c, _o, text: number_or_words(text)
    )


reading_options = _together(
    click.option("--separator", metavar="CHAR", help="Between cells, if it cannot be told."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1252."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="As in 01/02/24."),
    click.option("--sheet", metavar="NAME", help="The worksheet of a workbook."),
    click.option("--header-row", type=click.IntRange(1), metavar="N", help="The line of names."),
    click.option(
        "--row-names", type=bool, metavar="yes|no", help="Whether R's row names come first."
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="VALUE",
        help='A cell that means "no value" (repeat it).',
    ),
    _gathered(
        "reading",
        [
            "separator",
            "decimal",
            "encoding",
            "date_order",
            "sheet",
            "header_row",
            "row_names",
            "missing",
        ],
        _read_options,
    ),
)
threat_options = _together(
    click.option(
        "--radius",
        multiple=True,
        callback=lambda _c, _o, given: _by_column(given, "--radius", number_or_words),
        metavar="R | COL=R",
        help="How far a value may be off: in every numeric column, or in COL (repeat it; the "
        'others are exact). R is a number in the column\'s units, or "2%", "2%+0.5", "up 20%", '
        '"down 5", "any", "blank" or "2% or any".',
    ),
    click.option("--norm", metavar="N", help="linf (all columns at once), l2, l1, or any p ≥ 1."),
    click.option("--at-most", type=int, metavar="K", help="Only K columns of a row change."),
    click.option(
        "--bounds",
        multiple=True,
        callback=lambda _c, _o, given: _by_column(given, "--bounds", _limits),
        metavar="COL=LOW:HIGH",
        help="Physical limits, which no attack leaves (repeat it). Either end may be left out.",
    ),
    click.option(
        "--toward", metavar="AIM", help="What the attacker wants: lower, higher or a class."
    ),
    _gathered("stated", ["radius", "norm", "at_most", "bounds", "toward"]),
)
decision_options = _together(
    click.option("--positive", "pos_label", metavar="CLASS", help="Of two, the class to detect."),
    worded_option(
        "--threshold", "P", 'Say that class above this probability; "balanced" is its share.'
    ),
    _gathered("decision", ["threshold", "pos_label"]),
)
weight_option = click.option("--weight", metavar="COL", help="How much each row counts.")
exposure_option = click.option(
    "--exposure", metavar="COL", help="What a count or cost grows with, such as years at risk."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
report_option = click.option(
    "--report", type=FILE, metavar="HTML", help="Write a report for a reviewer."
)
target_option = click.option("--target", metavar="COL", help="By default, the model's own.")
role_options = _together(
    target_option,
    weight_option,
    exposure_option,
    _gathered("named", ["target", "weight", "exposure"]),
)
model_and_data = _together(click.argument("model"), click.argument("data"))


def output_option(metavar: str, help_text: str) -> Decorator:
    return click.option("-o", "--output", type=FILE, metavar=metavar, help=help_text)


file_option = output_option("FILE", "Write here, not to standard output.")


def command_line() -> str:
    """The command as it was typed."""
    return shlex.join(["steadfit", *click.get_current_context().meta[TYPED]])
