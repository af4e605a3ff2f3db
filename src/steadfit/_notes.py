"""Notes on what was decided for the user. Counts add up when a table is read in pieces."""

import inspect
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from steadfit.exceptions import InputError, SteadfitWarning

MOST_NOTES = 20


class Note(NamedTuple):
    """A sentence, split where its count goes. Without a count, `after` is empty."""

    before: str
    after: str = ""
    unread: bool = False  # whether it counts cells or rows that could not be read

    def sentence(self, count: int) -> str:
        return f"{self.before}{count:,}{self.after}" if self.after else self.before


class RowError(InputError):
    """RowError(before, position, after). Whoever cut the table into pieces corrects the row."""

    def __str__(self) -> str:
        before, position, after = self.args
        return f"{before} in row {position + 1:,}{after}"


Notes = Counter[Note]

_collected: ContextVar[Notes | None] = ContextVar("notes", default=None)
_recorded: ContextVar[list[str] | None] = ContextVar("sentences", default=None)


def note(before: str, count: int = 1, after: str = "", *, unread: bool = False) -> None:
    """Say a sentence, or `before count after`."""
    tell(Counter({Note(before, after, unread): int(count)}))


def tell(notes: Notes) -> None:
    """Warn of each note now or, while they are being collected, later."""
    if (collected := _collected.get()) is not None:
        collected.update(notes)
        return
    sentences = [said.sentence(count) for said, count in notes.items()]
    if len(sentences) > MOST_NOTES + 1:
        sentences[MOST_NOTES:] = [f"And {len(sentences) - MOST_NOTES:,} more notes like these."]
    if (recorded := _recorded.get()) is not None:
        recorded += sentences
    for sentence in sentences:
        warnings.warn(sentence, SteadfitWarning, stacklevel=_depth_of_caller())


@contextmanager
def collecting() -> Iterator[Notes]:
    """Keep this thread's notes from the user."""
    notes: Notes = Counter()
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


@contextmanager
def recording() -> Iterator[list[str]]:
    """The sentences that the user is told meanwhile."""
    sentences: list[str] = []
    token = _recorded.set(sentences)
    try:
        yield sentences
    finally:
        _recorded.reset(token)


@contextmanager
def added_up() -> Iterator[None]:
    """Say each note of the block once, at its end, with the total count."""
    with collecting() as notes:
        yield
    tell(notes)


def _depth_of_caller() -> int:
    """The stack level, seen from `tell`, of the user's own line."""
    frame, depth, package = inspect.currentframe(), 0, str(Path(__file__).parent)
    while frame and (
        frame.f_code.co_filename.startswith(package) or "contextlib" in frame.f_code.co_filename
    ):
        frame, depth = frame.f_back, depth + 1
    return depth
