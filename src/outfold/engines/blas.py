"""Keep BLAS to one thread over a run of small calls."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread(when: bool = True) -> AbstractContextManager[Any]:
    """NumPy and SciPy each bring a pool of threads, and calls that alternate set them competing."""
    return _libraries().limit(limits=1) if when else nullcontext()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
