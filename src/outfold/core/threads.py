"""Limit the thread pools of the numerical libraries that are loaded."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def libraries() -> list[Any]:
    # A scan is slow, and only an import can have loaded another library since the last.
    return _scan(len(sys.modules))


@lru_cache(maxsize=1)
def _scan(modules: int) -> list[Any]:
    return ThreadpoolController().lib_controllers


@contextmanager
def limited(api: str, threads: int) -> Iterator[int]:
    """Set the threads of "blas" or "openmp", and yield the most that a library had before."""
    with ExitStack() as undo:
        most = 1
        for library in libraries():
            if library.user_api == api:
                most = max(most, before := library.num_threads)
                if before != threads:
                    library.set_num_threads(threads)
                    undo.callback(library.set_num_threads, before)
        yield most
