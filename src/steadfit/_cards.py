"""A card: a title, some facts, a table and notes. It is how an object shows itself."""

import textwrap
from collections.abc import Iterable
from html import escape

from rich.cells import cell_len

from steadfit._names import printable

WIDTH = 88

Facts = list[tuple[str, str]]
Grid = list[list[str]]


def text_card(title: str, facts: Facts, grid: Grid, notes: list[str]) -> str:
    """Labelled sentences, a table whose first row is its header, and notes."""
    lines = [printable(title)]
    for label, sentence in facts:
        lines += _wrapped(sentence, f"  {label:<11}")
    grid = [list(map(printable, row)) for row in grid]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    if grid:
        lines.append("")
    for name, *values in grid:
        figures = (_padding(*cell) + cell[0] for cell in zip(values, widths[1:], strict=True))
        lines.append("  ".join(["", name + _padding(name, widths[0]), *figures]).rstrip())
    if len(notes) > 1:
        lines.append("")
    return "\n".join([*lines, *(line for note in notes for line in _wrapped(note, "  "))])


def html_card(title: str, facts: Facts, grid: Grid, notes: list[str]) -> str:
    """The same as a fragment that takes its fonts and colours from the notebook around it."""
    lead = "".join(
        f"<div><b>{label}:</b> {escape(printable(sentence))}</div>" for label, sentence in facts
    )
    table = ""
    if grid:
        head, body = _html_row("th", grid[0]), "".join(_html_row("td", row) for row in grid[1:])
        table = f'<table style="margin:.6em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
    small = "<br>".join(escape(printable(note)) for note in notes)
    return (
        # Jupyter would otherwise typeset whatever stands between two dollar signs.
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:52em;line-height:1.5">'
        f'<div style="font-size:1.15em"><b>{escape(printable(title))}</b></div>{lead}'
        f"{table}<small>{small}</small></div>"
    )


def text_sections(title: str, sections: Iterable[tuple[str, list[str]]], width: int) -> list[str]:
    """The lines of a statement: headings, each with its points."""
    lines = [printable(title)]
    for heading, points in sections:
        lines += ["", heading] if points else []
        for point in map(printable, points):
            lines += textwrap.wrap(point, width, initial_indent="  - ", subsequent_indent="    ")
    return lines


def _wrapped(text: str, lead: str) -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(printable(text), WIDTH, initial_indent=lead, subsequent_indent=indent)


def _padding(cell: str, width: int) -> str:
    return " " * (width - cell_len(cell))


def _html_row(tag: str, cells: list[str]) -> str:
    styles = "text-align:left;white-space:pre-wrap", "text-align:right"
    parts = (
        f'<{tag} style="{styles[position > 0]}">{escape(cell)}</{tag}>'
        for position, cell in enumerate(map(printable, cells))
    )
    return f"<tr>{''.join(parts)}</tr>"
