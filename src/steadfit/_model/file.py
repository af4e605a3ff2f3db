"""The model file: versioned JSON that holds data and no code."""

import os

import msgspec

from steadfit._files import atomic_writer, read_text
from steadfit._model.migration import as_model_file
from steadfit._model.stored import FORMAT, VERSION, ModelFile
from steadfit.exceptions import InputError

__all__ = ["VERSION", "ModelFile", "damaged", "read_model_file", "write_model_file"]


class Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def write_model_file(content: ModelFile, path: str | os.PathLike[str]) -> None:
    encoded = msgspec.json.encode(content)
    try:  # what would not open again must not replace what does
        msgspec.json.decode(encoded, type=ModelFile).model()
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"The model cannot be saved: {error}. Fit it again.") from None
    with atomic_writer(path) as stream:
        stream.write(msgspec.json.format(encoded, indent=1) + b"\n")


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
