"""Threads over blocks, in place of the threads inside BLAS.

The number of threads is the number that BLAS may use, so `OMP_NUM_THREADS`, threadpoolctl
and joblib's workers all limit it.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Blas:
    """The process's BLAS pools. Holds are counted, since fits may nest or overlap."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it too)

        self._pools = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._holders = 0
        self._allowed = 1
        self._limit: Any = None

    def hold(self) -> int:
        with self._lock:
            if not self._holders:
                counts = [pool["num_threads"] for pool in self._pools.info()]
                # Some packages, CVXPY among them, load a BLAS that is built for one thread.
                self._allowed = max(counts, default=0) or _stated_threads()
                self._limit = self._pools.limit(limits=1)
            self._holders += 1
            return self._allowed

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


def _stated_threads() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost):
            return int(outermost)
    return os.cpu_count() or 1


_blas = functools.cache(_Blas)
_executor = functools.cache(ThreadPoolExecutor)
if hasattr(os, "register_at_fork"):  # a child inherits neither the threads nor their locks
    os.register_at_fork(after_in_child=_blas.cache_clear)
    os.register_at_fork(after_in_child=_executor.cache_clear)


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold every BLAS to one thread, and yield how many threads the user allows.

    NumPy and SciPy each bring a pool, and code that alternates between them stalls.
    """
    blas = _blas()
    allowed = blas.hold()
    try:
        yield allowed
    finally:
        blas.release()


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, with few results waiting at any time. `function` must not call it again."""
    if len(items) == 1:
        yield function(items[0])
        return
    with serial_blas() as n_threads:
        if n_threads == 1:
            yield from map(function, items)
            return
        yield from map_ahead(_executor(n_threads), function, items, 2 * n_threads)


def map_ahead(
    executor: Executor, function: Callable[[Item], Result], items: Sequence[Item], ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but at most `ahead` items beyond the result that is asked for."""
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(executor.submit(function, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:  # after Ctrl-C or an error, nobody wants the rest
        for future in waiting:
            future.cancel()
