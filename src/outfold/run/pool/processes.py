"""Worker processes as the caller sees them. They are started by loky, and kept between calls."""

import mmap
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from joblib.externals.loky.backend import resource_tracker
from joblib.externals.loky.backend.process import LokyProcess

from outfold.run.conditions import Conditions
from outfold.run.jobs import Task
from outfold.run.pool.lanes import Died, Lane, Refused, Reports
from outfold.run.pool.parcels import Packer, read_report
from outfold.run.pool.worker import BEGAN, ONE_THREAD, READY, Welcome, serve

_ALIGNMENT = 64
# Each map holds a file descriptor, so parcels share one.
_mapped: WeakValueDictionary[str, mmap.mmap] = WeakValueDictionary()
_idle: list["Worker"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@dataclass(frozen=True)
class _Mapped:
    """Frames in a file. Workers share its pages, and one that writes gets a copy of its own."""

    path: str
    spans: list[tuple[int, int]]

    def frames(self) -> Sequence[Any]:
        if (mapped := _mapped.get(self.path)) is None:
            with open(self.path, "rb") as file:
                mapped = _mapped[self.path] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return [memoryview(mapped)[start:stop] for start, stop in self.spans]

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)


class Workshop:
    """The workers and shared files of one run."""

    def __init__(self, is_timed: bool) -> None:
        self.packer, self.welcome = Packer(self._deposit, _Mapped.discard), Welcome(is_timed)
        self.expired: list[int] = []
        self._folder: str | None = None

    def hire(self, reports: Reports) -> "Worker":
        with suppress(IndexError):
            while not (worker := _idle.pop()).join(self, reports):
                pass
            return worker
        worker = Worker(reports)
        worker.join(self, reports)
        return worker

    def _deposit(self, frames: list[memoryview]) -> _Mapped:
        if self._folder is None:
            self._folder = tempfile.mkdtemp(prefix="outfold-data-")
            # The tracker removes the folder if this process is killed.
            resource_tracker.register(self._folder, "folder")
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            spans = []
            for frame in frames:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + frame.nbytes))
                file.write(frame)
        return _Mapped(file.name, spans)

    def close(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
            resource_tracker.unregister(self._folder, "folder")


def idle_workers() -> int:
    return sum(worker.is_ready and worker.is_alive for worker in _idle)


def stop_idle_workers() -> None:
    while _idle:
        _idle.pop().close(at_once=True)


class Worker(Lane):
    is_ready = False
    is_remote = True

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        self.is_alive = True
        self._workshop: Workshop | None = None
        self._connection, theirs = multiprocessing.Pipe()
        is_main = threading.current_thread() is threading.main_thread()
        self._process = LokyProcess(
            target=serve, args=(theirs, is_main), daemon=True, env=ONE_THREAD
        )
        self._process.start()
        theirs.close()
        self._listener = threading.Thread(target=self._listen, name="outfold-worker", daemon=True)
        self._listener.start()

    def join(self, workshop: Workshop, reports: Reports) -> bool:
        """Enter a run, if still alive."""
        self._workshop, self.reports = workshop, reports
        self._known: set[int] = set()
        self._expiries_told = len(workshop.expired)
        self._is_welcomed = False
        return self.is_alive

    def send(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        workshop = self._workshop
        assert workshop is not None
        order = workshop.packer.order(tasks, conditions)
        if not self._is_welcomed:
            self._post(workshop.welcome)
        workshop.expired += workshop.packer.expired()
        new = {token: p for token, p in order.parcels.items() if token not in self._known}
        self._post(replace(order, parcels=new, expired=workshop.expired[self._expiries_told :]))
        self._known.update(new)
        self._is_welcomed, self._expiries_told = True, len(workshop.expired)

    def _post(self, message: object) -> None:
        # If the worker is gone, the listener reports it.
        with suppress(OSError):
            self._connection.send_bytes(pickle.dumps(message, protocol=5))

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._hear(self._connection.recv_bytes())
        self.is_alive = False
        self._process.join()
        self.reports.put((self, Died(_how_it_ended(self._process.exitcode))))

    def _hear(self, message: bytes) -> None:
        self.is_ready = True
        self.began = time.monotonic() if message == BEGAN else None
        report = None if message in (READY, BEGAN) else read_report(message)
        if isinstance(report, Refused):
            # It stopped unpacking part of the way.
            self._known = set()
        self.reports.put((self, report))

    def close(self, at_once: bool) -> None:
        self._workshop = None
        if not at_once:
            self._post(None)
            _idle.append(self)
            return
        if self.is_alive:
            for pid in [self._process.pid, *_descendants(self._process.pid)]:
                with suppress(OSError):
                    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._listener.join(1)


def _descendants(pid: int) -> list[int]:
    """The processes that a worker's fits have started, if psutil is there to list them."""
    with suppress(ImportError):
        import psutil

        with suppress(psutil.Error):
            return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    return []


def _how_it_ended(code: int | None) -> str:
    if code is not None and code < 0:
        return signal.strsignal(-code) or f"signal {-code}"
    return f"exit code {code}"
