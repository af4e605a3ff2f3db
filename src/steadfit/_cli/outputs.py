"""Where a command writes its result."""

import io
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from steadfit._cli.failures import SPENT
from steadfit._cli.terminal import say
from steadfit._files import atomic_writer, nameless_file
from steadfit._names import printable
from steadfit.exceptions import InputError


def check_output(output: str | None, *inputs: str | None, updates: str | None = None) -> None:
    """Refuse, before any work is done or any privacy spent, a file that must not be written.

    The command `updates` a model if it writes all of it back.
    """
    if output in (None, "-"):
        return
    path = Path(output)
    if path.suffix.lower() in (".parquet", ".xlsx", ".gz"):
        raise InputError(
            f"steadfit does not write {path.suffix} files. Tables are written as .csv."
        )
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # fails on a name that is too long, or a loop of links
        if not (path.is_file() or path.is_dir()):
            return  # a device or a pipe, which holds nothing to lose
    if any(_is_part_of(path, other) for other in inputs if other):
        raise InputError(
            f"Writing {output!r} would overwrite or change a file in use. Choose another name."
        )
    if path.exists() and not (updates and _is_part_of(path, updates)):
        _check_replaceable(output)
    _check_folder(path.resolve().parent, output)


def _is_part_of(path: Path, source: str) -> bool:
    """Whether `path` is the input `source`, under whatever name, or lies in that folder."""
    whole = path.resolve()
    if source != "-" and whole == Path(source).resolve():
        return True
    with suppress(OSError, ValueError, AttributeError):  # it is absent, or a stream with no file
        read = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        places = filter(Path.exists, [whole, *whole.parents])
        return any(os.path.samestat(place.stat(), read) for place in places)
    return False


def _check_replaceable(output: str) -> None:
    from steadfit._model.file import paid_model

    if Path(output).is_dir() or not os.access(output, os.R_OK | os.W_OK):
        raise InputError(f"{output!r} is a folder or a protected file. Choose another name.")
    with Path(output).open("rb") as stream:
        start = stream.read(64)
    if start.startswith(b"SQLite format 3"):
        raise InputError(f"{output!r} is a ledger or a database. Choose another name.")
    if paid_model(output):
        raise InputError(
            f"{output!r} holds a private model that was paid for, and to fit it again would spend "
            "privacy again. Choose another name, or delete that file first."
        )


def _check_folder(folder: Path, name: str) -> None:
    try:
        with nameless_file(folder) as probe:
            probe.write(b"?")
    except OSError as error:
        raise InputError(
            f"Cannot write {name!r}: {error.strerror}. "
            "Name a folder that exists, has room, and may be written to."
        ) from None


@contextmanager
def destination(output: str | None, *, replace: bool = True) -> Iterator[BinaryIO]:
    if output not in (None, "-"):
        with atomic_writer(output, replace=replace) as stream:
            yield stream
    elif sys.stdout.isatty():  # where a label must not pass for a command
        yield (text := io.BytesIO())
        lines = text.getvalue().decode().removesuffix("\n").split("\n")
        click.echo("\n".join(map(printable, lines)))
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def write_batches(batches: Iterable[Any], output: str | None) -> None:
    from steadfit._io import write_csv

    with destination(output) as stream:
        for number, batch in enumerate(batches):
            write_csv(batch, stream, header=number == 0)


def keep_model(path: str | None, estimator: Any) -> None:
    if path:
        _save(estimator, path, "Saved to {}")


def keep_private_model(path: str | None, estimator: Any) -> None:
    """It would cost privacy to fit again, so failing `path` it goes elsewhere."""
    from steadfit.privacy.ledger import PAID

    if estimator.ledger:
        click.get_current_context().meta[SPENT] = [PAID]
    try:
        check_output(path)  # another fit may have taken the name since
        keep_model(path, estimator)
    except BaseException:
        _set_aside(estimator)
        raise
    if not path and (estimator.ledger or estimator.privacy_.for_release):
        _set_aside(estimator)


def _set_aside(estimator: Any) -> None:
    """Beside the ledger or, failing that, among the temporary files."""
    weights = repr((estimator.coef_.tolist(), estimator.intercept_)).encode()
    name = f"steadfit-model-{zlib.crc32(weights):08x}.json"
    message = "The model is paid for, so it was saved to {}. Move it to keep it."
    if estimator.ledger:
        with suppress(OSError):
            return _save(estimator, str(Path(estimator.ledger).with_name(name)), message)
    return _save(estimator, str(Path(tempfile.gettempdir(), name)), message)


def _save(estimator: Any, path: str, message: str) -> None:
    from steadfit._api.storage import save

    save(estimator, path)
    # After the summary, or before the error if the rest of the command fails.
    tell = partial(say, message.format(path), stderr=True, wrap=False)
    click.get_current_context().call_on_close(tell)
