"""Run tasks, the same way in every thread and process."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from outfold.core.engine import Block, Family, Request
from outfold.run.conditions import Conditions, this_thread

# A batch stops after this long, which bounds the finished work that a kill can lose.
_SECONDS_PER_BATCH = 0.25


@dataclass(eq=False, slots=True)
class Outcome:
    """A block, or the exception that came instead. ``kept_from`` names a stored block's engine."""

    block: Block | None
    error: BaseException | None = None
    warnings: tuple[tuple[type[Warning], str], ...] = ()
    seconds: float = 0.0
    kept_from: str | None = None

    @property
    def nbytes(self) -> int:
        arrays = () if self.block is None else vars(self.block.outputs).values()
        return sum([array.nbytes for array in arrays if array is not None])

    def raise_if_stopped(self) -> None:
        """Ctrl-C or ``sys.exit`` inside a fit stops the run: it is no failure of the model."""
        if self.error is not None and not isinstance(self.error, Exception):
            raise self.error


def perform(family: Family, request: Request, seed: int) -> Outcome:
    started, outer, heard = perf_counter(), this_thread.heard, list[tuple[type[Warning], str]]()
    try:
        this_thread.heard = heard
        if family.placement == "workers":
            # An estimator without a random_state may draw from a global generator.
            np.random.seed(seed)
            random.seed(int(seed))
        block = family.predict(request)
    except BaseException as error:
        return Outcome(None, error, tuple(dict.fromkeys(heard)), perf_counter() - started)
    finally:
        this_thread.heard = outer
    # A fit may repeat a warning, and counts once for it.
    given = tuple(
        one for one, count in Counter(heard).items() for _ in range(min(count, block.fits or 1))
    )
    return Outcome(block, None, given, perf_counter() - started)


def perform_batch(
    calls: Iterable[tuple[Family, Request]], conditions: Conditions, outcomes: list[Outcome]
) -> list[Outcome]:
    """Fill ``outcomes`` from the first calls: up to the first error, or as many as time allows."""
    deadline = perf_counter() + _SECONDS_PER_BATCH
    with conditions.in_thread():
        for family, request in calls:
            outcomes.append(perform(family, request, conditions.seed))
            if outcomes[-1].error is not None or perf_counter() > deadline:
                break
    return outcomes


@contextmanager
def global_generator_kept() -> Iterator[None]:
    numpys, pythons = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
