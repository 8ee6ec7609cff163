"""Time Outfold beside its peers in one run, and check that the answers agree."""

from collections.abc import Callable, Sequence
from contextlib import suppress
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


def measure(sides: Sequence[Callable[[], Any]], clock: Callable[[], float]) -> list[Timed | None]:
    """The best run of each side; None if it is not installed.

    The sides take turns, so that a change in the machine's speed meets them all.
    """
    runs: list[list[Timed]] = [[] for _ in sides]
    waiting = list(zip(sides, runs, strict=True))
    while waiting:
        for run, own in waiting:
            started = clock()
            with suppress(ImportError):
                answer = run()
                own.append(
                    answer if isinstance(answer, Timed) else Timed(clock() - started, answer)
                )
        waiting = [(run, own) for run, own in waiting if own and _wants_another(own)]
    return [min(own, key=lambda one: one.seconds, default=None) for own in runs]


def _wants_another(runs: Sequence[Timed]) -> bool:
    seconds = sum(one.seconds for one in runs)
    return (len(runs) < 15 and seconds < 2) or (len(runs) < 3 and seconds < 10)


def agree(peer: Peer, ours: Any, theirs: Any) -> bool:
    if peer.agrees is not None:
        return bool(peer.agrees(ours, theirs))
    return bool(np.allclose(ours, theirs, rtol=peer.rtol, atol=0))
