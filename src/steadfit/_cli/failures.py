"""Every mistake of a user ends in one message and an exit status, never in a traceback."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import click

from steadfit._names import printable
from steadfit.exceptions import BudgetExceededError, InputError

MISSED = 1
BAD_INPUT = 2
BUDGET_EXCEEDED = 3
SIGNALLED = 128  # plus the signal's number, as a shell reports it
PIPE_CLOSED = SIGNALLED + 13

NOTHING_BROKEN = "No file was left half written."

SPENT = "steadfit.spent"  # where the context keeps what a failure must say of the budget
TYPED = "steadfit.arguments"  # where the context keeps the arguments as they were typed


class Failure(click.ClickException):
    def __init__(self, message: object, status: int = BAD_INPUT) -> None:
        super().__init__("\n".join(map(printable, str(message).split("\n"))))
        self.exit_code = status  # type: ignore[misc]


class Ended(KeyboardInterrupt):
    """By a signal, whose number it holds."""


class Commands(click.Group):
    """Lists its commands in the order of their use, and words their failures."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[TYPED] = list(args)
        with _worded(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _worded(ctx), _unwinding_on_signals():
            return super().invoke(ctx)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let `kill` and a closed terminal end a command as Ctrl-C does, so that it cleans up."""

    def end(number: int, _: object) -> None:
        raise Ended(number)

    may_handle = threading.current_thread() is threading.main_thread()
    ending = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    heeded = [each for each in ending if may_handle and signal.getsignal(each) == signal.SIG_DFL]
    for each in heeded:
        signal.signal(each, end)
    try:
        yield
    finally:
        for each in heeded:
            signal.signal(each, signal.SIG_DFL)


@contextmanager
def _worded(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has seen enough
        _drop_unwritable_output()
        sys.exit(PIPE_CLOSED)
    except (Exception, KeyboardInterrupt) as error:
        if (known := _explain(error)) is None:
            raise
        _drop_unwritable_output()
        message, status = known
        notes = dict.fromkeys([*getattr(error, "__notes__", []), *ctx.meta.get(SPENT, [])])
        raise Failure(" ".join([message, *notes]), status) from None


def _explain(error: BaseException) -> tuple[str, int] | None:
    """The message and the exit status; None if the fault is ours."""
    if interruption := _interruption_behind(error):
        number = interruption.args[0] if isinstance(interruption, Ended) else signal.SIGINT
        return f"Interrupted. {NOTHING_BROKEN}", SIGNALLED + number
    match error:
        case BudgetExceededError():
            return str(error), BUDGET_EXCEEDED
        case InputError():
            return str(error), BAD_INPUT
        case MemoryError():
            return "There is not enough memory. Use --drop on some columns.", BAD_INPUT
        case CancelledError():
            return "The Dask scheduler went away in mid-fit. Check it, and run again.", BAD_INPUT
        case OSError():
            action = f"use {error.filename!r}" if error.filename else "read or write"
            return f"Cannot {action}: {error.strerror or error}. {NOTHING_BROKEN}", BAD_INPUT
    return None


def _interruption_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Compiled modules that are interrupted while they load raise errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error


def _drop_unwritable_output() -> None:
    """Else Python tries what is left in the buffer again on its way out, and complains."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
