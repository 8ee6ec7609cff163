"""Time Outfold beside its peers in one run, and check that the answers agree."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Peer:
    """Another way to do the job. ``run`` returns its answer, and raises ``ImportError`` if absent.

    A peer that does a share of the work has its time multiplied by ``scale``. One that runs in
    another process returns a ``Timed``. ``agrees(ours, theirs)`` replaces the check by ``rtol``.
    """

    name: str
    run: Callable[[], Any]
    target: float | None = None
    scale: float = 1.0
    rtol: float = 1e-6
    agrees: Callable[[Any, Any], bool] | None = None


@dataclass(frozen=True)
class Contest:
    ours: Callable[[], Any]
    peers: Sequence[Peer]


@dataclass(frozen=True)
class Workload:
    """``prepare(n_jobs)`` makes the data, outside the timing."""

    name: str
    description: str
    prepare: Callable[[int], Contest]


@dataclass(frozen=True)
class Timed:
    seconds: float
    answer: Any


def measure(run: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> Timed:
    """The best of up to seven runs, stopping once they have taken three seconds."""
    runs: list[Timed] = []
    while len(runs) < 7 and sum(one.seconds for one in runs) < 3:
        started = clock()
        answer = run()
        runs.append(answer if isinstance(answer, Timed) else Timed(clock() - started, answer))
    return min(runs, key=lambda one: one.seconds)


def agree(peer: Peer, ours: Any, theirs: Any) -> bool:
    if peer.agrees is not None:
        return bool(peer.agrees(ours, theirs))
    return bool(np.allclose(ours, theirs, rtol=peer.rtol, atol=0))
