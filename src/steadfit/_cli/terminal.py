"""Results go to standard output; notes and progress go to standard error.

Nothing is read as markup, and control characters are spelt out, so users' text stays text.
rich is imported only when there is something to show.
"""

import json
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from steadfit._cli import progress
from steadfit._names import printable

if TYPE_CHECKING:
    from rich.console import Console


def _console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    console.on_broken_pipe = _broken_pipe  # type: ignore[method-assign]
    if not console.is_terminal:
        console.width = 200
    return console


def _broken_pipe() -> None:
    raise BrokenPipeError  # rich would exit with 1, which stands for a missed --max-loss


def _encodable(text: str, console: "Console") -> str:
    return printable(text).encode(console.encoding, "backslashreplace").decode(console.encoding)


def say(text: str = "", style: str = "", *, stderr: bool = False, wrap: bool = True) -> None:
    """Print a paragraph. Only a terminal gets it wrapped, so that a log can be searched."""
    console = _console(stderr=stderr)
    soft = not (wrap and console.is_terminal)
    console.print(_encodable(text, console), style=style or None, soft_wrap=soft)


def width() -> int:
    return _console().width


def note(text: str) -> None:
    say(f"note: {text}", "yellow", stderr=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], n_names: int = 1) -> None:
    """Columns of names, then columns of figures."""
    from rich import box
    from rich.padding import Padding
    from rich.table import Table

    console = _console()
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        side: Any = "left" if position < n_names else "right"
        grid.add_column(_encodable(title, console), justify=side, overflow="fold")
    for row in rows:
        grid.add_row(*(_encodable(cell, console) for cell in row))
    console.print(Padding(grid, (1, 2), expand=False))


def print_json(value: Any) -> None:
    click.echo(json.dumps(_finite(value), indent=2, allow_nan=False))


def _finite(value: Any) -> Any:
    """JSON has no infinity; it is written as the text "inf"."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def working(title: str, *, private: bool = False) -> Iterator[Callable[[], list[str]]]:
    """Show progress if the block takes long, and steadfit's own warnings as notes.

    Yields a function that gives the notes so far. A library's warning may tell of the rows, so a
    `private` block shows none.
    """

    def notes() -> list[str]:
        return list(dict.fromkeys(str(each.message) for each in caught if _is_ours(each)))

    with progress.shown(title, private=private), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    for text in notes():
        note(text)
    for other in caught:
        if not _is_ours(other) and not private:
            warnings.showwarning(other.message, other.category, other.filename, other.lineno)


def _is_ours(warning: warnings.WarningMessage) -> bool:
    # By name, so that commands that need no scikit-learn do not import it.
    return warning.category.__name__ in ("SteadfitWarning", "ConvergenceWarning")
