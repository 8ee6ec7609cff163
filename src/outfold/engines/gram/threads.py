"""Use the cores by whole chunks of rows, not inside each small product.

BLAS threads meet at every call, which wastes most of a small one and stalls on a busy machine.
So BLAS is held to one thread, and as many threads as it had take a share of the chunks each.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Products of more columns than this are large enough for the threads of BLAS itself.
_NARROW = 1000
_VALUES_PER_THREAD = 250_000
_freed: ContextVar[int] = ContextVar("freed", default=1)


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas(width: int) -> Iterator[None]:
    """Hold BLAS to one thread while working on matrices of a small ``width``."""
    with ExitStack() as undo:
        for library in _libraries() if width <= _NARROW else ():
            if (threads := library.num_threads) > 1:
                library.set_num_threads(1)
                undo.callback(library.set_num_threads, threads)
                undo.callback(_freed.reset, _freed.set(threads))
        yield


def share_out(
    work: Callable[[Sequence[T]], None], items: Sequence[T], rows: int, width: int
) -> None:
    """Call ``work`` on shares of the items, which in all read ``rows`` of ``width`` values."""
    with serial_blas(width):
        count = min(_freed.get(), len(items), rows * width // _VALUES_PER_THREAD)
        if count <= 1:
            work(items)
            return
        with ThreadPoolExecutor(count) as pool:
            shares = [pool.submit(copy_context().run, work, items[i::count]) for i in range(count)]
            for share in shares:
                share.result()
