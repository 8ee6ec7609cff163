"""Run one task, the same way in every process."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from outfold.core.engine import Block, Family, Request
from outfold.core.fitting import prechecked


@dataclass(frozen=True, eq=False)
class Outcome:
    """A block, or the exception that came instead."""

    block: Block | None
    error: BaseException | None = None
    warnings: tuple[tuple[type[Warning], str], ...] = ()


def perform(family: Family, request: Request, seed: int) -> Outcome:
    if family.placement != "workers":
        return _attempt(family, request)
    # An estimator without a random_state may draw from the global generator.
    np.random.seed(seed)
    with warnings.catch_warnings(record=True) as caught:
        outcome = _attempt(family, request)
    seen = tuple(dict.fromkeys((warning.category, str(warning.message)) for warning in caught))
    return Outcome(outcome.block, outcome.error, seen)


def _attempt(family: Family, request: Request) -> Outcome:
    try:
        with prechecked():
            return Outcome(family.predict(request))
    except Exception as error:
        return Outcome(None, error)


@contextmanager
def global_generator_kept() -> Iterator[None]:
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> Any:
    """A context in which BLAS and OpenMP use one thread, so sums keep one order everywhere."""
    return _thread_pools().limit(limits=1)
