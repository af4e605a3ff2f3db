"""How far a long command has come: a bar on a terminal, and plain lines on a pipe."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from steadfit import _progress

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 5.0


def shown(title: str, *, private: bool) -> AbstractContextManager[None]:
    """A quick command shows nothing."""
    if sys.stderr.isatty():
        return _bar(title)
    return _milestones(title) if private else _timed_lines(title)


def _described(title: str, stage: str) -> str:
    return title if stage == title else f"{title}: {stage.lower()}"


def _write(line: str) -> None:
    with suppress(OSError):  # a closed pipe must not cost the fit
        print(line, file=sys.stderr, flush=True)


@contextmanager
def _bar(title: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task(title, total=None)

    def advance(stage: str, fraction: float) -> None:
        description = _described(title, stage)
        bar.update(task, description=description, total=1, completed=min(fraction, 0.99))

    late_start = threading.Timer(SECONDS_BEFORE_BAR, bar.start)
    late_start.start()
    try:
        with _progress.listening(advance):
            yield
    finally:
        late_start.cancel()
        late_start.join()
        bar.stop()


@contextmanager
def _timed_lines(title: str) -> Iterator[None]:
    """The latest stage, every few seconds and less often as the run grows long."""
    status, start, ended = title, time.monotonic(), threading.Event()

    def advance(stage: str, fraction: float) -> None:
        nonlocal status
        status = f"{_described(title, stage)}, {fraction:.0%}" if fraction < 1 else title

    def repeat() -> None:
        while not ended.wait(max(SECONDS_BETWEEN_LINES, (time.monotonic() - start) / 10)):
            _write(f"{status} ({time.monotonic() - start:.0f} s)")

    writer = threading.Thread(target=repeat, daemon=True)
    writer.start()
    try:
        with _progress.listening(advance):
            yield
    finally:
        ended.set()
        writer.join()


@contextmanager
def _milestones(title: str) -> Iterator[None]:
    """A line for each tenth of a stage.

    The time that a private run takes depends on its rows. So these lines give none, and a run
    that turns out slow catches up on all of them: its log is the same however slow it was.
    """
    lines, n_written, is_slow, lock = [title], 0, False, threading.Lock()

    def catch_up() -> None:
        nonlocal n_written, is_slow
        with lock:
            unwritten = lines[n_written:]
            is_slow, n_written = True, n_written + len(unwritten)
            for line in unwritten:
                _write(line)

    def advance(stage: str, fraction: float) -> None:
        if (line := f"{_described(title, stage)}, {int(10 * fraction) / 10:.0%}") not in lines:
            lines.append(line)
        if is_slow:
            catch_up()

    late_start = threading.Timer(SECONDS_BETWEEN_LINES, catch_up)
    late_start.start()
    try:
        with _progress.listening(advance):
            yield
    finally:
        late_start.cancel()
        late_start.join()
        if is_slow:
            catch_up()
