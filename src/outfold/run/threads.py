"""How many threads the numerical libraries may use inside one fit."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import joblib

from outfold.core.threads import libraries, limited


@cache
def cores() -> int:
    return int(joblib.cpu_count())


def threads_for(tasks: int) -> int:
    """Each task's share of the cores, within any limit that the caller has set.

    The number of workers plays no part, so sums keep one order whatever ``n_jobs`` is.
    """
    share = cores() // tasks
    if share <= 1:
        return 1
    return min([share, *(library.num_threads for library in libraries())])


@contextmanager
def process_limit(threads: int) -> Iterator[None]:
    """Limit the libraries whose setting holds for the whole process."""
    with limited("blas", threads), _lightgbm_limited(threads):
        yield


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limit OpenMP, which keeps a setting for each thread."""
    with limited("openmp", threads):
        yield


@contextmanager
def _lightgbm_limited(threads: int) -> Iterator[None]:
    """LightGBM's estimators ask for every core, whatever OpenMP is set to."""
    library = getattr(sys.modules.get("lightgbm.basic"), "_LIB", None)
    with ExitStack() as undo:
        if library is not None and hasattr(library, "LGBM_SetMaxThreads"):
            before = ctypes.c_int()
            library.LGBM_GetMaxThreads(ctypes.byref(before))
            library.LGBM_SetMaxThreads(threads)
            undo.callback(library.LGBM_SetMaxThreads, before)
        yield
