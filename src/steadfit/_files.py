"""Reading a file as text, and writing one so that it is either whole or untouched."""

import mmap
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import chardet

from steadfit._notes import note

_UNICODE = [
    "utf-8",
    "utf-8-sig",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
]
BEYOND_ASCII = re.compile(rb"[A-Za-z]?[\x80-\xff][@-\xff]*")
_SIGNS = "€…‘’“”–—\xa0£°±²³µ×".encode("cp1252")
# On a few words chardet's scores all but tie, and then the commonest code page is the best bet.
HEAD_START = 0.013


def detect_encoding(raw: bytes | mmap.mmap, *, guess: bool) -> str:
    """The form of Unicode that the first four bytes show or, to `guess`, the likeliest encoding.

    chardet goes by language, so it is shown a table's words, and not its figures and signs.
    """
    if guess:
        found = dict.fromkeys(word[0] for word in islice(BEYOND_ASCII.finditer(raw), 5000))
        words = b"".join(w + b" " for w in found if not w.translate(None, _SIGNS).isascii())
        candidates = chardet.detect_all(
            words,
            ignore_threshold=True,
            compat_names=False,
            prefer_superset=True,
            empty_input_encoding="cp1252",
        )
        result = max(
            candidates, key=lambda c: c["confidence"] + HEAD_START * (c["encoding"] == "cp1252")
        )
    else:
        result = chardet.detect(
            raw[:4] * 8, compat_names=False, include_encodings=_UNICODE, no_match_encoding="utf-8"
        )
    return result["encoding"] or ("cp1252" if guess else "utf-8")


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a schema or a model file, in whatever form an editor has saved it."""
    raw = Path(path).read_bytes()
    encoding = detect_encoding(raw, guess=False)
    if encoding == "utf-8" and not raw.isascii():
        encoding = detect_encoding(raw, guess=True)
    if not encoding.startswith("utf"):
        note(f"Read {os.fspath(path)!r} as {encoding}. If a name looks wrong, save it as UTF-8.")
    return re.sub("\r\n?", "\n", raw.decode(encoding, "replace")).removeprefix("\ufeff")


def _draft_in(folder: str | Path) -> Path:
    return Path(folder, f".steadfit-{secrets.token_hex(8)}.tmp")


def nameless_file(folder: str | Path) -> BinaryIO:
    """An unbuffered file that vanishes when it is closed."""
    # On Windows, tempfile takes a denial for a clash of names, and tries billions of others.
    probe = _draft_in(folder)
    try:
        probe.touch(exist_ok=False)
    finally:
        probe.unlink(missing_ok=True)
    return tempfile.TemporaryFile(dir=folder, buffering=0)


@contextmanager
def atomic_writer(path: str | os.PathLike[str], *, replace: bool = True) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `path` only if the block ends without an error.

    Unless `replace`, an existing file raises FileExistsError.
    """
    if replace and Path(path).exists() and not Path(path).is_file():
        # Renaming over a device or a pipe would destroy it.
        with Path(path).open("wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = _draft_in(target.parent)
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if not replace:
            target.touch(exist_ok=False)  # claims the name; FAT has no hard link to do it with
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)  # the user never named the draft
        raise
    finally:
        draft.unlink(missing_ok=True)
