"""The one way to compile a kernel."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` without the GIL, cached on disk for as long as that works."""
    jit = functools.partial(numba.njit, nogil=True, **options)

    def compile_lazily(function: Function) -> Function:
        # numba's cache outlives an upgrade, and minds only the function's own file. It goes by
        # name, so the name says which kernels were there to be called.
        name = function.__qualname__
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
        compiled = uncached = jit()(function)
        with suppress(RuntimeError):  # numba found no writable cache folder
            compiled = jit(cache=True)(function)

        @functools.wraps(function)
        def run(*arguments: Any) -> Any:
            nonlocal compiled
            try:
                return compiled(*arguments)
            except Exception:  # a damaged cache can raise anything; a true error comes again
                if compiled is not uncached:
                    compiled = uncached
                    with suppress(OSError, RuntimeError):  # empty it, for the next process
                        jit(cache=True)(function).recompile()
                return uncached(*arguments)

        run.__qualname__ = name
        overload(run, jit_options=options, strict=False)(lambda *_: function)  # for other kernels
        return cast(Function, run)

    return compile_lazily


@kernel()
def try_compiler() -> int:
    """Fails on a machine that cannot run kernels."""
    return 0
