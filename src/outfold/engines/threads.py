"""Use the cores by whole chunks of rows, not inside each small product.

BLAS threads meet at every call, which wastes most of a small one and stalls on a busy machine.
So BLAS is held to one thread, and as many threads as it had take a share of the chunks each.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from outfold.core.threads import limited

T = TypeVar("T")
R = TypeVar("R")

# Products of more columns than this are large enough for the threads of BLAS itself.
_NARROW = 1000
# A larger matrix takes longer to factorise than the other pool's threads take to fall asleep.
_QUICK_ORDER = 1500
_VALUES_PER_THREAD = 250_000
_freed: ContextVar[int] = ContextVar("freed", default=1)


@contextmanager
def one_thread(when: bool = True) -> Iterator[None]:
    """Hold BLAS to one thread over a run of small calls.

    NumPy and SciPy each bring a pool of threads, and calls that alternate set them competing.
    """
    with ExitStack() as undo:
        if when and (threads := undo.enter_context(limited("blas", 1))) > 1:
            undo.callback(_freed.reset, _freed.set(threads))
        yield


def serial_blas(width: int) -> AbstractContextManager[None]:
    return one_thread(width <= _NARROW)


def serial_lapack(order: int) -> AbstractContextManager[None]:
    """For SciPy's factorisations, when they take turns with NumPy's products."""
    return one_thread(order <= _QUICK_ORDER)


def share_out(
    work: Callable[[Sequence[T]], R], items: Sequence[T], values: int, width: int
) -> list[R]:
    """``work`` of shares of the items, which in all make ``values`` from rows of ``width``."""
    with serial_blas(width):
        count = min(_freed.get(), len(items), values // _VALUES_PER_THREAD)
        if count <= 1:
            return [work(items)]
        return map_threads(work, [items[i::count] for i in range(count)])


def map_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """``work`` of each item, on as many threads as BLAS had."""
    with one_thread(len(items) > 1):
        if (count := min(_freed.get(), len(items))) <= 1:
            return [work(item) for item in items]
        pool = ThreadPoolExecutor(count)

        def with_its_share(item: T) -> R:
            _freed.set(_freed.get() // count)
            return work(item)

        try:
            calls = [pool.submit(copy_context().run, with_its_share, item) for item in items]
            return [call.result() for call in calls]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for them.
