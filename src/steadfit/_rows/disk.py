"""Rows that do not fit in memory: each part's arrays lie in a nameless temporary file.

A pass maps one part at a time. A derived part refers to the arrays that it shares with its
source, so only what is new takes more room. A file vanishes with the last rows that use it.
"""

import functools
import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from steadfit._files import nameless_file
from steadfit._rows.base import Batch, Dataset, Derived, Part, Result
from steadfit._rows.memory import split
from steadfit._rows.threads import map_in_threads

# Where an array lies in memory: its address and its size.
Place = tuple[int, int]


def scratch_folder() -> str:
    """TMPDIR if it is set. Else /var/tmp, since /tmp is often held in memory."""
    # tempfile would pass over a TMPDIR that is full, and put raw rows where they may not belong.
    if chosen := os.environ.get("TMPDIR"):
        return chosen
    return "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()


@contextmanager
def _explaining(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "A large table is kept there while it is fitted; TMPDIR names the folder"
        raise OSError(error.errno, f"{error.strerror}. {advice}", folder) from None


class _Extent(NamedTuple):
    shelf: "_Shelf"
    offset: int
    size: int

    def mapped(self) -> mmap.mmap:
        # Copy-on-write, so that the arrays are writable and need no kernels of their own.
        descriptor = self.shelf.file.fileno()
        return mmap.mmap(descriptor, self.size, offset=self.offset, access=mmap.ACCESS_COPY)


class _Shelved(NamedTuple):
    """One part: a pickle of its small fields, and the extents of its large arrays."""

    skeleton: bytes
    extents: list[_Extent]

    def load(self) -> tuple[Any, dict[Place, _Extent]]:
        buffers = [extent.mapped() for extent in self.extents]
        places = dict(zip(map(_place, buffers), self.extents, strict=True))
        return pickle.loads(self.skeleton, buffers=buffers), places


class _Shelf:
    def __init__(self) -> None:
        self._folder, self._lock, self._end = scratch_folder(), threading.Lock(), 0
        with _explaining(self._folder):
            self.file = nameless_file(self._folder)
        weakref.finalize(self, self.file.close)

    def put(self, part: Any, already_shelved: Mapping[Place, _Extent]) -> _Shelved:
        extents = []

        def stays_in_memory(buffer: pickle.PickleBuffer) -> bool:
            content = buffer.raw()
            if len(content) < mmap.PAGESIZE:
                return True
            extents.append(already_shelved.get(_place(content)) or self._write(content))
            return False

        return _Shelved(pickle.dumps(part, protocol=5, buffer_callback=stays_in_memory), extents)

    def _write(self, content: memoryview) -> _Extent:
        with self._lock, _explaining(self._folder):
            extent = _Extent(self, self._end, len(content))
            self._end += len(content) + -len(content) % mmap.ALLOCATIONGRANULARITY
            self.file.seek(extent.offset)
            while content:
                content = content[self.file.write(content) :]
        return extent


def _place(buffer: Any) -> Place:
    return np.frombuffer(buffer, np.uint8).ctypes.data, len(buffer)


class DiskDataset(Dataset[Part]):
    def __init__(self, parts: Sequence[_Shelved], n_rows: int, n_columns: int) -> None:
        self._parts, self.n_rows, self.n_columns = parts, n_rows, n_columns

    def reduce(
        self, measure: Callable[[Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        results = map_in_threads(lambda shelved: measure(shelved.load()[0]), self._parts)
        return functools.reduce(merge, results)

    def derive(self, convert: Callable[[Part], Derived]) -> Dataset[Derived]:
        shelf = _Shelf()

        def converted(shelved: _Shelved) -> _Shelved:
            part, places = shelved.load()
            return shelf.put(convert(part), places)

        return DiskDataset(
            list(map_in_threads(converted, self._parts)), self.n_rows, self.n_columns
        )


def rows_on_disk(blocks: Iterable[Batch], n_columns: int) -> Dataset[Batch]:
    """Store blocks as they come, and number their rows in that order."""
    shelf, parts, n_rows = _Shelf(), [], 0
    for block in blocks:
        for part in split(block):
            parts.append(shelf.put(part.packed(n_rows), {}))
            n_rows += len(part)
    return DiskDataset(parts, n_rows, n_columns)
