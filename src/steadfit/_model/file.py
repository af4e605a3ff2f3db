"""The model file: versioned JSON that holds data and no code."""

import os
import zlib
from pathlib import Path

import msgspec
import numpy as np

from steadfit._files import atomic_writer, read_text
from steadfit._model.migration import as_model_file
from steadfit._model.model import Model
from steadfit._model.stored import FORMAT, VERSION, ModelFile
from steadfit._notes import collecting, note
from steadfit.exceptions import InputError

__all__ = ["VERSION", "ModelFile", "damaged", "paid_model", "read_model_file", "write_model_file"]


class Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def as_bytes(content: ModelFile) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n"


def write_model_file(content: ModelFile, path: str | os.PathLike[str]) -> None:
    encoded = as_bytes(content)
    try:  # what would not open again must not replace what does
        model = msgspec.json.decode(encoded, type=ModelFile).model()
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"The model cannot be saved: {error}. Fit it again.") from None
    if (paid := paid_model(path)) and not _is_same_fit(paid, model):
        _keep_a_copy(Path(path))  # to refuse might end the program, and lose the new model
    with atomic_writer(path) as stream:
        stream.write(encoded)


def paid_model(path: str | os.PathLike[str]) -> Model | None:
    """The model in this file, if it would spend privacy to fit it again."""
    if not Path(path).is_file():
        return None
    try:
        with Path(path).open("rb") as stream, collecting():
            model = read_model_file(path).model() if b"{" in stream.read(64) else None
    except (OSError, ValueError):
        return None
    record, facts = (model.privacy, model.disclosure) if model else (None, None)
    return model if record and facts and (record.for_release or facts.on_ledger) else None


def _is_same_fit(first: Model, second: Model) -> bool:
    return (
        first.privacy == second.privacy
        and np.array_equal(first.intercept, second.intercept)
        and np.array_equal(first.lines.weights, second.lines.weights)
    )


def _keep_a_copy(path: Path) -> None:
    raw = path.read_bytes()
    copy = path.with_stem(f"{path.stem}-{zlib.crc32(raw):08x}")
    with atomic_writer(copy) as stream:
        stream.write(raw)
    note(f"{str(path)!r} held a private model that was paid for. That is now in {str(copy)!r}.")


def read_model_file(path: str | os.PathLike[str]) -> ModelFile:
    title = repr(os.fspath(path))
    try:
        raw = read_text(path).encode()
    except OSError as error:
        raise InputError(f"The model file {title} cannot be read: {error.strerror}.") from None
    try:
        header = msgspec.json.decode(raw, type=Header)
    except (msgspec.DecodeError, RecursionError):
        start, ours = b"".join(raw[:200].split()), f'{{"format":"{FORMAT}"'.encode()
        if start.startswith(ours) or ours.startswith(start):
            raise InputError(
                f"The model file {title} is truncated or damaged. Copy it again, or fit anew."
            ) from None
        header = Header()
    if header.format != FORMAT:
        raise InputError(f"{title} is not a steadfit model file. Write one with fit -o or save().")
    if header.version > VERSION:
        raise InputError(
            f"The model file {title} is from a newer steadfit (format {header.version}; this one "
            f"reads up to {VERSION}). Upgrade steadfit."
        )
    try:
        return as_model_file(msgspec.json.decode(raw))
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None


def damaged(path: str | os.PathLike[str], cause: Exception) -> InputError:
    return InputError(
        f"The model file {os.fspath(path)!r} is damaged ({cause}). Copy it again, or fit anew."
    )
