"""A lane runs batches of tasks in the order sent, and reports on each through one queue."""

import ctypes
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TypeAlias

from outfold.run.conditions import Conditions
from outfold.run.jobs import Task
from outfold.run.perform import Outcome, perform_batch

DEATHS_TO_NAME_A_FIT = 3


class Refused(Exception):
    """A batch, or its answer, cannot travel between processes."""

    @classmethod
    def after(cls, error: Exception) -> "Refused":
        return cls(f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class Died:
    """The process behind the lane is gone."""

    how: str
    count: int = 1


# The outcomes of a batch's first tasks, or why there are none. None only wakes the reader.
Report: TypeAlias = list[Outcome] | Refused | Died | None
Reports: TypeAlias = SimpleQueue[tuple["Lane", Report]]


class Lane(ABC):
    is_ready = True
    is_remote = False
    # How many batches it may hold, the running one included.
    depth = 2
    # When its running batch began, if that batch is timed.
    began: float | None = None

    def __init__(self, reports: Reports) -> None:
        self.reports = reports
        self._running: tuple[Sequence[Task], Sequence[Outcome]] = (), ()

    @abstractmethod
    def send(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        """Start a batch, or raise ``Refused``."""

    @abstractmethod
    def close(self, at_once: bool) -> None:
        """Give the lane up. With ``at_once``, whatever it is running is stopped."""

    def unreported(self) -> list[tuple[Task, Outcome]]:
        """What has finished of the running batch, if that can be seen."""
        tasks, outcomes = self._running
        return list(zip(tasks, outcomes, strict=False))

    def _perform(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        self._running = _, outcomes = tasks, list[Outcome]()
        perform_batch(((task.binding.family, task.request) for task in tasks), conditions, outcomes)
        self._running = (), ()
        self.reports.put((self, outcomes))


class InlineLane(Lane):
    """The calling thread itself, where a debugger or profiler expects the fits."""

    depth = 1

    def send(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        self._perform(tasks, conditions)

    def close(self, at_once: bool) -> None:
        """It holds nothing between batches."""


class ThreadLane(Lane):
    """A thread of this process. The calling thread stays free to feed workers and hear Ctrl-C."""

    def __init__(self, reports: Reports) -> None:
        super().__init__(reports)
        self._batches: SimpleQueue[tuple[Sequence[Task], Conditions] | None] = SimpleQueue()
        self._closed = False
        self._thread: threading.Thread | None = None

    def send(self, tasks: Sequence[Task], conditions: Conditions) -> None:
        self._batches.put((tasks, conditions))
        if self._thread is None:
            self._thread = threading.Thread(
                target=copy_context().run, args=(self._serve,), name="outfold-fits", daemon=True
            )
            self._thread.start()

    def _serve(self) -> None:
        with suppress(SystemExit):
            while (batch := self._batches.get()) and not self._closed:
                try:
                    self._perform(*batch)
                except Exception as error:
                    self.reports.put((self, [Outcome(None, error)]))

    def close(self, at_once: bool) -> None:
        self._closed = True
        if at_once and self._thread is not None and self._thread.is_alive():
            # This ends the running fit as soon as it is back from compiled code.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(SystemExit)
            )
        self._batches.put(None)
