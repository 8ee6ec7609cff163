"""Lanes on a Dask cluster. Large parcels are worker plugins, which reach each worker once,
also one that joins later or takes the place of a dead one."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from outfold.core.errors import OutfoldError
from outfold.run.conditions import Conditions
from outfold.run.jobs import Task
from outfold.run.pool.crews import Crew, Outlook
from outfold.run.pool.lanes import DEATHS_TO_NAME_A_FIT, Died, Lane, Refused, Report, Reports
from outfold.run.pool.parcels import Order, Packer, Shelf, read_report

# A second batch per thread hides the journey through the scheduler.
_BATCHES_PER_THREAD = 2
_SECONDS_BETWEEN_COUNTS = 2.0
_EXPIRIES_TOLD = 256


class _ShelfPlugin(WorkerPlugin):
    def setup(self, worker: Any) -> None:
        self.shelf = Shelf()


class _ParcelPlugin(WorkerPlugin):
    def __init__(self, frames: list[memoryview]) -> None:
        self.frames = [bytearray(frame) for frame in frames]


@dataclass(frozen=True)
class _OnEveryWorker:
    name: str

    def frames(self) -> Sequence[Any]:
        return get_worker().plugins[self.name].frames  # type: ignore[attr-defined]


def _fill(shelf: str, order: Order) -> bytes:
    return get_worker().plugins[shelf].shelf.fill(order)  # type: ignore[attr-defined]


class ClusterCrew(Crew):
    is_on_this_machine = False

    def __init__(self, client: Client) -> None:
        self.client, self.packer = client, Packer(self._deposit, self._discard)
        self._plugins: set[str] = set()
        self._expired: list[int] = []
        self._threads, self._next_count = 1, 0.0
        self._require_connection()
        self._shelf = self._register(_ShelfPlugin())

    def wanted(self, outlook: Outlook) -> int:
        return min(_BATCHES_PER_THREAD * self._count_threads(), outlook.tasks)

    def width(self, hired: int, tasks: int) -> int:
        return self._count_threads()

    def _count_threads(self) -> int:
        self._require_connection()
        if time.monotonic() > self._next_count:
            self._threads = max(1, sum(self.client.nthreads().values()))
            self._next_count = time.monotonic() + _SECONDS_BETWEEN_COUNTS
        return self._threads

    def hire(self, reports: Reports) -> Lane:
        return _Seat(reports, self)

    def left_to_caller(self, ready: int) -> int:
        return 0

    def lost(self, lane: Lane) -> None:
        self._require_connection()

    def submit(self, tasks: Sequence[Task], conditions: Conditions) -> Future:
        self._require_connection()
        order = self.packer.order(tasks, conditions)
        # Any worker may get this order, so it repeats the news of what to forget.
        self._expired = [*self._expired, *self.packer.expired()][-_EXPIRIES_TOLD:]
        order = replace(order, expired=self._expired)
        # Bound into the call, the order is not searched for futures.
        return self.client.submit(partial(_fill, self._shelf, order), key=_unique("outfold-fits"))

    def close(self) -> None:
        for name in list(self._plugins) if self.client.status == "running" else ():
            self._unregister(name)

    def _require_connection(self) -> None:
        if self.client.status != "running":
            raise OutfoldError(
                "The Dask client is closed or has lost its scheduler. Connect a new Client."
            )

    def _deposit(self, frames: list[memoryview]) -> _OnEveryWorker:
        return _OnEveryWorker(self._register(_ParcelPlugin(frames)))

    def _discard(self, contents: _OnEveryWorker) -> None:
        self._unregister(contents.name)

    def _register(self, plugin: WorkerPlugin) -> str:
        self._plugins.add(name := _unique("outfold"))
        # A worker that dies meanwhile fails the broadcast, but the others have the plugin.
        with suppress(OSError):
            self.client.register_plugin(plugin, name=name)
        return name

    def _unregister(self, name: str) -> None:
        self._plugins.remove(name)
        with suppress(OSError, ValueError, KeyError):
            self.client.unregister_worker_plugin(name)


def _unique(prefix: str) -> str:
    return f"{prefix}-{os.urandom(16).hex()}"


class _Seat(Lane):
    """Room for one batch, on whichever worker Dask picks."""

    is_remote = True
    depth = 1

    def __init__(self, reports: Reports, crew: ClusterCrew) -> None:
        super().__init__(reports)
        self._crew = crew
        self._future: Future | None = None

    def send(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        self._future = self._crew.submit(tasks, conditions)
        self._future.add_done_callback(lambda done: self.reports.put((self, _report_of(done))))

    def close(self, at_once: bool) -> None:
        if at_once and self._future is not None and self._crew.client.status == "running":
            self._future.cancel()
        self._future = None


def _report_of(future: Future) -> Report:
    try:
        return read_report(future.result())
    except KilledWorker:
        # Dask has already tried it on several workers.
        return Died("Dask gave up on it", DEATHS_TO_NAME_A_FIT)
    except (CancelledError, OSError) as error:
        return Died(f"Dask lost it: {error}")
    except Exception as error:
        return Refused.after(error)
